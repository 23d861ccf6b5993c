"""Sentences that state and explain the solver's outcome."""

from collections.abc import Iterator

import numpy as np

from algos.arrays import Floats
from algos.newton import FailureReason, OptimizationResult, PointType
from algos.newton.solver import format_point
from algos.newton.stationary import get_null_mask, refine_stationary_point
from algos.text import format_count
from tui.results import Finding

# A stationary point farther than this from the last iterate is reported separately.
DISTANCE_THRESHOLD = 0.01
MAX_LISTED_ASCENTS = 5


def build_outcome_findings(result: OptimizationResult, tolerance: float) -> Iterator[Finding]:
    yield Finding("outcome", format_outcome(result))
    yield Finding("reason", _explain_outcome(result, tolerance))
    if (point := _find_distant_stationary_point(result)) is not None:
        text = f"The {result.outcome} itself is at {format_point(point)}: lower the tolerance."
        yield Finding("short", text)
    if ascents := result.ascent_indices:
        frequency = {1: "once", 2: "twice"}.get(len(ascents), f"{len(ascents):,} times")
        indices = ", ".join(map(str, ascents[:MAX_LISTED_ASCENTS]))
        if len(ascents) > MAX_LISTED_ASCENTS:
            indices += ", …"
        yield Finding(
            "rises",
            f"f rose {frequency} on the way (k = {indices}): a Newton step need not go downhill.",
        )


def build_methods_finding(results: list[OptimizationResult]) -> Finding:
    outcomes = "; ".join(
        f"{result.method.name}: {result.outcome} at k = {result.steps:,}" for result in results
    )
    return Finding("methods", f"From the same start, {outcomes}.")


def format_outcome(result: OptimizationResult) -> str:
    """Return a sentence such as "Minimum at (1, 1) after 6 steps."."""
    x = result.iterates[-1].x
    outcome = result.outcome[0].upper() + result.outcome[1:]  # keeps the capital of "Hessian"
    preposition = "at" if _find_distant_stationary_point(result) is None else "near"
    point = format_point(x, 6 if len(x) <= 2 else 3)
    return f"{outcome} {preposition} {point} after {format_count(result.steps, 'step')}."


@np.errstate(all="ignore")
def _find_distant_stationary_point(result: OptimizationResult) -> Floats | None:
    """Return the stationary point if it is beyond DISTANCE_THRESHOLD from the last iterate."""
    x = result.iterates[-1].x
    point = refine_stationary_point(result.objective, x) if result.converged else None
    return point if point is not None and np.linalg.norm(point - x) > DISTANCE_THRESHOLD else None


@np.errstate(all="ignore")
def _explain_outcome(result: OptimizationResult, tolerance: float) -> str:
    last = result.iterates[-1]
    relation = "within" if last.gradient_norm <= tolerance else "above"
    criterion = f"‖∇f‖ = {last.gradient_norm:.3g} is {relation} the tolerance of {tolerance:g}"
    match result.outcome:
        case PointType.MINIMUM | PointType.MAXIMUM | PointType.SADDLE:
            return f"There f = {last.f + 0.0:.6g}, and {criterion}. {_describe_hessian(result)}"
        case PointType.FLAT:
            return (
                f"{criterion}, but no minimum, maximum or saddle stands out nearby. Either f "
                "levels off, or the tolerance is too loose for it."
            )
        case FailureReason.SINGULAR_HESSIAN:
            return f"{criterion}, but the Hessian has no inverse, so there is no Newton step."
        case FailureReason.STALLED:
            return f"{criterion}, but the steps have become too small to change x."
        case FailureReason.ITERATION_LIMIT:
            return f"At the limit of {result.steps:,} iterations, {criterion}."
        case FailureReason.DIVERGED:
            if last.is_finite:
                return "The iterates ran away from the start without settling."
            return (
                "The last step left the region where f and ∇f are defined and finite: "
                f"f = {last.f:g}."
            )


def _describe_hessian(result: OptimizationResult) -> str:
    """List the final eigenvalues, with a caveat if their signs do not imply the outcome."""
    H = result.objective.compute_hessian(result.iterates[-1].x)
    caveat = "the verdict rests on the values of f nearby"
    if not np.isfinite(H).all():
        return f"The Hessian is not finite, so {caveat}."
    eigenvalues = np.linalg.eigvalsh(H).astype(float)
    signs = set(np.where(get_null_mask(eigenvalues), 0, np.sign(eigenvalues)))
    expected_signs = {"minimum": {1}, "maximum": {-1}, "saddle": {1, -1}}[result.outcome]
    values = ", ".join(f"{value + 0.0:.4g}" for value in eigenvalues)
    text = f"f″ is {values}" if len(H) == 1 else f"The Hessian's eigenvalues are {values}"
    return f"{text}." if signs == expected_signs else f"{text}; {caveat}."
