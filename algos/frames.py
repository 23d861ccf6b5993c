"""Reading a pandas data frame with the column types of a schema."""

import csv
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.tables import Column, ParsedTable, TableSchema, read_table
from algos.tables.column_schema import ColumnSchema
from algos.tables.table import ColumnType
from algos.text import format_number, normalize_name
from algos.validation import validate_magnitude

FRAME_NAME = "the data frame"


def parse_frame(frame: Any, schema: TableSchema) -> ParsedTable:
    """Return the columns of `frame` that are features of `schema`, for `schema.transform`."""
    if not (hasattr(frame, "columns") and hasattr(frame, "iloc")):
        raise InputError(f"data must be a file path or a data frame; got {type(frame).__name__}")
    if not len(frame):
        raise InputError(f"{FRAME_NAME} has no rows")
    names = [normalize_name(str(name)) for name in frame.columns]
    if not schema.has_header:
        names = [column.name for column in schema.columns[: len(names)]]
    columns, cells = [], {}
    for feature in schema.features:
        if names.count(feature.name) > 1:
            raise InputError(f"{FRAME_NAME} has more than one column named {feature.name}")
        if feature.name in names:
            series = frame.iloc[:, names.index(feature.name)]
            values = _get_typed_values(series, feature)
            if values is None:
                cells[feature.name] = _format_cells(series)
            else:
                missing_count, date_format = int(np.isnan(values).sum()), feature.date_format
                columns.append(
                    Column(feature.name, True, 0, values, missing_count, date_format=date_format)
                )
    table = _parse_cells(cells, len(frame), schema)
    columns += table.columns[1:]
    if not schema.has_header:  # `transform` checks the column count of such a table
        columns += table.columns[:1] * (len(frame.columns) - len(columns))
    return replace(table, name=FRAME_NAME, columns=tuple(columns))


def _get_typed_values(series: Any, feature: ColumnSchema) -> Floats | None:
    """Return the values of `series` if its dtype matches `feature`, or None if it needs parsing."""
    if feature.type is ColumnType.NUMERIC and series.dtype.kind in "biuf":
        values: Floats = series.to_numpy(np.float64, na_value=np.nan)
        validate_magnitude(f"column {feature.name}", values)
        return values
    if feature.type is ColumnType.DATETIME and series.dtype.kind == "M":
        elapsed = series.to_numpy("datetime64[us]") - np.datetime64(0, "us")
        return np.asarray(elapsed / np.timedelta64(1, "s"))
    return None


def _format_cells(series: Any) -> list[str]:
    return [
        "" if is_missing else format_number(cell) if isinstance(cell, float) else str(cell)
        for cell, is_missing in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]


def _parse_cells(cells: dict[str, list[str]], row_count: int, schema: TableSchema) -> ParsedTable:
    """Parse text with the file reader, so that a frame and its file give equal predictions."""
    specs = {feature.name: feature.spec for feature in schema.features if feature.name in cells}
    # The first column, whose name no feature has, keeps rows without a value from being skipped.
    header = [schema.target.name, *cells]
    rows = zip(range(row_count), *cells.values(), strict=True)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "frame.csv")
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_STRINGS)
            writer.writerow(header)
            writer.writerows(rows)
        return read_table(path, True, specs=specs, missing=schema.missing, encoding="utf-8")
