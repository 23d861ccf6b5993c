"""The arrays in which every grower stores its trees, and the meaning of a split."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Records
from algos.runtime.jit import jit_inline
from algos.trees.binning import MISSING_BIN, NUMERIC, BinnedFeatures

LEAF = -1
NODE = np.dtype(
    [
        ("feature", np.int32),  # the column of X, or LEAF
        ("left", np.int32),  # the index of the left child; the right child follows it
        ("threshold", np.float64),  # values up to it go left; infinity splits off missing values
        ("missing_left", np.bool_),
        ("is_categorical", np.bool_),
        ("proportion_count", np.uint8),  # of a leaf; 0 gives the class `value` the whole weight
        ("row_count", np.uint32),  # bootstrap copies included
        ("value", np.float64),  # the prediction: a class index or a mean
        ("gain", np.float64),  # in the unit of the split criterion
        ("impurity_decrease", np.float64),  # the gain on a scale that is common to all nodes
        ("category_set", np.uint32),  # of a categorical split: an index into `Tree.category_sets`
        ("first_proportion", np.uint32),  # of a leaf: an index into `Tree.proportions`
    ],
    align=True,
)
CATEGORY_SET = np.dtype(
    [
        ("right_bins", np.uint64, 4),  # a BinSet: see `get_category_bin`
        ("first_category", np.int32),
        ("unseen_right", np.bool_),  # the direction of a negative code
    ],
    align=True,
)
PROPORTION = np.dtype([("label", np.uint32), ("fraction", np.float64)], align=True)

BinSet = NDArray[np.uint64]  # 256 bits


class PackedTrees(NamedTuple):
    """Consecutive trees in shared arrays. The indices in a node count from its own tree's start."""

    nodes: Records
    category_sets: Records
    proportions: Records
    offsets: NDArray[np.int64]  # [tree + 1, 3]: where each tree starts in those three arrays

    @property
    def tree_count(self) -> int:
        return len(self.offsets) - 1

    def get_range(self, start: int, stop: int) -> PackedTrees:
        """Return a view of the trees from `start` up to `stop`."""
        first, last = self.offsets[start], self.offsets[stop]
        nodes, category_sets, proportions = (self[i][first[i] : last[i]] for i in range(3))
        return PackedTrees(
            nodes, category_sets, proportions, self.offsets[start : stop + 1] - first
        )


def allocate_trees(
    tree_count: int, node_count: int, category_set_count: int = 0, proportion_count: int = 0
) -> PackedTrees:
    """Return zeroed storage with these total capacities, for a grower to append to."""
    return PackedTrees(
        np.zeros(node_count, NODE),
        np.zeros(category_set_count, CATEGORY_SET),
        np.zeros(proportion_count, PROPORTION),
        np.zeros((tree_count + 1, 3), np.int64),
    )


def concatenate_trees(parts: Sequence[PackedTrees]) -> PackedTrees:
    """Return a copy of all `parts` in order. None of them may have unused capacity."""
    # NumPy copies a structured array field by field, but its bytes with one memcpy.
    nodes, category_sets, proportions = (
        np.concatenate([part[i].view(np.uint8) for part in parts]).view(dtype)
        for i, dtype in enumerate((NODE, CATEGORY_SET, PROPORTION))
    )
    sizes = [np.zeros((1, 3), np.int64), *(part.offsets[1:] - part.offsets[:-1] for part in parts)]
    return PackedTrees(nodes, category_sets, proportions, np.concatenate(sizes).cumsum(axis=0))


@jit_inline
def goes_right(value: float, threshold: float, missing_left: bool) -> bool:
    # Every comparison with NaN is false.
    return value > threshold if missing_left else not value <= threshold


@jit_inline
def contains_bin(bin_set: BinSet, bin_index: int) -> bool:
    index = np.uint64(bin_index)
    return bool((bin_set[index >> np.uint64(6)] >> (index & np.uint64(63))) & np.uint64(1))


@jit_inline
def toggle_bin(bin_set: BinSet, bin_index: int) -> None:
    bin_set[bin_index >> 6] ^= np.uint64(1) << np.uint64(bin_index & 63)


@jit_inline
def select_bins_from(bin_set: BinSet, first_bin: int) -> None:
    """Make `bin_set` hold the bins from `first_bin` up: 0 selects all, and 256 none."""
    for word in range(4):
        shift = max(first_bin - 64 * word, 0)
        bin_set[word] = ~np.uint64(0) << np.uint64(shift) if shift < 64 else np.uint64(0)


@jit_inline
def store_split(
    node: Any,
    features: BinnedFeatures,
    feature: int,
    last_left_bin: int,
    right_bins: BinSet,
    unseen_right: bool,
    category_sets: Records,
    category_set_count: int,
) -> int:
    """Express a split of bins in terms of X, and return the tree's new `category_set_count`.

    `last_left_bin` applies to a numeric feature, and `unseen_right` to a categorical one.
    """
    node.feature = features.columns[feature]
    node.missing_left = not contains_bin(right_bins, MISSING_BIN)
    node.is_categorical = features.first_categories[feature] != NUMERIC
    if not node.is_categorical:
        node.threshold = features.thresholds[feature, last_left_bin]
        return category_set_count
    node.threshold, node.category_set = 0.0, category_set_count
    categories = category_sets[category_set_count]
    categories.first_category = features.first_categories[feature]
    categories.unseen_right = unseen_right
    for word in range(4):
        categories.right_bins[word] = right_bins[word]
    return category_set_count + 1
