"""The cross-validation engine: model specifications × folds → staged predictions → metrics.

A stage is one size of a model, such as a number of boosting rounds. Each task reduces its
predictions to scores in the worker, so only scores return, with whatever the spec chooses to add.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Floats, Ints
from algos.evaluation.folds import Fold, FoldAssignment
from algos.evaluation.metrics import Metric
from algos.workers import Threads, Workers

# Receives the predictions of one or more consecutive stages, as [stage, row, …].
type PredictionCallback = Callable[[NDArray[Any]], None]

TRAIN, TEST = 0, 1


class ModelSpec(Protocol):
    """A model with its features and parameters. It must be picklable, to run on a cluster."""

    @property
    def stages(self) -> Sequence[int]: ...

    def get_task_slices(self) -> list[slice]:
        """Divide `stages` into the groups that one task computes together."""
        ...

    def fit_predict(
        self, y: Any, fold: Fold, stages: Sequence[int], callback: PredictionCallback
    ) -> Any:
        """Fit to the training rows, and pass the predictions at `stages` to `callback`.

        They cover the rows that the metric reads: all rows, or only the test rows. If the fit stops
        early, its last predictions count for the remaining stages. A return value other than None
        is stored in `CrossValidationResult.details`.
        """
        ...


class FoldSource(Protocol):
    @property
    def names(self) -> tuple[int, ...]: ...

    def make_fold(self, fold_index: int, /) -> Fold: ...


@dataclass(frozen=True, eq=False)
class Experiment[Spec: ModelSpec, Folds: FoldSource = FoldAssignment]:
    spec: Spec
    y: NDArray[Any]
    folds: Folds


@dataclass(eq=False)
class CrossValidationResult:
    """The scores of one experiment, which are NaN until their task has finished."""

    stages: tuple[int, ...]
    fold_names: tuple[int, ...]
    scores: Floats  # [metric, TRAIN or TEST, fold, stage]
    details: dict[int, Any] = field(default_factory=dict)  # by fold index
    finished_count: int = 0  # of folds

    @property
    def train(self) -> Floats:
        """The first metric on the training rows, as [fold, stage]."""
        return np.asarray(self.scores[0, TRAIN])

    @property
    def test(self) -> Floats:
        """The first metric on the test rows, as [fold, stage]."""
        return np.asarray(self.scores[0, TEST])

    def get_finished_folds(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.test).any(axis=1))

    def make_table_rows(self) -> list[tuple[int | str | float, ...]]:
        """Return a train and a test row for each finished fold, for the mean, and for the std."""
        finished, sets = self.get_finished_folds(), {"train": self.train, "test": self.test}
        rows: list[tuple[int | str | float, ...]] = [
            (self.fold_names[fold], name, *scores[fold].tolist())
            for fold in finished
            for name, scores in sets.items()
        ]
        for summary in (np.mean, np.std) if rows else ():
            for name, scores in sets.items():
                rows.append((summary.__name__, name, *summary(scores[finished], axis=0).tolist()))
        return rows


class ProgressUpdate(NamedTuple):
    results: list[CrossValidationResult]  # one for each experiment, updated in place
    experiment_index: int  # the result that has changed
    fold_index: int
    completed_count: int  # of tasks
    task_count: int


class FoldTask(NamedTuple):
    experiment_index: int
    fold_index: int
    stage_slice: slice


class FoldScore(NamedTuple):
    scores: Floats  # [metric, TRAIN or TEST, stage]
    details: Any


def create_empty_result(
    experiment: Experiment[Any, Any], metric_count: int = 1
) -> CrossValidationResult:
    stages, names = tuple(experiment.spec.stages), experiment.folds.names
    shape = (metric_count, 2, len(names), len(stages))
    return CrossValidationResult(stages, names, np.full(shape, np.nan))


def cross_validate(
    experiments: Sequence[Experiment[Any, Any]],
    metric: Metric,
    workers: Workers | None = None,
    *,
    interleave: bool = False,
) -> Iterator[ProgressUpdate]:
    """Score every fold of every experiment, and yield each time that a task finishes.

    Tasks start one experiment at a time or, with `interleave`, one fold at a time.
    """
    results = [create_empty_result(experiment, metric.value_count) for experiment in experiments]
    slices = [experiment.spec.get_task_slices() for experiment in experiments]
    tasks = [
        FoldTask(index, fold_index, stage_slice)
        for index, experiment in enumerate(experiments)
        for fold_index in range(len(experiment.folds.names))
        for stage_slice in slices[index]
    ]
    remaining = Counter(task[:2] for task in tasks)
    if interleave:
        tasks.sort(key=lambda task: task.fold_index)
    completed = (workers or Threads()).completed(_score_fold, (experiments, metric), tasks)
    for completed_count, ((index, fold_index, stage_slice), score) in enumerate(completed, 1):
        result = results[index]
        result.scores[:, :, fold_index, stage_slice] = score.scores
        if score.details is not None:
            result.details[fold_index] = score.details
        remaining[index, fold_index] -= 1
        result.finished_count += remaining[index, fold_index] == 0
        yield ProgressUpdate(results, index, fold_index, completed_count, len(tasks))


def _score_fold(shared: tuple[Sequence[Experiment[Any, Any]], Metric], task: FoldTask) -> FoldScore:
    experiments, metric = shared
    experiment = experiments[task.experiment_index]
    fold = experiment.folds.make_fold(task.fold_index)
    stages = experiment.spec.stages[task.stage_slice]
    scores = np.empty((metric.value_count, 2, len(stages)))
    stage_count = 0

    def score_predictions(predictions: NDArray[Any]) -> None:
        nonlocal stage_count
        start, stage_count = stage_count, stage_count + len(predictions)
        scores[:, :, start:stage_count] = metric(experiment.y, predictions, fold)

    details = experiment.spec.fit_predict(experiment.y, fold, stages, score_predictions)
    scores[:, :, stage_count:] = scores[:, :, stage_count - 1 : stage_count]
    return FoldScore(scores, details)
