"""The parameters of histogram gradient boosting, and the rules that fill in their defaults."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

from algos.limits import MAX_SEED, MAX_TREES
from algos.validation import validate_choice, validate_integer, validate_number

REGRESSION_LOSSES = ("squared_error", "absolute_error")
MAX_LEAVES = 4096
MAX_LEARNING_RATE = 2  # beyond twice the Newton step, the squared error diverges
AUTO_MAX_ITER = 2000
FIXED_MAX_ITER = 100  # without early stopping
MIN_ROWS_FOR_EARLY_STOPPING = 10_000  # if `max_iter` is given, as in scikit-learn


class RunSettings(NamedTuple):
    """The parameters of one run, with every default filled in."""

    max_rounds: int
    learning_rate: float
    max_leaves: int
    max_depth: int
    min_samples_leaf: int
    l2: float
    max_features: int
    subsample: float
    seed: int


@dataclass(frozen=True, kw_only=True)
class BoostingParameters:
    """The estimators' parameters, under scikit-learn's names. "auto" depends on the row count."""

    loss: str = "squared_error"  # of a regression
    learning_rate: float | str = "auto"
    max_iter: int | str = "auto"
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | None = None
    min_samples_leaf: int | str = "auto"
    l2_regularization: float = 1.0
    max_features: float | str = "auto"
    subsample: float = 0.8
    early_stopping: bool | str = "auto"
    validation_fraction: float | int = 0.15
    n_iter_no_change: int = 30
    tol: float = 3e-4  # an improvement must exceed this fraction of the first validation loss
    random_state: int = 0

    def __post_init__(self) -> None:
        validate_choice("loss", self.loss, REGRESSION_LOSSES)
        validate_integer("n_iter_no_change", self.n_iter_no_change, 1, MAX_TREES)
        validate_number("tol", self.tol, 0, 1)
        self.get_validation_fraction(2**31)
        self.resolve_settings(1, 1)

    def uses_early_stopping(self, row_count: int) -> bool:
        if validate_choice("early_stopping", self.early_stopping, ("auto", True, False)) != "auto":
            return bool(self.early_stopping)
        return _is_auto(self.max_iter) or row_count > MIN_ROWS_FOR_EARLY_STOPPING

    def get_validation_fraction(self, row_count: int) -> float:
        value, name = self.validation_fraction, "validation_fraction"
        if isinstance(value, Integral):
            return validate_integer(name, value, 1, row_count - 1) / row_count
        return validate_number(name, value, 0, 0.9, include_minimum=False)

    def resolve_settings(self, row_count: int, feature_count: int) -> RunSettings:
        """Validate the parameters, and choose each "auto" for a table of this size."""

        def resolve_integer(name: str, auto: int, minimum: int, maximum: int) -> int:
            value = getattr(self, name)
            return auto if _is_auto(value) else validate_integer(name, value, minimum, maximum)

        def resolve_number(name: str, auto: float, maximum: float) -> float:
            value = auto if _is_auto(value := getattr(self, name)) else value
            return validate_number(name, value, 0, maximum, include_minimum=False)

        auto_rounds = AUTO_MAX_ITER if self.uses_early_stopping(row_count) else FIXED_MAX_ITER
        max_rounds = resolve_integer("max_iter", auto_rounds, 1, MAX_TREES)
        # A large table, or a low `max_iter`, takes longer steps.
        auto_rate = min(max(0.05, 0.05 * (row_count / 20_000) ** 0.4), 0.25)
        auto_rate = max(auto_rate, min(10 / max_rounds, 0.1))
        max_depth = MAX_LEAVES
        if self.max_depth is not None:
            max_depth = min(validate_integer("max_depth", self.max_depth, 1, 2**31), MAX_LEAVES)
        min_samples_leaf = resolve_integer(
            "min_samples_leaf", min(5, 1 + row_count // 20), 1, 2**31
        )
        max_leaves = MAX_LEAVES
        if self.max_leaf_nodes is not None:
            auto_leaves = min(max(round(math.sqrt(row_count) / 3), 6), 63)
            max_leaves = resolve_integer("max_leaf_nodes", auto_leaves, 2, MAX_LEAVES)
        return RunSettings(
            max_rounds=max_rounds,
            learning_rate=resolve_number("learning_rate", auto_rate, MAX_LEARNING_RATE),
            max_leaves=max(2, min(max_leaves, 2**max_depth, row_count // min_samples_leaf)),
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            l2=validate_number("l2_regularization", self.l2_regularization, 0, 1e9),
            max_features=math.ceil(resolve_number("max_features", 0.35, 1) * feature_count),
            subsample=validate_number("subsample", self.subsample, 0, 1, include_minimum=False),
            seed=validate_integer("random_state", self.random_state, 0, MAX_SEED),
        )


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
