"""Diagnosing a random forest, with tables on which each mistake has a large, predictable effect.

Forests and folds are random. So one result that fits correct code clears a mistake, whereas
naming it takes several results, each from another order of the rows.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from algos.arrays import Floats
from algos.grading import naive, probes
from algos.grading.naive import Rules
from algos.grading.probes import FEATURE_COUNT, PROBLEM_NAMES, Probe
from algos.grading.subject import FOLD_COUNT, Diagnosis, Subject, UnexplainedError, check_fold_sizes
from algos.grading.variants import GINI, GLOBAL_THRESHOLDS, LEAKAGE, WRONG_DEPTHS, Mistake, Variant
from algos.runtime.cancellation import raise_if_cancelled

# With copies of one feature and one constant, M = 2 gives the same trees as M = 13, sooner.
SMALL_M = 2
MAX_RUNS = 7
CONFIRMATION_COUNT = 3
# Level sizes and positive counts, in percent of the rows, and the rows for each percent. In random
# halves of these tables, the trees make the same splits at least 95% of the time.
DEPTH_LEVELS = ((14, 14, 18, 13, 26, 15), (9, 0, 18, 8, 0, 15), 5)
GINI_LEVELS = ((39, 14, 34, 13), (0, 14, 0, 11), 12)
DEEP_GINI_LEVELS = ((14, 12, 12, 13, 16, 18, 15), (0, 12, 2, 0, 0, 0, 11), 20)
LEVEL_MARGIN = 0.01
THRESHOLD_MARGIN = 0.035
# On random labels, the test error averages over 0.5, and the training error under 0.2.
MIN_HELD_OUT_ERROR, MAX_LEAKED_ERROR = 0.4, 0.3
# A sum of one-feature trees misclassifies at least one quadrant of the exclusive or.
MAX_INTERACTION_ERROR, MIN_ADDITIVE_ERROR = 0.18, 0.35
MIN_SUBSAMPLED_ERROR = 0.1
# Positions between a bagged forest's error, 0, and a single tree's, 1.
MAX_BAGGED_POSITION, MIN_SINGLE_POSITION = 0.45, 0.65
REFERENCE_TREE_COUNT = 25


def diagnose_forest(subject: Subject, diagnosis: Diagnosis) -> None:
    subject.calibrate(SMALL_M)
    diagnosis.conventions += subject.format.list_conventions() + subject.unit.list_conventions()
    check_fold_sizes(subject, SMALL_M, diagnosis)
    _check_leakage(subject, diagnosis)
    variant = Variant()
    depth_probe = probes.make_level_probe(*DEPTH_LEVELS)
    variant = _check_tree(subject, depth_probe, 0, LEVEL_MARGIN, variant, WRONG_DEPTHS, diagnosis)
    depth = variant.rules.depth
    if depth <= 3:
        probe = probes.make_level_probe(*(DEEP_GINI_LEVELS if depth == 3 else GINI_LEVELS))
        variant = _check_tree(subject, probe, 1, LEVEL_MARGIN, variant, [GINI], diagnosis)
    if depth > 1:  # a stump has one node, so neither mistake changes it
        probe, mistakes = probes.make_threshold_probe(), [GLOBAL_THRESHOLDS]
        variant = _check_tree(subject, probe, 0, THRESHOLD_MARGIN, variant, mistakes, diagnosis)
        _check_feature_draws(subject, diagnosis)
    _check_bootstrap(subject, variant.rules, diagnosis)
    _check_feature_count(subject)
    if not diagnosis.mistakes:
        diagnosis.notes.append(
            "The errors are those of correct code on the tables that test the depth, the gain, the "
            "thresholds, the bootstrap, the feature draws and the folds."
        )


def compute_tree_error(probe: Probe, problem: int, rules: Rules) -> float:
    """Return the error of one tree that is fitted to the whole table."""
    labels = probe.get_labels(problem)
    tree = naive.grow_tree(probe.X, labels, np.ones(len(labels)), rules)
    return float(np.mean(naive.predict(tree, probe.X) != labels))


def _check_tree(
    subject: Subject,
    probe: Probe,
    problem: int,
    margin: float,
    variant: Variant,
    mistakes: Sequence[Mistake],
    diagnosis: Diagnosis,
) -> Variant:
    """Return `variant`, with the one of `mistakes` whose error the forest has, if any."""
    expected = compute_tree_error(probe, problem, variant.rules)
    errors = {
        m: compute_tree_error(probe, problem, variant.add_mistakes(m).rules) for m in mistakes
    }
    counts: Counter[Mistake] = Counter()
    for seed in range(MAX_RUNS):
        values, tolerances = subject.measure_errors(probe.shuffle(seed), SMALL_M)[problem].T
        actual, tolerance = values.mean(), margin + tolerances.mean()
        if abs(actual - expected) <= tolerance:
            return variant
        difference = (
            f"{subject.describe_call(probe, SMALL_M, FOLD_COUNT)}, {PROBLEM_NAMES[problem]}'s mean "
            f"error is {actual:.3f} instead of {expected:.3f}"
        )
        closest = min(mistakes, key=lambda mistake: abs(actual - errors[mistake]))
        counts[closest] += abs(actual - errors[closest]) <= tolerance
        if counts[closest] == CONFIRMATION_COUNT:
            diagnosis.mistakes[closest.name] = (
                f"{difference}. In {CONFIRMATION_COUNT} row orders, it is that of "
                f"{closest.description}."
            )
            return variant.add_mistakes(closest)
    raise UnexplainedError(f"{difference}. No known mistake explains it.", probe.shuffle(seed))


def _check_leakage(subject: Subject, diagnosis: Diagnosis) -> None:
    test_errors = []
    for seed in range(MAX_RUNS):
        probe = probes.make_noise_probe(seed)
        rows = subject.measure_errors(probe, SMALL_M)[0]
        test_errors.append(rows[:, 0].max())
        if np.mean(test_errors) >= MIN_HELD_OUT_ERROR:
            return
    if np.mean(test_errors) > MAX_LEAKED_ERROR:
        return
    evidence = (
        f"{subject.describe_call(probe, SMALL_M, FOLD_COUNT)}, random labels give a mean test "
        f"error of {np.mean(test_errors):.3f} over {MAX_RUNS} tables, instead of about 0.5."
    )
    if len(rows) == 1 and subject.mentions_training_error:
        raise UnexplainedError(f"{evidence} It may be the training error.", probe)
    diagnosis.mistakes[LEAKAGE.name] = evidence


def _check_feature_draws(subject: Subject, diagnosis: Diagnosis) -> None:
    probe, errors = probes.make_exclusive_or_probe(), []
    for seed in range(MAX_RUNS):
        errors.append(subject.measure_errors(probe.shuffle(seed), 1)[0][:, 0].max())
        if errors[-1] <= MAX_INTERACTION_ERROR:
            return
    evidence = (
        f"{subject.describe_call(probe, 1, FOLD_COUNT)}, the mean test error on the exclusive or "
        f"of two features is {np.mean(errors):.3f} over {MAX_RUNS} row orders, instead of near 0."
    )
    if np.mean(errors) < MIN_ADDITIVE_ERROR:
        raise UnexplainedError(evidence, probe.shuffle(0))
    diagnosis.mistakes["features-per-tree"] = f"{evidence} No tree uses both features."


def _check_feature_count(subject: Subject) -> None:
    probe = probes.make_single_feature_probe()
    error = subject.measure_errors(probe, 1)[1][:, 0].max()
    if error < MIN_SUBSAMPLED_ERROR:
        raise UnexplainedError(
            f"{subject.describe_call(probe, 1, FOLD_COUNT)}, Boston75's mean test error is "
            f"{error:.3f} instead of about 0.25, with one useful feature. The nodes seem to "
            "consider more than M features.",
            probe,
        )


@cache
def simulate_bagging_errors(rules: Rules, trains_on_test_rows: bool) -> Floats:
    """Return the expected (train, test) errors on the bagging probe, averaged over the problems."""
    probe, rng, errors = probes.make_bagging_probe(), np.random.default_rng(0), []
    for repeat in range(12 if rules.bootstrap else 80):
        raise_if_cancelled()
        labels = probe.get_labels(repeat % len(PROBLEM_NAMES))
        test = rng.permutation(len(labels)) % FOLD_COUNT == 0
        train = ~test | trains_on_test_rows
        predicted = naive.predict_forest(
            probe.X[train], labels[train], probe.X, REFERENCE_TREE_COUNT, rules, rng
        )
        errors.append([np.mean(predicted[rows] != labels[rows]) for rows in (train, test)])
    means: Floats = np.mean(errors, axis=0)
    return means


def _check_bootstrap(subject: Subject, rules: Rules, diagnosis: Diagnosis) -> None:
    """With M = 13, a forest without the bootstrap is one tree repeated, and far less accurate."""
    probe, errors = probes.make_bagging_probe(), []
    references = [
        simulate_bagging_errors(
            replace(rules, bootstrap=bootstrap), LEAKAGE.name in diagnosis.mistakes
        )
        for bootstrap in (True, False)
    ]
    for seed in range(MAX_RUNS):
        results = subject.measure_errors(probe.shuffle(seed), FEATURE_COUNT)
        errors.append(np.mean([(rows[:, 0].min() + rows[:, 0].max()) / 2 for rows in results]))
        is_test_only = all(np.ptp(rows[:, 0]) == 0 for rows in results)
        bagged, single = (float(pair[1] if is_test_only else pair.mean()) for pair in references)
        position = (np.mean(errors) - bagged) / (single - bagged)
        if position <= MAX_BAGGED_POSITION:
            return
        if len(errors) >= CONFIRMATION_COUNT and position >= 1 - 0.05 * len(errors):
            break
    evidence = (
        f"{subject.describe_call(probe, FEATURE_COUNT, FOLD_COUNT)}, the mean error is "
        f"{np.mean(errors):.3f} over {len(errors)} row orders. A bagged forest has {bagged:.3f}, "
        f"and a single tree {single:.3f}."
    )
    if position < MIN_SINGLE_POSITION:
        raise UnexplainedError(evidence, probe.shuffle(0))
    diagnosis.mistakes["no-bootstrap"] = evidence
