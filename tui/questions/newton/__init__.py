"""Newton's method: one method in detail, a comparison of four, and the one-dimensional example."""

from collections.abc import Iterator
from dataclasses import dataclass

import algos.newton
import algos.objectives
from algos.newton import (
    BACKTRACKING,
    GRADIENT_DESCENT,
    NEWTON,
    DescentMethod,
    OptimizationResult,
    make_damped_newton,
    solve,
)
from algos.objectives import BUILT_IN_OBJECTIVES, SINE, find_objective
from tui.kinds import Choice, Integer, Number, NumberList, Text
from tui.parameters import parameter
from tui.question import Context, Question
from tui.questions.newton import checks, findings, views
from tui.results import Progress, Result

# The damped method in the comparison uses this step size when `damping` is 1.
COMPARISON_DAMPING = 0.5


@dataclass(frozen=True)
class Parameters:
    function: str = parameter(
        "rosenbrock",
        Text("NAME|FORMULA", tuple(BUILT_IN_OBJECTIVES)),
        f"One of {', '.join(BUILT_IN_OBJECTIVES)}, or a formula in x, or in x and y.",
    )
    start: tuple[float, ...] | None = parameter(
        None, NumberList(), "The first iterate. Left empty, it is the function's usual start."
    )
    damping: float = parameter(
        1.0,
        Number(0, 2, positive=True, step=0.1),
        "The share α of each Newton step that is taken.",
    )
    tolerance: float = parameter(1e-6, Number(0), "Stop when the gradient's norm is this small.")
    method: str = parameter(
        "newton",
        Choice(("newton", "backtracking", "gradient")),
        "The method whose iterates are listed and drawn.",
    )
    iterations: int = parameter(500, Integer(1, 100_000), "The most steps a method may take.")


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    objective = find_objective(parameters.function)
    is_damped = parameters.damping != 1
    damped_newton = make_damped_newton(parameters.damping if is_damped else COMPARISON_DAMPING)
    selected_method = {
        "newton": damped_newton if is_damped else NEWTON,
        "backtracking": BACKTRACKING,
        "gradient": GRADIENT_DESCENT,
    }[parameters.method]

    def solve_with(method: DescentMethod) -> OptimizationResult:
        return solve(
            objective, parameters.start, method, parameters.tolerance, parameters.iterations
        )

    selected = solve_with(selected_method)
    grid = views.sample_objective(selected)
    yield views.build_path_figure(selected, grid, "path", "Path")
    yield views.build_iterates_table(selected, "iterates", "Iterates")
    yield from findings.build_outcome_findings(selected, parameters.tolerance)
    if len(objective.variables) > 1:
        yield views.build_surface(selected, grid)
    yield views.build_steps(selected, grid)

    methods = NEWTON, damped_newton, BACKTRACKING, GRADIENT_DESCENT
    results: list[OptimizationResult] = []
    for method in methods:
        yield Progress(method.name, len(results), len(methods))
        results.append(selected if method is selected_method else solve_with(method))
    yield views.build_convergence_figure(results, parameters.tolerance)
    yield views.build_methods_table(results)
    yield findings.build_methods_finding(results)

    sine = solve(SINE)
    yield views.build_path_figure(sine, views.sample_objective(sine), "path_1d", "1-D")
    yield views.build_iterates_table(sine, "iterates_1d", "1-D")
    yield from checks.check_results(selected, results)
    yield from checks.check_worked_examples(sine)


QUESTION = Question(Parameters, run, (algos.newton, algos.objectives))
