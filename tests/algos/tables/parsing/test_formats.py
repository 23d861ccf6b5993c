import gzip
import sys
import threading
from math import nan

import numpy as np
import pandas as pd
import pytest

from algos.tables import Source, load_dataset
from algos.tables.parsing import containers
from tests.algos.tables.samples import generate_lines

ARFF_HEADER = """% a comment, with "quotes
@RELATION weather

@ATTRIBUTE\t'air temp'\tINTEGER
@attribute day date "yyyy-MM-dd"
@attribute region {NA, 'São Paulo', 1}
@attribute class {1, 2}
@data
"""
ARFF = ARFF_HEADER + "1.5,1970-01-02,NA,1\n% more\n?,'1970-01-01','São Paulo',2\n3,?,?,2\n"
LIBSVM = "# a comment\n+1 1:0.5 3:2e3\n-1\n-1 2:1.234 # another\n"
FRAME = pd.DataFrame(
    {
        "size": [1.234, nan, 3.0],
        "day": pd.to_datetime(["1970-01-02", None, "1970-01-01"], utc=True),
        "zone": pd.Categorical(["1", "01", None]),
        "y": ['a,"b"', "c", "c"],
    },
    index=[7, 3, 5],
)


def test_convert_arff_uses_declared_types(load_content):
    dataset = load_content(ARFF)
    assert dataset.feature_names == ("air temp", "day", "region=NA", "region=São Paulo")
    expected = [[1.5, 86_400, 1, 0], [nan, 0, 0, 1], [3, nan, nan, nan]]
    np.testing.assert_array_equal(dataset.X, expected)
    assert (dataset.problems[0].class_names, dataset.target) == (("1", "2"), None)


def test_convert_arff_reads_sparse_rows(load_content):
    header = "@relation r\n@attribute a real\n@attribute b real\n@attribute y {no,yes}\n@data\n"
    dataset = load_content(header + "{0 2.5, 2 yes}\n{1 4}\n")
    assert (dataset.X.tolist(), dataset.problems[0].y.tolist()) == ([[2.5, 0], [0, 4]], [1, 0])


@pytest.mark.parametrize("row", ["1,?,NA", "1,?,EU,1", "5%,?,NA,1"])
def test_convert_arff_reports_line_of_invalid_row(get_error_message, row):
    assert "ARFF file is invalid at line 10" in get_error_message(f"{ARFF_HEADER}1,?,NA,1\n{row}\n")


def test_convert_libsvm_fills_absent_features_with_zero(load_content, write_file):
    dataset = load_content(LIBSVM)
    assert (dataset.feature_names, dataset.target.tolist()) == (("x1", "x2", "x3"), [1, -1, -1])
    assert dataset.X.tolist() == [[0.5, 0, 2000], [0, 0, 0], [0, 1.234, 0]]
    assert dataset.schema.transform(write_file("1 1:7\n", "new")).X.tolist() == [[7, 0, 0]]


def test_convert_libsvm_accepts_indices_from_zero(load_content):
    assert load_content("0 0:5 1:2\n1 1:3\n").feature_names == ("x0", "x1")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1 2:1 1:1\n", "LIBSVM file is invalid"),
        ("1 1:1\n0 999999999:1\n", "exceeds the limit of 100,000,000 cells"),
        ("1 1:1\n0 999999:1\n", "exceeds the limit of 100,000 features"),
    ],
)
def test_convert_libsvm_rejects_invalid_file(get_error_message, content, expected):
    assert expected in get_error_message(content)


def test_is_libsvm_rejects_column_of_times(load_content):
    dataset = load_content(generate_lines(lambda i: f"{i % 2} 10:{i + 10}"), target="1")
    assert dataset.X[0].tolist() == [36_600]


def test_convert_parquet_uses_declared_types(load_content):
    dataset = load_content(FRAME.to_parquet())
    assert dataset.feature_names == ("size", "day", "zone=01", "zone=1")
    expected = [[1.234, 86_400, 0, 1], [nan, nan, 1, 0], [3, 0, nan, nan]]
    np.testing.assert_array_equal(dataset.X, expected)
    assert dataset.problems[0].class_names == ('a,"b"', "c")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (FRAME.to_parquet()[:-9], "Parquet file is corrupt"),
        (FRAME.assign(tags=[[1], [], [2]]).to_parquet(), "column tags holds lists"),
        (FRAME[:0].to_parquet(), "no data rows"),
    ],
    ids=["truncated", "nested", "empty"],
)
def test_convert_parquet_rejects_invalid_file(get_error_message, content, expected):
    assert expected in get_error_message(content)


def test_convert_parquet_enforces_size_limit(get_error_message, monkeypatch):
    monkeypatch.setattr(containers, "MAX_UNCOMPRESSED_BYTES", 10_000)
    content = pd.DataFrame({"a": ["w" * 500] * 500, "y": 1}).to_parquet()
    assert "exceeds the limit of 10,000 bytes" in get_error_message(content)


def test_convert_parquet_names_missing_extra(get_error_message, monkeypatch):
    content = FRAME.to_parquet()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert ".[parquet]" in get_error_message(content)


@pytest.mark.parametrize(
    "content",
    [ARFF.encode(), LIBSVM.encode(), FRAME.to_parquet()],
    ids=["ARFF", "LIBSVM", "Parquet"],
)
def test_open_text_file_reads_compressed_format_from_pipe(load_content, pipe_path, content):
    threading.Thread(
        target=pipe_path.write_bytes, args=[gzip.compress(content)], daemon=True
    ).start()
    np.testing.assert_array_equal(load_dataset(Source(pipe_path)).X, load_content(content).X)
