"""One question's tab, which connects its form and result viewer to a `RunState`."""

from collections import deque
from functools import partial
from typing import Any, ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widget import Widget

from tui.kinds import Boolean
from tui.question import Context, Question
from tui.questions import Entry
from tui.runs import RunState, RunStatus
from tui.widgets.parameter_form import ParameterForm
from tui.widgets.plot_panes import preload_plot_renderer
from tui.widgets.result_viewer import ResultViewer
from tui.widgets.run_summary import (
    CHECKS_VIEW,
    NOTES_VIEW,
    format_run_status,
    format_timings,
    make_checks_document,
    make_notes_document,
)
from tui.widgets.status import StatusLine, format_error_text, format_exception_message
from tui.widgets.textual_internals import add_binding
from tui.widgets.threads import IMPORT_LOCK, run_in_thread

POLL_INTERVAL_SECONDS = 0.25  # limits repaints; a shorter run is painted only once
MIN_HEIGHT_FOR_ALL_FINDINGS = 36


def load_question(entry: Entry) -> Question[Any]:
    """Import the question and the plot renderer. Call this off the UI thread."""
    with IMPORT_LOCK:
        preload_plot_renderer()
        return entry.load()


class QuestionTab(Widget):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "cancel_run", "cancel", tooltip="Cancel the run"),
        Binding("p", "edit_parameters", "parameters", tooltip="Edit the parameters"),
        Binding("n", f"toggle_view({NOTES_VIEW!r})", "notes", tooltip="Notes"),
        Binding("k", f"toggle_view({CHECKS_VIEW!r})", "checks", tooltip="Checks and findings"),
        Binding("r", "start_run", "Run again", show=False),
    ]

    class ResultsChanged(Message):
        """The displayed results, and possibly the dataset headline, have changed."""

    def __init__(self, entry: Entry, context: Context) -> None:
        super().__init__()
        self.entry, self.context = entry, context
        self.state = RunState()
        self.viewer = ResultViewer(entry.title)
        self.form = ParameterForm(restore_focus=self.viewer.panes.focus_active_pane)
        self._question: Question[Any] | None = None
        self._notes = make_notes_document(entry)
        self._error_label = StatusLine(multiline=True)
        self._timings_label = StatusLine(multiline=True, id="timings")
        self._status_label = StatusLine(id="run-status")

    def compose(self) -> ComposeResult:
        yield from (self.form, self._error_label, self.viewer)
        yield from (self._timings_label, self._status_label)

    def on_mount(self) -> None:
        self._poll_timer = self.set_interval(POLL_INTERVAL_SECONDS, self._poll_results, pause=True)
        self._update_results()

    def on_resize(self) -> None:
        self.set_class(self.app.size.height >= MIN_HEIGHT_FOR_ALL_FINDINGS, "-tall")

    def activate_tab(self) -> None:
        """Show and focus the tab. If it has not run on the current table, paint it and then run."""
        self.display = True
        self.viewer.panes.focus_active_pane()
        if self.state.status is RunStatus.IDLE:
            self.state.request_run()
            self.call_after_refresh(self._execute_requested_run)

    def deactivate_tab(self) -> None:
        if self.form.is_editing:
            self.form.action_stop_editing()
        self.viewer.panes.zoomed = False
        self.display = False

    def set_context(self, context: Context) -> None:
        """Switch to another table, discarding all results that depend on the previous one."""
        self.context = context
        if self._question is None or self._question.reads_table:
            self.workers.cancel_group(self, "run")
            self.state = RunState()
            self._update_results()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "cancel_run":
                return self.state.is_busy
            case "edit_parameters":
                return bool(self.form.specs) and not self.form.is_editing
        return True

    def action_edit_parameters(self) -> None:
        self.viewer.panes.zoomed = False
        self.form.start_editing()

    def action_toggle_view(self, view: str) -> None:
        self.viewer.toggle_view(view)

    def action_toggle_parameter(self, name: str) -> None:
        self.form.set_value(name, not getattr(self.form.values, name))

    @on(ParameterForm.Changed)
    def action_start_run(self) -> None:
        self.state.request_run()
        self._execute_requested_run()

    def action_cancel_run(self) -> None:
        self.workers.cancel_group(self, "run")
        self.state.cancel()
        self._update_results()

    def _execute_requested_run(self) -> None:
        if self.state.status is RunStatus.LOADING:  # unless cancelled since the request
            self._execute_run()

    @work(exclusive=True, group="run")
    async def _execute_run(self) -> None:
        try:
            if self._question is None:
                self._set_question(await run_in_thread(partial(load_question, self.entry)))
            run = self.state.start_run(self.entry, self.form.values, self.context)
            self._poll_timer.reset()
            self.refresh_bindings()
            await run_in_thread(lambda: deque(run.run(), maxlen=0))
        except Exception as error:
            self.state.fail_run(error)
        else:
            self.state.complete_run()
        self._update_results()

    def _set_question(self, question: Question[Any]) -> None:
        self._question = question
        self.form.set_parameters(question.parameters())
        for spec in self.form.specs:
            if isinstance(spec.kind, Boolean) and spec.kind.key:
                action, tooltip = f"toggle_parameter({spec.name!r})", f"Toggle {spec.label}"
                add_binding(self, Binding(spec.kind.key, action, spec.label, tooltip=tooltip))

    def _poll_results(self) -> None:
        if self.state.poll_results():
            self._update_results()
        else:
            self._update_status()

    def _update_status(self) -> None:
        text, short_text = format_run_status(self.state), format_run_status(self.state, short=True)
        self._status_label.set_text(text, short_text)

    def _update_results(self) -> None:
        state, run, error = self.state, self.state.displayed_run, self.state.error
        if not state.is_busy:
            self._poll_timer.pause()
        is_field_error = self.form.show_run_error(error)
        self._error_label.set_text(
            format_error_text(format_exception_message(error, self.form.specs))
            if error and not is_field_error
            else ""
        )
        items = [*state.get_view_items(), self._notes, make_checks_document(run, error)]
        self.viewer.set_items(items, state.get_stale_views())
        self._timings_label.set_text(format_timings(run) if run else "")
        self._update_status()
        self.post_message(self.ResultsChanged())
