from pathlib import Path

from pypdf import PdfReader

import algos
from algos.tables import Source
from tests.support.app_driver import AppDriver
from tests.support.comparisons import make_mixed_columns, read_columns, write_columns
from tui.app import WorkbenchApp
from tui.question import Context


async def test_file_opens_on_models_tab_which_inspects_saves_and_predicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_columns(Path("t.csv"), id=range(300), **make_mixed_columns())
    async with WorkbenchApp(Context(Source(path))).run_test(size=(80, 24)) as pilot:
        driver = AppDriver(pilot)
        await driver.wait_for_text("Columns   size, color", "Baseline  log loss", "M save model")
        await driver.press_and_wait("down", "down", "down", "enter", expected="baseline: ROC")
        await driver.wait_for_text("predicted yes")
        driver.press_keys("escape", "tab")
        await driver.wait_until_idle()
        await driver.press_and_wait("down", "enter", expected="dependence on color")

        await driver.press_and_wait("escape", "M", "enter", expected="as t.model")
        await driver.press_and_wait("M", "enter", expected="t.model already exists")
        await driver.press_and_wait("n", "P", "enter", expected="must not be empty")
        keys = list("t.csv"), "tab", "tab", list("yes"), "enter"
        await driver.press_and_wait(*keys, expected="Wrote 300 predictions")
        expected = {
            "id": [*map(str, range(300))],
            "y": [*algos.load_model("t.model").predict(path)],
        }
        assert read_columns(Path("predictions.csv").read_text()) == expected

        await driver.press_and_wait("w", "enter", expected="report.pdf")
        await driver.wait_until(Path("report.pdf").exists)
        contents = PdfReader("report.pdf").pages[0].extract_text()
        assert "The best model" in contents and "Newton’s method in one" not in contents
        await driver.select_tab(6)
        assert "save model" not in driver.text
