"""Validating the target column, inferring the task, and naming the classes."""

import re
from dataclasses import dataclass

import numpy as np

from algos.errors import InputError
from algos.limits import MAX_CLASSES
from algos.tables.names import is_class_name
from algos.tables.roles import is_named_identifier
from algos.tables.source import Source
from algos.tables.table import Column, ColumnType, ParsedTable
from algos.text import format_count, format_number, quote_text

MAX_NUMERIC_CLASSES = 10
TARGET_HINT = "Choose another with `target`."
_MAX_DISTINCT_FRACTION = 0.8  # of the values of a target that holds classes
# Spellings of an integer that carry no information: "1", "+1", "1.0", "1,00" and "1.0e+00".
_PLAIN_INTEGER = re.compile(r"[+-]?((0|[1-9]\d*)([.,]0{0,2}|\.0*)?|\d[.,]?\d*[eE][+-]\d+)")
_ZERO_PADDED_INTEGER = re.compile(r"0\d+")


@dataclass(frozen=True, eq=False)
class Target:
    column: Column
    # In the order of the column's sorted distinct values; None if the task is regression.
    class_names: tuple[str, ...] | None


def resolve_target(table: ParsedTable, column: Column, source: Source) -> Target:
    """Return the target for `column`. It becomes categorical if parsing merged two labels."""
    if column.is_empty:
        raise InputError(f"The target, {column.name}, has no values. {TARGET_HINT}", "target")
    if source.target is None and (cause := _describe_implausible_target(column)):
        raise InputError(
            f"The default target is the last column, {column.name}, but it {cause}. "
            "Name the column to predict with `target`.",
            "target",
        )
    if column.parse_error:
        column.raise_if_invalid()
    if source.task == "regression" and column.labels is not None:
        cause = f"The target, {column.name}, holds labels, but `task=regression` needs numbers."
        raise InputError(f"{cause} {column.note or TARGET_HINT}", "task")
    if source.task == "regression" or (source.task is None and _is_continuous(column)):
        if not column.has_more_values_than(1):
            cause = f"The target, {column.name}, has only one value."
            raise InputError(f"{cause} {TARGET_HINT}", "target")
        return Target(column, None)
    if token := column.ambiguous_token:
        raise InputError(
            f"In the target, {column.name}, {quote_text(token)} may be a class or a missing value. "
            f"If it is a class, use `missing=''` or name the column in `categorical`. If it is "
            f"not, use `missing={token}`.",
            "missing",
        )
    if column.unique_count > MAX_CLASSES:
        cause = f"The target, {column.name}, exceeds the limit of {MAX_CLASSES} classes."
        hint = "If it is a quantity, use `task=regression`." if column.number_format else None
        raise InputError(f"{cause} {hint or column.note or TARGET_HINT}", "target")
    target = _name_classes(table, column)
    if target.class_names and len(target.class_names) == 1:
        cause = f"The target, {column.name}, has only one class, {target.class_names[0]}."
        raise InputError(f"{cause} {TARGET_HINT}", "target")
    return target


def _describe_implausible_target(column: Column) -> str | None:
    if column.missing_count > column.present_count:
        return f"is empty in {column.missing_count:,} of {format_count(len(column.values), 'row')}"
    if column.type is ColumnType.NUMERIC and not column.is_integer:
        return None
    if column.unique_count <= MAX_NUMERIC_CLASSES:
        return None
    if column.type is ColumnType.DATETIME:
        return "holds dates or times"
    if column.labels and column.unique_count >= _MAX_DISTINCT_FRACTION * column.present_count:
        return f"has {column.unique_count:,} distinct labels in {column.present_count:,} rows"
    if is_named_identifier(column) and not is_class_name(column.name):
        return "is an identifier"
    return None


def _is_continuous(column: Column) -> bool:
    if column.labels is not None or not column.has_more_values_than(MAX_NUMERIC_CLASSES):
        return False
    if not column.is_integer:
        return True
    # A class has several rows, so nearly distinct integers are a quantity whatever their name.
    has_class_name = is_class_name(column.name) and (
        column.unique_count < _MAX_DISTINCT_FRACTION * column.present_count
    )
    are_codes = column.unique_count <= MAX_CLASSES and any(
        map(_ZERO_PADDED_INTEGER.fullmatch, column.sample)
    )
    return not (are_codes or has_class_name)


def _name_classes(table: ParsedTable, column: Column) -> Target:
    """Name each class as the file does, except that plain integers are normalised."""
    if column.labels is not None:
        return Target(column, column.labels)
    present_mask = ~np.isnan(column.values)
    values = column.values[present_mask]
    if column.is_integer and all(map(_PLAIN_INTEGER.fullmatch, column.sample)):
        classes = np.unique(values)
        if np.abs(classes).max() < 2**53:
            return Target(column, tuple(map(format_number, classes)))
    text_column = table.text_reader.read_labels([column])[column]
    labels, codes = text_column.labels or (), text_column.values[present_mask].astype(np.intp)
    _, first_indices = np.unique(values, return_index=True)
    # "1" and "1.0" are one class, but "1.1" and "1.10", or "1" and "01", are two.
    spellings = {
        float(label.replace(",", ".")) if _is_small_integer(label) else label
        for label in (labels[code] for code in np.unique(codes))
    }
    if len(spellings) > len(first_indices):
        return resolve_target(table, text_column, Source(target=column.name))
    return Target(column, tuple(labels[code] for code in codes[first_indices]))


def _is_small_integer(label: str) -> bool:
    """Return whether `label` is a plain integer that a float represents exactly."""
    return bool(_PLAIN_INTEGER.fullmatch(label)) and abs(float(label.replace(",", "."))) < 2**53
