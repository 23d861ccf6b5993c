"""Features prepared once for all folds and trees of `grower`: sorted, or only binned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bytes, Floats, Indices, Ints
from algos.runtime.jit import jit_entry_point, jit_inline
from algos.trees.binning import (
    MISSING_BIN,
    bin_features,
    copy_columns,
    find_bin_end,
    run_on_column_groups,
)
from algos.validation import validate_matrix
from algos.workers import Workers

MAX_SEARCH_BINS = 250
ROWS_PER_BLOCK = 512  # a block of rows stays in the cache while it is transposed
MIN_DEFAULT_BIN_FRACTION = 0.75
MIN_SPARSE_FEATURES = 16  # with fewer, the dense layout is faster


class SparseFeatures(NamedTuple):
    """Features with most rows in one default bin, such as one-hot columns, in CSR format."""

    features: Indices
    dense_features: Indices  # all other features
    default_bins: Bytes  # [feature]
    row_offsets: Indices  # a row's entries are entries[row_offsets[row] : row_offsets[row + 1]]
    entries: Indices  # the histogram slot of each cell that is outside its default bin


class SortedFeatures(NamedTuple):
    """A feature matrix prepared for the threshold search.

    Deciles and midpoints do not depend on its bins. For the histogram rule, `order` and `bin_ends`
    are empty, and each bin counts as constant, with its upper edge as the value.
    """

    values: Floats  # [feature, row]
    order: Indices  # [feature, rank]: the rows by increasing value; zeros if each bin is constant
    bins: Bytes  # [feature, row]
    bin_counts: Bytes  # [feature], without the missing-value bin
    bin_ends: Indices  # bin b is order[feature, bin_ends[feature, b − 1] : bin_ends[feature, b]]
    constant_values: Floats  # [feature, bin]: the bin's value if it has only one, else NaN
    slot_offsets: Indices  # [feature + 1]: where each feature starts in a histogram
    sparse: SparseFeatures

    @property
    def X(self) -> Floats:
        return self.values.T


def prepare_features(X: ArrayLike, splits: str, workers: Workers | None = None) -> SortedFeatures:
    """Return `X` in the form that the threshold rule `splits` needs."""
    if not isinstance(splits, str) or splits != "histogram":
        return sort_features(X, workers)
    X = validate_matrix(X)
    bins, _, bin_counts, edges, *_ = bin_features(X, workers=workers)
    bin_sizes = np.empty(edges.shape, np.int64)
    for feature, feature_bins in enumerate(bins):
        bin_sizes[feature] = np.bincount(feature_bins, minlength=edges.shape[1])
    edges[:, MISSING_BIN], bin_sizes[:, MISSING_BIN] = np.nan, 0
    slot_offsets, empty = _compute_slot_offsets(bin_counts), np.empty((len(bins), 0), np.uint32)
    sparse = _find_sparse_features(bins, bin_sizes, slot_offsets)
    values = _transpose_matrix(X)
    return SortedFeatures(values, empty, bins, bin_counts, empty, edges, slot_offsets, sparse)


def sort_features(X: ArrayLike, workers: Workers | None = None) -> SortedFeatures:
    X = validate_matrix(X)
    row_count, feature_count = X.shape
    # More bins make a histogram larger, and fewer make the scan of one bin longer.
    max_bins = min(int(2 * row_count**0.5), MAX_SEARCH_BINS)
    values = _transpose_matrix(X)
    order, bins = np.zeros(values.shape, np.uint32), np.empty(values.shape, np.uint8)
    bin_counts = np.empty(feature_count, np.uint8)
    bin_ends = np.zeros((feature_count, max_bins + 1), np.uint32)
    constant_values = np.zeros(bin_ends.shape)

    def sort_group(group: slice) -> None:
        _, keys = copy_columns(values.T, group)
        ranking = keys.argsort(axis=1)
        rows = ranking.astype(np.uint32)
        outputs = bins[group], bin_counts[group], bin_ends[group], constant_values[group]
        _bin_sorted_rows(np.take_along_axis(keys, ranking, axis=1), rows, *outputs)
        # Pages that are never written take no memory.
        is_needed = np.isnan(constant_values[group]).any(axis=1)
        order[group][is_needed] = rows[is_needed]

    run_on_column_groups(sort_group, X.shape, workers)
    slot_offsets = _compute_slot_offsets(bin_counts)
    sparse = _find_sparse_features(bins, np.diff(bin_ends.astype(int), prepend=0), slot_offsets)
    return SortedFeatures(
        values, order, bins, bin_counts, bin_ends, constant_values, slot_offsets, sparse
    )


@jit_inline
def uses_bin_edges(features: SortedFeatures) -> bool:
    return features.order.size == 0


def _transpose_matrix(X: Floats) -> Floats:
    """Return `X` as [feature, row]: a view if it is column-major, and otherwise a copy."""
    if X.flags.f_contiguous and X.flags.writeable and X.flags.aligned:
        return X.T
    values = np.empty(X.shape[::-1])
    for start in range(0, len(X), ROWS_PER_BLOCK):
        values[:, start : start + ROWS_PER_BLOCK] = X[start : start + ROWS_PER_BLOCK].T
    return values


def _compute_slot_offsets(bin_counts: Bytes) -> Indices:
    # Each feature has two further slots: see `histogram`. An odd size avoids cache conflicts.
    return np.append(0, np.cumsum((bin_counts.astype(int) + 2) | 1)).astype(np.uint32)


@jit_entry_point
def _bin_sorted_rows(
    sorted_values: Floats,
    order: Indices,
    bins: Bytes,
    bin_counts: Bytes,
    bin_ends: Indices,
    constant_values: Floats,
) -> None:
    for feature in range(len(sorted_values)):
        values = sorted_values[feature]
        while len(values) and values[-1] == np.inf:
            values = values[:-1]
            bins[feature, order[feature, len(values)]] = MISSING_BIN
        bin_index = start = 0
        while start < len(values):
            bin_index += 1
            end = find_bin_end(values, start, bin_ends.shape[1] - bin_index)
            for row in order[feature, start:end]:
                bins[feature, row] = bin_index
            bin_ends[feature, bin_index] = end
            is_constant = values[start] == values[end - 1]
            constant_values[feature, bin_index] = values[start] if is_constant else np.nan
            start = end
        bin_counts[feature] = bin_index


def _find_sparse_features(bins: Bytes, bin_sizes: Ints, slot_offsets: Indices) -> SparseFeatures:
    row_count = bins.shape[1]
    default_sizes = bin_sizes.max(axis=1)
    sparse_mask = default_sizes >= MIN_DEFAULT_BIN_FRACTION * row_count
    sparse_mask &= sparse_mask.sum() >= MIN_SPARSE_FEATURES
    sparse = SparseFeatures(
        features=np.flatnonzero(sparse_mask).astype(np.uint32),
        dense_features=np.flatnonzero(~sparse_mask).astype(np.uint32),
        default_bins=bin_sizes.argmax(axis=1).astype(np.uint8),
        row_offsets=np.zeros(row_count + 1 if sparse_mask.any() else 0, np.uint32),
        entries=np.empty((row_count - default_sizes[sparse_mask]).sum() + 1, np.uint32),
    )
    if sparse_mask.any():
        _fill_sparse_entries(sparse, bins, slot_offsets)
    return sparse


@jit_entry_point
def _fill_sparse_entries(sparse: SparseFeatures, bins: Bytes, slot_offsets: Indices) -> None:
    entry_count = 0
    for row in range(bins.shape[1]):
        for feature in sparse.features:
            sparse.entries[entry_count] = slot_offsets[feature] + bins[feature, row]
            entry_count += bins[feature, row] != sparse.default_bins[feature]
        sparse.row_offsets[row + 1] = entry_count
