"""The checks that AdaBoost and the random forest share, each recomputed in plain NumPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from algos.arrays import Floats, Ints
from algos.evaluation.cross_validation import CrossValidationResult
from algos.evaluation.folds import Fold, FoldAssignment
from algos.models import VotingEnsemble
from algos.trees import Tree
from algos.trees.nodes import LEAF
from tui.questions.shared.sweep import ParameterSweep
from tui.results import Check

# The checks refit the last stage up to this cost, in cells × (stage / 50), and else the first.
MAX_REFIT_COST = 1_000_000


@dataclass(frozen=True, eq=False)
class CheckedCell:
    """The cell of the first problem's error table whose model the checks refit."""

    y: Ints
    fold: Fold
    stage_index: int
    stage: int


def select_checked_cell(sweep: ParameterSweep[Any]) -> CheckedCell:
    cost = sweep.dataset.X.size * max(1, sweep.stages[-1] // 50)
    experiment, index = sweep.experiments[0], -1 if cost <= MAX_REFIT_COST else 0
    return CheckedCell(experiment.y, experiment.folds.make_fold(0), index, sweep.stages[index])


def check_folds(sweep: ParameterSweep[Any]) -> Check:
    fold_count, row_count = len(sweep.fold_names), len(sweep.dataset.X)
    if (first_folds := sweep.experiments[0].folds).order is not None:
        return _check_ordered_folds(first_folds)
    groups = None if sweep.has_fold_file else sweep.dataset.groups
    is_partition, max_imbalance, divided_count = True, 0, 0
    for experiment in sweep.experiments:
        y, fold_indices = experiment.y, experiment.folds.indices
        counts = np.zeros((max(fold_count, fold_indices.max() + 1), y.max() + 1), np.int64)
        np.add.at(counts, (fold_indices, y), 1)
        is_partition &= bool(counts[:fold_count].sum() == row_count and counts.sum(axis=1).all())
        is_partition &= bool(fold_indices.min() >= 0)
        max_imbalance = max(max_imbalance, int(np.ptp(counts, axis=0).max()))
        if groups is not None:
            group_folds = np.empty(groups.max() + 1, np.int64)
            group_folds[groups] = fold_indices
            divided_count += len(np.unique(groups[group_folds[groups] != fold_indices]))
    claim, passed = "Every row is tested exactly once", is_partition
    evidence = (
        f"{row_count:,} rows in {fold_count} folds; "
        f"a class's count differs between folds by at most {max_imbalance}"
    )
    if groups is not None:
        claim += ", and the rows of a group share a fold"
        passed &= divided_count == 0
        evidence += f"; {divided_count:,} of {groups.max() + 1:,} groups are divided"
    elif not sweep.has_fold_file:
        claim += ", and the folds share each class evenly"
        passed &= max_imbalance <= 1
    return Check("folds", claim + ".", passed, evidence)


def _check_ordered_folds(assignment: FoldAssignment) -> Check:
    folds = map(assignment.make_fold, range(len(assignment)))
    overlap_count = sum(int(fold.train_mask[fold.test_rows].sum()) for fold in folds)
    evidence = f"{overlap_count:,} test rows of {len(assignment)} folds are also training rows"
    return Check("folds", "No fold trains on a row that it tests.", overlap_count == 0, evidence)


def check_test_error(
    sweep: ParameterSweep[Any],
    cell: CheckedCell,
    result: CrossValidationResult,
    model: VotingEnsemble,
) -> Check:
    fold_index, _, test_rows = cell.fold
    refit_error = np.mean(model.predict(sweep.dataset.X[test_rows]) != cell.y[test_rows])
    reported_error = result.test[fold_index, cell.stage_index]
    return Check(
        "cell",
        "The table's test error is that of the trees' vote on rows they never saw.",
        bool(abs(refit_error - reported_error) < 1e-12),
        f"fold {sweep.fold_names[fold_index]}, {sweep.labels.symbol} = {cell.stage}: "
        f"{reported_error:.6f} in the table, {refit_error:.6f} from refitting "
        f"and sending each of {len(test_rows):,} rows down the trees",
    )


def check_root_split(
    sweep: ParameterSweep[Any], cell: CheckedCell, tree: Tree, rows: Ints, weights: Floats
) -> list[Check]:
    """Check the root's threshold and gain, for a `tree` fitted to `rows`. A leaf has no check."""
    root = tree.nodes[0]
    if root["feature"] == LEAF:
        return []
    column = sweep.spec.features.values[root["feature"]]
    x, y = column[rows], cell.y[rows]
    values = x[~np.isnan(x)]
    train_values = column[cell.fold.train_mask & ~np.isnan(column)]
    is_binary = np.isin(train_values, (train_values.min(), train_values.max())).all()
    if root["threshold"] == np.inf:
        rule, thresholds = "missing-value indicator", []
    elif sweep.spec.splits == "exact" or is_binary:
        left_mask = values <= root["threshold"]
        left_max, right_min = values[left_mask].max(), values[~left_mask].min()
        midpoint = (left_max + right_min) / 2  # of adjacent floats, it can round to `right_min`
        rule, thresholds = "midpoint", [midpoint if midpoint < right_min else left_max]
    else:
        rule, thresholds = "best decile", np.percentile(values, range(10, 100, 10)).tolist()
    thresholds = [threshold for threshold in thresholds if threshold < values.max()]
    if len(values) < len(x):
        thresholds.append(np.inf)  # it splits missing from present values

    best_gain = max(
        _compute_information_gain(
            y, ((x <= threshold) | (np.isnan(x) & root["missing_left"])).astype(np.intp), weights
        )
        for threshold in thresholds
    )
    name = sweep.dataset.feature_names[root["feature"]]
    return [
        Check(
            "split",
            f"A tree splits a feature at its {rule}, scored by information gain.",
            root["threshold"] in thresholds and bool(abs(best_gain - root["gain"]) < 1e-7),
            f"feature {name} at {root['threshold']:.10g} gains {max(root['gain'], 0):.8f} bits; "
            f"NumPy's {rule} gains {max(best_gain, 0):.8f}",
        )
    ]


def _compute_information_gain(y: Ints, sides: Ints, weights: Floats) -> float:
    """Return the mutual information H(side) + H(class) − H(class, side), in bits."""
    joint = np.zeros((int(y.max()) + 1, 2))
    np.add.at(joint, (y, sides), weights)
    side_entropy, class_entropy = (_compute_entropy(joint.sum(axis=axis)) for axis in (0, 1))
    return side_entropy + class_entropy - _compute_entropy(joint)


def _compute_entropy(weights: Floats) -> float:
    probabilities = weights[weights > 0] / weights.sum()
    return float(-(probabilities * np.log2(probabilities)).sum())
