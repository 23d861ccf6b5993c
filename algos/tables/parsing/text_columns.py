"""Building categorical and datetime columns from the distinct cells of a text column.

Each function receives a column whose `values` index `cells`, and recodes them in place.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from algos.arrays import Floats
from algos.tables.parsing.dates import DateFormat, format_datetime, select_date_formats
from algos.tables.parsing.labels import MAX_SORTED_LABELS, group_labels, normalize_labels
from algos.tables.parsing.numbers import is_text
from algos.tables.parsing.totals import SUMMARY_LABELS
from algos.tables.table import Column
from algos.text import format_list, quote_text


@dataclass(frozen=True)
class ColumnContext:
    """What building a column needs to know about the rest of the file."""

    file_name: str
    date_format: DateFormat | None  # if other columns determine one

    def format_cell_error(self, column: Column, line_number: int, cell: str, cause: str) -> str:
        name = f"column {column.name}" if column.has_name else column.name
        message = (
            f"{self.file_name}: line {line_number:,}, {name}: {quote_text(cell)} {cause}, or drop "
            "the column. `missing` sets the missing-value tokens, and `categorical` reads labels."
        )
        if line_number == 1 and is_text(cell):
            message += " If that line is a header, use `header=True`."
        elif cell in SUMMARY_LABELS:
            message += " If that line is a row of totals, delete it."
        return message


def _recode_values(column: Column, cell_values: Floats) -> Column:
    values = column.values
    coded_mask = np.isfinite(values)
    values[coded_mask] = cell_values[values[coded_mask].astype(np.intp)]
    return replace(column, missing_count=int(np.isnan(values).sum()))


def build_label_column(
    column: Column, cells: Sequence[str], merge_spellings: bool, missing_tokens: Container[str] = ()
) -> Column:
    """Return a categorical column. Merged spellings take the name of the first in the file."""
    labels = normalize_labels(cells)
    present_labels = [label for label in labels if label and label not in missing_tokens]
    merges = []
    if len(cells) > MAX_SORTED_LABELS:
        categories = tuple(dict.fromkeys(present_labels))
        codes = {label: code for code, label in enumerate(categories)}
    else:
        groups = group_labels(present_labels, merge_spellings)
        categories = tuple(group[0] for group in groups)
        codes = {label: code for code, group in enumerate(groups) for label in group}
        merges = [" = ".join(map(quote_text, group)) for group in groups if len(group) > 1]
    column = _recode_values(column, np.array([codes.get(label, np.nan) for label in labels]))
    note = f"Merged in {column.name}: {format_list(merges, 100)}; `categorical` keeps them apart."
    return replace(column, labels=categories or None, note=note if merges else None)


def build_datetime_column(
    column: Column,
    context: ColumnContext,
    cells: Sequence[str],
    line_numbers: Sequence[int],
    datetimes: dict[DateFormat, Floats],
    missing_tokens: Container[str],
    stored_format: DateFormat | None,
) -> Column:
    """Return a datetime column. `datetimes` and `line_numbers` are parallel to `cells`."""
    formats = select_date_formats(datetimes)
    is_time = stored_format is DateFormat.TIME
    # As for numbers, a stored format applies unless the file contradicts it.
    if stored_format and (stored_format in formats or is_time or DateFormat.TIME in formats):
        formats = [stored_format]
    elif context.date_format in formats:
        formats = [context.date_format]
    # If the cells do not determine the order of the fields, ISO 8601 is the only one to store.
    is_unambiguous = all(np.array_equal(datetimes[f], datetimes[formats[0]], True) for f in formats)
    date_format = formats[-1] if is_unambiguous else formats[0]
    values = datetimes[date_format].copy()
    unparsed_codes = np.flatnonzero(np.isnan(values)).tolist()
    invalid_codes = [code for code in unparsed_codes if cells[code] not in missing_tokens]
    values[invalid_codes] = np.inf
    code, cause = 0, None
    if invalid_codes:
        code, cause = invalid_codes[0], "is not a date or time in the column's format. Correct it"
    elif not is_unambiguous:
        other_values = datetimes[formats[1]]
        code = int(np.argmax(np.isfinite(values) & (values != other_values)))
        # If every reading gives the same order, a model does not depend on the choice.
        order = np.argsort(values)
        if stored_format or any((np.diff(datetimes[f][order]) < 0).any() for f in formats):
            readings = " or ".join(format_datetime(v[code]) for v in (values, other_values))
            cause = f"may be {readings}. Write the dates as YYYY-MM-DD"
    column = replace(_recode_values(column, values), date_format=date_format)
    if cause:
        parse_error = context.format_cell_error(column, line_numbers[code], cells[code], cause)
        return replace(column, parse_error=parse_error)
    if column.is_empty:
        return column
    if date_format is DateFormat.TIME:
        return replace(column, note=f"{column.name} is read as times, in seconds.")
    code = code or int(np.argmax(np.isfinite(values)))
    example = format_datetime(values[code])
    reading = "" if example == cells[code] else f": {quote_text(cells[code])} is {example}"
    return replace(column, note=f"{column.name} is read as dates, in seconds since 1970{reading}.")
