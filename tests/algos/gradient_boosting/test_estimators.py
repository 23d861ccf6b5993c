import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from algos.estimators import HistGradientBoostingClassifier, HistGradientBoostingRegressor

# scikit-learn's own histogram boosters have the same two expected failures.
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{layout}_data": "row counts and sampling ignore weights"
    for layout in ("dense", "sparse")
}
MATCHED = {"learning_rate": 0.1, "max_iter": 20, "max_leaf_nodes": 8, "min_samples_leaf": 20}
MATCHED |= {"l2_regularization": 0.0, "max_features": 1.0}


@parametrize_with_checks(
    [HistGradientBoostingClassifier(), HistGradientBoostingRegressor()],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_regressor_equals_scikit_learn_at_matched_settings():
    X, y = make_friedman1(2000, 6, noise=1, random_state=0)
    X = X.round(2)  # one bin for each value
    actual = HistGradientBoostingRegressor(**MATCHED, subsample=1).fit(X, y)
    expected = ensemble.HistGradientBoostingRegressor(**MATCHED).fit(X, y)
    np.testing.assert_allclose(
        list(actual.staged_predict(X)), list(expected.staged_predict(X)), atol=1e-3
    )
    assert actual.n_iter_ == 20


@pytest.mark.parametrize("class_count", [2, 3])
def test_classifier_equals_scikit_learn_at_matched_settings(class_count):
    X, y = make_classification(2000, 6, n_informative=4, n_classes=class_count, random_state=0)
    X, options = X.round(1), MATCHED | {"max_iter": 5, "class_weight": {0: 3, 1: 1}}
    actual = HistGradientBoostingClassifier(**options, subsample=1).fit(X, y)
    expected = ensemble.HistGradientBoostingClassifier(**options).fit(X, y)
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-3)
    np.testing.assert_allclose(
        actual.decision_function(X), expected.decision_function(X), atol=1e-3
    )


def test_classifier_fits_a_raw_frame_and_one_hot_output():
    rng = np.random.default_rng(0)
    cities = rng.integers(0, 150, 3000)
    frame = pd.DataFrame({"noise": rng.normal(size=3000), "city": [f"city {c}" for c in cities]})
    y = np.where(cities % 2, "odd", "even")
    model = pickle.loads(pickle.dumps(HistGradientBoostingClassifier().fit(frame, y)))
    assert model.score(frame, y) == 1
    assert model.feature_importances_.argmax() == 1
    pipeline = make_pipeline(OneHotEncoder(), HistGradientBoostingClassifier(max_iter=50))
    assert pipeline.fit(cities[:, None] % 8, y).score(cities[:, None] % 8, y) == 1
