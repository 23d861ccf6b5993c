"""Assignment of rows to folds. Fold indices start at 0; the names that users see start at 1."""

import heapq
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algos.arrays import Bools, Ints
from algos.errors import InputError
from algos.limits import MAX_SEED
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables import Column, Dataset, read_table
from algos.validation import validate_array, validate_integer

ROWS_PER_CHUNK = 10_000  # formatting in chunks lets other threads acquire the GIL
UNTESTED = -1
ORDERED_FILE_COLUMNS = ("block", "fold")


class Fold(NamedTuple):
    fold_index: int
    train_mask: Bools
    test_rows: Ints


class FoldOrder(NamedTuple):
    """Fold f trains on the rows whose block is below f, unless their group belongs to f."""

    blocks: Ints  # [row]: from -1, ascending in time
    group_folds: Ints  # [row]: the only fold that may test the row's group


@dataclass(frozen=True, eq=False)
class FoldAssignment:
    indices: Ints  # [row]: the fold that tests it, or `UNTESTED`
    names: tuple[int, ...]  # [fold]
    order: FoldOrder | None = None  # None: a fold trains on every row that it does not test

    def __len__(self) -> int:
        return len(self.names)

    def make_fold(self, fold_index: int) -> Fold:
        test_mask = self.indices == fold_index
        if self.order is None:
            train_mask = ~test_mask
        else:
            train_mask = (self.order.blocks < fold_index) & (self.order.group_folds != fold_index)
        return Fold(fold_index, train_mask, np.flatnonzero(test_mask))


def make_dataset_folds(
    dataset: Dataset, strata: ArrayLike | None, k: int, seed: int = 0, *, use_time: bool
) -> FoldAssignment:
    """Return folds that respect the dataset's groups and, with `use_time`, its time order.

    `strata` has each row's class, or is None for a regression. There are fewer than `k` folds if
    the dataset has too few distinct times or distinct rows, or for leave-one-out with groups.
    """
    row_count, groups = len(dataset.X), dataset.groups
    k = _validate_fold_count(k, row_count)
    if use_time and dataset.times is not None:
        return make_time_folds(dataset.times, min(k, len(np.unique(dataset.times)) - 1), groups)
    k = limit_fold_count(k, groups, dataset.group_name is not None)
    strata = np.zeros(row_count, np.uint8) if strata is None else strata
    return make_stratified_folds(strata, k, seed, groups)


def limit_fold_count(k: int, groups: Ints | None, has_group_column: bool) -> int:
    """Reduce `k` to the number of `groups`, which are codes from 0.

    With a group column, only the row count is reduced, so that it means leave-one-group-out.
    """
    if groups is None or (_validate_fold_count(k, len(groups)) < len(groups) and has_group_column):
        return k
    return min(k, max(int(groups.max()) + 1, 2))


def make_stratified_folds(
    y: ArrayLike, k: int, seed: int = 0, groups: ArrayLike | None = None
) -> FoldAssignment:
    """Shuffle the rows, sort them stably by class, and assign them to the folds round-robin.

    Rows with equal `groups` share a fold, and the classes are as balanced as that allows.
    """
    y = _convert_vector(y, "y must have one label for each row")
    k = _validate_fold_count(k, len(y))
    generator = np.random.default_rng(validate_integer("seed", seed, 0, MAX_SEED))
    codes = None if groups is None else encode_groups(groups, len(y))
    if codes is None or codes.max() + 1 == len(y):
        shuffled = generator.permutation(len(y))
        indices: Ints = np.empty(len(y), np.int32)
        indices[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % k
    else:
        if (group_count := int(codes.max()) + 1) < k:
            raise InputError(
                f"k must not exceed the number of groups, {group_count:,}; got {k:,}", "folds"
            )
        codes = generator.permutation(group_count)[codes]
        indices = _assign_groups(codes, np.unique(y, return_inverse=True)[1], k)[codes]
    return FoldAssignment(indices, tuple(range(1, k + 1)))


def _assign_groups(codes: Ints, classes: Ints, k: int) -> Ints:
    """Return each group's fold, by greedy scheduling of the largest groups first.

    A group's stratum is the class of which it holds the largest fraction. From the rarest class
    on, each group goes to the fold with the fewest rows of its stratum for its capacity, and
    then the fewest rows. Capacities are equal, except that a larger group sets its own fold's,
    so that every fold has about the same class proportions.
    """
    sizes, class_sizes = np.bincount(codes), np.bincount(classes)
    pairs, pair_sizes = np.unique(codes * len(class_sizes) + classes, return_counts=True)
    pair_groups, pair_classes = np.divmod(pairs, len(class_sizes))
    by_fraction = np.lexsort((pair_sizes / class_sizes[pair_classes], pair_groups))
    dominant_pairs = by_fraction[np.cumsum(np.bincount(pair_groups)) - 1]
    strata, stratum_sizes = pair_classes[dominant_pairs], pair_sizes[dominant_pairs]

    group_folds, fold_sizes = np.full(len(sizes), k, np.int32), np.zeros(k, np.int64)
    largest = np.argsort(-sizes, kind="stable")[:k]
    # The mean size of the other folds, if the i largest groups have a fold each.
    mean_sizes = (len(codes) - np.cumsum(sizes[largest]) + sizes[largest]) / np.arange(k, 0, -1)
    oversized = largest[: np.argmax(sizes[largest] <= mean_sizes)]
    group_folds[oversized], fold_sizes[: len(oversized)] = range(len(oversized)), sizes[oversized]
    capacities = np.maximum(fold_sizes, mean_sizes[len(oversized)]).tolist()
    for stratum in np.argsort(class_sizes, kind="stable"):
        members = np.flatnonzero((strata == stratum) & (group_folds == k))
        members = members[np.argsort(-stratum_sizes[members], kind="stable")]
        loads = np.bincount(group_folds[codes[classes == stratum]], minlength=k)[:k] / capacities
        heap = sorted(zip(loads.tolist(), fold_sizes.tolist(), range(k), strict=True))
        for chunk in np.array_split(members, 1 + len(members) // ROWS_PER_CHUNK):
            raise_if_cancelled()
            folds = []
            for count, size in np.column_stack([stratum_sizes[chunk], sizes[chunk]]).tolist():
                load, fold_size, fold = heap[0]
                heapq.heapreplace(heap, (load + count / capacities[fold], fold_size + size, fold))
                folds.append(fold)
            group_folds[chunk] = folds
        np.add.at(fold_sizes, group_folds[members], sizes[members])
    return group_folds


def make_time_folds(times: ArrayLike, k: int, groups: ArrayLike | None = None) -> FoldAssignment:
    """Divide the rows by time into k + 1 blocks. Each fold tests one, and trains on earlier ones.

    Equal times share a block. A group that spans several blocks is tested in only one of them,
    and that fold trains on none of the group's rows.
    """
    times = validate_array("times", times, 1)
    _, ranks, counts = np.unique(times, return_inverse=True, return_counts=True)
    if not isinstance(k, int | np.integer) or not 1 <= k < len(counts):
        constraint = f"a positive integer below the number of distinct times, {len(counts):,}"
        raise InputError(f"k must be {constraint}; got {k!r}", "folds")
    k = int(k)
    ordinals = np.arange(1, k + 1)
    starts = np.searchsorted(np.cumsum(counts) - counts / 2, ordinals * len(times) / (k + 1))
    # Make the starts strictly increasing, and leave a time for each later block.
    starts = ordinals + np.clip(np.maximum.accumulate(starts - ordinals), 0, len(counts) - k - 1)
    blocks = np.searchsorted(starts, ranks, side="right") - 1
    if groups is None:
        return _create_ordered_folds(FoldOrder(blocks, blocks), k)
    codes = encode_groups(groups, len(times))
    order = FoldOrder(blocks, _assign_groups_to_blocks(codes, blocks, k)[codes])
    try:
        return _create_ordered_folds(order, k)
    except InputError as error:
        hint = "Use fewer `folds`, `group=none` or `time=none`."
        raise InputError(f"With both groups and time order, {error}. {hint}", "folds") from None


def _assign_groups_to_blocks(codes: Ints, blocks: Ints, k: int) -> Ints:
    """Return each group's fold: of the blocks with its rows, the one with the fewest test rows."""
    mask = blocks != UNTESTED
    pairs, pair_sizes = np.unique(codes[mask] * k + blocks[mask], return_counts=True)
    pair_groups, pair_blocks = np.divmod(pairs, k)
    group_folds = np.full(codes.max() + 1, UNTESTED)
    group_folds[pair_groups] = pair_blocks
    is_spanning = np.bincount(pair_groups)[pair_groups] > 1
    test_counts = np.bincount(pair_blocks, pair_sizes * ~is_spanning, k).tolist()
    candidates = np.column_stack([pair_groups, pair_blocks, pair_sizes])[is_spanning].tolist()
    for group, group_candidates in groupby(candidates, key=lambda candidate: candidate[0]):
        raise_if_cancelled()
        _, block, size = min(group_candidates, key=lambda candidate: test_counts[candidate[1]])
        group_folds[group] = block
        test_counts[block] += size
    return group_folds


def _create_ordered_folds(order: FoldOrder, k: int) -> FoldAssignment:
    blocks, group_folds = order
    indices = np.where(blocks == group_folds, blocks, UNTESTED).astype(np.int32)
    test_counts = np.bincount(indices + 1, minlength=k + 1)[1:]
    earlier_counts = np.cumsum(np.bincount(blocks + 1, minlength=k))[:k]
    train_counts = earlier_counts - np.bincount(group_folds[blocks < group_folds], minlength=k)
    for set_name, counts in (("test", test_counts), ("training", train_counts)):
        if not counts.all():
            raise InputError(f"fold {counts.argmin() + 1:,} of {k:,} has no {set_name} rows")
    return FoldAssignment(indices, tuple(range(1, k + 1)), order)


def make_holdout_fold(test_mask: ArrayLike) -> FoldAssignment:
    """Return one fold, which tests the rows of `test_mask` and trains on all others."""
    mask = _convert_vector(test_mask, "test_mask must have one Boolean for each row", "b")
    blocks = np.where(mask, 0, UNTESTED)
    return _create_ordered_folds(FoldOrder(blocks, blocks), 1)


def encode_groups(groups: ArrayLike, row_count: int) -> Ints:
    """Return the index of each row's group among the sorted distinct `groups`."""
    constraint = f"one sortable value for each of the {row_count:,} rows, none of them missing"
    try:
        # NumPy would convert NaN in a list of strings to the label "nan".
        values = np.array(groups, object) if isinstance(groups, list) else np.asarray(groups)
        if values.shape == (row_count,) and (values == values).all():
            return np.unique(values, return_inverse=True)[1]
    except TypeError, ValueError:
        pass
    raise InputError(f"groups must have {constraint}", "groups")


def _convert_vector(values: ArrayLike, message: str, kinds: str | None = None) -> NDArray[Any]:
    """Return a 1-D array whose `dtype.kind` is in `kinds`, or raise `InputError(message)`."""
    with suppress(ValueError):  # of a ragged sequence
        array = np.asarray(values)
        if array.ndim == 1 and (kinds is None or array.dtype.kind in kinds):
            return array
    raise InputError(message)


def _validate_fold_count(k: object, row_count: int) -> int:
    if not isinstance(k, int | np.integer) or not 2 <= int(k) <= row_count:
        constraint = f"an integer from 2 to the number of rows, {row_count:,}"
        raise InputError(f"k must be {constraint}; got {k!r}", "folds")
    return int(k)


def encode_fold_ids(fold_ids: ArrayLike, row_count: int) -> FoldAssignment:
    """Return the assignment in which rows with equal integers in `fold_ids` share a fold."""
    message = f"folds must have one integer for each of the {row_count:,} rows"
    fold_ids = _convert_vector(fold_ids, message, "iu")
    if len(fold_ids) != row_count:
        raise InputError(message)
    names, indices = np.unique(fold_ids, return_inverse=True)
    if len(names) < 2:
        raise InputError("every row is in the same fold, which leaves no training rows")
    return FoldAssignment(indices.astype(np.int32), tuple(names.tolist()))


def read_fold_file(path: Path, dataset: Dataset) -> FoldAssignment:
    """Read a file with one integer, or a block and a fold, for each data row of the dataset."""
    try:
        table = read_table(path)
        is_ordered = tuple(column.name for column in table.columns) == ORDERED_FILE_COLUMNS
        if len(table.columns) != 1 and not is_ordered:
            raise InputError(
                f"{table.name} has {len(table.columns)} columns; put one fold on each line"
            )
        columns = [_read_fold_ids(column, table.name, dataset) for column in table.columns]
        if not is_ordered:
            return encode_fold_ids(columns[0], len(dataset.X))
        if np.min(columns) < 0 or not 1 <= (k := int(np.max(columns))) < len(dataset.X):
            raise InputError(f"{table.name} must number its blocks and folds 0, 1, 2, …")
        return _create_ordered_folds(FoldOrder(columns[0] - 1, columns[1] - 1), k)
    except InputError as error:
        raise InputError(str(error), "fold_file") from None


def _read_fold_ids(column: Column, file_name: str, dataset: Dataset) -> Ints:
    values = column.get_numeric_values()
    if len(values) != dataset.file_row_count:
        raise InputError(
            f"{file_name} has {len(values):,} fold numbers, "
            f"but {dataset.name} has {dataset.file_row_count:,} data rows"
        )
    values = values[dataset.kept_rows]
    invalid = np.flatnonzero((values != np.round(values)) | (np.abs(values) > 2**31))
    if len(invalid):
        row = dataset.kept_rows[invalid[0]] + 1
        raise InputError(f"{file_name}: row {row:,} has {values[invalid[0]]:g}, not a fold number")
    return values.astype(np.int64)


def format_fold_file(folds: FoldAssignment, dataset: Dataset) -> str:
    """Return the text that `read_fold_file` reads. Rows without a target get fold 0."""
    if folds.order is None:
        header, line_format, columns = "", "{}\n", [np.array(folds.names)[folds.indices]]
    else:
        header, line_format = ",".join(ORDERED_FILE_COLUMNS) + "\n", "{},{}\n"
        columns = [column + 1 for column in folds.order]
    fold_ids = np.zeros((len(columns), dataset.file_row_count), np.int64)
    fold_ids[:, dataset.kept_rows] = columns
    chunks = np.array_split(fold_ids, 1 + dataset.file_row_count // ROWS_PER_CHUNK, axis=1)
    texts = ["".join(map(line_format.format, *chunk.tolist(), strict=True)) for chunk in chunks]
    return header + "".join(texts)
