"""Loss functions of the targets y and the raw predictions f, with their derivatives in f.

Every array has one value for each row. `sample_weight` multiplies each row's term, and None
means a weight of 1.
"""

import math
from typing import Protocol

import numpy as np

from algos.arrays import Floats
from algos.errors import InputError
from algos.numerics import compute_sigmoid


class Loss(Protocol):
    def compute_loss(self, y: Floats, f: Floats, sample_weight: Floats | None = None) -> Floats:
        """Return L(y, f)."""
        ...

    def compute_negative_gradient(
        self, y: Floats, f: Floats, sample_weight: Floats | None = None
    ) -> Floats:
        """Return the pseudo-residuals r = −∂L/∂f."""
        ...

    def compute_hessian(self, y: Floats, f: Floats, sample_weight: Floats | None = None) -> Floats:
        """Return ∂²L/∂f², the diagonal of the Hessian."""
        ...

    def fit_intercept(self, y: Floats, sample_weight: Floats | None = None) -> float:
        """Return the constant f that minimises the total loss."""
        ...


class SquaredLoss:
    """L = ½(y − f)², for any real y."""

    def compute_loss(self, y: Floats, f: Floats, sample_weight: Floats | None = None) -> Floats:
        return _apply_weights((y - f) ** 2 / 2, sample_weight)

    def compute_negative_gradient(
        self, y: Floats, f: Floats, sample_weight: Floats | None = None
    ) -> Floats:
        return _apply_weights(y - f, sample_weight)

    def compute_hessian(self, y: Floats, f: Floats, sample_weight: Floats | None = None) -> Floats:
        return _apply_weights(np.ones(len(y)), sample_weight)

    def fit_intercept(self, y: Floats, sample_weight: Floats | None = None) -> float:
        if sample_weight is not None and not sample_weight.sum() > 0:
            raise InputError("sample_weight must have a positive sum", "sample_weight")
        return float(np.average(y, weights=sample_weight))


class LogisticLoss:
    """L = ln(1 + e^(−yf)), for y = ±1. σ(−yf) is the probability of the incorrect class."""

    def compute_loss(self, y: Floats, f: Floats, sample_weight: Floats | None = None) -> Floats:
        margins = y * f
        # The exponent is never positive in this form, so it cannot overflow.
        losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
        return _apply_weights(losses, sample_weight)

    def compute_negative_gradient(
        self, y: Floats, f: Floats, sample_weight: Floats | None = None
    ) -> Floats:
        return _apply_weights(compute_sigmoid(-y * f) * y, sample_weight)

    def compute_hessian(self, y: Floats, f: Floats, sample_weight: Floats | None = None) -> Floats:
        # σ(f)·(1 − σ(f)) would round to 0 for f above 37.
        return _apply_weights(compute_sigmoid(f) * compute_sigmoid(-f), sample_weight)

    def fit_intercept(self, y: Floats, sample_weight: Floats | None = None) -> float:
        """Return the log-odds of y = 1."""
        negative_weight, positive_weight = np.bincount(y > 0, sample_weight, minlength=2)
        if not (negative_weight > 0 and positive_weight > 0):
            raise InputError("y must contain both −1 and 1, each with a positive total weight")
        return math.log(positive_weight / negative_weight)

    def compute_line_derivatives(
        self, margins: Floats, u: Floats, alpha: float
    ) -> tuple[float, float]:
        """Return φ′(α) and φ″(α) for φ(α) = Σ L(y, f + αh), given `margins` = yf and `u` = yh.

        With p = σ(−y(f + αh)), they are −Σ up and Σ u²p(1 − p).
        """
        up = compute_sigmoid(-alpha * u - margins) * u
        return -float(up.sum()), compute_dot_product(up, u - up)


def compute_dot_product(a: Floats, b: Floats) -> float:
    """Return Σ ab without BLAS, whose threads compete with the folds and vary the rounding."""
    return float(np.einsum("i,i", a, b))


def _apply_weights(values: Floats, sample_weight: Floats | None) -> Floats:
    return values if sample_weight is None else values * sample_weight
