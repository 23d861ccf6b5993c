"""`stumpwork QUESTION`: a subcommand generated from the question's parameters."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from algos.errors import InputError
from algos.text import format_count
from tui.commands.flags import PARAMETER_PREFIX, Command
from tui.commands.options import (
    FORCE_OPTION,
    MARKERS_OPTION,
    TABLE_OPTIONS,
    TIME_OPTION,
    WORKER_OPTIONS,
    Options,
    OutputFormat,
    UserPath,
    create_typed_option,
    open_context,
)
from tui.commands.streams import print_stderr
from tui.kinds import Boolean, Choice, File, Integer, WordList
from tui.parameters import ParameterSpec, get_parameter_specs
from tui.questions import Entry
lazy from tui.commands.output import get_exit_status, print_notes, print_run
lazy from tui.commands.progress import run_with_progress
lazy from tui.export import (
    check_directory_writable,
    check_output_paths,
    iter_output_files,
    save_run,
)
lazy from tui.results import Progress
lazy from tui.runs import QuestionRun

TABLE_FILE_HELP = (
    "A table, such as CSV, xlsx, ARFF or Parquet. Without it, the Boston housing data."
)

OUTPUT_OPTIONS: list[click.Parameter] = [
    click.Option(
        ["--format"],
        type=click.Choice(OutputFormat, case_sensitive=False),
        metavar="|".join(OutputFormat),
        default=OutputFormat.TEXT,
        help="Output format.  [default: text]",
    ),
    click.Option(["--table"], metavar="NAME", help="Print only this table, in full."),
    create_typed_option("--step", Integer(1), "Print only this step of the algorithm."),
    click.Option(["--notes"], is_flag=True, help="Print the worked notes, and run nothing."),
    click.Option(
        ["--save"], metavar="DIR", type=UserPath(), help="Also write tables and figures into DIR."
    ),
    FORCE_OPTION,
    MARKERS_OPTION,
]


def create_question_command(entry: Entry) -> click.Command:
    question = entry.load()
    specs = get_parameter_specs(question.parameters)
    paragraphs = [f"{entry.title} ({entry.origin})"]
    if question.reads_table:
        paragraphs.append(f"FILE: {TABLE_FILE_HELP}")
    paragraphs += [f"FILE: {spec.help}" for spec in specs if spec.positional]
    return Command(
        entry.name,
        callback=lambda **options: _run_question(entry, options),
        params=[
            *map(create_click_parameter, specs),
            *(TABLE_OPTIONS if question.reads_table else []),
            *([TIME_OPTION] if question.uses_time else []),
            *OUTPUT_OPTIONS,
            *WORKER_OPTIONS,
        ],
        help="\n\n".join(paragraphs),
    )


def create_click_parameter(spec: ParameterSpec) -> click.Parameter:
    """Return a parameter that keeps its value as text, for `ParameterSpec.parse` to convert."""
    name, kind = PARAMETER_PREFIX + spec.name, spec.kind
    if spec.positional:
        return click.Argument([name], metavar="[FILE]", required=False, type=click.Path())
    declarations = [*filter(None, [spec.short]), spec.flag, name]
    if isinstance(kind, Boolean):
        return click.Option(declarations, is_flag=True, help=spec.help)
    default = spec.format(spec.default)
    choices = kind.choices if isinstance(kind, Choice) else ()

    def complete_choice(
        _context: click.Context, _option: click.Parameter, prefix: str
    ) -> list[str]:
        return [choice for choice in choices if choice.startswith(prefix)]

    return click.Option(
        declarations,
        type=click.Path() if isinstance(kind, File) else str,
        metavar=kind.metavar,
        multiple=isinstance(kind, WordList),
        help=spec.help + (f"  [default: {default}]" if default else ""),
        shell_complete=complete_choice if choices else None,
    )


def parse_parameters(entry: Entry, options: Options) -> Any:
    """Return an instance of the question's parameters dataclass."""
    parameters_class = entry.load().parameters
    values = {}
    for spec in get_parameter_specs(parameters_class):
        argument = options[PARAMETER_PREFIX + spec.name]
        if isinstance(argument, tuple):  # a repeatable option
            argument = " ".join(argument) or None
        if argument is not None:
            values[spec.name] = argument if isinstance(argument, bool) else spec.parse(argument)
    return parameters_class(**values)


def _run_question(entry: Entry, options: Options) -> int:
    _check_exclusive_options(options)
    if options["notes"]:
        print_notes(entry, options)
        return 0
    output_directory, force = options["save"], options["force"]
    with open_context(options) as context:
        run = QuestionRun(entry, parse_parameters(entry, options), context)
        if output_directory is None:
            run_with_progress(run.run())
        else:
            run_with_progress(_run_with_path_checks(run, output_directory, force))
        print_run(run, options)
    if output_directory is not None:
        run_with_progress(_save_results(run, output_directory, force))
    return get_exit_status([run])


def _check_exclusive_options(options: Options) -> None:
    """--notes excludes every other output option, and --step all but --save."""
    flags = [f"--{name}" for name in ("notes", "step", "table", "save") if options[name]]
    if options["format"] != OutputFormat.TEXT:
        flags.append(f"--format {options['format']}")
    for flag in flags[1:]:
        if flags[0] == "--notes" or (flags[0] == "--step" and flag != "--save"):
            raise InputError(f"{flags[0]} cannot be combined with {flag}")


def _run_with_path_checks(
    run: QuestionRun, output_directory: Path, force: bool
) -> Iterator[object]:
    """Run the question, failing at the first result whose output path is not writable."""
    check_directory_writable(output_directory)
    checked_count = 0
    for result in run.run():
        if len(run.results) > checked_count:
            checked_count = len(run.results)
            check_output_paths(dict(iter_output_files(run, output_directory)), force, [run])
        yield result


def _save_results(run: QuestionRun, output_directory: Path, force: bool) -> Iterator[Progress]:
    yield Progress("saving")
    paths = save_run(run, output_directory, force)
    print_stderr(f"Saved {format_count(len(paths), 'file')} in {output_directory}")
