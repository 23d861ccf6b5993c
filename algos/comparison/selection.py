"""Ranking the candidates, and estimating the score of the winner without selection bias.

The best of several noisy scores is optimistic. The estimate therefore scores the procedure: for
each fold, a candidate is selected without that fold's scores, and is then scored on that fold.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from algos.arrays import Floats, Ints
from algos.comparison.candidates import Candidate
from algos.comparison.data import FoldPlan
from algos.comparison.runner import REFERENCE, Comparison
from algos.comparison.training import Trainer
from algos.evaluation.folds import make_stratified_folds
from algos.evaluation.scoring import METRICS
from algos.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
    compute_defined_mean,
    compute_margin,
    compute_p_value,
    compute_pseudo_values,
)
from algos.runtime.cancellation import raise_if_cancelled
from algos.table_model import TableModel

JACKKNIFE_BLOCK_COUNT = 20
# The other folds' models were trained on the omitted fold, and stratification gives away its class
# proportions. Both bias the estimate by O(1/√n) if there is no signal. With at most this many
# independent rows, and no clear signal, the estimate is a nested cross-validation instead.
MAX_NESTED_UNITS, CLEAR_SIGNAL_LEVEL = 2000, 0.01
NESTED_FOLD_COUNT, MIN_NESTED_FOLDS = 5, 3

type Method = Literal["folds", "jackknife", "nested"]


@dataclass(frozen=True, eq=False)
class ScoreSamples:
    """Repeated measurements of every metric: on folds, or the pseudo-values of one test set."""

    values: Floats  # [sample, metric]
    metric_names: Sequence[str]
    overlap: float

    def get_mean(self, metric: str) -> float:
        mean = compute_defined_mean(self._get_values(metric))
        return float(mean.clip(METRICS[metric].minimum, METRICS[metric].maximum))

    def compute_interval(self, metric: str) -> tuple[float, float]:
        """Return the 95% interval, within the metric's range."""
        margin, info = compute_margin(self._get_values(metric), self.overlap), METRICS[metric]
        bounds = self.get_mean(metric) + np.array([-margin, margin])
        low, high = bounds.clip(info.minimum, info.maximum).tolist()
        return low, high

    def compute_p_value(self, other: ScoreSamples, metric: str) -> float:
        return compute_p_value(self._get_values(metric), other._get_values(metric), self.overlap)

    def _get_values(self, metric: str) -> Floats:
        return self.values[:, self.metric_names.index(metric)]


@dataclass(frozen=True, eq=False)
class Selection:
    order: list[int]  # candidate indices, best first
    samples: list[ScoreSamples]  # [candidate]
    expected: ScoreSamples  # of the selection procedure
    baseline: ScoreSamples  # paired with `expected`
    method: Method  # of `expected`

    @property
    def best(self) -> int:
        return self.order[0]

    def beats_baseline(self, metric: str, level: float = SIGNIFICANCE_LEVEL) -> bool:
        gain = self.baseline.get_mean(metric) - self.expected.get_mean(metric)
        p_value = self.expected.compute_p_value(self.baseline, metric)
        return METRICS[metric].sign * gain > 0 and p_value < level


def rank_candidates(comparison: Comparison) -> list[int]:
    """Return the candidates with a finished fold, best first. A tie goes to the simpler model."""
    means = compute_defined_mean(comparison.scores[:, :, comparison.metric_index], axis=1)
    order = np.argsort(comparison.sign * means, kind="stable").tolist()
    return [index for index in order if comparison.is_finished[index].any()]


def select_model(
    comparison: Comparison, seed: int = 0
) -> Generator[tuple[int, int], None, Selection]:
    """Rank a finished comparison. Yield the finished and total counts of any further fits."""
    plan, names = comparison.data.plan, comparison.metric_names
    scores = np.concatenate([comparison.scores, comparison.baseline_scores[np.newaxis]])
    method: Method = "folds" if len(plan.names) > 1 else "jackknife"
    if method == "folds":
        values, overlap = scores, plan.compute_overlap()
        partial_scores = _average_other_folds(scores, plan.folds_per_repeat)
    else:
        partial_scores, overlap = _score_without_blocks(comparison, seed), 0.0
        values = np.array([*map(compute_pseudo_values, scores[:, 0], partial_scores, strict=True)])
    choices = _select_candidates(comparison, partial_scores[:-1])
    *samples, baseline, expected = (
        ScoreSamples(sample_values, names, overlap)
        for sample_values in (*values, values[choices, np.arange(len(choices))])
    )
    order = rank_candidates(comparison)
    selection = Selection(order, samples, expected, baseline, method)
    has_clear_signal = selection.beats_baseline(comparison.metric, CLEAR_SIGNAL_LEVEL)
    if has_clear_signal or method == "jackknife" or plan.is_ordered:
        return selection
    nested = yield from _run_nested_folds(comparison, seed)
    return Selection(order, samples, *nested, "nested") if nested else selection


def fit_selected_model(comparison: Comparison, selection: Selection) -> TableModel:
    """Fit the best candidate to all rows."""
    means = {name: selection.expected.get_mean(name) for name in comparison.metric_names}
    return TableModel(
        comparison.candidates[selection.best].name,
        comparison.fit_all_rows(selection.best),
        comparison.data.dataset.schema,
        comparison.data.classes,
        {name: mean if np.isfinite(mean) else None for name, mean in means.items()},
    )


def _select_candidates(comparison: Comparison, scores: Floats) -> Ints:
    """Return the best candidate for each sample, given [candidate, sample, metric] scores."""
    losses = comparison.sign * scores[:, :, comparison.metric_index]
    return np.asarray(np.where(np.isnan(losses), np.inf, losses).argmin(axis=0))


def _average_other_folds(scores: Floats, folds_per_repeat: int) -> Floats:
    """Replace each fold's scores by the mean of the other folds, which test other rows."""
    by_repeat = scores.reshape(len(scores), -1, folds_per_repeat, scores.shape[2])
    is_defined, values = ~np.isnan(by_repeat), np.nan_to_num(by_repeat)
    counts = is_defined.sum(axis=2, keepdims=True) - is_defined
    means = (values.sum(axis=2, keepdims=True) - values) / np.where(counts, counts, np.nan)
    return np.asarray(means.reshape(scores.shape))


def _score_without_blocks(comparison: Comparison, seed: int) -> Floats:
    """Return [candidate or baseline, block, metric]: the test set's scores without each block."""
    data, (rows, _) = comparison.data, comparison.get_tested_rows()
    units = np.arange(len(rows))
    if data.units is not None:
        units = np.unique(data.units[rows], return_inverse=True)[1]
    unit_count = int(units.max()) + 1
    if data.dataset.times is None:  # otherwise, blocks of consecutive rows contain the correlation
        units = np.random.default_rng(seed).permutation(unit_count)[units]
    block_count = min(JACKKNIFE_BLOCK_COUNT, unit_count)
    blocks, targets = units * block_count // unit_count, data.plan.targets.select_rows(rows)
    baseline = comparison.trainer.fit(REFERENCE, data.plan.make_fold(0).train_mask)

    def score_candidate(_: None, index: int) -> list[Floats]:
        is_baseline = index == len(comparison.candidates)
        predictions = (
            baseline.predict(data.plan.X[rows])
            if is_baseline
            else comparison.get_predictions(index)
        )
        scores = []
        for block in range(block_count):
            raise_if_cancelled()
            mask = (blocks != block) | (block_count == 1)  # one block gives a score but no interval
            scores.append(targets.select_rows(mask).compute_scores(predictions[mask]))
        return scores

    indices = range(len(comparison.candidates) + 1)
    scores = dict(comparison.threads.completed(score_candidate, None, indices))
    return np.array([scores[index] for index in indices])


type NestedJob = tuple[Candidate, tuple[int, ...]]  # a candidate, and the folds to hold out


def _run_nested_folds(
    comparison: Comparison, seed: int
) -> Generator[tuple[int, int], None, tuple[ScoreSamples, ScoreSamples] | None]:
    """Return the scores of the selection procedure and of the baseline on new, unstratified folds.

    A model that holds out folds f and g is an inner model of both, which halves the work. Return
    None if there are too many or too few independent rows.
    """
    plan, units, candidates = comparison.data.plan, comparison.data.units, comparison.candidates
    unit_count = len(plan.X) if units is None else len(np.unique(units))
    if not MIN_NESTED_FOLDS <= unit_count <= MAX_NESTED_UNITS:
        return None
    k = min(NESTED_FOLD_COUNT, unit_count)
    fold_indices = make_stratified_folds(np.zeros(len(plan.X)), k, seed, units).indices
    if np.count_nonzero(np.bincount(fold_indices, plan.targets.weights)) < MIN_NESTED_FOLDS:
        return None
    shared = comparison.trainer, plan, fold_indices
    pairs = list(combinations(range(k), 2)) if len(candidates) > 1 else []
    inner_jobs = [(candidate, pair) for pair in pairs for candidate in candidates]
    inner_scores = np.full((len(candidates), k, k, len(comparison.metric_names)), np.nan)
    completed = comparison.workers.completed(_fit_without_folds, shared, inner_jobs)
    for count, ((candidate, (f, g)), scores) in enumerate(completed, 1):
        inner_scores[candidates.index(candidate), [g, f], [f, g]] = scores
        yield count, len(inner_jobs)
    choices = _select_candidates(comparison, compute_defined_mean(inner_scores, axis=2))
    selected_jobs: list[NestedJob] = [(candidates[c], (f,)) for f, c in enumerate(choices)]
    baseline_jobs: list[NestedJob] = [(REFERENCE, (f,)) for f in range(k)]
    outer_jobs = list(dict.fromkeys(selected_jobs + baseline_jobs))
    outer_scores = dict(comparison.workers.completed(_fit_without_folds, shared, outer_jobs))
    expected, baseline = (
        ScoreSamples(
            np.concatenate([outer_scores[job] for job in jobs]),
            comparison.metric_names,
            1 / (k - 1),
        )
        for jobs in (selected_jobs, baseline_jobs)
    )
    is_defined = not np.isnan(expected.compute_interval(comparison.metric)[0])
    return (expected, baseline) if is_defined else None


def _fit_without_folds(shared: tuple[Trainer, FoldPlan, Ints], job: NestedJob) -> Floats:
    """Return [held-out fold, metric]."""
    (trainer, plan, fold_indices), (candidate, folds) = shared, job
    predictor = trainer.fit(candidate, ~np.isin(fold_indices, folds))
    return np.array(
        [
            plan.targets.select_rows(mask).compute_scores(predictor.predict(plan.X[mask]))
            for mask in (fold_indices == fold for fold in folds)
        ]
    )
