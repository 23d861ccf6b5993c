"""The defaults for groups, duplicates, time order and tasks, in commands and in Python."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from algos import cross_validate_adaboost, cross_validate_forest, myABoost, myRForest
from algos.errors import InputError
from algos.evaluation.folds import format_fold_file, make_dataset_folds
from algos.tables import Source, load_dataset
from tests.support.question_runs import create_run, patch_return_value
from tui.commands import report
from tui.question import Context
from tui.questions.shared import sweep

DEEP_TREES = "--depth 12 --splits exact -k 5"
CLASSIFIERS = ["adaboost -B 3", "forest -M 1 --trees 15", "logistic -T 3"]
# 150 subjects with 4 rows each. A label is a coin flip, so only a leak can predict it.
SUBJECTS = np.repeat(np.arange(150), 4)
LABELS = np.random.default_rng(0).integers(0, 2, 150)[SUBJECTS]
POSITIONS = np.random.default_rng(1).normal(size=(150, 2))[SUBJECTS]
NOISY_POSITIONS = POSITIONS + np.random.default_rng(2).normal(0, 1e-4, POSITIONS.shape)
DUPLICATES = POSITIONS[::2], LABELS[::2]


def write_columns(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    Path("table.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def write_subjects():
    write_columns(subject_id=SUBJECTS, a=NOISY_POSITIONS[:, 0], b=NOISY_POSITIONS[:, 1], y=LABELS)


def write_duplicates():
    X, y = DUPLICATES
    write_columns(a=X[:, 0], b=X[:, 1], y=y)


def write_random_walk():
    y = np.random.default_rng(0).normal(size=400).cumsum()
    write_columns(date=np.datetime64("2020-01-01") + np.arange(400), y=y)


def get_test_error(document):
    rows = next(table["rows"] for table in document["tables"] if table["name"] == "errors")
    return rows[0 if document["question"] == "logistic" else -3][-1]


@pytest.fixture
def run_json(run_cli):
    def run(arguments):
        status, stdout, stderr = run_cli(f"{arguments} table.csv --format json")
        assert status == 0, stderr
        return json.loads(stdout)

    return run


@pytest.mark.parametrize("question", CLASSIFIERS)
@pytest.mark.parametrize("write_file", [write_subjects, write_duplicates])
def test_questions_keep_related_rows_in_one_fold(run_json, question, write_file):
    write_file()
    assert get_test_error(run_json(f"{question} {DEEP_TREES}")) == pytest.approx(0.5, abs=0.1)
    assert get_test_error(run_json(f"{question} {DEEP_TREES} --group none")) < 0.25


@pytest.mark.parametrize("write_file", [write_subjects, write_duplicates])
@pytest.mark.parametrize(
    ("function", "question"), [(myABoost, "adaboost -B 2"), (myRForest, "forest -M 2")]
)
def test_coursework_functions_use_the_folds_of_commands(run_json, write_file, function, question):
    write_file()
    expected = run_json(f"{question} -k 3")["tables"][0]["rows"]
    assert [list(row) for row in function("table.csv", 2, 3)[0].make_table_rows()] == expected


@pytest.mark.parametrize("function", [cross_validate_adaboost, cross_validate_forest])
def test_array_functions_keep_related_rows_in_one_fold(function):
    def get_error(X, y, **options):
        return function(X, y, 2, 5, depth=12, splits="exact", **options).test.mean()

    assert get_error(*DUPLICATES) == pytest.approx(0.5, abs=0.1)
    assert get_error(NOISY_POSITIONS, LABELS, groups=SUBJECTS) == pytest.approx(0.5, abs=0.1)
    assert get_error(NOISY_POSITIONS, LABELS) < 0.25
    with pytest.raises(InputError, match="number of groups, 150; got 151"):
        function(NOISY_POSITIONS, LABELS, 1, 151, groups=SUBJECTS)


def test_leave_one_out_leaves_out_each_distinct_row(run_json):
    write_duplicates()
    assert "for only 150 folds, not 300" in run_json("adaboost -B 1 -k 300")["findings"][-1]
    assert myABoost("table.csv", 1, 300)[0].test.shape == (150, 1)
    assert cross_validate_adaboost(*DUPLICATES, 1, 300).test.shape == (150, 1)


def test_folds_check_fails_on_a_divided_group(run_cli, monkeypatch):
    write_subjects()
    patch_return_value(
        monkeypatch,
        sweep,
        "make_dataset_folds",
        lambda f: replace(f, indices=np.roll(f.indices, 1)),
    )
    status, _, stderr = run_cli("adaboost table.csv -B 1 --table errors")
    assert status == 1
    assert "fails: Every row is tested exactly once, and the rows of a group share" in stderr


def test_fold_file_overrides_groups_and_reproduces_them(run_json):
    write_subjects()
    command = f"adaboost -B 3 {DEEP_TREES}"
    expected = run_json(f"{command} --save saved")["tables"]
    assert (
        run_json(f"{command} --seed 1 --fold-file saved/adaboost-folds.txt")["tables"] == expected
    )
    Path("folds.txt").write_text("1\n2\n3\n4\n" * 150)
    document = run_json(f"{command} --fold-file folds.txt")
    assert get_test_error(document) < 0.25
    assert "--fold-file overrides the grouping" in document["findings"][-1]


def test_adaboost_accepts_a_time_ordered_fold_file(run_json):
    write_random_walk()
    dataset = load_dataset(Source("table.csv"))
    folds = make_dataset_folds(dataset, None, 3, use_time=True)
    Path("folds.txt").write_text(format_fold_file(folds, dataset))
    claims = [check["claim"] for check in run_json("adaboost -B 1 --fold-file folds.txt")["checks"]]
    assert "No fold trains on a row that it tests." in claims


def test_combine_follows_time_order_by_default(run_json):
    write_random_walk()
    ordered, shuffled = (run_json(f"combine --depth 6 {flags}") for flags in ("", "--time none"))
    assert "in time order" in ordered["findings"][0]
    assert "by date" in ordered["findings"][-1]
    assert "time order" not in shuffled["findings"][0]
    assert ordered["tables"][0]["rows"][-1][2] > 2 * shuffled["tables"][0]["rows"][-1][2]


def test_command_pins_the_target_if_the_question_has_no_time_option(run_cli):
    write_columns(x=NOISY_POSITIONS[:, 0], y=LABELS, t=SUBJECTS)
    run = replace(create_run("bound", rounds=1), context=Context(Source("table.csv", time="t")))
    list(run.run())
    assert run.command == "stumpwork bound table.csv --target y -T 1"


def test_headline_says_whether_the_minimum_beats_the_baseline(run_json):
    x = NOISY_POSITIONS[:, 0]
    write_columns(x=x, y=(np.arange(600) % 40 == 0).astype(int))
    headline = run_json("adaboost -B 1,2 -k 5 --depth 1")["findings"][0]
    assert headline == "Lowest test error 0.025, a minimum over B, does not beat the baseline."
    write_columns(x=x + np.sign(x), y=(x > 0).astype(int))
    headline = run_json("adaboost -B 1,2 -k 5 --splits exact")["findings"][0]
    assert headline == "Lowest test error 0.000 (table, B = 1), a minimum over B."


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_comparison_names_features_below_the_resolution_of_sklearn(run_json, scale):
    write_columns(tiny=scale * NOISY_POSITIONS[:, 0], other=NOISY_POSITIONS[:, 1], y=LABELS)
    text = " ".join(run_json("adaboost -B 1 -k 2 --splits exact --compare")["findings"])
    assert ("values of tiny, because it converts them to float32" in text) == (scale != 1)


@pytest.mark.parametrize(
    ("question", "task", "classes"),
    [
        ("adaboost -B 1", "classification", ["0", "1", "2"]),
        ("forest -M 1 --trees 1", "classification", ["0", "1", "2"]),
        ("bound -T 1", "classification", ["not 1", "1"]),
        ("logistic -T 1", "classification", ["not 1", "1"]),
        ("combine -T 1", "regression", None),
        ("adaboost -B 1 --target x", "percentile-cuts", None),
    ],
)
def test_json_records_the_task_as_the_question_uses_it(run_json, question, task, classes):
    write_columns(id=range(40), x=NOISY_POSITIONS[:40, 0], y=[0, 1, 1, 2] * 10)
    document = run_json(question)
    record = document["dataset"]
    assert (record["row_count"], record["task"], record["classes"]) == (40, task, classes)
    assert tuple(record["columns"][0].values()) == ("id", "numeric", "excluded", "identifier")
    assert ("1 against the rest" in document["findings"][-1]) == (classes == ["not 1", "1"])


@pytest.mark.parametrize("question", ["adaboost", "forest", "bound", "logistic", "combine"])
def test_unsupported_task_names_a_question_that_supports_it(run_cli, question):
    task, expected = (
        ("classification", "logistic") if question == "combine" else ("regression", "combine")
    )
    status, _, stderr = run_cli(f"{question} --task {task}")
    assert status == 2
    assert f"not --task {task}. Use compare" in stderr
    assert expected in stderr


def test_report_omits_questions_that_cannot_do_the_task(run_cli, monkeypatch):
    names = set()

    def record_names(runs, *_):
        names.update(run.entry.name for run in runs)
        yield from ()

    monkeypatch.setattr(report, "write_report", record_names)
    assert run_cli("report --task regression")[0] == 0
    assert names & {"adaboost", "logistic", "combine", "newton"} == {"combine", "newton"}
