"""Validation of arguments before compiled code receives them."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bools, Bytes, Floats
from algos.errors import InputError
from algos.limits import MAX_CELLS, MAX_CLASSES, MAX_MAGNITUDE


def validate_integer(name: str, value: Any, minimum: int, maximum: int) -> int:
    """Return `value` as a Python int, so that arithmetic on it cannot wrap around."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_integer or not minimum <= int(value) <= maximum:
        actual = f"{value:,}" if is_integer else repr(value)
        constraint = f"an integer from {minimum:,} to {maximum:,}"
        raise InputError(f"{name} must be {constraint}; got {actual}", name)
    return int(value)


def validate_number(
    name: str,
    value: Any,
    minimum: float = -MAX_MAGNITUDE,
    maximum: float = MAX_MAGNITUDE,
    *,
    include_minimum: bool = True,
) -> float:
    """Return `value` as a finite Python float."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if (
        not is_number
        or not minimum <= value <= maximum
        or (value == minimum and not include_minimum)
    ):
        lower = f"at least {minimum:g}" if include_minimum else f"above {minimum:g}"
        actual = value if is_number else repr(value)
        raise InputError(f"{name} must be {lower} and at most {maximum:g}; got {actual}", name)
    return float(value)


def validate_choice[T](name: str, value: Any, choices: Collection[T]) -> T:
    """Return the element of `choices` that equals `value`."""
    for choice in choices:
        if (value is None or np.isscalar(value)) and value == choice:
            return choice
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}", name)


def validate_counts(name: str, counts: Any, maximum: int) -> tuple[int, ...]:
    """Return one positive integer, or a non-empty sequence of them, as a tuple."""
    values = list(counts) if np.iterable(counts) and not isinstance(counts, str) else [counts]
    if not values:
        raise InputError(f"{name} must contain at least one integer", name)
    return tuple(validate_integer(name, value, 1, maximum) for value in values)


def validate_workers(workers: Any) -> None:
    if workers is not None and not hasattr(workers, "completed"):
        raise InputError(f"workers must be Threads, a Cluster or None; got {workers!r}", "workers")


def validate_magnitude(name: str, values: Floats) -> None:
    """Reject values beyond ±MAX_MAGNITUDE, infinities included. NaN is accepted."""
    if (values > MAX_MAGNITUDE).any() or (values < -MAX_MAGNITUDE).any():
        raise InputError(f"{name} has a value beyond the limit of ±{MAX_MAGNITUDE:g}")


def validate_array(name: str, values: ArrayLike, ndim: int, *, finite: bool = True) -> Floats:
    """Return `values` as a non-empty float64 array of `ndim` dimensions, copied only if needed.

    With `finite`, also reject NaN and values beyond ±MAX_MAGNITUDE.
    """
    array = _convert_floats(name, values)
    if array.ndim != ndim or array.size == 0:
        raise InputError(
            f"{name} must be a non-empty {ndim}-D array; got shape {array.shape}", name
        )
    if finite and not -MAX_MAGNITUDE <= array.min() <= array.max() <= MAX_MAGNITUDE:
        raise InputError(f"{name} must contain only finite values within ±{MAX_MAGNITUDE:g}", name)
    return array


def convert_matrix(X: ArrayLike, feature_count: int | None = None) -> Floats:
    """Return `X` as a two-dimensional float64 array, with `feature_count` columns if given."""
    matrix = _convert_floats("X", X)
    if matrix.ndim != 2:
        raise InputError(f"X must have shape (rows, features); got shape {matrix.shape}")
    if feature_count not in (None, matrix.shape[1]):
        raise InputError(
            f"X has {matrix.shape[1]} features; the model was fitted on {feature_count}"
        )
    return matrix


def validate_matrix(X: ArrayLike) -> Floats:
    """Return a non-empty training matrix that is within MAX_CELLS."""
    matrix = convert_matrix(X)
    if not 1 <= matrix.size <= MAX_CELLS:
        raise InputError(f"X must have from 1 to {MAX_CELLS:,} cells; got shape {matrix.shape}")
    return matrix


def validate_targets(y: ArrayLike, row_count: int) -> Floats:
    """Return one finite float64 for each row."""
    targets = _convert_floats("y", y)
    if targets.shape != (row_count,):
        raise InputError(f"y must have shape ({row_count},); got shape {targets.shape}")
    if not np.isfinite(targets).all():
        raise InputError("y has missing or infinite values")
    return targets


def encode_labels(y: ArrayLike, row_count: int) -> Bytes:
    """Return the index of each label among the sorted distinct labels."""
    # NumPy would convert NaN in a list of strings to the label "nan".
    labels = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if labels.shape != (row_count,):
        constraint = f"one label for each of {row_count:,} rows"
        raise InputError(f"y must have {constraint}; got shape {labels.shape}")
    try:
        has_missing = np.any(labels != labels) or (labels.dtype == object and None in labels)
        classes = labels if has_missing else np.unique(labels)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must have sortable labels, none of them missing: {error}") from None
    if has_missing:
        raise InputError("y has missing labels")
    if len(classes) < 2:
        raise InputError(f"y must contain at least 2 classes; got {len(classes)} class")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES}")
    return np.searchsorted(classes, labels).astype(np.uint8)


def validate_train_mask(train_mask: ArrayLike | None, row_count: int) -> Bools:
    """Return the mask of the training rows. None selects all rows."""
    if train_mask is None:
        return np.ones(row_count, np.bool_)
    mask: Bools = _convert_floats("train_mask", train_mask) != 0
    if mask.shape != (row_count,) or not mask.any():
        raise InputError(f"the training mask must have shape ({row_count},) and select a row")
    return mask


def _convert_floats(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values)
        return array.astype(
            float, casting="unsafe" if array.dtype == object else "same_kind", copy=False
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers", name) from error
