"""The cross-validated error of AdaBoost as a function of the tree count B."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from algos import adaboost, models, trees
from algos.adaboost import AdaBoostSpec
from algos.evaluation import cross_validation, folds
from algos.limits import MAX_TREES
from tui.kinds import Boolean, Integer, IntegerList
from tui.parameters import parameter
from tui.question import Context, Question
from tui.questions.adaboost.checks import iter_checks
from tui.questions.adaboost.views import BoostingTrace, iter_early_stop_findings
from tui.questions.shared import parameters as shared
from tui.questions.shared.cross_validation import compare_with_sklearn, run_cross_validation
from tui.questions.shared.fitting import get_sorted_features
from tui.questions.shared.sweep import SweepLabels, create_sweep
from tui.results import Progress, Result

LABELS = SweepLabels("AdaBoost", "B", "trees (B)")


@dataclass(frozen=True)
class Parameters:
    rounds: tuple[int, ...] = parameter(
        tuple(range(5, 51, 5)), IntegerList(MAX_TREES), "Numbers of trees.", short="-B", label="B"
    )
    folds: int = shared.declare_folds()
    depth: int = shared.declare_depth()
    splits: str = shared.declare_splits("deciles")
    seed: int = shared.declare_seed()
    compare: bool = shared.declare_compare()
    fold_file: Path | None = shared.declare_fold_file()
    trace: bool = parameter(False, Boolean(), "List every round: ε, α, heaviest rows and tree.")
    trace_fold: int | None = parameter(
        None, Integer(), "Trace and step through this fold's fit, not the fit to all rows."
    )


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    yield Progress("reading the table")
    dataset = context.dataset()
    features = get_sorted_features(dataset, context.workers)
    spec = AdaBoostSpec(features, parameters.rounds, parameters.depth, parameters.splits)
    sweep = create_sweep(dataset, spec, parameters, LABELS)
    traces = [
        BoostingTrace(sweep, index, parameters.trace_fold) for index in range(len(dataset.problems))
    ]

    outcome = yield from run_cross_validation(sweep, adaboost, context.workers)
    yield from iter_early_stop_findings(dataset.problems, outcome.results)
    yield traces[0].build_steps()

    yield Progress("checking")
    yield from iter_checks(sweep, outcome.results[0])

    if parameters.trace or parameters.trace_fold is not None:
        yield Progress("tracing the rounds")
        yield from (trace.build_table() for trace in traces)
    if parameters.compare:
        yield from compare_with_sklearn(sweep, outcome, context.workers)


QUESTION = Question(
    Parameters,
    run,
    modules=(adaboost, models, folds, cross_validation, trees),
    reads_table=True,
    task="classification",
)
