from dataclasses import replace

import numpy as np
import pytest

from algos.adaboost import AdaBoostOptions, fit_adaboost
from algos.comparison.candidates import MODELS, create_candidates
from algos.comparison.training import create_trainer
from algos.evaluation.scoring import Targets
from algos.tables import Source, load_dataset
from tests.support.comparisons import make_mixed_columns, write_columns


@pytest.fixture
def source(tmp_path):
    return Source(write_columns(tmp_path / "t.csv", **make_mixed_columns(labels="abc")))


def prepare_trainer(source, model, settings=(), **options):
    dataset = load_dataset(source, native_categories=True)
    (candidate,) = create_candidates([model], settings, **options)
    targets = Targets(dataset.problems[0].y, np.ones(300), 3)
    return (
        create_trainer(dataset.X, dataset.category_counts, targets, [candidate]),
        candidate,
        dataset.X,
    )


@pytest.mark.parametrize("model", MODELS)
def test_fit_ignores_the_targets_and_weights_of_held_out_rows(source, model):
    trainer, candidate, X = prepare_trainer(source, model, class_weight="balanced")
    mask = np.arange(300) < 200
    other = Targets(np.where(mask, trainer.targets.y, 0), np.where(mask, 1.0, 9.0), 3)
    actual = replace(trainer, targets=other).fit(candidate, mask).predict(X)
    np.testing.assert_array_equal(actual, trainer.fit(candidate, mask).predict(X))


@pytest.mark.parametrize("class_count", [1, 2])
@pytest.mark.parametrize("model", MODELS)
def test_class_without_training_rows_gets_the_minimum_probability(source, model, class_count):
    trainer, candidate, X = prepare_trainer(source, model)
    mask = trainer.targets.y < class_count
    probabilities = trainer.fit(candidate, mask).predict(X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities[:, 2].min() == pytest.approx(1 / (3 * mask.sum()), rel=0.01)


@pytest.mark.parametrize("splits", ["histogram", "exact", "deciles"])
def test_adaboost_on_category_codes_equals_adaboost_on_one_hot_columns(source, splits):
    trainer, candidate, X = prepare_trainer(source, "adaboost", [f"adaboost.splits={splits}"])
    one_hot, options = load_dataset(source).X, AdaBoostOptions(missing_to_heavier=True)
    expected = fit_adaboost(one_hot, trainer.targets.y, splits=splits, options=options)
    X, one_hot = X.copy(), one_hot.copy()
    X[:30, 1], one_hot[:30, 1:4] = -1, 0  # an unseen category
    ensemble = trainer.fit(candidate, np.ones(300, bool)).ensemble
    assert ensemble.trees.nodes["is_categorical"].any()
    np.testing.assert_allclose(ensemble.predict_raw(X), 2 * expected.compute_votes(one_hot))


@pytest.mark.parametrize("model", MODELS)
def test_class_weight_raises_a_rare_class_in_every_model_but_the_baseline(source, model):
    means = []
    for class_weight in (None, "balanced"):
        trainer, candidate, X = prepare_trainer(source, model, class_weight=class_weight)
        mask = (trainer.targets.y != 1) | (np.arange(300) < 40)
        means.append(trainer.fit(candidate, mask).predict(X)[:, 1].mean())
    assert means[1] == means[0] if model == "baseline" else means[1] > 1.1 * means[0]
