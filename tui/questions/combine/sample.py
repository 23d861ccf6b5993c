"""Fits to the Doppler sample, and their error against the noise-free function."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algos.arrays import Floats
from algos.combination import Combination, Round, SquaredLoss, StepRule, combine, prepare_learner
from algos.combination.doppler import compute_doppler, doppler_sample
from tui.questions.shared.fitting import select_displayed_rounds

SAMPLE_X, SAMPLE_Y = doppler_sample()
GRID = np.linspace(0, 1, 2001)
TRUE_CURVE = compute_doppler(GRID)
RANGE_EDGES = (0.0, 0.1, 0.2, 0.4, 0.7, 1.0)  # of x: narrower where the frequency is higher


@dataclass(frozen=True, eq=False)
class SampleFit:
    learner: str
    depth: int | None  # None unless the learner is a tree
    rule: StepRule
    rounds: list[Round]

    @property
    def learner_label(self) -> str:
        return f"depth {self.depth}" if self.depth else self.learner

    @property
    def label(self) -> str:
        return f"{self.learner_label}, {self.rule}"

    @cached_property
    def mse(self) -> Floats:
        """The training MSE after each round."""
        return np.array([np.mean((SAMPLE_Y - round_.f) ** 2) for round_ in self.rounds])

    @cached_property
    def model(self) -> Combination:
        return Combination.of(self.rounds)

    @cached_property
    def curves(self) -> dict[int, Floats]:
        """The predictions on GRID after each displayed round."""
        displayed_rounds = select_displayed_rounds(len(self.rounds))
        staged_predictions = self.model.iter_staged_predictions(GRID[:, None])
        return {t: f for t, f in enumerate(staged_predictions, 1) if t in displayed_rounds}

    @property
    def final_curve(self) -> Floats:
        return self.curves[len(self.rounds)]


def fit_sample(
    kind: str, depth: int | None, rule: StepRule, round_count: int, splits: str, seed: int
) -> SampleFit:
    X = SAMPLE_X[:, None]
    learner = prepare_learner(X, kind, depth=depth or 1, splits=splits, seed=seed)(None)
    rounds = list(combine(SAMPLE_Y, SquaredLoss(), learner, round_count, rule))
    return SampleFit(kind, depth, rule, rounds)


def compute_rmse_by_range(curve: Floats) -> Floats:
    """Return the RMSE of `curve` against TRUE_CURVE between each pair of RANGE_EDGES."""
    range_indices = np.digitize(GRID, RANGE_EDGES[1:-1])
    squared_errors = np.bincount(range_indices, (curve - TRUE_CURVE) ** 2)
    return np.sqrt(squared_errors / np.bincount(range_indices))
