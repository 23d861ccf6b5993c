"""Updating the sample weights between the trees of AdaBoost."""

from typing import Any

from algos.arrays import Bytes, Indices
from algos.runtime.jit import jit_inline
from algos.trees.grower import TreeGrower
from algos.trees.histogram import AMOUNT, build_histogram
from algos.trees.partition import copy_rows, get_run_length

# Without a minimum, weights underflow to 0 after some thousands of rounds.
MIN_SAMPLE_WEIGHT = 1e-250


@jit_inline
def collect_misclassified(grower: TreeGrower[Any], predictions: Bytes, output: Indices) -> int:
    """Write the training rows that the last tree misclassifies to `output`. Return their count."""
    partition, y = grower.partition, grower.criterion.samples.channels
    rows, count = partition.rows[: int(grower.buffers.nodes[0].row_count)], 0
    while len(rows):
        run = rows[: get_run_length(rows, y, partition.node_indices)]  # one class in one leaf
        rows = rows[len(run) :]
        if predictions[run[0]] != y[run[0]]:
            copy_rows(run, output[count:])
            count += len(run)
    return count


@jit_inline
def get_total_weight(grower: TreeGrower[Any]) -> float:
    total = 0.0
    for class_weight in grower.buffers.totals[0, :, AMOUNT]:
        total += class_weight
    return total


@jit_inline
def update_sample_weights(
    grower: TreeGrower[Any], rows: Indices, factor: float, scale: float
) -> None:
    """Multiply the weights of `rows` by `factor`, and then all weights by `scale`."""
    # The root's histogram is linear in the weights, so it is updated from `rows` alone.
    features, samples, buffers = grower.features, grower.criterion.samples, grower.buffers
    root, increment = buffers.histograms[0], buffers.histograms[1]
    node_indices, last_bin = grower.partition.node_indices, features.bin_counts[0]
    build_histogram(features, grower.sampler.features, (samples,), rows, node_indices, increment)
    for label in range(len(root)):
        for slot in range(features.slot_offsets[-1]):
            weight = root[label, slot, AMOUNT] + (factor - 1) * increment[label, slot, AMOUNT]
            root[label, slot, AMOUNT] = weight * scale
        missing_weight = root[label, last_bin + 1, AMOUNT]
        buffers.totals[0, label, AMOUNT] = root[label, last_bin, AMOUNT] + missing_weight
    buffers.root_is_current[0] = True

    weights = samples.amounts
    for i in range(len(rows)):
        weights[rows[i]] *= factor
    for row in range(len(weights)):
        weights[row] = max(weights[row] * scale, MIN_SAMPLE_WEIGHT)
