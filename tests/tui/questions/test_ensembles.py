"""The AdaBoost and forest questions: their tables, findings, cell details and checks."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from algos import cross_validate_adaboost, cross_validate_forest
from algos.adaboost import AdaBoostSpec
from algos.errors import InputError
from algos.evaluation.metrics import MeanLoss
from algos.trees import Tree
from algos.workers import Threads
from tests.support.datasets import EXPECTED_DIRECTORY, load_boston, read_expected
from tests.support.question_runs import (
    PERFECT,
    XOR,
    create_run,
    get_captions,
    get_failed_check_names,
    get_findings,
    patch_return_value,
    run_question,
    write_table,
)
from tui.questions import forest as forest_question
from tui.questions.shared import sweep
from tui.results import Attachment, Figure, Listing, Table, Timing

SMALL_SWEEPS = {"adaboost": {"rounds": (2, 6)}, "forest": {"features": (2, 6)}}


@pytest.fixture(params=SMALL_SWEEPS)
def name(request):
    return request.param


def run_small_sweep(name, **overrides):
    return run_question(name, **SMALL_SWEEPS[name] | {"folds": 3} | overrides)


def run_xor_stumps(directory, **overrides):
    """Run AdaBoost on two folds whose training rows no stump classifies better than chance."""
    (fold_file := directory / "folds.txt").write_text("1\n" * 4 + "2\n" * 4)
    path = write_table(directory, XOR)
    return run_question("adaboost", path, depth=1, fold_file=fold_file, **overrides)


def test_adaboost_tables_and_trace_equal_the_expected_files():
    run = run_question("adaboost", fold_file=EXPECTED_DIRECTORY / "folds.txt", trace=True)
    assert not get_failed_check_names(run)
    for cut in (50, 75):
        table, expected = run.results[Table, f"errors{cut}"], read_expected(f"adaboost{cut}.csv")
        assert list(table.columns) == list(expected[0])
        cells = np.array([list(row.values())[2:] for row in expected], float)
        summary = [f(cells[start::2], axis=0) for f in (np.mean, np.std) for start in (0, 1)]
        np.testing.assert_allclose([row[2:] for row in table.rows], [*cells, *summary], atol=1e-9)
        trees = [row[-1] for row in run.results[Table, f"rounds{cut}"].rows]
        assert trees == [row["tree"] for row in read_expected(f"adaboost{cut}_rounds.csv")]
        minimum = f"{summary[1].min():.3f} (Boston{cut}, B = {5 + 5 * summary[1].argmin()})"
        assert minimum in get_findings(run)["lowest"]


def test_error_table_equals_that_of_the_python_function(name):
    function = cross_validate_adaboost if name == "adaboost" else cross_validate_forest
    expected = function(*load_boston(75), [2, 6], 3, seed=4).make_table_rows()
    assert run_small_sweep(name, seed=4).results[Table, "errors75"].rows == expected


def test_saved_fold_file_reproduces_the_error_table(name, tmp_path):
    first_run = run_small_sweep(name)
    (path := tmp_path / "folds.txt").write_text(first_run.results[Attachment, "folds75.txt"].text)
    second_run = run_small_sweep(name, folds=10, fold_file=path)
    assert second_run.results[Table, "errors75"].rows == first_run.results[Table, "errors75"].rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n", "2 fold numbers, but table.csv has 4 data rows"),
        ("1\n2\n1.5\n2\n", "row 3 has 1.5"),
        ("1\n2\nNA\n2\n", "row 3"),
        ("1,5\t7\n" * 4, "2 columns"),
        ("3\n" * 4, "same fold"),
    ],
)
def test_invalid_fold_file_is_rejected(text, message, tmp_path):
    (path := tmp_path / "folds.txt").write_text(text)
    with pytest.raises(InputError, match=message) as error:
        run_question("adaboost", write_table(tmp_path, PERFECT), fold_file=path)
    assert error.value.parameter == "fold_file"


def test_unknown_trace_fold_is_rejected():
    with pytest.raises(InputError, match="no fold 4; the folds are 1, 2, 3") as error:
        run_small_sweep("adaboost", trace_fold=4)
    assert error.value.parameter == "trace_fold"


def test_cell_details_describe_the_model_that_was_scored(name):
    table = run_small_sweep(name).results[Table, "errors50"]
    for row, column in [(2, 2), (5, 3)]:
        displays = {(type(item), item.name): item for item in table.inspect(row, column)}
        counts = np.array([cells[1:] for cells in displays[Table, "confusion"].rows])
        assert 1 - np.trace(counts) / counts.sum() == pytest.approx(table.rows[row][column])
        assert sum(value for _, value in displays[Table, "importances"].rows) == pytest.approx(1)
        tree_count = int(table.columns[column]) if name == "adaboost" else 100
        assert displays[Listing, "trees"].text.count("Tree ") == tree_count
    assert table.inspect(6, 2) is None


def test_comparison_adds_a_curve_and_a_timing(name, tmp_path):
    rows = [(i % 7, "NA" if i % 5 == 0 else i, "abc"[i // 10]) for i in range(30)]
    overrides = {"adaboost": {"rounds": (1, 3)}, "forest": {"trees": 5}}[name]
    run = run_question(name, write_table(tmp_path, rows), **overrides, folds=3, compare=True)
    assert not get_failed_check_names(run)
    *_, reference_line = run.results[Figure, "curves"].layers
    assert reference_line.label == "scikit-learn test"
    assert 0 <= reference_line.y.min() <= reference_line.y.max() < 2 / 3
    assert "deciles" in get_findings(run)["compare"]
    assert "scikit-learn" in run.get_results(Timing)[0].text


def test_comparison_repeats_the_last_error_after_sklearn_stops_early(tmp_path):
    path = write_table(tmp_path, [(0, "a"), (1, "b")] * 6)
    run = run_question("adaboost", path, rounds=(2, 5, 9), folds=2, compare=True)
    assert run.results[Figure, "curves"].layers[-1].y.tolist() == [0, 0, 0]


def test_comparison_reports_an_sklearn_error_as_a_finding(tmp_path):
    finding = get_findings(run_xor_stumps(tmp_path, compare=True))["compare"]
    assert finding.startswith("scikit-learn could not fit this table")


def test_comparison_propagates_an_error_of_the_workers(name, monkeypatch):
    def raise_input_error(*_):
        raise InputError("lost the scheduler")

    results = create_run(name, **SMALL_SWEEPS[name], folds=2, compare=True).run()
    next(result for result in results if getattr(result, "text", "") == "starting scikit-learn")
    monkeypatch.setattr(Threads, "completed", raise_input_error)
    with pytest.raises(InputError, match="lost the scheduler"):
        list(results)


def test_comparison_alone_requires_sklearn():
    script = """
import sys
sys.modules["sklearn"] = None
from tests.support.question_runs import run_question
run_question("adaboost", rounds=(1,), folds=2)
run_question("adaboost", rounds=(1,), folds=2, compare=True)
"""
    root = EXPECTED_DIRECTORY.parents[1]
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=root)
    assert b"InputError: `compare` requires scikit-learn" in process.stderr


def test_findings_report_a_perfect_tree_and_rare_classes(tmp_path):
    run = run_question("adaboost", write_table(tmp_path, PERFECT), folds=3)
    assert "3 of 3 folds stopped after round 1" in get_findings(run)["perfect"]
    assert "(a, b)" in get_findings(run)["rare"]
    assert "decides alone" in get_captions(run)[-1]


def test_findings_report_a_tree_no_better_than_chance(tmp_path):
    run = run_xor_stumps(tmp_path)
    assert "no tree did better than chance" in get_findings(run)["chance"]
    assert not get_failed_check_names(run)


def test_step_caption_substitutes_the_rounds_values():
    expected = read_expected("adaboost50_rounds.csv")[0]
    caption = get_captions(run_small_sweep("adaboost"))[0]
    assert f"ε = {float(expected['error']):.4g}" in caption
    assert f"= {float(expected['alpha']):.4f}" in caption


@pytest.mark.parametrize("feature_count", [1, 20, 21, 60, 5000])
def test_default_stages_increase_from_one_to_the_feature_count(feature_count):
    stages = forest_question.get_default_stages(feature_count)
    assert (stages[0], stages[-1]) == (1, feature_count)
    assert len(stages) == (feature_count if feature_count <= 20 else 13)
    assert all(np.diff(stages) > 0)


def test_folds_check_fails_on_unstratified_folds(name, monkeypatch):
    def make_contiguous(folds):
        return replace(folds, indices=np.sort(folds.indices))

    patch_return_value(monkeypatch, sweep, "make_dataset_folds", make_contiguous)
    assert get_failed_check_names(run_small_sweep(name)) == {"folds"}


def test_cell_check_fails_on_an_incorrect_error_rate(name, monkeypatch):
    patch_return_value(monkeypatch, MeanLoss, "__call__", lambda rates: np.add(rates, 1e-3))
    assert get_failed_check_names(run_small_sweep(name)) == {"cell"}


@pytest.mark.parametrize(("field", "offset"), [("gain", 1e-5), ("threshold", 1e-10)])
def test_split_check_fails_on_an_incorrect_root(field, offset, monkeypatch):
    def perturb_roots(model):
        trees = [Tree(tree.nodes.copy()) for tree in model.trees]
        for tree in trees:
            tree.nodes[field][0] += offset
        return replace(model, trees=trees)

    patch_return_value(monkeypatch, AdaBoostSpec, "fit", perturb_roots)
    assert get_failed_check_names(run_small_sweep("adaboost")) == {"split"}


def test_weight_checks_fail_on_incorrect_alphas(monkeypatch):
    patch_return_value(
        monkeypatch, AdaBoostSpec, "fit", lambda model: replace(model, alphas=model.alphas * 1.001)
    )
    assert get_failed_check_names(run_small_sweep("adaboost")) == {"weights", "chance", "split"}


def test_bootstrap_check_fails_without_resampling(monkeypatch):
    grow_forest = forest_question.grow_forest

    def grow_and_reset_counts(state, *arguments):
        result = grow_forest(state, *arguments)
        state.grower.criterion.samples.counts[state.train_rows] = 1
        return result

    monkeypatch.setattr(forest_question, "grow_forest", grow_and_reset_counts)
    assert "bootstrap" in get_failed_check_names(run_small_sweep("forest"))


def test_target_without_a_valid_cut_is_rejected_only_for_classification(tmp_path):
    path = write_table(tmp_path, [(i * 7 % 100, max(0, i - 84)) for i in range(100)])
    with pytest.raises(InputError, match="`cuts=86`"):
        run_question("adaboost", path)
    assert "Lowest test RMSE" in get_findings(run_question("combine", path, rounds=5))["rmse"]
