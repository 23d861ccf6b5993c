"""A question that yields every type of result. As a script, `stumpwork` with it registered."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from algos.errors import InputError
from tests.support.fake_entry import FakeEntry
from tui import cli, results
from tui.kinds import Choice, File, Integer
from tui.parameters import parameter
from tui.question import Question
from tui.questions import BY_NAME

BEHAVIORS = ("succeed", "fail_check", "raise_input_error", "raise_key_error", "block")


@dataclass(frozen=True)
class Parameters:
    rows: int = parameter(2, Integer(1, 99_999), "Rows of the first table.", short="-R")
    behavior: str = parameter("succeed", Choice(BEHAVIORS), "How the run ends.")
    extra_file: Path | None = parameter(None, File(), "A file that is not read.")


def run(parameters, context):
    yield results.Reading("fake", "Read 2 rows. Try `cuts=90`.")
    rows = [(n, n / 3) for n in range(parameters.rows)]
    yield results.Table(name="thirds", title="Thirds", view="A", columns=("n", "third"), rows=rows)
    match parameters.behavior:
        case "raise_input_error":
            raise InputError("too many for this table", "rows")
        case "raise_key_error":
            raise KeyError("key")
        case "block":
            yield results.Progress("fold 1 of 4", 1, 4)
            time.sleep(600)
    rows = [(7, "α ≥", "价")]
    yield results.Table(name="words", title="Words", view="A", columns=("n", "é", "é"), rows=rows)
    layers = (results.Line("line", np.arange(3), np.arange(3.0)),)
    x, y = results.Axis("x"), results.Axis("y")
    yield results.Figure(name="curve", title="Curve", view="A", x=x, y=y, layers=layers)
    yield results.Steps(
        name="steps", title="Steps", view="B", count=3, step=lambda k: results.Step(f"k = {k}", [])
    )
    yield results.Finding("best", "The best is [bold]1.")
    yield results.Check("sum", "Thirds add up.", parameters.behavior != "fail_check", "1 against 1")
    thread_limit = os.getenv("OMP_NUM_THREADS")
    yield results.Timing("time", f"{context.workers.count} threads, {thread_limit} each")


QUESTION = Question(Parameters, run, (), reads_table=True)
ENTRY = FakeEntry(
    "fake", "Fake", "HW0", "A fake question", QUESTION, "## (a) Thirds\n\nTake $x^2$."
)


def main():
    BY_NAME["fake"], cli.COMMAND_SUMMARIES["fake"] = ENTRY, ENTRY.title
    cli.main()


if __name__ == "__main__":
    main()
