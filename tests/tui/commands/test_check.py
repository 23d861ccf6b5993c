import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.submissions import write_submission

ROOT = Path(__file__).parents[3]


@pytest.fixture
def submissions(tmp_path):
    (directory := tmp_path / "submissions").mkdir()
    bodies = {
        "=1+1.py": r"raise ValueError('\x1b[2J;=cmd()')",
        "loop.py": "while True: pass",
        "silent.py": "pass",
    }
    for name, body in bodies.items():
        (directory / name).write_text(f"def myABoost(filename, B, k):\n    {body}\n")
    return directory


def test_check_exits_with_0_for_correct_code(run_cli, tmp_path):
    write_submission("package", tmp_path)
    status, stdout, _ = run_cli("check myABoost.py --format json")
    (table,) = json.loads(stdout)["tables"]
    assert (status, table["name"]) == (0, "results")
    assert [row[:5] for row in table["rows"]] == [
        ["myABoost.py", "myABoost", "correct", "strict-threshold,accuracy", ""]
    ]


def test_check_gives_each_submission_an_inert_row(run_cli, submissions, monkeypatch):
    monkeypatch.chdir(submissions)
    status, stdout, _ = run_cli("check . --timeout 2 --format csv --save ../out")
    rows = list(csv.DictReader(io.StringIO(stdout)))
    assert status == 1
    assert [(row["submission"], row["verdict"]) for row in rows] == [
        ("'=1+1.py", "error"),
        ("loop.py", "timeout"),
        ("silent.py", "unexplained"),
    ]
    assert "\x1b" not in stdout and ";'=cmd()" in stdout and "--timeout 2" in stdout
    assert sorted(path.name for path in Path("../out").iterdir()) == [
        "check-3-silent-myABoost.csv",
        "check-results.csv",
    ]


def test_check_text_fits_80_columns(run_cli, submissions):
    _, stdout, _ = run_cli("check submissions/=1+1.py submissions/silent.py")
    assert max(map(len, stdout.splitlines())) <= 80 and "\x1b" not in stdout
    assert "Checked 2 functions: 1 unexplained, 1 error." in stdout


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_check_leaves_nothing_after_a_signal(tmp_path, signal_number):
    body = "import os; os.mkdir(f'pid-{os.getpid()}')\n    while True: pass"
    (tmp_path / "loop.py").write_text(f"def myABoost(filename, B, k):\n    {body}\n")
    (temporary := tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "tui", "check", "loop.py", "--timeout", "30"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        while not (markers := list(temporary.glob("*/pid-*"))):
            assert command.poll() is None
            time.sleep(0.05)
        command.send_signal(signal_number)
    assert command.returncode == 128 + signal_number
    assert not list(temporary.iterdir())
    assert not Path("/proc", markers[0].name.removeprefix("pid-")).exists()
