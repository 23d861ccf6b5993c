"""Small tables and finished comparisons, for the tests and the benchmark of `compare`."""

import csv

import numpy as np

from algos.comparison.candidates import create_candidates
from algos.comparison.data import load_comparison_data
from algos.comparison.runner import Comparison
from algos.comparison.selection import fit_selected_model, select_model
from algos.tables import Source


def write_columns(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
    return path


def read_columns(text):
    header, *rows = csv.reader(text.splitlines(keepends=True))
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def make_mixed_columns(row_count=300, seed=0, labels=("no", "yes")):
    """Return a table whose target `y` depends on `size` and `color`. No `labels`: a regression."""
    rng = np.random.default_rng(seed)
    size, color = (
        rng.normal(size=row_count).round(3),
        rng.choice(["red", "green", "blue"], row_count),
    )
    y = (2 * size + 2.0 * (color == "red") + rng.normal(size=row_count)).round(3)
    if labels:
        cuts = np.quantile(y, np.linspace(0, 1, len(labels) + 1)[1:-1])
        y = np.array(list(labels))[np.searchsorted(cuts, y)]
    return {
        "size": np.where(rng.random(row_count) < 0.05, "", size.astype(str)),
        "color": np.where(rng.random(row_count) < 0.05, "", color),
        "noise": rng.random(row_count).round(6),
        "y": y,
    }


def make_coin_flip_columns(row_count, seed):
    rng = np.random.default_rng(seed)
    features = {f"x{index}": rng.normal(size=row_count).round(5) for index in range(5)}
    return features | {"y": rng.integers(2, size=row_count)}


def run_comparison(
    source, models=None, settings=(), *, metric=None, class_weight=None, workers=None, **options
):
    """Return the finished comparison and its selection. `source` may be a path."""
    data = load_comparison_data(source if isinstance(source, Source) else Source(source), **options)
    candidates = create_candidates(
        models, settings, is_regression=not data.classes.names, class_weight=class_weight
    )
    comparison = Comparison(data, candidates, metric, workers)
    list(comparison.iter_fits())
    steps = select_model(comparison)
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return comparison, stop.value


def fit_model(source, model, settings=()):
    return fit_selected_model(*run_comparison(source, [model], settings, folds=2))
