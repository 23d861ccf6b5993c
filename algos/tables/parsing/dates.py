"""Parsing dates and times as seconds since 1970 UTC. A time without a zone is in UTC."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum, auto
from functools import lru_cache
from itertools import batched

import numpy as np

from algos.arrays import Floats
from algos.runtime.cancellation import raise_if_cancelled


class DateFormat(StrEnum):
    """The order of the fields in a date such as 01/02/03, or `TIME` for times and durations."""

    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    YEAR_FIRST = auto()
    TIME = auto()


type _Values = tuple[float, float, float, float]  # by `DateFormat`; NaN if invalid in that format

_INVALID: _Values = (math.nan,) * 4
_MAX_CELL_LENGTH = 64
_EPOCH = date(1970, 1, 1)
_ISO_DATETIME = re.compile(r"\d{4}-(\d\d-\d\d|W\d\d)([T ](?!\d\d-\d\d).+|-\d)?|\d{8}T\d{4}.*")
_DAY_COUNT = re.compile(r"(-?\d+) days?,?")  # of a duration, as pandas and Python write it
_HYPHENATED_TIME = re.compile(r"(?<=\d[t_ ])(\d\d)-(\d\d)-(\d\d)$")  # as in a file name
_ZONE_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2},
    **{"eest": 3, "msk": 3, "ist": 5.5, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10},
    **{"aedt": 11, "nzst": 12, "nzdt": 13, "edt": -4, "est": -5, "cdt": -5, "cst": -6},
    **{"mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
}
_TIME = re.compile(
    r"(?:^|(?<=\d)[t:_]|\s|(?<=days) \+)(?P<hours>\d{1,4})"
    r"(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?(?P<fraction>[.,]\d+)?|(?= ?[ap]\.?m))"
    rf"(?: ?(?P<period>[ap])\.?m\.?)?(?: ?(?P<zone>{'|'.join(_ZONE_HOURS)}))?"
    r"(?: ?(?P<sign>[+-])(?P<offset_hours>\d\d?):?(?P<offset_minutes>\d\d)?)?(?=\s|$)"
)
_DECORATION = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b|(?<=sep)t\b"
)
_YEAR = r"(?:1[5-9]|2[01])\d\d"
_QUARTER = re.compile(rf"(?=.*({_YEAR}))(?=.*q([1-4]))(?:\d{{4}}[ -]?q\d|q\d[ /-]?\d{{4}})")
# For each pattern, the `strptime` formats of the fields that it matches: one that applies to every
# date format, or one for each. Two-digit years need padded fields, unlike the version "1.2.10".
_DATE_PATTERNS: list[tuple[re.Pattern[str], tuple[str, ...]]] = [
    (re.compile(pattern), formats)
    for pattern, formats in {
        rf"{_YEAR}([/._-]) ?\d\d?\1 ?\d\d?|{_YEAR}年\d\d?月\d\d?日": ("%Y %m %d",),
        rf"\d\d?\. ?\d\d?\. ?{_YEAR}": ("%d %m %Y", "", ""),
        rf"\d\d?([/-])\d\d?\1{_YEAR}": ("%d %m %Y", "%m %d %Y", ""),
        r"\d\d\.\d\d\.\d\d": ("%d %m %y", "", ""),
        r"\d\d?/\d\d?/\d\d": ("%d %m %y", "%m %d %y", ""),
        r"\d\d-\d\d-\d\d": ("%d %m %y", "%m %d %y", "%y %m %d"),
        rf"{_YEAR}[/m-]\d\d": ("%Y %m",),
        rf"\d\d?/{_YEAR}|\d\d-{_YEAR}": ("%m %Y",),
        r"\d\d?\W*[a-z]{3,9}\W*\d{4}": ("%d %b %Y",),
        r"\d\d?\W*[a-z]{3,9}\W*\d\d": ("%d %b %y",),
        r"[a-z]{3,9}\W+\d\d?\W+\d{4}": ("%b %d %Y",),
        r"\d{4}\W[a-z]{3,9}\W\d\d?": ("%Y %b %d",),
        rf"[a-z]{{3,9}}\W*{_YEAR}": ("%b %Y",),
        rf"{_YEAR}\W[a-z]{{3,9}}": ("%Y %b",),
        r"[a-z]{3}-\d\d": ("%b %y",),
    }.items()
]
_FIELD = re.compile(r"\d+|[a-z]{3,}")


def is_datetime(cell: str) -> bool:
    return not all(map(math.isnan, _parse_cell(cell)))


def parse_datetimes(cells: Sequence[str]) -> dict[DateFormat, Floats]:
    """Return the value of each of `cells` in each format, or NaN if it is invalid in that one."""
    blocks = [np.empty((0, len(DateFormat)))]
    for batch in batched(cells, 2000, strict=False):
        raise_if_cancelled()
        blocks.append(np.array(list(map(_parse_cell, batch))))
    return dict(zip(DateFormat, np.concatenate(blocks).T, strict=True))


def select_date_formats(values: dict[DateFormat, Floats]) -> list[DateFormat]:
    """Return the formats in which the most cells are valid."""
    counts = {key: np.count_nonzero(~np.isnan(column)) for key, column in values.items()}
    return [key for key, count in counts.items() if count == max(counts.values())]


def format_datetime(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s")).removesuffix("T00:00:00").replace("T", " ")


def _parse_cell(cell: str) -> _Values:
    if len(cell) > _MAX_CELL_LENGTH:
        return _INVALID
    if _ISO_DATETIME.fullmatch(cell):
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            return seconds, seconds, seconds, math.nan
    text, seconds = _HYPHENATED_TIME.sub(r"\1:\2:\3", " ".join(cell.lower().split())), 0.0
    if time := _TIME.search(text):
        text, seconds = text[: time.start()] + text[time.end() :], _get_seconds(time)
        if not text:
            return math.nan, math.nan, math.nan, seconds
        if days := _DAY_COUNT.fullmatch(text):
            return math.nan, math.nan, math.nan, int(days[1]) * 86_400 + seconds
    day_first, month_first, year_first = _parse_date(text)
    return day_first + seconds, month_first + seconds, year_first + seconds, math.nan


def _get_seconds(time: re.Match[str]) -> float:
    hours, minutes, seconds = (int(time[name] or 0) for name in ("hours", "minutes", "seconds"))
    if time["period"]:
        hours = hours % 12 + 12 * (time["period"] == "p")
    fraction = float((time["fraction"] or "0").replace(",", "."))
    if time["fraction"] and not time["seconds"]:  # a lap time, such as 1:23.4
        hours, minutes, seconds = 0, hours, minutes
    offset = timedelta(hours=_ZONE_HOURS[time["zone"] or "utc"])
    if time["sign"]:
        offset = timedelta(
            hours=int(time["offset_hours"]), minutes=int(time["offset_minutes"] or 0)
        )
        offset *= int(time["sign"] + "1")
    duration = timedelta(hours=hours, minutes=minutes, seconds=seconds + fraction)
    return (duration - offset).total_seconds()


@lru_cache(maxsize=2**15)
def _parse_date(text: str) -> tuple[float, ...]:
    """Return the value of `text`, in lower case, with the day, the month and the year first."""
    text = _DECORATION.sub("", text).strip(" ,.")
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}"
    for pattern, formats in _DATE_PATTERNS:
        if pattern.fullmatch(text):
            fields = " ".join(_FIELD.findall(text))
            values = tuple(_call_strptime(fields, date_format) for date_format in formats)
            return values * (3 // len(values))
    return _INVALID[:3]


def _call_strptime(fields: str, date_format: str) -> float:
    for candidate in {date_format, date_format.replace("%b", "%B")}:
        with suppress(ValueError):
            return (date.strptime(fields, candidate) - _EPOCH).total_seconds()
    return math.nan
