from datetime import UTC, datetime, timedelta

import pytest

from algos.errors import InputError
from tests.algos.tables.samples import generate_lines

MOMENTS = [datetime(2013, 12, 20, tzinfo=UTC) + timedelta(hours=12 * i) for i in range(40)]
DATES = [moment.strftime("%d/%m/%Y") for moment in MOMENTS]
DAY_SECONDS = [moment.replace(hour=0).timestamp() for moment in MOMENTS]


@pytest.mark.parametrize("step", [1, -1])
def test_find_times_defaults_to_date_that_sorts_file(load_feature, step):
    dataset = load_feature(DATES[::step])
    assert (dataset.time_name, dataset.times.tolist()) == ("x", DAY_SECONDS[::step])
    assert dataset.feature_names == ("x", "noise")


def test_find_times_fills_missing_date_from_previous_row(load_feature):
    assert load_feature([*DATES[:5], "", *DATES[6:]]).times.tolist() == DAY_SECONDS


@pytest.mark.parametrize(
    ("header", "row_format", "name"),
    [
        ("year,month,day,hour", "%Y,%m,%d,%H", "year, month, day, hour"),
        ("Day,Month,Year,hr", "%d,%b,%Y,%H", "Year, Month, Day, hr"),
    ],
)
def test_find_times_combines_calendar_columns(load_content, header, row_format, name):
    body = generate_lines(lambda i: f"{MOMENTS[i].strftime(row_format)},{i % 2}", 40)
    dataset = load_content(f"{header},y\n{body}")
    assert (dataset.time_name, dataset.times.tolist()) == (name, [m.timestamp() for m in MOMENTS])
    assert load_content(f"{header},y\n{body}", keep=["year"]).times is None


def test_find_times_accepts_numeric_date(load_feature):
    cells = [int(moment.strftime("%Y%m%d")) for moment in MOMENTS]
    assert load_feature(cells, "order_date").times.tolist() == cells


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        ([*DATES[1:], DATES[0]], "date"),
        (sorted(["2024-01-01", "2024-06-01"] * 20), "batch"),
        ([f"1:{minute}:00" for minute in range(10, 50)], "finish"),
        (range(1980, 2020), "year"),
        (range(0, 400, 10), "time"),
    ],
    ids=["unsorted", "two dates", "durations", "year alone", "measurement"],
)
def test_find_times_has_no_default(load_feature, cells, name):
    dataset = load_feature(cells, name)
    assert (dataset.times, dataset.time_name) == (None, None)


@pytest.mark.parametrize("options", [{"time": "none"}, {"keep": "x"}, {"group": "x"}])
def test_find_times_default_can_be_disabled(load_feature, options):
    assert load_feature(DATES, **options).times is None


def test_find_times_uses_explicit_column_for_rows_with_target(load_content):
    dataset = load_content("t,a,y\n9,5,0\n,4,\n2,7,1\n", time="T")
    assert (dataset.time_name, dataset.times.tolist()) == ("t", [9, 2])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [("pq", "dates or numbers"), ([5, "", 2], "missing in data row 2"), ([5, 5], "at least 2")],
)
def test_find_times_rejects_invalid_column(load_feature, cells, expected):
    with pytest.raises(InputError, match=expected):
        load_feature(cells, time="x")
