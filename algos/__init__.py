"""The algorithms: arrays in, plain records out."""

# These load Numba, which the app's first frame must not wait for.
lazy from algos.coursework import (
    cross_validate_adaboost,
    cross_validate_forest,
    myABoost,
    myRForest,
)
lazy from algos.persistence import load_model

__all__ = [
    "cross_validate_adaboost",
    "cross_validate_forest",
    "load_model",
    "myABoost",
    "myRForest",
]
