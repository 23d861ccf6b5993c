"""Runs an export in a thread, and displays its progress and outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual import work
from textual.content import Content
from textual.message import Message
from textual.reactive import var

from algos.errors import InputError
from algos.text import format_count
from tui.results import Progress
from tui.runs import QuestionRun
from tui.widgets.question_tab import POLL_INTERVAL_SECONDS
from tui.widgets.status import (
    StatusLine,
    format_error_text,
    format_exception_message,
    format_progress,
)
from tui.widgets.threads import IMPORT_LOCK, run_in_thread
lazy from tui import export, model_files
lazy from tui.render import report

type ProgressCallback = Callable[[Progress], None]
# Called off the UI thread with (path, overwrite, on_progress). Returns the success message.
type ExportJob = Callable[[Path, bool, ProgressCallback], str]


def export_results(
    run: QuestionRun, output_directory: Path, overwrite: bool, _on_progress: ProgressCallback
) -> str:
    with IMPORT_LOCK:
        save_run = export.save_run
    paths = save_run(run, output_directory, overwrite)
    return f"Saved {format_count(len(paths), 'file')} in {output_directory.absolute()}"


def export_report(
    create_runs: Callable[[], Sequence[QuestionRun]],
    path: Path,
    overwrite: bool,
    on_progress: ProgressCallback,
) -> str:
    with IMPORT_LOCK:
        write_report = report.write_report
    for progress in write_report(list(create_runs()), path, overwrite):
        on_progress(progress)
    return f"Wrote {path.absolute()}"


def export_model(
    run: QuestionRun, path: Path, overwrite: bool, _on_progress: ProgressCallback
) -> str:
    with IMPORT_LOCK:
        save_model = model_files.save_model
    return save_model(run, path, overwrite)


def export_predictions(
    run: QuestionRun,
    table_path: Path,
    id_column: str | None,
    submission: bool,
    path: Path,
    overwrite: bool,
    _on_progress: ProgressCallback,
) -> str:
    with IMPORT_LOCK:
        predict_with_run = model_files.predict_with_run
    return predict_with_run(run, table_path, id_column, submission, path, overwrite)


class ExportStatus(StatusLine):
    is_busy = var(False, init=False, bindings=True)

    @dataclass
    class OutputExists(Message):
        """`job` wrote nothing, because it would have overwritten the files in `summary`."""

        job: ExportJob
        path: Path
        summary: str

    def __init__(self) -> None:
        super().__init__(multiline=True)

    def start_export(self, job: ExportJob, path: Path, *, overwrite: bool = False) -> None:
        progress = Progress(f"writing {path}")
        self.is_busy = True
        self.set_text(format_progress(progress))
        self._run_job(job, path, overwrite, [progress])

    def cancel(self) -> None:
        self.workers.cancel_node(self)
        self._finish_export(Content("■ Export cancelled."))

    def clear_outcome(self) -> None:
        if not self.is_busy:
            self.set_text("")

    @work(exclusive=True, description="export")
    async def _run_job(
        self, job: ExportJob, path: Path, overwrite: bool, progress_log: list[Progress]
    ) -> None:
        timer = self.set_interval(
            POLL_INTERVAL_SECONDS, lambda: self.set_text(format_progress(progress_log[-1]))
        )
        try:
            message = await run_in_thread(partial(job, path, overwrite, progress_log.append))
        except Exception as error:
            # The first test skips import failures, which the second would repeat on this thread.
            if isinstance(error, InputError) and isinstance(error, export.OutputExistsError):
                self._finish_export(Content("Nothing was written."))
                self.post_message(self.OutputExists(job, path, error.summary))
            else:
                self._finish_export(format_error_text(format_exception_message(error)))
        else:
            self._finish_export(Content.styled(f"✓ {message}", "$success"))
        finally:
            timer.stop()

    def _finish_export(self, outcome: Content) -> None:
        self.is_busy = False
        self.set_text(outcome)
