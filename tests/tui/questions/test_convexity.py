from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from algos import convexity
from algos.errors import InputError
from algos.numerics import compute_sigmoid
from tests.support.question_runs import get_failed_check_names, run_question
from tui.results import Display, Finding, Grid

pytestmark = pytest.mark.filterwarnings("error")

run_convexity = partial(run_question, "convexity")


def get_layers(figure):
    return {layer.label: layer for layer in figure.layers}


def test_default_run_finds_the_three_nonconvex_terms():
    run = run_convexity()
    assert (
        run.get_results(Finding)[0].text
        == "Not convex: Sigmoid (y = 0), Sigmoid (y = 1), ReLU (y = 1)."
    )
    assert get_failed_check_names(run) == set()
    has_violation = [
        ["found chord" in get_layers(panel) for panel in grid.panels]
        for grid in run.get_results(Grid)
    ]
    assert has_violation == [[True, True], [False, True], [False, False]]
    assert run.results[Grid, "relu"].panels[1].title == "y = 1: above your chord by 0.5"


def test_first_view_follows_the_chord_endpoints():
    before, after = (
        run_convexity(right=right).get_results(Display)[0].panels[0] for right in (1, 7)
    )
    assert before.title.startswith("y = 0: under your chord")
    assert after.title.startswith("y = 0: above your chord")
    assert get_layers(after)["your chord"].x.tolist() == [-1, 7]
    assert after.x.limits == (-5, 7)


@pytest.mark.parametrize(("left", "right"), [(0, 0), (4, -4), (-1e150, 1e150), (1, 1 + 1e-15)])
def test_checks_pass_for_extreme_chords(left, right):
    assert (
        get_failed_check_names(run_convexity(left=left, right=right, formula="log(a) + exp(a)"))
        == set()
    )


def test_formula_search_uses_the_given_range():
    narrow, wide = (
        run_convexity(formula="a^4 - a^6/1000", range=(-limit, limit)) for limit in (5, 50)
    )
    assert (
        narrow.get_results(Finding)[0].text
        == "No violation found from -5 to 5. That is not a proof."
    )
    assert wide.get_results(Finding)[0].text.startswith("Your formula is not convex")
    assert wide.get_results(Display)[0].name == "formula"
    assert get_failed_check_names(wide) == set()


def test_formula_finding_uses_a_user_chord_outside_the_range():
    text = run_convexity(formula="-abs(a)", range=(1, 5)).get_results(Finding)[0].text
    assert "not convex" in text
    assert "the search from 1 to 5 found nothing" in text


def test_formula_finding_counts_non_finite_points():
    assert "at 501 of the points" in run_convexity(formula="-log(a)").get_results(Finding)[1].text


@pytest.mark.parametrize(
    ("parameters", "field", "message"),
    [
        ({"formula": "x^2"}, "formula", "write a formula in a"),
        ({"formula": "log(a)", "range": (-3, -1)}, "range", "fewer than 3 finite values"),
        ({"range": (1,)}, "range", "two numbers"),
        ({"range": (2, 2)}, "range", "increasing order"),
    ],
)
def test_run_rejects_invalid_parameters(parameters, field, message):
    with pytest.raises(InputError, match=message) as raised:
        run_convexity(**parameters)
    assert raised.value.parameter == field


@pytest.mark.parametrize(
    ("name", "replacement", "check"),
    [
        (
            "compute_sigmoid_loss_curvature",
            convexity.compute_cross_entropy_curvature,
            "sigmoid_curvature",
        ),
        ("compute_sigmoid_loss", lambda a, y: (y - compute_sigmoid(2 * a)) ** 2, "sigmoid_bends"),
        ("compute_sigmoid_loss", lambda a, y: np.sin(a) * (np.size(y) + 1), "sum"),
        ("compute_relu_loss", lambda a, y: (y - a) ** 2, "relu"),
        ("compute_cross_entropy", convexity.compute_sigmoid_loss, "cross_entropy"),
    ],
)
def test_checks_detect_an_incorrect_loss(monkeypatch, name, replacement, check):
    monkeypatch.setattr(convexity, name, replacement)
    assert check in get_failed_check_names(run_convexity())


def test_chords_check_detects_a_false_violation(monkeypatch):
    evaluate_chord = convexity.evaluate_chord
    monkeypatch.setattr(
        convexity, "evaluate_chord", lambda *args: replace(evaluate_chord(*args), violated=True)
    )
    assert get_failed_check_names(run_convexity()) == {"chords"}
