"""Gradient combination: gradient descent in function space, with a fitted model as each step."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bools, Floats
from algos.combination.learners import Learner, LearnerFactory
from algos.combination.line_search import LineSearchLoss, LineSearchResult, find_step_size
from algos.errors import InputError
from algos.evaluation.cross_validation import PredictionCallback
from algos.evaluation.folds import Fold
from algos.limits import MAX_MAGNITUDE, MAX_TREES
from algos.losses import LogisticLoss, SquaredLoss
from algos.models import Model
from algos.runtime.cancellation import raise_if_cancelled
from algos.validation import (
    validate_choice,
    validate_integer,
    validate_magnitude,
    validate_number,
    validate_targets,
    validate_train_mask,
)
from algos.weights import normalize_sample_weight

# Scoring several rounds in one call amortises NumPy's overhead on small tables.
PREDICTIONS_PER_BATCH = 32_000


@dataclass(frozen=True)
class StepRule:
    """The step size α is the learning rate `rate`, times the line search's result if `adaptive`."""

    rate: float = 1.0
    adaptive: bool = False

    def __post_init__(self) -> None:
        validate_number("rate", self.rate, 0, include_minimum=False)
        validate_choice("adaptive", self.adaptive, (False, True))

    def __str__(self) -> str:
        if not self.adaptive:
            return f"{self.rate:g}"
        return "adaptive" if self.rate == 1 else f"{self.rate:g} × adaptive"


ADAPTIVE = StepRule(adaptive=True)


@dataclass(frozen=True, eq=False)
class Round:
    """One boosting round. Each array has a value for every row; `Combination.of` discards them."""

    previous_f: Floats
    r: Floats  # the pseudo-residuals of `previous_f`
    model: Model  # the weak learner's fit to `r`
    h: Floats  # the predictions of `model`
    search: LineSearchResult
    alpha: float
    f: Floats  # previous_f + alpha·h


def _iter_rounds(
    y: Floats,
    loss: LineSearchLoss,
    learner: Learner,
    round_count: int,
    rule: StepRule,
    intercept: float,
    train_mask: Bools | None,
    sample_weight: Floats | None,
) -> Iterator[Round]:
    f = np.full(len(y), intercept)
    for _ in range(round_count):
        raise_if_cancelled()
        # 1. The pseudo-residuals are r = −∂L/∂f.
        r = loss.compute_negative_gradient(y, f)

        # 2. Fit the weak learner h to them.
        model, h = _fit_learner(learner, r)

        # 3. Choose the step size α. With h = 0 on the held-out rows, their loss cannot affect it.
        search = LineSearchResult(1.0)
        if rule.adaptive:
            direction = h if train_mask is None else h * train_mask
            search = find_step_size(loss, y, f, r, direction, sample_weight)
        alpha = rule.rate * search.alpha

        # 4. Update f ← f + αh.
        previous_f, f = f, f + alpha * h
        yield Round(previous_f, r, model, h, search, alpha, f)


def combine(
    y: ArrayLike,
    loss: LineSearchLoss,
    learner: Learner,
    rounds: int,
    rule: StepRule = ADAPTIVE,
    *,
    intercept: float = 0.0,
    train_mask: Bools | None = None,
    sample_weight: ArrayLike | None = None,
) -> Iterator[Round]:
    """Return an iterator that runs `rounds` rounds from f = `intercept`.

    `train_mask` and `sample_weight` must be those that `learner` was created with. Rows outside
    the mask are only predicted.
    """
    if not isinstance(loss, SquaredLoss | LogisticLoss):
        raise InputError(f"loss must be SquaredLoss() or LogisticLoss(); got {loss!r}", "loss")
    if not callable(getattr(learner, "fit", None)):
        constraint = "have a fit method, as prepare_learner(X)(None) does"
        raise InputError(f"learner must {constraint}; got {type(learner).__name__}", "learner")
    if not isinstance(rule, StepRule):
        raise InputError(f"rule must be a StepRule; got {rule!r}", "rule")
    y = validate_targets(y, _count_rows("y", y))
    validate_magnitude("y", y)
    if isinstance(loss, LogisticLoss) and (np.abs(y) != 1).any():
        raise InputError(f"y must be −1 or 1 for LogisticLoss; got {y[np.abs(y) != 1][0]:g}")
    rounds = validate_integer("rounds", rounds, 1, MAX_TREES)
    intercept = _validate_intercept(intercept)
    if train_mask is not None:
        train_mask = validate_train_mask(train_mask, len(y))
    weights = normalize_sample_weight(sample_weight, len(y))
    return _iter_rounds(y, loss, learner, rounds, rule, intercept, train_mask, weights)


def _fit_learner(learner: Learner, r: Floats) -> tuple[Model, Floats]:
    match learner.fit(r):
        case (model, h) if np.shape(h) == r.shape:
            return model, np.asarray(h)
    constraint = f"a model and its predictions, of shape {r.shape}"
    raise InputError(f"learner.fit must return {constraint}", "learner")


def _validate_intercept(intercept: float) -> float:
    # Rounding can put the mean of valid targets just beyond MAX_MAGNITUDE.
    return validate_number("intercept", intercept, -2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE)


def _count_rows(name: str, values: Any) -> int:
    try:
        return len(values)
    except TypeError:
        raise InputError(f"{name} must be an array; got {type(values).__name__}") from None


@dataclass(frozen=True)
class Combination:
    """The additive model f = intercept + Σ αh."""

    terms: list[tuple[float, Model]]  # (α, h)
    intercept: float = 0.0

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "start" in state:  # pickled by release 0.1.0
            state["intercept"] = state.pop("start")
        vars(self).update(state)

    @classmethod
    def of(cls, rounds: Iterable[Round], intercept: float = 0.0) -> Combination:
        """Return the model after `rounds`, which `combine` ran from `intercept`."""
        intercept, terms = _validate_intercept(intercept), []
        for round_ in rounds if np.iterable(rounds) else [None]:
            if not isinstance(round_, Round):
                raise InputError("rounds must be an iterable of rounds from combine", "rounds")
            terms.append((round_.alpha, round_.model))
        return cls(terms, intercept)

    def iter_staged_predictions(self, X: Floats) -> Iterator[Floats]:
        """Yield f(X) after every round."""
        f = np.full(_count_rows("X", X), self.intercept)
        for alpha, model in self.terms:
            raise_if_cancelled()
            f = f + alpha * model.predict(X)
            yield f

    def predict(self, X: Floats, rounds: int | None = None) -> Floats:
        """Return f(X) after the first `rounds` rounds, or after all of them for None."""
        if rounds is not None:
            rounds = validate_integer("rounds", rounds, 0, len(self.terms))
        f = np.full(_count_rows("X", X), self.intercept)
        for alpha, model in self.terms[:rounds]:
            raise_if_cancelled()
            f += alpha * model.predict(X)
        return f


@dataclass(frozen=True, eq=False)
class CombinationSpec:
    """Gradient combination for cross-validation. Its stages are the rounds 1, …, `rounds`."""

    loss: LineSearchLoss
    create_learner: LearnerFactory
    rounds: int
    rule: StepRule = ADAPTIVE

    @property
    def stages(self) -> range:
        return range(1, self.rounds + 1)

    def get_task_slices(self) -> list[slice]:
        return [slice(None)]  # one fit gives every stage

    def iter_rounds(self, y: Floats, train_mask: Bools | None) -> Iterator[Round]:
        learner = self.create_learner(train_mask)
        return combine(y, self.loss, learner, self.rounds, self.rule, train_mask=train_mask)

    def fit_predict(
        self, y: Floats, fold: Fold, stages: Sequence[int], callback: PredictionCallback
    ) -> None:
        staged_predictions = (round_.f for round_ in self.iter_rounds(y, fold.train_mask))
        for batch in batched(staged_predictions, 1 + PREDICTIONS_PER_BATCH // len(y), strict=False):
            callback(np.array(batch))
