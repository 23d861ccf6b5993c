import numpy as np
import pytest

from algos.errors import InputError
from algos.tables import Source, load_dataset
from tests.algos.tables.samples import format_csv, generate_lines

WALKS = [i // 3 for i in range(60)]


@pytest.mark.parametrize("name", ["walk_id", "PatientID", "subject", "session no"])
@pytest.mark.parametrize("template", ["{}", "W{}", "1800000000000000{:03}"])
def test_repeated_identifier_is_default_group(load_feature, name, template):
    dataset = load_feature([template.format(walk) for walk in WALKS], name)
    assert (dataset.group_name, dataset.feature_names) == (name, ("noise",))
    assert dataset.groups.tolist() == WALKS
    assert f"The group is {name} (20 values)" in dataset.description
    assert dataset.to_record()["columns"][0]["role"] == "group"


@pytest.mark.parametrize(
    ("options", "feature_count"), [({"keep": "id"}, 2), ({"drop": "id"}, 1), ({"group": "none"}, 1)]
)
def test_default_group_can_be_disabled(load_feature, options, feature_count):
    dataset = load_feature(WALKS, "id", **options)
    assert (dataset.groups, dataset.group_name, dataset.X.shape[1]) == (None, None, feature_count)


def test_default_group_needs_twenty_values(load_feature):
    assert load_feature(WALKS[:-3], "id").groups is None


def test_default_group_is_outermost_identifier(load_content):
    body = generate_lines(lambda i: f"{i // 2},{i // 4},{i}.5,{i % 2}", 80)
    dataset = load_content("visit_id,patient_id,a,y\n" + body)
    assert (dataset.group_name, dataset.feature_names) == ("patient_id", ("a",))


def test_group_with_many_labels_is_exact(load_content):
    content = "g,a,y\n" + generate_lines(lambda i: f"u{i % 12_000},{i}.5,{i % 2}", 12_100)
    dataset = load_content(content, group="g")
    assert dataset.groups[:12_000].tolist() == list(range(12_000))
    assert dataset.groups[12_000:].tolist() == list(range(100))


def test_explicit_group_leaves_missing_values_apart(load_content):
    dataset = load_content("a,y,site\n5,0,p\n3,1,\n9,0,q\n2,1,p\n7,0,\n4,,q\n", group="site")
    assert (dataset.target_name, dataset.groups.tolist()) == ("y", [0, 1, 2, 0, 3])


def test_explicit_group_needs_two_values(load_feature):
    with pytest.raises(InputError, match="at least 2 values"):
        load_feature("pppp", group="x")


def test_duplicate_rows_share_group_whatever_their_target(load_content):
    content = "a,b,y\n0,,p\n1,2,p\n-0.0,-nan,q\n2,1,q\n1,2,p\n"
    dataset = load_content(content)
    assert (dataset.groups.tolist(), dataset.group_name) == ([0, 1, 0, 2, 1], None)
    assert "share a fold (2 duplicates); `group=none` disables this." in dataset.description
    assert load_content(content, group="none").groups is None


@pytest.mark.parametrize(("distinct_count", "has_groups"), [(10, True), (9, False), (20, False)])
def test_duplicate_rows_need_half_of_rows_distinct(load_content, distinct_count, has_groups):
    content = generate_lines(lambda i: f"{i % distinct_count}.5,{i % 2}", 20)
    assert (load_content(content).groups is not None) == has_groups


def test_groups_are_connected_components(load_content):
    rows = zip("ppqqrrsstt", "1223456789", "0101010101", strict=True)
    dataset = load_content(format_csv([["g", "a", "y"], *rows]), group="g")
    assert dataset.groups.tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 3, 3]


def test_duplicates_that_link_most_groups_are_ignored(load_content):
    rows = zip("ppqqrrss", "12233456", "01010101", strict=True)
    dataset = load_content(format_csv([["g", "a", "y"], *rows]), group="g")
    assert dataset.groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert "2 duplicates may be in different folds" in dataset.description


@pytest.mark.parametrize("seed", range(4))
def test_duplicate_groups_equal_row_equality(write_file, seed):
    X = np.random.default_rng(seed).integers(-2, 3, (3000, 5))
    content = format_csv([[*"abcdey"], *([*map(str, row), str(row[0] % 2)] for row in X)])
    groups = load_dataset(Source(write_file(content))).groups
    codes = {}
    assert groups.tolist() == [codes.setdefault(tuple(row), len(codes)) for row in X]


@pytest.mark.parametrize(("link_count", "expected_size"), [(4, 20), (5, 4)])
def test_duplicates_join_groups_up_to_tenth_of_rows(load_content, link_count, expected_size):
    values = list(range(200))
    for group in range(1, link_count + 1):
        values[4 * group] = values[4 * group - 1]
    body = generate_lines(lambda i: f"{i // 4},{values[i]}.5,{i % 2}", 200)
    assert np.bincount(load_content("walk_id,a,y\n" + body).groups).max() == expected_size


@pytest.mark.parametrize(("frequent_count", "expected_size"), [(20, 20), (21, 2), (70, 2)])
def test_frequent_row_is_not_a_group(load_content, frequent_count, expected_size):
    body = generate_lines(lambda i: f"{min(max(i + 1, frequent_count), 199)}.5,{i % 2}", 200)
    assert np.bincount(load_content(body).groups).max() == expected_size


@pytest.mark.parametrize(
    ("name", "get_value", "expected"),
    [("trial_no", lambda i: i % 20, "subject"), ("school_id", lambda i: i // 40, "school_id")],
    ids=["crossed", "nested"],
)
def test_default_group_keeps_subjects_together(load_content, name, get_value, expected):
    body = generate_lines(lambda i: f"{get_value(i)},{i // 20},{i}.5,{i % 2}", 800)
    assert load_content(f"{name},subject,a,y\n" + body).group_name == expected


@pytest.mark.parametrize("name", ["speaker", "session", "Animal", "subj"])
def test_default_group_may_be_named_without_suffix(load_feature, name):
    assert load_feature(WALKS, name).group_name == name
