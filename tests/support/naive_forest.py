"""A naive NumPy definition of a random forest's tree, against which every node is checked.

Ties between splits are common in deep trees, so a tree is verified instead of being grown again.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import xlogy

from algos.trees.nodes import LEAF


def compute_impurity(criterion, y, weights):
    """Return the impurity times the total weight."""
    total, mean = weights.sum(), np.average(y, weights=weights)
    if criterion == "squared_error":
        return weights @ (y - mean) ** 2
    if criterion == "absolute_error":
        return (np.abs(y[:, None] - y) @ weights).min()
    if criterion == "poisson":
        return weights @ xlogy(y, y / mean) if mean > 0 else np.inf
    fractions = np.bincount(y.astype(int), weights) / total
    if criterion == "gini":
        return total * (1 - fractions @ fractions)
    return -total * xlogy(fractions, fractions).sum() / np.log(2)


def route_right(tree, node, values):
    """Return which of a column's `values` the split `node` sends right."""
    if not node["is_categorical"]:
        return np.where(np.isnan(values), not node["missing_left"], values > node["threshold"])
    categories = tree.category_sets[node["category_set"]]
    bits = np.unpackbits(categories["right_bins"].view(np.uint8), bitorder="little") == 1
    offsets = np.nan_to_num(values).astype(int) - categories["first_category"]
    is_right = bits[np.where((offsets >= 0) & (offsets < 254), offsets + 1, 255)]
    is_right = np.where(values < 0, categories["unseen_right"], is_right)
    return np.where(np.isnan(values), not node["missing_left"], is_right)


def iter_partitions(bins, is_categorical):
    """Yield the right child's mask for every split of one feature. Bin 0 is a missing value."""
    occupied = np.unique(bins)
    if is_categorical:
        for size in range(1, len(occupied)):
            for subset in itertools.combinations(occupied[1:], size):
                yield np.isin(bins, subset)
        return
    for last_left in occupied[occupied > 0]:
        yield bins > last_left
        if occupied[0] == 0:
            yield (bins > last_left) | (bins == 0)


@dataclass
class TreeVerifier:
    X: np.ndarray
    y: np.ndarray
    features: object
    counts: np.ndarray  # each row's multiplicity in the tree's sample
    weights: np.ndarray
    criterion: str
    class_count: int
    uses_all_features: bool = True
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1

    def compute_gain(self, rows, is_right):
        if min(is_right.sum(), (~is_right).sum()) < self.min_samples_leaf:
            return -np.inf
        parent, left, right = (
            compute_impurity(self.criterion, self.y[part], self.weights[part])
            for part in (rows, rows[~is_right], rows[is_right])
        )
        return parent - left - right

    def find_best_gain(self, rows, columns):
        """Return the best gain that the grower must reach: its category order may be heuristic."""
        is_order_exact = self.min_samples_leaf == 1 and self.criterion != "absolute_error"
        is_order_exact &= not self.class_count or len(np.unique(self.y[rows])) == 2
        gains = [-np.inf]
        for column in columns:
            is_categorical = self.features.first_categories[column] >= 0
            if is_categorical and (not is_order_exact or self.criterion == "poisson"):
                continue
            partitions = iter_partitions(self.features.bins[column, rows], is_categorical)
            gains += [self.compute_gain(rows, is_right) for is_right in partitions]
        return max(gains)

    def verify(self, tree):
        """Assert that every node is optimal, and return the tree's prediction for every row."""
        predictions = np.full((len(self.X), max(self.class_count, 1)), np.nan)
        stack, visited_count = [(0, 0, np.arange(len(self.X)))], 0
        while stack:
            index, depth, all_rows = stack.pop()
            node, rows = tree.nodes[index], all_rows[self.counts[all_rows] > 0]
            visited_count += 1
            assert node["row_count"] == self.counts[rows].sum()
            can_split = len(rows) >= self.min_samples_split and depth != self.max_depth
            can_split &= np.ptp(self.y[rows]) > 0
            if node["feature"] == LEAF:
                if can_split and self.uses_all_features:
                    assert self.find_best_gain(rows, range(self.X.shape[1])) == -np.inf
                predictions[all_rows] = self.compute_leaf_value(rows, node["value"])
                continue
            assert can_split
            self.verify_split(tree, node, rows)
            is_right = route_right(tree, node, self.X[all_rows, node["feature"]])
            stack += [(node["left"] + i, depth + 1, all_rows[is_right == i]) for i in (0, 1)]
        assert visited_count == len(tree.nodes)
        return predictions

    def compute_leaf_value(self, rows, stored_value):
        y, weights = self.y[rows], self.weights[rows]
        if self.class_count:
            fractions = np.bincount(y.astype(int), weights, self.class_count) / weights.sum()
            assert fractions[int(stored_value)] == pytest.approx(fractions.max())
            return fractions
        if self.criterion != "absolute_error":
            return np.average(y, weights=weights)
        expected = compute_impurity(self.criterion, y, weights)
        assert weights @ np.abs(y - stored_value) == pytest.approx(expected)
        return stored_value

    def verify_split(self, tree, node, rows):
        column, weights = node["feature"], self.weights[rows]
        values = self.X[rows, column]
        is_right = route_right(tree, node, values)
        gain = self.compute_gain(rows, is_right)
        tolerance = 1e-5 * weights.sum() * (1 if self.class_count else np.ptp(self.y[rows]) ** 2)
        tolerance = 1e-9 if self.criterion in ("absolute_error", "poisson") else tolerance
        assert node["gain"] * weights.sum() == pytest.approx(gain, abs=tolerance)
        columns = range(self.X.shape[1]) if self.uses_all_features else [column]
        assert gain >= self.find_best_gain(rows, columns) - tolerance

        unseen = [] if np.isnan(values).any() else [np.nan]
        if node["is_categorical"]:
            unseen += [-1, *np.setdiff1d(np.arange(8.0), values)]
        elif np.isnan(values[is_right]).all():
            assert node["threshold"] == np.inf
        else:
            bins = self.features.bins[column, rows].astype(int)
            lower, upper = bins[~is_right].max(), bins[is_right & (bins > 0)].min()
            assert node["threshold"] == self.features.thresholds[column, (lower + upper - 1) // 2]
        difference = weights[is_right].sum() - weights[~is_right].sum()
        if abs(difference) > 1e-9 * weights.sum():
            assert (route_right(tree, node, np.array(unseen)) == (difference > 0)).all()
