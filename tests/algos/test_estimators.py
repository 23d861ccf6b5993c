import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from algos.errors import InputError
from algos.estimators import (
    AdaBoostClassifier,
    GradientCombinationClassifier,
    GradientCombinationRegressor,
    RandomForestClassifier,
)

ESTIMATORS = [
    AdaBoostClassifier(),
    RandomForestClassifier(),
    GradientCombinationRegressor(),
    GradientCombinationClassifier(n_estimators=15),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def make_table(classes=3):
    X, y = make_classification(200, 6, n_informative=4, n_classes=classes, random_state=0)
    return X.astype(np.float32).astype(float), y  # scikit-learn's trees work in single precision


def make_frame(estimator):
    """Only `size` matters, and some of it is missing."""
    random = np.random.default_rng(0)
    size = random.uniform(0, 3, 150)
    frame = pd.DataFrame({"noise": random.normal(size=150), "size": pd.array(size, "Float64")})
    frame.loc[frame["size"] > 2.8, "size"] = pd.NA
    labels = pd.Series(np.array(["small", "medium", "large"])[size.astype(int)])
    return frame, labels if is_classifier(estimator) else size


# estimators/test_forest.py runs the checks on the forests.
@parametrize_with_checks([e for e in ESTIMATORS if not isinstance(e, RandomForestClassifier)])
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@each_estimator
def test_estimator_accepts_frames_and_pickles(estimator):
    frame, y = make_frame(estimator)
    fitted = clone(estimator).fit(frame, y)
    assert fitted.score(frame, y) > 0.9
    assert fitted.feature_importances_.sum() == pytest.approx(1)
    assert fitted.feature_names_in_[fitted.feature_importances_.argmax()] == "size"
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(frame), fitted.predict(frame))
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@each_estimator
def test_estimator_works_in_grid_search(estimator):
    name = f"{type(estimator).__name__.lower()}__n_estimators"
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), {name: [1, 30]}, cv=3)
    assert search.fit(*make_table(2)).best_params_ == {name: 30}


@each_estimator
def test_estimator_accepts_text_columns_raw_and_one_hot(estimator):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"noise": rng.choice(list("xy"), 200), "label": rng.choice(list("abcd"), 200)}
    )
    y = frame["label"].isin(["a", "c"]).astype(int)
    assert make_pipeline(OneHotEncoder(), clone(estimator)).fit(frame, y).score(frame, y) > 0.9
    fitted = clone(estimator).fit(frame, y)
    assert fitted.score(frame, y) > 0.9
    assert fitted.feature_importances_.shape == (2,)
    assert fitted.feature_importances_[1] > 0.7


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientCombinationClassifier])
@pytest.mark.parametrize("splits", ["histogram", "deciles", "exact"])
@pytest.mark.parametrize(("weights", "expected"), [([5, 5, 1, 1, 1], 0), (None, 1)])
def test_unseen_missing_value_goes_to_heavier_child(kind, splits, weights, expected):
    fitted = kind(20, splits=splits).fit([[0], [0], [1], [1], [1]], [0, 0, 1, 1, 1], weights)
    assert fitted.predict([[np.nan]]) == [expected]


@pytest.mark.parametrize(
    "estimator",
    [
        AdaBoostClassifier(10, splits="exact"),
        GradientCombinationRegressor(10),
        GradientCombinationClassifier(10),
        GradientCombinationRegressor(10, learner="line"),
        GradientCombinationClassifier(10, learner="line"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("seed", range(3))
def test_integer_weights_equal_repeated_rows(estimator, seed):
    (X, y), rng = make_table(), np.random.default_rng(seed)
    X[rng.random(X.shape) < 0.1] = np.nan
    counts = rng.integers(0, 4, len(y))
    actual = clone(estimator).fit(X, y, counts * 1e-200)
    expected = clone(estimator).fit(X.repeat(counts, axis=0), y.repeat(counts))
    method = "decision_function" if is_classifier(estimator) else "predict"
    np.testing.assert_allclose(getattr(actual, method)(X), getattr(expected, method)(X), atol=1e-6)


def test_network_learner_fits_weighted_mean():
    X, y = np.tile([[0.0], [1.0]], (2, 1)), np.array([0, 10, 4, 2])
    regressor = GradientCombinationRegressor(5, learning_rate=1, learner="network")
    assert regressor.fit(X, y, [3, 3, 1, 1]).predict(X[:2]) == pytest.approx([1, 8], abs=0.01)


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientCombinationClassifier])
def test_class_without_weight_is_never_predicted(kind):
    X, y = make_table()
    assert set(kind(5).fit(X, y, y != 2).predict(X)) == {0, 1}
    assert kind(5).fit(X, y, y != 2).predict_proba(X).shape == (200, 3)


def test_adaboost_stays_finite_at_high_learning_rate():
    X, y = make_table()
    assert np.isfinite(AdaBoostClassifier(learning_rate=100).fit(X, y).predict_proba(X)).all()


@pytest.mark.parametrize(
    "estimator",
    [DecisionTreeClassifier(), DecisionTreeClassifier(max_depth=1, max_features=1), "stump"],
    ids=repr,
)
def test_adaboost_refuses_other_estimators_naming_max_depth(estimator):
    with pytest.raises(InputError, match="max_depth"):
        AdaBoostClassifier(estimator=estimator).fit(*make_table())
    with pytest.raises(InputError, match="max_depth"):
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=1)).fit(*make_table())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("criterion", "rate"), [("entropy", 1), ("gini", 0.4)])
def test_adaboost_with_exact_splits_equals_scikit_learn(classes, criterion, rate):
    X, y = make_table(classes)
    weights = np.random.default_rng(0).random(len(y))
    stump = DecisionTreeClassifier(max_depth=1, criterion=criterion)
    parameters = {"estimator": stump, "n_estimators": 10, "learning_rate": rate, "random_state": 0}
    actual = AdaBoostClassifier(splits="exact", **parameters).fit(X, y, weights)
    expected = ensemble.AdaBoostClassifier(**parameters).fit(X, y, weights)
    assert 2 * actual.estimator_weights_ == pytest.approx(expected.estimator_weights_)
    assert actual.decision_function(X) == pytest.approx(expected.decision_function(X))
    assert actual.predict_proba(X) == pytest.approx(expected.predict_proba(X))
    assert list(actual.staged_score(X, y)) == list(expected.staged_score(X, y))


def test_combination_regressor_equals_scikit_learn():
    X = np.random.default_rng(0).integers(0, 8, (300, 4)).astype(float)  # no two splits tie
    y = 1e4 + X[:, 0] * X[:, 1] + X[:, 2]
    actual = GradientCombinationRegressor(20).fit(X, y)
    expected = ensemble.GradientBoostingRegressor(n_estimators=20, max_depth=2).fit(X, y)
    assert np.allclose(list(actual.staged_predict(X)), list(expected.staged_predict(X)), rtol=1e-10)
    assert actual.feature_importances_ == pytest.approx(expected.feature_importances_, abs=1e-6)
    from_zero = GradientCombinationRegressor(20, init="zero").fit(X, y).predict(X)
    assert from_zero.mean() == pytest.approx((1 - 0.9**20) * y.mean())


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientCombinationClassifier])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_staged_output_equals_smaller_model(kind, classes, method):
    X, y = make_table(classes)
    stages = list(getattr(kind(5).fit(X, y), f"staged_{method}")(X))
    assert len(stages) == 5
    assert stages[2] == pytest.approx(getattr(kind(3).fit(X, y), method)(X))


def test_combination_decision_function_is_log_odds():
    X, y = make_table(2)
    fitted = GradientCombinationClassifier(10).fit(X, y)
    odds = fitted.predict_proba(X)[:, 1] / fitted.predict_proba(X)[:, 0]
    assert np.log(odds) == pytest.approx(fitted.decision_function(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y", "accuracy"),
    [([[0], [1]], [0, 1], 1), ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], 0.5)],
    ids=["perfect", "chance"],
)
@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientCombinationClassifier])
def test_early_stop_gives_valid_probabilities(kind, X, y, accuracy):
    fitted = kind(max_depth=1).fit(X, y)
    assert fitted.score(X, y) == accuracy
    assert fitted.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert np.isfinite(fitted.decision_function(X)).all()
    assert np.isfinite(fitted.feature_importances_).all()


@pytest.mark.parametrize("learner", ["line", "network"])
def test_combination_accepts_other_learners(learner):
    X, _ = make_table()
    fitted = GradientCombinationRegressor(3, learning_rate=1, learner=learner).fit(X, X[:, 1])
    assert fitted.score(X, X[:, 1]) > 0.99
    assert not hasattr(fitted, "feature_importances_")


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (AdaBoostClassifier, "n_estimators", 10_001),
        (AdaBoostClassifier, "n_estimators", 2.5),
        (AdaBoostClassifier, "max_depth", 13),
        (AdaBoostClassifier, "learning_rate", 0),
        (AdaBoostClassifier, "splits", "best"),
        (RandomForestClassifier, "n_estimators", 0),
        (RandomForestClassifier, "max_features", 7),
        (RandomForestClassifier, "max_features", 1.5),
        (RandomForestClassifier, "max_features", "auto"),
        (RandomForestClassifier, "random_state", -1),
        (RandomForestClassifier, "n_jobs", 0),
        (GradientCombinationRegressor, "learning_rate", float("nan")),
        (GradientCombinationRegressor, "learning_rate", "fast"),
        (GradientCombinationRegressor, "learner", "spline"),
        (GradientCombinationClassifier, "init", "mean"),
        (GradientCombinationClassifier, "line_search", "no"),
    ],
)
def test_invalid_parameter_is_named(kind, name, value):
    with pytest.raises(InputError) as error:
        kind(**{name: value}).fit(*make_table())
    assert error.value.parameter == name


def test_fit_rejects_data_beyond_limits():
    X = np.arange(303.0)[:, None]
    with pytest.raises(InputError, match="101 classes"):
        AdaBoostClassifier().fit(X, np.arange(303) // 3)
    with pytest.raises(InputError, match="at least 2 classes"):
        RandomForestClassifier().fit(X, np.zeros(303))
    with pytest.raises(InputError, match="y has a value beyond"):
        GradientCombinationRegressor().fit(X, X[:, 0] * 1e150)
    with pytest.raises(InputError, match="X has a value beyond"):
        GradientCombinationRegressor(learner="line").fit(X * -1e150, X[:, 0])
