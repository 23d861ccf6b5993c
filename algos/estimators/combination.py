"""Gradient combination with squared loss for regression, and logistic loss for classification."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, softmax
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from algos.arrays import Floats
from algos.combination import (
    LEARNERS,
    Combination,
    LogisticLoss,
    SquaredLoss,
    StepRule,
    combine,
    prepare_learner,
)
from algos.combination.line_search import MAX_SCORE_CHANGE, LineSearchLoss
from algos.estimators.base import BaseEnsemble, FitInput, Seed, StagedClassifier, normalize_rows
from algos.trees import Tree
from algos.validation import validate_choice, validate_number
from algos.weights import normalize_sample_weight

MAX_LEARNING_RATE = 2  # beyond twice the optimal step size, the squared loss increases


def _fit_intercept(loss: LineSearchLoss, y: Floats, weights: Floats | None) -> float:
    if isinstance(loss, LogisticLoss) and (y == y[0]).all():  # a class has no row with weight
        return float(y[0] * MAX_SCORE_CHANGE)
    return loss.fit_intercept(y, weights)


class GradientCombination(BaseEnsemble):
    """The step size is `learning_rate`, times the optimal step size if `line_search` is set.

    `verbose` has no effect; it is accepted so that code for scikit-learn runs unchanged.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.1,
        line_search: bool = True,
        learner: str = "tree",
        max_depth: int | None = 2,
        splits: str = "exact",
        init: str | None = None,
        random_state: Seed = 0,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.line_search = line_search
        self.learner = learner
        self.max_depth = max_depth
        self.splits = splits
        self.init = init
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, data: FitInput, targets: Sequence[Floats], loss: LineSearchLoss) -> Self:
        """Fit one model to each array of targets."""
        rounds, rule = self._validate_n_estimators(), self._create_step_rule()
        from_zero = validate_choice("init", self.init, (None, "zero")) == "zero"
        X, weights = data.X, normalize_sample_weight(data.sample_weight, len(data.X))
        learner = prepare_learner(
            X,
            validate_choice("learner", self.learner, LEARNERS),
            seed=self._resolve_seed(),
            sample_weight=weights,
            missing_to_heavier=True,
            **self._validate_tree_parameters(),
        )(None)
        models = []
        for y in targets:
            intercept = 0.0 if from_zero else _fit_intercept(loss, y, weights)
            steps = combine(
                y, loss, learner, rounds, rule, intercept=intercept, sample_weight=weights
            )
            models.append(Combination.of(steps, intercept))
        self.models_ = models
        return self

    def _create_step_rule(self) -> StepRule:
        rate = validate_number(
            "learning_rate", self.learning_rate, 0, MAX_LEARNING_RATE, include_minimum=False
        )
        return StepRule(rate, validate_choice("line_search", self.line_search, (True, False)))

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's fraction of the squared error that the trees' splits remove."""
        check_is_fitted(self)
        trees = [h for model in self.models_ for _, h in model.terms if isinstance(h, Tree)]
        if not trees:
            raise AttributeError("feature_importances_ needs learner='tree'")
        totals = np.sum([tree.importances(self._get_matrix_width()) for tree in trees], axis=0)
        return normalize_rows(self._sum_by_input_column(totals))


class GradientCombinationRegressor(RegressorMixin, GradientCombination):  # type: ignore[misc]
    """Gradient combination under squared loss."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data = self._validate_regression_input(X, y, sample_weight).drop_zero_weight_rows()
        return self._fit(data, [data.y], SquaredLoss())

    def predict(self, X: ArrayLike) -> Floats:
        matrix = self._validate_predict_input(X)
        return self.models_[0].predict(matrix)

    def staged_predict(self, X: ArrayLike) -> Iterator[Floats]:
        matrix = self._validate_predict_input(X)
        return self.models_[0].iter_staged_predictions(matrix)


class GradientCombinationClassifier(StagedClassifier, GradientCombination):
    """Gradient combination under logistic loss. Several classes are fitted one-vs-rest."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data = self._encode_fit_input(X, y, sample_weight).drop_zero_weight_rows()
        positives = [1] if self.n_classes_ == 2 else range(self.n_classes_)
        targets = [np.where(data.y == positive, 1.0, -1.0) for positive in positives]
        return self._fit(data, targets, LogisticLoss())

    def _compute_scores(self, X: Floats) -> Floats:
        return self._stack_class_scores([model.predict(X) for model in self.models_])

    def _iter_staged_scores(self, X: Floats) -> Iterator[Floats]:
        return map(
            self._stack_class_scores,
            zip(*(model.iter_staged_predictions(X) for model in self.models_), strict=True),
        )

    def _stack_class_scores(self, scores: Sequence[Floats]) -> Floats:
        """Return each class's log-odds against the rest."""
        return np.column_stack([-scores[0], scores[0]] if self.n_classes_ == 2 else scores)

    def _convert_to_decisions(self, scores: Floats) -> Floats:
        return scores[:, 1] if self.n_classes_ == 2 else scores

    def _convert_to_probabilities(self, scores: Floats) -> Floats:
        return np.asarray(softmax(log_expit(scores), axis=1))
