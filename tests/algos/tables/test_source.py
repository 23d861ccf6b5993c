from pathlib import Path

import numpy as np
import pytest

from algos.errors import InputError
from algos.tables import Source, load_dataset


def test_source_converts_strings_and_lists():
    source = Source("a.csv", drop=["b"], keep="c", cuts=np.array([50]), missing=[], categorical=[])
    assert source == Source(Path("a.csv"), drop=("b",), keep=("c",), cuts=(50.0,), missing=())
    assert hash(source) == hash(Source("a.csv", None, "b", "c", 50, missing=()))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("path", 3), ("path", "a\0"), ("target", 14), ("drop", [1]), ("keep", None)],
        *[("cuts", "50"), ("cuts", []), ("cuts", [np.nan]), ("header", "yes"), ("task", "rank")],
        *[("categorical", {"a": 1}), ("missing", [-999]), ("group", 1), ("time", ["a"])],
        *[("encoding", "utf-9"), ("encoding", "hex"), ("encoding", ""), ("encoding", "\0")],
    ],
)
def test_source_rejects_invalid_argument(name, value):
    with pytest.raises(InputError) as error_info:
        Source(**{name: value})
    assert error_info.value.parameter == name


def test_load_dataset_rejects_path_as_source():
    with pytest.raises(InputError, match="source must be a Source"):
        load_dataset("table.csv")
