import pytest

from algos.errors import InputError

TWELVE_VALUES = list(range(1, 13)) * 3


@pytest.mark.parametrize("name", ["class", "Label", "class_id", "cover type", "trueLabel", "digit"])
def test_resolve_target_reads_integers_with_class_name_as_classes(load_target, name):
    dataset = load_target(TWELVE_VALUES, name)
    assert (dataset.task, len(dataset.problems[0].class_names)) == ("classification", 12)
    assert dataset.target.tolist() == TWELVE_VALUES
    assert load_target(TWELVE_VALUES, name, task="regression").task == "regression"


@pytest.mark.parametrize("name", ["y", "target", "rings", "class_size", "num_classes", "glass"])
def test_resolve_target_reads_other_integers_as_regression(load_target, name):
    assert load_target(TWELVE_VALUES, name).task == "regression"
    assert (
        len(load_target(TWELVE_VALUES, name, task="classification").problems[0].class_names) == 12
    )


def test_resolve_target_uses_form_of_values(load_target):
    assert load_target([value + 0.5 for value in TWELVE_VALUES], "label").task == "regression"
    assert load_target([f"{value:02}" for value in TWELVE_VALUES]).task == "classification"


def test_resolve_target_names_task_above_class_limit(load_target):
    with pytest.raises(InputError, match=r"limit of 100 classes.*`task=regression`"):
        load_target(list(range(101)) * 2, "label")


def test_problems_raise_for_explicit_regression(load_target):
    dataset = load_target([0, 1, 2], task="regression")
    assert dataset.to_record()["task"] == "regression"
    with pytest.raises(InputError, match="compare or combine") as error_info:
        _ = dataset.problems
    assert error_info.value.parameter == "task"


def test_resolve_target_rejects_regression_on_labels(load_target):
    with pytest.raises(InputError, match="holds labels"):
        load_target("abab", task="regression")


@pytest.mark.parametrize(
    "labels",
    [
        ["1.1", "1.10", "1.2"],
        ["0.5", "0.50"],
        ["01", "1", "2"],
        ["007", "010"],
        ["0.50", "1.00"],
        ["5 mg", "10 mg"],
        ["10%", "20%"],
        ["1,2", "2", "3"],
        ["2024-01-31", "2024-02-29"],
        ["9007199254740992", "9007199254740993"],
    ],
    ids=lambda labels: labels[0],
)
def test_resolve_target_keeps_class_labels_as_typed(load_target, labels):
    problem = load_target(labels * 4).problems[0]
    assert [problem.class_names[code] for code in problem.y] == labels * 4


def test_resolve_target_separates_labels_beyond_sample(load_target):
    dataset = load_target(["1.1"] * 200 + ["1.2"] * 200 + ["1.10"] * 5)
    assert (dataset.problems[0].class_names, dataset.target) == (("1.1", "1.10", "1.2"), None)


def test_resolve_target_keeps_numeric_values_of_typed_classes(load_target):
    assert load_target(["0.50", "1.00"]).target.tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("cells", "name", "expected"),
    [
        ([f"car {i}" for i in range(40)], "model", "has 40 distinct labels in 40 rows"),
        ([f"car {i % 36}" for i in range(40)], "model", "has 36 distinct labels"),
        (["check", "ok", "", "", ""] * 4, "remarks", "is empty in 12 of 20 rows"),
        ([i * i for i in range(40)], "sample_id", "is an identifier"),
        ([f"2024-01-{day}" for day in range(10, 30)], "when", "holds dates"),
    ],
)
def test_resolve_target_rejects_implausible_default(load_target, cells, name, expected):
    with pytest.raises(InputError, match=f"last column, {name}, but it {expected}.*`target`"):
        load_target(cells, name)
    assert "By default" not in load_target(cells, name, target=name).description


def test_target_with_class_name_and_distinct_integers_is_regression(load_target):
    assert load_target([i * 37 % 101 for i in range(60)], "label").task == "regression"
