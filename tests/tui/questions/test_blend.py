from dataclasses import replace

import numpy as np
import pytest

from algos.blending import Leaderboard, Oracle, leaderboard
from algos.blending.demonstration import make_boston_competition
from algos.errors import InputError
from algos.evaluation.metrics import compute_rmse
from tests.support.question_runs import (
    get_captions,
    get_failed_check_names,
    get_findings,
    run_question,
)
from tui.questions.blend import search, sensitivity
from tui.results import Check, Figure, Reading, Table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def default_run():
    return run_question("blend")


@pytest.fixture
def run_small(monkeypatch):
    """Return a function that runs the demonstration with one split and a small search."""
    monkeypatch.setattr(sensitivity, "SPLIT_COUNT", 1)
    return lambda **changes: run_question("blend", **{"points": 3, **changes})


def get_curves(run, name):
    return {layer.label: getattr(layer, "y", None) for layer in run.results[Figure, name].layers}


def test_default_run_has_the_expected_results(default_run):
    assert default_run.results[Table, "weights"].columns == ("hypothesis", "rmse", "weight")
    assert len(default_run.get_results(Check)) == 11
    assert not get_failed_check_names(default_run)
    assert len(get_captions(default_run)) == 8 + 17
    counts = get_curves(default_run, "query_counts")
    assert counts["one at a time"].tolist() == [2 * n + 1 for n in range(1, 9)]
    assert (counts["brute force"] <= counts["at most Tⁿ"]).all()


def test_sensitivity_figures_match_the_notes(default_run):
    rounding, private, ridge = (
        get_curves(default_run, name) for name in ("rounding", "private", "ridge")
    )
    assert rounding["taken as exact"][0] > 1.5 * rounding["rounding allowed for"][0]
    assert rounding["taken as exact"][-1] == pytest.approx(rounding["rounding allowed for"][-1])
    assert private["blend, public"][-1] < private["blend, public"][0]
    assert private["blend, private"][-1] > private["blend, private"][0]
    assert (np.diff(ridge["blend, public"]) > 0).all()
    assert 0 < ridge["blend, private"].argmin() < len(sensitivity.RIDGE_GRID) - 1


@pytest.mark.parametrize(
    "changes",
    [
        {"models": 1, "points": 1, "choices": 2},
        {"models": 12, "private": 0.99},
        {"decimals": 0, "private": 0.5},
        {"decimals": 15, "ridge": 1e150},
        {"ridge": 3, "seed": 7, "choices": 9},
    ],
    ids=str,
)
def test_checks_pass_for_extreme_parameters(run_small, changes):
    run = run_small(**changes)
    assert not get_failed_check_names(run)
    assert "nan" not in "".join([*get_captions(run), *get_findings(run).values()])


# With seed 1, rounding ties the best model with an earlier column.
@pytest.mark.parametrize(("seed", "private_fraction"), [(0, 0.0), (1, 0.5)])
def test_findings_compare_exact_scores_under_rounding(run_small, seed, private_fraction):
    run = run_small(models=3, decimals=0, private=private_fraction, seed=seed)
    public, private = make_boston_competition(3, seed).split_rows(private_fraction, seed)
    weights = np.array([row[-1] for row in run.results[Table, "weights"].rows])
    scores = [compute_rmse(public.y, h) for h in public.H.T]
    findings = get_findings(run)
    assert findings["blend"].endswith(
        f"gets {compute_rmse(public.y, public.H @ weights):.3f}; the best model, {min(scores):.3f}."
    )
    if private_fraction:
        assert np.argmin(np.round(scores)) != np.argmin(scores)
        expected = compute_rmse(private.y, private.H[:, np.argmin(scores)])
        assert findings["private"].endswith(f"that model {expected:.3f}.")


def test_run_rejects_an_oversized_search():
    with pytest.raises(InputError, match="limit of 1,000,000"):
        run_question("blend", points=13)


def test_checks_detect_an_incorrect_inner_product(run_small, monkeypatch):
    original = leaderboard.compute_inner_product
    monkeypatch.setattr(leaderboard, "compute_inner_product", lambda *args: 0.999 * original(*args))
    assert {
        "one_query",
        "best_weights",
        "expected_score",
        "stationary",
        "spread",
    } <= get_failed_check_names(run_small())


def test_checks_detect_a_zero_score_that_depends_on_sign(run_small, monkeypatch):
    original_init = Oracle.__init__

    def init_with_signed_score(self, y, decimals=None):
        original_init(self, y, decimals)
        self.zero_score += y.sum() < 0

    monkeypatch.setattr(Oracle, "__init__", init_with_signed_score)
    assert get_failed_check_names(run_small()) == {"no_query"}


@pytest.mark.parametrize(
    ("corrupt", "expected"),
    [
        (lambda w: 1.01 * w, {"best_weights", "stationary", "rounding_cost"}),
        (lambda w: np.r_[2 * w[0], w[1:8], 0] if len(w) == 9 else w, {"least_norm"}),
    ],
)
def test_checks_detect_incorrect_weights(run_small, monkeypatch, corrupt, expected):
    original = Leaderboard.blend

    def blend_incorrectly(self, ridge=0.0):
        blend = original(self, ridge)
        return replace(blend, weights=corrupt(blend.weights))

    monkeypatch.setattr(Leaderboard, "blend", blend_incorrectly)
    assert expected <= get_failed_check_names(run_small())


@pytest.mark.parametrize("fault", ["incorrect_result", "extra_queries"])
@pytest.mark.parametrize(
    ("solver", "check"),
    [
        ("search_by_brute_force", "brute"),
        ("search_by_coordinate", "greedy"),
        ("recover_targets", "units"),
    ],
)
def test_checks_detect_a_faulty_search(run_small, monkeypatch, solver, check, fault):
    original = getattr(search, solver)

    def search_with_fault(oracle, argument):
        oracle.queries += 9 * (fault == "extra_queries")
        return original(oracle, argument) + (fault == "incorrect_result")

    monkeypatch.setattr(search, solver, search_with_fault)
    assert get_failed_check_names(run_small()) == {check}


def write_submission(directory, K, decimals=5, zero_decimals=5, noise=0.4, public_count=600):
    """Write a predictions file, and return the question's parameters, H and the targets."""
    rng = np.random.default_rng(1)
    y = 4 + rng.normal(size=600)
    H = ((y + rng.normal(0, 0.7, 600))[:, None] + rng.normal(0, noise, (600, K))).round(6)
    path, header = directory / "predictions.csv", ",".join(["Id", *(f"m{k}" for k in range(K))])
    np.savetxt(path, np.c_[1001:1601, H], "%.10g", ",", header=header, comments="")
    oracle = Oracle(y[:public_count])
    parameters = {
        "predictions": path,
        "scores": tuple(round(oracle.submit_query(h), decimals) for h in H[:public_count].T),
        "zero_score": round(oracle.zero_score, zero_decimals),
    }
    return parameters, H, y


def get_predictions(run):
    return np.array([row[-1] for row in run.results[Table, "predictions"].rows])


def parse_expected_range(run):
    words = get_findings(run)["range"].replace(",", "").split()
    return float(words[words.index("from") + 1]), float(words[words.index("to") + 1])


@pytest.mark.parametrize("K", [2, 200])
def test_user_scores_give_the_least_squares_blend(tmp_path, K):
    parameters, H, y = write_submission(tmp_path, K)
    run = run_question("blend", **parameters)
    table, (low, high) = run.results[Table, "predictions"], parse_expected_range(run)
    assert (table.columns, table.rows[0][0]) == (("Id", "prediction"), 1001)
    assert compute_rmse(y, get_predictions(run)) == pytest.approx(
        compute_rmse(y, H @ np.linalg.lstsq(H, y)[0]), abs=1e-5
    )
    assert low <= compute_rmse(y, get_predictions(run)) <= high
    assert "so it beats" in get_findings(run)["range"]
    assert not get_failed_check_names(run)


@pytest.mark.parametrize(("decimals", "zero_decimals", "noise"), [(2, 7, 0.003), (5, 0, 0.4)])
def test_zero_score_precision_is_inferred_separately(tmp_path, decimals, zero_decimals, noise):
    parameters, _, y = write_submission(tmp_path, 6, decimals, zero_decimals, noise)
    run = run_question("blend", **parameters)
    low, high = parse_expected_range(run)
    assert low <= compute_rmse(y, get_predictions(run)) <= high
    assert compute_rmse(y, get_predictions(run)) < min(parameters["scores"])
    assert "the zero score, ±" in run.get_results(Reading)[0].text


def test_expected_range_contains_the_public_score(tmp_path):
    parameters, _, y = write_submission(tmp_path, 5, public_count=180)
    run = run_question("blend", private=0.7, **parameters)
    low, high = parse_expected_range(run)
    assert low <= compute_rmse(y[:180], get_predictions(run)[:180]) <= high


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        ({"scores": (0.8,)}, "scores", r"1 score given, but .* has 2 models \(m0, m1\)"),
        ({"scores": None}, "scores", "give the rMSE of each"),
        ({"scores": (0.2, 3.5)}, "scores", "No targets could give these scores"),
        ({"zero_score": None}, "zero_score", "all zeros"),
        ({"predictions": None}, "predictions", "require a file"),
    ],
)
def test_run_rejects_inconsistent_user_input(tmp_path, changes, field, message):
    with pytest.raises(InputError, match=message) as raised:
        run_question("blend", **write_submission(tmp_path, 2)[0] | changes)
    assert raised.value.parameter == field
