"""The tree grower against the naive implementation and scikit-learn, and on edge cases."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from algos import forest
from algos.adaboost import AdaBoostOptions, fit_adaboost, train_adaboost
from algos.errors import InputError
from algos.grading import naive
from algos.grading.naive import Rules
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.trees import RegressionTreeLearner, grower, sort_features
from algos.trees.binning import bin_features
from algos.trees.nodes import LEAF
from algos.trees.sampling import generate_tree_seeds
from algos.trees.sorting import prepare_features
from algos.trees.tree import unpack_trees
from tests.support.datasets import (
    load_boston,
    make_edge_case_table,
    make_noisy_labels,
    make_noisy_target,
)

SEEDS = range(60)


def convert_to_nested(tree, index=0):
    """A tree in the naive version's form."""
    node = tree.nodes[index]
    if node["feature"] == LEAF:
        return node["value"]
    children = (convert_to_nested(tree, node["left"] + side) for side in (0, 1))
    return (node["feature"], node["threshold"], node["missing_left"], *children)


def assert_same_tree(actual, expected):
    if not isinstance(expected, tuple):
        assert actual == pytest.approx(expected, rel=1e-9, abs=1e-12)
        return
    assert isinstance(actual, tuple)
    assert actual[:3] == expected[:3]  # the threshold to the last bit
    assert_same_tree(actual[3], expected[3])
    assert_same_tree(actual[4], expected[4])


def make_random_case(seed):
    rng = np.random.default_rng(seed)
    splits = rng.choice(["deciles", "deciles", "exact"])
    rows = rng.choice([3, 12, 91, 300, 3000, 12000] if splits == "deciles" else [3, 12, 60, 150])
    X = make_edge_case_table(rng, rows)
    train_mask = rng.random(rows) < rng.choice([0.5, 0.9, 1])
    train_mask[[0, -1]] = True
    midpoint_mask = np.array(naive.find_binary_features(X[train_mask])) | (splits == "exact")
    return rng, X, train_mask, int(rng.choice([1, 2, 2, 3, 4])), str(splits), midpoint_mask


@pytest.mark.parametrize("seed", SEEDS)
def test_adaboost_trees_equal_naive_trees(seed):
    rng, X, train_mask, depth, splits, _ = make_random_case(seed)
    y = make_noisy_labels(rng, X)
    train_mask[[y.argmin(), y.argmax()]] = True
    midpoint_mask = np.array(naive.find_binary_features(X[train_mask])) | (splits == "exact")
    arguments, staged = (sort_features(X), y, train_mask, range(1, 5), depth, splits), []
    model = train_adaboost(*arguments)
    train_adaboost(*arguments, staged.extend)

    votes, rounds = np.zeros((len(X), y.max() + 1)), 0
    for tree, error, alpha in naive.iter_adaboost_rounds(
        X[train_mask], y[train_mask], 4, Rules(depth, midpoint_mask=midpoint_mask)
    ):
        assert_same_tree(convert_to_nested(model.trees[rounds]), tree)
        assert (model.errors[rounds], model.alphas[rounds]) == pytest.approx((error, alpha))
        votes[np.arange(len(X)), naive.predict(tree, X)] += alpha
        np.testing.assert_array_equal(staged[rounds], naive.argmax_with_tolerance(votes))
        rounds += 1
    assert (model.stop_reason is None) == (rounds == 4)


@pytest.mark.parametrize("seed", SEEDS)
def test_bagged_trees_equal_naive_trees_on_repeated_rows(seed):
    rng, X, train_mask, depth, splits, midpoint_mask = make_random_case(seed + 1000)
    y = make_noisy_labels(rng, X)
    state = forest.create_forest_state(sort_features(X), y, train_mask, depth, splits)
    for key in range(2):
        model, predictions = forest.grow_forest(state, X.shape[1], generate_tree_seeds(1, [key]))
        sample = np.repeat(np.arange(len(X)), state.grower.criterion.samples.counts)
        assert len(sample) == train_mask.sum()
        assert train_mask[sample].all()
        tree = naive.grow_tree(
            X[sample], y[sample], np.ones(len(sample)), Rules(depth, midpoint_mask=midpoint_mask)
        )
        assert_same_tree(convert_to_nested(model.trees[0]), tree)
        np.testing.assert_array_equal(predictions, naive.predict(tree, X))


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_forest_node_uses_best_threshold_of_its_feature(seed):
    rng, X, train_mask, depth, splits, midpoint_mask = make_random_case(seed + 2000)
    y = make_noisy_labels(rng, X)
    state = forest.create_forest_state(sort_features(X), y, train_mask, depth, splits)
    M = rng.integers(1, X.shape[1] + 1)
    model, _ = forest.grow_forest(state, M, generate_tree_seeds(1, [seed]))

    def check_subtree(node, rows, levels):
        features = [node[0]] if isinstance(node, tuple) else list(range(X.shape[1]))
        ones, rule = np.ones(len(rows)), midpoint_mask[features]
        best = naive.grow_tree(
            X[rows][:, features], y[rows], ones, Rules(min(levels, 1), midpoint_mask=rule)
        )
        if not isinstance(node, tuple):
            assert node == best  # a leaf only where no feature at all could split
            return
        assert node[1:3] == best[1:3]
        left = naive.goes_left(X[rows, node[0]], *node[1:3])
        check_subtree(node[3], rows[left], levels - 1)
        check_subtree(node[4], rows[~left], levels - 1)

    check_subtree(
        convert_to_nested(model.trees[0]),
        np.repeat(np.arange(len(X)), state.grower.criterion.samples.counts),
        depth,
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_regression_trees_equal_naive_trees(seed):
    rng, X, train_mask, depth, splits, midpoint_mask = make_random_case(seed + 3000)
    trees = RegressionTreeLearner(sort_features(X), train_mask, depth, splits)
    for y in (make_noisy_target(rng, X), make_noisy_target(rng, X).round()):
        tree, fitted = trees.fit(y)
        data = X[train_mask], y[train_mask], np.ones(train_mask.sum())
        expected = naive.grow_tree(*data, Rules(depth, "squared_error", midpoint_mask))
        assert_same_tree(convert_to_nested(tree), expected)
        np.testing.assert_allclose(fitted, naive.predict(expected, X), atol=1e-9)
        np.testing.assert_array_equal(tree.predict(X), fitted)


def make_estimator_case(seed):
    """Return a case with any threshold rule, and weights of which some can be 0."""
    rng = np.random.default_rng(seed)
    splits = ("histogram", "deciles", "exact")[seed % 3]
    X = make_edge_case_table(rng, rng.choice([3, 12, 60, 120 if splits == "exact" else 400]))
    weights = rng.lognormal(0, rng.choice([0, 1, 2]), len(X))
    weights[1:-1] *= rng.random(len(X) - 2) < rng.choice([0.7, 1])
    midpoint_mask = np.array(naive.find_binary_features(X[weights > 0])) | (splits == "exact")
    options = {"missing_to_heavier": True}
    if splits == "histogram":
        options["edges"] = bin_features(X).thresholds[:, 1:]
    return rng, X, weights, splits, midpoint_mask, options


@pytest.fixture(params=[1, 10_000], ids=["histograms", "sweep"])
def each_search(request, monkeypatch):
    """Make every node below the root use one of the two searches."""
    monkeypatch.setattr(grower, "choose_max_sweep_rows", lambda *_: request.param)


@pytest.mark.usefixtures("each_search")
@pytest.mark.parametrize("seed", range(24))
def test_weighted_adaboost_equals_naive_adaboost(seed):
    rng, X, weights, splits, midpoint_mask, options = make_estimator_case(seed + 4000)
    y, rows, rate = make_noisy_labels(rng, X), weights > 0, rng.choice([0.3, 1, 1.5])
    settings = AdaBoostOptions(learning_rate=rate, sample_weight=weights, missing_to_heavier=True)
    model = fit_adaboost(X, y, 3, 3, splits, options=settings)
    rules = Rules(3, midpoint_mask=midpoint_mask, learning_rate=rate, **options)
    expected = list(naive.iter_adaboost_rounds(X[rows], y[rows], 3, rules, weights[rows]))
    assert (model.stop_reason is None) == (len(expected) == 3)
    for index, (tree, error, alpha) in enumerate(expected):
        assert_same_tree(convert_to_nested(model.trees[index]), tree)
        assert (model.errors[index], model.alphas[index]) == pytest.approx((error, alpha))


@pytest.mark.usefixtures("each_search")
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(24))
def test_threshold_trees_equal_naive_trees(seed, criterion):
    rng, X, weights, splits, midpoint_mask, options = make_estimator_case(seed + 5000)
    is_regression = criterion == "squared_error"
    y = make_noisy_target(rng, X) if is_regression else make_noisy_labels(rng, X)
    counts_by_tree = rng.poisson(1, (2, len(X))).astype(np.uint8)
    counts_by_tree[:, 0] = 1
    depth = None if len(X) < 100 else 4
    split_size, leaf_size = (2, 1) if seed % 2 else (rng.integers(3, 12), rng.integers(1, 5))
    options |= {
        "criterion": criterion,
        "min_samples_split": split_size,
        "min_samples_leaf": leaf_size,
    }
    trees = forest.grow_threshold_trees(
        prepare_features(X, splits),
        y,
        counts_by_tree,
        None if (weights == 1).all() else weights,
        generate_tree_seeds(2, [seed]),
        criterion=criterion,
        class_count=7,
        splits=splits,
        max_features=X.shape[1],
        max_depth=depth,
        min_samples_split=split_size,
        min_samples_leaf=leaf_size,
    )
    for tree, counts in zip(unpack_trees(trees), counts_by_tree, strict=True):
        copies = (weights > 0) * (counts if seed % 2 else counts > 0)
        rows = np.repeat(np.arange(len(X)), copies)
        row_weights = (weights * counts)[rows] / copies[rows]
        rules = Rules(depth or len(X), midpoint_mask=midpoint_mask, **options)
        assert_same_tree(
            convert_to_nested(tree), naive.grow_tree(X[rows], y[rows], row_weights, rules)
        )
        if not is_regression:
            assert_leaf_proportions(tree, X[rows], y[rows], row_weights)


def assert_leaf_proportions(tree, X, y, weights, index=0):
    node = tree.nodes[index]
    assert node["row_count"] == len(y)
    if node["feature"] != LEAF:
        left = naive.goes_left(X[:, node["feature"]], node["threshold"], node["missing_left"])
        for side, rows in enumerate((left, ~left)):
            assert_leaf_proportions(tree, X[rows], y[rows], weights[rows], node["left"] + side)
        return
    stored = tree.proportions[node["first_proportion"] :][: node["proportion_count"]]
    expected = {label: weights[y == label].sum() / weights.sum() for label in set(y)}
    assert (dict(stored.tolist()) or {node["value"]: 1}) == pytest.approx(expected)


def test_unlimited_depth_exceeds_stack_size():
    X, y = np.arange(300.0)[:, None], np.arange(300) % 2
    trees = forest.grow_threshold_trees(
        sort_features(X),
        y,
        [np.ones(300, np.uint8)],
        None,
        generate_tree_seeds(1, [0]),
        criterion="gini",
        class_count=2,
        splits="exact",
        max_features=1,
        max_depth=None,
        min_samples_split=2,
        min_samples_leaf=1,
    )
    assert len(trees.nodes) == 599
    np.testing.assert_array_equal(unpack_trees(trees)[0].predict(X), y)


@pytest.mark.parametrize("splits", ["deciles", "exact"])
def test_tree_of_100_classes_equals_naive_tree(splits):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)).round(1), rng.permutation(200) % 100
    expected = naive.grow_tree(X, y, np.ones(200), Rules(12, midpoint_mask=[splits == "exact"] * 2))
    assert_same_tree(convert_to_nested(fit_adaboost(X, y, 1, 12, splits).trees[0]), expected)


@pytest.mark.parametrize("splits", grower.ALL_SPLIT_RULES)
@pytest.mark.parametrize("present", [[1], [1, 1, 1], [0, 1, 0], [1, 2, 3]])
def test_tree_splits_missing_from_present(splits, present):
    x = np.array([*present, np.nan, np.nan])
    (tree,) = fit_adaboost(x[:, None], np.isnan(x), depth=1, splits=splits).trees
    assert tree.format_expression(["x"]) == "(x is not missing ? 0 : 1)"


@pytest.mark.parametrize("seed", range(8))
def test_sparse_features_give_naive_trees(seed):
    rng = np.random.default_rng(seed)
    rare = np.where(rng.random((300, 20)) < 0.1, rng.choice([-2, 1, 1, 3, np.nan], (300, 20)), 0)
    X = rng.permutation(np.column_stack([rare, make_edge_case_table(rng, 300)]), axis=1)
    y, rule = make_noisy_labels(rng, X), naive.find_binary_features(X)
    assert len(sort_features(X).sparse.features) >= 20
    expected = [
        tree for tree, _, _ in naive.iter_adaboost_rounds(X, y, 3, Rules(midpoint_mask=rule))
    ]
    for actual, tree in zip(fit_adaboost(X, y, 3).trees, expected, strict=True):
        assert_same_tree(convert_to_nested(actual), tree)
    tree, _ = RegressionTreeLearner(sort_features(X), splits="deciles").fit(
        target := make_noisy_target(rng, X)
    )
    expected = naive.grow_tree(X, target, np.ones(300), Rules(2, "squared_error", rule))
    assert_same_tree(convert_to_nested(tree), expected)


@pytest.mark.parametrize("seed", range(3))
def test_adaboost_errors_do_not_drift_over_150_rounds(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 2))
    y = X.sum(axis=1) + rng.normal(size=60) / 3 > 0
    expected = [
        error for _, error, _ in naive.iter_adaboost_rounds(X, y.astype(int), 150, Rules(depth=1))
    ]
    np.testing.assert_allclose(fit_adaboost(X, y, 150, depth=1).errors, expected, atol=1e-11)


@pytest.mark.parametrize("seed", range(4))
def test_max_depth_trees_equal_naive_trees(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(400, 3)).round(2), rng.integers(0, 3, 400)
    tree = fit_adaboost(X, y, rounds=1, depth=12).trees[0]
    assert_same_tree(convert_to_nested(tree), naive.grow_tree(X, y, np.ones(400), Rules(depth=12)))


@pytest.mark.parametrize("seed", range(10))
def test_exact_splits_predict_as_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    # scikit-learn rounds to 32 bits. Large nodes of continuous values have one best split.
    X, new = rng.normal(size=(2, 5000, 4)).astype(np.float32).astype(float)
    target = np.sin(X).sum(axis=1) + rng.normal(size=5000)
    y = np.digitize(target, [-1, 1])

    actual = fit_adaboost(X, y, rounds=1, depth=3, splits="exact")
    expected = DecisionTreeClassifier(criterion="entropy", max_depth=3).fit(X, y)
    np.testing.assert_array_equal(actual.predict(new), expected.predict(new))
    np.testing.assert_allclose(actual.importances(4), expected.feature_importances_, atol=1e-9)

    tree, _ = RegressionTreeLearner(sort_features(X), depth=3).fit(target)
    expected = DecisionTreeRegressor(max_depth=3).fit(X, target)
    np.testing.assert_allclose(tree.predict(new), expected.predict(new), atol=1e-9)


@pytest.mark.parametrize("splits", ["deciles", "exact"])
@pytest.mark.parametrize(
    "pair", [(1.0000000000000002, 1.0000000000000004), (0, 1e-7), (2**24, 2**24 + 1), (0, 5e-324)]
)
def test_split_separates_adjacent_floats(pair, splits):
    X = np.array(pair, float)[:, None]
    assert fit_adaboost(X, [0, 1], splits=splits).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("y", [[0, 1e-9], 1e9 + np.array([0, 0, 0, 1, 1, 1]), [-1e150, 1e150]])
def test_regression_tree_is_scale_invariant(y):
    X = np.arange(len(y), dtype=float)[:, None]
    _, fitted = RegressionTreeLearner(sort_features(X), depth=1).fit(np.array(y))
    assert fitted.tolist() == list(y)


@pytest.mark.parametrize("ones", [5, 95])
def test_imbalanced_binary_feature_is_split(ones):
    x = (np.arange(100) < ones).astype(float)
    (tree,) = fit_adaboost(x[:, None], x).trees
    assert tree.format_expression(["x"]) == "(x <= 0.5 ? 0 : 1)"


def test_decile_rounding_equals_numpy():
    x = np.arange(91.0)
    threshold = fit_adaboost(x[:, None], x > 62, 1, depth=1).trees[0].nodes[0]["threshold"]
    assert threshold == np.percentile(x, 70) < 63


def test_missing_values_go_to_higher_gain_or_right():
    X = np.array([[0], [0], [1], [1], [np.nan]])
    for label in (0, 1):
        assert fit_adaboost(X, [0, 0, 1, 1, label]).predict([[np.nan]]) == [label]
    assert fit_adaboost(X[:4], [0, 0, 1, 1]).predict([[np.nan]]) == [1]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([1, 2], {}, "must have shape"),
        ([[1], [np.inf]], {}, "beyond the limit"),
        ([[1], [-1e151]], {}, "beyond the limit"),
        ([[1], [2]], {"depth": 13}, "depth must be an integer from 1 to 12"),
        ([[1], [2]], {"splits": "best"}, "one of 'deciles', 'exact'"),
        ([[1], [2], [3]], {}, "one label for each of 3 rows"),
    ],
)
def test_fit_adaboost_rejects_invalid_input(X, options, message):
    with pytest.raises(InputError, match=message):
        fit_adaboost(X, [0, 1], **options)


def test_predict_rejects_wrong_feature_count():
    model = fit_adaboost([[5, 0], [5, 1]], [0, 1])
    with pytest.raises(InputError, match="1 features; the model was fitted on 2"):
        model.predict([[1]])


def test_cancelled_tree_stops_splitting_and_is_not_returned(monkeypatch):
    def make_poisoned_array(shape, dtype=float):
        array = np.zeros(shape, dtype)
        array.reshape(-1).view(np.uint8)[:] = 0xFF
        return array

    # An unfinished tree must not index with uninitialised memory.
    monkeypatch.setattr(np, "empty", make_poisoned_array)
    X, y = load_boston(50)
    features, token = sort_features(X), CancellationToken()
    with cancellation_scope(token):
        state = forest.create_forest_state(features, y.astype(int), None, 12, "exact")
        token.set()
        with pytest.raises(Cancelled):
            forest.grow_forest(state, 13, generate_tree_seeds(1, [0]))
        assert not state.grower.partition.node_indices.any()
        with pytest.raises(Cancelled):
            train_adaboost(features, y.astype(int), None, [5], 2, "deciles")
        with pytest.raises(Cancelled):
            RegressionTreeLearner(features).fit(np.arange(506.0))
