from math import nan

import numpy as np
import pytest

from algos.errors import InputError


@pytest.mark.parametrize("dash", ["-", "--", "–", "—"])
def test_dash_among_numbers_is_missing(load_feature, dash):
    dataset = load_feature([dash, 2.5, dash, -1])
    np.testing.assert_array_equal(dataset.X[:, 0], [nan, 2.5, nan, -1])
    assert f'In x, "{dash}" is read as missing.' in dataset.description


@pytest.mark.parametrize("clean_row_count", [0, 300])
def test_missing_option_matches_sentinel_by_value(load_feature, clean_row_count):
    dataset = load_feature([4] * clean_row_count + [-999, "-999.0", "", 3], missing=["-999"])
    np.testing.assert_array_equal(dataset.X[-4:, 0], [nan, nan, nan, 3])
    assert "3 missing cells" in dataset.description


@pytest.mark.parametrize("token", ["NA", "?", "nan", "-"])
def test_missing_option_replaces_defaults(load_feature, token):
    assert token in load_feature(["a", token, "", "b"], missing=[""]).schema.features[0].categories
    with pytest.raises(InputError, match="line 302"):
        load_feature([*np.arange(300) / 2, token], missing=[""])


def test_missing_option_applies_to_labels_and_first_row(load_content):
    dataset = load_content("a,b,y\nvoid,void,p\n2,7,q\n5,3,void\n", missing=["void"])
    np.testing.assert_array_equal(dataset.X, [[nan, nan], [2, 7]])


@pytest.mark.parametrize(
    "labels", [["AS", "EU", "NA", "SA"], ["APAC", "EMEA", "NA"], ["ka", "na"], ["-", "1", "2"]]
)
def test_token_that_resembles_classes_needs_an_option(load_target, labels):
    with pytest.raises(InputError, match=r"may be a class or a missing value.*`missing=''`"):
        load_target(labels * 4)
    for options in ({"missing": [""]}, {"categorical": ["y"]}):
        assert load_target(labels * 4, **options).problems[0].class_names == tuple(labels)


def test_dash_in_regression_target_is_missing(load_target):
    assert len(load_target(["-", *np.arange(20) / 2]).X) == 20


@pytest.mark.parametrize("labels", [["M", "F"], ["YES", "NO"], ["cat", "dog"], ["TRUE", "FALSE"]])
@pytest.mark.parametrize("categorical", [[], ["y"]])
def test_token_unlike_classes_is_missing(load_target, labels, categorical):
    assert len(load_target([*labels, "NA"] * 4, categorical=categorical).X) == 8
