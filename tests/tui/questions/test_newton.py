import csv
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from algos.newton import PointType, solve, solver
from algos.objectives import BEALE, BUILT_IN_OBJECTIVES, ROSENBROCK, SINE
from tests.support.question_runs import get_captions, get_failed_check_names, run_question
from tui.questions.newton import checks
from tui.results import Figure, Finding, Steps, Surface, Table

pytestmark = pytest.mark.filterwarnings("error")

run_newton = partial(run_question, "newton")


def test_default_run_matches_the_expected_iterates():
    run = run_newton()
    with (Path(__file__).parents[2] / "expected/newton_rosenbrock.csv").open() as file:
        header, *rows = csv.reader(file)
    table, expected = run.results[Table, "iterates"], np.array(rows, float)
    assert table.columns == tuple(header)
    np.testing.assert_allclose(np.array(table.rows)[:, :3], expected[:, :3], rtol=0, atol=1e-9)
    np.testing.assert_allclose(np.array(table.rows)[:, 3:], expected[:, 3:], rtol=1e-4)

    example = run.results[Table, "iterates_1d"]
    cells = [example.format_cell(row[1], 1) for row in example.rows[1:4]]
    assert cells == ["1", "0.750363867840244", "0.739112890911362"]
    assert run.get_results(Finding)[0].text == "Minimum at (1, 1) after 6 steps."
    assert "twice on the way (k = 2, 4)" in run.results[Finding, "rises"].text
    assert get_failed_check_names(run) == set()

    convergence = run.results[Figure, "convergence"]
    labels = [layer.label for layer in convergence.layers[:4]]
    assert convergence.y.log
    assert labels == ["Newton", "damped 0.5", "backtracking", "gradient descent"]
    surface = run.results[Surface, "surface"]
    assert surface.z[3, 7] == pytest.approx(ROSENBROCK.value(surface.x[7], surface.y[3]))


def test_step_caption_shows_the_update_with_values():
    assert run_newton(damping=0.5).get_results(Steps)[0].step(0).caption.splitlines() == [
        "x[0] = (-1.2, 1)   f = 24.2",
        "∇f = (-215.6, -88)   H = [1330 480; 480 200]",
        "d = −H⁻¹∇f = (0.0247191, 0.380674)",
        "x[1] = x[0] + 0.5·d = (-1.18764, 1.19034)",
    ]


@pytest.mark.parametrize(("method", "row"), [("newton", 0), ("backtracking", 2), ("gradient", 3)])
def test_iterates_table_lists_the_selected_method(method, row):
    run = run_newton(method=method)
    steps = run.results[Table, "methods"].rows[row][2]
    assert len(run.results[Table, "iterates"].rows) == run.get_results(Steps)[0].count == steps + 1


@pytest.mark.parametrize(
    ("function", "start", "headline"),
    [
        ("beale", None, "Saddle at (0, 1) after 1 step."),
        ("wood", None, "Saddle"),
        ("Powell", None, "Minimum"),
        ("sine", None, "Minimum at 0.739085"),
        ("rosenbrock", (1e40, -1e40), ""),
        ("x^4", (0,), "Minimum at 0 after 0 steps."),
        ("cos(x) + cos(y)", (0, 0), "Maximum"),
        ("abs(x)^2", None, "Minimum"),
        ("abs(x)^1.5", (0,), "Minimum"),
        ("max(x, y) + x^2", None, "Singular Hessian"),
        ("3", None, "Flat"),
        ("exp(-x)", None, "Flat"),
        ("x + y", None, "Singular Hessian"),
        ("x - log(x)", (3,), "Diverged"),
        ("x*log(x) + sqrt(y)", (1e-300, 1e-9), ""),
        ("asin(x)", (0.9999999,), ""),
        ("log(1 + exp(x)) - x/2", (400,), ""),
        ("x + sin(x)", (1e15,), ""),
        ("exp(x^2)", (26,), "Out of iterations"),
    ],
)
def test_checks_pass_and_captions_fit_for_every_outcome(function, start, headline):
    run = run_newton(function=function, start=start, iterations=25)
    assert run.get_results(Finding)[0].text.startswith(headline)
    assert get_failed_check_names(run) == set()
    assert get_captions(run)[-1].endswith(run.get_results(Finding)[0].text)


@pytest.mark.parametrize("derivative", ["gradient", "hessian"])
def test_derivative_check_detects_a_scaled_derivative(monkeypatch, derivative):
    scaled = {derivative: lambda *x: 1.01 * np.array(getattr(BEALE, derivative)(*x))}
    monkeypatch.setitem(BUILT_IN_OBJECTIVES, "beale", replace(BEALE, **scaled))
    assert get_failed_check_names(run_newton(function="beale", iterations=20)) == {derivative}


def test_step_checks_detect_a_scaled_direction(monkeypatch):
    solve_linear = np.linalg.solve
    monkeypatch.setattr(np.linalg, "solve", lambda H, b: 0.9 * solve_linear(H, b))
    assert get_failed_check_names(run_newton()) >= {
        "model",
        "one_dimension",
        "rates",
        "valley_steps",
        "saddle",
    }


def test_descent_check_detects_an_invalid_armijo_constant(monkeypatch):
    monkeypatch.setattr(solver, "ARMIJO_CONSTANT", -1e6)
    assert get_failed_check_names(run_newton(iterations=20)) == {"descent"}


def test_example_checks_detect_misclassification(monkeypatch):
    monkeypatch.setattr(solver, "classify_stationary_point", lambda *_: PointType.MAXIMUM)
    results = checks.check_worked_examples(solve(SINE))
    assert {check.name for check in results if not check.passed} == {"valley_minimum", "saddle"}


def test_default_runs_do_not_import_slow_libraries():
    code = """
import sys
from tui.question import Context
from tui.questions import convexity, newton
for module in convexity, newton:
    list(module.run(module.Parameters(), Context()))
print(sorted({"autograd", "simpleeval", "scipy", "numba"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_findings_report_a_loose_tolerance():
    run = run_newton(function="(x - 1)^4", start=(2,), tolerance=0.1)
    assert run.get_results(Finding)[0].text.startswith("Minimum near 1.19")
    assert "itself is at 1.000" in run.results[Finding, "short"].text
    assert "tolerance is too loose" in run_newton(tolerance=1e3).results[Finding, "reason"].text
