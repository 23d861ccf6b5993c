"""The losses of second-order boosting, as functions of the raw scores F[output, row].

Kernels call their methods directly. Gradients and Hessians include the sample weights.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from algos.arrays import Floats, Indices, Singles
from algos.runtime.jit import jit_inline, jit_methods

MAX_EXPONENT = 50.0


@jit_methods
class BoostingLoss(Protocol):
    def compute_loss(self, F: Floats, row: int) -> float:
        """Return one row's unweighted loss."""
        ...

    def compute_derivatives(self, F: Floats, weights: Singles, g: Singles, h: Singles) -> None:
        """Write the gradients ∂loss/∂F to `g`, and the diagonal of the Hessian to `h`."""
        ...

    def compute_leaf_step(self, step: float, F: Floats, weights: Singles, rows: Indices) -> float:
        """Return a leaf's step, given its Newton `step` and its `rows`, which may be reordered."""
        ...


class HalfSquaredError(NamedTuple):
    y: Floats
    max_hessian: float = 1.0

    def compute_loss(self, F: Floats, row: int) -> float:
        return float((F[0, row] - self.y[row]) ** 2 / 2)

    def compute_derivatives(self, F: Floats, weights: Singles, g: Singles, h: Singles) -> None:
        for row in range(len(self.y)):
            g[0, row], h[0, row] = weights[row] * (F[0, row] - self.y[row]), weights[row]

    def compute_leaf_step(self, step: float, F: Floats, weights: Singles, rows: Indices) -> float:
        return step


class AbsoluteError(NamedTuple):
    """Its Hessian is 0, so trees are fitted with unit Hessians, and a leaf's step is a median."""

    y: Floats
    max_hessian: float = 1.0

    def compute_loss(self, F: Floats, row: int) -> float:
        return float(abs(F[0, row] - self.y[row]))

    def compute_derivatives(self, F: Floats, weights: Singles, g: Singles, h: Singles) -> None:
        for row in range(len(self.y)):
            g[0, row], h[0, row] = weights[row] * np.sign(F[0, row] - self.y[row]), weights[row]

    def compute_leaf_step(self, step: float, F: Floats, weights: Singles, rows: Indices) -> float:
        """Return the lower weighted median of the residuals, by quickselect."""
        remaining = pivot = 0.0
        for row in rows:
            remaining += weights[row] / 2
        while len(rows):
            pivot = self.y[rows[len(rows) // 2]] - F[0, rows[len(rows) // 2]]
            low, i, high, lower_weight, equal_weight = 0, 0, len(rows), 0.0, 0.0
            while i < high:
                row = rows[i]
                residual = self.y[row] - F[0, row]
                if residual > pivot:
                    high -= 1
                    rows[i], rows[high] = rows[high], row
                    continue
                if residual < pivot:
                    rows[i], rows[low] = rows[low], row
                    low, lower_weight = low + 1, lower_weight + weights[row]
                else:
                    equal_weight += weights[row]
                i += 1
            if remaining <= lower_weight:
                rows = rows[:low]
            elif remaining <= lower_weight + equal_weight:
                break
            else:
                rows, remaining = rows[high:], remaining - lower_weight - equal_weight
        return pivot


class BinaryLogLoss(NamedTuple):
    y: Floats  # 0 or 1; F is the log-odds of 1
    max_hessian: float = 0.25

    def compute_loss(self, F: Floats, row: int) -> float:
        score = F[0, row]
        return float(math.log1p(_compute_exp(-abs(score))) + max(score, 0.0) - self.y[row] * score)

    def compute_derivatives(self, F: Floats, weights: Singles, g: Singles, h: Singles) -> None:
        for row in range(len(self.y)):
            p = 1 / (1 + _compute_exp(-F[0, row]))
            g[0, row], h[0, row] = weights[row] * (p - self.y[row]), weights[row] * p * (1 - p)

    def compute_leaf_step(self, step: float, F: Floats, weights: Singles, rows: Indices) -> float:
        return step


class MultinomialLogLoss(NamedTuple):
    y: Floats  # class indices; the probabilities are the softmax of F
    max_hessian: float = 0.25

    def compute_loss(self, F: Floats, row: int) -> float:
        true_score, total = F[int(self.y[row]), row], 0.0
        for k in range(len(F)):
            total += _compute_exp(F[k, row] - true_score)
        return math.log(total)

    def compute_derivatives(self, F: Floats, weights: Singles, g: Singles, h: Singles) -> None:
        # Each inner loop runs along the rows, so that it is vectorised. Until the last of them,
        # h[0] holds the highest score, h[1] the softmax's denominator, and g its numerators.
        row_count, highest, totals = len(self.y), h[0], h[1]
        for row in range(row_count):
            highest[row], totals[row] = F[0, row], 0
        for k in range(1, len(F)):
            for row in range(row_count):
                highest[row] = max(highest[row], np.float32(F[k, row]))
        for k in range(len(F)):
            for row in range(row_count):
                g[k, row] = _compute_exp(F[k, row] - highest[row])
                totals[row] += g[k, row]
        for k in range(len(F)):
            for row in range(row_count):
                g[k, row] /= totals[row]
        for k in range(len(F)):
            for row in range(row_count):
                p = np.float64(g[k, row])
                g[k, row] = weights[row] * (p - (self.y[row] == k))
                h[k, row] = weights[row] * p * (1 - p)

    def compute_leaf_step(self, step: float, F: Floats, weights: Singles, rows: Indices) -> float:
        return step


@jit_inline
def _compute_exp(x: float) -> float:
    """Return e^x, with |x| clipped to MAX_EXPONENT, to 8 digits. `math.exp` is not vectorised."""
    x = min(max(x, -MAX_EXPONENT), MAX_EXPONENT)
    shifted = np.float64(x * (1 / math.log(2)) + 1.5 * 2.0**52)  # rounds to an integer n
    r = x - (shifted - 1.5 * 2.0**52) * math.log(2)  # e^x = 2ⁿ·e^r, with |r| ≤ 0.35
    r2 = r * r
    high = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    series = (1 + r) + r2 * ((1 / 2 + r * (1 / 6)) + r2 * high)
    return float(series * np.int64((shifted.view(np.int64) + 1023) << 52).view(np.float64))
