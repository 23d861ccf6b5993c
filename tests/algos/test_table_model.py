import numpy as np
import pandas as pd
import pytest

from algos.errors import InputError
from algos.tables import Source
from tests.support.comparisons import fit_model, make_mixed_columns, write_columns


@pytest.fixture
def path(tmp_path):
    return write_columns(tmp_path / "t.csv", **make_mixed_columns(labels=("0", "1")))


def test_frame_and_file_give_equal_predictions(path):
    model, frame = fit_model(path, "forest"), pd.read_csv(path)
    expected = model.predict_proba(path)
    for variant in (frame.iloc[:, ::-1], frame.convert_dtypes(), pd.read_csv(path, dtype=str)):
        np.testing.assert_array_equal(model.predict_proba(variant), expected)
    np.testing.assert_array_equal(model.predict_proba(frame[5:6]), expected[5:6])
    assert (model.predict(str(path)) == frame["y"]).mean() > 0.95


def test_frame_matches_dates_numeric_codes_and_delimiters_in_labels(tmp_path):
    rng = np.random.default_rng(0)
    days, codes = rng.integers(300, size=200), rng.choice(["1", "2", ""], 200)
    texts = rng.choice(['a;b "c"', "d,e", "f|g"], 200)
    y = days + 100.0 * (codes == "2") + 100 * (texts == "d,e")
    dates = np.datetime64("2024-01-01") + days
    path = write_columns(tmp_path / "t.csv", day=dates, code=codes, text=texts, y=y)
    model = fit_model(Source(path, categorical=("code",)), "forest")
    for frame in (pd.read_csv(path), pd.read_csv(path, parse_dates=["day"])):
        np.testing.assert_array_equal(model.predict(frame), model.predict(path))
    with pytest.raises(InputError, match="is a regression"):
        model.predict_proba(path)


def test_frame_of_a_table_without_a_header_is_matched_by_position(path):
    path.write_text(path.read_text().partition("\n")[2])
    model, frame = fit_model(path, "forest"), pd.read_csv(path, header=None)
    for variant in (frame, frame.iloc[:, :3]):
        np.testing.assert_array_equal(model.predict_proba(variant), model.predict_proba(path))


def test_predict_rejects_invalid_data(path):
    model, frame = fit_model(path, "adaboost"), pd.read_csv(path)
    for data, expected in [
        (frame.drop(columns="color"), "lacks 1 feature column: color"),
        (frame.to_numpy(), "a file path or a data frame; got ndarray"),
        (frame[:0], "no rows"),
        (frame.assign(size=np.inf), "column size has a value beyond"),
        (frame[["size", *frame.columns]], "more than one column named size"),
    ]:
        with pytest.raises(InputError, match=expected):
            model.predict(data)
