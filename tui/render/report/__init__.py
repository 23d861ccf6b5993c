"""The PDF report: `content.py` builds a JSON document, and `report.typ` typesets it."""

import json
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

lazy import typst

from algos.errors import InputError
from algos.runtime.cancellation import run_in_daemon_thread
from tui.export import check_directory_writable, check_output_paths, write_files_atomically
from tui.render.report.content import build_appendix, build_chapter, build_title_page
from tui.results import Progress
from tui.runs import QuestionRun


def write_report(
    runs: Sequence[QuestionRun], path: Path, force: bool = False
) -> Iterator[Progress]:
    """Execute `runs`, which keep their results, and write the PDF to `path`, yielding progress.

    `path` is validated before any run starts. An existing file is replaced only with `force`.
    """
    check_output_paths([path], force, runs)
    check_directory_writable(path.parent)
    step_count = len(runs) + 1
    chapters = []
    for run_index, run in enumerate(runs):
        name = run.entry.name
        yield Progress(name, run_index, step_count)
        try:
            for result in run.run():
                if isinstance(result, Progress):
                    yield Progress(f"{name}: {result.text}", run_index, step_count)
        except InputError as error:
            raise InputError(f"{name}: {error}", error.parameter) from None
        yield Progress(f"{name}: drawing", run_index, step_count)
        chapters.append(build_chapter(run))
    yield Progress("typesetting", len(runs), step_count)
    content = {**build_title_page(runs), "chapters": chapters, "sources": build_appendix(runs)}
    write_files_atomically({path: _compile_pdf(content)}, force)


def _compile_pdf(content: dict[str, Any]) -> bytes:
    files: Any = {"content.json": json.dumps(content).encode()}
    for resource in resources.files(__name__).iterdir():
        if resource.name.endswith((".typ", ".yaml")):
            files[resource.name] = resource.read_bytes()
    files["main.typ"] = files.pop("report.typ")
    # Typst embeds the text and math fonts. The SVG figures need matplotlib's.
    font_paths = [str(resources.files("matplotlib") / "mpl-data" / "fonts" / "ttf")]
    # Compilation cannot be interrupted, so cancellation and exit must not wait for it.
    return run_in_daemon_thread(lambda: typst.compile(files, font_paths=font_paths, pdf_tags=False))
