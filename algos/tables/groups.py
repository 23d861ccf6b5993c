"""Finding the rows that must share a fold: equal group values, and equal features."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from algos.arrays import Floats, Ints
from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.table import Column

_CELLS_PER_BLOCK = 2**15  # rows are hashed in blocks that fit the CPU cache
_PREFILTER_COLUMN_COUNT = 4
_MIN_BALANCED_FOLD_COUNT = 10  # duplicates must not form a group larger than one of these folds
_MIN_FREQUENT_ROW_COUNT = 10  # this many equal rows share a fold, however small the table
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Grouping:
    codes: Ints | None = None  # shape (row_count,), from 0 in order of first appearance
    value_count: int = 0  # distinct values of the group column
    duplicate_count: int = 0  # rows whose features and code equal those of an earlier row
    separated_count: int = 0  # rows whose code differs from that of the first equal row


def build_grouping(X: Floats, column: Column | None, row_indices: Ints) -> Grouping:
    """Return the connected components of the duplicate rows of `X` and of equal `column` values.

    `row_indices` has the index in `column` of each row of `X`.
    """
    all_rows, value_count = np.arange(len(X)), 0
    if column:
        column.raise_if_invalid()
        values = column.values[row_indices]
        value_count = len(np.unique(values[~np.isnan(values)]))
        if value_count < 2:
            message = f"The group, {column.name}, must have at least 2 values; got {value_count}."
            raise InputError(message, "group")
        group_rows = _find_first_occurrences(values)
    # A few columns often suffice to show that all rows are distinct.
    for step in dict.fromkeys([math.ceil(X.shape[1] / _PREFILTER_COLUMN_COUNT), 1]):
        hashes = _hash_rows(X[:, ::step])
        if not (duplicate_count := int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))):
            break
    # If most rows repeat, the features are discrete, and equal rows are independent observations.
    if duplicate_count > len(X) / 2:
        duplicate_count = 0
    if duplicate_count:
        duplicate_rows = _find_first_occurrences(hashes)
        # A frequent row is a common value and not a copy: new data will contain it too.
        max_size = max(len(X) // _MIN_BALANCED_FOLD_COUNT, _MIN_FREQUENT_ROW_COUNT)
        is_frequent = np.bincount(duplicate_rows)[duplicate_rows] > max_size
        first_rows = np.where(is_frequent, all_rows, duplicate_rows)
        if column:
            # Matches that chain many groups into one are due to chance, so none is used.
            largest_size = int(np.bincount(group_rows).max())
            max_size = max(len(X) // _MIN_BALANCED_FOLD_COUNT, min(2 * largest_size, len(X) // 2))
            joined_rows = _join_partitions(group_rows, first_rows)
            first_rows = joined_rows if np.bincount(joined_rows).max() <= max_size else group_rows
        separated_count = int(np.count_nonzero(first_rows != first_rows[duplicate_rows]))
    elif column:
        first_rows, separated_count = group_rows, 0
    else:
        return Grouping()
    codes = np.cumsum(first_rows == all_rows)[first_rows] - 1
    has_groups = column or separated_count < duplicate_count
    return Grouping(
        codes if has_groups else None,
        value_count,
        duplicate_count - separated_count,
        separated_count,
    )


def _find_first_occurrences(values: Floats | Ints) -> Ints:
    """Return the index of the first element that equals each element. NaN equals only itself."""
    raise_if_cancelled()
    order = np.argsort(values)
    sorted_values = values[order]
    starts = np.flatnonzero(np.r_[True, sorted_values[1:] != sorted_values[:-1]])
    first_indices = np.empty_like(order)
    run_lengths = np.diff(starts, append=len(values))
    first_indices[order] = np.repeat(np.minimum.reduceat(order, starts), run_lengths)
    return first_indices


def _join_partitions(first_rows: Ints, other_first_rows: Ints) -> Ints:
    """Return the first row of each row's component, if each row is linked to both first rows."""
    row_count = len(first_rows)
    edges = (np.tile(np.arange(row_count), 2), np.concatenate([first_rows, other_first_rows]))
    graph = coo_array((np.ones(2 * row_count, bool), edges), shape=(row_count, row_count))
    return _find_first_occurrences(connected_components(graph, directed=False)[1])


def _hash_rows(X: Floats) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row. A collision only puts two more rows in one fold."""
    multipliers = np.random.default_rng(0).bit_generator.random_raw(X.shape[1]) | np.uint64(1)
    hashes = np.empty(len(X), np.uint64)
    block_size = max(_CELLS_PER_BLOCK // X.shape[1], 1)
    for start in range(0, len(X), block_size):
        raise_if_cancelled()
        # Equal values need equal bits: `fmin` maps every NaN to infinity, and -0.0 + 0.0 is 0.0.
        bits = (np.fmin(X[start : start + block_size], np.inf) + 0.0).view(np.uint64)
        bits ^= bits >> 32
        bits *= _HASH_MULTIPLIER
        bits ^= bits >> 32
        hashes[start : start + block_size] = bits @ multipliers
    return hashes
