"""Time the fit and the predictions of one library's forest.

As a script, it serves pickled requests from standard input, so that a peer can run in its own
interpreter. It therefore imports nothing from this project.
"""

import importlib
import pickle
import sys
import time

import numpy as np

SECONDS_PER_LIBRARY = 0.5  # a library repeats until it has had this long, and its best time counts


def get_forest_class(module_name, is_classifier):
    name = "RandomForestClassifier" if is_classifier else "RandomForestRegressor"
    return getattr(importlib.import_module(module_name), name)


def measure_best_time(forest, job_counts, run):
    times, total = [], 0
    while total < SECONDS_PER_LIBRARY:
        for job_count in job_counts:
            forest.set_params(n_jobs=job_count)
            started = time.perf_counter()
            run()
            times.append(time.perf_counter() - started)
            total += times[-1]
    return min(times)


def time_fit(module_name, is_classifier, X, y, weights, X_test, tree_count, job_counts):
    """Return the best time of `fit` over the values of `n_jobs`, and the test predictions."""
    forest_class = get_forest_class(module_name, is_classifier)
    forest_class(2, n_jobs=-1).fit(X[:200], y[:200]).predict(X_test[:1])  # loads compiled code
    forest = forest_class(tree_count, random_state=0)
    seconds = measure_best_time(forest, job_counts, lambda: forest.fit(X, y, sample_weight=weights))
    return seconds, np.asarray(forest.predict(X_test))


def time_prediction(module_name, is_classifier, X, y, X_test, tree_count):
    """Return the best times of `predict` for the first row of `X_test`, and for all of it."""
    forest = get_forest_class(module_name, is_classifier)(tree_count, n_jobs=-1, random_state=0)
    forest.fit(X, y)
    return (
        measure_best_time(forest, (1, -1), lambda: forest.predict(X_test[:1])),
        measure_best_time(forest, (-1,), lambda: forest.predict(X_test)),
    )


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        function_name, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[function_name](*arguments), sys.stdout.buffer)
        sys.stdout.buffer.flush()
