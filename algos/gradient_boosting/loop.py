"""Second-order boosting: gradient combination with a Newton step in each leaf."""

from typing import Any, NamedTuple

import numpy as np

from algos.arrays import Bools, Floats, Singles
from algos.gradient_boosting.losses import AbsoluteError, BoostingLoss
from algos.gradient_boosting.parameters import RunSettings
from algos.runtime.cancellation import raise_if_cancelled
from algos.runtime.jit import jit_entry_point, jit_inline
from algos.runtime.team import sum_over_team
from algos.trees.binning import NUMERIC, BinnedFeatures
from algos.trees.gradient_histogram import (
    FIXED_POINT_SCALE,
    Quantization,
    choose_field_bits,
    quantize_gradients,
)
from algos.trees.gradient_splitting import SplitLimits, compute_newton_step
from algos.trees.leafwise_grower import (
    LeafwiseGrower,
    LeafwiseParameters,
    create_leafwise_growers,
    grow_leafwise_tree,
)
from algos.trees.nodes import PackedTrees, allocate_trees, concatenate_trees
from algos.trees.sampling import Seeds, generate_tree_seeds
from algos.workers import Threads

MIN_HESSIAN = 1e-3  # of a leaf: a Newton step with less curvature is unreliable
CATEGORY_SMOOTHING = 10.0  # see `SplitLimits`
CATEGORY_PENALTY = 0.5  # times the expected gain of a split that fits only noise
MIN_CELLS_PER_THREAD = 100_000  # with fewer, synchronising costs more than it saves
CELLS_PER_BATCH = 100_000_000  # about 0.1 s of work
NODES_PER_BATCH = 200_000


class BoostingShard(NamedTuple):
    """One thread's rows."""

    loss: BoostingLoss  # it holds their targets
    F: Floats  # [output, row]: the raw scores so far
    g: Singles
    h: Singles
    train_weights: Singles  # 0 for the other rows
    validation_weights: Singles


class RoundParameters(NamedTuple):
    learning_rate: float
    l2: float
    min_samples_leaf: int
    max_hessian: float  # of one row, weight included
    field_bits: int
    row_count: int


@jit_entry_point
def _run_rounds(
    shard: BoostingShard,
    grower: LeafwiseGrower,
    parameters: RoundParameters,
    seeds: Seeds,
    trees: PackedTrees,
    validation_losses: Floats,
) -> None:
    loss, F, g, h, weights, _ = shard
    rows = grower.row_shard.rows
    for t in range(len(validation_losses)):
        # 1. Compute each row's gradient g and Hessian h at the current scores F.
        loss.compute_derivatives(F, weights, g, h)
        for k in range(len(F)):
            # 2. Fit a tree, choosing the splits that lower the loss's quadratic approximation most.
            index = t * len(F) + k
            limits, step_scale, gain_scale = _prepare_tree(
                grower, parameters, g[k], h[k], seeds[index]
            )
            leaf_count = grow_leafwise_tree(grower, limits, gain_scale, seeds[index], trees, index)

            for leaf in grower.leaves[:leaf_count]:
                # 3. In each leaf, take the Newton step −Σg / (Σh + λ), times the learning rate.
                in_bag = rows[leaf.start : leaf.stop]
                step = compute_newton_step(leaf.sums, limits) * step_scale
                step = parameters.learning_rate * loss.compute_leaf_step(step, F, weights, in_bag)
                trees.nodes[trees.offsets[index, 0] + leaf.node_index].value = step

                # 4. Add the step to the scores of the leaf's rows.
                _add_step(F[k], in_bag, step)
                _add_step(F[k], rows[leaf.holdout_start : leaf.holdout_stop], step)
        validation_losses[t] = _sum_validation_loss(shard, grower)
        if grower.member.cancelled[0]:
            return


@jit_inline
def _prepare_tree(
    grower: LeafwiseGrower, parameters: RoundParameters, g: Singles, h: Singles, seed: np.uint64
) -> tuple[SplitLimits, float, float]:
    """Quantise `g` and `h`. Return the limits in those units, and a step's and a gain's factor."""
    dither = int(np.int64(seed >> np.uint64(32))) + grower.row_shard.first_row
    units: Quantization = quantize_gradients(
        g,
        h,
        parameters.max_hessian,
        parameters.field_bits,
        parameters.row_count,
        dither,
        grower.member,
        grower.row_shard.records,
    )
    limits = SplitLimits(
        units.field_bits,
        parameters.l2 * units.hessian_scale,
        parameters.min_samples_leaf,
        int(MIN_HESSIAN * units.hessian_scale) + 1,
        int(min(float(parameters.min_samples_leaf) * units.max_hessian, 2.0**31)),
        CATEGORY_SMOOTHING * units.hessian_scale,
        CATEGORY_PENALTY * units.noise,
    )
    step_scale = units.hessian_scale / units.gradient_scale
    return limits, step_scale, step_scale / units.gradient_scale


@jit_inline
def _add_step(scores: Floats, rows: Any, step: float) -> None:
    for i in range(len(rows)):
        scores[rows[i]] += step


@jit_inline
def _sum_validation_loss(shard: BoostingShard, grower: LeafwiseGrower) -> float:
    total = 0
    for row in grower.row_shard.initial_rows[grower.row_shard.train_count :]:
        loss = shard.validation_weights[row] * shard.loss.compute_loss(shard.F, row)
        total += int(loss * FIXED_POINT_SCALE)
    return sum_over_team(grower.member, total) / FIXED_POINT_SCALE


class Booster:
    """One boosting run, which can be continued. The sample weights have a mean of 1."""

    def __init__(
        self,
        features: BinnedFeatures,
        loss: Any,
        intercept: Floats,
        weights: Singles | None,
        train_mask: Bools,
        validation_mask: Bools,
        settings: RunSettings,
        thread_count: int,
    ) -> None:
        feature_count, row_count = features.bins.shape
        max_threads = min(features.bins.size // MIN_CELLS_PER_THREAD, feature_count)
        # A leaf's median needs all of its rows in one thread.
        team_size = 1 if isinstance(loss, AbsoluteError) else max(1, min(thread_count, max_threads))
        tree = LeafwiseParameters(settings.max_depth, settings.max_features, settings.subsample)
        self._growers = create_leafwise_growers(
            features, train_mask, validation_mask, weights, tree, settings.max_leaves, team_size
        )
        weights = np.ones(row_count, np.float32) if weights is None else weights
        self._shards = []
        for grower in self._growers:
            start, length = grower.row_shard.first_row, len(grower.row_shard.records)
            span, shape = slice(start, start + length), (len(intercept), length)
            shard = BoostingShard(
                loss._replace(y=loss.y[span]),
                np.repeat(intercept, length).reshape(shape),
                np.empty(shape, np.float32),
                np.empty(shape, np.float32),
                weights[span] * train_mask[span],
                weights[span],
            )
            self._shards.append(shard)
        self._parameters = RoundParameters(
            settings.learning_rate,
            settings.l2,
            settings.min_samples_leaf,
            loss.max_hessian * float(weights.max()),
            choose_field_bits(row_count, settings.min_samples_leaf),
            row_count,
        )
        self._output_count, self._max_leaves = len(intercept), settings.max_leaves
        self._has_categories = bool((features.first_categories != NUMERIC).any())
        self._seeds = generate_tree_seeds(settings.max_rounds * len(intercept), [settings.seed])
        self._parts: list[PackedTrees] = []
        cells = features.bins.size + 256 * feature_count * settings.max_leaves
        trees_per_batch = min(
            CELLS_PER_BATCH // cells, NODES_PER_BATCH // (2 * settings.max_leaves)
        )
        self._batch_size = max(1, trees_per_batch // len(intercept))

    def run_rounds(self, round_count: int) -> Floats:
        """Add `round_count` rounds, and return the validation rows' total loss after each."""
        losses = np.empty((len(self._growers), round_count))
        for start in range(0, round_count, self._batch_size):
            jobs = list(enumerate(losses[:, start : start + self._batch_size]))
            if len(jobs) == 1:
                trees = self._run_member(None, jobs[0])
            else:
                *_, (_, trees) = Threads(len(jobs)).completed(self._run_member, None, jobs)
            raise_if_cancelled()
            self._parts.append(concatenate_trees([trees.get_range(0, trees.tree_count)]))
            self._seeds = self._seeds[trees.tree_count :]
        return np.asarray(losses[0])

    def get_trees(self) -> PackedTrees:
        return concatenate_trees(self._parts)

    def _run_member(self, _: None, job: tuple[int, Floats]) -> PackedTrees:
        rank, losses = job
        tree_count = len(losses) * self._output_count
        split_count = tree_count * (self._max_leaves - 1)
        trees = allocate_trees(
            tree_count, 2 * split_count + tree_count, split_count * self._has_categories
        )
        shard, grower = self._shards[rank], self._growers[rank]
        _run_rounds(shard, grower, self._parameters, self._seeds, trees, losses)
        return trees
