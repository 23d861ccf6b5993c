"""The course sheet's two functions, and the same cross-validations for arrays."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from algos.adaboost import AdaBoostSpec
from algos.arrays import Floats, Ints
from algos.evaluation.cross_validation import (
    CrossValidationResult,
    Experiment,
    cross_validate,
)
from algos.evaluation.folds import (
    FoldAssignment,
    encode_fold_ids,
    encode_groups,
    limit_fold_count,
    make_dataset_folds,
    make_stratified_folds,
)
from algos.evaluation.metrics import ERROR_RATE
from algos.forest import ForestSpec
from algos.limits import MAX_TREES
from algos.tables import Column, Source, load_dataset
from algos.tables.groups import build_grouping
from algos.tables.source import convert_path
from algos.trees import sort_features
from algos.validation import encode_labels, validate_counts, validate_workers
from algos.workers import Workers

type Sizes = int | Sequence[int]


def myABoost(filename: str | Path, B: Sizes, k: int) -> tuple[CrossValidationResult, ...]:
    """Print and return AdaBoost's k-fold errors with B trees: for Boston50, then Boston75."""
    return _evaluate_file(cross_validate_adaboost, "AdaBoost", "B", filename, B, k)


def myRForest(filename: str | Path, M: Sizes, k: int) -> tuple[CrossValidationResult, ...]:
    """Print and return a forest's k-fold errors with M features: for Boston50, then Boston75."""
    return _evaluate_file(cross_validate_forest, "Random forest", "M", filename, M, k)


def cross_validate_adaboost(
    X: ArrayLike,
    y: ArrayLike,
    sizes: Sizes,
    k: int = 10,
    *,
    seed: int = 0,
    folds: ArrayLike | None = None,
    depth: int = 2,
    splits: str = "deciles",
    workers: Workers | None = None,
    groups: ArrayLike | None = None,
) -> CrossValidationResult:
    """Return the error rates for each tree count.

    Duplicate rows, and rows with equal `groups`, share a fold. `folds`, an integer for each row,
    replaces `k` and both kinds of grouping.
    """
    validate_workers(workers)
    sizes = validate_counts("rounds", sizes, MAX_TREES)
    stages = sorted(set(sizes))
    spec = AdaBoostSpec(sort_features(X, workers), stages, depth, splits)
    labels = encode_labels(y, len(spec.features.X))
    assignment = _make_array_folds(spec.features.X, labels, k, seed, folds, groups)
    result = _score_experiment(Experiment(spec, labels, assignment), workers)
    scores = result.scores.take(np.searchsorted(stages, sizes), axis=-1)
    return replace(result, stages=sizes, scores=scores)


def cross_validate_forest(
    X: ArrayLike,
    y: ArrayLike,
    sizes: Sizes,
    k: int = 10,
    *,
    trees: int = 100,
    seed: int = 0,
    folds: ArrayLike | None = None,
    depth: int = 2,
    splits: str = "deciles",
    workers: Workers | None = None,
    groups: ArrayLike | None = None,
) -> CrossValidationResult:
    """Return the error rates for each number of features drawn at a node."""
    validate_workers(workers)
    features = sort_features(X, workers)
    sizes = validate_counts("features", sizes, len(features.values))
    spec = ForestSpec(features, sizes, trees, depth, splits, seed)
    labels = encode_labels(y, len(features.X))
    assignment = _make_array_folds(features.X, labels, k, seed, folds, groups)
    return _score_experiment(Experiment(spec, labels, assignment), workers)


def _make_array_folds(
    X: Floats, y: Ints, k: int, seed: int, fold_ids: ArrayLike | None, groups: ArrayLike | None
) -> FoldAssignment:
    """Return the folds that `make_dataset_folds` makes for a file with the same rows."""
    if fold_ids is not None:
        return encode_fold_ids(fold_ids, len(y))
    column = None
    if groups is not None:
        column = Column("groups", True, 0, encode_groups(groups, len(y)).astype(float), 0)
    codes = build_grouping(X, column, np.arange(len(y))).codes
    return make_stratified_folds(y, limit_fold_count(k, codes, groups is not None), seed, codes)


def _score_experiment(
    experiment: Experiment[Any], workers: Workers | None
) -> CrossValidationResult:
    *_, update = cross_validate([experiment], ERROR_RATE, workers)
    return update.results[0]


def _evaluate_file(
    evaluate: Callable[..., CrossValidationResult],
    model_name: str,
    symbol: str,
    filename: str | Path,
    sizes: Sizes,
    k: int,
) -> tuple[CrossValidationResult, ...]:
    dataset, results = load_dataset(Source(convert_path(filename))), []
    for problem in dataset.problems:
        folds = make_dataset_folds(dataset, problem.y, k, use_time=False)
        results.append(evaluate(dataset.X, problem.y, sizes, folds=folds.indices + 1))
    print(dataset.description, file=sys.stderr)
    for problem, result in zip(dataset.problems, results, strict=True):
        print(f"{model_name} on {problem.title}: error rate for each {symbol}")
        print("fold set  " + "".join(f"{stage:6}" for stage in result.stages))
        for fold, set_name, *rates in result.make_table_rows():
            print(f"{fold:<4} {set_name:<5}" + "".join(f"{rate:6.3f}" for rate in rates))
        print()
    return tuple(results)
