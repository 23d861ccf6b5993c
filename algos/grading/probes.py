"""The tables on which submissions are run. All have Boston's shape: 13 features and a response.

They use NumPy's legacy generator, whose stream is frozen, because some were selected by seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import RandomState

from algos.arrays import Floats, Ints

FEATURE_COUNT = 13
BINARY_FEATURE = 3
PROBLEM_NAMES = ("Boston50", "Boston75")
PERCENTS = (50, 75)
BOSTON_COLUMNS = "CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT MEDV"
LEAVE_ONE_OUT_ROW_COUNT = 26
# Selected among 300 seeds for few tied splits, and for test errors that tell the variants apart.
FIRST_TREE_SEEDS = (238, 189, 121, 92, 166, 293, 236, 199, 97, 4)
BOOSTING_SEEDS = (8, 15, 25, 68, 4, 262)
BOOSTING_ROUNDS = 5
# For each calibration table, the rows that any tree gets wrong in Boston50 and in Boston75. The
# counts are odd, so that neither of two folds has the mean error.
CALIBRATION_ERROR_COUNTS = ((5, 3), (9, 5), (9, 7), (7, 5))
CALIBRATION_ROW_COUNT = 100


@dataclass(frozen=True, eq=False)
class Probe:
    """`X` has the distinct features. The file repeats them, which adds no distinct split."""

    X: Floats
    ranks: Ints  # of the response, from 0
    has_binary_copy: bool = False  # the fourth feature is the first, instead of a constant

    def get_labels(self, problem: int, cut_shift: int = 0) -> Ints:
        cut = (len(self.ranks) - 1) * PERCENTS[problem] / 100
        return (self.ranks > cut + cut_shift).astype(int)

    def expand_features(self) -> Floats:
        columns = self.X[:, np.arange(FEATURE_COUNT - 1) % self.X.shape[1]]
        return np.insert(columns, BINARY_FEATURE, self.X[:, 0] * self.has_binary_copy, axis=1)

    def shuffle(self, seed: int) -> Self:
        """Reorder the rows, so that code with a fixed seed or no shuffling gets other folds."""
        order = RandomState(seed).permutation(len(self.ranks))
        return type(self)(self.X[order], self.ranks[order], self.has_binary_copy)

    def format_table(self, header: str | None = BOSTON_COLUMNS, delimiter: str = ",") -> str:
        response = 5 + 45 * self.ranks / len(self.ranks)
        rows = [header.split()] if header else []
        for features, value in zip(self.expand_features().tolist(), response.tolist(), strict=True):
            rows.append([*(f"{feature:g}" for feature in features), f"{value:.3f}"])
        return "".join(delimiter.join(row) + "\n" for row in rows)


def _rank(values: Floats | Ints) -> Ints:
    return np.argsort(np.argsort(values, kind="stable"))


def make_leave_one_out_probe(seed: int, row_count: int = LEAVE_ONE_OUT_ROW_COUNT) -> Probe:
    """Return two features and a random response.

    The values are large integers, so that a decile which falls on a row equals its value exactly,
    however the interpolation is rounded.
    """
    rng = RandomState(seed)
    X = np.transpose([rng.permutation(2000)[:row_count] for _ in range(2)]) + 10_000
    return Probe(X.astype(float), rng.permutation(row_count))


def make_calibration_probe(index: int) -> Probe:
    """Return three clusters, and a few rows in the wrong one, which every variant gets wrong."""
    count50, count75 = CALIBRATION_ERROR_COUNTS[index]
    x = np.repeat([1.0, 2.0, 3.0], [50, 25, 25])
    x[:2] = 3
    x[2 : 2 + count50 - count75] = 2
    x[CALIBRATION_ROW_COUNT - (count75 - 2) :] = 1
    return Probe(x[:, None], np.arange(CALIBRATION_ROW_COUNT))


def make_odd_probe(row_count: int) -> Probe:
    """Return three clusters of mixed classes, so that each fold has errors."""
    ranks = np.arange(row_count)
    return Probe((1 + ranks[:, None] % 3).astype(float), ranks)


def make_level_probe(sizes: Sequence[int], positive_counts: Sequence[int], scale: int) -> Probe:
    """Return one feature with `scale * sizes[i]` rows at level i.

    Each level holds over a tenth of the rows, so every percentile method offers every split.
    """
    x = np.repeat(np.arange(1.0, len(sizes) + 1), np.multiply(sizes, scale))
    pairs = zip(sizes, positive_counts, strict=True)
    labels = np.concatenate([np.arange(size * scale) < count * scale for size, count in pairs])
    return Probe(x[:, None], _rank(labels.astype(int)))


def make_threshold_probe() -> Probe:
    """Return class boundaries at 5%, 50% and 95%: two are deciles only of the root's children."""
    x = np.arange(600.0)
    return Probe(x[:, None], _rank((((x >= 30) & (x < 300)) | (x >= 570)).astype(int)))


def make_noise_probe(seed: int) -> Probe:
    rng = RandomState(seed)
    return Probe(rng.randint(1, 1000, (16, FEATURE_COUNT - 1)).astype(float), rng.permutation(16))


def make_exclusive_or_probe() -> Probe:
    """Return Boston50 as the exclusive or of two features. No sum of one-feature trees fits it."""
    X = np.repeat([[0.0, 0.0], [1, 1], [0, 1], [1, 0]], [49, 51, 48, 52], axis=0)
    return Probe(X, np.arange(len(X)), has_binary_copy=True)


def make_single_feature_probe() -> Probe:
    """Return a response that follows the first feature; the others are noise."""
    X = RandomState(0).randint(1, 1000, (200, FEATURE_COUNT - 1)).astype(float)
    return Probe(X, _rank(X[:, 0]))


def make_bagging_probe() -> Probe:
    """Return equally informative features, of which one tree uses few and a bagged forest all.

    Each block of rows has every cyclic shift of one noise vector, so no feature is the best.
    """
    count, block_count = FEATURE_COUNT - 1, 8
    noise = RandomState(0).normal(size=(block_count, count))
    noise -= noise.mean(1, keepdims=True)
    signal = np.repeat([-0.6, 0.6, 1.8], [4, 2, 2])[:, None]
    X = np.array([np.roll(row, shift) for row in signal + noise for shift in range(count)])
    return Probe(np.round(X + 5, 3), np.arange(len(X)))
