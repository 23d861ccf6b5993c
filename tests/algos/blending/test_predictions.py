import pytest

from algos.blending.predictions import read_predictions
from algos.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def read_from_text(directory, text, score_count=None):
    path = directory / "predictions.csv"
    path.write_text(text)
    return read_predictions(path, score_count)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("grid,b\n1.5,2\n0.5,4\n", {}),
        ("PassengerId,grid,b\n9,1.5,2\n7,0.5,4\n", {"PassengerId": [9, 7]}),
        ("grid,b,row_id\n1.5,2,x\n0.5,4,y\n", {"row_id": ["x", "y"]}),
        ("house,grid,b\n3,1.5,2\n8,0.5,4\n", {"house": [3, 8]}),
        ("name;grid;b\r\nx;1,5;2\r\ny;0,5;4\r\n", {"name": ["x", "y"]}),
    ],
)
def test_read_predictions_separates_ids_from_models(tmp_path, text, ids):
    file = read_from_text(tmp_path, text, score_count=2)
    assert (file.model_names, file.H.tolist(), file.ids) == (
        ("grid", "b"),
        [[1.5, 2], [0.5, 4]],
        ids,
    )


def test_read_predictions_uses_score_count_for_an_increasing_first_column(tmp_path):
    assert read_from_text(tmp_path, "a,b\n3,1.5\n8,0.5\n", score_count=2).model_names == ("a", "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.5,2\n0.5,NA\n2.5,1\n", "Column b has no prediction in data row 2"),
        ("id,name\n1,x\n2,y\n", "no column of predictions"),
    ],
)
def test_read_predictions_rejects_missing_predictions(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_from_text(tmp_path, text)
