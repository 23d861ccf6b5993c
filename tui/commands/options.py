"""The options that several commands share, and the `Context` built from them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import click

from algos.errors import InputError
from tui.kinds import File, Integer, Number, NumberList, ParameterType
lazy from algos.cluster import Cluster
lazy from algos.tables import Source
lazy from algos.workers import Threads
lazy from tui.question import Context

MAX_JOBS = 1024

type Options = Mapping[str, Any]


class OutputFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


class UserPath(click.Path):
    """A path parsed like a `File` parameter. The code that opens it reports access errors."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return File().parse(os.fspath(value))


def has_directory_syntax(path: str) -> bool:
    """Return whether `path` can only be a directory. `Path("out/")` loses this: it equals "out"."""
    return os.path.split(path)[1] in ("", os.curdir, os.pardir)


class OutputFilePath(UserPath):
    """A path that must name a file. The error message suggests `example_name`."""

    def __init__(self, example_name: str) -> None:
        super().__init__()
        self._example_name = example_name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if has_directory_syntax(value):
            example = Path(value, self._example_name)
            raise InputError(f"-o must name a file, such as {example}; got the directory {value!r}")
        return super().convert(value, param, ctx)


def create_typed_option(flag: str, kind: ParameterType, help: str) -> click.Option:
    """Return an option that is parsed, and reports errors, like a question's parameter."""

    def parse(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else kind.parse(text)
        except InputError as error:
            raise InputError(f"{flag}: {error}") from None

    return click.Option([flag], metavar=kind.metavar, callback=parse, help=help)


# Each option has the name of a field of `Source`.
TABLE_OPTIONS: list[click.Parameter] = [
    click.Argument(["path"], metavar="[FILE]", required=False, type=UserPath()),
    click.Option(
        ["--target"],
        metavar="COLUMN",
        help="The column to predict, by name or by position from 1.  [default: the last]",
    ),
    click.Option(["--drop"], metavar="COLUMN", multiple=True, help="Exclude a column."),
    click.Option(
        ["--keep"], metavar="COLUMN", multiple=True, help="Use a column that would be excluded."
    ),
    create_typed_option(
        "--cuts",
        NumberList(Number(0, 100)),
        "Percentiles at which a numeric target is cut.  [default: 50,75]",
    ),
    click.Option(
        ["--header/--no-header"], default=None, help="Whether the first row names the columns."
    ),
    click.Option(
        ["--task"],
        type=click.Choice(["classification", "regression"], case_sensitive=False),
        metavar="classification|regression",
        help="Override the task inferred from the target.",
    ),
    click.Option(
        ["--categorical"],
        metavar="COLUMN",
        multiple=True,
        help="Read a column as labels, exactly as typed.",
    ),
    click.Option(
        ["--missing"],
        metavar="TOKEN",
        multiple=True,
        help="Replace the default missing-value tokens. With '', only empty cells are missing.",
    ),
    click.Option(["--encoding"], metavar="NAME", help="The file's text encoding, such as gbk."),
    click.Option(
        ["--group"],
        metavar="COLUMN",
        help="Rows with the same value share a fold. 'none' disables all grouping.",
    ),
]

TIME_OPTION = click.Option(
    ["--time"],
    metavar="COLUMN",
    help="Train on earlier rows and test on later ones. 'none' shuffles the rows.  "
    "[default: a date that sorts the file]",
)

JOBS_OPTION = create_typed_option(
    "--jobs", Integer(1, MAX_JOBS), "Number of threads.  [default: the available CPUs]"
)

WORKER_OPTIONS: list[click.Parameter] = [
    JOBS_OPTION,
    click.Option(["--scheduler"], metavar="ADDRESS", help="Run the folds on a Dask cluster."),
    click.Option(["--insecure"], is_flag=True, help="Allow a remote scheduler without TLS."),
]

MARKERS_OPTION = click.Option(
    ["--markers"],
    type=click.Choice(["braille", "blocks"], case_sensitive=False),
    metavar="braille|blocks",
    envvar="STUMPWORK_MARKERS",
    # The Linux console's fonts have no braille.
    default=lambda: "blocks" if os.environ.get("TERM") == "linux" else "braille",
    help="Draw plots with blocks if the font lacks braille.",
)

FORCE_OPTION = click.Option(["--force"], is_flag=True, help="Overwrite existing files.")


@contextmanager
def open_context(options: Options) -> Iterator[Context]:
    """Yield the data source and the workers that `options` specify; close a cluster on exit."""
    values = {field.name: options.get(field.name) for field in fields(Source)}
    # An absent repeatable option is an empty tuple.
    source = Source(**{name: value for name, value in values.items() if value not in (None, ())})
    if options["scheduler"] is None:
        yield Context(source, Threads(options["jobs"]))
    else:
        with Cluster(options["scheduler"], insecure=options["insecure"]) as cluster:
            yield Context(source, cluster)
