"""Starting, supervising and removing the processes in which submissions run."""

import json
import os
import selectors
import shutil
import signal
import site
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from algos.errors import InputError
from algos.grading.child.confinement import is_sandbox_supported
from algos.grading.discovery import Submission
from algos.runtime.cancellation import POLL_INTERVAL_SECONDS, Cancelled, raise_if_cancelled

MAX_OUTPUT_BYTES = 4 << 20  # for one call
MAX_DISK_BYTES = 256 << 20
MAX_DISK_ENTRIES = 5000
MAX_THREADS = 256
MAX_MESSAGE_LENGTH = 300
BOOTSTRAP = (
    "import json, sys; settings = json.loads(sys.argv[1]); "
    "sys.path[:0] = [settings['package_root']]; sys.path += settings['site_directories']; "
    "from algos.grading.child.server import serve; serve(settings)"
)
ENVIRONMENT = {
    "MPLBACKEND": "Agg",  # `plt.show()` returns at once
    "JOBLIB_MULTIPROCESSING": "0",
    "COLUMNS": "1000",
    "MALLOC_ARENA_MAX": "2",  # each arena reserves address space, which the memory limit counts
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}


class CallError(Exception):
    """The submission raised an exception. Its process can take further requests."""


class ProcessError(Exception):
    """The submission's process died or exceeded a limit."""


class ProcessTimeoutError(ProcessError):
    pass


@dataclass(frozen=True)
class Reply:
    output: str  # standard output and standard error
    values: list[float]
    fields: dict[str, Any]


class SubmissionProcess:
    """A Python process in a temporary copy of a submission. Everything it sends is untrusted."""

    def __init__(self, submission: Submission, timeout: float, use_sandbox: bool) -> None:
        self.timeout = timeout
        self.elapsed_seconds = 0.0
        self.import_errors: list[str] = []
        with ExitStack() as stack:
            temporary_directory = stack.enter_context(TemporaryDirectory(prefix="stumpwork-check-"))
            self.directory = Path(temporary_directory).resolve()
            _copy_files(submission, self.directory)
            self._start(stack, use_sandbox)
            self.close = stack.pop_all().close

    def _start(self, stack: ExitStack, use_sandbox: bool) -> None:
        request_read, self._request_descriptor = os.pipe()
        self._reply_descriptor, reply_write = os.pipe()
        self._output_descriptor, output_write = os.pipe()
        for descriptor in (
            self._request_descriptor,
            self._reply_descriptor,
            self._output_descriptor,
        ):
            os.set_blocking(descriptor, False)
            stack.callback(os.close, descriptor)
        user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
        settings = {
            "package_root": str(Path(__file__).parents[2]),
            "site_directories": [*user_site, *site.getsitepackages()],
            "use_sandbox": use_sandbox,
            "request_descriptor": request_read,
            "reply_descriptor": reply_write,
        }
        library_path = {key: os.environ[key] for key in os.environ.keys() & {"LD_LIBRARY_PATH"}}
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-Bu", "-X", "utf8", "-c", BOOTSTRAP, json.dumps(settings)],
                stdin=subprocess.DEVNULL,
                stdout=output_write,
                stderr=output_write,
                pass_fds=(request_read, reply_write),
                cwd=self.directory,
                env=ENVIRONMENT
                | library_path
                | dict.fromkeys(("HOME", "TMPDIR"), str(self.directory)),
                start_new_session=True,
            )
        finally:
            for descriptor in (request_read, reply_write, output_write):
                os.close(descriptor)
        stack.callback(self._process.wait)
        stack.callback(self.kill)

    def kill(self) -> None:
        if self._process.returncode is None:  # once reaped, its id may be another process's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def request(self, action: str, **arguments: Any) -> Reply:
        """Run a method of `child.server.RequestHandler`."""
        start = time.monotonic()
        try:
            line, output = self._exchange_messages(
                json.dumps({"action": action, **arguments}).encode() + b"\n"
            )
        finally:
            self.elapsed_seconds += time.monotonic() - start
        try:
            fields = json.loads(line)
            values = [float(value) for value in fields.get("values", [])]
            self.import_errors = [str(e)[:MAX_MESSAGE_LENGTH] for e in fields["import_errors"][:3]]
        except ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError:
            raise ProcessError("The process sent an invalid reply.") from None
        if "error" in fields:
            raise CallError(str(fields["error"])[:MAX_MESSAGE_LENGTH])
        return Reply(output.decode(errors="replace"), values, fields)

    def _exchange_messages(self, request: bytes) -> tuple[bytes, bytes]:
        """Send `request`, and return the reply line and the output that preceded it."""
        deadline = time.monotonic() + self.timeout - self.elapsed_seconds
        reply, output = bytearray(), bytearray()
        buffers = {self._reply_descriptor: reply, self._output_descriptor: output}
        next_check = time.monotonic() + POLL_INTERVAL_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(self._request_descriptor, selectors.EVENT_WRITE)
            for descriptor in buffers:
                selector.register(descriptor, selectors.EVENT_READ)
            while True:
                is_complete = reply.endswith(b"\n")
                events = selector.select(0 if is_complete else POLL_INTERVAL_SECONDS)
                raise_if_cancelled()
                if not events and is_complete:
                    self._check_usage()
                    return bytes(reply), bytes(output)
                if not events and (status := self._get_exit_status()):
                    last_line = output.decode(errors="replace").strip().rpartition("\n")[2]
                    suffix = f" Its last output: {last_line[-MAX_MESSAGE_LENGTH:]}" * bool(
                        last_line
                    )
                    raise ProcessError(f"The process {status}.{suffix}")
                for key, _ in events:
                    if key.fd in buffers:
                        buffers[key.fd] += (chunk := os.read(key.fd, 1 << 16))
                        is_finished = not chunk
                    else:
                        try:
                            request = request[os.write(key.fd, request) :]
                        except BrokenPipeError:
                            request = b""
                        is_finished = not request
                    if is_finished:
                        selector.unregister(key.fd)
                if len(reply) + len(output) > MAX_OUTPUT_BYTES:
                    raise ProcessError(f"One call's output exceeded {MAX_OUTPUT_BYTES >> 20} MiB.")
                if time.monotonic() > deadline:
                    raise ProcessTimeoutError(
                        f"No verdict within `timeout={self.timeout:g}` seconds."
                    )
                if time.monotonic() > next_check:
                    self._check_usage()
                    next_check = time.monotonic() + POLL_INTERVAL_SECONDS

    def _get_exit_status(self) -> str | None:
        """Describe how the process ended, if it has. It is not reaped, so that `kill` is safe."""
        result = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if result is None:
            return None
        if result.si_code == os.CLD_EXITED:
            return f"exited with status {result.si_status}"
        return f"was killed by signal {result.si_status} ({signal.strsignal(result.si_status)})"

    def _check_usage(self) -> None:
        """Enforce the limits that the kernel has no per-process form of."""
        with suppress(OSError):  # /proc has a link for each thread, and two more
            if Path(f"/proc/{self._process.pid}/task").stat().st_nlink - 2 > MAX_THREADS:
                raise ProcessError(f"It started more than {MAX_THREADS} threads.")

        def reject_unreadable(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise ProcessError("It created a directory that cannot be read.")

        entry_count = byte_count = 0
        for parent, directories, files in self.directory.walk(on_error=reject_unreadable):
            entry_count += len(directories) + len(files)
            for name in files:
                with suppress(OSError):
                    byte_count += (parent / name).lstat().st_size
            if entry_count > MAX_DISK_ENTRIES or byte_count > MAX_DISK_BYTES:
                limits = f"{MAX_DISK_BYTES >> 20} MiB or {MAX_DISK_ENTRIES:,} files"
                raise ProcessError(f"It wrote more than {limits}.")


def _copy_files(submission: Submission, directory: Path) -> None:
    for relative_path in submission.files:
        (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(submission.root / relative_path, directory / relative_path)
        except OSError as error:
            if relative_path.suffix == ".py":
                raise ProcessError(f"Cannot copy {relative_path}: {error.strerror}.") from None


class Supervisor:
    """Starts processes from any thread. When its `with` block ends, none of them remains."""

    def __init__(self, timeout: float, use_sandbox: bool = True) -> None:
        if use_sandbox and not is_sandbox_supported():
            raise InputError(
                "this system has no sandbox, which needs Linux 5.13 with Landlock and seccomp. "
                "`no_sandbox=True` runs submissions with access to your files and the network"
            )
        self.timeout, self.use_sandbox = timeout, use_sandbox
        self._processes: set[SubmissionProcess] = set()
        self._condition = threading.Condition()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._condition:
            self._is_closed = True
            for process in self._processes:
                process.kill()
            self._condition.wait_for(lambda: not self._processes)

    @contextmanager
    def open_process(self, submission: Submission) -> Iterator[SubmissionProcess]:
        with self._condition:
            if self._is_closed:
                raise Cancelled
            process = SubmissionProcess(submission, self.timeout, self.use_sandbox)
            self._processes.add(process)
        try:
            yield process
        finally:
            with self._condition:
                self._processes.remove(process)
                self._condition.notify_all()
                process.close()
