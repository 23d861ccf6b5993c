"""A real Dask cluster on loopback, set up and started by the commands in docs/clusters.md."""

import gc
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import dask
import distributed
import numpy as np
import pytest
import yaml

from algos import cluster
from algos.cluster import Cluster, ClusterError
from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from tui import cli

pytestmark = pytest.mark.xdist_group("cluster")

ROOT = Path(__file__).parents[2]
SETUP_SCRIPT, START_COMMANDS = re.findall(
    r"```bash\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.S
)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def configure_tls(home):
    subprocess.run(["bash", "-ec", SETUP_SCRIPT], env={**os.environ, "HOME": str(home)}, check=True)
    return yaml.safe_load((home / ".config/dask/tls.yaml").read_text())


def merge_comm_settings(settings):
    comm = dask.config.merge(dask.config.get("distributed.comm"), settings["distributed"]["comm"])
    return {"distributed.comm": comm}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_dask_process(stack, command, home, source_root=ROOT):
    """Start a scheduler or worker that imports from `source_root` and is killed with `stack`."""
    arguments = [sys.executable, "-m", *shlex.split(command), "--dashboard-address=127.0.0.1:0"]
    environment = os.environ | {"HOME": str(home), "PYTHONPATH": f"{source_root}:{ROOT}"}
    process = subprocess.Popen(arguments, cwd=home, env=environment, stderr=subprocess.DEVNULL)
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


@pytest.fixture
def tcp_cluster(tmp_path):
    """A loopback scheduler without TLS or workers, for one test to modify or kill."""
    port = find_free_port()
    address = f"tcp://127.0.0.1:{port}"
    settings = {"distributed.comm.require-encryption": False}
    with ExitStack() as stack, dask.config.set(settings):
        command = f"dask scheduler --host 127.0.0.1 --port {port} --no-dashboard"
        scheduler = start_dask_process(stack, command, tmp_path)
        client = stack.enter_context(distributed.Client(address, timeout=60, set_as_default=False))

        def add_worker(source_root=ROOT):
            worker_count = len(client.nthreads())
            command = f"dask worker {address} --host 127.0.0.1 --nthreads 1 --no-nanny"
            process = start_dask_process(stack, command, tmp_path, source_root)
            client.wait_for_workers(worker_count + 1, 60)
            return process

        yield SimpleNamespace(
            address=address, client=client, scheduler=scheduler, add_worker=add_worker
        )


@pytest.fixture
def mock_connect(monkeypatch):
    """Replace Dask's client by one that fails to connect, and forbid name resolution."""
    connect = Mock(side_effect=OSError("mock client"))

    class MockClient:
        __init__ = connect
        close = Mock()

    monkeypatch.setattr(distributed, "Client", MockClient)
    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, Mock(side_effect=AssertionError("DNS lookup")))
    return connect


@pytest.fixture(scope="module")
def tls_cluster(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("home"), find_free_port()
    settings = configure_tls(home)
    commands = START_COMMANDS.replace("lab1", "127.0.0.1").replace("8786", str(port)).splitlines()
    with ExitStack() as stack, dask.config.set(merge_comm_settings(settings)):
        for command in (commands[0], *[commands[1] + " --nthreads 1 --no-nanny"] * 3):
            start_dask_process(stack, command, home)
        address = f"tls://127.0.0.1:{port}"
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(3, 60)
            yield SimpleNamespace(address=address, client=client)


def record_pid_and_wait(shared, job):
    directory, numbers = shared
    (directory / f"{job}-{os.getpid()}").touch()
    try:
        while job > 0 and not (directory / "resume").exists():
            raise_if_cancelled()
            time.sleep(0.01)
    finally:
        (directory / f"ended-{job}").touch()
    return numbers[job]


def get_array_identity(numbers, job):
    return os.getpid(), id(numbers[0])


@pytest.mark.parametrize(
    "command_line",
    ["adaboost -k 3", "forest -M 1,5 -k 3", "logistic -T 3 -k 2", "combine data/boston.csv"],
)
def test_cluster_output_equals_thread_output(tls_cluster, command_line, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    arguments = [*command_line.split(), "--format", "json"]
    assert cli.run(arguments) == 0
    expected = capsys.readouterr().out
    executed_counts = tls_cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert cli.run([*arguments, "--scheduler", tls_cluster.address]) == 0
    assert capsys.readouterr().out == expected
    assert (
        tls_cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
        != executed_counts
    )


def test_array_is_uploaded_once_and_released_when_collected(tls_cluster):
    numbers = np.arange(1000)
    with Cluster(tls_cluster.address) as workers:
        copies = {
            copy
            for run in range(2)
            for _, copy in workers.completed(get_array_identity, (numbers, run), range(12))
        }
        assert len(copies) == len(dict(copies))
        wait_until(lambda: len(tls_cluster.client.who_has()) == 1)
        del numbers
        gc.collect()
        wait_until(lambda: not tls_cluster.client.who_has())


def test_results_stream_and_closing_the_iterator_cancels_tasks(tls_cluster, tmp_path):
    with Cluster(tls_cluster.address) as workers:
        shared = tmp_path, np.arange(2) + 10
        with closing(workers.completed(record_pid_and_wait, shared, [0, 1])) as results:
            assert next(results) == (0, 10)
            wait_until(lambda: any(tmp_path.glob("1-*")))
            assert not (tmp_path / "ended-1").exists()
        wait_until((tmp_path / "ended-1").exists)


def test_job_of_a_killed_worker_is_retried(tls_cluster, tmp_path):
    with Cluster(tls_cluster.address) as workers:
        results = workers.completed(record_pid_and_wait, (tmp_path, np.arange(2) + 10), [0, 1])
        assert next(results) == (0, 10)
        wait_until(lambda: any(tmp_path.glob("1-*")))
        (started,) = tmp_path.glob("1-*")
        os.kill(int(started.name[2:]), signal.SIGKILL)
        (tmp_path / "resume").touch()
        assert list(results) == [(1, 11)]
    assert len(list(tmp_path.glob("1-*"))) == 2


@pytest.mark.parametrize("credentials", ["another key", "no key", "no encryption"])
def test_tls_scheduler_rejects_clients_without_the_key(
    tls_cluster, credentials, tmp_path, monkeypatch
):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 0.5)
    address, client = tls_cluster.address, {"cert": None, "key": None}
    if credentials == "another key":
        client = configure_tls(tmp_path)["distributed"]["comm"]["tls"]["client"]
    if credentials == "no encryption":
        address = address.replace("tls", "tcp")
    settings = {"distributed.comm.tls.client": client, "distributed.comm.require-encryption": False}
    with dask.config.set(settings), pytest.raises(InputError, match="cannot reach a scheduler"):
        next(Cluster(address).completed(get_array_identity, [0], [0]))


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:{}", "tls://127.0.0.1:{}", "unknown://127.0.0.1:{}"]
)
def test_unreachable_scheduler_prints_one_message(address, capfd, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 0.2)
    assert cli.run(["adaboost", "--scheduler", address.format(find_free_port())]) == 2
    output, stderr = capfd.readouterr()
    assert output == ""
    assert re.fullmatch("stumpwork: cannot reach a scheduler at [^<]*\n", stderr)


@pytest.mark.parametrize(
    "address",
    [
        "tcp://192.0.2.1:8786",
        "tcp://[2001:db8::1]:8786",
        "tcp://scheduler.invalid:8786",
        "tcp://localhost.invalid:8786",
        "tcp://127.0.0.1.invalid:8786",
        "ws://scheduler.invalid:8786",
        "scheduler.invalid:8786",
    ],
)
def test_remote_address_without_tls_is_rejected_before_connecting(address, mock_connect, capsys):
    with dask.config.set({"distributed.comm.default-scheme": "tcp"}):
        with pytest.raises(InputError, match="insecure=True"):
            Cluster(address)
        assert cli.run(["adaboost", "--scheduler", address]) == 2
    assert "or pass --insecure on" in capsys.readouterr().err
    mock_connect.assert_not_called()


@pytest.mark.parametrize(
    "arguments",
    [
        "tcp://localhost:8786",
        "tcp://127.0.0.2:8786",
        "tcp://[::1]:8786",
        "tls://scheduler.invalid:8786",
        "scheduler.invalid:8786",
        "tcp://scheduler.invalid:8786 --insecure",
    ],
)
def test_loopback_tls_or_insecure_address_reaches_the_client(arguments, mock_connect, capsys):
    with dask.config.set({"distributed.comm.default-scheme": "tls"}):
        assert cli.run(["adaboost", "--scheduler", *arguments.split()]) == 2
    assert "mock client" in capsys.readouterr().err
    mock_connect.assert_called_once()


def test_scheduler_without_workers_is_reported(tcp_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 1)
    with pytest.raises(ClusterError, match="has no workers"):
        next(Cluster(tcp_cluster.address).completed(get_array_identity, [0], [0]))


@pytest.fixture
def modified_source_root(tmp_path):
    root = tmp_path / "modified"
    shutil.copytree(ROOT / "algos", root / "algos", ignore=shutil.ignore_patterns("__pycache__"))
    with (root / "algos/limits.py").open("a") as file:
        file.write("MAX_DEPTH = 3\n")
    return root


def test_worker_with_different_source_is_rejected(tcp_cluster, modified_source_root):
    version, source_hash = cluster.SOURCE_VERSION
    expected = (
        rf"the worker at \S+ has stumpwork {version} \(source (?!{source_hash})\w+\), "
        rf"but this client has stumpwork {version} \(source {source_hash}\)"
    )
    matching_worker = tcp_cluster.add_worker()
    with Cluster(tcp_cluster.address) as connected_earlier:
        assert len(list(connected_earlier.completed(get_array_identity, [0], [0]))) == 1
        tcp_cluster.add_worker(modified_source_root)
        with pytest.raises(ClusterError, match=expected):
            next(Cluster(tcp_cluster.address).completed(get_array_identity, [0], [0]))
        matching_worker.kill()
        with pytest.raises(ClusterError, match=expected):
            next(connected_earlier.completed(get_array_identity, [0], [0]))


def test_worker_without_a_source_version_is_rejected(tcp_cluster, modified_source_root):
    (modified_source_root / "algos/cluster.py").write_text("")
    tcp_cluster.add_worker(modified_source_root)
    with pytest.raises(ClusterError, match="has an older stumpwork or none"):
        next(Cluster(tcp_cluster.address).completed(get_array_identity, [0], [0]))


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_scheduler_exit_during_a_run_prints_one_message(tcp_cluster, signal_number):
    tcp_cluster.add_worker()
    arguments = f"-m tui forest --trees 10000 --depth 12 --scheduler {tcp_cluster.address}"
    process = subprocess.Popen(
        [sys.executable, *arguments.split()],
        env=os.environ | {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "False"},
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        wait_until(lambda: "run_remote_job" in str(tcp_cluster.client.processing()))
        tcp_cluster.client.close()
        tcp_cluster.scheduler.send_signal(signal_number)
        stderr = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert stderr == f"stumpwork: lost the scheduler at {tcp_cluster.address}\n"
    assert process.returncode == 2
