from tests.support.app_driver import run_app
from tests.support.fake_questions import make_fake_entries


async def test_table_pane_keeps_summary_rows_and_thirteen_columns_visible(driver):
    driver.press_keys(["down"] * 19)
    await driver.wait_for_text("10 test", "mean train", "std test", "12   13", ".017 .015")


async def test_table_pane_inspects_cell_off_ui_thread(driver):
    await driver.press_and_wait("down", "enter", expected="row 1 column 14 on stumpwork-background")
    await driver.press_and_wait("v", expected="By round")
    await driver.press_and_wait("escape", expected="mean train")
    await driver.press_and_wait("up", "up", "enter", expected="row 23 column 14")  # a summary row
    keys = "escape", ["left"] * 12, "enter"
    await driver.press_and_wait(*keys, expected="ZeroDivisionError: in a cell")
    await driver.press_and_wait("escape", "left", "enter", expected="This cell has no details")


async def test_table_pane_truncates_large_table(driver):
    keys = "p", list("large_table"), "enter"
    await driver.press_and_wait(*keys, expected="First and last 300 of 20,000 rows")
    await driver.wait_until_idle()
    await driver.press_and_wait("ctrl+end", "enter", expected="row 19999 column")


async def test_step_keys_work_from_any_view_and_index_survives_rerun(driver):
    await driver.press_and_wait(".", expected="rule 0 at")
    await driver.press_and_wait(list(">>..,"), expected="rule 21 at")
    await driver.wait_for_text("22 of 40", "1021")  # the marked row is scrolled into view
    await driver.press_and_wait("n", "G", ".", expected="rule 39 at")
    await driver.press_and_wait(list("g,....."), expected="ZeroDivisionError: in a step")
    await driver.press_and_wait(".", "p", "tab", "tab", "up", expected="rule 6 at slope 0.3")


async def test_grid_pane_scrolls_and_reflows(driver):
    await driver.press_and_wait("v", expected="1–4 of 10")
    await driver.press_and_wait(["down"] * 9, expected="7–10 of 10")
    await driver.pilot.resize_terminal(160, 45)
    await driver.wait_for_text("T = 5 ", "T = 50")


async def test_surface_pane_rotates(driver):
    await driver.press_and_wait("v", "v", expected="A saddle")
    await driver.wait_until_idle()
    initial_text = driver.text
    driver.press_keys("left")
    await driver.wait_until(lambda: driver.text != initial_text)
    driver.press_keys("right")
    await driver.wait_until(lambda: driver.text == initial_text)


async def test_zoom_displays_only_focused_pane(driver):
    await driver.press_and_wait("f", expected="8 test")
    assert "stumpwork" not in driver.text and "↑ error" not in driver.text
    await driver.press_and_wait("tab", expected="↑ error")
    assert "mean" not in driver.text
    await driver.press_and_wait("escape", expected="mean train")
    await driver.wait_for_text("stumpwork")


async def test_document_views_scroll_and_toggle(driver):
    await driver.press_and_wait("n", expected="The step is")
    await driver.wait_until_idle()
    await driver.press_and_wait("end", expected="The end.")
    await driver.press_and_wait("k", expected="✓ One is one")
    await driver.wait_for_text("A second finding.", "Dataset")
    await driver.press_and_wait("c", expected="Timings")
    await driver.press_and_wait("k", expected="mean train")


async def test_user_text_is_not_interpreted_as_markup_or_escape_sequence(driver):
    await driver.pilot.resize_terminal(84, 24)
    keys = "p", ["tab"] * 4, list("[/][red]"), "enter"
    await driver.press_and_wait(*keys, expected="0.2, [/][red], ok")
    await driver.wait_for_text("fold [/][red]", "label [/][red]")
    await driver.press_and_wait(list("vvv"), expected="for [/][red] in [b]:")
    driver.tab.form.set_value("label", "a\x1b]0;b")
    await driver.wait_for_text("]0;b in [b]:", "0.2, a]0;b, ok")
    assert "\x1b" not in driver.text


async def test_block_markers_replace_all_braille(driver):
    def has_braille():
        return any("\u2800" <= character <= "\u28ff" for character in driver.text)

    assert has_braille()
    driver.press_keys("m")
    await driver.wait_until(lambda: not has_braille())
    await driver.press_and_wait("v", expected="Ten panels")
    assert not has_braille()


async def test_views_render_at_extreme_sizes(control):
    async with run_app(make_fake_entries(control), size=(1, 1)) as driver:
        for width, height in ((2, 2), (9, 7), (300, 3), (3, 90), (41, 13)):
            await driver.pilot.resize_terminal(width, height)
            for key in (*"vvvvvvv", "p", "escape", "?", "escape"):
                driver.press_keys(key)
                await driver.pilot.pause(0)
                assert len(driver.lines) <= height
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_for_text("mean train", "2 checks passed")
