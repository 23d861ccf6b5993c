"""The algorithms as scikit-learn estimators, for pipelines and searches."""

from algos.estimators.combination import GradientCombinationClassifier, GradientCombinationRegressor
from algos.estimators.forest import RandomForestClassifier, RandomForestRegressor
from algos.estimators.gradient_boosting import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from algos.estimators.voting import AdaBoostClassifier

__all__ = [
    "AdaBoostClassifier",
    "GradientCombinationClassifier",
    "GradientCombinationRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
