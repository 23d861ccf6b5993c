"""Depth-first growth of a random forest's trees on binned features, to any depth."""

from typing import Any, NamedTuple

import numpy as np

from algos.arrays import Bytes, Floats, Indices, Ints, Records
from algos.runtime.cancellation import raise_if_cancelled
from algos.runtime.jit import jit_entry_point, jit_inline, jit_noinline
from algos.trees.binning import MISSING_BIN, NUMERIC, BinnedFeatures
from algos.trees.forest.binary_features import (
    has_binary_sums,
    is_summed,
    partition_by_bits,
    split_binary_sums,
    sum_rare_bins,
)
from algos.trees.forest.class_criterion import create_class_criterion
from algos.trees.forest.count_criterion import CLASS_FLAG, create_count_criterion
from algos.trees.forest.criterion import (
    TARGET,
    WEIGHT,
    Criterion,
)
from algos.trees.forest.mean_criterion import create_mean_criterion
from algos.trees.forest.median_criterion import create_median_criterion
from algos.trees.forest.node_search import (
    NodeSearch,
    TreeSettings,
    create_node_search,
    reset_node_search,
    search_node,
)
from algos.trees.forest.splitting import (
    MISSING_ABSENT,
    MISSING_RIGHT,
    Split,
    is_right_child_heavier,
)
from algos.trees.nodes import (
    LEAF,
    BinSet,
    PackedTrees,
    allocate_trees,
    select_bins_from,
    store_split,
    toggle_bin,
)
from algos.trees.partition import BinRule, partition_rows
from algos.trees.sampling import RowSampler, Seeds, draw_rows

MIN_ROWS_FOR_SUBTREE_COPY = 32_768  # a smaller table stays in the cache as it is
SUBTREE_BYTES = 2**18
COPY_BLOCK_ROWS = 128
CACHE_LINE_BYTES = 64
SAMPLE_BYTES = 16


class TrainingRows(NamedTuple):
    sampler: RowSampler
    targets: Floats  # [row]: a number or a class index
    weights: Floats  # [row]; empty if a row's weight is its multiplicity


class RowTable(NamedTuple):
    """What the split search reads for each row."""

    bins: Bytes  # [feature, row]
    samples: Floats  # [row, (TARGET, WEIGHT)]
    counts: Indices  # [row]: its multiplicity in the tree's sample, plus `class_flag` in class 1


class GrowerBuffers(NamedTuple):
    table: RowTable
    subtree_table: RowTable  # a copy of one small node's rows, which stays in the processor's cache
    row_order: Indices  # the rows that can be drawn, in the order that the criterion needs
    rows: Indices  # the rows in the sample, grouped by node
    row_buffer: Indices
    stack: Ints  # [entry, (node, start, end, depth)]
    class_flag: int  # CLASS_FLAG for `CountCriterion`, and otherwise 0


class ForestGrower:
    """Grows batches of trees in reusable buffers. Each thread needs its own."""

    def __init__(
        self,
        features: BinnedFeatures,
        training: TrainingRows,
        criterion: str,
        settings: TreeSettings,
        batch_size: int,
    ) -> None:
        feature_count, row_count = features.bins.shape
        row_order, size = training.sampler.rows, len(training.sampler.rows)
        if settings.class_count or criterion == "absolute_error":
            keys = training.targets[row_order].astype(np.uint8 if settings.class_count else float)
            row_order = row_order[np.argsort(keys, kind="stable")]
        has_weights = len(training.weights) > 0 or settings.balance_classes
        uses_counts = (settings.class_count, criterion) == (2, "gini") and not has_weights
        search = create_node_search(features, criterion, settings, size, uses_counts)
        subtree_size = get_subtree_size(feature_count, row_count, settings.max_features)
        if len(search.binary.sums):  # `row_bits` has only the original row indices
            subtree_size = 0
        buffers = GrowerBuffers(
            table=create_row_table(features.bins),
            subtree_table=create_row_table(np.empty((feature_count, subtree_size), np.uint8)),
            row_order=row_order,
            rows=np.empty(size + 1, np.uint32),
            row_buffer=np.empty(size + 1, np.uint32),
            stack=np.empty((min(size, settings.max_depth) + 1, 4), np.int64),
            class_flag=CLASS_FLAG * uses_counts,
        )
        self._arguments = (
            features,
            training,
            settings,
            create_count_criterion(size)
            if uses_counts
            else create_criterion(criterion, settings.class_count, size),
            buffers,
            search,
        )
        capacity = batch_size * min(size, training.sampler.draw_count or size)
        has_categories = (features.first_categories != NUMERIC).any()
        self._trees = allocate_trees(
            batch_size,
            2 * capacity,
            capacity * has_categories,
            capacity * (settings.class_count > 0),
        )

    def grow(self, seeds: Seeds) -> PackedTrees:
        """Return one tree for each seed, in arrays that the next call overwrites."""
        _grow_trees(*self._arguments, seeds, self._trees)
        raise_if_cancelled()
        return self._trees.get_range(0, len(seeds))


def create_criterion(name: str, class_count: int, row_count: int) -> Criterion:
    """Return the criterion `name`, with buffers for nodes of up to `row_count` rows."""
    if name == "absolute_error":
        return create_median_criterion(row_count)
    if class_count == 0 or (class_count, name) == (2, "gini"):
        return create_mean_criterion(name)
    return create_class_criterion(name, class_count, row_count)


def create_row_table(bins: Bytes) -> RowTable:
    return RowTable(bins, np.empty((bins.shape[1], 2)), np.empty(bins.shape[1], np.uint32))


def get_subtree_size(feature_count: int, row_count: int, max_features: int) -> int:
    """Return the capacity of `subtree_table`, or 0 if copying rows costs more than it saves."""
    if row_count < MIN_ROWS_FOR_SUBTREE_COPY * max(1, feature_count / (4 * max_features)):
        return 0
    # With an odd number of cache lines for each feature, the features do not evict each other.
    line_count = SUBTREE_BYTES // (CACHE_LINE_BYTES * (feature_count + SAMPLE_BYTES))
    return CACHE_LINE_BYTES * (max(line_count, 4) | 1)


@jit_entry_point
def _grow_trees(
    features: BinnedFeatures,
    training: TrainingRows,
    settings: TreeSettings,
    criterion: Criterion,
    buffers: GrowerBuffers,
    search: NodeSearch,
    seeds: Seeds,
    trees: PackedTrees,
) -> None:
    stack, offsets, right_bins = buffers.stack, trees.offsets, search.buffers.right_bins
    for tree in range(len(seeds)):
        state = draw_rows(training.sampler, seeds[tree], buffers.table.counts)
        row_count, weight_ratio = collect_sample(training, buffers)
        if settings.balance_classes:
            weight_ratio = balance_classes(buffers.rows[:row_count], buffers.table.samples)
        reset_node_search(search, state, weight_ratio)
        if has_binary_sums(search.binary, 0):
            sum_rare_bins(search.binary, 0, buffers.rows[:row_count], buffers.table.counts)

        nodes = trees.nodes[offsets[tree, 0] :]
        category_sets = trees.category_sets[offsets[tree, 1] :]
        proportions = trees.proportions[offsets[tree, 2] :]
        node_count, category_set_count, proportion_count, root_weight = 1, 0, 0, 0.0
        index, start, end, depth, stack_size, subtree_end = 0, 0, row_count, 0, 0, 0
        while not search.cancelled[0]:
            node, rows = nodes[index], buffers.rows[start:end]
            can_split = len(rows) >= settings.min_samples_split and depth < settings.max_depth
            if (
                can_split
                and start >= subtree_end
                and len(rows) <= len(buffers.subtree_table.counts)
            ):
                copy_subtree_rows(rows, features.row_bins, buffers.table, buffers.subtree_table)
                subtree_end = end
            bins, samples, counts = buffers.subtree_table if start < subtree_end else buffers.table

            summary = criterion.summarize(rows, samples, counts, search.node)
            root_weight = max(root_weight, summary.weight)
            initialize_node(node, summary.value, int(summary.weight))
            if len(training.weights) or settings.balance_classes:
                node.row_count = 0
                for row in rows:
                    node.row_count += counts[row]
            feature = LEAF
            if can_split and not summary.is_pure:
                feature, split = search_node(
                    search, criterion, summary, bins, rows, start, stack_size
                )

            if feature == LEAF:
                if settings.class_count and not summary.is_pure:
                    node.first_proportion = proportion_count
                    node.proportion_count = store_proportions(
                        proportions[proportion_count:], rows, samples, summary.weight
                    )
                    proportion_count += node.proportion_count
                if stack_size == 0:
                    break
                stack_size -= 1
                index, start, end, depth = stack[stack_size]
                continue

            is_right_heavier, last_left_bin = is_right_child_heavier(split, summary), 0
            if features.first_categories[feature] == NUMERIC:
                last_left_bin = select_right_bins(
                    right_bins, split, features.bin_counts[feature], is_right_heavier
                )
            category_set_count = store_split(
                node,
                features,
                feature,
                last_left_bin,
                right_bins,
                is_right_heavier,
                category_sets,
                category_set_count,
            )
            gain = max(split.gain, 0.0)
            node.left, node.gain = node_count, gain / summary.weight * summary.gain_unit
            node.impurity_decrease = gain / root_weight * summary.gain_unit
            if is_summed(search.binary, stack_size, np.uint64(feature)):
                left_size = partition_by_bits(search.binary, feature, rows, buffers.row_buffer)
            else:
                left_size = partition_by_bins(rows, buffers.row_buffer, bins[feature], right_bins)
            if has_binary_sums(search.binary, stack_size):
                split_binary_sums(search.binary, stack_size, rows, left_size, counts)
            middle = start + left_size
            stack[stack_size] = node_count + 1, middle, end, depth + 1
            index, end, depth = node_count, middle, depth + 1
            node_count, stack_size = node_count + 2, stack_size + 1

        offsets[tree + 1, 0] = offsets[tree, 0] + node_count
        offsets[tree + 1, 1] = offsets[tree, 1] + category_set_count
        offsets[tree + 1, 2] = offsets[tree, 2] + proportion_count


@jit_noinline  # inlined into the grower, its loop would run out of registers
def partition_by_bins(rows: Indices, buffer: Indices, bins: Bytes, right_bins: BinSet) -> int:
    return partition_rows(rows, buffer, BinRule(bins, right_bins))


@jit_inline
def collect_sample(training: TrainingRows, buffers: GrowerBuffers) -> tuple[int, float]:
    """List the drawn rows. Return their count, and the ratio of their extreme weights."""
    _, samples, counts = buffers.table
    row_count, min_weight, max_weight = 0, 1.0, 1.0
    for row in range(len(counts)):
        weight = training.weights[row] if len(training.weights) else float(counts[row])
        samples[row, TARGET], samples[row, WEIGHT] = training.targets[row], weight
        max_weight = max(max_weight, weight)
    for row in buffers.row_order:
        buffers.rows[np.uint64(row_count)] = row
        row_count += counts[row] > 0
        if len(training.weights):
            min_weight = min(min_weight, training.weights[row])
    for row in range(len(counts) if buffers.class_flag else 0):
        counts[row] += buffers.class_flag * (training.targets[row] != 0)
    return row_count, max_weight / min_weight


@jit_noinline
def copy_subtree_rows(rows: Indices, row_bins: Bytes, source: RowTable, copy: RowTable) -> None:
    """Copy `rows` to the start of `copy`, and renumber them accordingly."""
    for start in range(0, len(rows), COPY_BLOCK_ROWS):
        block = rows[start : start + COPY_BLOCK_ROWS]
        samples, counts = copy.samples[start:], copy.counts[start:]
        for feature in range(len(copy.bins)):
            bins = copy.bins[feature, start:]
            for i in range(len(block)):
                bins[i] = row_bins[block[i], feature]
        for i in range(len(block)):
            row, block[i] = block[i], start + i
            samples[i, TARGET] = source.samples[row, TARGET]
            samples[i, WEIGHT], counts[i] = source.samples[row, WEIGHT], source.counts[row]


@jit_inline
def sum_leading_class(rows: Indices, samples: Floats) -> tuple[int, float]:
    """Return the count and the weight of the leading `rows` that have the first one's class."""
    size, weight = 0, 0.0
    while size < len(rows) and samples[rows[size], TARGET] == samples[rows[0], TARGET]:
        size, weight = size + 1, weight + samples[rows[size], WEIGHT]
    return size, weight


@jit_inline
def balance_classes(rows: Indices, samples: Floats) -> float:
    """Give each class the weight 1. Return the ratio of the extreme weights of the rows."""
    min_weight, max_weight = 1.0, 0.0
    while len(rows):
        size, class_weight = sum_leading_class(rows, samples)
        for row in rows[:size]:
            samples[row, WEIGHT] = weight = samples[row, WEIGHT] / class_weight
            min_weight, max_weight = min(min_weight, weight), max(max_weight, weight)
        rows = rows[size:]
    return max_weight / min_weight


@jit_inline
def store_proportions(proportions: Records, rows: Indices, samples: Floats, weight: float) -> int:
    """Write the fraction of `weight` that each class in `rows` has, and return the class count."""
    count = 0
    while len(rows):
        size, class_weight = sum_leading_class(rows, samples)
        proportion = proportions[count]
        proportion.label, proportion.fraction = samples[rows[0], TARGET], class_weight / weight
        rows, count = rows[size:], count + 1
    return count


@jit_inline
def initialize_node(node: Any, value: float, row_count: int) -> None:
    """Make `node`, which may hold an earlier tree's data, a leaf."""
    node.feature, node.value, node.row_count = LEAF, value, row_count
    node.left = node.proportion_count = node.category_set = node.first_proportion = 0
    node.threshold = node.gain = node.impurity_decrease = 0.0
    node.missing_left = node.is_categorical = False


@jit_inline
def select_right_bins(
    right_bins: BinSet, split: Split, bin_count: int, is_right_heavier: bool
) -> int:
    """Fill `right_bins` for a numeric split, and return the left child's last bin."""
    last_left_bin = (split.lower_bin + split.upper_bin - 1) >> 1
    if split.upper_bin == MISSING_BIN:
        last_left_bin = bin_count
    select_bins_from(right_bins, last_left_bin + 1)
    if is_right_heavier if split.missing == MISSING_ABSENT else split.missing == MISSING_RIGHT:
        toggle_bin(right_bins, MISSING_BIN)
    return last_left_bin
