import re

import pytest

from algos.errors import InputError
from algos.tables import Source
from tui.screens import open_table

PEOPLE_CSV = "id,[red],[/],$x$\n" + "".join(
    f"{i},{i * i if i % 10 else 'NA'},{['[b]', '$y$'][i % 2]},{i % 3}\n" for i in range(30)
)
NUMBERS_CSV = "".join(f"{i % 7},{i * i}\n" for i in range(30))


@pytest.fixture(autouse=True)
def table_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "inner"))
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "[b]people.csv").write_text(PEOPLE_CSV)
    (tmp_path / "ragged.csv").write_text("a,y\n1,0\n2,1\n3\n4,0\n")
    (tmp_path / "numbers.csv").write_text(NUMBERS_CSV)


async def wait_for_role(driver, column_name, role):
    pattern = re.compile(rf"\d +{re.escape(column_name)} +{role}")
    await driver.wait_until(lambda: pattern.search(driver.text))


async def test_open_table_applies_column_roles_to_every_tab(driver):
    await driver.press_and_wait("2", expected="boston.csv")
    await driver.press_and_wait("1", "o", list("inn"), "enter", expected="[b]people.csv")
    await driver.press_and_wait("down", "enter", expected="id (identifier)")
    await driver.wait_until_idle()
    assert [re.split(r"\s{2,}", line.strip()) for line in driver.lines[4:8]] == [
        ["1", "id", "excluded", "numeric", "0", "30", "identifier"],
        ["2", "[red]", "feature", "numeric", "3", "27", "1 to 841"],
        ["3", "[/]", "feature", "categorical", "0", "2", "$y$, [b]"],
        ["4", "$x$", "TARGET", "numeric", "0", "3", "0 to 2"],
    ]
    await driver.press_and_wait("down", "down", "t", expected="is [/], with 2 classes")
    await driver.press_and_wait("space", expected="[/] is the target")
    keys = "up", "space", "enter"
    await driver.press_and_wait(*keys, expected="[b]people.csv · 30 rows · 1 feature")
    source = driver.tab.context.source
    assert (source.target, source.drop) == ("[/]", ("[red]",))
    await driver.press_and_wait("2", expected="[b]people.csv · 30 rows")
    await driver.press_and_wait("o", "tab", expected="[red] (dropped)")
    await driver.press_and_wait("b", "enter", expected="boston.csv · 506 rows")


async def test_open_table_keeps_current_source_after_error(driver):
    await driver.press_and_wait("o", list("ragged.csv"), "enter", expected="✗ ragged.csv: line 4")
    await driver.press_and_wait(list(".gone"), "enter", expected="no such file")
    await driver.press_and_wait("escape", expected="boston.csv · 506 rows")
    await driver.press_and_wait("o", list("numbers"), "enter", expected="no header")
    await driver.press_and_wait("space", "enter", expected="has no features")
    await driver.press_and_wait("escape", expected="boston.csv · 506 rows")
    assert driver.tab.context.source == Source()


async def test_open_table_sets_header_and_cuts(driver):
    await driver.press_and_wait("o", list("inner/../numbers.csv"), "enter", expected="30 × 2")
    await driver.press_and_wait("h", expected="header yes")
    assert "29 × 2" in driver.text
    await driver.press_and_wait("c", list("half"), "enter", expected="✗")
    await driver.press_and_wait("escape", "c", list("90"), "enter", expected="cuts 90")
    await driver.press_and_wait("enter", expected="numbers.csv · 29 rows")
    assert driver.tab.context.source.cuts == (90,)


async def test_open_table_sets_type_group_time_and_task(driver):
    await driver.press_and_wait("o", list("inner/[b]people.csv"), "enter", expected="30 × 4")
    await driver.press_and_wait("O", expected="time none")
    await driver.press_and_wait("o", expected="time id")
    await driver.press_and_wait("down", "l", expected="[red] (")
    await wait_for_role(driver, "[red]", "feature +categorical")
    await driver.press_and_wait("G", expected="G group none")
    await driver.press_and_wait("down", "g", expected="The group is [/]")
    await wait_for_role(driver, "[/]", "GROUP")
    await driver.press_and_wait("k", "k", expected="a regression from 0 to 2")
    await driver.press_and_wait("enter", expected="[b]people.csv · 30 rows")
    assert driver.tab.context.source == Source(
        "inner/[b]people.csv", task="regression", categorical="[red]", group="[/]", time="id"
    )


async def test_open_table_resolves_refusal_with_missing_tokens(driver, tmp_path):
    rows = "".join(f"{i / 7},{['AS', 'EU', 'NA'][i % 3]}\n" for i in range(30))
    (tmp_path / "codes.csv").write_text("x,continent\n" + rows)
    await driver.press_and_wait("o", list("codes.csv"), "enter", expected="(press m)")
    await driver.press_and_wait("m", "'", "enter", expected="quoted as in a shell")
    await driver.press_and_wait("'", "enter", expected="with 3 classes")
    await driver.press_and_wait("enter", expected="codes.csv · 30 rows")
    assert driver.tab.context.source.missing == ("",)


async def test_open_table_resolves_refusal_with_encoding(driver, tmp_path):
    rows = "".join(f"{i / 7},{'丂亐'[i % 2]}\n" for i in range(30))
    (tmp_path / "gbk.csv").write_text("x,y\n" + rows, encoding="gbk")
    await driver.press_and_wait("o", list("gbk.csv"), "enter", expected="(press e)")
    await driver.press_and_wait("e", list("nope"), "enter", expected="must name a text encoding")
    await driver.press_and_wait("escape", "e", list("gbk"), "enter", expected="丂, 亐")
    await wait_for_role(driver, "y", "TARGET +categorical")


async def test_open_table_keeps_cursor_when_file_is_reloaded(driver, tmp_path):
    await driver.press_and_wait("o", list("inner/[b]people.csv"), "enter", expected="30 × 4")
    (tmp_path / "inner" / "[b]people.csv").write_text(PEOPLE_CSV + "\n")
    driver.press_keys("down", "down", "t")
    await wait_for_role(driver, "[/]", "TARGET")
    await driver.press_and_wait("space", expected="[/] is the target")


async def test_open_table_names_keys_in_errors(driver, monkeypatch):
    def raise_input_error(source):
        raise InputError("Try `cuts=90`.")

    monkeypatch.setattr(open_table, "load_dataset", raise_input_error)
    await driver.press_and_wait("o", "tab", expected="✗ Try cuts 90 (press c).")


async def test_file_picker_expands_home_directory(driver):
    await driver.press_and_wait("o", list("~/peo"), "enter", expected="[b]people.csv · 30 × 4")


async def test_file_picker_treats_unknown_user_as_file_name(driver, tmp_path):
    (tmp_path / "~no-user.csv").write_text(NUMBERS_CSV)
    await driver.press_and_wait("o", list("~no-user/a.csv"), "enter", expected="no such file")
    keys = "escape", "o", list("~no-user.csv"), "enter"
    await driver.press_and_wait(*keys, expected="~no-user.csv · 30 × 2")


async def test_file_picker_ignores_paging_without_visible_rows(driver):
    await driver.pilot.resize_terminal(2, 3)
    driver.press_keys("o", "pagedown", "pageup")
    await driver.wait_until_idle()
    await driver.pilot.resize_terminal(80, 24)
    await driver.wait_for_text("ragged.csv")
