"""Pure functions that compute the regions of a view's panes for any window size."""

from collections.abc import Sequence
from math import ceil

from textual.geometry import Region, Size

COLUMN_GAP = 2
MIN_PLOT_SIZE = Size(38, 10)
MIN_PLOT_WIDTH_BESIDE_TEXT = 44
MIN_PLOT_HEIGHT_ABOVE_TEXT = 7
MIN_TEXT_HEIGHT = 7  # a table's header, four summary rows and two data rows
PLOT_ASPECT_RATIO = 3.2  # columns per row; a cell is twice as tall as it is wide


def layout_panes(preferred_sizes: Sequence[Size | None], available_size: Size) -> list[Region]:
    """Return a region for each pane. A preferred size of None denotes a plot, which stretches.

    Text panes go beside the plots if both fit the width, and otherwise below them. Regions
    overflow `available_size` vertically instead of shrinking below the minimum sizes.
    """
    text_sizes = [size for size in preferred_sizes if size is not None]
    plot_count = len(preferred_sizes) - len(text_sizes)
    width, height = available_size
    sidebar_width = max((size.width for size in text_sizes), default=0)
    sidebar = layout_text_panes(text_sizes, Size(sidebar_width, height))
    plot_width = width - sidebar_width - COLUMN_GAP
    sidebar_fits = plot_width >= MIN_PLOT_WIDTH_BESIDE_TEXT and _get_bottom(sidebar) <= height
    sidebar_wastes_space = _get_bottom(sidebar) <= height // 4 and sidebar_width > width // 3
    if not text_sizes or not plot_count:
        plots = layout_grid(plot_count, available_size)
        texts = layout_text_panes(text_sizes, available_size)
    elif sidebar_fits and not sidebar_wastes_space:
        plots = layout_grid(plot_count, Size(plot_width, height))
        texts = [region.translate((plot_width + COLUMN_GAP, 0)) for region in sidebar]
    else:
        texts = layout_text_panes(text_sizes, available_size)
        if _get_bottom(texts) > (height + 1) // 2:
            texts = layout_text_panes(text_sizes, Size(width, height * 2 // 5))
        plot_height = max(height - _get_bottom(texts), min(height, MIN_PLOT_HEIGHT_ABOVE_TEXT))
        plots = layout_grid(plot_count, Size(width, plot_height))
        texts = [region.translate((0, _get_bottom(plots))) for region in texts]
    return [(plots if size is None else texts).pop(0) for size in preferred_sizes]


def layout_grid(count: int, available_size: Size, min_size: Size = MIN_PLOT_SIZE) -> list[Region]:
    """Return `count` equal cells in row-major order.

    The column count maximizes the number of visible cells, and then the size of the largest
    rectangle with `PLOT_ASPECT_RATIO` that fits in a cell.
    """
    if count <= 1:
        return [available_size.region] * count
    max_rows = max(1, available_size.height // min_size.height)
    max_columns = max(1, min(count, (available_size.width + COLUMN_GAP) // min_size.width))

    def get_cell_size(column_count: int) -> Size:
        return Size(
            (available_size.width + COLUMN_GAP * (column_count > 1)) // column_count,
            available_size.height // min(ceil(count / column_count), max_rows),
        )

    def score_column_count(column_count: int) -> tuple[int, float]:
        width, height = get_cell_size(column_count)
        return min(count, column_count * max_rows), min(width, height * PLOT_ASPECT_RATIO)

    column_count = max(range(1, max_columns + 1), key=score_column_count)
    width, height = get_cell_size(column_count)
    gap = COLUMN_GAP * (column_count > 1)
    return [
        Region(index % column_count * width, index // column_count * height, width - gap, height)
        for index in range(count)
    ]


def layout_text_panes(preferred_sizes: Sequence[Size], available_size: Size) -> list[Region]:
    """Flow panes left to right into rows, and cap the row height until all rows fit."""
    rows: list[list[Size]] = []
    for size in preferred_sizes:
        used_width = sum(other.width + COLUMN_GAP for other in rows[-1]) if rows else 0
        if not rows or used_width + size.width > available_size.width:
            rows.append([])
        rows[-1].append(size)
    row_heights = [max(size.height for size in row) for row in rows]
    max_height = max(available_size.height, 1)
    while max_height > MIN_TEXT_HEIGHT and (
        sum(min(height, max_height) for height in row_heights) > available_size.height
    ):
        max_height -= 1
    regions, y = [], 0
    for row, row_height in zip(rows, row_heights, strict=True):
        x, height = 0, min(row_height, max_height)
        for index, size in enumerate(row):
            width = available_size.width - x if index == len(row) - 1 else size.width
            regions.append(Region(x, y, width, height))
            x += width + COLUMN_GAP
        y += height
    return regions


def _get_bottom(regions: Sequence[Region]) -> int:
    return max((region.bottom for region in regions), default=0)
