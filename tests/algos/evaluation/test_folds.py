"""Grouped, time-ordered and holdout folds, and their files."""

import numpy as np
import pytest

from algos.errors import InputError
from algos.evaluation.folds import (
    UNTESTED,
    format_fold_file,
    make_dataset_folds,
    make_holdout_fold,
    make_stratified_folds,
    make_time_folds,
    read_fold_file,
)
from algos.tables import Source, load_dataset


def list_folds(assignment):
    return [assignment.make_fold(index) for index in range(len(assignment))]


def assert_groups_are_undivided(assignment, groups):
    for fold in list_folds(assignment):
        assert len(fold.test_rows) and fold.train_mask.any()
        assert not set(groups[fold.test_rows]) & set(groups[fold.train_mask])


@pytest.fixture
def load_columns(tmp_path):
    def load(**columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        path = tmp_path / "table.csv"
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return load_dataset(Source(path))

    return load


@pytest.mark.parametrize("seed", range(20))
def test_stratified_folds_keep_groups_and_balance_classes(seed):
    generator = np.random.default_rng(seed)
    groups = np.unique(generator.integers(0, 60, 300), return_inverse=True)[1]
    y, k = generator.integers(0, 3, 60)[groups], int(generator.integers(2, groups.max() + 2))
    folds = make_stratified_folds(y, k, seed, groups)
    assert_groups_are_undivided(folds, groups)
    counts = np.zeros((k, 3), int)
    np.add.at(counts, (folds.indices, y), 1)
    assert np.ptp(counts, axis=0).max() <= np.bincount(groups).max()


def test_stratified_folds_spread_rare_class_of_mixed_groups():
    groups = np.repeat(np.arange(40), 10)
    y = np.isin(np.arange(400), np.arange(10) * 10)
    folds = make_stratified_folds(y, 5, 0, groups)
    assert np.bincount(folds.indices[y]).tolist() == [2] * 5
    assert np.bincount(folds.indices).tolist() == [80] * 5
    assert not np.array_equal(folds.indices, make_stratified_folds(y, 5, 1, groups).indices)


def test_stratified_folds_keep_class_proportions_around_an_oversized_group():
    groups, y = np.maximum(np.arange(2000), 799), np.arange(2000) >= 1960
    folds = make_stratified_folds(y, 5, 0, groups)
    assert [y[fold.test_rows].mean() for fold in list_folds(folds)] == pytest.approx(
        [0.02] * 5, abs=0.003
    )


def test_stratified_folds_ignore_groups_of_one_row():
    y = np.arange(30) % 3
    expected = make_stratified_folds(y, 4, 7).indices
    np.testing.assert_array_equal(make_stratified_folds(y, 4, 7, range(30)).indices, expected)


def test_stratified_folds_reject_fewer_groups_than_folds():
    with pytest.raises(InputError, match="number of groups, 2; got 3"):
        make_stratified_folds([0, 1, 0, 1], 3, groups=list("aabb"))


@pytest.mark.parametrize(
    "groups", ["abcd", 4, [1, 2], [1, 2, np.nan, 2], ["a", np.nan, "b", "b"], [1, None, 2, 2]]
)
def test_stratified_folds_reject_invalid_groups(groups):
    with pytest.raises(InputError, match="groups must have one sortable value"):
        make_stratified_folds([0, 1, 0, 1], 2, groups=groups)


@pytest.mark.parametrize("values", [None, [[0, 1], [0]], np.eye(4)])
def test_fold_functions_reject_values_that_are_not_vectors(values):
    with pytest.raises(InputError, match="one label for each row"):
        make_stratified_folds(values, 2)
    with pytest.raises(InputError, match="one Boolean for each row"):
        make_holdout_fold(values)


def test_time_folds_test_equal_blocks_after_the_first():
    folds = make_time_folds(np.arange(8)[::-1], 3)
    assert folds.indices.tolist() == [2, 2, 1, 1, 0, 0, UNTESTED, UNTESTED]
    assert np.flatnonzero(folds.make_fold(1).train_mask).tolist() == [4, 5, 6, 7]


@pytest.mark.parametrize("seed", range(20))
def test_time_folds_train_on_all_strictly_earlier_rows(seed):
    generator = np.random.default_rng(seed)
    times = generator.geometric(0.3, 100) * generator.choice([-1, 1])
    k = int(generator.integers(1, len(set(times))))
    folds = list_folds(make_time_folds(times, k))
    assert len(folds) == k
    for fold in folds:
        np.testing.assert_array_equal(fold.train_mask, times < times[fold.test_rows].min())


@pytest.mark.parametrize("groups", [np.arange(600) // 7, np.arange(600) % 20])
def test_time_folds_keep_groups_out_of_their_training_rows(groups):
    times = np.arange(600) // 20
    folds = make_time_folds(times, 5, groups)
    assert_groups_are_undivided(folds, groups)
    for fold in list_folds(folds):
        assert times[fold.train_mask].max() < times[fold.test_rows].min()
        assert len(fold.test_rows) >= 20


def test_time_folds_reject_too_few_times_or_groups():
    with pytest.raises(InputError, match="distinct times, 3; got 3"):
        make_time_folds([1, 1, 2, 3], 3)
    with pytest.raises(InputError, match="fold 3 of 3 has no test rows"):
        make_time_folds(np.arange(40), 3, np.arange(40) % 2)


def test_holdout_fold_trains_on_the_other_rows():
    (fold,) = list_folds(make_holdout_fold([False, True, False]))
    assert (fold.train_mask.tolist(), fold.test_rows.tolist()) == ([True, False, True], [1])
    with pytest.raises(InputError, match="no training rows"):
        make_holdout_fold([True, True])


def test_dataset_folds_leave_out_one_distinct_row(load_columns):
    dataset = load_columns(x=[0.5, 1.5, 0.5, 2.5, 3.5], y=[0, 1, 0, 1, 0])
    folds = make_dataset_folds(dataset, dataset.problems[0].y, 5, use_time=False)
    assert len(folds) == 4
    assert folds.indices[0] == folds.indices[2]


def test_dataset_folds_reject_more_folds_than_named_groups(load_columns):
    dataset = load_columns(user_id=np.arange(60) % 20, x=np.arange(60) / 7, y=np.arange(60) % 2)
    assert len(make_dataset_folds(dataset, None, 60, use_time=False)) == 20
    with pytest.raises(InputError, match="number of groups, 20; got 21"):
        make_dataset_folds(dataset, None, 21, use_time=False)


@pytest.mark.parametrize("use_time", [False, True])
def test_fold_file_reproduces_dataset_folds(load_columns, tmp_path, use_time):
    rows = np.arange(200)
    dates = np.datetime64("2020-01-01") + rows // 20
    dataset = load_columns(date=dates, shop_id=rows % 20, x=rows / 7, y=["", *rows[1:] / 3])
    folds = make_dataset_folds(dataset, None, 10, use_time=use_time)
    assert (len(folds), folds.order is not None) == (9 if use_time else 10, use_time)
    (tmp_path / "folds.txt").write_text(format_fold_file(folds, dataset))
    np.testing.assert_equal(
        list_folds(read_fold_file(tmp_path / "folds.txt", dataset)), list_folds(folds)
    )
