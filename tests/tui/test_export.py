import errno
import os
import stat
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from algos.errors import InputError
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.tables import Source
from tui.export import (
    OutputExistsError,
    check_directory_writable,
    check_output_paths,
    save_run,
    write_files_atomically,
)
from tui.question import Context
from tui.questions import Entry
from tui.results import Attachment, Axis, Figure, Line, Listing, Steps, Table, Timing
from tui.runs import QuestionRun


def make_table(name, column, value):
    return Table(name=name, title="A table", view="v", columns=(column,), rows=[(value,)])


def make_run(*results, name="sample", source_path=None, parameter_path=None):
    """Return a finished run with `results`, whose inputs are the given paths."""
    return QuestionRun(
        Entry(name, "Sample", "HW0", "A sample"),
        SimpleNamespace(path=parameter_path),
        Context(Source(source_path)),
        {(type(result), result.name): result for result in results},
    )


TABLES = (make_table("first", "a", 1), make_table("second", "a", 2))


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_save_run_writes_each_result_with_the_question_prefix(tmp_path):
    line = Line("line", np.arange(2), np.ones(2))
    run = make_run(
        make_table("numbers", "größe", -1.5),
        Figure(name="curve", title="A figure", view="v", x=Axis("x"), y=Axis("y"), layers=(line,)),
        Listing(name="tree", title="Tree", view="v", text="x ≤ 1"),
        Attachment("folds.txt", "1\n2\n"),
        Timing("time", "Took 1 s."),
        Steps(name="steps", title="Steps", view="s", count=1, step=None),
    )
    directory = tmp_path / "new" / "directory"
    paths = save_run(run, directory)
    saved = read_files(directory)
    assert sorted(paths) == sorted(directory.iterdir())
    assert saved.pop("sample-curve.png").startswith(b"\x89PNG")
    assert b"A figure</text>" in saved.pop("sample-curve.svg")
    assert saved == {
        "sample-numbers.csv": "größe\n-1.5\n".encode("utf-8-sig"),
        "sample-tree.txt": "x ≤ 1\n".encode(),
        "sample-folds.txt": b"1\n2\n",
    }


def test_save_run_lets_questions_share_a_directory(tmp_path):
    for name in ("one", "two"):
        save_run(make_run(TABLES[0], name=name), tmp_path)
    assert read_files(tmp_path) == {"one-first.csv": b"a\n1\n", "two-first.csv": b"a\n1\n"}


def test_save_run_writes_nothing_if_a_file_exists_unless_forced(tmp_path):
    (tmp_path / "sample-second.csv").write_text("original")
    with pytest.raises(OutputExistsError, match=r"sample-second.csv already exists.*--force"):
        save_run(make_run(*TABLES), tmp_path)
    assert read_files(tmp_path) == {"sample-second.csv": b"original"}
    save_run(make_run(*TABLES), tmp_path, force=True)
    assert read_files(tmp_path) == {"sample-first.csv": b"a\n1\n", "sample-second.csv": b"a\n2\n"}


@pytest.mark.parametrize("input_name", ["source_path", "parameter_path"])
def test_save_run_never_overwrites_an_input(tmp_path, input_name):
    (tmp_path / "data.csv").write_text("original")
    (tmp_path / "sample-first.csv").symlink_to("data.csv")
    with pytest.raises(InputError, match="an input of this run"):
        save_run(make_run(*TABLES, **{input_name: tmp_path / "data.csv"}), tmp_path, force=True)
    assert set(read_files(tmp_path).values()) == {b"original"}


def test_check_output_paths_rejects_non_regular_files(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for path in (tmp_path, tmp_path / "pipe", tmp_path / "loop"):
        with pytest.raises(InputError, match="not a regular file"):
            check_output_paths([path], force=True)


def test_atomic_write_uses_default_or_existing_permissions(tmp_path):
    default, private, link, new = (tmp_path / name for name in "abcd")
    default.touch()
    private.touch(0o600)
    link.symlink_to(private)
    write_files_atomically({link: b"through the link", new: b""}, force=True)
    assert new.stat().st_mode == default.stat().st_mode
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    assert private.read_bytes() == b"through the link"


def test_save_run_changes_nothing_if_the_disk_fills(tmp_path, monkeypatch):
    fsync = Mock(side_effect=[None, OSError(errno.ENOSPC, "No space left on device")])
    (tmp_path / "sample-first.csv").write_text("original")
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match=r"cannot write .*second.csv: no space left on device"):
        save_run(make_run(*TABLES), tmp_path, force=True)
    assert read_files(tmp_path) == {"sample-first.csv": b"original"}


@pytest.mark.parametrize(
    ("name", "cause"), [("file/inside", "not a directory"), ("x" * 300, "long")]
)
def test_check_directory_writable_reports_an_invalid_path(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=f"cannot write .*{cause}"):
        check_directory_writable(tmp_path / name)


def test_save_run_writes_nothing_if_cancelled(tmp_path):
    run, token = make_run(*TABLES), CancellationToken()
    token.set()
    with cancellation_scope(token), pytest.raises(Cancelled):
        save_run(run, tmp_path / "out")
    assert read_files(tmp_path) == {}
