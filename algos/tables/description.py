"""The record of how a table was read, as sentences and as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from algos.arrays import Ints
from algos.tables.groups import Grouping
from algos.tables.roles import DROPPED, Role
from algos.tables.schema import TableSchema, describe_exclusions
from algos.tables.source import Source
from algos.tables.table import ParsedTable
from algos.tables.target import MAX_NUMERIC_CLASSES, Target
from algos.text import format_count, format_list

_MAX_COLUMN_NOTES = 20


@dataclass(frozen=True)
class DatasetNotes:
    """The sentences that do not depend on how the target is used."""

    file_notes: tuple[str, ...]
    column_notes: tuple[str, ...]


@dataclass(frozen=True)
class DatasetRecord:
    file_name: str
    row_count: int
    schema: TableSchema
    task: str
    classes: tuple[str, ...] | None  # None unless `task` is "classification"
    target_sentence: str
    notes: DatasetNotes

    def format_text(self) -> str:
        rows = format_count(self.row_count, "row")
        features = format_count(len(self.schema.feature_names), "feature")
        sentences = [
            f"Read {self.file_name}: {rows} and {features}.",
            *self.notes.file_notes,
            self.target_sentence,
            *self.notes.column_notes,
        ]
        if excluded := self.schema.get_columns(Role.EXCLUDED):
            sentences.append(describe_exclusions({c.name: c.reason for c in excluded}))
        if any(column.reason != DROPPED for column in excluded):
            sentences.append("`keep` makes a column a feature.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        return {
            "row_count": self.row_count,
            "target": self.schema.target.name,
            "task": self.task,
            "classes": None if self.classes is None else list(self.classes),
            "columns": [
                {"name": c.name, "type": c.type.value, "role": c.role.value, "reason": c.reason}
                for c in self.schema.columns
            ],
        }


def collect_notes(
    table: ParsedTable,
    source: Source,
    schema: TableSchema,
    target: Target,
    row_indices: Ints,
    grouping: Grouping,
) -> DatasetNotes:
    column_notes = (
        *_iter_target_notes(source, target),
        *_iter_column_notes(table, schema, row_indices),
        *_iter_group_notes(source, schema, grouping),
    )
    return DatasetNotes(table.notes, column_notes)


def _iter_target_notes(source: Source, target: Target) -> Iterator[str]:
    if source.target is None and source.path is not None:
        yield "By default, the target is the last column; `target` selects another."
    has_many_classes = len(target.class_names or ()) > MAX_NUMERIC_CLASSES
    if has_many_classes and target.column.number_format and source.task is None:
        yield "Its integers are read as classes; `task=regression` reads them as a quantity."


def _iter_column_notes(table: ParsedTable, schema: TableSchema, row_indices: Ints) -> Iterator[str]:
    target = table.columns_by_name[schema.target.name]
    features = [table.columns_by_name[feature.name] for feature in schema.features]
    if cardinalities := [
        f"{feature.name} ({format_count(len(feature.categories), 'value')})"
        for feature in schema.features
        if feature.categories
    ]:
        subject = "Categorical" if schema.native_categories else "One-hot encoded"
        yield f"{subject}: {format_list(cardinalities)}."
    notes = [column.note for column in (target, *features) if column.note]
    yield from notes[:_MAX_COLUMN_NOTES]
    if omitted_count := len(notes[_MAX_COLUMN_NOTES:]):
        yield f"Notes on {format_count(omitted_count, 'more column')} are omitted."
    missing_counts = {
        column.name: int(np.isnan(column.values[row_indices]).sum())
        for column in features
        if column.missing_count
    }
    if total := sum(missing_counts.values()):
        items = [f"{name} ({count:,})" for name, count in missing_counts.items() if count]
        yield f"{format_count(total, 'missing cell')}: {format_list(items)}."
    else:
        yield "No missing cells."
    if target.missing_count:
        yield f"Left out {format_count(target.missing_count, 'row')} without a target."


def _iter_group_notes(source: Source, schema: TableSchema, grouping: Grouping) -> Iterator[str]:
    for group in schema.get_columns(Role.GROUP):
        hint = "; `keep` makes it a feature instead" if source.group is None else ""
        values = format_count(grouping.value_count, "value")
        yield f"The group is {group.name} ({values}): rows with one value share a fold{hint}."
    if grouping.duplicate_count:
        yield (
            f"Rows with equal features share a fold "
            f"({format_count(grouping.duplicate_count, 'duplicate')}); `group=none` disables this."
        )
    if grouping.separated_count:
        yield (
            f"{format_count(grouping.separated_count, 'duplicate')} may be in different folds, "
            "since one fold would otherwise be too large."
        )
