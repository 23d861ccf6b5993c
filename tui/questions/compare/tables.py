"""The comparison's tables."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Floats
from algos.comparison.runner import Comparison
from algos.comparison.selection import Selection, rank_candidates
from algos.evaluation.metrics import compute_confusion_matrix
from algos.evaluation.scoring import METRICS, Targets
from algos.evaluation.significance import compute_defined_mean
from tui.results import Cell, Display, Table

INTERVAL_COLUMNS = ("ci_low", "ci_high", "p_value")
PREVIEW_ROW_COUNT = 10
ROWS_PER_CHUNK = 10_000

type CellInspector = Callable[[int, int], Sequence[Display]]


def choose_float_format(magnitude: float) -> str:
    """Return a format that gives a value of this size at least 3 digits, usually no exponent."""
    magnitude = abs(magnitude)
    if not (magnitude == 0 or 1e-3 <= magnitude < 1e12):
        return "z.3g"
    if magnitude >= 10:
        return "z,.0f" if magnitude >= 1000 else "z.1f" if magnitude >= 100 else "z.2f"
    return "z.4f" if 0 < magnitude < 0.1 else "z.3f"


def get_metric_format(study: Comparison, metric: str) -> str:
    """The format depends on the baseline's score alone, so it is the same in every display."""
    if metric in ("auc", "average_precision", "r2"):
        return "z.3f"
    scores = study.baseline_scores[:, study.metric_names.index(metric)]
    return choose_float_format(float(compute_defined_mean(scores)) / 2)


def _convert_nan(values: Sequence[float]) -> list[Cell]:
    return [None if math.isnan(value) else float(value) for value in values]


def _iter_score_rows(
    study: Comparison, selection: Selection | None, metrics: Sequence[str]
) -> Iterator[tuple[Cell, ...]]:
    """Without a `selection`, the rows have the means of the finished folds, and no intervals."""
    indices = [study.metric_names.index(metric) for metric in metrics]
    for index in rank_candidates(study):
        statistics = [math.nan] * len(INTERVAL_COLUMNS)
        if selection:
            samples, best = selection.samples[index], selection.samples[selection.best]
            p_value = math.nan if samples is best else samples.compute_p_value(best, study.metric)
            statistics = [*samples.compute_interval(study.metric), p_value]
        means = compute_defined_mean(study.scores[index])[indices]
        yield study.candidates[index].name, *_convert_nan([*means, *statistics])


def _make_score_table(
    study: Comparison,
    selection: Selection | None,
    inspect: CellInspector | None,
    metrics: Sequence[str],
    **labels: Any,
) -> Table:
    formats = [get_metric_format(study, name) for name in (*metrics, study.metric, study.metric)]
    return Table(
        columns=("model", *metrics, *INTERVAL_COLUMNS),
        rows=list(_iter_score_rows(study, selection, metrics)),
        formats=("", *formats, ".4f"),
        inspect=inspect,
        inspects_rows=True,
        **labels,
    )


def make_ranking_table(
    study: Comparison, selection: Selection | None = None, inspect: CellInspector | None = None
) -> Table:
    """Return the columns of `scores` that fit the first screen."""
    title = f"Models by {METRICS[study.metric].label}, with 95% intervals and p against the best"
    return _make_score_table(
        study, selection, inspect, [study.metric], name="ranking", title=title, view="Summary"
    )


def make_scores_table(
    study: Comparison, selection: Selection | None = None, inspect: CellInspector | None = None
) -> Table:
    title = f"Held-out scores; the intervals and p-values are of {study.metric}"
    return _make_score_table(
        study, selection, inspect, study.metric_names, name="scores", title=title, view="Scores"
    )


def make_folds_table(study: Comparison, candidate_indices: Sequence[int] = ()) -> Table:
    names = study.data.plan.names
    return Table(
        name="folds",
        title="Held-out scores by fold",
        view="Folds",
        columns=("model", "fold", *study.metric_names),
        rows=[
            (study.candidates[index].name, names[fold], *_convert_nan(study.scores[index, fold]))
            for index in candidate_indices or rank_candidates(study)
            for fold in np.flatnonzero(study.is_finished[index])
        ],
        formats=("", "", *(get_metric_format(study, name) for name in study.metric_names)),
    )


def make_confusion_table(
    model_name: str, targets: Targets, probabilities: Floats, class_names: Sequence[str]
) -> Table:
    counts = compute_confusion_matrix(targets.y, probabilities.argmax(axis=1), len(class_names))
    return Table(
        name="confusion",
        title=f"{model_name}: held-out rows by actual and predicted class",
        view="Curves",
        columns=("actual", *(f"predicted {name}" for name in class_names)),
        rows=[(name, *row) for name, row in zip(class_names, counts.tolist(), strict=True)],
    )


def make_importance_table(
    study: Comparison,
    importances: Floats,
    deviations: Floats,
    show_dependence: Callable[[int], Sequence[Display]],
) -> Table:
    order, names = (
        np.argsort(-importances, kind="stable").tolist(),
        study.data.dataset.feature_names,
    )
    return Table(
        name="importance",
        title=f"Rise in held-out {METRICS[study.metric_names[0]].label} when a column is permuted",
        view="Summary",
        columns=("column", "importance", "std"),
        rows=[(names[i], float(importances[i]), float(deviations[i])) for i in order],
        formats=choose_float_format(importances.max() / 2),
        inspect=lambda row, _: show_dependence(order[row]),
        inspects_rows=True,
    )


@dataclass(frozen=True, eq=False)
class ArrayRows(Sequence[tuple[Cell, ...]]):
    """Rows that are built on demand from columns, since a million tuples are slow and large."""

    columns: Sequence[NDArray[Any]]

    def __len__(self) -> int:
        return len(self.columns[0])

    @overload
    def __getitem__(self, index: int) -> tuple[Cell, ...]: ...
    @overload
    def __getitem__(self, index: slice) -> list[tuple[Cell, ...]]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(zip(*(column[index].tolist() for column in self.columns), strict=True))
        return tuple(column.item(index) for column in self.columns)

    def __iter__(self) -> Iterator[tuple[Cell, ...]]:
        for start in range(0, len(self), ROWS_PER_CHUNK):
            yield from self[start : start + ROWS_PER_CHUNK]


def make_predictions_table(study: Comparison, candidate_index: int) -> Table:
    data, (rows, fold_indices) = study.data, study.get_tested_rows()
    y, predictions = data.plan.targets.y[rows], study.get_predictions(candidate_index)
    columns = [data.file_rows[rows] + 1, np.array(data.plan.names)[fold_indices]]
    if names := data.classes.names:
        labels = np.array(names, object)
        columns += [labels[y], labels[predictions.argmax(axis=1)], *predictions.T]
    else:
        columns += [y, predictions[:, 0]]
    return Table(
        name="predictions",
        title=f"{study.candidates[candidate_index].name}: held-out predictions",
        view="Rows",
        columns=("row", "fold", "actual", "predicted", *(f"probability_{name}" for name in names)),
        rows=ArrayRows(columns),
        formats=".3f" if names else choose_float_format(np.abs(y).mean()),
        preview_rows=PREVIEW_ROW_COUNT,
    )
