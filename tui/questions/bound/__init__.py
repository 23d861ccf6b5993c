"""The exponential bound on AdaBoost's training error, and the round by which that error is 0."""

from collections.abc import Iterator
from dataclasses import dataclass

from algos import adaboost, bound
from algos.adaboost import train_adaboost
from algos.bound import BoostingHistory, ErrorBounds, iter_round_statistics
from algos.limits import MAX_TREES
from tui.kinds import Integer
from tui.parameters import parameter
from tui.question import Context, Question, make_reading
from tui.questions.bound.checks import iter_checks
from tui.questions.bound.views import build_bounds_figure, iter_findings, iter_view_items
from tui.questions.shared import parameters as shared
from tui.questions.shared.fitting import get_sorted_features, report_compilation
from tui.results import Progress, Result

PREDICTIONS_PER_REDRAW = 2_000_000  # rows × rounds


@dataclass(frozen=True)
class Parameters:
    rounds: int = parameter(400, Integer(1, MAX_TREES), "Rounds of AdaBoost.", short="-T")
    depth: int = shared.declare_depth()
    splits: str = shared.declare_splits("deciles")


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    dataset = context.dataset()
    row_count, problem = len(dataset.X), dataset.binary_problem
    yield make_reading(dataset, problem.summary, binary=True)
    yield Progress(f"fitting {parameters.rounds:,} rounds")
    yield from report_compilation(adaboost)
    features, stages = get_sorted_features(dataset, context.workers), [parameters.rounds]
    model = train_adaboost(features, problem.y, None, stages, parameters.depth, parameters.splits)

    statistics, round_count = [], len(model.trees)
    theta = ErrorBounds(model.errors).gamma / 2
    for t, round_statistics in enumerate(
        iter_round_statistics(model, dataset.X, problem.y, theta), 1
    ):
        statistics.append(round_statistics)
        if t % (1 + PREDICTIONS_PER_REDRAW // row_count) == 0:
            yield build_bounds_figure(BoostingHistory(model, row_count, statistics), problem.title)
            yield Progress(f"margins: round {t} of {round_count}", t, round_count)

    history = BoostingHistory(model, row_count, statistics)
    yield from iter_view_items(history, problem.title)
    yield from iter_findings(history)
    yield from iter_checks(history, theta)


QUESTION = Question(Parameters, run, modules=(bound,), reads_table=True, task="classification")
