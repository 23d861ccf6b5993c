"""Histogram gradient boosting beside LightGBM, XGBoost and scikit-learn, in one run.

python -m tests.benchmarks.boosting speed [WORD ...]     only the tables whose name has a word
python -m tests.benchmarks.boosting accuracy DIRECTORY ...
"""

import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble
from threadpoolctl import threadpool_limits

from algos import estimators
from algos.evaluation.folds import make_stratified_folds
from algos.gradient_boosting import BoostingParameters, fit_gradient_boosting
from algos.trees.binning import bin_features
from algos.workers import Threads, get_available_cpu_count
from tests.benchmarks.datasets import iter_public_tables
from tests.benchmarks.synthetic import make_regression_target, make_table

CPU_COUNT = get_available_cpu_count()
SECONDS_PER_RUNNER = 1  # a runner repeats for this long, and its best time counts
TEST_ROWS = 10_000
MATCHED = {"learning_rate": 0.1, "max_iter": 100, "max_leaf_nodes": 31, "min_samples_leaf": 20}
MATCHED |= {"l2_regularization": 0.0, "max_features": 1.0, "early_stopping": False}
LIGHTGBM_MODES = [
    {"force_row_wise": True},
    {"force_col_wise": True},
    {"force_row_wise": True, "use_quantized_grad": True},
]


@dataclass(frozen=True)
class Job:
    X: np.ndarray
    y: np.ndarray
    class_count: int
    weights: np.ndarray | None = None
    categorical: tuple[int, ...] = ()

    def select_rows(self, rows):
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights)


def make_job(row_count, feature_count=20, class_count=2, kind="normal"):
    X, y = make_table(row_count + TEST_ROWS, feature_count, kind, class_count or 2)
    job, rng = (
        Job(X, y if class_count else make_regression_target(X), class_count),
        np.random.default_rng(2),
    )
    if kind == "categories":
        codes = np.clip(X[:, ::2] * 6 + 15, 0, 29).astype(int)
        X[:, ::2] = rng.permutation(30)[codes]
        return replace(job, categorical=tuple(range(0, feature_count, 2)))
    return replace(job, weights=rng.lognormal(0, 0.5, len(X))) if kind == "weights" else job


JOBS = {
    "500 × 20": partial(make_job, 500),
    "10,000 × 20": partial(make_job, 10_000),
    "100,000 × 20": partial(make_job, 100_000),
    "1,000,000 × 20": partial(make_job, 1_000_000),
    "regression, 50,000 × 20": partial(make_job, 50_000, class_count=0),
    "ten classes, 10,000 × 20": partial(make_job, 10_000, class_count=10),
    "a fifth missing, 50,000 × 20": partial(make_job, 50_000, kind="missing"),
    "half categories, 50,000 × 20": partial(make_job, 50_000, kind="categories"),
    "weights, 50,000 × 20": partial(make_job, 50_000, kind="weights"),
    "wide, 2,000 × 500": partial(make_job, 2000, 500),
}


# Each `fit_` function returns the model's fastest function from X to its predictions.


def fit_stumpwork(job, thread_count):
    return _fit_estimator(estimators, job, subsample=1.0, n_jobs=thread_count)


def fit_scikit_learn(job, thread_count):
    with threadpool_limits(thread_count):
        return threadpool_limits.wrap(thread_count)(_fit_estimator(ensemble, job))


def _fit_estimator(module, job, **options):
    name = "HistGradientBoosting" + ("Classifier" if job.class_count else "Regressor")
    model = getattr(module, name)(
        categorical_features=list(job.categorical) or None, **MATCHED, **options
    )
    model.fit(job.X, job.y, job.weights)
    return model.predict_proba if job.class_count else model.predict


def _prepare_lightgbm(mode, job, thread_count):
    objective = {0: "l2", 2: "binary"}.get(job.class_count, "multiclass")
    options = {"objective": objective, "num_class": job.class_count if job.class_count > 2 else 1}
    options |= {"verbose": -1, "num_threads": thread_count, **mode}
    categorical = list(job.categorical)
    data = lightgbm.Dataset(
        job.X, job.y, weight=job.weights, categorical_feature=categorical, params=options
    )
    return options, data


def fit_lightgbm(mode, job, thread_count):
    model = lightgbm.train(*_prepare_lightgbm(mode, job, thread_count))
    return partial(model.predict, num_threads=thread_count)


def fit_xgboost(job, thread_count, reference=None):
    objective = {0: "reg:squarederror", 2: "binary:logistic"}.get(job.class_count, "multi:softprob")
    options = {"objective": objective, "num_class": job.class_count if job.class_count > 2 else 0}
    options |= {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 31, "eta": 0.1}
    options |= {
        "lambda": 0,
        "min_child_weight": 4 if job.class_count else 20,
        "nthread": thread_count,
    }
    data = _make_xgboost_matrix(job, thread_count, reference)
    return xgboost.train(options, data, 100).inplace_predict


def _make_xgboost_matrix(job, thread_count, reference=None):
    types = ["c" if column in job.categorical else "q" for column in range(job.X.shape[1])]
    options = {"feature_types": types, "enable_categorical": True, "nthread": thread_count}
    return xgboost.QuantileDMatrix(job.X, job.y, weight=job.weights, ref=reference, **options)


def map_folds(function, job):
    indices = np.arange(len(job.y)) % 10
    with ThreadPoolExecutor(CPU_COUNT) as pool:
        return list(pool.map(function, (indices == fold for fold in range(10))))


def cross_validate_stumpwork(job):
    counts = [30 * (column in job.categorical) for column in range(job.X.shape[1])]
    features, parameters = bin_features(job.X, counts), BoostingParameters(**MATCHED, subsample=1)
    options = {"class_count": job.class_count, "sample_weight": job.weights}

    def predict_fold(mask):
        model = fit_gradient_boosting(features, job.y, parameters, train_mask=~mask, **options)
        return model.ensemble.predict_raw(job.X[mask], Threads(1))

    return map_folds(predict_fold, job)


def cross_validate_lightgbm(mode, job):
    options, data = _prepare_lightgbm(mode, job, CPU_COUNT)
    data.construct()
    options |= {"num_threads": 1}

    def predict_fold(mask):
        model = lightgbm.train(options, data.subset(np.flatnonzero(~mask), options))
        return model.predict(job.X[mask], num_threads=1)

    return map_folds(predict_fold, job)


def cross_validate_xgboost(job):
    reference = _make_xgboost_matrix(job, CPU_COUNT)
    return map_folds(
        lambda mask: fit_xgboost(job.select_rows(~mask), 1, reference)(job.X[mask]), job
    )


def cross_validate_scikit_learn(job):
    return map_folds(lambda mask: fit_scikit_learn(job.select_rows(~mask), 1)(job.X[mask]), job)


RUNNERS = [
    ("stumpwork", fit_stumpwork, cross_validate_stumpwork),
    *(
        ("LightGBM", partial(fit_lightgbm, m), partial(cross_validate_lightgbm, m))
        for m in LIGHTGBM_MODES
    ),
    ("XGBoost", fit_xgboost, cross_validate_xgboost),
    ("scikit-learn", fit_scikit_learn, cross_validate_scikit_learn),
]


def measure_best_time(function, budget=SECONDS_PER_RUNNER):
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def compute_loss(job, predictions):
    if not job.class_count:
        return math.sqrt(np.mean((predictions - job.y) ** 2))
    if predictions.ndim == 1:
        predictions = np.column_stack([1 - predictions, predictions])
    return -np.log(np.maximum(predictions[np.arange(len(job.y)), job.y], 1e-15)).mean()


def benchmark_speed(words):
    """Print each job's time, and the fastest peer's time divided by it."""
    columns = "Loss ÷ peer's", "One thread", "All cores", "10 folds", "Predict 1", "Predict all"
    print(f"| Table | Fastest peer | {' | '.join(columns)} |\n" + "|---" * 8 + "|")
    for name, make in JOBS.items():
        if words and not any(word in name for word in words):
            continue
        full = make()
        job, test = full.select_rows(slice(-TEST_ROWS)), full.select_rows(slice(-TEST_ROWS, None))
        predict = fit_stumpwork(job.select_rows(slice(200)), 1)  # compile first
        predict(test.X), predict(test.X[:1])
        serial = [measure_best_time(partial(fit, job, 1)) for _, fit, _ in RUNNERS]
        # A peer that is over 1.5 times as slow as the best on one thread is not fitted again.
        best = min(range(1, len(RUNNERS)), key=lambda index: serial[index][0])
        fast = [i for i in range(len(RUNNERS)) if i == 0 or serial[i][0] < 1.5 * serial[best][0]]
        large = len(job.y) > 100_000
        predictors = {
            runner[0]: fit[1] for runner, fit in zip(RUNNERS, serial, strict=True)
        }.values()
        times = [
            [seconds for seconds, _ in serial],
            [measure_best_time(partial(RUNNERS[i][1], job, CPU_COUNT))[0] for i in fast],
            [
                measure_best_time(partial(RUNNERS[i][2], job))[0]
                for i in ([0, best] if large else fast)
            ],
            *(
                [measure_best_time(partial(predict, X), 0.2)[0] for predict in predictors]
                for X in (test.X[:1], job.X)
            ),
        ]
        losses = [compute_loss(test, serial[index][1](test.X)) for index in (0, best)]
        cells = [f"{own:.3g} s, {min(peers) / own:.1f}×" for own, *peers in times]
        print(
            f"| {name} | {RUNNERS[best][0]} | {losses[0] / losses[1]:.3f} | {' | '.join(cells)} |",
            flush=True,
        )


def score_default_models(job, mask):
    """Return stumpwork's and LightGBM's loss on the rows in `mask`, and then their fit times."""
    kind, categorical = "Classifier" if job.class_count else "Regressor", list(job.categorical)
    train, test = job.select_rows(~mask), job.select_rows(mask)
    own = getattr(estimators, f"HistGradientBoosting{kind}")
    own = own(categorical_features=categorical or None, n_jobs=1)
    peer = getattr(lightgbm, f"LGBM{kind}")(verbose=-1, n_jobs=1)
    fits = (
        partial(own.fit, train.X, train.y),
        partial(peer.fit, train.X, train.y, categorical_feature=categorical),
    )
    results = [measure_best_time(fit, 1e-9) for fit in fits]
    predictions = [getattr(model, "predict_proba", model.predict)(test.X) for _, model in results]
    return [compute_loss(test, p) for p in predictions] + [seconds for seconds, _ in results]


def benchmark_accuracy(directories):
    """Print the 5-fold log loss or RMSE of both libraries' default parameters."""
    print("| Table | Rows | stumpwork | LightGBM | Ratio | Seconds per fit |\n" + "|---" * 6 + "|")
    ratios = []
    for name, X, y, class_count, category_counts in iter_public_tables([*map(Path, directories)]):
        folds = make_stratified_folds(y if class_count else np.zeros(len(y)), 5)
        job = Job(X, y, class_count, None, tuple(np.flatnonzero(category_counts).tolist()))
        masks = [folds.indices == index for index in range(5)]

        with ThreadPoolExecutor(CPU_COUNT) as pool:
            own, peer, *seconds = np.mean(
                list(pool.map(partial(score_default_models, job), masks)), axis=0
            )
        ratios.append(own / peer)
        times = f"{seconds[0]:.2g} against {seconds[1]:.2g}"
        print(
            f"| {name} | {len(y):,} | {own:.4g} | {peer:.4g} | {ratios[-1]:.3f} | {times} |",
            flush=True,
        )
    print(f"\nGeometric mean of the ratios: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    {"speed": benchmark_speed, "accuracy": benchmark_accuracy}[sys.argv[1]](sys.argv[2:])
