"""The thread pool: its size, error propagation, and the release of memory."""

import gc
import io
import os
import threading
import weakref

import numpy as np
import pytest
from joblib.externals.loky.backend import context as loky_context

from algos.errors import InputError
from algos.runtime.cancellation import (
    CancellationToken,
    Cancelled,
    cancellation_scope,
    get_current_token,
    raise_if_cancelled,
)
from algos.workers import Threads

TIMEOUT_SECONDS = 30
CGROUP_V1_PERIOD = {"cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("cgroup_files", "expected"),
    [
        ({}, 6),
        ({"cpu.max": "max 100000"}, 6),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "900000 100000"}, 6),
        ({"cpu/cpu.cfs_quota_us": "-1", **CGROUP_V1_PERIOD}, 6),
        ({"cpu/cpu.cfs_quota_us": "250000", **CGROUP_V1_PERIOD}, 3),
    ],
)
def test_threads_default_count_respects_affinity_and_quota(cgroup_files, expected, monkeypatch):
    files = {f"/sys/fs/cgroup/{name}": text for name, text in cgroup_files.items()}
    with monkeypatch.context() as patch:
        patch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
        patch.setattr(os, "cpu_count", lambda: 16)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
        patch.setattr(os.path, "exists", files.__contains__)
        patch.setattr(loky_context, "open", lambda path: io.StringIO(files[path]), raising=False)
        actual = Threads().count
    assert actual == expected


@pytest.mark.parametrize("count", [0, -1, 2.5, "2", True])
def test_threads_rejects_an_invalid_count(count):
    with pytest.raises(InputError, match="count must be an integer from 1"):
        Threads(count)


def test_task_error_propagates_and_cancels_other_tasks():
    started, stopped = threading.Event(), threading.Event()

    def run_job(_, job):
        if job == "fail":
            started.wait()
            raise ValueError(job)
        started.set()
        try:
            while not stopped.wait(0.01):
                raise_if_cancelled()
        finally:
            stopped.set()

    with pytest.raises(ValueError, match="fail"):
        list(Threads(2).completed(run_job, None, ["fail", "loop"]))
    assert stopped.wait(TIMEOUT_SECONDS)


@pytest.fixture
def gc_disabled():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("outcome", ["cancelled", "failed", "closed"])
def test_interrupted_run_frees_arrays_without_garbage_collection(gc_disabled, outcome):
    caller_token, barrier = CancellationToken(), threading.Barrier(3)
    references, threads = [], []

    def run_job(_, job):
        workspace = np.zeros(10)
        references.append(weakref.ref(workspace))
        threads.append(threading.current_thread())
        barrier.wait(TIMEOUT_SECONDS)
        if job == 0 and outcome == "failed":
            raise ValueError(job)
        if job == 0 and outcome == "closed":
            return workspace
        if job == 0:
            caller_token.set()
        get_current_token().wait(TIMEOUT_SECONDS)
        if job != 1:
            raise_if_cancelled()
        return workspace  # a result that is never consumed

    results = Threads(3).completed(run_job, None, range(3))
    if outcome == "closed":
        next(results)
        results.close()
    else:
        try:
            with cancellation_scope(caller_token):
                next(results)
        except Cancelled, ValueError:  # `pytest.raises` would keep the traceback alive
            pass
    for thread in threads:
        thread.join(TIMEOUT_SECONDS)
    assert [reference() is None for reference in references] == [True] * 3
