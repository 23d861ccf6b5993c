"""Irreversible limits on the current process: resources, Landlock rules and a seccomp filter."""

import ctypes
import errno
import fcntl
import os
import resource
import signal
import sys
import sysconfig
import termios
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

lazy import landlockpy
lazy import seccompy

MAX_MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 32 << 20
MAX_OPEN_FILES = 128
PR_SET_PDEATHSIG = 1
CLONE_THREAD = 0x10000
SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/dev/urandom"),
)
# With these, a submission could compute the expected results or pass them off as its own.
OWN_PACKAGES = ("algos", "tui", "stumpwork_data")
# Each acts on the process itself, on its descriptors, or on paths that Landlock controls.
ALLOWED_SYSCALLS = """
    access arch_prctl brk chdir clock_getres clock_gettime clock_nanosleep close close_range
    copy_file_range dup dup2 dup3 epoll_create1 epoll_ctl epoll_pwait epoll_wait exit exit_group
    faccessat faccessat2 fadvise64 fchdir fdatasync fstat fstatfs fsync ftruncate futex getcpu
    getcwd getdents64 getegid geteuid getgid getitimer getpid getppid getrandom getrlimit getrusage
    gettid gettimeofday getuid lseek lstat madvise mkdir mkdirat mmap mprotect mremap munmap
    nanosleep newfstatat pause pipe pipe2 poll ppoll pread64 pselect6 pwrite64 read readlink
    readlinkat readv rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction
    rt_sigprocmask rt_sigreturn sched_getaffinity sched_yield select sendfile set_robust_list
    setitimer sigaltstack stat statx sysinfo time times umask uname unlink unlinkat write writev
"""
# Other calls fail with ENOSYS, on which the C library falls back, as from clone3 to clone.
DENIED_SYSCALLS = "clone fork vfork execve socket socketpair kill tgkill open openat prlimit64"


def is_sandbox_supported() -> bool:
    return sys.platform == "linux" and landlockpy.supported() and seccompy.supported()


def limit_resources() -> None:
    """Limit memory and files, and on Linux have the kernel kill this process with its parent."""
    limits = {
        resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }
    if sys.platform == "linux":
        limits[resource.RLIMIT_AS] = MAX_MEMORY_BYTES
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    for kind, limit in limits.items():
        hard_limit = resource.getrlimit(kind)[1]
        if hard_limit == resource.RLIM_INFINITY or limit < hard_limit:
            resource.setrlimit(kind, (limit, limit))


def enter_sandbox(writable_directory: Path, site_directories: Sequence[str]) -> None:
    """Confine this process, which must have a single thread. Raises if any step fails."""
    syscall_filter = _create_syscall_filter()
    access = landlockpy.AccessFS
    with landlockpy.Ruleset() as ruleset:
        for directory in filter(os.path.isdir, site_directories):
            ruleset.allow_path(directory, access.READ_DIR)
        for path in _iter_readable_paths([Path(name).resolve() for name in site_directories]):
            ruleset.allow_path(path, access.READ_FILE | (access.READ_DIR * path.is_dir()))
        ruleset.allow_path(os.devnull, access.READ_FILE | access.WRITE_FILE)
        ruleset.allow_path(
            writable_directory,
            access.READ_FILE
            | access.READ_DIR
            | access.WRITE_FILE
            | access.TRUNCATE
            | access.MAKE_REG
            | access.MAKE_DIR
            | access.REMOVE_FILE
            | access.REMOVE_DIR
            | access.REFER,
        )
        ruleset.restrict()
    syscall_filter.load()


def _iter_readable_paths(site_directories: list[Path]) -> Iterator[Path]:
    """Yield the Python installation and the system's libraries, without `OWN_PACKAGES`."""
    excluded = [directory / name for directory in site_directories for name in OWN_PACKAGES]
    excluded = [path for path in excluded if path.exists()]

    def iter_subtrees(path: Path) -> Iterator[Path]:
        if any(path in excluded_path.parents for excluded_path in excluded):
            for child in path.iterdir():
                if not child.is_symlink():
                    yield from iter_subtrees(child)
        elif path.exists() and path not in excluded:
            yield path

    libraries = (sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib")
    for root in (*map(Path, (*SYSTEM_PATHS, *libraries)), *site_directories):
        yield from iter_subtrees(root.resolve())


def _create_syscall_filter() -> seccompy.Filter:
    """Return an allowlist. Landlock does not cover new processes, all sockets, or file modes."""
    result = seccompy.Filter(default=seccompy.Action.ERRNO | errno.ENOSYS)

    def match_bits(index: int, mask: int, value: int) -> list[seccompy.ArgCmp]:
        return [seccompy.ArgCmp(index, seccompy.CmpOp.MASKED_EQ, value, mask=mask)]

    commands = (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC)
    requests = (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO)
    allowed: list[tuple[str, dict[int, int] | list[seccompy.ArgCmp] | None]] = [
        *((name, None) for name in ALLOWED_SYSCALLS.split()),
        ("clone", match_bits(0, CLONE_THREAD, CLONE_THREAD)),
        ("prlimit64", {0: 0, 2: 0}),  # reading this process's limits
        *((name, {0: os.getpid()}) for name in ("kill", "tgkill")),
        *(("fcntl", {1: command}) for command in commands),
        *(("ioctl", {1: request}) for request in requests),
        # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that is only readable.
        *(
            (name, match_bits(index, *bits))
            for name, index in (("open", 1), ("openat", 2))
            for bits in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR))
        ),
    ]
    for name, arguments in allowed:
        with suppress(ValueError):  # this architecture lacks the call
            result.allow(name, args=arguments)
    for name in DENIED_SYSCALLS.split():
        with suppress(ValueError):
            result.errno(name, errno.EPERM)
    return result
