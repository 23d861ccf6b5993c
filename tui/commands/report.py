"""`stumpwork report`: the questions, with their default parameters, as one PDF."""

from pathlib import Path
from typing import Any

import click

from algos.errors import InputError
from tui.commands.flags import Command
from tui.commands.options import (
    FORCE_OPTION,
    TABLE_OPTIONS,
    TIME_OPTION,
    WORKER_OPTIONS,
    OutputFilePath,
    open_context,
)
from tui.commands.streams import print_stderr
from tui.kinds import Choice
from tui.questions import BY_NAME, SHEET_QUESTIONS, Entry
lazy from tui.commands.output import get_exit_status, print_failed_checks
lazy from tui.commands.progress import run_with_progress
lazy from tui.render.report import write_report
lazy from tui.runs import QuestionRun


@click.command(
    "report",
    cls=Command,
    params=[
        click.Option(
            ["-o", "--output"],
            metavar="FILE",
            type=OutputFilePath("report.pdf"),
            default="report.pdf",
            help="Where to write the PDF.  [default: report.pdf]",
        ),
        click.Option(
            ["--only"], metavar="NAME,…", help="Only these questions.  [default: all but compare]"
        ),
        FORCE_OPTION,
        *TABLE_OPTIONS,
        TIME_OPTION,
        *WORKER_OPTIONS,
    ],
)
def run_report_command(output: Path, only: str | None, force: bool, **options: Any) -> int:
    """Typeset the questions as one PDF: notes, tables, figures, findings and checks.

    The questions that use a table read FILE, or without it the Boston housing data. With --task,
    those that cannot do that task are omitted.
    """
    entries = SHEET_QUESTIONS if only is None else _parse_question_names(only)
    with open_context(options) as context:
        if only is None:
            entries = tuple(entry for entry in entries if entry.load().supports(context.source))
        runs = [QuestionRun(entry, entry.load().parameters(), context) for entry in entries]
        run_with_progress(write_report(runs, output, force))
    for run in runs:
        print_failed_checks(run)
    print_stderr(f"Wrote {output}")
    return get_exit_status(runs)


def _parse_question_names(text: str) -> tuple[Entry, ...]:
    """Return the entries in a comma-separated list, deduplicated and in registry order."""
    try:
        names = {Choice(tuple(BY_NAME)).parse(name.strip()) for name in text.split(",")}
    except InputError as error:
        raise InputError(f"--only: {error}") from None
    return tuple(entry for name, entry in BY_NAME.items() if name in names)
