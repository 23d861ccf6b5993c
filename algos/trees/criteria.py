"""Split criteria. Each owns its row statistics, its leaf value, its gain and a bound on the gain.

Compiled code calls their methods directly: the criterion's class selects the implementation at
compile time. A left child is given as a histogram slot and a `missing_slot`: see `get_left_sum`.
A gain is a function of three sums over the channels, so that moving one row updates it in O(1).
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from algos.arrays import Bytes, Floats, Indices, Ints
from algos.runtime.jit import jit_inline, jit_methods
from algos.trees.histogram import AMOUNT, COUNT, Layers, RowStatistics, get_left_sum, sum_channels
from algos.trees.partition import RowPartition, ThresholdRule, partition_rows

# Gains that differ by less are tied, as are class weights that differ by this fraction of the sum.
TOLERANCE = 1e-9
BITS_PER_NAT = 1 / math.log(2)
MIN_BOUNDED_VARIANCE = 1e-6  # for a more uneven split, rounding invalidates the entropy bound
MIN_VARIANCE = 1e-15  # a more uneven split of the weight is within rounding error
BELOW_MEAN, ABOVE_MEAN, WEIGHT_CHANNEL = 0, 1, 2

type Terms = tuple[float, float, float]  # the first is proportional to the left child's weight


@jit_methods
class Criterion(Protocol):
    @property
    def samples(self) -> RowStatistics: ...
    @property
    def channel_count(self) -> int: ...

    def get_layers(self) -> Layers: ...

    def compute_node_statistics(self, totals: Floats, rows: Indices) -> Any:
        """Return a node's statistics, given its totals by channel and its in-bag rows.

        They include `row_count`, `value` (the prediction), `is_pure`, and `magnitude`: the factor
        that converts the node's gain to an impurity decrease.
        """
        ...

    def recompute_totals(self, node: Any, totals: Floats, rows: Indices, partition: Any) -> Any:
        """Sum `totals` again from `rows`, and return the updated statistics of `node`."""
        ...

    def compute_terms(self, node: Any, channel: int, amount: float, count: float) -> Terms:
        """Return the summands of one channel, given its statistics in the left child."""
        ...

    def combine_terms(self, node: Any, sums: Terms) -> float:
        """Return the gain, given the sums of `compute_terms` over the channels."""
        ...

    def compute_gain_bound(
        self, node: Any, histogram: Floats, low_slot: int, high_slot: int, missing_slot: int
    ) -> float:
        """Bound the gain of every left child that contains `low_slot` and is within `high_slot`."""
        ...


@jit_methods
class Impurity(Protocol):
    def compute_impurity_term(self, fraction: float) -> float:
        """Return the summand of a class with this fraction of the weight."""
        ...


class ClassificationNode(NamedTuple):
    row_count: float
    value: float  # the class with the highest weight
    is_pure: bool
    magnitude: float  # the total weight
    inverse_weight: float
    impurity: float  # the entropy in nats, or the Gini impurity


class ClassCriterion(NamedTuple):
    """The base of two criteria. A row's channel is its class, and its amount is its weight."""

    samples: RowStatistics
    channel_count: int
    class_fractions: Floats  # [class]: its fraction of the current node's weight, and the inverse

    def get_layers(self) -> Layers:
        return (self.samples,)

    def compute_impurity_term(self, fraction: float) -> float:
        raise NotImplementedError

    def compute_node_statistics(self, totals: Floats, rows: Indices) -> ClassificationNode:
        weight = row_count = impurity = 0.0
        class_count = 0
        for label in range(len(totals)):
            weight += totals[label, AMOUNT]
            row_count += totals[label, COUNT]
            class_count += totals[label, COUNT] > 0
        inverse_weight = 1 / weight
        for label in range(len(totals)):
            fraction = self.class_fractions[label, 0] = totals[label, AMOUNT] * inverse_weight
            self.class_fractions[label, 1] = 1 / fraction if fraction > 0 else 0
            impurity += self.compute_impurity_term(fraction)
        value = float(argmax_with_tolerance(totals[:, AMOUNT]))
        return ClassificationNode(
            row_count, value, class_count < 2, weight, inverse_weight, impurity
        )

    def recompute_totals(
        self, node: ClassificationNode, totals: Floats, rows: Indices, partition: RowPartition
    ) -> ClassificationNode:
        sum_channels(self.get_layers(), rows, partition.node_indices, totals)
        return self.compute_node_statistics(totals, rows)


class Entropy(ClassCriterion):
    """Information gain in bits."""

    def compute_impurity_term(self, fraction: float) -> float:
        return -_p_log_p(fraction)

    def compute_terms(
        self, node: ClassificationNode, channel: int, amount: float, count: float
    ) -> Terms:
        p = amount * node.inverse_weight
        return p, _p_log_p(p) + _p_log_p(self.class_fractions[channel, 0] - p), 0.0

    def combine_terms(self, node: ClassificationNode, sums: Terms) -> float:
        left, joint, _ = sums
        return (node.impurity + joint - _p_log_p(left) - _p_log_p(1 - left)) * BITS_PER_NAT

    def compute_gain_bound(
        self,
        node: ClassificationNode,
        histogram: Floats,
        low_slot: int,
        high_slot: int,
        missing_slot: int,
    ) -> float:
        # The gain is the Kullback-Leibler divergence of the joint distribution of class and side
        # from the product of its marginals. A cell at 1 + x times its expected weight adds
        # (1 + x)·ln(1 + x) − x times that weight, which is at most x²·min(2, 1 + |x|/3 + 2x²/3)/2.
        low, high = _sum_over_channels(histogram, low_slot, high_slot, missing_slot, AMOUNT)
        scale = node.inverse_weight
        low, high = low * scale, high * scale
        variance = min(low * (1 - low), high * (1 - high))
        if variance < MIN_BOUNDED_VARIANCE:
            return np.inf
        inverse_variance, bound = 1 / variance, 0.0
        for label in range(len(histogram)):
            fraction, inverse = self.class_fractions[label, 0], self.class_fractions[label, 1]
            class_low = get_left_sum(histogram, label, low_slot, missing_slot, AMOUNT) * scale
            class_high = get_left_sum(histogram, label, high_slot, missing_slot, AMOUNT) * scale
            excess = _bound_excess(fraction, low, high, class_low, class_high)
            x = excess * inverse * inverse_variance
            bound += excess * x * min(2.0, 1 + (1 + 2 * x) * x * (1 / 3))
        return bound * BITS_PER_NAT / 2


class Gini(ClassCriterion):
    """The decrease in Gini impurity.

    If the fraction L of the weight goes left, and a class with the fraction f of the weight has p
    of it on the left, the decrease is Σ(p − f·L)² / (L·(1 − L)).
    """

    def compute_impurity_term(self, fraction: float) -> float:
        return fraction * (1 - fraction)

    def compute_terms(
        self, node: ClassificationNode, channel: int, amount: float, count: float
    ) -> Terms:
        p = amount * node.inverse_weight
        return p, p * p, p * self.class_fractions[channel, 0]

    def combine_terms(self, node: ClassificationNode, sums: Terms) -> float:
        left, squares, products = sums
        excess = squares - left * (2 * products - left * (1 - node.impurity))
        variance = max(left * (1 - left), MIN_VARIANCE)
        return min(max(excess, 0.0) / variance, 2 * variance)  # only rounding exceeds the limit

    def compute_gain_bound(
        self,
        node: ClassificationNode,
        histogram: Floats,
        low_slot: int,
        high_slot: int,
        missing_slot: int,
    ) -> float:
        low, high = _sum_over_channels(histogram, low_slot, high_slot, missing_slot, AMOUNT)
        scale, squares = node.inverse_weight, 0.0
        for label in range(len(histogram)):
            class_low = get_left_sum(histogram, label, low_slot, missing_slot, AMOUNT)
            class_high = get_left_sum(histogram, label, high_slot, missing_slot, AMOUNT)
            excess = _bound_excess(self.class_fractions[label, 0], low, high, class_low, class_high)
            squares += (excess * scale) ** 2
        variance = min(low * scale * (1 - low * scale), high * scale * (1 - high * scale))
        return squares / variance if variance > MIN_VARIANCE else np.inf


class RegressionNode(NamedTuple):
    row_count: float
    value: float  # the mean target
    is_pure: bool
    magnitude: float  # the sum of squared errors
    weight: float
    scale: float  # 1 / √magnitude
    mean_deviation: float  # of the targets from the centre that the amounts are measured from


class SquaredError(NamedTuple):
    """The fraction of a node's squared error that a split removes.

    A row's channel is its side of the mean, and its amount is its absolute deviation from the
    mean. Both channels then grow monotonically with the left child, which the bound requires.
    """

    samples: RowStatistics
    channel_count: int
    targets: Floats
    weight_layer: Any = None  # only in WeightedSquaredError

    def get_layers(self) -> Layers:
        return (self.samples,)

    def compute_node_statistics(self, totals: Floats, rows: Indices) -> RegressionNode:
        origin = self.targets[rows[0]]  # shifting by one target avoids catastrophic cancellation
        total = squares = total_weight = 0.0
        row_count = 0
        for i in range(len(rows)):
            weight = _get_row_weight(self.get_layers(), rows[i])
            deviation = self.targets[rows[i]] - origin
            row_count += self.samples.counts[rows[i]]
            total_weight += weight
            total += weight * deviation
            squares += weight * deviation * deviation
        mean, error = origin + total / total_weight, squares - total / total_weight * total
        return _make_regression_node(float(row_count), total_weight, mean, error, totals)

    def recompute_totals(
        self, node: RegressionNode, totals: Floats, rows: Indices, partition: RowPartition
    ) -> RegressionNode:
        for i in range(len(rows)):
            weight = _get_row_weight(self.get_layers(), rows[i])
            deviation = self.targets[rows[i]] - node.value
            self.samples.channels[rows[i]] = ABOVE_MEAN if deviation > 0 else BELOW_MEAN
            self.samples.amounts[rows[i]] = weight * abs(deviation)
        index: Any = np.int64(partition.node_indices[rows[0]])
        rule = ThresholdRule(
            self.targets, node.value, False, partition.node_indices, (index, index)
        )
        partition_rows(rows, partition.row_buffer, rule)
        sum_channels(self.get_layers(), rows, partition.node_indices, totals)
        return _make_regression_node(
            node.row_count, node.weight, node.value, node.magnitude, totals
        )

    def compute_terms(
        self, node: RegressionNode, channel: int, amount: float, count: float
    ) -> Terms:
        if channel == WEIGHT_CHANNEL:
            return amount, 0.0, 0.0
        weight = count if len(self.get_layers()) == 1 else 0.0
        return weight, amount if channel == ABOVE_MEAN else -amount, 0.0

    def combine_terms(self, node: RegressionNode, sums: Terms) -> float:
        # If the weight l out of n goes left and its sum exceeds l times the mean by d, the squared
        # error decreases by d²·n / (l·(n − l)).
        left, total, _ = sums
        excess = (total - left * node.mean_deviation) * node.scale
        variance = max(left * (node.weight - left), MIN_VARIANCE * node.weight * node.weight)
        return excess * excess * node.weight / variance

    def compute_gain_bound(
        self,
        node: RegressionNode,
        histogram: Floats,
        low_slot: int,
        high_slot: int,
        missing_slot: int,
    ) -> float:
        first, statistic = (0, COUNT) if len(self.get_layers()) == 1 else (WEIGHT_CHANNEL, AMOUNT)
        weights = histogram[first:]
        low, high = _sum_over_channels(weights, low_slot, high_slot, missing_slot, statistic)
        variance = min(low * (node.weight - low), high * (node.weight - high))
        min_sum = get_left_sum(histogram, ABOVE_MEAN, low_slot, missing_slot, AMOUNT)
        min_sum -= get_left_sum(histogram, BELOW_MEAN, high_slot, missing_slot, AMOUNT)
        max_sum = get_left_sum(histogram, ABOVE_MEAN, high_slot, missing_slot, AMOUNT)
        max_sum -= get_left_sum(histogram, BELOW_MEAN, low_slot, missing_slot, AMOUNT)
        expected = low * node.mean_deviation, high * node.mean_deviation
        excess = max(max_sum - min(expected), max(expected) - min_sum) * node.scale
        return excess * excess * node.weight / variance if variance > 0 else np.inf


class WeightedSquaredError(SquaredError):
    """For weights other than the rows' counts: a second layer sums them in WEIGHT_CHANNEL."""

    def get_layers(self) -> Layers:
        return self.samples, self.weight_layer


CLASS_CRITERIA: dict[str, type[Entropy | Gini]] = {"entropy": Entropy, "gini": Gini}


def create_class_criterion(name: str, y: Ints, counts: Bytes) -> Entropy | Gini:
    """Return a criterion for class indices `y`, with each row's weight set to its count."""
    class_count = int(y.max()) + 1
    samples = RowStatistics(y.astype(np.uint8), counts.astype(np.float64), counts)
    return CLASS_CRITERIA[name](samples, class_count, np.empty((class_count, 2)))


def create_squared_error_criterion(counts: Bytes, weights: Floats | None = None) -> SquaredError:
    """Return the criterion. The caller writes to its `targets` before each tree.

    `weights` are summed over each row's copies, and default to `counts`.
    """
    size = len(counts)
    samples = RowStatistics(np.zeros(size, np.uint8), np.empty(size), counts)
    if weights is None:
        return SquaredError(samples, 2, np.empty(size))
    layer = RowStatistics(np.full(size, WEIGHT_CHANNEL, np.uint8), weights, np.zeros_like(counts))
    return WeightedSquaredError(samples, 3, np.empty(size), layer)


@jit_inline
def compute_gain(
    criterion: Criterion, node: Any, histogram: Floats, slot: int, missing_slot: int
) -> float:
    first = second = third = 0.0
    for channel in range(len(histogram)):
        amount = get_left_sum(histogram, channel, slot, missing_slot, AMOUNT)
        count = get_left_sum(histogram, channel, slot, missing_slot, COUNT)
        terms = criterion.compute_terms(node, channel, amount, count)
        first, second, third = first + terms[0], second + terms[1], third + terms[2]
    return criterion.combine_terms(node, (first, second, third))


@jit_inline
def argmax_with_tolerance(weights: Floats) -> int:
    """Return the lowest index whose weight is tied with the maximum."""
    total = maximum = 0.0
    for weight in weights:
        total += weight
        maximum = max(maximum, weight)
    best_index = 0
    for index in range(len(weights) - 1, -1, -1):
        best_index = index if weights[index] >= maximum - TOLERANCE * total else best_index
    return best_index


@jit_inline
def _p_log_p(p: float) -> float:
    return p * math.log(p) if p > 0 else 0.0


@jit_inline
def _bound_excess(
    fraction: float, low: float, high: float, class_low: float, class_high: float
) -> float:
    """Bound how far a class's weight in a left child is from `fraction` of that child's weight."""
    return abs(
        max(
            class_high - fraction * (low - class_low + class_high),
            fraction * (high - class_high + class_low) - class_low,
        )
    )


@jit_inline
def _get_row_weight(layers: Layers, row: int) -> float:
    return float(layers[0].counts[row] if len(layers) == 1 else layers[-1].amounts[row])


@jit_inline
def _sum_over_channels(
    histogram: Floats, low_slot: int, high_slot: int, missing_slot: int, statistic: int
) -> tuple[float, float]:
    low = high = 0.0
    for channel in range(len(histogram)):
        low += get_left_sum(histogram, channel, low_slot, missing_slot, statistic)
        high += get_left_sum(histogram, channel, high_slot, missing_slot, statistic)
    return low, high


@jit_inline
def _make_regression_node(
    row_count: float, weight: float, mean: float, squared_error: float, totals: Floats
) -> RegressionNode:
    scale = 1 / math.sqrt(max(squared_error, 0.0))
    mean_deviation = (totals[ABOVE_MEAN, AMOUNT] - totals[BELOW_MEAN, AMOUNT]) / weight
    is_pure = squared_error <= 0
    return RegressionNode(row_count, mean, is_pure, squared_error, weight, scale, mean_deviation)
