import math
from dataclasses import replace

import numpy as np
import pytest

from algos import bound
from algos.adaboost import fit_adaboost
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
from tui.questions import bound as bound_question
from tui.results import Figure, Line, Table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_boston_error_reaches_zero_in_round_107_and_margins_keep_increasing():
    run = run_question("bound")
    assert not get_failed_check_names(run)
    findings = get_findings(run)
    assert findings["zero"].startswith("Error first 0 in round 107; guaranteed by")
    assert "rises" in findings["margins"]
    assert findings["relapse"].endswith("stays at 0 from round 116.")
    figure = run.results[Figure, "bounds"]
    assert figure.y.log
    assert [len(layer.y) for layer in figure.layers if isinstance(layer, Line)] == [400] * 4
    assert "error 0/506" in get_captions(run)[106]
    assert len(run.results[Table, "rounds"].rows) == 400


def test_round_statistics_match_the_staged_votes():
    X, y = load_boston(50)
    model = fit_adaboost(X, y, 20)
    statistics = bound.iter_round_statistics(model, X, y, theta=0.1)
    for actual, votes in zip(statistics, model.iter_staged_votes(X), strict=True):
        margins = (2.0 * y - 1) * (votes[:, 1] - votes[:, 0]) / votes.sum(axis=1)
        assert actual.train_error == np.mean(votes.argmax(axis=1) != y)
        assert actual.min_margin == pytest.approx(margins.min())
        assert actual.fraction_below_theta == np.mean(margins <= 0.1)
        assert actual.margin_cdf == pytest.approx((margins[:, None] <= bound.MARGIN_GRID).mean(0))


def test_guaranteed_round_strictly_exceeds_the_threshold():
    assert bound.compute_guaranteed_round(0.2, 506) == math.ceil(2 * math.log(506) / 0.04) == 312
    assert bound.compute_guaranteed_round(0.5, 1) == 1
    assert bound.compute_guaranteed_round(0, 506) is None


@pytest.mark.parametrize(
    ("rows", "headline", "reason"),
    [
        (PERFECT, "Error first 0 in round 1; the run ends after round 1.", "decides alone"),
        (XOR, "The error is never 0: it is 0.5 after round 1.", "The first tree is no better"),
        (CONTRADICTORY, "The error is never 0: it is 0.286", "was dropped"),
    ],
)
def test_findings_give_the_reason_for_an_early_stop(tmp_path, rows, headline, reason):
    run = run_question("bound", write_table(tmp_path, rows), depth=1)
    assert not get_failed_check_names(run)
    assert get_findings(run)["zero"].startswith(headline)
    assert reason in get_findings(run)["stop"]
    assert "nan" not in "".join(get_captions(run))


def test_guarantee_is_unconditional_after_a_perfect_tree(tmp_path):
    findings = get_findings(run_question("bound", write_table(tmp_path, PERFECT)))
    assert "later tree" not in findings["guarantee"]


def test_guarantee_is_conditional_for_a_short_run():
    findings = get_findings(run_question("bound", rounds=5))
    assert findings["zero"].startswith("The error is never 0")
    assert "if every later tree" in findings["guarantee"]


def test_checks_pass_when_the_bounds_underflow():
    run = run_question("bound", rounds=1200, depth=6)
    assert run.results[Table, "rounds"].rows[-1][3] == 0
    assert not get_failed_check_names(run)


@pytest.mark.parametrize(
    ("attribute", "check_name"),
    [("log_product_bound", "product"), ("log_edge_bound", "edges"), ("log_gamma_bound", "gamma")],
)
def test_bound_check_fails_on_a_bound_that_is_too_low(monkeypatch, attribute, check_name):
    original = getattr(bound.ErrorBounds, attribute).fget
    monkeypatch.setattr(bound.ErrorBounds, attribute, property(lambda self: original(self) - 5))
    assert check_name in get_failed_check_names(run_question("bound", rounds=20))


def test_identity_check_fails_on_incorrect_alphas(monkeypatch):
    def double_alphas(model):
        return replace(model, alphas=2 * model.alphas)

    patch_return_value(monkeypatch, bound_question, "train_adaboost", double_alphas)
    assert get_failed_check_names(run_question("bound", rounds=20)) == {"identity"}


def test_zero_check_fails_on_a_guaranteed_round_that_is_too_early(monkeypatch):
    monkeypatch.setattr(bound, "compute_guaranteed_round", lambda gamma, row_count: 10)
    assert get_failed_check_names(run_question("bound", rounds=20)) == {"zero"}


@pytest.mark.parametrize(
    ("overrides", "check_name"),
    [({"train_error": 1 / 506}, "zero"), ({"fraction_below_theta": 1.0}, "margins")],
)
def test_check_fails_on_statistics_that_violate_its_bound(monkeypatch, overrides, check_name):
    def corrupt_statistics(statistics):
        return (replace(round_statistics, **overrides) for round_statistics in statistics)

    patch_return_value(monkeypatch, bound_question, "iter_round_statistics", corrupt_statistics)
    assert check_name in get_failed_check_names(run_question("bound", rounds=100, depth=4))
