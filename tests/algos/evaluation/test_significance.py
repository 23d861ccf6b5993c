import numpy as np
import pytest
from scipy import stats

from algos.evaluation.significance import compute_margin, compute_p_value, compute_pseudo_values

SCORES, OTHER_SCORES = np.random.default_rng(0).normal(size=(2, 10))


def test_statistics_without_overlap_equal_the_ordinary_t_test():
    test = stats.ttest_rel(SCORES, OTHER_SCORES)
    assert compute_p_value(SCORES, OTHER_SCORES, 0) == pytest.approx(test.pvalue)
    low, high = test.confidence_interval()
    assert compute_margin(SCORES - OTHER_SCORES, 0) == pytest.approx((high - low) / 2)


def test_p_value_applies_the_variance_correction():
    statistic = stats.ttest_rel(SCORES, OTHER_SCORES).statistic / np.sqrt(1 + 10 / 9)
    expected = 2 * stats.t.sf(abs(statistic), 9)
    assert compute_p_value(SCORES, OTHER_SCORES, 1 / 9) == pytest.approx(expected)


def test_statistics_handle_ties_and_undefined_scores():
    assert compute_p_value(SCORES, SCORES, 0.25) == 1
    assert compute_p_value(np.ones(5), np.zeros(5), 0.25) == 0
    assert compute_margin(np.append(SCORES, np.nan), 0) == compute_margin(SCORES, 0)
    assert np.isnan(compute_margin(np.array([1, np.nan]), 0))


def test_pseudo_values_of_a_mean_are_the_block_means():
    partial_means = (SCORES.sum() - SCORES) / 9
    assert compute_pseudo_values(SCORES.mean(), partial_means) == pytest.approx(SCORES)


def simulate_nearest_neighbor_errors(rng, row_count=100, k=5):
    """Return [model, fold] errors of two nearest-neighbour rules, whose true errors are 0.5."""
    X, y, folds = (
        rng.random((2, row_count)),
        rng.integers(2, size=row_count),
        np.arange(row_count) % k,
    )
    distances = np.abs(X[:, :, None] - X[:, None, :]) + (folds[:, None] == folds)
    return (y[distances.argmin(axis=2)] != y).reshape(2, -1, k).mean(axis=1)


def test_correction_restores_coverage_and_the_false_positive_rate():
    rng = np.random.default_rng(0)
    runs = [simulate_nearest_neighbor_errors(rng) for _ in range(2000)]

    def measure_rates(overlap):
        misses = [abs(a.mean() - 0.5) > compute_margin(a, overlap) for a, _ in runs]
        return np.mean(misses), np.mean([compute_p_value(a, b, overlap) < 0.05 for a, b in runs])

    assert min(measure_rates(0)) > 0.09
    assert all(0.02 < rate < 0.06 for rate in measure_rates(1 / 4))
