import math
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from algos.errors import InputError
from algos.formulas import FUNCTIONS, Formula
from algos.numerics import compute_derivative_error
from algos.objectives import ROSENBROCK

pytestmark = pytest.mark.filterwarnings("error")
VARIABLES = ("x", "y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - x^2", -3),
        ("-x**2", -4),
        ("x^3^2", 512),
        ("x^-1 + .5 + 1e-1 + 007", 8.1),
        ("PI * e * +X", 2 * math.pi * math.e),
        ("π·x² − 1", 4 * math.pi - 1),
        ("max(x, 1, 5) - min(x, 3)", 3),
        ("sigmoid(x)", 1 / (1 + math.exp(-2))),
        ("sigmoid(-1000*x)", 0),
        ("sec(x) + coth(x)", 1 / math.cos(2) + 1 / math.tanh(2)),
        ("+".join("x" * 250), 500),
    ],
)
def test_formula_evaluates_to_expected_value(text, expected):
    assert Formula(text, VARIABLES).compute_value(2.0) == pytest.approx(expected)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_formula_derivatives_match_finite_differences(name):
    formula = Formula(f"{name}(x, 1 - x^2)" if name in ("min", "max") else f"{name}(x)", VARIABLES)
    x = np.array([1.4 if name.endswith("cosh") else 0.4])
    assert (
        compute_derivative_error(formula.compute_value, x, formula.compute_gradient(*x), 1) < 1e-6
    )
    assert compute_derivative_error(formula.compute_value, x, formula.compute_hessian(*x), 2) < 1e-5


def test_formula_derivatives_are_thread_safe():
    formula = Formula("100*(y - x^2)^2 + (1 - x)^2", VARIABLES)
    points = np.random.default_rng(0).normal(size=(40, 2))
    with ThreadPoolExecutor(4) as pool:
        hessians = list(pool.map(formula.compute_hessian, *points.T))
    for x, hessian in zip(points, hessians, strict=True):
        np.testing.assert_allclose(formula.compute_gradient(*x), ROSENBROCK.compute_gradient(x))
        np.testing.assert_allclose(hessian, ROSENBROCK.compute_hessian(x))


def test_formula_differentiates_constant_and_linear_functions():
    constant, linear = Formula("2*pi", VARIABLES), Formula("3*x - y", VARIABLES)
    assert constant.compute_value(np.zeros(3)).tolist() == [2 * math.pi] * 3
    assert constant.compute_gradient(1).tolist() == [0]
    assert constant.compute_hessian(1).tolist() == [[0]]
    assert linear.compute_gradient(1, 2).tolist() == [3, -1]
    assert linear.compute_hessian(1, 2).tolist() == [[0, 0], [0, 0]]


def test_formula_uses_floating_point_powers():
    with np.errstate(all="ignore"):
        assert Formula("9^9^9^9 + x", VARIABLES).compute_value(1.0) == math.inf
        assert math.isnan(Formula("(-8)^0.5 + x", VARIABLES).compute_value(1.0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "empty"),
        (2.5, "must be a string"),
        ("x + z", "unknown name 'z'"),
        ("floor(x)", "unknown function 'floor'"),
        ("2x", "write 2*x"),
        ("x(x + 1)", "write x*("),
        ("(x + 1)(x - 1)", "operator is missing"),
        ("sin x", "sin requires parentheses"),
        ("(x + 1", "unmatched '('"),
        ("x) + (1", "unmatched ')'"),
        ("sin(x, y)", "sin takes 1 argument; got 2"),
        ("exp()", "exp takes 1 argument; got 0"),
        ("max(x)", "at least 2 arguments"),
        ("x +", "an operand is missing"),
        ("x // 2", "an operand is missing"),
        ("sin(*x)", "an operand is missing"),
        ("max(x, y, **x)", "an operand is missing"),
        ("()", "an operand is missing"),
        ("1,5*x", "decimals as 1.5"),
        ("1e200*x", "limit of 1e+150"),
        ("x" + " " * 500, "500 characters"),
        ("-" * 499 + "x", "more than 250 levels"),
        ("(" * 240 + "x" + ")" * 240, "more than 100 levels"),
        ("x.real", "invalid character '.'"),
        ("x[0]", "invalid character '['"),
        ("'a' * 9", "invalid character"),
        ("x = 1", "invalid character '='"),
        ("x; y", "invalid character ';'"),
        ("(x for x in y)", "unknown name 'for'"),
        ("lambda: 1", "unknown name 'lambda'"),
        ("__import__(x)", "unknown function"),
        ("1j", "unknown name 'j'"),
    ],
)
def test_formula_rejects_invalid_text(text, message):
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        Formula(text, VARIABLES, "function")
    assert raised.value.parameter == "function"


def test_formula_rejects_or_evaluates_random_token_sequences():
    tokens = ["x", "x", "2", "e", "sin(", "max(", "(", ")", ")", ",", "-", "*", "^", "/"]
    rng = random.Random(0)
    accepted_count = 0
    for _ in range(5000):
        try:
            formula = Formula("".join(rng.choices(tokens, k=rng.randint(1, 6))), VARIABLES)
        except InputError:
            continue
        with np.errstate(all="ignore"):
            assert isinstance(formula.compute_value(0.5), float)
        accepted_count += 1
    assert accepted_count > 100
