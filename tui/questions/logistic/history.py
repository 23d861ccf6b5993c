"""The record of both step rules' rounds on all rows, which the views and the checks read."""

import math

from algos.arrays import Floats
from algos.combination import LogisticLoss, Round, StepRule
from algos.combination.line_search import LineSearchResult
from algos.losses import compute_dot_product
from algos.runtime.cancellation import raise_if_cancelled


class StepRuleHistory:
    """Scalars of every round, and the arrays of the line search's round `selected_t` only."""

    selected_round: Round

    def __init__(self, y: Floats, fixed_rule: StepRule, selected_t: int) -> None:
        self.y, self.fixed_rule, self.selected_t = y, fixed_rule, selected_t
        # The mean loss after 0, 1, 2, … rounds.
        self.adaptive_losses, self.fixed_losses = [math.log(2)], [math.log(2)]
        self.decrease_lower_bounds: list[float] = []  # of the mean loss, in each fixed step
        self.searches: list[LineSearchResult] = []

    def record_round(self, adaptive_round: Round, fixed_round: Round) -> None:
        loss, y = LogisticLoss(), self.y
        self.adaptive_losses.append(float(loss.compute_loss(y, adaptive_round.f).mean()))
        self.fixed_losses.append(float(loss.compute_loss(y, fixed_round.f).mean()))

        # By Taylor's theorem and ∂²L/∂f² ≤ ¼, the total loss decreases by at least αΣrh − α²Σh²/8.
        alpha, r, h = self.fixed_rule.rate, fixed_round.r, fixed_round.h
        bound = alpha * compute_dot_product(r, h) - alpha**2 / 8 * compute_dot_product(h, h)
        self.decrease_lower_bounds.append(bound / len(y))

        self.searches.append(adaptive_round.search)
        if len(self.searches) == self.selected_t:
            self.selected_round = adaptive_round

    def compute_phi(self, alpha: float) -> float:
        """Return φ(α), the total loss after a step of size `alpha` in the selected round."""
        raise_if_cancelled()
        f = self.selected_round.previous_f + alpha * self.selected_round.h
        return float(LogisticLoss().compute_loss(self.y, f).sum())
