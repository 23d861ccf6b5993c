"""Finding columns that alone predict the target almost perfectly on held-out rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Floats, Ints
from algos.runtime.cancellation import raise_if_cancelled

# The highest ratio of a leaking column's loss to that of a constant prediction. The loss is the
# error rate or the absolute error.
MAX_ERROR_RATIO, MAX_ABSOLUTE_ERROR_RATIO = 0.06, 0.15
MIN_TEST_ROWS = 20
MIN_CONSTANT_ERRORS = 8  # with fewer, a column can avoid them all by chance
MISSING_KEY = 1e300  # above every valid value, so that missing values are nearest to each other


class Leak(NamedTuple):
    column_index: int
    loss_ratio: float


def find_leaks(
    X: Floats, y: NDArray[Any], class_count: int, row_samples: Sequence[tuple[Ints, Ints]]
) -> list[Leak]:
    """Return the leaking columns, best first. `row_samples` are pairs of training and test rows."""

    def sum_losses(values: Floats) -> float:
        raise_if_cancelled()
        total = 0.0
        for train, test in row_samples:
            predictions = _predict_by_nearest(values[train], y[train], values[test], class_count)
            total += (predictions != y[test] if class_count else abs(predictions - y[test])).sum()
        return total

    constant_loss = sum_losses(np.zeros(len(y)))
    if sum(len(test) for _, test in row_samples) < MIN_TEST_ROWS or not constant_loss:
        return []
    if class_count and constant_loss < MIN_CONSTANT_ERRORS:
        return []
    max_ratio = MAX_ERROR_RATIO if class_count else MAX_ABSOLUTE_ERROR_RATIO
    leaks = [Leak(index, sum_losses(values) / constant_loss) for index, values in enumerate(X.T)]
    return sorted((leak for leak in leaks if leak.loss_ratio <= max_ratio), key=lambda x: x[1])


def _predict_by_nearest(
    values: Floats, y: NDArray[Any], queries: Floats, class_count: int
) -> NDArray[Any]:
    """Return the most frequent class, or the mean, of the rows with the nearest value."""
    keys, codes = np.unique(np.fmin(values, MISSING_KEY), return_inverse=True)
    predictions: NDArray[Any]
    if class_count:
        counts = np.bincount(codes * class_count + y, minlength=len(keys) * class_count)
        predictions = counts.reshape(-1, class_count).argmax(axis=1)
    else:
        predictions = np.bincount(codes, y) / np.bincount(codes)
    midpoints = (keys[:-1] + keys[1:]) / 2
    return np.asarray(predictions[np.searchsorted(midpoints, np.fmin(queries, MISSING_KEY))])
