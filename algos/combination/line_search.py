"""Exact line search: the step size α that minimises the convex function φ(α) = Σ L(y, f + αh)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from algos.arrays import Floats
from algos.losses import LogisticLoss, SquaredLoss, compute_dot_product
from algos.runtime.cancellation import raise_if_cancelled

# On separable data the logistic loss has no minimiser, so the step size needs limits.
MAX_SCORE_CHANGE = 30.0
MAX_STEP_SIZE = 1e6
SCORE_TOLERANCE = 1e-6
MAX_EVALUATIONS = 100
GOLDEN_SECTION_ITERATIONS = 50

type LineSearchLoss = SquaredLoss | LogisticLoss
type UpdateKind = Literal["Newton", "bisection", "limit"]


@dataclass(frozen=True)
class LineSearchIterate:
    """One evaluation of φ′ and φ″ at `alpha`, with the resulting bracket of the minimiser."""

    alpha: float
    slope: float
    curvature: float
    lower_bound: float
    upper_bound: float
    update_kind: UpdateKind
    next_alpha: float


@dataclass(frozen=True)
class LineSearchResult:
    alpha: float
    iterates: tuple[LineSearchIterate, ...] = ()  # empty for a closed form
    limit: float = math.inf  # of |α|

    @property
    def evaluation_count(self) -> int:
        return len(self.iterates)

    @property
    def is_at_limit(self) -> bool:
        """Whether φ was still decreasing at the largest permitted step size."""
        return abs(self.alpha) == self.limit


def find_step_size(
    loss: LineSearchLoss,
    y: Floats,
    f: Floats,
    r: Floats,
    h: Floats,
    sample_weight: Floats | None = None,
) -> LineSearchResult:
    """Minimise φ along the direction `h`. `r` holds the unweighted pseudo-residuals of `f`."""
    if isinstance(loss, SquaredLoss):
        # φ is quadratic, with its minimum at α = Σrh / Σh².
        weighted_h = h if sample_weight is None else h * sample_weight
        squared_norm = compute_dot_product(h, weighted_h)
        return LineSearchResult(
            compute_dot_product(r, weighted_h) / squared_norm if squared_norm else 0.0
        )

    max_abs_update = float(max(h.max(), -h.min()))  # the largest change of a score at α = 1
    if max_abs_update == 0:
        return LineSearchResult(0.0)
    return minimize_by_safeguarded_newton(
        partial(loss.compute_line_derivatives, y * f, y * h)
        if sample_weight is None
        else partial(_compute_weighted_derivatives, loss, y, f, h, sample_weight),
        limit=min(MAX_SCORE_CHANGE / max_abs_update, MAX_STEP_SIZE),
        tolerance=SCORE_TOLERANCE / max_abs_update,
    )


def _compute_weighted_derivatives(
    loss: LineSearchLoss, y: Floats, f: Floats, h: Floats, sample_weight: Floats, alpha: float
) -> tuple[float, float]:
    f = f + alpha * h
    slope = -compute_dot_product(loss.compute_negative_gradient(y, f, sample_weight), h)
    return slope, compute_dot_product(loss.compute_hessian(y, f, sample_weight), h * h)


def minimize_by_safeguarded_newton(
    compute_derivatives: Callable[[float], tuple[float, float]], limit: float, tolerance: float
) -> LineSearchResult:
    """Minimise φ over [−limit, limit], given α ↦ (φ′, φ″), until |Δα| ≤ `tolerance`."""
    alpha, lower, upper = 0.0, -math.inf, math.inf
    iterates = []
    for _ in range(MAX_EVALUATIONS):
        raise_if_cancelled()
        # 1. φ′ is increasing, so its sign shows on which side of α the minimiser lies.
        slope, curvature = compute_derivatives(alpha)
        lower, upper = (alpha, upper) if slope < 0 else (lower, alpha)

        # 2. Newton's update is α − φ′/φ″.
        kind: UpdateKind = "Newton"
        next_alpha = compute_newton_update(alpha, slope, curvature)

        # 3. Bisect if it crosses more than half of the bracket, and clip it to the limit.
        if abs(next_alpha - alpha) > (upper - lower) / 2:
            kind, next_alpha = "bisection", (lower + upper) / 2
        if abs(next_alpha) > limit:
            kind, next_alpha = "limit", math.copysign(limit, next_alpha)

        iterates.append(LineSearchIterate(alpha, slope, curvature, lower, upper, kind, next_alpha))
        if abs(next_alpha - alpha) <= tolerance:
            break
        alpha = next_alpha
    return LineSearchResult(next_alpha, tuple(iterates), limit)


def compute_newton_update(alpha: float, slope: float, curvature: float) -> float:
    """Return α − φ′/φ″, or its limit if φ″ has underflowed to 0."""
    if curvature > 0:
        return alpha - slope / curvature
    return -math.copysign(math.inf, slope) if slope else alpha


def minimize_by_golden_section(phi: Callable[[float], float], a: float, b: float) -> float:
    """Minimise φ between `a` and `b` without derivatives, as a reference for the other methods."""
    ratio = (math.sqrt(5) - 1) / 2
    best_alpha = a + ratio * (b - a)
    best_value = phi(best_alpha)
    for _ in range(GOLDEN_SECTION_ITERATIONS):
        raise_if_cancelled()
        # Invariant: `a` is the endpoint farther from `best_alpha`, so it may exceed `b`.
        alpha = b - ratio * (b - a)
        value = phi(alpha)
        if value < best_value:
            b, best_alpha, best_value = best_alpha, alpha, value
        else:
            a, b = b, alpha
    return best_alpha
