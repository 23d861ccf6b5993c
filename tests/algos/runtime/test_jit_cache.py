"""Which cache entries are loaded, and which source files invalidate them."""

import hashlib
import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher

import algos
from algos.runtime.jit_cache import _read_verified_payload, find_kernel_sources


@pytest.fixture
def entry(tmp_path):
    path = tmp_path / "entry.nbc"
    path.write_bytes(hashlib.sha256(b"code").digest() + b"code")
    path.chmod(0o644)
    return path


def test_cache_key_covers_every_module_with_a_kernel():
    modules = map(
        importlib.import_module, (m.name for m in pkgutil.walk_packages(algos.__path__, "algos."))
    )
    kernels = [v for module in modules for v in vars(module).values() if isinstance(v, Dispatcher)]
    assert kernels
    assert {Path(k.py_func.__code__.co_filename) for k in kernels} <= set(find_kernel_sources())


@pytest.mark.parametrize(("mode", "payload"), [(0o644, b"code"), (0o664, None), (0o646, None)])
def test_entry_that_others_can_write_is_ignored(entry, mode, payload):
    entry.chmod(mode)
    assert _read_verified_payload(entry) == payload


def test_entry_of_another_owner_is_ignored(entry, monkeypatch):
    status = list(entry.stat())
    status[4] = max(os.getuid(), Path(algos.__file__).stat().st_uid) + 1  # st_uid
    monkeypatch.setattr(os, "fstat", lambda _: os.stat_result(status))
    assert _read_verified_payload(entry) is None


def test_kernels_run_when_the_environment_disables_jit():
    program = "from algos.adaboost import *; print(fit_adaboost([[0], [1]], [0, 1]).predict([[1]]))"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.strip() == "[1]"
