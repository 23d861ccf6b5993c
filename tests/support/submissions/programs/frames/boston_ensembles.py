"""pandas and classes: named columns, midpoint percentiles, a printed frame with two decimals."""

import numpy as np
import pandas as pd

preview = pd.read_csv("/home/student/hw3/boston.csv")
print(preview.describe())


class Tree:
    def __init__(self, n_features=13):
        self.n_features = n_features
        self.rng = np.random.default_rng()

    def fit(self, X, y, weight):
        self.X, self.y, self.weight = X, y, weight
        self.subset = self.rng.choice(13, self.n_features, replace=False)
        # plant wrong-depth: self.root = self.grow(np.arange(len(y)), 3)
        self.root = self.grow(np.arange(len(y)), 2)
        return self

    def grow(self, index, levels):
        classes = np.eye(2)[self.y[index]]
        weighted = classes * self.weight[index, None]
        # plant unweighted-leaves: leaf = int(classes.sum(0).argmax())
        leaf = int(weighted.sum(0).argmax())
        if levels == 0 or classes.sum(0).min() == 0:
            return leaf
        # plant features-per-tree: subset = self.subset
        subset = self.rng.choice(13, self.n_features, replace=False)
        values = self.X[index][:, subset]
        # plant global-thresholds: source = self.X[:, subset]
        source = values
        cuts = np.percentile(source, np.linspace(10, 90, 9), axis=0, method="midpoint").T
        # plant unweighted-gain: counts = classes
        counts = weighted
        above = values.T[:, None] > cuts[..., None]
        gains = self.score(counts.sum(0)) - self.score(above @ counts) - self.score(~above @ counts)
        if gains.max() <= 1e-12:
            return leaf
        f, c = np.unravel_index(gains.argmax(), gains.shape)
        sides = (index[~above[f, c]], index[above[f, c]])
        return subset[f], cuts[f, c], *(self.grow(side, levels - 1) for side in sides)

    @staticmethod
    def score(counts):
        p = counts / (counts.sum(-1, keepdims=True) + 1e-300)
        # plant gini: return (counts * (1 - p)).sum(-1)
        return -(counts * np.log2(p + 1e-300)).sum(-1)

    def predict(self, X, node=None):
        node = self.root if node is None else node
        if isinstance(node, int):
            return np.full(len(X), node)
        feature, cut, low, high = node
        return np.where(X[:, feature] > cut, self.predict(X, high), self.predict(X, low))


class AdaBoost:
    def __init__(self, n_rounds=10):
        self.n_rounds = n_rounds

    def fit(self, X, y):
        weight = np.full(len(y), 1 / len(y))
        self.trees, self.alphas = [], []
        for _ in range(self.n_rounds):
            self.trees.append(Tree().fit(X, y, weight))
            miss = self.trees[-1].predict(X) != y
            epsilon = max(weight[miss].sum(), 1e-12)
            self.alphas.append(np.log(1 / epsilon - 1) / 2)
            weight = weight * np.exp(np.where(miss, 1, -1) * self.alphas[-1])
            # plant weight-update: pass
            weight = weight / weight.sum()
        return self

    def predict(self, X):
        signs = np.array([2 * tree.predict(X) - 1 for tree in self.trees])
        # plant unweighted-vote: return (signs.sum(0) > 0).astype(int)
        return (self.alphas @ signs > 0).astype(int)


class Forest:
    def __init__(self, max_features, n_trees=100):
        self.max_features, self.n_trees = max_features, n_trees

    def fit(self, X, y):
        self.trees = []
        for seed in range(self.n_trees):
            # plant no-bootstrap: bag = np.arange(len(y))
            bag = np.random.default_rng(seed).integers(len(y), size=len(y))
            self.trees.append(Tree(self.max_features).fit(X[bag], y[bag], np.ones(len(y))))
        return self

    def predict(self, X):
        return (np.mean([tree.predict(X) for tree in self.trees], axis=0) >= 0.5).astype(int)


def report(filename, model, k):
    frame = pd.read_csv(filename).sample(frac=1, random_state=1)
    X = frame.drop(columns="medv").to_numpy()
    # plant rows-never-tested: fold = np.arange(len(X)) // (len(X) // k)
    fold = np.arange(len(X)) * k // len(X)
    columns = {}
    for q in (0.5, 0.75):
        y = (frame["medv"] < frame["medv"].quantile(q)).to_numpy().astype(int)
        for i in range(k):
            # plant test-rows-in-training: model.fit(X, y)
            model.fit(X[fold != i], y[fold != i])
            miss = model.predict(X) != y
            columns.setdefault(f"train{q:.0%}", []).append(miss[fold != i].mean())
            columns.setdefault(f"test{q:.0%}", []).append(miss[fold == i].mean())
    table = pd.DataFrame(columns)
    print(pd.concat([table, table.agg(["mean", "std"])]).round(2))


def myABoost(filename, B, k):
    report(filename, AdaBoost(B), k)


def myRForest(filename, M, k):
    report(filename, Forest(M), k)
