"""The row indices of a tree, grouped by node and, within a node, by histogram channel."""

from typing import NamedTuple, Protocol

import numpy as np

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_inline, jit_methods
from algos.trees.nodes import BinSet, contains_bin, goes_right

MAX_RUN_LENGTH = 4096  # the data of this many rows stays in the L1 and L2 caches


class RowPartition(NamedTuple):
    rows: Indices  # each node owns one range of in-bag rows and one of out-of-bag rows
    row_buffer: Indices  # one element longer than `rows`
    node_indices: Indices  # [row]: its current node, and finally its leaf


def create_row_partition(row_count: int) -> RowPartition:
    sizes = row_count, row_count + 1, row_count
    return RowPartition(*(np.empty(size, np.uint32) for size in sizes))


@jit_inline
def get_run_length(rows: Indices, channels: Bytes, node_indices: Indices) -> int:
    """Return how many leading rows share a node and a channel, at most MAX_RUN_LENGTH."""
    low, high = 0, min(len(rows), MAX_RUN_LENGTH)
    while high - low > 1:
        middle = (low + high) >> 1
        row, first = rows[middle], rows[0]
        is_same = (channels[row] == channels[first]) & (node_indices[row] == node_indices[first])
        low, high = (middle, high) if is_same else (low, middle)
    return high


@jit_methods
class SplitRule(Protocol):
    def route_row(self, row: int) -> bool:
        """Return whether `row` goes to the right child."""
        ...


class ThresholdRule(NamedTuple):
    """A split of raw values. It also records each row's child in `node_indices`."""

    values: Floats
    threshold: float
    missing_left: bool
    node_indices: Indices
    children: tuple[int, int]

    def route_row(self, row: int) -> bool:
        is_right = goes_right(self.values[row], self.threshold, self.missing_left)
        left, right = self.children
        self.node_indices[row] = left + is_right * (right - left)
        return is_right


class BinRule(NamedTuple):
    """A split of one binned feature, numeric or categorical."""

    bins: Bytes  # [row]
    right_bins: BinSet

    def route_row(self, row: int) -> bool:
        return contains_bin(self.right_bins, self.bins[row])


@jit_inline
def partition_rows(rows: Indices, buffer: Indices, rule: SplitRule) -> int:
    """Stably move the `rows` that go left to the front, and return their count."""
    left_count = right_count = np.uint64(0)
    # Branchless: write `row` to both arrays and advance one index. The test is unpredictable.
    for i in range(len(rows)):
        row = rows[i]
        is_right = np.uint64(rule.route_row(row))
        rows[left_count] = buffer[right_count] = row
        left_count, right_count = left_count + np.uint64(1) - is_right, right_count + is_right
    copy_rows(buffer[:right_count], rows[left_count:])
    return int(np.int64(left_count))


@jit_inline
def copy_rows(source: Indices, destination: Indices) -> None:
    for i in range(len(source)):
        destination[i] = source[i]
