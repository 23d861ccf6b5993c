"""The sandbox and the limits, against files, listeners and processes that the tests create."""

import os
import select
import socket
import subprocess
import sys
import tempfile
import textwrap

import pytest

from algos.errors import InputError
from algos.grading import process
from algos.grading.discovery import FUNCTION_NAMES, find_submissions
from algos.grading.process import CallError, Supervisor

DENIED = "PermissionError|Function not implemented"


@pytest.fixture
def write_function(tmp_path, monkeypatch):
    """Write a submission whose `myABoost` has a given body. No temporary file may remain."""
    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))

    def write(body, preamble=""):
        header = f"import os, socket, sys\n{preamble}\ndef myABoost(*arguments):\n"
        (path := tmp_path / "mine.py").write_text(header + textwrap.indent(body, "    "))
        return path

    yield write
    assert not list(temporary_directory.iterdir())


@pytest.fixture
def run_body(write_function):
    def run(body, use_sandbox=True, preamble=""):
        submissions, _ = find_submissions([write_function(body, preamble)], FUNCTION_NAMES)
        with (
            Supervisor(60, use_sandbox) as supervisor,
            supervisor.open_process(*submissions) as child,
        ):
            child.request("load", path="mine.py", name="myABoost", is_estimator=False)
            return child.request("call", table="", arguments=[])

    return run


@pytest.mark.parametrize(
    "body",
    [
        "open(PATH).read()",
        "open(PATH, 'a')",
        "open(PATH + '.new', 'w')",
        "os.listdir(os.path.dirname(PATH))",
        "os.truncate(PATH, 0)",
        "os.chmod(PATH, 0o600)",
        "os.remove(PATH)",
        "os.symlink(PATH, 'link'); open('link').read()",
    ],
)
def test_sandbox_denies_the_neighbouring_submission(run_body, tmp_path, body):
    (other := tmp_path / "other.py").write_text(source := "def myABoost(): ...")
    body = body.replace("PATH", repr(str(other)))
    with pytest.raises(CallError, match=DENIED):
        run_body(body)
    assert other.read_text() == source
    run_body(body, use_sandbox=False)  # the same code succeeds without the sandbox


def test_sandbox_denies_the_expected_results(run_body):
    with pytest.raises(CallError, match=DENIED):
        run_body(f"open({process.__file__!r})")
    with pytest.raises(CallError, match=f"ModuleNotFoundError|{DENIED}"):
        run_body("import algos.grading.naive")


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "abstract"])
def test_sandbox_denies_sockets(run_body, tmp_path, kind):
    family = socket.AF_INET if kind in ("tcp", "udp") else socket.AF_UNIX
    socket_type = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    addresses = {"unix": str(tmp_path / "s"), "abstract": f"\0stumpwork-test-{os.getpid()}"}
    with socket.socket(family, socket_type) as listener:
        listener.bind(addresses.get(kind, ("127.0.0.1", 0)))
        if kind != "udp":
            listener.listen()
        body = f"socket.socket({family:d}, {socket_type:d}).connect({listener.getsockname()!r})"
        with pytest.raises(CallError, match=DENIED):
            run_body(body)
        run_body(body, use_sandbox=False)


def test_sandbox_hides_the_environment_and_other_processes(run_body, monkeypatch):
    monkeypatch.setenv("GRADER_SECRET", "1")
    assert "GRADER_SECRET" not in run_body("print(os.environ)").output
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as target:
        for body in (f"open('/proc/{target.pid}/environ')", f"os.kill({target.pid}, 15)"):
            with pytest.raises(CallError, match=DENIED):
                run_body(body)
        assert target.poll() is None


def test_sandbox_allows_ordinary_work(run_body):
    body = """\
open('out.txt', 'w').write('saved 0.25')
plt.plot([1, 2]); plt.show(); plt.savefig('errors.png')
with multiprocessing.Pool(4) as pool:
    return pool.map(abs, [-1, -2])"""
    reply = run_body(body, preamble="import multiprocessing, matplotlib.pyplot as plt")
    assert (reply.values, "saved 0.25" in reply.output) == ([1, 2], True)


def test_import_skips_failing_statements(run_body):
    preamble = "open('missing.csv')\ninput()\nsys.exit(1)\nLATER = 7"
    assert run_body("return LATER", preamble=preamble).values == [7]


def test_forks_are_killed_without_the_sandbox(run_body, tmp_path):
    os.mkfifo(path := tmp_path / "fifo")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        body = f"""\
os.open({str(path)!r}, os.O_WRONLY)
if os.fork() == 0:
    import time; time.sleep(20); os._exit(0)"""
        run_body(body, use_sandbox=False)
        assert select.select([reader], [], [], 10)[0]
        assert reader.read() == b""  # end of file: no process holds the write end


@pytest.mark.parametrize(
    ("body", "verdict", "evidence"),
    [
        ("while True: pass", "timeout", "No verdict within"),
        ("bytearray(3 << 30)", "error", "memory limit"),
        ("while True: print('x' * 1000)", "error", "output exceeded"),
        ("for _ in range(3): os.fork() or os._exit(0)", "error", "PermissionError"),
        ("input()", "error", "standard input is empty"),
        ("os.abort()", "error", "killed by signal 6"),
        ("os._exit(3)", "error", "exited with status 3"),
        ("for i in range(6000): open(f'{i}.x', 'w').close()", "error", "5,000 files"),
        (
            "import threading as t, time; t.stack_size(1 << 18)\n"
            "for _ in range(300): t.Thread(target=time.sleep, args=[9]).start()",
            "error",
            "256 threads",
        ),
        ("1 / 0", "error", "division by zero (mine.py, line 4)"),
        ("return (", "error", "SyntaxError"),
        ("print('no numbers')", "unexplained", "not both printed or returned"),
    ],
)
def test_misbehaviour_gets_a_verdict(check_path, write_function, body, verdict, evidence):
    result = check_path(write_function(body), timeout=0.5 if verdict == "timeout" else 60)
    assert result.verdict == verdict
    assert evidence in result.evidence[0]


def test_supervisor_refuses_without_kernel_support(monkeypatch):
    monkeypatch.setattr(process, "is_sandbox_supported", lambda: False)
    with pytest.raises(InputError, match="no_sandbox"):
        Supervisor(1)
    assert not Supervisor(1, use_sandbox=False).use_sandbox
