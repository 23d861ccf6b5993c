"""Loss functions, and a search for counterexamples to their convexity.

f is convex if f((1 − t)·a + t·b) ≤ (1 − t)·f(a) + t·f(b) for all a and b, and all t in [0, 1].
The right-hand side is the chord of f from a to b.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.numerics import compute_sigmoid, evaluate_with_error_bound
from algos.validation import validate_number

# Built from operators and NumPy ufuncs, so that it accepts arrays and `BoundedValue`s.
type ElementwiseFunction = Callable[[Any], Any]
type Interval = tuple[float, float]

GRID_SIZE = 1001


def compute_sigmoid_loss(a: Any, y: Any) -> Any:
    """Return the squared loss (y − σ(a))² of the activation `a` for the label `y`, 0 or 1."""
    return (y - compute_sigmoid(a)) ** 2


def compute_sigmoid_loss_curvature(a: Floats, y: int) -> Floats:
    """Return the second derivative in `a`. The loss for y = 1 at a is that for y = 0 at −a."""
    sigma = compute_sigmoid(-a if y else a)
    return 2 * sigma**2 * (1 - sigma) * (2 - 3 * sigma)


def compute_relu_loss(a: Any, y: Any) -> Any:
    """Return the squared loss (y − max(0, a))²."""
    return (y - np.maximum(0, a)) ** 2


def compute_cross_entropy(a: Any, y: Any) -> Any:
    """Return −y·ln σ(a) − (1 − y)·ln(1 − σ(a)), without overflow."""
    return y * np.logaddexp(0, -a) + (1 - y) * np.logaddexp(0, a)


def compute_cross_entropy_curvature(a: Floats, y: int) -> Floats:
    """Return the second derivative in `a`, which does not depend on `y`."""
    sigma = compute_sigmoid(a)
    return sigma * (1 - sigma)


@dataclass(frozen=True)
class Chord:
    """The chord of f over [left, right], compared with f at one point."""

    left: float
    right: float
    at: float  # where f exceeds the chord by the largest amount; the midpoint if it never does
    value: float  # f(at)
    height: float  # the chord's value at `at`
    violated: bool  # whether `excess` is greater than the bound on its rounding error

    @property
    def excess(self) -> float:
        return self.value - self.height


@np.errstate(all="ignore")
def evaluate_chord(function: ElementwiseFunction, a: float, b: float) -> Chord:
    """Compare `function` with its chord between `a` and `b`, given in either order."""
    left, right = sorted((a, b))
    t = np.linspace(0, 1, GRID_SIZE)
    x = (1 - t) * left + t * right
    f, f_left, f_right = (evaluate_with_error_bound(function, p) for p in (x, x[:1], x[-1:]))
    chord = (1 - t) * f_left + t * f_right
    excess = f - chord
    violated_mask = excess.significant_sign > 0
    i = np.argmax(np.where(violated_mask, excess.value, 0)) if violated_mask.any() else len(t) // 2
    return Chord(
        left, right, float(x[i]), float(f.value[i]), float(chord.value[i]), bool(violated_mask[i])
    )


@np.errstate(all="ignore")
def find_violation(function: ElementwiseFunction, low: float, high: float) -> Chord | None:
    """Return the chord that most violates midpoint convexity on a grid over [low, high].

    A returned chord disproves convexity. None does not prove it, because the grid is finite.
    """
    if not callable(function):
        raise InputError(f"function must be callable; got {function!r}", "function")
    low = validate_number("low", low)
    high = validate_number("high", high, low, include_minimum=False)

    x = np.linspace(low, high, GRID_SIZE)
    f = evaluate_with_error_bound(function, x)
    lower, upper = f.value - f.error, f.value + f.error
    max_excess, endpoints = 0.0, None
    for k in range(1, len(x) // 2 + 1):
        # For every i, a lower bound on f(x[i + k]) − (f(x[i]) + f(x[i + 2k]))/2.
        excess = lower[k:-k] - (upper[: -2 * k] / 2 + upper[2 * k :] / 2)
        i = np.argmax(np.where(np.isfinite(excess), excess, 0))
        if max_excess < excess[i] < np.inf:
            max_excess, endpoints = excess[i], (float(x[i]), float(x[i + 2 * k]))
    chord = evaluate_chord(function, *endpoints) if endpoints else None
    return chord if chord and chord.violated else None


@dataclass(frozen=True)
class ConvexityAnalysis:
    function: ElementwiseFunction
    interval: Interval  # the range of the search
    finite_count: int  # of the GRID_SIZE values in the search
    violation: Chord | None  # the result of the search
    user_chord: Chord


@np.errstate(all="ignore")
def analyze_convexity(
    function: ElementwiseFunction, interval: Interval, endpoints: tuple[float, float]
) -> ConvexityAnalysis:
    """Search `interval` for a violation, and evaluate the chord between `endpoints`."""
    finite_count = int(np.isfinite(function(np.linspace(*interval, GRID_SIZE))).sum())
    violation = find_violation(function, *interval)
    user_chord = evaluate_chord(function, *endpoints)
    return ConvexityAnalysis(function, interval, finite_count, violation, user_chord)
