import os

import pytest

from algos.errors import InputError
from algos.tables import Source, load_dataset, read_table
from algos.tables.parsing import files
from tests.algos.tables.samples import format_csv


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text, as UTF-8, or bytes to a temporary file and returns its path."""

    def write_content(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def load_content(write_file):
    """A function from a file's content and `Source` options to its dataset."""
    return lambda content, **options: load_dataset(Source(write_file(content), **options))


@pytest.fixture
def get_error_message(load_content):
    """Like `load_content`, but the function returns the message of the expected `InputError`."""

    def load_invalid_content(content, **options):
        with pytest.raises(InputError) as error_info:
            load_content(content, **options)
        return str(error_info.value)

    return load_invalid_content


@pytest.fixture
def parse_column(write_file):
    """A function that parses `cells` as the column "x" of a two-column table."""

    def parse_cells(cells, delimiter="\t"):
        rows = [["x", "y"], *([cell, str(i % 2)] for i, cell in enumerate(cells))]
        return read_table(write_file(format_csv(rows, delimiter))).columns[0]

    return parse_cells


@pytest.fixture
def load_feature(load_content):
    """A function that loads `cells` as a column, beside a feature "noise" and a target "y"."""

    def load_cells(cells, name="x", delimiter="\t", **options):
        rows = [[str(cell), f"{i * 37 % 101}.5", "ab"[i % 2]] for i, cell in enumerate(cells)]
        return load_content(format_csv([[name, "noise", "y"], *rows], delimiter), **options)

    return load_cells


@pytest.fixture
def load_target(load_content):
    """A function that loads `cells` as the last column, beside a feature "noise"."""

    def load_cells(cells, name="y", **options):
        rows = [[f"{i * 37 % 101}.5", str(cell)] for i, cell in enumerate(cells)]
        return load_content(format_csv([["noise", name], *rows], "\t"), **options)

    return load_cells


@pytest.fixture
def pipe_path(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    return path


@pytest.fixture(params=[2**18, 64], ids=["one chunk", "many chunks"])
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_SIZE", request.param)
