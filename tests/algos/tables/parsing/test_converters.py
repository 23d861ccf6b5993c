from math import nan

import numpy as np
import pytest


@pytest.mark.parametrize("token", ["", "NA", "?", "n/a", "#N/A", "NaN", "null", "\\N", ".", "None"])
def test_numeric_converter_maps_missing_token_to_nan(parse_column, token):
    column = parse_column(["1.5", token, token, "2"])
    np.testing.assert_array_equal(column.get_numeric_values(), [1.5, nan, nan, 2])
    assert column.missing_count == 2


def test_categorical_converter_keeps_none_as_label(parse_column):
    assert parse_column(["None", "Mild", "NA"]).labels == ("Mild", "None")


def test_infer_column_type_requires_ninety_percent_numbers(parse_column):
    assert '"x" is not a number' in parse_column([*"123456789", "x", "NA"]).parse_error
    categorical = parse_column([*"12345678", "x", "NA"])
    assert len(categorical.labels) == 9
    assert 'such as "x"' in categorical.note


def test_infer_column_type_uses_rows_beyond_sample(parse_column):
    assert parse_column(["1"] * 300 + ["2,5"], ";").get_numeric_values()[-1] == 2.5
    assert parse_column([""] * 300 + ["2.5"]).get_numeric_values()[-1] == 2.5
    assert parse_column(["1"] * 300 + ["x"] * 100).labels == ("1", "x")
