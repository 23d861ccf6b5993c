import numpy as np
import pytest

from algos.combination import SquaredLoss, combine, loop
from algos.combination.line_search import LineSearchResult
from algos.errors import InputError
from algos.trees import RegressionTreeLearner
from tests.support.datasets import read_expected
from tests.support.question_runs import (
    get_captions,
    get_failed_check_names,
    get_findings,
    patch_return_value,
    run_question,
    write_table,
)
from tui.results import Display, Grid, Reading, Table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def default_run():
    return run_question("combine")


def write_regression_table(directory, offset=0.0, scale=1.0):
    X = np.random.default_rng(0).normal(size=(60, 2))
    return write_table(directory, np.column_stack([X, offset + scale * X[:, 0]]).tolist())


def test_mse_table_equals_the_expected_file(default_run):
    table, expected_rows = default_run.results[Table, "mse"], read_expected("combination_mse.csv")
    assert list(table.columns) == list(expected_rows[0])
    for actual, expected_row in zip(table.rows, expected_rows, strict=True):
        expected = list(expected_row.values())
        assert [str(cell) for cell in actual[:2]] == expected[:2]
        assert actual[2:] == pytest.approx([float(cell) for cell in expected[2:]], rel=1e-6)
    assert not get_failed_check_names(default_run)


def test_default_run_has_four_grids_of_ten_panels(default_run):
    grids = default_run.get_results(Grid)
    assert len({grid.view for grid in grids}) == 4
    for grid in grids:
        assert [panel.title for panel in grid.panels] == [f"T = {t}" for t in range(5, 51, 5)]
        assert [layer.label for layer in grid.panels[0].layers] == ["data", "true curve", "model"]


def test_models_fit_the_low_frequency_range_only(default_run):
    *model_rows, baseline_row, _ = default_run.results[Table, "ranges"].rows
    assert all(row[1] > 0.95 * baseline_row[1] for row in model_rows)
    assert all(row[-1] < 0.6 * baseline_row[-1] for row in model_rows)


def test_step_caption_substitutes_the_rounds_values(default_run):
    captions = get_captions(default_run)
    assert len(captions) == 50
    assert "f ← f + 1·h" in captions[4]
    assert "to 0.04297 (fixed step: 0.1068)" in captions[4]


@pytest.mark.parametrize(
    "overrides",
    [
        {"rounds": 1, "depth": 1},
        {"rounds": 7, "rate": 2, "splits": "deciles"},
        {"rounds": 100, "depth": 12},
        {"learner": "line"},
        {"learner": "network", "rounds": 3},
    ],
    ids=str,
)
def test_checks_pass_on_extreme_parameters(overrides):
    run = run_question("combine", **overrides)
    assert not get_failed_check_names(run)
    assert "nan" not in "".join(get_captions(run))
    assert ("was 1." in get_findings(run)["steps"]) == (overrides.get("learner") != "network")


@pytest.mark.parametrize("learner", ["tree", "line"])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e-9), (0, 1e149)])
def test_numeric_target_is_cross_validated_without_the_sample(tmp_path, learner, offset, scale):
    path = write_regression_table(tmp_path, offset, scale)
    run = run_question("combine", path, learner=learner, folds=3)
    assert [item.name for item in run.get_results(Display)] == ["rmse_by_round", "rmse"]
    assert run.get_dataset_record()["task"] == "regression"
    assert "cut" not in run.get_results(Reading)[0].text
    assert next(iter(get_findings(run))) == "rmse"
    assert run.results[Table, "rmse"].rows[-1][2] < 0.4 * scale
    assert ("offset" in get_findings(run)) == bool(offset)
    assert not get_failed_check_names(run)


def test_text_target_is_regressed_as_an_indicator_of_its_largest_class(tmp_path):
    path = write_table(tmp_path, [(i / 7, "abbc"[i // 10]) for i in range(40)])
    run = run_question("combine", path, folds=2, rounds=2)
    assert "the indicator of b" in run.get_results(Reading)[0].text
    assert "mean gives 0.5." in get_findings(run)["other"]
    assert [table.name for table in run.get_results(Table)] == ["rmse"]


def test_fold_count_above_the_row_count_is_rejected(tmp_path):
    with pytest.raises(InputError) as error:
        run_question("combine", write_regression_table(tmp_path), folds=61)
    assert error.value.parameter == "folds"


def test_gradient_check_fails_on_incorrect_residuals(monkeypatch):
    patch_return_value(monkeypatch, SquaredLoss, "compute_negative_gradient", lambda r: 2 * r)
    assert {"gradient", "fall"} <= get_failed_check_names(run_question("combine", rounds=3))


def test_step_checks_fail_on_an_incorrect_step_size(monkeypatch):
    monkeypatch.setattr(loop, "find_step_size", lambda *_: LineSearchResult(0.99))
    assert get_failed_check_names(run_question("combine", rounds=3)) == {"minimiser", "step_is_one"}


def test_least_squares_check_fails_on_leaves_that_are_not_means(monkeypatch):
    fit = RegressionTreeLearner.fit
    monkeypatch.setattr(RegressionTreeLearner, "fit", lambda self, r: fit(self, 0.9 * r))
    failed_names = get_failed_check_names(run_question("combine", rounds=3))
    assert failed_names == {"least_squares", "step_is_one", "fall"}


def test_leakage_check_fails_if_the_line_search_uses_test_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "combine", lambda *arguments, train_mask: combine(*arguments))
    run = run_question("combine", write_regression_table(tmp_path), rounds=3)
    assert get_failed_check_names(run) == {"held_out"}
