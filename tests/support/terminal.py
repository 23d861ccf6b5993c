"""Runs a process on a pseudo-terminal, and emulates the screen from its output."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyte

ROOT = Path(__file__).parents[2]
TIMEOUT_SECONDS = 120  # allows for JIT compilation on a loaded machine
APP_COMMAND = [sys.executable, "-m", "tui"]
FAKE_APP_COMMAND = [sys.executable, "-m", "tests.support.fake_questions"]
UNSET_VARIABLES = ("COLORTERM", "NO_COLOR", "COLUMNS", "LINES", "FORCE_COLOR", "TMUX", "STY")
KEYBOARD_PROTOCOL = re.compile(rb"\x1b\[[<>]\d*u")  # pyte would print these as text
# Makes standard input the controlling terminal, without which closing it sends no SIGHUP.
SET_CONTROLLING_TERMINAL = (
    "import fcntl, os, sys, termios;"
    "fcntl.ioctl(0, termios.TIOCSCTTY, 0); os.execvp(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, command, size=(80, 24), controlling=False, cwd=ROOT, **environment):
        self.master, self.slave = pty.openpty()
        self.initial_attributes = termios.tcgetattr(self.slave)
        self.screen = pyte.Screen(*size)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.set_size(*size)
        inherited = {
            name: value for name, value in os.environ.items() if name not in UNSET_VARIABLES
        }
        self.start_time = time.perf_counter()
        self.process = subprocess.Popen(
            [sys.executable, "-c", SET_CONTROLLING_TERMINAL, *command] if controlling else command,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | environment,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.slave)
        self.hang_up()

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def set_size(self, columns, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.screen.resize(rows, columns)

    def resize_window(self, columns, rows):
        self.set_size(columns, rows)
        self.process.send_signal(signal.SIGWINCH)

    def send_keys(self, keys):
        os.write(self.master, keys.encode())

    def read(self, timeout):
        """Process the output that arrives within `timeout` seconds. Return whether any did."""
        data = b""
        while select.select([self.master], [], [], 0 if data else timeout)[0]:
            data += os.read(self.master, 1 << 16)
        self.output += data
        self.stream.feed(KEYBOARD_PROTOCOL.sub(b"", data))
        return bool(data)

    def wait_for_text(self, expected):
        self.wait_until(lambda text: expected in text, repr(expected))

    def wait_until(self, predicate, description="the condition"):
        """Read output until `predicate` accepts the screen's text."""
        deadline = time.perf_counter() + TIMEOUT_SECONDS
        while not predicate(self.text):
            while not self.read(0.1):
                can_wait = self.process.poll() is None and time.perf_counter() < deadline
                assert can_wait, f"failed waiting for {description}; screen:\n{self.text}"

    def wait_for_output_idle(self, idle_seconds=0.5):
        deadline = time.perf_counter() + TIMEOUT_SECONDS
        while self.read(idle_seconds):
            assert time.perf_counter() < deadline, "the output did not stop"

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def wait_for_exit(self):
        deadline = time.perf_counter() + TIMEOUT_SECONDS
        while self.process.poll() is None:
            assert time.perf_counter() < deadline, "the process did not exit"
            time.sleep(0.005) if self.master is None else self.read(0.005)
        if self.master is not None:
            self.read(0)
        return self.process.returncode
