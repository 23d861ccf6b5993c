"""A table with one row of statistics, and a role, for each column of a parsed file."""

from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len
from rich.text import Text
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from algos.runtime.cancellation import raise_if_cancelled
from algos.tables import Column, ParsedTable
from algos.tables.parsing.dates import DateFormat
from algos.tables.roles import ColumnRoles, Role

MAX_COLUMNS = 1000  # `DataTable` takes seconds to lay out more
MAX_SAMPLE_LABELS = 10
SECONDS_PER_DAY = 86_400
HEADINGS = ("#", "column", "role", "type", "missing", "unique", "values/reason")
RIGHT_ALIGNED_HEADINGS = {"#", "missing", "unique"}
ROLE_INDEX, VALUES_INDEX = HEADINGS.index("role"), len(HEADINGS) - 1
ROLE_WIDTH = len("excluded")
MIN_VALUES_WIDTH = 25  # of the longest exclusion reason


@dataclass(frozen=True)
class ColumnProfile:
    number: int  # 1-based
    column: Column
    statistics: tuple[str, ...]  # the cells after the role


def profile_columns(table: ParsedTable) -> list[ColumnProfile]:
    """Profile the first `MAX_COLUMNS - 1` columns and the last. Slow on a large table."""
    numbered_columns = list(enumerate(table.columns, 1))
    del numbered_columns[MAX_COLUMNS - 1 : -1]
    return [
        ColumnProfile(number, column, _format_statistics(column))
        for number, column in numbered_columns
    ]


def _format_statistics(column: Column) -> tuple[str, ...]:
    raise_if_cancelled()
    values = ""
    if column.labels is not None:
        values = ", ".join(column.labels[:MAX_SAMPLE_LABELS])
    elif (numbers := column.values[np.isfinite(column.values)]).size:
        values = " to ".join(_format_value(column, v) for v in (numbers.min(), numbers.max()))
    return (
        "✗ invalid" if column.parse_error else "empty" if column.is_empty else column.type.value,
        f"{column.missing_count:,}",
        f"{column.unique_count:,}{'+' if column.exceeds_label_limit else ''}",
        values,
    )


def _format_value(column: Column, value: float) -> str:
    if column.date_format is None:
        return f"{value:.6g}"
    if column.date_format is DateFormat.TIME:
        return f"{value:.6g} s"
    return str(np.datetime64(int(value // SECONDS_PER_DAY), "D"))


def _format_role(column: Column, roles: ColumnRoles | None) -> Text:
    if roles is None:
        return Text()
    role = roles.get_role(column)
    if role is Role.EXCLUDED:
        return Text(role.value, "italic")
    return Text(role.value) if role is Role.FEATURE else Text(role.upper(), "bold")


class ColumnTable(DataTable[Text]):
    def __init__(self) -> None:
        super().__init__(cursor_type="row")
        self._profiles: list[ColumnProfile] = []

    @property
    def selected_column(self) -> Column | None:
        return self._profiles[self.cursor_row].column if self._profiles else None

    def set_columns(self, profiles: list[ColumnProfile], roles: ColumnRoles | None) -> None:
        # Compare displayed text, not identity, so that reloading a file repaints nothing.
        old_rows, new_rows = (
            [(profile.column.name, profile.statistics) for profile in version]
            for version in (self._profiles, profiles)
        )
        cursor_row = self.cursor_row if len(old_rows) == len(new_rows) else 0
        self._profiles = profiles
        if old_rows != new_rows:
            self._populate_rows()
            self.move_cursor(row=cursor_row)
        for row_index, profile in enumerate(profiles):
            reason = roles.excluded.get(profile.column) if roles else None
            values = Text(reason, "italic") if reason else Text(profile.statistics[-1])
            values.truncate(self.ordered_columns[VALUES_INDEX].width, overflow="ellipsis")
            cells = {ROLE_INDEX: _format_role(profile.column, roles), VALUES_INDEX: values}
            for column_index, cell in cells.items():
                if cell != self.get_cell_at(coordinate := Coordinate(row_index, column_index)):
                    self.update_cell_at(coordinate, cell)

    def _populate_rows(self) -> None:
        self.clear(columns=True)
        max_cell_width = max(20, self.app.size.width // 4)
        rows = [(str(p.number), p.column.name, "", *p.statistics[:-1], "") for p in self._profiles]
        # Explicit widths: `DataTable` can keep cells that it rendered before it measured them.
        widths = [
            min(max(map(cell_len, texts)), max_cell_width)
            for texts in zip(HEADINGS, *rows, strict=True)
        ]
        widths[ROLE_INDEX], widths[VALUES_INDEX] = ROLE_WIDTH, max(MIN_VALUES_WIDTH, max_cell_width)
        for heading, width in zip(HEADINGS, widths, strict=True):
            self.add_column(heading, width=width)
        for texts in rows:
            cells = [
                Text(text, justify="right" if heading in RIGHT_ALIGNED_HEADINGS else None)
                for heading, text in zip(HEADINGS, texts, strict=True)
            ]
            for cell in cells:
                cell.truncate(max_cell_width, overflow="ellipsis")
            self.add_row(*cells)
