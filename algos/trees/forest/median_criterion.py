"""Absolute error, whose best constant is the weighted median."""

from typing import NamedTuple

import numpy as np

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_noinline
from algos.runtime.simd import add_pair
from algos.trees.forest.criterion import (
    AMOUNT,
    BIN_COUNT,
    TARGET,
    WEIGHT,
    NodeBuffers,
    NodeSummary,
    gather_targets,
    standardize_targets,
    write_bin_means,
)


class MedianCriterion(NamedTuple):
    """Absolute error. A bin is a linked list of positions, which are also ranks of the target."""

    histogram: Floats  # [bin, (AMOUNT, WEIGHT)]
    heads: Indices  # [bin]: 1 + the position of its last row, or 0
    links: Indices  # [position]: the same for the previous row in its bin
    prefix_sums: Floats  # a Fenwick tree of pairs, indexed by 1 + position
    errors: Floats  # [left or right child, its number of bins − 1]

    def summarize(
        self, rows: Indices, samples: Floats, counts: Indices, node: NodeBuffers
    ) -> NodeSummary:
        weight, _, minimum, maximum = gather_targets(rows, samples, node.pairs)
        pairs, middle, below = node.pairs[: len(rows)], 0, node.pairs[0, WEIGHT]
        while 2 * below < weight:
            middle += 1
            below += pairs[middle, WEIGHT]
        median = (pairs[middle, TARGET] + pairs[middle + (2 * below == weight), TARGET]) / 2
        standardize_targets(pairs, median, maximum - minimum)
        error = 0.0
        for i in range(len(pairs)):
            error += abs(pairs[i, AMOUNT])
        node.group_ends[0] = len(rows)
        return NodeSummary(weight, median, minimum == maximum, error, maximum - minimum, 1)

    def fill_histogram(
        self, rows: Indices, bins: Bytes, pairs: Floats, group_count: int, flags: Bytes
    ) -> None:
        for i in range(len(rows)):
            bin_index = bins[rows[i]]
            add_pair(self.histogram, bin_index, pairs[i, AMOUNT], pairs[i, WEIGHT])
            self.links[i], self.heads[bin_index], flags[bin_index] = self.heads[bin_index], i + 1, 1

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
        pairs, best_size, best_weight, left = node.pairs[: node.group_ends[0]], 0, 0.0, 0.0
        write_prefix_errors(self, order[:last_size][::1], pairs, self.errors[0])
        write_prefix_errors(self, order[first_size:][::-1], pairs, self.errors[1])
        for i in range(last_size):
            left += self.histogram[order[i], WEIGHT]
            gain = summary.max_gain - self.errors[0, i] - self.errors[1, len(order) - i - 2]
            if i + 1 >= first_size and gain > best_gain:
                best_gain, best_size, best_weight = gain, i + 1, left
        return best_gain, best_size, best_weight

    def clear_bin(self, bin_index: int, group_count: int) -> None:
        self.histogram[bin_index, AMOUNT] = self.histogram[bin_index, WEIGHT] = 0.0
        self.heads[bin_index] = 0


@jit_noinline
def write_prefix_errors(
    criterion: MedianCriterion, order: Indices, pairs: Floats, errors: Floats
) -> None:
    """Write to `errors[i]` the absolute error of the bins `order[: i + 1]` about their median."""
    tree, total, weight, first_step = criterion.prefix_sums, 0.0, 0.0, 1
    for index in range(1, len(pairs) + 1):
        tree[index, AMOUNT] = tree[index, WEIGHT] = 0.0
    while 2 * first_step < len(pairs):
        first_step *= 2
    for i in range(len(order)):
        link = int(np.int64(criterion.heads[order[i]]))
        while link:
            amount, row_weight, index = pairs[link - 1, AMOUNT], pairs[link - 1, WEIGHT], link
            total, weight, link = total + amount, weight + row_weight, criterion.links[link - 1]
            while index <= len(pairs):
                add_pair(tree, index, amount, row_weight)
                index += index & -index
        middle, total_below, weight_below, step = 0, 0.0, 0.0, first_step
        while step:
            index = middle + step
            if index < len(pairs) and 2 * (weight_below + tree[index, WEIGHT]) < weight:
                middle, total_below = index, total_below + tree[index, AMOUNT]
                weight_below += tree[index, WEIGHT]
            step >>= 1
        median = pairs[middle, AMOUNT] / pairs[middle, WEIGHT]
        errors[i] = total - 2 * total_below + median * (2 * weight_below - weight)


def create_median_criterion(row_count: int) -> MedianCriterion:
    return MedianCriterion(
        histogram=np.zeros((BIN_COUNT, 2)),
        heads=np.zeros(BIN_COUNT, np.uint32),
        links=np.empty(row_count, np.uint32),
        prefix_sums=np.empty((row_count + 1, 2)),
        errors=np.zeros((2, BIN_COUNT)),
    )
