"""Metrics of predictions, and the summaries that are computed from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algos.arrays import Floats, Ints
from algos.evaluation.folds import Fold


class Metric(Protocol):
    @property
    def value_count(self) -> int: ...

    def __call__(self, y: NDArray[Any], predictions: NDArray[Any], fold: Fold) -> ArrayLike:
        """Return [value, TRAIN or TEST, stage] scores, given [stage, row, …] predictions."""
        ...


@dataclass(frozen=True)
class MeanLoss:
    """The metric that is the mean over rows of `loss(y, predictions)`, which makes a new array."""

    loss: Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]
    value_count = 1

    def __call__(
        self, y: NDArray[Any], predictions: NDArray[Any], fold: Fold
    ) -> tuple[Floats, Floats]:
        losses = self.loss(y, predictions)
        test = losses.take(fold.test_rows, axis=1).sum(axis=1) / len(fold.test_rows)
        losses *= fold.train_mask
        return losses.sum(axis=1) / np.count_nonzero(fold.train_mask), test


def _compute_squared_errors(y: Floats, predictions: Floats) -> Floats:
    return np.asarray((y - predictions) ** 2)


def _compare_signs(y: Floats, scores: Floats) -> NDArray[Any]:
    return np.asarray((scores > 0) != (y > 0))


ERROR_RATE = MeanLoss(np.not_equal)  # of class indices
SIGN_ERROR_RATE = MeanLoss(_compare_signs)  # of real-valued scores, for y = ±1
MEAN_SQUARED_ERROR = MeanLoss(_compute_squared_errors)


def compute_rmse(y: Floats | Sequence[float], predictions: Floats | Sequence[float]) -> float:
    """Return ‖y − predictions‖/√n, without overflow or underflow."""
    return math.dist(y, predictions) / math.sqrt(len(y))


def compute_confusion_matrix(y: Ints, predictions: Ints, class_count: int) -> Ints:
    """Return row counts as [actual class, predicted class]."""
    cells = y.astype(np.intp) * class_count + predictions
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def apply_one_standard_error_rule(scores: Floats) -> tuple[int, float]:
    """Return the first stage within one standard error of the lowest mean, and that error.

    `scores` is [fold, stage], with the stages in order of increasing complexity.
    """
    means = scores.mean(axis=0)
    standard_error = float(scores[:, means.argmin()].std(ddof=1) / np.sqrt(len(scores)))
    return int(np.argmax(means <= means.min() + standard_error)), standard_error
