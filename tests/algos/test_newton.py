from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from algos.errors import InputError
from algos.newton import BACKTRACKING, GRADIENT_DESCENT, NEWTON, make_damped_newton, solve
from algos.newton.solver import generate_iterates
from algos.objectives import BUILT_IN_OBJECTIVES, ROSENBROCK, SINE, Objective, find_objective
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope

pytestmark = pytest.mark.filterwarnings("error")

METHODS = (NEWTON, make_damped_newton(0.5), BACKTRACKING, GRADIENT_DESCENT)
MINIMA = {
    "rosenbrock": (1, 1),
    "beale": (3, 0.5),
    "himmelblau": (3, 2),
    "wood": (1, 1, 1, 1),
    "powell": (0, 0, 0, 0),
}
OTHER_MINIMA = {("himmelblau", "gradient descent"): (-3.779, -3.283)}  # one of four minima
SADDLES = {
    ("beale", "Newton"): (0, 1),
    ("beale", "damped 0.5"): (0, 1),
    ("wood", "Newton"): (-0.968, 0.947, -0.970, 0.951),
}


def test_generate_iterates_matches_the_sine_example_to_15_digits():
    iterates = islice(generate_iterates(SINE, np.zeros(1), NEWTON), 4)
    actual = [f"{iterate.x[0]:.15g}" for iterate in iterates]
    assert actual == ["0", "1", "0.750363867840244", "0.739112890911362"]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
@pytest.mark.parametrize("name", MINIMA)
def test_solve_converges_on_built_in_objectives(name, method):
    objective = BUILT_IN_OBJECTIVES[name]
    tolerance = 1e-3 if method is GRADIENT_DESCENT else 1e-6
    result = solve(objective, None, method, tolerance, max_iterations=20_000)
    last = result.iterates[-1]
    saddle = SADDLES.get((name, method.name))
    assert result.outcome == ("saddle" if saddle else "minimum")
    assert last.gradient_norm <= tolerance
    minimum = OTHER_MINIMA.get((name, method.name), MINIMA[name])
    np.testing.assert_allclose(last.x, saddle or minimum, atol=0.05)
    assert (np.linalg.eigvalsh(objective.compute_hessian(last.x))[0] < 0) == bool(saddle)
    if method in (BACKTRACKING, GRADIENT_DESCENT):
        assert result.ascent_indices == []


@pytest.mark.parametrize(
    ("text", "start", "outcome", "steps"),
    [
        ("cos(x)", [0], "maximum", 0),
        ("x^4", [0], "minimum", 0),
        ("-x^4", [0], "maximum", 0),
        ("x^3", [0], "saddle", 0),
        ("powell", [0, 0, 0, 0], "minimum", 0),
        ("x^4", [1], "minimum", 13),
        ("x^3", [1], "saddle", 11),
        ("x^4 - 4*x^3 + 6*x^2 - 4*x + 1", [2], "minimum", 13),
        ("abs(x)", [0], "minimum", 0),
        ("abs(x)^1.5", [0], "minimum", 0),
        ("x^2 - abs(x)", [0], "maximum", 0),
        ("1e20 + x^2", [1], "minimum", 1),
        ("(x - 1e9)^2", [0], "minimum", 1),
        ("1e20*x^2 + y^2", [1, 1], "minimum", 1),
        ("himmelblau", [0, 0], "maximum", 4),
        ("(x - y)^2", [1, 1], "minimum", 0),
        ("(x^2 + y^2 - 1)^2", [1, 1], "minimum", 5),
        ("x^2 - y^4", [0, 0], "saddle", 0),
        ("(y - x^2)*(y - 2*x^2)", [0, 0], "saddle", 0),  # a minimum along every straight line
        ("5", [1], "flat", 0),
        ("sin(x)^2 + cos(x)^2", [1.3], "flat", 0),
        ("exp(-x)", [0], "flat", 14),
        ("exp(-x^2)", [26], "flat", 0),
        ("1 + exp(-1e5*x)", [0], "flat", 26),
        ("x^2 + exp(-y)", [1, 1], "flat", 13),
        ("y^2 + 1e-9*x", [0, 0], "flat", 0),
        ("abs(x)", [1], "singular Hessian", 0),
        ("x + y", [0, 0], "singular Hessian", 0),
        ("(0.1*x + 0.3*y)^2 + x", [1, 1], "singular Hessian", 0),
        ("x - log(x)", [3], "diverged", 1),
        ("log(cosh(x))", [2], "diverged", 2),
        ("sqrt(1 + x^2)", [2], "diverged", 3),
        ("x^4/4 - x^2 + 2*x", [0], "out of iterations", 40),  # 0, 1, 0, 1, …
    ],
)
def test_solve_classifies_degenerate_and_failing_cases(text, start, outcome, steps):
    result = solve(find_objective(text), start, max_iterations=40)
    assert (result.outcome, result.steps) == (outcome, steps)


def test_solve_stalls_if_the_tolerance_is_below_rounding_error():
    result = solve(find_objective("1e12*(x^2 - 2)^2"), [1], BACKTRACKING)
    assert result.outcome == "stalled"
    assert result.path[-1, 0] == pytest.approx(2**0.5, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "start"), [("x - log(x)", [3]), ("abs(x)", [1]), ("cos(x)", [0.1])]
)
def test_backtracking_converges_where_newton_fails(text, start):
    objective = find_objective(text)
    assert solve(objective, start).outcome != "minimum"
    assert solve(objective, start, BACKTRACKING).outcome == "minimum"


def test_solve_minimizes_a_quadratic_in_one_step():
    weights = np.arange(1.0, 13)
    quadratic = Objective(
        "quadratic",
        tuple("abcdefghijkl"),
        start=(0,) * 12,
        value=lambda *x: sum(w * (c - 1) ** 2 for w, c in zip(weights, x, strict=True)),
        gradient=lambda *x: 2 * weights * (np.array(x) - 1),
        hessian=lambda *x: np.diag(2 * weights),
    )
    result = solve(quadratic)
    assert (result.outcome, result.steps) == ("minimum", 1)
    np.testing.assert_allclose(result.path[-1], 1)


@pytest.mark.parametrize(
    ("text", "start", "message"),
    [
        ("rosenbrock", [1], r"each variable of Rosenbrock's function \(x, y\); got 1"),
        ("x^2", [1, 2], "got 2"),
        ("log(x)", [-1], "f is undefined at -1"),
        ("exp(x)", [1000], "f is infinite or overflows"),
        ("sqrt(x)", [0], "the gradient is infinite"),
    ],
)
def test_solve_rejects_invalid_start(text, start, message):
    with pytest.raises(InputError, match=message) as raised:
        solve(find_objective(text), start)
    assert raised.value.parameter == "start"


def test_solve_is_cancellable():
    token = CancellationToken()
    token.set()
    with cancellation_scope(token), pytest.raises(Cancelled):
        solve(ROSENBROCK, method=GRADIENT_DESCENT)


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("objective", "rosenbrock"),
        ("objective", replace(ROSENBROCK, gradient=lambda x, y: [x])),
        ("objective", replace(ROSENBROCK, hessian=lambda x, y: [x, y])),
        ("start", "1,2"),
        ("start", [1, np.nan]),
        ("method", "backtracking"),
        ("tolerance", -1),
        ("tolerance", np.nan),
        ("max_iterations", -1),
        ("max_iterations", 2.5),
    ],
)
def test_solve_rejects_invalid_arguments(parameter, value):
    with pytest.raises(InputError) as raised:
        solve(**{"objective": ROSENBROCK, parameter: value})
    assert raised.value.parameter == parameter


def test_outcome_prints_as_its_documented_name():
    assert str(solve(ROSENBROCK).outcome) == "minimum"
    assert str(solve(ROSENBROCK, max_iterations=1).outcome) == "out of iterations"
