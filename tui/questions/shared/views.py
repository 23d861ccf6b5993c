"""The figures, tables and findings of a parameter sweep, and the details of one table cell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from algos.adaboost import AdaBoost
from algos.arrays import Floats, Ints
from algos.evaluation.cross_validation import CrossValidationResult
from algos.evaluation.folds import UNTESTED
from algos.evaluation.metrics import (
    apply_one_standard_error_rule,
    compute_confusion_matrix,
)
from algos.models import VotingEnsemble
from algos.tables import Dataset, Problem
from tui.questions.shared.sweep import ParameterSweep
from tui.results import Axis, Bars, Cell, Display, Figure, Finding, Line, Listing, Table

KEY_COLUMNS = ("fold", "set")  # of an error table; one column for each stage follows them
MAX_LISTING_LINES = 5000
MAX_IMPORTANCE_BARS = 13
TOP_WEIGHT_COUNT = 3
MIN_VISIBLE_GAIN = 0.0005  # error rates are printed with three decimals


def build_error_figure(
    sweep: ParameterSweep[Any],
    problem_index: int,
    result: CrossValidationResult,
    *extra_lines: Line,
) -> Figure:
    problem, stages = sweep.dataset.problems[problem_index], np.array(result.stages)
    finished_folds = result.get_finished_folds()
    errors_by_set = {"train": result.train[finished_folds], "test": result.test[finished_folds]}
    lines = [
        Line(name, stages, errors.mean(axis=0), errors.std(axis=0), marked=len(stages) == 1)
        for name, errors in errors_by_set.items()
        if len(errors)
    ]
    return Figure(
        name=f"curves{problem.key}",
        title=f"{sweep.labels.model_name} on {problem.title}: mean error ± sd",
        view=problem.title,
        x=Axis(sweep.labels.axis_label),
        y=Axis("error rate"),
        layers=(*lines, *extra_lines),
        retained_series="test",
    )


def build_error_table(
    sweep: ParameterSweep[Any], problem_index: int, result: CrossValidationResult
) -> Table:
    problem, labels = sweep.dataset.problems[problem_index], sweep.labels
    rows = result.make_table_rows()
    return Table(
        name=f"errors{problem.key}",
        title=f"{labels.model_name} on {problem.title}: error rate by fold and {labels.symbol}",
        view=problem.title,
        columns=(*KEY_COLUMNS, *map(str, result.stages)),
        rows=rows,
        formats=".3f",
        summary_rows=4 if rows else 0,
        inspect=partial(_inspect_cell, sweep, problem_index, result.get_finished_folds()),
    )


def iter_sweep_findings(
    sweep: ParameterSweep[Any], results: Sequence[CrossValidationResult]
) -> Iterator[Finding]:
    symbol, pairs = sweep.labels.symbol, list(zip(sweep.dataset.problems, results, strict=True))
    baselines = [_compute_baseline_errors(e.y, e.folds.indices) for e in sweep.experiments]
    yield Finding("lowest", _describe_minima(pairs, baselines, symbol))

    for (problem, result), baseline in zip(pairs, baselines, strict=True):
        trend = _describe_trend(result, float(baseline.mean()), symbol)
        yield Finding(f"trend{problem.key}", f"{problem.title}: {trend[0].lower()}{trend[1:]}")
        class_counts = zip(problem.class_names, np.bincount(problem.y), strict=True)
        if rare_classes := [name for name, count in class_counts if count < len(result.test)]:
            yield Finding(
                f"rare{problem.key}",
                f"{problem.title} has classes with fewer rows than there are folds "
                f"({', '.join(rare_classes)}), so some folds test none of them.",
            )


def _compute_baseline_errors(y: Ints, fold_indices: Ints) -> Floats:
    """Return each fold's test error if the largest class is always predicted."""
    mask = fold_indices != UNTESTED
    error_counts = np.bincount(fold_indices[mask], y[mask] != np.bincount(y).argmax())
    return error_counts / np.bincount(fold_indices[mask])


def _describe_minima(
    pairs: Sequence[tuple[Problem, CrossValidationResult]], baselines: Sequence[Floats], symbol: str
) -> str:
    """Return each problem's lowest mean test error, and whether it fails to beat the baseline."""
    minima = []
    # A headline with two problems has no room for this; "B = 35" says that a size was selected.
    scope = f", a minimum over {symbol}" if len(pairs) == 1 and len(pairs[0][1].stages) > 1 else ""
    for (problem, result), baseline in zip(pairs, baselines, strict=True):
        errors = result.test.mean(axis=0)
        gains = baseline - result.test[:, errors.argmin()]
        standard_error = gains.std() / np.sqrt(max(len(gains) - 1, 1))
        detail = f"{symbol} = {result.stages[errors.argmin()]}"
        if gains.mean() <= max(standard_error, MIN_VISIBLE_GAIN):
            is_lower = gains.mean() > MIN_VISIBLE_GAIN
            detail = "is close to the baseline" if is_lower else "does not beat the baseline"
            if len(pairs) == 1:
                return f"Lowest test error {errors.min():.3f}{scope and scope + ','} {detail}."
        minima.append(f"{errors.min():.3f} ({problem.title}, {detail})")
    return f"Lowest test error {', '.join(minima)}{scope}."


def _describe_trend(result: CrossValidationResult, majority_error: float, symbol: str) -> str:
    baseline = f"The baseline, which always predicts the largest class, gives {majority_error:.3f}."
    if len(stages := result.stages) == 1:
        return baseline
    train, test = result.train.mean(axis=0), result.test.mean(axis=0)
    stage_index, standard_error = apply_one_standard_error_rule(result.test)
    return (
        f"From {symbol} = {stages[0]} to {stages[-1]}, training error goes from "
        f"{train[0]:.3f} to {train[-1]:.3f} and test error from {test[0]:.3f} to "
        f"{test[-1]:.3f}. The smallest {symbol} within one standard error ({standard_error:.3f}) "
        f"of the lowest is {stages[stage_index]}. {baseline}"
    )


def _inspect_cell(
    sweep: ParameterSweep[Any], problem_index: int, finished_folds: Ints, row: int, column: int
) -> list[Display] | None:
    """Refit and describe the model of one cell. The fit is deterministic, so it is the same."""
    position, is_test_row = divmod(row, 2)
    if position >= len(finished_folds):  # a summary row
        return None
    dataset, experiment = sweep.dataset, sweep.experiments[problem_index]
    problem = dataset.problems[problem_index]
    fold = experiment.folds.make_fold(int(finished_folds[position]))
    stage = sweep.stages[max(column - len(KEY_COLUMNS), -1)]  # a key column selects the last stage
    model = sweep.spec.fit(experiment.y, fold, stage)

    fold_name = sweep.fold_names[fold.fold_index]
    label = f"{problem.title}, fold {fold_name}, {sweep.labels.symbol} = {stage}"
    train_rows = np.flatnonzero(fold.train_mask)
    set_name, rows = ("test", fold.test_rows) if is_test_row else ("training", train_rows)
    predictions = model.predict(dataset.X[rows])
    displays: list[Display] = [
        _build_tree_listing(dataset, problem, model, label),
        _build_confusion_table(problem, problem.y[rows], predictions, f"{label}: {set_name} rows"),
        *_build_importance_displays(dataset, model, label),
    ]
    if isinstance(model, AdaBoost):
        table = build_rounds_table(dataset, problem, model, train_rows, label)
        displays.append(replace(table, view="Rounds"))
    return displays


def _build_tree_listing(
    dataset: Dataset, problem: Problem, model: VotingEnsemble, label: str
) -> Listing:
    lines: list[str] = []
    for t, tree in enumerate(model.trees):
        if len(lines) > MAX_LISTING_LINES:
            lines.append(f"Trees {t + 1} to {len(model.trees)} are not listed.")
            break
        heading = f"Tree {t + 1}"
        if isinstance(model, AdaBoost):
            heading += f"   ε = {model.errors[t]:.4f}   α = {model.alphas[t]:.4f}"
        description = tree.describe(dataset.feature_names, problem.class_names)
        lines += [heading, *description.splitlines(), ""]
    title = f"{label}: trees, with gains in bits"
    return Listing(name="trees", title=title, view="Trees", text="\n".join(lines))


def _build_confusion_table(problem: Problem, y: Ints, predictions: Ints, label: str) -> Table:
    class_count = len(problem.class_names)
    counts = compute_confusion_matrix(y, predictions, class_count).tolist()
    return Table(
        name="confusion",
        title=f"{label}, {np.count_nonzero(y != predictions):,} of {len(y):,} wrong",
        view="Confusion",
        columns=("actual ↓ predicted →", *problem.class_names),
        rows=[(name, *row) for name, row in zip(problem.class_names, counts, strict=True)],
        marked=frozenset((index, index + 1) for index in range(class_count)),
    )


def _build_importance_displays(
    dataset: Dataset, model: VotingEnsemble, label: str
) -> tuple[Figure, Table]:
    names = dataset.feature_names
    importances = model.importances(len(names))
    ranking = np.argsort(-importances, kind="stable")
    top_features = ranking[:MAX_IMPORTANCE_BARS]
    title = f"{label}: each feature's share of the gain"
    figure = Figure(
        name="importance_bars",
        title=title,
        view="Features",
        x=Axis("feature", categories=tuple(names[feature] for feature in top_features)),
        y=Axis("share"),
        layers=(Bars("importance", np.arange(len(top_features)), importances[top_features]),),
    )
    table = Table(
        name="importances",
        title=title,
        view="Features",
        columns=("feature", "share"),
        rows=[(names[feature], float(importances[feature])) for feature in ranking],
        formats=".3f",
    )
    return figure, table


def build_rounds_table(
    dataset: Dataset, problem: Problem, model: AdaBoost, train_rows: Ints, label: str
) -> Table:
    """Return each round's ε, α and tree, and the data rows with the largest sample weights."""
    rows: list[tuple[Cell, ...]] = []
    staged_weights = model.iter_sample_weights(dataset.X[train_rows], problem.y[train_rows])
    for t, (weights, _) in enumerate(staged_weights):
        top_weights = []
        for _ in range(min(TOP_WEIGHT_COUNT, len(weights))):
            index = weights.argmax()
            top_weights.append(f"{dataset.kept_rows[train_rows[index]] + 1} ({weights[index]:.3g})")
            weights[index] = -1
        expression = model.trees[t].format_expression(dataset.feature_names)
        error, alpha = float(model.errors[t]), float(model.alphas[t])
        rows.append((t + 1, error, alpha, ", ".join(top_weights), expression))
    return Table(
        name=f"rounds{problem.key}",
        title=f"{label}: round by round",
        view=f"Rounds{problem.key}",
        columns=("round", "error", "alpha", "heaviest rows (weight)", "tree"),
        rows=rows,
        formats=".8f",
    )
