import math

import numpy as np
import pytest

from algos.errors import InputError
from algos.losses import LogisticLoss, SquaredLoss

pytestmark = pytest.mark.filterwarnings("error")

ROW_COUNT = 50
STEP = 1e-5


@pytest.fixture(params=[SquaredLoss, LogisticLoss])
def loss(request):
    return request.param()


@pytest.fixture(params=["unweighted", "weighted"])
def weights(request):
    if request.param == "unweighted":
        return None
    return np.append(0.0, np.random.default_rng(1).uniform(0.1, 3, ROW_COUNT - 1))


@pytest.fixture
def y():
    return np.random.default_rng(0).choice([-1.0, 1.0], ROW_COUNT)


@pytest.fixture
def f():
    return np.random.default_rng(2).normal(0, 3, ROW_COUNT)


def estimate_derivative(function, x):
    return (function(x + STEP) - function(x - STEP)) / (2 * STEP)


def test_negative_gradient_matches_finite_differences(loss, y, f, weights):
    expected = -estimate_derivative(lambda f: loss.compute_loss(y, f, weights), f)
    assert loss.compute_negative_gradient(y, f, weights) == pytest.approx(expected, abs=1e-8)


def test_hessian_matches_finite_differences(loss, y, f, weights):
    expected = -estimate_derivative(lambda f: loss.compute_negative_gradient(y, f, weights), f)
    assert loss.compute_hessian(y, f, weights) == pytest.approx(expected, abs=1e-8)


def test_intercept_is_a_stationary_point_of_the_total_loss(loss, y, weights):
    def compute_total(intercept):
        return loss.compute_loss(y, np.full(ROW_COUNT, intercept), weights).sum()

    slope = estimate_derivative(compute_total, loss.fit_intercept(y, weights))
    assert slope == pytest.approx(0, abs=1e-7)


def test_integer_weights_equal_repeated_rows(loss, y, f):
    counts = np.arange(ROW_COUNT) % 4
    weights, repeated_y, repeated_f = counts.astype(float), y.repeat(counts), f.repeat(counts)
    for method in (loss.compute_loss, loss.compute_negative_gradient, loss.compute_hessian):
        assert method(y, f, weights).sum() == pytest.approx(method(repeated_y, repeated_f).sum())
    assert loss.fit_intercept(y, weights) == pytest.approx(loss.fit_intercept(repeated_y))


def test_intercept_rejects_zero_total_weight(loss, y):
    with pytest.raises(InputError, match="positive"):
        loss.fit_intercept(y, np.zeros(ROW_COUNT))


def test_logistic_intercept_rejects_a_single_class():
    with pytest.raises(InputError, match="both −1 and 1"):
        LogisticLoss().fit_intercept(np.ones(3))


def test_logistic_loss_is_finite_for_large_scores():
    loss, y, f = LogisticLoss(), np.ones(3), np.array([-1e5, 0, 1e5])
    assert loss.compute_loss(y, f) == pytest.approx([1e5, math.log(2), 0])
    assert loss.compute_negative_gradient(y, f).tolist() == [1, 0.5, 0]
    assert loss.compute_hessian(y, f).tolist() == [0, 0.25, 0]


def test_logistic_hessian_keeps_relative_precision_in_both_tails():
    hessian = LogisticLoss().compute_hessian(np.ones(2), np.array([-50.0, 50]))
    np.testing.assert_allclose(hessian, math.exp(-50))


def test_logistic_line_derivatives_follow_the_chain_rule(y, f):
    loss, h, alpha = LogisticLoss(), np.random.default_rng(3).normal(size=ROW_COUNT), 0.7
    slope, curvature = loss.compute_line_derivatives(y * f, y * h, alpha)
    assert slope == pytest.approx(-h @ loss.compute_negative_gradient(y, f + alpha * h))
    assert curvature == pytest.approx(h**2 @ loss.compute_hessian(y, f + alpha * h))
