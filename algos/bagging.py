"""Random forests of fully grown trees, for classification and regression.

The parameters mean what they mean in scikit-learn. In particular, a row's weight is its probability
in the bootstrap, and `min_samples_split` and `min_samples_leaf` count distinct rows.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Bools, Floats, Indices
from algos.errors import InputError
from algos.forest import grow_threshold_trees
from algos.limits import MAX_CELLS, MAX_CLASSES, MAX_SEED, MAX_TREES
from algos.models import TreeEnsemble, compute_mean_importances
from algos.text import format_count
from algos.trees import SortedFeatures, Tree
from algos.trees.binning import BinnedFeatures
from algos.trees.forest.collector import TreeCollector, require_memory
from algos.trees.forest.grower import ForestGrower, TrainingRows
from algos.trees.forest.node_search import TreeSettings
from algos.trees.grower import ALL_SPLIT_RULES
from algos.trees.nodes import PackedTrees, concatenate_trees
from algos.trees.prediction import CLASS_OUTPUT, add_leaf_values
from algos.trees.sampling import (
    RowSampler,
    Seeds,
    create_row_sampler,
    draw_row_counts,
    generate_tree_seeds,
)
from algos.trees.tree import unpack_trees
from algos.validation import (
    convert_matrix,
    validate_choice,
    validate_integer,
    validate_magnitude,
    validate_number,
    validate_targets,
    validate_train_mask,
    validate_workers,
)
from algos.weights import compute_balanced_class_weights, select_train_rows, validate_sample_weight
from algos.workers import Threads, Workers

CLASSIFICATION_CRITERIA = ("gini", "entropy", "log_loss")
REGRESSION_CRITERIA = ("squared_error", "absolute_error", "poisson", "friedman_mse")
CRITERION_SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}
type BatchGrower = Callable[[Seeds], PackedTrees]

MAX_COUNT = 2**31 - 1
MAX_BYTE_COUNT = 255  # `grow_threshold_trees` stores a row's multiplicity in a byte
ROWS_PER_TASK = 16_384
GROWER_BYTES_PER_ROW = 200  # at most, for each thread
MIN_RELATIVE_WEIGHT = 1e-60  # the split search multiplies up to three weights


@dataclass(frozen=True, kw_only=True)
class ForestParameters:
    n_estimators: int = 100
    criterion: str | None = None  # None is "gini" for classes and "squared_error" for regression
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    max_features: int | float | str | None = "auto"  # "sqrt" for classes and 1.0 for regression
    max_samples: int | float | None = None
    bootstrap: bool = True
    class_weight: str | None = None
    splits: str = "histogram"
    random_state: int = 0

    def __post_init__(self) -> None:
        validate_integer("n_estimators", self.n_estimators, 1, MAX_TREES)
        criteria = (*CLASSIFICATION_CRITERIA, *REGRESSION_CRITERIA, None)
        validate_choice("criterion", self.criterion, criteria)
        if self.max_depth is not None:
            validate_integer("max_depth", self.max_depth, 1, MAX_COUNT)
        _validate_size("min_samples_split", self.min_samples_split, 2)
        _validate_size("min_samples_leaf", self.min_samples_leaf, 1)
        if self.max_features is None or isinstance(self.max_features, str):
            validate_choice("max_features", self.max_features, ("auto", "sqrt", "log2", None))
        else:
            _validate_size("max_features", self.max_features, 1)
        validate_choice("bootstrap", self.bootstrap, (True, False))
        if self.max_samples is not None:
            _validate_size("max_samples", self.max_samples, 1, max_fraction=MAX_CELLS)
            if not self.bootstrap:
                raise InputError("`max_samples` requires `bootstrap=True`", "max_samples")
        validate_choice("class_weight", self.class_weight, (None, "balanced", "balanced_subsample"))
        validate_choice("splits", self.splits, ALL_SPLIT_RULES)
        validate_integer("random_state", self.random_state, 0, MAX_SEED)


def _is_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating)


def _validate_size(name: str, value: Any, minimum: int, max_fraction: float = 1) -> None:
    if _is_fraction(value):
        validate_number(name, value, 0, max_fraction, include_minimum=False)
    else:
        validate_integer(name, value, minimum, MAX_COUNT)


@dataclass(frozen=True, eq=False)
class RandomForest:
    ensemble: TreeEnsemble  # its raw output is the mean of the leaves' class proportions or values
    sampler: RowSampler
    seeds: Seeds  # [tree]
    row_count: int  # of the training matrix

    @property
    def trees(self) -> list[Tree]:
        return unpack_trees(self.ensemble.trees)

    def importances(self, features: int) -> Floats:
        """Return the mean over the trees of each feature's fraction of the impurity decrease."""
        weights, count = self.ensemble.weights, self.ensemble.feature_count
        return compute_mean_importances(self.trees, weights, features, count)

    def predict_out_of_bag(self, X: ArrayLike, threads: Threads | None = None) -> Floats:
        """Predict each row of the training matrix `X` by the trees whose samples omit it.

        A row that has no such tree gives NaN.
        """
        ensemble = self.ensemble
        X = convert_matrix(X, ensemble.feature_count)
        if len(X) != self.row_count:
            raise InputError(f"X must be the {self.row_count:,} training rows; got {len(X):,} rows")
        totals, tree_counts = np.zeros((len(X), len(ensemble.intercept))), np.zeros(len(X), int)
        for index, seed in enumerate(self.seeds):
            rows = np.flatnonzero(draw_row_counts(self.sampler, seed, len(X)) == 0)
            tree, values = ensemble.trees.get_range(index, index + 1), totals[rows]
            add_leaf_values(tree, ensemble.outputs[:1], np.ones(1), X[rows], values, threads)
            totals[rows] = values
            tree_counts[rows] += 1
        return totals / np.where(tree_counts, tree_counts, np.nan)[:, np.newaxis]


def fit_random_forest(
    features: BinnedFeatures | SortedFeatures,
    y: ArrayLike,
    parameters: ForestParameters,
    *,
    class_count: int,
    sample_weight: ArrayLike | None = None,
    train_mask: Bools | None = None,
    workers: Workers | None = None,
) -> RandomForest:
    """Fit a forest to the rows in `train_mask`, on threads of this process.

    `y` holds class indices below `class_count`, or numbers if that is 0. `features` comes from
    `bin_features` if `parameters.splits` is "histogram", and otherwise from `sort_features`.
    """
    validate_workers(workers)
    class_count = validate_integer("class_count", class_count, 0, MAX_CLASSES)
    criteria = CLASSIFICATION_CRITERIA if class_count else REGRESSION_CRITERIA
    criterion = validate_choice("criterion", parameters.criterion or criteria[0], criteria)
    criterion = CRITERION_SYNONYMS.get(criterion, criterion)
    if criterion in ("absolute_error", "poisson") and parameters.splits != "histogram":
        raise InputError(f"`criterion={criterion}` requires `splits=histogram`", "criterion")
    if isinstance(features, BinnedFeatures) != (parameters.splits == "histogram"):
        raise InputError(f"`splits={parameters.splits}` cannot use {type(features).__name__}")
    row_count = features.bins.shape[1]
    column_count = (
        features.column_count if isinstance(features, BinnedFeatures) else len(features.bins)
    )
    mask = validate_train_mask(train_mask, row_count)
    training = _prepare_rows(y, sample_weight, mask, parameters, class_count)
    targets = training.targets[training.sampler.rows]
    if criterion == "poisson" and not targets.min() >= 0 < targets.max():
        raise InputError("`criterion=poisson` requires y ≥ 0 with a positive sum", "criterion")
    settings = _resolve_settings(parameters, class_count, int(mask.sum()), column_count)

    create_grower = partial(
        _create_grower, features, training, criterion, parameters.splits, settings
    )
    seeds = generate_tree_seeds(parameters.n_estimators, (parameters.random_state,))
    threads = workers if isinstance(workers, Threads) else Threads()
    ensemble = TreeEnsemble(
        trees=_grow_trees(create_grower, seeds, row_count, threads),
        outputs=np.full(len(seeds), CLASS_OUTPUT if class_count else 0),
        weights=np.full(len(seeds), 1 / len(seeds)),
        intercept=np.zeros(max(class_count, 1)),
        feature_count=column_count,
    )
    return RandomForest(ensemble, training.sampler, seeds, row_count)


def _prepare_rows(
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    mask: Bools,
    parameters: ForestParameters,
    class_count: int,
) -> TrainingRows:
    targets = np.require(validate_targets(y, len(mask)), requirements=("C", "W"))
    validate_magnitude("y", targets)
    if class_count and not np.array_equal(targets, targets.round().clip(0, class_count - 1)):
        raise InputError(f"y must hold class indices from 0 to {class_count - 1}")
    user_weights = validate_sample_weight(sample_weight, len(mask))
    weights = select_train_rows(mask, user_weights, len(mask)).astype(np.float64)
    if user_weights is not None:
        weights *= user_weights
    if parameters.class_weight and not class_count:
        raise InputError("`class_weight` does not apply to regression", "class_weight")
    if parameters.class_weight == "balanced" or (
        parameters.class_weight and not parameters.bootstrap
    ):
        weights = _balance_weights(targets, weights)

    rows = np.flatnonzero(weights).astype(np.uint32)
    draw_count = _resolve_draw_count(parameters, int(mask.sum()), weights.sum())
    weights = np.maximum(weights / weights.max(), MIN_RELATIVE_WEIGHT)
    sampler = create_row_sampler(rows, weights[rows], draw_count)
    return TrainingRows(sampler, targets, np.empty(0) if parameters.bootstrap else weights)


def _balance_weights(targets: Floats, weights: Floats | Indices) -> Floats:
    labels = targets.astype(np.intp)
    return np.asarray(weights * compute_balanced_class_weights(labels, weights)[labels])


def _resolve_draw_count(parameters: ForestParameters, row_count: int, total_weight: float) -> int:
    size = parameters.max_samples
    if size is None:
        return row_count if parameters.bootstrap else 0
    count = max(1, int(size * total_weight)) if _is_fraction(size) else int(size)
    if count > MAX_CELLS:
        message = f"`max_samples={size}` draws {count:.3g} rows; the limit is {MAX_CELLS:,}"
        raise InputError(message, "max_samples")
    return count


def _resolve_settings(
    parameters: ForestParameters, class_count: int, row_count: int, column_count: int
) -> TreeSettings:
    min_split, min_leaf = (
        math.ceil(size * row_count) if _is_fraction(size) else int(size)
        for size in (parameters.min_samples_split, parameters.min_samples_leaf)
    )
    size = parameters.max_features
    if size is None or isinstance(size, str):
        sizes = {None: column_count, "sqrt": column_count**0.5, "log2": math.log2(column_count)}
        size = (sizes | {"auto": sizes["sqrt" if class_count else None]})[size]
    elif _is_fraction(size):
        size *= column_count
    return TreeSettings(
        class_count=class_count,
        max_features=validate_integer("max_features", max(1, int(size)), 1, column_count),
        max_depth=int(parameters.max_depth or MAX_COUNT),
        min_samples_split=max(min_split, 2 * min_leaf),
        min_samples_leaf=min_leaf,
        balance_classes=parameters.class_weight == "balanced_subsample"
        and bool(parameters.bootstrap),
    )


def _create_grower(
    features: BinnedFeatures | SortedFeatures,
    training: TrainingRows,
    criterion: str,
    splits: str,
    settings: TreeSettings,
    batch_size: int,
) -> BatchGrower:
    if isinstance(features, BinnedFeatures):
        return ForestGrower(features, training, criterion, settings, batch_size).grow
    return partial(_grow_threshold_batch, features, training, criterion, splits, settings)


def _grow_threshold_batch(
    features: SortedFeatures,
    training: TrainingRows,
    criterion: str,
    splits: str,
    settings: TreeSettings,
    seeds: Seeds,
) -> PackedTrees:
    sampler, targets, weights = training
    samples = [draw_row_counts(sampler, seed, len(targets)) for seed in seeds]
    options: dict[str, Any] = settings._asdict() | {"criterion": criterion, "splits": splits}
    del options["balance_classes"]
    grow: Callable[..., PackedTrees] = partial(grow_threshold_trees, features, targets, **options)
    feature_seeds = ~seeds  # `seeds` would repeat the draws of the rows
    if not settings.balance_classes and max(map(np.max, samples)) <= MAX_BYTE_COUNT:
        return grow(samples, weights if len(weights) else None, feature_seeds)
    parts = []
    for index, counts in enumerate(samples):  # each tree needs its own weights
        tree_weights = _balance_weights(targets, counts) if settings.balance_classes else counts
        byte_counts = np.minimum(counts, MAX_BYTE_COUNT)
        tree_weights = tree_weights / np.maximum(byte_counts, 1)
        parts.append(grow([byte_counts], tree_weights, feature_seeds[index : index + 1]))
    return concatenate_trees(parts)


def _grow_trees(
    create_grower: Callable[[int], BatchGrower], seeds: Seeds, row_count: int, threads: Threads
) -> PackedTrees:
    thread_count = min(threads.count, len(seeds))
    batches_per_thread = math.ceil(len(seeds) * row_count / (thread_count * ROWS_PER_TASK))
    batch_size = math.ceil(len(seeds) / (thread_count * batches_per_thread))
    require_memory(
        thread_count * row_count * GROWER_BYTES_PER_ROW,
        f"growing trees on {format_count(thread_count, 'thread')}",
        "lower `n_jobs`" if thread_count > 1 else "use fewer rows",
        "n_jobs",
    )
    collector, local = TreeCollector(len(seeds)), threading.local()

    def grow_batch(_: None, start: int) -> None:
        if not hasattr(local, "grow"):
            local.grow = create_grower(batch_size)
        collector.append(start, local.grow(seeds[start : start + batch_size]))

    starts = range(0, len(seeds), batch_size)
    if thread_count == 1:
        for start in starts:
            grow_batch(None, start)
    else:
        for _ in threads.completed(grow_batch, None, starts):
            pass
    return collector.finish()
