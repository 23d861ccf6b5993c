"""The figures, table, steps and findings on the error bounds and the margins."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from algos.arrays import Floats
from algos.bound import MARGIN_GRID, BoostingHistory
from tui.results import (
    Axis,
    Figure,
    Finding,
    Layer,
    Line,
    ReferenceLine,
    Result,
    Step,
    Steps,
    Table,
)

MAX_DECADES_BELOW_MIN_ERROR = 3  # of the log axis, below the smallest nonzero error rate 1/N


def iter_view_items(history: BoostingHistory, problem_title: str) -> Iterator[Result]:
    T = history.round_count
    rounds = sorted({min(5, T), history.first_zero_round or math.ceil(T / 4), T})
    yield build_bounds_figure(history, problem_title)
    yield _build_margin_cdf_figure(history, rounds, name="margins", view="Margins")
    yield _build_min_margin_figure(history)
    yield _build_rounds_table(history)
    build_step = partial(_build_step, history)
    yield Steps(name="boosting", title="Round by round", view="Steps", count=T, step=build_step)


def _compute_curves(history: BoostingHistory) -> dict[str, Floats]:
    """Return the training error and its three bounds, from the tightest, by label."""
    return {
        "error": history.train_errors,
        "∏ 2√(ε(1−ε))": np.exp(history.bounds.log_product_bound),
        "exp(−½Σγₜ²)": np.exp(history.bounds.log_edge_bound),
        "exp(−γ²T/2)": np.exp(history.bounds.log_gamma_bound),
    }


def _build_line(label: str, values: Floats, *, dashed: bool = False) -> Line:
    rounds = np.arange(1, len(values) + 1)
    return Line(
        label, rounds, values, style="dashed" if dashed else "solid", marked=len(values) == 1
    )


def _build_zero_error_layers(history: BoostingHistory) -> list[Layer]:
    t = history.first_zero_round
    return [ReferenceLine(f"error 0 at {t}", "x", t)] if t else []


def build_bounds_figure(history: BoostingHistory, problem_title: str) -> Figure:
    bounds, min_error, guaranteed = history.bounds, 1 / history.row_count, history.guaranteed_round
    layers: list[Layer] = [
        _build_line(label, np.where(values > 0, values, np.nan), dashed=label.startswith("exp"))
        for label, values in _compute_curves(history).items()
    ]
    layers += [ReferenceLine("1/N", "y", min_error), *_build_zero_error_layers(history)]
    if guaranteed and guaranteed <= len(bounds.errors):
        layers.append(ReferenceLine(f"guaranteed at {guaranteed}", "x", guaranteed))
    final_bound = np.exp(bounds.log_product_bound[-1])
    y_min = float(np.clip(final_bound, min_error / 10**MAX_DECADES_BELOW_MIN_ERROR, min_error / 2))
    return Figure(
        name="bounds",
        title=f"Training error and its bounds on {problem_title}, γ = {bounds.gamma:.3g}",
        view="Bounds",
        x=Axis("round T"),
        y=Axis("share of rows", log=True, limits=(y_min, 1)),
        layers=tuple(layers),
    )


def _build_margin_cdf_figure(
    history: BoostingHistory, rounds: Sequence[int], *, name: str, view: str
) -> Figure:
    lines = [Line(f"round {t}", MARGIN_GRID, history.statistics[t - 1].margin_cdf) for t in rounds]
    return Figure(
        name=name,
        title="The distribution of the margins",
        view=view,
        x=Axis("margin", limits=(-1, 1)),
        y=Axis("share at or below", limits=(0, 1)),
        layers=(*lines, ReferenceLine("a tie", "x", 0)),
    )


def _build_min_margin_figure(history: BoostingHistory) -> Figure:
    # Limits that included the initial margin of −1 would compress the positive margins.
    y_max = 1.2 * float(history.min_margins.max())
    return Figure(
        name="lowest_margin",
        title="The smallest margin by round",
        view="Minimum",
        x=Axis("round T"),
        y=Axis("margin", limits=(-y_max, y_max) if y_max > 0.01 else None),
        layers=(
            _build_line("smallest margin", history.min_margins),
            ReferenceLine("a tie", "y", 0),
            *_build_zero_error_layers(history),
        ),
        retained_series="smallest margin",
    )


def _build_rounds_table(history: BoostingHistory) -> Table:
    curves, zero_round = _compute_curves(history), history.first_zero_round
    columns = {"ε": history.bounds.errors, **curves, "min margin": history.min_margins}
    cells = np.column_stack(list(columns.values())).tolist()
    return Table(
        name="rounds",
        title="Each round's weighted error, the training error and its bounds",
        view="Rounds",
        columns=("round", *columns),
        rows=[(t, *row) for t, row in enumerate(cells, 1)],
        formats=("", ".3f", ".3f", ".3g", ".3g", ".3g", ".3f"),
        marked=frozenset([(zero_round - 1, 2)] if zero_round else []),
    )


def _build_step(history: BoostingHistory, index: int) -> Step:
    t, N = index + 1, history.row_count
    error, alpha = history.model.errors[index], history.model.alphas[index]
    curves = _compute_curves(history).values()
    train_error, product, edge_bound, gamma_bound = (values[index] for values in curves)
    previous_product = np.exp(history.bounds.log_product_bound[index - 1]) if index else 1
    if error == 0:
        update = "ε = 0, so this tree decides alone"
    else:
        update = f"α = ½·ln({1 - error:.4g}/{error:.4g}) = {alpha:.4g}; "
        update += f"wrong rows' w ← {np.exp(2 * alpha):.4g}·w"
    Z = 2 * np.sqrt(error * (1 - error))
    caption = (
        f"Round {t}: {update}\n"
        f"Z = 2√(ε(1−ε)) = {Z:.4g}, so ∏Z = {previous_product:.4g} × {Z:.4g} = {product:.4g}\n"
        f"error {round(train_error * N):,}/{N:,} = {train_error:.3g} "
        f"≤ {product:.3g} ≤ {edge_bound:.3g} ≤ {gamma_bound:.3g}"
    )
    figure = _build_margin_cdf_figure(history, [t], name="step_margins", view="Steps")
    return Step(caption, (figure,))


def iter_findings(history: BoostingHistory) -> Iterator[Finding]:
    yield Finding("zero", _describe_zero_error(history))
    if history.model.stop_reason:
        yield Finding("stop", _describe_early_stop(history))
    yield Finding("guarantee", _describe_guarantee(history))

    T, zero_round = history.round_count, history.first_zero_round
    errors, margins = history.train_errors, history.min_margins
    if zero_round is None or zero_round == T:
        yield Finding("margins", f"The smallest margin ends at {margins[-1]:.3f}.")
        return
    last_nonzero_index = np.flatnonzero(errors).max(initial=0)
    if errors[-1] > 0:
        yield Finding("relapse", f"The error returns, and ends at {errors[-1]:.3g}.")
    elif last_nonzero_index >= zero_round:
        yield Finding(
            "relapse",
            "The error comes back for a while, and stays at 0 from round "
            f"{last_nonzero_index + 2:,}.",
        )
    verb = "rises" if margins[-1] > margins[zero_round - 1] else "goes"
    yield Finding(
        "margins",
        f"The smallest margin {verb} from {margins[zero_round - 1]:.3f} in round {zero_round:,} to "
        f"{margins[-1]:.3f} in round {T:,}.",
    )


def _describe_zero_error(history: BoostingHistory) -> str:
    T, zero_round = history.round_count, history.first_zero_round
    if zero_round is None:
        return f"The error is never 0: it is {history.train_errors[-1]:.3g} after round {T:,}."
    if (guaranteed := history.guaranteed_round) and not history.model.stop_reason:
        condition = " if γ holds" if guaranteed > T else ""
        return f"Error first 0 in round {zero_round:,}; guaranteed by {guaranteed:,}{condition}."
    return f"Error first 0 in round {zero_round:,}; the run ends after round {T:,}."


def _describe_early_stop(history: BoostingHistory) -> str:
    T = history.round_count
    if history.model.stop_reason == "perfect":
        return f"Tree {T:,} misclassifies no row, so it ends the run and decides alone."
    if history.bounds.gamma == 0:
        return "The first tree is no better than chance, so the run ends with it."
    return f"Tree {T + 1:,} was no better than chance, so it was dropped and the run ended."


def _describe_guarantee(history: BoostingHistory) -> str:
    if (guaranteed := history.guaranteed_round) is None:
        return "With an edge of 0 the assumption of (a) fails, and every bound is 1."
    min_edge_round = int(history.bounds.edges.argmin()) + 1
    text = f"The smallest edge is γ = {history.bounds.gamma:.3g}, in round {min_edge_round:,}. "
    if history.model.stop_reason == "chance":
        return text + "The dropped tree had none, so (b) guarantees nothing."
    if history.model.stop_reason == "perfect":
        return text + "With a perfect tree, the error is 0 without the help of (b)."
    text += f"T > 2 ln N / γ² gives an error of 0 from round {guaranteed:,}"
    if guaranteed > history.round_count:
        return text + ", if every later tree also has that edge, which need not be possible."
    return text + "."
