"""Reading a file of predictions: one column for each model, and optional id columns."""

import math
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables import Column, ParsedTable, read_table
from algos.text import format_list

# Matches id, row_id, PassengerId and pandas' names for an index, but not "hybrid" or "grid".
ID_COLUMN_PATTERN = re.compile(r"(?i:(.*[\W_])?id|index|row|unnamed: 0)|.*[a-z]I[dD]")
# The largest integer that no other integer rounds to in float64.
MAX_EXACT_ID = 2**53 - 1

type RowId = str | int | float | None


@dataclass(frozen=True, eq=False)
class PredictionFile:
    file_name: str
    model_names: tuple[str, ...]
    H: Floats  # shape (row_count, model_count)
    ids: dict[str, list[RowId]]  # by column name
    non_model_names: tuple[str, ...]  # ids and excluded columns
    notes: tuple[str, ...]  # sentences on how the file was interpreted


def read_predictions(path: Path, score_count: int | None = None) -> PredictionFile:
    """Read `path`, treating every numeric column that is not an id as a model.

    A first column of increasing integers is an id, unless `score_count` includes a score for it.
    """
    table = read_table(path)
    models = [
        column
        for column in table.columns
        if column.labels is None and not ID_COLUMN_PATTERN.fullmatch(column.name)
    ]
    if len(models) > 1 and _has_index_column(table, infer_from_values=len(models) != score_count):
        models = [column for column in models if column is not table.columns[0]]
    if not models:
        raise InputError(f"{table.name} has no column of predictions: it needs one for each model.")

    non_models = [column for column in table.columns if column not in models]
    leading = list(takewhile(lambda column: column in non_models, table.columns))
    ids = [c for c in non_models if c in leading or ID_COLUMN_PATTERN.fullmatch(c.name)]
    inexact_ids = [c for c in ids if c.parse_error or (abs(c.values) > MAX_EXACT_ID).any()]
    exact_ids = [column for column in ids if column not in inexact_ids]
    columns_by_action = {
        "Copied to the blend as ids": exact_ids,
        "Left out, as ids that cannot be copied exactly": inexact_ids,
        "Left out as text": [column for column in non_models if column not in ids],
    }
    notes = [*table.notes, *(column.note for column in table.columns if column.note)]
    for action, columns in columns_by_action.items():
        if columns:
            notes.append(f"{action}: {format_list([column.name for column in columns])}.")

    H = np.empty((table.row_count, len(models)), order="F")
    for k, column in enumerate(models):
        raise_if_cancelled()
        H[:, k] = _get_complete_values(column)
    return PredictionFile(
        file_name=table.name,
        model_names=tuple(column.name for column in models),
        H=H,
        ids={column.name: _decode_ids(column) for column in exact_ids},
        non_model_names=tuple(column.name for column in non_models),
        notes=tuple(notes),
    )


def _has_index_column(table: ParsedTable, infer_from_values: bool) -> bool:
    """Return whether the first column is a row index."""
    first = table.columns[0]
    if table.has_header and not first.has_name:  # pandas and R write the index without a name
        return True
    is_increasing_integer = (first.values % 1 == 0).all() and (np.diff(first.values) > 0).all()
    return bool(infer_from_values and is_increasing_integer)


def _get_complete_values(column: Column) -> Floats:
    """Return the values of `column`, none of which may be missing."""
    values = column.get_numeric_values()
    if column.missing_count:
        raise InputError(
            f"Column {column.name} has no prediction in data row {np.isnan(values).argmax() + 1:,} "
            f"({column.missing_count:,} missing in all). Every model must predict every row."
        )
    return values


def _decode_ids(column: Column) -> list[RowId]:
    def decode_id(value: float) -> RowId:
        if math.isnan(value):
            return None
        if column.labels is not None:
            return column.labels[int(value)]
        return int(value) if value.is_integer() else value

    return list(map(decode_id, column.values.tolist()))
