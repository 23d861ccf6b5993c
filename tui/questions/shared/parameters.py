"""Parameters of several questions. Dataclasses cannot share a field, so each call creates one."""

from pathlib import Path

from algos.combination import LEARNERS
from algos.limits import MAX_CELLS, MAX_DEPTH, MAX_TREES
from algos.trees.grower import SPLIT_RULES
from tui.kinds import Boolean, Choice, File, Integer
from tui.parameters import parameter


def declare_folds() -> int:
    return parameter(10, Integer(2, MAX_CELLS), "Folds of the cross-validation.", short="-k")


def declare_depth() -> int:
    return parameter(2, Integer(1, MAX_DEPTH), "Depth of each tree; 1 is a stump.")


def declare_splits(default: str) -> str:
    return parameter(
        default, Choice(SPLIT_RULES), "Thresholds: each node's deciles, or every midpoint."
    )


def declare_seed() -> int:
    return parameter(0, Integer(), "Seed of all random choices.")


def declare_compare() -> bool:
    return parameter(False, Boolean("c"), "Add scikit-learn's model, on the same folds.")


def declare_fold_file() -> Path | None:
    return parameter(None, File(), "A fold number for each data row, in place of random folds.")


def declare_combination_rounds() -> int:
    return parameter(50, Integer(1, MAX_TREES), "Rounds of combination.", short="-T")


def declare_learner() -> str:
    return parameter("tree", Choice(LEARNERS), "The base learner.")
