"""Gradient combination under squared loss, on the user's table or on the Doppler sample."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from algos import losses
from algos.arrays import Floats
from algos.combination import (
    ADAPTIVE,
    CombinationSpec,
    SquaredLoss,
    StepRule,
    learners,
    line_search,
    loop,
)
from algos.combination.doppler import NOISE_STD, SAMPLE_SIZE
from algos.evaluation.cross_validation import Experiment
from algos.evaluation.folds import FoldAssignment, make_dataset_folds
from algos.evaluation.metrics import MEAN_SQUARED_ERROR
from algos.tables import Dataset
from algos.tables.names import is_class_name
from algos.trees import regression
from algos.workers import Workers
from tui.kinds import Number
from tui.parameters import parameter
from tui.question import Context, Question, make_reading
from tui.questions.combine import views
from tui.questions.combine.checks import check_no_target_leakage, iter_sample_checks
from tui.questions.combine.sample import SampleFit, fit_sample
from tui.questions.shared import parameters as shared
from tui.questions.shared.fitting import (
    iter_fold_notes,
    iter_fold_updates,
    make_fit_progress,
    prepare_dataset_learner,
    report_compilation,
)
from tui.results import Progress, Reading, Result


@dataclass(frozen=True)
class Parameters:
    rounds: int = shared.declare_combination_rounds()
    rate: float = parameter(
        0.1, Number(maximum=2, positive=True, step=0.05), "The fixed step, up to 2."
    )
    learner: str = shared.declare_learner()
    depth: int = shared.declare_depth()
    splits: str = shared.declare_splits("exact")
    folds: int = shared.declare_folds()
    seed: int = shared.declare_seed()

    @property
    def rules(self) -> tuple[StepRule, StepRule]:
        return ADAPTIVE, StepRule(self.rate)


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    if context.source.path is None:
        yield from _run_sample(parameters)
    else:
        yield from _run_table(parameters, context)


def _run_sample(parameters: Parameters) -> Iterator[Result]:
    yield Reading(
        f"Doppler sample · {SAMPLE_SIZE} rows · 1 feature",
        f"{SAMPLE_SIZE} points of the Doppler curve, with noise of standard deviation {NOISE_STD}.",
    )
    fits = yield from _run_sample_fits(parameters)
    yield from views.iter_sample_view_items(fits)
    yield from views.iter_sample_findings(fits)
    yield from iter_sample_checks(fits, parameters.learner)


def _run_table(parameters: Parameters, context: Context) -> Iterator[Result]:
    """Cross-validate a regression on the target or, if it holds labels, on a class indicator."""
    dataset = context.dataset()
    name = dataset.target_name
    has_class_codes = dataset.problem_set.one_vs_rest is not None and is_class_name(name)
    if dataset.target is None or has_class_codes:
        problem = dataset.binary_problem
        y, strata, task, summary = problem.y.astype(float), problem.y, None, problem.summary
        name = f"the indicator of {problem.class_names[1]}"
        notes = [f"Squared loss is applied to {name}: 1 for that class, and otherwise 0."]
    else:
        y, strata, task, summary, notes = dataset.target, None, "regression", f"target {name}", []
    folds = make_dataset_folds(dataset, strata, parameters.folds, parameters.seed, use_time=True)
    notes += iter_fold_notes(dataset, folds, parameters.folds)
    yield make_reading(dataset, summary, task, binary=True, notes=notes)
    yield from _run_cross_validation(dataset, y, name, folds, parameters, context.workers)


def _run_cross_validation(
    dataset: Dataset,
    y: Floats,
    target_name: str,
    folds: FoldAssignment,
    parameters: Parameters,
    workers: Workers,
) -> Iterator[Result]:
    yield Progress("sorting the columns")
    create_learner = prepare_dataset_learner(dataset, parameters, workers)
    rules = parameters.rules
    specs = [CombinationSpec(SquaredLoss(), create_learner, parameters.rounds, r) for r in rules]
    experiments = [Experiment(spec, y, folds) for spec in specs]
    baseline = views.compute_baseline_rmse(y, folds)
    yield make_fit_progress(0, len(experiments) * len(folds))
    if parameters.learner == "tree":
        yield from report_compilation(regression)

    for update, needs_redraw in iter_fold_updates(experiments, MEAN_SQUARED_ERROR, workers):
        if needs_redraw:
            curves = [
                views.RMSECurves.from_result(rule, result)
                for rule, result in zip(rules, update.results, strict=True)
                if result.finished_count
            ]
            yield views.build_rmse_figure(curves, baseline, target_name)
        yield make_fit_progress(update.completed_count, update.task_count)
    yield views.build_rmse_table(curves)
    yield from views.iter_rmse_findings(curves, y, baseline, folds.order is not None)
    yield check_no_target_leakage(dataset.X, experiments[0], update.results[0])


def _run_sample_fits(parameters: Parameters) -> Generator[Progress, None, list[SampleFit]]:
    """Fit the Doppler sample with each step rule; for trees, at depth 1 and at `depth`."""
    kind = parameters.learner
    depths: list[int | None] = [*sorted({1, parameters.depth})] if kind == "tree" else [None]
    settings = [(depth, rule) for depth in depths for rule in parameters.rules]
    fits = []
    for index, (depth, rule) in enumerate(settings):
        yield Progress(f"sample: run {index + 1} of {len(settings)}", index, len(settings))
        if kind == "tree":
            yield from report_compilation(regression)
        fits.append(
            fit_sample(kind, depth, rule, parameters.rounds, parameters.splits, parameters.seed)
        )
    return fits


QUESTION = Question(
    Parameters,
    run,
    modules=(loop, losses, line_search, learners),
    reads_table=True,
    task="regression",
    uses_time=True,
)
