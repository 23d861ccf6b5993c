"""An oracle that scores predictions against hidden targets y, and algorithms that recover y.

H has a row for each of n points and a column for each of T hypotheses, and c₀ is the score of
the zero vector. The searches assume that some hypothesis equals y at each point. Every algorithm
here needs unrounded scores.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Floats
from algos.errors import InputError
from algos.evaluation.metrics import compute_rmse
from algos.limits import MAX_QUERIES
from algos.runtime.cancellation import raise_if_cancelled
from algos.validation import validate_array, validate_integer

type Vector = Floats | Sequence[float]

# The shortest decimal form of a float64 has at most this many decimals.
MAX_DECIMALS = 324


def validate_decimals(name: str, decimals: int | None) -> int | None:
    return None if decimals is None else validate_integer(name, decimals, 0, MAX_DECIMALS)


class Oracle:
    """Scores predictions of `y` by rMSE, rounded to `decimals` if given, and counts `queries`."""

    def __init__(self, y: ArrayLike, decimals: int | None = None) -> None:
        self.__y = tuple(validate_array("y", y, ndim=1).tolist())
        self.decimals = validate_decimals("decimals", decimals)
        self.queries = 0
        self.zero_score = self.__compute_score([0.0] * len(self.__y))  # c₀ costs no query

    def submit_query(self, h: Vector) -> float:
        """Return rMSE(h), at the cost of one query."""
        raise_if_cancelled()
        if len(h) != len(self.__y):
            raise InputError(
                f"a hypothesis must have one prediction for each of {len(self.__y):,} targets; "
                f"got {len(h):,}"
            )
        self.queries += 1
        return self.__compute_score(h)

    def __compute_score(self, h: Vector) -> float:
        score = compute_rmse(self.__y, h)
        return score if self.decimals is None else round(score, self.decimals)


def compute_inner_product(h: Floats, score: float, zero_score: float) -> float:
    """Return yᵀh = (n·c₀² + ‖h‖² − n·rMSE(h)²)/2."""
    n = len(h)
    return float(n * zero_score**2 + h @ h - n * score**2) / 2


def validate_search_size(n: int, T: int) -> None:
    """Reject a brute-force search that may need more than MAX_QUERIES queries."""
    # Compare logarithms first, because the integer Tⁿ can take minutes to compute.
    if n * math.log2(T) > 64 or T**n > MAX_QUERIES:
        raise InputError(
            f"brute force over {T} hypotheses at {n:,} points needs up to {T}^{n} queries, "
            f"above the limit of {MAX_QUERIES:,}",
            "points",
        )


def search_by_brute_force(oracle: Oracle, H: Floats) -> Floats:
    """Return y by trying every assignment of hypotheses to points: at most Tⁿ queries."""
    validate_search_size(*H.shape)
    for candidate in product(*H.tolist()):
        if oracle.submit_query(candidate) == 0:
            return np.array(candidate)
    raise InputError("no blend has rMSE 0: at least one row of H does not contain its target")


def search_by_coordinate(oracle: Oracle, H: Floats) -> Floats:
    """Return y by minimising the score one coordinate at a time: n(T − 1) + 1 queries."""
    n, T = H.shape
    best = H[:, 0].copy()
    best_score = oracle.submit_query(best)
    for i, t in product(range(n), range(1, T)):
        candidate = best.copy()
        candidate[i] = H[i, t]
        score = oracle.submit_query(candidate)
        if score < best_score:
            best, best_score = candidate, score
    return best


def recover_targets(oracle: Oracle, n: int) -> Floats:
    """Return y from yᵢ = yᵀeᵢ for the standard basis vectors eᵢ: n queries."""
    y = np.empty(n)
    for i in range(n):
        e = np.eye(1, n, i)[0]
        y[i] = compute_inner_product(e, oracle.submit_query(e), oracle.zero_score)
    return y
