"""What the estimators share: validation, class labels, and predictions made from scores."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from algos.arrays import Floats
from algos.errors import InputError
from algos.estimators.inputs import ColumnEncoder, densify_matrix, fit_encoder, read_columns
from algos.limits import MAX_DEPTH, MAX_SEED, MAX_TREES
from algos.trees.grower import ALL_SPLIT_RULES
from algos.validation import (
    encode_labels,
    validate_choice,
    validate_integer,
    validate_magnitude,
    validate_matrix,
    validate_number,
)
from algos.weights import compute_balanced_class_weights, validate_sample_weight
from algos.workers import Threads, get_available_cpu_count

Seed = int | np.random.RandomState | None
Labels = NDArray[Any]

MATRIX_OPTIONS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
MAX_JOBS = 1024


class FitInput(NamedTuple):
    X: Floats
    y: NDArray[Any]
    sample_weight: Floats | None  # finite, non-negative and not all zero
    category_counts: tuple[int, ...]  # [column of X]: 0 unless it holds category codes

    def drop_zero_weight_rows(self) -> FitInput:
        """Remove the rows with the weight 0, which would otherwise affect bins and thresholds."""
        if self.sample_weight is None or (mask := self.sample_weight > 0).all():
            return self
        return FitInput(self.X[mask], self.y[mask], self.sample_weight[mask], self.category_counts)


def normalize_rows(values: Floats) -> Floats:
    """Scale the last axis to sum to 1. A row of zeros is unchanged."""
    totals = values.sum(axis=-1, keepdims=True)
    scaled: Floats = values / np.where(totals > 0, totals, 1)
    return scaled


class BaseEnsemble(BaseEstimator):  # type: ignore[misc]
    n_estimators: int
    max_depth: int | None
    splits: str
    random_state: Seed

    # Whether a categorical column becomes one column of codes instead of one-hot columns.
    _native_categories: ClassVar[bool] = False
    # The highest `max_depth`, which is also the meaning of `max_depth=None`. None is unlimited.
    _depth_limit: ClassVar[int | None] = MAX_DEPTH
    # For a pickle that lacks a parameter: its value then, if that is not today's default.
    _released_parameters: ClassVar[Mapping[str, Any]] = {}
    _encoder: ColumnEncoder | None = None  # None if the training columns were all numeric

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        super().__setstate__({**defaults, **self._released_parameters, **state})

    def _validate_n_estimators(self) -> int:
        return validate_integer("n_estimators", self.n_estimators, 1, MAX_TREES)

    def _validate_max_depth(self) -> int | None:
        if self.max_depth is None:
            return self._depth_limit
        return validate_integer("max_depth", self.max_depth, 1, self._depth_limit or 2**31 - 1)

    def _validate_tree_parameters(self) -> dict[str, Any]:
        return {
            "depth": self._validate_max_depth(),
            "splits": validate_choice("splits", self.splits, ALL_SPLIT_RULES),
        }

    def _resolve_seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**31))
        return validate_integer("random_state", self.random_state, 0, MAX_SEED)

    def _create_workers(self) -> Threads:
        """Interpret `n_jobs` as joblib does: None is 1, −1 is every CPU, and −2 is all but one."""
        count = 1 if self.n_jobs is None else self.n_jobs
        if validate_integer("n_jobs", count, -MAX_JOBS, MAX_JOBS) == 0:
            raise InputError("n_jobs must not be 0", "n_jobs")
        if count == -1:
            return Threads()  # it counts the CPUs only if it runs a task
        return Threads(count if count > 0 else max(1, get_available_cpu_count() + 1 + count))

    def _validate_fit_input(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> FitInput:
        X = densify_matrix(X) if issparse(X) else X
        selection = getattr(self, "categorical_features", "from_dtype")
        if encoded := fit_encoder(X, selection, one_hot=not self._native_categories):
            validate_data(self, X, y, skip_check_array=True)
            matrix, targets = check_X_y(encoded[1], y, estimator=self, **MATRIX_OPTIONS)
            self._encoder, category_counts = encoded[0], encoded[0].category_counts
        else:
            matrix, targets = validate_data(self, X, y, **MATRIX_OPTIONS)
            self._encoder, category_counts = None, (0,) * matrix.shape[1]
        validate_magnitude("X", validate_matrix(matrix))
        weights = validate_sample_weight(sample_weight, len(matrix))
        return FitInput(matrix, targets, weights, category_counts)

    def _validate_regression_input(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> FitInput:
        """Like `_validate_fit_input`, with `y` as finite float64."""
        data = self._validate_fit_input(X, y, sample_weight)
        targets = check_array(data.y, ensure_2d=False, dtype=np.float64, input_name="y")
        validate_magnitude("y", targets)
        return data._replace(y=targets)

    def _validate_predict_input(self, X: Any) -> Floats:
        # scikit-learn's validation takes far longer than the prediction of one row.
        if self._is_plain_matrix(X):
            matrix = X.astype(np.float64, copy=False)
        else:
            check_is_fitted(self)
            X = densify_matrix(X) if issparse(X) else X
            if self._encoder is None:
                return np.asarray(validate_data(self, X, reset=False, **MATRIX_OPTIONS))
            validate_data(self, X, reset=False, skip_check_array=True)
        if self._encoder is not None:
            matrix = self._encoder.encode(read_columns(X))
        if not len(matrix) or np.count_nonzero(np.isinf(matrix)):
            check_array(matrix, input_name="X", estimator=self, **MATRIX_OPTIONS)  # it raises
        return np.asarray(matrix)

    def _is_plain_matrix(self, X: Any) -> bool:
        """Return whether `X` is a numeric array with the unnamed columns of the training data."""
        attributes = vars(self)
        return (
            type(X) is np.ndarray
            and X.dtype.kind in "biuf"
            and X.shape[1:] == (attributes.get("n_features_in_"),)
            and "feature_names_in_" not in attributes
        )

    def _get_matrix_width(self) -> int:
        """Return the column count of the validated X, which one-hot encoding can increase."""
        return sum(self._encoder.widths) if self._encoder else int(self.n_features_in_)

    def _sum_by_input_column(self, importances: Floats) -> Floats:
        return self._encoder.sum_by_input_column(importances) if self._encoder else importances


class BaseClassifier(ClassifierMixin, BaseEnsemble):  # type: ignore[misc]
    """A subclass gives each row a score for each class, and the first highest score wins."""

    def _compute_scores(self, X: Floats) -> Floats:
        raise NotImplementedError

    def _convert_to_probabilities(self, scores: Floats) -> Floats:
        raise NotImplementedError

    def _encode_fit_input(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> FitInput:
        """Like `_validate_fit_input`, with `y` as class indices and `class_weight` applied."""
        data = self._validate_fit_input(X, y, sample_weight)
        check_classification_targets(data.y)
        class_indices, weights = encode_labels(data.y, len(data.X)), data.sample_weight
        self.classes_ = np.unique(data.y)
        self.n_classes_ = len(self.classes_)
        if (class_weights := self._compute_class_weights(class_indices, weights)) is not None:
            weights = class_weights[class_indices] * (1 if weights is None else weights)
            if not weights.any():
                raise InputError("class_weight gives every row the weight 0", "class_weight")
            validate_magnitude("class_weight times sample_weight", weights)
        return data._replace(y=class_indices, sample_weight=weights)

    def _compute_class_weights(self, y: NDArray[Any], weights: Floats | None) -> Floats | None:
        class_weight = getattr(self, "class_weight", None)
        if isinstance(class_weight, Mapping):
            factors = {k: validate_number("class_weight", w, 0) for k, w in class_weight.items()}
            return np.asarray(compute_class_weight(factors, classes=self.classes_, y=self.classes_))
        if class_weight is None:
            return None
        if not isinstance(class_weight, str) or class_weight != "balanced":
            message = f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}"
            raise InputError(message, "class_weight")
        return compute_balanced_class_weights(y, weights)

    def _select_labels(self, scores: Floats) -> Labels:
        labels: Labels = self.classes_[scores.argmax(axis=1)]
        return labels

    def predict(self, X: ArrayLike) -> Labels:
        return self._select_labels(self._compute_scores(self._validate_predict_input(X)))

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._convert_to_probabilities(self._compute_scores(self._validate_predict_input(X)))

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class StagedClassifier(BaseClassifier):
    """A classifier that grows round by round, and can predict after each."""

    def _iter_staged_scores(self, X: Floats) -> Iterator[Floats]:
        raise NotImplementedError

    def _convert_to_decisions(self, scores: Floats) -> Floats:
        return scores[:, 1] - scores[:, 0] if self.n_classes_ == 2 else scores

    def decision_function(self, X: ArrayLike) -> Floats:
        return self._convert_to_decisions(self._compute_scores(self._validate_predict_input(X)))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Floats]:
        return map(
            self._convert_to_decisions, self._iter_staged_scores(self._validate_predict_input(X))
        )

    def staged_predict(self, X: ArrayLike) -> Iterator[Labels]:
        return map(self._select_labels, self._iter_staged_scores(self._validate_predict_input(X)))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Floats]:
        return map(
            self._convert_to_probabilities,
            self._iter_staged_scores(self._validate_predict_input(X)),
        )

    def staged_score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        for labels in self.staged_predict(X):
            yield accuracy_score(y, labels, sample_weight=sample_weight)
