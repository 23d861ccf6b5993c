"""Generated options: `QuestionRun.command` parses back to the same run; `--help` is complete."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from algos.errors import InputError
from algos.tables import Source
from tui import kinds
from tui.parameters import get_parameter_specs
from tui.question import Context
from tui.questions import QUESTIONS
from tui.runs import QuestionRun

EDGE_CASE_SOURCE = Source(
    Path("-it's a.csv"),
    "--help",
    ("a,b", "$x"),
    (" 3",),
    (12.5,),
    header=False,
    categorical=("-c", "d"),
    missing=("", "-"),
    encoding="gbk",
    group="g",
)


def make_non_default_value(spec):
    match spec.kind:
        case kinds.Integer(minimum, maximum):
            return minimum if spec.default != minimum else maximum
        case kinds.Number(minimum, maximum):
            return min(maximum, max(minimum, 0) + 0.1 + 0.2)
        case kinds.NumberList(item):
            return (max(item.minimum, 1e-7 if item.positive else -1.25), min(item.maximum, 0.75))
        case kinds.IntegerList():
            return (1, 2, 7)
        case kinds.Choice(choices):
            return next(choice for choice in choices if choice != spec.default)
        case kinds.Boolean():
            return True
        case kinds.File():
            return Path("-my file.csv")
        case kinds.Text():
            return "-x^2 + 'y' * $z"
    return spec.default


@pytest.mark.parametrize("entry", QUESTIONS, ids=lambda entry: entry.name)
def test_run_command_reproduces_the_parameters_and_source(run_cli, monkeypatch, entry):
    actual = []

    def record_run(run):
        actual.append((run.parameters, run.context.source))
        raise InputError("run recorded")

    monkeypatch.setattr(QuestionRun, "run", record_run)
    question = entry.load()
    defaults = question.parameters()
    changed = replace(
        defaults,
        **{spec.name: make_non_default_value(spec) for spec in get_parameter_specs(defaults)},
    )
    source = replace(EDGE_CASE_SOURCE, task=question.task, time="t" if question.uses_time else None)
    expected = [
        (defaults, Source()),
        (changed, source if question.reads_table else Source()),
    ]
    for parameters, source in expected:
        program, *arguments = shlex.split(QuestionRun(entry, parameters, Context(source)).command)
        assert program == "stumpwork"
        assert "run recorded" in run_cli(shlex.join(arguments))[2]
    assert actual == expected


@pytest.mark.parametrize("entry", QUESTIONS, ids=lambda entry: entry.name)
def test_help_lists_every_parameter_once(run_cli, entry):
    status, stdout, _ = run_cli(f"{entry.name} --help")
    assert status == 0
    flags = [
        token
        for line in stdout.splitlines()
        if line.startswith("  -")
        for token in line.split()[:2]
    ]
    for spec in get_parameter_specs(entry.load().parameters):
        assert flags.count(spec.flag) == (not spec.positional)
