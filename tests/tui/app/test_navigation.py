"""The tab bar, the footer, the key help and the command palette."""

import pytest
from textual.command import CommandList

from tests.support.app_driver import run_app
from tests.support.fake_questions import make_fake_entries
from tests.support.terminal import ROOT
from tui.questions import QUESTIONS
from tui.screens.help import get_app_bindings

TEN_TAB_NAMES = (
    *("AdaBoost", "Forest", "Bound", "Combine", "Logistic"),
    *("Blend", "Newton", "Convexity", "Conv", "Compare"),
)


async def test_tab_bar_fits_ten_tabs_in_80_columns(control):
    async with run_app(make_fake_entries(control, TEN_TAB_NAMES)) as driver:
        assert all(name in driver.lines[1] for name in TEN_TAB_NAMES)
        driver.press_keys("0")
        await driver.wait_until(lambda: driver.tab.entry.tab == "Compare")
        await driver.pilot.resize_terminal(30, 24)
        await driver.wait_until(lambda: "⁰Compare" in driver.lines[1])
        await driver.pilot.resize_terminal(120, 24)
        await driver.wait_for_text(" 1 AdaBoost  2 Forest ", " 0 Compare ")


async def test_tab_bar_fits_every_question_in_80_columns(control):
    names = [entry.tab for entry in QUESTIONS]
    async with run_app(make_fake_entries(control, names)) as driver:
        assert all(name in driver.lines[1] for name in names)


async def test_footer_omits_keys_but_keeps_help_and_quit(driver):
    for width, has_save_key in ((160, True), (80, False), (30, False)):
        await driver.pilot.resize_terminal(width, 24)
        await driver.wait_until_idle()
        assert driver.lines[-1].rstrip().endswith("? help  q quit")
        assert ("s save" in driver.lines[-1]) == has_save_key


async def test_help_lists_keys_of_current_view(driver):
    await driver.press_and_wait("?", expected="Inspect this cell")
    await driver.wait_for_text("Toggle compare", "Write the PDF report", "1 2 3 Go to a", "Quit")
    assert "Rotate left" not in driver.text
    await driver.press_and_wait("escape", "v", "v", "?", expected="Rotate left")
    await driver.wait_until_idle()
    assert "Suspend" not in driver.text
    await driver.press_and_wait("pagedown", expected="Suspend")


async def test_palette_runs_matching_command(driver):
    await driver.press_and_wait(":", expected="Search for commands")
    await driver.press_and_wait(list("light theme"), expected="Dark or light theme")
    await driver.wait_for_no_text("Edit the parameters")
    await driver.wait_until_idle()
    driver.press_keys("enter")
    await driver.wait_until(lambda: not driver.app.current_theme.dark)


@pytest.mark.parametrize(("height", "can_page"), [(4, False), (24, True)])
async def test_palette_pages_only_with_visible_rows(driver, height, can_page):
    await driver.pilot.resize_terminal(100, height)
    driver.press_keys(":")
    await driver.wait_until(
        lambda: any(c.option_count for c in driver.app.screen.query(CommandList))
    )
    await driver.wait_until_idle()
    driver.press_keys("pageup", "pagedown")
    await driver.wait_until_idle()
    assert bool(driver.app.screen.query_one(CommandList).highlighted) == can_page


async def test_manual_documents_every_key(driver):
    manual = (ROOT / "docs" / "keys.md").read_text(encoding="utf-8")
    bindings = get_app_bindings(driver.app.screen)
    keys = {driver.app.get_key_display(active.binding) for active in bindings}
    assert len(keys) > 25
    assert {key for key in keys if not key.isdigit() and f"`{key}`" not in manual} == set()
