"""Axis scales: limits, normalization of data values, and tick locations and labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from algos.arrays import Floats, Ints
from algos.text import replace_control_characters
from tui.results import Axis

MAX_MAGNITUDE = 1e300  # values are clipped to this, so that their differences stay finite
MIN_RELATIVE_RANGE = 1e-11  # a smaller range, relative to its endpoints, is rounding error
MIN_DATA_FRACTION = 0.8  # of the rows, after `Scale.align_ticks` expands the range

type Ticks = list[tuple[float, str]]  # (normalized position, label)
type TickCandidates = tuple[Sequence[float], Sequence[str]]  # (data values, labels)


@dataclass(frozen=True)
class Scale:
    """A map from data values to [0, 1]. On a log axis, `low` and `high` are base-10 exponents."""

    axis: Axis
    low: float
    high: float
    integer_ticks: bool

    def normalize_values(self, values: Floats | Ints) -> Floats:
        """Map `low` to 0 and `high` to 1. Values outside the axis's domain become NaN."""
        with np.errstate(all="ignore"):
            positions = (transform_values(self.axis, values) - self.low) / (self.high - self.low)
        return positions.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)

    def compute_ticks(self, max_count: int) -> Ticks:
        """Return up to `max_count` round ticks, or more if that is the only way to get two."""
        best_ticks: Ticks = []
        for values, labels in self._iter_tick_candidates():
            ticks = zip(self.normalize_values(np.array(values)).tolist(), labels, strict=True)
            visible_ticks = [tick for tick in ticks if -1e-9 <= tick[0] <= 1 + 1e-9]
            if len(visible_ticks) > max_count and len(best_ticks) >= 2:
                break
            best_ticks = max(best_ticks, visible_ticks, key=len)
        return best_ticks

    def align_ticks(self, ticks: Ticks, row_count: int) -> tuple[Scale, Ticks]:
        """Expand the range so that `ticks` fall on the centers of evenly spaced rows.

        Return the scale and ticks unchanged if the ticks are uneven, or if the data would then
        fill less than `MIN_DATA_FRACTION` of the rows.
        """
        positions = np.array([position for position, _ in ticks])
        if len(ticks) < 2 or np.ptp(np.diff(positions)) > 1e-6:
            return self, ticks
        step = positions[1] - positions[0]
        min_rows_per_tick = math.ceil(MIN_DATA_FRACTION * step * row_count)
        for rows_per_tick in range(int(step * row_count), min_rows_per_tick - 1, -1):
            data_rows = rows_per_tick / step  # the height of the current range, in rows
            first_tick_row = positions[0] * data_rows
            padding_rows = math.ceil(first_tick_row - 0.5) + 0.5 - first_tick_row
            if padding_rows + data_rows <= row_count:
                row_height = (self.high - self.low) / data_rows
                low = self.low - padding_rows * row_height
                aligned_ticks = [
                    ((padding_rows + position * data_rows) / row_count, label)
                    for position, label in ticks
                ]
                return replace(self, low=low, high=low + row_count * row_height), aligned_ticks
        return self, ticks

    def _iter_tick_candidates(self) -> Iterator[TickCandidates]:
        """Yield sets of ticks from coarse to fine."""
        if categories := self.axis.categories:
            yield range(len(categories)), list(map(replace_control_characters, categories))
        elif not self.axis.log:
            yield from _iter_linear_ticks(self.low, self.high, self.integer_ticks)
        elif self.high - self.low < 1:
            yield from _iter_linear_ticks(10**self.low, 10**self.high, self.integer_ticks)
        else:
            for exponents, _ in _iter_linear_ticks(self.low, self.high, integer_ticks=True):
                yield _label_log_ticks([10.0**exponent for exponent in exponents])
            decades = range(math.floor(self.low), math.ceil(self.high) + 1)
            yield _label_log_ticks(
                [mantissa * 10.0**exponent for exponent in decades for mantissa in (1, 2, 5)]
            )


def fit_scale(axis: Axis, data: Sequence[Floats | Ints], integer_ticks: bool = False) -> Scale:
    """Return a scale over `axis.limits` if they are valid, or else one that covers `data`."""
    limits = transform_values(axis, np.array(axis.limits or (np.nan, np.nan)))
    if np.isfinite(limits).all():
        return Scale(axis, *compute_range(limits), integer_ticks)
    if axis.categories:
        return Scale(axis, -0.5, len(axis.categories) - 0.5, integer_ticks)
    low, high = compute_range(transform_values(axis, np.concatenate([*data, []], dtype=float)))
    # Snap each limit to a nearby multiple of a round step, so that the limit gets a tick.
    span = high - low
    step = 1.0 if axis.log else next(step for step in _iter_round_steps(span) if 3 * step < span)
    rounded_low, rounded_high = math.floor(low / step) * step, math.ceil(high / step) * step
    snap_distance = span / 16
    if low - rounded_low < snap_distance:
        low = rounded_low
    if rounded_high - high < snap_distance:
        high = rounded_high
    return Scale(axis, low, high, integer_ticks)


def transform_values(axis: Axis, values: Floats | Ints) -> Floats:
    """Return `values`, or their log10 on a log axis, with NaN for those outside the domain."""
    numbers = np.asarray(values, dtype=float)
    valid_mask = np.isfinite(numbers) & (numbers > 0 if axis.log else True)
    minimum = 1 / MAX_MAGNITUDE if axis.log else -MAX_MAGNITUDE
    numbers = np.where(valid_mask, numbers.clip(minimum, MAX_MAGNITUDE), np.nan)
    return np.log10(numbers) if axis.log else numbers


def compute_range(values: Floats) -> tuple[float, float]:
    """Return the (min, max) of the finite `values`, expanded if degenerate; (0, 1) if none."""
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    magnitude = max(abs(low), abs(high))
    if high - low > max(magnitude * MIN_RELATIVE_RANGE, 1 / MAX_MAGNITUDE):
        return low, high
    margin = min(magnitude / 2, max(1, magnitude / 1000)) if magnitude > 1 / MAX_MAGNITUDE else 1
    return low - margin, high + margin


def _iter_round_steps(span: float) -> Iterator[float]:
    """Yield …, 5, 2, 1, 0.5, 0.2, 0.1, … indefinitely, starting above `span`."""
    for exponent in count(math.ceil(math.log10(span)), -1):
        yield from (mantissa * 10.0**exponent for mantissa in (5, 2, 1))


def _iter_linear_ticks(low: float, high: float, integer_ticks: bool) -> Iterator[TickCandidates]:
    if high <= low:  # distinct exponents on a log axis can round to the same value
        return
    magnitude = max(abs(low), abs(high))
    for step in _iter_round_steps(high - low):
        if (integer_ticks and step < 1) or (high - low) / step > 100:
            return
        multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        values = [multiple * step for multiple in multiples]
        yield values, [_format_linear_tick(value, step, magnitude) for value in values]


def _format_linear_tick(value: float, step: float, axis_magnitude: float) -> str:
    """Format `value` with the fewest digits that distinguish ticks `step` apart."""
    step_exponent = math.floor(math.log10(step) + 1e-9)
    if 1e-3 <= axis_magnitude < 1e6:
        return f"{value:.{max(0, -step_exponent)}f}"
    if value == 0:
        return "0"
    value_exponent = math.floor(math.log10(abs(value)) + 1e-9)
    return _format_scientific(value, max(0, value_exponent - step_exponent))


def _label_log_ticks(values: list[float]) -> TickCandidates:
    if all(1e-3 <= value < 1e5 for value in values):
        return values, [f"{value:g}" for value in values]
    return values, ["1" if value == 1 else _format_scientific(value, 0) for value in values]


def _format_scientific(value: float, decimal_count: int) -> str:
    """Format `value` with an unpadded exponent: 1e8 rather than 1e+08."""
    mantissa, exponent = f"{value:.{decimal_count}e}".split("e")
    return f"{mantissa}e{int(exponent)}"
