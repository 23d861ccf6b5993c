"""Weak learners: each fits a model h to the pseudo-residuals of its training rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.neural_network import MLPRegressor

from algos.arrays import Bools, Floats, Ints
from algos.errors import InputError
from algos.limits import MAX_DEPTH, MAX_SEED
from algos.models import Model
from algos.runtime.cancellation import raise_if_cancelled
from algos.trees import RegressionTreeLearner, SortedFeatures
from algos.trees.grower import ALL_SPLIT_RULES
from algos.trees.sorting import prepare_features
from algos.validation import (
    convert_matrix,
    validate_choice,
    validate_integer,
    validate_magnitude,
    validate_matrix,
    validate_targets,
)
from algos.weights import normalize_sample_weight, select_train_rows

LEARNERS = ("tree", "line", "network")

HIDDEN_UNIT_COUNT = 16
MAX_MLP_ITERATIONS = 30
MAX_MLP_TRAIN_ROWS = 2000  # an MLP's fit cannot be cancelled, so it must be short
ROWS_PER_BATCH = 50_000
# No training row has a z-score this large. A new row can, and would then overflow.
MAX_Z_SCORE = 1e4
# A line that explains a smaller fraction of Σr² is rounding error, and is replaced by h = 0.
MIN_EXPLAINED_FRACTION = 1e-20


class Learner(Protocol):
    def fit(self, targets: Floats, /) -> tuple[Model, Floats]:
        """Return a model and its predictions. Both arrays include the held-out rows."""
        ...


# Takes the mask of the training rows, or None for all rows.
type LearnerFactory = Callable[[Bools | None], Learner]


def prepare_learner(
    table: ArrayLike | SortedFeatures,
    kind: str = "tree",
    *,
    depth: int = 2,
    splits: str = "exact",
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    missing_to_heavier: bool = False,
) -> LearnerFactory:
    """Do the preprocessing that all folds share, and return a factory of learners of `kind`.

    With `missing_to_heavier`, a missing value that a tree's node never saw goes to the child with
    more weight instead of the right child.
    """
    kind = validate_choice("kind", kind, LEARNERS)
    depth = validate_integer("depth", depth, 1, MAX_DEPTH)
    splits = validate_choice("splits", splits, ALL_SPLIT_RULES)
    seed = validate_integer("seed", seed, 0, MAX_SEED)
    if kind == "tree":
        features = table if isinstance(table, SortedFeatures) else prepare_features(table, splits)
        return partial(
            RegressionTreeLearner,
            features,
            depth=depth,
            splits=splits,
            sample_weight=sample_weight,
            missing_to_heavier=missing_to_heavier,
        )
    if isinstance(table, SortedFeatures):
        X = table.X
    else:
        validate_magnitude("X", X := validate_matrix(table))
    if kind == "line":
        return partial(LinearLearner, X, sample_weight=sample_weight)
    return partial(MLPLearner, X, sample_weight=sample_weight, seed=seed)


@dataclass(frozen=True)
class Scaling:
    """The z-score of one feature. It is 0 for a missing value and for a constant feature."""

    feature: int
    minimum: float = 0.0  # subtracted first, so that a large offset loses no precision
    mean: float = 0.0  # of x − minimum
    std: float = np.inf
    squared_norm: float = np.inf  # Σwz² over the training rows: the weight of those with a value

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The fields of release 0.1.0.
        renamed = {"low": "minimum", "deviation": "std", "size": "squared_norm"}
        vars(self).update({renamed.get(name, name): value for name, value in state.items()})

    @classmethod
    def fit(cls, X: Floats, feature: int, train_rows: Ints, weights: Floats | None) -> Scaling:
        """Return the scaling of the training rows. `weights` has one element for each of them."""
        raise_if_cancelled()
        x = X[train_rows, feature]
        weights = None if weights is None else weights[~np.isnan(x)]
        x = x[~np.isnan(x)]
        if len(x) == 0 or (span := np.ptp(x)) == 0:
            return cls(feature)
        normalized = (x - x.min()) / span  # in [0, 1], so that the variance cannot underflow
        mean, total_weight = np.average(normalized, weights=weights, returned=True)
        std = np.sqrt(np.average((normalized - mean) ** 2, weights=weights))
        return cls(feature, x.min(), span * mean, span * std, total_weight)

    def transform(self, X: Floats) -> Floats:
        raise_if_cancelled()
        with np.errstate(all="ignore"):
            z = (X[:, self.feature] - self.minimum - self.mean) / self.std
        z[np.isnan(z)] = 0
        return z.clip(-MAX_Z_SCORE, MAX_Z_SCORE)


def standardize_features(X: Floats, scalings: Sequence[Scaling]) -> Floats:
    Z = np.empty(X.shape, order="F")
    for scaling in scalings:
        Z[:, scaling.feature] = scaling.transform(X)
    return Z


class StandardizingLearner:
    """The base of learners that fit z-scores, whose statistics come from the training rows."""

    def __init__(
        self, X: Floats, train_mask: Bools | None, sample_weight: ArrayLike | None = None
    ) -> None:
        weights = normalize_sample_weight(sample_weight, len(X))
        self.train_rows = np.flatnonzero(select_train_rows(train_mask, weights, len(X)))
        self.train_weights = None if weights is None else weights[self.train_rows]
        self.scalings = [
            Scaling.fit(X, feature, self.train_rows, self.train_weights)
            for feature in range(X.shape[1])
        ]
        self.Z = standardize_features(X, self.scalings)


@dataclass(frozen=True)
class Line:
    """h = intercept + slope·z, for the z-score of one feature."""

    scaling: Scaling
    intercept: float
    slope: float

    def predict(self, X: ArrayLike) -> Floats:
        X = convert_matrix(X)
        if X.shape[1] < (required_count := self.scaling.feature + 1):
            raise InputError(f"X must have at least {required_count} features; got {X.shape[1]}")
        return self.intercept + self.slope * self.scaling.transform(X)


class LinearLearner(StandardizingLearner):
    """Componentwise least squares: a line on the one feature that most reduces Σ(r − h)²."""

    def fit(self, targets: Floats) -> tuple[Line, Floats]:
        r = validate_targets(targets, len(self.Z))[self.train_rows]
        weights = np.ones(len(r)) if self.train_weights is None else self.train_weights
        intercept = float(np.average(r, weights=self.train_weights))
        centered = np.zeros(len(self.Z))
        centered[self.train_rows] = weights * (r - intercept)

        # A feature's slope is Σwzr / Σwz², and it reduces the squared error by (Σwzr)² / Σwz².
        products = np.einsum("ij,i->j", self.Z, centered)
        slopes = products / [scaling.squared_norm for scaling in self.scalings]
        gains = slopes * products
        feature = int(gains.argmax())

        line = Line(self.scalings[feature], intercept, float(slopes[feature]))
        explained = weights.sum() * intercept**2 + gains[feature]
        if explained <= MIN_EXPLAINED_FRACTION * np.sum(weights * r**2):
            line = Line(line.scaling, 0.0, 0.0)
        return line, line.intercept + line.slope * self.Z[:, feature]


@dataclass(frozen=True, eq=False)
class Network:
    """h = scale·regressor(z), for the z-scores of all features."""

    scalings: Sequence[Scaling]
    regressor: Any
    scale: float

    def predict(self, X: ArrayLike) -> Floats:
        X = convert_matrix(X, len(self.scalings))
        return self.predict_standardized(standardize_features(X, self.scalings))

    def predict_standardized(self, Z: Floats) -> Floats:
        h = np.empty(len(Z))
        for start in range(0, len(Z), ROWS_PER_BATCH):
            raise_if_cancelled()
            batch = slice(start, start + ROWS_PER_BATCH)
            h[batch] = self.regressor.predict(Z[batch])
        return self.scale * h


class MLPLearner(StandardizingLearner):
    """A small multilayer perceptron. It stops before convergence, so its best α is not 1."""

    def __init__(
        self,
        X: Floats,
        train_mask: Bools | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        seed: int = 0,
    ) -> None:
        try:
            self.create_regressor = partial(
                MLPRegressor,
                hidden_layer_sizes=(HIDDEN_UNIT_COUNT,),
                activation="tanh",
                solver="lbfgs",
                max_iter=MAX_MLP_ITERATIONS,
            )
        except ImportError as error:
            message = f"the network learner requires scikit-learn: {error}"
            raise InputError(message, "learner") from None
        super().__init__(X, train_mask, sample_weight)
        # The iteration limit is intentional. `catch_warnings` is narrower, but not thread-safe.
        warnings.filterwarnings("ignore", "lbfgs failed", module=r"sklearn\.neural_network")
        self.rng = np.random.default_rng(seed)

    def fit(self, targets: Floats) -> tuple[Network, Floats]:
        targets = validate_targets(targets, len(self.Z))
        sample_size = min(len(self.train_rows), MAX_MLP_TRAIN_ROWS)
        sample = self.rng.choice(len(self.train_rows), sample_size, replace=False)
        rows, weights = self.train_rows[sample], self.train_weights
        if weights is not None:
            weights = weights[sample] / weights[sample].mean()  # the L2 penalty assumes a mean of 1
        scale = float(np.sqrt(np.average(targets[rows] ** 2, weights=weights)))
        regressor = self.create_regressor(random_state=self.rng.integers(2**32))
        regressor.fit(self.Z[rows], targets[rows] / (scale or 1), sample_weight=weights)
        network = Network(self.scalings, regressor, scale)
        return network, network.predict_standardized(self.Z)
