import pytest

from algos.errors import InputError
from tests.algos.tables.samples import PASSENGERS_CSV, generate_lines

ZERO_INFLATED_CSV = generate_lines(lambda i: f"7,{max(i - 59, 0)}", 100)


def test_build_problems_cuts_numeric_target_only_above_ten_values(load_content):
    def load_problems(unique_count, **options):
        content = generate_lines(lambda i: f"7,{i % unique_count}", 110)
        return load_content(content, **options).problems

    assert [len(problem.class_names) for problem in load_problems(10)] == [10]
    assert [(p.key, p.y.sum()) for p in load_problems(11)] == [("50", 60), ("75", 30)]
    assert [(p.key, p.y.sum()) for p in load_problems(11, cuts=(95,))] == [("95", 10)]


def test_build_problems_rejects_cut_out_of_range(get_error_message):
    assert "above 0 and below 100" in get_error_message(PASSENGERS_CSV, cuts=(100,))


def test_build_problems_skips_cut_with_one_class(load_content):
    dataset = load_content(ZERO_INFLATED_CSV)
    assert [problem.key for problem in dataset.problems] == ["75"]
    assert "Skipped the cut at 50" in dataset.description


def test_problems_without_valid_cut_raise_on_access(load_content):
    dataset = load_content(ZERO_INFLATED_CSV, cuts=(50,))
    with pytest.raises(InputError, match="Try `cuts=61`"):
        _ = dataset.problems


def test_binary_problem_is_largest_class_against_rest(load_content):
    dataset = load_content(PASSENGERS_CSV, target="Port")
    assert dataset.target is None
    assert dataset.binary_problem.class_names == ("not S", "S")
    assert dataset.binary_problem.summary == "Port = S against the rest: 48 of 96"
    assert "Scored as 2 classes: S against the rest." in dataset.describe(binary=True)
    assert dataset.to_record(binary=True)["classes"] == ["not S", "S"]
    assert dataset.binary_problem.y[:4].tolist() == [0, 0, 1, 1]


def test_build_problems_merges_equal_numbers_into_one_class(load_content):
    assert load_content("a,y\n5,-0\n3,1.0\n4,0\n2,1\n").problems[0].class_names == ("0", "1")


@pytest.mark.parametrize(
    ("content", "expected"),
    [("a,y\n1,yes\n2,YES\n", "only one class, yes"), ("a,b,y\n1,2,\n2,5,\n", "has no values")],
)
def test_build_problems_requires_two_classes(get_error_message, content, expected):
    assert f"{expected}. Choose another with `target`." in get_error_message(content)


def test_build_problems_enforces_class_limit(load_content, get_error_message):
    def generate_csv(class_count):
        return "a,y\n" + generate_lines(lambda i: f"{i % 7},class {i}", class_count)

    assert len(load_content(generate_csv(100), target="y").problems[0].class_names) == 100
    assert "exceeds the limit of 100 classes" in get_error_message(generate_csv(101), target="y")
