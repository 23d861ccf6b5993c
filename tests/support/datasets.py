"""Boston, its reference results, and random tables with edge-case columns."""

import csv
from pathlib import Path

import numpy as np

from algos.tables import boston_path

EXPECTED_DIRECTORY = Path(__file__).parents[1] / "expected"
BOSTON = np.loadtxt(boston_path(), delimiter=",", skiprows=1)
FOLDS = np.loadtxt(EXPECTED_DIRECTORY / "folds.txt", dtype=int)


def load_boston(cut):
    return BOSTON[:, :-1], BOSTON[:, -1] >= np.percentile(BOSTON[:, -1], cut)


def read_expected(name):
    with (EXPECTED_DIRECTORY / name).open() as file:
        return list(csv.DictReader(file))


def make_edge_case_table(rng, rows):
    kinds = [
        lambda: rng.normal(size=rows),
        lambda: rng.normal(size=rows).round(1),
        lambda: rng.integers(0, rng.integers(2, 6), rows).astype(float),
        lambda: (rng.random(rows) < rng.choice([0.05, 0.5, 0.95])).astype(float),
        lambda: np.where(rng.random(rows) < 0.7, 0, rng.exponential(size=rows)),
        lambda: np.full(rows, 3.0),
        lambda: 1 + rng.integers(0, 4, rows) * np.finfo(float).eps,
        lambda: np.arange(rows, dtype=float),
    ]
    X = np.column_stack([kinds[kind]() for kind in rng.integers(0, len(kinds), rng.integers(1, 7))])
    if rng.random() < 0.4:
        X[rng.random(X.shape) < rng.choice([0, 0.05, 0.5, 1], X.shape[1])] = np.nan
    if rng.random() < 0.3:
        X = np.column_stack([X, X[:, 0]])  # every gain on the first column is a tie
    return X[rng.integers(0, rows, rows)] if rng.random() < 0.3 else X


def make_noisy_target(rng, X):
    filled = np.nan_to_num(X, nan=rng.normal())
    standard = (filled - filled.mean(axis=0)) / (filled.std(axis=0) + 1e-30)
    return standard @ rng.normal(size=X.shape[1]) + rng.choice([0.1, 1, 5]) * rng.normal(
        size=len(X)
    )


def make_noisy_labels(rng, X):
    classes = min(rng.choice([2, 2, 3, 7]), len(X))
    return make_noisy_target(rng, X).argsort().argsort() * classes // len(X)
