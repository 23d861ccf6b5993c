"""Running a question on Boston or on a small table, and reading its results."""

from dataclasses import replace

from algos.tables import Source
from tui.question import Context
from tui.questions import BY_NAME
from tui.results import Check, Finding, Steps
from tui.runs import QuestionRun

# Rows of features and a label: separable by a stump, at chance for a stump, and inseparable.
PERFECT = [(0, "a"), (0.5, "a"), (2, "b"), (3, "b")]
XOR = [(0, 0, "a"), (0, 1, "b"), (1, 0, "b"), (1, 1, "a")] * 2
CONTRADICTORY = [(5, "a"), (5, "a"), (5, "b"), (7, "b"), (7, "b"), (7, "a"), (7, "b")]


def create_run(name, path=None, **overrides):
    """Return a run that has not started, with `overrides` in place of the default parameters."""
    entry = BY_NAME[name]
    parameters = replace(entry.load().parameters(), **overrides)
    return QuestionRun(entry, parameters, Context(Source(path)))


def run_question(name, path=None, **overrides):
    run = create_run(name, path, **overrides)
    list(run.run())
    return run


def write_table(directory, rows):
    header = [*(f"x{index}" for index in range(len(rows[0]) - 1)), "target"]
    path = directory / "table.csv"
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def get_failed_check_names(run):
    assert run.get_results(Check)
    return {check.name for check in run.get_results(Check) if not check.passed}


def get_findings(run):
    return {finding.name: finding.text for finding in run.get_results(Finding)}


def get_captions(run):
    """Return every step's caption, and assert that each fits in 4 lines of 78 columns."""
    (steps,) = run.get_results(Steps)
    captions = [steps.step(index).caption for index in range(steps.count)]
    for lines in map(str.splitlines, captions):
        assert len(lines) <= 4
        assert max(map(len, lines)) <= 78
    return captions


def patch_return_value(monkeypatch, owner, name, transform):
    """Make the function `name` of `owner` return `transform` of its original return value."""
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **kwargs: transform(original(*args, **kwargs)))
