"""Every result that a variant of AdaBoost can give, however it breaks ties.

Rounding decides between tied splits in other people's code, so no fixed order reproduces it. This
module follows every tied choice through the steps of `naive`. Labels are 0 and 1.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np

from algos.arrays import Bools, Floats, Ints
from algos.grading import naive
from algos.grading.naive import TOLERANCE, Rules
from algos.runtime.cancellation import raise_if_cancelled

MAX_TREES_PER_FIT = 150
MIN_ERROR = 1e-10  # what implementations commonly substitute for an error of 0


class TooManyTiesError(Exception):
    """A fit has more than `MAX_TREES_PER_FIT` distinct continuations."""


@lru_cache(maxsize=20_000)
def _list_splits(values: bytes, feature_count: int, percentile_method: str) -> tuple[Ints, Floats]:
    X = np.frombuffer(values).reshape(-1, feature_count)
    return naive.list_splits(X, Rules(percentile_method=percentile_method))


def list_tree_predictions(
    X: Floats, y: Ints, weights: Floats, train_mask: Bools, rules: Rules
) -> list[Ints]:
    """Return the distinct predictions, for all rows of `X`, of the trees that tie as the best."""

    def list_positive_sets(node_mask: Bools, depth: int) -> set[int]:
        """Return each possible set of rows predicted as 1, as a bit set with a byte per row."""
        rows = node_mask & train_mask
        node_y, node_weights = y[rows], weights[rows]
        results: set[int] = set()
        best_gain = -np.inf
        if naive.can_split(node_y, depth, rules):
            source = {"node": X[rows], "training": X[train_mask], "table": X}[rules.threshold_rows]
            features, thresholds = _list_splits(
                source.tobytes(), X.shape[1], rules.percentile_method
            )
            left = naive.goes_left(X.T[features], thresholds[:, None], False, rules.strict)
            gains = naive.score_splits(node_y, node_weights, left[:, rows], rules)
            best_gain = gains.max()
            tied = left[np.isfinite(gains) & (gains >= best_gain - TOLERANCE)] & node_mask
            for left_mask in {mask.tobytes(): mask for mask in tied}.values():
                left_sets = list_positive_sets(left_mask, depth + 1)
                right_sets = list_positive_sets(node_mask & ~left_mask, depth + 1)
                results.update(a | b for a in left_sets for b in right_sets)
        if best_gain <= TOLERANCE:  # a split that gains nothing is optional
            is_tied = naive.find_tied_maxima(naive.sum_leaf_votes(node_y, node_weights, rules))
            all_rows = int.from_bytes(node_mask.tobytes())
            results.update(all_rows * label for label, tie in enumerate(is_tied.tolist()) if tie)
        return results

    positive_sets = list_positive_sets(np.ones(len(y), bool), 0)
    return [np.frombuffer(rows.to_bytes(len(y)), np.int8) for rows in positive_sets]


def iter_adaboost_predictions(
    X: Floats, y: Ints, train_mask: Bools, rounds: int, rules: Rules
) -> Iterator[Bools]:
    """Yield the possible predictions for all rows of `X` after `rounds` rounds."""
    train_y = y[train_mask]
    pending = [(rounds, np.full(len(train_y), 1 / len(train_y)), np.zeros(len(y)))]
    weights = np.zeros(len(y))
    for _ in range(MAX_TREES_PER_FIT):
        remaining_rounds, train_weights, scores = pending.pop()
        weights[train_mask] = train_weights
        for predicted in list_tree_predictions(X, y, weights, train_mask, rules):
            if rounds == 1:
                yield predicted == 1
                continue
            error = train_weights[predicted[train_mask] != train_y].sum()
            alpha = naive.compute_alpha(min(max(error, MIN_ERROR), 1 - MIN_ERROR), 2, rules)
            new_scores = scores + (alpha if rules.weighted_vote else 1) * (2.0 * predicted - 1)
            # After a perfect or a useless tree, implementations stop with or without it, or go on.
            may_stop = not MIN_ERROR < error < 0.5 - TOLERANCE
            final_scores = [new_scores] if may_stop or remaining_rounds == 1 else []
            if may_stop and remaining_rounds < rounds:
                final_scores.append(scores)
            for final in final_scores:
                # A tied vote gives class 0, class 1, or a sign of 0 that counts as an error.
                is_tied = np.abs(final) <= TOLERANCE
                yield from (np.where(is_tied, tie, final > 0) for tie in (False, True, y == 0))
            if error <= MIN_ERROR:
                yield predicted == 1
            elif remaining_rounds > 1:
                updated = naive.update_weights(
                    train_weights, train_y, predicted[train_mask], alpha, rules
                )
                pending.append((remaining_rounds - 1, updated, new_scores))
        if not pending:
            return
    raise TooManyTiesError


def compute_error_ranges(
    X: Floats, y: Ints, rounds: int, rules: Rules, trains_on_test_rows: bool
) -> Floats:
    """Return the leave-one-out mean errors as [[train low, train high], [test low, test high]]."""
    row_count = len(y)

    def list_misclassified(train_mask: Bools) -> Bools:
        raise_if_cancelled()
        try:
            predictions = list(iter_adaboost_predictions(X, y, train_mask, rounds, rules))
        except TooManyTiesError:
            predictions = [y == 0, y == 1]
        misclassified: Bools = np.array(predictions) != y
        return misclassified

    shared = list_misclassified(np.ones(row_count, bool)) if trains_on_test_rows else None
    totals = np.zeros((2, 2))
    for test_row in range(row_count):
        train_mask = np.arange(row_count) != test_row
        misclassified = list_misclassified(train_mask) if shared is None else shared
        errors = np.array([misclassified[:, train_mask].mean(1), misclassified[:, test_row]])
        totals += np.transpose([errors.min(1), errors.max(1)])
    return totals / row_count


def iter_staged_predictions(
    X: Floats, y: Ints, train_mask: Bools, max_rounds: int, rules: Rules
) -> Iterator[Bools]:
    """Yield the possible predictions, one on each row, after 1, 2, … `max_rounds` rounds."""
    with suppress(TooManyTiesError):
        for rounds in range(1, max_rounds + 1):
            yield np.array(list(iter_adaboost_predictions(X, y, train_mask, rounds, rules)))
