"""Cooperative cancellation of long computations.

The caller wraps the computation in `cancellation_scope(token)`. Long loops call
`raise_if_cancelled()` about every 0.1 s, which does nothing outside a scope.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar

POLL_INTERVAL_SECONDS = 0.05


class Cancelled(BaseException):
    """The current token was set. Not an `Exception`, so that error handlers do not catch it."""


class CancellationToken(threading.Event):
    """An event that compiled code can poll: `set` also writes 1 to the one-byte `buffer`."""

    def __init__(self) -> None:
        super().__init__()
        self.buffer = bytearray(1)

    def set(self) -> None:
        # The event is set first: after a kernel returns early, `raise_if_cancelled` must raise.
        super().set()
        self.buffer[0] = 1


_current_token: ContextVar[CancellationToken | None] = ContextVar("token", default=None)


@contextmanager
def cancellation_scope(token: CancellationToken) -> Iterator[None]:
    """Make `raise_if_cancelled` raise `Cancelled` within this block once `token` is set."""
    with _current_token.set(token):
        yield


def get_current_token() -> CancellationToken:
    """Return the token of the enclosing scope, or a token that is never set."""
    return _current_token.get() or CancellationToken()


def raise_if_cancelled() -> None:
    token = _current_token.get()
    if token is not None and token.is_set():
        raise Cancelled


def start_daemon_thread[T](function: Callable[[], T], token: CancellationToken) -> Future[T]:
    """Call `function` on a new daemon thread, in the scope of `token`, and return its future.

    Process exit does not wait for the thread. If it is cancelled, the future's exception is a
    `Cancelled` without a traceback, whose frames would keep the computation's arrays alive.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            with cancellation_scope(token):
                future.set_result(function())
        except Cancelled:
            future.set_exception(Cancelled())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="stumpwork-background", daemon=True).start()
    return future


def run_in_daemon_thread[T](function: Callable[[], T]) -> T:
    """Return `function()`, or raise `Cancelled` without waiting for an uninterruptible call."""
    future = start_daemon_thread(function, get_current_token())
    while not wait([future], POLL_INTERVAL_SECONDS).done:
        raise_if_cancelled()
    return future.result()
