"""Simulated competitions. Their targets are known, and the algorithms see only an oracle."""

from dataclasses import dataclass

import numpy as np

from algos.arrays import Floats
from algos.blending.leaderboard import Leaderboard, query_all
from algos.blending.oracle import Oracle
from algos.evaluation.metrics import compute_rmse
from algos.tables import Source, load_dataset


@dataclass(frozen=True, eq=False)
class Competition:
    names: tuple[str, ...]  # of the K hypotheses
    H: Floats  # predictions, shape (n, K)
    y: Floats  # targets, shape (n,)

    def split_rows(self, private_fraction: float, seed: int) -> tuple[Competition, Competition]:
        """Return a random partition into public and private rows, in that order."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        private_rows, public_rows = np.split(order, [round(private_fraction * len(order))])
        return (
            Competition(self.names, self.H[public_rows], self.y[public_rows]),
            Competition(self.names, self.H[private_rows], self.y[private_rows]),
        )

    def build_leaderboard(self, decimals: int | None = None) -> Leaderboard:
        return query_all(Oracle(self.y, decimals), self.H)

    def score_blend(self, weights: Floats) -> float:
        """Return the exact rMSE of the blend H·`weights`."""
        return compute_rmse(self.y.tolist(), (self.H @ weights).tolist())

    def score_hypothesis(self, index: int) -> float:
        """Return the exact rMSE of column `index` of H."""
        return compute_rmse(self.y.tolist(), self.H[:, index].tolist())

    def find_best_hypothesis(self) -> int:
        """Return the column of H with the lowest exact rMSE. Rounded scores may tie with it."""
        return min(range(self.H.shape[1]), key=self.score_hypothesis)


def make_search_instance(n: int, T: int, seed: int) -> Competition:
    """Return n small integer targets, each predicted correctly by exactly one of T hypotheses."""
    rng = np.random.default_rng(seed)
    y = rng.integers(1, 10, n).astype(float)
    H = y[:, None] + rng.choice([-3, -2, -1, 1, 2, 3], (n, T))
    H[np.arange(n), rng.integers(T, size=n)] = y
    return Competition(tuple(f"h{t + 1}" for t in range(T)), H, y)


def make_boston_competition(K: int, seed: int) -> Competition:
    """Fit K regressors on a random half of Boston, and return their predictions for the rest."""
    boston = load_dataset(Source())
    assert boston.target is not None
    rng = np.random.default_rng(seed)
    train_rows, test_rows = np.array_split(rng.permutation(len(boston.X)), 2)
    mean, deviation = boston.X[train_rows].mean(axis=0), boston.X[train_rows].std(axis=0)
    standardized = (boston.X - mean) / deviation
    X, y, X_test = standardized[train_rows], boston.target[train_rows], standardized[test_rows]

    rm, lstat = ([boston.feature_names.index(name)] for name in ("RM", "LSTAT"))
    predictions = {
        "linear": _predict_linear(X, y, X_test),
        "5-NN": _predict_nearest_neighbors(X, y, X_test, 5),
        "line on RM": _predict_linear(X[:, rm], y, X_test[:, rm]),
        "line on LSTAT": _predict_linear(X[:, lstat], y, X_test[:, lstat]),
        # Nearly collinear with "linear", which makes the Gram matrix ill-conditioned.
        "ridge": _predict_linear(X, y, X_test, ridge=5),
        "1-NN": _predict_nearest_neighbors(X, y, X_test, 1),
        "20-NN": _predict_nearest_neighbors(X, y, X_test, 20),
        "the mean": np.full(len(X_test), y.mean()),
    }
    while len(predictions) < K:
        features = np.sort(rng.choice(X.shape[1], 3, replace=False))
        name = "5-NN on " + ",".join(str(j + 1) for j in features)
        predictions[name] = _predict_nearest_neighbors(X[:, features], y, X_test[:, features], 5)
    H = np.column_stack(list(predictions.values()))
    return Competition(tuple(predictions)[:K], H[:, :K], boston.target[test_rows])


def _predict_linear(X: Floats, y: Floats, X_test: Floats, ridge: float = 0.0) -> Floats:
    """Return the predictions of ridge regression. The columns of `X` must have mean 0."""
    coefficients = np.linalg.solve(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ y)
    return X_test @ coefficients + float(y.mean())


def _predict_nearest_neighbors(X: Floats, y: Floats, X_test: Floats, k: int) -> Floats:
    """Return the mean target of the `k` rows of `X` nearest to each row of `X_test`."""
    squared_distances = sum((a[:, None] - b) ** 2 for a, b in zip(X_test.T, X.T, strict=True))
    neighbors = np.argsort(squared_distances, axis=1, kind="stable")[:, :k]
    predictions: Floats = y[neighbors].mean(axis=1)
    return predictions
