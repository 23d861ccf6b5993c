"""The main screen: the header, the question tabs, and the actions that span tabs."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from algos.errors import InputError
from algos.tables import Source
from tui.commands.options import has_directory_syntax
from tui.question import Context
from tui.questions import COMPARE, Entry
from tui.results import ModelFactory
from tui.runs import QuestionRun
from tui.screens.cell_detail import ResultScreen
from tui.screens.dialogs import ConfirmDialog, InputDialog, MessageDialog
from tui.screens.prediction_dialog import PredictionDialog, PredictionRequest
from tui.widgets.export_status import (
    ExportJob,
    ExportStatus,
    export_model,
    export_predictions,
    export_report,
    export_results,
)
from tui.widgets.file_picker import expand_user
from tui.widgets.navigation import TAB_KEYS, KeyFooter, TabBar
from tui.widgets.question_tab import QuestionTab, load_question
from tui.widgets.status import StatusLine, format_error_text
from tui.widgets.textual_internals import add_binding
lazy from algos.tables.roles import IDENTIFIER
lazy from tui.screens.open_table import OpenTableScreen

SWITCH_TAB_KEYS = Binding.Group("Next, previous tab")
SELECT_TAB_KEYS = Binding.Group("Go to a tab")


class MainScreen(ResultScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "cancel_export", "cancel", tooltip="Cancel the export"),
        Binding("M", "save_model", "save model", tooltip="Save the best model"),
        Binding("P", "predict_table", "predict", tooltip="Predict a table with the best model"),
        Binding("s", "save_results", "save", tooltip="Save tables and figures"),
        Binding("w", "write_report", "report", tooltip="Write the PDF report"),
        Binding("o", "open_table", "open", tooltip="Open a table"),
        Binding("y", "show_command", "command", tooltip="Show and copy the command"),
        Binding("]", "switch_tab(1)", "Next tab", show=False, group=SWITCH_TAB_KEYS),
        Binding("[", "switch_tab(-1)", "Previous tab", show=False, group=SWITCH_TAB_KEYS),
    ]

    def __init__(self, context: Context, entries: Sequence[Entry], first_index: int = 0) -> None:
        super().__init__()
        self._question_context, self._entries = context, entries
        self._tab_names = [entry.tab for entry in entries]
        # The other tabs are created on selection.
        self._tabs = {first_index: QuestionTab(entries[first_index], context)}
        self._active_index = first_index
        self._first_tab_ready = asyncio.Event()
        self._output_paths = {"results": Path("results"), "report": Path("report.pdf")}
        self._prediction_request: PredictionRequest | None = None
        self._header = StatusLine(id="header")
        self._tab_bar = TabBar(self._tab_names, numbered=True)
        self._export_status = ExportStatus()
        for index, (key, name) in enumerate(zip(TAB_KEYS, self._tab_names, strict=False)):
            action, description = f"select_tab({index})", f"Go to {name}"
            add_binding(self, Binding(key, action, description, show=False, group=SELECT_TAB_KEYS))

    def compose(self) -> ComposeResult:
        yield from (self._header, self._tab_bar, self.active_tab, self._export_status, KeyFooter())

    async def on_mount(self) -> None:
        await self.action_select_tab(self._active_index)
        self._first_tab_ready.set()

    @property
    def active_tab(self) -> QuestionTab:
        return self._tabs[self._active_index]

    async def prepare_for_key(self) -> None:
        """Delay a key typed before the first frame, and clear the last export's outcome."""
        await self._first_tab_ready.wait()
        self._export_status.clear_outcome()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "cancel_export":
                return self._export_status.is_busy
            case "save_results" | "write_report":
                return not self._export_status.is_busy
            case "save_model" | "predict_table":
                return not self._export_status.is_busy and self._get_model_run() is not None
        return True

    async def action_select_tab(self, index: int) -> None:
        with self.app.batch_update():
            self.active_tab.deactivate_tab()
            self._active_index = index
            if index not in self._tabs:
                self._tabs[index] = QuestionTab(self._entries[index], self._question_context)
                await self.mount(self.active_tab, before=self._export_status)
            self.active_tab.activate_tab()
            self._tab_bar.set_tabs(self._tab_names, index)
            self._update_header()

    async def action_switch_tab(self, offset: int) -> None:
        await self.action_select_tab((self._active_index + offset) % len(self._entries))

    @on(QuestionTab.ResultsChanged)
    def _update_header(self) -> None:
        self.refresh_bindings()
        entry, headline = self.active_tab.entry, self.active_tab.state.get_dataset_headline()
        title = f"{entry.title} · {entry.origin}"
        short_text = Content.assemble(("stumpwork", "bold $accent"), "  ", headline or title)
        suffix = Content.styled(f"    {title}" if headline else "", "$text-muted")
        self._header.set_text(short_text + suffix, short_text)

    async def action_open_table(self) -> None:
        await self.app.push_screen(OpenTableScreen(self._question_context.source), self.set_source)

    def set_source(self, source: Source | None) -> None:
        """Switch every tab to `source`. Inactive tabs run again when next selected."""
        if source is not None:
            self._prediction_request = None
            self._question_context = replace(self._question_context, source=source)
            for tab in self._tabs.values():
                tab.set_context(self._question_context)
            self.active_tab.activate_tab()

    async def action_show_command(self) -> None:
        state = self.active_tab.state
        if run := state.displayed_run or state.active_run:
            self.app.copy_to_clipboard(run.command)
            heading = "The command for this result; copied, if the terminal allows it"
            await self.app.push_screen(MessageDialog(heading, run.command))
        else:
            self._export_status.set_text(format_error_text("There is no result yet."))

    async def action_save_results(self) -> None:
        state = self.active_tab.state
        if state.completed_run and state.displays_completed_run:
            heading = "Directory for this tab's tables and figures"
            job = partial(export_results, state.completed_run)
            await self._prompt_for_export("results", heading, job)
        else:
            self._export_status.set_text(format_error_text("Only a completed run can be saved."))

    async def action_write_report(self) -> None:
        context = self._question_context
        # The Models tab has a report of its own, apart from that of the course sheets.
        entries = [e for e in self._entries if (e is COMPARE) == (self.active_tab.entry is COMPARE)]
        parameters = {
            tab.entry: tab.state.get_accepted_parameters(tab.form.values)
            for tab in self._tabs.values()
        }

        def create_runs() -> list[QuestionRun]:
            return [
                QuestionRun(
                    entry, parameters.get(entry) or load_question(entry).parameters(), context
                )
                for entry in entries
                if load_question(entry).supports(context.source)
            ]

        heading = "Path for the report, which uses each tab's parameters"
        await self._prompt_for_export("report", heading, partial(export_report, create_runs))

    def _get_model_run(self) -> QuestionRun | None:
        """Return the displayed run, if it is complete and can fit a model."""
        state = self.active_tab.state
        run = state.completed_run if state.displays_completed_run else None
        return run if run and run.get_results(ModelFactory) else None

    async def action_save_model(self) -> None:
        if run := self._get_model_run():
            stem = (run.context.source.path or Path("boston")).stem
            self._output_paths.setdefault(f"{stem}.model", Path(f"{stem}.model"))
            heading = "Path for the best model, fitted to all rows"
            await self._prompt_for_export(f"{stem}.model", heading, partial(export_model, run))

    async def action_predict_table(self) -> None:
        if not (run := self._get_model_run()):
            return

        def start_export(request: PredictionRequest | None) -> None:
            if request:
                self._prediction_request = request
                job = partial(export_predictions, run, *request[:3])
                self._export_status.start_export(job, request.output_path)

        columns = (run.get_dataset_record() or {}).get("columns", ())
        default_id = next((c["name"] for c in columns if c["reason"] == IDENTIFIER), "")
        dialog = PredictionDialog(self._prediction_request, default_id)
        await self.app.push_screen(dialog, start_export)

    def action_cancel_export(self) -> None:
        self._export_status.cancel()

    async def _prompt_for_export(self, output_name: str, heading: str, job: ExportJob) -> None:
        def start_export(path: Path | None) -> None:
            if path:
                self._output_paths[output_name] = path
                self._export_status.start_export(job, path)

        parse = _parse_report_path if output_name == "report" else _parse_output_path
        dialog = InputDialog(heading, str(self._output_paths[output_name]), parse)
        await self.app.push_screen(dialog, start_export)

    @on(ExportStatus.OutputExists)
    async def _confirm_overwrite(self, message: ExportStatus.OutputExists) -> None:
        def retry_export(is_confirmed: bool | None) -> None:
            if is_confirmed:
                self._export_status.start_export(message.job, message.path, overwrite=True)

        dialog = ConfirmDialog("Overwrite?", f" {message.summary}.")
        await self.app.push_screen(dialog, retry_export)


def _parse_output_path(text: str) -> Path:
    if not text.strip():
        raise InputError("the path must not be empty")
    return Path(expand_user(text))


def _parse_report_path(text: str) -> Path:
    path = _parse_output_path(text)
    if has_directory_syntax(text.strip()):
        raise InputError(f"the path must name a file, such as {path / 'report.pdf'}")
    return path
