"""Diagnosing AdaBoost by matching its leave-one-out errors with those of each variant.

With k = n, the mean errors do not depend on the shuffling. Calls with B = 1 identify the tree,
and calls with more rounds then identify the use of the weights.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, lru_cache

import numpy as np

from algos.arrays import Bools, Floats
from algos.grading import naive, probes
from algos.grading.extraction import align_candidates
from algos.grading.outcomes import compute_error_ranges, iter_staged_predictions
from algos.grading.probes import LEAVE_ONE_OUT_ROW_COUNT, PROBLEM_NAMES, make_leave_one_out_probe
from algos.grading.process import CallError
from algos.grading.subject import Diagnosis, Subject, UnexplainedError, check_fold_sizes
from algos.grading.variants import (
    BOOSTING_MISTAKES,
    CONSTANT_WEIGHTS,
    HALVED_UPDATE,
    LEAKAGE,
    TREE_MISTAKES,
    UNWEIGHTED_TREE,
    UNWEIGHTED_VOTE,
    Mistake,
    Variant,
    iter_combinations,
    list_threshold_conventions,
)

TRAIN, TEST = 0, 1
SMALLER_ROW_COUNTS = (10, 14, 18)
MAX_TREE_VARIANTS = 4  # that match with B = 1 and are tried with more rounds
# A further mistake is named only if it makes the observed errors e^this times as likely.
MISTAKE_PENALTY = 4
MIN_RANGE_WIDTH = 0.01
MAX_COMPARED_ROUNDS = 10


class Layout(Enum):
    """What the output has, from the most informative to the least."""

    MEANS = auto()
    FOLDS = auto()
    TEST_MEANS = auto()
    TEST_FOLDS = auto()

    @property
    def statistics(self) -> tuple[int, ...]:
        return (TRAIN, TEST) if self in (Layout.MEANS, Layout.FOLDS) else (TEST,)


@lru_cache(maxsize=100_000)
def _compute_ranges(
    seed: int, row_count: int, problem: int, rounds: int, variant: Variant
) -> Floats:
    probe = make_leave_one_out_probe(seed, row_count)
    labels = probe.get_labels(problem, variant.cut_shifts[problem])
    return compute_error_ranges(probe.X, labels, rounds, variant.rules, LEAKAGE in variant.mistakes)


@cache
def list_correct_variants(row_count: int) -> list[Variant]:
    """Return each threshold convention, with each way in which it may cut the response."""
    variants, ranks = [], np.arange(row_count, dtype=float)
    linear_cuts = naive.compute_percentiles(ranks, np.array(probes.PERCENTS), "linear")
    for variant in list_threshold_conventions():
        cuts = naive.compute_percentiles(
            ranks, np.array(probes.PERCENTS), variant.percentile_method
        )
        variants.append(variant)
        for last_negative in (np.floor(cuts), np.ceil(cuts) - 1):  # with `>`, and with `>=`
            shift50, shift75 = (last_negative - np.floor(linear_cuts)).astype(int).tolist()
            variants.append(replace(variant, cut_shifts=(shift50, shift75)))
    return list(dict.fromkeys(variants))


@dataclass(frozen=True)
class Comparison:
    """How far a variant agrees with a series."""

    table_count: int  # before the first disagreement
    masks: Bools  # [problem, statistic, position]: the positions that agree on those tables
    problem: int = 0  # of the first disagreement
    statistic: int = TEST


class Series:
    """The submission's leave-one-out results on several tables of one size."""

    def __init__(self, subject: Subject, seeds: Sequence[int], row_count: int, rounds: int) -> None:
        self.subject, self.seeds, self.row_count, self.rounds = subject, seeds, row_count, rounds
        self.tables = [make_leave_one_out_probe(seed, row_count) for seed in seeds]
        observations = [subject.observe(table, rounds, row_count) for table in self.tables]
        self.candidates = align_candidates(observations, row_count, subject.unit)
        self.is_allowed = np.ones(len(self.candidates[0].values), bool)
        self.description = subject.describe_call(self.tables[0], rounds, row_count)

    def get_ranges(self, index: int, problem: int, variant: Variant) -> Floats:
        shifts = (variant.cut_shifts[problem],) * 2  # the other problem's must not split the cache
        variant = replace(variant, cut_shifts=shifts)
        return _compute_ranges(self.seeds[index], self.row_count, problem, self.rounds, variant)

    def compare(self, variant: Variant, layout: Layout) -> Comparison:
        is_averaged = layout in (Layout.FOLDS, Layout.TEST_FOLDS)
        masks = np.tile(self.is_allowed & (self.candidates[0].is_direct | is_averaged), (2, 2, 1))
        for index, candidates in enumerate(self.candidates):
            for problem in range(len(PROBLEM_NAMES)):
                ranges = self.get_ranges(index, problem, variant)
                for statistic in layout.statistics:
                    mask = masks[problem, statistic] & candidates.match(*ranges[statistic])
                    if not mask.any():
                        return Comparison(index, masks, problem, statistic)
                    masks[problem, statistic] = mask
        return Comparison(len(self.seeds), masks)

    def matches(self, variant: Variant, layout: Layout) -> bool:
        return self.compare(variant, layout).table_count == len(self.seeds)

    def compute_cost(self, variant: Variant, layout: Layout) -> float:
        """Return the negative log-likelihood of a match, with errors uniform in their ranges."""
        ranges = np.array(
            [
                self.get_ranges(i, problem, variant)
                for i in range(len(self.seeds))
                for problem in (0, 1)
            ]
        )
        widths = np.ptp(ranges[:, layout.statistics], axis=-1) + MIN_RANGE_WIDTH
        return float(np.log(widths).sum()) + MISTAKE_PENALTY * len(variant.mistakes)

    def describe_difference(self, variant: Variant, reference: Variant, layout: Layout) -> str:
        """Describe the reported error that is furthest from those of `reference`."""
        masks, differences = self.compare(variant, layout).masks, []
        for index, candidates in enumerate(self.candidates):
            for problem in range(len(PROBLEM_NAMES)):
                for statistic in layout.statistics:
                    low, high = self.get_ranges(index, problem, reference)[statistic]
                    actual = candidates.values[masks[problem, statistic]][0]
                    name = _name_statistic(problem, statistic)
                    text = f"{name} is {actual:.3f} instead of {_format_range(low, high)}"
                    differences.append((max(low - actual, actual - high), text))
        distance, text = max(differences)
        if distance < MIN_RANGE_WIDTH / 10:
            text = "only an unlikely order of ties gives these errors without this mistake"
        return f"{self.description}, {text}"


def _name_statistic(problem: int, statistic: int) -> str:
    return f"{PROBLEM_NAMES[problem]}'s mean {('train', 'test')[statistic]} error"


def _format_range(low: float, high: float) -> str:
    return f"{low:.3f}" if high - low < 5e-4 else f"{low:.3f} to {high:.3f}"


def diagnose_adaboost(subject: Subject, diagnosis: Diagnosis) -> None:
    subject.calibrate(1)
    diagnosis.conventions += subject.format.list_conventions() + subject.unit.list_conventions()
    check_fold_sizes(subject, 1, diagnosis)
    first = Series(subject, probes.FIRST_TREE_SEEDS, LEAVE_ONE_OUT_ROW_COUNT, 1)
    layouts = [
        layout
        for layout in Layout
        if TRAIN in layout.statistics or not subject.mentions_training_error
    ]
    trees = _find_tree_variants(first, layouts)
    if not trees:
        raise _find_smallest_difference(subject, None, layouts)
    tree, layout = trees[0]
    diagnosis.conventions[:0] = tree.list_conventions()
    _record_mistakes(first, tree, 0, layout, diagnosis)
    try:
        later = Series(
            subject, probes.BOOSTING_SEEDS, LEAVE_ONE_OUT_ROW_COUNT, probes.BOOSTING_ROUNDS
        )
        variant = _find_boosting_variant(later, first, [tree for tree, _ in trees], layout)
        if variant is None:
            raise _find_smallest_difference(subject, tree, [layout])
    finally:
        if subject.is_estimator:
            with suppress(CallError):
                diagnosis.notes += _find_first_different_round(subject, replace(tree, mistakes=()))
    diagnosis.conventions[: len(tree.list_conventions())] = variant.list_conventions()
    tree_mistake_count = sum(mistake in TREE_MISTAKES for mistake in variant.mistakes)
    _record_mistakes(later, variant, tree_mistake_count, layout, diagnosis)
    if not diagnosis.mistakes:
        count = (len(first.seeds) + len(later.seeds)) * len(PROBLEM_NAMES) * len(layout.statistics)
        kind = "train and test" if TRAIN in layout.statistics else "test"
        diagnosis.notes.append(
            f"All {count} leave-one-out {kind} errors, for B = 1 and {later.rounds}, are those of "
            "correct code, and every row is tested."
        )


def _record_mistakes(
    series: Series, variant: Variant, start: int, layout: Layout, diagnosis: Diagnosis
) -> None:
    for mistake in variant.mistakes[start:]:
        others = tuple(other for other in variant.mistakes if other != mistake)
        difference = series.describe_difference(variant, replace(variant, mistakes=others), layout)
        diagnosis.mistakes[mistake.name] = (
            f"{difference}. The errors on all {len(series.seeds)} such tables are those of "
            f"{mistake.description}."
        )


def _find_tree_variants(series: Series, layouts: list[Layout]) -> list[tuple[Variant, Layout]]:
    """Return the variants that match with B = 1: correct ones, or else those with few mistakes."""

    def iter_matches(variants: Sequence[Variant]) -> Iterator[tuple[Variant, Layout]]:
        for variant in variants:
            if layout := next((item for item in layouts if series.matches(variant, item)), None):
                yield variant, layout

    correct = list_correct_variants(series.row_count)
    # No other method gives the same errors as the linear one, so the usual case ends early.
    if matches := list(iter_matches(correct[:2])) or list(iter_matches(correct)):
        return matches[:MAX_TREE_VARIANTS]
    for convention in correct:
        for size in (1, 2):
            variants = [convention.add_mistakes(*m) for m in iter_combinations(TREE_MISTAKES, size)]
            if matches := list(iter_matches(variants)):
                return matches[:MAX_TREE_VARIANTS]
    return []


def _find_boosting_variant(
    series: Series, first: Series, trees: list[Variant], layout: Layout
) -> Variant | None:
    if variant := next((tree for tree in trees if series.matches(tree, layout)), None):
        return variant
    constant = trees[0].add_mistakes(CONSTANT_WEIGHTS)
    mistakes: tuple[Mistake, ...] = BOOSTING_MISTAKES
    if not series.matches(constant, layout):
        return _find_boosting_mistakes(series, trees, layout, mistakes)
    if len(series.is_allowed) > 2 * len(first.is_allowed):
        # The function may report every B up to the one given, starting with B = 1.
        first_round = series.compare(constant, layout).masks[:, layout.statistics].any((0, 1))
        series.is_allowed = ~first_round
        if variant := _find_boosting_mistakes(series, trees, layout, mistakes):
            return variant
        series.is_allowed[:] = True
    # The first tree repeats if the weights never change, and also if the tree ignores them. Only
    # the function's own variables tell these apart.
    row_count = series.row_count
    reply = series.subject.call(series.tables[0], 2, row_count, weight_count=row_count - 1)
    if reply.fields.get("has_updated_weights"):
        if series.matches(unweighted := trees[0].add_mistakes(*UNWEIGHTED_TREE), layout):
            return unweighted
        mistakes = (*UNWEIGHTED_TREE, UNWEIGHTED_VOTE)
    else:
        mistakes = (UNWEIGHTED_TREE[1], CONSTANT_WEIGHTS, HALVED_UPDATE)
    return _find_boosting_mistakes(series, trees, layout, mistakes) or constant


def _find_boosting_mistakes(
    series: Series, trees: list[Variant], layout: Layout, mistakes: tuple[Mistake, ...]
) -> Variant | None:
    """Return the likeliest variant with one or two of `mistakes`, if any matches."""
    for tree in trees:
        singles = [m for m in mistakes if series.matches(tree.add_mistakes(m), layout)]
        matches = [tree.add_mistakes(mistake) for mistake in singles]
        for pair in iter_combinations(mistakes, 2):
            variant = tree.add_mistakes(*pair)
            if (not singles or {*singles} & {*pair}) and series.matches(variant, layout):
                matches.append(variant)
        if matches:
            return min(matches, key=lambda variant: series.compute_cost(variant, layout))
    return None


def _find_smallest_difference(
    subject: Subject, tree: Variant | None, layouts: list[Layout]
) -> UnexplainedError:
    """Search for the smallest B, and then the smallest table, at which no correct variant fits.

    `tree` is the variant that fits with B = 1, if any does.
    """

    def find_difference(row_count: int, rounds: int) -> UnexplainedError | None:
        seeds = probes.BOOSTING_SEEDS if tree else probes.FIRST_TREE_SEEDS
        series = Series(subject, seeds, row_count, rounds)
        variants = list_correct_variants(row_count)
        if tree:
            variants = [
                v.add_mistakes(*tree.mistakes)
                for v in variants
                if v.list_conventions() == tree.list_conventions()
            ]
        comparisons = [(series.compare(v, layout), v) for v in variants for layout in layouts]
        closest, variant = max(comparisons, key=lambda item: item[0].table_count)
        if (index := closest.table_count) == len(seeds):
            return None
        low, high = series.get_ranges(index, closest.problem, variant)[closest.statistic]
        reported = series.candidates[index].values[
            closest.masks[closest.problem, closest.statistic]
        ]
        # The statistic's position is known once it has agreed on other tables.
        is_located = index > 1 and np.ptp(reported) < MIN_RANGE_WIDTH
        actual = f"is {reported[0]:.3f}" if is_located else "differs"
        name = _name_statistic(closest.problem, closest.statistic)
        conventions = ", ".join(variant.list_conventions())
        return UnexplainedError(
            f"{series.description}, {name} {actual}; "
            f"expected {_format_range(low, high)}{f' with {conventions}' * bool(conventions)}. "
            "No known convention or mistake explains it.",
            series.tables[index],
        )

    for rounds in range(2, probes.BOOSTING_ROUNDS + 1) if tree else (1,):
        if difference := find_difference(LEAVE_ONE_OUT_ROW_COUNT, rounds):
            for row_count in SMALLER_ROW_COUNTS:
                with suppress(CallError):
                    if smaller := find_difference(row_count, rounds):
                        return smaller
            return difference
    table = make_leave_one_out_probe(probes.BOOSTING_SEEDS[0])
    return UnexplainedError("The leave-one-out errors vary between identical calls.", table)


def _find_first_different_round(subject: Subject, variant: Variant) -> list[str]:
    """Describe the first B at which an estimator's predictions are not those of `variant`."""
    table = make_leave_one_out_probe(0, row_count=400)
    labels, train_mask = table.get_labels(0), np.arange(400) < 200
    X = table.expand_features()
    stages = iter_staged_predictions(
        table.X, labels, train_mask, MAX_COMPARED_ROUNDS, variant.rules
    )
    for rounds, options in enumerate(stages, 1):
        training = [X[train_mask].tolist(), (labels[train_mask] == 1).tolist()]
        arguments = [*training, X.tolist(), rounds, subject.format.negative_label]
        predicted = subject.process.request("predict", arguments=arguments).values
        if len(predicted) == len(X) and (count := (options != predicted).sum(1).min()):
            return [
                f"Round {rounds} is the first after which the predictions differ: on {count} of "
                f"{len(X)} rows, after a fit to {train_mask.sum()}."
            ]
    return []
