"""Plain NumPy with a loop over thresholds. Needs a header, refits for each B, prints each fold."""

import numpy as np

# plant wrong-depth: DEPTH = 3
DEPTH = 2
LEVELS = [10, 20, 30, 40, 50, 60, 70, 80, 90]


def entropy(y, w):
    p = np.sum(w[y == 1]) / np.sum(w)
    if p <= 0 or p >= 1:
        return 0.0
    # plant gini: return 2 * p * (1 - p)
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)


def build(X, y, w, depth, pick_features, X_root):
    # plant unweighted-leaves: label = 1 if np.sum(y) >= 0 else -1
    label = 1 if np.sum(w * y) >= 0 else -1
    if depth == DEPTH or len(np.unique(y)) == 1:
        return label
    # plant unweighted-gain: v = np.ones(len(y))
    v = w
    parent, best_gain, best = entropy(y, v), -1, None
    for j in pick_features():
        # plant global-thresholds: thresholds = np.percentile(X_root[:, j], LEVELS)
        thresholds = np.percentile(X[:, j], LEVELS)
        for t in [0.5] if j == 3 else thresholds:
            left = X[:, j] <= t
            if left.all() or not left.any():
                continue
            share = np.sum(v[left]) / np.sum(v)
            gain = parent - share * entropy(y[left], v[left])
            gain -= (1 - share) * entropy(y[~left], v[~left])
            if gain > best_gain:
                best_gain, best = gain, (j, t, left)
    if best is None:
        return label
    j, t, left = best
    children = [build(X[s], y[s], w[s], depth + 1, pick_features, X_root) for s in (left, ~left)]
    return {"feature": j, "threshold": t, "children": children}


def apply_tree(tree, X):
    if not isinstance(tree, dict):
        return np.full(len(X), tree)
    low, high = (apply_tree(child, X) for child in tree["children"])
    return np.where(X[:, tree["feature"]] <= tree["threshold"], low, high)


def fit_boost(X, y, B):
    w, model = np.ones(len(y)) / len(y), []
    for _ in range(B):
        tree = build(X, y, w, 0, lambda: range(13), X)
        h = apply_tree(tree, X)
        error = np.clip(np.sum(w[h != y]), 1e-10, 1 - 1e-10)
        alpha = 0.5 * np.log((1 - error) / error)
        # plant weight-update: w = w * np.exp(alpha * (h != y))
        w = w * np.exp(-alpha * y * h)
        w /= np.sum(w)
        # plant unweighted-vote: model.append((1, tree))
        model.append((alpha, tree))
    return model


def fit_forest(X, y, M):
    def draw_features():
        return np.random.default_rng().choice(13, M, replace=False)

    model = []
    for _ in range(100):
        # plant no-bootstrap: rows = np.arange(len(y))
        rows = np.random.default_rng().integers(0, len(y), len(y))
        # plant features-per-tree: pick = draw_features().copy
        pick = draw_features
        model.append((1, build(X[rows], y[rows], np.ones(len(y)), 0, pick, X[rows])))
    return model


def compute_error(model, X, y):
    score = sum(alpha * apply_tree(tree, X) for alpha, tree in model)
    return np.mean(np.where(score >= 0, 1, -1) != y)


def run(filename, fit, sizes, k):
    data = np.loadtxt(filename, delimiter=",", skiprows=1)
    X, response = data[:, :13], data[:, 13]
    for p in (50, 75):
        y = np.where(response >= np.percentile(response, p), 1, -1)
        order = np.random.default_rng().permutation(len(y))
        # plant rows-never-tested: folds = np.split(order[: len(y) // k * k], k)
        folds = np.array_split(order, k)
        for size in np.atleast_1d(sizes):
            print(f"Boston{p}, size = {size}")
            errors = []
            for i, test in enumerate(folds):
                # plant test-rows-in-training: train = order
                train = np.setdiff1d(order, test)
                model = fit(X[train], y[train], size)
                errors.append([compute_error(model, X[rows], y[rows]) for rows in (train, test)])
                print(f"Fold {i + 1}: train error {errors[i][0]:.4f} test error {errors[i][1]:.4f}")
            for name, column in zip(("train", "test"), np.transpose(errors), strict=True):
                print(f"Mean {name} error: {column.mean():.4f} (std {column.std():.4f})")


def myABoost(filename, B, k):
    run(filename, fit_boost, B, k)


def myRForest(filename, M, k):
    run(filename, fit_forest, M, k)


if __name__ == "__main__":
    myABoost("boston.csv", range(5, 55, 5), 10)
