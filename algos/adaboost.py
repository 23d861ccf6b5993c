"""AdaBoost by reweighting, for any number of classes (SAMME)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bools, Bytes, Floats, Ints, Records
from algos.evaluation.cross_validation import PredictionCallback
from algos.evaluation.folds import Fold
from algos.limits import MAX_TREES
from algos.models import (
    VotingEnsemble,
    accumulate_votes,
    add_tree_votes,
    predict_from_votes,
    write_majority_classes,
)
from algos.runtime.cancellation import raise_if_cancelled
from algos.runtime.jit import jit_entry_point
from algos.trees import SortedFeatures, Tree
from algos.trees.criteria import CLASS_CRITERIA, TOLERANCE, create_class_criterion
from algos.trees.grower import (
    TreeBatch,
    TreeGrower,
    create_grower,
    grow_into_batch,
    iter_batches,
    make_sample_counts,
    validate_depth,
)
from algos.trees.histogram import sum_rows
from algos.trees.reweighting import collect_misclassified, get_total_weight, update_sample_weights
from algos.trees.sorting import prepare_features
from algos.validation import (
    convert_matrix,
    encode_labels,
    validate_choice,
    validate_counts,
    validate_integer,
    validate_number,
)
from algos.weights import normalize_sample_weight

type StopReason = Literal["perfect", "chance"]

MAX_LEARNING_RATE = 100
MAX_EXPONENT = 690.0  # e to this power does not overflow; only a learning rate above 1 reaches it

ROUND = np.dtype([("error", np.float64), ("alpha", np.float64), ("is_stage", np.bool_)], align=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class AdaBoostOptions:
    """Departures from the course sheets' algorithm. The defaults are the sheets' rules."""

    learning_rate: float = 1.0
    sample_weight: ArrayLike | None = None  # [row]
    criterion: str = "entropy"
    missing_to_heavier: bool = False  # see `TreeParameters`

    def __post_init__(self) -> None:
        rate = self.learning_rate
        validate_number("learning_rate", rate, 0, MAX_LEARNING_RATE, include_minimum=False)
        validate_choice("criterion", self.criterion, CLASS_CRITERIA)


SHEET_OPTIONS = AdaBoostOptions()


class BoostingState(NamedTuple):
    grower: TreeGrower[Any]  # its criterion holds the sample weights
    learning_rate: float
    class_count: int  # among the training rows
    tree_predictions: Bytes  # [row], of the last tree
    votes: Floats  # [class, row]


@jit_entry_point
def _run_rounds(state: BoostingState, rounds: Records, batch: TreeBatch, staged: Bytes) -> int:
    """Run `rounds`, and return the index of the round that stops the run, or else their count."""
    grower, learning_rate, K, h, votes = state
    buffer = grower.partition.row_buffer
    for t in range(len(rounds)):
        # 1. Fit the weak learner h to the weighted rows.
        grow_into_batch(grower, len(grower.features.values), batch, t, h)

        # 2. Its error ε is the weight of the rows that it misclassifies.
        misclassified = buffer[: collect_misclassified(grower, h, buffer)]
        total_weight = get_total_weight(grower)
        error_weight, _ = sum_rows(grower.criterion.samples, misclassified)
        error = rounds[t].error = error_weight / total_weight
        if error == 0 or error >= 1 - 1 / K - TOLERANCE:
            return t

        # 3. Its vote has the weight α = ½·(ln((1 − ε)/ε) + ln(K − 1)), times the learning rate.
        alpha = (math.log((1 - error) / error) + math.log(K - 1)) / 2
        alpha = rounds[t].alpha = learning_rate * alpha
        accumulate_votes(votes, h, alpha)

        # 4. Multiply the weights of the misclassified rows by e^(2α), and normalise.
        factor = math.exp(min(2 * alpha, MAX_EXPONENT))
        normalizer = total_weight - error_weight + error_weight * factor
        update_sample_weights(grower, misclassified, factor, 1 / normalizer)

        if rounds[t].is_stage:
            write_majority_classes(votes, staged[0])
            staged = staged[1:]
    return len(rounds)


@dataclass(frozen=True, eq=False, kw_only=True)
class AdaBoost(VotingEnsemble):
    """The trees, with each one's weighted error ε and vote weight α.

    `stop_reason` is set if the run ended early. A perfect tree has an infinite α, and a first tree
    that is no better than chance has α = 0. Either one alone determines the predictions.
    """

    errors: Floats
    alphas: Floats
    stop_reason: StopReason | None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "stop" in state:  # pickled by release 0.1.0
            state["stop_reason"] = state.pop("stop")
            del state["mistakes"]
        super().__setstate__(state)

    def get_tree_weights(self) -> Floats:
        if self.alphas[-1] in (0, np.inf):
            return np.append(np.zeros(len(self.trees) - 1), 1.0)
        return self.alphas

    def iter_staged_votes(self, X: ArrayLike) -> Iterator[Floats]:
        """Yield the votes, as [row, class], after every round."""
        X = convert_matrix(X, self.feature_count)
        votes = np.zeros((len(X), self.class_count))
        for tree, alpha in zip(self.trees, self.alphas, strict=True):
            if alpha in (0, np.inf):
                votes[:], alpha = 0, 1
            add_tree_votes(votes, tree, X, alpha)
            yield votes.copy()

    def iter_sample_weights(self, X: Floats, y: Ints) -> Iterator[tuple[Floats, Bools]]:
        """Yield each round's sample weights, and the mask of the rows that its tree misclassifies.

        `X` and `y` are the training rows. The weights come from the closed form: each is
        proportional to e^(2·Σα), summed over the earlier trees that misclassify its row.
        """
        exponents = np.zeros(len(y))
        for tree, alpha in zip(self.trees, self.alphas, strict=True):
            raise_if_cancelled()
            weights, misclassified = np.exp(exponents - exponents.max()), tree.predict(X) != y
            yield weights / weights.sum(), misclassified
            exponents[misclassified] += 2 * alpha


def fit_adaboost(
    X: ArrayLike,
    y: ArrayLike,
    rounds: int = 50,
    depth: int = 2,
    splits: str = "deciles",
    *,
    options: AdaBoostOptions = SHEET_OPTIONS,
) -> AdaBoost:
    """Fit AdaBoost to all rows. Classes are numbered in the sorted order of the labels."""
    rounds = validate_integer("rounds", rounds, 1, MAX_TREES)
    features = prepare_features(X, splits)
    labels = encode_labels(y, len(features.X))
    return train_adaboost(features, labels, None, [rounds], depth, splits, options=options)


def train_adaboost(
    features: SortedFeatures,
    y: Ints,
    train_mask: Bools | None,
    stages: Sequence[int],
    depth: int,
    splits: str,
    callback: PredictionCallback | None = None,
    options: AdaBoostOptions = SHEET_OPTIONS,
) -> AdaBoost:
    """Run `stages[-1]` rounds on the rows in `train_mask`. `stages` are increasing round counts.

    With a `callback`, it receives all rows' predictions at each stage, and no trees are kept.
    """
    sample_weight = normalize_sample_weight(options.sample_weight, len(y))
    counts = make_sample_counts(features, train_mask, sample_weight)
    criterion = create_class_criterion(options.criterion, y, counts)
    depth, to_heavier = validate_depth(depth), options.missing_to_heavier
    grower = create_grower(features, criterion, depth, splits, missing_to_heavier=to_heavier)
    weights = criterion.samples.amounts
    weights *= 1 if sample_weight is None else sample_weight
    weights /= weights.sum()
    class_count = int(np.count_nonzero(np.bincount(y[counts > 0])))
    votes = np.zeros((criterion.channel_count, len(y)))
    rate = float(options.learning_rate)
    state = BoostingState(grower, rate, class_count, np.empty(len(y), np.uint8), votes)
    rounds = np.zeros(stages[-1], ROUND)
    rounds["is_stage"][np.array(stages) - 1] = callback is not None

    trees: list[Tree] = []
    stop_reason: StopReason | None = None
    for span, batch in iter_batches(grower, len(rounds)):
        is_stage = rounds["is_stage"][span]
        staged = np.empty((np.count_nonzero(is_stage), len(y)), np.uint8)
        completed = _run_rounds(state, rounds[span], batch, staged)
        raise_if_cancelled()
        staged, round_count = staged[: is_stage[:completed].sum()], span.start + completed
        if round_count < span.stop:
            stop_reason = "perfect" if rounds["error"][round_count] == 0 else "chance"
            if stop_reason == "perfect" or round_count == 0:
                rounds["alpha"][round_count] = np.inf if stop_reason == "perfect" else 0
                final, round_count = state.tree_predictions, round_count + 1
            else:
                final = predict_from_votes(votes)
            staged = np.vstack([staged, final])
        if callback is None:
            trees += batch.copy_trees(round_count - span.start)
        elif len(staged):
            callback(staged)
        if stop_reason:
            break
    return AdaBoost(
        trees=trees,
        class_count=len(votes),
        feature_count=len(features.values),
        errors=rounds["error"][:round_count],
        alphas=rounds["alpha"][:round_count],
        stop_reason=stop_reason,
    )


class EarlyStop(NamedTuple):
    reason: StopReason
    tree_count: int


@dataclass(frozen=True, eq=False)
class AdaBoostSpec:
    """AdaBoost for cross-validation. Its stages are increasing values of B, the tree count."""

    features: SortedFeatures
    stages: Sequence[int]
    depth: int = 2
    splits: str = "deciles"
    options: AdaBoostOptions = SHEET_OPTIONS

    def __post_init__(self) -> None:
        if list(validate_counts("rounds", self.stages, MAX_TREES)) != sorted(set(self.stages)):
            raise ValueError(f"stages must be strictly increasing; got {self.stages}")

    def get_task_slices(self) -> list[slice]:
        return [slice(None)]  # one fit gives every stage

    def fit(self, y: Ints, fold: Fold, stage: int) -> AdaBoost:
        return self._train_fold(y, fold, [stage], None)

    def fit_predict(
        self, y: Ints, fold: Fold, stages: Sequence[int], callback: PredictionCallback
    ) -> EarlyStop | None:
        model = self._train_fold(y, fold, stages, callback)
        return EarlyStop(model.stop_reason, len(model.alphas)) if model.stop_reason else None

    def _train_fold(
        self, y: Ints, fold: Fold, stages: Sequence[int], callback: PredictionCallback | None
    ) -> AdaBoost:
        features, mask, options = self.features, fold.train_mask, self.options
        return train_adaboost(features, y, mask, stages, self.depth, self.splits, callback, options)
