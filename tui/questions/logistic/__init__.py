"""Gradient combination under logistic loss, whose step size has no closed form."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

from algos import adaboost, losses
from algos.adaboost import AdaBoostSpec
from algos.arrays import Floats
from algos.combination import CombinationSpec, LogisticLoss, StepRule, line_search
from algos.errors import InputError
from algos.evaluation.cross_validation import Experiment, cross_validate
from algos.evaluation.folds import make_dataset_folds
from algos.evaluation.metrics import ERROR_RATE, SIGN_ERROR_RATE
from algos.limits import MAX_TREES
from algos.tables import Problem
from algos.trees import regression
from algos.workers import Workers
from tui.kinds import Integer, Number
from tui.parameters import parameter
from tui.question import Context, Question, make_reading
from tui.questions.logistic import views
from tui.questions.logistic.checks import iter_checks
from tui.questions.logistic.history import StepRuleHistory
from tui.questions.shared import parameters as shared
from tui.questions.shared.fitting import (
    get_sorted_features,
    iter_fold_notes,
    iter_fold_updates,
    make_fit_progress,
    prepare_dataset_learner,
    report_compilation,
)
from tui.results import Progress, Result

PREDICTIONS_PER_REDRAW = 200_000  # rows × rounds


@dataclass(frozen=True)
class Parameters:
    rounds: int = shared.declare_combination_rounds()
    rate: float = parameter(0.1, Number(maximum=100, positive=True, step=0.1), "The fixed step.")
    round: int = parameter(1, Integer(1, MAX_TREES), "The round whose line search is shown.")
    learner: str = shared.declare_learner()
    depth: int = shared.declare_depth()
    splits: str = shared.declare_splits("exact")
    folds: int = shared.declare_folds()
    seed: int = shared.declare_seed()


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    if parameters.round > parameters.rounds:
        constraint = f"must not exceed `rounds`, which is {parameters.rounds}"
        raise InputError(f"round {constraint}; got {parameters.round}", "round")
    dataset, workers = context.dataset(), context.workers
    problem = dataset.binary_problem
    folds = make_dataset_folds(
        dataset, problem.y, parameters.folds, parameters.seed, use_time=False
    )
    notes = iter_fold_notes(dataset, folds, parameters.folds)
    yield make_reading(dataset, problem.summary, binary=True, notes=notes)
    yield Progress("sorting the columns")
    yield from report_compilation(regression)
    create_learner = prepare_dataset_learner(dataset, parameters, workers)
    adaptive_spec = CombinationSpec(LogisticLoss(), create_learner, parameters.rounds)
    fixed_spec = replace(adaptive_spec, rule=StepRule(parameters.rate))
    y = 2.0 * problem.y - 1

    history = yield from _fit_all_rows(y, adaptive_spec, fixed_spec, parameters.round, problem)
    yield Progress("drawing and checking the line search")
    yield from views.iter_line_search_view_items(history)
    yield views.build_evaluation_count_figure(history)
    yield from views.iter_training_findings(history)
    yield from iter_checks(history)

    experiments = [Experiment(spec, y, folds) for spec in (adaptive_spec, fixed_spec)]
    features = get_sorted_features(dataset, workers)
    adaboost_spec = AdaBoostSpec(features, adaptive_spec.stages, parameters.depth)
    baseline = Experiment(adaboost_spec, problem.y, folds)
    yield from _run_cross_validation(experiments, baseline, problem, workers)


def _fit_all_rows(
    y: Floats,
    adaptive_spec: CombinationSpec,
    fixed_spec: CombinationSpec,
    selected_t: int,
    problem: Problem,
) -> Generator[Result, None, StepRuleHistory]:
    """Run both step rules in lockstep, and yield the loss figure as it grows."""
    history, T = StepRuleHistory(y, fixed_spec.rule, selected_t), adaptive_spec.rounds
    rounds = zip(adaptive_spec.iter_rounds(y, None), fixed_spec.iter_rounds(y, None), strict=True)
    for t, (adaptive_round, fixed_round) in enumerate(rounds, 1):
        history.record_round(adaptive_round, fixed_round)
        if t == T or t % (1 + PREDICTIONS_PER_REDRAW // len(y)) == 0:
            yield views.build_loss_figure(history, problem.title)
            yield Progress(f"round {t} of {T}", t, T)
    return history


def _run_cross_validation(
    experiments: list[Experiment[CombinationSpec]],
    baseline: Experiment[AdaBoostSpec],
    problem: Problem,
    workers: Workers,
) -> Iterator[Result]:
    """Cross-validate each step rule, and then AdaBoost on the same folds."""
    fold_count = len(baseline.folds)
    fit_count = fold_count * (len(experiments) + 1)
    yield make_fit_progress(0, fit_count)
    labels = [views.format_rule(experiment.spec.rule) for experiment in experiments]
    for update, needs_redraw in iter_fold_updates(experiments, SIGN_ERROR_RATE, workers):
        if needs_redraw:
            test_errors = {
                label: result.test[result.get_finished_folds()]
                for label, result in zip(labels, update.results, strict=True)
                if result.finished_count
            }
            yield views.build_error_figure(test_errors, problem.title)
        yield make_fit_progress(update.completed_count, fit_count)

    yield from report_compilation(adaboost)
    for update in cross_validate([baseline], ERROR_RATE, workers):
        yield make_fit_progress(fit_count - fold_count + update.completed_count, fit_count)
    test_errors["AdaBoost"] = update.results[0].test
    yield views.build_error_figure(test_errors, problem.title)
    yield views.build_error_table(test_errors)
    yield from views.iter_error_findings(test_errors, problem)


QUESTION = Question(
    Parameters, run, modules=(losses, line_search), reads_table=True, task="classification"
)
