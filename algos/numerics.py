"""Floating-point tools: array conversion, the sigmoid, error bounds and finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, overload

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from algos.arrays import Floats

# The error of one NumPy ufunc: a few ulps, plus the smallest normal number in case of underflow.
RELATIVE_ERROR = 4 * np.finfo(np.float64).eps
UNDERFLOW_ERROR = np.finfo(np.float64).tiny

DIFFERENCE_STEPS = 0.5 ** np.arange(3, 40)
# A finite-difference estimate is used only if its own relative error is at most this.
MAX_ESTIMATE_ERROR = 1e-5
DERIVATIVE_TOLERANCE = 10 * MAX_ESTIMATE_ERROR


@overload
def compute_sigmoid(x: Floats) -> Floats: ...
@overload
def compute_sigmoid(x: object) -> Any: ...
def compute_sigmoid(x: Any) -> Any:
    """Return σ(x) = 1/(1 + e⁻ˣ) of a number, an array, a `BoundedValue` or an autograd value."""
    if not isinstance(x, (np.ndarray, np.number, float, int)):
        # An infinite intermediate would make the error bound infinite and the derivative NaN.
        return np.exp(-np.logaddexp(0.0, -x))
    result = np.asarray(x * -1.0)  # the only allocation
    with np.errstate(over="ignore"):  # e⁻ˣ = ∞ gives the correct limit, 0
        np.exp(result, out=result)
    result += 1
    np.reciprocal(result, out=result)
    return result if result.ndim else result[()]


@dataclass(eq=False)
class BoundedValue(NDArrayOperatorsMixin):
    """Computed values with a running bound on their absolute rounding error.

    Operators and NumPy ufuncs propagate the bound. It cannot be inferred from the result's
    magnitude: `(x + 1e8) - 1e8` is small, but cancellation has removed eight of its digits.
    """

    value: Floats
    error: Floats

    @classmethod
    def from_rounded(cls, value: Floats, propagated_error: Floats | float = 0.0) -> BoundedValue:
        """Return `value` with a bound of `propagated_error` plus the error of one operation."""
        return cls(value, propagated_error + RELATIVE_ERROR * np.abs(value) + UNDERFLOW_ERROR)

    @np.errstate(all="ignore")
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> BoundedValue:
        """Apply `ufunc`, and bound the propagated error at the endpoints of the input intervals."""
        value = ufunc(*(x.value if isinstance(x, BoundedValue) else x for x in inputs))
        intervals = [
            (x.value - x.error, x.value + x.error) if isinstance(x, BoundedValue) else (x,)
            for x in inputs
        ]
        deviations = [np.abs(ufunc(*endpoints) - value) for endpoints in product(*intervals)]
        bounded_mask = np.isfinite(sum(x.error for x in inputs if isinstance(x, BoundedValue)))
        return self.from_rounded(value, np.where(bounded_mask, np.fmax.reduce(deviations), np.inf))

    @property
    @np.errstate(all="ignore")
    def significant_sign(self) -> Floats:
        """The sign of `value` where its magnitude exceeds `error`, and 0 elsewhere."""
        return np.where(np.abs(self.value) > self.error, np.sign(self.value), 0.0)


def evaluate_with_error_bound(function: Callable[..., Any], *coordinates: Floats) -> BoundedValue:
    """Return `function(*coordinates)`, with a bound that includes the rounding of `coordinates`."""
    values: BoundedValue = function(*map(BoundedValue.from_rounded, coordinates))
    return values


@np.errstate(all="ignore")
def compute_derivative_error(
    function: Callable[..., Any], x: Floats, derivative: Floats, order: Literal[1, 2]
) -> float | None:
    """Return the error of a gradient (`order=1`) or Hessian (`order=2`) at `x`.

    The reference is central differences of `function`. The error is relative, or absolute for
    derivatives below 1. Truncation error grows with the step h and rounding error shrinks with
    it, so every h in DIFFERENCE_STEPS is tried. Return None if none is accurate to
    MAX_ESTIMATE_ERROR, as at a pole, on the boundary of the domain, or where f is very large.
    """
    identity = np.eye(len(x))
    # The quadratic form at every (eᵢ + eⱼ)/2 determines all entries of a symmetric matrix.
    directions = np.array([(u + v) / 2 for i, u in enumerate(identity) for v in identity[i:]])
    h = DIFFERENCE_STEPS
    offsets = directions[:, None, :] * h[:, None]  # shape (direction, step, coordinate)
    backward, center, forward = (
        evaluate_with_error_bound(function, *np.moveaxis(x + sign * offsets, -1, 0))
        for sign in (-1, 0, 1)
    )
    if order == 1:
        differences = (forward - backward) / (2 * h)
        analytic = directions @ derivative
    else:
        differences = (forward - 2 * center + backward) / h**2
        analytic = np.diag(directions @ derivative @ directions.T)

    # The change from step 2h to step h estimates the truncation error at h.
    truncation_error = np.abs(np.diff(differences.value))
    estimates, rounding_error = differences.value[:, 1:], differences.error[:, 1:]
    scale = np.maximum(np.abs(estimates).max(axis=0), 1)
    accurate_mask = (truncation_error + rounding_error).max(axis=0) / scale <= MAX_ESTIMATE_ERROR
    errors = np.abs(estimates - analytic[:, None]).max(axis=0) / scale
    return float(errors[accurate_mask].min()) if accurate_mask.any() else None
