"""Saving a run's model and a file's predictions, for the command line and the workbench."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from algos.errors import InputError
from algos.persistence import serialize_model
from algos.text import format_count
from algos.workers import Threads
from tui.export import (
    check_directory_writable,
    check_output_paths,
    write_files_atomically,
)
from tui.predictions import FilePredictions, predict_file
from tui.results import ModelFactory
from tui.runs import QuestionRun


def check_output_file(
    path: Path, force: bool, runs: Sequence[QuestionRun] = (), input_paths: Sequence[Path] = ()
) -> None:
    """Fail before any work if `path` cannot be written, or if it is an input."""
    if path.exists() and any(other.exists() and path.samefile(other) for other in input_paths):
        raise InputError(f"cannot write {path}: it is an input of the prediction")
    check_output_paths([path], force, runs)
    check_directory_writable(path.parent)


def save_model(run: QuestionRun, path: Path, force: bool) -> str:
    """Write the model of a finished run, and return a sentence that says so."""
    check_output_file(path, force, [run])
    (factory,) = run.get_results(ModelFactory)
    _, _, *arguments = shlex.split(run.command)
    command = shlex.join(["stumpwork", "fit", *arguments, "-o", str(path)])
    model = replace(factory.fit(), command=command)
    write_files_atomically({path: serialize_model(model)}, force)
    return f"Saved {model.name}, fitted to all rows, as {path}"


def save_predictions(
    predictions: FilePredictions, submission: bool, path: Path, force: bool
) -> str:
    """Write the predictions as CSV, and return a sentence that says so."""
    text = "".join(predictions.iter_csv_chunks(submission))
    # Excel needs a byte-order mark to detect UTF-8, but a submission is read by a program.
    encoding = "utf-8" if submission or text.isascii() else "utf-8-sig"
    write_files_atomically({path: text.encode(encoding)}, force)
    return f"Wrote {format_count(len(predictions.values), 'prediction')} to {path}."


def predict_with_run(
    run: QuestionRun,
    table_path: Path,
    id_column: str | None,
    submission: bool,
    path: Path,
    force: bool,
) -> str:
    """Predict a table with the model of a finished run, write the CSV, and describe the outcome."""
    check_output_file(path, force, [run], [table_path])
    (factory,) = run.get_results(ModelFactory)
    predictions = predict_file(factory.fit(), table_path, id_column, threads=Threads())
    return " ".join([save_predictions(predictions, submission, path, force), *predictions.notes])
