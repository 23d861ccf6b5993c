"""Order statistics of one feature within a node, and the thresholds that lie between them.

`ranks[b]` is the number of the node's rows in bins 1 to b, counting bootstrap copies.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_inline
from algos.trees.sorting import SortedFeatures

Ranks = NDArray[np.int32]

# Shell sort needs no allocation, and is fast on the few rows of one bin.
SHELL_SORT_GAPS = np.array([8858, 3937, 1750, 701, 301, 132, 57, 23, 10, 4, 1])


class NodeRows(NamedTuple):
    """A node's in-bag rows, both as a list and as a membership test."""

    rows: Indices
    node_index: int
    node_indices: Indices  # [row]
    counts: Bytes  # [row]


@jit_inline
def find_bin_by_rank(ranks: Ranks, rank: int) -> int:
    """Return the bin that contains the value of this rank, counted from 0."""
    low, length = np.uint64(0), np.uint64(len(ranks) - 1)
    while length > 1:
        half = length >> np.uint64(1)
        low += half * np.uint64(ranks[low + half] <= rank)
        length -= half
    return int(np.int64(low)) + 1


@jit_inline
def collect_bin_rows(
    features: SortedFeatures, feature: int, bin_index: int, node: NodeRows, buffer: Indices
) -> int:
    """Write the node's rows in one bin to `buffer`, sorted by value, and return their count.

    A constant bin cannot be divided, so it gives no rows.
    """
    if not np.isnan(features.constant_values[feature, bin_index]):
        return 0
    start, end = features.bin_ends[feature, bin_index - 1], features.bin_ends[feature, bin_index]
    size = np.uint32(0)
    # Filter the bin's rows by node or the node's rows by bin, whichever list is shorter.
    if end - start <= 2 * len(node.rows):
        for row in features.order[feature, start:end]:
            buffer[size] = row
            size += np.uint32((node.node_indices[row] == node.node_index) & (node.counts[row] > 0))
        return int(size)
    for row in node.rows:
        buffer[size] = row
        size += np.uint32(features.bins[feature, row] == bin_index)
    sort_indices(buffer[:size], features.values[feature])
    return int(size)


@jit_inline
def get_order_statistic(
    values: Floats, counts: Bytes, bin_rows: Indices, rank_in_bin: int, constant_value: float
) -> float:
    """Return the value of rank `rank_in_bin` among the rows from `collect_bin_rows`."""
    for row in bin_rows:
        rank_in_bin -= counts[row]
        if rank_in_bin < 0:
            return float(values[row])
    return constant_value


@jit_inline
def interpolate_percentile(lower: float, upper: float, fraction: float) -> float:
    """Interpolate with the same rounding as `numpy.percentile`."""
    if fraction >= 0.5:
        return upper - (upper - lower) * (1 - fraction)
    return lower + (upper - lower) * fraction


@jit_inline
def sort_indices(rows: Indices, values: Floats | Bytes) -> None:
    """Sort `rows` in place by `values[row]`."""
    for gap in SHELL_SORT_GAPS:
        for i in range(gap, len(rows)):
            row = rows[i]
            while i >= gap and values[rows[i - gap]] > values[row]:
                rows[i] = rows[i - gap]
                i -= gap
            rows[i] = row
