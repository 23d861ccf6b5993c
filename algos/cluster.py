"""The `Workers` backend that runs tasks on a Dask cluster."""

import hashlib
import io
import logging
import pickle
import pkgutil
import re
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from importlib import metadata
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self

import numpy as np
lazy import dask.config
lazy import distributed

from algos.errors import InputError
from algos.runtime.cancellation import (
    POLL_INTERVAL_SECONDS,
    CancellationToken,
    Cancelled,
    start_daemon_thread,
)
from algos.workers import iter_completed, run_task

CONNECT_TIMEOUT_SECONDS = 4
SECURE_SCHEMES = ("tls", "inproc")

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[\da-fA-F:.]+)\]|(?P<host>[\w.-]+))(?::\d+)?")


class ClusterError(InputError):
    """The cluster is unusable. Handlers of a task's own `ValueError`s must re-raise this."""


def _compute_source_version() -> tuple[str, str]:
    """Return the package version, for messages, and a hash of the source of `algos`."""
    root, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(root.rglob("[a-z_]*.py")):
        digest.update(f"{path.relative_to(root)}\0{path.read_text('utf-8')}\0".encode())
    versions = (package.version for package in metadata.distributions(name="stumpwork"))
    return next(versions, "unknown"), digest.hexdigest()[:12]


# Computed at import, so that a worker that outlives an upgrade reports the code that it loaded.
SOURCE_VERSION = _compute_source_version()


class Cluster:
    """A Dask client that connects on first use. TLS certificates come from Dask's configuration.

    Raises `InputError` if `address` is neither TLS nor loopback, unless `insecure` is set: Dask
    exchanges pickles, so an unauthenticated peer can read the data and execute code.
    """

    def __init__(self, address: str, *, insecure: bool = False) -> None:
        if not isinstance(address, str):
            raise InputError(f"address must be a string; got {address!r}", "address")
        if find_spec("distributed") is None:
            raise ClusterError("a Dask scheduler requires the cluster extra: install '.[cluster]'")
        if "://" not in address:
            address = f"{dask.config.get('distributed.comm.default-scheme', 'tcp')}://{address}"
        scheme, _, location = address.rpartition("://")  # as Dask splits it
        if not (insecure or scheme in SECURE_SCHEMES or _is_loopback(location)):
            raise InputError(
                f"the connection to {address} would be neither encrypted nor authenticated. "
                "Use a tls:// or loopback address, or pass `insecure=True` on a trusted network."
            )
        self.address = address
        self._client: Any = None
        self._array_futures: dict[int, Any] = {}  # by the id() of each uploaded array still alive
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client is not None:
            self._client.close()

    def completed[Shared, Job, Value](
        self, task: Callable[[Shared, Job], Value], shared: Shared, jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Value]]:
        with self._lock:
            client = self._ensure_connected()
        futures: dict[Any, Job] = {}
        try:
            with self._lock:
                payload, arrays = self._upload_shared(client, shared)
            for job in jobs:
                arguments = (SOURCE_VERSION, task, payload, arrays, job)
                futures[client.submit(_run_remote_job, *arguments, pure=False)] = job
            yield from iter_completed(futures)
        except Exception as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise ClusterError(f"lost the scheduler at {self.address}") from None
            if isinstance(error, ImportError | OSError | distributed.KilledWorker):
                raise ClusterError(f"the cluster at {self.address} failed: {error}") from None
            raise
        finally:
            for future in futures:
                future.release()

    def _ensure_connected(self) -> Any:
        """Return a running client, replacing one that has lost its scheduler."""
        if self._client is not None and self._client.status == "running":
            return self._client
        self.__exit__()
        # Allocated before it is initialised, so that it can be closed if connecting fails: a
        # half-open client that the garbage collector finalises can deadlock the next client.
        client = distributed.Client.__new__(distributed.Client)
        _silence_dask()
        with ExitStack() as on_failure:
            on_failure.callback(client.close)
            try:
                client.__init__(self.address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
                client.wait_for_workers(1, CONNECT_TIMEOUT_SECONDS)
                versions = _fetch_source_versions(client)
            except distributed.exceptions.WorkerStartTimeoutError:
                raise ClusterError(f"the scheduler at {self.address} has no workers") from None
            except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
                cause = _describe_connection_error(error)
                raise ClusterError(f"cannot reach a scheduler at {self.address}: {cause}") from None
            for process, version in versions.items():
                _check_source_version(process, version, SOURCE_VERSION)
            on_failure.pop_all()
        self._client, self._array_futures = client, {}
        return client

    def _upload_shared(self, client: Any, shared: object) -> tuple[Any, list[Any]]:
        """Return futures of the pickle of `shared` and of its arrays, each uploaded only once.

        They are tasks, not scattered data, so that the scheduler can restore a dead worker's copy.
        """
        array_futures, arrays = self._array_futures, []

        def upload_array(value: object) -> int | None:
            if not isinstance(value, np.ndarray):
                return None
            if id(value) not in array_futures:
                pickled = pickle.dumps(value, protocol=5)
                array_futures[id(value)] = client.submit(pickle.loads, pickled, pure=False)
                weakref.finalize(value, array_futures.pop, id(value))
            arrays.append(array_futures[id(value)])
            return len(arrays) - 1

        pickler = pickle.Pickler(payload := io.BytesIO())
        pickler.persistent_id = upload_array  # type: ignore[method-assign]
        pickler.dump(shared)
        return client.submit(bytes, payload.getvalue(), pure=False), arrays


def _is_loopback(location: str) -> bool:
    """Return whether `host[:port]` is localhost or a loopback IP address, without a DNS lookup."""
    match = _HOST_AND_PORT.fullmatch(location)
    host = (match["ipv6"] or match["host"]) if match else ""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _silence_dask() -> None:
    """Disable Dask's logging. Call after importing `distributed`, which sets these levels."""
    for name in ("distributed", "distributed.client", "distributed.gc", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", "Sending large graph")


def _describe_connection_error(error: BaseException) -> str:
    if isinstance(error, TypeError):
        return "Dask's configuration names no TLS certificate"
    if error.__cause__:
        return _describe_connection_error(error.__cause__)
    return str(error) or "the connection timed out"


def _fetch_source_versions(client: Any) -> dict[str, object]:
    """Return each process's `SOURCE_VERSION`, or the exception from looking it up.

    The remote call is from the standard library, so it runs whatever the process has installed.
    """
    name = f"{__name__}:SOURCE_VERSION"
    by_address = client.run(pkgutil.resolve_name, name, on_error="return")
    versions = {f"the worker at {address}": version for address, version in by_address.items()}
    try:
        versions["the scheduler"] = client.run_on_scheduler(pkgutil.resolve_name, name)
    except (AttributeError, ImportError) as error:
        versions["the scheduler"] = error
    return versions


def _check_source_version(process: str, actual: object, expected: tuple[str, str]) -> None:
    match actual:
        case (_, source_hash) if source_hash == expected[1]:
            return
        case (version, source_hash):
            installed = f"stumpwork {version} (source {source_hash})"
        case AttributeError() | ImportError():
            installed = "an older stumpwork or none"
        case _:
            raise ClusterError(f"cannot get the stumpwork version of {process}: {actual}")
    raise ClusterError(
        f"{process} has {installed}, but this client has stumpwork {expected[0]} "
        f"(source {expected[1]}). Install the same version there and restart it."
    )


def _run_remote_job[Job, Value](
    client_version: tuple[str, str],
    task: Callable[[Any, Job], Value],
    payload: bytes,
    arrays: list[Any],
    job: Job,
) -> Value:
    """Run one job on a Dask worker, cancelling it if the client releases its future."""
    worker, token = distributed.get_worker(), CancellationToken()
    # This worker may have joined after the client connected.
    _check_source_version(f"the worker at {worker.address}", SOURCE_VERSION, client_version)
    task_state = worker.state.tasks[worker.get_current_task()]

    def forward_cancellation() -> None:
        while not token.wait(POLL_INTERVAL_SECONDS):
            if task_state.state == "cancelled":
                token.set()

    unpickler = pickle.Unpickler(io.BytesIO(payload))
    unpickler.persistent_load = arrays.__getitem__  # type: ignore[method-assign]
    start_daemon_thread(forward_cancellation, token)
    try:
        return run_task(task, unpickler.load(), job, token)
    except Cancelled:
        raise CancelledError from None
    finally:
        token.set()
