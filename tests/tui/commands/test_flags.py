import json
from unittest.mock import Mock

import pytest

from algos.errors import InputError
from algos.validation import validate_integer
from tui.commands.flags import replace_references_with_flags
from tui.commands.question import create_question_command
from tui.questions import BY_NAME


@pytest.mark.parametrize(
    ("question", "reference", "expected"),
    [
        ("adaboost", "`target`", "--target"),
        ("adaboost", "`header=True`", "--header"),
        ("adaboost", "`header=False`", "--no-header"),
        ("adaboost", "`cuts=90`", "--cuts 90"),
        ("adaboost", "`cuts=(50, 90)`", "--cuts 50,90"),
        ("adaboost", "`target='sale price'`", "--target 'sale price'"),
        ("adaboost", '`splits="exact"`', "--splits exact"),
        ("adaboost", "`splits=exact`", "--splits exact"),
        ("adaboost", "`fold_file`", "--fold-file"),
        ("adaboost", "`folds=5`", "-k 5"),
        ("adaboost", "`compare=True`", "--compare"),
        ("adaboost", "`price` and `price=3`", "`price` and `price=3`"),
        ("blend", "`predictions`", "FILE"),
        ("newton", "`target`", "`target`"),
    ],
)
def test_references_become_flags_only_for_parameters_of_the_command(question, reference, expected):
    command = create_question_command(BY_NAME[question])
    assert replace_references_with_flags(f"Use {reference}.", command) == f"Use {expected}."


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (InputError("too many", "rows"), "-R: too many"),
        (InputError("lower `rows`", "rows"), "lower -R"),
        (InputError("R must be even", "rows"), "-R must be even"),
        (InputError("X-RAY is empty", "rows"), "-R: X-RAY is empty"),
        (InputError("pass `header=False`", "header"), "pass --no-header"),
        (InputError("y is empty", "y"), "y is empty"),
    ],
)
def test_error_names_its_flag_once(run_cli, patch_question, error, expected):
    patch_question(run=Mock(side_effect=error))
    assert run_cli("fake") == (2, "", f"stumpwork: {expected}\n")


def test_validation_error_starts_with_the_flag_instead_of_the_name(run_cli, patch_question):
    patch_question(run=lambda parameters, _: validate_integer("rows", parameters.rows, 1, 5))
    assert run_cli("fake -R 6")[2] == "stumpwork: -R must be an integer from 1 to 5; got 6\n"


def test_report_error_refers_to_flags(run_cli, patch_question):
    patch_question(run=Mock(side_effect=InputError("set `target`", "target")))
    assert run_cli("report --only fake")[2] == "stumpwork: fake: set --target\n"


def test_dataset_description_refers_to_flags_in_every_format(run_cli):
    expected = "Read 2 rows. Try --cuts 90."
    assert expected in run_cli("fake")[1]
    assert expected in run_cli("fake --format csv")[2]
    assert expected in json.loads(run_cli("fake --format json")[1])["findings"]
