"""The options that define a dataset."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from algos.errors import InputError
from algos.validation import validate_choice, validate_number

TASKS = ("classification", "regression")
DISABLED = "none"  # as `group` or `time`, disables the default, unless a column has this name


@dataclass(frozen=True)
class Source:
    """A file and its options. A column is a case-insensitive name or a position from 1.

    `path` may be a string, and each tuple may be a list or a single item.
    """

    path: Path | None = None  # None selects the bundled Boston table
    target: str | None = None  # None selects the last column that is not dropped
    drop: tuple[str, ...] = ()  # columns to exclude
    keep: tuple[str, ...] = ()  # columns that are features, whatever the defaults
    cuts: tuple[float, ...] = (50.0, 75.0)  # percentiles at which to binarise a continuous target
    header: bool | None = None  # None detects the header
    task: str | None = None  # one of `TASKS`; None infers it from the target
    categorical: tuple[str, ...] = ()  # columns to read as labels, exactly as typed
    missing: tuple[str, ...] | None = None  # replaces the default missing-value tokens
    encoding: str | None = None  # None detects UTF-8, UTF-16 or Windows-1252
    group: str | None = None  # the column whose equal values share a fold, or `DISABLED`
    time: str | None = None  # the column that orders the rows, or `DISABLED`

    def __post_init__(self) -> None:
        for name in ("target", "encoding", "group", "time"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"`{name}` must be a string or None; got {value!r}.", name)
        validate_encoding(self.encoding)
        converted_values = {
            "path": None if self.path is None else convert_path(self.path),
            "drop": _convert_strings("drop", self.drop),
            "keep": _convert_strings("keep", self.keep),
            "cuts": _convert_cuts(self.cuts),
            "header": validate_choice("header", self.header, (None, True, False)),
            "task": validate_choice("task", self.task, (None, *TASKS)),
            "categorical": _convert_strings("categorical", self.categorical),
            "missing": None if self.missing is None else _convert_strings("missing", self.missing),
        }
        for name, value in converted_values.items():
            object.__setattr__(self, name, value)


def convert_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in (text := os.fsdecode(path)):
        raise InputError(f"`path` must be a file path; got {path!r}.", "path")
    return Path(text)


def validate_encoding(encoding: str | None) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"`encoding` must name a text encoding, such as gbk or latin-1; got {encoding!r}.",
            "encoding",
        ) from error


def _convert_tuple(value: object) -> tuple[object, ...]:
    if isinstance(value, np.ndarray):
        return tuple(value.ravel().tolist())
    return tuple(value) if isinstance(value, list | tuple | range) else (value,)


def _convert_strings(name: str, value: object) -> tuple[object, ...]:
    items = _convert_tuple(value)
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"`{name}` must be a list of strings; got {value!r}.", name)
    return items


def _convert_cuts(value: object) -> tuple[float, ...]:
    cuts = tuple(validate_number("cuts", cut) for cut in _convert_tuple(value))
    if not cuts or not all(0 < cut < 100 for cut in cuts):
        raise InputError("`cuts` must be percentiles above 0 and below 100, such as 50,75.", "cuts")
    return cuts
