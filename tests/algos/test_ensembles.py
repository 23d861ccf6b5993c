"""AdaBoost, the forest and their cross-validation."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_hastie_10_2

from algos import cross_validate_adaboost, cross_validate_forest, forest, myABoost, myRForest
from algos.adaboost import AdaBoostOptions, AdaBoostSpec, fit_adaboost, train_adaboost
from algos.errors import InputError
from algos.evaluation.folds import Fold, make_stratified_folds
from algos.forest import fit_forest
from algos.tables import Source, boston_path, load_dataset
from algos.trees import sort_features
from algos.trees.binning import bin_features
from algos.trees.nodes import LEAF
from algos.workers import Threads
from tests.support.datasets import BOSTON, FOLDS, load_boston, read_expected

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


@pytest.mark.parametrize("cut", [50, 75])
def test_adaboost_errors_equal_reference(cut):
    errors = cross_validate_adaboost(*load_boston(cut), range(5, 51, 5), folds=FOLDS)
    reference = read_expected(f"adaboost{cut}.csv")
    assert len(reference) == 20
    for row in reference:
        rates = getattr(errors, row.pop("set"))[int(row.pop("fold")) - 1]
        np.testing.assert_allclose(rates, np.array(list(row.values()), float), rtol=0, atol=1e-9)


@pytest.mark.parametrize("cut", [50, 75])
def test_adaboost_rounds_equal_reference(cut):
    model, names = fit_adaboost(*load_boston(cut)), load_dataset(Source()).feature_names
    rounds = read_expected(f"adaboost{cut}_rounds.csv")
    assert [tree.format_expression(names) for tree in model.trees] == [
        row["tree"] for row in rounds
    ]
    for name, actual in (("error", model.errors), ("alpha", model.alphas)):
        np.testing.assert_allclose(actual, [float(row[name]) for row in rounds], rtol=0, atol=1e-9)


@pytest.mark.parametrize("cut", [50, 75])
def test_forest_mean_errors_match_reference(cut):
    errors = cross_validate_forest(*load_boston(cut), range(1, 14), folds=FOLDS)
    for name, tolerance in (("train", 0.012), ("test", 0.02)):
        reference = [float(row[f"{name}{cut}"]) for row in read_expected("forest.csv")]
        gaps = np.abs(getattr(errors, name).mean(axis=0) - reference)
        assert gaps[0] <= 0.035
        assert gaps[1:].max() <= tolerance


def test_adaboost_matches_published_nested_spheres_errors():
    X, y = make_hastie_10_2(12000, random_state=0)
    model = fit_adaboost(X[:2000], y[:2000], rounds=400, depth=1, splits="exact")
    assert np.mean(model.trees[0].predict(X[2000:]) != (y[2000:] > 0)) == pytest.approx(0.46, 0.05)
    assert 0.10 <= np.mean(model.predict(X[2000:]) != (y[2000:] > 0)) <= 0.125


def test_cross_validation_depends_only_on_seed(monkeypatch):
    X, y = load_boston(50)
    full = cross_validate_forest(X, y, [1, 3, 13], k=4, trees=20, workers=Threads(1))
    monkeypatch.setattr(forest, "MIN_CELLS_PER_FOREST_TASK", 0)
    part = cross_validate_forest(X, y, [13, 3], k=4, trees=20, workers=Threads(3))
    np.testing.assert_array_equal(part.train, full.train[:, [2, 1]])
    other = cross_validate_forest(X, y, [13, 3], k=4, trees=20, seed=1)
    assert not np.array_equal(other.train, part.train)

    unordered = cross_validate_adaboost(X, y, [20, 7, 7], k=4, workers=Threads(3))
    np.testing.assert_array_equal(unordered.test[:, 1:2], cross_validate_adaboost(X, y, 7, 4).test)


def test_fit_forest_is_independent_of_thread_count():
    X, y = load_boston(75)
    one, three = (fit_forest(X, y, 35, 3, workers=Threads(count)) for count in (1, 3))
    assert len(one.trees) == 35
    np.testing.assert_array_equal(one.compute_votes(X), three.compute_votes(X))


def test_adaboost_spec_applies_its_options_to_training_rows():
    (X, y), weights, mask = load_boston(50), np.arange(506) % 3, FOLDS != 1
    options = AdaBoostOptions(learning_rate=0.5, sample_weight=weights)
    spec = AdaBoostSpec(sort_features(X), [5], splits="exact", options=options)
    actual = spec.fit(y.astype(int), Fold(0, mask, np.flatnonzero(~mask)), 5)
    rows = np.repeat(np.arange(506), weights * mask)
    options = AdaBoostOptions(learning_rate=0.5)
    expected = fit_adaboost(X[rows], y[rows], 5, splits="exact", options=options)
    np.testing.assert_allclose(actual.alphas, expected.alphas)


@pytest.mark.parametrize("fit", [fit_adaboost, fit_forest])
@pytest.mark.parametrize("order", ["C", "F"])
def test_histogram_thresholds_are_bin_edges(fit, order):
    X, y = load_boston(50)
    edges = bin_features(X).thresholds
    nodes = fit(np.array(X, order=order), y, 20, splits="histogram").tree_ensemble.trees.nodes
    splits = nodes[nodes["feature"] != LEAF]
    assert len(splits) >= 40
    assert (edges[splits["feature"]] == splits["threshold"][:, None]).any(axis=1).all()
    assert not splits["missing_left"].any()


def test_adaboost_stops_at_perfect_first_tree():
    model = fit_adaboost([[0], [1]], [0, 1])
    assert (len(model.trees), model.stop_reason) == (1, "perfect")
    assert model.predict([[0], [1]]).tolist() == [0, 1]


def test_adaboost_predicts_with_later_perfect_tree_alone():
    rng = np.random.default_rng(0)
    late = 0
    for _ in range(100):
        X, y = rng.integers(0, 4, (8, 2)), np.arange(8) % 2
        model = fit_adaboost(X, y, depth=3)
        if model.stop_reason == "perfect" and len(model.trees) > 1:
            late += 1
            new = rng.uniform(0, 3, (50, 2))
            np.testing.assert_array_equal(model.predict(new), model.trees[-1].predict(new))
            staged = []
            train_adaboost(sort_features(X), y, None, [50], 3, "deciles", staged.extend)
            np.testing.assert_array_equal(staged, [y])
    assert late > 5


def test_adaboost_stop_at_chance_affects_only_its_fold():
    model = fit_adaboost(*XOR, depth=1)
    assert (len(model.trees), model.stop_reason) == (1, "chance")
    assert np.mean(model.predict(XOR[0]) != XOR[1]) == 0.5

    X, y = np.tile(XOR[0], (3, 1)), np.tile(XOR[1], 3)
    errors = cross_validate_adaboost(X, y, [1, 9], folds=[1] * 4 + [2] * 3 + [3] * 5, depth=1)
    assert errors.details[0].reason == "chance"
    assert errors.train[0].tolist() == [0.5, 0.5]
    assert errors.train[1, 0] < 0.5


def test_adaboost_stays_finite_for_thousands_of_rounds():
    X, y = load_boston(50)
    model = fit_adaboost(X[:60], y[:60], rounds=10_000, depth=2)
    assert len(model.trees) > 2000
    assert np.isfinite(model.compute_votes(X)).all()
    assert (model.errors[:-1] > 0).all()
    np.testing.assert_array_equal(model.predict(X[:60]), y[:60])


def test_forest_draws_more_features_until_one_splits():
    X = np.zeros((40, 30))
    X[:, 17] = np.arange(40)
    model = fit_forest(X, X[:, 17] > 19, trees=20, features=1)
    assert {tree.nodes[0]["feature"] for tree in model.trees} == {17}


def test_forest_draws_features_uniformly():
    rng = np.random.default_rng(0)
    model = fit_forest(rng.random((50, 5)), np.arange(50) % 2, trees=2000, features=1, depth=1)
    roots = [tree.nodes[0]["feature"] for tree in model.trees]
    assert LEAF not in roots
    assert np.abs(np.bincount(roots) - 400).max() < 4 * np.sqrt(2000 * 0.2 * 0.8)


@pytest.mark.parametrize("seed", range(10))
def test_stratified_folds_balance_every_class(seed):
    rng = np.random.default_rng(seed)
    y, k = rng.choice(4, 57, p=[0.02, 0.08, 0.3, 0.6]), int(rng.integers(2, 58))
    folds = make_stratified_folds(y, k, seed).indices
    for rows in (folds, *(folds[y == label] for label in range(4))):
        assert np.ptp(np.bincount(rows, minlength=k)) <= 1
    assert folds.max() == k - 1
    assert not np.array_equal(folds, make_stratified_folds(y, k, seed + 1).indices)


@pytest.mark.parametrize("cross_validate", [cross_validate_adaboost, cross_validate_forest])
def test_cross_validation_accepts_single_row_class(cross_validate):
    errors = cross_validate(np.arange(21.0)[:, None], ["a"] * 10 + ["b"] * 10 + ["c"], [1], k=3)
    assert errors.test.shape == (3, 1)
    assert 1 / 21 <= errors.test.mean() < 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": [1] * 4}, "at least 2 classes"),
        ({"y": [0, 1, np.nan, 1]}, "missing labels"),
        ({"y": np.array([True, False, np.nan, True], object)}, "missing labels"),
        ({"y": ["a", "b", np.nan, "a"]}, "missing labels"),
        ({"y": ["a", "b", None, "a"]}, "missing labels"),
        ({"y": ["a", "b", 1, "a"]}, "sortable labels"),
        ({"X": [["a", "b"]] * 4}, "real numbers"),
        ({"X": XOR[0] * 1j}, "real numbers"),
        ({"seed": None}, "seed must be an integer"),
        ({"seed": -1}, "seed must be an integer"),
        ({"depth": 2.0}, "depth must be an integer"),
        ({"splits": ["exact"]}, "splits must be one of"),
        ({"workers": 4}, "workers must be Threads"),
        ({"k": 5}, "from 2 to the number of rows, 4"),
        ({"k": 1}, "from 2 to the number of rows"),
        ({"sizes": [3]}, "features must be an integer from 1 to 2; got 3"),
        ({"sizes": [0]}, "features must be an integer from 1 to 2; got 0"),
        ({"sizes": [1.5]}, "must be an integer"),
        ({"sizes": []}, "at least one integer"),
        ({"trees": 10_001}, "from 1 to 10,000"),
        ({"folds": [1, 2]}, "one integer for each of the 4 rows"),
        ({"folds": [1] * 4}, "same fold"),
        ({"X": np.arange(101)[:, None], "y": range(101), "sizes": 1}, "the limit is 100"),
    ],
)
def test_cross_validation_rejects_invalid_input(changes, message):
    with pytest.raises(InputError, match=message):
        cross_validate_forest(**{"X": XOR[0], "y": XOR[1], "sizes": [1], "k": 2, **changes})


@pytest.mark.parametrize("function", [myABoost, myRForest])
def test_coursework_functions_read_any_layout(function, tmp_path, capsys):
    tables = function(boston_path(), [2, 5], 3)
    printed = capsys.readouterr().out
    assert [errors.test.shape for errors in tables] == [(3, 2), (3, 2)]
    for errors in tables:
        assert "mean test " + "".join(f"{e:6.3f}" for e in errors.test.mean(axis=0)) in printed
    for separator in (",", " "):
        np.savetxt(tmp_path / "housing.data", BOSTON, "%10.10g", separator)
        for again, errors in zip(
            function(tmp_path / "housing.data", [2, 5], 3), tables, strict=True
        ):
            np.testing.assert_array_equal(again.test, errors.test)


def test_coursework_runs_without_scikit_learn():
    program = """
import sys
sys.modules["sklearn"] = None
from algos import myABoost, myRForest
from algos.tables import boston_path
from tui.cli import run
myABoost(boston_path(), 2, 2), myRForest(boston_path(), 2, 2)
sys.exit(run(["adaboost", "-B", "2"]) or run(["forest", "-M", "2"]))
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "AdaBoost on Boston75" in process.stdout


@pytest.mark.parametrize("integer_type", [np.int8, np.uint8, np.uint64])
def test_numpy_integer_arguments_equal_python_integers(integer_type):
    X, y = load_boston(50)
    for fit, arguments in ((fit_adaboost, (2, 12)), (fit_forest, (3, 2, 12))):
        actual, expected = fit(X, y, *map(integer_type, arguments)), fit(X, y, *arguments)
        np.testing.assert_array_equal(actual.compute_votes(X), expected.compute_votes(X))


@pytest.mark.parametrize("fit", [fit_adaboost, fit_forest])
@pytest.mark.parametrize("feature_count", [1, 3])
def test_model_rejects_other_feature_count(fit, feature_count):
    with pytest.raises(InputError, match="the model was fitted on 2"):
        fit(*XOR).predict(np.zeros((1, feature_count)))


@pytest.mark.parametrize("features", [-1, 0, 3, 1.0])
def test_fit_forest_rejects_invalid_feature_count(features):
    with pytest.raises(InputError, match="features must be an integer from 1 to 2"):
        fit_forest(*XOR, features=features)
