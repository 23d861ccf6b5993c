"""The stored type, role and categories of one column of a training table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from algos.arrays import Floats
from algos.errors import InputError
from algos.tables.parsing.dates import DateFormat
from algos.tables.parsing.labels import match_labels
from algos.tables.parsing.numbers import NumberFormat
from algos.tables.roles import Role
from algos.tables.table import Column, ColumnSpec, ColumnType
from algos.text import format_list, quote_text, replace_control_characters
from algos.validation import validate_choice

UNSEEN_CODE = -1


@dataclass(frozen=True)
class ColumnSchema:
    """The type and role of one column.

    Attributes:
        reason: Why the column is excluded; None for any other role.
        categories: A categorical column's labels in the training rows, indexed by code. Empty
            for an excluded column, so that names and free text are not stored with a model.
        number_format: A numeric column's format; None if it had no values.
        date_format: A datetime column's format.
        is_verbatim: Whether a label must equal a category exactly, letter case included.
    """

    name: str
    type: ColumnType
    role: Role
    reason: str | None = None
    categories: tuple[str, ...] = ()
    number_format: NumberFormat | None = None
    date_format: DateFormat | None = None
    is_verbatim: bool = False

    def __post_init__(self) -> None:
        for text in (self.name, self.reason or "", *self.categories):
            if not isinstance(text, str) or text != replace_control_characters(text):
                raise InputError(
                    f"names and categories must be strings without control characters; got {text!r}"
                )
        if (self.role is Role.EXCLUDED) != bool(self.reason):
            raise InputError(f"column {self.name} must have a reason if and only if it is excluded")
        if self.categories and self.type is not ColumnType.CATEGORICAL:
            raise InputError(f"column {self.name} is {self.type}, so it cannot have categories")
        if self.number_format and self.type is not ColumnType.NUMERIC:
            raise InputError(f"column {self.name} is {self.type}, so it has no number_format")
        if bool(self.date_format) != (self.type is ColumnType.DATETIME):
            raise InputError(
                f"column {self.name} must have a date_format if and only if it is datetime"
            )
        validate_unique(f"the categories of column {self.name}", self.categories)

    @property
    def spec(self) -> ColumnSpec:
        return ColumnSpec(self.type, self.number_format, self.date_format, self.categories)

    @property
    def one_hot_names(self) -> list[str]:
        """The names of the columns of a one-hot `X` that encode this column."""
        return [f"{self.name}={category}" for category in self.categories] or [self.name]

    def encode_values(self, column: Column) -> Floats:
        """Return numbers or category codes: NaN if missing, `UNSEEN_CODE` for an unseen label."""
        column.raise_if_invalid()
        if column.type is not self.type and not column.is_empty:
            raise InputError(
                f"Column {self.name} must be {self.type}; got {column.type}. "
                "Parse the file with TableSchema.read_table."
            )
        if column.labels is None or column.labels == self.categories:
            return column.values
        codes = match_labels(column.labels, self.categories, self.is_verbatim)
        return column.map_labels([UNSEEN_CODE if code is None else code for code in codes])

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "type": self.type.value,
            "role": self.role.value,
            "reason": self.reason,
            "categories": list(self.categories),
            "number_format": asdict(self.number_format) if self.number_format else None,
            "date_format": self.date_format.value if self.date_format else None,
            "is_verbatim": self.is_verbatim,
        }

    @classmethod
    def from_dict(cls, record: object) -> Self:
        match record:
            case {
                "name": str(name),
                "type": str(column_type),
                "role": str(role),
                "reason": str() | None as reason,
                "categories": list(categories),
                "number_format": number_format,
                "date_format": str() | None as date_format,
                "is_verbatim": bool(is_verbatim),
            }:
                validate_choice("date_format", date_format, [None, *map(str, DateFormat)])
                return cls(
                    name,
                    ColumnType(validate_choice("type", column_type, list(map(str, ColumnType)))),
                    Role(validate_choice("role", role, list(map(str, Role)))),
                    reason,
                    tuple(categories),
                    _load_number_format(number_format),
                    DateFormat(date_format) if date_format else None,
                    is_verbatim,
                )
        raise InputError(
            "each column must have name, type and role (strings), reason and date_format "
            "(strings or null), categories (a list), number_format and is_verbatim (a boolean)"
        )


def validate_unique(subject: str, items: Sequence[str]) -> None:
    if duplicates := [quote_text(item) for item, count in Counter(items).items() if count > 1]:
        raise InputError(f"{subject} must be unique; got {format_list(duplicates)} more than once")


def _load_number_format(record: object) -> NumberFormat | None:
    match record:
        case None:
            return None
        case {
            "decimal_separator": str(separator),
            "unit": str(unit),
            "groups_thousands": bool(groups_thousands),
        }:
            return NumberFormat(separator, unit, groups_thousands)
    raise InputError(
        "number_format must be null, or have decimal_separator and unit (strings) and "
        "groups_thousands (a boolean)"
    )
