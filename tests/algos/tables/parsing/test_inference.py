import pytest

from algos.errors import InputError
from tests.algos.tables.samples import generate_lines

LABELS = {
    "top-coded count": ["0", "1", "2", "3+"],
    "rare word": [*"12" * 20, "many"],
    "income classes": ["<=50K", ">50K"],
    "age bands": ["<18", "18-25", "26-65", ">65"],
    "censored only": ["<5", ">5"],
    "ordinals": ["4th", "5th", "6th"],
    "dimensions": ["2D", "3D"],
    "seats": [f"{row}{seat}" for row in range(1, 31) for seat in "AB"],
    "flats": [f"{row}{flat}" for row in range(1, 31) for flat in "ab"],
    "sections": ["1.1", "1.2", "1.10", "2"],
    "selections": ["1", "2", "3", "1,2", "2,3"],
    "long selections": ["1", "2", "1,2", "1,2,3"],
    "selections with semicolons": ["1", "2", "1;2"],
    "signs": ["+", "-"],
    "ranges": ["1-2", "3-5", "10-12"],
    "versions": ["1.2.10", "1.3.11", "2.1.12"],
    "seasons": ["2010-11", "2011-12", "2012-13"],
    "fertilisers": ["10-10-10", "20-20-20", "10-20-10"],
    "days": [f"{day} {month}" for day in range(1, 29) for month in ("Jan", "Feb")],
    "age limits": ["12+", "16+", "18+"],
    "months": ["May", "June", "March"],
    "weekdays": ["Mon", "Tue", "Sat"],
    "scores": ["2:1", "0:0", "1:3"],
    "dilutions": ["1:10", "1:50", "1:100"],
    "telephone numbers": ["555-1234", "555-9876"],
}


@pytest.mark.parametrize("case", LABELS)
def test_infer_type_keeps_labels_as_typed(load_feature, case):
    feature = load_feature(LABELS[case] * 3).schema.features[0]
    assert set(feature.categories) == set(LABELS[case])


@pytest.mark.parametrize(("words", "count"), [(["high"], 1), (["unknown"], 20), (["ND", "tr"], 9)])
@pytest.mark.parametrize("number_count", [40, 400])
def test_infer_type_rejects_words_in_continuous_column(load_feature, words, count, number_count):
    cells = [i * 1.5 for i in range(number_count)] + words * count
    with pytest.raises(InputError, match=f'"{words[0]}" is not a number.*`missing`'):
        load_feature(cells)
    assert load_feature(cells, missing=words).feature_names == ("x", "noise")


def test_infer_type_finds_word_in_discrete_column_beyond_sample(load_feature):
    dataset = load_feature([0, 1, 2] * 100 + ["3+"])
    assert dataset.schema.features[0].categories == ("0", "1", "2", "3+")
    assert 'x is read as labels, since it has cells such as "3+".' in dataset.description


@pytest.mark.parametrize(
    ("cells", "other_cell", "is_categorical"),
    [
        (["1", "1,2", "3"], "7", True),
        (["1", "1,5", "2,5", "3"], "7", False),
        (["1,3", "2,0", "2,7"], "7", False),
        (["1", "1,2", "3"], "7,25", False),
        (["1", "1,5", "2,5", "3"], "7.25", True),
    ],
    ids=["ascending", "halves", "grades", "file has decimal commas", "file has decimal points"],
)
def test_find_code_columns_separates_selections_from_decimals(
    load_content, cells, other_cell, is_categorical
):
    body = generate_lines(lambda i: f'"{cells[i % len(cells)]}","{other_cell}",{i % 2}')
    assert bool(load_content("a,b,y\n" + body).schema.features[0].categories) == is_categorical


def test_find_code_columns_ignores_measurements_with_uneven_precision(load_feature):
    assert load_feature(["2.5", "2.50", "3.1", "3.10"]).X[:, 0].tolist() == [2.5, 2.5, 3.1, 3.1]
