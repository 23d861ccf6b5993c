"""The splits of binary features, such as one-hot columns, without a pass over the node's rows.

Each pending node keeps the packed weights of `CountCriterion` for each feature's rarer value. Only
the smaller child of a split is summed, and the larger one is an exact subtraction.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from algos.arrays import Bytes, Indices, Ints
from algos.runtime.jit import jit_entry_point, jit_inline, jit_noinline
from algos.trees.binning import MISSING_BIN, NUMERIC, BinnedFeatures
from algos.trees.forest.count_criterion import compute_two_class_gain, pack_weight, unpack_weight
from algos.trees.forest.criterion import NodeBuffers, NodeSummary
from algos.trees.forest.splitting import MISSING_ABSENT, Split
from algos.trees.partition import partition_rows

NOT_BINARY, LOWER_BIN, UPPER_BIN = 0, 1, 2
MAX_LEVELS = 128  # a node that is higher on the grower's stack has no sums
MIN_BINARY_FRACTION = 0.5
# The sums cover every binary feature, so they pay off only if a node draws enough of them.
MAX_BITS_PER_DRAW = 4  # the set bits of an average row
MAX_FEATURES_PER_DRAW = 64


class BinaryFeatures(NamedTuple):
    """A binary feature is numeric, and has two values and no missing ones."""

    rare_bins: Bytes  # [feature]: its less frequent bin, or NOT_BINARY
    row_bits: NDArray[np.uint64]  # [row, word]: a bit for each feature that is in its rare bin
    sums: Ints  # [stack level, feature]; the last level is scratch space


class BitRule(NamedTuple):
    """A split of a binary feature. Unlike its bins, a node's `row_bits` stay in the cache."""

    row_bits: NDArray[np.uint64]
    word: np.uint64
    mask: np.uint64
    left_bits: np.uint64

    def route_row(self, row: int) -> bool:
        return bool(self.row_bits[row, self.word] & self.mask != self.left_bits)


def create_binary_features(
    features: BinnedFeatures, max_features: int, is_enabled: bool
) -> BinaryFeatures:
    """Return buffers without any level of sums if those are disabled or would not pay off."""
    feature_count, row_count = features.bins.shape
    rare_bins, bit_count = np.zeros(feature_count, np.uint8), 0
    mask = (features.bin_counts == UPPER_BIN) & (features.first_categories == NUMERIC)
    for feature in np.flatnonzero(mask & is_enabled):
        if features.bins[feature].min() != MISSING_BIN:
            upper_count = int(np.count_nonzero(features.bins[feature] == UPPER_BIN))
            rare_bins[feature] = UPPER_BIN if 2 * upper_count <= row_count else LOWER_BIN
            bit_count += min(upper_count, row_count - upper_count)
    fraction = np.count_nonzero(rare_bins) / feature_count
    min_draws = max(
        bit_count / row_count / MAX_BITS_PER_DRAW, feature_count / MAX_FEATURES_PER_DRAW
    )
    if fraction < MIN_BINARY_FRACTION or fraction * max_features < min_draws:
        return BinaryFeatures(rare_bins, np.empty((0, 0), np.uint64), np.empty((0, 0), np.int64))
    row_bits = np.empty((row_count, -(-feature_count // 64)), np.uint64)
    _pack_row_bits(features.row_bins, rare_bins, row_bits)
    return BinaryFeatures(rare_bins, row_bits, np.empty((MAX_LEVELS + 1, feature_count), np.int64))


@jit_entry_point
def _pack_row_bits(row_bins: Bytes, rare_bins: Bytes, row_bits: NDArray[np.uint64]) -> None:
    for row in range(len(row_bins)):
        for word in range(row_bits.shape[1]):
            bins, rare, bits = row_bins[row, 64 * word :], rare_bins[64 * word :], np.uint64(0)
            for i in range(min(len(bins), 64)):
                bits |= np.uint64((bins[i] == rare[i]) & (rare[i] != NOT_BINARY)) << np.uint64(i)
            row_bits[row, word] = bits


@jit_inline
def has_binary_sums(binary: BinaryFeatures, level: int) -> bool:
    return level + 1 < len(binary.sums)


@jit_inline
def is_summed(binary: BinaryFeatures, level: int, feature: np.uint64) -> bool:
    return has_binary_sums(binary, level) and binary.rare_bins[feature] != NOT_BINARY


@jit_noinline
def sum_rare_bins(binary: BinaryFeatures, level: int, rows: Indices, counts: Indices) -> None:
    sums = binary.sums[level]
    for feature in range(len(sums)):
        sums[feature] = 0
    for row in rows:
        packed_weight = pack_weight(counts[row])
        for word in range(binary.row_bits.shape[1]):
            bits = binary.row_bits[row, word]
            while bits:
                sums[np.uint64(64 * word) + trailing_zeros(bits)] += packed_weight
                bits &= bits - np.uint64(1)


@jit_noinline
def split_binary_sums(
    binary: BinaryFeatures, level: int, rows: Indices, left_size: int, counts: Indices
) -> None:
    """Replace the sums at `level` by the right child's, and put the left child's above them."""
    is_left_smaller = 2 * left_size <= len(rows)
    sum_rare_bins(
        binary, level + 1, rows[:left_size] if is_left_smaller else rows[left_size:], counts
    )
    right, left = binary.sums[level], binary.sums[level + 1]
    for feature in range(len(right)):
        smaller, larger = left[feature], right[feature] - left[feature]
        left[feature] = smaller if is_left_smaller else larger
        right[feature] = larger if is_left_smaller else smaller


@jit_noinline
def partition_by_bits(binary: BinaryFeatures, feature: int, rows: Indices, buffer: Indices) -> int:
    mask = np.uint64(1) << np.uint64(feature & 63)
    left_bits = mask if binary.rare_bins[feature] == LOWER_BIN else np.uint64(0)
    rule = BitRule(binary.row_bits, np.uint64(feature >> 6), mask, left_bits)
    return partition_rows(rows, buffer, rule)


@jit_inline
def search_binary(
    binary: BinaryFeatures,
    level: int,
    feature: np.uint64,
    node: NodeBuffers,
    summary: NodeSummary,
    best: Split,
) -> tuple[Split, bool]:
    """Like `search_histogram`, for a feature that `is_summed`."""
    amount, weight = unpack_weight(binary.sums[np.uint64(level), feature])
    varies = (weight > 0) & (weight < summary.weight)
    gain = compute_two_class_gain(amount, weight, node, summary)
    if varies & (gain > best.gain):
        left_weight = weight if binary.rare_bins[feature] == LOWER_BIN else summary.weight - weight
        best = Split(gain, LOWER_BIN, UPPER_BIN, MISSING_ABSENT, left_weight)
    return best, varies
