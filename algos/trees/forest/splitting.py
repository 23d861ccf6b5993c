"""The search for the best split of one feature in a node of a random forest.

Most nodes of a fully grown tree have a few rows, so neither search costs more for more bins:
`search_histogram` visits only the occupied bins, and `search_pairwise` uses no histogram.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from algos.arrays import Bytes, Floats, Indices
from algos.runtime.jit import jit_inline
from algos.runtime.simd import (
    create_zero_vector,
    has_positive_lane,
    load_vector,
    max_lanes,
    pop_flags,
    store_vector,
)
from algos.trees.binning import MISSING_BIN
from algos.trees.forest.criterion import (
    AMOUNT,
    BIN_COUNT,
    WEIGHT,
    Criterion,
    NodeBuffers,
    NodeSummary,
)
from algos.trees.nodes import BinSet, select_bins_from, toggle_bin
from algos.trees.order_statistics import sort_indices

MAX_PAIRWISE_ROWS = 40
ROUNDING_MARGIN = 3e-7  # single-precision scores that differ by less are ties
LANE_COUNT = 8
# The sections of `SearchBuffers.lanes`.
KEYS, AMOUNTS, WEIGHTS = (section * (MAX_PAIRWISE_ROWS + LANE_COUNT) for section in range(3))
MISSING_ABSENT, MISSING_LEFT, MISSING_RIGHT = 0, 1, 2
NO_GAIN = -1.0  # a split with a gain of 0 is accepted, as its children may have better ones


class Split(NamedTuple):
    gain: float
    lower_bin: int  # the last occupied bin of the left child
    upper_bin: int  # the first of the right child; MISSING_BIN if it has only missing values
    missing: int  # one of the three MISSING_ constants
    left_weight: float


class SearchBuffers(NamedTuple):
    flags: Bytes  # [bin]: whether it is occupied
    order: Indices  # the occupied bins
    row_counts: Indices  # [bin], only if `min_samples_leaf` is above 1
    keys: Floats  # [bin], by which categories are sorted
    right_bins: BinSet  # of the best split, if it is categorical
    lanes: NDArray[np.float32]


def create_search_buffers() -> SearchBuffers:
    return SearchBuffers(
        flags=np.zeros(BIN_COUNT, np.uint8),
        order=np.empty(BIN_COUNT + 1, np.uint32),
        row_counts=np.zeros(BIN_COUNT, np.uint32),
        keys=np.empty(BIN_COUNT),
        right_bins=np.empty(4, np.uint64),
        lanes=np.zeros(WEIGHTS + MAX_PAIRWISE_ROWS, np.float32),
    )


@jit_inline
def search_histogram(
    criterion: Criterion,
    buffers: SearchBuffers,
    node: NodeBuffers,
    summary: NodeSummary,
    rows: Indices,
    bins: Bytes,
    bin_count: int,
    is_categorical: bool,
    min_samples_leaf: int,
    best: Split,
) -> tuple[Split, bool]:
    """Return the better of `best` and this feature's splits, and whether the feature varies."""
    flags, order, row_counts = buffers.flags, buffers.order, buffers.row_counts
    criterion.fill_histogram(rows, bins, node.pairs, summary.group_count, flags[: bin_count + 1])
    for i in range(len(rows) if min_samples_leaf > 1 else 0):
        row_counts[bins[rows[i]]] += 1
    size = 0
    for first_bin in range(0, bin_count + 1, 64):
        word = pop_flags(flags, first_bin)
        while word:
            order[np.uint64(size)] = first_bin + np.int64(trailing_zeros(word))
            size, word = size + 1, word & (word - np.uint64(1))

    has_missing = not is_categorical and order[0] == MISSING_BIN
    if is_categorical and size > 2:
        criterion.rank_categories(order[:size], node, summary, buffers.keys)
        sort_indices(order[:size], buffers.keys)
    order[size] = MISSING_BIN
    # The second pass has the missing values last, and includes missing against present.
    for start in range((size > 1) + (size > 1 and has_missing)):
        sequence = order[start : start + size]
        first_size, last_size = 1, size - 1
        if min_samples_leaf > 1:
            first_size = count_leading_bins(sequence[::1], row_counts, min_samples_leaf)
            last_size = size - count_leading_bins(sequence[::-1], row_counts, min_samples_leaf)
        missing = MISSING_LEFT + start if has_missing else MISSING_ABSENT
        first_size = max(first_size, 1 + (missing == MISSING_LEFT))
        gain, left_size, left_weight = criterion.scan_bins(
            sequence, first_size, last_size, node, summary, best.gain
        )
        if left_size and gain > best.gain:
            lower_bin = int(np.int64(sequence[left_size - 1]))
            upper_bin = int(np.int64(sequence[left_size]))
            best = Split(gain, lower_bin, upper_bin, missing, left_weight)
            if is_categorical:
                # The categories that are absent from the node go to the heavier child.
                is_right_heavier = is_right_child_heavier(best, summary)
                select_bins_from(buffers.right_bins, 0 if is_right_heavier else BIN_COUNT)
                for bin_index in sequence[:left_size] if is_right_heavier else sequence[left_size:]:
                    toggle_bin(buffers.right_bins, bin_index)
    for i in range(size):
        criterion.clear_bin(order[i], summary.group_count)
    for i in range(size if min_samples_leaf > 1 else 0):
        row_counts[order[i]] = 0
    return best, size > 1


@jit_inline
def is_right_child_heavier(split: Split, summary: NodeSummary) -> bool:
    return 2 * split.left_weight < summary.weight


@jit_inline
def count_leading_bins(order: Indices, row_counts: Indices, min_row_count: int) -> int:
    """Return the length of the shortest prefix of `order` that has `min_row_count` rows."""
    size = 0
    while min_row_count > 0:
        min_row_count, size = min_row_count - row_counts[order[size]], size + 1
    return size


@jit_inline
def prepare_pairwise_search(lanes: NDArray[np.float32], pairs: Floats) -> None:
    for i in range(len(pairs)):
        lanes[AMOUNTS + i], lanes[WEIGHTS + i] = pairs[i, AMOUNT], pairs[i, WEIGHT]
    store_vector(lanes, KEYS + len(pairs), 0.0)


@jit_inline
def search_pairwise(
    lanes: NDArray[np.float32],
    node: NodeBuffers,
    summary: NodeSummary,
    rows: Indices,
    bins: Bytes,
    min_samples_leaf: int,
    best: Split,
) -> tuple[Split, bool]:
    """Like `search_histogram`, for a numeric feature under Gini impurity or squared error.

    A split that it finds has no `upper_bin` or `left_weight` until `complete_split` is called.
    """
    first_bin, differences, has_missing = bins[rows[0]], 0, False
    for i in range(len(rows)):
        lanes[KEYS + i] = bin_index = bins[rows[i]]
        differences |= bin_index ^ first_bin
        has_missing |= bin_index == MISSING_BIN
    missing = MISSING_LEFT if has_missing else MISSING_ABSENT
    while differences:
        gain, key = compare_pairs(lanes, node, summary, len(rows), min_samples_leaf, best.gain)
        if gain > best.gain:
            best = Split(gain, int(key), BIN_COUNT, missing, 0.0)
        if missing != MISSING_LEFT:
            break
        missing = MISSING_RIGHT
        for i in range(len(rows)):
            lanes[KEYS + i] = lanes[KEYS + i] if lanes[KEYS + i] != MISSING_BIN else BIN_COUNT
    return best, differences != 0


@jit_inline
def compare_pairs(
    lanes: NDArray[np.float32],
    node: NodeBuffers,
    summary: NodeSummary,
    row_count: int,
    min_samples_leaf: int,
    best_gain: float,
) -> tuple[float, float]:
    """Try each key from 1 up as the threshold, one in each lane. Return the best gain and key."""
    node_score = 0.0
    for group in range(summary.group_count):
        node_score += node.group_totals[group] ** 2
    node_score /= summary.weight
    best_score, best_key = np.float32((node_score + best_gain) * (1 + ROUNDING_MARGIN)), 0.0
    for start in range(0, row_count, LANE_COUNT):
        thresholds = load_vector(lanes, KEYS + start)
        counts = lefts = left_squares = right_squares = create_zero_vector(lanes)
        i = np.uint64(0)
        for group in range(summary.group_count):
            sums = create_zero_vector(lanes)
            while i < node.group_ends[group]:
                is_left = thresholds >= lanes[np.uint64(KEYS) + i]
                counts += is_left
                sums += is_left * lanes[np.uint64(AMOUNTS) + i]
                lefts += is_left * lanes[np.uint64(WEIGHTS) + i]
                i += np.uint64(1)
            rest = node.group_totals[group] - sums
            left_squares, right_squares = left_squares + sums * sums, right_squares + rest * rest
        is_valid = (counts >= min_samples_leaf) * (counts <= row_count - min_samples_leaf)
        is_valid, rights = is_valid * (thresholds >= 1), summary.weight - lefts
        numerators, denominators = left_squares * rights + right_squares * lefts, lefts * rights
        if has_positive_lane((numerators - best_score * denominators) * is_valid):
            is_invalid = 1 - is_valid
            scores = numerators * is_valid / (denominators * is_valid + is_invalid) - is_invalid
            score = max_lanes(scores)
            best_gain, best_key = score - node_score, max_lanes((scores >= score) * thresholds)
            best_score = np.float32(score * (1 + ROUNDING_MARGIN))
    return best_gain, best_key


@jit_inline
def compute_gain_bound(
    lanes: NDArray[np.float32], node: NodeBuffers, summary: NodeSummary, row_count: int
) -> float:
    """Return the gain of the best threshold on a numeric target, which no feature can exceed."""
    for i in range(row_count):
        lanes[KEYS + i] = 3 + lanes[AMOUNTS + i] / lanes[WEIGHTS + i]  # the ratio is from −1 to 1
    return compare_pairs(lanes, node, summary, row_count, 1, NO_GAIN)[0]


@jit_inline
def complete_split(split: Split, rows: Indices, bins: Bytes, pairs: Floats) -> Split:
    """Compute the fields that `search_pairwise` omits."""
    upper_bin, left_weight = BIN_COUNT, 0.0
    missing_key = BIN_COUNT if split.missing == MISSING_RIGHT else MISSING_BIN
    for i in range(len(rows)):
        key = bins[rows[i]] + (bins[rows[i]] == MISSING_BIN) * missing_key
        is_left = key <= split.lower_bin
        upper_bin = min(upper_bin, key + is_left * BIN_COUNT)
        left_weight += is_left * pairs[i, WEIGHT]
    return Split(split.gain, split.lower_bin, upper_bin % BIN_COUNT, split.missing, left_weight)
