"""Independent numerical checks of the claims in the notes on convexity.

`terms` holds the analyses of one loss for y = 0 and y = 1, in that order.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from algos import convexity
from algos.arrays import Floats
from algos.convexity import ConvexityAnalysis, evaluate_chord
from tui.results import Check

GRID: Floats = np.linspace(-5, 5, 10_001)
DIFFERENCE_STEP = 1e-3
CURVATURE_TOLERANCE = 1e-6


def _estimate_curvature(term: ConvexityAnalysis) -> Floats:
    """Return the second derivative on GRID by central differences."""
    f, h = term.function, DIFFERENCE_STEP
    return np.asarray((f(GRID + h) - 2 * f(GRID) + f(GRID - h)) / h**2)


def _compute_curvature_error(
    terms: list[ConvexityAnalysis], compute_curvature: Callable[[Floats, int], Floats]
) -> float:
    errors = [
        _estimate_curvature(term) - compute_curvature(GRID, y) for y, term in enumerate(terms)
    ]
    return float(np.abs(errors).max())


def check_sigmoid_curvature(terms: list[ConvexityAnalysis]) -> Check:
    error = _compute_curvature_error(terms, convexity.compute_sigmoid_loss_curvature)
    return Check(
        "sigmoid_curvature",
        "Sigmoid: ℓ″ = 2σ²(1−σ)(2−3σ) for y = 0, and its mirror image for y = 1.",
        error <= CURVATURE_TOLERANCE,
        f"largest gap from finite differences {error:.1e} at {len(GRID):,} points",
    )


def check_sigmoid_inflection(terms: list[ConvexityAnalysis]) -> Check:
    concave_mask = _estimate_curvature(terms[0]) < 0
    excesses = [term.violation.excess if term.violation else 0 for term in terms]
    return Check(
        "sigmoid_bends",
        "Sigmoid: for y = 0, ℓ″ < 0 exactly beyond a = ln 2, and neither term is convex.",
        np.array_equal(concave_mask, math.log(2) < GRID) and min(excesses) > 0,
        f"differences turn negative at {GRID[concave_mask.argmax()]:.3f} "
        f"(ln 2 = {math.log(2):.4f}); "
        f"chords found {excesses[0]:.3g} and {excesses[1]:.3g} under the loss",
    )


def check_relu_terms(terms: list[ConvexityAnalysis]) -> Check:
    min_curvature = _estimate_curvature(terms[0]).min()
    chord = evaluate_chord(terms[1].function, -1, 1)
    return Check(
        "relu",
        "ReLU: convex for y = 0; for y = 1 the chord from −1 to 1 is ½ where the loss is 1.",
        bool(min_curvature >= 0)
        and not terms[0].violation
        and np.allclose([chord.at, chord.height, chord.value], [0, 0.5, 1]),
        f"y = 0: least second difference {min_curvature:.3g}; "
        f"y = 1: chord {chord.height:.3g} and loss {chord.value:.3g} at a = {chord.at:.3g}",
    )


def check_cross_entropy(terms: list[ConvexityAnalysis]) -> Check:
    error = _compute_curvature_error(terms, convexity.compute_cross_entropy_curvature)
    min_curvature = min(_estimate_curvature(term).min() for term in terms)
    return Check(
        "cross_entropy",
        "Cross-entropy is convex: ℓ″ = σ(1−σ) > 0 for both labels.",
        bool(error <= CURVATURE_TOLERANCE and min_curvature > 0)
        and not any(term.violation for term in terms),
        f"gap from finite differences {error:.1e}; the least of them is {min_curvature:.3g}",
    )


def check_sum_violation(term: ConvexityAnalysis) -> Check:
    """Vary the first activation of a sum along the chord of `term`, the sigmoid loss for y = 0."""
    chord = term.violation or term.user_chord
    labels = np.array([0, 1, 1, 0])
    f_left, f_right, f_interior = (
        convexity.compute_sigmoid_loss(np.array([a, -2, 0.5, 3]), labels).sum()
        for a in (chord.left, chord.right, chord.at)
    )
    excess = f_interior - np.interp(chord.at, [chord.left, chord.right], [f_left, f_right])
    return Check(
        "sum",
        "A chord that one term violates is violated by the whole sum, by the same amount.",
        chord.violated and math.isclose(excess, chord.excess),
        f"{excess:.6g} for a sum of {len(labels)} terms against {chord.excess:.6g} for the first",
    )


@np.errstate(all="ignore")
def check_chord_violations(analyses: Iterable[ConvexityAnalysis]) -> Check:
    """Recompute the excess of every violated chord in extended precision."""
    excesses = []
    for analysis in analyses:
        for chord in analysis.violation, analysis.user_chord:
            if chord and chord.violated:
                a = np.array([chord.left, chord.at, chord.right], np.longdouble)
                f_left, f_interior, f_right = analysis.function(a)
                t = (a[1] - a[0]) / (a[2] - a[0])
                excesses.append(float(f_interior - (1 - t) * f_left - t * f_right))
    return Check(
        "chords",
        "Every violation reported meets the definition when recomputed from its three points.",
        all(excess > 0 for excess in excesses),
        f"{len(excesses)} chords; the smallest excess is {min(excesses, default=math.nan):.3g}",
    )
