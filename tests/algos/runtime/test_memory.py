import resource
import sys

import psutil
import pytest

from algos.runtime import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")


@pytest.mark.parametrize(("controller", "no_limit"), [("", "max"), ("memory", 2**63 - 4096)])
def test_available_memory_honours_a_parent_cgroup(tmp_path, monkeypatch, controller, no_limit):
    limit_name, usage_name, cache_key = memory.CGROUP_FILES[controller]
    for path, limit in (("job", 5000), ("job/step", no_limit)):
        directory = tmp_path / controller / path
        directory.mkdir(parents=True)
        (directory / limit_name).write_text(f"{limit}\n")
        (directory / usage_name).write_text("3000\n")
        (directory / "memory.stat").write_text(f"anon 2500\n{cache_key} 400\n")
    (tmp_path / "cgroup").write_text(f"3:cpu,cpuacct:/other\n0:{controller}:/job/step\n")
    monkeypatch.setattr(memory, "CGROUP_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    assert memory.get_available_memory() == 2400


def test_available_memory_honours_the_address_space_limit():
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8, limits[1]))
    try:
        available = memory.get_available_memory()
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert available == pytest.approx(10**8, rel=0.05)
