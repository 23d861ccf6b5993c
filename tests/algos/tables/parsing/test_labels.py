import pytest

from algos.tables.parsing import text_columns


@pytest.mark.parametrize(
    "spellings",
    [
        ["Yes", "yes", "YES"],
        ["no", "No", "NO"],
        ["New York", "new york", "New york"],
        ["iPhone", "iphone"],
        ["Zürich", "ZÜRICH"],
        ["Type 1", "type 1"],
        [">50K", ">50K."],
    ],
    ids=lambda spellings: spellings[0],
)
def test_group_labels_merges_and_lists_spellings_of_word(load_target, spellings):
    dataset = load_target([*spellings, "other"] * 3)
    assert set(dataset.problems[0].class_names) == {spellings[0], "other"}
    merge = " = ".join(f'"{spelling}"' for spelling in spellings)
    assert f"Merged in y: {merge}; `categorical` keeps them apart." in dataset.description
    verbatim = load_target([*spellings, "other"] * 3, categorical=["y"])
    assert set(verbatim.problems[0].class_names) == {*spellings, "other"}


@pytest.mark.parametrize(
    "codes",
    [
        ["hid", "hId", "hod", "hOd"],
        ["AA", "Aa", "aa"],
        ["C", "c", "G", "g"],
        ["AABB", "AaBb", "aabb", "Aabb"],
        ["Co", "CO"],
        ["A1", "a1"],
        ["mW", "MW"],
    ],
    ids=lambda codes: codes[0],
)
def test_group_labels_keeps_codes_apart(load_feature, load_target, codes):
    assert set(load_target(codes * 3).problems[0].class_names) == set(codes)
    assert set(load_feature(codes * 3).schema.features[0].categories) == set(codes)


def test_build_label_column_keeps_file_order_of_many_labels(load_feature, monkeypatch):
    monkeypatch.setattr(text_columns, "MAX_SORTED_LABELS", 2)
    dataset = load_feature(["c", "a  b", "b", "a b"])
    assert dataset.schema.features[0].categories == ("c", "a b", "b")
    assert dataset.X[:, :3].argmax(axis=1).tolist() == [0, 1, 2, 1]
