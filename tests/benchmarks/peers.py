"""Time the 10-fold job beside LightGBM, XGBoost and scikit-learn, in one run on the same cores.

python -m tests.benchmarks.peers [WORD ...]    only the rows whose name has one of the words
"""

import math
import multiprocessing
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

from algos.evaluation.folds import make_stratified_folds
from algos.tables import Source, load_dataset
from tests.benchmarks import runners
from tests.benchmarks.runners import Job
from tests.benchmarks.synthetic import make_table

SECONDS_PER_LIBRARY = 3  # a library repeats until it has had this long, and its best time counts
MAX_REPEATS = 15
SLOW_PEER_ROWS = 10_000  # scikit-learn needs many minutes on more

LARGEST = "1,000,000 × 20"

LIBRARIES = {
    "stumpwork": [runners.run_stumpwork],
    "LightGBM": [runners.run_lightgbm_by_column, runners.run_lightgbm_by_row],
    "XGBoost": [runners.run_xgboost],
    "scikit-learn": [runners.run_scikit_learn],
}


def make_boston_job():
    dataset = load_dataset(Source())
    problems = [(each.y, make_stratified_folds(each.y, 10)) for each in dataset.problems]
    return Job(dataset.X, problems, tuple(range(1, 14)))


def make_synthetic_job(rows, features=20, kind="normal", classes=2, M=None, **rules):
    X, y = make_table(rows, features, kind, classes)
    return Job(X, [(y, make_stratified_folds(y, 10))], (M or math.isqrt(features),), **rules)


TABLES = {
    "Boston, full sweeps": make_boston_job,
    "10,000 × 20": lambda: make_synthetic_job(10_000),
    "100,000 × 20": lambda: make_synthetic_job(100_000),
    LARGEST: lambda: make_synthetic_job(1_000_000),
    "wide, 2,000 × 1,000": lambda: make_synthetic_job(2000, 1000),
    "heavy ties, 50,000 × 20": lambda: make_synthetic_job(50_000, kind="ties"),
    "one-hot, 50,000 × 100": lambda: make_synthetic_job(50_000, 100, "one-hot"),
    "ten classes, 50,000 × 20": lambda: make_synthetic_job(50_000, classes=10),
    "a fifth missing, 50,000 × 20": lambda: make_synthetic_job(50_000, kind="missing"),
    "depth 2, 50,000 × 20": lambda: make_synthetic_job(50_000),
    "depth 4, 50,000 × 20": lambda: make_synthetic_job(50_000, depth=4),
    "depth 8, 50,000 × 20": lambda: make_synthetic_job(50_000, depth=8),
    "exact splits, 50,000 × 20": lambda: make_synthetic_job(50_000, splits="exact"),
    "all features, 50,000 × 20": lambda: make_synthetic_job(50_000, M=20),
}


def time_libraries(job, libraries):
    """Each library's best (seconds, test error). They take turns, so drift hits all alike."""
    best, elapsed = {}, {}
    for _ in range(MAX_REPEATS):
        for name in libraries:
            for run in LIBRARIES[name]:
                if elapsed.get(run, 0) < SECONDS_PER_LIBRARY:
                    started = time.perf_counter()
                    error = run(job)
                    seconds = time.perf_counter() - started
                    elapsed[run] = elapsed.get(run, 0) + seconds
                    best[name] = min(best.get(name, (math.inf, 0)), (seconds, error))
    return best


def measure_peak_megabytes(name):
    forest = TABLES[name]()
    runners.run_stumpwork(forest)
    runners.run_stumpwork(replace(forest, features=()))
    # Not ru_maxrss, which a new process inherits from its parent.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def main(words):
    print(f"{runners.CPU_COUNT} cores. Seconds, and in brackets the test error at the last size.")
    print("Tree count and depth match; the peers' boosting and threshold rules are their own.\n")
    print(f"| Table | Method | {' | '.join(LIBRARIES)} | Fastest peer ÷ ours |")
    print("|---" * (len(LIBRARIES) + 3) + "|")
    warm_up = make_synthetic_job(200)
    for job in (warm_up, replace(warm_up, features=())):
        for runs in LIBRARIES.values():
            runs[0](job)
    for name, make in TABLES.items():
        if words and not any(word in name for word in words):
            continue
        forest = make()
        small = len(forest.X) <= SLOW_PEER_ROWS and forest.X.shape[1] <= 20
        libraries = [library for library in LIBRARIES if small or library != "scikit-learn"]
        for method, job in (("boosting", replace(forest, features=())), ("forest", forest)):
            best = time_libraries(job, libraries)
            cells = [f"{best[n][0]:.3g} ({best[n][1]:.3f})" if n in best else "" for n in LIBRARIES]
            ratio = min(best[peer][0] for peer in libraries[1:]) / best["stumpwork"][0]
            print(f"| {name} | {method} | {' | '.join(cells)} | {ratio:.1f} |", flush=True)
    if sys.platform == "linux" and any(word in LARGEST for word in words or [""]):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peak = pool.apply(measure_peak_megabytes, [LARGEST])
            print(f"\nPeak memory on {LARGEST}: {peak:,.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1:])
