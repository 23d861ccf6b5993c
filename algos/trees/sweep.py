"""The search for the best split of a node with few rows, by sorting them along each feature.

It chooses the same split as `splitting`. Its time follows the node's rows, whereas that of a
histogram follows classes × bins.
"""

from typing import NamedTuple

import numpy as np

from algos.arrays import Bools, Bytes, Floats, Indices, Records
from algos.runtime.jit import jit_inline
from algos.trees.binning import MAX_BINS, MISSING_BIN, compute_midpoint
from algos.trees.criteria import TOLERANCE, Terms
from algos.trees.histogram import AMOUNT, COUNT
from algos.trees.nodes import LEAF, goes_right
from algos.trees.order_statistics import interpolate_percentile, sort_indices
from algos.trees.sorting import SortedFeatures, uses_bin_edges
from algos.trees.splitting import DECILES, NodeScorer, SearchBuffers, has_large_enough_children

# A tree within both limits has few small nodes, so the sweep is not worth its compile time.
MAX_DEPTH_WITHOUT_SWEEP = 4
MAX_CHANNELS_WITHOUT_SWEEP = 16
MIN_COUNTING_SORT_ROWS = 16

CUT = np.dtype(
    [
        ("end", np.int64),  # the number of sorted rows with a value up to the threshold
        ("threshold", np.float64),
        ("gains", np.float64, 2),  # with the missing values on the right, and on the left
    ],
    align=True,
)
CHANNEL = np.dtype(
    [
        ("amount", np.float64),  # in the left child
        ("count", np.float64),
        ("terms", np.float64, 3),
        ("empty_terms", np.float64, 3),  # of an empty left child
        ("is_listed", np.bool_),  # in `changed_channels`
    ],
    align=True,
)


class SweepBuffers(NamedTuple):
    rows: Indices  # sorted by one feature, missing values first
    keys: Floats  # the values of the rows that have one, or their bins' edges
    bin_starts: Indices
    cuts: Records
    channels: Records
    node_channels: Indices  # those that occur in the node
    changed_channels: Indices  # those whose terms are out of date


def choose_max_sweep_rows(features: SortedFeatures, channel_count: int, depth: int) -> int:
    """Return the node size up to which a sweep is faster than a histogram, or 0 for no sweep."""
    if depth <= MAX_DEPTH_WITHOUT_SWEEP and channel_count <= MAX_CHANNELS_WITHOUT_SWEEP:
        return 0
    return int(channel_count * (features.bin_counts.mean() + 20) / 12) + 10


def create_sweep_buffers(max_rows: int, channel_count: int) -> SweepBuffers:
    return SweepBuffers(
        rows=np.empty(max_rows, np.uint32),
        keys=np.empty(max_rows),
        bin_starts=np.empty(MAX_BINS + 1, np.uint32),
        cuts=np.empty(max_rows, CUT),
        channels=np.zeros(channel_count, CHANNEL),
        node_channels=np.empty(channel_count, np.uint32),
        changed_channels=np.empty(channel_count + 1, np.uint32),
    )


@jit_inline
def sweep_features(
    features: SortedFeatures,
    subset: Indices,
    midpoint_mask: Bools,
    rows: Indices,
    scorer: NodeScorer,
    search: SearchBuffers,
    buffers: SweepBuffers | None,
) -> bool:
    """Return whether a feature in `subset` splits `rows`, and store the best split in `search`."""
    if buffers is None:
        return False
    best, counts = search.best_split[0], scorer.criterion.samples.counts
    best.feature, best.gain = LEAF, -1.0
    node_channels = buffers.node_channels[: _list_node_channels(rows, scorer, buffers)]
    for feature in subset:
        missing_count = _sort_rows(features, feature, rows, buffers)
        present = buffers.rows[missing_count : len(rows)]
        keys, cuts = buffers.keys[: len(present)], buffers.cuts
        if len(present) == 0 or keys[0] == keys[-1]:
            cut_count = 0
        elif midpoint_mask[feature]:
            cut_count = _list_midpoints(keys, uses_bin_edges(features), cuts)
        else:
            cut_count = _list_deciles(keys, present, counts, cuts)
        if 0 < missing_count < len(rows):
            cuts[cut_count].end, cuts[cut_count].threshold = len(present), np.inf
            cut_count += 1
        if cut_count == 0:
            continue

        cuts = cuts[:cut_count]
        for side in range(2 if missing_count else 1):
            _compute_gains(cuts, side, missing_count, node_channels, scorer, buffers)
        for cut in cuts:
            missing_left = (missing_count > 0) & (cut.gains[1] > cut.gains[0] + TOLERANCE)
            gain = cut.gains[1] if missing_left else cut.gains[0]
            if gain > best.gain + TOLERANCE:
                best.feature, best.threshold, best.gain = feature, cut.threshold, gain
                best.has_missing, best.missing_left = missing_count > 0, missing_left
        if len(rows) == 2 and best.feature != LEAF:
            break  # every split of two rows has the same gain
    if best.feature != LEAF:
        _sum_children(features, rows, scorer, search)
    return bool(best.feature != LEAF)


@jit_inline
def _list_node_channels(rows: Indices, scorer: NodeScorer, buffers: SweepBuffers) -> int:
    """Fill `node_channels` and their `empty_terms` from `rows`, which are grouped by channel."""
    layers, count = scorer.criterion.get_layers(), 0
    for layer in range(len(layers)):
        for row in rows:
            channel = layers[layer].channels[row]
            if count == 0 or channel != buffers.node_channels[count - 1]:
                buffers.node_channels[count] = channel
                count += 1
                terms = scorer.criterion.compute_terms(scorer.statistics, channel, 0.0, 0.0)
                _store_terms(buffers.channels[channel].empty_terms, terms)
    return count


@jit_inline
def _sort_rows(features: SortedFeatures, feature: int, rows: Indices, buffers: SweepBuffers) -> int:
    """Fill `buffers.rows` and `buffers.keys`, and return the number of missing values."""
    bins, values = features.bins[feature], features.values[feature]
    constants, output, keys = features.constant_values[feature], buffers.rows, buffers.keys
    starts = buffers.bin_starts[: features.bin_counts[feature] + 1]
    if len(rows) < min(MIN_COUNTING_SORT_ROWS, len(starts)):
        for i in range(len(rows)):
            output[i] = rows[i]
        sort_indices(output[: len(rows)], bins)
    else:
        _sort_by_bin(rows, bins, starts, output)

    missing_count = 0
    while missing_count < len(rows) and bins[output[missing_count]] == MISSING_BIN:
        missing_count += 1
    present, start = output[missing_count : len(rows)], 0
    while start < len(present):
        bin_index, stop = bins[present[start]], start + 1
        while stop < len(present) and bins[present[stop]] == bin_index:
            stop += 1
        is_constant = not np.isnan(constants[bin_index])
        if stop - start > 1 and not is_constant:
            sort_indices(present[start:stop], values)
        for i in range(start, stop):
            keys[i] = constants[bin_index] if is_constant else values[present[i]]
        start = stop
    return missing_count


@jit_inline
def _sort_by_bin(rows: Indices, bins: Bytes, starts: Indices, output: Indices) -> None:
    for bin_index in range(len(starts)):
        starts[bin_index] = 0
    for i in range(len(rows)):
        starts[bins[rows[i]]] += 1
    total = 0
    for bin_index in range(len(starts)):
        total, starts[bin_index] = total + starts[bin_index], total
    for i in range(len(rows)):
        bin_index = bins[rows[i]]
        output[starts[bin_index]] = rows[i]
        starts[bin_index] += 1


@jit_inline
def _list_midpoints(keys: Floats, keys_are_edges: bool, cuts: Records) -> int:
    count = 0
    for end in range(1, len(keys)):
        lower, upper, cut = keys[end - 1], keys[end], cuts[count]
        cut.end, cut.threshold = end, lower if keys_are_edges else compute_midpoint(lower, upper)
        count += lower < upper
    return count


@jit_inline
def _list_deciles(keys: Floats, rows: Indices, counts: Bytes, cuts: Records) -> int:
    """Write the first decile of each distinct left child to `cuts`, and return their count."""
    value_count = count = end = index = 0
    for row in rows:
        value_count += counts[row]
    next_rank = int(counts[rows[0]])  # of the first copy after those of `rows[index]`
    for decile in DECILES:
        position = (value_count - 1) * decile
        rank = int(position)
        while next_rank <= rank:
            index += 1
            next_rank += counts[rows[index]]
        upper = keys[index + (next_rank == rank + 1)]
        threshold, previous_end = interpolate_percentile(keys[index], upper, position - rank), end
        while end < len(keys) and keys[end] <= threshold:
            end += 1
        cuts[count].end, cuts[count].threshold = end, threshold
        count += (previous_end < end) & (end < len(keys))
    return count


@jit_inline
def _compute_gains(
    cuts: Records,
    side: int,
    missing_count: int,
    node_channels: Indices,
    scorer: NodeScorer,
    buffers: SweepBuffers,
) -> None:
    """Fill `gains[side]` of each cut, moving the sorted rows to the left child in order."""
    criterion, layers = scorer.criterion, scorer.criterion.get_layers()
    first = second = third = left_count = 0.0
    for channel in node_channels:
        state = buffers.channels[channel]
        state.amount = state.count = 0.0
        terms = state.empty_terms[0], state.empty_terms[1], state.empty_terms[2]
        first, second, third = first + terms[0], second + terms[1], third + terms[2]
        _store_terms(state.terms, terms)

    start = 0 if side else missing_count
    for cut in cuts:
        rows, start = buffers.rows[start : missing_count + cut.end], missing_count + cut.end
        changed_count = np.uint64(0)
        for layer in range(len(layers)):
            channels, amounts, counts = layers[layer]
            for i in range(len(rows)):
                row = rows[i]
                state = buffers.channels[channels[row]]
                state.amount, state.count = state.amount + amounts[row], state.count + counts[row]
                left_count += counts[row]
                buffers.changed_channels[changed_count] = channels[row]
                changed_count += np.uint64(not state.is_listed)
                state.is_listed = True
        for channel in buffers.changed_channels[:changed_count]:
            state = buffers.channels[channel]
            terms = criterion.compute_terms(scorer.statistics, channel, state.amount, state.count)
            first += terms[0] - state.terms[0]
            second += terms[1] - state.terms[1]
            third += terms[2] - state.terms[2]
            _store_terms(state.terms, terms)
            state.is_listed = False
        gain = criterion.combine_terms(scorer.statistics, (first, second, third))
        cut.gains[side] = gain if has_large_enough_children(scorer, left_count) else -np.inf


@jit_inline
def _store_terms(output: Floats, terms: Terms) -> None:
    output[0], output[1], output[2] = terms


@jit_inline
def _sum_children(
    features: SortedFeatures, rows: Indices, scorer: NodeScorer, search: SearchBuffers
) -> None:
    best, totals, layers = search.best_split[0], search.child_totals, scorer.criterion.get_layers()
    for side in range(2):
        for channel in range(totals.shape[1]):
            totals[side, channel, AMOUNT] = totals[side, channel, COUNT] = 0.0
    for row in rows:
        side = int(
            goes_right(features.values[best.feature, row], best.threshold, best.missing_left)
        )
        for layer in range(len(layers)):
            channels, amounts, counts = layers[layer]
            totals[side, channels[row], AMOUNT] += amounts[row]
            totals[side, channels[row], COUNT] += counts[row]
