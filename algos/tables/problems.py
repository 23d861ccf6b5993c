"""Deriving classification problems from a target column."""

import math
from dataclasses import dataclass

import numpy as np

from algos.arrays import Floats, Ints
from algos.limits import MAX_CLASSES
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.source import Source
from algos.tables.target import Target
from algos.text import format_list, format_number


@dataclass(frozen=True, eq=False)
class Problem:
    """A class label for each row of a dataset."""

    key: str  # the suffix of result names: "50" for a cut at the median, "" for a discrete target
    title: str  # "Boston50"
    y: Ints  # shape (row_count,); indices into `class_names`
    class_names: tuple[str, ...]  # ("MEDV < 21.2", "MEDV ≥ 21.2")
    summary: str  # "MEDV ≥ 21.2: 255 of 506"


@dataclass(frozen=True)
class ProblemSet:
    problems: tuple[Problem, ...]  # one per valid cut, or one for a discrete target
    description: str  # of the problems or, if there are none, of the cause
    invalid_parameter: str | None = None  # the cause, if there are no problems
    one_vs_rest: Problem | None = None  # for the largest class, if there are more than two


def build_problems(target: Target, values: Floats, source: Source, title: str) -> ProblemSet:
    """Return the problems for `target`, whose non-missing values are `values`."""
    name = target.column.name
    if target.class_names:
        return _build_discrete_problem(name, target.class_names, values, title)
    if source.task == "regression":
        cause = f"This needs classes, but `task=regression` makes {name} a quantity."
        return ProblemSet((), f"{cause} Use compare or combine for a regression.", "task")
    return _build_percentile_problems(name, values, source.cuts, title)


def _build_percentile_problems(
    name: str, values: Floats, cuts: tuple[float, ...], title: str
) -> ProblemSet:
    title_prefix = title[:1].upper() + title[1:] + (" " if title[-1:].isdigit() else "")
    problems, skipped_keys = [], []
    for cut, threshold in dict(zip(cuts, np.percentile(values, cuts), strict=True)).items():
        raise_if_cancelled()
        key = format_number(cut)
        y = (values >= threshold).astype(np.intp)
        if y.all():
            skipped_keys.append(key)
            continue
        class_names = (f"{name} < {threshold:.10g}", f"{name} ≥ {threshold:.10g}")
        summary = _format_positive_count(class_names[1], y)
        problems.append(Problem(key, title_prefix + key, y, class_names, summary))
    skipped_cuts = format_list(skipped_keys)
    cause = f"gives one class: every row has {name} ≥ {format_number(values.min())}."
    if not problems:
        min_cut = math.floor(100 * np.mean(values == values.min())) + 1
        hint = f"Try `cuts={min_cut}`." if min_cut < 100 else "Choose another target."
        return ProblemSet((), f"Cutting {name} at {skipped_cuts} {cause} {hint}", "cuts")
    summaries = [f"percentile {problem.key} ({problem.summary})" for problem in problems]
    description = f"The target is {name}, cut at {format_list(summaries)}."
    if skipped_keys:
        description += f" Skipped the cut at {skipped_cuts}, which {cause}"
    return ProblemSet(tuple(problems), description)


def _build_discrete_problem(
    name: str, class_names: tuple[str, ...], values: Floats, title: str
) -> ProblemSet:
    classes, counts = np.unique(values, return_counts=True)
    y = np.searchsorted(classes, values)
    if len(class_names) == 2:
        summary = _format_positive_count(f"{name} = {class_names[1]}", y)
        one_vs_rest = None
    else:
        summary = f"{name}: {len(class_names)} classes"
        largest = class_names[counts.argmax()]
        binary_y = (y == counts.argmax()).astype(np.intp)
        binary_summary = _format_positive_count(f"{name} = {largest} against the rest", binary_y)
        one_vs_rest = Problem("", title, binary_y, (f"not {largest}", largest), binary_summary)
    sizes = [f"{label} ({count:,})" for label, count in zip(class_names, counts, strict=True)]
    description = (
        f"The target is {name}, with {len(sizes)} classes: {format_list(sizes, MAX_CLASSES)}."
    )
    return ProblemSet(
        (Problem("", title, y, class_names, summary),), description, None, one_vs_rest
    )


def _format_positive_count(condition: str, y: Ints) -> str:
    return f"{condition}: {y.sum():,} of {len(y):,}"
