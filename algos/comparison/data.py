"""The rows of a comparison: their targets and weights, and which of them each fold holds out."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from algos.arrays import Floats, Ints
from algos.errors import InputError
from algos.evaluation.folds import Fold, FoldAssignment, make_dataset_folds, read_fold_file
from algos.evaluation.scoring import Targets
from algos.limits import MAX_SEED
from algos.table_model import ClassLabels, describe_unseen_categories, encode_targets
from algos.tables import Dataset, ParsedTable, Source, load_dataset, load_table
from algos.tables.roles import find_optional_column
from algos.text import format_count, format_list, quote_text

MAX_FOLDS = 1000  # over all repeats


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """The rows that are scored, and the folds. Workers receive it."""

    X: Floats  # the training matrix, or that of the test file
    targets: Targets  # of the rows of `X`
    assignments: tuple[FoldAssignment, ...]  # one for each repeat; none with a test file
    train_row_count: int

    @property
    def folds_per_repeat(self) -> int:
        return len(self.assignments[0]) if self.assignments else 1

    @property
    def names(self) -> tuple[int, ...]:
        """The folds' names. Repeats continue the numbering."""
        if len(self.assignments) == 1:
            return self.assignments[0].names
        return tuple(range(1, max(len(self.assignments) * self.folds_per_repeat, 1) + 1))

    @property
    def is_ordered(self) -> bool:
        return any(assignment.order is not None for assignment in self.assignments)

    def make_fold(self, index: int) -> Fold:
        """`train_mask` refers to the training matrix, and `test_rows` to `X`."""
        if not self.assignments:
            return Fold(0, np.ones(self.train_row_count, np.bool_), np.arange(len(self.X)))
        repeat, fold_index = divmod(index, self.folds_per_repeat)
        return self.assignments[repeat].make_fold(fold_index)._replace(fold_index=index)

    def compute_overlap(self) -> float:
        """Return the ratio of test rows to training rows, for Nadeau and Bengio's correction."""
        if not self.assignments:
            return 0.0
        folds = map(self.make_fold, range(self.folds_per_repeat))
        test_count, train_count = np.sum(
            [(len(fold.test_rows), np.count_nonzero(fold.train_mask)) for fold in folds], axis=0
        )
        return float(test_count / train_count)


@dataclass(frozen=True, eq=False)
class ComparisonData:
    dataset: Dataset
    targets: Targets  # of the rows of `dataset`
    classes: ClassLabels
    plan: FoldPlan
    file_rows: Ints  # for each row of `plan.X`, its index among its file's data rows
    units: Ints | None  # for each row of `plan.X`: rows with equal codes are not independent
    notes: tuple[str, ...]  # sentences on the weights and the test file


def load_comparison_data(
    source: Source,
    *,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    fold_file: Path | None = None,
    test: Path | None = None,
    weight: str | None = None,
    positive: str | None = None,
) -> ComparisonData:
    """`weight` names a column, and `positive` the class that ranking metrics treat as positive."""
    table = load_table(source)
    _validate_fold_options(source, table, repeats, fold_file, test)
    if weight is not None:
        weight = _resolve_weight_column(source, table, weight)
        source = replace(source, drop=(*source.drop, weight))
    dataset = load_dataset(source, native_categories=True)
    classes = _get_classes(dataset, positive)
    y = dataset.problems[0].y if classes.names else np.asarray(dataset.target)
    weights = _read_weights(table, weight, dataset.kept_rows)
    targets = Targets(y, weights, len(classes.names), classes.positive_class)
    notes = () if weight is None else (f"{weight} weights the rows, in training and in scoring.",)
    plan = FoldPlan(dataset.X, targets, (), len(y))
    data = ComparisonData(dataset, targets, classes, plan, dataset.kept_rows, dataset.groups, notes)
    if test is not None:
        try:
            return _attach_test_file(data, test, weight)
        except InputError as error:
            raise InputError(str(error), "test") from None

    def make_folds(repeat: int) -> FoldAssignment:
        strata, repeat_seed = y if classes.names else None, (seed + repeat) % (MAX_SEED + 1)
        return make_dataset_folds(dataset, strata, folds, repeat_seed, use_time=True)

    first = make_folds(0) if fold_file is None else read_fold_file(fold_file, dataset)
    if first.order is not None and repeats > 1:
        cause = (
            f"The folds follow the time order of {dataset.time_name}, so repeats would be equal."
        )
        raise InputError(f"{cause} Use `repeats=1` or `time=none`.", "repeats")
    if (count := len(first) * repeats) > MAX_FOLDS:
        parameter = "repeats" if repeats > 1 else "fold_file" if fold_file else "folds"
        raise InputError(f"{count:,} folds in all exceed the limit of {MAX_FOLDS:,}", parameter)
    plan = replace(plan, assignments=(first, *map(make_folds, range(1, repeats))))
    # The user's folds may keep related rows together, so nested folds must not divide them.
    has_user_groups = fold_file is not None and first.order is None
    return replace(data, plan=plan, units=first.indices if has_user_groups else dataset.groups)


def _validate_fold_options(
    source: Source, table: ParsedTable, repeats: int, fold_file: Path | None, test: Path | None
) -> None:
    options = {
        "group": find_optional_column(table, source.group, "group"),
        "time": find_optional_column(table, source.time, "time"),
        "repeats": repeats > 1,
        "fold_file": fold_file,
        "test": test,
    }
    names = [name for name, value in options.items() if value]
    if (fold_file or test) and len(names) > 1:
        message = f"`{names[-1]}` fixes the held-out rows, so it cannot be used with `{names[0]}`."
        raise InputError(message, names[-1])
    if test and source.path and test.exists() and test.samefile(source.path):
        raise InputError("`test` must not be the training file.", "test")


def _resolve_weight_column(source: Source, table: ParsedTable, selector: str) -> str:
    column = table.find_column(selector, "weight")
    is_target = source.target is not None and column is table.find_column(source.target, "target")
    if is_target or column in table.find_columns(source.keep, "keep"):
        role = "the target" if is_target else "kept as a feature"
        raise InputError(f"{column.name} is {role}, so it cannot also be the weight.", "weight")
    return column.name


def _read_weights(table: ParsedTable, name: str | None, rows: Ints) -> Floats:
    """Return the weights of `rows`, divided by their maximum so that no sum overflows."""
    if name is None:
        return np.ones(len(rows))
    try:
        weights = table.find_column(name, "weight").get_numeric_values()[rows]
    except InputError as error:
        raise InputError(str(error), "weight") from None
    if len(invalid := np.flatnonzero(~(weights >= 0))):
        problem = "missing" if np.isnan(weights[invalid[0]]) else "negative"
        location = f"data row {rows[invalid[0]] + 1:,} of {table.name}"
        raise InputError(f"The weight, {name}, is {problem} in {location}.", "weight")
    if not weights.any():
        raise InputError(f"The weight, {name}, is 0 in every row of {table.name}.", "weight")
    return np.asarray(weights / weights.max())


def _get_classes(dataset: Dataset, positive: str | None) -> ClassLabels:
    names = dataset.problems[0].class_names if dataset.task == "classification" else ()
    if positive is not None and len(names) != 2:
        actual = f"has {len(names)} classes" if names else "is a regression"
        raise InputError(f"`positive` needs 2 classes; {dataset.target_name} {actual}.", "positive")
    if positive is not None and positive not in names:
        message = f"{quote_text(positive)} is not one of the classes: {format_list(names)}"
        raise InputError(message, "positive")
    if not names:
        return ClassLabels()
    values = range(len(names)) if dataset.target is None else np.unique(dataset.target)
    positive_class = 1 if positive is None else names.index(positive)
    return ClassLabels(names, tuple(map(float, values)), positive_class)


def _attach_test_file(data: ComparisonData, path: Path, weight: str | None) -> ComparisonData:
    dataset = data.dataset
    table = dataset.schema.read_table(path)
    labeled = encode_targets(table, dataset.schema, data.classes)
    if labeled is None:
        raise InputError(f"{table.name} lacks the target, {dataset.target_name}.")
    if not len(labeled.rows):
        values = f"one of {format_list(data.classes.names)}" if data.classes.names else "a number"
        raise InputError(f"In no row of {table.name} is {dataset.target_name} {values}.")
    encoded = dataset.schema.transform(table, labeled.rows)
    targets = replace(labeled.targets, weights=_read_weights(table, weight, labeled.rows))
    notes = (
        *data.notes,
        f"The models train on every row, and are scored on "
        f"{format_count(len(labeled.rows), 'row')} of {table.name}.",
        *labeled.describe_omissions(table),
        *describe_unseen_categories(encoded.unseen_counts),
    )
    units = None
    if group := table.columns_by_name.get(dataset.group_name or ""):
        units = np.unique(group.values[labeled.rows], return_inverse=True, equal_nan=False)[1]
    plan = replace(data.plan, X=encoded.X, targets=targets)
    return replace(data, plan=plan, file_rows=labeled.rows, units=units, notes=notes)
