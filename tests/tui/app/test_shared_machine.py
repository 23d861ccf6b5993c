"""Starting with no writable directory, with a corrupt JIT cache, or concurrently."""

import sys
from contextlib import ExitStack

import pytest

from tests.support.terminal import APP_COMMAND, Terminal

# The app with one question, whose small kernel uses the same JIT cache as the tree learner.
PROGRAM = """
from dataclasses import dataclass
from algos.runtime.jit import jit_entry_point
from tests.support.fake_entry import FakeEntry
from tui.app import run_workbench
from tui.question import Context, Question
from tui.results import Finding

@jit_entry_point
def square(x):
    return x * x

def run(parameters, context):
    yield Finding("square", f"{square(12)}, {'loaded' if square.stats.cache_hits else 'compiled'}")

question = Question(dataclass(type("Parameters", (), {})), run, ())
run_workbench(Context(), "braille", [FakeEntry("square", "Square", "HW0", "A square", question)])
"""
FULL_DISK_PREFIX = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh"]
# Root ignores permissions, but cannot create a directory below a file.
UNWRITABLE_HOME = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), "/dev/null/home")


@pytest.fixture
def start_app(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("PYTHONPATH", ".")
    (tmp_path / "square.py").write_text(PROGRAM)
    command = [sys.executable, str(tmp_path / "square.py")]
    with ExitStack() as stack:
        yield lambda *prefix: stack.enter_context(Terminal([*prefix, *command], **UNWRITABLE_HOME))


def test_cache_is_shared_by_concurrent_processes(start_app, tmp_path):
    for terminal in [start_app(), start_app()]:
        terminal.wait_for_text("144, ")
    assert len(list((tmp_path / "__pycache__").iterdir())) == 1
    start_app().wait_for_text("144, loaded")


def test_corrupt_cache_entry_triggers_recompilation(start_app, tmp_path):
    start_app().wait_for_text("144, compiled")
    (entry_path,) = (tmp_path / "__pycache__").iterdir()
    entry_path.write_bytes(entry_path.read_bytes()[:-100])
    start_app().wait_for_text("144, compiled")
    start_app().wait_for_text("144, loaded")


def test_app_runs_with_read_only_installation_and_home(start_app, tmp_path):
    (tmp_path / "__pycache__").touch()
    start_app().wait_for_text("144, compiled")


def test_cache_stays_empty_on_full_disk(start_app, tmp_path):
    start_app(*FULL_DISK_PREFIX).wait_for_text("144, compiled")
    assert not list(tmp_path.glob("__pycache__/*"))


def test_app_runs_on_full_disk_and_reports_failed_save(tmp_path):
    with Terminal([*FULL_DISK_PREFIX, *APP_COMMAND], **UNWRITABLE_HOME) as terminal:
        terminal.wait_for_text("✓")
        terminal.send_keys(f"s{tmp_path}\r")
        terminal.wait_for_text("✗ cannot write")
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0
    assert not list(tmp_path.iterdir())
