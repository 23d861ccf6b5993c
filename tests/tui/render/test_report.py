import re
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import typst

from algos.errors import InputError
from algos.evaluation import folds
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from tests.tui.render.report_reader import ReportReader, normalize_text
from tests.tui.render.samples import MARKUP_STRINGS, make_figure, make_listing, make_run, make_table
from tui.commands.flags import replace_references_with_flags
from tui.commands.question import create_question_command
from tui.export import OutputExistsError
from tui.question import Context
from tui.questions import QUESTIONS
from tui.render.report import write_report
from tui.results import Check, Display, Finding, Line, Progress, Reading, Table, Timing
from tui.runs import QuestionRun

MIN_X, MAX_X, MIN_Y = 68, 528, 25  # the printable area, in points
# Question name -> the letters of the assignment's parts, each a heading of its notes.
PART_LETTERS = {
    "adaboost": "a",
    "forest": "b",
    "bound": "ab",
    "combine": "abcd",
    "logistic": "efg",
    "blend": "abc",
    "newton": "abc",
    "convexity": "ab",
    "convolution": "ab",
}


@pytest.fixture
def report_path(tmp_path):
    return tmp_path / "report.pdf"


@pytest.fixture
def build_report(report_path):
    """A function that takes the arguments of `make_run` and returns a reader of the report."""

    def build_single_chapter(*results, **options):
        list(write_report([make_run(*results, execute=False, **options)], report_path))
        return ReportReader(report_path)

    return build_single_chapter


@pytest.fixture
def no_system_fonts(monkeypatch):
    monkeypatch.setattr(typst, "compile", partial(typst.compile, ignore_system_fonts=True))


def assert_within_margins(report):
    origins = report.get_text_origins()
    assert origins
    assert [(x, y) for x, y in origins if not (MIN_X <= x <= MAX_X and y >= MIN_Y)] == []


def iter_expected_texts(run):
    """Yield the command, the notes' headings and all result text of the run's chapter."""
    yield run.command
    yield from re.findall(r"^#+ ([^$`*\n]+)$", run.entry.read_notes(), re.MULTILINE)
    for reading in run.get_results(Reading):
        yield replace_references_with_flags(reading.text, create_question_command(run.entry))
    yield from (finding.text for finding in run.get_results(Finding))
    yield from (check.claim + check.evidence for check in run.get_results(Check))
    yield from (display.title for display in run.get_results(Display))
    for table in run.get_results(Table):
        edge_count = (table.preview_rows or 0) // 2
        rows = [*table.rows[:edge_count], *table.rows[-edge_count:]] if edge_count else table.rows
        for row in rows:
            yield "".join(table.format_cell(cell, index) for index, cell in enumerate(row))


@pytest.mark.usefixtures("no_system_fonts")
def test_write_report_includes_all_parts_and_results_of_every_question(report_path):
    runs = [QuestionRun(entry, entry.load().parameters(), Context()) for entry in QUESTIONS]
    list(write_report(runs, report_path))
    report = ReportReader(report_path)

    assert len(report.chapter_titles) == len(runs) + 1  # the appendix is last
    contents = normalize_text("".join(map(report.get_page_text, range(report.chapter_starts[0]))))
    for chapter_index, run in enumerate(runs):
        text = report.get_chapter_text(chapter_index)
        page_number = report.chapter_starts[chapter_index] + 1
        assert f"{normalize_text(run.entry.title)}{page_number}" in contents
        for letter in PART_LETTERS.get(run.entry.name, ""):
            assert re.search(rf"^#+ \({letter}\) ", run.entry.read_notes(), re.MULTILINE)
        assert [item for item in iter_expected_texts(run) if normalize_text(item) not in text] == []
        assert not report.has_missing_glyph(chapter_index)
        assert not re.search(r"\\[a-z]{2}|\$", text)  # no LaTeX source
    assert "algos/adaboost.py" in report.get_page_text(report.chapter_starts[-1])


def test_write_report_prints_user_text_literally(build_report):
    names = (*MARKUP_STRINGS, "=1+1", "#let x = 1", "Ελληνικά", "a--b // c")
    lines = [Line(f"line {name}", np.arange(2), np.ones(2)) for name in names]
    text = build_report(
        Reading("headline", " ".join(f"reading {name}" for name in names)),
        *(Finding(name, f"finding {name}") for name in names),
        *(Check(name, f"claim {name}", True, f"evidence {name}") for name in names),
        make_table(("name",), [(f"cell {name}",) for name in names]),
        make_listing("\n".join(f"listing {name}" for name in names)),
        make_figure(*lines, title="title $x$ \x1b\udce9"),
        source_path=Path("my #1 $x$.csv"),
    ).get_chapter_text()
    for prefix in ("reading", "finding", "claim", "evidence", "cell", "listing", "line"):
        assert [name for name in names if normalize_text(prefix + name) not in text] == []
    assert "title$x$\ufffd\ufffd" in text
    assert normalize_text("stumpwork sample 'my #1 $x$.csv'") in text


def test_write_report_rewrites_parameters_of_dataset_description_as_flags(build_report):
    reading = Reading("headline", "Use `target`, `cuts=90` or `header=False`, not `unknown`.")
    expected = "Use --target, --cuts 90 or --no-header, not `unknown`."
    assert normalize_text(expected) in build_report(reading).get_chapter_text()


def test_write_report_keeps_line_breaks_of_listing(build_report):
    report = build_report(make_listing("first\r\n\tsecond\nthird"))
    lines = report.get_page_text(report.chapter_starts[0]).splitlines()
    assert {"first", "second", "third"} <= {line.strip() for line in lines}


@pytest.mark.usefixtures("no_system_fonts")
def test_write_report_prints_code_points_of_cjk_without_font(build_report):
    table = make_table(("猫",), [("犬",)])
    report = build_report(Finding("finding", "价格 größe Ελλάς Київ"), table)
    assert "[U+4EF7][U+683C]größe" in report.get_chapter_text()
    assert "[U+732B][U+72AC]" in report.get_chapter_text()
    assert not report.has_missing_glyph()


def test_report_reader_detects_missing_glyph(build_report):
    assert build_report(Finding("finding", "\U0010fffd")).has_missing_glyph()


def test_write_report_typesets_latex_as_math(build_report):
    notes = r"Let $\alpha_t \le \ln\sqrt{2}$ and $\hat y$." + "\n\n"
    notes += r"$$H = \begin{bmatrix} 1 & -2 \\ 3 & 4 \end{bmatrix} \arg\min_h g''(h)$$"
    text = build_report(notes=notes).get_chapter_text()
    assert "Letαt≤ln√2and" in text
    assert "H=[13-24]argminhg′′(h)" in text  # Typst emits a matrix in column-major order
    assert "\\" not in text and "$" not in text


def test_write_report_rejects_unknown_latex_command(build_report):
    with pytest.raises(ValueError, match=r"unsupported LaTeX token in the notes: \\unknown"):
        build_report(notes=r"$\unknown x$")


def test_write_report_counts_failed_checks_and_omits_timings(build_report):
    report = build_report(
        Check("true", "A true claim.", True, "1 = 1"),
        Check("false", "A false claim.", False, "1 = 2"),
        Timing("time", "Took 1.234 s."),
    )
    assert "1 of 2 checks failed" in report.get_page_text(0)
    assert normalize_text("fails A false claim. 1 = 2") in report.get_chapter_text()
    assert "1.234" not in report.get_chapter_text()


@pytest.mark.parametrize("shape", [(24, 102), (104, 12), (200, 3)])
def test_write_report_fits_every_cell_of_large_table_within_margins(build_report, shape):
    cells = 10_000 + np.arange(np.prod(shape)).reshape(shape)
    columns = tuple(f"c{index}" for index in range(shape[1]))
    report = build_report(make_table(columns, list(map(tuple, cells.tolist()))))
    words = " ".join(map(report.get_page_text, report.get_page_indices())).split()
    assert set(map(str, cells.flat)) <= set(words)
    assert_within_margins(report)


def test_write_report_breaks_table_with_tall_rows_across_pages(build_report):
    rows = [(index, "W" * 280, "word " * 50, f"end{index}") for index in range(12)]
    report = build_report(make_table(("n", "W" * 100, "words", "last"), rows))
    assert all(f"end{index}" in report.get_chapter_text() for index in range(12))
    assert_within_margins(report)


def test_write_report_truncates_middle_of_long_table_with_notice(build_report):
    table = make_table(("n",), [(f"r{index}.",) for index in range(50_000)])
    text = build_report(table).get_chapter_text()
    assert "r0." in text and "r49999." in text
    assert normalize_text("Left out here: 49,000 of its 50,000 rows. --save writes") in text


def test_write_report_lists_each_source_file_once(build_report):
    appendix = build_report(modules=(folds, folds)).get_chapter_text(1)
    source = Path(folds.__file__).read_text(encoding="utf-8")
    assert appendix.count(normalize_text(source)) == 1


def test_write_report_is_reproducible(tmp_path):
    paths = tmp_path / "a.pdf", tmp_path / "b.pdf"
    for path in paths:
        list(write_report([make_run(Finding("finding", "Text."), execute=False)], path))
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert ReportReader(paths[0]).pdf.metadata.creation_date is None


def test_write_report_prefixes_progress_with_question_name(report_path):
    run = make_run(Progress("fold 1"), execute=False)
    messages = [progress.text for progress in write_report([run], report_path)]
    assert messages == ["sample", "sample: fold 1", "sample: drawing", "typesetting"]


def test_write_report_rejects_existing_file_before_running_unless_forced(report_path):
    run = make_run(Finding("finding", "Text."), execute=False)
    report_path.write_text("original")
    with pytest.raises(OutputExistsError):
        list(write_report([run], report_path))
    assert (report_path.read_text(), run.results) == ("original", {})
    list(write_report([run], report_path, force=True))
    assert report_path.read_bytes().startswith(b"%PDF")


def test_write_report_names_question_of_input_error_and_writes_nothing(build_report, tmp_path):
    def raise_input_error():
        raise InputError("too few rows")

    with pytest.raises(InputError, match="sample: too few rows"):
        build_report(raise_input_error)
    assert list(tmp_path.iterdir()) == []


def test_write_report_cancels_without_waiting_for_typst(build_report, tmp_path, monkeypatch):
    token, released, finished = CancellationToken(), threading.Event(), threading.Event()

    def compile_until_released(*_args, **_kwargs):
        token.set()
        released.wait(60)
        finished.set()
        return b"%PDF"

    monkeypatch.setattr(typst, "compile", compile_until_released)
    with cancellation_scope(token), pytest.raises(Cancelled):
        build_report()
    assert not finished.is_set()
    released.set()
    assert list(tmp_path.iterdir()) == []
