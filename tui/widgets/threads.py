"""Running blocking calls and slow imports off the UI thread.

A Textual worker whose arguments hold results needs an explicit `description`. The default is the
`repr` of the arguments, which formats every array on the UI thread.
"""

import asyncio
import threading
from collections.abc import Callable

from algos.runtime.cancellation import CancellationToken, start_daemon_thread

# Held around slow imports: two threads in one import cycle can see partially initialized modules.
IMPORT_LOCK = threading.Lock()


async def run_in_thread[T](function: Callable[[], T]) -> T:
    """Await `function()` on a new thread, so that it never queues behind abandoned work.

    Cancelling the awaiting task, as a newer worker in an exclusive group does, sets the thread's
    cancellation token. Only the task updates widgets, so an abandoned thread cannot.
    """
    token = CancellationToken()
    try:
        return await asyncio.wrap_future(start_daemon_thread(function, token))
    finally:
        token.set()
