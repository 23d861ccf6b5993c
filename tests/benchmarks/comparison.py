"""Time `compare` and `predict`, and measure the comparison's statistics by simulation.

python -m tests.benchmarks.comparison DIRECTORY [compare] [predict] [statistics] [--runs N]

DIRECTORY holds titanic_train.csv and adult_train.csv. Times are the best of two, after compilation.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
lazy import lightgbm
lazy import pandas as pd
lazy from sklearn import ensemble, inspection, metrics, tree
lazy from sklearn.dummy import DummyClassifier

from algos.comparison.data import load_comparison_data
from algos.comparison.inspection import MIN_PERMUTATION_COUNT
from algos.comparison.runner import INSPECTED_ROW_COUNT
from algos.gradient_boosting import BoostingParameters
from algos.gradient_boosting.training import _make_validation_masks
from algos.persistence import load_model, serialize_model
from algos.tables import Source
from algos.workers import Threads
from tests.benchmarks.synthetic import make_table
from tests.support.comparisons import (
    fit_model,
    make_coin_flip_columns,
    make_mixed_columns,
    run_comparison,
    write_columns,
)
from tui import cli
from tui.question import Context
from tui.questions import COMPARE
from tui.runs import QuestionRun

TARGETS = {"titanic_train.csv": "Survived", "adult_train.csv": "income"}
MANY_FORESTS = ["forest.n_estimators=3", "forest.max_depth=1,3,None", "forest.random_state=0,1,2,3"]
EQUAL_FORESTS = ["forest.n_estimators=3", "forest.random_state=0,1"]


def measure_best_time(function, count=2):
    times = []
    for _ in range(count):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run_question(source):
    run = QuestionRun(COMPARE, COMPARE.load().parameters(), Context(source))
    list(run.run())
    return run


def fit_lightgbm(X, y, categorical, thread_count):
    """Stop early on the same validation sets as stumpwork does, and then fit all rows."""
    parameters = BoostingParameters()
    settings = parameters.resolve_settings(*X.shape)
    options = {
        "objective": "binary",
        "learning_rate": settings.learning_rate,
        "num_leaves": settings.max_leaves,
        "min_data_in_leaf": settings.min_samples_leaf,
        "lambda_l2": settings.l2,
        "feature_fraction_bynode": settings.max_features / X.shape[1],
        "bagging_fraction": settings.subsample,
        "bagging_freq": 1,
        "num_threads": thread_count,
        "verbose": -1,
    }
    fraction = parameters.get_validation_fraction(len(y))
    masks = _make_validation_masks(np.ones(len(y), bool), fraction, y, None, None, 0)
    create_dataset = partial(lightgbm.Dataset, X, y, categorical_feature=categorical)
    history = lightgbm.cv(
        options,
        create_dataset(),
        settings.max_rounds,
        folds=[(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks],
        callbacks=[lightgbm.early_stopping(parameters.n_iter_no_change, verbose=False)],
    )
    round_count = len(history["valid binary_logloss-mean"])
    return lightgbm.train(options, create_dataset(), round_count)


def run_peer_comparison(data):
    """Return each model's log loss on the same folds, after the best's permutation importance."""
    X, y, counts, n_jobs = (
        data.dataset.X,
        data.targets.y,
        data.dataset.category_counts,
        Threads().count,
    )
    categorical = np.flatnonzero(counts).tolist()
    # scikit-learn's AdaBoost takes neither categories nor missing values.
    one_hot = np.nan_to_num(
        np.hstack([X[:, [j]] == np.arange(n) if n else X[:, [j]] for j, n in enumerate(counts)])
    )
    models = {
        "baseline": (DummyClassifier(), X),
        "adaboost": (
            ensemble.AdaBoostClassifier(
                tree.DecisionTreeClassifier(max_depth=2, criterion="entropy")
            ),
            one_hot,
        ),
        "forest": (ensemble.RandomForestClassifier(n_jobs=n_jobs, random_state=0), X),
    }
    losses, boosters = {}, []
    for _, train, test in map(data.plan.make_fold, range(5)):
        boosters.append((fit_lightgbm(X[train], y[train], categorical, n_jobs), test))
        probabilities = {"gradient-boosting": boosters[-1][0].predict(X[test], num_threads=n_jobs)}
        for name, (model, matrix) in models.items():
            probabilities[name] = model.fit(matrix[train], y[train]).predict_proba(matrix[test])[
                :, 1
            ]
        for name, p in probabilities.items():
            losses.setdefault(name, []).append(metrics.log_loss(y[test], p))
            metrics.balanced_accuracy_score(y[test], p > 0.5)
            metrics.roc_auc_score(y[test], p)
            metrics.average_precision_score(y[test], p)
    inspected = boosters[-1:] if len(y) > 5 * INSPECTED_ROW_COUNT else boosters
    for booster, test in inspected:
        inspection.permutation_importance(
            models["baseline"][0],
            X[test[:INSPECTED_ROW_COUNT]],
            y[test[:INSPECTED_ROW_COUNT]],
            scoring=lambda _, X, y, b=booster: (
                -metrics.log_loss(y, b.predict(X, num_threads=n_jobs))
            ),
            n_repeats=-(-MIN_PERMUTATION_COUNT // len(inspected)),
        )
    return {name: np.mean(values) for name, values in losses.items()}


def benchmark_compare(directory):
    print(
        "Seconds: the whole command; the question in process; scikit-learn and LightGBM in process"
    )
    _ = (
        lightgbm.train,
        ensemble.AdaBoostClassifier,
        inspection.permutation_importance,
    )  # import them
    for name, target in TARGETS.items():
        source = Source(directory / name, target)
        command = [sys.executable, "-m", "tui", "compare", source.path, "--target", target]
        (scores,) = (r for r in run_question(source).results.values() if r.name == "scores")
        process_time = measure_best_time(
            partial(subprocess.run, command, capture_output=True, check=True)
        )
        own_time = measure_best_time(partial(run_question, source))
        start = time.perf_counter()
        losses = run_peer_comparison(load_comparison_data(source))
        peer_time = time.perf_counter() - start
        ratio = peer_time / own_time
        print(f"{name}: {process_time:.2f}; {own_time:.2f}; {peer_time:.2f} ({ratio:.1f}×)")
        print(
            "  log loss, own and peer:",
            *(f"{m} {v:.3f} {losses[m]:.3f};" for m, v, *_ in scores.rows),
        )


def benchmark_predict(directory):
    X, y = make_table(50_000, 20, "normal", 2)
    frame = pd.DataFrame(X, columns=[f"x{index}" for index in range(20)]).round(4)
    frame.assign(y=y).to_csv(directory / "train.csv", index=False)
    header, _, body = frame.to_csv(index_label="id").partition("\n")
    path, model_path = directory / "million.csv", directory / "m.model"
    path.write_text(f"{header}\n{body * 20}")
    settings = ["gradient-boosting.max_iter=100", "gradient-boosting.early_stopping=false"]
    model_path.write_bytes(
        serialize_model(fit_model(directory / "train.csv", "gradient-boosting", settings))
    )
    read_time = measure_best_time(partial(load_model(model_path).schema.transform, path))
    print(f"1,000,000 × 20, 100 rounds: reading takes {read_time:.2f} s")
    for options in ([], ["--id", "id"]):
        arguments = ["predict", model_path, path, "-o", directory / "out.csv", "--force", *options]
        predict_time = measure_best_time(partial(cli.run, list(map(str, arguments))))
        print(
            "  predict", *options, f"takes {predict_time:.2f} s ({predict_time / read_time:.2f}×)"
        )


def simulate_run(directory, seed):
    """Return the measurements of one table of coin flips, and of one table with signal."""
    path = write_columns(directory / f"coins{seed}.csv", **make_coin_flip_columns(200, seed))
    options = {"metric": "error", "workers": Threads(1)}
    _, coins = run_comparison(path, ["baseline", "forest"], MANY_FORESTS, **options)
    path = write_columns(directory / f"signal{seed}.csv", **make_mixed_columns(200, seed))
    comparison, signal = run_comparison(path, ["forest"], EQUAL_FORESTS, **options)
    X = comparison.data.dataset.schema.transform(directory / "population.csv").X
    actual = make_mixed_columns(5000, 10**6)["y"] == "yes"
    true_error = np.mean(comparison.fit_all_rows(signal.best).predict(X).argmax(axis=1) != actual)
    coin_low, coin_high = coins.expected.compute_interval("error")
    low, high = signal.expected.compute_interval("error")
    return {
        "coin flips, 13 candidates: the best row's error": coins.samples[coins.best].get_mean(
            "error"
        ),
        "coin flips: the expected error": coins.expected.get_mean("error"),
        "coin flips: the interval covers 0.5": coin_low <= 0.5 <= coin_high,
        "coin flips: the model is said to beat the baseline": coins.beats_baseline("error"),
        "signal: the interval covers the refitted model's error": low <= true_error <= high,
        "signal: p < 0.05 between equal models": signal.samples[0].compute_p_value(
            signal.samples[1], "error"
        )
        < 0.05,
    }


def benchmark_statistics(directory, run_count):
    write_columns(directory / "population.csv", **make_mixed_columns(5000, 10**6))
    with ProcessPoolExecutor(Threads().count) as pool:
        runs = list(pool.map(partial(simulate_run, directory), range(run_count)))
    print(f"Means and standard errors over {run_count} tables of 200 rows")
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"  {name}: {np.mean(values):.3f} ± {np.std(values) / np.sqrt(run_count):.3f}")


def main():
    parts = ["compare", "predict", "statistics"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--runs", type=int, default=150, help="simulated tables")
    arguments = parser.parse_args()
    print(f"{os.process_cpu_count()} CPUs")
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmarks = {
            "compare": partial(benchmark_compare, arguments.directory),
            "predict": partial(benchmark_predict, Path(temporary_directory)),
            "statistics": partial(benchmark_statistics, Path(temporary_directory), arguments.runs),
        }
        for part in arguments.parts or parts:
            benchmarks[part]()


if __name__ == "__main__":
    main()
