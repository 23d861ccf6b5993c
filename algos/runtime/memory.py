"""How much more memory this process can use."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

lazy import psutil  # type: ignore[import-untyped]

CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller name, which is empty in cgroup v2: the limit, the usage and its reclaimable part.
CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def get_available_memory() -> int:
    """Return the bytes left under the tightest of physical memory, cgroups and resource limits."""
    physical = int(psutil.virtual_memory().available)
    return max(0, min([physical, *_iter_cgroup_headroom(), *_iter_rlimit_headroom()]))


def _iter_cgroup_headroom() -> Iterator[int]:
    for line in CGROUP_MEMBERSHIP.read_text().splitlines() if CGROUP_MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in CGROUP_FILES:
            continue
        limit_name, usage_name, cache_key = CGROUP_FILES[controller]
        group = Path(path.lstrip("/"))
        for directory in (CGROUP_ROOT / controller / each for each in (group, *group.parents)):
            # A group without a limit has no such file, or the limit "max".
            with contextlib.suppress(OSError, ValueError):
                limit = int((directory / limit_name).read_text())
                usage = int((directory / usage_name).read_text())
                lines = (directory / "memory.stat").read_text().splitlines()
                yield limit - usage + int(dict(map(str.split, lines)).get(cache_key, 0))


def _iter_rlimit_headroom() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        usage = process.memory_info()
        for resource, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - used
