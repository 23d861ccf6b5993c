import math
from functools import partial

import numpy as np
import pytest

from algos.convexity import (
    compute_cross_entropy,
    compute_relu_loss,
    compute_sigmoid_loss,
    evaluate_chord,
    find_violation,
)
from algos.errors import InputError
from algos.formulas import Formula

pytestmark = pytest.mark.filterwarnings("error")


def parse_function(text):
    return Formula(text, ("a",)).compute_value


def test_evaluate_chord_sorts_endpoints_and_finds_the_relu_violation():
    chord = evaluate_chord(partial(compute_relu_loss, y=1), 1, -1)
    assert (chord.left, chord.right, chord.violated) == (-1, 1, True)
    assert (chord.at, chord.value, chord.height) == pytest.approx((0, 1, 0.5))


def test_evaluate_chord_accepts_equal_endpoints():
    assert not evaluate_chord(partial(compute_sigmoid_loss, y=0), 2.1, 2.1).violated


@pytest.mark.parametrize(
    ("loss", "y", "is_convex"),
    [
        (compute_sigmoid_loss, 0, False),
        (compute_sigmoid_loss, 1, False),
        (compute_relu_loss, 0, True),
        (compute_relu_loss, 1, False),
        (compute_cross_entropy, 0, True),
        (compute_cross_entropy, 1, True),
    ],
)
def test_find_violation_identifies_nonconvex_losses(loss, y, is_convex):
    assert (find_violation(partial(loss, y=y), -50, 50) is None) == is_convex


def test_sigmoid_loss_is_convex_exactly_up_to_ln_2():
    term = partial(compute_sigmoid_loss, y=0)
    assert find_violation(term, -5, math.log(2)) is None
    assert find_violation(term, -5, math.log(2) + 0.02) is not None


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("sin(a)", -5, 5),
        ("log(a)", -5, 5),
        ("sqrt(abs(a))", -5, 5),
        ("1/a^2", -5, 5),
        ("a^2 + 0.001*sin(100*a)", -5, 5),
        ("-1e-100*a^2", -5, 5),
        ("1e9 - a^2/1000", -5, 5),
        ("exp(a) - 3*exp(-a^2)", -5, 1000),
        ("-a^2", -1e150, 1e150),
    ],
)
def test_find_violation_returns_a_valid_counterexample(text, low, high):
    function = parse_function(text)
    chord = find_violation(function, low, high)
    endpoints = np.array([chord.left, chord.right])
    assert low <= chord.left < chord.at < chord.right <= high
    assert function(chord.at) > np.interp(chord.at, endpoints, function(endpoints))


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("7", -5, 5),
        ("0.1*a + 0.3", -5, 5),
        ("abs(a)/3", -1e9, 1e9),
        ("a/3", 1, 1 + 1e-13),
        ("(a + 1e8) - 1e8", -5, 5),
        ("(a + 1e16) - 1e16", -5, 5),
        ("sin(a)^2 + cos(a)^2 - 1", -5, 5),
        ("exp(log(a)) - a", -5, 5),
        ("(a + 1)^2 - a^2 - 2*a", -1e6, 1e6),
        ("log(1 + exp(a)) - a", -800, 800),
        ("-log(1 - sigmoid(a))", -60, 60),
        ("-log(1 - 1/(1 + exp(-a)))", 30, 40),
        ("sqrt(exp(-a))", 700, 800),
        ("exp(a)/(1 + exp(2*a))", 300, 400),
    ],
)
def test_find_violation_ignores_rounding_error(text, low, high):
    assert find_violation(parse_function(text), low, high) is None
    assert not evaluate_chord(parse_function(text), low, high).violated


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [
        (("a^2", 0, 1), "function"),
        ((np.sin, "0", 1), "low"),
        ((np.sin, 0, np.inf), "high"),
        ((np.sin, 1, 1), "high"),
    ],
)
def test_find_violation_rejects_invalid_arguments(arguments, parameter):
    with pytest.raises(InputError, match=f"{parameter} must be"):
        find_violation(*arguments)
