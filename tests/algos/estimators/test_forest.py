import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from algos.errors import InputError
from algos.estimators import RandomForestClassifier, RandomForestRegressor

FORESTS = [RandomForestClassifier, RandomForestRegressor]
each_forest = pytest.mark.parametrize("forest_class", FORESTS)
each_rule = pytest.mark.parametrize("splits", ["histogram", "deciles", "exact"])


def list_expected_failures(_estimator):
    reason = "as in scikit-learn, a weighted bootstrap equals repeated rows only in distribution"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason)


def make_table(forest_class, row_count=200):
    if forest_class is RandomForestRegressor:
        X, y = make_friedman1(row_count, 6, noise=1, random_state=0)
    else:
        X, y = make_classification(
            row_count, 6, n_informative=4, n_classes=3, weights=[0.6, 0.3], random_state=0
        )
    return X.astype(np.float32).astype(float), y  # scikit-learn's trees work in single precision


def make_frame(forest_class, seed):
    rng = np.random.default_rng(seed)
    codes, sizes = rng.integers(0, 8, 600), rng.normal(size=600)
    frame = pd.DataFrame({"size": sizes, "city": [f"city {code}" for code in codes]})
    frame["noise"] = pd.Categorical(rng.choice(["a", "b", None], 600))
    y = 3 * (codes % 3 == 0) + (sizes > 0)
    return frame, y if forest_class is RandomForestRegressor else np.array([*"abcde"])[y]


def compute_output(forest, X):
    return getattr(forest, "predict_proba", forest.predict)(X)


@parametrize_with_checks(
    [RandomForestClassifier(10), RandomForestRegressor(10)],
    expected_failed_checks=list_expected_failures,
)
def test_forest_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@each_forest
def test_forest_has_scikit_learn_defaults(forest_class):
    actual, expected = forest_class().get_params(), getattr(ensemble, forest_class.__name__)()
    differences = {name for name in actual if actual[name] != getattr(expected, name, None)}
    assert differences == {"splits", "random_state", "categorical_features"}


@pytest.mark.parametrize(
    ("forest_class", "parameters"),
    [
        (RandomForestClassifier, {"criterion": "gini"}),
        (RandomForestClassifier, {"criterion": "log_loss", "class_weight": "balanced"}),
        (RandomForestClassifier, {"class_weight": "balanced_subsample"}),
        (RandomForestClassifier, {"class_weight": {0: 1, 1: 3.5, 2: 0.3}, "splits": "exact"}),
        (RandomForestRegressor, {"min_samples_split": 0.3}),
        (RandomForestRegressor, {"splits": "exact"}),
        (RandomForestRegressor, {"criterion": "poisson"}),
        (RandomForestRegressor, {"criterion": "absolute_error", "max_depth": 1}),
    ],
)
def test_forest_without_sampling_equals_scikit_learn(forest_class, parameters):
    X, y = make_table(forest_class)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    shared = {"bootstrap": False, "max_features": None, "min_samples_leaf": 0.08, "max_depth": 3}
    actual = forest_class(2, **shared | parameters).fit(X, y, weights)
    parameters = {name: value for name, value in parameters.items() if name != "splits"}
    expected = getattr(ensemble, forest_class.__name__)(2, random_state=0, **shared | parameters)
    expected.fit(X, y, weights)
    np.testing.assert_allclose(compute_output(actual, X), compute_output(expected, X), atol=1e-9)
    np.testing.assert_allclose(
        actual.feature_importances_, expected.feature_importances_, atol=1e-5
    )


@each_forest
@each_rule
def test_forest_accepts_a_raw_frame(forest_class, splits):
    forest = forest_class(20, splits=splits).fit(*make_frame(forest_class, 0))
    frame, y = make_frame(forest_class, 1)
    assert forest.score(frame, y) > 0.95
    assert forest.feature_importances_.sum() == pytest.approx(1)
    assert forest.feature_names_in_[forest.feature_importances_.argmin()] == "noise"
    copy = pickle.loads(pickle.dumps(forest))
    np.testing.assert_array_equal(compute_output(copy, frame), compute_output(forest, frame))


@each_forest
def test_forest_follows_a_one_hot_encoder(forest_class):
    encoder = make_column_transformer(
        (OneHotEncoder(), ["city", "noise"]), remainder="passthrough", sparse_threshold=1
    )
    pipeline = make_pipeline(encoder, forest_class(20)).fit(*make_frame(forest_class, 0))
    frame, y = make_frame(forest_class, 1)
    assert sparse.issparse(pipeline[0].transform(frame))
    assert pipeline.score(frame, y) > 0.95


@pytest.mark.parametrize("heavier", ["a", "b"])
def test_forest_sends_unseen_values_to_the_heavier_child(heavier):
    frame, y = pd.DataFrame({"label": [*"aaabbb"]}), [*"aaabbb"]
    weights = 1 + (frame["label"] == heavier)
    forest = RandomForestClassifier(1, bootstrap=False).fit(frame, y, weights)
    assert forest.predict(pd.DataFrame({"label": ["new", None]})).tolist() == [heavier] * 2


@each_forest
def test_forest_out_of_bag_score_estimates_the_test_score(forest_class):
    X, y = make_table(forest_class, 3000)
    forest = forest_class(50, oob_score=True).fit(X[:1500], y[:1500])
    assert forest.oob_score_ == pytest.approx(forest.score(X[1500:], y[1500:]), abs=0.03)
    assert forest.oob_score_ < forest.score(X[:1500], y[:1500]) - 0.05
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_forest_out_of_bag_score_takes_a_metric():
    X, y = make_table(RandomForestClassifier)
    forest = RandomForestClassifier(oob_score=f1_score).fit(X, y == 1)
    assert forest.oob_score_ == f1_score(y == 1, forest.oob_decision_function_[:, 1] > 0.5)


def test_forest_out_of_bag_score_omits_rows_without_a_prediction():
    X, y = make_table(RandomForestRegressor)
    with pytest.warns(UserWarning, match="raise n_estimators"):
        forest = RandomForestRegressor(1, oob_score=True).fit(X, y)
    mask = ~np.isnan(forest.oob_prediction_)
    assert 50 < mask.sum() < 100
    assert forest.oob_score_ == r2_score(y[mask], forest.estimators_[0].predict(X[mask]))


@each_rule
@pytest.mark.parametrize(
    ("max_features", "count"), [("sqrt", 5), ("log2", 4), (None, 25), (0.5, 12), (1, 1)]
)
def test_forest_draws_max_features_at_a_node(splits, max_features, count):
    X = np.random.default_rng(0).normal(size=(60, 25))
    forest = RandomForestClassifier(4000, max_depth=1, max_features=max_features, splits=splits)
    roots = [tree.nodes["feature"][0] for tree in forest.fit(X, X[:, 3] > 0).estimators_]
    assert np.mean(np.equal(roots, 3)) == pytest.approx(count / 25, abs=0.018)


def test_forest_regressor_is_the_mean_of_its_estimators():
    X, y = make_table(RandomForestRegressor)
    forest = RandomForestRegressor(7).fit(X, y)
    assert len(forest.estimators_) == 7
    expected = np.mean([tree.predict(X) for tree in forest.estimators_], axis=0)
    np.testing.assert_allclose(forest.predict(X), expected)
    with pytest.raises(NotFittedError):
        clone(forest).feature_importances_.sum()


@pytest.mark.parametrize(
    ("forest_class", "parameters"),
    [
        (RandomForestClassifier, {"criterion": "squared_error"}),
        (RandomForestClassifier, {"class_weight": "equal"}),
        (RandomForestClassifier, {"class_weight": 3}),
        (RandomForestClassifier, {"max_features": "auto"}),
        (RandomForestClassifier, {"max_features": 7}),
        (RandomForestClassifier, {"oob_score": True, "bootstrap": False}),
        (RandomForestClassifier, {"oob_score": "yes"}),
        (RandomForestRegressor, {"criterion": "gini"}),
        (RandomForestRegressor, {"criterion": "poisson", "splits": "exact"}),
        (RandomForestRegressor, {"max_samples": 0.5, "bootstrap": False}),
        (RandomForestRegressor, {"max_samples": 1e7}),
        (RandomForestRegressor, {"max_depth": 0}),
        (RandomForestRegressor, {"min_samples_split": 1}),
        (RandomForestRegressor, {"min_samples_leaf": 1.5}),
        (RandomForestRegressor, {"bootstrap": "no"}),
        (RandomForestRegressor, {"splits": "best"}),
    ],
)
def test_forest_names_an_invalid_parameter(forest_class, parameters):
    name = next(iter(parameters))
    with pytest.raises(InputError, match=name) as error:
        forest_class(**parameters).fit(*make_table(forest_class))
    assert error.value.parameter == name


def test_forest_pickled_by_the_release_predicts_and_refits_as_it_did():
    directory = Path(__file__).parents[2] / "compatibility" / "stored"
    forest = pickle.loads((directory / "forest.pickle").read_bytes())
    expected = np.load(directory / "expected.npz")
    assert type(forest) is RandomForestClassifier
    X = expected["X"]
    np.testing.assert_allclose(forest.predict_proba(X), expected["forest"], rtol=1e-12)
    np.testing.assert_allclose(forest.feature_importances_, vars(forest)["feature_importances_"])
    assert (forest.criterion, forest.splits, forest.max_depth) == ("entropy", "deciles", 3)
    forest.fit(X, np.arange(len(X)) % 2)
    assert 7 < max(len(tree.nodes) for tree in forest.estimators_) <= 15
