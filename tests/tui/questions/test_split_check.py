"""The split check on trees that split missing from present values."""

import json

import pytest

from tui import cli


@pytest.mark.parametrize("question", ["adaboost", "forest"])
@pytest.mark.parametrize("splits", ["deciles", "exact"])
@pytest.mark.parametrize("values", [[1], [1, 2.5, 4, 7]])
def test_split_check_holds_for_missing_against_present(question, splits, values, tmp_path, capsys):
    lines = [f"{values[i % len(values)]},yes\n,no\n" for i in range(20)]
    (path := tmp_path / "table.csv").write_text("dose,treated\n" + "".join(lines))
    assert cli.run([question, str(path), "--splits", splits, "-k", "2", "--format", "json"]) == 0
    checks = json.loads(capsys.readouterr().out)["checks"]
    (split_check,) = (check for check in checks if "missing-value indicator" in check["claim"])
    assert split_check["holds"]
