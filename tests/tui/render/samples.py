"""Factories of results and question runs for the renderers' tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from algos.tables import Source
from tests.support.fake_entry import FakeEntry
from tui.kinds import File, NumberList
from tui.parameters import parameter
from tui.question import Context, Question
from tui.results import (
    Axis,
    Bars,
    Contours,
    Figure,
    Grid,
    Line,
    Listing,
    Pattern,
    Points,
    ReferenceLine,
    Surface,
    Table,
)
from tui.runs import QuestionRun

# Text with a special meaning in mathtext, matplotlib legends, Rich markup, Typst or XML.
MARKUP_STRINGS = (
    "$x$",
    r"$\frac{$",
    "_hidden",
    "[red]",
    "#panic()",
    '"); panic("',
    "*b* <a> @c",
    "a\\b & `c`",
    "größe ≥ 3",
)
VIEW_FIELDS = frozendict(name="sample", view="Sample")


@dataclass(frozen=True)
class SampleParameters:
    start: tuple[float, ...] = parameter((1.5, -2.0), NumberList(), "The initial point")
    extra: Path | None = parameter(None, File(), "An additional input file")


def make_run(*results, notes="", modules=(), source_path=None, execute=True, **parameters):
    """Return a run of a question that yields `results`, calling any that is callable."""

    def iter_results(parameters, context):
        for result in results:
            yield result() if callable(result) else result

    question = Question(SampleParameters, iter_results, modules, reads_table=True)
    entry = FakeEntry("sample", "Sample", "HW2 Q9", "A sample question", question, notes)
    run = QuestionRun(entry, SampleParameters(**parameters), Context(Source(source_path)))
    if execute:
        list(run.run())
    return run


def make_table(columns, rows, title="A table", **fields):
    return Table(title=title, columns=columns, rows=rows, **VIEW_FIELDS, **fields)


def make_listing(text, title="A listing"):
    return Listing(title=title, text=text, **VIEW_FIELDS)


def make_figure(*layers, x=None, y=None, title="A title"):
    x, y = x or Axis("trees"), y or Axis("error")
    return Figure(title=title, x=x, y=y, layers=layers, **VIEW_FIELDS)


def make_grid(*panels):
    return Grid(title="A grid", panels=panels, **VIEW_FIELDS)


def make_all_layers():
    """Return a layer of every type and style, with distinct labels."""
    x, mesh = np.arange(1, 11), np.linspace(0, 1, 9)
    return (
        Contours("levels", 10 * mesh, mesh, np.eye(9), np.array([0.5])),
        Bars("counts", x, x / 30),
        Line("mean", x, 1 / x, error_band=0.2 / x),
        Line("bound", x, 1 - x / 20, style="dashed"),
        Line("previous", x, x / 10, style="muted"),
        Points("data", x, np.sin(x) ** 2),
        Points("best", x[:1], np.ones(1), prominent=True),
        ReferenceLine("limit", "x", 7),
    )


def make_surface(x, y, z, path=None, labels=("x", "y", "f")):
    return Surface(
        title="A surface",
        labels=labels,
        x=x,
        y=y,
        z=z,
        path=path,
        path_label="steps",
        **VIEW_FIELDS,
    )


def sample_rosenbrock():
    """Return (x, y, z) of the Rosenbrock function on a 60 × 80 mesh."""
    x, y = np.linspace(-2, 2, 80), np.linspace(-1, 3, 60)
    return x, y, 100 * (y[:, None] - x**2) ** 2 + (1 - x) ** 2


def make_convolution_pattern(row_count, column_count, marked_row=None):
    """Return the sparsity pattern of a 3 × 3 convolution on an input of the given shape."""
    output_rows, output_columns = row_count - 2, column_count - 2
    j, i, v, u = np.indices((output_columns, output_rows, 3, 3)).reshape(4, -1)
    return Pattern(
        title="A pattern",
        labels=("vec(Z)", "vec(X)"),
        shape=(output_rows * output_columns, row_count * column_count),
        rows=i + j * output_rows,
        columns=i + u + (j + v) * row_count,
        block=(output_rows, row_count),
        marked_row=marked_row,
        **VIEW_FIELDS,
    )
