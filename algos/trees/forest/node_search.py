"""The choice of a node's split among randomly drawn columns."""

from typing import NamedTuple

import numpy as np

from algos.arrays import Bools, Bytes, Indices, Ints
from algos.runtime.cancellation import get_current_token
from algos.runtime.jit import jit_inline
from algos.trees.binning import NUMERIC, BinnedFeatures
from algos.trees.forest.binary_features import (
    BinaryFeatures,
    create_binary_features,
    is_summed,
    search_binary,
)
from algos.trees.forest.criterion import (
    BIN_COUNT,
    Criterion,
    NodeBuffers,
    NodeSummary,
    create_node_buffers,
)
from algos.trees.forest.splitting import (
    MAX_PAIRWISE_ROWS,
    MISSING_ABSENT,
    NO_GAIN,
    SearchBuffers,
    Split,
    complete_split,
    compute_gain_bound,
    create_search_buffers,
    prepare_pairwise_search,
    search_histogram,
    search_pairwise,
)
from algos.trees.nodes import LEAF
from algos.trees.sampling import Seeds, advance_rng, draw_integer_below

MAX_BOUNDED_ROWS = 12
# The pairwise search is in single precision, which is too coarse for weights that differ more.
MAX_PAIRWISE_WEIGHT_RATIO = 256
GAIN_TOLERANCE = 1e-6  # the search stops at a split within this fraction of the highest gain


class TreeSettings(NamedTuple):
    class_count: int  # 0 for regression
    max_features: int
    max_depth: int
    min_samples_split: int  # at least 2 × min_samples_leaf
    min_samples_leaf: int
    balance_classes: bool  # give each class the same weight in each tree's sample


class NodeSearch(NamedTuple):
    first_features: Ints  # [column + 1]: a column with many categories has several features
    bin_counts: Bytes  # [feature]
    categorical_mask: Bools  # [feature]
    max_features: int
    min_samples_leaf: int
    max_pairwise_rows: int
    max_bounded_rows: int  # in a node this small, some feature is likely to reach the gain bound
    has_similar_weights: Bools  # one element, for the current tree
    rng_state: Seeds  # one element
    columns: Indices  # a permutation, whose prefix is the node's draw
    constant_ends: Indices  # [feature]: it is constant in the nodes that start before this
    cancelled: Bytes  # one element: the buffer of the cancellation token
    node: NodeBuffers
    buffers: SearchBuffers
    binary: BinaryFeatures


def create_node_search(
    features: BinnedFeatures,
    criterion: str,
    settings: TreeSettings,
    row_count: int,
    uses_counts: bool,
) -> NodeSearch:
    return NodeSearch(
        first_features=np.searchsorted(features.columns, np.arange(features.column_count + 1)),
        bin_counts=features.bin_counts,
        categorical_mask=features.first_categories != NUMERIC,
        max_features=settings.max_features,
        min_samples_leaf=settings.min_samples_leaf,
        max_pairwise_rows=MAX_PAIRWISE_ROWS if criterion in ("gini", "squared_error") else 0,
        max_bounded_rows=0
        if settings.class_count
        else min(settings.max_features, MAX_BOUNDED_ROWS),
        has_similar_weights=np.empty(1, np.bool_),
        rng_state=np.empty(1, np.uint64),
        columns=np.empty(features.column_count, np.uint32),
        constant_ends=np.empty(len(features.bins), np.uint32),
        cancelled=np.frombuffer(get_current_token().buffer, np.uint8),
        node=create_node_buffers(settings.class_count, row_count),
        buffers=create_search_buffers(),
        binary=create_binary_features(
            features, settings.max_features, uses_counts and settings.min_samples_leaf == 1
        ),
    )


@jit_inline
def reset_node_search(search: NodeSearch, state: np.uint64, weight_ratio: float) -> None:
    """Start a tree, whose largest weight is `weight_ratio` times its smallest."""
    search.rng_state[0] = state
    search.has_similar_weights[0] = weight_ratio <= MAX_PAIRWISE_WEIGHT_RATIO
    for column in range(len(search.columns)):
        search.columns[column] = column
    for feature in range(len(search.constant_ends)):
        search.constant_ends[feature] = 0


@jit_inline
def search_node(
    search: NodeSearch,
    criterion: Criterion,
    summary: NodeSummary,
    bins: Bytes,
    rows: Indices,
    start: int,
    level: int,
) -> tuple[int, Split]:
    """Return the best feature, or LEAF, and its split.

    `rows` begins at `start` in the tree's rows, `level` nodes are on the stack, and nodes must come
    in depth-first order. As in scikit-learn, columns are drawn beyond `max_features` only while all
    of them are constant.
    """
    node, lanes, min_leaf = search.node, search.buffers.lanes, search.min_samples_leaf
    is_pairwise = len(rows) <= search.max_pairwise_rows and search.has_similar_weights[0]
    max_gain = summary.max_gain
    if is_pairwise:
        prepare_pairwise_search(lanes, node.pairs[: len(rows)])
        if 2 < len(rows) <= search.max_bounded_rows:
            max_gain = compute_gain_bound(lanes, node, summary, len(rows))

    best, best_feature, has_varying_feature = Split(NO_GAIN, 0, 0, MISSING_ABSENT, 0.0), LEAF, False
    for drawn_count in range(len(search.columns)):
        search.rng_state[0] = advance_rng(search.rng_state[0])
        column = draw_column(search.columns, drawn_count, search.rng_state[0])
        for feature in range(search.first_features[column], search.first_features[column + 1]):
            index, previous_gain = np.uint64(feature), best.gain
            if start < search.constant_ends[index]:
                continue
            if is_summed(search.binary, level, index):
                best, varies = search_binary(search.binary, level, index, node, summary, best)
            elif is_pairwise and not search.categorical_mask[index]:
                best, varies = search_pairwise(
                    lanes, node, summary, rows, bins[index], min_leaf, best
                )
            else:
                best, varies = search_histogram(
                    criterion,
                    search.buffers,
                    node,
                    summary,
                    rows,
                    bins[index],
                    search.bin_counts[index],
                    search.categorical_mask[index],
                    min_leaf,
                    best,
                )
            best_feature = feature if best.gain > previous_gain else best_feature
            has_varying_feature |= varies
            search.constant_ends[index] = 0 if varies else start + len(rows)
        is_complete = has_varying_feature and drawn_count + 1 >= search.max_features
        if is_complete or best.gain >= max_gain * (1 - GAIN_TOLERANCE) or search.cancelled[0]:
            break
    if best.upper_bin == BIN_COUNT:
        best = complete_split(best, rows, bins[best_feature], node.pairs)
    return best_feature, best


@jit_inline
def draw_column(columns: Indices, drawn_count: int, state: np.uint64) -> int:
    """Run one step of a Fisher–Yates shuffle. The random order also breaks ties between columns."""
    index = np.uint64(drawn_count) + draw_integer_below(state, len(columns) - drawn_count)
    column = columns[index]
    columns[index], columns[drawn_count] = columns[drawn_count], column
    return int(column)
