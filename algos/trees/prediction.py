"""Prediction with packed trees of any kind. Three kernels give identical results.

For small trees and many rows, the column kernel evaluates every split on a whole block of rows,
with vector instructions. Otherwise the queue kernel advances many (tree, row) pairs by one level
at a time. The pairs are independent, so the processor overlaps their memory accesses.
With enough rows, the tree kernel does the same for one tree at a time, in a compact copy of it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Floats, Records
from algos.runtime.cancellation import raise_if_cancelled
from algos.runtime.jit import jit_entry_point, jit_inline, jit_noinline
from algos.trees.binning import get_category_bin
from algos.trees.nodes import LEAF, PackedTrees, goes_right
from algos.workers import Threads

CLASS_OUTPUT = -1  # the tree's leaves hold a class, or class proportions
QUEUE_LENGTH = 1024
COLUMN_LENGTH = 128
MIN_COLUMN_ROWS = 24
MAX_COLUMN_NODES = 160  # for a tree, on average
TREE_BLOCK_ROWS = 1024
LEVELS_PER_PASS = 4  # between the removals of the rows that have reached a leaf
MAX_COPIED_NODES_PER_ROW = 8  # for a tree, on average
PAIRS_PER_TASK = 4_000_000  # about 0.05 s of work

QUEUE_ENTRY = np.dtype(
    [("node", np.uint32), ("root", np.uint32), ("row", np.uint32), ("tree", np.uint32)], align=True
)
# A leaf is its own left child. The threshold is infinity for a leaf, and NaN for categories.
COMPACT_NODE = np.dtype(
    [("threshold", np.float64), ("feature", np.uint32), ("left", np.uint32)], align=True
)


def add_leaf_values(
    trees: PackedTrees,
    outputs: NDArray[np.int64],
    weights: Floats,
    X: Floats,
    totals: Floats,
    threads: Threads | None = None,
) -> None:
    """Add each tree's predictions, times its weight, to column `outputs[tree]` of `totals`.

    The caller has checked that `X` has the columns that the trees split on.
    """

    def predict_rows(_: None, rows: slice) -> None:
        raise_if_cancelled()
        block = X[rows]
        if not block.flags.carray:  # other layouts would each be compiled separately
            block = block.copy()
        arguments = *trees, outputs, weights, block, totals[rows]
        has_small_trees = X.shape[1] <= len(trees.nodes) <= MAX_COLUMN_NODES * len(outputs)
        if has_small_trees and len(block) >= MIN_COLUMN_ROWS:
            columns = np.empty((X.shape[1], COLUMN_LENGTH))
            _predict_by_column(*arguments, columns, np.empty(COLUMN_LENGTH, np.int64))
        elif len(block) >= TREE_BLOCK_ROWS and (
            len(trees.nodes) <= MAX_COPIED_NODES_PER_ROW * len(block) * len(outputs)
        ):
            compact = np.empty(np.diff(trees.offsets[:, 0]).max(initial=0), COMPACT_NODE)
            _predict_by_tree(*arguments, compact, *np.empty((2, TREE_BLOCK_ROWS), np.uint32))
        else:
            queue, active = np.empty(QUEUE_LENGTH, QUEUE_ENTRY), np.empty(QUEUE_LENGTH, np.uint32)
            _predict_by_queue(*arguments, queue, active)

    size = max(1, min(PAIRS_PER_TASK // max(len(outputs), X.shape[1]), 65_536))
    tasks = [slice(start, start + size) for start in range(0, len(X), size)]
    if threads is None or len(tasks) < 2:
        for rows in tasks:
            predict_rows(None, rows)
    else:
        for _ in threads.completed(predict_rows, None, tasks):
            pass


@jit_entry_point
def _predict_by_queue(
    nodes: Records,
    category_sets: Records,
    proportions: Records,
    offsets: NDArray[np.int64],
    outputs: NDArray[np.int64],
    weights: Floats,
    X: Floats,
    totals: Floats,
    queue: Records,
    active: NDArray[np.uint32],
) -> None:
    block_size = min(len(X), len(queue))
    trees_per_block = len(queue) // block_size
    for first_tree in range(0, len(outputs), trees_per_block):
        for first_row in range(0, len(X), block_size):
            block, block_totals = X[first_row : first_row + block_size], totals[first_row:]
            size = active_count = 0
            for tree in range(first_tree, min(first_tree + trees_per_block, len(outputs))):
                root = offsets[tree, 0]
                for row in range(len(block)):
                    entry = queue[size]
                    entry.node = entry.root = root
                    entry.row, entry.tree = row, tree
                    active[active_count] = size
                    size, active_count = size + 1, active_count + (nodes[root].feature != LEAF)

            while active_count:
                remaining, next_count = active[:active_count], np.uint64(0)
                for i in range(len(remaining)):
                    index = remaining[i]
                    entry = queue[index]
                    node = nodes[entry.node]
                    value = block[entry.row, np.uint32(node.feature)]
                    is_right = (value > node.threshold) | (
                        np.isnan(value) & (not node.missing_left)
                    )
                    if node.is_categorical:
                        record = category_sets[offsets[entry.tree, 1] + node.category_set]
                        categories = _load_category_set(record)
                        is_right = _category_goes_right(categories, value, node.missing_left)
                    child = entry.node = np.uint32(entry.root + np.uint32(node.left) + is_right)
                    active[next_count] = index
                    next_count += np.uint64(nodes[child].feature != LEAF)
                active_count = int(np.int64(next_count))

            for i in range(size):
                entry = queue[i]
                tree, leaf = entry.tree, nodes[entry.node]
                arguments = proportions, offsets[tree, 2], outputs[tree], weights[tree]
                _add_leaf(leaf, *arguments, block_totals[entry.row])


@jit_entry_point
def _predict_by_tree(
    nodes: Records,
    category_sets: Records,
    proportions: Records,
    offsets: NDArray[np.int64],
    outputs: NDArray[np.int64],
    weights: Floats,
    X: Floats,
    totals: Floats,
    compact: Records,
    node_indices: NDArray[np.uint32],
    active: NDArray[np.uint32],
) -> None:
    for tree in range(len(outputs)):
        tree_nodes = nodes[offsets[tree, 0] : offsets[tree + 1, 0]]
        _copy_compact_nodes(tree_nodes, compact)
        sets = category_sets[offsets[tree, 1] :]
        arguments = proportions, offsets[tree, 2], outputs[tree], weights[tree]
        for first_row in range(0, len(X), len(active)):
            block, block_totals = X[first_row : first_row + len(active)], totals[first_row:]
            _find_leaves(compact, tree_nodes, sets, block, node_indices, active)
            for row in range(len(block)):
                _add_leaf(tree_nodes[node_indices[row]], *arguments, block_totals[row])


@jit_inline
def _copy_compact_nodes(nodes: Records, compact: Records) -> None:
    for index in range(len(nodes)):
        node, copy = nodes[index], compact[index]
        is_leaf, threshold = node.feature == LEAF, np.nan if node.is_categorical else node.threshold
        copy.threshold = np.inf if is_leaf else threshold
        copy.feature, copy.left = max(node.feature, 0), index if is_leaf else node.left


@jit_noinline  # inlined, its loop would run out of registers
def _find_leaves(
    compact: Records,
    nodes: Records,
    category_sets: Records,
    block: Floats,
    node_indices: NDArray[np.uint32],
    active: NDArray[np.uint32],
) -> None:
    """Write the leaf of each row of `block` to `node_indices`."""
    for row in range(len(block)):
        node_indices[row], active[row] = 0, row
    active = active[: len(block)]
    while len(active):
        last = np.uint64(len(active) - 1)
        for start in range(np.uint64(0), last + np.uint64(1), np.uint64(4)):
            # Four independent descents overlap their loads. The last group may repeat a row.
            a, b = active[start], active[min(start + np.uint64(1), last)]
            c, d = active[min(start + np.uint64(2), last)], active[min(start + np.uint64(3), last)]
            w, x, y, z = node_indices[a], node_indices[b], node_indices[c], node_indices[d]
            for _ in range(LEVELS_PER_PASS):
                w = _find_child(compact, nodes, category_sets, w, block[a])
                x = _find_child(compact, nodes, category_sets, x, block[b])
                y = _find_child(compact, nodes, category_sets, y, block[c])
                z = _find_child(compact, nodes, category_sets, z, block[d])
            node_indices[a], node_indices[b], node_indices[c], node_indices[d] = w, x, y, z
        # In the loop above, a store whose address depends on a node would stall the next loads.
        next_count = np.uint64(0)
        for i in range(len(active)):
            active[next_count] = active_row = active[i]
            index = node_indices[active_row]
            next_count += np.uint64(compact[index].left != index)
        active = active[:next_count]


@jit_inline
def _find_child(
    compact: Records, nodes: Records, category_sets: Records, node_index: int, values: Floats
) -> np.uint32:
    index = np.uint32(node_index)
    copy = compact[index]
    value, threshold = values[copy.feature], copy.threshold
    is_right = value > threshold
    if np.isnan(value) | np.isnan(threshold):
        node = nodes[index]
        is_right = (not node.missing_left) & (node.feature != LEAF)
        if np.isnan(threshold):
            categories = _load_category_set(category_sets[node.category_set])
            is_right = _category_goes_right(categories, value, node.missing_left)
    return np.uint32(copy.left + np.uint32(is_right))


@jit_entry_point
def _predict_by_column(
    nodes: Records,
    category_sets: Records,
    proportions: Records,
    offsets: NDArray[np.int64],
    outputs: NDArray[np.int64],
    weights: Floats,
    X: Floats,
    totals: Floats,
    columns: Floats,
    node_indices: NDArray[np.int64],
) -> None:
    for first_row in range(0, len(X), COLUMN_LENGTH):
        block, block_totals = X[first_row : first_row + COLUMN_LENGTH], totals[first_row:]
        for row in range(len(block)):
            for feature in range(len(columns)):
                columns[feature, row] = block[row, feature]
        current = node_indices[: len(block)]
        for tree in range(len(outputs)):
            for row in range(len(current)):
                current[row] = 0
            tree_nodes = nodes[offsets[tree, 0] : offsets[tree + 1, 0]]
            for index in range(len(tree_nodes)):  # a child comes after its parent
                node = tree_nodes[index]
                if node.feature != LEAF:
                    sets = category_sets[offsets[tree, 1] :]
                    _apply_split(node, index, sets, columns[node.feature], current)
            arguments = proportions, offsets[tree, 2], outputs[tree], weights[tree]
            for row in range(len(current)):
                _add_leaf(tree_nodes[np.uint64(current[row])], *arguments, block_totals[row])


@jit_inline
def _apply_split(
    node: Any, index: int, category_sets: Records, values: Floats, current: NDArray[np.int64]
) -> None:
    """Move the rows whose `current` node is `index` to its children."""
    step, threshold, missing_left = node.left - index, node.threshold, node.missing_left
    if not node.is_categorical:
        for row in range(len(current)):
            is_right = goes_right(values[row], threshold, missing_left)
            current[row] += (step + is_right) & -np.int64(current[row] == index)
        return
    categories = _load_category_set(category_sets[node.category_set])
    for row in range(len(current)):
        is_right = _category_goes_right(categories, values[row], missing_left)
        current[row] += (step + is_right) & -np.int64(current[row] == index)


@jit_inline
def _add_leaf(
    leaf: Any, proportions: Records, offset: int, output: int, weight: float, totals: Floats
) -> None:
    if output != CLASS_OUTPUT:
        totals[np.uint64(output)] += weight * leaf.value
    elif leaf.proportion_count == 0:
        totals[int(leaf.value)] += weight
    else:
        for proportion in proportions[offset + leaf.first_proportion :][: leaf.proportion_count]:
            totals[proportion.label] += weight * proportion.fraction


@jit_inline
def _load_category_set(record: Any) -> tuple[Any, int, bool]:
    bits = record.right_bins
    return (bits[0], bits[1], bits[2], bits[3]), record.first_category, record.unseen_right


@jit_inline
def _category_goes_right(
    categories: tuple[Any, int, bool], code: float, missing_left: bool
) -> bool:
    """Use selections in place of indexing and branches, so that a loop over rows is vectorised."""
    words, first_category, unseen_right = categories
    index = get_category_bin(code, first_category)
    low, high = words[0] if index < 64 else words[1], words[2] if index < 192 else words[3]
    is_right = bool(((low if index < 128 else high) >> np.uint64(index & 63)) & np.uint64(1))
    is_missing = np.isnan(code)
    return bool(
        (is_right & (code >= 0)) | (unseen_right & (code < 0)) | (is_missing & (not missing_left))
    )
