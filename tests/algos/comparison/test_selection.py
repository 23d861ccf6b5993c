import numpy as np
import pytest

from algos.comparison import runner
from algos.workers import Threads
from tests.support.comparisons import (
    make_coin_flip_columns,
    make_mixed_columns,
    run_comparison,
    write_columns,
)

SMALL_FORESTS = ["forest.n_estimators=1", "forest.max_depth=2,None", "forest.random_state=0,1,2"]


def test_expected_error_on_coin_flips_is_unbiased(tmp_path):
    table_errors, expected_errors = [], []
    for seed in range(60):
        path = write_columns(tmp_path / f"{seed}.csv", **make_coin_flip_columns(200, seed))
        _, selection = run_comparison(
            path, ["baseline", "forest"], SMALL_FORESTS, metric="error", workers=Threads(1)
        )
        table_errors.append(selection.samples[selection.best].get_mean("error"))
        expected_errors.append(selection.expected.get_mean("error"))
    assert np.mean(table_errors) < 0.46
    assert np.mean(expected_errors) == pytest.approx(0.5, abs=0.015)


def test_expected_error_on_a_test_file_of_coin_flips_is_unbiased_and_covered(tmp_path):
    train = write_columns(tmp_path / "train.csv", **make_coin_flip_columns(100, 1000))
    table_errors, expected_errors, intervals = [], [], []
    for seed in range(60):
        test = write_columns(tmp_path / f"{seed}.csv", **make_coin_flip_columns(200, seed))
        _, selection = run_comparison(
            train, ["forest"], SMALL_FORESTS, metric="error", workers=Threads(1), test=test
        )
        table_errors.append(selection.samples[selection.best].get_mean("error"))
        expected_errors.append(selection.expected.get_mean("error"))
        intervals.append(selection.samples[0].compute_interval("error"))
    assert np.mean(table_errors) < 0.47
    assert np.mean(expected_errors) == pytest.approx(0.5, abs=0.015)
    assert np.mean([low < 0.5 < high for low, high in intervals]) > 0.88
    assert np.diff(intervals).mean() == pytest.approx(2 * 2.09 * 0.5 / np.sqrt(200), rel=0.1)


def test_expected_score_of_a_clear_winner_is_its_own(tmp_path):
    path = write_columns(tmp_path / "t.csv", **make_mixed_columns())
    comparison, selection = run_comparison(path, ["baseline", "gradient-boosting"], repeats=2)
    assert (selection.order, selection.method) == ([1, 0], "folds")
    assert selection.expected.get_mean("log_loss") == pytest.approx(
        comparison.scores[1, :, 0].mean()
    )
    assert selection.expected.overlap == 0.25
    assert not np.array_equal(comparison.scores[1, :5], comparison.scores[1, 5:])


def test_tie_goes_to_the_simpler_model(tmp_path):
    path = write_columns(tmp_path / "t.csv", x=[1] * 40, y=["a", "a", "a", "b"] * 10)
    _, selection = run_comparison(path, metric="error")
    assert selection.order == [0, 1, 2, 3]
    assert selection.samples[1].compute_p_value(selection.samples[0], "error") == 1


def test_model_that_is_too_large_to_retain_is_refitted_identically(tmp_path, monkeypatch):
    path = write_columns(tmp_path / "t.csv", **make_mixed_columns())
    retained, _ = run_comparison(path, ["forest"], workers=Threads(1))
    monkeypatch.setattr(runner, "MAX_RETAINED_BYTES", 0)
    refitted, _ = run_comparison(path, ["forest"], workers=Threads(3))
    assert refitted.get_predictor(0, 4) is not refitted.get_predictor(0, 4)
    X = retained.data.plan.X
    np.testing.assert_array_equal(*(c.get_predictor(0, 4).predict(X) for c in (retained, refitted)))
