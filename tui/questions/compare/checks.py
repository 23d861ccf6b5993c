"""Independent verification of the comparison's folds, scores and isolation of held-out rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from algos.comparison.inspection import Inspector
from algos.comparison.runner import Comparison
from algos.evaluation.scoring import METRICS
from algos.text import format_count
from tui.results import Check

MAX_CELLS_FOR_REFIT = 100_000
MAX_PAIRED_ROWS = 500


def iter_checks(
    study: Comparison, candidate_index: int, inspector: Inspector, has_fold_file: bool
) -> Iterator[Check]:
    if study.data.plan.assignments:
        yield _check_folds(study, has_fold_file)
        if study.data.plan.X.size <= MAX_CELLS_FOR_REFIT:
            yield _check_isolation(study, candidate_index)
    yield _check_loss(study, candidate_index)
    if study.data.targets.class_count == 2:
        yield from _check_auc(inspector)


def _check_folds(study: Comparison, has_fold_file: bool) -> Check:
    plan, dataset = study.data.plan, study.data.dataset
    groups = None if has_fold_file else dataset.groups
    times = dataset.times if plan.is_ordered and not has_fold_file else None
    units, violation_count = np.arange(len(plan.X)) if groups is None else groups, 0
    for index in range(len(plan.names)):
        _, train_mask, test_rows = plan.make_fold(index)
        is_invalid = np.isin(units[test_rows], units[train_mask])
        if times is not None:
            is_invalid |= times[test_rows] <= times[train_mask].max()
        violation_count += int(is_invalid.sum())
    claim = f"No fold trains on a {'row' if groups is None else 'row or a group'} that it tests"
    return Check(
        "folds",
        claim + ("." if times is None else ", or on a later row."),
        violation_count == 0,
        f"{violation_count:,} such test rows in {format_count(len(plan.names), 'fold')}",
    )


def _check_isolation(study: Comparison, candidate_index: int) -> Check:
    plan, targets, fold_index = study.data.plan, study.data.targets, study.inspected_folds[-1]
    fold, y = plan.make_fold(fold_index), targets.y.copy()
    held_out = y[~fold.train_mask]
    y[~fold.train_mask] = (
        (held_out + 1) % targets.class_count if targets.class_count else 1 - held_out
    )
    trainer = replace(study.trainer, targets=replace(targets, y=y))
    refitted = trainer.fit(study.candidates[candidate_index], fold.train_mask, study.threads)
    actual = refitted.predict(plan.X[fold.test_rows])
    expected = study.get_predictions(candidate_index)[study.get_tested_rows()[1] == fold_index]
    # A cluster's workers may round differently.
    is_close = np.isclose(actual, expected, rtol=1e-9, atol=0).all(axis=1)
    return Check(
        "isolation",
        "Changing the targets of a fold's held-out rows does not change their predictions.",
        bool(is_close.all()),
        f"{np.count_nonzero(~is_close):,} of {len(actual):,} predictions changed in a refit",
    )


def _check_loss(study: Comparison, candidate_index: int) -> Check:
    """Recompute a fold's loss from the predictions table, one row at a time."""
    rows, fold_indices = study.get_tested_rows()
    losses = study.scores[candidate_index, : study.data.plan.folds_per_repeat, 0]
    fold_index = int(np.argmax(~np.isnan(losses)))
    targets = study.data.plan.targets.select_rows(rows[fold_indices == fold_index])
    predictions = study.get_predictions(candidate_index)[fold_indices == fold_index]
    total = math.fsum(
        weight * (-math.log(row[y]) if targets.class_count else (row[0] - y) ** 2)
        for row, y, weight in zip(predictions, targets.y, targets.weights, strict=True)
    ) / math.fsum(targets.weights)
    actual, expected = total if targets.class_count else math.sqrt(total), losses[fold_index]
    return Check(
        "loss",
        f"The held-out predictions give the fold's {METRICS[study.metric_names[0]].label}.",
        math.isclose(actual, expected, rel_tol=1e-9),
        f"fold {study.data.plan.names[fold_index]}: {actual:.6g} row by row, "
        f"{expected:.6g} in the table",
    )


def _check_auc(inspector: Inspector) -> Iterator[Check]:
    predictor, _, (X, all_targets) = inspector.folds[0]
    targets = all_targets.select_rows(np.arange(min(len(X), MAX_PAIRED_ROWS)))
    probabilities = predictor.predict(X[:MAX_PAIRED_ROWS])
    is_positive, scores = (
        targets.y == targets.positive_class,
        probabilities[:, targets.positive_class],
    )
    if is_positive.any() and not is_positive.all():
        pair_weights = np.outer(targets.weights[is_positive], targets.weights[~is_positive])
        wins = (np.sign(np.subtract.outer(scores[is_positive], scores[~is_positive])) + 1) / 2
        expected = float(np.average(wins, weights=pair_weights))
        actual = targets.compute_scores(probabilities)[targets.metric_names.index("auc")]
        yield Check(
            "auc",
            "The area under the ROC curve is the chance that a positive row outranks a negative.",
            math.isclose(actual, expected, abs_tol=1e-9),
            f"area {actual:.6f}; {expected:.6f} over {format_count(wins.size, 'held-out pair')}",
        )
