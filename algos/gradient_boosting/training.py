"""Fitting a boosted model: the intercept, the number of rounds by early stopping, and the refit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bools, Floats, Ints, Singles
from algos.errors import InputError
from algos.gradient_boosting.loop import Booster
from algos.gradient_boosting.losses import (
    AbsoluteError,
    BinaryLogLoss,
    HalfSquaredError,
    MultinomialLogLoss,
)
from algos.gradient_boosting.parameters import FIXED_MAX_ITER, BoostingParameters
from algos.limits import MAX_CLASSES
from algos.models import TreeEnsemble
from algos.numerics import compute_sigmoid
from algos.trees.binning import BinnedFeatures
from algos.validation import validate_integer, validate_magnitude, validate_targets
from algos.weights import select_train_rows, validate_sample_weight
from algos.workers import Threads

CLASS_SIGNS = np.array([-1.0, 1.0])
MIN_CLASS_FRACTION = 1e-9  # the prior of a class without training rows
# Early stopping uses further validation sets until together they have this many rows.
MIN_VALIDATION_ROWS = 1000


@dataclass(frozen=True, eq=False)
class GradientBoosting:
    ensemble: TreeEnsemble  # its raw output is the prediction, the log-odds or the softmax's input
    validation_losses: Floats  # [round]: the mean loss in early stopping; empty if there was none

    @property
    def round_count(self) -> int:
        return self.ensemble.trees.tree_count // len(self.ensemble.intercept)


def fit_gradient_boosting(
    features: BinnedFeatures,
    y: ArrayLike,
    parameters: BoostingParameters,
    *,
    class_count: int = 0,
    sample_weight: Floats | None = None,
    train_mask: Bools | None = None,
    groups: Ints | None = None,
    times: Floats | None = None,
    threads: Threads | None = None,
) -> GradientBoosting:
    """Fit class indices `y` under log loss or, if `class_count` is 0, numbers under `loss`.

    Only the targets and weights of the rows in `train_mask` are used. Early stopping validates on
    entire `groups`, or on the rows with the highest `times`.
    """
    row_count = len(features.row_bins)
    targets = validate_targets(y, row_count)
    validate_magnitude("y", targets)
    class_count = validate_integer("class_count", class_count, 0, MAX_CLASSES)
    if class_count and not np.isin(targets, np.arange(class_count)).all():
        raise InputError(f"y must hold class indices below class_count={class_count}")
    train_mask, weights = _select_training_rows(row_count, train_mask, sample_weight)
    train_count = int(np.count_nonzero(train_mask))
    settings = parameters.resolve_settings(train_count, len(features.bins))

    # A regression's targets are standardised, since the gradients are stored in single precision.
    center, scale = (0.0, 1.0) if class_count else _measure_targets(targets, train_mask, weights)
    targets = np.where(train_mask, targets - center, 0) / scale
    regression_loss = HalfSquaredError if parameters.loss == "squared_error" else AbsoluteError
    classification_loss = MultinomialLogLoss if class_count > 2 else BinaryLogLoss
    loss = (classification_loss if class_count else regression_loss)(targets)

    def create_booster(mask: Bools) -> tuple[Booster, Floats]:
        intercept = _fit_intercept(loss, class_count, mask, weights)
        arguments = weights, mask, train_mask & ~mask, settings, threads.count if threads else 1
        return Booster(features, loss, intercept, *arguments), intercept

    round_count, losses = settings.max_rounds, np.empty(0)
    if parameters.uses_early_stopping(train_count):
        fraction = parameters.get_validation_fraction(train_count)
        strata = targets if class_count else None
        masks = _make_validation_masks(train_mask, fraction, strata, groups, times, settings.seed)
        if masks:
            boosters = [create_booster(train_mask & ~mask)[0] for mask in masks]
            round_count, losses = _stop_early(boosters, settings.max_rounds, parameters)
            losses /= sum(mask.sum() if weights is None else weights[mask].sum() for mask in masks)
            losses *= scale**2 if isinstance(loss, HalfSquaredError) else scale
            del boosters
        else:
            round_count = min(round_count, FIXED_MAX_ITER)

    booster, intercept = create_booster(train_mask)
    booster.run_rounds(round_count)
    trees = booster.get_trees()
    trees.nodes["value"] *= scale
    outputs = np.arange(trees.tree_count) % len(intercept)
    ensemble = TreeEnsemble(
        trees, outputs, np.ones(len(outputs)), center + scale * intercept, features.column_count
    )
    return GradientBoosting(ensemble, losses)


def convert_to_probabilities(raw: Floats) -> Floats:
    """Return [row, class] probabilities from a classifier's raw [row, output] scores."""
    if raw.shape[1] == 1:
        return np.asarray(compute_sigmoid(raw * CLASS_SIGNS))
    numerators = np.exp(raw - raw.max(axis=1, keepdims=True))
    return np.asarray(numerators / numerators.sum(axis=1, keepdims=True))


def _select_training_rows(
    row_count: int, train_mask: Bools | None, sample_weight: Floats | None
) -> tuple[Bools, Singles | None]:
    """Return the mask of the training rows with any weight, and weights with a mean of 1 on it."""
    weights = validate_sample_weight(sample_weight, row_count)
    mask = select_train_rows(train_mask, weights, row_count)
    if weights is None:
        return mask, None
    weights = np.where(mask, weights, 0) / weights[mask].max()
    return mask, (weights / weights[mask].mean()).astype(np.float32)


def _measure_targets(y: Floats, mask: Bools, weights: Singles | None) -> tuple[float, float]:
    """Return the mean and the standard deviation, or 1 in place of 0."""
    y, row_weights = y[mask], None if weights is None else weights[mask].astype(np.float64)
    center = float(np.average(y, weights=row_weights)) if np.ptp(y) else float(y[0])
    limit = float(np.abs(y - center).max()) or 1.0
    return center, limit * (
        math.sqrt(np.average(((y - center) / limit) ** 2, weights=row_weights)) or 1
    )


def _fit_intercept(loss: Any, class_count: int, mask: Bools, weights: Singles | None) -> Floats:
    """Return the constant scores that minimise the loss."""
    y, row_weights = loss.y[mask], None if weights is None else weights[mask].astype(np.float64)
    if isinstance(loss, AbsoluteError):
        return np.quantile(y, [0.5], weights=row_weights, method="inverted_cdf")
    if not class_count:
        return np.array([np.average(y, weights=row_weights)])
    totals = np.bincount(y.astype(np.intp), row_weights, minlength=max(class_count, 2))
    logarithms = np.log(np.maximum(totals / totals.sum(), MIN_CLASS_FRACTION))
    return np.diff(logarithms) if class_count <= 2 else logarithms - logarithms.mean()


def _make_validation_masks(
    train_mask: Bools,
    fraction: float,
    strata: Floats | None,
    groups: Ints | None,
    times: Floats | None,
    seed: int,
) -> list[Bools]:
    """Return disjoint validation sets. A small table gets several, which makes stopping stable."""
    rows, rng = np.flatnonzero(train_mask), np.random.default_rng(seed)
    mask_count = min(math.ceil(MIN_VALIDATION_ROWS / (fraction * len(rows))), int(1 / fraction), 10)
    # Each row gets a position in [0, 1), and each set is an interval of the positions.
    if times is not None:
        positions = 1 - np.searchsorted(np.sort(times[rows]), times[rows], "right") / len(rows)
        mask_count = 1
    elif groups is not None:
        names, codes = np.unique(groups[rows], return_inverse=True)
        positions = rng.permutation(len(names))[codes] / len(names)
    else:
        rows = rng.permutation(rows)
        if strata is not None:
            rows = rows[np.argsort(strata[rows].astype(np.uint8), kind="stable")]
        positions = np.arange(len(rows)) * (math.sqrt(5) - 1) / 2 % 1  # evenly spread in any run
    indices = np.full(len(train_mask), -1)
    indices[rows] = positions / fraction
    masks = [indices == index for index in range(mask_count)]
    return [mask for mask in masks if 0 < np.count_nonzero(mask) < len(rows)]


def _stop_early(
    boosters: list[Booster], max_rounds: int, parameters: BoostingParameters
) -> tuple[int, Floats]:
    """Return the round count with the lowest validation loss, and the loss after each round."""
    losses: list[float] = []
    best_index = 0
    while (end := min(best_index + 1 + parameters.n_iter_no_change, max_rounds)) > len(losses):
        for loss in np.sum([booster.run_rounds(end - len(losses)) for booster in boosters], axis=0):
            losses.append(loss)
            if loss < losses[best_index] - parameters.tol * losses[0]:
                best_index = len(losses) - 1
    return best_index + 1, np.array(losses)
