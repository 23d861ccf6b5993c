"""The Gini impurity of two classes, when each row's weight is its multiplicity in the sample.

One 64-bit integer holds both sums: the weight in its lower half, and that of class 1 in its upper
half. An integer addition to memory has a fraction of the latency of a floating-point one.
"""

from typing import NamedTuple

import numpy as np

from algos.arrays import Bytes, Floats, Indices, Ints
from algos.runtime.jit import jit_inline, jit_noinline
from algos.trees.forest.criterion import AMOUNT, BIN_COUNT, WEIGHT, NodeBuffers, NodeSummary
from algos.trees.forest.mean_criterion import COPY_STRIDE, create_two_class_summary
from algos.trees.forest.splitting import MAX_PAIRWISE_ROWS

SHIFT = 32
CLASS_FLAG = 2**31  # the grower adds it to the count of a row in class 1, so one load gives both
MIN_INTERLEAVED_ROWS = 64


class CountCriterion(NamedTuple):
    histogram: Ints  # [copy × COPY_STRIDE + bin]
    packed_weights: Ints  # [position in the node]

    def summarize(
        self, rows: Indices, samples: Floats, counts: Indices, node: NodeBuffers
    ) -> NodeSummary:
        total = 0
        for i in range(len(rows)):
            self.packed_weights[i] = packed_weight = pack_weight(counts[rows[i]])
            total += packed_weight
        for i in range(len(rows) if len(rows) <= MAX_PAIRWISE_ROWS else 0):
            node.pairs[i, AMOUNT], node.pairs[i, WEIGHT] = unpack_weight(self.packed_weights[i])
        amount, weight = unpack_weight(total)
        is_pure = (amount == 0) | (amount == weight)
        return create_two_class_summary(node, len(rows), amount, weight, is_pure)

    def fill_histogram(
        self, rows: Indices, bins: Bytes, pairs: Floats, group_count: int, flags: Bytes
    ) -> None:
        if len(rows) >= MIN_INTERLEAVED_ROWS + len(flags):
            return add_counts_interleaved(self.histogram, rows, bins, self.packed_weights, flags)
        for i in range(len(rows)):
            bin_index = bins[rows[i]]
            self.histogram[bin_index] += self.packed_weights[i]
            flags[bin_index] = 1
        return None

    def rank_categories(
        self, order: Indices, node: NodeBuffers, summary: NodeSummary, keys: Floats
    ) -> None:
        for bin_index in order:
            amount, weight = unpack_weight(self.histogram[bin_index])
            keys[bin_index] = amount / weight

    def scan_bins(
        self,
        order: Indices,
        first_size: int,
        last_size: int,
        node: NodeBuffers,
        summary: NodeSummary,
        best_gain: float,
    ) -> tuple[float, int, float]:
        total, best_size, best_weight = 0, 0, 0.0
        for i in range(last_size):
            total += self.histogram[order[i]]
            amount, left = unpack_weight(total)
            gain = compute_two_class_gain(amount, left, node, summary)
            is_better = (gain > best_gain) & (i + 1 >= first_size)
            best_gain = gain if is_better else best_gain
            best_size = i + 1 if is_better else best_size
            best_weight = left if is_better else best_weight
        return best_gain, best_size, best_weight

    def clear_bin(self, bin_index: int, group_count: int) -> None:
        self.histogram[bin_index] = 0


def create_count_criterion(row_count: int) -> CountCriterion:
    histogram = np.zeros(3 * COPY_STRIDE + BIN_COUNT, np.int64)
    return CountCriterion(histogram, np.empty(row_count, np.int64))


@jit_inline
def compute_two_class_gain(
    amount: float, left: float, node: NodeBuffers, summary: NodeSummary
) -> float:
    """Return the gain if one child has the weight `left`, of which `amount` is in class 1."""
    excess = amount * summary.weight - node.group_totals[0] * left
    return float(excess * excess / (left * (summary.weight - left) * summary.weight))


@jit_inline
def pack_weight(tagged_count: int) -> int:
    count = tagged_count & (CLASS_FLAG - 1)
    return count + ((count << SHIFT) if tagged_count >= CLASS_FLAG else 0)


@jit_inline
def unpack_weight(packed_weight: int) -> tuple[float, float]:
    """Return the weight of class 1, and that of both classes."""
    return float(packed_weight >> SHIFT), float(packed_weight & ((1 << SHIFT) - 1))


@jit_noinline  # inlined into the grower, its loop would run out of registers
def add_counts_interleaved(
    histogram: Ints, rows: Indices, bins: Bytes, packed_weights: Ints, flags: Bytes
) -> None:
    """Add consecutive rows to different copies, so that the updates of a frequent bin overlap."""
    end, stride = np.uint64(len(rows) & -4), np.uint64(COPY_STRIDE)
    for i in range(np.uint64(0), end, np.uint64(4)):
        j, k, m = i + np.uint64(1), i + np.uint64(2), i + np.uint64(3)
        slots = bins[rows[i]], bins[rows[j]], bins[rows[k]], bins[rows[m]]
        histogram[slots[0]] += packed_weights[i]
        histogram[slots[1] + stride] += packed_weights[j]
        histogram[slots[2] + np.uint64(2) * stride] += packed_weights[k]
        histogram[slots[3] + np.uint64(3) * stride] += packed_weights[m]
    for i in range(end, np.uint64(len(rows))):
        histogram[bins[rows[i]]] += packed_weights[i]
    for slot in range(len(flags)):
        second, third, fourth = slot + COPY_STRIDE, slot + 2 * COPY_STRIDE, slot + 3 * COPY_STRIDE
        total = histogram[slot] + histogram[second] + histogram[third] + histogram[fourth]
        histogram[second] = histogram[third] = histogram[fourth] = 0
        histogram[slot], flags[slot] = total, total > 0
