import pytest

from algos.errors import InputError
from algos.tables import Source, load_dataset, load_table
from algos.tables.selection import set_column_type, set_target, toggle_feature, toggle_group
from tests.algos.tables.samples import PASSENGERS_CSV, SAMPLE_CSV, generate_lines

WALKS_CSV = "walk_id,site,a,y\n" + generate_lines(lambda i: f"{i // 3},{i % 4},{i}.5,{i % 2}", 60)


def apply_to_column(update_source, source, name):
    table = load_table(source)
    return update_source(table, source, table.columns_by_name[name])


@pytest.mark.parametrize(
    ("name", "keep", "drop"), [("Id", ("Id",), ()), ("Name", ("Name",), ()), ("Age", (), ("Age",))]
)
def test_toggle_feature_is_its_own_inverse(write_file, name, keep, drop):
    source = Source(write_file(PASSENGERS_CSV))
    table = load_table(source)
    toggled = toggle_feature(table, source, table.columns_by_name[name])
    assert (toggled.keep, toggled.drop) == (keep, drop)
    assert toggle_feature(table, toggled, table.columns_by_name[name]) == source


@pytest.mark.parametrize(
    ("update_source", "expected_target"), [(set_target, "sold"), (toggle_feature, "town")]
)
def test_selection_restores_dropped_last_column(write_file, update_source, expected_target):
    source = Source(write_file(SAMPLE_CSV), drop=("sold",))
    table = load_table(source)
    updated = update_source(table, source, table.columns_by_name["sold"])
    assert updated.drop == ()
    assert load_dataset(updated).target_name == expected_target


def test_set_column_type_is_its_own_inverse(write_file):
    source = Source(write_file(SAMPLE_CSV))
    toggled = apply_to_column(set_column_type, source, "price")
    assert load_table(toggled).columns_by_name["price"].type == "categorical"
    assert apply_to_column(set_column_type, toggled, "price") == source


@pytest.mark.parametrize(
    ("name", "group_name", "feature_count"), [("site", "site", 1), ("walk_id", None, 3)]
)
def test_toggle_group_is_its_own_inverse(write_file, name, group_name, feature_count):
    source = Source(write_file(WALKS_CSV))
    toggled = apply_to_column(toggle_group, source, name)
    dataset = load_dataset(toggled)
    assert (dataset.group_name, dataset.X.shape[1]) == (group_name, feature_count)
    assert apply_to_column(toggle_group, toggled, name) == source


def test_selection_moves_group_to_other_role(write_file):
    source = Source(write_file(WALKS_CSV), group="site", task="classification")
    assert "site" in load_dataset(apply_to_column(toggle_feature, source, "site")).feature_names
    assert apply_to_column(set_target, source, "site") == Source(source.path, "site")
    with pytest.raises(InputError, match="y is the target"):
        apply_to_column(toggle_group, source, "y")
