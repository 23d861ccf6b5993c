"""Fitted models: their interface, the additive ensemble of trees, and the weighted vote.

Compiled code stores votes as [class, row], which is fastest to update. Callers get [row, class].
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algos.arrays import Bytes, Floats, Ints
from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.runtime.jit import jit_entry_point, jit_inline
from algos.trees import Tree
from algos.trees.criteria import argmax_with_tolerance
from algos.trees.nodes import PackedTrees
from algos.trees.prediction import CLASS_OUTPUT, add_leaf_values
from algos.trees.tree import pack_trees
from algos.validation import convert_matrix, validate_integer
from algos.workers import Threads


class Model(Protocol):
    def predict(self, X: Floats, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """An additive model of trees: the form in which every ensemble predicts and is saved."""

    trees: PackedTrees
    outputs: NDArray[np.int64]  # [tree]: the output that it adds to, or CLASS_OUTPUT
    weights: Floats  # [tree]
    intercept: Floats  # [output]
    feature_count: int | None  # None if it is unknown

    def predict_raw(self, X: ArrayLike, threads: Threads | None = None) -> Floats:
        """Return the intercept plus the weighted sum of the trees, as [row, output]."""
        X = self._validate_input(X)
        totals = np.empty((len(X), len(self.intercept)))
        totals[:] = self.intercept
        add_leaf_values(self.trees, self.outputs, self.weights, X, totals, threads)
        return totals

    def iter_staged_raw(self, X: ArrayLike, trees_per_stage: int = 1) -> Iterator[Floats]:
        """Yield what `predict_raw` gives for the trees up to each stage."""
        X = self._validate_input(X)
        totals = np.tile(self.intercept, (len(X), 1))
        for start in range(0, self.trees.tree_count, trees_per_stage):
            stage = slice(start, start + trees_per_stage)
            trees = self.trees.get_range(stage.start, stage.stop)
            add_leaf_values(trees, self.outputs[stage], self.weights[stage], X, totals)
            yield totals.copy()

    def _validate_input(self, X: ArrayLike) -> Floats:
        X = convert_matrix(X, self.feature_count)
        if self.feature_count is None and X.shape[1] <= self.trees.nodes["feature"].max():
            raise InputError(f"X has {X.shape[1]} features; the model was fitted on more")
        return X


@dataclass(frozen=True, eq=False, kw_only=True)
class VotingEnsemble:
    trees: list[Tree]
    class_count: int
    feature_count: int | None  # None if it was pickled by release 0.1.0, which did not record it

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "classes" in state:  # pickled by release 0.1.0
            state.update(class_count=state.pop("classes"), feature_count=None)
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tree_ensemble"}

    @cached_property
    def tree_ensemble(self) -> TreeEnsemble:
        outputs, intercept = np.full(len(self.trees), CLASS_OUTPUT), np.zeros(self.class_count)
        weights = np.ascontiguousarray(self.get_tree_weights())
        return TreeEnsemble(pack_trees(self.trees), outputs, weights, intercept, self.feature_count)

    def get_tree_weights(self) -> Floats:
        return np.ones(len(self.trees))

    def compute_votes(self, X: ArrayLike) -> Floats:
        """Return the total weight of the trees that predict each class, as [row, class]."""
        return self.tree_ensemble.predict_raw(X)

    def predict(self, X: ArrayLike) -> Ints:
        """Return class indices."""
        return predict_from_votes(self.compute_votes(X).T).astype(np.intp)

    def importances(self, features: int) -> Floats:
        """Return the weighted mean over the trees of each feature's fraction of the gain."""
        weights = self.get_tree_weights()
        return compute_mean_importances(self.trees, weights, features, self.feature_count)


def compute_mean_importances(
    trees: list[Tree], weights: Floats, features: int, fitted_feature_count: int | None
) -> Floats:
    """Return the weighted mean over `trees` of each feature's fraction of the impurity decrease."""
    total = np.zeros(validate_integer("features", features, fitted_feature_count or 1, 2**31))
    for tree, weight in zip(trees, weights, strict=True):
        decreases = tree.importances(features)
        total += weight * decreases / (decreases.sum() or 1)
    return total / (total.sum() or 1)


def add_tree_votes(votes: Floats, tree: Tree, X: Floats, weight: float) -> None:
    raise_if_cancelled()
    votes[np.arange(len(X)), tree.predict(X).astype(np.intp)] += weight


def predict_from_votes(votes: Floats) -> Bytes:
    """Return each row's class with the most `votes[class, row]`, the lowest on a tie."""
    predictions = np.empty(votes.shape[1], np.uint8)
    _predict_from_votes(np.ascontiguousarray(votes), predictions)
    return predictions


@jit_entry_point
def _predict_from_votes(votes: Floats, predictions: Bytes) -> None:
    write_majority_classes(votes, predictions)


@jit_inline
def write_majority_classes(votes: Floats, predictions: Bytes) -> None:
    for row in range(len(predictions)):
        predictions[row] = argmax_with_tolerance(votes[:, row])


@jit_inline
def accumulate_votes(votes: Floats, predictions: Bytes, weight: float) -> None:
    for row in range(len(predictions)):
        votes[predictions[row], row] += weight
