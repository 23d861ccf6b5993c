"""Terminal plots of an exact size. Thread-safe.

This module is the whole interface: other code imports none of the package's submodules.
"""

from rich.text import Text

from algos.text import replace_control_characters
from tui.render.terminal.plots.figure import draw_figure
from tui.render.terminal.plots.frame import fit_line, wrap_items
from tui.render.terminal.plots.pattern import draw_pattern
from tui.render.terminal.plots.surface import draw_surface
from tui.render.terminal.style import PlotStyle, make_legend_entries
from tui.results import Figure, Pattern, Surface

__all__ = ["DEFAULT_AZIMUTH", "DEFAULT_ELEVATION", "PlotStyle", "draw_legend", "draw_plot"]

DEFAULT_AZIMUTH, DEFAULT_ELEVATION = (
    -60.0,
    30.0,
)  # the default camera angles of a surface, in degrees
MIN_WIDTH, MIN_HEIGHT = 10, 3  # below either, only the title is drawn


def draw_plot(
    plot: Figure | Surface | Pattern,
    width: int,
    height: int,
    style: PlotStyle,
    *,
    show_legend: bool = True,
    azimuth: float = DEFAULT_AZIMUTH,
    elevation: float = DEFAULT_ELEVATION,
) -> Text:
    """Return exactly `height` lines of `width` cells, including the title, labels and legend."""
    if width < MIN_WIDTH or height < MIN_HEIGHT:
        lines = [Text(replace_control_characters(plot.title))]
    elif isinstance(plot, Figure):
        lines = draw_figure(plot, width, height, style, show_legend)
    elif isinstance(plot, Surface):
        lines = draw_surface(plot, width, height, style, show_legend, azimuth, elevation)
    else:
        lines = draw_pattern(plot, width, height, style, show_legend)
    return _join_lines((lines + [Text()] * height)[: max(height, 0)], width)


def draw_legend(figure: Figure, width: int, style: PlotStyle) -> Text:
    """Return only the legend, wrapped to `width`, for panels that share one."""
    return _join_lines(wrap_items(make_legend_entries(figure, style), width), width)


def _join_lines(lines: list[Text], width: int) -> Text:
    return Text("\n", no_wrap=True, overflow="crop").join(fit_line(line, width) for line in lines)
