"""Gini impurity and entropy for any number of classes."""

import math
from typing import NamedTuple

import numpy as np

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_inline, jit_noinline
from algos.runtime.simd import create_zero_vector, load_vector, store_vector, sum_lanes
from algos.trees.forest.criterion import (
    AMOUNT,
    BIN_COUNT,
    CLASS_LANES,
    MIN_WEIGHT_FRACTION,
    TARGET,
    WEIGHT,
    NodeBuffers,
    NodeSummary,
)

POWER_ITERATIONS = 4
ENTROPY_TABLE_SIZE = 4096


class ClassCriterion(NamedTuple):
    """Gini impurity or entropy. A node's histogram has columns only for the classes in the node."""

    histogram: Floats  # [bin × stride + group]: see `get_stride`
    groups: Bytes  # [position in the node]
    sums: Floats  # [group]
    entropy_terms: Floats  # x log₂ x for the first integers; empty for Gini impurity

    def summarize(
        self, rows: Indices, samples: Floats, counts: Indices, node: NodeBuffers
    ) -> NodeSummary:
        label = value = samples[rows[0], TARGET]
        group, total, weight, max_total, square_total = 0, 0.0, 0.0, 0.0, 0.0
        for i in range(len(rows) + 1):
            if i == len(rows) or samples[rows[i], TARGET] != label:
                node.group_ends[group], node.group_totals[group] = i, total
                value, max_total = (label, total) if total > max_total else (value, max_total)
                weight, square_total = weight + total, square_total + total * total
                group, total = group + 1, 0.0
                if i == len(rows):
                    break
                label = samples[rows[i], TARGET]
            node.pairs[i, AMOUNT] = node.pairs[i, WEIGHT] = row_weight = samples[rows[i], WEIGHT]
            self.groups[i], total = group, total + row_weight
        store_vector(node.group_totals, group, 0.0)
        max_gain = weight - square_total / weight
        if len(self.entropy_terms):
            max_gain = compute_entropy_term(weight, self.entropy_terms)
            for total in node.group_totals[:group]:
                max_gain -= compute_entropy_term(total, self.entropy_terms)
        return NodeSummary(weight, value, group == 1, max_gain, 1.0, group)

    def fill_histogram(
        self, rows: Indices, bins: Bytes, pairs: Floats, group_count: int, flags: Bytes
    ) -> None:
        stride = np.uint64(get_stride(group_count))
        add_class_rows(self.histogram, stride, self.groups, rows, bins, pairs, flags)

    def rank_categories(
        self, order: Indices, node: NodeBuffers, summary: NodeSummary, keys: Floats
    ) -> None:
        """Project the class proportions on their first principal component (Coppersmith 1999)."""
        count, stride = summary.group_count, get_stride(summary.group_count)
        axis, next_axis = self.sums[:count], self.sums[count : 2 * count]
        for group in range(count):
            axis[group] = math.sqrt(group + 1.0)  # no two classes start with equal coordinates
        for _ in range(POWER_ITERATIONS if count > 2 and len(order) > 2 else 1):
            centre, norm = 0.0, 1e-300
            for group in range(count):
                centre += axis[group] * node.group_totals[group] / summary.weight
                next_axis[group] = 0.0
            for bin_index in order:
                weights, total, projection = self.histogram[bin_index * stride :], 0.0, 0.0
                for group in range(count):
                    total += weights[group]
                    projection += weights[group] * axis[group]
                keys[bin_index] = key = projection / total - centre
                for group in range(count):
                    next_axis[group] += key * weights[group]
            for group in range(count):
                norm += abs(next_axis[group])
            for group in range(count):
                axis[group] = next_axis[group] / norm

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
        stride, terms = get_stride(summary.group_count), self.entropy_terms
        for group in range(0, stride, CLASS_LANES):
            store_vector(self.sums, group, 0.0)
        for i in range(last_size):
            lefts = left_squares = right_squares = create_zero_vector(self.sums)
            for group in range(0, stride, CLASS_LANES):
                sums = load_vector(self.sums, group)
                sums += load_vector(self.histogram, order[i] * stride + group)
                store_vector(self.sums, group, sums)
                rest = load_vector(node.group_totals, group) - sums
                lefts, left_squares = lefts + sums, left_squares + sums * sums
                right_squares += rest * rest
            left = sum_lanes(lefts)
            right = weight - left + MIN_WEIGHT_FRACTION * weight
            if len(terms):
                impurity = compute_entropy_term(left, terms)
                impurity += compute_entropy_term(weight - left, terms)
                for group in range(summary.group_count):
                    total, left_total = node.group_totals[group], self.sums[group]
                    impurity -= compute_entropy_term(left_total, terms)
                    impurity -= compute_entropy_term(total - left_total, terms)
            else:
                purity = sum_lanes(left_squares * right + right_squares * left) / (left * right)
                impurity = weight - purity
            if summary.max_gain - impurity > best_gain and i + 1 >= first_size:
                best_gain, best_size, best_weight = summary.max_gain - impurity, i + 1, left
        return best_gain, best_size, best_weight

    def clear_bin(self, bin_index: int, group_count: int) -> None:
        stride = get_stride(group_count)
        for group in range(0, stride, CLASS_LANES):
            store_vector(self.histogram, bin_index * stride + group, 0.0)


@jit_noinline  # inlined into the grower, its loop would run out of registers
def add_class_rows(
    histogram: Floats,
    stride: np.uint64,
    groups: Bytes,
    rows: Indices,
    bins: Bytes,
    pairs: Floats,
    flags: Bytes,
) -> None:
    for i in range(len(rows)):
        bin_index = bins[rows[i]]
        histogram[bin_index * stride + groups[i]] += pairs[i, WEIGHT]
        flags[bin_index] = 1


@jit_inline
def get_stride(group_count: int) -> int:
    return (group_count + CLASS_LANES - 1) & -CLASS_LANES


@jit_inline
def compute_entropy_term(weight: float, terms: Floats) -> float:
    if 0 <= weight < len(terms) and int(weight) == weight:
        return float(terms[np.uint64(int(weight))])
    return weight * math.log2(weight) if weight > 0 else 0.0


def create_class_criterion(name: str, class_count: int, row_count: int) -> ClassCriterion:
    stride = class_count + CLASS_LANES
    integers = np.arange(ENTROPY_TABLE_SIZE if name == "entropy" else 0, dtype=np.float64)
    return ClassCriterion(
        histogram=np.zeros(BIN_COUNT * stride),
        groups=np.empty(row_count, np.uint8),
        sums=np.empty(2 * stride),
        entropy_terms=integers * np.log2(np.maximum(integers, 1)),
    )
