"""Time the estimators, the other algorithms and whole commands, with a peer where there is one.

python -m tests.benchmarks.breadth [estimators] [algorithms] [commands]
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import scipy.signal
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from algos import estimators
from algos.blending import Oracle, query_all
from algos.convolution import ConvolutionMatrix, convolve, vec
from algos.evaluation.metrics import compute_rmse
from tests.benchmarks.synthetic import make_regression_target, make_table
from tui.questions import QUESTIONS


def measure_best_time(run, budget=2):
    times = []
    while sum(times) < budget and len(times) < 20:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return f"{min(times):.3g}"


def benchmark_estimators():
    print("| Fit, then predict | Rows | stumpwork | LightGBM | scikit-learn |\n" + "|---" * 5 + "|")
    light = {"max_depth": 2, "num_leaves": 4, "n_jobs": 1, "verbose": -1}
    bagging = {"boosting_type": "rf", "subsample": 0.632, "subsample_freq": 1}
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=2)
    contests = [
        (
            estimators.AdaBoostClassifier(),
            lightgbm.LGBMClassifier(n_estimators=50, **light),
            ensemble.AdaBoostClassifier(stump),
        ),
        (
            estimators.RandomForestClassifier(criterion="entropy", max_depth=2),
            lightgbm.LGBMClassifier(feature_fraction_bynode=0.2, **bagging, **light),
            ensemble.RandomForestClassifier(criterion="entropy", max_depth=2),
        ),
        (
            estimators.GradientCombinationRegressor(),
            lightgbm.LGBMRegressor(**light),
            ensemble.GradientBoostingRegressor(max_depth=2),
        ),
        (
            estimators.GradientCombinationClassifier(),
            lightgbm.LGBMClassifier(**light),
            ensemble.GradientBoostingClassifier(max_depth=2),
        ),
    ]
    for models in contests:
        name = type(models[0]).__name__
        for rows in (500, 100_000):
            X, y = make_table(rows)
            y = make_regression_target(X) if "Regressor" in name else y
            models[0].fit(X[:99], y[:99]).predict(X[:99])
            times = [measure_best_time(partial(fit_and_predict, model, X, y)) for model in models]
            print(f"| {name} | {rows:,} | {' | '.join(times)} |", flush=True)


def fit_and_predict(model, X, y):
    return model.fit(X, y).predict(X)


def benchmark_algorithms():
    rng = np.random.default_rng(0)
    X, K = rng.random((512, 512)), rng.random((3, 3))
    y, H = make_predictions()
    contests = {
        "Convolution, 512×512 by 3×3 (`scipy.signal.correlate2d`)": (
            lambda: convolve(X, K),
            lambda: scipy.signal.correlate2d(X, K, "valid"),
        ),
        "The same as A·vec(X), building A included": (
            lambda: ConvolutionMatrix(K, X.shape) @ vec(X),
            lambda: scipy.signal.correlate2d(X, K, "valid"),
        ),
        "Blend of 200 models on 10,000 rows (`numpy.linalg.lstsq`, given y)": (
            lambda: query_all(Oracle(y), H).blend(),
            lambda: np.linalg.lstsq(H, y),
        ),
    }
    print("| Task (peer) | stumpwork | Peer |\n|---|---|---|")
    for name, runs in contests.items():
        print(f"| {name} | {' | '.join(map(measure_best_time, runs))} |", flush=True)


def benchmark_commands():
    print("| `stumpwork …` | Defaults | 10,000 × 20 | 100,000 × 20 |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        # An installed package has its bytecode, whatever this checkout has.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path(directory, "bytecode")))
        files = [str(write_table(Path(directory), rows)) for rows in (10_000, 100_000)]
        report = ["report", "-o", str(Path(directory, "report.pdf")), "--force"]
        run_stumpwork(*report)
        lines = [([entry.name], entry.load().reads_table) for entry in QUESTIONS]
        lines += [(["forest", "-M", "4"], True), (["convolution", "-X", "512x512"], False)]
        blend = ["blend", *write_predictions(Path(directory))]
        names = {id(report): "report", id(blend): "blend FILE, 200 models on 10,000 rows"}
        for words, reads_table in [*lines, (blend, False), (report, True)]:
            inputs = [[], *([file] for file in files if reads_table)]
            times = [measure_best_time(partial(run_stumpwork, *words, *file)) for file in inputs]
            name = names.get(id(words), " ".join(words))
            print(f"| `{name}` | {' | '.join([*times, '', ''][:3])} |", flush=True)


def write_table(directory, rows):
    X, _ = make_table(rows)
    np.savetxt(path := directory / f"{rows}.csv", np.c_[X, make_regression_target(X)], "%.5f", ",")
    return path


def make_predictions():
    rng = np.random.default_rng(0)
    y = rng.normal(size=10_000)
    return y, (y[:, None] + rng.normal(size=(10_000, 200))).round(5)


def write_predictions(directory):
    y, H = make_predictions()
    np.savetxt(path := directory / "predictions.csv", H, "%.5f", ",")
    scores = ",".join(f"{compute_rmse(y, h):.6f}" for h in H.T)
    return [str(path), "--scores", scores, "--zero-score", f"{compute_rmse(y, 0 * y):.6f}"]


def run_stumpwork(*words):
    subprocess.run([sys.executable, "-m", "tui", *words], check=True, capture_output=True)


if __name__ == "__main__":
    for part in (benchmark_estimators, benchmark_algorithms, benchmark_commands):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
            print()
