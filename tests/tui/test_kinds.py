from pathlib import Path

import pytest

from algos.errors import InputError
from tui.kinds import File, IntegerList


@pytest.mark.parametrize(
    ("text", "expected", "formatted"),
    [
        ("4, 1,2,2", (1, 2, 4), "1,2,4"),
        ("1,2,3", (1, 2, 3), "1:3"),
        ("5:16:5", (5, 10, 15), "5:15:5"),
        ("20,1:2", (1, 2, 20), "1,2,20"),
    ],
)
def test_integer_list_parses_and_formats_ranges(text, expected, formatted):
    assert IntegerList(20).parse(text) == expected
    assert IntegerList(20).format(expected) == formatted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,x", "'x' is not an integer or a range"),
        ("1:2:3:4", "not an integer or a range"),
        ("1:5:0", "must be at least 1"),
        ("5:1", "first must not exceed last"),
        ("1:99999999999", "above the limit of 20"),
    ],
)
def test_integer_list_rejects_invalid_ranges(text, message):
    with pytest.raises(InputError, match=message):
        IntegerList(20).parse(text)


def test_file_expands_the_home_directory_unless_the_literal_path_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert File().parse("~/a.csv") == tmp_path / "home/a.csv"
    assert File().parse("~$book.xlsx") == Path("~$book.xlsx")
    Path("~root").touch()
    assert File().parse("~root") == Path("~root")
