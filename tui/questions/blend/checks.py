"""Independent checks of the claims in the notes on blending. They may read the hidden targets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from algos.arrays import Floats
from algos.blending import Blend, Leaderboard, Oracle, query_all
from algos.blending.demonstration import Competition
from algos.blending.leaderboard import RANK_TOLERANCE
from tui.results import Check

# Relative to the magnitude of the terms in a sum.
RELATIVE_TOLERANCE = 1e-9
# Larger, because the condition number of HᵀH amplifies the error in the weights.
WEIGHT_TOLERANCE = 1e-5


def check_against_targets(
    public: Competition, leaderboard: Leaderboard, blend: Blend, ridge: float
) -> Iterator[Check]:
    yield check_inner_product(public)
    yield check_zero_score_ambiguity(public)
    yield check_least_squares_weights(public, ridge)
    yield check_minimum_norm(public)
    yield check_expected_range(public, blend)
    yield check_rounding_penalty(public, leaderboard)


def check_from_scores(leaderboard: Leaderboard, blend: Blend, ridge: float) -> Iterator[Check]:
    """Yield the checks that do not need the targets."""
    yield check_stationarity(leaderboard, blend, ridge)
    yield check_ambiguity_decomposition(leaderboard, blend)


def check_searches(T: int, query_counts: Floats, errors: Floats) -> Iterator[Check]:
    """Check part (a). Both arrays are indexed by [search, n − 1]."""
    n = np.arange(1, query_counts.shape[1] + 1)
    claims = (
        ("brute", "Brute force finds y in at most Tⁿ queries", np.less_equal, T**n),
        (
            "greedy",
            "One point at a time finds y in n(T − 1) + 1 queries",
            np.equal,
            n * (T - 1) + 1,
        ),
        ("units", "n queries with unit vectors recover y", np.equal, n),
    )
    for index, (name, claim, compare, expected) in enumerate(claims):
        actual, max_error = query_counts[index], errors[index].max()
        yield Check(
            name,
            f"(a) {claim}",
            bool(compare(actual, expected).all() and max_error < 1e-9),
            f"at n = {n[-1]} the oracle counted {actual[-1]:,.0f} and the formula gives "
            f"{expected[-1]:,}; for every n up to it, y is missed by at most {max_error:.1g}",
        )


def check_inner_product(public: Competition) -> Check:
    actual, expected = len(public.y) * public.build_leaderboard().t, public.y @ public.H
    max_error = abs(actual - expected).max()
    return Check(
        "one_query",
        "(b) One exact score gives yᵀh",
        bool(max_error <= RELATIVE_TOLERANCE * public.y @ public.y),
        f"for {public.names[0]}, {actual[0]:.10g} from its score and {expected[0]:.10g} from y; "
        f"the largest gap for any model is {max_error:.1g}",
    )


def check_zero_score_ambiguity(public: Competition) -> Check:
    y, h = public.y, public.H[:, 0]
    parallel = h * np.linalg.norm(y) / np.linalg.norm(h)
    c0 = [Oracle(targets).zero_score for targets in (y, parallel, -parallel)]
    return Check(
        "no_query",
        "(b) c₀ alone does not give yᵀh",
        bool(np.ptp(c0) <= RELATIVE_TOLERANCE * c0[0] and parallel @ h > 0),
        f"y has c₀ = {c0[0]:.6g}; targets along h and against it have {c0[1]:.6g} and "
        f"{c0[2]:.6g}, yet their yᵀh is {parallel @ h:.6g} and {-parallel @ h:.6g}",
    )


def check_least_squares_weights(public: Competition, ridge: float) -> Check:
    oracle = Oracle(public.y)
    actual = query_all(oracle, public.H).blend(ridge).weights
    expected = _solve_least_squares(public, ridge)
    return Check(
        "best_weights",
        "(c) K exact scores give the weights of least squares on the hidden targets",
        oracle.queries == len(expected) and _are_weights_close(actual, expected),
        f"the oracle counted {oracle.queries} for K = {len(expected)}; the weights differ by at "
        f"most {abs(actual - expected).max():.1g}",
    )


def check_minimum_norm(public: Competition) -> Check:
    rank_deficient = replace(public, H=np.column_stack([public.H, public.H[:, 0]]))
    actual = rank_deficient.build_leaderboard().blend().weights
    expected = _solve_least_squares(rank_deficient)
    return Check(
        "least_norm",
        "(c) Two identical hypotheses get the weights of least norm",
        _are_weights_close(actual, expected),
        f"entered twice, {public.names[0]} gets {actual[0]:.6f} and {actual[-1]:.6f}; the "
        f"pseudo-inverse on y gives each {expected[0]:.6f}",
    )


def check_expected_range(public: Competition, blend: Blend) -> Check:
    score, (low, high) = public.score_blend(blend.weights), blend.expected_range
    return Check(
        "expected_score",
        "(c) The blend's score is known without a query, as far as rounding allows",
        low <= score <= high,
        f"the scores put it from {low:.6g} to {high:.6g}; on the hidden targets it is {score:.6g}",
    )


def check_rounding_penalty(public: Competition, leaderboard: Leaderboard) -> Check:
    rounded = leaderboard if leaderboard.decimals is not None else public.build_leaderboard(1)
    mu, V = rounded.eigendecomposition
    e = (rounded.t - public.y @ public.H / len(public.y)) @ V  # the error of t in G's eigenbasis
    expected = np.sum(e[mu > 0] ** 2 / mu[mu > 0])
    untruncated = replace(rounded, decimals=None).blend().weights
    optimal = _solve_least_squares(public)
    actual = public.score_blend(untruncated) ** 2 - public.score_blend(optimal) ** 2
    absolute_tolerance = RELATIVE_TOLERANCE * leaderboard.zero_score**2
    return Check(
        "rounding_cost",
        "Taking rounded scores as exact adds Σ eⱼ²/μⱼ to rMSE²",
        bool(np.isclose(actual, expected, rtol=WEIGHT_TOLERANCE, atol=absolute_tolerance)),
        f"with scores within ±{rounded.score_error:.1g}, the sum is {expected:.6g} and the rise on "
        f"the hidden targets is {actual:.6g}",
    )


def check_stationarity(leaderboard: Leaderboard, blend: Blend, ridge: float) -> Check:
    H, alpha, c0 = leaderboard.H, blend.weights, leaderboard.zero_score
    t = (c0**2 + np.einsum("ik,ik->k", H, H) / len(H) - leaderboard.scores**2) / 2
    gradient = 2 * ((H @ alpha / len(H)) @ H - t + ridge * alpha)
    max_derivative = abs(gradient @ blend.directions).max(initial=0)
    column_scale, blend_scale = _compute_scales(leaderboard, blend)
    return Check(
        "stationary",
        "(c) The weights minimise the loss, in every direction that the scores settle",
        # Divide by one scale, because their product can overflow.
        bool(max_derivative / RELATIVE_TOLERANCE / (column_scale or 1) <= blend_scale),
        f"worked out from the blended predictions, the steepest slope is {max_derivative:.1g}, "
        f"against {abs(2 * t @ blend.directions).max(initial=0):.4g} at zero weights",
    )


def check_ambiguity_decomposition(leaderboard: Leaderboard, blend: Blend) -> Check:
    H, alpha, c0 = leaderboard.H, blend.weights, leaderboard.zero_score
    ambiguity = np.mean(np.einsum("ik,ik,k->i", H, H, alpha) - (H @ alpha) ** 2)
    mse = alpha @ leaderboard.scores**2 + (1 - alpha.sum()) * c0**2 - ambiguity
    score = np.sqrt(max(mse, 0))
    _, blend_scale = _compute_scales(leaderboard, blend)
    return Check(
        "spread",
        "(c) The blend's rMSE² is the models' weighted mean rMSE² less their spread",
        bool(np.sqrt(abs(score**2 - blend.expected_score**2) / RELATIVE_TOLERANCE) <= blend_scale),
        f"that gives an rMSE of {score:.8g}; HᵀH and Hᵀy give {blend.expected_score:.8g}",
    )


def _solve_least_squares(competition: Competition, ridge: float = 0.0) -> Floats:
    """Return the weights by the SVD of H, augmented with K rows for the ridge term."""
    n, K = competition.H.shape
    augmented = np.vstack([competition.H, np.sqrt(n * ridge) * np.eye(K)])
    return np.linalg.lstsq(augmented, np.pad(competition.y, (0, K)), rcond=RANK_TOLERANCE**0.5)[0]


def _are_weights_close(actual: Floats, expected: Floats) -> bool:
    return bool(abs(actual - expected).max() <= WEIGHT_TOLERANCE * max(1, abs(expected).max()))


def _compute_scales(leaderboard: Leaderboard, blend: Blend) -> tuple[float, float]:
    """Return upper bounds on the root mean square of y or any column of H, and of the blend."""
    max_column_rms = np.sqrt(leaderboard.G.diagonal().max())
    column_scale = max(leaderboard.zero_score, leaderboard.scores.max(), max_column_rms)
    return float(column_scale), float(column_scale * (1 + abs(blend.weights).sum()))
