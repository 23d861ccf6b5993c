"""The parser's output: named, typed columns that have no roles yet."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.tables.parsing.dates import DateFormat
from algos.tables.parsing.numbers import NumberFormat
from algos.text import format_list, normalize_key, normalize_name, quote_text


class ColumnType(StrEnum):
    NUMERIC = auto()
    CATEGORICAL = auto()
    DATETIME = auto()


class ColumnSpec(NamedTuple):
    """How to parse a column whose type is known in advance."""

    type: ColumnType
    number_format: NumberFormat | None = None  # resolves ambiguous numbers; None infers it
    date_format: DateFormat | None = None  # resolves ambiguous dates; None infers it
    categories: tuple[str, ...] = ()  # labels that are never missing-value tokens


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a `ParsedTable`.

    Attributes:
        name: Unique in the table and free of control characters; "column 3" if the file has none.
        has_name: Whether `name` comes from the header.
        file_index: The index of the column's cell in each row of the file.
        values: Shape (row_count,). Numbers, seconds since 1970 UTC, or indices into `labels`. NaN
            is a missing cell, and infinity is a cell that is invalid or past the label limit.
        labels: The categories; None unless the column is categorical and has a value.
        number_format: None unless the column was parsed as numeric.
        date_format: None unless the column was parsed as dates or times.
        sample: The first distinct cells of a numeric column, as typed.
        is_verbatim: Whether the labels are exactly as typed, at the request of the user.
        ambiguous_token: A missing-value token in the column that may instead be a class.
        exceeds_label_limit: Whether `labels` was truncated.
        parse_error: The message for the first invalid cell, raised only if the column is used.
        note: Sentences for the description of a dataset that uses the column.
    """

    name: str
    has_name: bool
    file_index: int
    values: Floats
    missing_count: int
    labels: tuple[str, ...] | None = None
    number_format: NumberFormat | None = None
    date_format: DateFormat | None = None
    sample: tuple[str, ...] = ()
    is_verbatim: bool = False
    ambiguous_token: str | None = None
    exceeds_label_limit: bool = False
    parse_error: str | None = None
    note: str | None = None

    @property
    def type(self) -> ColumnType:
        if self.labels is not None:
            return ColumnType.CATEGORICAL
        return ColumnType.DATETIME if self.date_format else ColumnType.NUMERIC

    @property
    def present_count(self) -> int:
        return len(self.values) - self.missing_count

    @property
    def is_empty(self) -> bool:
        return not self.present_count

    @cached_property
    def unique_count(self) -> int:
        if self.labels is not None:
            return len(self.labels)
        values = np.sort(self.values[np.isfinite(self.values)])
        return int(np.count_nonzero(np.diff(values))) + bool(len(values))

    def has_more_values_than(self, count: int) -> bool:
        """Return whether `unique_count` exceeds `count`, from a prefix if that suffices."""
        prefix = self.values[: 100 * count]
        return len(np.unique(prefix[np.isfinite(prefix)])) > count or self.unique_count > count

    @cached_property
    def is_integer(self) -> bool:
        """Whether the column is numeric, and all of its valid cells are integers."""
        # Testing a prefix first is faster for most columns.
        return self.type is ColumnType.NUMERIC and not any(
            (np.floor(values) < values).any() for values in (self.values[:100], self.values)
        )

    def map_labels(self, label_values: Sequence[float]) -> Floats:
        """Return `label_values[code]` for the code of each row, and NaN if it has no label."""
        # Index -1 selects the appended NaN.
        label_indices = np.nan_to_num(self.values, nan=-1, posinf=-1).astype(np.intp)
        return np.array([*label_values, np.nan])[label_indices]

    def raise_if_invalid(self) -> None:
        if self.parse_error:
            raise InputError(self.parse_error)
        if self.exceeds_label_limit:
            limit = f"{self.unique_count:,} distinct labels"
            raise InputError(f"Column {self.name} exceeds the limit of {limit}.")

    def get_numeric_values(self) -> Floats:
        """Return `values`, or raise `InputError` if the column is not numeric or is invalid."""
        if self.type is not ColumnType.NUMERIC:
            raise InputError(f"Column {self.name} holds text, not numbers.")
        self.raise_if_invalid()
        return self.values


class TextReader(Protocol):
    """Reads columns of a table's file again, as text."""

    def read_cells(self, column: Column) -> list[str]:
        """Return the cell of each row exactly as typed, missing-value tokens included."""

    def read_labels(self, columns: Collection[Column]) -> dict[Column, Column]:
        """Return a verbatim categorical column for each of `columns`."""


@dataclass(frozen=True, eq=False)
class ParsedTable:
    name: str  # of the file
    columns: tuple[Column, ...]
    has_header: bool
    notes: tuple[str, ...]  # sentences on what the parser inferred or skipped
    text_reader: TextReader
    matrix: Floats  # column-major; the `values` of a numeric column are `matrix[:, file_index]`

    @property
    def row_count(self) -> int:
        return len(self.columns[0].values)

    @cached_property
    def columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def replace_columns(self, replacements: dict[Column, Column]) -> Self:
        return replace(self, columns=tuple(replacements.get(c, c) for c in self.columns))

    def find_columns(self, selectors: Iterable[str], parameter: str) -> set[Column]:
        """Resolve `selectors`. One that is not a column's name is split at commas."""
        columns = set()
        for selector in selectors:
            is_name = bool(self.match_name(selector))
            parts = [selector] if is_name else filter(str.strip, selector.split(","))
            columns |= {self.find_column(part, parameter) for part in parts}
        return columns

    def find_column(self, selector: str, parameter: str) -> Column:
        """Resolve `selector` as a name or, failing that, a position from 1."""
        matches = self.match_name(selector)
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = format_list([column.name for column in matches])
            message = f"{quote_text(selector)} matches {names}. Use the exact name."
            raise InputError(message, parameter)
        columns_by_position = {str(i): column for i, column in enumerate(self.columns, 1)}
        if column := columns_by_position.get(selector.strip()):
            return column
        names_by_key = {normalize_key(column.name): column.name for column in self.columns}
        if close_keys := difflib.get_close_matches(normalize_key(selector), names_by_key, n=1):
            hint = f"Did you mean {names_by_key[close_keys[0]]}?"
        else:
            names = format_list(list(names_by_key.values()))
            hint = f"Its columns, 1 to {len(self.columns)}, are {names}."
        raise InputError(f"{self.name} has no column {quote_text(selector)}. {hint}", parameter)

    def match_name(self, name: str) -> list[Column]:
        """Return the exact match for `name` or, without one, all case-insensitive matches."""
        if exact_match := self.columns_by_name.get(normalize_name(name)):
            return [exact_match]
        key = normalize_key(name)
        return [column for column in self.columns if normalize_key(column.name) == key]
