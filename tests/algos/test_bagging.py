import re
import sys
from pathlib import Path

import numpy as np
import pytest

from algos.bagging import ForestParameters, fit_random_forest
from algos.errors import InputError
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.trees import sort_features
from algos.trees.binning import bin_features
from algos.trees.forest import collector, grower
from algos.trees.sampling import draw_row_counts
from algos.workers import Threads

each_rule = pytest.mark.parametrize("splits", ["histogram", "exact"])


def make_table(row_count=300, class_count=0):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(row_count, 3)), rng.integers(0, 6, row_count)])
    y = X[:, 0] + X[:, 3] % 2 + rng.normal(size=row_count)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, np.argsort(np.argsort(y)) * class_count // row_count if class_count else y


def fit(X, y, class_count=0, sample_weight=None, train_mask=None, thread_count=1, **parameters):
    parameters = ForestParameters(**{"n_estimators": 5} | parameters)
    is_binned = parameters.splits == "histogram"
    return fit_random_forest(
        bin_features(X, (0, 0, 0, 6)) if is_binned else sort_features(X),
        y,
        parameters,
        class_count=class_count,
        sample_weight=sample_weight,
        train_mask=train_mask,
        workers=Threads(thread_count),
    )


def list_counts(forest):
    return np.array([draw_row_counts(forest.sampler, s, forest.row_count) for s in forest.seeds])


@each_rule
@pytest.mark.parametrize("class_count", [0, 2, 5])
def test_forest_depends_on_the_seed_and_not_on_the_thread_count(splits, class_count):
    X, y = make_table(1500, class_count)
    expected, actual, reseeded = (
        fit(X, y, class_count, n_estimators=40, splits=splits, min_samples_leaf=2, **options)
        for options in ({}, {"thread_count": 7}, {"random_state": 1})
    )
    for left, right in zip(actual.ensemble.trees, expected.ensemble.trees, strict=True):
        assert left.tobytes() == right.tobytes()
    assert not np.allclose(reseeded.ensemble.predict_raw(X), expected.ensemble.predict_raw(X))


@each_rule
@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample"])
def test_forest_ignores_the_targets_outside_train_mask(splits, bootstrap, class_weight):
    X, y = make_table(class_count=3)
    mask = np.arange(len(y)) % 3 > 0
    options = {"splits": splits, "bootstrap": bootstrap, "class_weight": class_weight}
    actual, expected = (fit(X, labels, 3, None, mask, **options) for labels in (y, y * mask))
    np.testing.assert_array_equal(actual.ensemble.predict_raw(X), expected.ensemble.predict_raw(X))
    assert actual.trees[0].nodes["row_count"][0] == mask.sum()


@pytest.mark.parametrize(
    ("max_samples", "weight", "expected"),
    [(None, 3, 300), (40, 3, 40), (0.5, 1, 150), (0.5, 3, 450), (2.0, 1, 600), (1e-9, 1, 1)],
)
def test_forest_draws_max_samples_rows(max_samples, weight, expected):
    forest = fit(*make_table(), sample_weight=np.full(300, weight), max_samples=max_samples)
    assert [tree.nodes["row_count"][0] for tree in forest.trees] == [expected] * 5


@each_rule
def test_forest_keeps_multiplicities_above_a_byte(splits):
    X, y = make_table(1000)
    weights = np.append(1000, np.ones(999))
    forest = fit(X, y, 0, weights, splits=splits, min_samples_split=1.0)
    counts = list_counts(forest)
    assert counts[:, 0].min() > 400
    assert forest.ensemble.predict_raw(X[:1])[0, 0] == pytest.approx(np.mean(counts @ y) / 1000)


@each_rule
@pytest.mark.parametrize(
    ("preset", "tolerance"), [("balanced", 0.02), ("balanced_subsample", 1e-9)]
)
def test_forest_balances_the_classes(splits, preset, tolerance):
    X, y = make_table(2000, 10)
    forest = fit(X, y > 0, 2, splits=splits, class_weight=preset, min_samples_split=1.0)
    np.testing.assert_allclose(forest.ensemble.predict_raw(X[:1]), 0.5, atol=tolerance)


@each_rule
def test_forest_predicts_out_of_bag_by_the_trees_that_omit_a_row(splits):
    X, y = make_table()
    forest = fit(X, y, 0, np.arange(300.0), splits=splits)
    predictions = np.ma.array(
        [tree.predict(X) for tree in forest.trees], mask=list_counts(forest) > 0
    )
    np.testing.assert_allclose(
        forest.predict_out_of_bag(X)[:, 0], predictions.mean(0).filled(np.nan)
    )


def test_forest_stops_inside_a_tree_when_cancelled(monkeypatch):
    token, grow_trees, node_counts = CancellationToken(), grower._grow_trees, []

    def cancel_and_grow(*arguments):
        token.set()
        grow_trees(*arguments)
        node_counts.append(arguments[-1].offsets[1, 0])

    monkeypatch.setattr(grower, "_grow_trees", cancel_and_grow)
    with cancellation_scope(token), pytest.raises(Cancelled):
        fit(*make_table())
    assert node_counts == [1]


@pytest.mark.parametrize("thread_count", [1, 3])
def test_forest_beyond_the_available_memory_is_refused(monkeypatch, thread_count):
    monkeypatch.setattr(collector, "get_available_memory", lambda: 10**8)
    X, y = make_table(5000)
    with pytest.raises(InputError, match=r"10,000 trees would take about \d,\d+ MB") as error:
        fit(X, y, n_estimators=10_000, thread_count=thread_count)
    assert error.value.parameter == "n_estimators"
    assert len(fit(X, y, n_estimators=1000, max_depth=1).seeds) == 1000


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak resident size from /proc")
def test_forest_peak_memory_is_near_its_final_size():
    def read_peak_bytes():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    X, y = make_table(5000)
    fit(X, y)  # compiles the kernel
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    initial = read_peak_bytes()
    forest = fit(X, y, n_estimators=300, thread_count=2)
    assert read_peak_bytes() - initial < 1.3 * forest.ensemble.trees.nodes.nbytes


def test_collector_grows_when_later_trees_are_larger():
    X, y = make_table()
    parts = [fit(X, y, n_estimators=2, max_depth=depth).ensemble.trees for depth in (1, 4, None)]
    trees = collector.TreeCollector(6)
    for index, part in enumerate(parts):
        trees.append(2 * index, part)
    packed = trees.finish()
    assert len(packed.nodes) == sum(len(part.nodes) for part in parts)
    for index, part in enumerate(parts):
        for actual, expected in zip(packed.get_range(2 * index, 2 * index + 2), part, strict=True):
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_count": 2}, "class indices from 0 to 1"),
        ({"sample_weight": np.full(300, np.nan)}, "negative or NaN"),
        ({"sample_weight": np.ones(3)}, "sample_weight must have shape"),
        (
            {"sample_weight": np.arange(300), "train_mask": np.arange(300) == 0},
            "at least one training row",
        ),
        ({"criterion": "poisson"}, "requires y ≥ 0"),
        ({"class_weight": "balanced"}, "does not apply to regression"),
        ({"max_features": 5}, "max_features must be an integer from 1 to 4"),
    ],
)
def test_forest_rejects_invalid_input(options, message):
    with pytest.raises(InputError, match=message):
        fit(*make_table(), **options)
