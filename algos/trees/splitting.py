"""The search for a node's best split, by branch and bound.

Features are tried in column order and thresholds in increasing order, ending with infinity, which
splits off the missing values. A split replaces the best so far only if its gain is higher by more
than TOLERANCE. The histogram gives an upper bound on each candidate's gain, and a bin's rows are
scanned only if that bound exceeds the best gain.
"""

from typing import Any, NamedTuple

import numpy as np

from algos.arrays import Bools, Floats, Indices, Records
from algos.runtime.jit import jit_inline
from algos.trees.binning import compute_midpoint
from algos.trees.criteria import TOLERANCE, Criterion, compute_gain
from algos.trees.histogram import AMOUNT, COUNT, add_row, copy_slot, get_left_sum
from algos.trees.nodes import LEAF
from algos.trees.order_statistics import (
    NodeRows,
    Ranks,
    collect_bin_rows,
    find_bin_by_rank,
    get_order_statistic,
    interpolate_percentile,
)
from algos.trees.sorting import SortedFeatures, uses_bin_edges

DECILES = np.arange(10, 100, 10) / 100
# A split this far below another cannot affect the result, even through a long chain of ties.
PRUNING_MARGIN = 1000 * TOLERANCE
ROWS_PER_BOUND = 12  # when trying every midpoint, the bound is evaluated once for this many rows
AFTER_ALL_VALUES = -1.0  # the `position` of the threshold infinity

# Thresholds that are pruned or evaluated together: one decile, or all midpoints in one bin.
CANDIDATE = np.dtype(
    [
        ("feature", np.int32),
        ("lower_bin", np.uint8),  # the bins of the values on either side of the threshold
        ("upper_bin", np.uint8),
        ("position", np.float64),  # a decile's fractional rank among the node's values
        ("gain_bound", np.float64),
    ],
    align=True,
)
SPLIT = np.dtype(
    [
        ("feature", np.int32),  # LEAF if there is no split
        ("has_missing", np.bool_),  # the node has a missing value of the feature
        ("missing_left", np.bool_),
        ("threshold", np.float64),
        ("gain", np.float64),
        ("left_count", np.int64),  # without the missing values
    ],
    align=True,
)


class SearchBuffers(NamedTuple):
    ranks: Ranks  # [histogram slot]: see `order_statistics`
    candidates: Records
    bin_rows: Indices
    best_split: Records  # one element
    child_totals: Floats  # [side, channel, statistic] of the best split


class NodeScorer(NamedTuple):
    """The inputs of a gain: the criterion, and one node's statistics and histogram."""

    criterion: Criterion
    statistics: Any
    histogram: Floats
    min_samples_leaf: int


class FeatureSlots(NamedTuple):
    """One feature's part of a node's histogram."""

    feature: int
    offset: int
    missing_slot: int  # 0 if the node has no missing value of this feature
    ranks: Ranks


def create_search_buffers(
    features: SortedFeatures, channel_count: int, row_buffer: Indices
) -> SearchBuffers:
    candidate_count = (np.maximum(features.bin_counts.astype(int), len(DECILES)) + 1).sum()
    return SearchBuffers(
        ranks=np.empty(features.slot_offsets[-1], np.int32),
        candidates=np.empty(candidate_count, CANDIDATE),
        bin_rows=row_buffer,
        best_split=np.zeros(1, SPLIT),
        child_totals=np.empty((2, channel_count, 2)),
    )


@jit_inline
def find_best_split(
    features: SortedFeatures,
    subset: Indices,
    midpoint_mask: Bools,
    node: NodeRows,
    totals: Floats,
    scorer: NodeScorer,
    buffers: SearchBuffers,
) -> bool:
    """Return whether a feature in `subset` splits the node, and store the best split in `buffers`.

    `midpoint_mask` marks the features whose thresholds are midpoints instead of deciles.
    """
    candidates, best, count = buffers.candidates, buffers.best_split[0], 0
    for feature in subset:
        _compute_ranks(features, feature, scorer.histogram, buffers.ranks)
        slots = _get_feature_slots(features, feature, scorer, buffers.ranks)
        constants = features.constant_values[feature]
        count += _list_candidates(
            slots, constants, midpoint_mask[feature], scorer, candidates[count:]
        )
    if count == 0:
        return False

    # Step −1 evaluates one good candidate out of order, only to obtain a lower bound for pruning.
    initial_index = _select_initial_candidate(features.slot_offsets, scorer, candidates[:count])
    best.gain = -1.0
    for step in range(-1, count):
        candidate = candidates[initial_index if step < 0 else step]
        if candidate.gain_bound > best.gain + TOLERANCE:
            slots = _get_feature_slots(features, candidate.feature, scorer, buffers.ranks)
            is_constant = not np.isnan(features.constant_values[slots.feature, candidate.lower_bin])
            is_finite = candidate.position != AFTER_ALL_VALUES
            if midpoint_mask[slots.feature] & is_finite & (not is_constant):
                _evaluate_midpoints(features, slots, candidate.lower_bin, node, scorer, buffers)
            else:
                _evaluate_position(features, slots, candidate, node, scorer, buffers)
        if step < 0:
            best.gain, best.feature = best.gain - PRUNING_MARGIN, LEAF

    if best.feature == LEAF:
        return False
    if midpoint_mask[best.feature] & (best.threshold < np.inf) & (not uses_bin_edges(features)):
        slots = _get_feature_slots(features, best.feature, scorer, buffers.ranks)
        bin_index = find_bin_by_rank(slots.ranks, best.left_count)
        rows = buffers.bin_rows
        rows = rows[: collect_bin_rows(features, slots.feature, bin_index, node, rows)]
        upper = _get_value(features, slots, bin_index, rows, node, best.left_count)
        best.threshold = compute_midpoint(best.threshold, upper)
    children = buffers.child_totals
    for channel in range(len(totals)):
        for statistic in (AMOUNT, COUNT):
            left_total = children[0, channel, statistic]
            children[1, channel, statistic] = totals[channel, statistic] - left_total
    return True


@jit_inline
def has_large_enough_children(scorer: NodeScorer, left_count: float) -> bool:
    return bool(
        min(left_count, scorer.statistics.row_count - left_count) >= scorer.min_samples_leaf
    )


@jit_inline
def _compute_ranks(features: SortedFeatures, feature: int, histogram: Floats, ranks: Ranks) -> None:
    start = features.slot_offsets[feature]
    ranks = ranks[start:][: features.bin_counts[feature] + 1]
    slots = histogram[0, start:]
    for slot in range(len(ranks)):
        ranks[slot] = slots[slot, COUNT]
    for channel in range(1, len(histogram)):
        slots = histogram[channel, start:]
        for slot in range(len(ranks)):
            ranks[slot] += np.int32(slots[slot, COUNT])


@jit_inline
def _get_feature_slots(
    features: SortedFeatures, feature: int, scorer: NodeScorer, ranks: Ranks
) -> FeatureSlots:
    offset: Any = np.int64(features.slot_offsets[feature])
    end = offset + features.bin_counts[feature] + 1
    missing_slot = end if ranks[end - 1] < scorer.statistics.row_count else 0
    return FeatureSlots(feature, offset, missing_slot, ranks[offset:end])


@jit_inline
def _list_candidates(
    slots: FeatureSlots, constants: Floats, use_midpoints: bool, scorer: NodeScorer, output: Records
) -> int:
    """Write one feature's candidates to `output`, and return their count."""
    ranks, present_count, count = slots.ranks, slots.ranks[-1], 0
    threshold_count = len(ranks) - 1 if use_midpoints else len(DECILES)
    for index in range(threshold_count if present_count > 1 else 0):
        position = 0.0
        if use_midpoints:
            lower_bin = upper_bin = index + 1
        else:
            position = (present_count - 1) * DECILES[index]
            lower_bin = upper_bin = find_bin_by_rank(ranks, int(position))
            if ranks[lower_bin] == int(position) + 1:
                upper_bin = find_bin_by_rank(ranks, int(position) + 1)
        # All bins up to this one go left. A constant bin cannot be divided.
        left_bin = lower_bin - np.isnan(constants[lower_bin])
        if ranks[lower_bin] == ranks[lower_bin - 1] or ranks[left_bin] == present_count:
            continue
        candidate = output[count]
        count += 1
        candidate.feature, candidate.position = slots.feature, position
        candidate.lower_bin, candidate.upper_bin = lower_bin, upper_bin
        candidate.gain_bound = _compute_bound(
            scorer, slots.offset + left_bin, slots.offset + upper_bin, slots.missing_slot
        )
    if slots.missing_slot and present_count:
        candidate = output[count]
        count += 1
        candidate.feature, candidate.position = slots.feature, AFTER_ALL_VALUES
        candidate.lower_bin = candidate.upper_bin = len(ranks) - 1
        candidate.gain_bound = np.inf
    return count


@jit_inline
def _compute_bound(scorer: NodeScorer, low_slot: int, high_slot: int, missing_slot: int) -> float:
    """Bound the gain between two left children, for both directions of the missing values."""
    criterion, statistics, histogram, _ = scorer
    bound = criterion.compute_gain_bound(statistics, histogram, low_slot, high_slot, 0)
    if missing_slot:
        other = criterion.compute_gain_bound(
            statistics, histogram, low_slot, high_slot, missing_slot
        )
        return max(bound, other)
    return bound


@jit_inline
def _select_initial_candidate(
    slot_offsets: Indices, scorer: NodeScorer, candidates: Records
) -> int:
    """Return the index of the candidate with the highest estimated gain at the end of its bin."""
    best_index, best_estimate = 0, 0.0
    for index in range(len(candidates)):
        candidate = candidates[index]
        if candidate.gain_bound > best_estimate:
            slot = np.int64(slot_offsets[candidate.feature]) + candidate.lower_bin
            estimate = _compute_bound(scorer, slot, slot, 0)
            if best_estimate < estimate < np.inf:
                best_index, best_estimate = index, estimate
    return best_index


@jit_inline
def _get_value(
    features: SortedFeatures,
    slots: FeatureSlots,
    bin_index: int,
    bin_rows: Indices,
    node: NodeRows,
    rank: int,
) -> float:
    constant = features.constant_values[slots.feature, bin_index]
    rank_in_bin = rank - slots.ranks[bin_index - 1]
    values = features.values[slots.feature]
    return get_order_statistic(values, node.counts, bin_rows, rank_in_bin, constant)


@jit_inline
def _evaluate_position(
    features: SortedFeatures,
    slots: FeatureSlots,
    candidate: Any,
    node: NodeRows,
    scorer: NodeScorer,
    buffers: SearchBuffers,
) -> None:
    """Evaluate one threshold: a decile, the value of a constant bin, or infinity."""
    feature, rank, bin_index = slots.feature, int(candidate.position), candidate.lower_bin
    buffer = buffers.bin_rows
    rows, threshold = buffer[:0], np.inf
    if candidate.position != AFTER_ALL_VALUES:
        rows = upper_rows = buffer[: collect_bin_rows(features, feature, bin_index, node, buffer)]
        if candidate.upper_bin != bin_index:
            buffer = buffer[len(rows) :]
            upper_rows = buffer[
                : collect_bin_rows(features, feature, candidate.upper_bin, node, buffer)
            ]
        lower = _get_value(features, slots, bin_index, rows, node, rank)
        upper = _get_value(features, slots, candidate.upper_bin, upper_rows, node, rank + 1)
        threshold = interpolate_percentile(lower, upper, candidate.position - rank)
        if threshold >= upper:
            bin_index, rows = candidate.upper_bin, upper_rows

    histogram, left_slot = scorer.histogram, scorer.histogram.shape[1] - 1
    copy_slot(histogram, slots.offset + bin_index - (len(rows) > 0), left_slot)
    for row in rows:
        if features.values[feature, row] > threshold:
            break
        add_row(histogram, left_slot, scorer.criterion.get_layers(), row)
    _update_best_split(slots, threshold, left_slot, scorer, buffers)


@jit_inline
def _evaluate_midpoints(
    features: SortedFeatures,
    slots: FeatureSlots,
    bin_index: int,
    node: NodeRows,
    scorer: NodeScorer,
    buffers: SearchBuffers,
) -> None:
    """Evaluate a split after each value of a bin, with that value as a provisional threshold."""
    histogram, layers = scorer.histogram, scorer.criterion.get_layers()
    left_slot, saved_slot = histogram.shape[1] - 1, histogram.shape[1] - 2
    values, best = features.values[slots.feature], buffers.best_split[0]
    rows = buffers.bin_rows
    rows = rows[: collect_bin_rows(features, slots.feature, bin_index, node, rows)]
    copy_slot(histogram, slots.offset + bin_index - 1, left_slot)
    for start in range(0, len(rows), ROWS_PER_BOUND):
        stop = min(start + ROWS_PER_BOUND, len(rows))
        copy_slot(histogram, left_slot, saved_slot)
        for i in range(start, stop):
            add_row(histogram, left_slot, layers, rows[i])
        if (
            _compute_bound(scorer, saved_slot, left_slot, slots.missing_slot)
            <= best.gain + TOLERANCE
        ):
            continue
        copy_slot(histogram, saved_slot, left_slot)  # backtrack, and evaluate each of these rows
        for i in range(start, stop):
            add_row(histogram, left_slot, layers, rows[i])
            if i + 1 == len(rows) or values[rows[i + 1]] > values[rows[i]]:
                _update_best_split(slots, values[rows[i]], left_slot, scorer, buffers)


@jit_inline
def _update_best_split(
    slots: FeatureSlots,
    threshold: float,
    left_slot: int,
    scorer: NodeScorer,
    buffers: SearchBuffers,
) -> None:
    """Store the split whose left child is `left_slot`, if it improves on the best so far."""
    criterion, statistics, histogram, _ = scorer
    left_count = 0.0
    for channel in range(len(histogram)):
        left_count += histogram[channel, left_slot, COUNT]
    if left_count == slots.ranks[-1] and threshold < np.inf:
        return
    missing_count = statistics.row_count - slots.ranks[-1]

    best, gain, best_missing_slot = buffers.best_split[0], -np.inf, 0
    for direction in range(2 if slots.missing_slot else 1):
        missing_slot = direction * slots.missing_slot
        # The bound needs no logarithms, so it is tested first.
        bound = criterion.compute_gain_bound(
            statistics, histogram, left_slot, left_slot, missing_slot
        )
        child_size = left_count + direction * missing_count
        if bound >= best.gain and has_large_enough_children(scorer, child_size):
            direction_gain = compute_gain(criterion, statistics, histogram, left_slot, missing_slot)
            if direction_gain > gain + TOLERANCE:
                gain, best_missing_slot = direction_gain, missing_slot

    if gain > best.gain + TOLERANCE:
        best.feature, best.threshold, best.gain = slots.feature, threshold, gain
        best.missing_left, best.left_count = best_missing_slot != 0, left_count
        best.has_missing = slots.missing_slot != 0
        for channel in range(len(histogram)):
            for statistic in (AMOUNT, COUNT):
                total = get_left_sum(histogram, channel, left_slot, best_missing_slot, statistic)
                buffers.child_totals[0, channel, statistic] = total
