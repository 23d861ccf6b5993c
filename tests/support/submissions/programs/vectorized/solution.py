"""Vectorised, with `<`, labels 0/1 and α without the ½. No header; prints means in percent."""

import numpy as np

rng = np.random.default_rng(5525)
Q = np.arange(1, 10) / 10


def mass_times_impurity(positive, total):
    p = np.clip(positive / np.maximum(total, 1e-300), 1e-15, 1 - 1e-15)
    # plant gini: return total * p * (1 - p)
    return -total * (p * np.log(p) + (1 - p) * np.log(1 - p))


def fit_predict(X, y, w, rows, m):
    """Grow a tree level by level on `rows`, and return its prediction for every row of X."""
    node = np.zeros(len(X), int)
    columns = rng.permutation(13)[:m]
    # plant wrong-depth: for _ in range(1):
    for _ in range(2):
        children = 2 * node
        for index in np.unique(node[rows]):
            r = rows[node[rows] == index]
            # plant features-per-tree: pass
            columns = rng.permutation(13)[:m]
            # plant global-thresholds: cuts = np.quantile(X[rows][:, columns], Q, axis=0)
            cuts = np.quantile(X[r][:, columns], Q, axis=0)
            below = (X[r][:, None, columns] < cuts).reshape(len(r), -1)
            # plant unweighted-gain: u = np.ones(len(r))
            u = w[r]
            cost = sum(mass_times_impurity((u * y[r]) @ s, u @ s) for s in (below, ~below))
            cost[below.all(0) | ~below.any(0)] = np.inf
            if np.isfinite(cost.min()):
                q, j = divmod(cost.argmin(), m)
                children += (node == index) & (X[:, columns[j]] >= cuts[q, j])
        node = children
    # plant unweighted-leaves: margin = np.bincount(node[rows], 2 * y[rows] - 1, 8)
    margin = np.bincount(node[rows], w[rows] * (2 * y[rows] - 1), 8)
    return (margin[node] > 0).astype(int)


def boost(X, y, train, B):
    w, score = np.ones(len(y)), np.zeros(len(y))
    for _ in range(B):
        h = fit_predict(X, y, w, train, 13)
        error = np.average((h != y)[train], weights=w[train])
        alpha = np.log((1 - error + 1e-12) / (error + 1e-12))
        # plant unweighted-vote: score += 2 * h - 1
        score += alpha * (2 * h - 1)
        # plant weight-update: w = w * np.exp(-alpha * (2 * h - 1) * (2 * y - 1))
        w = w * np.exp(alpha * (h != y))
    return score > 0


def bag(X, y, train, M):
    # plant no-bootstrap: samples = [rng.permutation(train) for _ in range(100)]
    samples = rng.choice(train, (100, len(train)))
    return sum(fit_predict(X, y, np.ones(len(y)), rows, M) for rows in samples) > 50


def evaluate(filename, learner, size, k):
    table = np.genfromtxt(filename, delimiter=",")
    X, n = table[:, :-1], len(table)
    for name, cut in (("Boston50", 0.5), ("Boston75", 0.75)):
        y = (table[:, -1] > np.quantile(table[:, -1], cut)).astype(int)
        # plant rows-never-tested: fold = rng.permutation(n) // (n // k)
        fold = rng.permutation(n) % k
        rates = np.zeros((k, 2))
        for f in range(k):
            # plant test-rows-in-training: wrong = learner(X, y, np.arange(n), size) != y
            wrong = learner(X, y, np.flatnonzero(fold != f), size) != y
            rates[f] = wrong[fold != f].mean(), wrong[fold == f].mean()
        mean, std = rates.mean(0), rates.std(0, ddof=1)
        print(f"{name} | {size} | {mean[0]:.1%}±{std[0]:.1%} | {mean[1]:.1%}±{std[1]:.1%}")


def myABoost(filename, B, k):
    evaluate(filename, boost, B, k)


def myRForest(filename, M, k):
    evaluate(filename, bag, M, k)
