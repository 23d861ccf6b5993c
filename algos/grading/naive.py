"""The tree, AdaBoost and the forest in plain NumPy: slow, short, and with a switch per variant.

The default `Rules` are those of docs/algorithms.md. The compiled growers are tested against this
module, and the other values of the switches define what `stumpwork check` recognises.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from algos.arrays import Bools, Floats, Ints

TOLERANCE = 1e-9
DECILES = np.arange(10, 100, 10)
# Percentile methods that NumPy lacks: the index into `count` sorted values.
RANK_METHODS: dict[str, Callable[[int, Any], Any]] = {
    "floor_rank": lambda count, percent: count * percent // 100,
    "floor_rank_from_1": lambda count, percent: np.maximum(count * percent // 100 - 1, 0),
    "rounded_rank": lambda count, percent: ((count - 1) * percent + 50) // 100,
}
# After a round, a misclassified row's weight grows by e^(exponent·α) relative to the others'.
UPDATE_EXPONENTS = {"halved": 1, "doubled": 4, "reversed": -2, "reversed-halved": -1, "none": 0}

type Split = tuple[int, float, bool]  # feature, threshold, missing_left
type Tree = Any  # a leaf value, or (feature, threshold, missing_left, left, right)


@dataclass(frozen=True)
class Rules:
    depth: int = 2
    criterion: str = "entropy"  # or "gini" or "squared_error"
    midpoint_mask: Sequence[bool] | Bools | None = None  # features split at every midpoint
    edges: Sequence[Floats] | None = None  # each feature's bin edges, for the histogram rule
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    missing_to_heavier: bool = False
    learning_rate: float = 1
    percentile_method: str = "linear"
    strict: bool = False  # `x < threshold` goes left
    threshold_rows: Literal["node", "training", "table"] = "node"
    weighted_gain: bool = True
    weighted_leaves: bool = True
    weighted_vote: bool = True
    # "correct", a key of UPDATE_EXPONENTS, "unnormalized", "restarted" or "zero-one-labels"
    weight_update: str = "correct"
    bootstrap: bool = True


def compute_percentiles(values: Floats, percents: Any, method: Any) -> Any:
    if method in RANK_METHODS:
        return np.sort(values, axis=0)[RANK_METHODS[method](len(values), percents)]
    return np.percentile(values, percents, axis=0, method=method)


def find_binary_features(X: Floats) -> list[bool]:
    return [len(np.unique(x[~np.isnan(x)])) == 2 for x in X.T]


def list_thresholds(x: Floats, feature: int, rules: Rules) -> Floats:
    """Return the thresholds for the values `x`. With missing values, the last is infinity."""
    present = x[~np.isnan(x)]
    if len(present) == 0:
        return present
    if rules.edges is not None:
        edges = rules.edges[feature]
        thresholds = edges[np.searchsorted(edges, present)]  # of the occupied bins
    elif rules.midpoint_mask is not None and rules.midpoint_mask[feature]:
        distinct = np.unique(present)
        middle = (distinct[:-1] + distinct[1:]) / 2
        thresholds = np.where(middle < distinct[1:], middle, distinct[:-1])
    else:
        thresholds = compute_percentiles(present, DECILES, rules.percentile_method)
    if len(present) < len(x):
        thresholds = np.append(thresholds[thresholds < present.max()], np.inf)
    return np.unique(thresholds)


def list_splits(X: Floats, rules: Rules) -> tuple[Ints, Floats]:
    """Return the feature and the threshold of each candidate split, in the order of ties."""
    if rules.edges is None and rules.midpoint_mask is None and not np.isnan(X).any():
        deciles = compute_percentiles(X, DECILES, rules.percentile_method)
        return np.repeat(np.arange(X.shape[1]), len(DECILES)), deciles.T.ravel()
    thresholds = [list_thresholds(x, feature, rules) for feature, x in enumerate(X.T)]
    features = np.repeat(np.arange(X.shape[1]), [len(values) for values in thresholds])
    return features, np.concatenate(thresholds)


def goes_left(x: Floats, threshold: Any, missing_left: bool, strict: bool = False) -> Bools:
    is_below: Bools = x < threshold if strict else x <= threshold
    return is_below | np.isnan(x) if missing_left else is_below


def compute_impurity(y: Any, weights: Floats, criterion: str) -> Any:
    """Return the impurity times the total weight, for each row of `weights`."""
    total = np.maximum(weights.sum(-1, keepdims=True), np.finfo(float).tiny)
    if criterion == "squared_error":
        return (weights * (y - (weights @ y)[..., None] / total) ** 2).sum(-1)
    class_weights = weights @ (y[:, None] == np.arange(y.max() + 1))
    fractions = class_weights / total
    if criterion == "gini":
        return (class_weights * (1 - fractions)).sum(-1)
    return -(class_weights * np.log2(np.where(fractions > 0, fractions, 1))).sum(-1)


def compute_gain(y: Any, weights: Floats, left: Bools, criterion: str = "entropy") -> Any:
    """Return the decrease in impurity for each row of `left`.

    For squared error, it is a fraction of the node's.
    """
    before = compute_impurity(y, weights, criterion)
    after = compute_impurity(y, weights * np.array([left, ~left]), criterion).sum(0)
    return (before - after) / (before if criterion == "squared_error" else weights.sum())


def score_splits(y: Any, weights: Floats, left: Bools, rules: Rules) -> Floats:
    """Return the gain for each row of `left`, or −∞ where a child would be too small."""
    gain_weights = weights if rules.weighted_gain else np.ones(len(y))
    left_count = left.sum(-1)
    is_allowed = np.minimum(left_count, len(y) - left_count) >= rules.min_samples_leaf
    return np.where(is_allowed, compute_gain(y, gain_weights, left, rules.criterion), -np.inf)


def find_best_split(
    X: Floats, y: Any, weights: Floats, rules: Rules, threshold_source: Floats
) -> Split | None:
    features, thresholds = list_splits(threshold_source, rules)
    right_gains, left_gains = (
        score_splits(
            y, weights, goes_left(X.T[features], thresholds[:, None], m, rules.strict), rules
        )
        for m in (False, True)
    )
    missing_left = left_gains > right_gains + TOLERANCE
    best, best_gain = None, -1.0
    for index, gain in enumerate(np.where(missing_left, left_gains, right_gains).tolist()):
        if gain > best_gain + TOLERANCE:
            best = (int(features[index]), float(thresholds[index]), bool(missing_left[index]))
            best_gain = gain
    return best


def find_tied_maxima(totals: Floats) -> Bools:
    margin = TOLERANCE * totals.sum(-1, keepdims=True)
    is_tied: Bools = totals >= totals.max(-1, keepdims=True) - margin
    return is_tied


def argmax_with_tolerance(totals: Floats) -> Any:
    return find_tied_maxima(totals).argmax(-1)


def sum_leaf_votes(y: Ints, weights: Floats, rules: Rules) -> Floats:
    return np.bincount(y, weights if rules.weighted_leaves else None).astype(float)


def can_split(y: Any, depth: int, rules: Rules) -> bool:
    return bool(depth < rules.depth and len(y) >= rules.min_samples_split and y.min() < y.max())


def grow_tree(X: Floats, y: Any, weights: Floats, rules: Rules) -> Tree:
    def grow_node(rows: Ints, depth: int) -> Tree:
        node_X, node_y, node_weights = X[rows], y[rows], weights[rows]
        source = node_X if rules.threshold_rows == "node" else X
        split = None
        if can_split(node_y, depth, rules):
            split = find_best_split(node_X, node_y, node_weights, rules, source)
        if split is None and rules.criterion == "squared_error":
            return np.average(node_y, weights=node_weights)
        if split is None:
            return argmax_with_tolerance(sum_leaf_votes(node_y, node_weights, rules))
        x = node_X[:, split[0]]
        left = goes_left(x, *split[1:], rules.strict)
        if rules.missing_to_heavier and not np.isnan(x).any():
            surplus = node_weights[left].sum() - node_weights[~left].sum()
            split = (*split[:2], bool(surplus > TOLERANCE * node_weights.sum()))
        return (*split, grow_node(rows[left], depth + 1), grow_node(rows[~left], depth + 1))

    return grow_node(np.arange(len(y)), 0)


def predict(tree: Tree, X: Floats, strict: bool = False) -> Any:
    if not isinstance(tree, tuple):
        return np.full(len(X), tree)
    feature, threshold, missing_left, left, right = tree
    on_left = goes_left(X[:, feature], threshold, missing_left, strict)
    return np.where(on_left, predict(left, X, strict), predict(right, X, strict))


def compute_alpha(error: float, class_count: int, rules: Rules) -> float:
    return float(rules.learning_rate * np.log((1 - error) / error * (class_count - 1)) / 2)


def update_weights(weights: Floats, y: Ints, predicted: Ints, alpha: float, rules: Rules) -> Floats:
    misclassified = predicted != y
    match rules.weight_update:
        case "unnormalized":
            return weights * np.exp(np.where(misclassified, alpha, -alpha))
        case "restarted":
            weights = np.exp(2 * alpha * misclassified)
        case "zero-one-labels":
            weights = weights * np.exp(-alpha * y * predicted)
        case name:
            weights = weights * np.exp(UPDATE_EXPONENTS.get(name, 2) * alpha * misclassified)
    normalized: Floats = weights / weights.sum()
    return normalized


def iter_adaboost_rounds(
    X: Floats, y: Ints, rounds: int, rules: Rules, weights: Floats | None = None
) -> Iterator[tuple[Tree, float, float]]:
    """Yield each round's (tree, error, alpha)."""
    class_count = len(set(y))
    weights = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    for _ in range(rounds):
        tree = grow_tree(X, y, weights, rules)
        predicted = predict(tree, X, rules.strict)
        error = weights[predicted != y].sum()
        if (predicted == y).all() or error >= 1 - 1 / class_count - TOLERANCE:
            return
        alpha = compute_alpha(error, class_count, rules)
        yield tree, error, alpha
        weights = update_weights(weights, y, predicted, alpha, rules)


def predict_forest(
    X: Floats, y: Ints, queries: Floats, tree_count: int, rules: Rules, rng: np.random.Generator
) -> Bools:
    """Return the majority vote of a two-class forest whose nodes consider every feature."""
    votes = []
    for _ in range(tree_count if rules.bootstrap else 1):
        rows = rng.integers(len(y), size=len(y)) if rules.bootstrap else np.arange(len(y))
        tree = grow_tree(X[rows], y[rows], np.ones(len(y)), rules)
        votes.append(predict(tree, queries, rules.strict))
    majority: Bools = np.mean(votes, axis=0) > 0.5
    return majority
