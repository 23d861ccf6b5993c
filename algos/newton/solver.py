"""The iteration x ← x + α·d, in any number of dimensions.

A method is a rule for the search direction d and a rule for the step size α. H is the Hessian.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.limits import MAX_MAGNITUDE
from algos.newton.stationary import PointType, classify_stationary_point
from algos.objectives import Objective
from algos.runtime.cancellation import raise_if_cancelled
from algos.validation import validate_array, validate_integer, validate_number

ARMIJO_CONSTANT = 1e-4
TRIAL_STEP_SIZES = 0.5 ** np.arange(100)
# An iterate may be divergent once ‖x‖∞ exceeds this multiple of max(1, ‖x₀‖∞).
DIVERGENCE_FACTOR = 1e6
MAX_ITERATIONS = 10**9


class FailureReason(StrEnum):
    """Why the solver stopped before the gradient norm reached the tolerance."""

    SINGULAR_HESSIAN = "singular Hessian"
    DIVERGED = "diverged"
    STALLED = "stalled"
    ITERATION_LIMIT = "out of iterations"


type Outcome = PointType | FailureReason


@dataclass(frozen=True, eq=False)
class SolverIterate:
    """A point x with f(x) and ∇f(x), and the step that produced it (none for x₀)."""

    x: Floats
    f: float
    gradient: Floats
    direction: Floats | None = None
    step_size: float = 0.0

    @property
    def gradient_norm(self) -> float:
        return math.hypot(*self.gradient)

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.f) and math.isfinite(self.gradient_norm)


def compute_newton_direction(objective: Objective, current: SolverIterate) -> Floats | None:
    """Return d = −H⁻¹∇f, or None if H is singular or not finite."""
    H = objective.compute_hessian(current.x)
    # Equilibrate H, so that its numerical rank does not depend on the variables' units.
    scale = np.sqrt(np.abs(H).max(axis=0))
    equilibrated = H / np.outer(scale, scale)
    if not np.isfinite(equilibrated).all() or np.linalg.matrix_rank(equilibrated) < len(H):
        return None
    return np.linalg.solve(H, -current.gradient).astype(float)


def compute_modified_newton_direction(objective: Objective, current: SolverIterate) -> Floats:
    """Return the descent direction d = −Q|Λ|⁻¹Qᵀ∇f, where H = QΛQᵀ.

    Fall back to −∇f if H is zero or not finite.
    """
    H = objective.compute_hessian(current.x)
    if not (np.isfinite(H).all() and H.any()):
        return -current.gradient
    eigenvalues, Q = np.linalg.eigh(H)
    modified_eigenvalues = np.maximum(np.abs(eigenvalues), 1e-14 * np.abs(eigenvalues).max())
    direction: Floats = -Q @ (Q.T @ current.gradient / modified_eigenvalues)
    return direction


def compute_steepest_direction(objective: Objective, current: SolverIterate) -> Floats:
    """Return the direction of steepest descent, d = −∇f."""
    return -current.gradient


def find_armijo_step(objective: Objective, current: SolverIterate, d: Floats) -> float:
    """Return the first α in 1, ½, ¼, … with f(x + αd) ≤ f(x) + c·α·∇fᵀd, or 0 if none has."""
    alpha = TRIAL_STEP_SIZES
    f_trial = objective.value(*(current.x[:, None] + np.outer(d, alpha)))
    armijo_mask = f_trial <= current.f + ARMIJO_CONSTANT * alpha * (current.gradient @ d)
    return float(alpha[armijo_mask].max(initial=0))


@dataclass(frozen=True)
class DescentMethod:
    name: str
    compute_direction: Callable[[Objective, SolverIterate], Floats | None]
    find_step_size: Callable[[Objective, SolverIterate, Floats], float]


def make_damped_newton(damping: float) -> DescentMethod:
    """Return Newton's method with the constant step size α = `damping`."""
    damping = validate_number("damping", damping, 0, 2, include_minimum=False)
    name = "Newton" if damping == 1 else f"damped {damping:g}"
    return DescentMethod(name, compute_newton_direction, lambda *_: damping)


NEWTON = make_damped_newton(1.0)
BACKTRACKING = DescentMethod("backtracking", compute_modified_newton_direction, find_armijo_step)
GRADIENT_DESCENT = DescentMethod("gradient descent", compute_steepest_direction, find_armijo_step)


def generate_iterates(
    objective: Objective, x: Floats, method: DescentMethod
) -> Iterator[SolverIterate]:
    """Yield x₀ = `x`, x₁, x₂, … until the search direction is undefined."""
    f, gradient = objective.value, objective.compute_gradient
    current = SolverIterate(x, float(f(*x)), gradient(x))
    yield current
    while (d := method.compute_direction(objective, current)) is not None:
        raise_if_cancelled()
        alpha = method.find_step_size(objective, current, d)
        x = x + alpha * d
        current = SolverIterate(x, float(f(*x)), gradient(x), d, alpha)
        yield current


@dataclass(frozen=True, eq=False)
class OptimizationResult:
    objective: Objective
    method: DescentMethod
    iterates: list[SolverIterate]
    outcome: Outcome

    @property
    def steps(self) -> int:
        return len(self.iterates) - 1

    @property
    def path(self) -> Floats:
        """The iterates' coordinates, of shape (steps + 1, variable_count)."""
        return np.array([iterate.x for iterate in self.iterates])

    @property
    def converged(self) -> bool:
        """Whether the outcome is a minimum, a maximum or a saddle."""
        return self.outcome in (PointType.MINIMUM, PointType.MAXIMUM, PointType.SADDLE)

    @property
    def ascent_indices(self) -> list[int]:
        """Every k for which f(xₖ) exceeds f(xₖ₋₁) by more than a relative 1e-12."""
        f = [iterate.f for iterate in self.iterates]
        return [k for k in range(1, len(f)) if f[k] > f[k - 1] + 1e-12 * abs(f[k - 1])]


@np.errstate(all="ignore")
def solve(
    objective: Objective,
    start: Sequence[float] | None = None,
    method: DescentMethod = NEWTON,
    tolerance: float = 1e-6,
    max_iterations: int = 500,
) -> OptimizationResult:
    """Iterate until ‖∇f‖₂ ≤ `tolerance` or a `FailureReason` applies.

    `start` has one number for each variable, and defaults to `objective.start`.
    """
    if not isinstance(objective, Objective):
        raise InputError(f"objective must be an Objective; got {objective!r}", "objective")
    if not isinstance(method, DescentMethod):
        raise InputError(f"method must be a DescentMethod; got {method!r}", "method")
    tolerance = validate_number("tolerance", tolerance, 0)
    max_iterations = validate_integer("max_iterations", max_iterations, 0, MAX_ITERATIONS)
    x0 = _validate_start(objective, objective.start if start is None else start)

    iterates: list[SolverIterate] = []
    outcome: Outcome
    for k, current in enumerate(generate_iterates(objective, x0, method)):
        iterates.append(current)
        if not current.is_finite or np.abs(current.x).max() > MAX_MAGNITUDE:
            outcome = FailureReason.DIVERGED
        elif current.gradient_norm <= tolerance:
            outcome = classify_stationary_point(objective, current.x)
        elif k > 0 and np.array_equal(current.x, iterates[k - 1].x):
            outcome = FailureReason.STALLED
        elif k == max_iterations:
            outcome = FailureReason.ITERATION_LIMIT
        else:
            continue
        break
    else:
        outcome = FailureReason.SINGULAR_HESSIAN

    result = OptimizationResult(objective, method, iterates, outcome)
    if not result.converged and _is_diverging(result.path):
        return OptimizationResult(objective, method, iterates, FailureReason.DIVERGED)
    return result


def _is_diverging(path: Floats) -> bool:
    """Return whether `path` ends far from its start with a step at least half the longest."""
    step_lengths = np.linalg.norm(np.diff(path, axis=0), axis=1)
    is_distant = np.abs(path[-1]).max() > DIVERGENCE_FACTOR * max(1, np.abs(path[0]).max())
    return bool(is_distant and step_lengths[-1] >= step_lengths.max() / 2)


def _validate_start(objective: Objective, start: Sequence[float]) -> Floats:
    x = validate_array("start", start, ndim=1).copy()
    if len(x) != len(objective.variables):
        raise InputError(
            f"start must have one number for each variable of {objective.name} "
            f"({', '.join(objective.variables)}); got {len(x)}",
            "start",
        )
    gradient, H, n = objective.compute_gradient(x), objective.compute_hessian(x), len(x)
    if (gradient.shape, H.shape) != ((n,), (n, n)):
        raise InputError(
            f"objective must have a gradient of shape {(n,)} and a Hessian of shape {(n, n)}; "
            f"got {gradient.shape} and {H.shape}",
            "objective",
        )
    for name, values in ("f", objective.value(*x)), ("the gradient", gradient):
        if not np.isfinite(values).all():
            cause = "is undefined" if np.isnan(values).any() else "is infinite or overflows"
            raise InputError(f"{name} {cause} at {format_point(x)}; choose another start", "start")
    return x


def format_point(x: Floats, digits: int = 6) -> str:
    """Return `x` as "1.5" or "(1.5, 2)", to `digits` significant digits, with −0 written as 0."""
    text = ", ".join(f"{coordinate + 0.0:.{digits}g}" for coordinate in x)
    return text if len(x) == 1 else f"({text})"
