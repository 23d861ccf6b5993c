import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from algos.comparison.data import FoldPlan
from algos.comparison.training import Trainer
from algos.errors import InputError
from algos.evaluation.scoring import RankingCurve, Targets
from algos.tables import Source
from tests.support.comparisons import make_coin_flip_columns, make_mixed_columns, write_columns
from tests.support.question_runs import (
    create_run,
    get_failed_check_names,
    get_findings,
    patch_return_value,
)
from tui.question import Context
from tui.results import Figure, Listing, Reading, Table

FAST = {"models": ("baseline", "forest"), "set": ("forest.n_estimators=10",)}


@pytest.fixture
def compare(tmp_path):
    def run_compare(columns=None, source=frozendict(), **overrides):
        path = write_columns(tmp_path / "t.csv", **(columns or make_mixed_columns()))
        run = replace(create_run("compare", **overrides), context=Context(Source(path, **source)))
        list(run.run())
        return run

    return run_compare


def get_columns(run, name):
    table = run.results[Table, name]
    return dict(zip(table.columns, map(np.array, zip(*table.rows, strict=True)), strict=True))


def test_classification_tables_agree_with_each_other_and_with_sklearn(compare):
    columns = make_mixed_columns()
    columns["y"][0] = ""
    run = compare(columns)
    assert not get_failed_check_names(run)
    scores, folds, rows = (get_columns(run, name) for name in ("scores", "folds", "predictions"))
    names = ["log_loss", "error", "balanced_error", "auc", "average_precision"]
    assert list(scores) == ["model", *names, "ci_low", "ci_high", "p_value"]
    assert list(folds) == ["model", "fold", *names]
    assert list(rows) == ["row", "fold", "actual", "predicted", "probability_no", "probability_yes"]
    assert rows["row"].tolist() == list(range(2, 301))
    np.testing.assert_array_equal(rows["actual"], columns["y"][1:])
    losses = folds["log_loss"].reshape(4, 5)
    assert scores["log_loss"] == pytest.approx(np.sort(losses.mean(axis=1)))
    for fold, loss in enumerate(losses[0], 1):
        mask = rows["fold"] == fold
        assert loss == pytest.approx(
            metrics.log_loss(rows["actual"][mask], rows["probability_yes"][mask])
        )
    margin = stats.t.ppf(0.975, 4) * losses[0].std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert scores["ci_high"][0] - scores["log_loss"][0] == pytest.approx(margin)
    statistic = stats.ttest_rel(losses[1], losses[0]).statistic / 1.5
    assert scores["p_value"][:2].tolist() == [None, pytest.approx(2 * stats.t.sf(statistic, 4))]
    confusion = [list(row[1:]) for row in run.results[Table, "confusion"].rows]
    assert confusion == metrics.confusion_matrix(rows["actual"], rows["predicted"]).tolist()
    assert get_columns(run, "importance")["column"].tolist() == ["size", "color", "noise"]
    assert "leak" not in get_findings(run) and "is clearly worse" in get_findings(run)["baseline"]
    figure_names = {
        "intervals",
        "roc",
        "precision-recall",
        "calibration",
        "learning",
        "importances",
    }
    assert {figure.name for figure in run.get_results(Figure)} == figure_names | {"dependence"}


def test_regression_ranks_by_the_metric_and_plots_the_chosen_column(compare):
    run = compare(make_mixed_columns(labels=()), metric="r2", dependence="COLOR")
    scores = get_columns(run, "scores")
    assert list(scores)[:4] == ["model", "rmse", "mae", "r2"] and not get_failed_check_names(run)
    assert scores["model"][-1] == "baseline" and (np.diff(scores["r2"]) < 0).all()
    assert run.results[Figure, "dependence"].x.categories == ("blue", "green", "red")
    (figure, table) = run.results[Table, "scores"].inspect(2, 0)
    assert figure.title.startswith("baseline") and {row[0] for row in table.rows} == {"baseline"}


def test_scores_stream_before_the_last_fit(tmp_path):
    run = create_run("compare", write_columns(tmp_path / "t.csv", **make_mixed_columns()), **FAST)
    first = next(result for result in run.run() if result.name == "scores")
    assert len(first.rows) == 1 and first.rows[0][-3:] == (None, None, None)


def test_leak_is_in_the_summary_and_the_findings(compare):
    columns = make_mixed_columns()
    run = compare({"refund": columns["y"] == "yes"} | columns, **FAST)
    assert "refund alone predicts y" in get_findings(run)["leak"]
    assert "likely leak: refund" in run.results[Listing, "summary"].text


def test_coin_flips_are_not_said_to_beat_the_baseline(compare):
    findings = get_findings(compare(make_coin_flip_columns(200, 1), metric="error", **FAST))
    assert "nested" in findings["selection"] and "is clearly worse" not in findings["baseline"]


def test_groups_stop_a_model_from_recognising_rows(compare):
    rng, groups = np.random.default_rng(0), np.arange(400) % 80
    x, y = rng.random(80)[groups] + rng.random(400) / 1e5, rng.integers(2, size=80)[groups]
    columns, options = {"x": x, "site": groups, "y": y}, FAST | {"metric": "error"}
    grouped = compare(columns, {"group": "site"}, **options)
    assert not get_failed_check_names(grouped) and get_columns(grouped, "scores")["error"][0] > 0.3
    assert get_columns(compare(columns, **options), "scores")["error"][0] < 0.1


def test_sorted_dates_give_folds_in_time_order(compare):
    columns = {"day": np.datetime64("2020-01-01") + np.arange(300)} | make_mixed_columns()
    run = compare(columns, dependence="day")
    rows = get_columns(run, "predictions")
    assert rows["row"][0] == 51 and (np.diff(rows["fold"]) >= 0).all()
    assert not get_failed_check_names(run) and "time order" in run.results[Reading, "reading"].text
    assert get_columns(run, "dependence")["day"][0].startswith("2020-")
    with pytest.raises(InputError, match="repeats would be equal"):
        compare(columns, repeats=2)


def test_weight_column_weights_the_scores_and_is_not_a_feature(compare):
    weights = np.arange(300) % 4
    run = compare(make_mixed_columns() | {"w": weights}, weight="w", **FAST)
    assert "w" not in get_columns(run, "importance")["column"] and not get_failed_check_names(run)
    rows = get_columns(run, "predictions")
    is_wrong, mask = rows["actual"] != rows["predicted"], rows["fold"] == 1
    expected = np.average(is_wrong[mask], weights=weights[mask])
    assert get_columns(run, "folds")["error"][0] == pytest.approx(expected)


def test_test_file_is_one_fold_with_an_interval(compare, tmp_path):
    columns = make_mixed_columns(200, seed=1)
    columns["color"][0], columns["y"][1:3] = "pink", ["", "n"]
    run = compare(test=write_columns(tmp_path / "test.csv", **dict(reversed(columns.items()))))
    scores, text = get_columns(run, "scores"), run.results[Reading, "reading"].text
    assert get_columns(run, "folds")["fold"].tolist() == [1] * 4 and not get_failed_check_names(run)
    assert scores["ci_low"][0] < scores["log_loss"][0] < scores["ci_high"][0] < 0.6
    assert get_columns(run, "predictions")["row"][:2].tolist() == [1, 4]
    assert "color (1)" in text and "1 row with a class that the training table lacks" in text


def test_test_file_of_one_row_gets_a_score_without_an_interval(compare, tmp_path):
    test = write_columns(tmp_path / "test.csv", size=[3], color=["red"], noise=[0.5], y=["yes"])
    run = compare(test=test, **FAST)
    assert re.match(r"forest.* log loss 0\.0\d+ \(no interval\)", get_findings(run)["headline"])
    assert get_columns(run, "scores")["ci_low"].tolist() == [None, None]


def test_fold_file_names_the_folds(compare, tmp_path):
    (tmp_path / "folds.txt").write_text("7\n9\n" * 150)
    run = compare(fold_file=tmp_path / "folds.txt", **FAST)
    assert get_columns(run, "predictions")["fold"].tolist() == [7, 9] * 150


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("y", "overrides", "expected"),
    [
        (["a"] * 29 + ["b"], {}, "undefined"),
        (["a", "b"] * 14 + ["c", "d"], {}, "rare"),
        (["a", "b"] * 15, {"folds": 30}, "undefined"),
        (np.arange(30) ** 0.5, {"folds": 30}, "pooled"),
        (np.arange(30) * 1e148, {}, "pooled"),
        (["a", "b"], {"folds": 2}, "rare"),
    ],
    ids=["one positive", "rare classes", "leave one out", "regression", "huge", "two rows"],
)
def test_degenerate_table_gets_a_result_and_a_caveat(compare, y, overrides, expected):
    run = compare({"x": np.random.default_rng(0).random(len(y)), "y": y}, **overrides)
    assert expected in get_findings(run) and not get_failed_check_names(run)
    assert not re.search(r"\b(nan|inf)\b", " ".join(get_findings(run).values()))


@pytest.mark.parametrize(
    ("source", "overrides", "expected"),
    [
        ({}, {"metric": "rmse"}, "rmse does not apply to y, a classification"),
        ({}, {"metric": "auc", "folds": 300}, "auc is defined in 0 of 300 folds"),
        ({}, {"folds": 301}, "from 2 to the number of rows"),
        ({}, {"repeats": 201}, "1,005 folds in all exceed"),
        ({}, {"weight": "absent"}, 'no column "absent"'),
        ({}, {"weight": "color"}, "holds text"),
        ({}, {"weight": "size"}, "is negative in data row"),
        ({"target": "y"}, {"weight": "y"}, "cannot also be the weight"),
        ({}, {"dependence": "y"}, "y is not a feature"),
        ({}, {"positive": "maybe"}, "not one of the classes: no, yes"),
        ({"group": "one"}, {}, "must have at least 2 values"),
        ({"target": "one"}, {}, "only one class"),
        ({"group": "color"}, {"fold_file": "f"}, "cannot be used with `group`"),
    ],
)
def test_invalid_input_names_its_cause(compare, source, overrides, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        compare({"one": [1] * 300} | make_mixed_columns(), source, **overrides)


def test_checks_fail_if_folds_train_on_their_test_rows(compare, monkeypatch):
    patch_return_value(
        monkeypatch, FoldPlan, "make_fold", lambda f: f._replace(train_mask=f.train_mask | True)
    )
    assert "folds" in get_failed_check_names(compare(**FAST))


def test_checks_fail_if_fits_read_held_out_targets_or_metrics_are_wrong(compare, monkeypatch):
    fit = Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda self, c, mask, *_: fit(self, c, mask | True))
    monkeypatch.setattr(RankingCurve, "auc", 0.7)
    patch_return_value(monkeypatch, Targets, "compute_loss", lambda loss: 1.01 * loss)
    assert get_failed_check_names(compare(**FAST)) == {"isolation", "loss", "auc"}
