import copy
import json
from math import nan

import numpy as np
import pytest

from algos.errors import InputError
from algos.tables import Source, TableSchema, load_dataset, read_table
from algos.tables.parsing import converters
from tests.algos.tables.samples import (
    EXPECTED_X,
    HEADER,
    PASSENGERS_CSV,
    ROWS,
    SAMPLE_CSV,
    format_csv,
    generate_lines,
)

GRADES_CSV = "grade,zone,y\n" + generate_lines(
    lambda i: f"{['01', '1', 'A', 'B'][i % 4]},{['2', 'N', 'S'][i % 3]},{i % 2}"
)
DECIMAL_POINT_CSV = "a,b,y\n2.5,0.5,0\n3.5,1.5,1\n"
DECIMAL_COMMA_CSV = "a;b;y\n1.234,5;0,5;0\n3,5;1,5;1\n"
PERCENT_CSV = "a,b,y\n12%,0.5,0\n30%,1.5,1\n"


@pytest.fixture
def transform_content(load_content, write_file):
    """A function that fits on one file and transforms another, via a JSON round trip."""

    def fit_and_transform(training_content, content, **options):
        record = json.dumps(load_content(training_content, **options).schema.to_dict())
        return TableSchema.from_dict(json.loads(record)).transform(write_file(content, "new.csv"))

    return fit_and_transform


def test_fit_records_every_column(load_content):
    record = load_content(PASSENGERS_CSV).schema.to_dict()
    number_format = {"decimal_separator": ".", "unit": "", "groups_thousands": False}
    assert [tuple(column.values())[:6] for column in record["columns"]] == [
        ("Id", "numeric", "excluded", "identifier", [], number_format),
        ("Name", "categorical", "excluded", "text with over 100 values", [], None),
        ("Age", "numeric", "feature", None, [], number_format),
        ("Port", "categorical", "feature", None, ["C", "Q", "S"], None),
        ("Fare", "numeric", "target", None, [], number_format),
    ]


def test_fit_ignores_categories_of_rows_without_target(load_content):
    dataset = load_content("a,b,c,y\n5,x,,0\n3,z,,1\n4,m,note,\n", header=True)
    assert dataset.feature_names == ("a", "b=x", "b=z", "c")
    np.testing.assert_array_equal(dataset.X, [[5, 1, 0, nan], [3, 0, 1, nan]])


def test_transform_reproduces_training_matrix(load_content, transform_content):
    encoded = transform_content(PASSENGERS_CSV, PASSENGERS_CSV)
    np.testing.assert_array_equal(encoded.X, load_content(PASSENGERS_CSV).X)
    assert encoded.unseen_counts == {}


def test_transform_matches_columns_by_name_and_ignores_extra_ones(transform_content):
    rows = [[town, f"{i}" if i else "?!", b, a] for i, (a, b, town, _) in enumerate(ROWS)]
    content = format_csv([["town", "extra", "price", "größe"], *rows], "\t")
    np.testing.assert_array_equal(transform_content(SAMPLE_CSV, content).X, EXPECTED_X)


def test_transform_rejects_absent_feature_by_name(transform_content):
    with pytest.raises(InputError, match=r"new\.csv lacks 2 feature columns: größe, town\."):
        transform_content(SAMPLE_CSV, "price,sold\n5,y\n")


def test_transform_counts_unseen_categories(transform_content):
    content = "Port,Age\nS,30\nX,31\n,32\nC.,33\nY,\nX,35\n"
    encoded = transform_content(PASSENGERS_CSV, content)
    assert encoded.unseen_counts == {"Port": 3}
    np.testing.assert_array_equal(
        encoded.X[:5],
        [[30, 0, 0, 1], [31, 0, 0, 0], [32, nan, nan, nan], [33, 1, 0, 0], [nan, 0, 0, 0]],
    )


def test_transform_finds_category_after_many_unseen_ones(transform_content, monkeypatch):
    monkeypatch.setattr(converters, "MAX_LABELS", 150)
    content = "Port,Age\n" + generate_lines(lambda i: f"port {i},5", 200) + "Q,5\n"
    encoded = transform_content(PASSENGERS_CSV, content)
    assert (encoded.X[-1].tolist(), encoded.unseen_counts) == ([5, 0, 1, 0], {"Port": 200})


def test_transform_reads_digits_in_categorical_column_as_labels(transform_content):
    encoded = transform_content(GRADES_CSV, "grade,zone\n1,2\n01,2\n")
    assert encoded.X.tolist() == [[0, 1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 0, 0]]


def test_transform_keeps_text_row_above_digit_labels(transform_content):
    encoded = transform_content(GRADES_CSV, "grade,zone\nA,N\n" + "1,2\n" * 5)
    assert encoded.X.tolist() == [[0, 0, 1, 0, 0, 1, 0], *[[0, 1, 0, 0, 1, 0, 0]] * 5]


def test_transform_accepts_entirely_missing_columns(transform_content):
    encoded = transform_content(PASSENGERS_CSV, "Name,Age,Port\nAda,,\n")
    np.testing.assert_array_equal(encoded.X, [[nan] * 4])


@pytest.mark.parametrize(
    ("training_content", "content", "expected"),
    [
        (DECIMAL_COMMA_CSV, "a\tb\n1.234\t1,234\n", [1234, 1.234]),
        (DECIMAL_POINT_CSV, "a;b\n1.234;7\n", [1.234, 7]),
        (DECIMAL_POINT_CSV, "a;b\n1.234;0,5\n", [1234, 0.5]),
        (DECIMAL_COMMA_CSV, "a,b\n1.234,0.5\n", [1.234, 0.5]),
        (PERCENT_CSV, "a,b\n5%,7\n", [5, 7]),
    ],
    ids=["stored comma", "stored point", "file uses comma", "file uses point", "percent"],
)
def test_transform_resolves_number_format(transform_content, training_content, content, expected):
    assert transform_content(training_content, content).X.tolist() == [expected]


@pytest.mark.parametrize(
    ("training_content", "cell", "expected"),
    [
        (DECIMAL_POINT_CSV, "high", "is not a number"),
        (DECIMAL_POINT_CSV, "5%", "does not match the column's number format"),
        (PERCENT_CSV, "5", "does not match the column's number format"),
    ],
)
def test_transform_rejects_invalid_number(transform_content, training_content, cell, expected):
    with pytest.raises(InputError, match=f'new.csv: line 2, column a: "{cell}" {expected}'):
        transform_content(training_content, f"a,b\n{cell},7\n")


def test_transform_without_header_matches_by_position(transform_content):
    training_content = format_csv(ROWS)
    encoded = transform_content(training_content, format_csv(row[:3] for row in ROWS))
    np.testing.assert_array_equal(encoded.X, EXPECTED_X)
    encoded = transform_content(training_content, ",5,Zürich,y\n,6,Zürich,n\n")
    np.testing.assert_array_equal(encoded.X, [[nan, 5, 0, 1], [nan, 6, 0, 1]])


def test_transform_without_header_rejects_shifted_columns(transform_content):
    with pytest.raises(InputError, match="has 3 columns, but the training table had 4"):
        transform_content("0,5,7,9\n1,6,4,2\n", "5,7,9\n6,4,2\n", target="1", drop=("4",))


def test_transform_rejects_table_parsed_with_other_types(load_content, write_file):
    table = read_table(write_file("grade,zone\n1,2\n1,2\n", "new.csv"))
    with pytest.raises(InputError, match="grade must be categorical; got numeric"):
        load_content(GRADES_CSV).schema.transform(table)


def test_transform_target_returns_codes_or_none(write_file):
    schema = TableSchema.fit(read_table(write_file(SAMPLE_CSV)), Source())
    rows = [HEADER, *([*ROWS[0][:3], label] for label in ["y", "maybe", "", "n."])]
    table = schema.read_table(write_file(format_csv(rows)))
    np.testing.assert_array_equal(schema.transform_target(table), [1, -1, nan, 0])
    table = schema.read_table(write_file(format_csv(row[:3] for row in rows)))
    assert schema.transform_target(table) is None


def test_from_dict_inverts_to_dict(load_content):
    schema = load_content(PASSENGERS_CSV).schema
    assert TableSchema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema


@pytest.mark.parametrize(
    ("column_index", "changes", "expected"),
    [
        (2, {"name": "Port"}, 'column names must be unique; got "Port"'),
        (2, {"name": "\x1b[2J"}, "without control characters"),
        (
            2,
            {"type": "complex"},
            "type must be one of 'numeric', 'categorical', 'datetime'; got 'complex'",
        ),
        (2, {"role": "target"}, "1 target and at least 1 feature; got 2 and 1"),
        (2, {"role": "excluded"}, "must have a reason"),
        (2, {"categories": ["a"]}, "cannot have categories"),
        (2, {"type": "categorical"}, "has no number_format"),
        (3, {"categories": ["C", "C"]}, "categories of column Port must be unique"),
        (3, {"categories": [["C"]]}, "must be strings"),
    ],
)
def test_from_dict_rejects_inconsistent_column(load_content, column_index, changes, expected):
    record = load_content(PASSENGERS_CSV).schema.to_dict()
    record["columns"][column_index] |= changes
    with pytest.raises(InputError, match=f"The table schema is invalid: .*{expected}"):
        TableSchema.from_dict(record)


@pytest.mark.parametrize("invalid_value", [1.5, {"x": 1}, "\0"])
def test_from_dict_rejects_invalid_or_absent_field(load_content, invalid_value):
    valid_record = load_content(PASSENGERS_CSV).schema.to_dict()
    for get_mapping in (
        lambda record: record,
        lambda record: record["columns"][2],
        lambda record: record["columns"][2]["number_format"],
    ):
        for key in get_mapping(valid_record):
            record = copy.deepcopy(valid_record)
            get_mapping(record)[key] = invalid_value
            with pytest.raises(InputError):
                TableSchema.from_dict(record)
            del get_mapping(record)[key]
            with pytest.raises(InputError):
                TableSchema.from_dict(record)


def test_transform_reproduces_native_form(write_file):
    schema = load_dataset(Source(write_file(PASSENGERS_CSV)), native_categories=True).schema
    schema = TableSchema.from_dict(json.loads(json.dumps(schema.to_dict())))
    encoded = schema.transform(write_file("Port,Age\nS,30\nX,31\n,32\n", "new.csv"))
    np.testing.assert_array_equal(encoded.X, [[30, 2], [31, -1], [32, nan]])
    assert (encoded.unseen_counts, schema.category_counts) == ({"Port": 1}, (0, 3))


@pytest.mark.parametrize(
    ("training_cells", "options", "cell", "expected"),
    [
        (["01/13/1970", "01/14/1970"], {}, "01/02/1970", [86_400]),
        (["13/01/1970", "14/01/1970"], {}, "02/01/1970", [86_400]),
        (["13/01/1970", "14/01/1970"], {}, "1970-01-02", [86_400]),
        (["5 kg", "7 kg"], {}, "<9 kg", [pytest.approx(9)]),
        (["no", "yes"], {}, "YES", [0, 1]),
        (["no", "yes"], {"categorical": "a"}, "YES", [0, 0]),
        (["C", "G"], {}, "c", [0, 0]),
        (["EU", "NA"], {"categorical": "a"}, "NA", [0, 1]),
        (["EU", "NA"], {"missing": ""}, "NA", [0, 1]),
        (["5", "7"], {"missing": "-1"}, "-1", [pytest.approx(nan, nan_ok=True)]),
    ],
)
def test_transform_uses_stored_reading(transform_content, training_cells, options, cell, expected):
    training_content = format_csv([["a", "y"], *zip(training_cells, "pq", strict=True)])
    encoded = transform_content(training_content, f"a,b\n{cell},5\n", **options)
    assert encoded.X.tolist() == [expected]


@pytest.mark.parametrize(
    ("training_cell", "cell", "expected"),
    [
        ("1970-01-01", "01/02/1970", "may be 1970-02-01 or 1970-01-02"),
        ("1970-01-01", "10:30", "is not a date or time in the column's format"),
        ("5 kg", "5 lb", "is not in kg"),
    ],
)
def test_transform_rejects_other_format(transform_content, training_cell, cell, expected):
    with pytest.raises(InputError, match=expected):
        transform_content(f"a,y\n{training_cell},p\n{training_cell},q\n", f"a,b\n{cell},5\n")


def test_transform_uses_stored_encoding(transform_content):
    training_content = "年龄,y\n5,p\n3,q\n".encode("gbk")
    encoded = transform_content(training_content, "年龄\n7\n".encode("gbk"), encoding="gbk")
    assert encoded.X.tolist() == [[7]]


@pytest.mark.parametrize("row", ["1,2,Total,", "Total,2,,"])
def test_transform_accepts_totals_row(transform_content, row):
    assert len(transform_content(SAMPLE_CSV, f"{SAMPLE_CSV}{row}\n").X) == 25


def test_transform_accepts_any_target_cells(load_content, write_file):
    schema = load_content(DECIMAL_POINT_CSV).schema
    table = schema.read_table(write_file("a,b,y\n1,2,unknown\n3,4,1\n5,6,#REF!\n", "new.csv"))
    assert schema.transform(table).X.tolist() == [[1, 2], [3, 4], [5, 6]]
    np.testing.assert_array_equal(schema.transform_target(table), [nan, 1, nan])


def test_read_text_column_returns_cells_as_typed(load_content, write_file):
    cells = ["007", "1.10", "NA", "", "12345678901234567890", "a  b", "1e3"]
    path = write_file(format_csv([["Key", "a", "b"], *([cell, "1", "2"] for cell in cells)]), "new")
    schema = load_content(DECIMAL_POINT_CSV).schema
    assert schema.read_text_column(path, "key") == cells
    with pytest.raises(InputError, match='no column "id"') as error_info:
        schema.read_text_column(path, "id")
    assert error_info.value.parameter == "id"
