"""The compiled losses' derivatives against finite differences of plain NumPy losses."""

import numpy as np
import pytest
from scipy.special import logsumexp

from algos.gradient_boosting.losses import (
    AbsoluteError,
    BinaryLogLoss,
    HalfSquaredError,
    MultinomialLogLoss,
)
from algos.runtime.jit import jit_entry_point

REFERENCES = {
    HalfSquaredError: lambda y, F: (F[0] - y) ** 2 / 2,
    AbsoluteError: lambda y, F: np.abs(F[0] - y),
    BinaryLogLoss: lambda y, F: np.logaddexp(0, F[0]) - y * F[0],
    MultinomialLogLoss: lambda y, F: logsumexp(F, axis=0) - F[y.astype(int), np.arange(len(y))],
}


@jit_entry_point
def evaluate_loss(loss, F, weights, values, g, h):
    loss.compute_derivatives(F, weights, g, h)
    for row in range(len(values)):
        values[row] = loss.compute_loss(F, row)


@pytest.mark.parametrize("loss_type", REFERENCES)
def test_loss_derivatives_equal_finite_differences(loss_type):
    rng, output_count = np.random.default_rng(0), 4 if loss_type is MultinomialLogLoss else 1
    y = rng.integers(0, max(output_count, 2), 203).astype(float)
    F, weights = rng.normal(0, 4, (output_count, 203)), rng.random(203, np.float32)
    values, (g, h) = np.empty(203), np.empty((2, *F.shape), np.float32)
    evaluate_loss(loss_type(y), F, weights, values, g, h)

    reference, step = REFERENCES[loss_type], 1e-3
    np.testing.assert_allclose(values, reference(y, F), rtol=1e-7, atol=1e-8)
    for k, direction in enumerate(np.eye(output_count)[:, :, None] * step):
        lower, upper = reference(y, F - direction), reference(y, F + direction)
        np.testing.assert_allclose(g[k], weights * (upper - lower) / (2 * step), atol=1e-6)
        curvature = (upper - 2 * reference(y, F) + lower) / step**2
        expected = weights * (1 if loss_type is AbsoluteError else curvature)
        np.testing.assert_allclose(h[k], expected, atol=1e-6)
