"""Pickled estimators and fold files written by release 0.1.0 give the results they gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from tui import cli

STORED = Path(__file__).with_name("stored")
EXPECTED = {**np.load(STORED / "expected.npz"), **np.load(STORED / "expected_additional.npz")}
X = EXPECTED["X"]
NAMES = sorted(path.stem for path in STORED.glob("*.pickle"))


def load_estimator(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


def compute_output(estimator):
    return getattr(estimator, "predict_proba", estimator.predict)(X)


@pytest.mark.parametrize("name", NAMES)
def test_stored_estimator_predicts_as_released(name):
    estimator = load_estimator(name)
    np.testing.assert_allclose(compute_output(estimator), EXPECTED[name], rtol=1e-12)
    copy = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_array_equal(compute_output(copy), compute_output(estimator))


@pytest.mark.parametrize("name", NAMES)
def test_stored_estimator_can_be_refitted(name):
    estimator = load_estimator(name)
    parameters = estimator.get_params()
    assert estimator.fit(X, np.arange(len(X)) % 2).predict(X).shape == (len(X),)
    assert estimator.get_params() == parameters


@pytest.mark.parametrize("name", ["adaboost", "adaboost_perfect", "forest"])
def test_stored_voting_model_keeps_its_trees(name):
    estimator = load_estimator(name)
    model = estimator.model_
    np.testing.assert_allclose(model.importances(4), estimator.feature_importances_, rtol=1e-12)
    np.testing.assert_array_equal(estimator.classes_[model.predict(X)], estimator.predict(X))
    assert "90 rows" in estimator.estimators_[0].describe("abcd").splitlines()[0]


@pytest.mark.parametrize("name", ["combination_classifier", "combination_regressor"])
def test_stored_combination_keeps_its_importances(name):
    actual = load_estimator(name).feature_importances_
    np.testing.assert_allclose(actual, EXPECTED[f"{name}_importances"], rtol=1e-12)


def test_stored_fold_file_gives_the_stored_errors(capsys):
    fold_file = str(STORED / "adaboost-folds50.txt")
    options = ["--fold-file", fold_file, "--table", "errors50", "--format", "csv"]
    assert cli.run(["adaboost", "-B", "3", *options]) == 0
    assert capsys.readouterr().out.split() == (STORED / "adaboost-errors50.csv").read_text().split()
