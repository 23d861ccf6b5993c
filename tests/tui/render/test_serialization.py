import csv
import io
import json
import math
from pathlib import Path

import numpy as np
import pytest

from tests.tui.render.samples import VIEW_FIELDS, make_run, make_table
from tui.render.serialization import to_csv, to_json
from tui.results import Check, Finding, Progress, Reading, Steps, Timing


def round_trip_csv(table):
    return list(csv.reader(io.StringIO(to_csv(table), newline="")))


def test_to_json_writes_exactly_the_documented_keys():
    run = make_run(
        Reading("headline", "Read 3 rows."),
        Progress("fold 1"),
        make_table(("k", "f"), [(0, 9.0)]),  # replaced by the next table, which has the same name
        make_table(("k", "f"), [(np.int64(1), np.float64(1 / 3)), ("mean", None)]),
        Timing("time", "Took 1 s."),
        Steps(title="Steps", count=1, step=None, **VIEW_FIELDS),
        Check("check", "A claim.", np.True_, "1 = 1"),
        Finding("finding", "A finding."),
        extra=Path("folds.txt"),
    )
    assert json.loads(to_json(run)) == {
        "question": "sample",
        "command": "stumpwork sample --extra folds.txt",
        "parameters": {"start": [1.5, -2.0], "extra": "folds.txt"},
        "tables": [
            {
                "name": "sample",
                "title": "A table",
                "columns": ["k", "f"],
                "rows": [[1, 1 / 3], ["mean", None]],
            }
        ],
        "checks": [{"claim": "A claim.", "holds": True, "evidence": "1 = 1"}],
        "findings": ["A finding.", "Read 3 rows."],
    }


def test_to_json_writes_null_for_non_finite_numbers():
    run = make_run(make_table(tuple("abc"), [(math.nan, math.inf, np.float32("-inf"))]))
    assert json.loads(to_json(run))["tables"][0]["rows"] == [[None, None, None]]


def test_to_csv_writes_numbers_unescaped_at_full_precision():
    row = (np.float64(-1 / 3), -2, 1e-300, "-1", "+2.5e-3", None)
    _, actual = round_trip_csv(make_table(tuple("abcdef"), [row], formats=".1f"))
    assert actual == [repr(-1 / 3), "-2", "1e-300", "-1", "+2.5e-3", ""]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", '"=1'])
def test_to_csv_escapes_formulas_in_header_and_cells(text):
    assert round_trip_csv(make_table((text,), [(text,)])) == [["'" + text]] * 2


@pytest.mark.parametrize(
    ("delimiter", "expected"), [(";", ";"), ("\t", "\t"), ("\n", "\n"), ("\r", "\n")]
)
def test_to_csv_escapes_formula_after_other_delimiter(delimiter, expected):
    assert round_trip_csv(make_table((f"a{delimiter}=1",), [])) == [[f"a{expected}'=1"]]


def test_to_csv_preserves_other_text():
    names = ("a,b", 'a "quote"', "x=1", "größe", "two\nlines", "a-b")
    assert round_trip_csv(make_table(names, [])) == [list(names)]
