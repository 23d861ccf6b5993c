import numpy as np
import pytest

from algos.blending import Leaderboard, Oracle, query_all
from algos.blending.leaderboard import infer_decimals, validate_scores
from algos.errors import InputError
from algos.evaluation.metrics import compute_rmse

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def make_predictions(n, K, seed=0, noise=0.4):
    """Return H and y. The models' errors are a shared term plus one of deviation `noise`."""
    rng = np.random.default_rng(seed)
    y = 4 + rng.normal(size=n)
    return (y + rng.normal(0, 0.7, n))[:, None] + rng.normal(0, noise, (n, K)), y


@pytest.mark.parametrize(("n", "K"), [(50, 1), (50, 6), (4, 9), (400, 200)])
def test_blend_matches_least_squares_after_K_queries(n, K):
    H, y = make_predictions(n, K)
    oracle = Oracle(y)
    blend = query_all(oracle, H).blend()
    assert oracle.queries == K
    assert blend.weights == pytest.approx(np.linalg.lstsq(H, y)[0], abs=1e-8)
    assert blend.expected_score == pytest.approx(compute_rmse(y, H @ blend.weights), abs=1e-5)


def test_blend_splits_weight_between_identical_hypotheses():
    H, y = make_predictions(50, 2)
    first, second = np.linalg.lstsq(H, y)[0]
    blend = query_all(Oracle(y), H[:, [0, 1, 0]]).blend()
    assert blend.weights == pytest.approx([first / 2, second, first / 2])
    assert blend.rank == 2


def test_blend_matches_ridge_regression():
    H, y = make_predictions(50, 4)
    expected = np.linalg.solve(H.T @ H + 50 * 0.3 * np.eye(4), H.T @ y)
    assert query_all(Oracle(y), H).blend(0.3).weights == pytest.approx(expected)


@pytest.mark.parametrize("decimals", range(5))
@pytest.mark.parametrize("noise", [0.4, 0.01])
def test_expected_range_contains_the_true_score_under_rounding(decimals, noise):
    for seed in range(5):
        H, y = make_predictions(100, 8, seed, noise)
        leaderboard = query_all(Oracle(y, decimals), H)
        validate_scores(leaderboard, "abcdefgh")
        blend = leaderboard.blend()
        low, high = blend.expected_range
        assert low <= compute_rmse(y, H @ blend.weights) <= high


def test_blend_truncates_near_collinear_directions_under_rounding():
    score_ratios = []
    for seed in range(10):  # the error is large only if near-equal scores round differently
        H, y = make_predictions(100, 8, seed, noise=0.003)
        leaderboard = query_all(Oracle(y, 2), H)
        untruncated, truncated = (
            Leaderboard(H, leaderboard.scores, leaderboard.zero_score).blend(),
            leaderboard.blend(),
        )
        assert compute_rmse(y, H @ truncated.weights) < leaderboard.scores.min()
        assert truncated.truncated_rank == 7
        score_ratios.append(compute_rmse(y, H @ untruncated.weights) / leaderboard.scores.min())
    assert max(score_ratios) > 1.2


@pytest.mark.parametrize(
    ("scores", "decimals"), [([0.9, 0.93], 2), ([12000.0], 0), ([1.5e-7], 8), ([0.0], 0)]
)
def test_infer_decimals_ignores_trailing_zeros(scores, decimals):
    assert infer_decimals(scores) == decimals


def test_leaderboard_accepts_nested_lists():
    assert Leaderboard([[1], [1]], [1], 2).blend().weights == pytest.approx([2])


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("H", np.ones(2)),
        ("H", [[1, np.inf]]),
        ("scores", [1.0]),
        ("scores", [1.0, -1.0]),
        ("zero_score", "3"),
        ("decimals", 1.5),
        ("private", 1),
        ("zero_decimals", -1),
    ],
)
def test_leaderboard_rejects_invalid_fields(parameter, value):
    with pytest.raises(InputError, match=f"{parameter} must") as raised:
        Leaderboard(**{"H": np.eye(2), "scores": [1, 1], "zero_score": 1, parameter: value})
    assert raised.value.parameter == parameter


def test_blend_rejects_a_negative_ridge():
    with pytest.raises(InputError, match="ridge must be at least 0"):
        Leaderboard(np.eye(2), [1, 1], 1).blend(-1)


@pytest.mark.parametrize(
    ("oracle", "message"),
    [(np.ones(2), "oracle must be an Oracle"), (Oracle([1, 2, 3]), "each of 3 targets; got 2")],
)
def test_query_all_rejects_an_incompatible_oracle(oracle, message):
    with pytest.raises(InputError, match=message):
        query_all(oracle, np.eye(2))
