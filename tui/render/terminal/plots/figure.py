"""Drawing of a `Figure`: its scales and ticks, then its layers on a canvas."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text
lazy from contourpy import LineType, contour_generator

from algos.arrays import Floats, Ints
from tui.render.terminal.plots.canvas import (
    DASHED,
    DOTTED,
    MAX_COORDINATE,
    SOLID,
    Canvas,
    rasterize_path,
    round_to_dots,
    select_visible_points,
)
from tui.render.terminal.plots.frame import TickLabels, add_axes, compute_gutter_width, layout_frame
from tui.render.terminal.plots.scales import (
    MAX_MAGNITUDE,
    Scale,
    Ticks,
    fit_scale,
    transform_values,
)
from tui.render.terminal.style import (
    PlotStyle,
    SeriesStyle,
    assign_series_styles,
    get_layer_type,
    make_legend_entries,
)
from tui.results import Bars, Contours, Figure, Line, Points, ReferenceLine

# From these plot heights, the x tick labels get their own row below the axis.
MIN_LABEL_ROW_HEIGHT, MIN_CATEGORY_ROW_HEIGHT = 15, 7
# Layer types from back to front.
Z_ORDER = (
    "contours",
    "vertical",
    "horizontal",
    "bars",
    "scatter",
    "muted",
    "solid",
    "dashed",
    "prominent",
)
DASH_PATTERNS = frozendict(solid=SOLID, dashed=DASHED, muted=DOTTED)
MIN_MARKER_SPACING = 12  # in columns, between the markers that identify a line
MIN_ERROR_BAR_SPACING = 4  # in columns
MAX_BAR_WIDTH = 12  # in columns
# (uses_braille, is_upward) -> a bar's last cell, indexed by eighths of a row. A font that has
# braille is assumed to have the eighth blocks too.
BAR_END_CHARACTERS = frozendict(
    {
        (True, True): "▁▁▂▃▄▅▆▇",
        (True, False): "▔▔▔▀▀▀██",
        (False, True): "___▄▄▄██",
        (False, False): "¯¯¯▀▀▀██",
    }
)


def draw_figure(
    figure: Figure, width: int, height: int, style: PlotStyle, show_legend: bool
) -> list[Text]:
    legend_entries = make_legend_entries(figure, style) if show_legend else []
    axis_labels = (f"↑ {figure.y.label}", f"{figure.x.label} →")
    frame = layout_frame(figure.title, axis_labels, legend_entries, width, height)
    inline = height < (MIN_CATEGORY_ROW_HEIGHT if figure.x.categories else MIN_LABEL_ROW_HEIGHT)
    row_count = frame.body_height - (1 if inline else 2)

    x_scale, y_scale = _fit_scales(figure)
    max_y_tick_count = min((row_count + 1) // 2, row_count // 4 + 3)
    y_ticks = y_scale.compute_ticks(max_y_tick_count) if figure.layers else []
    if figure.y.limits is None and not any(isinstance(layer, Bars) for layer in figure.layers):
        y_scale, y_ticks = y_scale.align_ticks(y_ticks, row_count)
    gutter_width = compute_gutter_width([label for _, label in y_ticks], width)
    canvas = Canvas(width - gutter_width, row_count, style)
    x_ticks = _compute_x_ticks(x_scale, canvas.column_count) if figure.layers else []

    LayerRasterizer(canvas, x_scale, y_scale).draw_layers(figure)
    x_labels = _map_ticks_to_cells(x_ticks, canvas, axis_index=0)
    labels_from_bottom = _map_ticks_to_cells(y_ticks, canvas, axis_index=1)
    y_labels = {row_count - 1 - row: label for row, label in labels_from_bottom.items()}
    return frame.surround_body(
        add_axes(
            canvas.render_lines(), y_labels, x_labels, gutter_width, width, inline_x_labels=inline
        )
    )


def _fit_scales(figure: Figure) -> tuple[Scale, Scale]:
    """Return x and y scales that cover every layer, including bar widths and error bands."""
    data: dict[str, list[Floats | Ints]] = {"x": [], "y": []}
    is_integer_x = True
    bar_positions = [layer.x for layer in figure.layers if isinstance(layer, Bars)]
    bar_margin = _compute_bar_spacing(bar_positions) / 2 if bar_positions else 0
    with np.errstate(all="ignore"):
        for layer in figure.layers:
            if isinstance(layer, ReferenceLine):
                data[layer.axis].append(np.array([layer.at]))
                continue
            is_integer_x = is_integer_x and bool((layer.x == np.rint(layer.x)).all())
            data["x"].append(layer.x)
            data["y"].append(layer.y)
            if isinstance(layer, Bars):
                data["x"] += [layer.x.astype(float) + shift for shift in (-bar_margin, bar_margin)]
                data["y"].append(layer.y / 2 if figure.y.log else np.zeros(1))
            if isinstance(layer, Line) and layer.error_band is not None:
                data["y"] += [layer.y - layer.error_band, layer.y + layer.error_band]
    return fit_scale(figure.x, data["x"], is_integer_x), fit_scale(figure.y, data["y"])


def _compute_x_ticks(scale: Scale, column_count: int) -> Ticks:
    """Return as many ticks as fit without their labels touching. Categories are truncated."""
    ticks = scale.compute_ticks(min(column_count // 6, 11))
    if not scale.axis.categories:
        label_width = max((len(label) for _, label in ticks), default=0)
        return scale.compute_ticks(min(column_count // (label_width + 4), len(ticks)))
    slot_width = max(4, column_count // max(1, len(ticks)) - 1)
    widths = [0, *(min(cell_len(label), slot_width) for _, label in ticks), 0]
    # A label may extend into the width that both of its neighbors leave unused.
    max_widths = (2 * slot_width - max(pair) for pair in zip(widths, widths[2:], strict=False))
    return [
        (position, label if cell_len(label) <= limit else set_cell_size(label, limit - 1) + "…")
        for (position, label), limit in zip(ticks, max_widths, strict=True)
    ]


def _map_ticks_to_cells(ticks: Ticks, canvas: Canvas, axis_index: int) -> TickLabels:
    """Key each label by the index of the cell that contains its tick, counted from the origin."""
    positions = np.array([position for position, _ in ticks])
    dot_indices = round_to_dots(positions, canvas.resolution[axis_index])
    cell_indices = (dot_indices // canvas.dots_per_cell[axis_index]).tolist()
    return dict(zip(cell_indices, (label for _, label in ticks), strict=True))


def _compute_bar_spacing(positions: Sequence[Floats | Ints]) -> float:
    """Return the smallest distance between distinct bar positions, or 1 for a single position."""
    centers = np.unique(np.concatenate(positions).astype(float).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))
    gaps = np.diff(centers[np.isfinite(centers)])
    return float(gaps.min()) if len(gaps) else 1.0


@dataclass(frozen=True)
class LayerRasterizer:
    """Draws layers, given in data coordinates, on a canvas."""

    canvas: Canvas
    x_scale: Scale
    y_scale: Scale

    def draw_layers(self, figure: Figure) -> None:
        canvas = self.canvas
        layers = list(zip(figure.layers, assign_series_styles(figure, canvas.style), strict=True))
        lines = [(layer, series) for layer, series in layers if isinstance(layer, Line)]
        bar_layers = [layer for layer in figure.layers if isinstance(layer, Bars)]
        for line, _ in lines:
            self._draw_error_band(line)
        for layer, series in sorted(
            layers, key=lambda pair: Z_ORDER.index(get_layer_type(pair[0]))
        ):
            match layer:
                case Contours():
                    self._draw_contours(layer, series)
                case ReferenceLine():
                    self._draw_reference_line(layer, series)
                case Bars():
                    self._draw_bars(layer, series, bar_layers)
                case Line():
                    path, dashes = (
                        self._normalize_points(layer.x, layer.y),
                        DASH_PATTERNS[layer.style],
                    )
                    canvas.draw_line(path, series.color, dashes, background=layer.style == "muted")
                case Points() if not series.character:
                    points = self._normalize_points(layer.x, layer.y)
                    canvas.draw_points(points, series.color, background=True)
                case Points() if not layer.prominent:
                    self._draw_point_markers(layer, series)
        # These markers are drawn last, so that a crossing line cannot overwrite them.
        for line_index, (line, series) in enumerate(lines):
            if series.character:
                self._draw_line_markers(line, series, phase=(line_index + 0.5) / len(lines))
        for layer, series in layers:
            if isinstance(layer, Points) and layer.prominent:
                self._draw_point_markers(layer, series)

    def _normalize_points(self, x: Floats | Ints, y: Floats) -> Floats:
        return np.column_stack([self.x_scale.normalize_values(x), self.y_scale.normalize_values(y)])

    def _draw_point_markers(self, layer: Points, series: SeriesStyle) -> None:
        points = self._normalize_points(layer.x, layer.y)
        self.canvas.draw_markers(points, series.character, series.color)

    def _draw_line_markers(self, line: Line, series: SeriesStyle, phase: float) -> None:
        """Mark every vertex of a `marked` line if they fit; otherwise mark at regular intervals.

        `phase`, in [0, 1], offsets the first marker, so that overlapping lines show all theirs.
        """
        canvas = self.canvas
        path = self._normalize_points(line.x, line.y)
        points, dots = select_visible_points(path), rasterize_path(path, canvas.resolution)
        if len(dots) and not (line.marked and len(points) <= canvas.column_count // 2):
            # A marker is centered in its cell, so choose the dots nearest a row's center.
            rows = (dots[:, 1] * (canvas.resolution[1] - 1) + 0.5) / canvas.dots_per_cell[1]
            offsets = np.abs(rows % 1 - 0.5).round(2)
            spacing = max(MIN_MARKER_SPACING * canvas.dots_per_cell[0], len(dots) // 8)
            starts = range(int(phase * min(spacing, len(dots))), len(dots), spacing)
            indices = np.array([i + offsets[i : i + spacing // 2].argmin() for i in starts])
            points = dots[indices[offsets[indices] <= max(0.25, offsets[indices].min())]]
        canvas.draw_markers(points, series.character, series.color)

    def _draw_error_band(self, line: Line) -> None:
        """Draw y ± `error_band`: filled on a known background, and as error bars otherwise."""
        if line.error_band is None:
            return
        canvas = self.canvas
        x = self.x_scale.normalize_values(line.x)
        with np.errstate(all="ignore"):
            # On a log axis the lower bound may be undefined; the band then extends to the x axis.
            lower = np.nan_to_num(self.y_scale.normalize_values(line.y - line.error_band))
            upper = self.y_scale.normalize_values(line.y + line.error_band)
        indices = np.flatnonzero(np.isfinite(x) & np.isfinite(upper))
        if not len(indices):
            return
        indices = indices[np.argsort(x[indices])]
        x, lower, upper = np.stack([x, lower, upper])[:, indices].clip(
            -MAX_COORDINATE, MAX_COORDINATE
        )
        columns, half_row_count = np.arange(canvas.column_count), 2 * canvas.row_count
        point_columns = round_to_dots(x, canvas.resolution[0]) // canvas.dots_per_cell[0]
        lower, upper = (
            np.interp(columns, point_columns, bound, np.nan, np.nan) for bound in (lower, upper)
        )
        y = 1 - (np.arange(half_row_count)[:, None] + 0.5) / half_row_count
        band_mask = (lower <= y) & (y <= upper)
        if band_mask.sum(axis=0).max() <= 2:  # a band at most one cell high only obscures its line
            return
        if not canvas.style.has_known_background:
            stride = math.ceil(len(point_columns) * MIN_ERROR_BAR_SPACING / len(columns))
            band_mask &= np.isin(columns, point_columns[::stride])
        canvas.draw_band(band_mask)

    def _draw_contours(self, contours: Contours, series: SeriesStyle) -> None:
        if min(contours.z.shape) < 2:
            return
        z = np.ma.masked_invalid(contours.z).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        generator = contour_generator(
            contours.x, contours.y, z, line_type=LineType.ChunkCombinedNan
        )
        # Without color, only the dash pattern distinguishes contours from a path that crosses them.
        dashes = SOLID if self.canvas.style.use_color else DOTTED
        for level in contours.levels[np.isfinite(contours.levels)]:
            chunks: Any = generator.lines(level)
            if (points := chunks[0][0]) is not None:
                path = self._normalize_points(*points.T)
                self.canvas.draw_line(path, series.color, dashes, background=True)

    def _draw_reference_line(self, line: ReferenceLine, series: SeriesStyle) -> None:
        scale = self.x_scale if line.axis == "x" else self.y_scale
        samples = np.linspace(0, 1, max(self.canvas.resolution))
        points = np.column_stack([scale.normalize_values(np.full_like(samples, line.at)), samples])
        points = points if line.axis == "x" else points[:, ::-1]
        self.canvas.draw_markers(points, series.character, series.color)

    def _draw_bars(self, bars: Bars, series: SeriesStyle, bar_layers: list[Bars]) -> None:
        """Draw `bars`, one of the `bar_layers` that are grouped side by side at each position."""
        column_count, row_count = self.canvas.column_count, self.canvas.row_count
        columns_per_unit = column_count / (self.x_scale.high - self.x_scale.low)
        positions = [transform_values(self.x_scale.axis, layer.x) for layer in bar_layers]
        spacing = _compute_bar_spacing(positions) * columns_per_unit
        # All bars have the same integer width, with one column between groups if it fits.
        # `spacing` may overflow to infinity, for which floor division would give NaN.
        bar_width = int(np.clip((spacing - 1) / len(bar_layers), 1, MAX_BAR_WIDTH))
        offset = (bar_layers.index(bars) - len(bar_layers) / 2) * bar_width
        baseline = np.nan_to_num(self.y_scale.normalize_values(np.zeros(1)))[0].clip(0, 1)
        baseline_row = round((1 - baseline) * row_count)
        ends = self._normalize_points(bars.x, bars.y)
        ends[:, 1] = ends[:, 1].clip(0, 1)
        ends = select_visible_points(ends)
        starts = np.floor(ends[:, 0] * column_count + offset + 0.5).astype(int)
        starts = starts.clip(0, column_count - 1)
        # If only some bars can be followed by a gap, the gaps would suggest groups: fill them.
        fill_gaps = len(bar_layers) == 1 and 1 < spacing < 2
        for start in np.unique(starts):
            heights = (ends[starts == start, 1] - baseline) * row_count
            stop = start + bar_width + (fill_gaps and start + 1 not in starts)
            for height in (heights.min(), heights.max()):
                self._draw_bar(slice(start, stop), baseline_row, height, series)

    def _draw_bar(
        self, columns: slice, baseline_row: int, height: float, series: SeriesStyle
    ) -> None:
        """Draw `height` rows from the top edge of `baseline_row`, upward if `height` > 0."""
        full_rows, eighths = divmod(round(abs(height) * 8), 8)
        characters = [series.character] * full_rows
        if eighths or (height and not full_rows):  # a nonzero bar is always visible
            end_characters = BAR_END_CHARACTERS[self.canvas.style.uses_braille, bool(height > 0)]
            characters.append(end_characters[eighths])
        for distance, character in enumerate(characters):
            row = baseline_row - 1 - distance if height > 0 else baseline_row + distance
            if 0 <= row < self.canvas.row_count:
                self.canvas.set_cells((row, columns), character, series.color)
