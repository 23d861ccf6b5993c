import numpy as np
import pytest

from algos.adaboost import fit_adaboost
from algos.errors import InputError
from algos.validation import validate_array, validate_train_mask


def test_validate_array_converts_without_needless_copies():
    array = np.ones((2, 3))
    assert validate_array("H", array, ndim=2) is array
    for values in [1, 2], np.array([1, 2], object), np.array([1, 2], np.float32):
        actual = validate_array("y", values, ndim=1)
        assert (actual.dtype, actual.tolist()) == (np.float64, [1, 2])
    assert np.isnan(validate_array("y", [np.nan], ndim=1, finite=False)).all()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2"], "real numbers"),
        ([1j], "real numbers"),
        ([[1], [2, 3]], "rectangular"),
        ([10**400], "real numbers"),
        (None, "1-D array"),
        ([], "non-empty"),
        ([[1.0]], r"got shape \(1, 1\)"),
        ([1, np.nan], "finite"),
        ([-1e151], "finite"),
    ],
)
def test_validate_array_rejects_invalid_values(values, message):
    with pytest.raises(InputError, match=message) as raised:
        validate_array("y", values, ndim=1)
    assert raised.value.parameter == "y"


@pytest.mark.parametrize("mask", [[[True], [True, False]], ["a", "b"], [False, False], [True]])
def test_validate_train_mask_rejects_invalid_masks(mask):
    with pytest.raises(InputError, match="mask"):
        validate_train_mask(mask, 2)


@pytest.mark.parametrize("names", [(None,), (["a"],), (["a", "b"], ["no"]), (["a", "b"], 5)])
def test_tree_describe_rejects_too_few_names(names):
    with pytest.raises(InputError, match="names must be a sequence"):
        fit_adaboost([[5, 0], [5, 1]], [0, 1]).trees[0].describe(*names)
