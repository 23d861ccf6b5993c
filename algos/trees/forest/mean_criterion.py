"""The criteria that depend only on the weighted mean of each child."""

import math
from typing import Any, NamedTuple

import numpy as np

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_inline, jit_noinline
from algos.runtime.simd import add_pair, load_vector, store_vector
from algos.trees.forest.criterion import (
    AMOUNT,
    BIN_COUNT,
    MIN_WEIGHT_FRACTION,
    TARGET,
    WEIGHT,
    NodeBuffers,
    NodeSummary,
    gather_targets,
    standardize_targets,
    write_bin_means,
)

COPY_STRIDE = BIN_COUNT + 20  # copies that are 4 KB apart would alias in the cache
MIN_ROWS_PER_BIN = 4  # with fewer, merging copies of a histogram costs more than it saves


class MeanCriterion(NamedTuple):
    """Squared error or Poisson deviance. The Gini impurity of two classes is 2 × squared error."""

    histogram: Floats  # [bin, (AMOUNT, WEIGHT)]
    is_poisson: bool
    is_gini: bool

    def summarize(
        self, rows: Indices, samples: Floats, counts: Indices, node: NodeBuffers
    ) -> NodeSummary:
        if self.is_gini:
            return summarize_two_classes(rows, samples, node)
        weight, mean, minimum, maximum = gather_targets(rows, samples, node.pairs)
        if minimum == maximum:
            return NodeSummary(weight, mean, True, 0.0, 0.0, 1)
        scale = mean if self.is_poisson else maximum - minimum
        total, square_total = standardize_targets(node.pairs[: len(rows)], mean, scale)
        node.group_ends[0], node.group_totals[0] = len(rows), total
        if self.is_poisson:
            return NodeSummary(weight, mean, False, np.inf, scale, 1)
        return NodeSummary(weight, mean, False, square_total, scale * scale, 1)

    def fill_histogram(
        self, rows: Indices, bins: Bytes, pairs: Floats, group_count: int, flags: Bytes
    ) -> None:
        if len(rows) >= MIN_ROWS_PER_BIN * (len(flags) + 4):
            return add_rows_interleaved(self.histogram, rows, bins, pairs, flags)
        for i in range(len(rows)):
            flags[add_row(self.histogram, rows, bins, pairs, np.uint64(i))] = 1
        return None

    def rank_categories(
        self, order: Indices, node: NodeBuffers, summary: NodeSummary, keys: Floats
    ) -> None:
        write_bin_means(self.histogram, order, keys)

    def scan_bins(
        self,
        order: Indices,
        first_size: int,
        last_size: int,
        node: NodeBuffers,
        summary: NodeSummary,
        best_gain: float,
    ) -> tuple[float, int, float]:
        weight, best_size, best_weight = summary.weight, 0, 0.0
        mean, min_weight = node.group_totals[0] / weight, MIN_WEIGHT_FRACTION * weight
        total = left = 0.0
        bound = best_gain / weight
        for i in range(last_size):
            total += self.histogram[order[i], AMOUNT]
            left += self.histogram[order[i], WEIGHT]
            excess, right = total - mean * left, weight - left + min_weight
            if self.is_poisson:
                numerator, denominator = compute_poisson_gain(excess, left, right), weight
            else:
                numerator, denominator = excess * excess, left * right
            if numerator > bound * denominator and i + 1 >= first_size:
                bound, best_size, best_weight = numerator / denominator, i + 1, left
        return bound * weight, best_size, best_weight

    def clear_bin(self, bin_index: int, group_count: int) -> None:
        self.histogram[bin_index, AMOUNT] = self.histogram[bin_index, WEIGHT] = 0.0


@jit_inline
def summarize_two_classes(rows: Indices, samples: Floats, node: NodeBuffers) -> NodeSummary:
    total = weight = 0.0
    for i in range(len(rows)):
        label, row_weight = samples[rows[i], TARGET], np.float64(samples[rows[i], WEIGHT])
        amount = label * row_weight
        node.pairs[i, AMOUNT], node.pairs[i, WEIGHT] = amount, row_weight
        total, weight = total + amount, weight + row_weight
    is_pure = samples[rows[0], TARGET] == samples[rows[-1], TARGET]
    return create_two_class_summary(node, len(rows), total, weight, is_pure)


@jit_inline
def create_two_class_summary(
    node: NodeBuffers, row_count: int, total: float, weight: float, is_pure: bool
) -> NodeSummary:
    """Summarise a node with this `weight`, of which `total` is in class 1."""
    node.group_ends[0], node.group_totals[0] = row_count, total
    max_gain = total * (weight - total) / weight
    return NodeSummary(weight, 1.0 * (2 * total > weight), is_pure, max_gain, 2.0, 1)


@jit_inline
def compute_poisson_gain(excess: float, left: float, right: float) -> float:
    """Return the gain if the left child's targets, in units of the mean, sum to left + excess."""
    if min(left + excess, right - excess) <= 1e-11 * (left + right):
        return -np.inf  # a child would predict 0, whose deviance is infinite
    left_term = (left + excess) * math.log1p(excess / left)
    return left_term + (right - excess) * math.log1p(-excess / right)


def create_mean_criterion(name: str) -> MeanCriterion:
    return MeanCriterion(np.zeros((4 * COPY_STRIDE, 2)), name == "poisson", name == "gini")


@jit_inline
def add_row(
    histogram: Floats, rows: Indices, bins: Bytes, pairs: Floats, position: Any
) -> np.uint64:
    """Add the row at `position` to its bin, and return the bin."""
    bin_index = np.uint64(bins[rows[position]])
    add_pair(histogram, bin_index, pairs[position, AMOUNT], pairs[position, WEIGHT])
    return bin_index


@jit_noinline  # inlined into the grower, its loop would run out of registers
def add_rows_interleaved(
    histogram: Floats, rows: Indices, bins: Bytes, pairs: Floats, flags: Bytes
) -> None:
    """Add consecutive rows to different copies, so that the updates of a frequent bin overlap."""
    second, third = histogram[COPY_STRIDE:], histogram[2 * COPY_STRIDE :]
    fourth, end = histogram[3 * COPY_STRIDE :], np.uint64(len(rows) & -4)
    for i in range(np.uint64(0), end, np.uint64(4)):
        add_row(histogram, rows, bins, pairs, i)
        add_row(second, rows, bins, pairs, i + np.uint64(1))
        add_row(third, rows, bins, pairs, i + np.uint64(2))
        add_row(fourth, rows, bins, pairs, i + np.uint64(3))
    for i in range(end, np.uint64(len(rows))):
        add_row(histogram, rows, bins, pairs, i)
    for slot in range(0, 2 * len(flags), 4):
        total = load_vector(histogram, slot) + load_vector(second, slot)
        store_vector(histogram, slot, total + load_vector(third, slot) + load_vector(fourth, slot))
        store_vector(second, slot, 0.0)
        store_vector(third, slot, 0.0)
        store_vector(fourth, slot, 0.0)
    for bin_index in range(len(flags)):
        flags[bin_index] = histogram[bin_index, WEIGHT] > 0
