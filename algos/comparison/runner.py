"""Fitting every candidate on every fold, and scoring it on the held-out rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from algos.arrays import Floats, Ints
from algos.comparison.candidates import BASELINE, Candidate
from algos.comparison.data import ComparisonData, FoldPlan
from algos.comparison.training import Trainer, create_trainer
from algos.errors import InputError
from algos.evaluation.cross_validation import (
    TEST,
    Experiment,
    PredictionCallback,
    ProgressUpdate,
    cross_validate,
)
from algos.evaluation.folds import UNTESTED, Fold
from algos.evaluation.scoring import METRICS, Targets
from algos.limits import MAX_CELLS
from algos.table_model import Predictor
from algos.text import format_count, format_list
from algos.workers import Threads, Workers

INSPECTED_ROW_COUNT, MAX_INSPECTED_FOLDS = 5000, 5
MAX_RETAINED_BYTES = 2**29  # of the models of the inspected folds; larger ones are fitted again
MAX_PREDICTION_CELLS = 5 * MAX_CELLS
REFERENCE = Candidate(BASELINE, BASELINE)


class FoldOutcome(NamedTuple):
    predictions: Floats | None  # of the test rows, in the first repeat only
    predictor: Predictor | None


@dataclass(frozen=True, eq=False)
class CandidateSpec:
    """A candidate for cross-validation. It predicts only the test rows."""

    trainer: Trainer
    candidate: Candidate
    plan: FoldPlan
    inspected_folds: range = range(0)
    max_model_bytes: int = 0  # an inspected fold's model is returned if it is no larger
    stages = (1,)

    def get_task_slices(self) -> list[slice]:
        return [slice(None)]

    def fit_predict(
        self, y: Any, fold: Fold, stages: Sequence[int], callback: PredictionCallback
    ) -> FoldOutcome:
        predictor = self.trainer.fit(self.candidate, fold.train_mask)
        predictions = predictor.predict(self.plan.X[fold.test_rows])
        callback(predictions[np.newaxis])
        size = sum(array.nbytes for array in predictor.ensemble.trees)
        is_retained = fold.fold_index in self.inspected_folds and size <= self.max_model_bytes
        is_first_repeat = fold.fold_index < self.plan.folds_per_repeat
        return FoldOutcome(
            predictions if is_first_repeat else None, predictor if is_retained else None
        )


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """The metric of a `CandidateSpec`: every named score, on the test rows alone."""

    targets: Targets

    @property
    def value_count(self) -> int:
        return len(self.targets.metric_names)

    def __call__(self, y: Any, predictions: Floats, fold: Fold) -> Floats:
        scores = np.full((self.value_count, 2, 1), np.nan)
        scores[:, TEST, 0] = self.targets.select_rows(fold.test_rows).compute_scores(predictions[0])
        return scores


class Comparison:
    """The held-out scores and predictions of the candidates. `iter_fits` computes them."""

    def __init__(
        self,
        data: ComparisonData,
        candidates: Sequence[Candidate],
        metric: str | None = None,
        workers: Workers | None = None,
    ) -> None:
        dataset, plan = data.dataset, data.plan
        self.data, self.candidates, self.workers = data, tuple(candidates), workers or Threads()
        self.metric_names = data.targets.metric_names
        self.metric = metric or self.metric_names[0]
        if self.metric not in self.metric_names:
            cause = f"{self.metric} does not apply to {dataset.target_name}, a {dataset.task}"
            raise InputError(f"{cause}. Use one of {format_list(self.metric_names)}.", "metric")
        self.metric_index, self.sign = (
            self.metric_names.index(self.metric),
            METRICS[self.metric].sign,
        )
        self._prediction_shape = len(plan.X), max(data.targets.class_count, 1)
        if len(candidates) * math.prod(self._prediction_shape) > MAX_PREDICTION_CELLS:
            subject = f"The held-out predictions of {format_count(len(candidates), 'candidate')}"
            raise InputError(
                f"{subject} exceed the limit of {MAX_PREDICTION_CELLS:,} values", "set"
            )
        self.trainer = create_trainer(
            dataset.X,
            dataset.category_counts,
            data.targets,
            candidates,
            dataset.groups,
            dataset.times if plan.is_ordered or not plan.assignments else None,
            self.workers,
        )
        fold_count, first_count = len(plan.names), plan.folds_per_repeat
        # [fold, metric]. The baseline is the reference even if it is not a candidate.
        *_, update = self._cross_validate(
            [CandidateSpec(self.trainer, REFERENCE, plan)], self.threads
        )
        self.baseline_scores = update.results[0].scores[:, TEST, :, 0].T
        self._validate_metric()
        self.scores = np.full((len(candidates), *self.baseline_scores.shape), np.nan)
        self.is_finished = np.zeros((len(candidates), fold_count), np.bool_)
        # The last folds of the first repeat, since in time order they have the most training rows.
        count = min(math.ceil(INSPECTED_ROW_COUNT * first_count / len(plan.X)), MAX_INSPECTED_FOLDS)
        self.inspected_folds = range(max(first_count - count, 0), first_count)
        self._predictions: dict[tuple[int, int], Floats] = {}
        self._predictors: dict[tuple[int, int], Predictor] = {}

    @property
    def threads(self) -> Threads:
        """The threads for work in this process."""
        return self.workers if isinstance(self.workers, Threads) else Threads()

    def iter_fits(self) -> Iterator[None]:
        """Run every fit, and yield each time that one finishes."""
        max_bytes = MAX_RETAINED_BYTES // (len(self.candidates) * len(self.inspected_folds))
        specs = [
            CandidateSpec(self.trainer, candidate, self.data.plan, self.inspected_folds, max_bytes)
            for candidate in reversed(self.candidates)  # the slowest first
        ]
        for results, index, fold_index, _, _ in self._cross_validate(specs, self.workers):
            key = len(specs) - 1 - index, fold_index
            self.scores[key] = results[index].scores[:, TEST, fold_index, 0]
            self.is_finished[key], outcome = True, results[index].details[fold_index]
            if outcome.predictions is not None:
                self._predictions[key] = outcome.predictions
            if outcome.predictor is not None:
                self._predictors[key] = outcome.predictor
            yield

    def get_tested_rows(self) -> tuple[Ints, Ints]:
        """Return the rows of `plan.X` that the first repeat tests, and each one's fold index."""
        plan = self.data.plan
        indices = plan.assignments[0].indices if plan.assignments else np.zeros(len(plan.X), int)
        rows = np.flatnonzero(indices != UNTESTED)
        return rows, indices[rows]

    def get_predictions(self, candidate_index: int) -> Floats:
        """Return the held-out predictions of the rows of `get_tested_rows`."""
        _, fold_indices = self.get_tested_rows()
        predictions = np.empty((len(fold_indices), self._prediction_shape[1]))
        parts = [
            self._predictions[candidate_index, i] for i in range(self.data.plan.folds_per_repeat)
        ]
        predictions[np.argsort(fold_indices, kind="stable")] = np.concatenate(parts)
        return predictions

    def get_predictor(self, candidate_index: int, fold_index: int) -> Predictor:
        """Return a fold's model. If it was not retained, fit it again, with the same result."""
        if predictor := self._predictors.get((candidate_index, fold_index)):
            return predictor
        train_mask = self.data.plan.make_fold(fold_index).train_mask
        return self.trainer.fit(self.candidates[candidate_index], train_mask, self.threads)

    def fit_all_rows(self, candidate_index: int) -> Predictor:
        if not self.data.plan.assignments:
            return self.get_predictor(candidate_index, 0)
        train_mask = np.ones(self.data.plan.train_row_count, np.bool_)
        return self.trainer.fit(self.candidates[candidate_index], train_mask, self.threads)

    def _cross_validate(
        self, specs: list[CandidateSpec], workers: Workers
    ) -> Iterator[ProgressUpdate]:
        plan = self.data.plan
        experiments = [Experiment(spec, plan.targets.y, plan) for spec in specs]
        return cross_validate(experiments, HeldOutScores(plan.targets), workers, interleave=True)

    def _validate_metric(self) -> None:
        """Whether a metric is defined depends on the rows alone, so the baseline shows it."""
        fold_count = len(self.baseline_scores)
        defined_count = np.count_nonzero(~np.isnan(self.baseline_scores[:, self.metric_index]))
        if defined_count < min(2, fold_count):
            hint = "fewer `folds`, or " if fold_count > 2 else ""
            raise InputError(
                f"{self.metric} is defined in {defined_count} of {format_count(fold_count, 'fold')}"
                f": the other test sets have too few distinct targets with any weight. "
                f"Use {hint}another `metric`.",
                "metric",
            )
