import math

import numpy as np
import pytest
from scipy.optimize import brentq

from algos.combination.line_search import (
    MAX_SCORE_CHANGE,
    find_step_size,
    minimize_by_golden_section,
    minimize_by_safeguarded_newton,
)
from algos.losses import LogisticLoss, SquaredLoss

pytestmark = pytest.mark.filterwarnings("error")


def find_logistic_step(y, f, h):
    loss = LogisticLoss()
    return find_step_size(loss, y, f, loss.compute_negative_gradient(y, f), h)


def test_logistic_step_equals_the_log_odds_for_a_constant_direction():
    y, h = np.array([1.0, 1, 1, -1]), np.ones(4)
    assert find_logistic_step(y, np.zeros(4), h).alpha == pytest.approx(math.log(3), rel=1e-10)


@pytest.mark.parametrize("seed", range(60))
def test_logistic_step_is_the_root_of_the_slope_or_the_limit(seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(2, 12)
    y = rng.choice([-1.0, 1.0], row_count)
    f, h = rng.normal(0, 10 ** rng.uniform(-1, 1.2), row_count), rng.normal(0, 1, row_count)
    search = find_logistic_step(y, f, h)

    def compute_slope(alpha):
        return -np.sum(y * h / (1 + np.exp(y * (f + alpha * h))))

    if compute_slope(-search.limit) * compute_slope(search.limit) < 0:
        expected = brentq(compute_slope, -search.limit, search.limit)
        assert search.alpha == pytest.approx(expected, abs=1e-5)
    else:
        assert search.is_at_limit
        assert compute_slope(search.alpha) * search.alpha < 0
    assert search.evaluation_count < 40
    for iterate in search.iterates:
        assert iterate.lower_bound <= iterate.next_alpha <= iterate.upper_bound


def test_logistic_step_handles_zero_curvature():
    y, f = np.ones(2), np.full(2, -1000.0)
    assert find_logistic_step(y, f, np.ones(2)).alpha == MAX_SCORE_CHANGE


def test_logistic_step_is_limited_on_separable_data():
    y = np.array([-1.0, 1])
    search = find_logistic_step(y, np.zeros(2), y / 2)
    assert search.is_at_limit
    assert search.alpha == 2 * MAX_SCORE_CHANGE


@pytest.mark.parametrize("loss", [SquaredLoss(), LogisticLoss()])
def test_step_size_is_zero_for_a_zero_direction(loss):
    y, zeros = np.array([-1.0, 1]), np.zeros(2)
    assert find_step_size(loss, y, zeros, y, zeros).alpha == 0


def test_safeguarded_newton_bisects_where_newton_diverges():
    def compute_derivatives(alpha):
        return math.atan(alpha - 3), 1 / (1 + (alpha - 3) ** 2)

    search = minimize_by_safeguarded_newton(compute_derivatives, limit=1e9, tolerance=1e-10)
    assert search.alpha == pytest.approx(3)
    assert "bisection" in {iterate.update_kind for iterate in search.iterates}


@pytest.mark.parametrize(("minimizer", "expected"), [(0.3, 0.3), (-7, -2), (9, 5)])
def test_golden_section_finds_the_minimum_within_the_interval(minimizer, expected):
    actual = minimize_by_golden_section(lambda alpha: abs(alpha - minimizer), -2, 5)
    assert actual == pytest.approx(expected, abs=1e-7)
