"""The whole 10-fold job in each library, at its best: every function returns the mean test error.

Each builds its bins or sorts its columns once, runs a fold per core, and gets the training and
the test error at every size. The peers match our tree count and depth, but boost by gradient and
choose thresholds by their own rules.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import lightgbm
import numpy as np
import xgboost
from joblib import Parallel, delayed
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from algos.adaboost import AdaBoostSpec
from algos.evaluation.cross_validation import Experiment, cross_validate
from algos.evaluation.folds import FoldAssignment
from algos.evaluation.metrics import ERROR_RATE
from algos.forest import ForestSpec
from algos.trees import sort_features
from algos.workers import get_available_cpu_count

CPU_COUNT = get_available_cpu_count()
ROUNDS = range(5, 51, 5)
TREES = 100
DISTINCT_FRACTION = 0.632  # the fraction of distinct rows in a bootstrap sample


@dataclass(frozen=True)
class Job:
    X: np.ndarray
    problems: list[tuple[np.ndarray, FoldAssignment]]
    features: tuple[int, ...] = ()  # a forest's M; none for boosting
    depth: int = 2
    splits: str = "deciles"


def run_stumpwork(job):
    features = sort_features(job.X)
    if job.features:
        spec = ForestSpec(features, job.features, TREES, job.depth, job.splits)
    else:
        spec = AdaBoostSpec(features, ROUNDS, job.depth, job.splits)
    experiments = [Experiment(spec, y, folds) for y, folds in job.problems]
    *_, update = cross_validate(experiments, ERROR_RATE)
    return np.mean([result.test[:, -1] for result in update.results])


def map_folds(score, folds):
    with ThreadPoolExecutor(CPU_COUNT) as pool:
        return list(pool.map(score, (folds.indices == fold for fold in range(len(folds)))))


def run_lightgbm_by_column(job):
    return _run_lightgbm(job, force_col_wise=True)


def run_lightgbm_by_row(job):
    return _run_lightgbm(job, force_row_wise=True)


def _run_lightgbm(job, **layout):
    return np.mean([_run_lightgbm_problem(job, *problem, layout) for problem in job.problems])


def _run_lightgbm_problem(job, y, folds, layout):
    common = {"max_depth": job.depth, "num_leaves": 2**job.depth, "min_data_in_leaf": 1}
    common |= {"verbose": -1, "feature_pre_filter": False, "learning_rate": 0.5, **layout}
    if y.max() > 1:
        common |= {"objective": "multiclass", "num_class": y.max() + 1, "metric": "multi_error"}
    else:
        common |= {"objective": "binary", "metric": "binary_error"}
    full = lightgbm.Dataset(job.X, y, params={**common, "num_threads": CPU_COUNT}).construct()
    common["num_threads"] = 1
    bagging = {"boosting": "rf", "bagging_fraction": DISTINCT_FRACTION, "bagging_freq": 1}
    runs = [
        ({**bagging, "feature_fraction_bynode": M / job.X.shape[1]}, [TREES]) for M in job.features
    ]

    def score(test_mask):
        train, test = (
            full.subset(np.flatnonzero(rows), common) for rows in (~test_mask, test_mask)
        )
        for extra, sizes in runs or [({}, ROUNDS)]:
            model = lightgbm.Booster(common | extra, train)
            model.add_valid(test, "test")
            for size in range(1, sizes[-1] + 1):
                model.update()
                if size in sizes:
                    model.eval_train()
                    error = model.eval_valid()[0][2]
        return error

    return map_folds(score, folds)


def run_xgboost(job):
    return np.mean([_run_xgboost_problem(job, *problem) for problem in job.problems])


def _run_xgboost_problem(job, y, folds):
    common = {"max_depth": job.depth, "tree_method": "hist", "nthread": 1, "eta": 0.5}
    if y.max() > 1:
        common |= {"objective": "multi:softprob", "num_class": y.max() + 1, "eval_metric": "merror"}
    else:
        common |= {"objective": "binary:logistic", "eval_metric": "error"}
    full = xgboost.QuantileDMatrix(job.X, y, nthread=CPU_COUNT)
    bagging = {"num_parallel_tree": TREES, "subsample": DISTINCT_FRACTION, "eta": 1}
    runs = [({**bagging, "colsample_bynode": M / job.X.shape[1]}, [1]) for M in job.features]

    def score(test_mask):
        train, test = (
            xgboost.QuantileDMatrix(job.X[rows], y[rows], ref=full, nthread=1)
            for rows in (~test_mask, test_mask)
        )
        for extra, sizes in runs or [({}, ROUNDS)]:
            model = xgboost.Booster(common | extra, [train, test])
            for size in range(1, sizes[-1] + 1):
                model.update(train, size - 1)
                if size in sizes:
                    scores = model.eval_set([(train, "train"), (test, "test")])
        return float(scores.rpartition(":")[2])

    return map_folds(score, folds)


def run_scikit_learn(job):
    # Its Python code holds the GIL, so processes serve it better than threads. They stay warm.
    tasks = [(y, folds.indices == i) for y, folds in job.problems for i in range(len(folds))]
    return np.mean(
        Parallel(CPU_COUNT)(delayed(_run_scikit_learn_fold)(job, *task) for task in tasks)
    )


def _run_scikit_learn_fold(job, y, test_mask):
    X, rule = job.X.astype(np.float32), {"criterion": "entropy", "max_depth": job.depth}
    for M in job.features:
        model = RandomForestClassifier(TREES, max_features=M, random_state=0, **rule)
        predicted = model.fit(X[~test_mask], y[~test_mask]).predict(X)
    if not job.features:
        model = AdaBoostClassifier(DecisionTreeClassifier(**rule), n_estimators=ROUNDS[-1])
        *_, predicted = model.fit(X[~test_mask], y[~test_mask]).staged_predict(X)
    return np.mean(predicted[test_mask] != y[test_mask])
