"""A fitted model with the schema of its table, which predicts files and data frames."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Floats, Ints
from algos.errors import InputError
from algos.evaluation.scoring import Targets
from algos.frames import parse_frame
from algos.gradient_boosting import convert_to_probabilities
from algos.models import TreeEnsemble
from algos.tables import ParsedTable, TableSchema
from algos.text import format_count, format_list
from algos.workers import Threads

IDENTITY, LOGIT = LINKS = ("identity", "logit")


@dataclass(frozen=True, eq=False)
class Predictor:
    """An ensemble, and the conversion of its raw output to probabilities or a number."""

    ensemble: TreeEnsemble
    link: str  # one of LINKS
    min_probability: float  # 0 for a regression

    def predict(self, X: Floats, threads: Threads | None = None) -> Floats:
        """Return [row, class] probabilities, or [row, 1] numbers."""
        return self.convert_raw(self.ensemble.predict_raw(X, threads))

    def convert_raw(self, raw: Floats) -> Floats:
        values = convert_to_probabilities(raw) if self.link == LOGIT else raw
        if not self.min_probability:
            return values
        values = np.maximum(values, self.min_probability)
        values /= (values @ np.ones(values.shape[1]))[:, np.newaxis]
        return values


class ClassLabels(NamedTuple):
    """The classes of a target. A regression has none."""

    names: tuple[str, ...] = ()
    values: tuple[float, ...] = ()  # increasing, as `TableSchema.transform_target` encodes them
    positive_class: int = 1


class LabeledRows(NamedTuple):
    """The rows of a second table that can be scored."""

    rows: Ints
    targets: Targets
    unknown_count: int  # of the other rows, those with a class that the training table lacks

    def describe_omissions(self, table: ParsedTable) -> Iterator[str]:
        if missing_count := table.row_count - len(self.rows) - self.unknown_count:
            yield f"The scores omit {format_count(missing_count, 'row')} without a valid target."
        if self.unknown_count:
            rows = format_count(self.unknown_count, "row")
            yield f"The scores omit {rows} with a class that the training table lacks."


def describe_unseen_categories(unseen_counts: Mapping[str, int]) -> Iterator[str]:
    if unseen_counts:
        cells = format_count(sum(unseen_counts.values()), "cell")
        items = format_list([f"{name} ({count:,})" for name, count in unseen_counts.items()])
        yield f"Categories unseen in training, in {cells}: {items}."


def encode_targets(
    table: ParsedTable, schema: TableSchema, classes: ClassLabels
) -> LabeledRows | None:
    """Return the rows of `table` with a valid target, or None if it has no target column."""
    values = schema.transform_target(table)
    if values is None:
        return None
    is_present = ~np.isnan(values)
    rows = np.flatnonzero(np.isin(values, classes.values) if classes.names else is_present)
    y = np.searchsorted(classes.values, values[rows]) if classes.names else values[rows]
    targets = Targets(y, np.ones(len(y)), len(classes.names), classes.positive_class)
    return LabeledRows(rows, targets, int(is_present.sum()) - len(rows))


@dataclass(frozen=True, eq=False)
class TableModel:
    """What a model file holds."""

    name: str
    predictor: Predictor
    schema: TableSchema
    classes: ClassLabels
    scores: Mapping[str, float | None]  # held-out, by metric; None if undefined
    command: str = ""

    @property
    def class_names(self) -> tuple[str, ...]:
        """The labels as typed in the training file, in the order of `predict_proba`'s columns."""
        return self.classes.names

    def predict(self, data: Any) -> NDArray[Any]:
        """Return a number or a label for each row of a file or a data frame.

        Labels are integers if all classes are, and otherwise strings.
        """
        values = self._predict_values(data)
        if not self.class_names:
            return values[:, 0]
        labels = np.array(self.class_names)
        if all(map(_is_integer_text, self.class_names)):
            labels = labels.astype(np.int64)
        return np.asarray(labels[values.argmax(axis=1)])

    def predict_proba(self, data: Any) -> Floats:
        """Return [row, class] probabilities for a file or a data frame."""
        if not self.class_names:
            raise InputError(f"the model of {self.schema.target.name} is a regression; use predict")
        return self._predict_values(data)

    def _predict_values(self, data: Any) -> Floats:
        is_path = isinstance(data, str | os.PathLike)
        table = Path(data) if is_path else parse_frame(data, self.schema)
        return self.predictor.predict(self.schema.transform(table).X, Threads())


def _is_integer_text(text: str) -> bool:
    return len(text) < 19 and text.removeprefix("-").isdecimal() and str(int(text)) == text
