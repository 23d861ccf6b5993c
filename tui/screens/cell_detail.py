"""The screen that displays the results of `Table.inspect` for one cell."""

from functools import partial
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen

from tui.results import Progress, Table
from tui.widgets.navigation import KeyFooter
from tui.widgets.result_viewer import ResultViewer
from tui.widgets.status import (
    StatusLine,
    format_error_text,
    format_exception_message,
    format_progress,
)
from tui.widgets.table_pane import TablePane
from tui.widgets.threads import run_in_thread


class ResultScreen(Screen[None]):
    """A screen with a `ResultViewer`, whose tables can open a `CellDetailScreen`."""

    AUTO_FOCUS = None

    @on(TablePane.InspectRequested)
    async def open_cell_detail(self, message: TablePane.InspectRequested) -> None:
        message.stop()
        screen = CellDetailScreen(message.table, message.row_index, message.column_index)
        await self.app.push_screen(screen)


class CellDetailScreen(ResultScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "back", tooltip="Back to the table"),
    ]

    def __init__(self, table: Table, row_index: int, column_index: int) -> None:
        super().__init__()
        self._table, self._row_index, self._column_index = table, row_index, column_index
        self._header = StatusLine(id="header")
        self._status_label = StatusLine(multiline=True)
        self._viewer = ResultViewer()

    def compose(self) -> ComposeResult:
        yield from (self._header, self._status_label, self._viewer, KeyFooter())

    def on_mount(self) -> None:
        self._header.set_text(self._format_header())
        self._status_label.set_text(format_progress(Progress("inspecting this cell")))
        self._viewer.panes.focus_active_pane()
        self._load_details()

    def _format_header(self) -> Content:
        table, column_index = self._table, self._column_index
        cells = table.rows[self._row_index]
        location = f"{table.columns[0]} {table.format_cell(cells[0], 0)}"
        if column_index:
            value = table.format_cell(cells[column_index], column_index)
            location += f" · column {table.columns[column_index]}: {value}"
        return Content.assemble((location, "bold"), "  ", (table.title, "$text-muted"))

    @work
    async def _load_details(self) -> None:
        assert self._table.inspect
        try:
            items = await run_in_thread(
                partial(self._table.inspect, self._row_index, self._column_index)
            )
        except Exception as error:
            self._status_label.set_text(format_error_text(format_exception_message(error)))
        else:
            self._status_label.set_text("" if items else "This cell has no details. Try another.")
            self._viewer.set_items(items or ())
