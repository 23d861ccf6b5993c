"""The real questions in the app. To update: pytest tests/tui/app --snapshot-update"""

import re

import numpy as np
import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support.app_driver import run_app
from tests.support.terminal import APP_COMMAND, Terminal
from tui.questions import BY_NAME, QUESTIONS

TAB_BAR_ROW = 1
VIEW_BAR_ROW = 3


class TextSnapshotExtension(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def text_snapshot(snapshot):
    return snapshot.use_extension(TextSnapshotExtension)


@pytest.mark.parametrize("entry", QUESTIONS, ids=lambda entry: entry.name)
async def test_question_matches_snapshot(entry, text_snapshot):
    async with run_app([entry]) as driver:
        assert driver.tab.state.error is None
        assert driver.format_snapshot(excluded_rows=[TAB_BAR_ROW]) == text_snapshot


@pytest.mark.parametrize(
    "keys", ["", "p", "k", "?", "s"], ids=["main", "form", "checks", "help", "save"]
)
async def test_fake_question_matches_snapshot(driver, keys, text_snapshot):
    driver.press_keys(list(keys))
    await driver.wait_until_idle()
    assert driver.format_snapshot() == text_snapshot


@pytest.mark.parametrize("entry", QUESTIONS, ids=lambda entry: entry.name)
async def test_question_renders_every_view_without_error(entry):
    formatted_arrays = []  # formatting a large array would block the UI thread for seconds
    async with run_app([entry]) as driver:
        with np.printoptions(override_repr=lambda array: formatted_arrays.append(array) or ""):
            for view in list(driver.tab.viewer.items_by_view):
                driver.tab.viewer.select_view(view)
                await driver.wait_until_idle()
                assert "✗" not in driver.text and "internal error" not in driver.text, driver.text
                assert f" {view} " in driver.lines[VIEW_BAR_ROW]
    assert not formatted_arrays


async def test_adaboost_supports_inspecting_stepping_and_rerunning():
    async with run_app([BY_NAME["adaboost"]]) as driver:
        error_rate = float(re.search(r" 1 +test .* (\.\d{3})", driver.text)[1])
        await driver.press_and_wait("down", "enter", expected="LSTAT ≤")
        await driver.press_and_wait("v", expected=f"{round(51 * error_rate)} of 51")
        await driver.press_and_wait("V", "V", expected="heaviest rows")
        await driver.press_and_wait("escape", ".", ".", expected="round 2")
        keys = "V", "V", "p", "tab", "tab", "up", "enter"
        await driver.press_and_wait(*keys, expected="test before")
        await driver.wait_until_idle()
        await driver.press_and_wait("y", expected="stumpwork adaboost --depth 3")


async def test_convolution_step_draws_each_matrix_row_on_its_own_line():
    async with run_app([BY_NAME["convolution"]]) as driver:
        await driver.press_and_wait(".", expected="1 of 6")
        await driver.wait_until_idle()
        entry_counts = [len(re.findall("[●⠛]", line)) for line in driver.lines]
        assert entry_counts.count(9) == 6


def test_app_handles_keys_sent_before_first_frame():
    entry = QUESTIONS[6]
    with Terminal(APP_COMMAND) as terminal:
        terminal.send_keys("7n")
        terminal.wait_for_text(f"{entry.title} · {entry.origin}─")


def test_app_sends_under_150_kb_to_open_and_run():
    with Terminal(APP_COMMAND, COLORTERM="truecolor") as terminal:
        terminal.wait_for_text("✓")
        terminal.wait_until(lambda text: re.search(r"mean +test( +0?\.\d{3}){10}", text))
        terminal.wait_for_output_idle()
        assert len(terminal.output) < 150_000
