"""Panes for figures, sparsity patterns, surfaces and grids of figures."""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import numpy as np
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.reactive import var
from textual.strip import Strip
from textual.widget import Widget

from tui.results import Axis, Contours, Figure, Grid, Line
from tui.themes import RGB_THEMES
from tui.widgets.pane_layout import COLUMN_GAP, layout_grid
from tui.widgets.status import format_exception_message
lazy from tui.render.terminal import plots

MIN_PANEL_SIZE = Size(36, 8)
MAX_LEGEND_HEIGHT = 2


@cache
def preload_plot_renderer() -> None:
    """Draw a small figure, so that the renderer's lazy imports resolve on the calling thread."""
    x = np.arange(2.0)
    layers = Line("line", x, x), Contours("contours", x, x, np.eye(2), np.array([0.5]))
    figure = Figure(name="preload", title="", view="", x=Axis("x"), y=Axis("y"), layers=layers)
    plots.draw_plot(figure, *MIN_PANEL_SIZE, plots.PlotStyle())


class PlotPane(Widget, can_focus=True):
    """Draws its plot when first painted, and again when the size, plot or style changes."""

    preferred_size = None

    def __init__(self) -> None:
        super().__init__()
        self._plot: Any = None
        self._strips: list[Strip] = []

    def on_mount(self) -> None:
        self.watch(self.app, "markers", self._invalidate_plot, init=False)
        self.watch(self.app, "theme", self._invalidate_plot, init=False)

    def set_item(self, plot: Any) -> None:
        if plot is not self._plot:
            self._plot = plot
            self._invalidate_plot()

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.refresh(Region(0, 0, self.size.width, 1))  # only the title row shows the focus

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._strips or (self._strips[0].cell_length, len(self._strips)) != self.size:
            self._strips = self._draw_strips() if self.size else []
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        strip = self._strips[y] if y < len(self._strips) else Strip([])
        if y == 0 and self.has_focus and self.has_class("-has-siblings"):
            strip = strip.apply_style(Style(underline=True))
        return strip.apply_style(self.rich_style)

    def _invalidate_plot(self) -> None:
        self._strips = []
        self.refresh()

    def _get_plot_style(self) -> plots.PlotStyle:
        markers: Any = getattr(self.app, "markers", "braille")
        theme = self.app.current_theme
        return plots.PlotStyle(markers, not self.app.no_color, theme in RGB_THEMES, theme.dark)

    def _draw_strips(self) -> list[Strip]:
        return self._draw_plot(self._plot, self.size)

    def _draw_plot(self, plot: Any, size: Size, **options: Any) -> list[Strip]:
        return self._convert_to_strips(
            lambda: plots.draw_plot(plot, *size, self._get_plot_style(), **options), size
        )

    def _convert_to_strips(self, draw_text: Callable[[], Text], size: Size) -> list[Strip]:
        """Return the result of `draw_text`, or its error message, as strips of exactly `size`."""
        console = self.app.console
        try:
            lines = draw_text().split(allow_blank=True)
        except Exception as error:
            lines = Text(f"✗ {format_exception_message(error)}").wrap(console, max(size.width, 1))
        return _fit_strips([Strip(line.render(console)) for line in lines], size)


class SurfacePane(PlotPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "rotate(-15, 0)", "rotate", key_display="←→↑↓", tooltip="Rotate left"),
        Binding("right", "rotate(15, 0)", "Rotate right", show=False),
        Binding("up", "rotate(0, 10)", "Increase the elevation", show=False),
        Binding("down", "rotate(0, -10)", "Decrease the elevation", show=False),
    ]

    camera_angles = var((-60, 30), init=False)  # azimuth and elevation, in degrees

    def watch_camera_angles(self) -> None:
        self._invalidate_plot()

    def action_rotate(self, azimuth_change: int, elevation_change: int) -> None:
        azimuth, elevation = self.camera_angles
        self.camera_angles = (
            (azimuth + azimuth_change) % 360,
            min(max(elevation + elevation_change, 0), 90),
        )

    def _draw_strips(self) -> list[Strip]:
        azimuth, elevation = self.camera_angles
        return self._draw_plot(self._plot, self.size, azimuth=azimuth, elevation=elevation)


class GridPane(PlotPane):
    """Reflows a grid's panels under a shared title and legend, and scrolls by rows of panels."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "down,pagedown", "scroll_panels(1)", "panels", key_display="↑↓", tooltip="Next panels"
        ),
        Binding("up,pageup", "scroll_panels(-1)", "Previous panels", show=False),
    ]

    _plot: Grid
    _first_row_index = 0
    has_hidden_panels = var(False, bindings=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scroll_panels" or self.has_hidden_panels

    def action_scroll_panels(self, row_offset: int) -> None:
        self._first_row_index = max(0, self._first_row_index + row_offset)
        self._invalidate_plot()

    def _draw_strips(self) -> list[Strip]:
        panels, (width, height) = self._plot.panels, self.size
        if not panels:
            return self._convert_to_strips(lambda: Text(self._plot.title), self.size)
        legend = self._convert_to_strips(
            lambda: plots.draw_legend(panels[0], width, self._get_plot_style()),
            Size(width, MAX_LEGEND_HEIGHT),
        )
        legend = [strip for strip in legend if strip.text.strip()]
        available_size = Size(width, max(1, height - 1 - len(legend)))
        cells = layout_grid(len(panels), available_size, MIN_PANEL_SIZE)
        cell_size = cells[0].size
        column_count = sum(cell.y == 0 for cell in cells)
        row_count = len(cells[::column_count])
        visible_row_count = available_size.height // cell_size.height
        self._first_row_index = min(self._first_row_index, max(0, row_count - visible_row_count))
        first_index = self._first_row_index * column_count
        visible_indices = range(len(panels))[first_index:][: visible_row_count * column_count]
        self.has_hidden_panels = len(visible_indices) < len(panels)

        title = self._format_title(visible_indices)
        strips = self._convert_to_strips(lambda: title, Size(width, 1)) + legend
        for start in visible_indices[::column_count]:
            row_panels = panels[start : start + column_count]
            columns = [self._draw_plot(panel, cell_size, show_legend=False) for panel in row_panels]
            strips += [
                Strip.join(part for strip in line for part in (strip, Strip.blank(COLUMN_GAP)))
                for line in zip(*columns, strict=True)
            ]
        return _fit_strips(strips, self.size)

    def _format_title(self, visible_indices: range) -> Text:
        position = ""
        if self.has_hidden_panels:
            first, last = visible_indices[0] + 1, visible_indices[-1] + 1
            position = f" ↑↓ {first}–{last} of {len(self._plot.panels)} "
        title = Text(self._plot.title, "bold")
        title.truncate(max(1, self.size.width - len(position)), overflow="ellipsis", pad=True)
        return Text.assemble(title, position)


def _fit_strips(strips: list[Strip], size: Size) -> list[Strip]:
    """Crop or pad `strips` to exactly `size`."""
    padded = strips + [Strip([])] * (size.height - len(strips))
    return [strip.adjust_cell_length(size.width) for strip in padded[: size.height]]
