"""Cumulative histograms of a node's rows, of shape [channel, slot, statistic].

A criterion assigns each row a channel, such as its class, and an amount, such as its weight. The
statistics are the sum of the amounts and the row count.

A feature with n bins has n + 2 slots from its slot offset. Slot b covers bins 1 to b, which is
the left child of a split after bin b, so slot 0 is empty. Slot n + 1 holds the missing values.
The histogram's last two slots are scratch space for the threshold search.
"""

from typing import NamedTuple

import numpy as np

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_inline, jit_noinline
from algos.runtime.simd import add_pair
from algos.trees.binning import MISSING_BIN
from algos.trees.partition import get_run_length
from algos.trees.sorting import SortedFeatures, SparseFeatures

AMOUNT, COUNT = 0, 1
SCRATCH_SLOTS = 2


class RowStatistics(NamedTuple):
    """What each row adds to a histogram."""

    channels: Bytes
    amounts: Floats  # summed over the row's copies
    counts: Bytes  # the row's copies in the sample: 0 if it is held out or out of bag


# Each row adds to one channel in each layer. Only the first layer has counts other than 0.
type Layers = tuple[RowStatistics, ...]


def allocate_histograms(features: SortedFeatures, channel_count: int, count: int) -> Floats:
    return np.zeros((count, channel_count, int(features.slot_offsets[-1]) + SCRATCH_SLOTS, 2))


@jit_inline
def sum_rows(samples: RowStatistics, rows: Indices) -> tuple[float, float]:
    """Return the total amount and count of `rows`."""
    amount, count = 0.0, 0
    for i in range(len(rows)):
        amount += samples.amounts[rows[i]]
        count += samples.counts[rows[i]]
    return amount, float(count)


@jit_inline
def sum_channels(layers: Layers, rows: Indices, node_indices: Indices, totals: Floats) -> None:
    """Write the statistics of `rows` to `totals`, of shape [channel, statistic]."""
    for channel in range(len(totals)):
        totals[channel, AMOUNT] = totals[channel, COUNT] = 0
    for layer in range(len(layers)):
        samples, remaining = layers[layer], rows
        while len(remaining):
            run = remaining[: get_run_length(remaining, samples.channels, node_indices)]
            remaining = remaining[len(run) :]
            amount, count = sum_rows(samples, run)
            add_pair(totals, samples.channels[run[0]], amount, count)


@jit_noinline
def build_histogram(
    features: SortedFeatures,
    subset: Indices,
    layers: Layers,
    rows: Indices,
    node_indices: Indices,
    histogram: Floats,
) -> None:
    """Fill the slots of the features in `subset` from `rows`."""
    offsets, bins = features.slot_offsets, features.bins
    for channel in range(len(histogram)):
        for feature in subset:
            slots = histogram[channel, offsets[feature] : offsets[feature + 1]]
            for slot in range(len(slots)):
                slots[slot, AMOUNT] = slots[slot, COUNT] = 0

    dense = features.sparse.dense_features if len(subset) == len(bins) else subset
    sparse = features.sparse.features[: len(subset) - len(dense)]
    for layer in range(len(layers)):
        samples, remaining = layers[layer], rows
        while len(remaining):
            run = remaining[: get_run_length(remaining, samples.channels, node_indices)]
            remaining = remaining[len(run) :]
            slots = histogram[samples.channels[run[0]]]
            # Up to four features in one pass share the cost of loading each row's statistics.
            if len(dense) % 2:
                a = dense[-1]
                _add_dense_rows(bins, (a,), (offsets[a],), samples, run, slots)
            if len(dense) % 4 >= 2:
                a, b = dense[0], dense[1]
                _add_dense_rows(bins, (a, b), (offsets[a], offsets[b]), samples, run, slots)
            for i in range(len(dense) & 2, len(dense) - 3, 4):
                a, b, c, d = dense[i], dense[i + 1], dense[i + 2], dense[i + 3]
                group_offsets = offsets[a], offsets[b], offsets[c], offsets[d]
                _add_dense_rows(bins, (a, b, c, d), group_offsets, samples, run, slots)
            if len(sparse):
                _add_sparse_rows(features.sparse, offsets, samples, run, slots)

    for channel in range(len(histogram)):
        for feature in sparse:
            slots = histogram[channel, offsets[feature] :][: features.bin_counts[feature] + 1]
            _correct_default_bin(slots, features.sparse.default_bins[feature])
        for feature in subset:
            _accumulate_bins(histogram[channel, offsets[feature] :], features.bin_counts[feature])


@jit_inline
def _add_dense_rows(
    bins: Bytes,
    group: tuple[int, ...],
    offsets: tuple[int, ...],
    samples: RowStatistics,
    rows: Indices,
    slots: Floats,
) -> None:
    for i in range(len(rows)):
        row = rows[i]
        amount, count = samples.amounts[row], float(samples.counts[row])
        for j in range(len(group)):
            add_pair(slots[offsets[j] :], bins[group[j], row], amount, count)


@jit_inline
def _add_sparse_rows(
    sparse: SparseFeatures, offsets: Indices, samples: RowStatistics, rows: Indices, slots: Floats
) -> None:
    """Add all `rows` to each default bin, and each stored entry to its own bin as well."""
    amount, count = sum_rows(samples, rows)
    for feature in sparse.features:
        add_pair(slots, offsets[feature] + sparse.default_bins[feature], amount, count)
    for row in rows:
        amount, count = samples.amounts[row], float(samples.counts[row])
        for i in range(sparse.row_offsets[row], sparse.row_offsets[row + 1]):
            add_pair(slots, sparse.entries[i], amount, count)


@jit_inline
def _correct_default_bin(slots: Floats, default_bin: int) -> None:
    for slot in range(len(slots)):
        if slot != default_bin:
            add_pair(slots, default_bin, -slots[slot, AMOUNT], -slots[slot, COUNT])


@jit_inline
def _accumulate_bins(slots: Floats, bin_count: int) -> None:
    """Turn one feature's per-bin sums into the cumulative layout."""
    add_pair(slots, bin_count + 1, slots[MISSING_BIN, AMOUNT], slots[MISSING_BIN, COUNT])
    slots[0, AMOUNT] = slots[0, COUNT] = amount = count = 0.0
    for slot in range(bin_count + 1):
        amount += slots[slot, AMOUNT]
        count += slots[slot, COUNT]
        slots[slot, AMOUNT], slots[slot, COUNT] = amount, count


@jit_inline
def subtract_histograms(parent: Floats, child: Floats, sibling: Floats) -> None:
    for channel in range(len(parent)):
        for slot in range(parent.shape[1]):
            amount = parent[channel, slot, AMOUNT] - child[channel, slot, AMOUNT]
            count = parent[channel, slot, COUNT] - child[channel, slot, COUNT]
            sibling[channel, slot, AMOUNT], sibling[channel, slot, COUNT] = amount, count


@jit_inline
def get_left_sum(
    histogram: Floats, channel: int, slot: int, missing_slot: int, statistic: int
) -> float:
    """Return one statistic of a left child: `slot`, plus `missing_slot` unless that is 0."""
    total: float = histogram[channel, np.uint64(slot), statistic]
    return total + histogram[channel, missing_slot, statistic] if missing_slot else total


@jit_inline
def copy_slot(histogram: Floats, source: int, destination: int) -> None:
    for channel in range(len(histogram)):
        histogram[channel, destination, AMOUNT] = histogram[channel, source, AMOUNT]
        histogram[channel, destination, COUNT] = histogram[channel, source, COUNT]


@jit_inline
def add_row(histogram: Floats, slot: int, layers: Layers, row: int) -> None:
    for layer in range(len(layers)):
        channels, amounts, counts = layers[layer]
        add_pair(histogram[channels[row]], slot, amounts[row], float(counts[row]))
