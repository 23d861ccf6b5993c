"""The figures, tables and steps of the Newton question."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from algos.arrays import Floats
from algos.newton import (
    BACKTRACKING,
    GRADIENT_DESCENT,
    FailureReason,
    OptimizationResult,
    SolverIterate,
)
from algos.newton.solver import format_point
from tui.questions.newton.findings import format_outcome
from tui.results import (
    Axis,
    Contours,
    Figure,
    Layer,
    Line,
    Points,
    ReferenceLine,
    Step,
    Steps,
    Surface,
    Table,
)

MAX_PLOTTED_POINTS = 2000
# Quantiles of f. Evenly spaced levels would all fall in the steepest region.
CONTOUR_QUANTILES = (0.04, 0.2, 0.45, 0.75)


@dataclass(frozen=True, eq=False)
class ObjectiveGrid:
    """Values of f around a path, on a grid over the first one or two variables."""

    axes: tuple[Axis, Axis]
    coordinates: list[Floats]  # one array for each variable of the grid
    fixed_coordinates: Floats  # the values of the remaining variables
    values: Floats

    @property
    def title_suffix(self) -> str:
        return "".join(f", x{i} = {x:.2g}" for i, x in enumerate(self.fixed_coordinates, start=3))

    def build_figure(self, name: str, title: str, view: str, *layers: Layer) -> Figure:
        """Return a figure of `layers` over the graph of f, or over its contours."""
        background: Layer
        if len(self.coordinates) == 1:
            background = Line("f", self.coordinates[0], self.values)
        else:
            x, y = self.coordinates
            levels = np.unique(np.nanquantile(self.values, CONTOUR_QUANTILES))
            background = Contours("contours of f", x, y, self.values, levels)
        return Figure(
            name=name,
            title=title + self.title_suffix,
            view=view,
            x=self.axes[0],
            y=self.axes[1],
            layers=(background, *layers),
        )


@np.errstate(all="ignore")
def sample_objective(result: OptimizationResult) -> ObjectiveGrid:
    """Sample f on a box around the path, excluding iterates far beyond its start and solution."""
    endpoints = result.path[[0, -1] if result.converged else [0]]
    radius = 20 * max(1, np.abs(endpoints).max())
    visible = [iterate for iterate in result.iterates if np.abs(iterate.x).max() <= radius]
    path = np.array([iterate.x[:2] for iterate in visible])
    anchor = next(iterate.x for iterate in reversed(visible) if iterate.is_finite)

    low, high = path.min(axis=0), path.max(axis=0)
    margin = np.maximum(np.maximum(0.15 * (high - low), 0.8), 1e-6 * np.abs(high))
    coordinates = list(np.linspace(low - margin, high + margin, 401 if len(anchor) == 1 else 81).T)
    # Move the nearest grid point onto `anchor`, so that at least one value of f is finite.
    for nodes, x in zip(coordinates, anchor, strict=False):
        nodes[np.abs(nodes - x).argmin()] = x
    values = result.objective.value(*np.meshgrid(*coordinates), *anchor[2:])
    values[~np.isfinite(values)] = np.nan

    axes = [
        Axis(name, limits=(nodes[0], nodes[-1]))
        for name, nodes in zip(result.objective.variables, coordinates, strict=False)
    ]
    if len(anchor) == 1:
        f_min, f_max = float(np.nanmin(values)), float(np.nanmax(values))
        padding = 0.05 * f_max - 0.05 * f_min or max(1, abs(f_max) / 10)
        axes.append(Axis("f", limits=(f_min - padding, f_max + padding)))
    return ObjectiveGrid((axes[0], axes[1]), coordinates, anchor[2:], values)


def _project_iterates(iterates: list[SolverIterate]) -> tuple[Floats, Floats]:
    """Return plot coordinates: the first two variables, or x and f in one dimension."""
    if len(iterates) > MAX_PLOTTED_POINTS:
        # Subsample geometrically, because the early steps are the longest.
        indices = np.geomspace(1, len(iterates), MAX_PLOTTED_POINTS, dtype=int) - 1
        iterates = [iterates[k] for k in indices]
    x, y, *_ = np.array([[*iterate.x, iterate.f] for iterate in iterates]).T
    return x, y


def _mark_iterate(label: str, iterate: SolverIterate) -> Points:
    return Points(label, *_project_iterates([iterate]), prominent=True)


def _format_subject(result: OptimizationResult) -> str:
    name = " ".join(result.objective.name.split())
    return f"{name if len(name) <= 32 else name[:31] + '…'} ({result.method.name})"


def build_path_figure(
    result: OptimizationResult, grid: ObjectiveGrid, name: str, view: str
) -> Figure:
    return grid.build_figure(
        name,
        f"Path on {_format_subject(result)}",
        view,
        Line("iterates", *_project_iterates(result.iterates), marked=True),
        _mark_iterate("start", result.iterates[0]),
        _mark_iterate(f"k = {result.steps}", result.iterates[-1]),
    )


@np.errstate(all="ignore")
def build_surface(result: OptimizationResult, grid: ObjectiveGrid) -> Surface:
    x, y = _project_iterates(result.iterates)
    z = result.objective.value(x, y, *grid.fixed_coordinates)
    x_nodes, y_nodes = grid.coordinates
    inside_mask = (x_nodes[0] <= x) & (x <= x_nodes[-1]) & (y_nodes[0] <= y) & (y <= y_nodes[-1])
    return Surface(
        name="surface",
        title=f"Surface of {_format_subject(result)}{grid.title_suffix}",
        view="Surface",
        labels=(grid.axes[0].label, grid.axes[1].label, "f"),
        x=x_nodes,
        y=y_nodes,
        z=grid.values,
        path=np.where(inside_mask[:, None], np.column_stack([x, y, z]), np.nan),
        path_label="iterates",
    )


def build_convergence_figure(results: list[OptimizationResult], tolerance: float) -> Figure:
    # A method that reaches the iteration limit would compress the other curves, so it does not
    # set the range of k.
    step_counts = [
        result.steps for result in results if result.outcome is not FailureReason.ITERATION_LIMIT
    ]
    max_k = max(10, round(1.2 * max(step_counts, default=results[0].steps)))
    zero_substitute = max(tolerance * 1e-6, 1e-30)  # a log axis cannot show 0
    layers: list[Layer] = []
    for result in results:
        k = np.arange(0, min(result.steps, max_k) + 1, 1 + max_k // MAX_PLOTTED_POINTS)
        norms = np.array([result.iterates[i].gradient_norm or zero_substitute for i in k])
        layers.append(Line(result.method.name, k, norms, marked=len(k) == 1))
    if tolerance > 0:
        layers.append(ReferenceLine("tolerance", "y", tolerance))
    is_truncated = any(result.steps > max_k for result in results)
    extent = f"up to step {max_k:,}" if is_truncated else "step by step"
    return Figure(
        name="convergence",
        title=f"The gradient's norm, {extent}",
        view="Convergence",
        x=Axis("step k"),
        y=Axis("‖∇f‖", log=True),
        layers=tuple(layers),
    )


def build_iterates_table(result: OptimizationResult, name: str, view: str) -> Table:
    variables = result.objective.variables
    digits = {1: 15, 2: 12}.get(len(variables), 6)  # the maximum that fits in 80 columns
    return Table(
        name=name,
        title=f"Iterates on {_format_subject(result)}",
        view=view,
        columns=("k", *variables, "f", "gradient_norm"),
        rows=[
            (k, *iterate.x.tolist(), iterate.f, iterate.gradient_norm)
            for k, iterate in enumerate(result.iterates)
        ],
        formats=("d", *[f".{digits}g"] * len(variables), ".6g", ".6g"),
        marked=frozenset((k, len(variables) + 1) for k in result.ascent_indices),
    )


def build_methods_table(results: list[OptimizationResult]) -> Table:
    rows = []
    for result in results:
        last = result.iterates[-1]
        rows.append(
            (result.method.name, result.outcome.value, result.steps, last.f, last.gradient_norm)
        )
    return Table(
        name="methods",
        title="Where each method ends",
        view="Methods",
        columns=("method", "outcome", "steps", "f", "gradient_norm"),
        rows=rows,
    )


def build_steps(result: OptimizationResult, grid: ObjectiveGrid) -> Steps:
    return Steps(
        name="steps",
        title="One iterate at a time",
        view="Steps",
        count=len(result.iterates),
        step=partial(_build_step, result, grid),
    )


@np.errstate(all="ignore")
def _build_step(result: OptimizationResult, grid: ObjectiveGrid, k: int) -> Step:
    title = f"The last iterate, x[{k}]"
    layers: list[Layer] = [
        Line("iterates", *_project_iterates(result.iterates[: k + 2]), marked=True),
        _mark_iterate(f"x[{k}]", result.iterates[k]),
    ]
    if k < result.steps:
        title = f"From x[{k}] to x[{k + 1}]"
        layers.append(_mark_iterate(f"x[{k + 1}]", result.iterates[k + 1]))
        if len(grid.coordinates) == 1 and result.method is not GRADIENT_DESCENT:
            layers.insert(0, _build_quadratic_model(result, k, grid.coordinates[0]))
    return Step(_format_caption(result, k), [grid.build_figure("step", title, "Steps", *layers)])


def _build_quadratic_model(result: OptimizationResult, k: int, x: Floats) -> Line:
    """Return the second-order Taylor polynomial of a univariate f at iterate `k`."""
    current = result.iterates[k]
    d, curvature = x - current.x[0], result.objective.compute_hessian(current.x)[0, 0]
    y = current.f + current.gradient[0] * d + curvature * d**2 / 2
    return Line("quadratic model", x, y, style="dashed")


def _format_caption(result: OptimizationResult, k: int) -> str:
    """Return the update rule with the values of step `k`, or the outcome at the last iterate."""
    current = result.iterates[k]
    variable_count = len(current.x)
    format_vector = partial(format_point, digits={1: 15, 2: 6}.get(variable_count, 4))
    position = f"x[{k}] = {format_vector(current.x)}   f = {current.f:.6g}"
    derivatives = f"∇f = {format_point(current.gradient, 4)}"
    if k == result.steps:
        derivatives += f"   ‖∇f‖ = {current.gradient_norm:.3g}"
        return "\n".join([position, derivatives, format_outcome(result)])

    successor = result.iterates[k + 1]
    assert successor.direction is not None
    if result.method is not GRADIENT_DESCENT and variable_count <= 2:  # a larger H does not fit
        H = result.objective.compute_hessian(current.x)
        derivatives += f"   H = [{'; '.join(' '.join(f'{h:.4g}' for h in row) for row in H)}]"
    rule = {GRADIENT_DESCENT: "−∇f", BACKTRACKING: "−|H|⁻¹∇f"}.get(result.method, "−H⁻¹∇f")
    direction = f"d = {rule} = {format_vector(successor.direction)}"
    update = f"x[{k + 1}] = x[{k}] + {successor.step_size:.3g}·d = {format_vector(successor.x)}"
    return "\n".join([position, derivatives, direction, update])
