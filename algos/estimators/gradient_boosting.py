"""Histogram gradient boosting, with the interface of scikit-learn's estimators of these names."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from algos.arrays import Floats
from algos.estimators.base import (
    BaseEnsemble,
    FitInput,
    Labels,
    Seed,
    StagedClassifier,
    normalize_rows,
)
from algos.gradient_boosting import (
    BoostingParameters,
    convert_to_probabilities,
    fit_gradient_boosting,
)
from algos.trees.binning import MAX_BINS, bin_features
from algos.trees.nodes import LEAF
from algos.validation import validate_choice

DEFAULTS = BoostingParameters()


class BaseHistGradientBoosting(BaseEnsemble):
    _native_categories = True

    def _store_parameters(self, parameters: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, parameters[name])

    def _fit(self, data: FitInput, class_count: int) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(BoostingParameters)}
        values["random_state"] = self._resolve_seed()
        if class_count:
            validate_choice("loss", values.pop("loss"), ("log_loss",))
        parameters, threads = BoostingParameters(**values), self._create_workers()
        X, y, weights, category_counts = data.drop_zero_weight_rows()
        features = bin_features(X, category_counts, self.max_bins, threads)
        self.model_ = fit_gradient_boosting(
            features, y, parameters, class_count=class_count, sample_weight=weights, threads=threads
        )
        self.n_iter_ = self.model_.round_count
        self.n_trees_per_iteration_ = len(self.model_.ensemble.intercept)
        self.do_early_stopping_ = len(self.model_.validation_losses) > 0
        self.validation_score_ = -self.model_.validation_losses
        self.is_categorical_ = np.array(category_counts) > 0 if any(category_counts) else None
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's fraction of the total gain of the splits."""
        check_is_fitted(self)
        nodes = self.model_.ensemble.trees.nodes
        splits = nodes[nodes["feature"] != LEAF]
        gains = np.bincount(splits["feature"], splits["gain"], self.n_features_in_)
        return normalize_rows(gains.astype(np.float64))

    def _compute_scores(self, X: Floats) -> Floats:
        return self.model_.ensemble.predict_raw(X, self._create_workers() if len(X) > 1 else None)

    def _iter_staged_scores(self, X: Floats) -> Iterator[Floats]:
        return self.model_.ensemble.iter_staged_raw(X, self.n_trees_per_iteration_)


class HistGradientBoostingRegressor(RegressorMixin, BaseHistGradientBoosting):  # type: ignore[misc]
    """Second-order boosting of trees under squared or absolute error."""

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        learning_rate: float | str = DEFAULTS.learning_rate,
        max_iter: int | str = DEFAULTS.max_iter,
        max_leaf_nodes: int | str | None = DEFAULTS.max_leaf_nodes,
        max_depth: int | None = DEFAULTS.max_depth,
        min_samples_leaf: int | str = DEFAULTS.min_samples_leaf,
        l2_regularization: float = DEFAULTS.l2_regularization,
        max_features: float | str = DEFAULTS.max_features,
        subsample: float = DEFAULTS.subsample,
        max_bins: int = MAX_BINS,
        categorical_features: Any = "from_dtype",
        early_stopping: bool | str = DEFAULTS.early_stopping,
        validation_fraction: float | int = DEFAULTS.validation_fraction,
        n_iter_no_change: int = DEFAULTS.n_iter_no_change,
        tol: float = DEFAULTS.tol,
        random_state: Seed = DEFAULTS.random_state,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        return self._fit(self._validate_regression_input(X, y, sample_weight), class_count=0)

    def predict(self, X: ArrayLike) -> Floats:
        return self._compute_scores(self._validate_predict_input(X))[:, 0]

    def staged_predict(self, X: ArrayLike) -> Iterator[Floats]:
        return (raw[:, 0] for raw in self._iter_staged_scores(self._validate_predict_input(X)))


class HistGradientBoostingClassifier(BaseHistGradientBoosting, StagedClassifier):
    """Second-order boosting of trees under log loss, with a softmax for more than two classes."""

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float | str = DEFAULTS.learning_rate,
        max_iter: int | str = DEFAULTS.max_iter,
        max_leaf_nodes: int | str | None = DEFAULTS.max_leaf_nodes,
        max_depth: int | None = DEFAULTS.max_depth,
        min_samples_leaf: int | str = DEFAULTS.min_samples_leaf,
        l2_regularization: float = DEFAULTS.l2_regularization,
        max_features: float | str = DEFAULTS.max_features,
        subsample: float = DEFAULTS.subsample,
        max_bins: int = MAX_BINS,
        categorical_features: Any = "from_dtype",
        early_stopping: bool | str = DEFAULTS.early_stopping,
        validation_fraction: float | int = DEFAULTS.validation_fraction,
        n_iter_no_change: int = DEFAULTS.n_iter_no_change,
        tol: float = DEFAULTS.tol,
        random_state: Seed = DEFAULTS.random_state,
        n_jobs: int | None = -1,
        verbose: int = 0,
        class_weight: Mapping[Any, float] | str | None = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data = self._encode_fit_input(X, y, sample_weight)
        return self._fit(data, self.n_classes_)

    def _convert_to_probabilities(self, scores: Floats) -> Floats:
        return convert_to_probabilities(scores)

    def _convert_to_decisions(self, scores: Floats) -> Floats:
        return scores[:, 0] if self.n_classes_ == 2 else scores

    def _select_labels(self, scores: Floats) -> Labels:
        indices = (
            (scores[:, 0] > 0).astype(np.intp) if self.n_classes_ == 2 else scores.argmax(axis=1)
        )
        return np.asarray(self.classes_[indices])
