"""The cross-validated error of a random forest as a function of M, the features per node."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from algos import forest, models, trees
from algos.evaluation import cross_validation, folds
from algos.forest import ForestSpec, grow_forest
from algos.limits import MAX_TREES
from tui.kinds import Integer, IntegerList
from tui.parameters import parameter
from tui.question import Context, Question
from tui.questions.shared import parameters as shared
from tui.questions.shared.checks import (
    CheckedCell,
    check_folds,
    check_root_split,
    check_test_error,
    select_checked_cell,
)
from tui.questions.shared.cross_validation import compare_with_sklearn, run_cross_validation
from tui.questions.shared.fitting import get_sorted_features
from tui.questions.shared.sweep import ParameterSweep, SweepLabels, create_sweep
from tui.results import Check, Progress, Result

LABELS = SweepLabels("Random forest", "M", "features per node (M)")
MAX_FEATURES_FOR_FULL_SWEEP = 20
GEOMETRIC_STAGE_COUNT = 13


@dataclass(frozen=True)
class Parameters:
    features: tuple[int, ...] | None = parameter(
        None,
        IntegerList(1_000_000),
        "Numbers of features drawn at each node. If empty, from 1 to all.",
        short="-M",
        label="M",
    )
    trees: int = parameter(100, Integer(1, MAX_TREES), "Trees in each forest.")
    folds: int = shared.declare_folds()
    depth: int = shared.declare_depth()
    splits: str = shared.declare_splits("deciles")
    seed: int = shared.declare_seed()
    compare: bool = shared.declare_compare()
    fold_file: Path | None = shared.declare_fold_file()


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    yield Progress("reading the table")
    dataset = context.dataset()
    spec = ForestSpec(
        get_sorted_features(dataset, context.workers),
        parameters.features or get_default_stages(len(dataset.feature_names)),
        parameters.trees,
        parameters.depth,
        parameters.splits,
        parameters.seed,
    )
    sweep = create_sweep(dataset, spec, parameters, LABELS)
    outcome = yield from run_cross_validation(sweep, forest, context.workers)

    yield Progress("checking")
    cell = select_checked_cell(sweep)
    yield check_folds(sweep)
    yield check_test_error(sweep, cell, outcome.results[0], spec.fit(cell.y, cell.fold, cell.stage))
    yield from _check_first_tree(sweep, cell)

    if parameters.compare:
        yield from compare_with_sklearn(sweep, outcome, context.workers)


def get_default_stages(feature_count: int) -> tuple[int, ...]:
    """Return increasing values of M, from 1 to `feature_count`."""
    if feature_count <= MAX_FEATURES_FOR_FULL_SWEEP:
        return tuple(range(1, feature_count + 1))
    # The error changes fastest at small M, so the spacing is geometric, but at least 1.
    stages = np.round(np.geomspace(1, feature_count, GEOMETRIC_STAGE_COUNT)).astype(int)
    return tuple(np.maximum(stages, np.arange(1, GEOMETRIC_STAGE_COUNT + 1)).tolist())


def _check_first_tree(sweep: ParameterSweep[ForestSpec], cell: CheckedCell) -> Iterator[Check]:
    """Regrow the first tree of the cell's forest, and check its root and its bootstrap sample."""
    state = sweep.spec.create_state(cell.y, cell.fold)
    model, _ = grow_forest(state, cell.stage, sweep.spec.generate_seeds(cell.fold, cell.stage)[:1])
    draw_counts = state.grower.criterion.samples.counts
    sample = np.repeat(np.arange(len(draw_counts)), draw_counts)
    yield from check_root_split(sweep, cell, model.trees[0], sample, np.ones(len(sample)))

    n = int(cell.fold.train_mask.sum())
    distinct_count, expected_count = np.count_nonzero(draw_counts), n * (1 - (1 - 1 / n) ** n)
    # The count's variance is below n / 10, so this tolerance exceeds six standard deviations.
    is_near_expected = abs(distinct_count - expected_count) <= 2 * np.sqrt(n)
    yield Check(
        "bootstrap",
        "A bootstrap sample has n training rows, about 1 − (1 − 1/n)ⁿ of them distinct.",
        bool(len(sample) == n and cell.fold.train_mask[sample].all() and is_near_expected),
        f"{len(sample):,} drawn from {n:,}: {distinct_count:,} distinct, "
        f"{expected_count:,.1f} expected",
    )


QUESTION = Question(
    Parameters,
    run,
    modules=(forest, models, folds, cross_validation, trees),
    reads_table=True,
    task="classification",
)
