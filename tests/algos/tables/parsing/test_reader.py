"""End-to-end parsing: every dialect of a table gives the same dataset."""

import numpy as np
import pytest

from algos import myABoost
from algos.tables import boston_path, read_table
from algos.tables.parsing import formats, reader
from tests.algos.tables.samples import (
    HEADER,
    ROWS,
    SAMPLE_CSV,
    assert_matches_sample,
    format_csv,
    generate_lines,
    generate_numeric_csv,
    map_column,
)

TABLE = [HEADER, *ROWS]
QUOTED_TABLE = [[f'"{cell}"' for cell in row] for row in TABLE]
INDEXED_ROWS = [[f'"{i}"', *row] for i, row in enumerate(ROWS, 1)]
DIALECTS = {
    "clean": SAMPLE_CSV,
    "tabs": format_csv(TABLE, "\t"),
    "semicolons": format_csv(TABLE, ";"),
    "vertical bars": format_csv(TABLE, "|"),
    "padded": format_csv(TABLE, " , "),
    "aligned": format_csv(TABLE, "   ").replace("New York", '"New York"'),
    "aligned with unquoted spaces": format_csv(TABLE, "   "),
    "aligned with tabs": format_csv(TABLE, "\t").replace("h\t", "h\t\t"),
    "one doubled tab": format_csv(TABLE, "\t").replace("\t987", "\t\t987"),
    "decimal commas": format_csv(TABLE, ";").replace(".", ","),
    "quoted decimal commas": format_csv(QUOTED_TABLE).replace(".", ","),
    "quoted": format_csv(QUOTED_TABLE),
    "padded quotes": format_csv(QUOTED_TABLE, ", "),
    "UTF-8 BOM": SAMPLE_CSV.encode("utf-8-sig"),
    "UTF-16": format_csv(TABLE, "\t").encode("utf-16"),
    "Windows-1252": SAMPLE_CSV.encode("cp1252"),
    "CRLF": SAMPLE_CSV.replace("\n", "\r\n"),
    "CR": SAMPLE_CSV.replace("\n", "\r"),
    "CRCRLF": SAMPLE_CSV.replace("\n", "\r\r\n"),
    "no final newline": SAMPLE_CSV.rstrip(),
    "DOS end of file": SAMPLE_CSV + "\x1a",
    "sep directive": "sep=;\n" + format_csv(TABLE, ";"),
    "title": "Sales, by town\n\n" + SAMPLE_CSV,
    "padded title": "Sales,,,\n,,,\n" + SAMPLE_CSV,
    "metadata row": "24,3,,\n" + SAMPLE_CSV,
    "comment as wide as the header": "# by hand, in May, for us, only\n" + SAMPLE_CSV,
    "commented header": "# " + SAMPLE_CSV,
    "group names": "House,,Place,\n" + SAMPLE_CSV,
    "units": format_csv([HEADER, ["m", "EUR", "", ""], *ROWS]),
    "blank rows": format_csv([HEADER, [], *ROWS[:9], [""] * 4, [" "], *ROWS[9:], [], []]),
    "trailing delimiters": SAMPLE_CSV.replace("\n", ",\n"),
    "trailing delimiters in data only": format_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "empty first column": format_csv(["", *row] for row in TABLE),
    "annotation column": SAMPLE_CSV.replace("\n", ",\n").replace("y,\n", "y,check\n", 2),
    "footnote": format_csv([*TABLE, ["", "", "Source: census", ""]]),
    "concatenated files": format_csv([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "R row names": format_csv([['""', *HEADER], *INDEXED_ROWS]),
    "R short header": format_csv([HEADER, *INDEXED_ROWS]),
    "shuffled pandas index": format_csv(
        [["Unnamed: 0", *HEADER], *([str(i * 5 % 24), *row] for i, row in enumerate(ROWS))]
    ),
    "Markdown": format_csv([["", *row, ""] for row in (HEADER, ["---"] * 4, *ROWS)], " | "),
    "mixed-case labels": format_csv(map_column(2, lambda c, i: f" {c.upper()} " if i > 5 else c)),
    "labels with a full stop": format_csv(map_column(3, lambda c, i: c + "." * (i > 11))),
}
# Each value is a file's content and part of the expected message.
MALFORMED_FILES = {
    "empty": ("", "the file is empty"),
    "blank": ("\n , \n", "the file is empty"),
    "header only": ("a,b,y\n", "no data rows"),
    "short row": (
        format_csv([HEADER, *ROWS[:9], ROWS[9][:3], *ROWS[10:]]),
        "line 11 has 3 cells, but other rows",
    ),
    "short first row": (format_csv([HEADER, ROWS[0][:3], *ROWS]), "line 2 has 3 cells"),
    "long row": (SAMPLE_CSV + "1,2,Bern,y,5\n", "line 26 has 5 cells, but other rows have 4"),
    "truncated": (SAMPLE_CSV + "1.5,2", "line 26 has 2 cells"),
    "wrapped rows": (
        "Some words above\n" + "1 2 3 4 5\n  6 7\n" * 9,
        "line 3 has 2 cells, but other rows have 5",
    ),
    "unclosed quote": (
        SAMPLE_CSV + '1,2,"Bern,y\n' + format_csv(ROWS),
        "line 26 has an unclosed quote",
    ),
    "JSON": (generate_lines(lambda i: f'{{"a": {i}, "y": {i % 2}}}'), "the format is JSON"),
    "quote as delimiter": ('sep="\na"b\n1"2\n', "line 1 declares an invalid delimiter"),
    "HTML": ("<!DOCTYPE html>\n<p>Not found, sorry</p>\n", "the format is HTML"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_table_gives_same_dataset_for_each_dialect(load_content, dialect):
    dataset = load_content(DIALECTS[dialect])
    assert_matches_sample(dataset)
    assert dataset.feature_names == ("größe", "price", "town=New York", "town=Zürich")
    assert dataset.target_name == "sold"


def test_read_table_gives_same_boston_errors_in_german_locale(write_file):
    body = boston_path().read_text().replace(",", ";").replace(".", ",")
    content = f"sep=;\nHäuser\n\n{body}\n".replace("\n", "\r\n").encode("cp1252")
    actual, expected = (myABoost(path, 5, 3) for path in (write_file(content), boston_path()))
    assert [result.test.tolist() for result in actual] == [r.test.tolist() for r in expected]


@pytest.mark.parametrize("case", MALFORMED_FILES)
def test_read_table_reports_cause_of_malformed_file(get_error_message, case):
    content, expected = MALFORMED_FILES[case]
    assert expected in get_error_message(content)


def test_read_table_splits_aligned_text_without_header(load_content):
    content = generate_lines(lambda i: f"{i * i}.5   {['New York', 'San Diego'][i % 2]}")
    assert load_content(content).problems[0].class_names == ("New York", "San Diego")


def test_read_table_accepts_doubled_tab_beyond_sample(load_content):
    content = generate_numeric_csv(300).replace(",", "\t") + "8\t\t9\t1\n8\t\t1\n"
    np.testing.assert_array_equal(load_content(content).X[-2:], [[8, 9], [8, np.nan]])


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("clean_row_count", [0, 300])
@pytest.mark.parametrize(
    ("cell", "label"),
    [
        (r'"12\" pan, steel"', '12" pan, steel'),
        (r'"say \"hi\""', 'say "hi"'),
        (r'"C:\dir\"', "C:\\dir\\"),
        (r'"a\""b"', r"a\"b"),
    ],
)
def test_read_table_detects_backslash_escapes(
    load_feature, delimiter, clean_row_count, cell, label
):
    dataset = load_feature(['"plain"'] * clean_row_count + [cell, '"plain"'] * 9, "x", delimiter)
    assert set(dataset.schema.features[0].categories) == {label, "plain"}
    assert len(dataset.X) == clean_row_count + 18


@pytest.mark.parametrize("row_index", [0, 400])
def test_read_table_accepts_long_cell_on_any_line(load_feature, row_index):
    cells = ["short"] * 401
    cells[row_index] = "w" * 140_000
    assert load_feature(cells, delimiter=",").X[row_index, :2].tolist() == [0, 1]


def test_read_table_deduplicates_and_sanitizes_names(write_file):
    header = 'a,a,a (2),,"\x1b[31mtwo\nlines\x07",[red]$x$[/]\n'
    table = read_table(write_file(header + generate_lines(lambda i: f"{i},2,3,4,5,6")))
    expected = ["a", "a (3)", "a (2)", "column 4", "two lines", "[red]$x$[/]"]
    assert [column.name for column in table.columns] == expected


def test_read_table_enforces_cell_limit_before_scanning(
    load_content, get_error_message, monkeypatch
):
    for module in (reader, formats):
        monkeypatch.setattr(module, "MAX_CELLS", 1000)
    assert load_content(generate_numeric_csv(500)).X.size == 1000
    monkeypatch.setattr(reader, "Scanner", None)
    assert "exceeds the limit of 1,000 cells" in get_error_message(generate_numeric_csv(501))
