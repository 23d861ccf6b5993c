"""Heap-ordered trees and a hand-written percentile. Returns test means for every B up to B."""

import numpy as np

state = np.random.RandomState(3)


def cut_points(columns):
    ordered = np.sort(columns, axis=0)
    position = np.linspace(0.1, 0.9, 9) * (len(ordered) - 1)
    below = position.astype(int)
    above = np.minimum(below + 1, len(ordered) - 1)
    fraction = (position - below)[:, None]
    return ordered[below] * (1 - fraction) + ordered[above] * fraction


def negentropy(mass):
    return mass * np.log(mass + 1e-300)


def classify(X, y, w, m):
    """Rows with zero weight are not trained on, but get a prediction."""
    heap = np.ones(len(y), int)
    # plant wrong-depth: for node in range(1, 8):
    for node in range(1, 4):
        here = np.flatnonzero((heap == node) & (w > 0))
        go_right = False
        if len(set(y[here])) == 2:
            features = np.sort(state.choice(13, m, replace=False))
            sample = np.repeat(here, np.ceil(w[here]).astype(int))
            tests = (X[:, None, features] > cut_points(X[sample][:, features])).reshape(len(y), -1)
            gain = 0
            for side in (tests[here], ~tests[here]):
                plus, minus = ((w * (y == c))[here] @ side for c in (1, -1))
                gain += negentropy(plus) + negentropy(minus) - negentropy(plus + minus)
            go_right = tests[:, gain.argmax()]
        heap = np.where(heap == node, 2 * node + go_right, heap)
    # plant unweighted-leaves: return np.where(np.bincount(heap, (w > 0) * y)[heap] < 0, -1, 1)
    return np.where(np.bincount(heap, w * y)[heap] < 0, -1, 1)


def staged_boosting(X, y, train, B):
    w, margin = train / train.sum(), 0
    for _ in range(B):
        h = classify(X, y, w, 13)
        error = w @ (h != y)
        alpha = np.log((1 - error) / error) / 2
        margin = margin + alpha * h
        yield np.sign(margin)
        # plant weight-update: w = w * np.exp(alpha * y * h)
        w = w * np.exp(-alpha * y * h)
        w = w / w.sum()


def staged_forest(X, y, train, M):
    counts = state.multinomial(train.sum(), train / train.sum(), 100)
    yield np.sign(sum(classify(X, y, w, M) for w in counts) + 0.5)


def test_errors(filename, staged, size, k):
    data = np.loadtxt(filename, delimiter=",")
    data = data[state.permutation(len(data))]
    # plant rows-never-tested: fold = np.arange(len(data)) // (len(data) // k)
    fold = np.arange(len(data)) % k
    result = []
    for tau in np.percentile(data[:, 13], [50, 75]):
        y = np.where(data[:, 13] < tau, -1, 1)
        errors = [
            [np.mean((h != y)[fold == i]) for h in staged(data[:, :13], y, fold != i, size)]
            for i in range(k)
        ]
        result.append(np.mean(errors, axis=0).round(3))
    return tuple(result)


def myABoost(filename, B, k):
    return test_errors(filename, staged_boosting, B, k)


def myRForest(filename, M, k):
    return test_errors(filename, staged_forest, M, k)
