import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor

from algos.combination import (
    ADAPTIVE,
    LEARNERS,
    Combination,
    CombinationSpec,
    LogisticLoss,
    SquaredLoss,
    StepRule,
    combine,
    prepare_learner,
)
from algos.combination.doppler import doppler_sample
from algos.errors import InputError
from algos.evaluation.cross_validation import Experiment, cross_validate
from algos.evaluation.folds import encode_fold_ids
from algos.evaluation.metrics import MEAN_SQUARED_ERROR, SIGN_ERROR_RATE
from algos.limits import MAX_MAGNITUDE
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.workers import Threads

SMALL_X, SMALL_Y = np.array([[5.0, 0], [5, 1], [5, 2], [5, 3]]), np.array([-1.0, -1, 1, 1])


def make_edge_case_table(loss, row_count=90):
    """Return missing values, extreme scales, a large offset, a constant and an empty feature."""
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(row_count, 3))
    y = Z @ [3, 2, 1] + rng.normal(0, 0.1, row_count)
    scaled = Z * [1e-9, 1e140, 1] + [0, 0, 1e9]
    X = np.column_stack([scaled, np.ones(row_count), np.full(row_count, np.nan)])
    X[::11, 1] = np.nan
    return X, np.sign(y) if isinstance(loss, LogisticLoss) else y


def run_rounds(X, y, loss, kind, round_count, rule=ADAPTIVE):
    return list(combine(y, loss, prepare_learner(X, kind)(None), round_count, rule))


def test_doppler_sample_starts_at_the_sheets_first_point():
    x, y = doppler_sample()
    assert (x[0], y[0]) == pytest.approx((0.6964691855978616, 0.5583202212718947), rel=1e-14)


def test_combine_with_a_fixed_step_matches_sklearn():
    x, y = doppler_sample()
    X, X_test = x[:, None], np.linspace(0, 1, 50)[:, None]
    model = Combination.of(run_rounds(X, y, SquaredLoss(), "tree", 20, StepRule(0.3)))
    reference = GradientBoostingRegressor(
        n_estimators=20, learning_rate=0.3, max_depth=2, init="zero"
    )
    assert model.predict(X_test) == pytest.approx(reference.fit(X, y).predict(X_test))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("loss", [SquaredLoss(), LogisticLoss()])
def test_combine_decreases_the_loss_on_edge_case_features(kind, loss):
    X, y = make_edge_case_table(loss)
    rounds = run_rounds(X, y, loss, kind, 6)
    staged = [round_.f for round_ in rounds]
    totals = [loss.compute_loss(y, f).sum() for f in (rounds[0].previous_f, *staged)]
    assert np.all(np.diff(totals) <= 0)
    assert totals[-1] < totals[0] / 3
    model = pickle.loads(pickle.dumps(Combination.of(rounds)))
    assert np.allclose(list(model.iter_staged_predictions(X)), staged)
    assert model.predict(X, 2) == pytest.approx(staged[1])


@pytest.mark.parametrize("kind", LEARNERS)
def test_adaptive_step_is_one_only_for_least_squares_learners(kind):
    X, y = make_edge_case_table(SquaredLoss())
    alphas = [round_.alpha for round_ in run_rounds(X, y, SquaredLoss(), kind, 4)]
    assert (alphas == pytest.approx([1] * 4, abs=1e-6)) == (kind != "network")


def test_linear_learner_selects_the_best_feature_and_converges_to_least_squares():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 3)) * [100, 1, 0.01]
    y = 5 + X @ [0.001, 1, 300] + rng.normal(size=60)
    first, *_, last = run_rounds(X, y, SquaredLoss(), "line", 100)
    assert first.h == pytest.approx(np.polyval(np.polyfit(X[:, 2], y, 1), X[:, 2]))
    design = np.column_stack([np.ones(60), X])
    assert last.f == pytest.approx(design @ np.linalg.lstsq(design, y)[0])
    assert last.alpha == 0  # not a quotient of two rounding errors


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["tree", "line"])
def test_combine_keeps_scores_bounded_on_separable_data(kind):
    rounds = run_rounds(SMALL_X, SMALL_Y, LogisticLoss(), kind, 300)
    assert all(round_.alpha <= 1e6 for round_ in rounds)
    assert np.abs(rounds[-1].f).max() < 200
    assert np.array_equal(np.sign(rounds[-1].f), SMALL_Y)


def test_combine_accepts_a_custom_learner_whose_model_takes_a_vector():
    class SlopeLearner:
        def fit(self, targets):
            slope = x @ targets / (x @ x)
            return SimpleNamespace(predict=lambda x: slope * x), slope * x

    x = np.arange(4.0)
    model = Combination.of(combine([0, 2, 4, 6], SquaredLoss(), SlopeLearner(), 1))
    assert model.predict(np.array([10.0])).tolist() == [20]


def test_combine_accepts_the_intercept_of_targets_at_the_magnitude_limit():
    for row_count in range(2, 30):
        y = np.full(row_count, MAX_MAGNITUDE)
        learner = prepare_learner(np.ones((row_count, 1)), "line")(None)
        (round_,) = combine(y, SquaredLoss(), learner, 1, intercept=SquaredLoss().fit_intercept(y))
        assert round_.f == pytest.approx(y)


def test_combine_stops_when_cancelled():
    rounds = combine(SMALL_Y, SquaredLoss(), prepare_learner(SMALL_X)(None), 10)
    with cancellation_scope(token := CancellationToken()):
        next(rounds)
        token.set()
        with pytest.raises(Cancelled):
            next(rounds)


@pytest.mark.parametrize("kind", ["tree", "line"])
@pytest.mark.parametrize(
    ("loss", "metric", "compute_errors"),
    [
        (SquaredLoss(), MEAN_SQUARED_ERROR, lambda y, f: (y - f) ** 2),
        (LogisticLoss(), SIGN_ERROR_RATE, lambda y, f: np.where(f > 0, 1, -1) != y),
    ],
)
def test_combination_spec_equals_a_separate_fit_of_each_fold(kind, loss, metric, compute_errors):
    X, y = make_edge_case_table(loss)
    X[:, 1] /= 1e140
    folds, rules = encode_fold_ids(np.arange(len(y)) % 3, len(y)), (ADAPTIVE, StepRule(0.5))
    specs = [CombinationSpec(loss, prepare_learner(X, kind), 4, rule) for rule in rules]
    experiments = pickle.loads(pickle.dumps([Experiment(spec, y, folds) for spec in specs]))
    updates = list(cross_validate(experiments, metric, Threads(2)))
    assert len(updates) == 6
    for rule, result in zip(rules, updates[-1].results, strict=True):
        for fold_index in range(3):
            mask = folds.indices != fold_index
            model = Combination.of(run_rounds(X[mask], y[mask], loss, kind, 4, rule))
            errors = np.array([compute_errors(y, f) for f in model.iter_staged_predictions(X)])
            assert result.train[fold_index] == pytest.approx(errors[:, mask].mean(axis=1))
            assert result.test[fold_index] == pytest.approx(errors[:, ~mask].mean(axis=1))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"y": None}, "y must be an array"),
        ({"y": ["a"] * 4}, "real numbers"),
        ({"y": SMALL_Y[:, None]}, r"shape \(4,\)"),
        ({"y": [0, 1, 2, np.nan]}, "missing"),
        ({"y": [0, 1, 2, 1e200]}, "beyond the limit"),
        ({"y": [0, 0, 1, 1], "loss": LogisticLoss()}, "−1 or 1 for LogisticLoss; got 0"),
        ({"loss": SquaredLoss}, "loss must be"),
        ({"learner": "tree"}, "learner must have a fit method"),
        ({"rounds": -1}, "rounds must be an integer"),
        ({"rounds": 2.5}, "rounds must be an integer"),
        ({"rule": 0.1}, "rule must be a StepRule"),
        ({"intercept": np.nan}, "intercept must be"),
        ({"train_mask": [True]}, "training mask"),
    ],
)
def test_combine_rejects_invalid_arguments_before_the_first_round(overrides, message):
    learner = prepare_learner(SMALL_X, "line")(None)
    arguments = {"y": SMALL_Y, "loss": SquaredLoss(), "learner": learner, "rounds": 2}
    with pytest.raises(InputError, match=message):
        combine(**arguments | overrides)


@pytest.mark.parametrize("returned", [None, (None, np.zeros(3)), (None, np.zeros((4, 1)))])
def test_combine_rejects_an_invalid_return_value_of_the_learner(returned):
    learner = SimpleNamespace(fit=lambda targets: returned)
    with pytest.raises(InputError, match=r"learner\.fit must return"):
        next(combine(SMALL_Y, SquaredLoss(), learner, 1))


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize(
    "overrides",
    [
        {"table": SMALL_Y},
        {"table": [["a"]]},
        {"table": np.empty((0, 2))},
        {"table": [[np.inf]]},
        {"kind": "forest"},
        {"depth": 0},
        {"splits": "all"},
        {"seed": -1},
    ],
)
def test_prepare_learner_rejects_invalid_arguments(kind, overrides):
    (name,) = overrides
    with pytest.raises(InputError, match="^X " if name == "table" else f"^{name} "):
        prepare_learner(**{"table": SMALL_X, "kind": kind} | overrides)


@pytest.mark.parametrize("kind", LEARNERS)
def test_learner_rejects_masks_targets_and_features_of_the_wrong_shape(kind):
    create_learner = prepare_learner(SMALL_X, kind)
    for mask in ([True] * 3, [False] * 4):
        with pytest.raises(InputError, match="training mask"):
            create_learner(mask)
    with pytest.raises(InputError, match=r"shape \(4,\)"):
        next(combine(SMALL_Y[:3], SquaredLoss(), create_learner(None), 1))
    model = Combination.of(combine(SMALL_Y, SquaredLoss(), create_learner(None), 1))
    for X in (None, SMALL_X[0], SMALL_X[:, :1]):
        with pytest.raises(InputError, match=r"^X "):
            model.predict(X)


@pytest.mark.parametrize("arguments", [(0,), (-1,), (np.nan,), ("0.1",), (1, "yes")], ids=str)
def test_step_rule_rejects_invalid_arguments(arguments):
    with pytest.raises(InputError, match=r"^(rate|adaptive) must"):
        StepRule(*arguments)


@pytest.mark.parametrize("rounds", [None, 3, [1, 2]])
def test_combination_rejects_anything_but_rounds(rounds):
    with pytest.raises(InputError, match="rounds from combine"):
        Combination.of(rounds)


def test_network_learner_alone_requires_sklearn():
    script = """
import sys
sys.modules["sklearn"] = None
from algos.combination import prepare_learner
prepare_learner([[0], [1]], "line")(None)
prepare_learner([[0], [1]], "network")(None)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "InputError: the network learner requires scikit-learn" in process.stderr
