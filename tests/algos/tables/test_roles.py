import pytest

from tests.algos.tables.samples import PASSENGERS_CSV, format_csv, generate_lines

SHUFFLED_INTEGERS = [i * 389 % 1009 for i in range(1, 41)]


def test_assign_roles_excludes_row_numbers_and_free_text(load_content):
    description = load_content(PASSENGERS_CSV).description
    assert "Left out: Id (identifier), Name (text with over 100 values)." in description


def test_assign_roles_keeps_row_numbers_as_only_feature(load_content):
    assert load_content("0,0\n1,1\n").X.tolist() == [[0], [1]]


def test_assign_roles_accepts_case_insensitive_names_and_positions(load_content):
    dataset = load_content(PASSENGERS_CSV, target="AGE", drop=("4",), keep=("id,name", "FARE"))
    assert dataset.target_name == "Age"
    assert [feature.name for feature in dataset.schema.features] == ["Id", "Name", "Fare"]
    assert dataset.feature_names[::109] == ("Id", "Fare")


def test_assign_roles_defaults_to_last_remaining_column_as_target(load_content):
    assert load_content(PASSENGERS_CSV, drop=("fare",)).target_name == "Port"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"target": "Fair"}, 'no column "Fair". Did you mean Fare?'),
        ({"drop": ("6",)}, "Its columns, 1 to 5, are Id, Name, Age, Port, Fare"),
        ({"target": "Age", "drop": ("age",)}, "Age is the target"),
        ({"drop": ("Age",), "keep": ("3",)}, "Cannot both drop and keep Age"),
        ({"drop": ("1,2,3,4,5",)}, "Every column is dropped"),
        ({"drop": ("1,3,4",)}, "no features beside the target"),
    ],
)
def test_assign_roles_rejects_invalid_options(get_error_message, options, expected):
    assert expected in get_error_message(PASSENGERS_CSV, **options)


@pytest.mark.parametrize(
    "name",
    [
        *["id", "ID", "patient_id", "PassengerId", "userID", "userid", "SUBJID", "Id Number"],
        *[
            "id_client",
            "Unnamed: 0.1",
            "Sample code number",
            "case #",
            "row.names",
            "uuid",
            "No.",
            "S.No",
            "Sample",
            "index",
        ],
    ],
)
@pytest.mark.parametrize("template", ["{}", "P-{}", "9007199254740992{:04}"])
def test_assign_roles_excludes_distinct_values_with_identifier_name(load_feature, name, template):
    cells = [template.format(value) for value in SHUFFLED_INTEGERS]
    dataset = load_feature(cells, name)
    assert (dataset.feature_names, dataset.groups) == (("noise",), None)
    assert dataset.to_record()["columns"][0]["reason"] == "identifier"
    assert len(load_feature(cells, name, keep=[name]).schema.features) == 2


@pytest.mark.parametrize("last_cell", ["", "17b", SHUFFLED_INTEGERS[0]])
def test_assign_roles_excludes_imperfect_identifier(load_feature, last_cell):
    assert load_feature([*SHUFFLED_INTEGERS, last_cell], "id").feature_names == ("noise",)


@pytest.mark.parametrize(
    "name",
    ["acid", "humid", "LIPID", "Paid", "grid", "mid", "idle", "heat_index", "education_num", "NO"],
)
def test_assign_roles_keeps_feature_whose_name_resembles_identifier(load_feature, name):
    assert load_feature(SHUFFLED_INTEGERS, name).feature_names == (name, "noise")


@pytest.mark.parametrize(
    "cells",
    [
        range(1001, 1041),
        range(40, 0, -1),
        [*range(1, 20), *range(500, 520)],
        [value for value in range(60) if value % 5],
        [*range(20), "", *range(21, 40)],
    ],
    ids=["offset", "descending", "one gap", "filtered", "one missing"],
)
@pytest.mark.parametrize("position", [0, 1])
def test_assign_roles_excludes_consecutive_integers(load_content, cells, position):
    rows = [[str(cell), f"{i % 7}.5"] for i, cell in enumerate(cells)]
    content = format_csv(
        [row[position], row[1 - position], str(i % 2)] for i, row in enumerate(rows)
    )
    assert load_content(content).feature_names == (f"column {2 - position}",)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", range(1980, 2020)),
        ("season", range(1980, 2020)),
        ("Age (years)", range(18, 58)),
        ("day", range(1, 41)),
        ("x", sorted([*range(30), *range(10)])),
        ("x", range(0, 400, 10)),
        ("x", [i + 0.5 for i in range(40)]),
        ("ID", [i + 0.5 for i in range(40)]),
        ("store_id", [1, 2, 3, 4] * 10),
        ("x", [4, 5, 6, 7]),
    ],
)
def test_assign_roles_keeps_sorted_or_discrete_feature(load_feature, name, cells):
    assert load_feature(cells, name).feature_names == (name, "noise")


def test_assign_roles_excludes_repeated_pandas_indices(load_content):
    body = generate_lines(lambda i: f"{i},{i * 5 % 14},{i},{i % 3}.5,{i % 2}")
    assert load_content(",Unnamed: 0.1,Unnamed: 0,a,y\n" + body).feature_names == ("a",)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"group": "Fare", "target": "Fare"}, "cannot also be the group"),
        ({"time": "Fare", "target": "Fare"}, "cannot also be the time"),
        ({"group": "Port", "keep": ["Port"]}, "cannot be kept"),
        ({"group": "Prot"}, "Did you mean Port?"),
        ({"categorical": ["Prot"]}, "Did you mean Port?"),
    ],
)
def test_assign_roles_rejects_conflicting_roles(get_error_message, options, expected):
    assert expected in get_error_message(PASSENGERS_CSV, **options)


def test_assign_roles_excludes_restarting_pandas_index(load_feature):
    assert load_feature([*range(15)] * 4, "").feature_names == ("noise",)


def test_assign_roles_excludes_labels_that_never_repeat(load_feature, load_content):
    cells = [f"P{i:03}" for i in range(30)]
    assert load_feature(cells).to_record()["columns"][0]["reason"] == "no label repeats"
    assert load_feature(cells, keep="x").X.shape == (30, 31)
    assert load_feature([*cells, *cells]).X.shape == (60, 31)
    assert load_content("x,y\n" + generate_lines(lambda i: f"P{i},{i % 2}", 30)).X.shape == (30, 30)


@pytest.mark.parametrize(
    ("name", "start", "is_date"),
    [("when", 45_292, True), ("id", 45_292, False), ("x", 40_001, False), ("x", 75_292, False)],
)
def test_assign_roles_keeps_date_serials(load_feature, name, start, is_date):
    dataset = load_feature(range(start, start + 40), name)
    assert (name in dataset.feature_names, dataset.time_name == name) == (is_date, is_date)
