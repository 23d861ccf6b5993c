"""Driving a class with `fit` and `predict` like one of the sheet's functions."""

import inspect
import re
from typing import Any

lazy import numpy as np

TREE_COUNT_NAME = re.compile(r"[BT]|.*(estimator|round|tree|iter|learner|classifier|clf|stump)s?")
FEATURE_COUNT_NAME = re.compile(r"[Mm]|mtry|.*(feature|attribute).*")
FOREST_NAME = re.compile(r"forest|^(my)?rf", re.IGNORECASE)


class EstimatorAdapter:
    """Chooses the constructor's arguments by their names."""

    def __init__(self, estimator_type: Any) -> None:
        self._type = estimator_type
        parameters = {
            name: parameter
            for name, parameter in inspect.signature(estimator_type).parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }
        self._arguments = {
            name: 2
            for name, parameter in parameters.items()
            if "depth" in name and parameter.default in (None, parameter.empty)
        }
        names = [name for name in parameters if "depth" not in name]
        # `base_estimator` and `weak_learner` are models, not counts.
        tree_counts = [
            name
            for name in names
            if TREE_COUNT_NAME.fullmatch(name) and not re.match("base|weak|estimator$", name)
        ]
        feature_counts = [name for name in names if FEATURE_COUNT_NAME.fullmatch(name)]
        class_name = estimator_type.__name__
        self.is_forest = "boost" not in class_name.lower() and bool(
            FOREST_NAME.search(class_name) or (feature_counts and tree_counts)
        )
        if self.is_forest:
            self._arguments |= dict.fromkeys(tree_counts[:1], 100)
        candidates = (feature_counts if self.is_forest else tree_counts) or names
        if not candidates:
            raise TypeError(f"{class_name}() has no parameter for the number of rounds or features")
        self._size_name = candidates[0]

    def predict(self, X: Any, labels: Any, queries: Any, size: int, negative_label: int) -> Any:
        """Fit to the Boolean `labels`, and return whether each query is predicted as positive."""
        model = self._type(**self._arguments | {self._size_name: size})
        model.fit(np.array(X), np.where(labels, 1, negative_label))
        return np.ravel(model.predict(np.array(queries))) > 0

    def cross_validate(self, filename: str, size: int, k: int, negative_label: int) -> list[float]:
        """Return the mean train and test errors of Boston50, then those of Boston75."""
        table = np.loadtxt(filename, delimiter=",", skiprows=1)
        X, folds = table[:, :-1], np.arange(len(table)) % k
        means = []
        for percent in (50, 75):
            labels = table[:, -1] > np.percentile(table[:, -1], percent)
            errors = []
            for train in (folds != fold for fold in range(k)):
                wrong = self.predict(X[train], labels[train], X, size, negative_label) != labels
                errors.append([wrong[train].mean(), wrong[~train].mean()])
            means += np.mean(errors, axis=0).tolist()
        return means
