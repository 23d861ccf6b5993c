"""The comparison's figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from algos.arrays import Floats, Ints
from algos.comparison.inspection import Inspector, LearningCurve
from algos.comparison.runner import Comparison
from algos.comparison.selection import Selection
from algos.evaluation.scoring import (
    METRICS,
    Targets,
    compute_calibration_curve,
    compute_ranking_curve,
)
from algos.tables.table import ColumnType
from tui.questions.compare.tables import choose_float_format
from tui.results import Axis, Bars, Cell, Display, Figure, Layer, Line, Points, Table

MAX_CURVE_POINTS, MAX_SCATTER_POINTS = 500, 2000
MAX_PLOTTED_CLASSES, MAX_PLOTTED_MODELS, MAX_PLOTTED_COLUMNS = 5, 12, 8
UNIT_LIMITS = (0.0, 1.0)
SECONDS_PER_HOUR, SECONDS_PER_YEAR = 3600, 365.2425 * 86_400


def _select_evenly(count: int, max_count: int) -> Ints:
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.intp)


def _make_diagonal(label: str, low: float = 0.0, high: float = 1.0) -> Line:
    return Line(label, np.array([low, high]), np.array([low, high]), style="muted")


def _select_classes(targets: Targets) -> list[int]:
    """Return the positive class of two, or else the most frequent classes."""
    if targets.class_count == 2:
        return [targets.positive_class]
    totals = np.bincount(targets.y, targets.weights)
    frequent = np.argsort(-totals, kind="stable")[:MAX_PLOTTED_CLASSES]
    return sorted(frequent[totals[frequent] > 0].tolist())


def make_scores_figure(study: Comparison, selection: Selection) -> Figure:
    order, label = selection.order[:MAX_PLOTTED_MODELS], METRICS[study.metric].label
    samples, x = [selection.samples[index] for index in order], np.arange(len(order))
    bounds = [(*sample.compute_interval(study.metric), np.nan) for sample in samples]
    means = np.array([sample.get_mean(study.metric) for sample in samples])
    names = [study.candidates[index].name for index in order]
    axis = Axis("model", categories=tuple(names))
    if any(" " in name for name in names):  # names with settings are too long for ticks
        axis = Axis("rank in the table", categories=tuple(map(str, x + 1)))
    return Figure(
        name="intervals",
        title=f"Held-out {label}: {'lower' if study.sign > 0 else 'higher'} is better",
        view="Scores",
        x=axis,
        y=Axis(label),
        layers=(
            Line("95% interval", np.repeat(x, 3), np.ravel(bounds)),
            Points("mean", x, means, prominent=True),
        ),
    )


def make_ranking_figures(
    model_name: str, targets: Targets, probabilities: Floats, class_names: Sequence[str]
) -> Iterator[Figure]:
    """Yield the ROC and precision–recall curves of all held-out rows together."""
    roc_layers: list[Layer] = []
    precision_layers: list[Layer] = []
    for k in _select_classes(targets):
        is_positive, label = targets.y == k, f"class {class_names[k]}"
        if targets.weights[is_positive].any() and targets.weights[~is_positive].any():
            curve = compute_ranking_curve(is_positive, probabilities[:, k], targets.weights)
            # Equal steps along the ROC curve keep the detail of a rare class.
            length = curve.recall + curve.false_positive_rate
            points = np.unique(np.searchsorted(length, np.linspace(0, 2, MAX_CURVE_POINTS)))
            false_positive_rate, recall, precision = (values[points] for values in curve)
            roc_layers.append(Line(label, false_positive_rate, recall))
            precision_layers.append(Line(label, recall, precision))
            if targets.class_count == 2:
                chance = np.full(2, curve.precision[-1])
                precision_layers.append(Line("chance", np.arange(2), chance, style="muted"))
    if roc_layers:
        yield Figure(
            name="roc",
            title=f"{model_name}: ROC",
            view="Curves",
            x=Axis("false positive rate", limits=UNIT_LIMITS),
            y=Axis("recall", limits=UNIT_LIMITS),
            layers=(*roc_layers, _make_diagonal("chance")),
        )
        yield Figure(
            name="precision-recall",
            title=f"{model_name}: precision–recall",
            view="Curves",
            x=Axis("recall", limits=UNIT_LIMITS),
            y=Axis("precision", limits=UNIT_LIMITS),
            layers=tuple(precision_layers),
        )


def make_calibration_figure(
    model_name: str, targets: Targets, probabilities: Floats, class_names: Sequence[str]
) -> Figure:
    k, label = probabilities.argmax(axis=1), "predicted class"
    if targets.class_count == 2:
        k[:], label = targets.positive_class, f"class {class_names[targets.positive_class]}"
    scores = probabilities[np.arange(len(k)), k]
    predicted, observed = compute_calibration_curve(targets.y == k, scores, targets.weights)
    return Figure(
        name="calibration",
        title=f"{model_name}: calibration",
        view="Fit",
        x=Axis("probability", limits=UNIT_LIMITS),
        y=Axis("frequency", limits=UNIT_LIMITS),
        layers=(Line(label, predicted, observed, marked=True), _make_diagonal("ideal")),
    )


def make_regression_figure(
    model_name: str, targets: Targets, predictions: Floats, target_name: str
) -> Figure:
    rows = _select_evenly(len(predictions), MAX_SCATTER_POINTS)
    actual = targets.y[rows]
    return Figure(
        name="predicted",
        title=f"{model_name}: predicted against actual",
        view="Fit",
        x=Axis(f"actual {target_name}"),
        y=Axis("predicted"),
        layers=(
            Points("held-out rows", actual, predictions[rows, 0]),
            _make_diagonal("ideal", actual.min(), actual.max()),
        ),
    )


def make_learning_figure(study: Comparison, candidate_index: int, curve: LearningCurve) -> Figure:
    return Figure(
        name="learning",
        title=f"{study.candidates[candidate_index].name}: learning curve",
        view="Fit",
        x=Axis("round"),
        y=Axis(METRICS[study.metric_names[0]].label),
        layers=(
            Line("held out", curve.rounds, curve.test_losses),
            Line("train", curve.rounds, curve.train_losses, style="dashed"),
        ),
    )


def make_importance_figure(study: Comparison, importances: Floats) -> Figure:
    order = np.argsort(-importances, kind="stable")[:MAX_PLOTTED_COLUMNS]
    names = study.data.dataset.feature_names
    return Figure(
        name="importances",
        title="The most important columns",
        view="Columns",
        x=Axis("permuted column", categories=tuple(names[index] for index in order)),
        y=Axis(f"rise in {METRICS[study.metric_names[0]].label}"),
        layers=(Bars("importance", np.arange(len(order)), importances[order]),),
    )


def make_dependence_displays(
    study: Comparison, candidate_index: int, inspector: Inspector, column: int
) -> list[Display]:
    """Return the partial dependence on `column`, as a figure and as a table."""
    data = study.data
    feature = data.dataset.schema.features[column]
    x, means = inspector.compute_dependence(column, bool(feature.categories))
    axis, cells = Axis(feature.name), list[Cell](x.tolist())
    if feature.categories:
        labels = tuple(feature.categories[int(code)] for code in x)
        axis, cells, x = (
            replace(axis, categories=labels),
            list(labels),
            np.arange(len(x), dtype=float),
        )
    elif feature.type is ColumnType.DATETIME:
        cells = list(np.datetime_as_string(x.astype(np.int64).astype("M8[s]"), "auto").tolist())
        if feature.date_format == "time":
            axis, x = Axis(f"{feature.name} (hour)"), x / SECONDS_PER_HOUR
            cells = [str(cell).partition("T")[2] or "00:00" for cell in cells]
        else:
            axis, x = Axis(f"{feature.name} (year)"), 1970 + x / SECONDS_PER_YEAR
    series, y_label = {"predicted": means[:, 0]}, f"mean {data.dataset.target_name}"
    if names := data.classes.names:
        series = {f"P({names[k]})": means[:, k] for k in _select_classes(data.targets)}
        y_label = "mean probability"
    layers: list[Layer] = [
        Bars(label, x, y) if feature.categories else Line(label, x, y, marked=len(x) < 10)
        for label, y in series.items()
    ]
    title = f"{study.candidates[candidate_index].name}: dependence on {feature.name}"
    return [
        Figure(
            name="dependence",
            title=title,
            view="Dependence",
            x=axis,
            y=Axis(y_label),
            layers=tuple(layers),
        ),
        Table(
            name="dependence",
            title="Partial dependence",
            view="Dependence",
            columns=(feature.name, *series),
            rows=list(zip(cells, *(y.tolist() for y in series.values()), strict=True)),
            formats=(".6g", *[choose_float_format(np.abs(means).max(initial=0))] * len(series)),
        ),
    ]
