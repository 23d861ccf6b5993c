"""Each criterion's gain against the naive one, and its bound against the gain."""

import numpy as np
import pytest

from algos.grading import naive
from algos.runtime.jit import jit_entry_point
from algos.trees.criteria import (
    compute_gain,
    create_class_criterion,
    create_squared_error_criterion,
)
from algos.trees.histogram import add_row
from algos.trees.partition import create_row_partition

MISSING_COUNT = 3


@jit_entry_point
def compute_gains_and_bounds(criterion, partition, totals, histogram, gains, bounds):
    """Slot i holds the first i rows, and the last slot the last MISSING_COUNT rows."""
    rows = partition.rows
    node = criterion.compute_node_statistics(totals, rows)
    node = criterion.recompute_totals(node, totals, rows, partition)
    for row in range(len(rows)):
        is_missing = row >= len(rows) - MISSING_COUNT
        for slot in range(len(gains), len(gains) + 1) if is_missing else range(row + 1, len(gains)):
            add_row(histogram, slot, criterion.get_layers(), row)
    for side in range(2):
        missing_slot = side * len(gains)
        for low in range(len(gains)):
            gains[low, side] = compute_gain(criterion, node, histogram, low, missing_slot)
            for high in range(low, len(gains)):
                bound = criterion.compute_gain_bound(node, histogram, low, high, missing_slot)
                bounds[low, high, side] = bound


@pytest.mark.parametrize(
    ("name", "is_weighted"),
    [("entropy", True), ("gini", True), ("squared_error", False), ("squared_error", True)],
)
@pytest.mark.parametrize("seed", range(40))
def test_gain_equals_naive_gain_and_is_within_bound(name, is_weighted, seed):
    rng = np.random.default_rng(seed)
    row_count = rng.choice([6, 15, 40])
    counts = rng.integers(1, rng.choice([2, 5]), row_count).astype(np.uint8)
    signal = np.linspace(0, rng.choice([0, 3, 50]), row_count) + rng.normal(size=row_count)
    spread = rng.choice([0, 1, 5 if name == "entropy" else 2])
    weights = rng.lognormal(0, spread * is_weighted, row_count)
    if name == "squared_error":
        criterion = create_squared_error_criterion(
            counts, counts * weights if is_weighted else None
        )
        criterion.targets[:] = y = signal + rng.choice([0, 1000])
    else:
        y = signal.argsort().argsort() * rng.choice([2, 3, 6]) // row_count
        criterion = create_class_criterion(name, y, counts)
        criterion.samples.amounts[:] *= weights
    partition = create_row_partition(row_count)
    partition.rows[:] = np.argsort(criterion.samples.channels, kind="stable")
    partition.node_indices[:] = 0
    slot_count = row_count - MISSING_COUNT + 1
    totals = np.zeros((criterion.channel_count, 2))
    histogram = np.zeros((criterion.channel_count, slot_count + 1, 2))
    gains, bounds = np.empty((slot_count, 2)), np.empty((slot_count, slot_count, 2))
    compute_gains_and_bounds(criterion, partition, totals, histogram, gains, bounds)

    sample = np.repeat(np.arange(row_count), counts)
    for side in range(2):
        for low in range(1, slot_count - 1):
            left = (sample < low) | (sample >= slot_count - 1) & bool(side)
            expected = naive.compute_gain(y[sample], weights[sample], left, name)
            assert gains[low, side] == pytest.approx(expected, abs=1e-10)
            best_gains = np.maximum.accumulate(gains[low:-1, side])
            assert (bounds[low, low:-1, side] >= best_gains - 1e-12).all()
