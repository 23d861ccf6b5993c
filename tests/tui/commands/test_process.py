"""Behaviour that needs a subprocess: imports, signals, pipes and locales."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
FAKE_COMMAND = [sys.executable, "-m", "tests.tui.commands.fake_question", "fake"]


def run_process(command, stdout=subprocess.PIPE, **variables):
    environment = os.environ | variables
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, cwd=ROOT, env=environment, timeout=120
    )


@pytest.mark.parametrize(
    ("flag", "expected"), [("--help", b"convolution"), ("--version", b"stumpwork 0.")]
)
def test_help_and_version_import_no_heavy_modules(flag, expected):
    process = run_process([sys.executable, "-X", "importtime", "-m", "tui", flag])
    imported = {line.split("|")[-1].strip() for line in process.stderr.decode().splitlines()}
    assert expected in process.stdout
    assert "click" in imported
    assert not imported & {"numpy", "numba", "joblib", "dask", "rich", "textual", "tui.question"}


def test_broken_pipe_is_ignored_and_blas_threads_are_limited():
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    process = run_process([*FAKE_COMMAND, "--jobs", "2"], stdout=write_fd, OMP_NUM_THREADS="64")
    os.close(write_fd)
    assert (process.returncode, process.stderr) == (0, b"2 threads, 1 each\n")


@pytest.mark.skipif(not shutil.which("taskset"), reason="taskset is not installed")
def test_default_thread_count_follows_cpu_affinity():
    process = run_process(["taskset", "-c", str(min(os.sched_getaffinity(0))), *FAKE_COMMAND])
    assert process.stderr == b"1 threads, 1 each\n"


@pytest.mark.skipif(not Path("/dev/full_device").exists(), reason="/dev/full does not exist")
def test_full_disk_prints_one_message():
    with Path("/dev/full_device").open("w") as full_device:
        process = run_process(FAKE_COMMAND, stdout=full_device)
    assert process.returncode == 2
    assert process.stderr == b"stumpwork: cannot write the output: No space left on device\n"


def test_ascii_encoding_transliterates_text_but_not_csv():
    text = run_process(FAKE_COMMAND, PYTHONIOENCODING="ascii").stdout.decode("ascii")
    assert "alpha >=" in text
    assert "****" in text
    assert text.count("?") == 1  # the Chinese character
    assert (
        "α ≥,价"
        in run_process([*FAKE_COMMAND, "--format", "csv"], PYTHONIOENCODING="ascii").stdout.decode()
    )


@pytest.mark.parametrize("locale_name", ["C", "en_US.ISO-8859-1"])
def test_non_utf8_locale_gets_transliterated_text(locale_name):
    text = run_process(FAKE_COMMAND, LC_ALL=locale_name).stdout.decode("latin-1")
    assert "alpha >=" in text


@pytest.mark.skipif(not Path("/usr/share/i18n/locales/en_US").exists(), reason="no locale sources")
def test_installed_latin1_locale_keeps_the_characters_that_it_can_encode(tmp_path):
    name = "en_US.ISO-8859-1"
    subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", tmp_path / name], check=True)
    text = run_process(FAKE_COMMAND, LC_ALL=name, LOCPATH=str(tmp_path)).stdout.decode("latin-1")
    assert "alpha >=" in text
    assert "é" in text


@pytest.mark.parametrize("locale_name", ["C.UTF-8", "xx_XX.UTF-8"])
def test_utf8_locale_gets_utf8_even_if_it_is_not_installed(locale_name):
    assert "α ≥" in run_process(FAKE_COMMAND, LC_ALL=locale_name).stdout.decode()


# Signals the process twice while a temporary file is open. The first argument is the signal.
SIGNAL_DURING_WRITE = """
import os, signal, sys, time
from tests.tui.commands.fake_question import main

def signal_during_fsync(descriptor):
    os.fsync = lambda descriptor: None
    for _ in range(2):
        os.kill(os.getpid(), signal_number)
        time.sleep(0.2)

signal_number = int(sys.argv.pop(1))
signal.signal(signal.SIGINT, signal.default_int_handler)
os.fsync = signal_during_fsync
main()
"""


@pytest.mark.parametrize(
    ("signal_number", "arguments", "file_count"),
    [
        (signal.SIGTERM, "fake --save {}", 4),
        (signal.SIGHUP, "fake --save {}", 4),
        (signal.SIGINT, "fake --save {}", 4),
        (signal.SIGTERM, "report --only fake -o {}/fake.pdf", 1),
    ],
)
def test_signal_during_write_removes_temporary_files(
    tmp_path, signal_number, arguments, file_count
):
    command = [sys.executable, "-c", SIGNAL_DURING_WRITE, str(signal_number)]
    process = run_process([*command, *(part.format(tmp_path) for part in arguments.split())])
    assert process.returncode == 128 + signal_number
    assert [path.name[:4] for path in tmp_path.iterdir()] == ["fake"] * file_count


def test_sighup_is_ignored_under_nohup(tmp_path):
    command = ["nohup", sys.executable, "-c", SIGNAL_DURING_WRITE, str(signal.SIGHUP)]
    assert run_process([*command, "fake", "--save", tmp_path]).returncode == 0


def test_long_run_displays_progress_and_exits_on_sigint():
    master_fd, slave_fd = pty.openpty()
    process = subprocess.Popen(
        [*FAKE_COMMAND, "--behavior", "block"],
        stdout=subprocess.PIPE,
        stderr=slave_fd,
        cwd=ROOT,
        env=os.environ | {"TERM": "xterm"},
        # A test run in the background may have inherited an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        output = b""
        while b"fold 1 of 4" not in output:
            assert select.select([master_fd], [], [], 60)[0]
            output += os.read(master_fd, 4096)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == b""
        assert process.returncode == 130
        output += os.read(master_fd, 4096)
        assert b"\x1b[?25h" in output  # the cursor is visible again
        assert b"Traceback" not in output
    finally:
        process.kill()
        os.close(master_fd)
        os.close(slave_fd)


def test_app_import_loads_no_slow_library():
    libraries = {"numba", "scipy", "sklearn", "matplotlib", "plotext"}
    program = f"import sys, tui.app; print(sorted({libraries} & set(sys.modules)))"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert output.strip() == "[]"
