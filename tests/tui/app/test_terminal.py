"""The app as a process on a pseudo-terminal."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import termios

import pytest

from tests.support.terminal import FAKE_APP_COMMAND, Terminal

READY_TEXT = "2 checks passed"
SGR_PARAMETERS = re.compile(rb"\x1b\[([\d;]*)m")
PRIVATE_MODES = re.compile(rb"\x1b\[\?(\d+)([hl])")
DEFAULT_MODES = {b"25", b"7"}  # visible cursor and automatic wrapping


def start_run(terminal, behavior):
    terminal.wait_for_text(READY_TEXT)
    terminal.send_keys(f"p{behavior}\r")
    terminal.wait_for_text("fold 2 of many")


def get_enabled_modes(terminal):
    states = dict(PRIVATE_MODES.findall(terminal.output))
    return {mode for mode, state in states.items() if state == b"h"}


def get_cells(terminal):
    return [row[x] for row in terminal.screen.buffer.values() for x in range(80)]


def get_styled_text(terminal, attribute):
    return "".join(cell.data for cell in get_cells(terminal) if getattr(cell, attribute))


@pytest.mark.parametrize(("trigger", "status"), [("q", 0), ("p\x03", 0), (signal.SIGTERM, 143)])
def test_exit_during_uncancellable_run_restores_terminal(trigger, status):
    with Terminal(FAKE_APP_COMMAND) as terminal:
        start_run(terminal, "busy_loop")
        if isinstance(trigger, str):
            terminal.send_keys(trigger)
        else:
            terminal.process.send_signal(trigger)
        assert terminal.wait_for_exit() == status
        assert termios.tcgetattr(terminal.slave) == terminal.initial_attributes
        assert get_enabled_modes(terminal) == DEFAULT_MODES
        assert b"Traceback" not in terminal.output


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without SIGHUP"])
def test_process_exits_when_terminal_closes(controlling):
    with Terminal(FAKE_APP_COMMAND, controlling=controlling) as terminal:
        start_run(terminal, "busy_loop")
        terminal.hang_up()
        assert terminal.wait_for_exit() == 129


def test_exit_process_waits_for_file_writes(tmp_path):
    script = """if True:
        import os, pathlib, threading, time
        from tui.export import write_files_atomically
        from tui.shutdown import exit_process
        is_writing = threading.Event()
        os.fsync = lambda _: (is_writing.set(), time.sleep(0.3))
        files = {pathlib.Path("a"): b"all"}
        threading.Thread(target=write_files_atomically, args=(files, False)).start()
        is_writing.wait()
        exit_process(0)
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"all")]


@pytest.mark.parametrize(
    "prefix", [[], ["sh", "-c", '"$@"; exit', "sh"]], ids=["direct", "wrapped"]
)
def test_ctrl_z_suspends_and_fg_resumes(prefix):
    job = shlex.join([*prefix, *FAKE_APP_COMMAND])
    script = f'set -m; {job}; echo "stopped with $?"; read line; fg'
    with Terminal(["bash", "-c", script], controlling=True) as terminal:
        terminal.wait_for_text(READY_TEXT)
        terminal.send_keys("\x1a")
        terminal.wait_for_text(f"stopped with {128 + signal.SIGTSTP}")
        assert get_enabled_modes(terminal) == DEFAULT_MODES
        assert termios.tcgetattr(terminal.slave) == terminal.initial_attributes
        terminal.screen.reset()
        terminal.send_keys("\r")
        terminal.wait_for_text(READY_TEXT)
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0


def test_ctrl_z_is_ignored_without_shell():
    with Terminal(FAKE_APP_COMMAND, controlling=True) as terminal:
        terminal.wait_for_text(READY_TEXT)
        terminal.send_keys("\x1av")
        terminal.wait_for_text("Ten panels")


def test_idle_app_writes_nothing():
    states = ("", READY_TEXT), ("p", "How the run"), ("\r:", "Search for commands")
    with Terminal(FAKE_APP_COMMAND) as terminal:
        for keys, expected in states:
            terminal.send_keys(keys)
            terminal.wait_for_text(expected)
            terminal.wait_for_output_idle(0.7)  # longer than a cursor's blink interval


def test_app_survives_resizing_during_run():
    with Terminal(FAKE_APP_COMMAND) as terminal:
        start_run(terminal, "block")
        for size in ((1, 1), (200, 60), (12, 40), (100, 3)):
            terminal.resize_window(*size)
            terminal.wait_for_output_idle(0.1)
        terminal.resize_window(80, 24)
        terminal.send_keys("x")
        terminal.wait_until(lambda text: "Cancelled" in text.splitlines()[22])


@pytest.mark.parametrize(
    ("environment", "forbidden_pattern"),
    [
        ({"TERM": "xterm-256color"}, rb"(^|;)[34]8;2;"),
        ({"TERM": "screen"}, rb"(^|;)[34]8;"),
        ({"NO_COLOR": "1"}, rb"(^|;)([349]|10)[0-8](;|$)"),
    ],
    ids=["256 colors", "16 colors", "no color"],
)
def test_app_is_legible_within_terminal_color_depth(environment, forbidden_pattern):
    selections = {"First", "Errors", ".015"}
    with Terminal(FAKE_APP_COMMAND, **environment) as terminal:
        terminal.wait_until(lambda text: READY_TEXT in text and "q quit" in text)
        terminal.wait_until(lambda _: selections <= {*get_styled_text(terminal, "reverse").split()})
        for keys, expected in (("", "1 train"), ("n", "The step is"), ("?", "Keys of this view")):
            terminal.send_keys(keys)
            terminal.wait_for_text(expected)
            cells = get_cells(terminal)
            assert not [
                cell for cell in cells if cell.data.strip() and cell.fg == cell.bg != "default"
            ]
        sequences = SGR_PARAMETERS.findall(terminal.output)
        assert not [sequence for sequence in sequences if re.search(forbidden_pattern, sequence)]


def test_empty_no_color_variable_keeps_color():
    with Terminal(FAKE_APP_COMMAND, NO_COLOR="") as terminal:
        terminal.wait_for_text(READY_TEXT)
        assert terminal.screen.buffer[0][1].fg == "5fafff"  # the accent color of the app's name


def test_palette_selection_is_underlined_without_color():
    with Terminal(FAKE_APP_COMMAND, NO_COLOR="1") as terminal:
        terminal.wait_for_text(READY_TEXT)
        terminal.send_keys(":")
        terminal.wait_until(lambda _: "Braille or block" in get_styled_text(terminal, "underscore"))


@pytest.mark.parametrize("program", ["tmux", "screen"])
def test_app_runs_inside_multiplexer(program, tmp_path_factory):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    socket_directory = tmp_path_factory.mktemp("s")  # short, as socket paths have a length limit
    socket_directory.chmod(0o700)
    socket_path = str(socket_directory / "t")
    command = {
        "tmux": ["tmux", "-u", "-f", "/dev/null", "-S", socket_path, "new", *FAKE_APP_COMMAND],
        "screen": ["screen", "-U", "-q", "-c", "/dev/null", *FAKE_APP_COMMAND],
    }[program]
    with Terminal(command, controlling=True, SCREENDIR=str(socket_directory)) as terminal:
        try:
            terminal.wait_until(lambda text: READY_TEXT in text and "mean train .200" in text)
            terminal.send_keys("\r")
            terminal.wait_for_text("row 0 column 14")
        finally:
            terminal.send_keys("\x03")
        assert terminal.wait_for_exit() == 0
