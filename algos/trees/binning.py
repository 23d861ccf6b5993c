"""Binning of the features, once for all folds and trees. It never reads the target.

A bin is a range of consecutive values of a feature. Equal values share a bin, and a frequent value
has its own. Bin 0 holds the missing values, and the others are numbered from 1.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algos.arrays import Bytes, Floats
from algos.errors import InputError
from algos.limits import MAX_CELLS
from algos.runtime.jit import jit_entry_point, jit_inline
from algos.validation import validate_integer, validate_magnitude, validate_matrix, validate_workers
from algos.workers import Threads, Workers

MISSING_BIN = 0
MAX_BINS = 255
# A column with more categories is divided into several features. In each, the categories of the
# other features share the last bin.
CATEGORIES_PER_FEATURE = MAX_BINS - 1
NUMERIC = -1
CELLS_PER_TASK = 250_000


class BinnedFeatures(NamedTuple):
    """A feature matrix for the histogram rule, whose thresholds are the edges of the bins."""

    bins: Bytes  # [feature, row]
    row_bins: Bytes  # the same as [row, feature]
    bin_counts: Bytes  # [feature], without the missing-value bin
    thresholds: Floats  # [feature, bin]: the bin's upper edge; infinity from the last bin on
    columns: NDArray[np.int32]  # [feature]: its column of X
    first_categories: NDArray[np.int32]  # [feature]: the category code of bin 1, or NUMERIC

    @property
    def column_count(self) -> int:
        return int(self.columns[-1]) + 1


def bin_features(
    X: ArrayLike,
    category_counts: Sequence[int] = (),
    max_bins: int = MAX_BINS,
    workers: Workers | None = None,
) -> BinnedFeatures:
    """Bin `X`. A column with a category count above 0 holds codes from 0, or NaN if missing."""
    X, max_bins = validate_matrix(X), validate_integer("max_bins", max_bins, 2, MAX_BINS)
    row_count, column_count = X.shape
    counts = np.array(category_counts if len(category_counts) else [0] * column_count, np.int64)
    if counts.shape != (column_count,) or counts.min() < 0:
        raise InputError(f"category_counts must have a count for each of {column_count} columns")
    widths = np.maximum(1, -(-counts // CATEGORIES_PER_FEATURE))
    if widths.sum() * row_count > 10 * MAX_CELLS:
        raise InputError(f"{counts.max():,} categories are too many for {row_count:,} rows")
    columns = np.repeat(np.arange(column_count, dtype=np.int32), widths)
    starts = np.append(0, np.cumsum(widths))
    first_categories = (np.arange(len(columns)) - starts[columns]) * CATEGORIES_PER_FEATURE
    features = BinnedFeatures(
        bins=np.empty((len(columns), row_count), np.uint8),
        row_bins=np.empty((row_count, len(columns)), np.uint8),
        bin_counts=np.empty(len(columns), np.uint8),
        thresholds=np.full((len(columns), 2 ** min(row_count, max_bins).bit_length()), np.inf),
        columns=columns,
        first_categories=np.where(counts[columns], first_categories, NUMERIC).astype(np.int32),
    )

    def bin_group(group: slice) -> None:
        values, keys = copy_columns(X, group)
        keys.sort(axis=1)
        _bin_columns(features, values, keys, counts[group], starts[:-1][group], max_bins)

    run_on_column_groups(bin_group, X.shape, workers)
    _transpose_bins(features.bins, features.row_bins)
    return features


def run_on_column_groups(
    function: Callable[[slice], None], shape: tuple[int, ...], workers: Workers | None
) -> None:
    """Call `function` on slices of the columns, in this process even if `workers` is a cluster."""
    validate_workers(workers)
    width = max(1, CELLS_PER_TASK // shape[0])
    groups = [slice(start, start + width) for start in range(0, shape[1], width)]
    if len(groups) == 1:
        function(groups[0])
        return
    threads = workers if isinstance(workers, Threads) else Threads()
    for _ in threads.completed(lambda _, group: function(group), None, groups):
        pass


def copy_columns(X: Floats, group: slice) -> tuple[Floats, Floats]:
    """Return the validated columns as [column, row], and a copy of them to be sorted."""
    values = np.ascontiguousarray(X[:, group].T)
    validate_magnitude("X", values)
    # NumPy's vectorised sort falls back to a slow path on NaN. Infinity also sorts last.
    return values, np.fmin(values, np.inf)


@jit_inline
def find_bin_end(sorted_values: Floats, start: int, remaining_bins: int) -> int:
    """Return the end of the bin that begins at `start`, aiming at bins of equal size."""
    target_size = -(-(len(sorted_values) - start) // remaining_bins)
    tie_start = end = start + target_size
    while end < len(sorted_values) and sorted_values[end] == sorted_values[end - 1]:
        end += 1
    while tie_start > start and sorted_values[tie_start - 1] == sorted_values[end - 1]:
        tie_start -= 1
    is_frequent = 2 * (end - tie_start) >= target_size
    return tie_start if is_frequent and tie_start > start and remaining_bins > 1 else end


@jit_inline
def compute_midpoint(lower: float, upper: float) -> float:
    """Return a threshold in [lower, upper). The mean of adjacent floats can round up to `upper`."""
    midpoint = (lower + upper) / 2
    return midpoint if midpoint < upper else lower


@jit_inline
def get_category_bin(code: float, first_category: int) -> int:
    """Return the bin of a category code that is neither missing nor negative."""
    offset = code - first_category
    is_in_range = (offset >= 0) & (offset < CATEGORIES_PER_FEATURE)
    return int(np.int32(offset if is_in_range else CATEGORIES_PER_FEATURE)) + 1


@jit_entry_point
def _bin_columns(
    features: BinnedFeatures,
    values: Floats,
    sorted_values: Floats,
    category_counts: NDArray[np.int64],
    first_features: NDArray[np.int64],
    max_bins: int,
) -> None:
    for column in range(len(values)):
        feature, category_count = first_features[column], category_counts[column]
        if category_count == 0:
            thresholds = features.thresholds[feature]
            features.bin_counts[feature] = _find_thresholds(
                sorted_values[column], max_bins, thresholds
            )
            _assign_bins(values[column], thresholds, features.bins[feature])
        for first_category in range(0, category_count, CATEGORIES_PER_FEATURE):
            bins, last_bin = features.bins[feature], 0
            for row in range(len(bins)):
                code = values[column, row]
                bins[row] = get_category_bin(code, first_category) if code >= 0 else MISSING_BIN
                last_bin = max(last_bin, bins[row])
            features.bin_counts[feature] = last_bin
            feature += 1


@jit_inline
def _find_thresholds(sorted_values: Floats, max_bins: int, thresholds: Floats) -> int:
    """Write the upper edge of each bin but the last to `thresholds`, and return the bin count."""
    while len(sorted_values) and sorted_values[-1] == np.inf:
        sorted_values = sorted_values[:-1]
    size, unique_count = len(sorted_values), 1
    for i in range(1, size):
        unique_count += sorted_values[i] != sorted_values[i - 1]
    bin_count = end = 0
    while end < size:
        # With as many bins as rows, each distinct value gets a bin.
        end = find_bin_end(
            sorted_values, end, size if unique_count <= max_bins else max_bins - bin_count
        )
        bin_count += 1
        if end < size:
            thresholds[bin_count] = compute_midpoint(sorted_values[end - 1], sorted_values[end])
    return bin_count


@jit_inline
def _assign_bins(values: Floats, thresholds: Floats, bins: Bytes) -> None:
    """Run branchless binary searches, one level at a time, so that the rows' searches overlap."""
    for start in range(0, len(values), 1024):
        block_values, block_bins = values[start : start + 1024], bins[start : start + 1024]
        for row in range(len(block_values)):
            block_bins[row] = 0
        step = np.uint64(len(thresholds) // 2)
        while step:
            for row in range(len(block_values)):
                # Appending a bit, unlike adding `step` conditionally, is not compiled to a branch.
                prefix = np.uint64(2) * block_bins[row]
                threshold = thresholds[(prefix + np.uint64(1)) * step]
                block_bins[row] = prefix + np.uint64(block_values[row] > threshold)
            step >>= np.uint64(1)
        for row in range(len(block_values)):
            block_bins[row] = MISSING_BIN if np.isnan(block_values[row]) else block_bins[row] + 1


@jit_entry_point
def _transpose_bins(bins: Bytes, row_bins: Bytes) -> None:
    for start in range(0, len(row_bins), 256):
        block = row_bins[start : start + 256]
        for feature in range(len(bins)):
            column = bins[feature, start:]
            for row in range(len(block)):
                block[row, feature] = column[row]
