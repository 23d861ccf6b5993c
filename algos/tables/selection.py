"""Deriving a new `Source` in which one column has a different role or type."""

from dataclasses import replace

from algos.errors import InputError
from algos.tables.roles import assign_roles, find_optional_column
from algos.tables.source import Source
from algos.tables.table import Column, ParsedTable


def set_target(table: ParsedTable, source: Source, column: Column) -> Source:
    """Make `column` the target. The task of the previous target no longer applies."""
    source = _reset_invalid_selectors(table, source)
    if column is not assign_roles(table, source).target:
        source = replace(source, task=None)
    if column is find_optional_column(table, source.time, "time"):
        source = replace(source, time=None)
    return replace(_remove_overrides(table, source, column), target=column.name)


def toggle_feature(table: ParsedTable, source: Source, column: Column) -> Source:
    """Exclude `column` if it is a feature, and make it a feature otherwise."""
    source = _reset_invalid_selectors(table, source)
    base_source = _restore_default_role(table, source, column)
    should_include = column not in assign_roles(table, source).features
    if should_include == (column in assign_roles(table, base_source).features):
        return base_source
    if should_include:
        return replace(base_source, keep=(*base_source.keep, column.name))
    if column is assign_roles(table, base_source).group:
        return base_source
    return replace(base_source, drop=(*base_source.drop, column.name))


def toggle_group(table: ParsedTable, source: Source, column: Column) -> Source:
    """Make `column` the group or, if it is the group, restore its default or make it a feature."""
    source = _reset_invalid_selectors(table, source)
    base_source = _restore_default_role(table, source, column)
    is_default_group = column is assign_roles(table, base_source).group
    if column is not assign_roles(table, source).group:
        return base_source if is_default_group else replace(base_source, group=column.name)
    if is_default_group:
        return replace(base_source, keep=(*base_source.keep, column.name))
    return base_source


def set_column_type(table: ParsedTable, source: Source, column: Column) -> Source:
    """Read `column` as labels or, if `source` already does, restore its inferred type."""
    selected = table.find_columns(source.categorical, "categorical") ^ {column}
    return replace(source, categorical=_get_names(table, selected))


def _restore_default_role(table: ParsedTable, source: Source, column: Column) -> Source:
    roles = assign_roles(table, source)
    if column is roles.target:
        raise InputError(f"{column.name} is the target. Choose another target first.")
    # Pin the target by name. Otherwise, restoring a dropped last column would make it the target.
    target = roles.target.name if source.target or roles.target is not table.columns[-1] else None
    return replace(_remove_overrides(table, source, column), target=target)


def _reset_invalid_selectors(table: ParsedTable, source: Source) -> Source:
    """Return `source`, with default roles if those that it specifies are invalid for `table`."""
    try:
        assign_roles(table, source)
    except InputError:
        return replace(source, target=None, drop=(), keep=(), group=None, time=None)
    return source


def _remove_overrides(table: ParsedTable, source: Source, column: Column) -> Source:
    """Return `source` with `column` in none of `drop`, `keep` and `group`."""
    is_group = column is find_optional_column(table, source.group, "group")
    return replace(
        source,
        drop=_get_names(table, table.find_columns(source.drop, "drop") - {column}),
        keep=_get_names(table, table.find_columns(source.keep, "keep") - {column}),
        group=None if is_group else source.group,
    )


def _get_names(table: ParsedTable, columns: set[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in table.columns if column in columns)
