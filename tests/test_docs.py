"""The documentation's examples run, and its relative links resolve."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
from pypdf import PdfReader

from tui import cli
from tui.question import Context
from tui.questions import Entry
from tui.render.report import write_report
from tui.runs import QuestionRun

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted((ROOT / "docs").glob("*.md"))]
DATA_FILE_PATTERN = re.compile(r"\S\.(csv|xlsx)\b")


def get_code_blocks(page, language):
    return re.findall(
        rf"^ *```{language}\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.S | re.M
    )


def parametrize_examples(get_examples):
    cases = [
        pytest.param(example, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, example in enumerate(get_examples(page), 1)
    ]
    assert len(cases) > 9  # guards against a pattern that matches nothing
    return pytest.mark.parametrize("example", cases)


def get_python_examples(page):
    return [code for code in get_code_blocks(page, "python") if "QUESTION =" not in code]


def get_shell_commands(page):
    """Return the `stumpwork` commands that need no file of the user's."""
    lines = [line.strip() for block in get_code_blocks(page, "sh") for line in block.splitlines()]
    return [
        line
        for line in lines
        if line.startswith("stumpwork ") and not DATA_FILE_PATTERN.search(line)
    ]


@parametrize_examples(get_python_examples)
def test_python_example_runs_and_prints(example, capsys):
    exec(example, {"__name__": "example"})
    assert capsys.readouterr().out


@parametrize_examples(get_shell_commands)
def test_shell_example_succeeds(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.run(shlex.split(example, comments=True)[1:]) == 0
    assert capsys.readouterr().out or any(tmp_path.iterdir())


def test_example_question_renders_as_a_report_chapter(tmp_path, monkeypatch):
    (code,) = get_code_blocks(ROOT / "docs/architecture.md", "python")
    monkeypatch.setitem(sys.modules, name := "tui.questions.roots", module := ModuleType(name))
    exec(code, vars(module))
    monkeypatch.setattr(Entry, "read_notes", lambda _: "Average $x$ and $a/x$.")
    run = QuestionRun(Entry("roots", "Roots", "Extra", "Roots"), module.Parameters(9.0), Context())
    list(run.run())
    list(write_report([run], tmp_path / "roots.pdf", False))
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "roots.pdf").pages)
    assert "After ten steps, x = 3." in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_links_resolve_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
