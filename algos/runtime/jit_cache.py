"""The disk cache of compiled kernels."""

import contextlib
import hashlib
import os
import pickle
import stat
import sys
import uuid
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

CHECKSUM_SIZE = hashlib.sha256().digest_size


class ChecksummedCache(FunctionCache):  # type: ignore[misc]
    """A cache in which any failure costs a recompilation and nothing else.

    Numba's own cache misses edits to callees in other files, and raises on a full disk or a corrupt
    file. Here each entry is one file with a checksum, named by a hash of all that it depends on.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        payload = _read_verified_payload(self._get_entry_path(signature, context.codegen()))
        return self._impl.rebuild(context, pickle.loads(payload)) if payload else None

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._get_entry_path(signature, result.codegen)
        payload = dumps(self._impl.reduce(result))
        temporary_path = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            try:
                temporary_path.touch(0o644, exist_ok=False)
                temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)

    def has_entry(self) -> bool:
        paths = Path(self.cache_path).glob(f"{self._get_prefix()}-*.nbc")
        return any(map(_read_verified_payload, paths))

    def _get_prefix(self) -> str:
        source = Path(self._py_func.__code__.co_filename).read_bytes()
        digest = hashlib.sha256(_hash_environment() + source).hexdigest()
        return f"{self._py_func.__name__}-{digest[:16]}"

    def _get_entry_path(self, signature: Any, codegen: Any) -> Path:
        # Machines with different processors may share a home directory.
        variant = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode())
        return Path(self.cache_path, f"{self._get_prefix()}-{variant.hexdigest()[:16]}.nbc")


def _read_verified_payload(path: Path) -> bytes | None:
    """Return an entry's payload, unless it is corrupt or another user could have written it."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            # An entry is a pickle of machine code, so whoever writes it controls this process.
            trusted_owners = os.getuid(), Path(__file__).stat().st_uid
            if status.st_uid not in trusted_owners or status.st_mode & (
                stat.S_IWGRP | stat.S_IWOTH
            ):
                return None
            content = file.read()
    except OSError:
        return None
    checksum, payload = content[:CHECKSUM_SIZE], content[CHECKSUM_SIZE:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


def find_kernel_sources() -> list[Path]:
    """Return the package's files that import `jit` or this module.

    A kernel may only call functions and read constants that are defined in these files.
    """
    prefix = __name__.removesuffix("_cache").encode()
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return [path for path in paths if prefix in path.read_bytes()]


@cache
def _hash_environment() -> bytes:
    versions = f"{sys.version} {numba.__version__} {config.BOUNDSCHECK}".encode()
    return hashlib.sha256(
        b"".join([versions, *map(Path.read_bytes, find_kernel_sources())])
    ).digest()
