import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import algos
from tests.support.comparisons import make_mixed_columns, read_columns, write_columns

FIT = "fit t.csv -o m.model --model forest --set forest.n_estimators=10"


@pytest.fixture
def columns(run_cli):
    columns = make_mixed_columns(labels=("01", "=1+1", 'a,"b"'))
    write_columns(Path("t.csv"), **columns)
    assert run_cli(FIT)[0] == 0
    return columns


def test_fit_saves_the_winner_with_a_command_that_reproduces_it(run_cli):
    write_columns(Path("t.csv"), **make_mixed_columns())
    options = "--set forest.max_depth=1,5 --set 'forest.n_estimators=5, 9' --format json"
    status, stdout, stderr = run_cli(f"fit t.csv -o m.model {options}")
    document, model = json.loads(stdout), algos.load_model("m.model")
    (scores,) = document["tables"]
    assert (status, len(scores["rows"]), model.name) == (0, 7, scores["rows"][0][0])
    assert f"log loss {model.scores['log_loss']:.3f}" in document["findings"][0]
    assert document["dataset"]["classes"] == ["no", "yes"] and "m.model" in stderr
    expected = Path("m.model").read_bytes()
    Path("m.model").unlink()
    assert run_cli(shlex.join([*shlex.split(model.command)[1:], "--jobs", "1"]))[0] == 0
    assert Path("m.model").read_bytes() == expected


def test_predict_matches_columns_by_name_and_copies_ids_as_typed(run_cli, columns):
    model, ids = algos.load_model("m.model"), ["007", "1.50", "NA", "", "-3", "a\nb", "@cmd"]
    rows = {name: values[:7] for name, values in reversed(columns.items()) if name != "y"}
    write_columns(Path("new.csv"), extra=range(7), **rows, key=ids)
    status, stdout, stderr = run_cli("predict m.model new.csv --id KEY")
    actual = read_columns(stdout)
    assert (status, stderr, actual.pop("key")) == (0, "", [*ids[:-1], "'@cmd"])
    assert actual.pop("prediction") == [x.replace("=", "'=") for x in model.predict("t.csv")[:7]]
    assert list(actual) == ["probability_01", "probability_=1+1", 'probability_a,"b"']
    probabilities = np.array(list(actual.values()), float).T
    np.testing.assert_allclose(probabilities, model.predict_proba("t.csv")[:7], rtol=0, atol=6e-13)


def test_predict_reports_unseen_categories_and_scores(run_cli, columns):
    columns["color"][:2], columns["y"][0] = "pink", "z"
    write_columns(Path("new.csv"), **columns)
    _, stdout, stderr = run_cli("predict m.model new.csv")
    error = np.mean(algos.load_model("m.model").predict("new.csv")[1:] != columns["y"][1:])
    assert len(stdout.splitlines()) == 301 and "in 2 cells: color (2)" in stderr
    assert "Scores on 299 rows" in stderr and f" error {error:.4f}" in stderr


@pytest.mark.parametrize("labels", [("0", "1"), ()])
def test_submission_has_the_id_and_the_target(run_cli, monkeypatch, labels):
    monkeypatch.setattr("tui.predictions.CELLS_PER_CHUNK", 14)
    write_columns(Path("t.csv"), PassengerId=range(300), **make_mixed_columns(labels=labels))
    run_cli(FIT)
    assert run_cli("predict m.model t.csv --id PassengerId --submission -o s.csv")[:2] == (0, "")
    expected = algos.load_model("m.model").predict("t.csv").tolist()
    lines = [f"{index},{value}" for index, value in enumerate(expected)]
    assert Path("s.csv").read_text().splitlines() == ["PassengerId,y", *lines]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (FIT, "m.model already exists"),
        ("fit t.csv -o t.csv --force", "it is an input"),
        ("fit t.csv -o out/", "must name a file"),
        ("fit t.csv -o n.model --model forest --models adaboost", "cannot be combined"),
        ("fit t.csv -o n.model --set forest.depth=3", "--set: forest has no parameter 'depth'"),
        ("compare t.csv --test t.csv", "--test must not be the training file"),
        ("predict m.model t.csv -o short.csv", "short.csv already exists"),
        ("predict m.model t.csv -o t.csv --force", "it is an input"),
        ("predict m.model t.csv -o m.model --force", "it is an input"),
        ("predict m.model short.csv -o p.csv", "lacks 1 feature column: noise"),
        ("predict m.model t.csv --id key", '--id: t.csv has no column "key"'),
        ("predict t.csv m.model", "not a model file"),
        ("predict absent.model t.csv", "cannot read absent.model"),
    ],
)
def test_invalid_command_gives_one_message_and_changes_no_file(run_cli, columns, command, expected):
    write_columns(Path("short.csv"), size=[1], color=["red"])
    contents = {path: path.read_bytes() for path in Path().iterdir()}
    status, stdout, stderr = run_cli(command)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1) and expected in stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == contents


def test_force_replaces_the_model_and_the_predictions(run_cli, columns):
    Path("p.csv").write_text("old")
    assert run_cli("fit t.csv -o m.model --model adaboost --force")[0] == 0
    assert run_cli("predict m.model t.csv -o p.csv --force")[0] == 0
    assert algos.load_model("m.model").name == "adaboost"
    assert Path("p.csv").read_text() == run_cli("predict m.model t.csv")[1]
