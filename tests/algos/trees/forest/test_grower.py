import numpy as np
import pytest

from algos.bagging import ForestParameters, fit_random_forest
from algos.trees.binning import bin_features
from algos.trees.forest import binary_features, grower
from algos.trees.sampling import create_row_sampler, draw_row_counts
from algos.workers import Threads
from tests.support.naive_forest import TreeVerifier

TASKS = [
    ("gini", 2),
    ("gini", 6),
    ("entropy", 2),
    ("entropy", 5),
    ("squared_error", 0),
    ("absolute_error", 0),
    ("poisson", 0),
]
CATEGORY_COUNTS = (0, 0, 0, 5, 0)


def make_table(rng, row_count, class_count):
    X = rng.normal(size=(row_count, 5))
    X[:, 1], X[:, 3], X[:, 4] = X[:, 1].round(), rng.integers(0, 5, row_count), X[:, 4] > 1.5
    signal = X[:, 0] + X[:, 1] * (X[:, 3] % 2) + rng.normal(size=row_count)
    is_missing = rng.random(X.shape) < rng.choice([0, 0.25], 5)
    signal += 2 * is_missing[:, 2]
    X[is_missing] = np.nan
    if class_count:
        return X, np.argsort(np.argsort(signal)) * class_count // row_count
    return X, np.maximum(signal, 0).round(1)


def fit_trees(X, y, class_count, category_counts=(), sample_weight=None, **parameters):
    parameters = ForestParameters(**{"n_estimators": 1, "bootstrap": False} | parameters)
    features = bin_features(X, category_counts)
    return fit_random_forest(
        features, y, parameters, class_count=class_count, sample_weight=sample_weight
    )


@pytest.mark.parametrize(("criterion", "class_count"), TASKS)
@pytest.mark.parametrize("seed", range(8))
def test_grower_chooses_the_best_split_at_every_node(criterion, class_count, seed):
    rng = np.random.default_rng([seed, class_count, len(criterion)])
    bootstrap, is_weighted, is_large = seed % 2 == 0, seed % 4 >= 2, seed >= 6
    row_count = 400 if is_large else 70
    X, y = make_table(rng, row_count, class_count)
    features = bin_features(X, CATEGORY_COUNTS, max_bins=int(rng.choice([12, 90])))
    weights = rng.choice([0, 0.5, 1.3, 4, 1000 if seed == 3 else 2], row_count)
    limits = {
        "max_depth": 3 if is_large else None,
        "min_samples_split": int(rng.choice([2, 2, 7])),
        "min_samples_leaf": int(rng.choice([1, 1, 3])),
    }
    max_features = rng.choice([None, None, 2])
    class_weight = "balanced_subsample" if class_count and seed == 4 else None
    parameters = ForestParameters(
        n_estimators=2,
        criterion=criterion,
        bootstrap=bootstrap,
        max_features=max_features,
        class_weight=class_weight,
        random_state=seed,
        **limits,
    )
    train_mask = rng.random(row_count) < 0.9
    forest = fit_random_forest(
        features,
        y,
        parameters,
        class_count=class_count,
        sample_weight=weights if is_weighted else None,
        train_mask=train_mask,
        workers=Threads(1),
    )

    expected = []
    for tree, tree_seed in zip(forest.trees, forest.seeds, strict=True):
        counts = draw_row_counts(forest.sampler, tree_seed, row_count)
        assert not counts[~train_mask | (is_weighted & (weights == 0))].any()
        tree_weights = counts * (weights if is_weighted and not bootstrap else 1.0)
        if class_weight:
            tree_weights /= np.bincount(y, counts)[y]
        verifier = TreeVerifier(
            X, y, features, counts, tree_weights, criterion, class_count, not max_features, **limits
        )
        expected.append(verifier.verify(tree))
    np.testing.assert_allclose(forest.ensemble.predict_raw(X), np.mean(expected, 0), atol=1e-12)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e149), (0, 1e-200), (-1e15, 0.125)])
def test_grower_is_invariant_to_the_scale_of_the_target(criterion, offset, scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    y = offset + scale * ((X[:, 2] > 0) + 4 * (X[:, 1] > 0.5))
    forest = fit_trees(X, y, 0, criterion=criterion, max_depth=2)
    np.testing.assert_array_equal(forest.ensemble.predict_raw(X)[:, 0], y)
    assert np.isfinite(forest.importances(4)).all()


def test_grower_resolves_small_differences_beside_an_outlier():
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = 1e-20 * (X[:, 1] > 0)
    y[X[:, 0].argmax()] = 1e150
    forest = fit_trees(X, y, 0, max_depth=2)
    np.testing.assert_array_equal(forest.ensemble.predict_raw(X)[:, 0], y)


@pytest.mark.parametrize(("criterion", "class_count"), TASKS)
def test_grower_fits_every_row_under_extreme_weights(criterion, class_count):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 3)), rng.integers(0, class_count or 9, 150) + (not class_count)
    weights = 10.0 ** rng.integers(-150, 150, 150)
    forest = fit_trees(X, y, class_count, sample_weight=weights, criterion=criterion)
    predictions = forest.ensemble.predict_raw(X)
    actual = predictions.argmax(axis=1) if class_count else predictions[:, 0]
    if criterion == "poisson":  # a child with a negligible share of the target is not split off
        assert np.average((actual - y) ** 2, weights=weights) < 1e-9
    else:
        np.testing.assert_array_equal(actual, y)


@pytest.mark.parametrize(("criterion", "class_count"), TASKS)
@pytest.mark.parametrize("bootstrap", [True, False])
def test_grower_is_unchanged_by_copying_subtrees(monkeypatch, criterion, class_count, bootstrap):
    rng = np.random.default_rng(0)
    X, y = make_table(rng, 2000, class_count)
    arguments = X, y, class_count, CATEGORY_COUNTS, rng.uniform(1, 2, 2000)
    options = {"criterion": criterion, "bootstrap": bootstrap, "n_estimators": 3}
    expected = fit_trees(*arguments, **options).ensemble.trees
    monkeypatch.setattr(grower, "get_subtree_size", lambda *_: 300)
    actual = fit_trees(*arguments, **options).ensemble.trees
    assert [array.tobytes() for array in actual] == [array.tobytes() for array in expected]


@pytest.mark.parametrize("max_levels", [2, binary_features.MAX_LEVELS])
@pytest.mark.parametrize("max_features", [None, 9])
def test_grower_chooses_the_best_split_among_binary_features(monkeypatch, max_levels, max_features):
    monkeypatch.setattr(binary_features, "MAX_LEVELS", max_levels)
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((150, 70)) < rng.choice([0.1, 0.2, 0.9], 70))
    X[:, 0], X[:, 1], X[:9, 2] = rng.integers(0, 6, 150), 0, np.nan
    signal = X[:, 0] + X[:, 3:].sum(axis=1) + 3 * X[:, 68] + rng.normal(size=150)
    y = 1 * (signal > np.median(signal))
    features = bin_features(X)
    assert len(binary_features.create_binary_features(features, max_features or 70, True).sums)

    forest = fit_trees(X, y, 2, max_features=max_features, bootstrap=True, n_estimators=2)

    for tree, seed in zip(forest.trees, forest.seeds, strict=True):
        counts = draw_row_counts(forest.sampler, seed, len(X))
        limits = {"max_depth": None, "min_samples_split": 2, "min_samples_leaf": 1}
        arguments = X, y, features, counts, 1.0 * counts, "gini", 2, not max_features
        TreeVerifier(*arguments, **limits).verify(tree)


@pytest.mark.parametrize("class_count", [0, 2, 5])
def test_forest_predicts_the_same_for_any_number_of_rows(class_count):
    rng = np.random.default_rng(0)
    X, y = make_table(rng, 1500, class_count)
    forest = fit_trees(X, y, class_count, CATEGORY_COUNTS, n_estimators=3, bootstrap=True)
    X[rng.random(X.shape) < 0.1] = np.nan
    X[:20, 3] = -1
    expected = [forest.ensemble.predict_raw(rows) for rows in np.split(X, 100)]
    np.testing.assert_array_equal(forest.ensemble.predict_raw(X), np.vstack(expected))


def test_grower_accepts_a_split_without_gain():
    X = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (3, 1))
    y = X[:, 0] != X[:, 1]
    np.testing.assert_array_equal(fit_trees(X, y, 2).ensemble.predict_raw(X)[:, 1], y)


def test_grower_draws_features_until_one_varies():
    X = np.zeros((60, 40))
    X[:, 17] = np.arange(60)
    y = np.arange(60) % 2
    forest = fit_trees(X, y, 2, max_features=1, n_estimators=3)
    np.testing.assert_allclose(forest.ensemble.predict_raw(X)[:, 1], y)


def test_grower_breaks_ties_between_columns_at_random():
    X = np.random.default_rng(0).normal(size=(200, 1)).repeat(4, axis=1)
    forest = fit_trees(X, np.sin(9 * X[:, 0]), 0, n_estimators=200)
    np.testing.assert_allclose(forest.importances(4), 0.25, atol=0.04)


def test_grower_groups_the_categories_of_many_classes():
    codes = np.arange(480) % 12
    y = np.where(codes % 3 == 0, 2, np.arange(480) // 12 % 2 * 3 + (codes == 1))
    forest = fit_trees(codes[:, None], y, 5, (12,), max_depth=1)
    np.testing.assert_array_equal(forest.ensemble.predict_raw(codes[:, None])[:, 2], y == 2)


@pytest.mark.parametrize("class_count", [0, 2, 100])
def test_grower_separates_more_categories_than_bins(class_count):
    rng = np.random.default_rng(0)
    codes = np.arange(1400) % 700
    y = rng.integers(0, class_count or 9, 700)[codes]
    X = np.column_stack([np.zeros(1400), codes])
    predictions = fit_trees(X, y, class_count, (0, 700)).ensemble.predict_raw(X)
    np.testing.assert_array_equal(predictions.argmax(1) if class_count else predictions[:, 0], y)


def test_row_sampler_draws_in_proportion_to_the_weights():
    rows, weights = np.array([0, 2, 3, 4, 6], np.uint32), np.array([1, 0.01, 5, 2.5, 1.49])
    counts = draw_row_counts(create_row_sampler(rows, weights, 10**6), np.uint64(1), 7)
    assert counts.sum() == counts[rows].sum() == 10**6
    assert (np.abs(counts[rows] - 1e5 * weights) < 4 * np.sqrt(1e5 * weights)).all()
