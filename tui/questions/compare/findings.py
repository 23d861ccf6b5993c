"""The comparison in words: the summary on the first screen, and the findings."""

import math
from collections.abc import Iterator, Sequence
from textwrap import fill

import numpy as np

from algos.arrays import Floats
from algos.comparison.candidates import BASELINE
from algos.comparison.runner import Comparison
from algos.comparison.selection import ScoreSamples, Selection, rank_candidates
from algos.evaluation.leaks import Leak
from algos.evaluation.scoring import METRICS
from algos.evaluation.significance import SIGNIFICANCE_LEVEL
from algos.text import format_count, format_list
from tui.questions.compare.tables import get_metric_format
from tui.results import Finding, Listing

SUMMARY_WIDTH, LABEL_WIDTH = 76, 10
MAX_NAMED_COLUMNS, MAX_NAMED_MODELS = 4, 6
MIN_ROWS_PER_FOLD = 10  # with fewer, the mean of the folds' RMSEs is well below the overall RMSE
METHOD_DESCRIPTIONS = frozendict(
    folds="each fold scores the model that the other folds select",
    jackknife="each block of test rows scores the model that the other blocks select",
    nested="it comes from a nested cross-validation on new, unstratified folds",
)


def get_important_columns(study: Comparison, importances: Floats, deviations: Floats) -> list[str]:
    """Return the names of the top columns whose importance exceeds its standard deviation."""
    order = np.argsort(-importances, kind="stable")
    order = order[(importances > deviations)[order]][:MAX_NAMED_COLUMNS]
    return [study.data.dataset.feature_names[index] for index in order]


def make_summary(
    study: Comparison,
    selection: Selection | None = None,
    columns: Sequence[str] | None = None,
    leaks: Sequence[Leak] = (),
) -> Listing:
    """Return the answers so far: which model, how good, how sure, the baseline, which columns."""
    name = study.candidates[rank_candidates(study)[0]].name
    lines = dict.fromkeys(("Model", "Expected", "Baseline", "Columns"), "…")
    lines["Model"] = f"{name} leads so far"
    if selection:
        tied_models = _get_rival_names(study, selection)
        rival_text = (
            format_count(len(tied_models), "other")
            if len(tied_models) > 2
            else " or ".join(tied_models)
        )
        lines["Model"] = name + (f", but not clearly ahead of {rival_text}" if tied_models else "")
        lines["Expected"] = _format_scores(study, selection.expected, with_interval=True)
        verdict = _format_verdict(study, selection)
        lines["Baseline"] = f"{_format_scores(study, selection.baseline)}; {verdict}"
        if columns is not None:
            lines["Columns"] = _format_columns(study, selection, columns)
    if leaks:
        lines["Warning"] = f"likely leak: {_format_leaks(study, leaks)}"
    text = "\n".join(
        fill(
            f"{label:{LABEL_WIDTH}}{line}",
            SUMMARY_WIDTH,
            subsequent_indent=" " * LABEL_WIDTH,
            break_on_hyphens=False,
        )
        for label, line in lines.items()
    )
    title = f"Predicting {study.data.dataset.target_name}, {_describe_folds(study)}"
    return Listing(name="summary", title=title, view="Summary", text=text)


def iter_findings(
    study: Comparison, selection: Selection, columns: Sequence[str], leaks: Sequence[Leak]
) -> Iterator[Finding]:
    best, label = study.candidates[selection.best], METRICS[study.metric].label
    expected = _format_scores(study, selection.expected, with_interval=True)
    yield Finding(
        "headline",
        f"{best.name}: expected {expected}, corrected for having selected it. "
        f"Baseline: {_format_scores(study, selection.baseline)}.",
    )
    if leaks:
        yield Finding(
            "leak",
            f"Likely leak: {_format_leaks(study, leaks)}. If such a column is unknown at the time "
            "of a prediction, drop it: the scores say nothing about new rows.",
        )
    if tied_models := _get_rival_names(study, selection):
        names = format_list(tied_models, MAX_NAMED_MODELS)
        yield Finding("rivals", f"{names} cannot be told from {best.name} by {label} (p ≥ 0.05).")
    elif len(study.candidates) > 1:
        yield Finding("rivals", f"{best.name} has a better {label} than every other (p < 0.05).")
    yield Finding("baseline", f"The baseline is {_format_verdict(study, selection)}.")
    yield Finding(
        "columns", f"Most important columns: {_format_columns(study, selection, columns)}."
    )
    if len(study.candidates) > 1 or selection.method == "nested":
        score = _format_score(study, selection.samples[selection.best], study.metric)
        yield Finding(
            "selection",
            f"The table's {score} is the best of {format_count(len(study.candidates), 'score')}, "
            f"which favours luck. The expected score does not: "
            f"{METHOD_DESCRIPTIONS[selection.method]}.",
        )
    yield from _iter_caveats(study, selection)


def _iter_caveats(study: Comparison, selection: Selection) -> Iterator[Finding]:
    data, best = study.data, study.candidates[selection.best]
    if selection.method == "jackknife":
        yield Finding(
            "jackknife",
            "With one test set, the intervals and p-values come from a jackknife of its rows. "
            "They do not include the variation between training sets.",
        )
    undefined_counts = np.isnan(study.baseline_scores).sum(axis=0)
    if names := [n for n, count in zip(study.metric_names, undefined_counts, strict=True) if count]:
        yield Finding(
            "undefined",
            f"In {undefined_counts.max():,} of {format_count(len(study.baseline_scores), 'fold')}, "
            f"the targets do not vary enough to define {format_list(names)}. The means omit those.",
        )
    rows, _ = study.get_tested_rows()
    if data.classes.names and data.plan.assignments:
        counts = np.bincount(data.targets.y)
        if rare := [data.classes.names[k] for k in np.flatnonzero(counts < 5)]:
            text = (
                f"Classes with under 5 rows can hardly be learned or scored: {format_list(rare)}."
            )
            yield Finding("rare", text)
    if not data.classes.names and len(rows) < MIN_ROWS_PER_FOLD * data.plan.folds_per_repeat:
        rmse = data.plan.targets.select_rows(rows).compute_loss(
            study.get_predictions(selection.best)
        )
        yield Finding(
            "pooled",
            "The folds are so small that their mean RMSE is too low, and their R² unstable. Over "
            f"all held-out rows together, the RMSE is {rmse:{get_metric_format(study, 'rmse')}}.",
        )
    if best.class_weight or getattr(best.parameters, "class_weight", None):
        text = "Class weights inflate the probabilities of rare classes, which raises the log loss."
        yield Finding("class_weight", text)


def _describe_folds(study: Comparison) -> str:
    plan, dataset = study.data.plan, study.data.dataset
    if not plan.assignments:
        return f"scored on {format_count(len(plan.X), 'row')} of a test file"
    text = f"scored on {format_count(plan.folds_per_repeat, 'fold')}"
    if plan.is_ordered:
        return f"{text} in time order"
    if dataset.group_name and study.data.units is dataset.groups:
        text += f" by {dataset.group_name}"
    return text + (f", {len(plan.assignments)} times" if len(plan.assignments) > 1 else "")


def _format_score(study: Comparison, samples: ScoreSamples, metric: str) -> str:
    return f"{METRICS[metric].label} {samples.get_mean(metric):{get_metric_format(study, metric)}}"


def _format_scores(study: Comparison, samples: ScoreSamples, with_interval: bool = False) -> str:
    """Return the ranking metric, and then the error or R², which are easier to interpret."""
    text, spec = _format_score(study, samples, study.metric), get_metric_format(study, study.metric)
    if with_interval:
        low, high = samples.compute_interval(study.metric)
        text += " (no interval)" if math.isnan(low) else f" (95%: {low:{spec}} to {high:{spec}})"
    companion = "error" if study.data.classes.names else "r2"
    if companion != study.metric and not math.isnan(samples.get_mean(companion)):
        text += f", {_format_score(study, samples, companion)}"
    return text


def _format_verdict(study: Comparison, selection: Selection) -> str:
    """Return how the baseline compares with the selected model."""
    if study.candidates[selection.best].model == BASELINE:
        return "not beaten by any model"
    p_value = selection.expected.compute_p_value(selection.baseline, study.metric)
    if math.isnan(p_value):
        return "not testable on so few rows"
    p_text = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    if selection.beats_baseline(study.metric):
        return f"clearly worse ({p_text})"
    verdict = "better" if p_value < SIGNIFICANCE_LEVEL else "not clearly worse"
    return f"{verdict} ({p_text})"


def _format_columns(study: Comparison, selection: Selection, columns: Sequence[str]) -> str:
    if not columns or study.candidates[selection.best].model == BASELINE:
        return "none clearly matters"
    suffix = "" if selection.beats_baseline(study.metric) else " (possibly by chance)"
    return format_list(columns) + suffix


def _get_rival_names(study: Comparison, selection: Selection) -> list[str]:
    best = selection.samples[selection.best]
    return [
        study.candidates[index].name
        for index in selection.order[1:]
        if not selection.samples[index].compute_p_value(best, study.metric) < SIGNIFICANCE_LEVEL
    ]


def _format_leaks(study: Comparison, leaks: Sequence[Leak]) -> str:
    dataset = study.data.dataset
    names = format_list([dataset.feature_names[leak.column_index] for leak in leaks])
    verb = "each predict" if len(leaks) > 1 else "alone predicts"
    return f"{names} {verb} {dataset.target_name} almost perfectly"
