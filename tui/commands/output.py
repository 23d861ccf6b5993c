"""Printing a finished run as text, JSON or CSV."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import click
from rich.console import Console
from rich.text import Text

from algos.errors import InputError
from algos.text import format_count
from tui.commands.flags import replace_references_with_flags
from tui.commands.options import Options, OutputFormat
from tui.commands.streams import print_stderr, write_stdout
from tui.questions import Entry
from tui.render.serialization import to_csv, to_json
from tui.render.terminal.style import PlotStyle
from tui.render.terminal.text import TextRenderer
from tui.results import Check, Reading, Steps, Table, Timing
from tui.runs import QuestionRun

EXIT_FAILED_CHECK = 1


def print_run(run: QuestionRun, options: Options) -> None:
    """Print the results that `options` select. Timings go to standard error."""
    output_format = options.get("format", OutputFormat.TEXT)
    table_name, step_number = options.get("table"), options.get("step")
    run = _rewrite_dataset_description(run)
    if table_name is not None:
        run = _select_table(run, table_name)
    if output_format == OutputFormat.JSON:
        write_stdout(to_json(run) + "\n")
    elif output_format == OutputFormat.TEXT and table_name is None and step_number is None:
        _print_lines(_create_renderer(options).render_run(run))
    else:
        tables = run.get_results(Table)
        if output_format == OutputFormat.CSV:
            write_stdout(to_csv(_concatenate_tables(tables)), force_utf8=True)
        elif step_number is not None:
            _print_step(run, step_number, _create_renderer(options))
        else:
            _print_lines(_create_renderer(options).render_table(tables[0], truncate=False))
        # Standard output omits the dataset description and the checks in these modes.
        for reading in run.get_results(Reading):
            print_stderr(reading.text)
        print_failed_checks(run)
    for timing in run.get_results(Timing):
        print_stderr(timing.text)


def print_notes(entry: Entry, options: Options) -> None:
    _print_lines(_create_renderer(options).render_entry_notes(entry))


def print_failed_checks(run: QuestionRun) -> None:
    for check in _get_failed_checks(run):
        print_stderr(f"{run.entry.name}: this check fails: {check.claim} ({check.evidence})")


def get_exit_status(runs: Iterable[QuestionRun]) -> int:
    return EXIT_FAILED_CHECK if any(map(_get_failed_checks, runs)) else 0


def _get_failed_checks(run: QuestionRun) -> list[Check]:
    return [check for check in run.get_results(Check) if not check.passed]


def _rewrite_dataset_description(run: QuestionRun) -> QuestionRun:
    """Return a copy of `run` whose dataset description refers to the current command's flags."""
    command, results = click.get_current_context().command, dict(run.results)
    for key, result in run.results.items():
        if isinstance(result, Reading):
            results[key] = replace(result, text=replace_references_with_flags(result.text, command))
    return replace(run, results=results)


def _select_table(run: QuestionRun, name: str) -> QuestionRun:
    """Return a copy of `run` without the tables that have another name."""
    names = [table.name for table in run.get_results(Table)]
    if name not in names:
        raise InputError(f"--table: {name!r} is not among this run's tables: {', '.join(names)}")
    results = {
        key: result
        for key, result in run.results.items()
        if not isinstance(result, Table) or result.name == name
    }
    return replace(run, results=results)


def _concatenate_tables(tables: Sequence[Table]) -> Table:
    """Return all rows under the union of the columns, with the table's name as a first column."""
    if not tables:
        raise InputError("--format: this run has no table to write as CSV")
    if len(tables) == 1:
        return tables[0]
    all_keys = list(dict.fromkeys(key for table in tables for key in _get_column_keys(table)))
    rows = []
    for table in tables:
        keys = _get_column_keys(table)
        for row in table.rows:
            cells = dict(zip(keys, row, strict=True))
            rows.append((table.name, *map(cells.get, all_keys)))
    return replace(tables[0], columns=("table", *(name for name, _ in all_keys)), rows=rows)


def _get_column_keys(table: Table) -> list[tuple[str, int]]:
    """Return (name, occurrence index) for each column, since names need not be unique."""
    occurrence_counts: Counter[str] = Counter()
    keys = []
    for name in table.columns:
        keys.append((name, occurrence_counts[name]))
        occurrence_counts[name] += 1
    return keys


def _print_step(run: QuestionRun, step_number: int, renderer: TextRenderer) -> None:
    """Print step `step_number`, counted from 1, of every `Steps` result that has it."""
    all_steps = run.get_results(Steps)
    max_count = max((steps.count for steps in all_steps), default=0)
    if step_number > max_count:
        raise InputError(f"--step: this run has {format_count(max_count, 'step')}")
    for index, steps in enumerate(steps for steps in all_steps if step_number <= steps.count):
        if index:
            write_stdout("\n")
        _print_lines(renderer.render_step(steps, step_number))


def _create_renderer(options: Options) -> TextRenderer:
    """Return a renderer with the terminal's width, or 80 columns if there is no terminal."""
    console = Console()
    use_color = console.color_system is not None and not console.no_color
    return TextRenderer(
        shutil.get_terminal_size().columns, PlotStyle(options["markers"], use_color)
    )


def _print_lines(lines: Iterable[Text]) -> None:
    lines = list(lines)
    for line in lines:
        line.rstrip()
    console = Console(file=sys.stdout)
    if console.color_system is None:
        write_stdout("".join(f"{line.plain}\n" for line in lines))
        return
    with console.capture() as capture:
        for line in lines:
            console.print(line, soft_wrap=True)
    write_stdout(capture.get())
