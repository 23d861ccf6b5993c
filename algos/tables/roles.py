"""Assigning each column a role: target, feature, group or excluded."""

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.names import is_identifier_name, is_subject_name, is_temporal_name
from algos.tables.source import DISABLED, Source
from algos.tables.table import Column, ColumnType, ParsedTable
from algos.text import format_list

MAX_CATEGORIES = 100  # of a one-hot encoded column
MIN_GROUP_COUNT = 20
DROPPED = "dropped"
IDENTIFIER = "identifier"
_MIN_DISTINCT_FRACTION = 0.9  # an identifier may have a few repeated or missing values
_MIN_EVIDENCE_COUNT = 10  # fewer values can be consecutive or distinct by chance
_MIN_YEAR, _MAX_YEAR = 1800, 2035
_MIN_DATE_SERIAL, _MAX_DATE_SERIAL = 36_526, 49_674  # 2000 to 2035, as a spreadsheet counts days


class Role(StrEnum):
    FEATURE = auto()
    TARGET = auto()
    GROUP = auto()
    EXCLUDED = auto()


@dataclass(frozen=True)
class ColumnRoles:
    target: Column
    features: tuple[Column, ...]
    excluded: dict[Column, str]  # the values are the reasons
    group: Column | None = None

    def get_role(self, column: Column) -> Role:
        if column is self.target:
            return Role.TARGET
        if column is self.group:
            return Role.GROUP
        return Role.EXCLUDED if column in self.excluded else Role.FEATURE


def assign_roles(
    table: ParsedTable, source: Source, native_categories: bool = False
) -> ColumnRoles:
    """Apply the `target`, `group`, `drop` and `keep` of `source`, then the defaults."""
    dropped = table.find_columns(source.drop, "drop")
    kept = table.find_columns(source.keep, "keep")
    if conflicts := [c.name for c in table.columns if c in dropped and c in kept]:
        raise InputError(f"Cannot both drop and keep {format_list(conflicts)}.", "keep")
    group = find_optional_column(table, source.group, "group")
    if group and group in kept:
        raise InputError(f"{group.name} is the group, so it cannot be kept as a feature.", "keep")
    target = _select_target(table, source, dropped, group)

    reasons: dict[Column, str | None] = {}
    identifiers, unique_label_columns = [], []
    for column in table.columns:
        raise_if_cancelled()
        if column is target or column is group:
            continue
        if column in dropped or column in kept:
            reasons[column] = DROPPED if column in dropped else None
            continue
        reasons[column] = _get_exclusion_reason(column, table, native_categories)
        if is_named_identifier(column) or _is_row_index(column, table):
            identifiers.append(column)
        elif not reasons[column] and _has_unique_labels(column):
            unique_label_columns.append(column)
    if any(not reasons[c] for c in reasons.keys() - identifiers - {*unique_label_columns}):
        reasons |= dict.fromkeys(unique_label_columns, "no label repeats")
    if any(not reasons[column] for column in reasons.keys() - identifiers):
        reasons |= dict.fromkeys(identifiers, IDENTIFIER)
        if source.group is None and (candidates := list(filter(_has_groups, identifiers))):
            group = _select_group(candidates)
            del reasons[group]
    features = tuple(column for column, reason in reasons.items() if not reason)
    excluded = {column: reason for column, reason in reasons.items() if reason}
    return ColumnRoles(target, features, excluded, group)


def find_optional_column(table: ParsedTable, selector: str | None, parameter: str) -> Column | None:
    """Resolve the value of `group` or `time`. None and `DISABLED` select no column."""
    if selector is None or (selector.lower() == DISABLED and not table.match_name(selector)):
        return None
    return table.find_column(selector, parameter)


def _select_target(
    table: ParsedTable, source: Source, dropped: set[Column], group: Column | None
) -> Column:
    time = find_optional_column(table, source.time, "time")
    remaining = [column for column in table.columns if column not in dropped]
    if not remaining:
        raise InputError("Every column is dropped.", "drop")
    if source.target is None:
        candidates = [
            c for c in remaining if c not in (group, time) and not _is_annotation(c, table)
        ]
        target = (candidates or remaining)[-1]
    else:
        target = table.find_column(source.target, "target")
    if target in dropped:
        raise InputError(f"{target.name} is the target, so it cannot be dropped.", "drop")
    for parameter, column in (("group", group), ("time", time)):
        if column is target:
            message = f"{target.name} is the target, so it cannot also be the {parameter}."
            raise InputError(message, parameter)
    return target


def _is_annotation(column: Column, table: ParsedTable) -> bool:
    """Return whether `column` is unnamed and sparse, like comments beside a spreadsheet's data."""
    return table.has_header and not column.has_name and column.missing_count > table.row_count / 2


def _get_exclusion_reason(
    column: Column, table: ParsedTable, native_categories: bool
) -> str | None:
    if column.is_empty:
        return "empty"
    if _is_annotation(column, table):
        return "no name and mostly empty"
    if column.labels is None or column.is_verbatim:
        return None
    if not native_categories:
        has_too_many = column.unique_count > MAX_CATEGORIES
        return f"text with over {MAX_CATEGORIES} values" if has_too_many else None
    is_mostly_distinct = column.unique_count > max(column.present_count / 2, _MIN_EVIDENCE_COUNT)
    return "free text" if is_mostly_distinct or column.exceeds_label_limit else None


def is_named_identifier(column: Column) -> bool:
    """Return whether `column` has an identifier's name, and identifies rows or groups of rows."""
    return (
        is_identifier_name(column.name)
        and not column.is_empty
        and (column.type is ColumnType.CATEGORICAL or column.is_integer)
        and (_is_distinct(column) or column.unique_count >= MIN_GROUP_COUNT)
    )


def _has_unique_labels(column: Column) -> bool:
    """Return whether no label repeats, so that no label of a test row occurs in training."""
    return (
        column.labels is not None
        and not column.is_verbatim
        and column.unique_count == column.present_count >= MIN_GROUP_COUNT
    )


def _is_distinct(column: Column) -> bool:
    return column.unique_count >= max(_MIN_DISTINCT_FRACTION * column.present_count, 2)


def _has_groups(identifier: Column) -> bool:
    if identifier.unique_count < MIN_GROUP_COUNT or identifier.exceeds_label_limit:
        return False
    if not _is_distinct(identifier):
        return True
    _, counts = np.unique(identifier.values[np.isfinite(identifier.values)], return_counts=True)
    return bool(np.count_nonzero(counts > 1) >= MIN_GROUP_COUNT)


def _select_group(candidates: list[Column]) -> Column:
    """Return the outermost of `candidates` that keeps each subject's rows together.

    A column with fewer values may be crossed with the subjects, as a trial number is.
    """
    candidates = sorted(candidates, key=lambda column: column.unique_count)
    subject = next((c for c in candidates if is_subject_name(c.name)), candidates[0])
    return next(c for c in candidates if c is subject or _is_nested(subject, c))


def _is_nested(inner: Column, outer: Column) -> bool:
    """Return whether the rows with one value of `inner` have one value of `outer`."""
    raise_if_cancelled()
    order = np.argsort(inner.values)
    has_equal_inner = inner.values[order[1:]] == inner.values[order[:-1]]
    return bool((outer.values[order[1:]] == outer.values[order[:-1]])[has_equal_inner].all())


def _is_row_index(column: Column, table: ParsedTable) -> bool:
    if column.parse_error or column.present_count < _MIN_DISTINCT_FRACTION * table.row_count:
        return False
    is_first = column is table.columns[0]
    # R and pandas write the index under an empty header cell. After a shuffle it is unordered,
    # and after a concatenation it restarts.
    if is_first and table.has_header and not column.has_name:
        is_discrete = column.type is ColumnType.CATEGORICAL or column.is_integer
        if is_discrete and column.unique_count == table.row_count:
            return True
        if column.is_integer and column.values[0] in (0, 1) and _has_unit_steps(column.values):
            return True
    values = _get_monotonic_integers(column)
    if values is None or is_temporal_name(column.name) or has_date_serials(column):
        return False
    if values.min() >= _MIN_YEAR and values.max() <= _MAX_YEAR:
        return False
    if len(values) < _MIN_EVIDENCE_COUNT:
        return is_first and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return _has_unit_steps(values)


def has_date_serials(column: Column) -> bool:
    """Return whether `column` holds nearly consecutive days, as a spreadsheet numbers them."""
    values = _get_monotonic_integers(column)
    return bool(
        values is not None
        and _MIN_DATE_SERIAL <= values.min() <= values.max() <= _MAX_DATE_SERIAL
        and values.min() not in (40_000, 40_001)  # where a counter would start
        and _has_unit_steps(values)
        and not is_identifier_name(column.name)
    )


def _get_monotonic_integers(column: Column) -> Floats | None:
    """Return the present values of `column` if they are strictly monotonic integers."""
    # Testing a prefix first is faster for most columns.
    if column.is_empty or not _is_strictly_monotonic(column.values[:100]) or not column.is_integer:
        return None
    values = column.values[~np.isnan(column.values)]
    return values if _is_strictly_monotonic(values) else None


def _has_unit_steps(values: Floats) -> bool:
    """Return whether at least half of the differences between adjacent `values` are 1 or -1."""
    return len(values) >= _MIN_EVIDENCE_COUNT and bool(np.mean(np.abs(np.diff(values)) == 1) >= 0.5)


def _is_strictly_monotonic(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool((steps > 0).all() or (steps < 0).all())
