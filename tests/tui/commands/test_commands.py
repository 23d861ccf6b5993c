import csv
import json
import re
from pathlib import Path

import pytest

from tests.tui.commands import fake_question
from tui.questions import QUESTIONS, Entry
from tui.results import Check

BRAILLE_PATTERN = re.compile("[\u2801-\u28ff]")


def test_text_output_has_all_sections_in_order_and_timings_go_to_stderr(run_cli):
    status, stdout, stderr = run_cli("fake --jobs 3")
    sections = [
        "A fake question",
        "Read 2 rows.",
        "0.3333",
        "Curve",
        "[bold]1",
        "✓ Thirds",
        "--step 1 to 3",
    ]
    assert status == 0
    assert sorted(sections, key=stdout.index) == sections
    assert "threads" not in stdout
    assert stderr.startswith("3 threads")


@pytest.mark.parametrize("arguments", ["", "--format csv", "--table thirds", "--step 1"])
def test_failed_check_is_printed_and_exits_with_status_1(run_cli, arguments):
    status, stdout, stderr = run_cli(f"fake --behavior fail_check {arguments}")
    assert status == 1
    assert re.search("fails: Thirds add up", stdout + stderr, re.IGNORECASE)


def test_table_option_filters_json(run_cli):
    document = json.loads(run_cli("fake -R 1 --format json --table thirds")[1])
    assert document["command"] == "stumpwork fake -R 1"
    assert [table["rows"] for table in document["tables"]] == [[[0, 0.0]]]


def test_csv_output_concatenates_tables(run_cli):
    _, stdout, stderr = run_cli("fake --format csv")
    assert list(csv.reader(stdout.splitlines())) == [
        ["table", "n", "third", "é", "é"],
        ["thirds", "0", "0.0", "", ""],
        ["thirds", "1", str(1 / 3), "", ""],
        ["words", "7", "", "α ≥", "价"],
    ]
    assert "Read 2 rows." in stderr


def test_table_option_prints_one_table_without_truncation(run_cli):
    assert run_cli("fake -R 1 --format csv --table thirds")[1] == "n,third\n0,0.0\n"
    assert len(run_cli("fake -R 600 --table thirds")[1].splitlines()) == 603


def test_step_and_notes_options_print_only_their_output(run_cli):
    assert run_cli("fake --step 3")[:2] == (0, "Steps: step 3 of 3\nk = 2\n")
    assert run_cli("fake --notes --behavior raise_key_error")[1].endswith("Take x².\n")


@pytest.mark.parametrize(
    ("variables", "flag", "uses_braille"),
    [
        ({}, "", True),
        ({}, "--markers blocks", False),
        ({"TERM": "linux"}, "", False),
        ({"STUMPWORK_MARKERS": "blocks"}, "", False),
        ({"STUMPWORK_MARKERS": "blocks"}, "--markers braille", True),
    ],
)
def test_markers_follow_the_flag_then_the_environment(
    run_cli, monkeypatch, variables, flag, uses_braille
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert bool(BRAILLE_PATTERN.search(run_cli(f"fake {flag}")[1])) == uses_braille


def test_color_is_written_to_a_pipe_only_with_force_color(run_cli, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("COLORTERM", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    assert "\x1b" not in run_cli("fake")[1]
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[38;5;" in run_cli("fake")[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[38;5;" not in run_cli("fake")[1]


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("adabost -B 5", "Did you mean 'adaboost'?"),
        ("zzz", "no command or file 'zzz'"),
        ("missing.csv", "missing.csv"),
        ("--jobs 1 forest", "the command comes before its options"),
        ("fake --rowz 1", "--rows"),
        ("fake -R", "-R"),
        ("fake -R many", "-R: 'many' is not an integer"),
        ("fake --behavior raise_input_error", "-R: too many for this table"),
        ("fake a b", "extra argument"),
        ("fake --format xml", "'xml'"),
        ("fake --cuts 50,x", "--cuts: 'x' is not a number"),
        ("fake --jobs 0", "--jobs: 0 is outside"),
        ("fake --table unknown", "thirds, words"),
        ("fake --step 4", "this run has 3 steps"),
        ("fake --step 1 --format json", "--step cannot be combined with --format json"),
        ("fake --notes --save here", "--notes cannot be combined with --save"),
        ("fake --step 1 --save a --format csv", "--step cannot be combined with --format csv"),
        ("~no-such-user", "cannot read ~no-such-user"),
        ("adaboost ~no-such-user/a.csv", "~no-such-user/a.csv"),
        ("adaboost --fold-file ~no-such-user", "~no-such-user"),
        ("blend ~no-such-user --scores 1,2 --zero-score 3", "~no-such-user"),
        ("report --only newton,unknown", "--only: 'unknown' is not one of"),
    ],
)
def test_invalid_input_prints_one_line_and_exits_with_status_2(run_cli, command_line, message):
    status, stdout, stderr = run_cli(command_line)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert message in stderr


def test_internal_error_exits_with_status_70_or_raises_in_debug_mode(run_cli, monkeypatch):
    status, _, stderr = run_cli("fake --behavior raise_key_error")
    assert (status, stderr.count("\n")) == (70, 1)
    monkeypatch.setenv("STUMPWORK_DEBUG", "1")
    with pytest.raises(KeyError):
        run_cli("fake --behavior raise_key_error")


def test_save_fails_at_the_first_existing_file_unless_forced(run_cli):
    table = Path("results/fake-thirds.csv")
    table.parent.mkdir()
    table.write_text("original")
    status, _, stderr = run_cli(
        "fake --save results --behavior raise_key_error"
    )  # stops before the KeyError
    assert (status, table.read_text()) == (2, "original")
    assert "--force" in stderr
    assert run_cli("fake --save results --force")[0] == 0
    assert table.read_text().startswith("n,third")
    assert Path("results/fake-curve.png").exists()


def test_report_is_written_despite_a_failed_check(run_cli, patch_question):
    patch_question(run=lambda *_: iter([Check("c", "It adds up.", False, "1, 2")]))
    status, _, stderr = run_cli("report --only fake -o fake.pdf")
    assert status == 1
    assert "It adds up." in stderr
    assert Path("fake.pdf").read_bytes().startswith(b"%PDF")
    assert run_cli("report --only fake -o fake.pdf")[0] == 2


def test_default_command_prints_two_questions_without_a_terminal(run_cli, monkeypatch):
    monkeypatch.setattr(Entry, "load", lambda _: fake_question.QUESTION)
    status, stdout, _ = run_cli("")
    assert status == 0
    assert [entry.name for entry in QUESTIONS if entry.title in stdout] == ["adaboost", "forest"]


def test_default_command_opens_the_app_on_a_terminal(run_cli, monkeypatch):
    calls = []
    monkeypatch.setattr("tui.commands.workbench.has_terminal", lambda: True)
    monkeypatch.setattr("tui.commands.workbench.run_workbench", lambda *args: calls.append(args))
    Path("adaboosted").touch()
    assert run_cli("adaboosted --target y --markers blocks")[0] == 0
    [(context, markers)] = calls
    assert (context.source.path.name, context.source.target, markers) == (
        "adaboosted",
        "y",
        "blocks",
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("con", ["plain,convexity", "plain,convolution"]),
        ("--tar", ["plain,--target"]),
        ("data/", ["file,data/"]),
        ("fake --behavior f", ["plain,fail_check"]),
    ],
)
def test_shell_completion_offers_commands_options_and_choices(
    run_cli, monkeypatch, capsys, arguments, expected
):
    monkeypatch.setenv("_STUMPWORK_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"stumpwork {arguments}")
    monkeypatch.setenv("COMP_CWORD", str(len(arguments.split())))
    with pytest.raises(SystemExit):
        run_cli("")
    assert capsys.readouterr().out.split() == expected


@pytest.mark.parametrize("output", ["new/", "new/.", "new/..", "''"])
def test_report_rejects_a_directory_as_output(run_cli, tmp_path, output):
    status, _, stderr = run_cli(f"report --only fake -o {output}")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert "-o must name a file" in stderr


def test_path_options_expand_the_home_directory(run_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    stdout = run_cli("fake ~/a.csv --extra-file=~/b.csv --save=~/results --format json")[1]
    expected = f"stumpwork fake {tmp_path}/home/a.csv --extra-file {tmp_path}/home/b.csv"
    assert json.loads(stdout)["command"] == expected
    assert Path("home/results/fake-thirds.csv").is_file()
