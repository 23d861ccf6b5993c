"""Fitting any candidate to a subset of the rows, as a `Predictor` of the same matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from algos.adaboost import AdaBoostOptions, train_adaboost
from algos.arrays import Bools, Floats, Ints
from algos.bagging import ForestParameters, fit_random_forest
from algos.comparison.candidates import BOOSTING, FOREST, AdaBoostParameters, Candidate
from algos.errors import InputError
from algos.evaluation.scoring import Targets
from algos.gradient_boosting import BoostingParameters, fit_gradient_boosting
from algos.limits import MAX_CELLS
from algos.models import TreeEnsemble
from algos.table_model import IDENTITY, LOGIT, Predictor
from algos.tables.roles import MAX_CATEGORIES
from algos.trees import SortedFeatures, Tree
from algos.trees.binning import NUMERIC, BinnedFeatures, bin_features
from algos.trees.nodes import CATEGORY_SET, LEAF, allocate_trees
from algos.trees.sorting import prepare_features
from algos.workers import Threads, Workers

# The log-odds of AdaBoost's only vote, if its tree is perfect or is no better than chance.
PERFECT_LOG_ODDS, CHANCE_LOG_ODDS = 40.0, 1e-6


@dataclass(frozen=True, eq=False)
class OneHotFeatures:
    features: SortedFeatures
    columns: Ints  # [feature]: its column of X
    categories: Ints  # [feature]: the code that it indicates, or NUMERIC


@dataclass(frozen=True, eq=False)
class Trainer:
    """The training rows in each form that a candidate needs. No form depends on the target."""

    column_count: int
    targets: Targets
    groups: Ints | None
    times: Floats | None
    binned: dict[int, BinnedFeatures]  # by `max_bins`
    one_hot: dict[str, OneHotFeatures]  # by `splits`

    def fit(
        self, candidate: Candidate, train_mask: Bools, threads: Threads | None = None
    ) -> Predictor:
        """Fit to the rows in `train_mask`, without reading the target of any other row."""
        class_count, weights = self.targets.class_count, self.targets.weights * train_mask
        if not weights.any():
            raise InputError("every training row of a fold has the weight 0", "weight")
        # n rows cannot show that a probability is far below 1/n.
        min_probability = 1 / (class_count * np.count_nonzero(weights)) if class_count else 0
        if candidate.class_weight:
            totals = np.bincount(self.targets.y, weights)
            weights /= np.where(totals > 0, totals, 1)[self.targets.y]
        try:
            ensemble, link = self._fit_ensemble(candidate, weights, threads or Threads(1))
        except InputError as error:
            raise InputError(f"{candidate.name}: {error}", "set") from None
        return Predictor(ensemble, link if class_count else IDENTITY, float(min_probability))

    def _fit_ensemble(
        self, candidate: Candidate, weights: Floats, threads: Threads
    ) -> tuple[TreeEnsemble, str]:
        y, class_count, mask = self.targets.y, self.targets.class_count, weights > 0
        sample_weight = weights if np.ptp(weights[mask]) else None
        match parameters := candidate.parameters:
            case AdaBoostParameters():
                return self._fit_adaboost(parameters, mask, sample_weight), LOGIT
            case ForestParameters():
                forest = fit_random_forest(
                    self.binned[candidate.max_bins],
                    y,
                    parameters,
                    class_count=class_count,
                    sample_weight=sample_weight,
                    train_mask=mask,
                    workers=threads,
                )
                return forest.ensemble, IDENTITY
            case BoostingParameters():
                boosting = fit_gradient_boosting(
                    self.binned[candidate.max_bins],
                    y,
                    parameters,
                    class_count=class_count,
                    sample_weight=sample_weight,
                    train_mask=mask,
                    groups=self.groups,
                    times=self.times,
                    threads=threads,
                )
                return boosting.ensemble, LOGIT
        sums = np.bincount(y, weights, class_count) if class_count else np.array([y @ weights])
        no_trees = allocate_trees(0, 0), np.empty(0, np.int64), np.empty(0)
        return TreeEnsemble(*no_trees, sums / weights.sum(), self.column_count), IDENTITY

    def _fit_adaboost(
        self, parameters: AdaBoostParameters, mask: Bools, sample_weight: Floats | None
    ) -> TreeEnsemble:
        """Return an ensemble whose output is 2·Σα·vote, the log-odds that minimise its loss."""
        one_hot = self.one_hot[parameters.splits]
        options = AdaBoostOptions(
            learning_rate=parameters.learning_rate,
            sample_weight=sample_weight,
            missing_to_heavier=True,
        )
        settings = [parameters.n_estimators], parameters.max_depth, parameters.splits
        model = train_adaboost(one_hot.features, self.targets.y, mask, *settings, options=options)
        trees = [_convert_one_hot_splits(tree, one_hot) for tree in model.trees]
        ensemble = replace(
            model,
            trees=trees,
            class_count=self.targets.class_count,
            feature_count=self.column_count,
        ).tree_ensemble
        scale = {np.inf: PERFECT_LOG_ODDS, 0: CHANCE_LOG_ODDS}.get(model.alphas[-1], 2)
        return replace(ensemble, weights=scale * ensemble.weights)


def create_trainer(
    X: Floats,
    category_counts: Sequence[int],
    targets: Targets,
    candidates: Sequence[Candidate],
    groups: Ints | None = None,
    times: Floats | None = None,
    workers: Workers | None = None,
) -> Trainer:
    bin_counts = {c.max_bins for c in candidates if c.model in (FOREST, BOOSTING)}
    rules = {
        c.parameters.splits for c in candidates if isinstance(c.parameters, AdaBoostParameters)
    }
    binned = {count: bin_features(X, category_counts, count, workers) for count in bin_counts}
    one_hot = {splits: _encode_one_hot(X, category_counts, splits, workers) for splits in rules}
    return Trainer(X.shape[1], targets, groups, times, binned, one_hot)


def _encode_one_hot(
    X: Floats, category_counts: Sequence[int], splits: str, workers: Workers | None
) -> OneHotFeatures:
    """Give a feature to each of a column's most frequent categories, within MAX_CELLS in all."""
    counts = np.array(category_counts)
    max_width = MAX_CATEGORIES
    while max_width > 1 and counts.clip(1, max_width).sum() * len(X) > MAX_CELLS:
        max_width -= 1
    codes = []
    for values, count in zip(X.T, counts, strict=True):
        if count:
            frequencies = np.bincount(values[values >= 0].astype(np.intp), minlength=count)
            codes.append(np.sort(np.argsort(-frequencies, kind="stable")[:max_width]))
        else:
            codes.append(np.array([NUMERIC]))
    columns, categories = np.repeat(np.arange(len(codes)), [*map(len, codes)]), np.concat(codes)
    if counts.any():
        X = X.take(columns, axis=1)
        np.copyto(X, np.equal(X, categories), where=(categories != NUMERIC) & ~np.isnan(X))
    return OneHotFeatures(prepare_features(X, splits, workers), columns, categories)


def _convert_one_hot_splits(tree: Tree, one_hot: OneHotFeatures) -> Tree:
    """Return the equivalent tree of category codes. An unseen category is in no indicator."""
    nodes = tree.nodes.copy()
    splits = np.flatnonzero(nodes["feature"] != LEAF)
    features = nodes["feature"][splits]
    nodes["feature"][splits] = one_hot.columns[features]
    categories = one_hot.categories[features]
    # A threshold of 1 or more on an indicator separates only the missing values.
    nodes["threshold"][splits[(categories != NUMERIC) & (nodes["threshold"][splits] >= 1)]] = np.inf
    is_categorical = (categories != NUMERIC) & (nodes["threshold"][splits] < 1)
    category_sets = np.zeros(np.count_nonzero(is_categorical), CATEGORY_SET)
    category_sets["first_category"] = categories[is_categorical]
    category_sets["right_bins"][:, 0] = 0b10  # bin 1, which is `first_category`
    nodes["is_categorical"][splits[is_categorical]] = True
    nodes["category_set"][splits[is_categorical]] = np.arange(len(category_sets))
    return Tree(nodes, category_sets)
