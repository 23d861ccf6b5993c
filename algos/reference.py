"""scikit-learn's AdaBoost and random forest, as model specifications for cross-validation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.tree import DecisionTreeClassifier

from algos.arrays import Floats, Ints
from algos.evaluation.cross_validation import PredictionCallback
from algos.evaluation.folds import Fold
from algos.runtime.cancellation import raise_if_cancelled

# A forest is grown in batches of about this many cells, with a cancellation check between them.
CELLS_PER_BATCH = 1_000_000
FEATURE_THRESHOLD = np.float32(1e-7)  # scikit-learn's trees never split between closer values
MIN_UNRESOLVED_FRACTION = 0.05


class ReferenceFitError(Exception):
    """scikit-learn rejected the data, as it does if the first tree is no better than chance."""


def find_unresolved_features(X: Floats) -> list[int]:
    """Return the features with a long run of distinct values that scikit-learn treats as equal."""
    features = []
    for feature, column in enumerate(X.T):
        raise_if_cancelled()
        values = np.unique(column[~np.isnan(column)]).astype(np.float32)
        run_starts = np.flatnonzero(values[1:] > values[:-1] + FEATURE_THRESHOLD) + 1
        max_run_length = np.diff(run_starts, prepend=0, append=len(values)).max()
        if max_run_length > max(1, MIN_UNRESOLVED_FRACTION * len(values)):
            features.append(feature)
    return features


@contextmanager
def _convert_sklearn_errors() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # it warns before it rejects values that overflow float32
            yield
    except ValueError as error:
        raise ReferenceFitError(str(error)) from error


class _CancellableTree(DecisionTreeClassifier):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
        raise_if_cancelled()
        return super().fit(X, y, sample_weight, check_input)


@dataclass(frozen=True, eq=False)
class ReferenceAdaBoostSpec:
    """`AdaBoostClassifier`. Its stages are increasing values of B, the tree count."""

    X: Floats
    stages: Sequence[int]
    depth: int = 2

    def get_task_slices(self) -> list[slice]:
        return [slice(None)]  # one fit gives every stage

    def fit_predict(
        self, y: Ints, fold: Fold, stages: Sequence[int], callback: PredictionCallback
    ) -> None:
        X, tree = self.X, _CancellableTree(criterion="entropy", max_depth=self.depth)
        model = AdaBoostClassifier(tree, n_estimators=stages[-1], random_state=0)
        with _convert_sklearn_errors():
            if np.isnan(X).any():  # AdaBoostClassifier rejects missing values
                imputer = SimpleImputer(strategy="median", keep_empty_features=True)
                X = imputer.fit(X[fold.train_mask]).transform(X)
            model.fit(X[fold.train_mask], y[fold.train_mask])

        tree_count = len(model.estimators_)  # below `stages[-1]` if the fit stopped early
        scored_counts = {min(stage, tree_count) for stage in stages}
        staged_predictions = model.staged_predict(X)
        for count in range(1, tree_count + 1):
            raise_if_cancelled()
            with _convert_sklearn_errors():
                predictions = next(staged_predictions)
            if count in scored_counts:
                callback(predictions[np.newaxis])


@dataclass(frozen=True, eq=False)
class ReferenceForestSpec:
    """`RandomForestClassifier`. Its stages are values of M, the features drawn at a node."""

    X: Floats
    stages: Sequence[int]
    trees: int = 100
    depth: int = 2
    seed: int = 0

    def get_task_slices(self) -> list[slice]:
        return [slice(index, index + 1) for index in range(len(self.stages))]

    def fit_predict(
        self, y: Ints, fold: Fold, stages: Sequence[int], callback: PredictionCallback
    ) -> None:
        (M,) = stages
        X_train, y_train = self.X[fold.train_mask], y[fold.train_mask]
        model = RandomForestClassifier(
            criterion="entropy",
            max_depth=self.depth,
            max_features=M,
            random_state=self.seed,
            warm_start=True,
        )
        batch_size = max(1, CELLS_PER_BATCH // (len(X_train) * M))
        with _convert_sklearn_errors():
            for start in range(0, self.trees, batch_size):
                raise_if_cancelled()
                model.set_params(n_estimators=min(start + batch_size, self.trees))
                model.fit(X_train, y_train)
            predictions = model.predict(self.X)
        callback(predictions[np.newaxis])
