"""Sample weights: their validation, their scale, and the training rows that they leave."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algos.arrays import Bools, Floats, Indices
from algos.errors import InputError
from algos.validation import validate_magnitude, validate_train_mask

MIN_RELATIVE_WEIGHT = 1e-100  # the product of two weights must not underflow


def validate_sample_weight(sample_weight: ArrayLike | None, row_count: int) -> Floats | None:
    """Return a copy of `sample_weight`, with a scalar repeated for each row."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, np.float64).copy()
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"sample_weight must be an array of real numbers: {error}") from None
    weights = np.full(row_count, weights) if weights.ndim == 0 else weights
    if weights.shape != (row_count,):
        raise InputError(f"sample_weight must have shape ({row_count},); got {weights.shape}")
    if not weights.min() >= 0:
        raise InputError(f"sample_weight must not be negative or NaN; got {weights.min():g}")
    if not weights.any():
        raise InputError("sample_weight must contain at least one non-zero weight")
    validate_magnitude("sample_weight", weights)
    return weights


def normalize_sample_weight(sample_weight: ArrayLike | None, row_count: int) -> Floats | None:
    """Return validated weights with a maximum of 1, so that no weighted sum overflows."""
    weights = validate_sample_weight(sample_weight, row_count)
    if weights is None:
        return None
    return np.where(weights > 0, np.maximum(weights / weights.max(), MIN_RELATIVE_WEIGHT), 0)


def compute_balanced_class_weights(
    labels: NDArray[np.integer], weights: Floats | Indices | None
) -> Floats:
    """Return the factor for each class that equalises the totals of the classes with any weight."""
    totals = np.bincount(labels, weights)
    return np.asarray(totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf))


def select_train_rows(train_mask: Bools | None, weights: Floats | None, row_count: int) -> Bools:
    """Return the mask of the training rows with a weight above 0. None selects all rows."""
    mask = validate_train_mask(train_mask, row_count)
    if weights is not None and not (mask := mask & (weights > 0)).any():
        raise InputError("sample_weight must be above 0 for at least one training row")
    return mask
