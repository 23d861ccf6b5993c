"""Classification of a point at which the gradient is approximately zero.

The second-derivative test is not enough. The Hessian is zero for x³, x⁴ and −x⁴ at 0. It is
positive for x³ just right of 0, for exp(−x) everywhere, and at the maximum of x² − |x|. So f is
sampled in a neighbourhood, and an eigenvalue is used only along a direction where f is constant
to within rounding error.
"""

import math
from enum import StrEnum

import numpy as np

from algos.arrays import Bools, Floats
from algos.numerics import evaluate_with_error_bound
from algos.objectives import Objective
from algos.runtime.cancellation import raise_if_cancelled

SEARCH_RADIUS = 0.5
SAMPLE_RADII = np.geomspace(1e-9, SEARCH_RADIUS, 30)
RANDOM_DIRECTION_COUNT = 32
MAX_REFINEMENT_STEPS = 20


class PointType(StrEnum):
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    SADDLE = "saddle"  # f increases in one direction and decreases in another; includes inflections
    FLAT = "flat"  # f is constant, has a non-zero slope, or is constant on one side only


@np.errstate(all="ignore")
def classify_stationary_point(objective: Objective, x: Floats) -> PointType:
    """Return the type of the stationary point near `x`, or FLAT if there is none."""
    center = refine_stationary_point(objective, x)
    if center is None:
        return PointType.FLAT
    H = np.nan_to_num(objective.compute_hessian(center), posinf=0, neginf=0)
    eigenvalues, eigenvectors = np.linalg.eigh(H)
    points = _sample_neighborhood(objective, center, eigenvalues, eigenvectors)

    # Δf has shape (side, curve, radius).
    delta_f = evaluate_with_error_bound(objective.value, *np.moveaxis(points, -1, 0))
    delta_f = delta_f - evaluate_with_error_bound(objective.value, *center)
    varying_mask = delta_f.significant_sign.any(axis=-1)
    # The residual gradient changes f by up to radius·‖∇f‖, which says nothing about curvature.
    delta_f.error += 2 * SAMPLE_RADII * math.hypot(*objective.compute_gradient(center))
    signs = delta_f.significant_sign
    # For each side of each curve, the sign at the smallest radius where it is significant.
    leading_signs = np.take_along_axis(signs, np.abs(signs).argmax(axis=-1)[..., None], -1)[..., 0]
    use_eigenvalue_mask = ~get_null_mask(eigenvalues) & ~varying_mask[0, : len(x)]
    observed_signs = {*leading_signs.flat, *np.sign(eigenvalues[use_eigenvalue_mask])}

    if {1, -1} <= observed_signs:
        return PointType.SADDLE
    is_one_sided = (leading_signs[0] != leading_signs[1]).any()
    has_slope = (varying_mask & (leading_signs == 0)).any()
    if is_one_sided or has_slope or observed_signs == {0}:
        return PointType.FLAT
    return PointType.MINIMUM if 1 in observed_signs else PointType.MAXIMUM


def _sample_neighborhood(
    objective: Objective, center: Floats, eigenvalues: Floats, eigenvectors: Floats
) -> Floats:
    """Return points on curves through `center`, of shape (side, curve, radius, coordinate).

    The first curves are the lines along the Hessian's eigenvectors, in order.
    """
    random_directions = np.random.default_rng(0).normal(size=(RANDOM_DIRECTION_COUNT, len(center)))
    random_directions /= np.linalg.norm(random_directions, axis=1)[:, None]
    directions = np.vstack([eigenvectors.T, random_directions])
    offsets = np.multiply.outer([SAMPLE_RADII, -SAMPLE_RADII], directions).swapaxes(1, 2)
    points: Floats = center + offsets

    null_mask = get_null_mask(eigenvalues)
    if null_mask.all() or not null_mask.any():
        return points
    # If H is singular, f may decrease along a curve although it increases along every line. Find
    # that curve by one Newton step within H's range, from each point on a null direction.
    range_basis = eigenvectors[:, ~null_mask]
    null_line = points[:, [null_mask.argmax()]]
    gradients = np.apply_along_axis(objective.compute_gradient, -1, null_line)
    curve = null_line - gradients @ (range_basis / eigenvalues[~null_mask]) @ range_basis.T
    return np.concatenate([points, curve], axis=1)


def get_null_mask(eigenvalues: Floats) -> Bools:
    """Return which eigenvalues are numerically zero, relative to the largest or to 1."""
    return np.asarray(np.abs(eigenvalues) <= 1e-10 * max(1, np.abs(eigenvalues).max()))


def refine_stationary_point(objective: Objective, x: Floats) -> Floats | None:
    """Return `x` after further Newton steps, or None if they move it beyond SEARCH_RADIUS."""
    refined = x
    for _ in range(MAX_REFINEMENT_STEPS):
        raise_if_cancelled()
        gradient, H = objective.compute_gradient(refined), objective.compute_hessian(refined)
        if not (np.isfinite(gradient).all() and np.isfinite(H).all()):
            break
        d = np.linalg.lstsq(H, -gradient)[0]  # H may be singular
        refined = refined + d
        if not np.linalg.norm(refined - x) <= SEARCH_RADIUS:  # also true for NaN
            return None
        if np.linalg.norm(d) <= SAMPLE_RADII[0] / 100:
            break
    return refined
