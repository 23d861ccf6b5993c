"""Rejecting a spreadsheet's summary row, which would otherwise be read as an observation."""

import math
from collections.abc import Sequence

import numpy as np

from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.table import Column
from algos.text import quote_text

SUMMARY_LABELS = frozenset(
    change_case(label) + suffix
    for label in ("total", "totals", "grand total", "sum", "mean", "average")
    for change_case in (str.lower, str.upper, str.title, str.capitalize)
    for suffix in ("", ":")
)
_TAIL_ROW_COUNT = 3  # footnotes may follow the summary row
_MIN_ROW_COUNT = 6  # with fewer rows, the last can equal the sum of the others by chance


def validate_no_totals_row(columns: Sequence[Column]) -> None:
    # In any later column, "Average" is more likely to be a rating than a row label.
    label_column = next((column for column in columns[:-1] if column.labels), None)
    if label_column and (label := _find_summary_label(label_column)):
        raise InputError(f"the row {quote_text(label)}, at the end, is not data. Delete it.")
    if len(columns[0].values) >= _MIN_ROW_COUNT and sum(map(_ends_with_sum, columns)) > 1:
        raise InputError("the last row is the sum of the others, and not data. Delete it.")


def _find_summary_label(column: Column) -> str | None:
    for code in filter(math.isfinite, column.values[-_TAIL_ROW_COUNT:]):
        label = (column.labels or ())[int(code)]
        if label in SUMMARY_LABELS and np.count_nonzero(column.values == code) == 1:
            return label
    return None


def _ends_with_sum(column: Column) -> bool:
    raise_if_cancelled()
    preceding, last = column.values[:-1], column.values[-1]
    if column.labels or column.parse_error or (np.abs(preceding[:1000]) >= abs(last)).any():
        return False
    return bool(last) and math.isclose(np.nansum(preceding), last, rel_tol=1e-6)
