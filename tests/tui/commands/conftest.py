import shlex
from dataclasses import replace

import pytest

from tests.tui.commands.fake_question import ENTRY
from tui import cli
from tui.questions import BY_NAME


@pytest.fixture
def run_cli(monkeypatch, capsys, tmp_path):
    """Run a command line in-process, in an empty directory. Returns (status, stdout, stderr)."""
    monkeypatch.setitem(BY_NAME, "fake", ENTRY)
    monkeypatch.setitem(cli.COMMAND_SUMMARIES, "fake", ENTRY.title)
    monkeypatch.chdir(tmp_path)
    for name in ("STUMPWORK_MARKERS", "STUMPWORK_DEBUG", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    return lambda command_line: (cli.run(shlex.split(command_line)), *capsys.readouterr())


@pytest.fixture
def patch_question(run_cli, monkeypatch):
    """Replace fields of the fake `Question`, such as `run`."""

    def replace_fields(**changes):
        entry = replace(ENTRY, question=replace(ENTRY.question, **changes))
        monkeypatch.setitem(BY_NAME, "fake", entry)

    return replace_fields
