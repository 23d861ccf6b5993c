from algos.tables import Source
from tui.runs import RunStatus


async def test_tab_streams_rows_and_preserves_cursor(driver, control):
    await driver.pilot.resize_terminal(160, 45)
    await driver.wait_until_idle()
    table = driver.app.focused
    driver.press_keys(["down"] * 15, "left")
    await driver.press_and_wait("p", list("block"), "enter", expected="fold 2 of many")
    await driver.wait_until(lambda: table.row_count == 4)
    control.unblock.set()
    await driver.wait_for_text("slope 0.2, plain, block", "mean")
    assert (table.row_count, table.cursor_coordinate) == (24, (19, 13))


async def test_tab_cancels_thread_and_runs_again(driver, control):
    await driver.press_and_wait("p", list("block"), "enter", expected="fold 2 of many")
    await driver.press_and_wait("x", expected="Cancelled")
    await driver.wait_until(control.was_cancelled.is_set)
    await driver.wait_for_no_text("Grid")  # a view of the previous run only
    await driver.press_and_wait("s", expected="Only a completed run")
    control.unblock.set()
    await driver.press_and_wait("r", expected="slope 0.2, plain, block")


async def test_tab_cancelled_before_first_run_stays_cancelled(driver, control):
    await driver.app.screen.run_action("select_tab(1)")
    await driver.tab.run_action("cancel_run")
    await driver.wait_until_idle()
    assert driver.tab.state.status is RunStatus.CANCELLED
    assert len(control.started_parameters) == 1


async def test_tab_ignores_results_of_abandoned_run(driver, control):
    await driver.press_and_wait("p", list("ignore_cancel"), "enter", expected="fold 2 of many")
    expected = "1 of 2 checks failed · slope 0.2, plain, fail_check"
    await driver.press_and_wait("p", list("fail_check"), "enter", expected=expected)
    await driver.wait_until_idle()
    expected_text = driver.text
    control.unblock.set()
    await driver.wait_until(control.was_unblocked.is_set)
    await driver.wait_until_idle()
    assert driver.text == expected_text
    assert driver.tab.state.displayed_run.parameters.behavior == "fail_check"


async def test_tab_exception_is_isolated_from_other_tabs(driver):
    keys = "p", list("raise_exception"), "enter"
    await driver.press_and_wait(*keys, expected="ZeroDivisionError: [/] failed")
    await driver.press_and_wait("k", expected="Traceback")
    await driver.press_and_wait("2", expected="2 checks passed")
    assert "failed" not in driver.text
    await driver.press_and_wait("1", expected="[/] failed")


async def test_tab_runs_on_first_selection_and_after_table_change(driver, control, tmp_path):
    path = tmp_path / "[red]table.csv"
    path.write_text("a,y\n" + "".join(f"{n * n},{n % 2}\n" for n in range(30)))
    for index in (1, 2):
        assert len(control.started_parameters) == index
        await driver.select_tab(index)
    driver.app.screen.set_source(Source(path))
    await driver.wait_until_idle()
    assert len(control.started_parameters) == 3  # the third question reads no table
    await driver.press_and_wait("]", expected="[red]table.csv · 30 rows")
    assert len(control.started_parameters) == 4
