"""Public tables for the accuracy benchmarks: CSV files in a directory, and scikit-learn's own."""

from typing import NamedTuple

import numpy as np
from sklearn import datasets

from algos.tables import Source, load_dataset

# File name: (target, task). A directory may hold any of them.
FILES = {
    "adult_train.csv": ("income", "classification"),
    "mammography.csv": ("calcification", "classification"),
    "phoneme.csv": ("oral", "classification"),
    "german.csv": ("risk", "classification"),
    "titanic_train.csv": ("Survived", "classification"),
    "abalone.csv": ("rings", "regression"),
    "wine_white.csv": ("quality", "regression"),
    "california.csv": ("median_house_value", "regression"),
    "indoor_movement.csv": ("changed_room", "classification"),
    "pollution.csv": ("pm2.5", "regression"),
    "min_temps.csv": ("Temp", "regression"),
    "sonar.csv": (None, "classification"),
    "ionosphere.csv": (None, "classification"),
    "pima.csv": (None, "classification"),
    "penguins.csv": ("species", "classification"),
    "winequality-red.csv": ("quality", "classification"),
    "breast-cancer-wisconsin.data": (None, "classification"),
}
BUNDLED = ("breast_cancer", "diabetes", "digits", "wine", "iris")


class PublicTable(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray
    class_count: int  # 0 for a regression
    category_counts: tuple[int, ...] = ()


def iter_public_tables(directories):
    for name, (target, task) in FILES.items():
        for path in (directory / name for directory in directories):
            if path.exists():
                yield _load_table(path.stem, Source(path, target, task=task))
    yield _load_table("boston", Source(task="regression"))
    for name in BUNDLED:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield PublicTable(name, X, y, 0 if name == "diabetes" else int(y.max()) + 1)


def _load_table(name, source):
    dataset = load_dataset(source, native_categories=True)
    y = dataset.target if source.task == "regression" else dataset.problems[0].y
    class_count = 0 if source.task == "regression" else int(y.max()) + 1
    return PublicTable(name, dataset.X, y, class_count, dataset.category_counts)
