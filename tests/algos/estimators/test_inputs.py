"""The conversion of an estimator's input, through the base classes."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from algos.errors import InputError
from algos.estimators.base import BaseClassifier
from algos.workers import get_available_cpu_count

NAN = np.nan
Y = [0, 1, 1, 1]


class OneHotProbe(BaseClassifier):
    def __init__(self, categorical_features="from_dtype", class_weight=None, n_jobs=None):
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X, y=Y, sample_weight=None):
        self.input_ = self._encode_fit_input(X, y, sample_weight)
        return self


class NativeProbe(OneHotProbe):
    _native_categories = True


@pytest.mark.parametrize(
    ("column", "expected", "category_count"),
    [
        (pd.Series(["b", "a", None, "b"]), [1, 0, NAN, 1], 2),
        (pd.Series(["b", "a", pd.NA, "b"], dtype=object), [1, 0, NAN, 1], 2),
        (pd.Series(["b", 7, NAN, "b"], dtype=object), [1, 0, NAN, 1], 2),
        (pd.Series(pd.Categorical(["b", "a", None, "b"], ["z", "b", "a"])), [1, 0, NAN, 1], 2),
        (pd.Series([30, 4, None, 30], dtype="category"), [1, 0, NAN, 1], 2),
        (pd.Series(["1.5", "2", None, "1.5"]), [1.5, 2, NAN, 1.5], 0),
        (pd.Series([True, False, None, True], dtype="boolean"), [1, 0, NAN, 1], 0),
        (pd.Series([True, False, None, True]), [1, 0, NAN, 1], 0),
        (pd.Series(pd.to_datetime([1, 2, None, 1], unit="s")), [1e6, 2e6, NAN, 1e6], 0),
        (pd.Series(pd.to_datetime([1, 2, None, 1], unit="s", utc=True)), [1e6, 2e6, NAN, 1e6], 0),
        (pd.Series(pd.to_timedelta([1, 2, None, 1], unit="s")), [1e6, 2e6, NAN, 1e6], 0),
        (pd.Series([None, *[datetime.date(1970, 1, 2)] * 3]), [NAN, *[864e8] * 3], 0),
    ],
)
def test_frame_column_is_encoded(column, expected, category_count):
    frame = pd.DataFrame({"count": pd.array([1, 2, None, 4], "Int64"), "column": column})
    probe = NativeProbe().fit(frame)
    np.testing.assert_array_equal(probe.input_.X.T, [[1, 2, NAN, 4], expected])
    assert probe.input_.category_counts == (0, category_count)
    probe = pickle.loads(pickle.dumps(probe))
    for row in range(4):
        actual = probe._validate_predict_input(frame[row : row + 1])
        np.testing.assert_array_equal(actual, probe.input_.X[row : row + 1])


def test_unseen_category_has_negative_code_or_missing_indicators():
    frame, new = pd.DataFrame({"x": ["b", "a", None, "b"]}), pd.DataFrame({"x": ["c", None, "a"]})
    native = NativeProbe().fit(frame)._validate_predict_input(new)
    np.testing.assert_array_equal(native[:, 0], [-1, NAN, 0])
    probe = OneHotProbe().fit(frame)
    np.testing.assert_array_equal(probe._validate_predict_input(new), [[NAN] * 3, *np.eye(3)[::-2]])
    assert probe.input_.category_counts == (0, 0, 0)
    assert probe._sum_by_input_column(np.ones(3)) == [3]


@pytest.mark.parametrize("selection", [[1], ["b"], [False, True]])
def test_categorical_features_selects_columns(selection):
    frame = pd.DataFrame({"a": pd.Categorical([5, 6, 7, 8]), "b": [9, 3, NAN, 9]})
    for X in [frame] if selection == ["b"] else [frame, frame.to_numpy(float)]:
        probe = NativeProbe(selection).fit(X)
        assert probe.input_.category_counts == (0, 2)
        expected = [[5, 6, 7, 8], [1, 0, NAN, 1]]
        np.testing.assert_array_equal(probe._validate_predict_input(X).T, expected)


@pytest.mark.parametrize("selection", [[2], [-1], ["c"], [True], "auto", [[0]], [0.5]])
def test_invalid_categorical_features_is_named(selection):
    with pytest.raises(InputError, match="categorical_features must be"):
        NativeProbe(selection).fit(np.zeros((4, 2)))


def test_text_in_numeric_column_is_named():
    probe = NativeProbe().fit(pd.DataFrame({"size": [1, 2, 3, 4], "label": list("abab")}))
    with pytest.raises(InputError, match="column 'size' of X must be numeric"):
        probe._validate_predict_input(pd.DataFrame({"size": ["large"], "label": ["a"]}))


def test_matrix_past_cell_limit_is_refused_before_allocation():
    with pytest.raises(InputError, match="sparse matrix X has shape"):
        NativeProbe().fit(sparse.coo_array((4, 10**12)))
    frame = pd.DataFrame({"name": [f"n{i}" for i in range(100_000)]})
    with pytest.raises(InputError, match="100,000 categories of 'name'"):
        OneHotProbe().fit(frame, np.arange(100_000) % 2)


@pytest.mark.parametrize(
    ("X", "message"),
    [([[np.inf, 0]], "infinity"), (np.zeros((0, 2)), "0 sample"), ([[1]], "expecting 2 features")],
)
def test_predict_input_rejects_invalid_array(X, message):
    with pytest.raises(ValueError, match=message):
        NativeProbe().fit(np.zeros((4, 2)))._validate_predict_input(np.array(X))


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "expected"),
    [
        ({0: 3}, None, [3, 1, 1, 1]),
        ({0: 3, 1: 2}, [1, 0, 1, 2], [3, 0, 2, 4]),
        ("balanced", None, [2, 2 / 3, 2 / 3, 2 / 3]),
        ("balanced", [1, 0, 1, 2], [2, 0, 2 / 3, 4 / 3]),
        ("balanced", [0, 1, 1, 1], [0, 1, 1, 1]),
        (None, 2, [2, 2, 2, 2]),
    ],
)
def test_class_weight_multiplies_sample_weight(class_weight, sample_weight, expected):
    probe = NativeProbe(class_weight=class_weight).fit(np.zeros((4, 1)), Y, sample_weight)
    assert probe.input_.sample_weight == pytest.approx(expected)


@pytest.mark.parametrize("weights", [[1, 1], [0] * 4, [1, 1, 1, -1], [1, 1, 1, NAN], [1e200] * 4])
def test_invalid_sample_weight_is_named(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        NativeProbe().fit(np.zeros((4, 1)), Y, weights)


def test_n_jobs_is_interpreted_as_in_joblib():
    counts = [NativeProbe(n_jobs=n)._create_workers().count for n in (None, 3, -1, -2, -1000)]
    cpu_count = get_available_cpu_count()
    assert counts == [1, 3, cpu_count, max(1, cpu_count - 1), 1]
