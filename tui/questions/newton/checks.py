"""Independent numerical checks of the claims in the notes on Newton's method."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Literal

import numpy as np

from algos.newton import OptimizationResult, PointType, make_damped_newton, solve
from algos.newton.solver import compute_newton_direction, find_armijo_step
from algos.numerics import DERIVATIVE_TOLERANCE, compute_derivative_error, evaluate_with_error_bound
from algos.objectives import BEALE, ROSENBROCK, SINE
from tui.results import Check

# The Newton equation is checked on at most this many steps of each method.
MAX_CHECKED_STEPS = 20


def check_results(
    selected: OptimizationResult, results: list[OptimizationResult]
) -> Iterator[Check]:
    """Check the derivatives along the path of `selected`, and the steps of all `results`."""
    yield check_derivative(selected, order=1)
    yield check_derivative(selected, order=2)
    yield check_newton_equation(
        [each for each in results if each.method.compute_direction is compute_newton_direction]
    )
    yield check_monotone_descent(
        [each for each in results if each.method.find_step_size is find_armijo_step]
    )


def check_worked_examples(sine: OptimizationResult) -> Iterator[Check]:
    """Check the examples in the notes, which do not depend on the parameters."""
    yield check_scalar_recurrence(sine)
    yield check_convergence_rates(sine)
    rosenbrock = solve(ROSENBROCK)
    yield check_rosenbrock_steps(rosenbrock)
    yield check_rosenbrock_minimum(rosenbrock)
    yield check_beale_saddle(solve(BEALE))


def check_derivative(result: OptimizationResult, order: Literal[1, 2]) -> Check:
    objective = result.objective
    name = "gradient" if order == 1 else "Hessian"
    derivative = objective.compute_gradient if order == 1 else objective.compute_hessian
    points = np.vstack([objective.start, result.path[:: 1 + result.steps // 8]])
    # Perturb the points, because an iterate can lie exactly where f is not differentiable.
    points += np.sqrt(np.arange(2, 2 + len(objective.start))) / 1000
    errors = []
    for x in points:
        # Skip a point at which an intermediate result overflows or is undefined.
        with suppress(FloatingPointError), np.errstate(all="raise", under="ignore"):
            error = compute_derivative_error(objective.value, x, derivative(x), order)
            if error is not None:
                errors.append(error)
    return Check(
        name.lower(),
        f"The {name} agrees with finite differences of f.",
        all(error <= DERIVATIVE_TOLERANCE for error in errors),
        f"largest gap {max(errors):.1e} at {len(errors)} points beside the path"
        if errors
        else "no point near the path is smooth and well scaled enough to compare",
    )


@np.errstate(all="ignore")
def check_newton_equation(results: list[OptimizationResult]) -> Check:
    residuals = []
    for result in results:
        for current, successor in pairwise(result.iterates[: MAX_CHECKED_STEPS + 1]):
            assert successor.direction is not None
            H = result.objective.compute_hessian(current.x)
            # Row i holds the terms of (H·d + ∇f)ᵢ. The residual is relative to the largest term.
            terms = np.column_stack([H * successor.direction, current.gradient])
            if 1e-290 < (scale := np.abs(terms).max()) < np.inf:
                residuals.append(np.abs((terms / scale).sum(axis=1)).max())
    max_residual = max(residuals, default=0.0)
    return Check(
        "model",
        "A Newton direction d makes the quadratic model stationary: ∇f + H·d = 0.",
        bool(max_residual <= 1e-9),
        f"largest relative residual {max_residual:.1e} over {len(residuals)} steps",
    )


@np.errstate(all="ignore")
def check_monotone_descent(results: list[OptimizationResult]) -> Check:
    ascent_count = 0
    for result in results:
        f_previous, f_next = (
            evaluate_with_error_bound(result.objective.value, *points.T)
            for points in (result.path[:-1], result.path[1:])
        )
        ascent_count += int(np.sum((f_next - f_previous).significant_sign > 0))
    step_count = sum(result.steps for result in results)
    return Check(
        "descent",
        "With a backtracking step size, f never rises.",
        ascent_count == 0,
        f"{ascent_count} rises in {step_count:,} steps of the two methods that use it",
    )


def check_scalar_recurrence(sine: OptimizationResult) -> Check:
    expected = [x := 0.0]
    for _ in range(3):
        x -= (x - math.cos(x)) / (1 + math.sin(x))
        expected.append(x)
    actual = sine.path[:4, 0]
    return Check(
        "one_dimension",
        "On x²/2 − sin x the general solver is x ← x − (x − cos x)/(1 + sin x).",
        len(actual) == len(expected) and np.allclose(actual, expected, rtol=0, atol=1e-15),
        "solver: " + ", ".join(f"{value:.15g}" for value in actual),
    )


def check_convergence_rates(sine: OptimizationResult) -> Check:
    minimizer = 1.0
    for _ in range(100):  # fixed-point iteration on x = cos x
        minimizer = math.cos(minimizer)
    expected_ratio = math.cos(minimizer) / (2 * (1 + math.sin(minimizer)))  # f‴/(2f″)
    errors = sine.path[-2:, 0] - minimizer
    damped_errors = solve(SINE, method=make_damped_newton(0.25)).path[-2:, 0] - minimizer
    quadratic_ratio = errors[1] / errors[0] ** 2
    linear_ratio = damped_errors[1] / damped_errors[0]
    return Check(
        "rates",
        "There Newton squares the error, and damping α only multiplies it by 1 − α.",
        bool(abs(quadratic_ratio - expected_ratio) < 1e-3 and abs(linear_ratio - 0.75) < 1e-3),
        f"e[k+1]/e[k]² = {quadratic_ratio:.4f} against {expected_ratio:.4f}; "
        f"with α = 0.25, e[k+1]/e[k] = {linear_ratio:.4f}",
    )


def check_rosenbrock_steps(result: OptimizationResult) -> Check:
    x, y = ROSENBROCK.start
    max_error = 0.0
    for actual in result.path[1:]:
        dx = (1 - x) / (1 - 200 * (y - x**2))  # the Newton step in closed form
        x, y = x + dx, (x + dx) ** 2 - dx**2
        max_error = max(max_error, np.abs(actual - (x, y)).max())
    return Check(
        "valley_steps",
        "Rosenbrock from (−1.2, 1) follows the worked step, ends at K = 6, and f rises twice.",
        bool(max_error <= 1e-9) and result.steps == 6 and result.ascent_indices == [2, 4],
        f"largest gap {max_error:.1e}; K = {result.steps}; f rises at k = {result.ascent_indices}",
    )


def check_rosenbrock_minimum(result: OptimizationResult) -> Check:
    x = result.path[-1]
    actual = np.linalg.eigvalsh(ROSENBROCK.compute_hessian(x))
    expected = 501 + np.array([-1, 1]) * math.sqrt(501**2 - 400)
    return Check(
        "valley_minimum",
        "Its minimum is (1, 1), where the Hessian's eigenvalues are 501 ± √250601.",
        result.outcome is PointType.MINIMUM and np.allclose(x, 1) and np.allclose(actual, expected),
        f"{result.outcome}, with eigenvalues {actual[0]:.5g} and {actual[1]:.5g} "
        f"against {expected[0]:.5g} and {expected[1]:.5g}",
    )


def check_beale_saddle(result: OptimizationResult) -> Check:
    x = result.path[-1]
    determinant = np.linalg.det(BEALE.compute_hessian(x))
    return Check(
        "saddle",
        "On Beale's function, one step from (1, 1) lands on a saddle at (0, 1).",
        bool(determinant < 0)
        and (result.outcome, result.steps) == (PointType.SADDLE, 1)
        and np.allclose(x, (0, 1)),
        f"{result.outcome} at k = {result.steps}, "
        f"where the Hessian's determinant is {determinant:.4g}",
    )
