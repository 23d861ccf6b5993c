"""Seeded tables of many shapes, with a target that no single split explains."""

import numpy as np


def make_table(rows, features=20, kind="normal", classes=2):
    """X, and a class for each row."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features))
    if kind == "ties":
        X = X.round()
    if kind == "one-hot":
        X = np.eye(10)[rng.integers(0, 10, (rows, features // 10))].reshape(rows, features)
    target = make_regression_target(X)
    if kind == "missing":
        X[rng.random(X.shape) < 0.2] = np.nan
    cuts = np.quantile(target, np.arange(1, classes) / classes)
    return X, np.digitize(target, cuts).astype(np.uint8)


def make_regression_target(X):
    rng = np.random.default_rng(1)
    weights = rng.normal(size=X.shape[1]) * 0.97 ** np.arange(X.shape[1])
    signal = X @ weights + 2 * X[:, 0] * X[:, 1] + 2 * np.sin(2 * X[:, 2])
    return signal + 0.3 * signal.std() * rng.normal(size=len(X))
