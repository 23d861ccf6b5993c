from itertools import combinations, product

import pytest
from textual.geometry import Size

from tui.widgets.pane_layout import layout_panes

PLOT, LARGE_TABLE, SMALL_TABLE = None, Size(76, 26), Size(14, 5)


def test_layout_panes_puts_tall_table_beside_plot_in_wide_window():
    plot, table = layout_panes([PLOT, LARGE_TABLE], Size(160, 36))
    assert (table.y, table.height) == (0, 26) and plot.right < table.x


def test_layout_panes_puts_short_wide_table_below_plot():
    plot, table = layout_panes([PLOT, Size(76, 6)], Size(160, 36))
    assert (plot.size, table.y) == ((160, 30), 30)


def test_layout_panes_puts_table_below_plot_in_narrow_window():
    plot, table = layout_panes([PLOT, LARGE_TABLE], Size(80, 18))
    assert (plot.height, table.y, table.height) == (11, 11, 7)


@pytest.mark.parametrize(
    "sizes",
    [
        [PLOT] * 5,
        [LARGE_TABLE] * 3,
        [SMALL_TABLE, PLOT, SMALL_TABLE, LARGE_TABLE, PLOT],
        [Size(0, 0)],
        [],
    ],
)
def test_layout_panes_returns_disjoint_regions_within_width(sizes):
    for width, height in product((0, 1, 20, 80, 133, 400), (0, 1, 5, 18, 60)):
        regions = layout_panes(sizes, Size(width, height))
        assert len(regions) == len(sizes)
        assert all(0 <= region.x <= region.right <= width for region in regions)
        assert not any(a.intersection(b).area for a, b in combinations(regions, 2))
