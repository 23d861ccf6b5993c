"""Random forests: trees on bootstrap samples, with a new feature subset at every node."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bools, Bytes, Floats, Indices, Ints
from algos.errors import InputError
from algos.evaluation.cross_validation import PredictionCallback
from algos.evaluation.folds import Fold
from algos.limits import MAX_SEED, MAX_TREES
from algos.models import VotingEnsemble, accumulate_votes, predict_from_votes
from algos.runtime.cancellation import raise_if_cancelled
from algos.runtime.jit import jit_entry_point
from algos.trees import SortedFeatures, Tree
from algos.trees.criteria import (
    CLASS_CRITERIA,
    create_class_criterion,
    create_squared_error_criterion,
)
from algos.trees.grower import (
    TreeBatch,
    TreeGrower,
    create_grower,
    grow_into_batch,
    grow_one_tree,
    iter_batches,
    make_sample_counts,
    validate_depth,
)
from algos.trees.nodes import PROPORTION, PackedTrees
from algos.trees.sampling import Seeds, draw_bootstrap, generate_tree_seeds
from algos.trees.sorting import prepare_features
from algos.trees.tree import pack_trees
from algos.validation import (
    encode_labels,
    validate_choice,
    validate_counts,
    validate_integer,
    validate_targets,
)
from algos.weights import normalize_sample_weight
from algos.workers import Threads, Workers

TREES_PER_TASK = 10
# On a smaller table, one forest is too little work for a task, so a task takes every M of a fold.
MIN_CELLS_PER_FOREST_TASK = 200_000


class ForestState(NamedTuple):
    """The grower and the training rows, shared by all forests that are fitted on one fold."""

    grower: TreeGrower[Any]
    train_rows: Indices
    tree_predictions: Bytes  # [row], of the last tree


@jit_entry_point
def _grow_trees(state: ForestState, M: int, seeds: Seeds, votes: Floats, batch: TreeBatch) -> None:
    grower, train_rows, h = state
    _, weights, counts = grower.criterion.samples
    for t in range(len(seeds)):
        # 1. Draw a bootstrap sample. A row's weight is the number of times that it was drawn.
        grower.sampler.rng_state[0] = seeds[t]
        draw_bootstrap(grower.sampler.rng_state, train_rows, counts)
        for row in range(len(counts)):
            weights[row] = counts[row]

        # 2. Grow a tree h, choosing each split among M random features.
        grow_into_batch(grower, M, batch, t, h)

        # 3. Each tree has one vote.
        accumulate_votes(votes, h, 1.0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Forest(VotingEnsemble):
    """Trees with one vote each."""


def create_forest_state(
    features: SortedFeatures, y: Ints, train_mask: Bools | None, depth: int, splits: str
) -> ForestState:
    counts = make_sample_counts(features, train_mask)
    criterion = create_class_criterion("entropy", y, counts)
    grower = create_grower(features, criterion, validate_depth(depth), splits)
    return ForestState(grower, np.flatnonzero(counts).astype(np.uint32), np.empty_like(counts))


def grow_forest(
    state: ForestState, M: int, seeds: Seeds, keep_trees: bool = True
) -> tuple[Forest, Bytes]:
    """Return a forest with one tree for each seed, and its prediction for every row."""
    feature_count, row_count = state.grower.features.values.shape
    M = validate_integer("features", M, 1, feature_count)
    votes = np.zeros((state.grower.criterion.channel_count, row_count))
    trees: list[Tree] = []
    for span, batch in iter_batches(state.grower, len(seeds)):
        _grow_trees(state, M, seeds[span], votes, batch)
        raise_if_cancelled()
        if keep_trees:
            trees += batch.copy_trees(len(batch.node_counts))
    forest = Forest(trees=trees, class_count=len(votes), feature_count=feature_count)
    return forest, predict_from_votes(votes)


def fit_forest(
    X: ArrayLike,
    y: ArrayLike,
    trees: int = 100,
    features: int | None = None,
    depth: int = 2,
    splits: str = "deciles",
    seed: int = 0,
    workers: Workers | None = None,
) -> Forest:
    """Fit a forest to all rows, drawing `features` features at each node. None is bagging."""
    trees = validate_integer("trees", trees, 1, MAX_TREES)
    seed = validate_integer("seed", seed, 0, MAX_SEED)
    sorted_features = prepare_features(X, splits, workers)
    feature_count, row_count = sorted_features.values.shape
    M = feature_count if features is None else features
    M = validate_integer("features", M, 1, feature_count)
    seeds = generate_tree_seeds(trees, (seed, M))
    starts = range(0, trees, TREES_PER_TASK)
    shared = (sorted_features, encode_labels(y, row_count), M, seeds, depth, splits)
    parts = dict((workers or Threads()).completed(_grow_part, shared, starts))
    return replace(parts[0], trees=[tree for start in starts for tree in parts[start].trees])


def _grow_part(shared: tuple[SortedFeatures, Ints, int, Seeds, int, str], start: int) -> Forest:
    features, y, M, seeds, depth, splits = shared
    state = create_forest_state(features, y, None, depth, splits)
    return grow_forest(state, M, seeds[start : start + TREES_PER_TASK])[0]


def grow_threshold_trees(
    features: SortedFeatures,
    y: Ints | Floats,
    counts_by_tree: Iterable[Bytes],
    sample_weight: Floats | None,
    seeds: Seeds,
    *,
    criterion: str,
    class_count: int,
    splits: str,
    max_features: int,
    max_depth: int | None,
    min_samples_split: int,
    min_samples_leaf: int,
) -> PackedTrees:
    """Grow an estimator's trees, one for each seed and array of bootstrap counts.

    A row's weight is its count times its `sample_weight`. Impure leaves hold class proportions,
    and a missing value that a node never saw goes to the heavier child. The two minimum sizes
    count distinct rows, as in scikit-learn. If either is raised, so do deciles and `row_count`.
    """
    validate_choice("criterion", criterion, (*CLASS_CRITERIA, "squared_error"))
    max_features = validate_integer("max_features", max_features, 1, len(features.values))
    sample_weight = normalize_sample_weight(sample_weight, len(features.X))
    train_counts = make_sample_counts(features, None, sample_weight)
    counts, row_count = train_counts.copy(), len(train_counts)
    row_weights = 1.0 if sample_weight is None else sample_weight
    counts_copies = min_samples_split <= 2 and min_samples_leaf <= 1
    split_criterion: Any
    if criterion in CLASS_CRITERIA:
        if y.shape != counts.shape or not 0 <= y.min() <= y.max() < class_count:
            raise InputError(f"y must have {row_count:,} class indices below {class_count}")
        split_criterion = create_class_criterion(criterion, y.astype(np.uint8), counts)
        weights, proportions = split_criterion.samples.amounts, np.zeros(row_count, PROPORTION)
    else:
        weights, proportions = np.empty(row_count), None
        is_weighted = sample_weight is not None or not counts_copies
        split_criterion = create_squared_error_criterion(counts, weights if is_weighted else None)
        split_criterion.targets[:] = validate_targets(y, row_count)
    grower = create_grower(
        features,
        split_criterion,
        max_depth,
        splits,
        min_samples_split=min_samples_split,
        min_samples_leaf=min_samples_leaf,
        missing_to_heavier=True,
    )
    trees = []
    for seed, tree_counts in zip(seeds, counts_by_tree, strict=True):
        counts[:] = tree_counts * train_counts
        if not counts.any():  # every drawn row has the weight 0
            counts[:] = train_counts
        weights[:], grower.sampler.rng_state[0] = counts * row_weights, seed
        if not counts_copies:
            counts[:] = counts > 0
        nodes = grower.buffers.nodes[: grow_one_tree(grower, max_features, proportions)]
        raise_if_cancelled()
        tree = Tree(nodes.copy())
        if proportions is not None:
            tree = replace(tree, proportions=proportions[: nodes["proportion_count"].sum()].copy())
        trees.append(tree)
        nodes.view(np.uint8).fill(0)  # a leaf does not overwrite the fields of a split
    return pack_trees(trees)


@dataclass(frozen=True, eq=False)
class ForestSpec:
    """A forest for cross-validation. Its stages are values of M, the features drawn at a node."""

    features: SortedFeatures
    stages: Sequence[int]
    trees: int = 100
    depth: int = 2
    splits: str = "deciles"
    seed: int = 0

    def __post_init__(self) -> None:
        validate_counts("features", self.stages, len(self.features.values))
        validate_integer("trees", self.trees, 1, MAX_TREES)
        validate_integer("seed", self.seed, 0, MAX_SEED)

    def get_task_slices(self) -> list[slice]:
        if self.features.values.size < MIN_CELLS_PER_FOREST_TASK:
            return [slice(None)]
        return [slice(index, index + 1) for index in range(len(self.stages))]

    def create_state(self, y: Ints, fold: Fold) -> ForestState:
        return create_forest_state(self.features, y, fold.train_mask, self.depth, self.splits)

    def generate_seeds(self, fold: Fold, M: int) -> Seeds:
        return generate_tree_seeds(self.trees, (self.seed, fold.fold_index, M))

    def fit(self, y: Ints, fold: Fold, stage: int) -> Forest:
        return grow_forest(self.create_state(y, fold), stage, self.generate_seeds(fold, stage))[0]

    def fit_predict(
        self, y: Ints, fold: Fold, stages: Sequence[int], callback: PredictionCallback
    ) -> None:
        state = self.create_state(y, fold)
        for M in stages:
            _, predictions = grow_forest(state, M, self.generate_seeds(fold, M), keep_trees=False)
            callback(predictions[np.newaxis])
