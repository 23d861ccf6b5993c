"""The interface of the split criteria, which score one feature's histogram at a time.

A gain is the decrease of weight × impurity, divided by the node's `gain_unit`. For classes and for
absolute error, a node's rows are sorted by target.
"""

from typing import NamedTuple, Protocol

import numpy as np

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_inline, jit_methods

BIN_COUNT = 256
TARGET, AMOUNT, WEIGHT = 0, 0, 1
CLASS_LANES = 4
# A child's weight is a difference of sums, so below this fraction of the node's it is noise.
MIN_WEIGHT_FRACTION = 1e-15


class NodeBuffers(NamedTuple):
    """What `Criterion.summarize` gathers. A group is the rows of one class, or else all rows."""

    pairs: Floats  # [position in the node, (AMOUNT, WEIGHT)]
    group_ends: Indices
    group_totals: Floats  # the sum of each group's amounts


class NodeSummary(NamedTuple):
    weight: float
    value: float  # the prediction: a class index, a mean or a median
    is_pure: bool
    max_gain: float  # the gain of a split into pure children, or infinity
    gain_unit: float
    group_count: int


@jit_methods
class Criterion(Protocol):
    def summarize(
        self, rows: Indices, samples: Floats, counts: Indices, node: NodeBuffers
    ) -> NodeSummary:
        """Fill `node` from `samples[row, (TARGET, WEIGHT)]` and the multiplicities `counts`."""
        ...

    def fill_histogram(
        self, rows: Indices, bins: Bytes, pairs: Floats, group_count: int, flags: Bytes
    ) -> None:
        """Add the node's rows. `flags` has an element for each bin: set the occupied ones."""
        ...

    def rank_categories(
        self, order: Indices, node: NodeBuffers, summary: NodeSummary, keys: Floats
    ) -> None:
        """Write to `keys[bin]` the value by which the bins in `order` are to be sorted."""
        ...

    def scan_bins(
        self,
        order: Indices,
        first_size: int,
        last_size: int,
        node: NodeBuffers,
        summary: NodeSummary,
        best_gain: float,
    ) -> tuple[float, int, float]:
        """Try as the left child each `order[:size]` with `size` from `first_size` to `last_size`.

        Return the best one's gain, size and weight. The size is 0 if none exceeds `best_gain`.
        """
        ...

    def clear_bin(self, bin_index: int, group_count: int) -> None: ...


@jit_inline
def gather_targets(
    rows: Indices, samples: Floats, pairs: Floats
) -> tuple[float, float, float, float]:
    """Copy the rows' samples to `pairs`. Return their weight, mean, minimum and maximum."""
    origin = minimum = maximum = samples[rows[0], TARGET]
    total = total_weight = 0.0
    for i in range(len(rows)):
        target, weight = samples[rows[i], TARGET], samples[rows[i], WEIGHT]
        pairs[i, TARGET], pairs[i, WEIGHT] = target, weight
        total, total_weight = total + weight * (target - origin), total_weight + weight
        minimum = minimum if minimum < target else target
        maximum = maximum if maximum > target else target
    return total_weight, origin + total / total_weight, minimum, maximum


@jit_inline
def standardize_targets(pairs: Floats, centre: float, scale: float) -> tuple[float, float]:
    """Replace each target by weight × (target − centre) / scale.

    Return the weighted sums of the standardised targets and of their squares.
    """
    total, square_total, factor = 0.0, 0.0, 1 / max(scale, 1e-300)
    for i in range(len(pairs)):
        deviation = (pairs[i, TARGET] - centre) * factor
        pairs[i, AMOUNT] = amount = deviation * pairs[i, WEIGHT]
        total, square_total = total + amount, square_total + amount * deviation
    return total, square_total


@jit_inline
def write_bin_means(histogram: Floats, order: Indices, keys: Floats) -> None:
    for bin_index in order:
        keys[bin_index] = histogram[bin_index, AMOUNT] / histogram[bin_index, WEIGHT]


def create_node_buffers(class_count: int, row_count: int) -> NodeBuffers:
    size = class_count + CLASS_LANES
    return NodeBuffers(np.empty((row_count, 2)), np.empty(size, np.uint32), np.empty(size))
