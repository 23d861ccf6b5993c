"""Boosted trees against an exhaustive search in NumPy, and the choices around the loop."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from algos.errors import InputError
from algos.gradient_boosting import BoostingParameters, fit_gradient_boosting, loop
from algos.gradient_boosting.training import _make_validation_masks
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.trees import prediction
from algos.trees.binning import bin_features
from algos.trees.nodes import LEAF
from algos.trees.tree import unpack_trees
from algos.workers import Threads
from tests.support.datasets import make_edge_case_table, make_noisy_target

PLAIN = BoostingParameters(
    learning_rate=0.3, max_iter=3, max_features=1.0, subsample=1.0, early_stopping=False
)


def make_case(seed, row_count):
    """Return X with one categorical column at the end, its category counts and a target."""
    rng = np.random.default_rng(seed)
    X, category_count = make_edge_case_table(rng, row_count), rng.choice([2, 6, 30])
    codes = rng.integers(0, category_count, row_count).astype(float)
    signal = make_noisy_target(rng, X) + rng.normal(size=30)[codes.astype(int)]
    codes[rng.random(row_count) < rng.choice([0, 0.2])] = np.nan
    return rng, np.column_stack([X, codes]), (0,) * X.shape[1] + (category_count,), signal


def make_labels(signal, class_count):
    return signal.argsort().argsort() * class_count // len(signal) if class_count else signal


def route_rows(tree, X):
    """Return {node index: mask of its rows}, following the stored splits in plain NumPy."""
    masks = {0: np.ones(len(X), bool)}
    for index, node in enumerate(tree.nodes):
        if node["feature"] != LEAF:
            x = X[:, node["feature"]]
            right = x > node["threshold"]
            if node["is_categorical"]:
                words = tree.category_sets[node["category_set"]]["right_bins"]
                bits = np.unpackbits(words.view(np.uint8), bitorder="little")
                right = bits[np.nan_to_num(x).astype(int) + 1] == 1
            right = np.where(np.isnan(x), not node["missing_left"], right)
            masks[node["left"]], masks[node["left"] + 1] = (
                masks[index] & ~right,
                masks[index] & right,
            )
    return masks


def find_best_gain(bins, is_categorical, g, h, parameters, penalty):
    """Return the highest gain over every split that the rules allow, and the parent's score."""

    def compute_score(mask):
        return (mask @ g) ** 2 / (mask @ h + parameters.l2_regularization + 1e-300)

    parent, best = compute_score(np.ones(len(g))), 0
    for column, categorical in zip(bins, is_categorical, strict=True):
        values, cost = np.unique(column), 0
        if categorical:
            members = column == values[:, None]
            keys = (members @ g - g.sum() / h.sum() * (members @ h)) / (members @ h + 10)
            lefts = members[np.argsort(keys, kind="stable")].cumsum(axis=0) > 0
            cost = penalty * max(len(values) - 2, 0)
        else:
            lefts = column <= values[:, None]
            lefts = np.vstack([lefts, lefts & (column != 0)])
        sizes = np.minimum(lefts.sum(axis=1), (~lefts).sum(axis=1))
        valid = (sizes >= parameters.min_samples_leaf) & (np.minimum(lefts @ h, ~lefts @ h) >= 1e-3)
        gains = compute_score(lefts[valid]) + compute_score(~lefts[valid]) - parent - cost
        best = max(best, gains.max(initial=0))
    return best, parent


@pytest.mark.parametrize("seed", range(48))
def test_trees_take_the_best_splits_and_newton_steps(seed):
    rng, X, category_counts, signal = make_case(seed, [5, 40, 300, 1500][seed % 4])
    class_count = [0, 2, 3][seed // 4 % 3]
    y, train_mask = make_labels(signal, class_count), rng.random(len(X)) < rng.choice([0.8, 1])
    train_mask[:2] = True
    weights = rng.lognormal(size=len(X)) if rng.random() < 0.5 else None
    parameters = replace(
        PLAIN,
        max_leaf_nodes=int(rng.choice([2, 5, 9])),
        max_depth=[None, 2][rng.integers(2)],
        min_samples_leaf=int(rng.choice([1, 3, 20])),
        l2_regularization=rng.choice([0, 2.0]),
    )
    features = bin_features(X, category_counts, rng.choice([4, 255]))
    options = {"class_count": class_count, "sample_weight": weights, "train_mask": train_mask}
    ensemble = fit_gradient_boosting(features, y, parameters, **options).ensemble

    X, y, bins = X[train_mask], y[train_mask], features.bins[:, train_mask]
    w = np.ones(len(y)) if weights is None else weights[train_mask] / weights[train_mask].mean()
    scale = 1 if class_count else np.sqrt(np.cov(y, aweights=w, ddof=0))
    F, is_categorical = np.tile(ensemble.intercept, (len(y), 1)), np.array(category_counts) > 0
    for index, tree in enumerate(unpack_trees(ensemble.trees)):
        if (k := index % F.shape[1]) == 0:
            p = softmax(F, axis=1) if class_count > 2 else expit(F)
        g = (
            w * (p[:, k] - (y == (k if class_count > 2 else 1)))
            if class_count
            else w * (F[:, 0] - y) / scale
        )
        h = w * p[:, k] * (1 - p[:, k]) if class_count else w
        if index == 0:
            assert g.sum() == pytest.approx(0, abs=1e-4)  # the intercept minimises the loss
        masks, depths, open_gains = route_rows(tree, X), {0: 0}, {}
        for node_index, mask in sorted(masks.items()):
            node = tree.nodes[node_index]
            assert node["row_count"] == mask.sum()
            arguments = g[mask], h[mask], parameters, 0.5 * (g @ g) / h.sum()
            gain, parent = find_best_gain(bins[:, mask], is_categorical, *arguments)
            tolerance = 1e-3 * (gain + parent) + 1e-5
            if node["feature"] == LEAF:
                step = -g[mask].sum() / (h[mask].sum() + parameters.l2_regularization)
                step *= h[mask].sum() >= 1e-3
                assert node["value"] / scale == pytest.approx(0.3 * step, rel=2e-3, abs=1e-4)
                F[mask, k] += node["value"]
                if depths[node_index] != parameters.max_depth:
                    open_gains[node_index] = gain - tolerance
                continue
            assert node["gain"] == pytest.approx(gain, abs=tolerance)
            left, right = masks[node["left"]], masks[node["left"] + 1]
            assert min(left.sum(), right.sum()) >= parameters.min_samples_leaf
            scores = [
                g[m].sum() ** 2 / (h[m].sum() + parameters.l2_regularization) for m in (left, right)
            ]
            assert sum(scores) - parent >= gain - tolerance
            if not np.isnan(X[mask, node["feature"]]).any() and abs(w @ left - w @ right) > 0.01:
                assert node["missing_left"] == (w @ left > w @ right)
            depths |= dict.fromkeys((node["left"], node["left"] + 1), depths[node_index] + 1)
        # Best first: a leaf stays unsplit only if it gains nothing, or less than each later split.
        splits = tree.nodes[tree.nodes["feature"] != LEAF]
        assert len(splits) < parameters.max_leaf_nodes
        for leaf_index, gain in open_gains.items():
            assert gain <= splits["gain"][splits["left"] > leaf_index].min(initial=np.inf)
            assert gain <= 0 or len(splits) + 1 == parameters.max_leaf_nodes
    np.testing.assert_allclose(ensemble.predict_raw(X), F, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_absolute_error_leaves_hold_weighted_medians(seed):
    rng, X, category_counts, y = make_case(seed, 200)
    y, weights = y.round(seed % 2), rng.lognormal(size=200) if seed % 3 else np.ones(200)
    parameters = replace(PLAIN, loss="absolute_error", learning_rate=1, max_iter=1)
    features = bin_features(X, category_counts)
    ensemble = fit_gradient_boosting(features, y, parameters, sample_weight=weights).ensemble
    predictions = ensemble.predict_raw(X)[:, 0]
    for value in np.unique(predictions):
        mask = predictions == value
        errors = np.abs(y[mask] - y[mask, None]) @ weights[mask]
        assert np.abs(y[mask] - value) @ weights[mask] == pytest.approx(errors.min(), rel=1e-6)


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_model_is_independent_of_thread_count(class_count, monkeypatch):
    monkeypatch.setattr(loop, "MIN_CELLS_PER_THREAD", 1)
    rng, X, category_counts, signal = make_case(5, 7000)
    features = bin_features(np.column_stack([X, X, X]), category_counts * 3)
    arguments = (
        features,
        make_labels(signal, class_count),
        BoostingParameters(max_iter=4, early_stopping=True),
    )
    options = {"class_count": class_count, "sample_weight": rng.random(7000)}
    one, *others = (
        fit_gradient_boosting(*arguments, **options, threads=Threads(n)) for n in (1, 2, 5)
    )
    for other in others:
        assert other.ensemble.trees.nodes.tobytes() == one.ensemble.trees.nodes.tobytes()
        np.testing.assert_array_equal(other.validation_losses, one.validation_losses)


@pytest.mark.parametrize("feature_count", [1, 4, 5, 9, 13, 17, 24, 25, 41, 70])
def test_every_feature_position_is_searched(feature_count):
    X = np.random.default_rng(0).integers(0, 9, (2500, feature_count)).astype(float)
    features, parameters = bin_features(X), replace(PLAIN, max_iter=1, max_leaf_nodes=2)
    for feature in range(feature_count):
        model = fit_gradient_boosting(features, 1.0 * (X[:, feature] > 5), parameters)
        root = model.ensemble.trees.nodes[0]
        assert (root["feature"], root["threshold"]) == (feature, 5.5)


@pytest.mark.parametrize("min_samples_leaf", [20, 3000])
def test_min_samples_leaf_holds_when_the_packed_count_wraps(min_samples_leaf):
    rng = np.random.default_rng(0)
    x = np.repeat([0.0, 1, 2, 3], [4096, 8192, 8192, 19])
    y = rng.random(len(x)) < np.array([0.02, 0.5, 0.1, 1])[x.astype(int)]
    parameters = replace(PLAIN, min_samples_leaf=min_samples_leaf, max_iter=1)
    model = fit_gradient_boosting(bin_features(x[:, None]), y, parameters, class_count=2)
    nodes = model.ensemble.trees.nodes
    assert sorted(nodes["row_count"][nodes["feature"] == LEAF]) == [4096, 8192, 8211]


def test_held_out_targets_and_weights_do_not_affect_the_model():
    rng, X, category_counts, y = make_case(1, 300)
    features, mask, weights = (
        bin_features(X, category_counts),
        rng.random(300) < 0.7,
        rng.random(300),
    )
    first, second = (
        fit_gradient_boosting(
            features,
            np.where(mask, y, other),
            BoostingParameters(),
            train_mask=mask,
            sample_weight=np.where(mask, weights, other),
        ).ensemble.predict_raw(X)
        for other in (0, 1e9)
    )
    np.testing.assert_array_equal(first, second)


def test_early_stopping_keeps_the_best_round_count():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(600, 3)), rng.normal(size=600)
    features, parameters = bin_features(X), BoostingParameters(tol=0)
    on_noise, on_signal = (
        fit_gradient_boosting(features, y, parameters) for y in (noise, 5 * X[:, 0] + noise)
    )
    assert on_noise.round_count < 20 < on_signal.round_count
    assert on_signal.round_count == on_signal.validation_losses.argmin() + 1
    assert len(on_signal.validation_losses) == on_signal.round_count + parameters.n_iter_no_change
    assert on_noise.validation_losses[0] == pytest.approx(noise.var() / 2, rel=0.1)


def test_validation_sets_respect_groups_times_and_classes():
    mask, values = np.arange(1000) >= 100, np.arange(1000) // 10
    for validation in _make_validation_masks(mask, 0.2, None, values, None, 0):
        assert not set(values[validation]) & set(values[~validation])
    (validation,) = _make_validation_masks(mask, 0.2, None, None, values.astype(float), 0)
    assert values[validation].min() > values[~validation].max()
    masks = _make_validation_masks(mask, 0.2, values >= 95, None, None, 0)
    np.testing.assert_array_equal(np.sum(masks, axis=0), mask)
    assert all(abs(np.count_nonzero(values[m] >= 95) - 10) <= 1 for m in masks)


@pytest.mark.parametrize("y", [[0, 1e-200], [1e9, 1e9 + 1], [-1e150, 1e150], [0.1, 0.1]])
def test_regression_is_scale_invariant(y):
    X, parameters = (
        np.repeat([[0.0], [1]], 5, axis=0),
        replace(PLAIN, learning_rate=1, l2_regularization=0),
    )
    model = fit_gradient_boosting(bin_features(X), np.repeat(y, 5), parameters)
    np.testing.assert_allclose(model.ensemble.predict_raw([[0], [1]])[:, 0], y, 0, 1e-6 * np.ptp(y))


def test_hundreds_of_categories_are_each_learned():
    rng = np.random.default_rng(0)
    codes, effects = np.repeat(np.arange(600.0), 20)[:, None], rng.choice([-1.0, 1], 600)
    parameters = replace(PLAIN, max_iter=20, learning_rate=0.5)
    model = fit_gradient_boosting(bin_features(codes, [600]), np.repeat(effects, 20), parameters)
    np.testing.assert_allclose(model.ensemble.predict_raw(codes[::20])[:, 0], effects, atol=0.05)


@pytest.mark.parametrize("heavier", [0, 1])
def test_unseen_and_missing_categories_go_to_the_heavier_child(heavier):
    codes = np.repeat([0.0, 1], [30, 10])
    weights = np.where(codes == heavier, 9.0, 1)
    features = bin_features(codes[:, None], [3])
    ensemble = fit_gradient_boosting(features, codes, PLAIN, sample_weight=weights).ensemble
    predictions = ensemble.predict_raw(np.array([[heavier, 2, -1, np.nan, 1 - heavier]]).T)[:, 0]
    assert (predictions == predictions[0]).tolist() == [True, True, True, True, False]


@pytest.mark.parametrize("seed", range(4))
def test_prediction_kernels_agree(seed, monkeypatch):
    rng, X, category_counts, y = make_case(seed, 1500)
    ensemble = fit_gradient_boosting(bin_features(X, category_counts), y, PLAIN).ensemble
    X[:, -1] = rng.choice([np.nan, -1, 0, 1, 5, 253, 254, 1e100], len(X))
    by_column = ensemble.predict_raw(X)
    np.testing.assert_array_equal(ensemble.predict_raw(X[:1]), by_column[:1])
    monkeypatch.setattr(prediction, "MAX_COLUMN_NODES", 0)
    monkeypatch.setattr(prediction, "PAIRS_PER_TASK", 3500)
    np.testing.assert_array_equal(ensemble.predict_raw(X, Threads(2)), by_column)
    tree = unpack_trees(ensemble.trees)[0]
    np.testing.assert_array_equal(
        next(ensemble.iter_staged_raw(X))[:, 0], ensemble.intercept + tree.predict(X)
    )


def test_cancellation_stops_a_team(monkeypatch):
    monkeypatch.setattr(loop, "MIN_CELLS_PER_THREAD", 1)
    _, X, category_counts, y = make_case(0, 20_000)
    features, token = bin_features(X, category_counts), CancellationToken()
    parameters = replace(PLAIN, max_iter=10_000, max_leaf_nodes=1000, min_samples_leaf=1)
    fit_gradient_boosting(features, y, PLAIN)  # compile first
    threading.Timer(0.1, token.set).start()
    with cancellation_scope(token), pytest.raises(Cancelled):
        fit_gradient_boosting(features, y, parameters, threads=Threads(2))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("loss", "poisson"),
        ("learning_rate", 0),
        ("max_iter", None),
        ("max_leaf_nodes", 1),
        ("max_depth", 0),
        ("min_samples_leaf", 0.5),
        ("l2_regularization", -1),
        ("max_features", 1.5),
        ("subsample", 0),
        ("early_stopping", "yes"),
        ("validation_fraction", 1.0),
        ("n_iter_no_change", 0),
        ("random_state", -1),
    ],
)
def test_invalid_parameter_is_named(name, value):
    with pytest.raises(InputError) as error:
        BoostingParameters(**{name: value})
    assert error.value.parameter == name
