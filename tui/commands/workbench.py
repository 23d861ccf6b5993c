"""The default command: `stumpwork` with no subcommand."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from algos.errors import InputError
from tui.commands.flags import Command
from tui.commands.options import (
    MARKERS_OPTION,
    TABLE_OPTIONS,
    TIME_OPTION,
    WORKER_OPTIONS,
    Options,
    open_context,
)
from tui.commands.streams import write_stdout
from tui.questions import BY_NAME, QUESTIONS
lazy from tui.app import run_workbench
lazy from tui.commands.output import get_exit_status, print_run
lazy from tui.commands.progress import run_with_progress
lazy from tui.question import Context
lazy from tui.runs import QuestionRun

NON_INTERACTIVE_QUESTIONS = QUESTIONS[:2]


@click.command(
    "workbench", cls=Command, params=[*TABLE_OPTIONS, TIME_OPTION, MARKERS_OPTION, *WORKER_OPTIONS]
)
def run_workbench_command(**options: Any) -> int:
    """Open the workbench on FILE, or on the Boston housing data.

    With no terminal, print the first two questions.
    """
    if options["path"] is not None:
        _check_path_exists(options["path"])
    with open_context(options) as context:
        if not has_terminal():
            return _print_questions(context, options)
        run_workbench(context, options["markers"])
    return 0


def has_terminal() -> bool:
    """Return whether all three standard streams are a terminal that supports cursor movement."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.getenv("TERM") != "dumb"


def _check_path_exists(path: Path) -> None:
    """Report a wrong path before the app starts. The app loads the file in the background."""
    try:
        path.stat()
    except OSError as error:
        if str(path) in (*BY_NAME, "fit", "predict", "report"):
            raise InputError(f"the command comes before its options: stumpwork {path} …") from None
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _print_questions(context: Context, options: Options) -> int:
    runs = [
        QuestionRun(entry, entry.load().parameters(), context)
        for entry in NON_INTERACTIVE_QUESTIONS
    ]
    for index, run in enumerate(runs):
        run_with_progress(run.run())
        if index:
            write_stdout("\n")
        print_run(run, options)
    return get_exit_status(runs)
