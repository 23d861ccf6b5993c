"""The figures, tables, steps and findings: of the cross-validation, then of the Doppler sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from algos.arrays import Floats
from algos.combination import ADAPTIVE, StepRule
from algos.combination.doppler import NOISE_STD, compute_phase
from algos.evaluation.cross_validation import CrossValidationResult
from algos.evaluation.folds import FoldAssignment
from algos.evaluation.metrics import compute_rmse
from tui.questions.combine.sample import (
    GRID,
    RANGE_EDGES,
    SAMPLE_X,
    SAMPLE_Y,
    TRUE_CURVE,
    SampleFit,
    compute_rmse_by_range,
)
from tui.results import (
    Axis,
    Bars,
    Cell,
    Figure,
    Finding,
    Grid,
    Line,
    Points,
    ReferenceLine,
    Result,
    Step,
    Steps,
    Table,
)

SAMPLE_POINTS = Points("data", SAMPLE_X, SAMPLE_Y)
X_AXIS = Axis("x", limits=(0, 1))
Y_AXIS = Axis("y", limits=(-1, 1))


@dataclass(frozen=True, eq=False)
class RMSECurves:
    """One step rule's RMSE after each round, as statistics over the finished folds."""

    rule: StepRule
    train_mean: Floats
    test_mean: Floats
    test_std: Floats

    @classmethod
    def from_result(cls, rule: StepRule, mse: CrossValidationResult) -> RMSECurves:
        finished_folds = mse.get_finished_folds()
        train, test = np.sqrt(mse.train[finished_folds]), np.sqrt(mse.test[finished_folds])
        return cls(rule, train.mean(axis=0), test.mean(axis=0), test.std(axis=0))


def compute_baseline_rmse(y: Floats, folds: FoldAssignment) -> float:
    """Return the RMSE of predicting the mean: in time order, that of each fold's training rows."""
    if folds.order is None:
        return float(y.std())
    errors = [
        np.sqrt(np.mean((y[test_rows] - y[train_mask].mean()) ** 2))
        for _, train_mask, test_rows in map(folds.make_fold, range(len(folds)))
    ]
    return float(np.mean(errors))


def build_rmse_figure(curves: Sequence[RMSECurves], baseline: float, target_name: str) -> Figure:
    rounds = np.arange(1, len(curves[0].test_mean) + 1)
    lines = []
    for rmse in curves:
        lines += [
            Line(f"test, {rmse.rule}", rounds, rmse.test_mean, error_band=rmse.test_std),
            Line(f"train, {rmse.rule}", rounds, rmse.train_mean, style="dashed"),
        ]
    # The limits exclude the first rounds' error, which is dominated by the offset of y from f = 0.
    y_max = 1.25 * max(baseline, *(float(line.y.min()) for line in lines[:2]))
    y_min = 0.9 * min(float(line.y.min()) for line in lines)
    return Figure(
        name="rmse_by_round",
        title=f"Cross-validated error in {target_name}",
        view="CV",
        x=Axis("round"),
        y=Axis("RMSE", limits=(y_min, y_max or 1)),
        layers=(*lines, ReferenceLine("the mean", "y", baseline)),
        retained_series=f"test, {ADAPTIVE}",
    )


def build_rmse_table(curves: Sequence[RMSECurves]) -> Table:
    columns: dict[str, Floats] = {}
    minimum_cells = []
    for rmse in curves:
        name = "adaptive" if rmse.rule.adaptive else "fixed"
        columns[f"{name} train"] = rmse.train_mean
        columns[f"{name} test"] = rmse.test_mean
        minimum_cells.append((int(rmse.test_mean.argmin()), len(columns)))
        columns[f"{name} std"] = rmse.test_std
    cells = np.column_stack(list(columns.values())).tolist()
    return Table(
        name="rmse",
        title="RMSE by round: mean over folds, and the test folds' spread",
        view="CV",
        columns=("round", *columns),
        rows=[(t, *row) for t, row in enumerate(cells, 1)],
        marked=frozenset(minimum_cells),
    )


def iter_rmse_findings(
    curves: Sequence[RMSECurves], y: Floats, baseline: float, is_time_ordered: bool
) -> Iterator[Finding]:
    def format_minimum(rmse: RMSECurves) -> str:
        return f"{rmse.test_mean.min():.4g} at round {rmse.test_mean.argmin() + 1}"

    best, other = sorted(curves, key=lambda rmse: rmse.test_mean.min())
    headline = f"Lowest test RMSE {format_minimum(best)} (step {best.rule})"
    if is_time_ordered:
        headline += ", in time order"
    if best.test_mean.min() >= baseline:
        headline += ": no better than the mean"
    yield Finding("rmse", f"{headline}.")
    yield Finding(
        "other",
        f"The other step ({other.rule}) reaches {format_minimum(other)}. Predicting the target's "
        f"mean gives {baseline:.4g}.",
    )
    for rmse in curves:
        T = len(rmse.test_mean)
        bias = abs(y.mean() * (1 - rmse.rule.rate) ** T)
        if not rmse.rule.adaptive and bias > rmse.test_mean[-1] / 2:
            yield Finding(
                "offset",
                f"Starting from f = 0, step {rmse.rule} is still about {bias:.3g} from the "
                f"target's mean, {y.mean():.4g}, after round {T}.",
            )


def iter_sample_view_items(fits: Sequence[SampleFit]) -> Iterator[Result]:
    yield _build_mse_figure(fits)
    yield _build_mse_table(fits)
    yield from map(_build_curve_grid, fits)
    yield from _build_range_displays(fits)
    adaptive_fit, fixed_fit = fits[-2:]
    yield Steps(
        name="rounds",
        title=f"Round by round, {adaptive_fit.learner_label}",
        view="Steps",
        count=len(adaptive_fit.rounds),
        step=partial(_build_step, adaptive_fit, fixed_fit),
    )


def _build_mse_figure(fits: Sequence[SampleFit]) -> Figure:
    rounds = np.arange(1, len(fits[0].rounds) + 1)
    lines = [
        Line(fit.label, rounds, fit.mse, style="solid" if fit.rule.adaptive else "dashed")
        for fit in fits
    ]
    return Figure(
        name="mse_by_round",
        title="Training error on the Doppler sample",
        view="MSE",
        x=Axis("round"),
        y=Axis("MSE"),
        layers=(*lines, ReferenceLine("noise", "y", NOISE_STD**2)),
    )


def _build_mse_table(fits: Sequence[SampleFit]) -> Table:
    rounds = list(fits[0].curves)
    return Table(
        name="mse",
        title="Training MSE after T rounds",
        view="MSE",
        columns=("depth" if fits[0].depth else "learner", "step", *map(str, rounds)),
        rows=[
            (fit.depth or fit.learner, str(fit.rule), *(float(fit.mse[t - 1]) for t in rounds))
            for fit in fits
        ],
        formats=".4f",
    )


def _build_curve_grid(fit: SampleFit) -> Grid:
    rule_name = "adapt" if fit.rule.adaptive else "fixed"
    name = f"{fit.learner_label.replace(' ', '')}_{rule_name}"
    view = f"{fit.depth} {rule_name}" if fit.depth else rule_name.title()
    true_line = Line("true curve", GRID, TRUE_CURVE, style="muted")
    return Grid(
        name=name,
        title=f"The model after T rounds: {fit.learner_label}, step {fit.rule}",
        view=view,
        panels=tuple(
            Figure(
                name=f"{name}_{t}",
                title=f"T = {t}",
                view=view,
                x=X_AXIS,
                y=Y_AXIS,
                layers=(SAMPLE_POINTS, true_line, Line("model", GRID, curve)),
            )
            for t, curve in fit.curves.items()
        ),
    )


def _build_range_displays(fits: Sequence[SampleFit]) -> tuple[Figure, Table]:
    ranges = tuple(f"{start:g}–{end:g}" for start, end in pairwise(RANGE_EDGES))
    errors = {fit.label: compute_rmse_by_range(fit.final_curve) for fit in fits}
    errors["predicting 0"] = compute_rmse_by_range(np.zeros_like(GRID))
    title = f"RMSE against the true curve after round {len(fits[0].rounds)}"
    figure = Figure(
        name="error_by_range",
        title=title,
        view="By x",
        x=Axis("range of x", categories=ranges),
        y=Axis("RMSE"),
        layers=tuple(Bars(label, np.arange(len(ranges)), rmse) for label, rmse in errors.items()),
    )
    period_counts = -np.diff(compute_phase(np.array(RANGE_EDGES))) / (2 * np.pi)
    sampling_rates = np.histogram(SAMPLE_X, RANGE_EDGES)[0] / period_counts
    rows: list[tuple[Cell, ...]] = [(label, *rmse.tolist()) for label, rmse in errors.items()]
    table = Table(
        name="ranges",
        title=f"{title}, and how densely it is sampled",
        view="By x",
        columns=("model", *ranges),
        rows=[*rows, ("points per oscillation", *sampling_rates.tolist())],
        formats=".3f",
    )
    return figure, table


def _build_step(adaptive_fit: SampleFit, fixed_fit: SampleFit, index: int) -> Step:
    t, round_ = index + 1, adaptive_fit.rounds[index]
    r, h, alpha = round_.r, round_.h, round_.alpha
    quotient = f"{r @ h:.5g} / {h @ h:.5g} = {alpha:.5g}" if h.any() else "0, as h is 0"
    caption = (
        f"Round {t}: fit h to r = y − f, then α = Σrh / Σh² = {quotient}\n"
        f"f ← f + {alpha:.5g}·h takes the MSE from {np.mean(r**2):.4g} to "
        f"{adaptive_fit.mse[index]:.4g} (fixed step: {fixed_fit.mse[index]:.4g})"
    )
    residual_figure = Figure(
        name="step_residuals",
        title=f"Residuals before round {t}",
        view="Steps",
        x=X_AXIS,
        y=Axis("r", limits=Y_AXIS.limits),
        layers=(Points("r", SAMPLE_X, r), Line("h", GRID, round_.model.predict(GRID[:, None]))),
    )
    model_figure = Figure(
        name="step_model",
        title=f"Model after round {t}",
        view="Steps",
        x=X_AXIS,
        y=Y_AXIS,
        layers=(SAMPLE_POINTS, Line("f", GRID, adaptive_fit.model.predict(GRID[:, None], t))),
    )
    return Step(caption, (residual_figure, model_figure))


def iter_sample_findings(fits: Sequence[SampleFit]) -> Iterator[Finding]:
    best_fit, noise_variance = min(fits, key=lambda fit: fit.mse[-1]), NOISE_STD**2
    yield Finding("mse", f"Lowest MSE on Doppler: {best_fit.mse[-1]:.3g} ({best_fit.label}).")
    if best_fit.mse[-1] < noise_variance:
        t = int(np.argmax(best_fit.mse < noise_variance)) + 1
        text = f"It falls below the noise variance, {noise_variance:g}, in round {t}."
        yield Finding("noise", text)

    rmse_by_panel = {
        (fit.label, t): compute_rmse(TRUE_CURVE, curve)
        for fit in fits
        for t, curve in fit.curves.items()
    }
    # Rounding makes the first panel win among those that differ only by floating-point error.
    label, t = min(rmse_by_panel, key=lambda panel: round(rmse_by_panel[panel], 9))
    yield Finding(
        "truth",
        f"The panel nearest the true curve is T = {t} ({label}), with RMSE "
        f"{rmse_by_panel[label, t]:.3f}.",
    )
    yield Finding("ranges", _describe_ranges(fits))
    yield Finding("steps", _describe_step_sizes(fits))


def _describe_ranges(fits: Sequence[SampleFit]) -> str:
    errors = np.min([compute_rmse_by_range(fit.final_curve) for fit in fits], axis=0)
    baseline = compute_rmse_by_range(np.zeros_like(GRID))
    _, first_edge, *_, last_edge, _ = RANGE_EDGES
    return (
        f"Below x = {first_edge:g}, where the sample has {np.sum(first_edge > SAMPLE_X)} points, "
        f"the best final model has RMSE {errors[0]:.3f} against the true curve, and predicting 0 "
        f"has {baseline[0]:.3f}. Above x = {last_edge:g} they have {errors[-1]:.3f} and "
        f"{baseline[-1]:.3f}."
    )


def _describe_step_sizes(fits: Sequence[SampleFit]) -> str:
    rounds = [round_ for fit in fits if fit.rule.adaptive for round_ in fit.rounds]
    alphas = [round_.alpha for round_ in rounds if round_.h.any()]
    minimum, maximum = f"{min(alphas):.3g}", f"{max(alphas):.3g}"
    extent = f"was {minimum}" if minimum == maximum else f"ran from {minimum} to {maximum}"
    text = f"The adaptive step {extent}."
    if zero_count := len(rounds) - len(alphas):
        text += f" In {zero_count} of {len(rounds)} rounds the learner found nothing left to fit."
    return text
