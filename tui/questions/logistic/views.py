"""The figures, tables, steps and findings: of training, one line search and cross-validation."""

from collections.abc import Iterator

import numpy as np

from algos.arrays import Floats
from algos.combination import ADAPTIVE, StepRule
from algos.combination.line_search import LineSearchIterate, compute_newton_update
from algos.tables import Problem
from tui.questions.logistic.history import StepRuleHistory
from tui.questions.shared.fitting import select_displayed_rounds
from tui.results import (
    Axis,
    Bars,
    Figure,
    Finding,
    Layer,
    Line,
    Points,
    ReferenceLine,
    Result,
    Step,
    Steps,
    Table,
)

CURVE_POINT_COUNT = 60

type ErrorsByModel = dict[str, Floats]  # test error rates, as [fold, round]


def format_rule(rule: StepRule) -> str:
    return "line search" if rule.adaptive else f"fixed {rule}"


def build_loss_figure(history: StepRuleHistory, problem_title: str) -> Figure:
    rounds, fixed_label = np.arange(len(history.fixed_losses)), format_rule(history.fixed_rule)
    return Figure(
        name="loss_by_round",
        title=f"Training loss on {problem_title}",
        view="Loss",
        x=Axis("round"),
        y=Axis("mean logistic loss"),
        layers=(
            Line(format_rule(ADAPTIVE), rounds, np.array(history.adaptive_losses)),
            Line(fixed_label, rounds, np.array(history.fixed_losses), style="dashed"),
        ),
        retained_series=format_rule(ADAPTIVE),
    )


def build_evaluation_count_figure(history: StepRuleHistory) -> Figure:
    counts = np.array([search.evaluation_count for search in history.searches], dtype=float)
    return Figure(
        name="evaluations",
        title=f"{counts.sum():,.0f} loss evaluations in all; a fixed step needs none",
        view="Cost",
        x=Axis("round"),
        y=Axis("evaluations", limits=(0, counts.max() + 1)),
        layers=(Bars(format_rule(ADAPTIVE), np.arange(1, len(counts) + 1), counts),),
    )


def iter_training_findings(history: StepRuleHistory) -> Iterator[Finding]:
    adaptive_losses, fixed_losses = np.array(history.adaptive_losses), history.fixed_losses
    yield Finding(
        "loss",
        f"Final loss {adaptive_losses[-1]:.3g} by line search, {fixed_losses[-1]:.3g} by "
        f"{format_rule(history.fixed_rule)}.",
    )
    if adaptive_losses[-1] < fixed_losses[-1] < fixed_losses[0]:
        t = np.argmax(adaptive_losses <= fixed_losses[-1])
        yield Finding("speed", f"The line search passes the fixed step's final loss in round {t}.")

    T = len(history.searches)
    counts = [search.evaluation_count for search in history.searches]
    alphas = [search.alpha for search in history.searches]
    yield Finding(
        "cost",
        f"Loss evaluations: {sum(counts):,} in all, {sum(counts) / T:.1f} a round and at most "
        f"{max(counts)}, each one pass over {len(history.y):,} rows. The steps found run "
        f"from {min(alphas):.3g} to {max(alphas):.3g}.",
    )
    if limited_count := sum(search.is_at_limit for search in history.searches):
        yield Finding(
            "limit",
            f"In {limited_count:,} of {T:,} rounds the loss was still falling at the longest step "
            "allowed, so the search stopped there.",
        )


def iter_line_search_view_items(history: StepRuleHistory) -> Iterator[Result]:
    """Yield the selected round's φ(α) with the Newton iterates: a figure, a table and steps."""
    t, round_ = history.selected_t, history.selected_round
    iterates = round_.search.iterates
    alphas = np.array([*(iterate.alpha for iterate in iterates), round_.alpha])
    losses = np.array([history.compute_phi(alpha) for alpha in alphas])
    span = np.ptp(alphas) or 1.0
    grid = np.linspace(alphas.min() - span / 10, alphas.max() + span * 0.6, CURVE_POINT_COUNT)
    curve = Line("φ(α)", grid, np.array([history.compute_phi(alpha) for alpha in grid]))

    def build_figure(name: str, view: str, *layers: Layer) -> Figure:
        y_min, y_max = float(curve.y.min()), float(curve.y.max())
        padding = (y_max - y_min or 1) / 10
        return Figure(
            name=name,
            title=f"The loss along h in round {t}",
            view=view,
            x=Axis("step α", limits=(grid[0], grid[-1])),
            y=Axis("total loss", limits=(y_min - padding, y_max + padding)),
            layers=(curve, *layers),
        )

    def build_step(k: int) -> Step:
        iterate, offsets = iterates[k], grid - alphas[k]
        quadratic_model = losses[k] + iterate.slope * offsets + iterate.curvature * offsets**2 / 2
        layers = (
            Line("Newton's parabola", grid, quadratic_model, style="dashed"),
            Points("iterates", alphas[: k + 1], losses[: k + 1], prominent=True),
            ReferenceLine("next α", "x", iterate.next_alpha),
        )
        suffix = ". Done." if k == len(iterates) - 1 else ""
        caption = _format_iterate(iterate, k, losses[k]) + suffix
        return Step(caption, (build_figure("search_step", "Steps", *layers),))

    points = Points("Newton iterates", alphas, losses, prominent=True)
    yield build_figure("line_search", "Search", points)
    yield Table(
        name="search",
        title=f"The iterates of round {t}",
        view="Search",
        columns=("k", "alpha", "loss", "slope", "curvature", "move"),
        rows=[
            (k, iterate.alpha, loss, iterate.slope, iterate.curvature, iterate.update_kind)
            for k, (iterate, loss) in enumerate(zip(iterates, losses[:-1].tolist(), strict=True))
        ],
        formats=("", ".8g", ".8g", ".3g", ".4g", ""),
    )
    if count := len(iterates):  # 0 if h = 0
        title = f"The line search of round {t}"
        yield Steps(name="iterates", title=title, view="Steps", count=count, step=build_step)


def _format_iterate(iterate: LineSearchIterate, k: int, loss: float) -> str:
    alpha, slope, curvature = iterate.alpha, iterate.slope, iterate.curvature
    newton_alpha = compute_newton_update(alpha, slope, curvature)
    safeguard = {
        "Newton": "",
        "bisection": f": too far, so bisect to {iterate.next_alpha:.6g}",
        "limit": f": past the limit, so take {iterate.next_alpha:.6g}",
    }[iterate.update_kind]
    return (
        f"k = {k}: at α = {alpha:.6g}, φ = {loss:.6g}, φ′ = {slope:.4g} and φ″ = {curvature:.4g}\n"
        f"α − φ′/φ″ = {alpha:.6g} − ({slope:.4g})/{curvature:.4g} = {newton_alpha:.6g}\n"
        f"Bracket [{iterate.lower_bound:.5g}, {iterate.upper_bound:.5g}]{safeguard}"
    ).replace("inf", "∞")


def build_error_figure(test_errors: ErrorsByModel, problem_title: str) -> Figure:
    return Figure(
        name="error_by_round",
        title=f"Cross-validated error on {problem_title}",
        view="Error",
        x=Axis("round"),
        y=Axis("mean test error"),
        layers=tuple(
            Line(label, np.arange(1, errors.shape[1] + 1), errors.mean(axis=0))
            for label, errors in test_errors.items()
        ),
    )


def build_error_table(test_errors: ErrorsByModel) -> Table:
    means = {label: errors.mean(axis=0).tolist() for label, errors in test_errors.items()}
    rounds = select_displayed_rounds(len(next(iter(means.values()))))
    return Table(
        name="errors",
        title="Mean test error after T rounds",
        view="Error",
        columns=("model", *map(str, rounds)),
        rows=[(label, *(mean[t - 1] for t in rounds)) for label, mean in means.items()],
        formats=".3f",
    )


def iter_error_findings(test_errors: ErrorsByModel, problem: Problem) -> Iterator[Finding]:
    k, T = next(iter(test_errors.values())).shape
    final_errors = ", ".join(
        f"{errors.mean(axis=0)[-1]:.3f} ({label})" for label, errors in test_errors.items()
    )
    max_std = max(errors[:, -1].std() for errors in test_errors.values())
    yield Finding(
        "error",
        f"Test error after round {T}: {final_errors}. From fold to fold these have a standard "
        f"deviation of up to {max_std:.3f}.",
    )
    if (minority_count := np.bincount(problem.y).min()) < k:
        text = f"One class has fewer rows ({minority_count}) than there are folds ({k})."
        yield Finding("rare", text)
