import autograd
import numpy as np
import pytest

from algos.numerics import (
    DERIVATIVE_TOLERANCE,
    compute_derivative_error,
    compute_sigmoid,
    evaluate_with_error_bound,
)
from algos.objectives import ROSENBROCK, find_objective

pytestmark = pytest.mark.filterwarnings("error")


def test_sigmoid_is_bit_identical_to_its_definition():
    x = np.r_[np.random.default_rng(0).normal(0, 20, 1000), -np.inf, -1e4, -720, 0, 1e4, np.inf]
    original = x.copy()
    with np.errstate(over="ignore"):
        expected = 1 / (1 + np.exp(-x))
    assert np.array_equal(compute_sigmoid(x), expected)
    assert np.array_equal(x, original)


def test_sigmoid_accepts_scalars_integers_and_extended_precision():
    assert isinstance(compute_sigmoid(0), float)
    assert (compute_sigmoid(0), compute_sigmoid(-1000.0)) == (0.5, 0)
    assert compute_sigmoid(np.array([0, 1000])).tolist() == [0.5, 1]
    assert compute_sigmoid(np.ones(2, np.longdouble)).dtype == np.longdouble


def test_sigmoid_has_a_tight_error_bound_for_large_arguments():
    x = np.array([-1e4, -800, -30, 0.3, 30, 1e4])
    result = evaluate_with_error_bound(compute_sigmoid, x)
    assert (np.abs(result.value - compute_sigmoid(x)) <= result.error).all()
    assert result.error.max() < 1e-14


@pytest.mark.parametrize("x", [-1e4, -800.0, -2.0, 0.0, 2.0, 800.0, 1e4])
def test_sigmoid_has_finite_automatic_derivatives(x):
    sigma, derivative = compute_sigmoid(x), autograd.grad(compute_sigmoid)
    assert derivative(x) == pytest.approx(sigma * (1 - sigma))
    assert autograd.grad(derivative)(x) == pytest.approx(sigma * (1 - sigma) * (1 - 2 * sigma))


def test_error_bound_is_valid_and_tight_under_cancellation():
    a = np.linspace(0.1, 1, 50)
    result = evaluate_with_error_bound(lambda a: (a + 1e8) - 1e8, a)
    assert np.abs(result.value - a).max() > 1e-9
    assert (np.abs(result.value - a) <= result.error).all()
    assert result.error.max() < 1e-6


@pytest.mark.parametrize("order", [1, 2])
def test_derivative_error_detects_a_perturbed_derivative(order):
    x = np.array([0.3, -0.7])
    gradient = 1.01 * np.array(ROSENBROCK.gradient(*x))
    hessian = ROSENBROCK.hessian(*x) + np.array([[0, 1], [1, 0]])
    derivative = gradient if order == 1 else hessian
    assert compute_derivative_error(ROSENBROCK.value, x, derivative, order) > DERIVATIVE_TOLERANCE


@pytest.mark.parametrize(("text", "x"), [("abs(x)", 0), ("sqrt(x)", 0), ("x + sin(x)", 1e15)])
def test_derivative_error_is_none_without_an_accurate_estimate(text, x):
    function = find_objective(text).value
    assert compute_derivative_error(function, np.array([x], float), np.eye(1), 2) is None
