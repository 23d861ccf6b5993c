"""A raster of dots and characters, with line clipping and rasterization.

Points are arrays of shape (point_count, 2) in normalized coordinates: the canvas is the unit
square, with the origin at the bottom left. A path is a sequence of points, where NaN is a gap.
A dot is the unit of resolution within a character cell: a braille dot or a half block.

Only this module imports plotext. plotext aborts the process on a NaN or a point far outside its
limits, so it receives only the centers of dots that are on the canvas.
"""

import threading
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from rich.text import Text
lazy import plotext

from algos.arrays import Bools, Floats, Ints
from tui.render.terminal.style import PlotStyle

type DashPattern = tuple[int, int]  # (dots drawn, dots skipped)

SOLID: DashPattern = (1, 0)
DASHED: DashPattern = (3, 3)
DOTTED: DashPattern = (1, 1)
MAX_COORDINATE = 1e6  # clipping a longer segment would lose its visible end to rounding
EDGE_TOLERANCE = 1e-6  # a point on an axis limit may round to just outside the unit square

_plotext_lock = threading.Lock()  # plotext has one global figure


class StyledCell(NamedTuple):
    character: str
    foreground: str
    background: str = ""


class Canvas:
    """A grid of cells, each with dots or one character, in one color. Row 0 is at the top."""

    def __init__(self, column_count: int, row_count: int, style: PlotStyle) -> None:
        self.column_count, self.row_count, self.style = column_count, row_count, style
        self.dots_per_cell = style.dots_per_cell
        # (width, height) in dots
        self.resolution = (column_count * self.dots_per_cell[0], row_count * self.dots_per_cell[1])
        self._dot_mask = np.zeros(self.resolution[::-1], dtype=bool)
        self._characters = np.full((row_count, column_count), "", dtype=object)
        self._colors = np.full((row_count, column_count), "", dtype=object)
        self._background_mask = np.zeros((row_count, column_count), dtype=bool)
        self._band_mask = np.zeros((2 * row_count, column_count), dtype=bool)

    def draw_line(
        self, path: Floats, color: str, dashes: DashPattern = SOLID, background: bool = False
    ) -> None:
        self.draw_points(rasterize_dashed_path(path, self.resolution, dashes), color, background)

    def draw_points(self, points: Floats, color: str, background: bool = False) -> None:
        bitmap = np.zeros_like(self._dot_mask)
        bitmap[self._get_dot_indices(points)] = True
        self.draw_bitmap(bitmap, color, background)

    def draw_bitmap(self, bitmap: Bools, color: str, background: bool = False) -> None:
        """Set the dots of `bitmap`, whose shape is `resolution` reversed.

        A cell has one color, so later foreground dots erase the `background` dots in their cell.
        """
        cell_width, cell_height = self.dots_per_cell
        cell_dots = bitmap.reshape(self.row_count, cell_height, self.column_count, cell_width)
        cell_mask = cell_dots.any(axis=(1, 3))
        if background and not self.style.uses_braille:  # half blocks would obscure the foreground
            self.set_cells(cell_mask, "·", color)
            return
        if not background:
            erased_mask = cell_mask & self._background_mask
            self._dot_mask &= ~erased_mask.repeat(cell_height, axis=0).repeat(cell_width, axis=1)
        self._dot_mask |= bitmap
        self._background_mask[cell_mask] = background
        self.set_cells(cell_mask, "", color)

    def draw_band(self, half_cell_mask: Bools) -> None:
        """Add an error band below all other content. Shape: (2 * row_count, column_count)."""
        self._band_mask |= half_cell_mask

    def draw_markers(self, points: Floats, character: str, color: str) -> None:
        dot_rows, dot_columns = self._get_dot_indices(points)
        cell_width, cell_height = self.dots_per_cell
        self.set_cells((dot_rows // cell_height, dot_columns // cell_width), character, color)

    def set_cells(self, index: Any, character: str, color: str) -> None:
        """Write `character` to the cells that the NumPy `index` selects. "" shows their dots."""
        self._characters[index] = character
        self._colors[index] = color

    def render_lines(self) -> list[Text]:
        band_halves = self._band_mask[::2], self._band_mask[1::2]
        rows = zip(self._characters, self._render_dots(), self._colors, *band_halves, strict=True)
        return [
            _build_styled_line(list(map(self._compose_cell, *row, strict=True))) for row in rows
        ]

    def _compose_cell(
        self, character: str, dot_character: str, color: str, upper_band: bool, lower_band: bool
    ) -> StyledCell:
        """Overlay a cell on the error band: a fill on a known background, else an error bar."""
        character, style = character or dot_character, self.style
        full_band = upper_band and lower_band
        if not (upper_band or lower_band):
            return StyledCell(character, color)
        if style.has_known_background and (character != " " or full_band):
            return StyledCell(character, color, style.band_color)
        if style.has_known_background:
            return StyledCell("▀" if upper_band else "▄", style.band_color)
        if character == " ":
            return StyledCell("│" if full_band else "╵" if upper_band else "╷", style.muted_color)
        return StyledCell(character, color)

    def _get_dot_indices(self, points: Floats) -> tuple[Ints, Ints]:
        """Return the (row, column) indices into the dot mask of the visible `points`."""
        x, y = select_visible_points(points).T
        width, height = self.resolution
        return height - 1 - round_to_dots(y, height), round_to_dots(x, width)

    def _render_dots(self) -> list[str]:
        """Convert the dot mask to one string of braille or half blocks per row."""
        uses_braille = self.style.uses_braille
        # plotext's "hd" marker uses quadrants, which some fonts lack. Pairs give half blocks.
        dot_mask = self._dot_mask if uses_braille else self._dot_mask.repeat(2, axis=1)
        y, x = np.nonzero(dot_mask[::-1])
        with _plotext_lock:
            plotext.terminal.limit(False, False)
            figure = plotext.figure.clear()
            figure.plot_size(self.column_count, self.row_count).axes(False)
            for axis, dot_count in zip("yx", dot_mask.shape, strict=True):
                figure.ruler(axis).frequency(0).lim(0, dot_count).alignment(lim="edge")
            marker = "braille" if uses_braille else "hd"
            figure.draw(figure.signal((x + 0.5).tolist(), (y + 0.5).tolist(), marker=marker))
            text: str = figure.build().string(colorless=True)
        return text.splitlines()


def _build_styled_line(cells: list[StyledCell]) -> Text:
    """Join `cells` into as few spans as possible: a space inherits the preceding foreground."""
    styled_characters, foreground = [], ""
    for cell in cells:
        if cell.character != " ":
            foreground = cell.foreground
        style = f"{foreground} on {cell.background}".strip() if cell.background else foreground
        styled_characters.append((style, cell.character))
    line = Text()
    for style, span in groupby(styled_characters, key=lambda pair: pair[0]):
        line.append("".join(character for _, character in span), style)
    return line


def round_to_dots(coordinates: Floats, dot_count: int) -> Ints:
    """Map `coordinates` in [0, 1] to the nearest indices in `range(dot_count)`."""
    return np.rint(coordinates * (dot_count - 1)).astype(int)


def select_visible_points(points: Floats) -> Floats:
    return points[(np.abs(points - 0.5) <= 0.5 + EDGE_TOLERANCE).all(axis=1)].clip(0, 1)


def clip_segments(path: Floats) -> tuple[Floats, Floats]:
    """Return the start and end points of the visible part of each segment (Liang–Barsky)."""
    path = path / np.maximum(1, np.abs(path).max(axis=1, keepdims=True) / MAX_COORDINATE)
    starts, deltas = path[:-1], np.diff(path, axis=0)
    with np.errstate(all="ignore"):
        t_edges = np.stack([-EDGE_TOLERANCE - starts, 1 + EDGE_TOLERANCE - starts]) / deltas
    t_enter = t_edges.min(axis=0).max(axis=1, keepdims=True).clip(min=0)
    t_exit = t_edges.max(axis=0).min(axis=1, keepdims=True).clip(max=1)
    visible_mask = (t_enter <= t_exit)[:, 0]
    starts, deltas = starts[visible_mask], deltas[visible_mask]
    return (
        (starts + t_enter[visible_mask] * deltas).clip(0, 1),
        (starts + t_exit[visible_mask] * deltas).clip(0, 1),
    )


def rasterize_path(path: Floats, resolution: tuple[int, int]) -> Floats:
    """Return one point per dot that `path` crosses, in order, excluding each segment's end."""
    scale = np.maximum(np.array(resolution) - 1, 1)
    starts, ends = (np.rint(points * scale) for points in clip_segments(path))
    dot_counts = np.abs(ends - starts).max(axis=1).astype(int)
    segment_indices = np.repeat(np.arange(len(dot_counts)), dot_counts)
    segment_offsets = (np.cumsum(dot_counts) - dot_counts)[segment_indices]
    t = (np.arange(len(segment_indices)) - segment_offsets) / dot_counts[segment_indices]
    dots = starts[segment_indices] + t[:, None] * (ends - starts)[segment_indices]
    return np.asarray(dots / scale)


def rasterize_dashed_path(path: Floats, resolution: tuple[int, int], dashes: DashPattern) -> Floats:
    dots = rasterize_path(path, resolution)
    drawn_count, skipped_count = dashes
    if skipped_count and len(dots):
        return np.asarray(dots[np.arange(len(dots)) % (drawn_count + skipped_count) < drawn_count])
    # The vertices supply the end of each segment, and any isolated point between two gaps.
    return np.concatenate([dots, select_visible_points(path)])
