"""Bootstrap samples and feature subsets, drawn in compiled code by SplitMix64.

Each tree has its own seed, so a result does not depend on which thread grows which tree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Bools, Bytes, Floats, Indices
from algos.runtime.jit import jit_entry_point, jit_inline

Seeds = NDArray[np.uint64]
ALIAS_RESOLUTION = 2**27


class FeatureSampler(NamedTuple):
    rng_state: Seeds  # one element
    features: Indices  # the subset drawn last; all features if none are drawn
    drawn_mask: Bools  # [feature]: drawn at the current node


def create_feature_sampler(feature_count: int) -> FeatureSampler:
    features = np.arange(feature_count, dtype=np.uint32)
    return FeatureSampler(np.zeros(1, np.uint64), features, np.empty(feature_count, np.bool_))


def generate_tree_seeds(tree_count: int, key: Sequence[int]) -> Seeds:
    """Return one seed for each tree, as a function of `key` alone."""
    return np.random.SeedSequence(key).generate_state(tree_count, np.uint64).astype(np.uint64)


@jit_inline
def advance_rng(state: np.uint64) -> np.uint64:
    return state + np.uint64(0x9E3779B97F4A7C15)


@jit_inline
def draw_integer_below(state: np.uint64, limit: int) -> np.uint64:
    """Return the integer in [0, limit) that `state` maps to. MAX_CELLS keeps `limit` below 2²⁷."""
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits >> np.uint64(27)) * np.uint64(limit)) >> np.uint64(37)


@jit_inline
def draw_bootstrap(rng_state: Seeds, population: Indices, counts: Bytes) -> None:
    """Draw len(population) rows with replacement, and write each row's multiplicity to `counts`."""
    for row in range(len(counts)):
        counts[row] = 0
    state = rng_state[0]
    for _ in range(len(population)):
        state = advance_rng(state)
        counts[population[draw_integer_below(state, len(population))]] += 1
    rng_state[0] = state


@jit_inline
def draw_features(sampler: FeatureSampler, drawn_count: int, subset_size: int) -> int:
    """Draw a node's first `subset_size` features or, after those, one more. Return their count.

    They are written to the start of `sampler.features`, in column order.
    """
    feature_count = len(sampler.drawn_mask)
    if drawn_count == 0:
        for feature in range(feature_count):
            sampler.drawn_mask[feature] = subset_size == feature_count
    else:
        subset_size = 1
    for _ in range(subset_size if subset_size < feature_count else 0):
        while True:
            sampler.rng_state[0] = advance_rng(sampler.rng_state[0])
            sampler.features[0] = draw_integer_below(sampler.rng_state[0], feature_count)
            if not sampler.drawn_mask[sampler.features[0]]:
                break
        sampler.drawn_mask[sampler.features[0]] = True
    if drawn_count == 0:
        index = 0
        for feature in range(feature_count):
            sampler.features[index] = feature
            index += sampler.drawn_mask[feature]
    return subset_size


class RowSampler(NamedTuple):
    """Draws rows with replacement, by Walker's alias method if their probabilities differ."""

    rows: Indices
    alias_table: Indices  # [index, (threshold, the row drawn from the threshold up)]; may be empty
    draw_count: int  # 0 takes every row once


def create_row_sampler(rows: Indices, weights: Floats, draw_count: int) -> RowSampler:
    """Return a sampler that draws `rows[i]` with a probability proportional to `weights[i]`."""
    is_uniform = draw_count == 0 or weights.min() == weights.max()
    table = np.empty((0 if is_uniform else len(rows), 2), np.uint32)
    if not is_uniform:
        _fill_alias_table(rows, weights / weights.mean(), np.empty_like(rows), table)
    return RowSampler(rows, table, draw_count)


@jit_entry_point
def _fill_alias_table(rows: Indices, masses: Floats, stacks: Indices, table: Indices) -> None:
    # `stacks` holds the indices with a mass below 1 from its start, and the others from its end.
    small_count, large_start = 0, len(rows)
    for index in range(len(rows)):
        table[index, 0], table[index, 1] = ALIAS_RESOLUTION, rows[index]
        if masses[index] < 1:
            stacks[small_count], small_count = index, small_count + 1
        else:
            stacks[large_start - 1], large_start = index, large_start - 1
    while small_count and large_start < len(rows):
        small, large = stacks[small_count - 1], stacks[large_start]
        table[small, 0], table[small, 1] = round(masses[small] * ALIAS_RESOLUTION), rows[large]
        masses[large] -= 1 - masses[small]
        if masses[large] < 1:
            stacks[small_count - 1], large_start = large, large_start + 1
        else:
            small_count -= 1


def draw_row_counts(sampler: RowSampler, seed: np.uint64, row_count: int) -> Indices:
    """Return each row's multiplicity in the sample of the tree with this `seed`."""
    counts = np.empty(row_count, np.uint32)
    _draw_row_counts(sampler, seed, counts)
    return counts


@jit_entry_point
def _draw_row_counts(sampler: RowSampler, seed: np.uint64, counts: Indices) -> None:
    draw_rows(sampler, seed, counts)


@jit_inline
def draw_rows(sampler: RowSampler, state: np.uint64, counts: Indices) -> np.uint64:
    """Write each row's multiplicity to `counts`, and return the generator's new state."""
    rows, table, draw_count = sampler
    for row in range(len(counts)):
        counts[row] = 0
    for index in range(len(rows) if draw_count == 0 else 0):
        counts[rows[index]] = 1
    for _ in range(draw_count):
        state = advance_rng(state)
        drawn = draw_integer_below(state, len(rows))
        drawn_row = rows[drawn]
        if len(table):
            state, alias = advance_rng(state), table[drawn, 1]
            is_kept = draw_integer_below(state, ALIAS_RESOLUTION) < table[drawn, 0]
            drawn_row = drawn_row if is_kept else alias
        counts[drawn_row] += 1
    return state
