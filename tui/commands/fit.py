"""`stumpwork fit`: run the comparison, fit its winner to all rows, and write the model file."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from algos.comparison.candidates import MODELS
from algos.errors import InputError
from tui.commands.flags import PARAMETER_PREFIX, Command
from tui.commands.options import (
    FORCE_OPTION,
    TABLE_OPTIONS,
    TIME_OPTION,
    WORKER_OPTIONS,
    OutputFilePath,
    OutputFormat,
    create_typed_option,
    open_context,
)
from tui.commands.output import get_exit_status, print_run
from tui.commands.progress import run_with_progress
from tui.commands.question import TABLE_FILE_HELP, create_click_parameter, parse_parameters
from tui.commands.streams import print_stderr
from tui.kinds import Choice
from tui.model_files import check_output_file, save_model
from tui.parameters import get_parameter_specs
from tui.questions import COMPARE
from tui.results import Check, Finding, Progress, Reading, Result
from tui.runs import QuestionRun

BEST = "best"
PRINTED_DISPLAYS = ("summary", "scores")


@click.command(
    "fit",
    cls=Command,
    params=[
        click.Option(
            ["-o", "--output"],
            metavar="FILE",
            type=OutputFilePath("table.model"),
            required=True,
            help="Where to write the model.",
        ),
        create_typed_option(
            "--model", Choice((BEST, *MODELS[1:])), "The model to fit.  [default: best]"
        ),
        *map(create_click_parameter, get_parameter_specs(COMPARE.load().parameters)),
        *TABLE_OPTIONS,
        TIME_OPTION,
        click.Option(
            ["--format"],
            type=click.Choice([OutputFormat.TEXT, OutputFormat.JSON], case_sensitive=False),
            metavar="text|json",
            default=OutputFormat.TEXT,
            help="Output format.  [default: text]",
        ),
        FORCE_OPTION,
        *WORKER_OPTIONS,
    ],
    help=f"Compare the models, fit the best to all rows, and save it.\n\nFILE: {TABLE_FILE_HELP}",
)
def run_fit_command(output: Path, model: str | None, force: bool, **options: Any) -> int:
    parameters = parse_parameters(COMPARE, options)
    if model not in (None, BEST):
        if options[f"{PARAMETER_PREFIX}models"] is not None:
            raise InputError(f"--model {model} cannot be combined with --models")
        parameters = replace(parameters, models=(model,))
    with open_context(options) as context:
        run = QuestionRun(COMPARE, parameters, context)
        check_output_file(output, force, [run])
        messages: list[str] = []

        def fit_and_save() -> Iterator[Result]:
            yield from run.run()
            yield Progress("fitting all rows")
            messages.append(save_model(run, output, force))

        run_with_progress(fit_and_save())
    results = {key: result for key, result in run.results.items() if _is_printed(result)}
    print_run(replace(run, results=results), options | {"markers": "blocks"})
    print_stderr(*messages)
    return get_exit_status([run])


def _is_printed(result: Result) -> bool:
    if isinstance(result, Check):
        return not result.passed
    return isinstance(result, Reading | Finding) or result.name in PRINTED_DISPLAYS
