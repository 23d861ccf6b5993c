import json
import math

import numpy as np
import pytest

from algos import cross_validate_adaboost
from algos.errors import InputError
from algos.tables import Source, load_dataset
from algos.tables.parsing import converters
from tests.algos.tables.samples import (
    HEADER,
    PASSENGERS_CSV,
    ROWS,
    SAMPLE_CSV,
    format_csv,
    generate_lines,
)


def test_dataset_defaults_to_boston_with_two_percentile_cuts():
    boston = load_dataset(Source())
    assert boston.X.shape == (506, 13)
    assert [(problem.title, problem.summary) for problem in boston.problems] == [
        ("Boston50", "MEDV ≥ 21.2: 255 of 506"),
        ("Boston75", "MEDV ≥ 25: 132 of 506"),
    ]


def test_dataset_one_hot_encodes_categories_and_counts_missing_cells(load_content):
    dataset = load_content(PASSENGERS_CSV)
    assert dataset.feature_names == ("Age", "Port=C", "Port=Q", "Port=S")
    np.testing.assert_array_equal(dataset.X[[0, 4]], [[math.nan, 1, 0, 0], [4, *[math.nan] * 3]])
    assert "36 missing cells: Age (12), Port (24)." in dataset.description


def test_dataset_omits_rows_without_target(load_content):
    dataset = load_content(PASSENGERS_CSV, target="Age")
    assert dataset.kept_rows.tolist() == [i for i in range(120) if i % 10]
    assert (len(dataset.X), dataset.file_row_count) == (108, 120)


def test_dataset_description_lists_everything_skipped(load_content):
    rows = [["Sales"], HEADER, *ROWS[:9], [], HEADER, *ROWS[9:], ["1", "2", "Bern", ""]]
    assert load_content(format_csv(rows)).description == (
        "Read table.csv: 24 rows and 4 features. Line 2 is the header. "
        'Skipped above the data: line 1 ("Sales"). Skipped 1 blank row. Skipped 1 repeated header. '
        "The target is sold, with 2 classes: n (12), y (12). "
        "By default, the target is the last column; `target` selects another. "
        "One-hot encoded: town (2 values). "
        "No missing cells. Left out 1 row without a target."
    )


def test_dataset_cell_limit_applies_after_encoding(load_content, get_error_message):
    def generate_csv(row_count):
        return "name,a,y\n" + generate_lines(lambda i: f"person {i},{i % 7},{i % 2}", row_count)

    assert load_content(generate_csv(10_001)).X.shape == (10_001, 1)
    message = get_error_message(generate_csv(10_000), keep=("name",))
    assert "After one-hot encoding, table.csv exceeds the limit of 100,000,000" in message


def test_to_record_lists_every_column(load_content):
    assert json.loads(
        json.dumps(load_content(PASSENGERS_CSV, target="Port", drop="Fare").to_record())
    ) == {
        "row_count": 96,
        "target": "Port",
        "task": "classification",
        "classes": ["C", "Q", "S"],
        "columns": [
            {"name": "Id", "type": "numeric", "role": "excluded", "reason": "identifier"},
            {
                "name": "Name",
                "type": "categorical",
                "role": "excluded",
                "reason": "text with over 100 values",
            },
            {"name": "Age", "type": "numeric", "role": "feature", "reason": None},
            {"name": "Port", "type": "categorical", "role": "target", "reason": None},
            {"name": "Fare", "type": "numeric", "role": "excluded", "reason": "dropped"},
        ],
    }


def test_describe_states_how_target_is_used():
    boston = load_dataset(Source())
    assert (boston.task, boston.to_record()["task"]) == ("regression", "percentile-cuts")
    assert boston.description == boston.describe("percentile-cuts")
    assert "cut at percentile 50" in boston.description
    assert "Only percentile 50 is scored." in boston.describe(binary=True)
    assert boston.to_record("regression")["task"] == "regression"
    assert "The target is MEDV, a regression from 5 to 50." in boston.describe("regression")
    assert "cut" not in boston.describe("regression")


def test_native_categories_are_codes_without_label_limit(write_file):
    body = generate_lines(
        lambda i: f"{f'c{i % 150:03}' if i else ''},text {i},{i % 7},{i % 2}", 400
    )
    source = Source(write_file("city,remark,a,y\n" + body))
    native, one_hot = load_dataset(source, native_categories=True), load_dataset(source)
    assert (native.feature_names, native.category_counts) == (("city", "a"), (150, 0))
    np.testing.assert_array_equal(native.X[:, 0], [math.nan, *np.arange(1, 400) % 150])
    assert "remark (free text)" in native.description
    assert (one_hot.feature_names, one_hot.category_counts) == (("a",), (0,))
    assert load_dataset(source, native_categories=True) is native
    assert load_dataset(source) is one_hot


def test_categorical_option_reads_cells_as_typed(load_feature):
    dataset = load_feature(["007", "7", "7.0", "", "NA"], categorical=["1"])
    assert dataset.feature_names == ("x=007", "x=7", "x=7.0", "noise")
    assert "2 missing cells" in dataset.description


def test_dataset_rejects_feature_past_label_limit(load_feature, monkeypatch):
    monkeypatch.setattr(converters, "MAX_LABELS", 150)
    cells = [f"person {i}" for i in range(200)]
    assert load_feature(cells).feature_names == ("noise",)
    with pytest.raises(InputError, match="x exceeds the limit of 150 distinct labels"):
        load_feature(cells, keep="x")
    assert load_feature([f"{year}-01-01" for year in range(1800, 2000)]).X.shape == (200, 2)


@pytest.mark.parametrize(
    "format_cell",
    [
        lambda value: str(np.datetime64(value, "D")),
        lambda value: f"{value} kg",
        lambda value: "-" if value < 30 else str(value),
        lambda value: "<30" if value < 30 else str(value),
    ],
    ids=["date", "unit", "dash", "censored"],
)
def test_dataset_ordered_feature_generalises_to_unseen_values(load_content, format_cell):
    values = np.random.default_rng(0).permutation(200)[:90].tolist()
    rows = [[format_cell(value), str(int(value >= 100))] for value in values]
    dataset = load_content(format_csv([["x", "y"], *rows]))
    assert cross_validate_adaboost(dataset.X, dataset.problems[0].y, [3], 3).test.mean() < 0.1


def test_dataset_of_noise_sorted_by_class_does_not_leak_through_identifier(load_content):
    noise = np.random.default_rng(0).normal(size=200)
    body = generate_lines(lambda i: f"{1001 + i},{noise[i]},{i // 100}", 200)
    dataset = load_content("patient_id,noise,y\n" + body)
    assert cross_validate_adaboost(dataset.X, dataset.problems[0].y, [3], 3).test.mean() > 0.4


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$8K", "$12.5K"], [8, 12.5]),
        (["R$ 8", "R$ 12"], [8, 12]),
        (["₩800", "₩120"], [800, 120]),
        (["$   1,200.50", "$ (707.00)", "$ -"], [1200.5, -707, 0]),
        (["7 / 10", "10 / 10"], [7, 10]),
        (["3 out of 5", "4.5 out of 5"], [3, 4.5]),
        (["1 days 02:00:00", "-1 days +23:00:00", "2 days, 0:00:01"], [93_600, -3600, 172_801]),
        (["1970-01-02_01-00-05", "1970-01-03T01-00-05"], [90_005, 176_405]),
    ],
)
def test_dataset_reads_exported_quantity_as_one_feature(load_feature, cells, expected):
    assert load_feature(cells * 6).X[:, 0].tolist() == expected * 6


def test_dataset_is_column_major_unless_categories_are_native(write_file):
    source = Source(write_file(SAMPLE_CSV))
    dataset = load_dataset(source)
    X = dataset.schema.transform(source.path).X
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.X.flags.f_contiguous
    assert X.flags.c_contiguous
    assert load_dataset(source, native_categories=True).X.flags.c_contiguous


@pytest.mark.parametrize("padding", [("", "0" * 30), ("0" * 30, "")], ids=["growing", "shrinking"])
def test_dataset_values_survive_wrong_row_count_estimate(load_content, padding):
    body = generate_lines(lambda i: f"{i}.5{padding[i > 9000]},{-i}.25,{i % 2}", 40_000)
    indices = np.arange(40_000)
    X = load_content("a,b,y\n" + body).X
    np.testing.assert_array_equal(X[1:], np.c_[indices + 0.5, -indices - 0.25][1:])
