from datetime import UTC, datetime, timedelta
from math import nan

import numpy as np
import pytest

from algos.errors import InputError

MOMENTS = [datetime(2019, 12, 30, tzinfo=UTC) + timedelta(days=i * 173 % 500) for i in range(30)]


def get_timestamp(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "date_format",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%-m-%-d", "%Y年%-m月%-d日", "%G-W%V-%u"],
        *["%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%m-%d-%y"],
        *["%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %-d, %Y", "%A, %-dth of %B %Y", "%Y-%b-%d"],
    ],
)
def test_parse_datetimes_reads_date_format(load_feature, date_format):
    dataset = load_feature([moment.strftime(date_format) for moment in MOMENTS])
    assert dataset.X[:, 0].tolist() == [moment.timestamp() for moment in MOMENTS]
    assert dataset.to_record()["columns"][0]["type"] == "datetime"
    assert "x is read as dates" in dataset.description


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-03-25 14:30", "2024-03-25T14:30:00.000Z", "2024-03-25T16:30:00+02:00"],
        *["20240325T143000Z", "2024-03-25 14:30:00 UTC", "2024-03-25 09:30:00 -0500"],
        *["3/25/2024 2:30 PM", "25.03.2024 15:30 CET", "25/Mar/2024:14:30:00 +0000"],
        *["Mon, 25 Mar 2024 14:30:00 GMT", "Mon Mar 25 10:30:00 EDT 2024", "25MAR2024:14:30:00"],
        *["March 25, 2024 at 2:30 p.m.", "2024/03/25 8:00:00 PM GMT+5:30"],
    ],
)
def test_parse_datetimes_reads_time_and_zone(load_feature, cell):
    values = load_feature([cell, "2024-03-26"]).X[:, 0]
    assert values.tolist() == [get_timestamp(2024, 3, 25, 14, 30), get_timestamp(2024, 3, 26)]


@pytest.mark.parametrize(
    "cells",
    [
        ["2023-10", "2024-04"],
        ["10/2023", "4/2024"],
        ["Oct 2023", "April 2024"],
        ["Oct-23", "Apr-24"],
        ["2023Q4", "Q2 2024"],
    ],
)
def test_parse_datetimes_reads_months_and_quarters(load_feature, cells):
    assert load_feature(cells).X[:, 0].tolist() == [
        get_timestamp(2023, 10, 1),
        get_timestamp(2024, 4, 1),
    ]


def test_parse_datetimes_reads_times_and_durations(load_feature):
    seconds = {
        "9:05": 32_700,
        "12:10 AM": 600,
        "1 pm": 46_800,
        "25:00:01.5": 90_001.5,
        "1:23.5": 83.5,
    }
    assert load_feature(seconds).X[:, 0].tolist() == list(seconds.values())


def test_datetime_column_has_missing_cells(load_feature):
    values = load_feature(["1970-01-02", "", "NA", "-", "NaT", "1970-01-01"]).X[:, 0]
    np.testing.assert_array_equal(values, [86_400, nan, nan, nan, nan, 0])


def test_datetime_column_rejects_ambiguous_order(load_feature):
    cells = ["01/02/2024", "02/01/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"line 2.*may be 2024-02-01 or 2024-01-02.*`categorical`"):
        load_feature(cells)
    assert load_feature(cells, categorical=["x"]).schema.features[0].categories == tuple(cells)


def test_datetime_column_accepts_ambiguity_that_preserves_order(load_feature):
    dataset = load_feature(["01/02/2024", "01/03/2024", "01/01/2025"])
    assert (np.diff(dataset.X[:, 0]) > 0).all()
    assert '"01/02/2024" is 2024-02-01' in dataset.description


def test_datetime_column_takes_order_from_late_cell_or_other_column(load_feature, load_content):
    dataset = load_feature(["01/02/2024", "02/01/2024"] * 200 + ["01/13/2024"])
    assert dataset.X[0, 0] == get_timestamp(2024, 1, 2)
    dataset = load_content("a,b,y\n01/02/2024,01/13/2024,0\n02/01/2024,02/14/2024,1\n")
    assert dataset.X[0, 0] == get_timestamp(2024, 1, 2)


@pytest.mark.parametrize("cell", ["31/02/2020", "12/25/2020", "soon"])
def test_datetime_column_rejects_invalid_cell(load_feature, cell):
    with pytest.raises(InputError, match=f'line 32, column x: "{cell}" is not a date'):
        load_feature([*(moment.strftime("%d/%m/%Y") for moment in MOMENTS), cell])
