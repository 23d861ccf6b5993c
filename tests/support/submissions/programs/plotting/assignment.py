"""scikit-learn's stratified folds, nearest percentiles, a table with a column per size, a plot."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import StratifiedKFold

rng = np.random.default_rng(7)


def best_question(X, y, w, features):
    cuts = np.percentile(X[:, features], np.arange(10, 100, 10), axis=0, method="nearest")
    yes = (X[:, None, features] >= cuts).T.reshape(-1, len(y))
    table = np.array([[side @ (w * (y == c)) for c in (0, 1)] for side in (yes, ~yes)]) + 1e-30
    conditional = table / table.sum(1, keepdims=True)
    # plant gini: loss = (table * (1 - conditional)).sum((0, 1))
    loss = -(table * np.log2(conditional)).sum((0, 1))
    index = rng.choice(np.flatnonzero(loss <= loss.min() + 1e-12))
    return features[index // 9], cuts.T.ravel()[index]


def two_level_tree(X, y, w, Z, m):
    def pick():
        return rng.choice(13, m, replace=False)

    answer = np.zeros(len(Z))
    j, t = best_question(X, y, w, pick())
    for a, b in ((X[:, j] < t, Z[:, j] < t), (X[:, j] >= t, Z[:, j] >= t)):
        if a.any():
            i, u = best_question(X[a], y[a], w[a], pick())
            for compare in (np.less, np.greater_equal):
                leaf = a & compare(X[:, i], u)
                leaf = leaf if leaf.any() else a
                answer[b & compare(Z[:, i], u)] = np.average(y[leaf], weights=w[leaf]) > 0.5
    return answer


def boosted(X, y, Z, B):
    w, votes = np.full(len(y), 1 / len(y)), np.zeros(len(Z))
    for _ in range(B):
        h = two_level_tree(X, y, w, np.vstack([X, Z]), 13)
        wrong = h[: len(y)] != y
        e = w[wrong].sum() + 1e-10
        # plant unweighted-vote: votes += h[len(y) :] - 0.5
        votes += np.log((1 - e) / e) * (h[len(y) :] - 0.5)
        w = np.where(wrong, w / (2 * e), w / (2 - 2 * e))
    return votes > 0


def bagged(X, y, Z, M):
    # plant no-bootstrap: bags = [np.arange(len(y))] * 100
    bags = rng.integers(len(y), size=(100, len(y)))
    return np.mean([two_level_tree(X[b], y[b], np.ones(len(b)), Z, M) for b in bags], 0) > 0.5


def experiment(filename, method, sizes, k):
    data = np.genfromtxt(filename, delimiter=",", names=True)
    X = np.column_stack([data[name] for name in data.dtype.names[:13]])
    for p in (50, 75):
        y = data["MEDV"] >= np.percentile(data["MEDV"], p)
        print("=" * 20, f"Boston{p}", "=" * 20, "\nfold", *sizes, sep="\t")
        rows = []
        for train, test in StratifiedKFold(k, shuffle=True).split(X, y):
            wrong = np.array([method(X[train], y[train], X, size) != y for size in sizes])
            rows.append(100 * np.hstack([wrong[:, train].mean(1), wrong[:, test].mean(1)]))
        labels = [*range(1, k + 1), "mean", "sd"]
        for label, row in zip(labels, [*rows, np.mean(rows, 0), np.std(rows, 0)], strict=True):
            print(label, *(f"{value:.0f}%" for value in row), sep="\t")
        plt.plot(np.mean(rows, 0))
    plt.show()


def myABoost(filename, B, k):
    experiment(filename, boosted, list(B), k)


def myRForest(filename, M, k):
    experiment(filename, bagged, list(M), k)
