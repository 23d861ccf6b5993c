"""`stumpwork check`: is someone's own AdaBoost or forest correct, and if not, what is wrong?"""

import json
import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click

from algos.errors import InputError
from algos.text import format_count, format_list, replace_control_characters
from tui.commands.flags import Command, replace_references_with_flags
from tui.commands.options import FORCE_OPTION, MAX_JOBS, OutputFormat, UserPath, create_typed_option
from tui.commands.streams import print_stderr, write_stdout
from tui.kinds import Integer, Number
lazy from algos.grading.checking import CheckResult, Verdict, iter_results, list_jobs
lazy from algos.grading.discovery import FUNCTION_NAMES, Submission, find_submissions
lazy from algos.grading.process import Supervisor
lazy from tui.commands.output import EXIT_FAILED_CHECK
lazy from tui.commands.progress import run_with_progress
lazy from tui.export import check_directory_writable, check_output_paths, write_files_atomically
lazy from tui.render.serialization import to_csv
lazy from tui.results import Progress, Table

DEFAULT_TIMEOUT_SECONDS = 300
MAX_TIMEOUT_SECONDS = 86_400
MAX_TEXT_WIDTH = 100
COLUMNS = ("submission", "function", "verdict", "conventions", "mistakes", "evidence")


@click.command(
    "check",
    cls=Command,
    params=[
        click.Argument(["paths"], metavar="PATH...", nargs=-1, required=True, type=UserPath()),
        click.Option(
            ["--estimator"], metavar="CLASS", help="Test this class's fit and predict instead."
        ),
        create_typed_option(
            "--timeout",
            Number(0, MAX_TIMEOUT_SECONDS, positive=True),
            f"Seconds for each function of a submission.  [default: {DEFAULT_TIMEOUT_SECONDS}]",
        ),
        click.Option(
            ["--no-sandbox"], is_flag=True, help="Let submissions use your files and the network."
        ),
        click.Option(
            ["--format", "output_format"],
            type=click.Choice(OutputFormat, case_sensitive=False),
            metavar="text|json|csv",
            default=OutputFormat.TEXT,
            help="The output format.  [default: text]",
        ),
        click.Option(
            ["--save"],
            metavar="DIR",
            type=UserPath(),
            help="Also write the results, and the table of each unexplained one, as CSV.",
        ),
        FORCE_OPTION,
        create_typed_option(
            "--jobs",
            Integer(1, MAX_JOBS),
            "Submissions to run at once.  [default: the available CPUs]",
        ),
    ],
)
def run_check_command(
    paths: tuple[Path, ...],
    estimator: str | None,
    timeout: float | None,
    no_sandbox: bool,
    output_format: OutputFormat,
    save: Path | None,
    force: bool,
    jobs: int | None,
) -> int:
    """Find the mistakes in implementations of myABoost and myRForest.

    A PATH is a Python file, a directory with one submission, or a directory of submissions. Each
    runs unmodified in a sandbox. The exit status is 1 unless every verdict is "correct".
    """
    if estimator is not None and not estimator.isidentifier():
        raise InputError(f"--estimator must be the name of a class; got {estimator!r}")
    names = FUNCTION_NAMES if estimator is None else (estimator,)
    timeout = timeout or DEFAULT_TIMEOUT_SECONDS
    submissions, skipped = find_submissions(paths, names)
    if save is not None:
        check_directory_writable(save)
        check_output_paths([save / "check-results.csv"], force)
    with Supervisor(timeout, use_sandbox=not no_sandbox) as supervisor:
        results = _check_submissions(supervisor, submissions, jobs)
    table = _create_table(results)
    findings = list(_iter_findings(results, submissions, names, skipped))
    if output_format == OutputFormat.JSON:
        parameters = {"estimator": estimator, "timeout": timeout, "no_sandbox": no_sandbox}
        fields = {key: getattr(table, key) for key in ("name", "title", "columns", "rows")}
        document = {"question": "check", "parameters": parameters, "tables": [fields], "checks": []}
        write_stdout(json.dumps(document | {"findings": findings}, indent=2) + "\n")
    elif output_format == OutputFormat.CSV:
        write_stdout(to_csv(table), force_utf8=True)
        print_stderr("\n".join(findings))
    else:
        width = min(shutil.get_terminal_size().columns, MAX_TEXT_WIDTH)
        write_stdout("".join(f"{line}\n" for line in _render_text(results, findings, width)))
    if save is not None:
        _save_results(results, table, save, force)
    return 0 if all(result.verdict == Verdict.CORRECT for result in results) else EXIT_FAILED_CHECK


def _check_submissions(
    supervisor: Supervisor, submissions: Sequence[Submission], thread_count: int | None
) -> list[CheckResult]:
    jobs = list_jobs(submissions)
    results: dict[int, CheckResult] = {}
    command = click.get_current_context().command

    def iter_progress() -> Iterator[Progress]:
        total = format_count(len(jobs), "function")
        yield Progress(f"checked 0 of {total}", 0, len(jobs))
        for index, result in iter_results(supervisor, jobs, thread_count):
            evidence = [
                replace_references_with_flags(text, command)
                if result.verdict == Verdict.TIMEOUT
                else text
                for text in result.evidence
            ]
            name = replace_control_characters(result.submission)
            results[index] = replace(result, submission=name, evidence=tuple(evidence))
            yield Progress(f"checked {len(results)} of {total}", len(results), len(jobs))

    run_with_progress(iter_progress())
    return [results[index] for index in range(len(jobs))]


def _create_table(results: Sequence[CheckResult]) -> Table:
    rows = [
        (
            r.submission,
            r.function,
            r.verdict.value,
            ",".join(r.conventions),
            ",".join(r.mistakes),
            " ".join(r.evidence),
        )
        for r in results
    ]
    return Table(name="results", title="Verdicts", view="Results", columns=COLUMNS, rows=rows)


def _iter_findings(
    results: Sequence[CheckResult],
    submissions: Sequence[Submission],
    names: Sequence[str],
    skipped: Sequence[Path],
) -> Iterator[str]:
    counts = Counter(result.verdict for result in results)
    summary = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    yield f"Checked {format_count(len(results), 'function')}: {summary}."
    for name in names:
        if lacking := [str(s.path) for s in submissions if name not in s.definitions]:
            yield replace_control_characters(f"No {name} to check in {format_list(lacking)}.")
    if skipped:
        yield replace_control_characters(
            f"Not Python, and skipped: {format_list(list(map(str, skipped)))}."
        )
    if any(result.counterexample for result in results):
        yield "--save DIR writes the table behind each unexplained result."


def _render_text(results: Sequence[CheckResult], findings: list[str], width: int) -> Iterator[str]:
    """Yield each result in full, and then the table of verdicts, which so stays on the screen."""

    def wrap(text: str, indent: int = 0, hanging_indent: int = 0) -> list[str]:
        return textwrap.wrap(
            text,
            max(width, hanging_indent + 20),
            initial_indent=" " * indent,
            subsequent_indent=" " * hanging_indent,
            break_on_hyphens=False,
        )

    for result in results:
        yield from wrap(f"{result.submission}, {result.function}: {result.verdict}", 0, 4)
        if result.conventions:
            yield from wrap(f"Conventions: {', '.join(result.conventions)}", 2, 4)
        for paragraph in result.evidence:
            yield from wrap(paragraph, 2, 4)
        yield ""
    if len({result.submission for result in results}) > 1:
        rows = [(*COLUMNS[:3], "mistakes")]
        rows += [(r.submission, r.function, r.verdict, ", ".join(r.mistakes)) for r in results]
        widths = [max(len(row[column]) for row in rows) + 2 for column in range(3)]
        for *cells, mistakes in rows:
            line = "".join(map(str.ljust, cells, widths, strict=True))
            if len(line + mistakes) <= width:
                yield (line + mistakes).rstrip()
            else:
                yield from (line.rstrip(), *wrap(mistakes, 4, 4))
        yield ""
    for finding in findings:
        yield from wrap(finding)


def _save_results(
    results: Sequence[CheckResult], table: Table, output_directory: Path, force: bool
) -> None:
    files = {output_directory / "check-results.csv": to_csv(table).encode("utf-8-sig")}
    for row_number, result in enumerate(results, 1):
        if result.counterexample:
            stem = re.sub(r"\W+", "_", Path(result.submission).stem, flags=re.ASCII)[:80]
            path = output_directory / f"check-{row_number}-{stem}-{result.function}.csv"
            files[path] = result.counterexample.encode()
    write_files_atomically(files, force)
    print_stderr(f"Wrote {format_count(len(files), 'file')} to {output_directory}")
