"""Best-first growth of a tree that is fitted to gradients: the leaf with the highest gain splits.

A team of threads grows each tree together. Every member holds the whole tree, partitions and sums
its own range of rows, and searches its own range of features.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Bools, Indices, Records, Singles
from algos.errors import InputError
from algos.runtime.jit import jit_inline, jit_noinline
from algos.runtime.team import TeamMember, create_team, sum_over_team, wait_for_team
from algos.trees.binning import BinnedFeatures
from algos.trees.gradient_histogram import (
    ROWS_PER_BLOCK,
    Packed,
    accumulate_rows,
    collect_histogram,
    create_accumulators,
    create_row_records,
)
from algos.trees.gradient_splitting import (
    GRADIENT_SPLIT,
    CategoryBuffers,
    SplitLimits,
    create_category_buffers,
    find_gradient_split,
)
from algos.trees.nodes import LEAF, PackedTrees, store_split
from algos.trees.partition import BinRule, copy_rows, partition_rows
from algos.trees.sampling import advance_rng, draw_integer_below

MAX_HISTOGRAM_BYTES = 4 * 2**30
WEIGHT_SCALE = 2.0**20

LEAF_STATE = np.dtype(
    [
        ("node_index", np.int64),
        ("depth", np.int64),
        ("start", np.int64),  # the range of this member's in-bag rows in `RowShard.rows`
        ("stop", np.int64),
        ("holdout_start", np.int64),  # the range of its rows that are only predicted
        ("holdout_stop", np.int64),
        ("row_count", np.int64),  # in-bag, over the team
        ("weight", np.int64),  # the same rows' weight, in fixed point
        ("sums", np.int64),  # the same rows' packed gradients
        ("histogram_index", np.int64),
    ],
    align=True,
)


class LeafwiseParameters(NamedTuple):
    max_depth: int
    max_features: int  # drawn at each node
    subsample: float


class RowShard(NamedTuple):
    """One member's range of rows. Its row indices count from `first_row`."""

    first_row: int
    train_count: int
    initial_rows: Indices  # the training rows, then the validation rows
    rows: Indices  # grouped by leaf
    row_buffer: Indices
    weights: Singles  # [row]; empty if all are equal
    records: Packed  # see `create_row_records`


class FeatureShard(NamedTuple):
    """One member's range of features, and its part of each leaf's histogram."""

    first_feature: int
    slot_offsets: Indices
    histograms: Packed  # [histogram, slot]
    permutation: Indices  # of all features; each node draws a prefix of it
    category_buffers: CategoryBuffers


class LeafwiseGrower(NamedTuple):
    features: BinnedFeatures
    parameters: LeafwiseParameters
    member: TeamMember
    row_shard: RowShard
    feature_shard: FeatureShard
    leaves: Records
    splits: Records  # [leaf]
    accumulators: Packed  # [rank, feature × STRIDE + bin], shared by the team
    proposals: Records  # [rank, child]: each member's best split, shared by the team


class SubsampleRule(NamedTuple):
    """Sends a row out of the bag by a hash of its index, which is the same for any team size."""

    seed: np.uint64
    first_row: int
    fraction: float

    def route_row(self, row: int) -> bool:
        state = self.seed + np.uint64(self.first_row + row) * np.uint64(0x9E3779B97F4A7C15)
        return bool(np.int64(draw_integer_below(state, 1 << 20)) >= int(self.fraction * (1 << 20)))


def create_leafwise_growers(
    features: BinnedFeatures,
    train_mask: Bools,
    validation_mask: Bools,
    weights: Singles | None,
    parameters: LeafwiseParameters,
    max_leaves: int,
    team_size: int,
) -> list[LeafwiseGrower]:
    """Return one grower for each member of a team."""
    feature_count, row_count = features.bins.shape
    slot_offsets = np.append(0, np.cumsum(features.bin_counts.astype(np.int64) + 1))
    if (byte_count := 8 * max_leaves * int(slot_offsets[-1])) > MAX_HISTOGRAM_BYTES:
        size = f"{max_leaves:,} leaves need {byte_count / 2**30:.0f} GiB of histograms"
        raise InputError(f"{size}; lower `max_leaf_nodes` or `max_bins`", "max_leaf_nodes")
    fractions = np.arange(team_size + 1) / team_size
    row_bounds = np.ceil(fractions * row_count / ROWS_PER_BLOCK).astype(int) * ROWS_PER_BLOCK
    feature_bounds = np.searchsorted(slot_offsets, fractions * slot_offsets[-1])
    accumulators = create_accumulators(feature_count, team_size)
    proposals = np.zeros((team_size, 2), GRADIENT_SPLIT)
    growers = []
    for member in create_team(team_size):
        span = slice(*np.minimum(row_bounds[member.rank :][:2], row_count).tolist())
        train_rows = np.flatnonzero(train_mask[span])
        rows = np.append(train_rows, np.flatnonzero(validation_mask[span])).astype(np.uint32)
        row_shard = RowShard(
            span.start,
            len(train_rows),
            rows,
            np.empty_like(rows),
            np.empty(len(rows) + 1, np.uint32),
            np.empty(0, np.float32) if weights is None else weights[span],
            create_row_records(features.row_bins[span]),
        )
        first, last = feature_bounds[member.rank :][:2].tolist()
        offsets = (slot_offsets[first : last + 1] - slot_offsets[first]).astype(np.uint32)
        feature_shard = FeatureShard(
            first,
            offsets,
            np.zeros((max_leaves, offsets[-1]), np.int64),
            np.arange(feature_count, dtype=np.uint32),
            create_category_buffers(),
        )
        tree = np.zeros(max_leaves, LEAF_STATE), np.zeros(max_leaves, GRADIENT_SPLIT)
        shards = member, row_shard, feature_shard
        growers.append(
            LeafwiseGrower(features, parameters, *shards, *tree, accumulators, proposals)
        )
    return growers


@jit_inline
def grow_leafwise_tree(
    grower: LeafwiseGrower,
    limits: SplitLimits,
    gain_scale: float,
    seed: np.uint64,
    trees: PackedTrees,
    tree_index: int,
) -> int:
    """Append a tree without leaf values to `trees`, and return its number of `grower.leaves`."""
    leaves, splits, offsets = grower.leaves, grower.splits, trees.offsets
    nodes, category_sets = trees.nodes[offsets[tree_index, 0] :], trees.category_sets
    category_sets, category_set_count = category_sets[offsets[tree_index, 1] :], 0
    _initialize_root(grower.row_shard, grower.parameters.subsample, seed, grower.member, leaves[0])
    leaf_count, parent_index = 1, 0
    while True:
        # The newest leaf is the smaller child, and the larger one has replaced their parent.
        seed = _search_children(grower, limits, leaf_count - 1, parent_index, seed)
        for index in range(leaf_count):
            parent_index = index if splits[index].gain > splits[parent_index].gain else parent_index
        leaf, split = leaves[parent_index], splits[parent_index]
        if not split.gain > 0 or leaf_count == len(leaves) or grower.member.cancelled[0]:
            break

        node = nodes[leaf.node_index]
        node.left, node.row_count = 2 * leaf_count - 1, leaf.row_count
        node.gain = node.impurity_decrease = split.gain * gain_scale
        bins = grower.features.bins[split.feature, grower.row_shard.first_row :]
        is_right_heavier = _split_leaf(
            grower.row_shard, bins, split, node.left, grower.member, leaf, leaves[leaf_count]
        )
        leaves[leaf_count].histogram_index = leaf_count
        category_set_count = store_split(
            node,
            grower.features,
            split.feature,
            split.last_left_bin,
            split.right_bins,
            is_right_heavier,
            category_sets,
            category_set_count,
        )
        leaf_count += 1

    for index in range(leaf_count):
        node = nodes[leaves[index].node_index]
        node.feature, node.row_count = LEAF, leaves[index].row_count
    offsets[tree_index + 1, 0] = offsets[tree_index, 0] + 2 * leaf_count - 1
    offsets[tree_index + 1, 1] = offsets[tree_index, 1] + category_set_count
    return leaf_count


@jit_inline
def _initialize_root(
    shard: RowShard, subsample: float, seed: np.uint64, member: TeamMember, root: Any
) -> None:
    copy_rows(shard.initial_rows, shard.rows)
    in_bag_count = shard.train_count
    if subsample < 1:
        rule = SubsampleRule(seed, shard.first_row, subsample)
        in_bag_count = partition_rows(shard.rows[:in_bag_count], shard.row_buffer, rule)
    root.node_index = root.depth = root.histogram_index = root.start = 0
    root.stop = root.holdout_start = in_bag_count
    root.holdout_stop = len(shard.rows)
    root.row_count = sum_over_team(member, in_bag_count)
    root.weight = sum_over_team(member, _sum_weights(shard.weights, shard.rows[:in_bag_count]))


@jit_inline
def _sum_weights(weights: Singles, rows: Indices) -> int:
    if len(weights) == 0:
        return len(rows)
    total = 0
    for i in range(len(rows)):
        total += int(weights[rows[i]] * WEIGHT_SCALE)
    return total


@jit_inline
def _search_children(
    grower: LeafwiseGrower,
    limits: SplitLimits,
    smaller_index: int,
    larger_index: int,
    seed: np.uint64,
) -> np.uint64:
    """Find the best splits of two new leaves, or of the root if both indices are 0.

    Return the advanced state of the random generator.
    """
    features, parameters, member, row_shard, feature_shard, leaves, splits, _, proposals = grower
    first_feature, slot_offsets, histograms, permutation, category_buffers = feature_shard
    smaller, larger, is_root = leaves[smaller_index], leaves[larger_index], smaller_index == 0
    splits[smaller_index].gain = splits[larger_index].gain = 0
    is_final = smaller_index + 1 == len(leaves) or larger.depth == parameters.max_depth
    if not is_root and (is_final or larger.row_count < 2 * limits.min_samples_leaf):
        return seed

    rows = row_shard.rows[smaller.start : smaller.stop]
    accumulate_rows(row_shard.records, rows, grower.accumulators[member.rank])
    wait_for_team(member)
    child, sibling = histograms[smaller.histogram_index], histograms[larger.histogram_index]
    collect_histogram(grower.accumulators, first_feature, slot_offsets, child)
    if is_root:
        root_sums = child[slot_offsets[1] - 1] if member.rank == 0 else 0
        smaller.sums = sum_over_team(member, root_sums)
    else:
        for slot in range(len(child)):
            sibling[slot] -= child[slot]

    for side in range(2 - is_root):
        leaf, proposal = larger if side else smaller, proposals[member.rank, side]
        proposal.gain = 0
        if leaf.row_count >= 2 * limits.min_samples_leaf:
            seed = _shuffle_prefix(permutation, parameters.max_features, seed)
            find_gradient_split(
                features,
                permutation[: parameters.max_features],
                first_feature,
                slot_offsets,
                histograms[leaf.histogram_index],
                limits,
                category_buffers,
                proposal,
            )
    wait_for_team(member)
    for side in range(2 - is_root):
        index = larger_index if side else smaller_index
        for rank in range(member.size):
            if proposals[rank, side].gain > splits[index].gain:
                splits[index] = proposals[rank, side]
    return seed


@jit_inline
def _shuffle_prefix(permutation: Indices, length: int, state: np.uint64) -> np.uint64:
    for i in range(length if length < len(permutation) else 0):
        state = advance_rng(state)
        j = i + np.int64(draw_integer_below(state, len(permutation) - i))
        permutation[i], permutation[j] = permutation[j], permutation[i]
    return state


@jit_noinline
def _split_leaf(
    shard: RowShard,
    bins: NDArray[np.uint8],
    split: Any,
    left: int,
    member: TeamMember,
    leaf: Any,
    smaller: Any,
) -> bool:
    """Partition the rows of `leaf`, which becomes the child with more rows, and fill in `smaller`.

    Return whether the right child has more weight.
    """
    rule, rows = BinRule(bins, split.right_bins), shard.rows[leaf.start : leaf.stop]
    middle = partition_rows(rows, shard.row_buffer, rule)
    left_count = sum_over_team(member, middle)
    is_left_smaller = 2 * left_count < leaf.row_count
    smaller.row_count = left_count if is_left_smaller else leaf.row_count - left_count
    smaller.sums = split.left_sums if is_left_smaller else leaf.sums - split.left_sums
    smaller_rows = rows[:middle] if is_left_smaller else rows[middle:]
    smaller.weight = sum_over_team(member, _sum_weights(shard.weights, smaller_rows))
    leaf.row_count, leaf.sums = leaf.row_count - smaller.row_count, leaf.sums - smaller.sums
    leaf.weight -= smaller.weight

    first, second = (smaller, leaf) if is_left_smaller else (leaf, smaller)
    is_right_heavier = second.weight > first.weight
    for word in range(4 * is_right_heavier):
        split.right_bins[word] |= split.unseen_bins[word]
    holdout = shard.rows[leaf.holdout_start : leaf.holdout_stop]
    holdout_middle = leaf.holdout_start + partition_rows(holdout, shard.row_buffer, rule)
    middle += leaf.start
    leaf.depth = smaller.depth = leaf.depth + 1
    smaller.start, smaller.stop = leaf.start, leaf.stop
    smaller.holdout_start, smaller.holdout_stop = leaf.holdout_start, leaf.holdout_stop
    first.node_index, first.stop, first.holdout_stop = left, middle, holdout_middle
    second.node_index, second.start, second.holdout_start = left + 1, middle, holdout_middle
    return bool(is_right_heavier)
