"""The interface for running independent tasks, such as folds, and its thread-pool backend."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from queue import Empty, SimpleQueue
from typing import Protocol

lazy import joblib

from algos.runtime.cancellation import (
    POLL_INTERVAL_SECONDS,
    CancellationToken,
    Cancelled,
    cancellation_scope,
    raise_if_cancelled,
)
from algos.validation import validate_integer

MAX_THREADS = 1_000_000  # a pool starts no more threads than it has jobs


class Workers(Protocol):
    def completed[Shared, Job, Value](
        self, task: Callable[[Shared, Job], Value], shared: Shared, jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Value]]:
        """Run `task(shared, job)` for every job, and yield `(job, value)` in completion order.

        `task` must be picklable, such as a module-level function. If the caller is cancelled or
        closes the iterator, running tasks stop at their next `raise_if_cancelled()`.
        """
        ...


class Threads:
    """A pool of `count` threads, by default one per available CPU.

    The compiled kernels release the GIL, so the threads run in parallel.
    """

    def __init__(self, count: int | None = None) -> None:
        if count is not None:
            self.count = validate_integer("count", count, 1, MAX_THREADS)

    @cached_property
    def count(self) -> int:
        # Deferred, so that joblib is imported neither at startup nor by a run without tasks.
        return get_available_cpu_count()

    def completed[Shared, Job, Value](
        self, task: Callable[[Shared, Job], Value], shared: Shared, jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Value]]:
        token = CancellationToken()
        pool = ThreadPoolExecutor(self.count, thread_name_prefix="stumpwork")
        futures: dict[Future[Value], Job] = {}
        try:
            for job in jobs:
                futures[pool.submit(run_task, task, shared, job, token)] = job
            yield from iter_completed(futures)
        finally:
            futures.clear()  # the caller's traceback keeps this frame alive
            token.set()
            pool.shutdown(wait=False, cancel_futures=True)


def run_task[Shared, Job, Value](
    task: Callable[[Shared, Job], Value], shared: Shared, job: Job, token: CancellationToken
) -> Value:
    """Return `task(shared, job)`, computed in the scope of `token`."""
    try:
        with cancellation_scope(token):
            return task(shared, job)
    except Cancelled:
        pass
    # A new exception, raised outside the handler, does not refer to the task's frames and arrays.
    raise Cancelled


def iter_completed[Job, Value](futures: dict[Future[Value], Job]) -> Iterator[tuple[Job, Value]]:
    """Yield `(job, result)` in completion order, checking for cancellation while waiting.

    Removes each future from `futures` as it completes. None becomes part of a reference cycle, so
    results and tracebacks are freed without the garbage collector, which arrays do not trigger.
    """
    completed_indices: SimpleQueue[int] = SimpleQueue()
    pending = dict(enumerate(futures))

    def enqueue_index(index: int, _future: object) -> None:
        completed_indices.put(index)

    for index in pending:
        pending[index].add_done_callback(partial(enqueue_index, index))
    try:
        while pending:
            raise_if_cancelled()
            try:
                index = completed_indices.get(timeout=POLL_INTERVAL_SECONDS)
            except Empty:
                continue
            # No local variable holds the future: its exception's traceback includes this frame.
            yield futures.pop(pending[index]), pending.pop(index).result()
    finally:
        pending.clear()


def get_available_cpu_count() -> int:
    """Return the number of CPUs allowed by the affinity mask and the cgroup v1 or v2 quota."""
    return int(joblib.cpu_count())
