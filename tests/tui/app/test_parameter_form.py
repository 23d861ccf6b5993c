from dataclasses import dataclass

import pytest

from algos.errors import InputError
from tests.support.fake_questions import Parameters
from tui.kinds import Number, Text
from tui.parameters import get_parameter_specs, parameter
from tui.widgets.parameter_form import step_value


@dataclass(frozen=True)
class ExtendedParameters(Parameters):
    stepless: float = parameter(1.0, Number(), "")
    formula: str | None = parameter(None, Text(suggestions=("a^2",)), "")


SPECS = {spec.name: spec for spec in get_parameter_specs(ExtendedParameters)}


@pytest.mark.parametrize(
    ("name", "text", "direction", "expected"),
    [
        ("folds", "10", 1, "11"),
        ("folds", "12", 1, "12"),
        ("folds", "2", -1, "2"),
        ("seed", "", 1, "0"),
        ("slope", "0.2", 1, "0.3"),
        ("slope", "0.95", 1, "1"),
        ("slope", "0.1", -1, "0.1"),
        ("stepless", "1", 1, "1"),
        ("sizes", "1:13", 1, "1:13"),
        ("behavior", "ok", -1, "busy_loop"),
        ("compare", "yes", 1, "no"),
        ("label", "typed", 1, "plain"),
        ("formula", "a^2", 1, ""),
    ],
)
def test_step_value_respects_limits_and_choices(name, text, direction, expected):
    assert step_value(SPECS[name], text, direction) == expected


def test_step_value_rejects_non_numeric_text():
    with pytest.raises(InputError, match="'ten'"):
        step_value(SPECS["folds"], "ten", 1)


async def test_form_occupies_one_row_unless_editing(driver, control):
    assert driver.lines[2].rstrip().endswith("+4 more")
    await driver.press_and_wait("p", expected="How the run behaves.")
    await driver.wait_for_text("third extra 3", "ok · block")
    await driver.press_and_wait("shift+tab", list("77"), "enter", expected="+4 more")
    await driver.wait_until(lambda: control.started_parameters[-1].third_extra == 77)


async def test_form_step_starts_run_and_retains_previous_curve(driver):
    assert "before" not in driver.text
    await driver.press_and_wait("p", "tab", "tab", "up", expected="slope 0.3, plain")
    await driver.wait_for_text("test before", "The slope.")


async def test_form_receives_key_burst_in_order(driver):
    keys = "p", ["tab"] * 4, list("qx1"), "backspace", "v", "enter", "k"
    await driver.press_and_wait(*keys, expected="qxv = 1")


async def test_form_keeps_text_typed_before_focus_event(driver):
    field = driver.tab.form.input
    await driver.tab.run_action("edit_parameters")
    field.replace("f", *field.selection)
    await driver.pilot.pause()
    await driver.press_and_wait(list("ail_check"), "enter", expected="plain, fail_check")


async def test_form_shows_parse_error_without_running(driver, control):
    await driver.press_and_wait("p", "tab", list("99"), "enter", expected="✗ folds: ")
    await driver.wait_for_text("99", "mean test", "slope 0.2, plain")
    await driver.press_and_wait("escape", expected="folds 10")
    await driver.wait_for_no_text("✗")
    assert len(control.started_parameters) == 1


async def test_form_shows_run_error_at_its_field(driver):
    first_run = driver.tab.state.completed_run
    keys = "p", list("raise_input_error"), "enter"
    await driver.press_and_wait(*keys, expected="✗ slope: too steep for folds 10")
    await driver.wait_for_text("mean test", "The previous result is displayed")
    assert driver.tab.state.displayed_run is first_run
    keys = "p", "shift+tab", "shift+tab", list("ok"), "enter"
    await driver.press_and_wait(*keys, expected="2 checks passed")
    await driver.wait_for_no_text("✗")


async def test_boolean_key_toggles_parameter_and_command(driver):
    await driver.press_and_wait("c", expected="compare yes")
    await driver.wait_for_text("It took 0 s. The peer differs.")
    await driver.press_and_wait("y", expected="stumpwork first --compare")
    assert driver.app.clipboard == "stumpwork first --compare"
