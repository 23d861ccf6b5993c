"""What a candidate has learned, measured on a bounded sample of its held-out rows."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from algos.arrays import Floats, Ints
from algos.comparison.runner import INSPECTED_ROW_COUNT, Comparison
from algos.evaluation.leaks import Leak, find_leaks
from algos.evaluation.scoring import Targets
from algos.runtime.cancellation import raise_if_cancelled
from algos.table_model import Predictor
from algos.workers import Threads

MIN_PERMUTATION_COUNT = 3  # of a column, over all folds
MAX_PERMUTED_ROWS = 250_000  # over all columns, in one permutation each
MIN_SAMPLE_SIZE = 200
DEPENDENCE_ROW_COUNT, DEPENDENCE_POINT_COUNT = 1000, 20
LEARNING_CURVE_POINT_COUNT = 60
LEAK_TRAINING_ROW_COUNT = 20_000


class RowSample(NamedTuple):
    X: Floats
    targets: Targets


class InspectedFold(NamedTuple):
    predictor: Predictor
    train: RowSample
    test: RowSample


class LearningCurve(NamedTuple):
    rounds: Ints
    train_losses: Floats
    test_losses: Floats


@dataclass(frozen=True, eq=False)
class Inspector:
    """One candidate's models on the inspected folds. Losses are the log loss or the RMSE."""

    folds: list[InspectedFold]
    threads: Threads
    seed: int

    def compute_importances(self) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation of the loss's rise when a column is permuted."""
        column_count = self.folds[0].test.X.shape[1]
        repeat_count = math.ceil(MIN_PERMUTATION_COUNT / len(self.folds))
        rises = np.zeros((column_count, len(self.folds), repeat_count))
        for index, (predictor, _, test) in enumerate(self.folds):
            # Permuting a column that no tree splits on changes nothing.
            features = predictor.ensemble.trees.nodes["feature"]
            columns = np.flatnonzero(np.bincount(features + 1, minlength=1)[1:])
            size = MAX_PERMUTED_ROWS // (max(len(columns), 1) * len(self.folds))
            rows = np.arange(min(len(test.X), max(size, MIN_SAMPLE_SIZE)))
            sample = RowSample(test.X[rows], test.targets.select_rows(rows))
            rng = np.random.default_rng([self.seed, index])
            shared = predictor, sample, [rng.permutation(rows) for _ in range(repeat_count)]
            chunks = np.array_split(columns, 2 * self.threads.count)
            for chunk, values in self.threads.completed(_permute_columns, shared, chunks):
                rises[chunk, index] = values
        return rises.mean(axis=(1, 2)), rises.reshape(column_count, -1).std(axis=1, ddof=1)

    def compute_dependence(self, column: int, is_categorical: bool) -> tuple[Floats, Floats]:
        """Return values of `column`, and the mean [value, output] prediction if all rows had it."""
        values = np.concatenate([fold.test.X[:, column] for fold in self.folds])
        values = values[values >= 0 if is_categorical else ~np.isnan(values)]
        grid, counts = np.unique(values, return_counts=True)
        if is_categorical:
            grid = grid[np.sort(np.argsort(-counts, kind="stable")[:DEPENDENCE_POINT_COUNT])]
        elif len(grid) > DEPENDENCE_POINT_COUNT:
            levels = np.linspace(0.025, 0.975, DEPENDENCE_POINT_COUNT)
            quantiles = np.unique(np.quantile(values, levels, method="nearest"))
            # If one value dominates, use the quantiles of the distinct values.
            is_spread = len(quantiles) > DEPENDENCE_POINT_COUNT // 4
            grid = quantiles if is_spread else np.quantile(grid, [0, *levels], method="nearest")
        means = np.zeros((len(grid), max(self.folds[0].test.targets.class_count, 1)))
        for predictor, _, test in self.folds:
            X = test.X[: DEPENDENCE_ROW_COUNT // len(self.folds)].copy()
            for index, value in enumerate(grid):
                X[:, column] = value
                weights = test.targets.weights[: len(X)]
                means[index] += np.average(predictor.predict(X), axis=0, weights=weights)
        return grid, means / len(self.folds)

    def compute_learning_curve(self, trees_per_round: int) -> LearningCurve:
        """Return the mean losses by round. A model that has stopped keeps its last loss."""
        tree_count = max(fold.predictor.ensemble.trees.tree_count for fold in self.folds)
        points = np.linspace(0, tree_count // trees_per_round, LEARNING_CURVE_POINT_COUNT)
        rounds = np.unique(points.round().astype(np.intp))
        losses = [
            [_compute_staged_losses(predictor, sample, rounds * trees_per_round) for sample in both]
            for predictor, *both in self.folds
        ]
        return LearningCurve(rounds, *np.mean(losses, axis=0))


def create_inspector(comparison: Comparison, candidate_index: int, seed: int = 0) -> Inspector:
    folds = [
        InspectedFold(comparison.get_predictor(candidate_index, index), *samples)
        for index, samples in _sample_folds(comparison, INSPECTED_ROW_COUNT, seed).items()
    ]
    return Inspector(folds, comparison.threads, seed)


def find_leaking_columns(comparison: Comparison, seed: int = 0) -> list[Leak]:
    pairs = _sample_folds(comparison, LEAK_TRAINING_ROW_COUNT, seed).values()
    samples = [sample for pair in pairs for sample in pair]
    y = np.concatenate([sample.targets.y for sample in samples])
    rows = np.split(np.arange(len(y)), np.cumsum([len(sample.X) for sample in samples[:-1]]))
    X = np.concatenate([sample.X for sample in samples])
    class_count = comparison.data.targets.class_count
    return find_leaks(X, y, class_count, list(zip(rows[::2], rows[1::2], strict=True)))


def _sample_folds(
    comparison: Comparison, row_count: int, seed: int
) -> dict[int, tuple[RowSample, RowSample]]:
    """Return shuffled training and test rows by fold index: `row_count` of each at most."""
    data, rng = comparison.data, np.random.default_rng(seed)

    def draw_sample(X: Floats, targets: Targets, rows: Ints) -> RowSample:
        rows = rng.permutation(rows[targets.weights[rows] > 0])
        rows = rows[: row_count // len(comparison.inspected_folds)]
        return RowSample(X[rows], targets.select_rows(rows))

    samples = {}
    # A fold whose test rows all have the weight 0 is skipped in favour of an earlier one.
    for index in reversed(range(data.plan.folds_per_repeat)):
        fold = data.plan.make_fold(index)
        test = draw_sample(data.plan.X, data.plan.targets, fold.test_rows)
        if len(test.X):
            train_rows = np.flatnonzero(fold.train_mask)
            samples[index] = draw_sample(data.dataset.X, data.targets, train_rows), test
        if len(samples) == len(comparison.inspected_folds):
            break
    return samples


def _permute_columns(shared: tuple[Predictor, RowSample, list[Ints]], columns: Ints) -> Floats:
    """Return the rise in the loss as [column, permutation]."""
    predictor, (original, targets), permutations = shared
    X, rises = original.copy(), np.empty((len(columns), len(permutations)))
    loss = targets.compute_loss(predictor.predict(X))
    for index, column in enumerate(columns):
        for repeat, permutation in enumerate(permutations):
            X[:, column] = original[permutation, column]
            rises[index, repeat] = targets.compute_loss(predictor.predict(X)) - loss
        X[:, column] = original[:, column]
    return rises


def _compute_staged_losses(
    predictor: Predictor, sample: RowSample, tree_counts: Ints
) -> list[float]:
    ensemble, start, losses = predictor.ensemble, 0, []
    raw = np.tile(ensemble.intercept, (len(sample.X), 1))
    for stop in np.minimum(tree_counts, ensemble.trees.tree_count):
        raise_if_cancelled()
        raw += replace(
            ensemble,
            trees=ensemble.trees.get_range(start, stop),
            outputs=ensemble.outputs[start:stop],
            weights=ensemble.weights[start:stop],
            intercept=np.zeros_like(ensemble.intercept),
        ).predict_raw(sample.X)
        start = stop
        losses.append(sample.targets.compute_loss(predictor.convert_raw(raw)))
    return losses
