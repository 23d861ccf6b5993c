"""Gradient combination (gradient boosting) with a line search, for any weak learner."""

from algos.combination.learners import LEARNERS, Learner, LearnerFactory, prepare_learner
from algos.combination.loop import ADAPTIVE, Combination, CombinationSpec, Round, StepRule, combine
from algos.losses import LogisticLoss, SquaredLoss

__all__ = [
    "ADAPTIVE",
    "LEARNERS",
    "Combination",
    "CombinationSpec",
    "Learner",
    "LearnerFactory",
    "LogisticLoss",
    "Round",
    "SquaredLoss",
    "StepRule",
    "combine",
    "prepare_learner",
]
