"""Fast questions that yield every result type. As a script, runs the app on them."""

import threading
import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from algos.errors import InputError
from algos.runtime.cancellation import Cancelled, raise_if_cancelled
from tests.support.fake_entry import FakeEntry
from tui import results as r
from tui.kinds import Boolean, Choice, Integer, IntegerList, Number, Text
from tui.parameters import parameter
from tui.question import Context, Question, make_reading

BEHAVIORS = (
    "ok",
    "block",
    "ignore_cancel",
    "raise_input_error",
    "raise_exception",
    "fail_check",
    "large_table",
    "busy_loop",
)
NOTES = "## (a) A part\n\nThe step is $\\alpha$.\n\n" + "Words.\n\n" * 40 + "The end."


class RunControl:
    """Records the runs, and synchronizes a test with the `block` and `ignore_cancel` behaviors."""

    def __init__(self):
        self.unblock = threading.Event()
        self.was_cancelled = threading.Event()
        self.was_unblocked = threading.Event()
        self.started_parameters = []


@dataclass(frozen=True)
class Parameters:
    behavior: str = parameter("ok", Choice(BEHAVIORS), "How the run behaves.", label="mode")
    folds: int = parameter(10, Integer(2, 12), "The number of folds.")
    slope: float = parameter(0.2, Number(maximum=1, positive=True, step=0.1), "The slope.")
    sizes: tuple[int, ...] = parameter(tuple(range(1, 14)), IntegerList(10_000), "The columns.")
    label: str = parameter("plain", Text(suggestions=("plain", "fancy")), "A column's name.")
    compare: bool = parameter(False, Boolean("c"), "Add a peer.")
    seed: int | None = parameter(None, Integer(), "May be empty.")
    first_extra: int = parameter(1, Integer(), "Lengthens the form.")
    second_extra: int = parameter(2, Integer(), "Lengthens the form.")
    third_extra: int = parameter(3, Integer(), "Lengthens the form.")


def make_figure(name, view, slope, title="Errors"):
    x = np.arange(1.0, 14)
    layers = (r.Line("train", x, slope / x), r.Line("test", x, slope + 1 / x))
    axes = {"x": r.Axis("size"), "y": r.Axis("error")}
    return r.Figure(
        name=name, title=title, view=view, layers=layers, retained_series="test", **axes
    )


def inspect_cell(row_index, column_index):
    if column_index < 2:
        return None
    if column_index == 2:
        raise ZeroDivisionError("in a cell")
    text = f"row {row_index} column {column_index} on {threading.current_thread().name}"
    return [
        r.Listing(name="tree", title="A tree", view="Trees", text=text),
        make_figure("rounds", "Rounds", 1, "By round"),
    ]


def make_error_table(parameters, fold_count):
    subsets = ("train", "test")
    labels = [(fold, subset) for fold in range(1, fold_count + 1) for subset in subsets]
    statistics = ("mean", "std") if fold_count == parameters.folds else ()
    summary_labels = [(statistic, subset) for statistic in statistics for subset in subsets]
    errors = [parameters.slope / size for size in parameters.sizes]
    return r.Table(
        name="errors",
        title="Errors by fold",
        view="Errors",
        columns=("fold", parameters.label, *map(str, parameters.sizes)),
        rows=[(*label, *errors) for label in labels + summary_labels],
        formats=".3f",
        summary_rows=len(summary_labels),
        inspect=inspect_cell,
    )


def make_step(slope, index):
    if index == 5:
        raise ZeroDivisionError("in a step")
    cells = {"columns": ("n",), "rows": [(1000 + n,) for n in range(40)]}
    table = r.Table(name="n", title="Rows", view="", marked=frozenset({(index, 0)}), **cells)
    return r.Step(f"rule {index} at slope {slope}", [make_figure("step", "", index), table])


def apply_behavior(behavior, control):
    match behavior:
        case "raise_input_error":
            raise InputError("too steep for `folds=10`", "slope")
        case "raise_exception":
            raise ZeroDivisionError("[/] failed")
        case "busy_loop":  # like JIT compilation: holds the GIL and never checks the token
            while True:
                sum(range(1000))
        case "ignore_cancel":
            control.unblock.wait()
            control.was_unblocked.set()
        case "block":
            try:
                while not control.unblock.is_set():
                    raise_if_cancelled()
                    time.sleep(0.01)
            except Cancelled:
                control.was_cancelled.set()
                raise


def run_fake_question(control, parameters, context):
    slope, label, behavior = parameters.slope, parameters.label, parameters.behavior
    control.started_parameters.append(parameters)
    yield make_reading(context.dataset(), "fake")
    yield make_figure("curve", "Errors", slope)
    yield make_error_table(parameters, 10_000 if behavior == "large_table" else 2)
    yield r.Progress("fold 2 of many", 2, parameters.folds)
    apply_behavior(behavior, control)
    if behavior != "large_table":
        yield make_error_table(parameters, parameters.folds)
    panels = tuple(make_figure(f"p{n}", "", n, f"T = {5 * n}") for n in range(1, 11))
    yield r.Grid(name="grid", title="Ten panels", view="Grid", panels=panels)
    x = np.linspace(-1, 1, 9)
    axes = {"labels": ("x", "y", "z"), "x": x, "y": x, "z": np.outer(x, x + 1)}
    yield r.Surface(name="surface", title="A saddle", view="Surface", **axes)
    entries = {"shape": (8, 8), "rows": np.arange(8), "columns": np.arange(8), "block": (4, 4)}
    yield r.Pattern(name="pattern", title="Entries", view="Mixed", labels=("i", "j"), **entries)
    yield r.Listing(name="code", title=label, view="Mixed", text=f"for {label} in [b]:\n\tgo")
    yield r.Steps(
        name="steps", title="Path", view="Steps", count=40, step=partial(make_step, slope)
    )
    yield r.Check("first", "One is one", behavior != "fail_check", f"{label} = 1")
    yield r.Check("second", "Two is two", True, "2 = 2")
    yield r.Finding("headline", f"slope {slope}, {label}, {behavior}")
    yield r.Finding("second", "A second finding.")
    if parameters.compare:
        yield r.Finding("peer", "The peer differs.")
        yield r.Timing("peer", "It took 0 s.")


def make_fake_entries(control, tab_names=("First", "Second", "Third")):
    """Return an entry for each name. The one named "Third" declares that it reads no table."""
    run = partial(run_fake_question, control)
    return [
        FakeEntry(
            name.lower(),
            name,
            "HW0",
            f"The {name} question",
            Question(Parameters, run, (), reads_table=name != "Third"),
            NOTES,
        )
        for name in tab_names
    ]


if __name__ == "__main__":
    from tui.app import run_workbench

    run_workbench(Context(), "braille", make_fake_entries(RunControl()))
