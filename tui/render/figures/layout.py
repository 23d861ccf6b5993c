"""Layout of a matplotlib figure: its axes, with the title above and the legend below.

The axes have a fixed size, and the saved bounding box grows to contain the other artists. No
label can be clipped, and this takes half the time of matplotlib's layout engines.
"""

import math

from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.transforms import Bbox

from algos.runtime.cancellation import raise_if_cancelled
from tui.render.figures.artists import (
    LegendHandles,
    PropertyCycler,
    draw_layers,
    draw_pattern,
    draw_surface,
)
from tui.render.figures.axes import set_scales_and_limits, set_ticks_and_labels
from tui.render.figures.style import wrap_label
from tui.results import Contours, Figure, Grid, Pattern, Plot, Surface

# Sizes in inches.
AXES_WIDTH = 5.4
AXES_HEIGHT = 1.85
TALL_AXES_HEIGHT = 2.8  # for contours and sparsity patterns
SURFACE_SIZE = (4.6, 3.3)
PANEL_HEIGHT = 1.78  # five rows of panels fill a page of the report
PADDING = 0.05

# Widths in characters.
MAX_LEGEND_WIDTH = 100
LEGEND_HANDLE_WIDTH = 9  # including its padding

FULL_FIGURE_RECT = (0, 0, 1, 1)


def build_figure(plot: Plot, show_title: bool) -> tuple[MatplotlibFigure, Bbox]:
    """Return the figure and the bounding box of all its artists, in inches."""
    figure = MatplotlibFigure(figsize=(AXES_WIDTH, AXES_HEIGHT))
    renderer = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
    handles = _add_axes(figure, plot)
    axes_bbox = figure.get_tightbbox(renderer)
    height = figure.get_figheight()
    extra_artists: list[Artist] = []
    if handles:
        labels = [wrap_label(label, 90) for label in handles]
        legend = figure.legend(
            handles.values(),
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, axes_bbox.y0 / height),
            borderaxespad=0.2,
            ncols=_count_legend_columns(labels),
        )
        extra_artists.append(legend)
    if show_title:
        title, title_y = wrap_label(plot.title, 75), (axes_bbox.y1 + 2 * PADDING) / height
        extra_artists.append(figure.text(0.5, title_y, title, ha="center", va="bottom", size=10))
    to_inches = figure.dpi_scale_trans.inverted()
    bboxes = [artist.get_window_extent(renderer).transformed(to_inches) for artist in extra_artists]
    return figure, Bbox.union([axes_bbox, *bboxes]).padded(PADDING)


def _add_axes(figure: MatplotlibFigure, plot: Plot) -> LegendHandles:
    """Resize `figure` for the type of `plot`, and draw `plot` on new axes that fill it."""
    match plot:
        case Figure():
            if any(isinstance(layer, Contours) for layer in plot.layers):
                figure.set_size_inches(AXES_WIDTH, TALL_AXES_HEIGHT)
            axes = figure.add_axes(FULL_FIGURE_RECT)
            set_scales_and_limits(axes, [plot])
            handles = draw_layers(axes, plot, PropertyCycler())
            set_ticks_and_labels(axes, plot)
            return handles
        case Grid():
            return _add_subplots(figure, plot)
        case Surface():
            figure.set_size_inches(SURFACE_SIZE)
            handles = draw_surface(figure.add_axes(FULL_FIGURE_RECT, projection="3d"), plot)
            figure.draw_without_rendering()  # 3D labels are positioned only during a draw
            return handles
        case Pattern():
            figure.set_size_inches(AXES_WIDTH, TALL_AXES_HEIGHT)
            return draw_pattern(figure.add_axes(FULL_FIGURE_RECT), plot)


def _add_subplots(figure: MatplotlibFigure, grid: Grid) -> LegendHandles:
    """Draw the panels of `grid` with shared limits, labeling only the outer axes."""
    panel_count = len(grid.panels)
    row_count = max(1, math.ceil(panel_count / grid.columns))
    figure.set_size_inches(AXES_WIDTH + 0.4, max(AXES_HEIGHT, row_count * PANEL_HEIGHT))
    gridspec = figure.add_gridspec(
        row_count, grid.columns, left=0, right=1, bottom=0, top=1, wspace=0.09, hspace=0.2
    )
    handles: LegendHandles = {}
    cycler = PropertyCycler()
    for index, panel in enumerate(grid.panels):
        raise_if_cancelled()
        axes = figure.add_subplot(gridspec[index])
        set_scales_and_limits(axes, grid.panels)
        handles |= draw_layers(axes, panel, cycler, compact=True)
        is_left, is_bottom = index % grid.columns == 0, index + grid.columns >= panel_count
        set_ticks_and_labels(axes, panel, label_left=is_left, label_bottom=is_bottom, compact=True)
        axes.set_title(wrap_label(panel.title, 96 // grid.columns, max_lines=1), y=1)
    return handles


def _count_legend_columns(labels: list[str]) -> int:
    """Return the column count that fills the fewest rows evenly within `MAX_LEGEND_WIDTH`."""
    widths = [len(label) + LEGEND_HANDLE_WIDTH for label in labels]
    if sum(widths) <= MAX_LEGEND_WIDTH:
        return len(labels)
    max_column_count = max(1, MAX_LEGEND_WIDTH // max(widths))
    row_count = math.ceil(len(labels) / max_column_count)
    return math.ceil(len(labels) / row_count)
