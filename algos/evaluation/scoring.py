"""The named metrics by which models are compared, and the curves behind them.

Predictions are [row, class] probabilities, or [row, 1] numbers. A metric that is undefined on the
given rows, such as the AUC of a single class, is NaN. The others equal scikit-learn's.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Bools, Floats

EPSILON = float(np.finfo(np.float64).eps)  # log loss clips probabilities to [ε, 1 − ε]


class MetricInfo(NamedTuple):
    label: str
    sign: int  # the factor that makes lower better
    minimum: float
    maximum: float


METRICS = frozendict(
    log_loss=MetricInfo("log loss", 1, 0, math.inf),
    error=MetricInfo("error", 1, 0, 1),
    balanced_error=MetricInfo("balanced error", 1, 0, 1),
    auc=MetricInfo("AUC", -1, 0, 1),
    average_precision=MetricInfo("average precision", -1, 0, 1),
    rmse=MetricInfo("RMSE", 1, 0, math.inf),
    mae=MetricInfo("MAE", 1, 0, math.inf),
    r2=MetricInfo("R²", -1, -math.inf, 1),
)
CLASSIFICATION_METRICS, REGRESSION_METRICS = tuple(METRICS)[:5], tuple(METRICS)[5:]


@dataclass(frozen=True, eq=False)
class Targets:
    """The true values against which predictions are scored."""

    y: NDArray[Any]  # [row]: class indices, or numbers if `class_count` is 0
    weights: Floats  # [row]
    class_count: int
    positive_class: int = 1  # of 2 classes

    @property
    def metric_names(self) -> tuple[str, ...]:
        return CLASSIFICATION_METRICS if self.class_count else REGRESSION_METRICS

    def select_rows(self, rows: NDArray[Any]) -> Targets:
        return Targets(self.y[rows], self.weights[rows], self.class_count, self.positive_class)

    def compute_loss(self, predictions: Floats) -> float:
        """Return the log loss or the RMSE."""
        if not self.class_count:
            return math.sqrt(self._compute_mean((self.y - predictions[:, 0]) ** 2))
        probabilities = predictions[np.arange(len(self.y)), self.y].clip(EPSILON, 1 - EPSILON)
        return -self._compute_mean(np.log(probabilities))

    def compute_scores(self, predictions: Floats) -> Floats:
        """Return the value of each of `metric_names`."""
        if not self.weights.any():
            return np.full(len(self.metric_names), np.nan)
        loss = self.compute_loss(predictions)
        if self.class_count:
            return np.array([loss, *self._score_classes(predictions)])
        variance = self._compute_mean((self.y - self._compute_mean(self.y)) ** 2)
        r2 = 1 - loss**2 / variance if variance and np.ptp(self.y[self.weights > 0]) else np.nan
        return np.array([loss, self._compute_mean(np.abs(self.y - predictions[:, 0])), r2])

    def _score_classes(self, probabilities: Floats) -> list[float]:
        is_wrong = probabilities.argmax(axis=1) != self.y
        totals = np.bincount(self.y, self.weights, self.class_count)
        present, error = np.flatnonzero(totals), self._compute_mean(is_wrong)
        if len(present) < 2:
            return [error, np.nan, np.nan, np.nan]
        wrong_totals = np.bincount(self.y, self.weights * is_wrong, self.class_count)
        # With more than 2 classes, each class that is present is scored against the rest.
        curves = (
            compute_ranking_curve(self.y == k, probabilities[:, k], self.weights)
            for k in ([self.positive_class] if self.class_count == 2 else present)
        )
        areas = np.mean([(curve.auc, curve.average_precision) for curve in curves], axis=0)
        return [error, float(np.mean(wrong_totals[present] / totals[present])), *areas]

    def _compute_mean(self, values: NDArray[Any]) -> float:
        total_weight = self.weights.sum()
        return float((values * self.weights).sum() / total_weight) if total_weight else math.nan


class RankingCurve(NamedTuple):
    """The ROC and precision–recall curves, with a point for each threshold in decreasing order."""

    false_positive_rate: Floats
    recall: Floats
    precision: Floats

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])


def compute_ranking_curve(is_positive: Bools, scores: Floats, weights: Floats) -> RankingCurve:
    """Both the positive and the negative rows must have some weight."""
    order = np.argsort(-scores)
    order = order[weights[order] > 0]
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)  # of runs of ties
    positives = np.cumsum((weights * is_positive)[order])[ends]
    negatives = np.cumsum((weights * ~is_positive)[order])[ends]
    precision = positives / (positives + negatives)
    return RankingCurve(
        np.append(0, negatives / negatives[-1]),
        np.append(0, positives / positives[-1]),
        np.append(precision[0], precision),
    )


def compute_calibration_curve(
    is_positive: Bools, probabilities: Floats, weights: Floats, bin_count: int = 10
) -> tuple[Floats, Floats]:
    """Return the mean probability and the positive fraction in each non-empty bin of [0, 1]."""
    bins = np.searchsorted(np.linspace(0, 1, bin_count + 1)[1:-1], probabilities)
    totals = np.bincount(bins, weights)
    predicted, observed = (
        np.bincount(bins, weights * values)[totals > 0] / totals[totals > 0]
        for values in (probabilities, is_positive)
    )
    return predicted, observed
