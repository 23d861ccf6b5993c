import numpy as np
import pytest
from sklearn import calibration, metrics

from algos.evaluation.scoring import Targets, compute_calibration_curve


def make_weights(rng, is_weighted):
    return rng.integers(4, size=200) * rng.random(200) if is_weighted else np.ones(200)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("class_count", [2, 4])
def test_classification_scores_equal_sklearn_with_ties_and_zeros(class_count, is_weighted):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(class_count, size=200), make_weights(rng, is_weighted)
    probabilities = rng.multinomial(4, [1 / class_count] * class_count, 200) / 4
    indicators, scores = np.eye(class_count)[y], probabilities
    if class_count == 2:
        indicators, scores = y, probabilities[:, 1]
    labels, options = probabilities.argmax(axis=1), {"sample_weight": weights}
    expected = [
        metrics.log_loss(y, probabilities, **options),
        1 - metrics.accuracy_score(y, labels, **options),
        1 - metrics.balanced_accuracy_score(y, labels, **options),
        metrics.roc_auc_score(indicators, scores, **options),
        metrics.average_precision_score(indicators, scores, **options),
    ]
    assert Targets(y, weights, class_count).compute_scores(probabilities) == pytest.approx(expected)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_regression_scores_equal_sklearn(is_weighted):
    rng = np.random.default_rng(0)
    (y, predictions), weights = rng.normal(size=(2, 200)), make_weights(rng, is_weighted)
    functions = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [function(y, predictions, sample_weight=weights) for function in functions]
    assert Targets(y, weights, 0).compute_scores(predictions[:, None]) == pytest.approx(expected)


def test_average_precision_uses_the_positive_class():
    rng = np.random.default_rng(0)
    y, p = (rng.random(100) < 0.8).astype(int), rng.random(100)
    actual = Targets(y, np.ones(100), 2, 0).compute_scores(np.column_stack([p, 1 - p]))[4]
    assert actual == pytest.approx(metrics.average_precision_score(y, p, pos_label=0))


@pytest.mark.parametrize(
    ("class_count", "weight", "expected"),
    [(2, 1, [0, 0, 1, 1, 1]), (0, 1, [0, 0, 1]), (2, 0, [1] * 5)],
    ids=["one class", "constant target", "no weight"],
)
def test_undefined_scores_are_nan(class_count, weight, expected):
    targets = Targets(np.ones(3, int), np.full(3, weight), class_count)
    assert np.isnan(targets.compute_scores(np.full((3, 2), 0.5))).tolist() == expected


def test_calibration_curve_equals_sklearn():
    rng = np.random.default_rng(0)
    p = rng.random(300).round(2) ** 3
    y = rng.random(300) < p
    predicted, observed = compute_calibration_curve(y, p, np.ones(300))
    np.testing.assert_allclose(
        [observed, predicted], calibration.calibration_curve(y, p, n_bins=10, strategy="uniform")
    )
