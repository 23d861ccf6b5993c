"""Finding each row's time, for folds that train on earlier rows and test on later ones."""

import calendar
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from algos.arrays import Floats, Ints
from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.names import get_calendar_field, is_date_name
from algos.tables.parsing.dates import DateFormat
from algos.tables.roles import find_optional_column, has_date_serials
from algos.tables.source import Source
from algos.tables.table import Column, ColumnType, ParsedTable

MIN_TIME_COUNT = 10  # a few sorted dates denote batches, and are too few to divide into folds
_SECONDS_BY_FIELD = {"hour": 3600, "minute": 60, "second": 1}
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


class RowTimes(NamedTuple):
    name: str  # of the column, or "year, month, day"
    values: Floats  # shape (row_count,), without NaN


def find_times(
    table: ParsedTable, source: Source, target: Column, row_indices: Ints
) -> RowTimes | None:
    """Return the times of `row_indices` from `source.time`, or from a date that sorts the file."""
    if column := find_optional_column(table, source.time, "time"):
        return _get_explicit_times(column, row_indices)
    if source.time is not None or find_optional_column(table, source.group, "group"):
        return None
    kept = table.find_columns(source.keep, "keep")
    columns = [c for c in table.columns if not (c is target or c in kept or c.parse_error)]
    for name, all_values in _iter_candidates(columns):
        values = all_values[row_indices]
        present_mask = ~np.isnan(values)
        steps = np.diff(values[present_mask])
        is_sorted = (steps >= 0).all() or (steps <= 0).all()
        if (
            is_sorted
            and np.count_nonzero(steps) + 1 >= MIN_TIME_COUNT
            and present_mask.mean() > 0.5
        ):
            # In a sorted file, a row without a date takes that of the previous row.
            previous_indices = np.maximum(np.cumsum(present_mask) - 1, 0)
            return RowTimes(name, values[present_mask][previous_indices])
    return None


def _get_explicit_times(column: Column, row_indices: Ints) -> RowTimes:
    if column.type is ColumnType.CATEGORICAL:
        raise InputError(f"The time, {column.name}, must hold dates or numbers; got text.", "time")
    column.raise_if_invalid()
    values = column.values[row_indices]
    if len(missing_rows := row_indices[np.isnan(values)]):
        message = f"The time, {column.name}, is missing in data row {missing_rows[0] + 1:,}."
        raise InputError(message, "time")
    if values.min() == values.max():
        raise InputError(f"The time, {column.name}, must have at least 2 values; got 1.", "time")
    return RowTimes(column.name, values)


def _iter_candidates(columns: Sequence[Column]) -> Iterator[RowTimes]:
    """Yield the dates that may sort the file, the most precise first. They may contain NaN."""
    fields: dict[str | None, Column] = {}
    for column in columns:
        raise_if_cancelled()
        field = get_calendar_field(column.name)
        if column.date_format is DateFormat.TIME:
            continue
        # A numeric date is a Unix time, a spreadsheet's serial number or YYYYMMDD.
        is_numeric_date = column.number_format and is_date_name(column.name)
        if column.date_format or is_numeric_date or has_date_serials(column):
            yield RowTimes(column.name, column.values)
        elif column.is_integer or field == "month":
            fields.setdefault(field, column)
    if not {"year", "month", "day"} <= fields.keys():
        return
    years, days = fields["year"].values, fields["day"].values
    months = _get_month_numbers(fields["month"])
    if ((np.abs(years) > 9999) | (months < 1) | (months > 12) | (days < 1) | (days > 31)).any():
        return
    month_counts = (years - 1970) * 12 + months - 1
    month_starts = np.nan_to_num(month_counts).astype(np.int64).astype("M8[M]").astype("M8[s]")
    seconds = np.where(np.isnan(month_counts), np.nan, month_starts.astype(np.int64))
    name = ", ".join(fields[field].name for field in ("year", "month", "day"))
    candidates = [RowTimes(name, seconds + (days - 1) * 86_400)]
    for field, unit_seconds in _SECONDS_BY_FIELD.items():
        if field not in fields:
            break
        name, seconds = candidates[-1]
        column = fields[field]
        candidates.append(
            RowTimes(f"{name}, {column.name}", seconds + column.values * unit_seconds)
        )
    yield from reversed(candidates)


def _get_month_numbers(column: Column) -> Floats:
    if column.labels is None:
        return column.values
    return column.map_labels([_MONTHS.get(label[:3].lower(), 0) for label in column.labels])
