"""The `stumpwork` entry point: dispatches to a subcommand and maps exceptions to exit statuses."""

import os
import sys
from collections.abc import Sequence
lazy from difflib import get_close_matches

import click
from click.shell_completion import CompletionItem

from algos.errors import InputError
from tui.commands.check import run_check_command
from tui.commands.question import create_question_command
from tui.commands.report import run_report_command
from tui.commands.streams import configure_streams, print_stderr
from tui.commands.workbench import run_workbench_command
from tui.questions import BY_NAME
from tui.shutdown import Terminated, exit_process, install_termination_handlers
lazy from tui.commands.fit import run_fit_command
lazy from tui.commands.predict import run_predict_command

EXIT_INPUT_ERROR = 2
EXIT_INTERNAL_ERROR = 70
EXIT_SIGINT = 130
THREAD_LIMIT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
COMMAND_SUMMARIES = {name: entry.title for name, entry in BY_NAME.items()} | {
    "fit": "Fit the best model to a table, and save it",
    "predict": "Predict a table with a saved model",
    "check": "Find the mistakes in your own AdaBoost or forest",
    "report": "Typeset the questions as one PDF",
}


class LazyGroup(click.Group):
    """Imports a question only when its subcommand is used. The default command is `workbench`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in BY_NAME:
            return create_question_command(BY_NAME[cmd_name])
        if cmd_name == "fit":
            return run_fit_command
        if cmd_name == "predict":
            return run_predict_command
        return super().get_command(ctx, cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Insert the default command unless `args` starts with a subcommand or a group option."""
        first_argument = args[0] if args else ""
        group_arguments = (*COMMAND_SUMMARIES, *ctx.help_option_names, "--version")
        is_completing = ctx.resilient_parsing
        if first_argument not in group_arguments and (args or not is_completing):
            if not is_completing:
                _reject_unknown_command(first_argument)
            args = ["workbench", *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMAND_SUMMARIES.items()))
        parameters = [*run_workbench_command.params, *self.get_params(ctx)]
        options = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
        with formatter.section("Options"):
            formatter.write_dl([row for option in options if (row := option.get_help_record(ctx))])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in COMMAND_SUMMARIES if name.startswith(incomplete)]
        return (
            [CompletionItem(name, help=COMMAND_SUMMARIES[name]) for name in names]
            or run_workbench_command.shell_complete(ctx, incomplete)
            or [CompletionItem(incomplete, type="file")]
        )


def _reject_unknown_command(argument: str) -> None:
    """Treat an alphanumeric argument that names no file as a misspelled subcommand."""
    if argument.isalnum() and not os.path.lexists(argument):
        matches = get_close_matches(argument.lower(), COMMAND_SUMMARIES, n=1)
        hint = (
            f"Did you mean {matches[0]!r}?" if matches else "stumpwork --help lists the commands."
        )
        raise InputError(f"there is no command or file {argument!r}. {hint}")


@click.group(
    "stumpwork",
    cls=LazyGroup,
    commands=[run_check_command, run_report_command, run_workbench_command],
    options_metavar="[COMMAND]",
    subcommand_metavar="[FILE] [OPTIONS]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="stumpwork", message="%(prog)s %(version)s")
def dispatch_command() -> None:
    """Boosting, random forests and Newton's method: worked, run and checked.

    With no command, open the workbench on the table in FILE, or on the Boston housing data.
    A command prints one question's results; `stumpwork COMMAND --help` lists its options.
    """


def run(args: Sequence[str]) -> int:
    """Execute a command line and return its exit status."""
    try:
        return int(dispatch_command.main(args, "stumpwork", standalone_mode=False) or 0)
    except click.Abort, KeyboardInterrupt:
        return EXIT_SIGINT
    except click.ClickException as error:
        message = error.format_message()
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = ": ".join(map(str, filter(None, [error.filename, error.strerror or error])))
    except MemoryError:
        message = "out of memory: try fewer rows or columns, or fewer --jobs"
    except Exception as error:
        if os.environ.get("STUMPWORK_DEBUG"):
            raise
        print_stderr(
            f"stumpwork: internal error: {error!r}. Set STUMPWORK_DEBUG=1 for the traceback."
        )
        return EXIT_INTERNAL_ERROR
    print_stderr(f"stumpwork: {message}")
    return EXIT_INPUT_ERROR


def main() -> None:
    # Parallelism is across folds. BLAS and OpenMP threads would exceed --jobs and make rounding
    # depend on the machine. NumPy reads these variables when it is first imported.
    os.environ.update(dict.fromkeys(THREAD_LIMIT_VARIABLES, "1"))
    configure_streams()
    try:
        install_termination_handlers()
        status = run(sys.argv[1:])
    except Terminated as termination:
        exit_process(termination.status)
    if status in (EXIT_INPUT_ERROR, EXIT_SIGINT):
        exit_process(status)  # cancelled tasks may still be running
    sys.exit(status)
