"""Checks of the notes' claims on the scores of one run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import override

import numpy as np

from algos.arrays import Floats
from algos.combination import LogisticLoss, Round
from algos.combination.line_search import (
    SCORE_TOLERANCE,
    find_step_size,
    minimize_by_golden_section,
)
from tui.questions.logistic.history import StepRuleHistory
from tui.results import Check

LOSS = LogisticLoss()
DIFFERENCE_STEP = 1e-3  # of a score


def iter_checks(history: StepRuleHistory) -> Iterator[Check]:
    y, round_ = history.y, history.selected_round
    yield _check_equivalent_forms(y, round_.f)
    yield _check_gradient(y, round_.f)
    yield _check_pure_leaf(round_.r[y > 0])
    yield _check_line_derivatives(history)
    yield _check_step_minimizes_loss(history)
    yield _check_evaluation_count(y, round_)
    yield _check_loss_decrease(history)


def _check_equivalent_forms(y: Floats, f: Floats) -> Check:
    first, second = LOSS.compute_loss(y, f), -y * f + np.logaddexp(0, y * f)
    return Check(
        "forms",
        "ln(1 + e^(−yF)) and −yF + ln(1 + e^(yF)) are the same loss.",
        bool(np.allclose(first, second, rtol=1e-9, atol=1e-9)),
        f"Totals {first.sum():.8g} and {second.sum():.8g}; no row differs by more than "
        f"{np.abs(first - second).max():.1e}.",
    )


def _check_gradient(y: Floats, f: Floats) -> Check:
    decrease = LOSS.compute_loss(y, f - DIFFERENCE_STEP) - LOSS.compute_loss(y, f + DIFFERENCE_STEP)
    estimate = decrease / (2 * DIFFERENCE_STEP)
    max_error = float(np.abs(estimate - LOSS.compute_negative_gradient(y, f)).max())
    return Check(
        "gradient",
        "(e) The pseudo-residual y/(1 + e^(yF)) is minus the gradient of the loss.",
        max_error <= 1e-6,
        f"Central differences agree within {max_error:.1e} on all {len(y):,} rows.",
    )


def _check_pure_leaf(r: Floats) -> Check:
    """Check that the logistic loss of a leaf with positive residuals `r` has no minimiser."""
    r = r[r > 0] if r.any() else np.array([0.5])  # every residual may have underflowed
    r = r / r.max()
    totals = [LOSS.compute_loss(r, np.full(len(r), c)).sum() for c in (1, 10, 100)]
    slope = -float(LOSS.compute_negative_gradient(r, np.full(len(r), 100.0)).sum())
    return Check(
        "pure_leaf",
        "(e) Fitted by Σ ln(1 + e^(−rc)), a pure leaf gains from every increase of its value c.",
        bool(totals[0] > totals[1] > totals[2]) and slope < 0,
        "For the rows with y = 1, and c·max r = 1, 10, 100, the loss is "
        f"{', '.join(f'{total:.4g}' for total in totals)}; its derivative is still {slope:.2g}.",
    )


def _check_line_derivatives(history: StepRuleHistory) -> Check:
    y, round_ = history.y, history.selected_round
    alpha, max_abs_update = round_.alpha / 2, float(np.abs(round_.h).max()) or 1.0
    slope, curvature = LOSS.compute_line_derivatives(y * round_.previous_f, y * round_.h, alpha)
    step = 2 * DIFFERENCE_STEP / max_abs_update
    backward, center, forward = (history.compute_phi(alpha + sign * step) for sign in (-1, 0, 1))
    slope_estimate = (forward - backward) / (2 * step)
    curvature_estimate = (forward - 2 * center + backward) / step**2
    # The k-th derivative of φ is at most φ·max|h|ᵏ, which bounds the estimates' truncation error.
    return Check(
        "convex",
        "(f) φ′ = −Σ yhp and φ″ = Σ h²p(1 − p) ≥ 0: the loss is convex in the step.",
        abs(slope - slope_estimate) <= 1e-5 * center * max_abs_update
        and abs(curvature - curvature_estimate) <= 1e-5 * center * max_abs_update**2
        and curvature >= 0,
        f"At α = {alpha:.4g} the formulas give {slope:.6g} and {curvature:.6g}, and central "
        f"differences {slope_estimate:.6g} and {curvature_estimate:.6g}.",
    )


def _check_step_minimizes_loss(history: StepRuleHistory) -> Check:
    round_ = history.selected_round
    limit = round_.search.limit if round_.h.any() else 1.0
    reference_alpha = minimize_by_golden_section(history.compute_phi, -limit, limit)
    loss, reference_loss = history.compute_phi(round_.alpha), history.compute_phi(reference_alpha)
    return Check(
        "minimiser",
        "(g) Safeguarded Newton finds the best step within the limit.",
        loss <= reference_loss * (1 + SCORE_TOLERANCE),
        f"Newton gives α = {round_.alpha:.6g} with loss {loss:.8g}, and a golden-section search "
        f"α = {reference_alpha:.6g} with loss {reference_loss:.8g}.",
    )


@dataclass
class _CountingLoss(LogisticLoss):
    row_counts: list[int] = field(default_factory=list)  # one for each evaluation

    @override
    def compute_line_derivatives(
        self, margins: Floats, u: Floats, alpha: float
    ) -> tuple[float, float]:
        self.row_counts.append(len(margins))
        return super().compute_line_derivatives(margins, u, alpha)


def _check_evaluation_count(y: Floats, round_: Round) -> Check:
    loss, reported_count = _CountingLoss(), round_.search.evaluation_count
    search = find_step_size(loss, y, round_.previous_f, round_.r, round_.h)
    return Check(
        "cost",
        "(g) Each evaluation is one pass over the rows, and the search needs no new tree.",
        loss.row_counts == [len(y)] * reported_count and search.alpha == round_.alpha,
        f"The search reported {reported_count}. Run again on y, F and h alone, it made "
        f"{len(loss.row_counts)} passes, over {sum(loss.row_counts):,} rows in all.",
    )


def _check_loss_decrease(history: StepRuleHistory) -> Check:
    min_adaptive_decrease = (-np.diff(history.adaptive_losses)).min()
    fixed_decreases, bounds = (
        -np.diff(history.fixed_losses),
        np.array(history.decrease_lower_bounds),
    )
    tolerance = 1e-9 * max(history.fixed_losses)
    return Check(
        "descent",
        "(g) The line search never raises the loss; a fixed step gains at least αΣrh − α²Σh²/8.",
        bool(min_adaptive_decrease >= -1e-9 and np.all(fixed_decreases >= bounds - tolerance)),
        f"The search's smallest gain in mean loss is {min_adaptive_decrease:.3g}. The last fixed "
        f"step gained {fixed_decreases[-1]:.6g}, of a promised {bounds[-1]:.6g}.",
    )
