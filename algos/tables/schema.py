"""The encoding of a table as a feature matrix: fitted on one file, and applicable to others."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from algos.arrays import Floats, Ints
from algos.errors import InputError
from algos.limits import MAX_CELLS
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.column_schema import UNSEEN_CODE, ColumnSchema, validate_unique
from algos.tables.parsing.reader import read_table
from algos.tables.roles import Role, assign_roles
from algos.tables.source import Source, convert_path, validate_encoding
from algos.tables.table import Column, ColumnType, ParsedTable
from algos.text import format_count, format_list

_CELLS_PER_BLOCK = 2**15  # rows are copied in blocks that fit the CPU cache


class _Part(NamedTuple):
    """The source of some adjacent columns of `X`."""

    values: Floats  # shape (file_row_count, column_count)
    one_hot_width: int | None = None  # set if `values` is one column of codes to expand


@dataclass(frozen=True, eq=False)
class EncodedTable:
    X: Floats  # shape (row_count, feature_count), NaN where missing
    unseen_counts: dict[str, int]  # by column name, the cells with an unseen category, if any


@dataclass(frozen=True)
class TableSchema:
    """Every column of a training table, in file order."""

    columns: tuple[ColumnSchema, ...]
    has_header: bool
    native_categories: bool = False  # whether `X` has category codes, instead of one-hot columns
    missing: tuple[str, ...] | None = None  # as in `Source`
    encoding: str | None = None  # as in `Source`

    def __post_init__(self) -> None:
        validate_encoding(self.encoding)
        if not all(isinstance(token, str) for token in self.missing or ()):
            raise InputError("missing must contain only strings")
        validate_unique("column names", [column.name for column in self.columns])
        target_count = len(self.get_columns(Role.TARGET))
        if target_count != 1 or not self.features:
            raise InputError(
                "columns must include 1 target and at least 1 feature; "
                f"got {target_count} and {len(self.features)}"
            )

    def get_columns(self, role: Role) -> tuple[ColumnSchema, ...]:
        return tuple(column for column in self.columns if column.role is role)

    @property
    def target(self) -> ColumnSchema:
        return self.get_columns(Role.TARGET)[0]

    @property
    def features(self) -> tuple[ColumnSchema, ...]:
        return self.get_columns(Role.FEATURE)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each column of `X`."""
        if self.native_categories:
            return tuple(column.name for column in self.features)
        return tuple(name for column in self.features for name in column.one_hot_names)

    @property
    def category_counts(self) -> tuple[int, ...]:
        """For each column of `X`, the number of category codes in it; 0 if it is ordered."""
        if self.native_categories:
            return tuple(len(column.categories) for column in self.features)
        return (0,) * len(self.feature_names)

    @classmethod
    def fit(cls, table: ParsedTable, source: Source, native_categories: bool = False) -> Self:
        """Assign roles as `source` specifies, and learn categories from the rows with a target."""
        roles = assign_roles(table, source, native_categories)
        target = roles.target
        used_columns = dict.fromkeys((*roles.features, target))
        for column in used_columns:
            column.raise_if_invalid()
        if not roles.features:
            reasons = {column.name: reason for column, reason in roles.excluded.items()}
            cause = describe_exclusions(reasons) or "A table needs at least two columns."
            raise InputError(
                f"{table.name} has no features beside the target, {target.name}. {cause}"
            )
        columns = tuple(
            ColumnSchema(
                column.name,
                column.type,
                roles.get_role(column),
                roles.excluded.get(column),
                _get_training_categories(column, target) if column in used_columns else (),
                column.number_format,
                column.date_format,
                column.is_verbatim,
            )
            for column in table.columns
        )
        return cls(columns, table.has_header, native_categories, source.missing, source.encoding)

    def read_table(self, path: Path | str, encoding: str | None = None) -> ParsedTable:
        """Parse another file, with the stored types for the features and the target.

        `encoding` overrides that of the training file.
        """
        validate_encoding(encoding)
        return read_table(
            convert_path(path),
            self.has_header,
            specs={column.name: column.spec for column in (*self.features, self.target)},
            missing=self.missing,
            encoding=encoding or self.encoding,
        )

    def read_text_column(
        self, data: Path | str | ParsedTable, name: str, parameter: str = "id"
    ) -> list[str]:
        """Return the cell of column `name` in each row of `data`, exactly as typed.

        `parameter` is the caller's name for `name`, for the error if there is no such column.
        """
        table = data if isinstance(data, ParsedTable) else self.read_table(data)
        return table.text_reader.read_cells(table.find_column(name, parameter))

    def transform(
        self,
        data: Path | str | ParsedTable,
        row_indices: Ints | None = None,
        order: Literal["C", "F"] = "C",
    ) -> EncodedTable:
        """Encode the features of a file, of the training table, or of a table from `read_table`.

        Columns are matched by name, and extra ones are ignored. A missing cell is NaN. An unseen
        category is `UNSEEN_CODE` in the native form, and all 0 in the one-hot form.
        `row_indices`, which must be strictly increasing, selects rows; None selects all. `order` is
        the memory layout of the result, as in NumPy. With "F", it may share memory with `data`.
        """
        table = data if isinstance(data, ParsedTable) else self.read_table(data)
        self._validate_columns(table)
        if row_indices is None:
            row_indices = np.arange(table.row_count)
        if len(row_indices) * len(self.feature_names) > MAX_CELLS:
            raise InputError(
                f"After one-hot encoding, {table.name} exceeds the limit of {MAX_CELLS:,} cells. "
                "Drop the categorical columns with the most categories."
            )
        encoded_columns = [
            (feature, feature.encode_values(table.columns_by_name[feature.name]))
            for feature in self.features
        ]
        unseen_counts = {
            feature.name: unseen_count
            for feature, values in encoded_columns
            if feature.type is ColumnType.CATEGORICAL
            and (unseen_count := int(np.count_nonzero(values[row_indices] == UNSEEN_CODE)))
        }
        X = self._build_matrix(self._get_parts(table, encoded_columns), row_indices, order)
        return EncodedTable(X, unseen_counts)

    def transform_target(self, table: ParsedTable) -> Floats | None:
        """Return the target as `ColumnSchema.encode_values` does, or None if `table` lacks it.

        An invalid cell is NaN, because predictions do not depend on the target.
        """
        self._validate_columns(table)
        column = table.columns_by_name.get(self.target.name)
        if column is None:
            return None
        values = self.target.encode_values(replace(column, parse_error=None))
        return np.where(np.isinf(values), np.nan, values)

    def _get_parts(
        self, table: ParsedTable, encoded_columns: list[tuple[ColumnSchema, Floats]]
    ) -> list[_Part]:
        """Merge adjacent numeric columns into one slice of `table.matrix`, which copies faster."""
        parts: list[_Part] = []
        start = end = None  # of the previous part, if it is such a slice
        for feature, values in encoded_columns:
            column = table.columns_by_name[feature.name]
            if feature.type is not ColumnType.NUMERIC or not column.number_format:
                is_one_hot = feature.type is ColumnType.CATEGORICAL and not self.native_categories
                # Without categories, the column is one feature that is NaN or 0.
                one_hot_width = max(len(feature.categories), 1) if is_one_hot else None
                parts.append(_Part(values[:, np.newaxis], one_hot_width))
                end = None
                continue
            if column.file_index == end:
                parts.pop()
            else:
                start = column.file_index
            end = column.file_index + 1
            parts.append(_Part(table.matrix[:, start:end]))
        return parts

    def _build_matrix(
        self, parts: list[_Part], row_indices: Ints, order: Literal["C", "F"]
    ) -> Floats:
        values, one_hot_width = parts[0]
        if (
            order == "F"
            and len(parts) == 1
            and not one_hot_width
            and len(row_indices) == len(values)
        ):
            return np.asfortranarray(values)  # a view of the table's matrix, if it is numeric
        feature_count = len(self.feature_names)
        X = np.empty((len(row_indices), feature_count), order=order)
        block_size = max(_CELLS_PER_BLOCK // feature_count, 256)
        for start in range(0, len(row_indices), block_size):
            block, indices = X[start : start + block_size], row_indices[start : start + block_size]
            # Slicing is faster than indexing with an array.
            is_contiguous = indices[-1] - indices[0] < len(indices)
            selection = slice(indices[0], indices[-1] + 1) if is_contiguous else indices
            offset = 0
            for all_values, one_hot_width in parts:
                raise_if_cancelled()
                values = all_values[selection]
                if one_hot_width:
                    values = np.where(np.isnan(values), np.nan, values == np.arange(one_hot_width))
                block[:, offset : offset + values.shape[1]] = values
                offset += values.shape[1]
        return X

    def _validate_columns(self, table: ParsedTable) -> None:
        if absent := [c.name for c in self.features if c.name not in table.columns_by_name]:
            raise InputError(
                f"{table.name} lacks {format_count(len(absent), 'feature column')}: "
                f"{format_list(absent)}."
            )
        # Without a header, names are positions, which any other added or removed column may shift.
        min_count = len(self.columns) - (self.columns[-1].role is Role.TARGET)
        if not self.has_header and not min_count <= len(table.columns) <= len(self.columns):
            raise InputError(
                f"{table.name} has {format_count(len(table.columns), 'column')}, but the training "
                f"table had {len(self.columns):,} and no header, so they are matched by position."
            )

    def to_dict(self) -> dict[str, Any]:
        """Return the schema as JSON-compatible values."""
        return {
            "has_header": self.has_header,
            "native_categories": self.native_categories,
            "missing": None if self.missing is None else list(self.missing),
            "encoding": self.encoding,
            "columns": [column.to_dict() for column in self.columns],
        }

    @classmethod
    def from_dict(cls, record: object) -> Self:
        """Invert `to_dict`. `record` may be untrusted: any invalid value raises `InputError`."""
        try:
            match record:
                case {
                    "has_header": bool(has_header),
                    "native_categories": bool(native_categories),
                    "missing": list() | None as missing,
                    "encoding": str() | None as encoding,
                    "columns": list(records),
                }:
                    columns = tuple(map(ColumnSchema.from_dict, records))
                    tokens = None if missing is None else tuple(missing)
                    return cls(columns, has_header, native_categories, tokens, encoding)
            raise InputError(
                "it must have has_header and native_categories (booleans), missing (a list or "
                "null), encoding (a string or null) and columns (a list)"
            )
        except InputError as error:
            raise InputError(f"The table schema is invalid: {error}.") from error


def describe_exclusions(reasons: Mapping[str, str | None]) -> str:
    """Return a sentence that lists `reasons`, which are by column name, or "" if it is empty."""
    items = [f"{name} ({reason})" for name, reason in reasons.items()]
    return f"Left out: {format_list(items)}." if items else ""


def _get_training_categories(column: Column, target: Column) -> tuple[str, ...]:
    """Return the labels of `column`, except those that occur only in rows without a target."""
    if column.labels is None or not target.missing_count:
        return column.labels or ()
    raise_if_cancelled()
    codes = np.unique(column.values[~np.isnan(target.values)])
    return tuple(column.labels[int(code)] for code in codes[np.isfinite(codes)])
