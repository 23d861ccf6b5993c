"""Serialization of results as standard JSON, and as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import math
import re
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from algos.runtime.cancellation import raise_if_cancelled
from tui.results import Cell, Check, Finding, Reading, Table
from tui.runs import QuestionRun

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# The positions where a spreadsheet could start a formula: the start of the cell, or after a
# character that it may treat as a delimiter, such as the semicolon in many European locales.
FORMULA_START = re.compile(r'(?:^|(?<=[;\t\n]))(?=[\s"]*[=+\-@])')


def to_json(run: QuestionRun) -> str:
    parameters = asdict(run.parameters)
    document: dict[str, Any] = {
        "question": run.entry.name,
        "command": run.command,
        "parameters": {name: _to_json_value(value) for name, value in parameters.items()},
        "tables": [
            {
                "name": table.name,
                "title": table.title,
                "columns": table.columns,
                "rows": [_to_json_value(row) for row in table.rows],
            }
            for table in run.get_results(Table)
        ],
        "checks": [
            {"claim": check.claim, "holds": bool(check.passed), "evidence": check.evidence}
            for check in run.get_results(Check)
        ],
        "findings": [
            *(finding.text for finding in run.get_results(Finding)),
            *(reading.text for reading in run.get_results(Reading)),
        ],
    }
    if record := run.get_dataset_record():
        document["dataset"] = record
    return json.dumps(document, indent=2, allow_nan=False)


def _to_json_value(value: Any) -> Any:
    """Convert `value` to JSON's types. NaN and infinities become `None`."""
    if isinstance(value, tuple | list):
        return [_to_json_value(item) for item in value]
    if isinstance(value, np.generic):
        return _to_json_value(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def to_csv(table: Table) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in chain([table.columns], table.rows):
        raise_if_cancelled()
        writer.writerow(map(escape_csv_formula, row))
    return buffer.getvalue()


def escape_csv_formula(cell: Cell) -> Cell:
    """Insert an apostrophe before any text that a spreadsheet would evaluate (CSV injection)."""
    if isinstance(cell, str) and not NUMBER.fullmatch(cell):
        # Normalize line endings first, so that a formula after a lone \r is escaped too.
        return FORMULA_START.sub("'", re.sub(r"\r\n?", "\n", cell))
    return cell
