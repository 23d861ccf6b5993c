"""Drawing of a `Pattern`: a matrix's sparsity pattern, with gridlines between its blocks."""

import math
from dataclasses import dataclass

import numpy as np
from rich.text import Text

from algos.arrays import Ints
from tui.render.terminal.plots.canvas import Canvas
from tui.render.terminal.plots.frame import TickLabels, add_axes, compute_gutter_width, layout_frame
from tui.render.terminal.style import MARKERS, PlotStyle, make_legend_entry
from tui.results import Pattern


@dataclass(frozen=True)
class MatrixAxisLayout:
    """The layout of the matrix's rows, or its columns, as sections separated by gridlines.

    A gridline is one cell wide. A section covers one block of the matrix, or several if the
    canvas is too small, and is divided into bins that each cover one or more matrix indices.
    """

    section_count: int
    indices_per_section: int
    bins_per_section: int
    dots_per_bin: int
    dots_per_cell: int

    @property
    def stride(self) -> int:
        """The number of cells in a section and its gridline."""
        return math.ceil(self.bins_per_section * self.dots_per_bin / self.dots_per_cell) + 1

    @property
    def cell_count(self) -> int:
        return self.section_count * self.stride - 1

    @property
    def bin_count(self) -> int:
        return self.section_count * self.bins_per_section

    def get_bin_indices(self, matrix_indices: Ints) -> Ints:
        return matrix_indices.astype(np.int64) * self.bins_per_section // self.indices_per_section

    def get_dot_indices(self, bin_indices: Ints) -> Ints:
        """Return the index of each bin's first dot."""
        section_indices, offsets = np.divmod(bin_indices, self.bins_per_section)
        section_starts = section_indices * self.stride * self.dots_per_cell
        return np.asarray(section_starts + offsets * self.dots_per_bin)

    def get_cell_indices(self, matrix_indices: Ints) -> Ints:
        return self.get_dot_indices(self.get_bin_indices(matrix_indices)) // self.dots_per_cell

    def get_gridline_indices(self) -> Ints:
        return np.arange(1, self.section_count) * self.stride - 1

    def get_tick_labels(self) -> TickLabels:
        return {
            section_index * self.stride: str(section_index * self.indices_per_section)
            for section_index in range(self.section_count)
        }


def _layout_axis(
    size: int, block_size: int, cell_count: int, dots_per_cell: int, max_cells_per_index: int
) -> MatrixAxisLayout:
    """Fit a matrix dimension of `size` indices into `cell_count` cells."""
    size, block_size = max(size, 1), max(min(block_size, size), 1)
    section_count = block_count = math.ceil(size / block_size)
    if block_count * (math.ceil(block_size / dots_per_cell) + 1) - 1 > cell_count:
        # A gridline after every block would not leave one dot per index.
        section_count = min(block_count, max(1, cell_count // (4 * max_cells_per_index)))
    if size <= cell_count < size + block_count - 1:  # prefer one cell per index to gridlines
        section_count = 1
    indices_per_section = math.ceil(block_count / section_count) * block_size
    section_count = math.ceil(size / indices_per_section)
    dots_per_section = ((cell_count + 1) // section_count - 1) * dots_per_cell
    max_dots_per_bin = max_cells_per_index * dots_per_cell
    dots_per_bin = int(np.clip(dots_per_section // indices_per_section, 1, max_dots_per_bin))
    if dots_per_bin > dots_per_cell:
        dots_per_bin -= dots_per_bin % dots_per_cell
    bins_per_section = min(indices_per_section, dots_per_section)
    return MatrixAxisLayout(
        section_count, indices_per_section, bins_per_section, dots_per_bin, dots_per_cell
    )


def draw_pattern(
    pattern: Pattern, width: int, height: int, style: PlotStyle, show_legend: bool
) -> list[Text]:
    row_count, column_count = pattern.shape
    legend_entries = _make_legend_entries(pattern, style) if show_legend else []
    axis_labels = (f"↓ {pattern.labels[0]}", f"{pattern.labels[1]} →")
    frame = layout_frame(pattern.title, axis_labels, legend_entries, width, height)
    gutter_width = compute_gutter_width([str(row_count)], width)
    cell_width, cell_height = style.dots_per_cell
    # Double the size of a small matrix, if its gridlines still fit.
    zoom = 2 if 3 * row_count < frame.body_height and 6 * column_count < width else 1
    y_layout = _layout_axis(row_count, pattern.block[0], frame.body_height - 1, cell_height, zoom)
    x_layout = _layout_axis(
        column_count, pattern.block[1], width - gutter_width, cell_width, 2 * zoom
    )
    canvas = Canvas(x_layout.cell_count, y_layout.cell_count, style)

    grid_rows, grid_columns = y_layout.get_gridline_indices(), x_layout.get_gridline_indices()
    canvas.set_cells(np.s_[grid_rows, :], "─", style.muted_color)
    canvas.set_cells(np.s_[:, grid_columns], "│", style.muted_color)
    canvas.set_cells(np.ix_(grid_rows, grid_columns), "┼", style.muted_color)

    bin_mask = np.zeros((y_layout.bin_count, x_layout.bin_count), dtype=bool)
    bin_mask[y_layout.get_bin_indices(pattern.rows), x_layout.get_bin_indices(pattern.columns)] = (
        True
    )
    row_bins, column_bins = np.nonzero(bin_mask)
    dot_rows, dot_columns = (
        y_layout.get_dot_indices(row_bins),
        x_layout.get_dot_indices(column_bins),
    )
    bitmap = np.zeros(canvas.resolution[::-1], dtype=bool)
    # An entry fills half of a full-size bin in each direction, so adjacent entries stay distinct.
    entry_shape = (min(layout.dots_per_bin, zoom * cell_width) for layout in (y_layout, x_layout))
    for row_offset, column_offset in np.ndindex(*entry_shape):
        bitmap[dot_rows + row_offset, dot_columns + column_offset] = True
    canvas.draw_bitmap(bitmap, style.get_series_color(0))

    y_labels, x_labels = y_layout.get_tick_labels(), x_layout.get_tick_labels()
    if pattern.marked_row is not None and 0 <= pattern.marked_row < row_count:
        cell_row = int(y_layout.get_cell_indices(np.array(pattern.marked_row)))
        cell_columns = x_layout.get_cell_indices(
            pattern.columns[pattern.rows == pattern.marked_row]
        )
        marked_cells = (cell_row, cell_columns[:, None] + np.arange(zoom))
        canvas.set_cells(marked_cells, MARKERS[0], style.get_series_color(1))
        y_labels[cell_row] = str(pattern.marked_row)
    return frame.surround_body(
        add_axes(
            canvas.render_lines(), y_labels, x_labels, gutter_width, width, inline_x_labels=True
        )
    )


def _make_legend_entries(pattern: Pattern, style: PlotStyle) -> list[Text]:
    entries = [("⠶" if style.uses_braille else "▀", style.get_series_color(0), "entry")]
    if pattern.marked_row is not None:
        entries.append((MARKERS[0], style.get_series_color(1), f"row {pattern.marked_row}"))
    block_height, block_width = pattern.block
    entries.append(("┼", style.muted_color, f"between blocks of {block_height} × {block_width}"))
    return [make_legend_entry(*entry) for entry in entries]
