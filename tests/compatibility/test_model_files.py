"""Model files of format version 1 predict what they predicted when they were written."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.comparisons import read_columns
from tui import cli

STORED = Path(__file__).with_name("stored") / "models"


@pytest.mark.parametrize("name", ["forest", "boosting", "regression"])
def test_version_1_model_predicts_as_stored(name, capsys):
    assert cli.run(["predict", str(STORED / f"{name}-v1.model"), str(STORED / "rows.csv")]) == 0
    actual = read_columns(capsys.readouterr().out)
    expected = read_columns((STORED / f"{name}-v1.csv").read_text())
    assert list(actual) == list(expected)
    if name != "regression":
        assert actual.pop("prediction") == expected.pop("prediction")
    values = [np.array(list(columns.values()), float) for columns in (actual, expected)]
    np.testing.assert_allclose(*values, rtol=0, atol=1e-11)
