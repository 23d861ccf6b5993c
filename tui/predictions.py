"""Applying a model to a file, and formatting the predictions as CSV."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.evaluation.scoring import METRICS
from algos.runtime.cancellation import raise_if_cancelled
from algos.table_model import TableModel, describe_unseen_categories, encode_targets
from algos.tables import ParsedTable
from algos.text import format_count
from algos.workers import Threads
from tui.render.serialization import escape_csv_formula

CELLS_PER_CHUNK = 100_000
PROBABILITY_DECIMALS = 12
SPECIAL_CHARACTER = re.compile(r'[",\r\n=+\-@]')  # a cell without one is written unchanged
NEEDS_QUOTES = re.compile(r'[",\r\n]')
FOUR_DIGITS = np.array([b"%04d" % number for number in range(10_000)]).view(np.uint32)


@dataclass(frozen=True, eq=False)
class FilePredictions:
    model: TableModel
    values: Floats  # [row, class] probabilities, or [row, 1] numbers
    id_name: str | None
    ids: Sequence[str]
    notes: tuple[str, ...]  # sentences on unseen categories and, with a target, the scores

    def iter_csv_chunks(self, submission: bool = False) -> Iterator[str]:
        """With `submission`, the prediction has the target's name, and no probabilities follow."""
        class_names = self.model.class_names
        header = ["prediction", *(f"probability_{name}" for name in class_names)]
        header = [self.model.schema.target.name] if submission else header
        yield ",".join(_format_cells([self.id_name, *header] if self.id_name else header)) + "\n"
        labels = np.array(_format_cells(class_names), object)
        size = CELLS_PER_CHUNK // self.values.shape[1]
        for start in range(0, len(self.values), size):
            raise_if_cancelled()
            values = self.values[start : start + size]
            columns = [_format_cells(self.ids[start : start + size])] if self.id_name else []
            if not class_names:
                columns.append(list(map(repr, values[:, 0].tolist())))
            else:
                columns.append(labels[values.argmax(axis=1)].tolist())
                columns += [] if submission else [_format_probabilities(values)]
            yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def predict_file(
    model: TableModel,
    path: Path,
    id_column: str | None = None,
    encoding: str | None = None,
    threads: Threads | None = None,
) -> FilePredictions:
    table = model.schema.read_table(path, encoding)
    encoded, id_name, ids = model.schema.transform(table), None, []
    if id_column is not None:
        id_name = table.find_column(id_column, "id").name
        if id_name == model.schema.target.name:
            raise InputError(f"{id_name} is the target, so it cannot also be the `id`.", "id")
        ids = model.schema.read_text_column(table, id_name)
    values = model.predictor.predict(encoded.X, threads)
    notes = (
        *describe_unseen_categories(encoded.unseen_counts),
        *_describe_scores(model, table, values),
    )
    return FilePredictions(model, values, id_name, ids, notes)


def _describe_scores(model: TableModel, table: ParsedTable, values: Floats) -> Iterator[str]:
    labeled = encode_targets(table, model.schema, model.classes)
    if labeled is None or not (len(labeled.rows) or labeled.unknown_count):
        return
    if len(labeled.rows):
        scores = labeled.targets.compute_scores(values[labeled.rows])
        items = [
            f"{name} {score:{'.4f' if METRICS[name].maximum == 1 else '.6g'}}"
            for name, score in zip(labeled.targets.metric_names, scores, strict=True)
            if not np.isnan(score)
        ]
        yield f"Scores on {format_count(len(labeled.rows), 'row')}: {', '.join(items)}."
    yield from labeled.describe_omissions(table)


def _format_cells(cells: Sequence[str]) -> Sequence[str]:
    """Escape formulas and add quotes. One search of all cells usually rules out both."""
    if not SPECIAL_CHARACTER.search("".join(cells)):
        return cells
    return [
        '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
        for text in map(str, map(escape_csv_formula, cells))
    ]


def _format_probabilities(probabilities: Floats) -> list[str]:
    """Return each row's cells as one string. `repr` of each float would be ten times as slow."""
    units = np.rint(probabilities * 10**PROBABILITY_DECIMALS).astype(np.int64)
    groups = np.empty((*units.shape, PROBABILITY_DECIMALS // 4), np.uint32)
    for index in reversed(range(groups.shape[2])):
        quotients = units // 10_000
        groups[:, :, index], units = FOUR_DIGITS[units - 10_000 * quotients], quotients
    text = np.empty((*units.shape, PROBABILITY_DECIMALS + 3), np.uint8)
    text[:, :, 0], text[:, :, 1], text[:, :, 2:-1] = (
        units + ord("0"),
        ord("."),
        groups.view(np.uint8),
    )
    text[:, :, -1], text[:, -1, -1] = ord(","), ord("\n")
    return text.tobytes().decode("ascii").splitlines()
