import pytest

from tests.tui.render.samples import (
    VIEW_FIELDS,
    make_all_layers,
    make_figure,
    make_grid,
    make_listing,
    make_table,
)
from tui.render.terminal.plots import PlotStyle
from tui.render.terminal.text import TextRenderer
from tui.results import Step, Steps


def render_plain_lines(displays, width=80):
    return [line.plain for line in TextRenderer(width, PlotStyle()).render_displays(displays)]


@pytest.mark.parametrize(("width", "panels_per_row"), [(40, [1] * 6), (80, [2] * 3), (160, [4, 2])])
def test_text_renderer_reflows_grid_under_one_legend(width, panels_per_row):
    grid = make_grid(*(make_figure(*make_all_layers(), title=f"T={t}") for t in range(6)))
    lines = render_plain_lines([grid], width)
    assert [line.count("T=") for line in lines if "T=" in line] == panels_per_row
    assert max(map(len, lines)) <= width
    assert sum("bound" in line for line in lines) == 1


def test_text_renderer_prefixes_marked_cells_of_step():
    table = make_table(("a", "b"), [(1, 2)], marked=frozenset({(0, 1)}))
    steps = Steps(title="Steps", count=1, step=lambda _: Step("caption", [table]), **VIEW_FIELDS)
    *_, last_line = TextRenderer(80, PlotStyle()).render_step(steps, 1)
    assert last_line.plain == "1  *2"


def test_text_renderer_prints_markup_literally_without_escape_characters():
    text = "[red]$x$[/]\x1b[2J"
    displays = [
        make_table((text,), [(text,)], title=text),
        make_listing(text, title=text),
        make_figure(title=text),
    ]
    assert "\n".join(render_plain_lines(displays)).count("[red]$x$[/] [2J") == 6
