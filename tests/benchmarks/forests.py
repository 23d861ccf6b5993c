"""Compare the random forests with scikit-learn's and scikit-learn-intelex's, in one run.

python -m tests.benchmarks.forests DATA_DIRECTORY INTELEX_PYTHON [WORD ...]

DATA_DIRECTORY has the files that `tests.benchmarks.datasets` lists. INTELEX_PYTHON is an
interpreter that has scikit-learn-intelex. With words, only the rows run whose name has one of them;
every name also includes its table's: `speed`, `prediction` or `accuracy`.
"""

import argparse
import pickle
import subprocess
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from algos import estimators
from algos.workers import get_available_cpu_count
from tests.benchmarks import forest_runner
from tests.benchmarks.datasets import iter_public_tables
from tests.benchmarks.synthetic import make_regression_target, make_table

PEERS = ("intelex", "scikit-learn")
# The training rows, the number of classes (0 for regression) and the number of trees.
PREDICTION_FORESTS = {
    "10,000 × 20": (10_000, 2, 30),
    "regression, 10,000 × 20": (10_000, 0, 20),
    "100,000 × 20": (100_000, 2, 10),
}
PREDICTION_ROWS = 1_000_000
MAX_SMALL_ROWS = 5000  # up to here, each library also runs on one thread, which can be faster
MAX_REPEATED_ROWS = 1000  # up to here, cross-validation is repeated three times
MAX_CROSS_VALIDATED_ROWS = 15_000
TEST_ROWS = 10_000


def convert_table(table):
    """Return a data frame with categorical columns, the target, and whether it holds classes."""
    frame = pd.DataFrame(table.X).add_prefix("x")
    categorical_names = frame.columns[np.flatnonzero(table.category_counts)]
    frame = frame.astype(dict.fromkeys(categorical_names, "category"))
    return frame, table.y, table.class_count > 0


def encode_ordinal(X):
    """Return the peers' fastest input: single precision, with a code for each category."""
    frame = pd.DataFrame(X)
    codes = {name: column.cat.codes for name, column in frame.select_dtypes("category").items()}
    return np.ascontiguousarray((frame.assign(**codes) if codes else frame).to_numpy(np.float32))


def make_speed_job(rows, features=20, kind="normal", classes=2, is_weighted=False):
    X, y = make_table(rows + TEST_ROWS, features, kind, max(classes, 2))
    y = y if classes else make_regression_target(X)
    weights = np.random.default_rng(2).uniform(0.2, 2, rows) if is_weighted else None
    return classes > 0, X[:rows], y[:rows], weights, X[rows:], y[rows:]


def read_speed_job(tables, name):
    X, y, is_classifier = tables[name]
    is_test = np.arange(len(y)) % 5 == 0
    return is_classifier, X[~is_test], y[~is_test], None, X[is_test], y[is_test]


def list_speed_rows(tables):
    """Return each row's job, its number of trees, and the number that scikit-learn fits."""
    make, read = partial(partial, make_speed_job), partial(partial, read_speed_job, tables)
    return {
        "500 × 13": (make(500, 13), 100, 100),
        "regression, 500 × 13": (make(500, 13, classes=0), 100, 100),
        "phoneme, 4,323 × 5": (read("phoneme"), 100, 100),
        "california, regression, 16,512 × 9": (read("california"), 100, 100),
        "adult, categories, 26,048 × 14": (read("adult_train"), 100, 100),
        "10,000 × 20": (make(10_000), 100, 100),
        "100,000 × 20": (make(100_000), 100, 8),
        "1,000,000 × 20": (make(1_000_000), 20, 2),
        "regression, 100,000 × 20": (make(100_000, classes=0), 20, 2),
        "ten classes, 50,000 × 20": (make(50_000, classes=10), 100, 8),
        "a fifth missing, 50,000 × 20": (make(50_000, kind="missing"), 100, 8),
        "weights, 50,000 × 20": (make(50_000, is_weighted=True), 100, 8),
        "one-hot, 50,000 × 100": (make(50_000, 100, "one-hot"), 100, 20),
        "wide, 2,000 × 1,000": (make(2000, 1000), 100, 100),
    }


def print_headings(*first_headings):
    headings = [*first_headings, "stumpwork", *PEERS, *(f"{peer} ÷ ours" for peer in PEERS)]
    print(f"| {' | '.join(headings)} |")
    print("|---" * len(headings) + "|")


def run_libraries(function_name, intelex, our_arguments, intelex_arguments, sklearn_arguments):
    """Call a function of `forest_runner` for each library in turn, and return the results."""
    function = getattr(forest_runner, function_name)
    our_result = function(*our_arguments)
    pickle.dump((function_name, intelex_arguments), intelex.stdin)
    intelex.stdin.flush()
    return our_result, pickle.load(intelex.stdout), function(*sklearn_arguments)


def print_speed_table(tables, intelex, words):
    print(f"Seconds for `fit` on {get_available_cpu_count()} cores, binning included, and in")
    print("brackets the test error or RMSE. Where scikit-learn fits fewer trees, its time is")
    print("scaled up and its loss is theirs. The peers get single precision and category codes,")
    print("and intelex, which has no missing values, gets a number below all others.\n")
    print_headings("Table", "Trees")
    for name, (create_job, tree_count, slow_tree_count) in list_speed_rows(tables).items():
        if not is_selected(f"speed {name}", words):
            continue
        is_classifier, X, y, weights, X_test, y_test = create_job()
        job_counts = (1, -1) if len(y) <= MAX_SMALL_ROWS else (-1,)
        peer_X, peer_test = encode_ordinal(X), encode_ordinal(X_test)
        filled_X, filled_test = (np.nan_to_num(each, nan=-999) for each in (peer_X, peer_test))
        own_result, fast_peer, slow_peer = (
            (module, is_classifier, train, y, weights, test, count, job_counts)
            for module, train, test, count in [
                ("algos.estimators", X, X_test, tree_count),
                ("sklearnex.ensemble", filled_X, filled_test, tree_count),
                ("sklearn.ensemble", peer_X, peer_test, slow_tree_count),
            ]
        )
        results = run_libraries("time_fit", intelex, own_result, fast_peer, slow_peer)
        times = np.array([seconds for seconds, _ in results]) * [1, 1, tree_count / slow_tree_count]
        loss = metrics.zero_one_loss if is_classifier else metrics.root_mean_squared_error
        cells = [
            f"{seconds:.3g} ({format_score(loss(y_test, predictions))})"
            for seconds, (_, predictions) in zip(times, results, strict=True)
        ]
        cells[2] += f", from {slow_tree_count} trees" * (slow_tree_count < tree_count)
        ratios = [f"{ratio:.1f}" for ratio in times[1:] / times[0]]
        print(f"| {' | '.join([name, str(tree_count), *cells, *ratios])} |", flush=True)
    print()


def print_prediction_table(intelex, words):
    print("Seconds for `predict`, with the better of one thread and all cores for one row.")
    print("The peers get single precision.\n")
    print_headings("Fitted on", "Trees", "Rows")
    for name, (row_count, class_count, tree_count) in PREDICTION_FORESTS.items():
        if not is_selected(f"prediction {name}", words):
            continue
        is_classifier, X, y, *_ = make_speed_job(row_count, classes=class_count)
        X_test = np.random.default_rng(3).normal(size=(PREDICTION_ROWS, X.shape[1]))
        arguments = [
            (module, is_classifier, X.astype(dtype), y, X_test.astype(dtype), tree_count)
            for module, dtype in [
                ("algos.estimators", np.float64),
                ("sklearnex.ensemble", np.float32),
                ("sklearn.ensemble", np.float32),
            ]
        ]
        results = np.array(run_libraries("time_prediction", intelex, *arguments))
        for size, times in zip((1, PREDICTION_ROWS), results.T, strict=True):
            cells = [name, str(tree_count), f"{size:,}", *(f"{seconds:.3g}" for seconds in times)]
            cells += [f"{ratio:.1f}" for ratio in times[1:] / times[0]]
            print(f"| {' | '.join(cells)} |", flush=True)
    print()


def cross_validate(module, X, y, is_classifier):
    splitter = RepeatedStratifiedKFold if is_classifier else RepeatedKFold
    folds = splitter(n_splits=5, n_repeats=3 if len(y) <= MAX_REPEATED_ROWS else 1, random_state=0)
    forest_class = module.RandomForestClassifier if is_classifier else module.RandomForestRegressor
    scores, fold_count = [], 1 if len(y) > MAX_CROSS_VALIDATED_ROWS else None
    for seed, (train, test) in enumerate(islice(folds.split(X, y), fold_count)):
        forest = forest_class(n_jobs=-1, random_state=seed).fit(X.iloc[train], y[train])
        if is_classifier:
            probabilities = forest.predict_proba(X.iloc[test])
            accuracy = np.mean(probabilities.argmax(axis=1) == y[test])
            is_class = y[test, None] == forest.classes_
            auc = metrics.roc_auc_score(is_class, probabilities, average="weighted")
            scores.append({"accuracy": accuracy, "AUC": auc})
        else:
            predictions = forest.predict(X.iloc[test])
            scores.append({"RMSE": metrics.root_mean_squared_error(y[test], predictions)})
    return pd.DataFrame(scores).mean()


def print_accuracy_table(tables, words):
    print("Default parameters and 5-fold cross-validation, of which only the first fold runs")
    print(f"above {MAX_CROSS_VALIDATED_ROWS:,} rows. scikit-learn gets one-hot categories.\n")
    print("| Table | Metric | stumpwork | scikit-learn | Better by |")
    print("|---" * 5 + "|")
    for name, (X, y, is_classifier) in tables.items():
        if not is_selected(f"accuracy {name}", words):
            continue
        own_result = cross_validate(estimators, X, y, is_classifier)
        peer = cross_validate(ensemble, pd.get_dummies(X).astype(np.float32), y, is_classifier)
        for metric, ratio in (own_result / peer).items():
            cells = [name, metric, format_score(own_result[metric]), format_score(peer[metric])]
            advantage = ratio - 1 if is_classifier else 1 - ratio
            print(f"| {' | '.join(cells)} | {advantage:+.1%} |", flush=True)


def format_score(score):
    return f"{score:.4f}" if score < 10 else f"{score:,.1f}"


def is_selected(name, words):
    return not words or any(word in name for word in words)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("intelex_python")
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    tables = {each.name: convert_table(each) for each in iter_public_tables([arguments.directory])}
    command = [arguments.intelex_python, "-I", forest_runner.__file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as intelex:
        print_speed_table(tables, intelex, arguments.words)
        print_prediction_table(intelex, arguments.words)
    print_accuracy_table(tables, arguments.words)


if __name__ == "__main__":
    main()
