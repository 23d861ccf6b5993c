"""Loading a `Source`, with a cache of the last table and of both forms of the last dataset."""

import threading
from collections.abc import Callable, Hashable
from importlib.resources import files
from pathlib import Path

import numpy as np

from algos.errors import InputError
from algos.runtime.cancellation import POLL_INTERVAL_SECONDS, raise_if_cancelled
from algos.tables.dataset import Dataset, build_dataset
from algos.tables.names import is_identifier_name
from algos.tables.parsing.reader import read_table
from algos.tables.source import Source
from algos.tables.table import Column, ParsedTable
from algos.validation import validate_choice


class _SingleEntryCache[T]:
    """A thread-safe cache of one value. A thread that waits for the lock can be cancelled."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[Hashable, T] = {}

    def get_or_create(self, key: Hashable, create_value: Callable[[], T]) -> T:
        while not self._lock.acquire(timeout=POLL_INTERVAL_SECONDS):
            raise_if_cancelled()
        try:
            if key not in self._entries:
                self._entries.clear()  # evict first, to limit peak memory
                self._entries[key] = create_value()
            return self._entries[key]
        finally:
            self._lock.release()


_table_cache = _SingleEntryCache[ParsedTable]()
_dataset_cache = _SingleEntryCache[dict[bool, _SingleEntryCache[Dataset]]]()


def boston_path() -> Path:
    """Return the path of the bundled Boston housing table."""
    return Path(str(files("stumpwork_data") / "boston.csv"))


def load_table(source: Source) -> ParsedTable:
    """Parse the file of `source`, or return the cached table if the file is unchanged."""
    key = _get_cache_key(source)
    return _table_cache.get_or_create(key, lambda: _read_source(source))


def load_dataset(source: Source, native_categories: bool = False) -> Dataset:
    """Return the dataset of `source`. It is cached, so callers must not modify its arrays.

    With `native_categories`, a categorical feature is one column of codes, and is not one-hot
    encoded.
    """
    is_native = validate_choice("native_categories", native_categories, (False, True))
    caches_by_form = _dataset_cache.get_or_create(
        (_get_cache_key(source), source),
        lambda: {False: _SingleEntryCache(), True: _SingleEntryCache()},
    )
    return caches_by_form[is_native].get_or_create(
        source, lambda: build_dataset(load_table(source), source, is_native)
    )


def _read_source(source: Source) -> ParsedTable:
    table = read_table(
        source.path or boston_path(),
        source.header,
        infer_semantics=True,
        missing=source.missing,
        encoding=source.encoding,
    )
    columns = table.find_columns(source.categorical, "categorical")
    replacements = table.text_reader.read_labels(
        columns | set(filter(_is_inexact_identifier, table.columns))
    )
    return table.replace_columns(replacements)


def _is_inexact_identifier(column: Column) -> bool:
    """Return whether `column` holds identifiers such as "17b", or too long for a float."""
    if column.labels is not None or not is_identifier_name(column.name):
        return False
    if column.date_format:
        return True
    return column.is_integer and bool((np.abs(column.values) >= 2**53).any())


def _get_cache_key(source: Source) -> Hashable:
    if not isinstance(source, Source):
        raise InputError(f"source must be a Source; got {source!r}", "source")
    path = source.path or boston_path()
    try:
        status = path.stat()
    except OSError:
        return object()  # forces a cache miss, so that `read_table` reports the error
    # Writing to a pipe changes its timestamps, but its content is read only once.
    version = () if path.is_fifo() else (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    options = source.header, source.categorical, source.missing, source.encoding
    return path, status.st_ino, version, options
