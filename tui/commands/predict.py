"""`stumpwork predict`: apply a model file to a table, and write CSV."""

from collections.abc import Iterator
from pathlib import Path

import click

from algos.persistence import load_model
from algos.workers import Threads
from tui.commands.flags import Command
from tui.commands.options import FORCE_OPTION, JOBS_OPTION, OutputFilePath, UserPath
from tui.commands.progress import run_with_progress
from tui.commands.streams import print_stderr, write_stdout
from tui.model_files import check_output_file, save_predictions
from tui.predictions import FilePredictions, predict_file
from tui.results import Progress


@click.command(
    "predict",
    cls=Command,
    params=[
        click.Argument(["model_path"], metavar="MODEL", type=UserPath()),
        click.Argument(["path"], metavar="FILE", type=UserPath()),
        click.Option(["--id"], metavar="COLUMN", help="Copy this column to the output, as typed."),
        click.Option(
            ["--submission"],
            is_flag=True,
            help="Name the prediction after the target and omit the probabilities, as for Kaggle.",
        ),
        click.Option(
            ["-o", "--output"],
            metavar="FILE",
            type=OutputFilePath("predictions.csv"),
            help="Where to write the CSV.  [default: standard output]",
        ),
        click.Option(
            ["--encoding"], metavar="NAME", help="FILE's text encoding.  [default: as in training]"
        ),
        FORCE_OPTION,
        JOBS_OPTION,
    ],
)
def run_predict_command(
    model_path: Path,
    path: Path,
    id: str | None,
    submission: bool,
    output: Path | None,
    encoding: str | None,
    force: bool,
    jobs: int | None,
) -> int:
    """Predict each row of FILE with a MODEL that `stumpwork fit` wrote.

    Columns are matched by name. If FILE has the target, the scores go to standard error.
    """
    if output is not None:
        check_output_file(output, force, input_paths=[model_path, path])
    results: list[FilePredictions] = []

    def predict_rows() -> Iterator[Progress]:
        yield Progress("predicting")
        results.append(predict_file(load_model(model_path), path, id, encoding, Threads(jobs)))

    run_with_progress(predict_rows())
    (predictions,) = results
    if output is None:
        for chunk in predictions.iter_csv_chunks(submission):
            write_stdout(chunk, force_utf8=True)
    else:
        print_stderr(save_predictions(predictions, submission, output, force))
    for note in predictions.notes:
        print_stderr(note)
    return 0
