"""Process exit that waits for file writes and for nothing else."""

import os
import signal
import threading
import time
from types import FrameType
from typing import NoReturn

from algos.runtime.cancellation import CancellationToken, start_daemon_thread

EXIT_SIGHUP = 128 + signal.SIGHUP
HANGUP_POLL_INTERVAL_SECONDS = 0.25

# Held for as long as temporary files exist. `exit_process` acquires it and never releases it.
FILE_WRITE_LOCK = threading.Lock()


class Terminated(SystemExit):
    """Raised in the main thread on SIGHUP or SIGTERM, as `KeyboardInterrupt` is on SIGINT."""

    def __init__(self, signal_number: int) -> None:
        self.status = 128 + signal_number
        super().__init__(self.status)


def install_termination_handlers() -> None:
    """Make SIGHUP and SIGTERM raise `Terminated`, unless they are ignored, as under nohup."""

    def raise_terminated(signal_number: int, _frame: FrameType | None) -> None:
        _ignore_termination_signals()  # a hangup can arrive from both the shell and the kernel
        raise Terminated(signal_number)

    for signal_number in (signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, raise_terminated)


def exit_process(status: int) -> NoReturn:
    """Exit once no file is being written, without joining threads.

    A thread that is compiling or sorting cannot be interrupted, so joining could take long.
    """
    if threading.current_thread() is threading.main_thread():
        _ignore_termination_signals()
    with FILE_WRITE_LOCK:
        os._exit(status)


def start_hangup_watcher() -> None:
    """Exit when standard input stops being a terminal.

    A dropped connection does not always send SIGHUP, and Textual would busy-loop on end of file.
    """

    def exit_after_hangup() -> None:
        while os.isatty(0):
            time.sleep(HANGUP_POLL_INTERVAL_SECONDS)
        exit_process(EXIT_SIGHUP)

    if os.isatty(0):
        start_daemon_thread(exit_after_hangup, CancellationToken())


def _ignore_termination_signals() -> None:
    for signal_number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)
