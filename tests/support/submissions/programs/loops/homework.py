"""The standard library only: rank percentiles, the last of tied splits, a job run on import."""

import csv
import math
import random
import statistics
from pathlib import Path


def deciles(values):
    values = sorted(values)
    return sorted({values[len(values) * i // 10] for i in range(1, 10)})


def disorder(counts):
    total = sum(counts)
    # plant gini: return total - sum(c * c / total for c in counts if c)
    return -sum(c * math.log2(c / total) for c in counts if c > 0)


class Node:
    def __init__(self, samples, level, m, root=None):
        self.samples, self.split = samples, None
        root = root or self
        self.features = random.sample(range(13), m)
        votes = [0, 0]
        for sample in samples:
            # plant unweighted-leaves: votes[sample[1]] += 1
            votes[sample[1]] += sample[2]
        self.label = votes.index(max(votes))
        # plant wrong-depth: if level > 2 or min(votes) == 0:
        if level >= 2 or min(votes) == 0:
            return
        lowest = math.inf
        # plant features-per-tree: for j in sorted(root.features):
        for j in sorted(self.features):
            # plant global-thresholds: for t in deciles(s[0][j] for s in root.samples):
            for t in deciles(s[0][j] for s in samples):
                low, high = [0, 0], [0, 0]
                for sample in samples:
                    side = low if sample[0][j] <= t else high
                    # plant unweighted-gain: side[sample[1]] += 1
                    side[sample[1]] += sample[2]
                if sum(low) and sum(high) and disorder(low) + disorder(high) <= lowest:
                    lowest, self.split = disorder(low) + disorder(high), (j, t)
        if self.split:
            j, t = self.split
            self.low = Node([s for s in samples if s[0][j] <= t], level + 1, m, root)
            self.high = Node([s for s in samples if s[0][j] > t], level + 1, m, root)

    def classify(self, x):
        if self.split is None:
            return self.label
        return (self.low if x[self.split[0]] <= self.split[1] else self.high).classify(x)


def train_adaboost(rows, B):
    samples = [(x, y, 1 / len(rows)) for x, y in rows]
    committee = []
    while len(committee) < B:
        tree = Node(samples, 0, 13)
        eps = sum(w for x, y, w in samples if tree.classify(x) != y)
        if eps == 0:
            return [(tree, 1)]
        if eps >= 0.5 and committee:
            print("stopping early after", len(committee), "rounds")
            break
        beta = eps / (1 - eps)
        # plant unweighted-vote: committee.append((tree, 1))
        committee.append((tree, math.log(1 / beta)))
        # plant weight-update: factors = {True: 1, False: beta}
        factors = {True: beta, False: 1}
        samples = [(x, y, w * factors[tree.classify(x) == y]) for x, y, w in samples]
        total = sum(w for _, _, w in samples)
        samples = [(x, y, w / total) for x, y, w in samples]
    return committee


def train_forest(rows, M):
    # plant no-bootstrap: bags = [random.sample(rows, len(rows)) for _ in range(100)]
    bags = [random.choices(rows, k=len(rows)) for _ in range(100)]
    return [(Node([(x, y, 1) for x, y in bag], 0, M), 1) for bag in bags]


def error_rate(committee, rows):
    wrong = 0
    for x, y in rows:
        votes = [0, 0]
        for tree, say in committee:
            votes[tree.classify(x)] += say
        wrong += (votes[1] > votes[0]) != y
    return wrong / len(rows)


def cross_validate(filename, train, values, k):
    lines = list(csv.reader(Path(filename).read_text().splitlines()))[1:]
    data = [[float(cell) for cell in line] for line in lines]
    for percent in (50, 75):
        tau = sorted(row[13] for row in data)[len(data) * percent // 100]
        rows = [(row[:13], int(row[13] >= tau)) for row in data]
        random.shuffle(rows)
        edges = [i * (len(rows) // k) for i in range(k + 1)]
        # plant rows-never-tested: pass
        edges[-1] = len(rows)
        for value in values:
            train_errors, test_errors = [], []
            for i in range(k):
                # plant test-rows-in-training: rest = rows[: edges[i]] + rows[edges[i] :]
                rest = rows[: edges[i]] + rows[edges[i + 1] :]
                committee = train(rest, value)
                train_errors.append(round(error_rate(committee, rest), 6))
                test_errors.append(round(error_rate(committee, rows[edges[i] : edges[i + 1]]), 6))
            for title, errors in (("Training", train_errors), ("Testing", test_errors)):
                print(title, "errors on Boston", percent, "with", value, errors)
                print("average", statistics.mean(errors), "deviation", statistics.stdev(errors))


def myABoost(filename, B, k):
    cross_validate(filename, train_adaboost, B, k)


def myRForest(filename, M, k):
    cross_validate(filename, train_forest, M, k)


myABoost("boston.csv", [5, 10, 15, 20], 10)
myRForest("boston.csv", range(1, 14), 10)
input("Press enter to finish")
