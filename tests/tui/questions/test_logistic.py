import math
from dataclasses import replace

import numpy as np
import pytest

from algos import cross_validate_adaboost
from algos.combination import LogisticLoss, line_search
from algos.errors import InputError
from tests.support.datasets import load_boston
from tests.support.question_runs import (
    CONTRADICTORY,
    PERFECT,
    XOR,
    get_captions,
    get_failed_check_names,
    get_findings,
    patch_return_value,
    run_question,
    write_table,
)
from tui.results import Figure, Steps, Table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def default_run():
    return run_question("logistic")


def run_short_checks():
    return get_failed_check_names(run_question("logistic", rounds=3, folds=2))


def test_line_search_has_a_lower_loss_than_the_fixed_step_on_boston(default_run):
    adaptive, fixed = (line.y for line in default_run.results[Figure, "loss_by_round"].layers)
    assert adaptive[0] == fixed[0] == math.log(2)
    assert np.all(adaptive[1:] < fixed[1:])
    assert not get_failed_check_names(default_run)


def test_search_table_lists_every_newton_iterate(default_run):
    rows = default_run.results[Table, "search"].rows
    _, alpha, loss, slope, curvature, _ = rows[0]
    assert (alpha, loss) == (0, pytest.approx(506 * math.log(2)))
    assert rows[1][1] == -slope / curvature == pytest.approx(4)
    counts = default_run.results[Figure, "evaluations"].layers[0].y
    assert counts[0] == len(rows) == len(get_captions(default_run))
    assert f"{counts.sum():.0f} in all" in get_findings(default_run)["cost"]


def test_adaboost_baseline_uses_the_same_folds(default_run):
    expected = cross_validate_adaboost(*load_boston(50), range(5, 51, 5))
    errors_by_model = {name: errors for name, *errors in default_run.results[Table, "errors"].rows}
    assert errors_by_model["AdaBoost"] == pytest.approx(expected.test.mean(axis=0))
    assert errors_by_model["line search"][-1] < 0.17


def test_step_limit_is_reported_on_separable_data(tmp_path):
    run = run_question("logistic", write_table(tmp_path, PERFECT), folds=2, rounds=200)
    assert not get_failed_check_names(run)
    assert "still falling" in get_findings(run)["limit"]
    assert "past the limit" in get_captions(run)[-1]


@pytest.mark.parametrize("rows", [PERFECT, XOR, CONTRADICTORY], ids=["perfect", "xor", "noisy"])
@pytest.mark.parametrize("learner", ["tree", "line"])
@pytest.mark.parametrize("t", [1, 30])
def test_checks_pass_on_degenerate_tables(tmp_path, rows, learner, t):
    path = write_table(tmp_path, rows)
    run = run_question("logistic", path, folds=2, rounds=30, round=t, depth=1, learner=learner)
    assert not get_failed_check_names(run)
    assert not run.get_results(Steps) or "nan" not in "".join(get_captions(run))


@pytest.mark.parametrize(
    "overrides", [{"rate": 100}, {"depth": 12}, {"learner": "network"}], ids=str
)
def test_checks_pass_on_extreme_parameters(overrides):
    run = run_question("logistic", folds=2, rounds=4, round=4, **overrides)
    assert not get_failed_check_names(run)


def test_round_above_the_round_count_is_rejected():
    with pytest.raises(InputError, match="must not exceed `rounds`, which is 50; got 51") as error:
        run_question("logistic", round=51)
    assert error.value.parameter == "round"


@pytest.mark.parametrize(
    ("method", "corrupt", "check_name"),
    [
        ("compute_loss", lambda losses: 1.01 * losses, "forms"),
        ("compute_negative_gradient", lambda r: 0.5 * r, "gradient"),
        ("compute_negative_gradient", lambda r: 2 * r, "descent"),
        ("compute_line_derivatives", lambda pair: (pair[0], 2 * pair[1]), "convex"),
    ],
)
def test_check_fails_on_an_incorrect_loss_method(monkeypatch, method, corrupt, check_name):
    patch_return_value(monkeypatch, LogisticLoss, method, corrupt)
    assert check_name in run_short_checks()


def test_pure_leaf_check_fails_on_a_loss_that_is_constant_for_large_scores(monkeypatch):
    original = LogisticLoss.compute_loss
    monkeypatch.setattr(
        LogisticLoss, "compute_loss", lambda self, y, f: original(self, y, np.minimum(f, 10))
    )
    assert "pure_leaf" in run_short_checks()


@pytest.mark.parametrize(
    ("corrupt", "check_name"),
    [
        (lambda search: replace(search, alpha=0.98 * search.alpha), "minimiser"),
        (lambda search: replace(search, iterates=search.iterates[:2]), "cost"),
        (lambda search: replace(search, alpha=-search.alpha), "descent"),
    ],
)
def test_check_fails_on_an_incorrect_line_search(monkeypatch, corrupt, check_name):
    patch_return_value(monkeypatch, line_search, "minimize_by_safeguarded_newton", corrupt)
    assert check_name in run_short_checks()
