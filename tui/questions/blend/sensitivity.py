"""How the blend's score depends on the rounding, the private fraction and the ridge term."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from algos.arrays import Floats
from algos.blending.demonstration import Competition
from tui.results import Axis, Figure, Finding, Line, ReferenceLine, Result

DECIMALS_GRID = (0, 1, 2, 3, 4)
PRIVATE_GRID = np.arange(1, 10) / 10
RIDGE_GRID = np.logspace(-2, 2.5, 19)
# Scores on one split of so few rows have high variance, so each figure averages this many.
SPLIT_COUNT = 10
# Replaces a private fraction below 1%, with which all splits would be nearly identical.
FALLBACK_PRIVATE_FRACTION = 0.8


@dataclass(frozen=True)
class SensitivityAnalysis:
    """Each `vary_` method yields a figure and a finding, with the other settings held fixed."""

    competition: Competition
    decimals: int | None
    private: float
    ridge: float
    seed: int

    @property
    def private_fraction(self) -> float:
        return self.private if self.private >= 0.01 else FALLBACK_PRIVATE_FRACTION

    def vary_decimals(self) -> Iterator[Result]:
        fraction = self.private_fraction
        splits = self._make_splits(fraction)
        scores = [
            [self._score_rounded_blends(public, decimals) for public, _ in splits]
            for decimals in (*DECIMALS_GRID, None)  # the last row has exact scores
        ]
        untruncated, truncated, best_model = np.mean(scores, axis=1).T
        x = np.array(DECIMALS_GRID)
        yield Figure(
            name="rounding",
            title=f"What rounded scores do ({fraction:.0%} private, mean of {SPLIT_COUNT} splits)",
            view="Rounding",
            x=Axis("decimals in the scores"),
            y=Axis("true public rMSE", log=bool(untruncated.max() > 10 * best_model[-1])),
            layers=(
                Line("taken as exact", x, untruncated[:-1], style="dashed", marked=True),
                Line("rounding allowed for", x, truncated[:-1], marked=True),
                ReferenceLine("best model", "y", best_model[-1]),
            ),
        )
        yield Finding(
            "rounding",
            f"With {fraction:.0%} of the rows private and scores rounded to one decimal, the "
            f"blend's public score averages {untruncated[1]:.3f} if they are taken as exact and "
            f"{truncated[1]:.3f} if the rounding is allowed for; with exact scores, "
            f"{untruncated[-1]:.3f}.",
        )

    def vary_private_fraction(self) -> Iterator[Result]:
        scores = np.vstack(
            [self._compute_mean_scores(fraction, [self.ridge]) for fraction in PRIVATE_GRID]
        )
        yield Figure(
            name="private",
            title=f"What a private part does (mean of {SPLIT_COUNT} splits)",
            view="Private",
            x=Axis("share of the rows kept private"),
            y=Axis("rMSE"),
            layers=_build_score_lines(PRIVATE_GRID, scores),
        )
        at_median, at_maximum = (
            f"{scores[i, 0]:.3f} in public and {scores[i, 1]:.3f} in private" for i in (4, -1)
        )
        yield Finding(
            "private_share",
            f"With {PRIVATE_GRID[4]:.0%} of the rows private, the blend averages {at_median}; "
            f"with {PRIVATE_GRID[-1]:.0%}, {at_maximum}.",
        )

    def vary_ridge(self) -> Iterator[Result]:
        fraction = self.private_fraction
        scores = self._compute_mean_scores(fraction, [0.0, *RIDGE_GRID])
        unregularized, scores = scores[0], scores[1:]
        yield Figure(
            name="ridge",
            title=f"What a ridge term does ({fraction:.0%} private, mean of {SPLIT_COUNT} splits)",
            view="Ridge",
            x=Axis("ridge term λ", log=True),
            y=Axis("rMSE"),
            layers=_build_score_lines(RIDGE_GRID, scores),
        )
        best_index = scores[:, 1].argmin()
        yield Finding(
            "ridge",
            f"With {fraction:.0%} private, the best ridge term tried is "
            f"λ = {RIDGE_GRID[best_index]:.2g}: the private score is {scores[best_index, 1]:.3f}, "
            f"against {unregularized[1]:.3f} without one.",
        )

    def _make_splits(self, private_fraction: float) -> list[tuple[Competition, Competition]]:
        seeds = range(self.seed, self.seed + SPLIT_COUNT)
        return [self.competition.split_rows(private_fraction, seed) for seed in seeds]

    def _score_rounded_blends(self, public: Competition, decimals: int | None) -> list[float]:
        """Return the blend's rMSE without and with spectral truncation, and the lowest score."""
        leaderboard = public.build_leaderboard(decimals)
        untruncated = replace(leaderboard, decimals=None).blend(self.ridge)
        truncated = leaderboard.blend(self.ridge)
        return [
            public.score_blend(untruncated.weights),
            public.score_blend(truncated.weights),
            leaderboard.scores.min(),
        ]

    def _compute_mean_scores(self, private_fraction: float, ridges: Sequence[float]) -> Floats:
        """Return a row for each of `ridges`: blend public, blend private, best model private."""
        scores = []
        for public, private in self._make_splits(private_fraction):
            leaderboard = public.build_leaderboard(self.decimals)
            best_model = private.score_hypothesis(public.find_best_hypothesis())
            weights = (leaderboard.blend(ridge).weights for ridge in ridges)
            scores.append(
                [(public.score_blend(w), private.score_blend(w), best_model) for w in weights]
            )
        means: Floats = np.mean(scores, axis=0)
        return means


def _build_score_lines(x: Floats, scores: Floats) -> tuple[Line, ...]:
    return (
        Line("blend, public", x, scores[:, 0], style="dashed"),
        Line("blend, private", x, scores[:, 1]),
        Line("best model, private", x, scores[:, 2], style="muted"),
    )
