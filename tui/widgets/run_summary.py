"""Formats a run's checks, findings and timings for the status line and the Checks view."""

import traceback

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.content import Content

from algos.errors import InputError
from algos.text import format_count
from tui.questions import Entry
from tui.results import Check, Finding, Reading, Timing
from tui.runs import QuestionRun, RunState, RunStatus
from tui.widgets.status import format_error_text, format_progress, rewrite_references
from tui.widgets.text_panes import Document
from tui.widgets.threads import IMPORT_LOCK
lazy from tui.render.terminal import notes

NOTES_VIEW = "Notes"
CHECKS_VIEW = "Checks"


def format_run_status(state: RunState, *, short: bool = False) -> Content:
    match state.status:
        case RunStatus.COMPLETED if state.completed_run:
            return _format_run_summary(state.completed_run, short)
        case RunStatus.CANCELLED:
            return Content("■ Cancelled. Press r to run again.")
        case RunStatus.FAILED if state.displays_completed_run:
            return format_error_text("The run failed. The previous result is displayed.")
        case RunStatus.FAILED:
            return format_error_text("The run failed.")
    return format_progress(state.get_progress())


def _format_run_summary(run: QuestionRun, short: bool) -> Content:
    """Return the checks' outcome and the first finding, then a line for each other finding."""
    checks = run.get_results(Check)
    outcome = []
    if failed_count := sum(not check.passed for check in checks):
        outcome = [format_error_text(f"{failed_count} of {len(checks)} checks failed")]
    elif checks:
        long_text = f"{format_count(len(checks), 'check')} passed"
        text = f"{len(checks)}/{len(checks)}" if short else long_text
        outcome = [Content.styled(f"✓ {text}", "$success")]
    timing_names = {timing.name for timing in run.get_results(Timing)}
    findings = [
        Content(" ".join(finding.text.split()))
        for finding in run.get_results(Finding)
        if finding.name not in timing_names  # `format_timings` displays those
    ]
    return Content("\n· ").join([Content(" · ").join(outcome + findings[:1]), *findings[1:]])


def format_timings(run: QuestionRun) -> str:
    """Return a line for each timing, followed by the finding of the same name."""
    findings = {finding.name: finding.text for finding in run.get_results(Finding)}
    return "\n".join(
        f"{timing.text} {findings.get(timing.name, '')}".strip()
        for timing in run.get_results(Timing)
    )


def make_notes_document(entry: Entry) -> Document:
    def render(width: int) -> RenderableType:
        with IMPORT_LOCK:
            render_notes = notes.render_notes
        return render_notes(entry.read_notes(), width)

    title = f"{entry.title} · {entry.origin}"
    return Document(name="notes", title=title, view=NOTES_VIEW, render=render)


def make_checks_document(run: QuestionRun | None, error: Exception | None) -> Document:
    return Document(
        name="checks",
        title="Findings and checks",
        view=CHECKS_VIEW,
        render=lambda _width: _render_check_details(run, error),
    )


def _render_check_details(run: QuestionRun | None, error: Exception | None) -> RenderableType:
    sections: dict[str, list[tuple[Text, Text]]] = {}
    if error and not isinstance(error, InputError):
        sections["Internal error"] = [(Text("✗"), Text("".join(traceback.format_exception(error))))]
    if run:
        bullet = Text("·")
        sections["Findings"] = [(bullet, Text(item.text)) for item in run.get_results(Finding)]
        sections["Checks"] = [
            (
                Text("✓", "bold color(35)") if check.passed else Text("✗", "bold color(196)"),
                Text.assemble(check.claim, "\n", (check.evidence, "dim")),
            )
            for check in sorted(run.get_results(Check), key=lambda check: check.passed)
        ]
        sections["Timings"] = [(bullet, Text(item.text)) for item in run.get_results(Timing)]
        sections["Dataset"] = [
            (bullet, Text(rewrite_references(item.text))) for item in run.get_results(Reading)
        ]
    renderables: list[RenderableType] = []
    for heading, rows in sections.items():
        if rows:
            grid = Table.grid(padding=(0, 1))
            grid.add_column()
            grid.add_column(overflow="fold")
            for row in rows:
                grid.add_row(*row)
            renderables += [Text(heading, "bold underline"), grid, Text()]
    return Group(*renderables) if renderables else Text("No findings or checks yet.")
