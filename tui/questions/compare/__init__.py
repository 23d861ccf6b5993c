"""Which model predicts a table best, how well, how surely, and from which columns."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from algos import adaboost
from algos.comparison.candidates import ADABOOST, BOOSTING, MODELS, create_candidates
from algos.comparison.data import MAX_FOLDS, ComparisonData, load_comparison_data
from algos.comparison.inspection import Inspector, create_inspector, find_leaking_columns
from algos.comparison.runner import Comparison
from algos.comparison.selection import Selection, fit_selected_model, select_model
from algos.errors import InputError
from algos.evaluation import scoring
from algos.gradient_boosting import loop
from algos.limits import MAX_CELLS
from algos.tables import Dataset, Source, load_table
from algos.text import format_count
from tui.kinds import Choice, ChoiceList, File, Integer, Text, WordList
from tui.parameters import parameter
from tui.question import Context, Question, make_reading
from tui.questions.compare import figures, findings, tables
from tui.questions.compare.checks import iter_checks
from tui.questions.shared import parameters as shared
from tui.questions.shared.fitting import iter_fold_notes, make_fit_progress, report_compilation
from tui.results import Display, ModelFactory, Progress, Reading, Result

REDRAW_INTERVAL_SECONDS = 0.1


@dataclass(frozen=True)
class Parameters:
    metric: str | None = parameter(
        None, Choice(tuple(scoring.METRICS)), "Ranks the models. If empty, log_loss or rmse."
    )
    models: tuple[str, ...] | None = parameter(
        None, ChoiceList(MODELS), f"Any of {','.join(MODELS)}. If empty, all that apply."
    )
    set: tuple[str, ...] = parameter(
        (),
        WordList("MODEL.NAME=X,Y,…"),
        "Values to try, such as forest.max_depth=4,8,12. Several settings are combined.",
    )
    folds: int = parameter(5, Integer(2, MAX_CELLS), "Folds of the cross-validation.", short="-k")
    repeats: int = parameter(1, Integer(1, MAX_FOLDS // 2), "Repeats, each with new folds.")
    dependence: str | None = parameter(
        None, Text("COLUMN"), "The column of the partial dependence. If empty, the most important."
    )
    class_weight: str | None = parameter(
        None, Choice(("balanced",)), "Give each class the same total weight in training."
    )
    weight: str | None = parameter(
        None, Text("COLUMN"), "A column of row weights, for training and scoring. Not a feature."
    )
    positive: str | None = parameter(
        None, Text("LABEL"), "The class that average precision finds. If empty, the second of two."
    )
    test: Path | None = parameter(None, File(), "A second table to score on, in place of folds.")
    fold_file: Path | None = shared.declare_fold_file()
    seed: int = shared.declare_seed()


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    yield Progress("reading the table")
    seed = parameters.seed
    data = load_comparison_data(
        context.source,
        folds=parameters.folds,
        repeats=parameters.repeats,
        seed=seed,
        fold_file=parameters.fold_file,
        test=parameters.test,
        weight=parameters.weight,
        positive=parameters.positive,
    )
    yield _make_reading(data, parameters)
    column = _find_feature(context.source, data.dataset, parameters.dependence)
    candidates = create_candidates(
        parameters.models,
        parameters.set,
        is_regression=not data.classes.names,
        class_weight=parameters.class_weight,
        seed=seed,
    )
    yield from report_compilation(
        loop if any(c.model == BOOSTING for c in candidates) else adaboost
    )
    study = Comparison(data, candidates, parameters.metric, context.workers)
    yield from _stream_fits(study)
    selection = yield from _select_model(study, seed)
    inspect_model = partial(_inspect_model, study, selection)
    yield findings.make_summary(study, selection)
    yield tables.make_ranking_table(study, selection, inspect_model)
    yield tables.make_scores_table(study, selection, inspect_model)
    yield figures.make_scores_figure(study, selection)
    yield from _make_model_displays(study, selection.best)

    yield Progress("permuting the columns")
    inspector = create_inspector(study, selection.best, seed)
    importances, deviations = inspector.compute_importances()
    show_dependence = partial(figures.make_dependence_displays, study, selection.best, inspector)
    yield from _make_learning_curve(study, selection, inspector)
    yield tables.make_importance_table(study, importances, deviations, show_dependence)
    yield figures.make_importance_figure(study, importances)
    yield from show_dependence(int(importances.argmax()) if column is None else column)
    yield tables.make_predictions_table(study, selection.best)

    yield Progress("checking")
    leaks = find_leaking_columns(study, seed)
    columns = findings.get_important_columns(study, importances, deviations)
    yield findings.make_summary(study, selection, columns, leaks)
    yield from findings.iter_findings(study, selection, columns, leaks)
    yield from iter_checks(study, selection.best, inspector, parameters.fold_file is not None)
    yield ModelFactory(cache(partial(fit_selected_model, study, selection)))


def _make_reading(data: ComparisonData, parameters: Parameters) -> Reading:
    dataset, notes = data.dataset, list(data.notes)
    if parameters.fold_file is not None:
        notes.append("The folds are those of `fold_file`, whatever the groups and the time order.")
    elif data.plan.assignments:
        notes += iter_fold_notes(dataset, data.plan.assignments[0], parameters.folds)
    if len(data.classes.names) == 2:
        positive_label = data.classes.names[data.classes.positive_class]
        notes.append(f"The positive class is {positive_label}; `positive` selects the other.")
    if parameters.class_weight and data.classes.names:
        notes.append(
            "In training, each class has the same total weight; the baseline and the scores "
            "have no class weights."
        )
    task = format_count(len(data.classes.names), "class") if data.classes.names else "regression"
    return make_reading(dataset, f"{dataset.target_name}: {task}", dataset.task, notes=notes)


def _find_feature(source: Source, dataset: Dataset, selector: str | None) -> int | None:
    if selector is None:
        return None
    name = load_table(source).find_column(selector, "dependence").name
    if name not in dataset.feature_names:
        raise InputError(f"{name} is not a feature, so no model depends on it.", "dependence")
    return dataset.feature_names.index(name)


def _stream_fits(study: Comparison) -> Iterator[Result]:
    fit_count, redraw_time = study.is_finished.size, 0.0
    yield make_fit_progress(0, fit_count)
    for count, _ in enumerate(study.iter_fits(), 1):
        yield make_fit_progress(count, fit_count)
        if time.monotonic() >= redraw_time or count == fit_count:
            yield findings.make_summary(study)
            yield tables.make_ranking_table(study)
            yield tables.make_scores_table(study)
            yield tables.make_folds_table(study)
            redraw_time = time.monotonic() + REDRAW_INTERVAL_SECONDS


def _select_model(study: Comparison, seed: int) -> Generator[Progress, None, Selection]:
    steps = select_model(study, seed)
    while True:
        try:
            yield make_fit_progress(*next(steps), prefix="nested ")
        except StopIteration as stop:
            selection: Selection = stop.value
            return selection


def _make_model_displays(study: Comparison, candidate_index: int) -> list[Display]:
    rows, _ = study.get_tested_rows()
    targets = study.data.plan.targets.select_rows(rows)
    arguments = (
        study.candidates[candidate_index].name,
        targets,
        study.get_predictions(candidate_index),
    )
    if not (class_names := study.data.classes.names):
        return [figures.make_regression_figure(*arguments, study.data.dataset.target_name)]
    return [
        *figures.make_ranking_figures(*arguments, class_names),
        tables.make_confusion_table(*arguments, class_names),
        figures.make_calibration_figure(*arguments, class_names),
    ]


def _inspect_model(study: Comparison, selection: Selection, row: int, _: int) -> list[Display]:
    index = selection.order[row]
    return [*_make_model_displays(study, index), tables.make_folds_table(study, [index])]


def _make_learning_curve(
    study: Comparison, selection: Selection, best_inspector: Inspector
) -> Iterator[Display]:
    """Yield the curve of the best gradient boosting candidate or, without one, of AdaBoost."""
    models = [study.candidates[index].model for index in selection.order]
    if model := next((model for model in (BOOSTING, ADABOOST) if model in models), None):
        index, inspector = selection.order[models.index(model)], best_inspector
        if index != selection.best:
            inspector = create_inspector(study, index, best_inspector.seed)
        output_count = len(inspector.folds[0].predictor.ensemble.intercept)
        curve = inspector.compute_learning_curve(output_count if model == BOOSTING else 1)
        yield figures.make_learning_figure(study, index, curve)


QUESTION = Question(Parameters, run, modules=(), reads_table=True, uses_time=True)
