"""Depth-first growth of one tree. A `TreeGrower` belongs to one thread, and is reused."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from algos.arrays import Bools, Bytes, Floats, Indices, Ints, Records
from algos.limits import MAX_DEPTH
from algos.runtime.cancellation import get_current_token
from algos.runtime.jit import jit_entry_point, jit_inline
from algos.trees.criteria import TOLERANCE, Criterion
from algos.trees.histogram import (
    AMOUNT,
    COUNT,
    Layers,
    allocate_histograms,
    build_histogram,
    subtract_histograms,
    sum_channels,
    sum_rows,
)
from algos.trees.nodes import LEAF, NODE
from algos.trees.order_statistics import NodeRows
from algos.trees.partition import (
    RowPartition,
    ThresholdRule,
    copy_rows,
    create_row_partition,
    partition_rows,
)
from algos.trees.sampling import FeatureSampler, create_feature_sampler, draw_features
from algos.trees.sorting import SortedFeatures, prepare_features
from algos.trees.splitting import NodeScorer, SearchBuffers, create_search_buffers, find_best_split
from algos.trees.sweep import (
    SweepBuffers,
    choose_max_sweep_rows,
    create_sweep_buffers,
    sweep_features,
)
from algos.trees.tree import Tree
from algos.validation import validate_choice, validate_integer
from algos.weights import select_train_rows

SPLIT_RULES = ("deciles", "exact")  # those of the questions
ALL_SPLIT_RULES = (*SPLIT_RULES, "histogram")
# Totals obtained by subtraction inherit the rounding error of the totals they came from. A node
# whose magnitude is below this fraction of those is summed again from its rows.
MIN_MAGNITUDE_RATIO = 1e-3
CELLS_PER_BATCH = 50_000_000  # about 0.05 s of work
NODES_PER_BATCH = 100_000

# A node that has yet to be processed.
STACK_ENTRY = np.dtype(
    [
        ("node_index", np.int64),
        ("depth", np.int64),
        ("start", np.int64),  # the range of its in-bag rows in `RowPartition.rows`
        ("stop", np.int64),
        ("holdout_start", np.int64),  # the range of the rows that it only predicts
        ("holdout_stop", np.int64),
        ("histogram_index", np.int64),  # 0 is reserved for the root
        ("has_histogram", np.bool_),
        ("reference_magnitude", np.float64),  # of the last ancestor that was summed from its rows
    ],
    align=True,
)


class TreeParameters(NamedTuple):
    max_depth: int
    min_samples_split: int  # both minimums count bootstrap copies
    min_samples_leaf: int
    missing_to_heavier: bool  # a missing value that a node never saw goes there instead of right
    max_sweep_rows: int  # a node below the root with at most this many rows has no histogram
    midpoint_mask: Bools  # [feature]: its thresholds are midpoints instead of deciles


class GrowerBuffers(NamedTuple):
    nodes: Records  # the tree grown last
    totals: Floats  # [stack position + 1, channel, statistic], with the root's at 0
    histograms: Floats
    node_stack: Records
    initial_rows: Indices  # the training rows by channel, then the held-out rows
    root_is_current: Bools  # one element: the root's totals and histogram match the samples
    cancelled: Bytes  # one element: the buffer of the cancellation token


class TreeGrower[C: Criterion](NamedTuple):
    features: SortedFeatures
    parameters: TreeParameters
    criterion: C
    partition: RowPartition
    sampler: FeatureSampler
    search_buffers: SearchBuffers
    sweep_buffers: SweepBuffers | None  # None excludes the sweep from the compiled code
    buffers: GrowerBuffers


class TreeBatch(NamedTuple):
    """Storage for the trees of one call into compiled code."""

    nodes: Records  # [tree, node]
    node_counts: Ints

    def copy_trees(self, count: int) -> list[Tree]:
        return [Tree(self.nodes[t, : self.node_counts[t]].copy()) for t in range(count)]


def make_sample_counts(
    features: SortedFeatures, train_mask: Bools | None, sample_weight: Floats | None = None
) -> Bytes:
    """Return 1 for each training row with a weight above 0, else 0. None selects all rows."""
    return select_train_rows(train_mask, sample_weight, len(features.X)).astype(np.uint8)


def validate_depth(depth: Any) -> int:
    return validate_integer("depth", depth, 1, MAX_DEPTH)


def create_grower[C: Criterion](
    features: SortedFeatures,
    criterion: C,
    depth: int | None,
    splits: str,
    *,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    missing_to_heavier: bool = False,
) -> TreeGrower[C]:
    """Return a grower for the training rows, which are those with a count in `criterion`.

    The caller validates `depth`, for which None is unlimited.
    """
    splits = validate_choice("splits", splits, ALL_SPLIT_RULES)
    if (splits == "histogram") != (features.order.size == 0):
        features = prepare_features(features.X, splits)
    feature_count, row_count = features.values.shape
    (channels, _, counts), channel_count = criterion.samples, criterion.channel_count
    midpoint_mask = np.ones(feature_count, np.bool_)
    if splits == "deciles":
        _find_binary_features(features.values, counts, midpoint_mask)
    depth = row_count if depth is None else depth
    # The smaller child is processed first, so each stack entry has at most half the previous rows.
    level_count = min(depth, row_count.bit_length())
    max_nodes = min(2 ** (level_count + 1), 2 * row_count) - 1
    max_sweep_rows = choose_max_sweep_rows(features, channel_count, depth)
    partition = create_row_partition(row_count)
    return TreeGrower(
        features,
        TreeParameters(
            depth,
            max(min_samples_split, 2 * min_samples_leaf),
            min_samples_leaf,
            missing_to_heavier,
            max_sweep_rows,
            midpoint_mask,
        ),
        criterion,
        partition,
        create_feature_sampler(feature_count),
        create_search_buffers(features, channel_count, partition.row_buffer),
        create_sweep_buffers(max_sweep_rows, channel_count) if max_sweep_rows else None,
        GrowerBuffers(
            nodes=np.zeros(max_nodes, NODE),
            totals=np.zeros((level_count + 3, channel_count, 2)),
            histograms=allocate_histograms(features, channel_count, level_count + 1),
            node_stack=np.empty(level_count + 2, STACK_ENTRY),
            initial_rows=np.lexsort((channels, counts == 0)).astype(np.uint32),
            root_is_current=np.zeros(1, np.bool_),
            cancelled=np.frombuffer(get_current_token().buffer, np.uint8),
        ),
    )


def iter_batches(grower: TreeGrower[Any], tree_count: int) -> Iterator[tuple[slice, TreeBatch]]:
    """Divide `tree_count` trees into batches that are short enough to report progress between."""
    max_nodes, histogram_size = len(grower.buffers.nodes), grower.buffers.histograms[0].size
    cells = grower.features.values.size * max_nodes.bit_length() + max_nodes * histogram_size
    size = max(1, min(tree_count, CELLS_PER_BATCH // cells, NODES_PER_BATCH // max_nodes))
    nodes, node_counts = np.empty((size, max_nodes), NODE), np.empty(size, np.int64)
    for start in range(0, tree_count, size):
        count = min(size, tree_count - start)
        yield slice(start, start + count), TreeBatch(nodes[:count], node_counts[:count])


@jit_inline
def grow_into_batch(
    grower: TreeGrower[Any], max_features: int, batch: TreeBatch, index: int, predictions: Any
) -> None:
    """Grow tree `index` of `batch`, and write its prediction for every row to `predictions`."""
    nodes, leaves = grower.buffers.nodes, grower.partition.node_indices
    node_count = batch.node_counts[index] = grow_tree(grower, max_features, None)
    for node in range(node_count):
        batch.nodes[index, node] = nodes[node]
    for row in range(len(predictions)):
        predictions[row] = nodes[leaves[row]].value


@jit_entry_point
def grow_one_tree(grower: TreeGrower[Any], max_features: int, proportions: Records | None) -> int:
    """Call `grow_tree` from Python."""
    return grow_tree(grower, max_features, proportions)


@jit_inline
def grow_tree(grower: TreeGrower[Any], max_features: int, proportions: Records | None) -> int:
    """Grow a tree into `grower.buffers.nodes`, and return its node count.

    `proportions`, with one element for each row, receives the class proportions of impure leaves.
    """
    features, parameters, criterion, partition, sampler, search, sweep, buffers = grower
    feature_count, layers = len(sampler.features), criterion.get_layers()
    counts, node_indices = criterion.samples.counts, partition.node_indices
    _initialize_root(counts, partition, buffers)
    node_count = stack_size = 1
    proportion_count = 0
    while stack_size:
        entry = buffers.node_stack[stack_size - 1]
        rows = partition.rows[entry.start : entry.stop]
        totals = buffers.totals[stack_size if entry.depth else 0]
        stack_size -= 1
        statistics = criterion.compute_node_statistics(totals, rows)
        if not statistics.magnitude > MIN_MAGNITUDE_RATIO * entry.reference_magnitude:
            statistics = criterion.recompute_totals(statistics, totals, rows, partition)
            entry.has_histogram, entry.reference_magnitude = False, statistics.magnitude
        node = buffers.nodes[entry.node_index]
        node.feature, node.row_count, node.value = LEAF, statistics.row_count, statistics.value
        is_leaf = statistics.is_pure | (entry.depth == parameters.max_depth)
        is_leaf |= (node.row_count < parameters.min_samples_split) | (buffers.cancelled[0] != 0)

        histogram = buffers.histograms[0 if is_leaf else entry.histogram_index]
        scorer = NodeScorer(criterion, statistics, histogram, parameters.min_samples_leaf)
        node_rows = NodeRows(rows, entry.node_index, node_indices, counts)
        mask, drawn_count, is_split = parameters.midpoint_mask, 0, False
        while not (is_leaf | is_split) and drawn_count < feature_count:
            subset = sampler.features[: draw_features(sampler, drawn_count, max_features)]
            drawn_count += len(subset)
            if (len(rows) <= parameters.max_sweep_rows) & (entry.depth > 0):
                is_split = sweep_features(features, subset, mask, rows, scorer, search, sweep)
                continue
            if not entry.has_histogram:
                build_histogram(features, subset, layers, rows, node_indices, histogram)
            is_split = find_best_split(features, subset, mask, node_rows, totals, scorer, search)
        if not is_split:
            if not statistics.is_pure:
                proportion_count += _store_proportions(
                    node, layers, node_rows, totals, proportions, proportion_count
                )
            continue

        split = search.best_split[0]
        node.feature, node.threshold, node.gain = split.feature, split.threshold, split.gain
        node.missing_left, node.left = split.missing_left, node_count
        node.impurity_decrease = max(split.gain, 0.0) * statistics.magnitude
        if parameters.missing_to_heavier & (not split.has_missing):
            node.missing_left = _is_left_heavier(scorer, search.child_totals)
        smaller = buffers.node_stack[stack_size + 1]
        _split_entry(features.values[node.feature], node, partition, entry, smaller)
        larger_side = entry.node_index - node_count
        _copy_child_totals(search.child_totals, larger_side, buffers.totals[stack_size + 1 :])
        # With the same features at every node, the larger child's histogram is a subtraction.
        entry.has_histogram = smaller.has_histogram = (
            (max_features == feature_count)
            & (entry.depth < parameters.max_depth)
            & (entry.stop - entry.start > parameters.max_sweep_rows)
        )
        entry.histogram_index = max(entry.histogram_index, 1)
        smaller.histogram_index = entry.histogram_index + entry.has_histogram
        if entry.has_histogram:
            rows = partition.rows[smaller.start : smaller.stop]
            child = buffers.histograms[smaller.histogram_index]
            build_histogram(features, sampler.features, layers, rows, node_indices, child)
            subtract_histograms(histogram, child, buffers.histograms[entry.histogram_index])
        node_count, stack_size = node_count + 2, stack_size + 2
    return node_count


@jit_inline
def _initialize_root(counts: Bytes, partition: RowPartition, buffers: GrowerBuffers) -> None:
    """Assign all rows to the root, the in-bag rows first."""
    rows, in_bag_count, out_of_bag_count = partition.rows, np.uint32(0), np.uint32(0)
    if buffers.root_is_current[0]:  # the sample is that of the previous tree
        copy_rows(buffers.initial_rows, rows)
        in_bag_count = np.uint32(buffers.nodes[0].row_count)
    else:
        for i in range(len(rows)):
            row = buffers.initial_rows[i]
            rows[in_bag_count] = partition.row_buffer[out_of_bag_count] = row
            in_bag_count += np.uint32(counts[row] > 0)
            out_of_bag_count += np.uint32(counts[row] == 0)
        copy_rows(partition.row_buffer[:out_of_bag_count], rows[in_bag_count:])
    for index in range(len(rows)):
        partition.node_indices[index] = 0
    root = buffers.node_stack[0]
    root.node_index = root.depth = root.histogram_index = root.start = 0
    root.stop = root.holdout_start = in_bag_count
    root.holdout_stop = len(rows)
    root.has_histogram = buffers.root_is_current[0]
    root.reference_magnitude = 1.0 if root.has_histogram else np.inf  # infinity forces a new sum


@jit_inline
def _store_proportions(
    leaf: Any, layers: Layers, node: NodeRows, totals: Floats, output: Records | None, start: int
) -> int:
    """Write the class proportions of `leaf` to `output` from `start`, and return their count."""
    if output is None:
        return 0
    sum_channels(layers, node.rows, node.node_indices, totals)  # without the error of subtraction
    weight, _ = sum_rows(layers[0], node.rows)
    count = 0
    for label in range(len(totals)):
        if totals[label, COUNT] > 0:
            proportion = output[start + count]
            proportion.label, proportion.fraction = label, totals[label, AMOUNT] / weight
            count += 1
    leaf.first_proportion, leaf.proportion_count = start, count
    return count


@jit_inline
def _is_left_heavier(scorer: NodeScorer, child_totals: Floats) -> bool:
    total = difference = 0.0
    for side in range(2):
        for channel in range(child_totals.shape[1]):
            amount, count = child_totals[side, channel, AMOUNT], child_totals[side, channel, COUNT]
            weight = scorer.criterion.compute_terms(scorer.statistics, channel, amount, count)[0]
            total, difference = total + weight, difference + (1 - 2 * side) * weight
    return difference > TOLERANCE * total


@jit_inline
def _copy_child_totals(child_totals: Floats, larger_side: int, stack_totals: Floats) -> None:
    for side in range(2):
        for channel in range(child_totals.shape[1]):
            stack_totals[side ^ larger_side, channel, AMOUNT] = child_totals[side, channel, AMOUNT]
            stack_totals[side ^ larger_side, channel, COUNT] = child_totals[side, channel, COUNT]


@jit_inline
def _split_entry(
    values: Floats, node: Any, partition: RowPartition, entry: Any, smaller: Any
) -> None:
    """Partition the rows of `entry`, which becomes the larger child, and fill in `smaller`."""
    left: Any = np.int64(node.left)
    rule = ThresholdRule(
        values, node.threshold, node.missing_left, partition.node_indices, (left, left + 1)
    )
    rows = partition.rows[entry.start : entry.stop]
    holdout = partition.rows[entry.holdout_start : entry.holdout_stop]
    middle = entry.start + partition_rows(rows, partition.row_buffer, rule)
    holdout_middle = entry.holdout_start + partition_rows(holdout, partition.row_buffer, rule)

    entry.depth = smaller.depth = entry.depth + 1
    smaller.reference_magnitude = entry.reference_magnitude
    smaller.start, smaller.stop = entry.start, entry.stop
    smaller.holdout_start, smaller.holdout_stop = entry.holdout_start, entry.holdout_stop
    first, second = (smaller, entry) if 2 * middle < entry.start + entry.stop else (entry, smaller)
    first.node_index, first.stop, first.holdout_stop = left, middle, holdout_middle
    second.node_index, second.start, second.holdout_start = left + 1, middle, holdout_middle


@jit_entry_point
def _find_binary_features(values: Floats, counts: Bytes, binary_mask: Bools) -> None:
    """Clear the mask of each feature with more than two distinct values in the training rows."""
    for feature in range(len(values)):
        first = second = np.nan
        for row in range(len(counts)):
            value = values[feature, row]
            if (value == first) | (value == second) | (counts[row] == 0) | np.isnan(value):
                continue
            if not np.isnan(second):
                binary_mask[feature] = False
                break
            first, second = value, first
