"""The random forests, with scikit-learn's parameters and defaults."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from algos.arrays import Floats
from algos.bagging import ForestParameters, RandomForest, fit_random_forest
from algos.errors import InputError
from algos.estimators.base import BaseClassifier, BaseEnsemble, FitInput, Seed, normalize_rows
from algos.forest import Forest
from algos.text import format_count
from algos.trees import Tree, sort_features
from algos.trees.binning import bin_features
from algos.validation import validate_choice

type Metric = Callable[[Any, Any], float]


class BaseForest(BaseEnsemble):
    model_: RandomForest | Forest  # a Forest only if it was pickled by release 0.1.0

    _depth_limit = None

    @property
    def _native_categories(self) -> bool:  # type: ignore[override]
        return self.splits == "histogram"

    @property
    def estimators_(self) -> list[Tree]:
        check_is_fitted(self)
        return self.model_.trees

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return self._sum_by_input_column(self.model_.importances(self._get_matrix_width()))

    def _fit_forest(
        self, data: FitInput, class_count: int, class_weight: str | None
    ) -> RandomForest:
        if isinstance(self.max_features, str):  # unlike `ForestParameters`, it has no "auto"
            validate_choice("max_features", self.max_features, (None, "sqrt", "log2"))
        parameters = ForestParameters(
            n_estimators=self.n_estimators,
            criterion=self.criterion,
            max_depth=self.max_depth,
            min_samples_split=self.min_samples_split,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            max_samples=self.max_samples,
            bootstrap=self.bootstrap,
            class_weight=class_weight,
            splits=self.splits,
            random_state=self._resolve_seed(),
        )
        uses_oob = callable(self.oob_score) or validate_choice(
            "oob_score", self.oob_score, (False, True)
        )
        if uses_oob and not self.bootstrap:
            raise InputError("`oob_score` requires `bootstrap=True`", "oob_score")
        # Free the last fit's trees before the memory for the new ones is checked.
        for name in ("model_", "oob_score_", "oob_prediction_", "oob_decision_function_"):
            self.__dict__.pop(name, None)
        threads = self._create_workers()
        self.model_ = forest = fit_random_forest(
            bin_features(data.X, data.category_counts, workers=threads)
            if self._native_categories
            else sort_features(data.X, threads),
            data.y,
            parameters,
            class_count=class_count,
            sample_weight=data.sample_weight,
            workers=threads,
        )
        return forest

    def _score_out_of_bag(
        self, forest: RandomForest, data: FitInput, is_classifier: bool
    ) -> Floats:
        """Set `oob_score_`, and return the out-of-bag predictions as [row, output]."""
        outputs = forest.predict_out_of_bag(data.X, self._create_workers())
        mask = ~np.isnan(outputs[:, 0])
        if not mask.all():
            warnings.warn(
                f"oob_score_ omits {format_count(int((~mask).sum()), 'row')} that every tree was "
                "fitted on, whose out-of-bag predictions are NaN; raise n_estimators",
                stacklevel=3,
            )
        default_metric = accuracy_score if is_classifier else r2_score
        metric = self.oob_score if callable(self.oob_score) else default_metric
        predictions = outputs.argmax(axis=1) if is_classifier else outputs[:, 0]
        self.oob_score_ = metric(data.y[mask], predictions[mask]) if mask.any() else np.nan
        return outputs

    def _compute_scores(self, X: Floats) -> Floats:
        model = self.model_
        ensemble = model.tree_ensemble if isinstance(model, Forest) else model.ensemble
        return ensemble.predict_raw(X, self._create_workers())

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)


class RandomForestClassifier(BaseForest, BaseClassifier):
    """Trees on bootstrap samples. Probabilities are the mean of the leaves' class proportions."""

    _released_parameters: ClassVar[Mapping[str, Any]] = {"criterion": "entropy"}

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        max_features: int | float | str | None = "sqrt",
        splits: str = "histogram",
        random_state: Seed = 0,
        n_jobs: int | None = None,
        criterion: str = "gini",
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        max_samples: int | float | None = None,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        categorical_features: Any = "from_dtype",
        class_weight: str | Mapping[Any, float] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_features = max_features
        self.splits = splits
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.criterion = criterion
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_samples = max_samples
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.categorical_features = categorical_features
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data = self._encode_fit_input(X, y, sample_weight)
        preset = self.class_weight if isinstance(self.class_weight, str) else None
        forest = self._fit_forest(data, self.n_classes_, preset)
        if self.oob_score:
            self.oob_decision_function_ = self._score_out_of_bag(forest, data, is_classifier=True)
        return self

    def _compute_class_weights(self, y: NDArray[Any], weights: Floats | None) -> Floats | None:
        if isinstance(self.class_weight, str):  # `fit_random_forest` applies these
            return None
        return super()._compute_class_weights(y, weights)

    def _convert_to_probabilities(self, scores: Floats) -> Floats:
        return normalize_rows(scores)


class RandomForestRegressor(RegressorMixin, BaseForest):  # type: ignore[misc]
    """Trees on bootstrap samples. The prediction is the mean of their leaves' values."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        max_features: int | float | str | None = 1.0,
        splits: str = "histogram",
        random_state: Seed = 0,
        n_jobs: int | None = None,
        criterion: str = "squared_error",
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        max_samples: int | float | None = None,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_features = max_features
        self.splits = splits
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.criterion = criterion
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_samples = max_samples
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.categorical_features = categorical_features

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data = self._validate_regression_input(X, y, sample_weight)
        forest = self._fit_forest(data, 0, None)
        if self.oob_score:
            self.oob_prediction_ = self._score_out_of_bag(forest, data, is_classifier=False)[:, 0]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return self._compute_scores(self._validate_predict_input(X))[:, 0]
