"""Least-squares regression trees, as the weak learner of gradient combination."""

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bools, Floats
from algos.runtime.cancellation import raise_if_cancelled
from algos.runtime.jit import jit_entry_point, resolve_overload
from algos.trees.criteria import SquaredError, create_squared_error_criterion
from algos.trees.grower import (
    TreeBatch,
    TreeGrower,
    create_grower,
    grow_into_batch,
    iter_batches,
    make_sample_counts,
    validate_depth,
)
from algos.trees.sorting import SortedFeatures
from algos.trees.tree import Tree
from algos.validation import validate_targets
from algos.weights import normalize_sample_weight


class RegressionTreeLearner:
    """Fits trees to successive targets on the rows in `train_mask`, or on all rows for None."""

    def __init__(
        self,
        features: SortedFeatures,
        train_mask: Bools | None = None,
        depth: int = 2,
        splits: str = "exact",
        sample_weight: ArrayLike | None = None,
        missing_to_heavier: bool = False,
    ) -> None:
        weights = normalize_sample_weight(sample_weight, len(features.X))
        counts = make_sample_counts(features, train_mask, weights)
        criterion, depth = create_squared_error_criterion(counts, weights), validate_depth(depth)
        self._grower = create_grower(
            features, criterion, depth, splits, missing_to_heavier=missing_to_heavier
        )
        _, self._batch = next(iter_batches(self._grower, 1))
        self._grow_tree = resolve_overload(
            _grow_regression_tree, self._grower, self._batch, np.empty(0)
        )

    def fit(self, targets: Floats) -> tuple[Tree, Floats]:
        """Return a tree and its predictions. Both arrays include the held-out rows."""
        predictions = np.empty(len(self._grower.features.X))
        self._grower.criterion.targets[:] = validate_targets(targets, len(predictions))
        self._grow_tree(self._grower, self._batch, predictions)
        raise_if_cancelled()
        return self._batch.copy_trees(1)[0], predictions


@jit_entry_point
def _grow_regression_tree(
    grower: TreeGrower[SquaredError], batch: TreeBatch, predictions: Floats
) -> None:
    grow_into_batch(grower, len(grower.features.values), batch, 0, predictions)
