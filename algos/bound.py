"""Upper bounds on the training error of binary AdaBoost, and the margins of its training rows.

With y and h in {−1, 1}, the ensemble's score is F = Σ αh and a row's margin is yF / Σα.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algos.adaboost import AdaBoost
from algos.arrays import Floats, Ints
from algos.runtime.cancellation import raise_if_cancelled
from algos.trees.criteria import TOLERANCE

MARGIN_GRID = np.linspace(-1, 1, 201)  # the points at which the margins' CDF is evaluated


@dataclass(frozen=True, eq=False)
class ErrorBounds:
    """The bounds after each round. They are logarithms, because a long run underflows float64."""

    errors: Floats  # each tree's weighted error εₜ

    @property
    def edges(self) -> Floats:
        """γₜ = 1 − 2εₜ, or 0 if it is within rounding error of 0."""
        return np.where(self.errors < 0.5 - TOLERANCE, 1 - 2 * self.errors, 0.0)

    @property
    def gamma(self) -> float:
        """γ = min γₜ"""
        return float(self.edges.min())

    @property
    def log_product_bound(self) -> Floats:
        """ln ∏ Zₜ, for the normalisers Zₜ = 2√(εₜ(1 − εₜ))"""
        with np.errstate(divide="ignore"):  # a perfect tree has Zₜ = 0
            return np.cumsum(np.log(2 * np.sqrt(self.errors * (1 - self.errors))))

    @property
    def log_edge_bound(self) -> Floats:
        """−½ Σ γₜ²"""
        return -np.cumsum(self.edges**2) / 2

    @property
    def log_gamma_bound(self) -> Floats:
        """−γ²T/2"""
        return -(self.gamma**2) * np.arange(1.0, len(self.errors) + 1) / 2

    def compute_log_margin_bound(self, theta: float) -> Floats:
        """Return ln ∏ √((1 − γₜ)^(1−θ)·(1 + γₜ)^(1+θ)), a bound on the fraction of margins ≤ θ."""
        with np.errstate(divide="ignore"):
            log_minus, log_plus = np.log(2 * self.errors), np.log(2 * (1 - self.errors))
        return np.cumsum((1 - theta) * log_minus + (1 + theta) * log_plus) / 2


def compute_guaranteed_round(gamma: float, row_count: int) -> int | None:
    """Return the first T > 2 ln N / γ², from which the training error is 0, or None if γ = 0."""
    return math.floor(2 * math.log(row_count) / gamma**2) + 1 if gamma > 0 else None


@dataclass(frozen=True, eq=False)
class RoundStatistics:
    """Statistics of the ensemble on its training rows after one round."""

    train_error: float
    log_exponential_loss: float  # ln mean exp(−yF)
    min_margin: float
    fraction_below_theta: float  # of the rows, those with a margin ≤ θ
    margin_cdf: Floats  # at each point of MARGIN_GRID


def iter_round_statistics(
    model: AdaBoost, X: Floats, y: Ints, theta: float
) -> Iterator[RoundStatistics]:
    """Yield statistics that come from the votes, not the sample weights. `y` is 0 or 1."""
    signs, yF, alpha_sum = 2.0 * y - 1, np.zeros(len(y)), 0.0
    for tree, alpha in zip(model.trees, model.alphas.tolist(), strict=True):
        raise_if_cancelled()
        yh = signs * (2 * tree.predict(X) - 1)
        if math.isinf(alpha):  # a perfect tree alone determines the predictions
            margins, log_loss = yh, math.copysign(math.inf, -yh.min())
        else:
            yF += alpha * yh
            alpha_sum += alpha
            margins, log_loss = yF / (alpha_sum or 1), compute_log_mean_exp(-yF)
        yield RoundStatistics(
            train_error=float(np.mean(margins < TOLERANCE * signs)),  # a tie predicts class 0
            log_exponential_loss=log_loss,
            min_margin=float(margins.min()),
            fraction_below_theta=float(np.mean(margins <= theta)),
            margin_cdf=compute_margin_cdf(margins),
        )


def compute_log_mean_exp(values: Floats) -> float:
    maximum = float(values.max())
    return maximum + math.log(np.exp(values - maximum).mean())


def compute_margin_cdf(margins: Floats) -> Floats:
    """Return the fraction of `margins` that are at most each point of MARGIN_GRID."""
    points_per_unit = (len(MARGIN_GRID) - 1) / 2
    indices = np.ceil(margins * points_per_unit + (points_per_unit - TOLERANCE)).astype(np.intp)
    counts: Ints = np.bincount(indices, minlength=len(MARGIN_GRID)).cumsum()
    return counts / len(margins)


@dataclass(frozen=True, eq=False)
class BoostingHistory:
    """A model that was fitted to `row_count` rows, with the statistics of its first rounds."""

    model: AdaBoost
    row_count: int
    statistics: list[RoundStatistics]

    @property
    def bounds(self) -> ErrorBounds:
        return ErrorBounds(self.model.errors)

    @property
    def round_count(self) -> int:
        return len(self.statistics)

    @cached_property
    def train_errors(self) -> Floats:
        return np.array([statistics.train_error for statistics in self.statistics])

    @cached_property
    def min_margins(self) -> Floats:
        return np.array([statistics.min_margin for statistics in self.statistics])

    @property
    def first_zero_round(self) -> int | None:
        """The first round, counted from 1, with a training error of 0."""
        return int(self.train_errors.argmin()) + 1 if self.train_errors.min() == 0 else None

    @property
    def guaranteed_round(self) -> int | None:
        return compute_guaranteed_round(self.bounds.gamma, self.row_count)
