"""The pane for a `Table` result. Its summary rows are fixed below the header."""

from dataclasses import dataclass, replace
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.message import Message

from tui.render.terminal.tables import SCREEN_DENSITIES, align_cells, is_text_column
from tui.results import Table
from tui.widgets.text_panes import BORDER_TITLE_PADDING
from tui.widgets.textual_internals import FixedWidthDataTable

# `DataTable` processes every cell on the UI thread, so the middle of a larger table is omitted.
MAX_CELLS = 4500
MAX_ROWS = 500
MAX_COLUMNS = 60
CONTAINER_PADDING = 2  # the horizontal padding of `PaneContainer` in app.tcss
SCROLLBAR_WIDTH = 1
MIN_WIDTH_BESIDE_PLOT = 70
MAX_WIDTH_FOR_TITLE = 34  # a title widens its pane up to this width


class TablePane(FixedWidthDataTable):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "inspect_cell", "inspect", tooltip="Inspect this cell"),
    ]

    @dataclass
    class InspectRequested(Message):
        """The user selected a cell. The indices refer to `table`, not to the displayed rows."""

        table: Table
        row_index: int
        column_index: int

    def __init__(self) -> None:
        super().__init__(cell_padding=0, show_cursor=False)
        self.preferred_size = Size(0, 0)
        self._table: Table | None = None
        self._displayed_table: Table | None = None  # `_table` at the two lists of indices
        self._row_indices: list[int] = []
        self._column_indices: list[int] = []
        self._is_truncated = False
        self._populated_width = 0
        self._automatic_cursor = (0, 0)  # where `_populate_rows` last put the cursor
        self._user_cursor: tuple[int, int] | None = None  # kept while a new run streams its rows

    @property
    def is_inspectable(self) -> bool:
        return bool(self._table and self._table.inspect)

    def set_item(self, table: Table) -> None:
        if table is self._table:
            return
        self._table = table
        self.cursor_type = "row" if table.inspects_rows else "cell"
        columns = self._column_indices = _select_head_and_tail(len(table.columns), MAX_COLUMNS)
        data_row_count = max(0, len(table.rows) - table.summary_rows)
        max_rows = min(MAX_ROWS, MAX_CELLS // max(1, len(columns)))
        rows = self._row_indices = [
            *range(data_row_count, len(table.rows)),
            *_select_head_and_tail(data_row_count, max_rows),
        ]
        formats = table.formats
        self._displayed_table = replace(
            table,
            columns=tuple(table.columns[column] for column in columns),
            rows=[tuple(table.rows[row][column] for column in columns) for row in rows],
            formats=formats if isinstance(formats, str) else tuple(formats[c] for c in columns),
        )
        truncation_note = _format_truncation_note(table, len(rows), len(columns))
        self._is_truncated = bool(truncation_note)
        self.border_title = Content(truncation_note + table.title)
        self.preferred_size = _compute_preferred_size(
            self._displayed_table, self.app.size.width - CONTAINER_PADDING
        )
        self._populated_width = 0
        self._populate_rows()
        self.show_cursor = self.has_focus and self.is_inspectable

    def on_resize(self) -> None:
        self._populate_rows()
        self._update_fixed_rows()

    def watch_virtual_size(self) -> None:
        # New rows may be measured only after `_populate_rows` has tried to scroll to them.
        self.call_after_refresh(self._scroll_to_marked_rows)

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        # Without a cursor, the arrow keys scroll immediately.
        self.show_cursor = has_focus and self.is_inspectable

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("inspect_cell", "select_cursor") or self.is_inspectable

    def action_inspect_cell(self) -> None:
        if self._table and self.is_valid_coordinate(self.cursor_coordinate):
            row, column = self.cursor_coordinate
            indices = self._row_indices[row], self._column_indices[column]
            self.post_message(self.InspectRequested(self._table, *indices))

    def _populate_rows(self) -> None:
        """Format the cells for the current width, preserving the cursor and the scroll offset."""
        table, width = self._displayed_table, self.size.width - SCROLLBAR_WIDTH
        if not table or width < 1 or width == self._populated_width:
            return
        self._populated_width = width
        header, rows = align_cells(table, width, SCREEN_DENSITIES)
        scroll_offset = self.scroll_offset
        if self.cursor_coordinate != self._automatic_cursor:
            self._user_cursor = self.cursor_coordinate
        self.clear(columns=True)
        for label in header:
            self.add_column(Text(label), width=cell_len(label))
        for row_index, cells in zip(self._row_indices, rows, strict=True):
            self.add_row(
                *(
                    _style_cell(cell, (row_index, column_index) in table.marked)
                    for column_index, cell in zip(self._column_indices, cells, strict=True)
                )
            )
        self.fixed_columns = _count_fixed_columns(table, header, width)
        self._update_fixed_rows()
        row, column = self._user_cursor or self._get_initial_cursor(table)
        self.move_cursor(row=row, column=column, scroll=False)
        self._automatic_cursor = self.cursor_coordinate
        # Without `force`, Textual ignores scrolling until it has displayed the scrollbar.
        self.call_after_refresh(self.scroll_to, *scroll_offset, animate=False, force=True)
        self.call_after_refresh(self._scroll_to_marked_rows)

    def _update_fixed_rows(self) -> None:
        """Fix the summary rows if they fit, and hide the title if it would displace data rows."""
        summary_count = self._table.summary_rows if self._table else 0
        min_height_with_title = min(summary_count + 5, self.preferred_size.height)
        hide_title = summary_count > 0 and self.outer_size.height < min_height_with_title
        self.set_class(hide_title and not self._is_truncated, "-untitled")
        summary_fits = self.size.height > summary_count + 1
        self.fixed_rows = min(summary_count, self.row_count) if summary_fits else 0

    def _get_initial_cursor(self, table: Table) -> tuple[int, int]:
        """Return the first data row, and its last column if no scrolling is needed to see it."""
        if not table.inspect or table.inspects_rows:
            return 0, 0
        all_columns_fit = self.preferred_size.width <= self.size.width
        return table.summary_rows, len(self._column_indices) - 1 if all_columns_fit else 0

    def _scroll_to_marked_rows(self) -> None:
        if not self._table or self._table.summary_rows or self._user_cursor is not None:
            return
        marked_rows = {row for row, _ in self._table.marked}
        if offsets := [y for y, row in enumerate(self._row_indices) if row in marked_rows]:
            min_scroll_y = offsets[-1] + 2 - self.scrollable_content_region.height
            y = min(max(self.scroll_y, min_scroll_y), offsets[0])
            self.scroll_to(y=y, animate=False, force=True)


def _select_head_and_tail(count: int, max_count: int) -> list[int]:
    """Return at most `max_count` indices of `range(count)`, a quarter of them from the end."""
    if count <= max_count:
        return list(range(count))
    tail_count = max_count // 4
    return [*range(max_count - tail_count), *range(count - tail_count, count)]


def _format_truncation_note(table: Table, row_count: int, column_count: int) -> str:
    counts = (row_count, len(table.rows), "rows"), (column_count, len(table.columns), "columns")
    parts = [f"{count:,} of {total:,} {noun}" for count, total, noun in counts if count < total]
    return f"First and last {', '.join(parts)}; s saves all · " if parts else ""


def _compute_preferred_size(table: Table, available_width: int) -> Size:
    full_width = available_width - SCROLLBAR_WIDTH
    width_beside_plot = available_width * 3 // 5
    width = SCROLLBAR_WIDTH + min(
        sum(map(cell_len, align_cells(table, max_width, SCREEN_DENSITIES)[0]))
        for max_width in (full_width, width_beside_plot)
        if max_width >= min(full_width, MIN_WIDTH_BESIDE_PLOT)
    )
    width = max(width, min(cell_len(table.title) + BORDER_TITLE_PADDING, MAX_WIDTH_FOR_TITLE))
    has_horizontal_scrollbar = width > available_width
    return Size(width, len(table.rows) + 2 + has_horizontal_scrollbar)  # 2: title and header


def _count_fixed_columns(table: Table, header: list[str], available_width: int) -> int:
    """Return how many leading label columns stay fixed during horizontal scrolling."""
    widths = list(map(cell_len, header))
    count = 2 if len(widths) > 2 and is_text_column(table, 1) else 1
    return count if sum(widths) > available_width > 2 * sum(widths[:count]) else 0


def _style_cell(cell: str, is_marked: bool) -> Text:
    text = Text(cell, no_wrap=True, end="")
    if is_marked:
        text.stylize("bold underline yellow", len(cell) - len(cell.lstrip()), len(cell.rstrip()))
    return text
