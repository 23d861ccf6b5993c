"""The screen that selects a table file, how it is read, and the roles of its columns."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.reactive import var
from textual.screen import Screen
from textual.widgets import Static

from algos.errors import InputError
from algos.tables import Column, ParsedTable, Source, load_dataset, load_table
from algos.tables.roles import ColumnRoles, assign_roles
from algos.tables.selection import set_column_type, set_target, toggle_feature, toggle_group
from algos.tables.source import DISABLED, TASKS
from algos.text import normalize_name
from tui.kinds import Number, NumberList
from tui.screens.dialogs import InputDialog
from tui.widgets.column_table import ColumnProfile, ColumnTable, profile_columns
from tui.widgets.file_picker import FilePicker
from tui.widgets.navigation import KeyFooter
from tui.widgets.status import (
    SOURCE_CONTROLS,
    StatusLine,
    format_error_text,
    format_exception_message,
    rewrite_references,
)
from tui.widgets.threads import run_in_thread

CUTS_TYPE = NumberList(Number(0, 100))
HEADER_LABELS = {None: "inferred", True: "yes", False: "no"}
COLUMN_MODE_ACTIONS = {
    "submit",
    "set_target",
    "toggle_feature",
    "toggle_labels",
    "toggle_group",
    "toggle_time",
    "toggle_disabled",
    "toggle_header",
    "cycle_task",
    "edit_cuts",
    "edit_encoding",
    "edit_missing",
    "select_boston",
}


@dataclass
class Preview:
    """The output of each loading stage that succeeded, and the error of the one that failed."""

    table: ParsedTable | None = None
    profiles: list[ColumnProfile] = field(default_factory=list)
    roles: ColumnRoles | None = None
    description: str = ""
    time_name: str | None = None
    error_message: str | None = None
    is_error_resolvable: bool = False  # whether the error names an option of the column mode


def load_preview(source: Source, previous: Preview) -> Preview:
    """Load `source`, reusing the profiles of `previous` if the parsed table is the same."""
    preview = Preview()
    try:
        preview.table = table = load_table(source)
        preview.profiles = previous.profiles if table is previous.table else profile_columns(table)
        preview.roles = assign_roles(table, source)
        dataset = load_dataset(source)
        preview.description = rewrite_references(dataset.description, key_prefix=())
        preview.time_name = dataset.time_name
    except Exception as error:
        preview.error_message = format_exception_message(error, key_prefix=())
        preview.is_error_resolvable = any(f"`{name}" in str(error) for name in SOURCE_CONTROLS)
    return preview


class OpenTableScreen(Screen[Source | None]):
    """Has a file mode and a column mode. Dismisses with a source that loads, or with None."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "done", tooltip="Use this table", priority=True),
        Binding("t", "set_target", "target", tooltip="Make this column the target"),
        Binding("space", "toggle_feature", "in/out", tooltip="Include or exclude this column"),
        Binding(
            "l", "toggle_labels", "labels", tooltip="Read this column as labels, or infer its type"
        ),
        Binding("g", "toggle_group", "group", tooltip="Make this column the group, or undo it"),
        Binding("escape", "dismiss(None)", "back", tooltip="Keep the current table"),
        Binding("b", "select_boston", "Boston", tooltip="Select the Boston table"),
        Binding(
            "G",
            "toggle_disabled('group')",
            "group",
            show=False,
            tooltip="Disable or restore all grouping",
        ),
        Binding(
            "o",
            "toggle_time",
            "time",
            show=False,
            tooltip="Order the rows by this column, or undo it",
        ),
        Binding(
            "O",
            "toggle_disabled('time')",
            "time",
            show=False,
            tooltip="Disable or restore time order",
        ),
        Binding("h", "toggle_header", "header", show=False, tooltip="Override header detection"),
        Binding("c", "edit_cuts", "cuts", show=False, tooltip="Set a numeric target's percentiles"),
        Binding("k", "cycle_task", "task", show=False, tooltip="Override the inferred task"),
        Binding("e", "edit_encoding", "encoding", show=False, tooltip="Set the text encoding"),
        Binding("m", "edit_missing", "missing", show=False, tooltip="Set the missing-value tokens"),
        Binding("tab", "toggle_mode", "Show the files or the columns", show=False, priority=True),
        Binding("d", "scroll_description", "Scroll the description", show=False),
    ]

    is_column_mode = var(False, init=False, bindings=True, toggle_class="-columns")

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self._preview = Preview()
        self._header = StatusLine(id="header")
        self._options = StatusLine(multiline=True)
        self._picker = FilePicker(source.path.absolute().parent if source.path else Path.cwd())
        self._column_table = ColumnTable()
        self._description = Static()
        self._description_pane = VerticalScroll(
            self._description, can_focus=False, id="description-pane"
        )

    def compose(self) -> ComposeResult:
        yield from (self._header, self._options, self._picker)
        yield from (self._column_table, self._description_pane)
        yield KeyFooter()

    def on_mount(self) -> None:
        self.watch_is_column_mode(False)

    def watch_is_column_mode(self, is_column_mode: bool) -> None:
        self.set_focus(self._column_table if is_column_mode else self._picker.input)
        self._description.update()
        if not is_column_mode:
            self._options.set_text("")
            name = _get_source_name(self._source)
            self._header.set_text(f"Open a table · tab: the columns of {name}")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.is_column_mode or action not in COLUMN_MODE_ACTIONS

    @on(FilePicker.Selected)
    def _open_file(self, message: FilePicker.Selected) -> None:
        relative_path = Path(os.path.relpath(message.path))
        source = Source(message.path if ".." in relative_path.parts else relative_path)
        self._description.update(Content(f"Reading {_get_source_name(source)}…"))
        self._load_source(source)

    def action_toggle_mode(self) -> None:
        self.workers.cancel_group(self, "preview")
        self.is_column_mode = not self.is_column_mode
        if self.is_column_mode:
            self._set_source(self._source)

    def action_submit(self) -> None:
        self._load_source(self._source, dismiss_on_success=True)

    def action_select_boston(self) -> None:
        self._set_source(Source())

    def action_toggle_header(self) -> None:
        has_header = self._preview.table is None or self._preview.table.has_header
        header = not has_header if self._source.header is None else None
        self._set_source(_replace_parsing_options(self._source, header=header))

    def action_set_target(self) -> None:
        self._apply_to_column(set_target)

    def action_toggle_feature(self) -> None:
        self._apply_to_column(toggle_feature)

    def action_toggle_labels(self) -> None:
        if self._preview.table:
            self._apply_to_column(set_column_type)
        else:  # `categorical` may name a column that the file lacks
            self._set_source(replace(self._source, categorical=()))

    def action_toggle_group(self) -> None:
        self._apply_to_column(toggle_group)

    def action_toggle_time(self) -> None:
        self._apply_to_column(_toggle_time)

    def action_toggle_disabled(self, name: str) -> None:
        changes: dict[str, Any] = {
            name: None if getattr(self._source, name) == DISABLED else DISABLED
        }
        self._set_source(replace(self._source, **changes))

    def action_cycle_task(self) -> None:
        tasks = (None, *TASKS, None)
        self._set_source(replace(self._source, task=tasks[tasks.index(self._source.task) + 1]))

    async def action_edit_cuts(self) -> None:
        await self._prompt_for_source(
            "Percentiles at which to cut a numeric target",
            CUTS_TYPE.format(self._source.cuts),
            lambda text: replace(self._source, cuts=CUTS_TYPE.parse(text)),
        )

    async def action_edit_encoding(self) -> None:
        await self._prompt_for_source(
            "Text encoding, such as gbk; empty for the default",
            self._source.encoding or "",
            lambda text: _replace_parsing_options(self._source, encoding=text.strip() or None),
        )

    async def action_edit_missing(self) -> None:
        await self._prompt_for_source(
            "Missing-value tokens, as in NA 'no data'; '' for none; empty for the default",
            shlex.join(self._source.missing or ()),
            lambda text: replace(self._source, missing=_parse_tokens(text)),
        )

    async def _prompt_for_source(
        self, heading: str, text: str, parse: Callable[[str], Source]
    ) -> None:
        def apply_source(source: Source | None) -> None:
            if source:
                self._set_source(source)

        await self.app.push_screen(InputDialog(heading, text, parse), apply_source)

    def _apply_to_column(self, update: Callable[[ParsedTable, Source, Column], Source]) -> None:
        if (table := self._preview.table) and (column := self._column_table.selected_column):
            try:
                self._set_source(update(table, self._source, column))
            except InputError as error:
                message = format_exception_message(error, key_prefix=())
                self._set_description(format_error_text(message))

    def action_scroll_description(self) -> None:
        pane = self._description_pane
        (pane.scroll_home if pane.is_vertical_scroll_end else pane.scroll_page_down)(animate=False)

    def _set_source(self, source: Source) -> None:
        self._source = source
        self._header.set_text(f"Reading {_get_source_name(source)}…")
        self._load_source(source)

    @work(exclusive=True, group="preview")
    async def _load_source(self, source: Source, dismiss_on_success: bool = False) -> None:
        preview = await run_in_thread(partial(load_preview, source, self._preview))
        if dismiss_on_success and not preview.error_message:
            self.dismiss(source)
            return
        # A file that no option can make readable leaves the picker open.
        if preview.table or preview.is_error_resolvable or self.is_column_mode:
            self._source, self._preview = source, preview
            self.is_column_mode = True
            self._column_table.set_columns(preview.profiles, preview.roles)
            self._header.set_text(self._format_header())
            self._options.set_text(self._format_options())
        error = preview.error_message
        self._set_description(format_error_text(error) if error else Content(preview.description))

    def _format_header(self) -> str:
        source, table = self._source, self._preview.table
        parts = [_get_source_name(source)]
        if table:
            parts.append(f"{table.row_count:,} × {len(table.columns):,}")
        return " · ".join([*parts, "tab: files"])

    def _format_options(self) -> Content:
        """Return the key, name and value of each option that the columns do not show."""
        source = self._source
        rows = (
            {
                "header": HEADER_LABELS[source.header],
                "encoding": source.encoding or "inferred",
                "missing": shlex.join(source.missing) if source.missing else "default",
            },
            {
                "task": source.task or "inferred",
                "cuts": CUTS_TYPE.format(source.cuts),
                "time": source.time or self._preview.time_name or "inferred",
                **({"group=none": DISABLED} if source.group == DISABLED else {}),
            },
        )

        def format_option(name: str, value: str) -> Content:
            label, key = SOURCE_CONTROLS[name]
            return Content.assemble((key, "bold $accent"), f" {label} {value}")

        return Content("\n").join(
            Content(" · ").join(format_option(*item) for item in row.items()) for row in rows
        )

    def _set_description(self, text: Content) -> None:
        self._description.update(text)
        self._description_pane.scroll_home(animate=False)


def _replace_parsing_options(source: Source, **options: Any) -> Source:
    """Apply `options` that can rename the columns, and so reset the selections by name."""
    return replace(
        source, target=None, drop=(), keep=(), categorical=(), group=None, time=None, **options
    )


def _toggle_time(table: ParsedTable, source: Source, column: Column) -> Source:
    is_time = source.time is not None and table.match_name(source.time) == [column]
    return replace(source, time=None if is_time else column.name)


def _parse_tokens(text: str) -> tuple[str, ...] | None:
    try:
        return tuple(shlex.split(text)) or None
    except ValueError as error:
        raise InputError(f"the tokens must be quoted as in a shell: {error}") from None


def _get_source_name(source: Source) -> str:
    return normalize_name(source.path.name) if source.path else "Boston"
