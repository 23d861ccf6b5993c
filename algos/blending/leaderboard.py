"""The least-squares blend of K hypotheses, computed from their scores alone.

H has a row for each of n points and a column for each hypothesis, and c₀ is the score of the
zero vector. With the Gram matrix G = HᵀH/n and t = Hᵀy/n, the optimal weights α solve the normal
equations (G + λI)α = t. The scores determine t, so the targets y are not needed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Floats
from algos.blending.oracle import Oracle, compute_inner_product, validate_decimals
from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.validation import validate_array, validate_number

# An eigenvalue of G below this fraction of the largest is treated as zero.
RANK_TOLERANCE = 1e-12
# The relative floating-point error of a squared score.
SQUARED_SCORE_PRECISION = 1e-14
# Scores may be inconsistent by this fraction of c₀, because predictions are often saved with fewer
# digits than were scored.
CONSISTENCY_TOLERANCE = 1e-4
MAX_PRIVATE_FRACTION = 0.99
# The work between two cancellation checks.
MULTIPLICATIONS_PER_BATCH = 400_000_000
# Standard deviations are estimated from at most this many rows.
MAX_SAMPLE_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Blend:
    weights: Floats
    expected_score: float  # the blend's rMSE if the given scores are exact
    expected_range: tuple[float, float]  # bounds on it, given rounding and sampling error
    rank: int  # of H
    directions: Floats  # columns: the eigenvectors of G that span the weights

    @property
    def truncated_rank(self) -> int:
        """The number of eigenvectors in G's range dropped because of error in the scores."""
        return self.rank - int(self.directions.shape[1])


@dataclass(eq=False)
class Leaderboard:
    """Predictions and their scores. Derived quantities are cached, so do not modify the fields."""

    H: Floats  # shape (n, K)
    scores: Floats  # shape (K,)
    zero_score: float  # c₀
    decimals: int | None = None  # to which the scores are rounded; None if they are exact
    private: float = 0.0  # the fraction of H's rows, an unknown subset, that the scores exclude
    zero_decimals: int | None = None  # to which c₀ is rounded; defaults to `decimals`

    def __post_init__(self) -> None:
        self.H = validate_array("H", self.H, ndim=2)
        self.scores = validate_array("scores", self.scores, ndim=1)
        if len(self.scores) != self.H.shape[1]:
            raise InputError(
                f"scores must have one value for each of the {self.H.shape[1]:,} columns of H; "
                f"got {len(self.scores):,}",
                "scores",
            )
        validate_number("scores", self.scores.min(), 0)
        self.zero_score = validate_number("zero_score", self.zero_score, 0)
        self.decimals = validate_decimals("decimals", self.decimals)
        self.private = validate_number("private", self.private, 0, MAX_PRIVATE_FRACTION)
        self.zero_decimals = validate_decimals("zero_decimals", self.zero_decimals)

    @cached_property
    def G(self) -> Floats:
        n, K = self.H.shape
        gram = np.zeros((K, K))
        for rows in np.array_split(self.H, 1 + n * K * K // MULTIPLICATIONS_PER_BATCH):
            raise_if_cancelled()
            gram += rows.T @ rows / n
        return gram

    @cached_property
    def t(self) -> Floats:
        n, c0, pairs = len(self.H), self.zero_score, zip(self.H.T, self.scores, strict=True)
        return np.array([compute_inner_product(h, score, c0) / n for h, score in pairs])

    @cached_property
    def eigendecomposition(self) -> tuple[Floats, Floats]:
        """μ in ascending order, and V, with G = V·diag(μ)·Vᵀ."""
        mu, V = np.linalg.eigh(self.G)
        return np.where(mu > RANK_TOLERANCE * mu[-1], mu, 0.0), V

    @property
    def best_index(self) -> int:
        """The column of H with the lowest score."""
        return int(self.scores.argmin())

    @property
    def score_error(self) -> float:
        """The maximum rounding error of a score."""
        return 0.0 if self.decimals is None else 0.5 * 10.0**-self.decimals

    @property
    def zero_score_error(self) -> float:
        """The maximum rounding error of c₀."""
        return self.score_error if self.zero_decimals is None else 0.5 * 10.0**-self.zero_decimals

    def blend(self, ridge: float = 0.0) -> Blend:
        """Return the minimum-norm α that minimises rMSE² + `ridge`·‖α‖²: α = Σ v·vᵀt/(μ + λ)."""
        ridge = validate_number("ridge", ridge, 0)
        mu, V = self.eigendecomposition
        projection, error = self.t @ V, self.compute_projection_error(V)
        # Spectral truncation: keep an eigenvector if the error in vᵀt changes its coefficient by
        # less than 1, or if the coefficient is certain to give a lower loss than 0 does.
        keep_mask = (mu > 0) & ((error < mu + ridge) | (2 * error < abs(projection)))
        alpha = V[:, keep_mask] @ (projection[keep_mask] / (mu[keep_mask] + ridge))

        mse = self.zero_score**2 - 2 * alpha @ self.t + alpha @ self.G @ alpha
        mse_error = self.compute_mse_error(alpha)
        low, score, high = np.sqrt(np.maximum([mse - mse_error, mse, mse + mse_error], 0)).tolist()
        return Blend(alpha, score, (low, high), int(np.count_nonzero(mu)), V[:, keep_mask])

    def compute_projection_error(self, V: Floats) -> Floats:
        """Return a bound on the error of vᵀt for each column v of `V`."""
        error = (self._squared_score_errors @ abs(np.vstack([V, V.sum(axis=0)]))) / 2
        if self.private:
            H = self._sample_rows
            error += self._compute_sampling_error((H * (H / 2 - H[:, [self.best_index]])) @ V)
        return error

    def compute_mse_error(self, alpha: Floats) -> float:
        """Return a bound on the error of the expected rMSE² of the blend with weights `alpha`."""
        error = self._squared_score_errors @ abs(np.append(alpha, 1 - alpha.sum()))
        error += SQUARED_SCORE_PRECISION * abs(alpha) @ abs(self.G) @ abs(alpha)
        if self.private:
            H = self._sample_rows
            error += self._compute_sampling_error(H**2 @ alpha - (H @ alpha) ** 2)
        return float(error)

    @property
    def _squared_score_errors(self) -> Floats:
        """Bounds on the errors of the K squared scores, followed by that of c₀²."""
        scores = np.append(self.scores, self.zero_score)
        delta = np.append(np.full(len(self.scores), self.score_error), self.zero_score_error)
        errors: Floats = delta * (2 * scores + delta)  # (score + δ)² − score²
        errors += SQUARED_SCORE_PRECISION * (scores**2 + self.zero_score**2)
        return errors

    @property
    def _sample_rows(self) -> Floats:
        return self.H[:: 1 + len(self.H) // MAX_SAMPLE_ROWS]

    def _compute_sampling_error(self, values: Floats) -> Floats:
        """Return 3 standard errors of the public rows' mean of `values`, around all rows' mean."""
        scale = abs(values).max() or 1.0  # `values` are quadratic in H, so squares may overflow
        deviation: Floats = (values / scale).std(axis=0) * scale
        return 3 * deviation * float(np.sqrt(self.private / (1 - self.private) / len(self.H)))


def query_all(oracle: Oracle, H: ArrayLike) -> Leaderboard:
    """Return the leaderboard of the columns of `H`, at the cost of one query each."""
    if not isinstance(oracle, Oracle):
        raise InputError(f"oracle must be an Oracle; got {type(oracle).__name__}", "oracle")
    H = validate_array("H", H, ndim=2)
    scores = np.array([oracle.submit_query(h) for h in H.T.tolist()])
    return Leaderboard(H, scores, oracle.zero_score, oracle.decimals)


def infer_decimals(scores: Iterable[float]) -> int:
    """Return the maximum number of decimals in `scores`, ignoring trailing zeros."""
    exponents = (Decimal(str(score)).normalize().as_tuple().exponent for score in scores)
    return max(0, -min(map(int, exponents)))


def validate_scores(leaderboard: Leaderboard, names: Sequence[str]) -> None:
    """Reject scores that no target vector could produce. `names` labels the columns of H."""
    tolerance = max(leaderboard.score_error, leaderboard.zero_score_error)
    tolerance += CONSISTENCY_TOLERANCE * leaderboard.zero_score
    if not _is_residual_feasible(leaderboard, tolerance):
        violation = _describe_triangle_violation(leaderboard, names, tolerance)
        raise InputError(
            f"No targets could give these scores{violation}. Check that they are rMSEs, in the "
            "order of the columns. If they exclude some rows, give that fraction as `private`.",
            "scores",
        )


def _is_residual_feasible(leaderboard: Leaderboard, tolerance: float) -> bool:
    """Return whether the best model's residual r is no shorter than its projection onto span(H).

    The model's score is ‖r‖/√n, and the scores together determine Hᵀr/n = t − G[best].
    """
    mu, V = leaderboard.eigendecomposition
    best = leaderboard.best_index
    regularization = RANK_TOLERANCE * mu[-1] or 1.0
    projection = abs((leaderboard.t - leaderboard.G[best]) @ V)
    error = leaderboard.compute_projection_error(V)
    min_norm, max_norm = (
        np.hypot.reduce(np.maximum(bound, 0) / np.sqrt(mu + regularization))
        for bound in (projection - error, projection + error)
    )
    residual_norm = leaderboard.scores[best]
    if np.count_nonzero(mu) == len(leaderboard.H) and max_norm < residual_norm - tolerance:
        return False  # H has rank n, so the projection must equal r
    return bool(min_norm <= residual_norm + tolerance)


def _describe_triangle_violation(
    leaderboard: Leaderboard, names: Sequence[str], tolerance: float
) -> str:
    """Return a clause on the two scores that most violate the triangle inequality, or ""."""
    # Include the zero vector as hypothesis K + 1.
    G, names = np.pad(leaderboard.G, (0, 1)), [*names, "all zeros"]
    scores = np.append(leaderboard.scores, leaderboard.zero_score)[:, None]
    distances = np.sqrt(np.maximum(G.diagonal() + G.diagonal()[:, None] - 2 * G, 0))
    excess = np.maximum(abs(scores - scores.T) - distances, distances - scores - scores.T)
    j, k = divmod(int(excess.argmax()), len(G))
    if excess[j, k] <= 2 * tolerance:
        return ""
    return (
        f": {names[j]} and {names[k]} are {distances[j, k]:.4g} apart in rMSE, so they cannot "
        f"score {scores[j, 0]:g} and {scores[k, 0]:g}"
    )
