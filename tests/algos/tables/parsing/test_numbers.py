import re

import numpy as np
import pytest

from algos.errors import InputError
from tests.algos.tables.samples import format_csv, map_column


@pytest.mark.parametrize(
    "values_by_cell",
    [
        {"1e3": 1000, "+.5": 0.5, "2.": 2, "-1.5E-2": -0.015, "007": 7},
        {"1,5": 1.5, "1,234": 1.234, "-2": -2},
        {"1,234.5": 1234.5, "1,234": 1234, "12": 12},
        {"1.234,5": 1234.5, "1.234": 1234, "1.234.567": 1234567},
        {"1 234,5": 1234.5, "1\xa0000": 1000},
        {"1'234.5": 1234.5, "2": 2},
        {"$1,200.50": 1200.5, "-$3": -3, "($4.00)": -4},
        {"12,50 €": 12.5, "3 €": 3},
        {"12%": 12, "0.5%": 0.5},
        {"−2.5": -2.5, "3-": -3},
        {"1.0000000000000002": 1 + 2**-52, "16777217": 2**24 + 1, "-1e150": -1e150},
    ],
    ids=lambda values_by_cell: next(iter(values_by_cell)),
)
def test_number_format_parses_common_formats(parse_column, values_by_cell):
    actual = parse_column(values_by_cell).get_numeric_values()
    assert actual.tolist() == list(values_by_cell.values())


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("about 5", "is not a number"),
        ("#DIV/0!", "is not a number"),
        ("1_000", "is not a number"),
        ("6,421", "is ambiguous"),
        ("6,5", "does not match the column's number format"),
        ("5%", "does not match the column's number format"),
        ("inf", "is beyond the limit of ±1e+150"),
        ("-2e150", "is beyond the limit of ±1e+150"),
    ],
)
def test_number_format_rejects_invalid_cell_unless_column_is_dropped(
    load_content, get_error_message, cell, expected
):
    content = format_csv(map_column(0, lambda original, i: cell if i == 7 else original), "\t")
    assert f'line 9, column größe: "{cell}" {expected}' in get_error_message(content)
    assert load_content(content, drop=("größe",)).X.shape == (24, 3)


@pytest.mark.parametrize(("cell", "delimiter"), [("1.234", ";"), ("1,234", ";"), ("1,234", "\t")])
def test_infer_number_formats_rejects_unresolved_ambiguity(parse_column, cell, delimiter):
    with pytest.raises(InputError, match=re.escape(f'line 2, column x: "{cell}" is ambiguous')):
        parse_column([cell, "5"], delimiter).get_numeric_values()


def test_infer_number_formats_uses_other_columns(load_content):
    dataset = load_content("a;b;y\n1.234;0,5;0\n2.000;1,5;1\n")
    assert dataset.X.tolist() == [[1234, 0.5], [2000, 1.5]]
    assert 'In a, "1.234" is read as 1234.' in dataset.description


def test_infer_number_formats_reads_separator_in_every_cell_as_decimal(load_content):
    for separator in ".,":
        dataset = load_content("a;y\n3.857;no\n6.363;yes\n".replace(".", separator))
        assert dataset.X.tolist() == [[3.857], [6.363]]
        assert f'"3{separator}857" is read as 3.857' in dataset.description


def test_infer_number_formats_rejects_assumed_decimal_refuted_beyond_sample(get_error_message):
    rows = [["a", "y"], *([f"1.{100 + i}", str(i % 2)] for i in range(300)), ["950", "0"]]
    message = get_error_message(format_csv(rows, ";"))
    assert '"1.100" is ambiguous' in message
    assert "`categorical`" in message


@pytest.mark.parametrize(
    "template",
    [
        "{} kg",
        "{}kg",
        "{} °C",
        "{}°",
        "{} mg/dL",
        "{} m²",
        "{} sq ft",
        "{}K",
        "{} µm",
        "{} km/h",
        "EUR {}",
    ],
)
@pytest.mark.parametrize("decimal_separator", ".,")
def test_number_format_strips_common_unit(load_content, template, decimal_separator):
    values = [i * 7 % 31 - 4.5 for i in range(30)]
    cells = [template.format(value).replace(".", decimal_separator) for value in values]
    rows = [["x", "y"], *([cell, "ab"[i % 2]] for i, cell in enumerate(cells))]
    dataset = load_content(format_csv(rows, ";"))
    assert dataset.X[:, 0].tolist() == values
    assert f'"{cells[0]}" is read as -4.5' in dataset.description


def test_number_format_reads_top_coded_value_in_continuous_column(load_feature):
    ages = [i * 7 % 61 + 20 for i in range(40)]
    assert load_feature([*ages, "90+"]).X[:, 0].tolist() == [*ages, 90]


def test_number_format_accepts_plural_capitalised_or_omitted_unit(load_feature):
    dataset = load_feature(["1 year", "2 years", "10 Years", "7", "NA"])
    np.testing.assert_array_equal(dataset.X[:, 0], [1, 2, 10, 7, np.nan])


@pytest.mark.parametrize("other_count", [1, 15])
def test_number_format_rejects_mixed_units(load_feature, other_count):
    cells = [f"{50 + i} kg" for i in range(30)] + [f"{120 + i} lb" for i in range(other_count)]
    with pytest.raises(InputError, match=r'line 32, column x: "120 lb" is not in kg'):
        load_feature(cells)


@pytest.mark.parametrize("clean_row_count", [0, 300])
def test_number_format_orders_censored_values(load_feature, clean_row_count):
    cells = ["1.5"] * clean_row_count + ["< 0.5", "0.5", "≤0.7", "9", ">9", ">=10"]
    dataset = load_feature(cells)
    values = dataset.X[-6:, 0]
    assert values.tolist() == pytest.approx([0.5, 0.5, 0.7, 9, 9, 10])
    assert (np.diff(values) > 0).all()
    assert '"< 0.5" is read as just below 0.5' in dataset.description
