import threading

import pytest

from algos.runtime.cancellation import raise_if_cancelled
from tui import export
from tui.render import report
from tui.results import Progress


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(export, "render_plot", lambda *_: b"plot")


async def test_save_confirms_before_overwriting(driver, tmp_path):
    csv_path = tmp_path / "out" / "first-errors.csv"
    await driver.press_and_wait("s", list("out"), "enter", expected="✓ Saved")
    assert csv_path.read_text().startswith("fold,plain,1,2")
    csv_path.write_text("edited")
    await driver.press_and_wait("s", "enter", expected="Overwrite?")
    await driver.press_and_wait("enter", expected="Nothing was written")
    assert csv_path.read_text() == "edited"
    await driver.press_and_wait("s", "enter", expected="Overwrite?")
    await driver.press_and_wait("y", expected="✓ Saved")
    assert csv_path.read_text().startswith("fold,plain,1,2")


async def test_save_reports_invalid_path(driver, tmp_path):
    (tmp_path / "file").touch()
    await driver.press_and_wait("s", "backspace", "enter", expected="✗ the path must not be empty")
    await driver.press_and_wait(list("file/below"), "enter", expected="✗ cannot write")


async def test_report_prompt_rejects_directory_syntax(driver):
    await driver.press_and_wait("w", list("newdir/"), "enter", expected="such as newdir/report.pdf")


@pytest.mark.parametrize(("text", "directory"), [("~/a", "home/a"), ("~no-user/a", "~no-user/a")])
async def test_export_prompts_expand_tilde(driver, tmp_path, monkeypatch, text, directory):
    report_paths = []
    monkeypatch.setattr(report, "write_report", lambda _, path, __: report_paths.append(path) or ())
    await driver.press_and_wait("s", list(text), "enter", expected="✓ Saved")
    assert (tmp_path / directory / "first-errors.csv").is_file()
    await driver.press_and_wait("w", list(f"{text}/r.pdf"), "enter", expected="✓ Wrote")
    assert [path.absolute() for path in report_paths] == [tmp_path / directory / "r.pdf"]


async def test_report_uses_tab_parameters_and_is_cancellable(driver, control, monkeypatch):
    calls, has_stopped = [], threading.Event()

    def write_report(runs, path, overwrite):
        calls.append(([run.parameters.folds for run in runs], path.name, overwrite))
        yield Progress("typesetting", 1, 2)
        try:
            while not control.unblock.wait(0.01):
                raise_if_cancelled()
        finally:
            has_stopped.set()

    monkeypatch.setattr(report, "write_report", write_report)
    await driver.press_and_wait("p", "tab", "3", "enter", "w", "enter", expected="typesetting")
    assert calls == [([3, 10, 10], "report.pdf", False)]
    await driver.wait_until(lambda: not driver.tab.state.is_busy)
    await driver.press_and_wait("v", expected="Ten panels")
    await driver.press_and_wait("x", expected="Export cancelled")
    await driver.wait_until(has_stopped.is_set)
    control.unblock.set()
    await driver.press_and_wait("w", "enter", expected="✓ Wrote")
