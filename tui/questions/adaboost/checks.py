"""AdaBoost's checks, which compare the compiled loop with the closed form of its sample weights."""

from collections.abc import Iterator

import numpy as np

from algos.adaboost import AdaBoost, AdaBoostSpec
from algos.evaluation.cross_validation import CrossValidationResult
from tui.questions.shared.checks import (
    CheckedCell,
    check_folds,
    check_root_split,
    check_test_error,
    select_checked_cell,
)
from tui.questions.shared.sweep import ParameterSweep
from tui.results import Check

# Rounding error accumulates over thousands of rounds, in both the loop and the closed form.
TOLERANCE = 1e-8


def iter_checks(
    sweep: ParameterSweep[AdaBoostSpec], result: CrossValidationResult
) -> Iterator[Check]:
    cell = select_checked_cell(sweep)
    model = sweep.spec.fit(cell.y, cell.fold, cell.stage)
    yield check_folds(sweep)
    yield check_test_error(sweep, cell, result, model)
    yield from _check_rounds(sweep, cell, model)


def _check_rounds(
    sweep: ParameterSweep[AdaBoostSpec], cell: CheckedCell, model: AdaBoost
) -> Iterator[Check]:
    train_rows = np.flatnonzero(cell.fold.train_mask)
    X, y = sweep.dataset.X[train_rows], cell.y[train_rows]
    # Each tree's error under the weights that it was fitted to, and under the next round's.
    errors, reweighted_errors, previous_misclassified = [], [], None
    for weights, misclassified in model.iter_sample_weights(X, y):
        errors.append(weights[misclassified].sum())
        if previous_misclassified is not None:
            reweighted_errors.append(weights[previous_misclassified].sum())
        previous_misclassified = misclassified

    yield from check_root_split(sweep, cell, model.trees[-1], train_rows, weights)
    max_difference = np.abs(model.errors - errors).max()
    yield Check(
        "weights",
        "A row's weight is proportional to exp(2·Σα) over the trees that got it wrong.",
        bool(max_difference < TOLERANCE),
        f"over {len(errors):,} rounds, ε from those weights and from the loop differ by "
        f"{max_difference:.0e}",
    )
    if reweighted_errors:
        chance_error = 1 - 1 / np.count_nonzero(np.bincount(y))
        yield Check(
            "chance",
            "Under the new weights, the tree just added is exactly as good as chance.",
            bool(np.abs(np.array(reweighted_errors) - chance_error).max() < TOLERANCE),
            f"its error lies between {min(reweighted_errors):.9f} and "
            f"{max(reweighted_errors):.9f}; 1 − 1/K = {chance_error:.9f}",
        )
