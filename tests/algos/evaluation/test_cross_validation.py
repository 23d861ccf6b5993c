"""The cross-validation engine, with a model whose predictions are known."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn import metrics

from algos.evaluation.cross_validation import TEST, TRAIN, Experiment, cross_validate
from algos.evaluation.folds import make_stratified_folds
from algos.evaluation.metrics import (
    ERROR_RATE,
    MEAN_SQUARED_ERROR,
    apply_one_standard_error_rule,
    compute_confusion_matrix,
)

Y = np.random.default_rng(0).integers(0, 3, 50)
FOLDS = make_stratified_folds(Y, 4)


@dataclass(frozen=True)
class ScaledMeanSpec:
    """Predicts the stage times the training mean, and stops early after `last_stage`."""

    stages: tuple[int, ...]
    last_stage: int = 99
    one_task_per_stage: bool = False

    def get_task_slices(self):
        if self.one_task_per_stage:
            return [slice(index, index + 1) for index in range(len(self.stages))]
        return [slice(None)]

    def fit_predict(self, y, fold, stages, callback):
        for stage in stages:
            callback(np.full((1, len(y)), stage * y[fold.train_mask].mean()))
            if stage == self.last_stage:
                return "stopped"
        return None


class BothMetrics:
    value_count = 2

    def __call__(self, *arguments):
        return [MEAN_SQUARED_ERROR(*arguments), ERROR_RATE(*arguments)]


@pytest.mark.parametrize(("interleave", "expected"), [(False, [0, 0, 0, 0]), (True, [0, 1, 0, 1])])
def test_cross_validate_orders_tasks_by_experiment_or_fold(interleave, expected):
    class SerialWorkers:
        def completed(self, task, shared, jobs):
            return ((job, task(shared, job)) for job in jobs)

    experiments = [Experiment(ScaledMeanSpec((1,)), Y, FOLDS)] * 2
    updates = cross_validate(experiments, ERROR_RATE, SerialWorkers(), interleave=interleave)
    assert [update.experiment_index for update in updates][:4] == expected


@pytest.mark.parametrize("one_task_per_stage", [False, True])
def test_cross_validate_scores_every_metric_fold_and_stage(one_task_per_stage):
    experiment = Experiment(ScaledMeanSpec((0, 1, 2), 99, one_task_per_stage), Y, FOLDS)
    updates = cross_validate([experiment], BothMetrics())
    for update in updates:
        (result,) = update.results
        assert result.finished_count == len(result.get_finished_folds())
    assert update.completed_count == update.task_count == (12 if one_task_per_stage else 4)
    for fold in range(4):
        test_mask = FOLDS.indices == fold
        mean = Y[~test_mask].mean()
        for part, y in ((TRAIN, Y[~test_mask]), (TEST, Y[test_mask])):
            expected = [np.mean((y - stage * mean) ** 2) for stage in range(3)]
            assert result.scores[0, part, fold] == pytest.approx(expected)
            assert result.scores[1, part, fold, 0] == pytest.approx(np.mean(y != 0))


def test_cross_validate_repeats_last_stage_after_early_stop():
    experiments = [Experiment(ScaledMeanSpec((1, 2, 3), last), Y, FOLDS) for last in (99, 2)]
    *_, update = cross_validate(experiments, MEAN_SQUARED_ERROR)
    complete, stopped = update.results
    np.testing.assert_array_equal(stopped.test, complete.test[:, [0, 1, 1]])
    assert (complete.details, stopped.details) == ({}, dict.fromkeys(range(4), "stopped"))


def test_confusion_matrix_equals_scikit_learn():
    y, predictions = np.random.default_rng(0).integers(0, 20, (2, 999), dtype=np.uint8)
    actual = compute_confusion_matrix(y, predictions, 20)
    np.testing.assert_array_equal(actual, metrics.confusion_matrix(y, predictions))


def test_one_standard_error_rule_selects_first_stage_within_error():
    scores = np.array([[9, 3, 1, 4], [9, 3, 4, 4]])
    assert apply_one_standard_error_rule(scores) == (1, pytest.approx(1.5))
