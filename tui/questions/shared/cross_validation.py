"""Cross-validating a parameter sweep, and scikit-learn's equivalent model on the same folds."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from algos.adaboost import AdaBoostSpec
from algos.errors import InputError
from algos.evaluation.cross_validation import (
    CrossValidationResult,
    ModelSpec,
    create_empty_result,
    cross_validate,
)
from algos.evaluation.folds import format_fold_file
from algos.evaluation.metrics import ERROR_RATE
from algos.text import format_list
from algos.workers import Workers
from tui.question import make_reading
from tui.questions.shared.fitting import iter_fold_updates, make_fit_progress, report_compilation
from tui.questions.shared.sweep import EnsembleSpec, ParameterSweep
from tui.questions.shared.views import build_error_figure, build_error_table, iter_sweep_findings
from tui.results import Attachment, Finding, Line, Progress, Result, Timing
lazy from algos.reference import (
    ReferenceAdaBoostSpec,
    ReferenceFitError,
    ReferenceForestSpec,
    find_unresolved_features,
)


class SweepOutcome(NamedTuple):
    results: list[CrossValidationResult]  # one for each of the dataset's problems
    elapsed_seconds: float


def run_cross_validation(
    sweep: ParameterSweep[Any], kernel_module: ModuleType, workers: Workers
) -> Generator[Result, None, SweepOutcome]:
    """Yield the figures and tables as folds finish, then the findings and the fold files."""
    dataset, fold_count = sweep.dataset, len(sweep.fold_names)
    yield make_reading(dataset, dataset.problems[0].summary, notes=sweep.fold_notes)
    for index, experiment in enumerate(sweep.experiments):
        yield from _iter_displays(sweep, index, create_empty_result(experiment))
    yield Progress(f"fold 1 of {fold_count}")
    yield from report_compilation(kernel_module)

    start_time = time.perf_counter()
    for update, needs_redraw in iter_fold_updates(sweep.experiments, ERROR_RATE, workers):
        results, index, _, completed_count, task_count = update
        if needs_redraw:
            yield from _iter_displays(sweep, index, results[index])
        title, finished_count = dataset.problems[index].title, results[index].finished_count
        text = f"{title}: fold {finished_count} of {fold_count}"
        yield Progress(text, completed_count, task_count)
    elapsed_seconds = time.perf_counter() - start_time

    yield from iter_sweep_findings(sweep, results)
    for problem, experiment in zip(dataset.problems, sweep.experiments, strict=True):
        yield Attachment(f"folds{problem.key}.txt", format_fold_file(experiment.folds, dataset))
    return SweepOutcome(results, elapsed_seconds)


def _iter_displays(
    sweep: ParameterSweep[Any], problem_index: int, result: CrossValidationResult
) -> Iterator[Result]:
    yield build_error_figure(sweep, problem_index, result)
    yield build_error_table(sweep, problem_index, result)


def compare_with_sklearn(
    sweep: ParameterSweep[Any], outcome: SweepOutcome, workers: Workers
) -> Iterator[Result]:
    """Yield each error figure with scikit-learn's test curve added, a finding and both times."""
    yield Progress("starting scikit-learn")
    try:
        spec = _create_reference_spec(sweep.spec)
    except ImportError as error:
        raise InputError(f"`compare` requires scikit-learn: {error}", "compare") from None

    start_time = time.perf_counter()
    experiments = [replace(experiment, spec=spec) for experiment in sweep.experiments]
    try:
        for update in cross_validate(experiments, ERROR_RATE, workers):
            yield make_fit_progress(update.completed_count, update.task_count, "scikit-learn: ")
    except ReferenceFitError as error:
        yield Finding("compare", f"scikit-learn could not fit this table: {error}")
        return
    reference_seconds = time.perf_counter() - start_time

    minima, stages = [], np.array(sweep.stages)
    for index, problem in enumerate(sweep.dataset.problems):
        errors = update.results[index].test.mean(axis=0)
        line = Line("scikit-learn test", stages, errors, style="dashed", marked=len(stages) == 1)
        yield build_error_figure(sweep, index, outcome.results[index], line)
        minima.append(f"{errors.min():.3f} ({problem.title})")
    differences = _describe_differences(sweep.spec, sweep.dataset.feature_names)
    yield Finding("compare", f"scikit-learn's lowest: {', '.join(minima)}. {differences}")
    yield Timing(
        "compare",
        f"stumpwork took {outcome.elapsed_seconds:.2f} s, scikit-learn {reference_seconds:.2f} s.",
    )


def _create_reference_spec(spec: EnsembleSpec) -> ModelSpec:
    if isinstance(spec, AdaBoostSpec):
        return ReferenceAdaBoostSpec(spec.features.X, spec.stages, spec.depth)
    return ReferenceForestSpec(spec.features.X, spec.stages, spec.trees, spec.depth, spec.seed)


def _describe_differences(spec: EnsembleSpec, feature_names: Sequence[str]) -> str:
    """Return how scikit-learn's algorithm differs from that of `spec`."""
    if spec.splits == "exact":
        thresholds = "It breaks ties between splits at random"
    else:
        thresholds = "It tries every midpoint, not deciles"
    if features := find_unresolved_features(spec.features.X):
        names = format_list([feature_names[feature] for feature in features])
        thresholds = (
            f"It cannot separate the values of {names}, "
            "because it converts them to float32 and treats those within 1e-7 as equal. "
            f"{thresholds.replace('It', 'It also', 1)}"
        )
    if not isinstance(spec, AdaBoostSpec):
        return f"{thresholds}, and averages class proportions, not votes."
    imputation = " It got medians for missing cells." if np.isnan(spec.features.X).any() else ""
    return f"{thresholds}; its weighted vote is the same.{imputation}"
