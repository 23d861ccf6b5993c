"""Histogram gradient boosting. `loop` is the algorithm, and `training` chooses when it stops."""

from algos.gradient_boosting.parameters import BoostingParameters
from algos.gradient_boosting.training import (
    GradientBoosting,
    convert_to_probabilities,
    fit_gradient_boosting,
)

__all__ = [
    "BoostingParameters",
    "GradientBoosting",
    "convert_to_probabilities",
    "fit_gradient_boosting",
]
