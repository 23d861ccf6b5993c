"""A training table as a feature matrix, a target, the constraints on folds, and a description."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from algos.arrays import Floats, Ints
from algos.errors import InputError
from algos.tables.description import DatasetNotes, DatasetRecord, collect_notes
from algos.tables.groups import Grouping, build_grouping
from algos.tables.problems import Problem, ProblemSet, build_problems
from algos.tables.roles import Role, assign_roles
from algos.tables.schema import TableSchema
from algos.tables.source import TASKS, Source
from algos.tables.table import ColumnType, ParsedTable
from algos.tables.target import resolve_target
from algos.tables.times import find_times
from algos.text import format_number
from algos.validation import validate_choice

_MAX_TITLE_LENGTH = 12
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of a table that have a target, encoded by `schema`."""

    name: str  # of the file
    schema: TableSchema
    X: Floats  # shape (row_count, feature_count), NaN where missing
    # Shape (row_count,); None if the target is categorical. If the task is classification, its
    # sorted distinct values correspond to the class names.
    target: Floats | None
    task: str  # "classification" or "regression"
    problem_set: ProblemSet
    kept_rows: Ints  # for each row of `X`, its index among the file's data rows
    file_row_count: int  # includes the rows without a target
    groups: Ints | None  # shape (row_count,); rows with equal codes must share a fold
    times: Floats | None  # shape (row_count,), without NaN, and not necessarily ascending
    time_name: str | None
    notes: DatasetNotes

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.schema.feature_names

    @property
    def category_counts(self) -> tuple[int, ...]:
        """For each column of `X`, the number of category codes in it; 0 if it is ordered."""
        return self.schema.category_counts

    @property
    def target_name(self) -> str:
        return self.schema.target.name

    @property
    def group_name(self) -> str | None:
        """The group column. Without one, `groups` may still link duplicate rows."""
        return next((column.name for column in self.schema.get_columns(Role.GROUP)), None)

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Raises `InputError` if no cut gives two classes, or if `Source.task` is "regression"."""
        if not self.problem_set.problems:
            raise InputError(self.problem_set.description, self.problem_set.invalid_parameter)
        return self.problem_set.problems

    @property
    def binary_problem(self) -> Problem:
        """The first problem or, if it is multiclass, its largest class against the rest."""
        return self.problem_set.one_vs_rest or self.problems[0]

    @property
    def description(self) -> str:
        return self.describe()

    def describe(self, task: str | None = None, *, binary: bool = False) -> str:
        """Return sentences on everything that was read, inferred, skipped and excluded.

        Args:
            task: How the caller uses the target: "classification", "regression" or
                "percentile-cuts". None is the use that `problems` makes of it, if any.
            binary: Whether the caller uses only `binary_problem`.
        """
        return self._build_record(task, binary).format_text()

    def to_record(self, task: str | None = None, *, binary: bool = False) -> dict[str, Any]:
        """Return the facts of `describe` as JSON-compatible values."""
        return self._build_record(task, binary).to_dict()

    def _build_record(self, task: str | None, binary: bool) -> DatasetRecord:
        task = validate_choice("task", task, (None, *TASKS, "percentile-cuts"))
        classes, target_sentence = None, self.problem_set.description
        if task == "regression" or self.problem_set.invalid_parameter == "task":
            if self.target is None:
                cause = f"The target, {self.target_name}, holds labels"
                raise InputError(f"{cause}, but a regression needs numbers.", "task")
            task = "regression"
            low, high = format_number(self.target.min()), format_number(self.target.max())
            target_sentence = (
                f"The target is {self.target_name}, a regression from {low} to {high}."
            )
        elif self.task == "regression":
            task = "percentile-cuts"
            if binary and len(self.problems) > 1:
                target_sentence += f" Only percentile {self.binary_problem.key} is scored."
        else:
            task, classes = "classification", self.problems[0].class_names
            if binary and self.problem_set.one_vs_rest:
                classes = self.binary_problem.class_names
                target_sentence += f" Scored as 2 classes: {classes[1]} against the rest."
        return DatasetRecord(
            self.name, len(self.X), self.schema, task, classes, target_sentence, self.notes
        )


def build_dataset(table: ParsedTable, source: Source, native_categories: bool = False) -> Dataset:
    roles = assign_roles(table, source, native_categories)
    target = resolve_target(table, roles.target, source)
    table = table.replace_columns({roles.target: target.column})
    schema = TableSchema.fit(table, source, native_categories)
    row_indices = np.flatnonzero(~np.isnan(target.column.values))
    target_values = target.column.values[row_indices]
    # Sorted features share a column-major matrix. Prediction is faster on a row-major one.
    X = schema.transform(table, row_indices, "C" if native_categories else "F").X
    is_grouping_disabled = source.group is not None and roles.group is None
    grouping = Grouping() if is_grouping_disabled else build_grouping(X, roles.group, row_indices)
    times = find_times(table, source, target.column, row_indices)
    return Dataset(
        name=table.name,
        schema=schema,
        X=X,
        target=None if target.column.type is ColumnType.CATEGORICAL else target_values,
        task="classification" if target.class_names else "regression",
        problem_set=build_problems(target, target_values, source, _get_short_title(table.name)),
        kept_rows=row_indices,
        file_row_count=table.row_count,
        groups=grouping.codes,
        times=times.values if times else None,
        time_name=times.name if times else None,
        notes=collect_notes(table, source, schema, target, row_indices, grouping),
    )


def _get_short_title(file_name: str) -> str:
    """Truncate the stem of `file_name` to `_MAX_TITLE_LENGTH`, at a word boundary if possible."""
    stem = PurePath(_COMPRESSION_SUFFIX.sub("", file_name)).stem
    prefix = re.match(rf".{{1,{_MAX_TITLE_LENGTH}}}(?=[ _.-]|$)", stem)
    return prefix[0] if prefix else stem[:_MAX_TITLE_LENGTH]
