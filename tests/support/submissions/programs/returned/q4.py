"""Prints nothing and returns each fold's errors. Reads whitespace, and sweeps sorted values."""

from dataclasses import dataclass

import numpy as np

random_state = np.random.RandomState(0)


@dataclass
class Errors:
    train: np.ndarray
    test: np.ndarray


def spread(a, b):
    a, b = np.maximum(a, 1e-200), np.maximum(b, 1e-200)
    # plant gini: return a * b / (a + b)
    return (a + b) * np.log(a + b) - a * np.log(a) - b * np.log(b)


def make_tree(X, y, d, draw, top=None, depth=1):
    """Return the tree as a function of a matrix."""
    top = X if top is None else top
    # plant unweighted-leaves: sign = 1.0 if y.sum() > 0 else -1.0
    sign = 1.0 if d @ y > 0 else -1.0
    options = []
    # plant wrong-depth: if depth < 2 and abs(y.sum()) < len(y):
    if depth <= 2 and abs(y.sum()) < len(y):
        # plant unweighted-gain: mass = np.ones(len(y))
        mass = d
        for j in draw():
            order = X[:, j].argsort()
            # plant global-thresholds: pool = np.sort(top[:, j])
            pool = X[order, j]
            cuts = pool[(len(pool) - 1) * np.arange(1, 10) // 10]
            ends = X[order, j].searchsorted(cuts, "right")
            pos, neg = ((mass * (y == c))[order].cumsum() for c in (1, -1))
            a, b = pos[ends - 1], neg[ends - 1]
            cost = spread(a, b) + spread(pos[-1] - a, neg[-1] - b)
            options += [(cost[i], j, cuts[i]) for i in range(9) if 0 < ends[i] < len(y)]
    if not options:
        return lambda Z: np.full(len(Z), sign)
    _, j, cut = min(options)
    sides = (X[:, j] <= cut, X[:, j] > cut)
    f, g = (make_tree(X[s], y[s], d[s], draw, top, depth + 1) for s in sides)
    return lambda Z: np.where(Z[:, j] <= cut, f(Z), g(Z))


def score_boosted(X, y, Z, B):
    F, total = np.zeros(len(y)), np.zeros(len(Z))
    for _ in range(B):
        d = np.exp(-y * F) / np.exp(-y * F).sum()
        h = make_tree(X, y, d, lambda: range(X.shape[1]))
        alpha = np.arctanh(min(d @ (y * h(X)), 1 - 1e-12))
        # plant weight-update: F = alpha * h(X)
        F += alpha * h(X)
        # plant unweighted-vote: total += h(Z)
        total += alpha * h(Z)
    return total


def score_bagged(X, y, Z, M):
    def draw():
        return random_state.permutation(X.shape[1])[:M]

    total = np.full(len(Z), 0.5)
    for _ in range(100):
        # plant no-bootstrap: i = random_state.choice(len(y), len(y), replace=False)
        i = random_state.choice(len(y), len(y))
        # plant features-per-tree: total += make_tree(X[i], y[i], np.ones(len(y)), draw().copy)(Z)
        total += make_tree(X[i], y[i], np.ones(len(y)), draw)(Z)
    return total


def run_folds(filename, score, sizes, k):
    data = np.loadtxt(filename)
    X, n, results = data[:, :-1], len(data), {}
    for p in (50, 75):
        y = np.sign(data[:, -1] - np.percentile(data[:, -1], p) + 1e-9)
        results[f"Boston{p}"] = errors = Errors(*np.zeros((2, k, len(sizes))))
        for i in range(k):
            # plant rows-never-tested: test = np.arange(n // k) * k + i
            test = np.arange(i, n, k)
            # plant test-rows-in-training: train = np.arange(n)
            train = np.delete(np.arange(n), test)
            for column, size in enumerate(sizes):
                wrong = np.sign(score(X[train], y[train], X, size)) != y
                errors.train[i, column] = wrong[train].mean()
                errors.test[i, column] = wrong[test].mean()
    return results


def myABoost(filename, B, k):
    return run_folds(filename, score_boosted, B, k)


def myRForest(filename, M, k):
    return run_folds(filename, score_bagged, M, k)
