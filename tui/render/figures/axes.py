"""Configuration of matplotlib `Axes`: scales, limits, ticks and labels."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from algos.arrays import Floats
from tui.render.figures.style import wrap_label
from tui.results import Axis, Bars, Figure, Line, ReferenceLine

MAX_MAGNITUDE = 1e200  # matplotlib's margins and ticks overflow for larger values
MAX_CATEGORY_TICKS = 40
MAX_CATEGORY_LENGTH = 28
TICK_STEPS = (1, 2, 5, 10)
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def replace_invalid_values(values: ArrayLike, log: bool = False) -> Floats:
    """Return `values` as floats, with NaN for those that a linear or `log` axis cannot show."""
    numbers = np.asarray(values, dtype=float)
    minimum = 1 / MAX_MAGNITUDE if log else -MAX_MAGNITUDE
    return np.where((minimum < numbers) & (numbers < MAX_MAGNITUDE), numbers, np.nan)


def set_scales_and_limits(axes: Axes, figures: Sequence[Figure]) -> None:
    """Use the axis types of `figures[0]`, with limits that cover the data of all `figures`."""
    x_axis, y_axis = figures[0].x, figures[0].y
    x_values = np.concatenate([[], *_iter_data_extents(figures, "x")])
    y_values = np.concatenate([[], *_iter_data_extents(figures, "y")])
    if x_axis.log:
        axes.set_xscale("log")
    if y_axis.log:
        axes.set_yscale("log")
    bottom, top = compute_limits(y_axis, y_values)
    has_bars = any(isinstance(layer, Bars) for layer in figures[0].layers)
    if has_bars and not y_axis.log and not y_axis.limits and not (y_values < 0).any():
        bottom = 0  # no margin below the bars' baseline
    axes.set(xlim=compute_limits(x_axis, x_values), ylim=(bottom, top))


def _iter_data_extents(
    figures: Sequence[Figure], axis_name: Literal["x", "y"]
) -> Iterator[ArrayLike]:
    """Yield the values that the limits must cover, including bar widths and error bands."""
    for layer in (layer for figure in figures for layer in figure.layers):
        if isinstance(layer, ReferenceLine):
            yield [layer.at] if layer.axis == axis_name else []
            continue
        values = getattr(layer, axis_name)
        yield values
        if isinstance(layer, Line) and axis_name == "y" and layer.error_band is not None:
            yield from (values - layer.error_band, values + layer.error_band)
        if isinstance(layer, Bars):
            margin = compute_bar_spacing(layer) / 2
            yield from (values - margin, values + margin) if axis_name == "x" else ([0],)


def compute_bar_spacing(bars: Bars) -> float:
    """Return the smallest distance between distinct bar positions, or 1 for a single position."""
    gaps = np.diff(np.unique(bars.x[np.isfinite(bars.x)]))
    return float(gaps.min()) if len(gaps) else 1.0


def compute_limits(axis: Axis, values: Floats) -> tuple[float, float]:
    """Return `axis.limits` if they are valid, or else the range of `values` plus a margin."""
    if axis.limits and np.ptp(replace_invalid_values(axis.limits, axis.log)) > 0:
        return axis.limits
    values = replace_invalid_values(values, axis.log)
    values = values[np.isfinite(values)]
    values = np.log10(values) if axis.log else values
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    magnitude = max(abs(low), abs(high))
    is_degenerate = high - low <= max(1e-12 * magnitude, 1 / MAX_MAGNITUDE)
    margin = 0.1 * magnitude + 0.1 if is_degenerate else 0.03 * (high - low)
    low, high = low - margin, high + margin
    return (10**low, 10**high) if axis.log else (low, high)


def set_ticks_and_labels(
    axes: Axes,
    figure: Figure,
    *,
    label_left: bool = True,
    label_bottom: bool = True,
    compact: bool = False,
) -> None:
    """`compact` is for a panel of a grid, which has fewer ticks and no gridlines."""
    x_arrays = [layer.x for layer in figure.layers if not isinstance(layer, ReferenceLine)]
    is_integer_x = all(np.array_equal(x, np.round(x)) for x in x_arrays)
    _set_ticks(axes.xaxis, figure.x, 5 if compact else 11, integer_ticks=is_integer_x)
    _set_ticks(axes.yaxis, figure.y, 5 if compact else 7, integer_ticks=False)
    categories_length = len(figure.x.categories) * max(map(len, figure.x.categories), default=0)
    if categories_length > (40 if compact else 85):
        axes.tick_params("x", labelrotation=40, labelrotation_mode="xtick")
    if not compact:
        axes.grid(axis="y")
    axes.tick_params(labelleft=label_left, labelbottom=label_bottom)
    if label_bottom:
        axes.set_xlabel(wrap_label(figure.x.label, 45 if compact else 90))
    if label_left:
        axes.set_ylabel(wrap_label(figure.y.label, 22 if compact else 36))


def _set_ticks(target: MatplotlibAxis, axis: Axis, max_intervals: int, integer_ticks: bool) -> None:
    if axis.categories:
        stride = math.ceil(len(axis.categories) / MAX_CATEGORY_TICKS)
        positions = range(0, len(axis.categories), stride)
        target.set_ticks(positions, list(map(_format_category, axis.categories[::stride])))
        return
    low, high = target.get_view_interval()
    if axis.log and (ratio := high / low) > 8:
        subs = TICK_STEPS[:3] if ratio < 200 else (1,)
        target.set_major_locator(LogLocator(subs=subs, numticks=max_intervals + 1))
        target.set_major_formatter(FuncFormatter(_format_power if ratio > 1e5 else _format_decimal))
    else:
        target.set_major_locator(
            MaxNLocator(max_intervals, steps=TICK_STEPS, integer=integer_ticks)
        )
        if axis.log:
            target.set_major_formatter(FuncFormatter(_format_decimal))
    target.set_minor_locator(NullLocator())


def _format_category(name: str) -> str:
    if len(name) > MAX_CATEGORY_LENGTH:
        name = name[: MAX_CATEGORY_LENGTH - 1] + "…"
    return wrap_label(name, MAX_CATEGORY_LENGTH)


def _format_decimal(value: float, _position: int) -> str:
    return f"{value:g}"


def _format_power(value: float, _position: int) -> str:
    """Format a power of ten with Unicode superscripts, because mathtext is disabled."""
    return "10" + f"{np.log10(value):z.0f}".translate(SUPERSCRIPTS)
