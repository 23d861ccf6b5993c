"""Drawing of a figure's layers, a surface or a sparsity pattern on matplotlib `Axes`.

Each public function returns the legend handles of what it drew.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from algos.arrays import Floats
from tui.render.figures.axes import (
    TICK_STEPS,
    compute_bar_spacing,
    compute_limits,
    replace_invalid_values,
)
from tui.render.figures.style import (
    COLORS,
    GRAY,
    HATCHES,
    LINESTYLES,
    MARKERS,
    MUTED_COLOR,
    REFERENCE_LINESTYLES,
    SCATTER_COLORS,
    wrap_label,
)
from tui.results import (
    Axis,
    Bars,
    Contours,
    Figure,
    Layer,
    Line,
    Pattern,
    Points,
    ReferenceLine,
    Surface,
)

type LegendHandles = dict[str, Artist]  # by label

MAX_AXES_COORDINATE = 1e5  # the axes are the unit square
MAX_PATTERN_BINS = 300  # per side; in a larger matrix, one square covers several entries
MAX_PATTERN_BLOCKS = 20  # per side; with more, the gridlines are omitted
MESH_EDGE_COLOR = "#555555"


class PropertyCycler:
    """Assigns each label a stable value from each property cycle, in order of first use."""

    def __init__(self) -> None:
        self._labels_by_cycle: dict[tuple[object, ...], list[str]] = {}

    def get_value[T](self, cycle: tuple[T, ...], label: str) -> T:
        labels = self._labels_by_cycle.setdefault(cycle, [])
        if label not in labels:
            labels.append(label)
        return cycle[labels.index(label) % len(cycle)]


def draw_layers(
    axes: Axes, figure: Figure, cycler: PropertyCycler, compact: bool = False
) -> LegendHandles:
    """Draw on `axes`, whose limits must be set. Figures that share `cycler` can share a legend."""
    plotter = LayerPlotter(axes, figure, cycler, size_factor=0.75 if compact else 1.0)
    handles = {layer.label: plotter.draw_layer(layer) for layer in figure.layers}
    handles.pop("", None)
    return handles


@dataclass(frozen=True)
class LayerPlotter:
    """Creates the artists of one figure's layers."""

    axes: Axes
    figure: Figure
    cycler: PropertyCycler
    size_factor: float  # scales line widths and scatter markers

    def draw_layer(self, layer: Layer) -> Artist:
        """Draw `layer` and return its legend handle."""
        match layer:
            case Line():
                return self._draw_line(layer)
            case Points():
                return self._draw_points(layer)
            case Bars():
                return self._draw_bars(layer)
            case Contours():
                return self._draw_contours(layer)
            case ReferenceLine():
                return self._draw_reference_line(layer)

    def _clamp_points(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Return shape (2, point_count), with distant points scaled to `MAX_AXES_COORDINATE`.

        matplotlib generates every dash of a dashed line, even one that extends to 1e100.
        """
        x = replace_invalid_values(x, self.figure.x.log)
        y = replace_invalid_values(y, self.figure.y.log)
        points = np.column_stack([x, y])
        data_to_axes = self.axes.transScale + self.axes.transLimits
        axes_points = data_to_axes.transform(points)
        ratios = np.abs(axes_points).max(axis=1, keepdims=True) / MAX_AXES_COORDINATE
        clamped_points = data_to_axes.inverted().transform(axes_points / ratios)
        return np.where(ratios <= 1, points, clamped_points).T

    def _plot_layer(self, layer: Line | Points, **properties: Any) -> Line2D:
        return self.axes.plot(*self._clamp_points(layer.x, layer.y), **properties)[0]

    def _draw_line(self, line: Line) -> Artist:
        is_muted = line.style == "muted"
        color = MUTED_COLOR if is_muted else self.cycler.get_value(COLORS, line.label)
        # With few points, markers distinguish lines better than linestyles do.
        has_markers = (
            line.marked or len(line.x) == 1 or (line.error_band is not None and len(line.x) <= 30)
        )
        linestyles = LINESTYLES[line.style]
        if line.error_band is not None:
            bounds = [line.y - line.error_band, line.y + line.error_band]
            lower, upper = np.clip(bounds, *self.axes.get_ylim())
            x = replace_invalid_values(line.x)
            self.axes.fill_between(x, lower, upper, color=color, alpha=0.15, linewidth=0)
        return self._plot_layer(
            line,
            color=color,
            linewidth=self.size_factor * (0.9 if is_muted else 1.3),
            linestyle=linestyles[0]
            if has_markers
            else self.cycler.get_value(linestyles, line.label),
            marker=self.cycler.get_value(MARKERS, line.label) if has_markers else "",
            markevery=max(1, len(line.x) // 60),
            zorder=1.8 if is_muted else 2,
        )

    def _draw_points(self, points: Points) -> Artist:
        marker = self.cycler.get_value(MARKERS, points.label)
        color = self.cycler.get_value(COLORS if points.prominent else SCATTER_COLORS, points.label)
        properties = (
            {"markersize": 6, "markeredgecolor": "black", "markeredgewidth": 0.6, "zorder": 3}
            if points.prominent
            else {"markersize": 2.8 * self.size_factor, "markeredgewidth": 0, "zorder": 1.7}
        )
        return self._plot_layer(points, linestyle="", marker=marker, color=color, **properties)

    def _draw_bars(self, bars: Bars) -> Artist:
        bar_layers = [layer for layer in self.figure.layers if isinstance(layer, Bars)]
        width = 0.85 * min(map(compute_bar_spacing, bar_layers)) / len(bar_layers)
        offset = width * (bar_layers.index(bars) - (len(bar_layers) - 1) / 2)
        x = replace_invalid_values(bars.x) + offset
        y = np.clip(replace_invalid_values(bars.y, self.figure.y.log), *self.axes.get_ylim())
        finite_mask = np.isfinite(x + y)
        properties: dict[str, Any] = {
            "facecolor": self.cycler.get_value(COLORS, bars.label),
            "hatch": self.cycler.get_value(HATCHES, bars.label),
            "edgecolor": "white",
            "linewidth": 0,
        }
        self.axes.bar(x[finite_mask], y[finite_mask], width, **properties)
        return Patch(**properties)

    def _draw_contours(self, contours: Contours) -> Artist:
        levels = np.unique(contours.levels[np.isfinite(replace_invalid_values(contours.levels))])
        x, y, z = contours.x, contours.y, np.ma.masked_invalid(replace_invalid_values(contours.z))
        if len(levels) and z.count():
            self.axes.contour(
                x, y, z, levels, colors=GRAY, linewidths=0.5, linestyles="-", zorder=1
            )
        return Line2D([], [], color=GRAY, linewidth=0.5)

    def _draw_reference_line(self, line: ReferenceLine) -> Artist:
        draw_line = self.axes.axvline if line.axis == "x" else self.axes.axhline
        position = float(replace_invalid_values(line.at, getattr(self.figure, line.axis).log))
        linestyle = self.cycler.get_value(REFERENCE_LINESTYLES, line.label)
        return draw_line(position, color="black", linewidth=0.45, linestyle=linestyle)


def draw_surface(axes: Any, surface: Surface) -> LegendHandles:
    """Draw on `axes`, an `Axes3D`, for which matplotlib has no type annotations."""
    x, y = np.meshgrid(replace_invalid_values(surface.x), replace_invalid_values(surface.y))
    z = replace_invalid_values(surface.z)
    limits = np.array([compute_limits(Axis(""), values.ravel()) for values in (x, y, z)])
    axes.set(xlim=limits[0], ylim=limits[1], zlim=limits[2])
    axes.computed_zorder = False  # depth sorting would draw the surface over the path on it
    axes.view_init(elev=34, azim=62)
    axes.set_box_aspect((4, 4, 2.4))
    if np.isfinite(z).any():
        norm = PowerNorm(gamma=0.6)  # gamma < 1 resolves more detail near the minimum
        properties = {"cmap": "YlGnBu", "edgecolor": MESH_EDGE_COLOR, "linewidth": 0.15}
        axes.plot_surface(x, y, z, rcount=30, ccount=30, norm=norm, **properties)
    for axis, label in zip((axes.xaxis, axes.yaxis, axes.zaxis), surface.labels, strict=True):
        axis.set_label_text(wrap_label(label, 36))
        axis.set_major_locator(MaxNLocator(5, steps=TICK_STEPS))
        axis.set_pane_color("white")
    handles: LegendHandles = {
        surface.labels[2]: Patch(facecolor="#7fcdbb", edgecolor=MESH_EDGE_COLOR, linewidth=0.4)
    }
    if surface.path is not None:
        within_limits = (limits[:, 0] <= surface.path) & (surface.path <= limits[:, 1])
        path = np.where(within_limits.all(axis=1, keepdims=True), surface.path, np.nan)
        [handles[surface.path_label or "path"]] = axes.plot(
            *path.T,
            color=COLORS[3],
            marker="o",
            markersize=4.5,
            markeredgecolor="white",
            markeredgewidth=0.5,
            zorder=3,
        )
    return handles


def draw_pattern(axes: Axes, pattern: Pattern) -> LegendHandles:
    row_count, column_count = pattern.shape
    bin_size = math.ceil(max(pattern.shape) / MAX_PATTERN_BINS)
    bin_mask = np.zeros((row_count // bin_size + 1, column_count // bin_size + 1), dtype=bool)
    bin_mask[pattern.rows // bin_size, pattern.columns // bin_size] = True
    square = [(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)]
    vertices = (np.argwhere(bin_mask)[:, None, ::-1] + square) * bin_size - 0.5
    axes.add_collection(PolyCollection(list(vertices), color=COLORS[0], linewidth=0.2, zorder=2))
    handles: LegendHandles = {"stored entry": Patch(color=COLORS[0])}
    for draw_line, size, block_size in zip(
        (axes.axhline, axes.axvline), pattern.shape, pattern.block, strict=True
    ):
        if size <= block_size * MAX_PATTERN_BLOCKS:
            for block_start in range(block_size, size, block_size):
                handles["edge of a block"] = draw_line(block_start - 0.5, color=GRAY, linewidth=0.5)
    if (row := pattern.marked_row) is not None:
        handles[f"row {row}"] = axes.axhspan(row - 0.5, row + 0.5, color=COLORS[1], alpha=0.45)
    axes.set(xlim=(-0.5, column_count - 0.5), ylim=(row_count - 0.5, -0.5))
    axes.set_aspect("equal" if column_count < 8 * row_count else "auto")
    axes.set(ylabel=wrap_label(pattern.labels[0], 45), xlabel=wrap_label(pattern.labels[1], 90))
    axes.spines[:].set_visible(True)
    axes.locator_params(integer=True, steps=TICK_STEPS, min_n_ticks=1)
    return handles
