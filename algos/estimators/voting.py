"""AdaBoost as a scikit-learn classifier."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier

from algos.adaboost import AdaBoostOptions, train_adaboost
from algos.arrays import Floats
from algos.errors import InputError
from algos.estimators.base import Seed, StagedClassifier, normalize_rows
from algos.estimators.forest import RandomForestClassifier
from algos.limits import MAX_DEPTH
from algos.trees.sorting import prepare_features
from algos.validation import validate_integer

# Pickles of release 0.1.0 look for the forest in this module.
__all__ = ["AdaBoostClassifier", "RandomForestClassifier"]


class AdaBoostClassifier(StagedClassifier):
    """AdaBoost by reweighting, for any number of classes.

    It draws no random numbers; `random_state` is accepted so that existing code runs unchanged.
    An `estimator` must be a `DecisionTreeClassifier`, and gives the depth and the criterion.
    """

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        max_depth: int | None = 2,
        splits: str = "histogram",
        random_state: Seed = 0,
        learning_rate: float = 1.0,
        estimator: DecisionTreeClassifier | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.splits = splits
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.estimator = estimator

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        if isinstance(self.n_estimators, BaseEstimator):
            message = "the first parameter is n_estimators; pass `estimator` or `max_depth` by name"
            raise InputError(message, "n_estimators")
        stages, parameters = [self._validate_n_estimators()], self._validate_tree_parameters()
        criterion = "entropy"
        if self.estimator is not None:
            parameters["depth"], criterion = _read_tree_template(self.estimator)
        data = self._encode_fit_input(X, y, sample_weight).drop_zero_weight_rows()
        options = AdaBoostOptions(
            learning_rate=self.learning_rate,
            sample_weight=data.sample_weight,
            criterion=criterion,
            missing_to_heavier=True,
        )
        features = prepare_features(data.X, self.splits)
        model = train_adaboost(features, data.y, None, stages, **parameters, options=options)
        self.model_ = replace(model, class_count=self.n_classes_)  # a class can have no weight
        self.estimators_ = self.model_.trees
        self.estimator_errors_ = self.model_.errors
        self.estimator_weights_ = self.model_.alphas
        self.feature_importances_ = self._sum_by_input_column(
            self.model_.importances(self._get_matrix_width())
        )
        return self

    def _compute_scores(self, X: Floats) -> Floats:
        return self._scale_votes(self.model_.compute_votes(X))

    def _iter_staged_scores(self, X: Floats) -> Iterator[Floats]:
        return map(self._scale_votes, self.model_.iter_staged_votes(X))

    def _scale_votes(self, votes: Floats) -> Floats:
        """scikit-learn's scale: 1 for a class with all the votes, and 0 for one with 1/K."""
        fractions = normalize_rows(votes).round(12)  # so that rounding cannot break a tie
        return (self.n_classes_ * fractions - 1) / (self.n_classes_ - 1)

    def _convert_to_probabilities(self, scores: Floats) -> Floats:
        return np.asarray(softmax(scores / (self.n_classes_ - 1), axis=1))


def _read_tree_template(tree: Any) -> tuple[int, str]:
    """Return the depth and the criterion of `tree`, whose other parameters must be defaults."""
    supported = {"max_depth", "criterion", "random_state"}
    if type(tree) is not DecisionTreeClassifier or any(
        tree.get_params()[name] != default
        for name, default in DecisionTreeClassifier().get_params().items()
        if name not in supported
    ):
        raise InputError(
            "estimator must be None or a DecisionTreeClassifier that sets only max_depth and "
            f"criterion; got {tree!r}",
            "estimator",
        )
    criterion = "entropy" if tree.criterion == "log_loss" else tree.criterion
    return validate_integer("max_depth", tree.max_depth, 1, MAX_DEPTH), criterion
