"""The tree and the cross-validation that both scripts import. Logs accuracies to stderr."""

import logging
import statistics
from collections import Counter
from math import log2
from pathlib import Path
from random import Random

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
generator = Random(42)


def tally(rows, weighted):
    counter = Counter()
    for _, label, weight in rows:
        counter[label] += weight if weighted else 1
    return counter


def information(rows):
    # plant unweighted-gain: counts = tally(rows, False).values()
    counts = tally(rows, True).values()
    total = sum(counts)
    # plant gini: return sum(count * (1 - count / total) for count in counts)
    return sum(count * log2(total / count) for count in counts)


# plant wrong-depth: def induce(rows, choose, height=3, everything=None):
def induce(rows, choose, height=2, everything=None):
    everything = everything or rows
    # plant unweighted-leaves: ranking = tally(rows, False).most_common()
    ranking = tally(rows, True).most_common()
    splits = []
    for j in choose() if height and len(ranking) > 1 else []:
        # plant global-thresholds: column = [row[0][j] for row in everything]
        column = [row[0][j] for row in rows]
        for t in set(statistics.quantiles(column, n=10, method="inclusive")):
            yes = [row for row in rows if row[0][j] < t]
            no = [row for row in rows if row[0][j] >= t]
            if yes and no:
                splits.append((information(yes) + information(no), j, t, yes, no))
    if not splits:
        return ranking[0][0]
    _, j, t, *parts = min(splits, key=lambda split: split[0])
    return [j, t, *(induce(part, choose, height - 1, everything) for part in parts)]


def decide(tree, x):
    while isinstance(tree, list):
        tree = tree[2] if x[tree[0]] < tree[1] else tree[3]
    return tree


def validate(filename, k, learn):
    lines = Path(filename).read_text().split()
    table = [list(map(float, line.split(","))) for line in lines if not line[0].isalpha()]
    quartiles = statistics.quantiles([row[-1] for row in table], method="inclusive")
    means = []
    for tau in quartiles[1:]:
        rows = [(row[:-1], "high" if row[-1] > tau else "low", 1.0) for row in table]
        generator.shuffle(rows)
        rows.sort(key=lambda row: row[1])
        # plant rows-never-tested: folds = [rows[i::k][: len(rows) // k] for i in range(k)]
        folds = [rows[i::k] for i in range(k)]
        scores = []
        for held_out in folds:
            # plant test-rows-in-training: seen = [row for fold in folds for row in fold]
            seen = [row for fold in folds if fold is not held_out for row in fold]
            classify = learn(seen)
            parts = (seen, held_out)
            scores.append([statistics.fmean(classify(x) == y for x, y, _ in p) for p in parts])
        means.append([statistics.fmean(column) for column in zip(*scores, strict=True)])
        logging.info("tau=%g: train accuracy=%.3g, test accuracy=%.3g", tau, *means[-1])
