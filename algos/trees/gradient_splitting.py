"""The best split of a node under a second-order approximation of the loss.

With gradient sum G and Hessian sum H, a leaf's Newton step −G/(H + λ) lowers the loss by
G²/(2·(H + λ)). The gain of a split is the children's total G²/(H + λ) less the parent's.
All quantities here are in the quantised units of `gradient_histogram`.
"""

from typing import Any, NamedTuple

import numpy as np

from algos.arrays import Floats, Indices
from algos.runtime.jit import jit_inline, jit_noinline
from algos.trees.binning import MISSING_BIN, NUMERIC, BinnedFeatures
from algos.trees.gradient_histogram import Packed, unpack_halves, unpack_sums
from algos.trees.nodes import select_bins_from, toggle_bin
from algos.trees.order_statistics import sort_indices

MIN_RELATIVE_GAIN = 1e-6  # of the parent's score; a smaller gain is float32 rounding error

GRADIENT_SPLIT = np.dtype(
    [
        ("gain", np.float64),  # 0 if there is no split
        ("feature", np.int64),
        ("last_left_bin", np.int64),  # of a numeric feature
        ("left_sums", np.int64),
        ("right_bins", np.uint64, 4),
        ("unseen_bins", np.uint64, 4),  # with no row in the node; they go to the heavier child
    ],
    align=True,
)


class SplitLimits(NamedTuple):
    field_bits: int
    l2: float
    min_samples_leaf: int
    min_hessian: int
    # A child with this Hessian sum has `min_samples_leaf` rows, even if its count wrapped around.
    sufficient_hessian: int
    category_smoothing: float  # a Hessian sum that shrinks each category towards the node's mean
    category_penalty: float  # subtracted from the gain for each category after the second


class CategoryBuffers(NamedTuple):
    order: Indices
    keys: Floats
    cumulative: Packed


def create_category_buffers() -> CategoryBuffers:
    return CategoryBuffers(np.empty(256, np.uint32), np.empty(256), np.empty(256, np.int64))


@jit_inline
def compute_newton_step(sums: int, limits: SplitLimits) -> float:
    gradient, hessian, _ = unpack_sums(sums, limits.field_bits)
    return float(-gradient / (hessian + limits.l2)) if hessian >= limits.min_hessian else 0.0


@jit_noinline
def find_gradient_split(
    features: BinnedFeatures,
    subset: Indices,
    first_feature: int,
    slot_offsets: Indices,
    histogram: Packed,
    limits: SplitLimits,
    buffers: CategoryBuffers,
    best: Any,
) -> None:
    """Write the best split to `best`, among the features of `subset` that `histogram` covers."""
    best_gain, best_index, best_slot, best_excluded = 0.0, -1, 0, 0
    for feature in subset:
        index = feature - first_feature
        if not 0 <= index < len(slot_offsets) - 1:
            continue
        cumulative = histogram[slot_offsets[index] : slot_offsets[index + 1]]
        missing, penalty = cumulative[MISSING_BIN], 0.0
        if features.first_categories[feature] != NUMERIC:
            cumulative = buffers.cumulative[: _sort_categories(cumulative, limits, buffers)]
            missing, penalty = 0, limits.category_penalty * max(len(cumulative) - 2, 0)
        # A cumulative sum includes the missing values. Excluding them sends them right.
        for direction in range((1 + (missing != 0)) * (len(cumulative) > 1)):
            excluded = 0 if direction else missing
            gain, slot = _scan_thresholds(cumulative, excluded, limits)
            gain -= penalty
            if gain > best_gain or (gain == best_gain > 0 and index < best_index):
                best_gain, best_index, best_slot, best_excluded = gain, index, slot, excluded

    best.gain, best.feature = best_gain, first_feature + max(best_index, 0)
    if best_index >= 0:
        cumulative = histogram[slot_offsets[best_index] : slot_offsets[best_index + 1]]
        if features.first_categories[best.feature] == NUMERIC:
            _describe_numeric_split(cumulative, best_slot, best_excluded, best)
        else:
            category_count = _sort_categories(cumulative, limits, buffers)
            _describe_categorical_split(buffers, category_count, best_slot, best)


@jit_inline
def _is_large_enough(sums: int, limits: SplitLimits) -> bool:
    _, hessian, count = unpack_sums(sums, limits.field_bits)
    has_rows = (count >= limits.min_samples_leaf) | (hessian >= limits.sufficient_hessian)
    return bool(has_rows & (hessian >= limits.min_hessian))


@jit_inline
def _scan_thresholds(cumulative: Packed, excluded: int, limits: SplitLimits) -> tuple[float, int]:
    """Return the highest gain of a left child `cumulative[slot] - excluded`, and its first slot."""
    # Two binary searches find the range of slots that leave both children large enough.
    total, last = cumulative[-1], len(cumulative) - 1
    start, stop, step = 0, 0, 1
    while 2 * step <= len(cumulative):
        step *= 2
    while step:
        left = cumulative[np.uint64(min(start + step - 1, last))] - excluded
        right = total + excluded - cumulative[np.uint64(min(stop + step - 1, last))]
        start += step * (not _is_large_enough(left, limits))
        stop += step * _is_large_enough(right, limits)
        step >>= 1

    halves, scale = cumulative.view(np.uint32), float(1 << 32 - limits.field_bits)
    gradient, hessian = unpack_halves(halves, last, limits.field_bits)
    excluded_gradient, excluded_hessian = unpack_halves(halves, MISSING_BIN, limits.field_bits)
    if excluded == 0:
        excluded_gradient = excluded_hessian = np.int32(0)
    l2, parent_score = np.float32(limits.l2), float(gradient) ** 2 / (hessian + limits.l2)
    min_score, best = np.float32(parent_score * (1 + MIN_RELATIVE_GAIN)), np.int32(0)
    halves = halves[2 * start : 2 * stop]
    for i in range(len(halves) // 2):
        left_gradient, left_hessian = unpack_halves(halves, i, limits.field_bits)
        left_gradient = np.int32(left_gradient - excluded_gradient)
        left_hessian = np.int32(left_hessian - excluded_hessian)
        GL, GR = np.float32(left_gradient), np.float32(np.int32(gradient - left_gradient))
        HL, HR = np.float32(left_hessian) + l2, np.float32(np.int32(hessian - left_hessian)) + l2
        gain = np.float32((GL * GL * HR + GR * GR * HL) / (HL * HR) - min_score)
        # Positive floats sort as their bits do. With the index in the last 8 bits, one integer
        # maximum finds both, and the loop is vectorised.
        best = max(best, np.int32((gain.view(np.int32) | 255) - i))
    if best <= 255:
        return 0.0, 0
    return float(np.int32(best & ~255).view(np.float32)) / scale**2, start + 255 - int(best & 255)


@jit_noinline
def _sort_categories(cumulative: Packed, limits: SplitLimits, buffers: CategoryBuffers) -> int:
    """Order the node's categories by Newton step, accumulate them, and return their count.

    The best division of the categories into two sets is a threshold in this order (Fisher, 1958).
    """
    gradient, hessian, _ = unpack_sums(cumulative[-1], limits.field_bits)
    mean, count, previous = gradient / max(hessian, 1), 0, 0
    for slot in range(len(cumulative)):
        gradient, hessian, _ = unpack_sums(cumulative[slot] - previous, limits.field_bits)
        buffers.keys[slot] = (gradient - mean * hessian) / (hessian + limits.category_smoothing)
        buffers.order[count] = slot
        count, previous = count + (cumulative[slot] != previous), cumulative[slot]
    sort_indices(buffers.order[:count], buffers.keys)
    total = 0
    for i in range(count):
        slot = buffers.order[i]
        total += cumulative[slot] - (cumulative[slot - 1] if slot else 0)
        buffers.cumulative[i] = total
    return count


@jit_inline
def _describe_numeric_split(cumulative: Packed, slot: int, excluded: int, split: Any) -> None:
    split.left_sums, missing = cumulative[slot] - excluded, cumulative[MISSING_BIN]
    missing_left, last = missing != 0 and excluded == 0, len(cumulative) - 1
    if missing_left and cumulative[slot] == missing:  # missing against present, in the usual form
        split.left_sums, missing_left, slot = cumulative[last] - missing, False, last
    end = slot
    while end < last and cumulative[end + 1] == cumulative[slot]:
        end += 1
    # The threshold is in the middle of the empty bins, or infinite if no value goes right.
    split.last_left_bin = last if end == last else (slot + end) // 2
    select_bins_from(split.right_bins, split.last_left_bin + 1)
    select_bins_from(split.unseen_bins, 256)
    if not missing_left:
        toggle_bin(split.right_bins if missing else split.unseen_bins, MISSING_BIN)


@jit_inline
def _describe_categorical_split(
    buffers: CategoryBuffers, count: int, slot: int, split: Any
) -> None:
    split.left_sums, split.last_left_bin = buffers.cumulative[slot], 0
    select_bins_from(split.right_bins, 256)
    select_bins_from(split.unseen_bins, 0)
    for i in range(count):
        toggle_bin(split.unseen_bins, buffers.order[i])
        if i > slot:
            toggle_bin(split.right_bins, buffers.order[i])
