"""The best blend from leaderboard scores alone, on Boston or on the user's predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import algos.blending.leaderboard
import algos.blending.oracle
from algos.blending.demonstration import make_boston_competition, make_search_instance
from algos.blending.leaderboard import (
    MAX_PRIVATE_FRACTION,
    Leaderboard,
    infer_decimals,
    validate_scores,
)
from algos.blending.oracle import validate_search_size
from algos.blending.predictions import PredictionFile, read_predictions
from algos.errors import InputError
from algos.text import format_count, format_list
from tui.kinds import File, Integer, Number, NumberList
from tui.parameters import parameter
from tui.question import Context, Question
from tui.questions.blend import checks, search, views
from tui.questions.blend.sensitivity import SensitivityAnalysis
from tui.results import Progress, Result


@dataclass(frozen=True)
class Parameters:
    predictions: Path | None = parameter(
        None,
        File(),
        "Your predictions, with a column for each model. Empty: a demonstration on Boston.",
        label="file",
        positional=True,
    )
    scores: tuple[float, ...] | None = parameter(
        None, NumberList(Number(minimum=0)), "The rMSE of each of your models, in column order."
    )
    zero_score: float | None = parameter(
        None, Number(minimum=0), "The rMSE of predicting 0 everywhere.", label="zero"
    )
    decimals: int | None = parameter(
        None,
        Integer(0, 15),
        "Scores are rounded to this many places. Empty: exact, or as you typed yours.",
    )
    private: float = parameter(
        0.0,
        Number(0, MAX_PRIVATE_FRACTION, step=0.1),
        "The share of the rows that the scores leave out.",
    )
    ridge: float = parameter(
        0.0, Number(minimum=0, step=0.1), "λ: the weights minimise rMSE² + λ‖α‖²."
    )
    models: int = parameter(8, Integer(1, 40), "Regressors in the demonstration.", short="-K")
    choices: int = parameter(
        3, Integer(2, 100), "Hypotheses to choose among in part (a).", short="-T", label="T"
    )
    points: int = parameter(8, Integer(1), "Points in part (a).", short="-n", label="n")
    seed: int = parameter(0, Integer(), "Seed of the demonstration's random choices.")


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    user_inputs = parameters.predictions, parameters.scores, parameters.zero_score
    if all(value is None for value in user_inputs):
        yield from _run_demonstration(parameters)
    else:
        yield from _blend_user_predictions(parameters)


def _run_demonstration(parameters: Parameters) -> Iterator[Result]:
    """Yield parts (b) and (c) on Boston, then part (a) on a random instance."""
    ridge, seed = parameters.ridge, parameters.seed
    validate_search_size(parameters.points, parameters.choices)
    instance = make_search_instance(parameters.points, parameters.choices, seed)
    competition = make_boston_competition(parameters.models, seed)
    public, private = competition.split_rows(parameters.private, seed)
    leaderboard = public.build_leaderboard(parameters.decimals)
    blend = leaderboard.blend(ridge)

    yield views.build_demonstration_reading(public, private, leaderboard)
    yield from views.build_weight_views(competition.names, leaderboard, blend)
    yield from views.build_score_findings(public, private, blend)
    yield from views.build_rank_findings(blend)
    yield views.build_query_steps(
        competition.names, leaderboard, ridge, search.build_steps(instance)
    )
    analysis = SensitivityAnalysis(
        competition, parameters.decimals, parameters.private, ridge, seed
    )
    yield from analysis.vary_decimals()
    yield from analysis.vary_private_fraction()
    yield from analysis.vary_ridge()
    yield from checks.check_against_targets(public, leaderboard, blend, ridge)
    yield from checks.check_from_scores(leaderboard, blend, ridge)
    yield from search.compare_searches(instance)


def _blend_user_predictions(parameters: Parameters) -> Iterator[Result]:
    if parameters.predictions is None:
        raise InputError(
            "Scores require a file of predictions, with one column for each model.", "predictions"
        )
    yield Progress(f"reading {parameters.predictions.name}")
    try:
        file = read_predictions(parameters.predictions, len(parameters.scores or ()))
    except InputError as error:
        raise InputError(str(error), "predictions") from error
    leaderboard = _build_user_leaderboard(file, parameters)
    validate_scores(leaderboard, file.model_names)
    blend = leaderboard.blend(parameters.ridge)

    yield views.build_file_reading(file, leaderboard)
    yield from views.build_weight_views(file.model_names, leaderboard, blend)
    yield from views.build_expected_score_findings(file.model_names, leaderboard, blend)
    yield from views.build_rank_findings(blend)
    yield views.build_predictions_table(file, blend)
    yield views.build_query_steps(file.model_names, leaderboard, parameters.ridge)
    yield from checks.check_from_scores(leaderboard, blend, parameters.ridge)


def _build_user_leaderboard(file: PredictionFile, parameters: Parameters) -> Leaderboard:
    scores, zero_score, decimals = parameters.scores, parameters.zero_score, parameters.decimals
    model_count = len(file.model_names)
    names = format_list(file.model_names, views.MAX_LISTED_NAMES)
    contents = f"{file.file_name} has {format_count(model_count, 'model')} ({names})"
    if file.non_model_names:
        contents += f" besides {format_list(file.non_model_names)}"
    if scores is None:
        raise InputError(
            f"{contents}: give the rMSE of each, in that order, as `scores`.", "scores"
        )
    if len(scores) != model_count:
        raise InputError(
            f"{format_count(len(scores), 'score')} given, but {contents}. "
            "Give one for each, in that order.",
            "scores",
        )
    if zero_score is None:
        raise InputError(
            "Submit a prediction of all zeros, and give its rMSE as `zero_score`.", "zero_score"
        )
    zero_decimals = None
    if decimals is None:
        # Infer the two separately: c₀ is often entered with a different number of digits.
        decimals, zero_decimals = infer_decimals(scores), infer_decimals([zero_score])
    return Leaderboard(
        file.H, np.array(scores), zero_score, decimals, parameters.private, zero_decimals
    )


QUESTION = Question(Parameters, run, (algos.blending.oracle, algos.blending.leaderboard))
