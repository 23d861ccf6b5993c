import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from rich.color import Color, ColorSystem

from tests.tui.render.samples import (
    make_all_layers,
    make_convolution_pattern,
    make_figure,
    make_surface,
    sample_rosenbrock,
)
from tui.render.terminal.plots import PlotStyle, draw_legend, draw_plot
from tui.render.terminal.plots.canvas import Canvas, clip_segments
from tui.render.terminal.plots.scales import fit_scale
from tui.results import Axis, Bars, Contours, Line, Points, ReferenceLine

MONOCHROME = PlotStyle(use_color=False)
BRAILLE = re.compile("[\u2801-\u28ff]")
X = np.arange(11)


def draw_lines(plot, width=60, height=16, style=MONOCHROME, **options):
    return draw_plot(plot, width, height, style, **options).plain.split("\n")


def draw_canvas_rows(plot, **options):
    """Return only the part of each line to the right of the y axis."""
    lines = draw_lines(plot, show_legend=False, **options)
    return [match[1] for line in lines if (match := re.fullmatch("[^│┤]*[│┤](.*)", line))]


def make_error_band_figure(half_width):
    line = Line("", X, X * 0.0, error_band=np.full(11, half_width))
    return make_figure(line, y=Axis("", limits=(-2, 2)))


def test_draw_plot_has_exact_size_for_fuzzed_input():
    command = [sys.executable, "-m", "tests.tui.render.terminal.plot_fuzzer", "700"]
    process = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[4])
    assert (process.returncode, process.stdout.split()[-1]) == (0, "699"), process.stderr


@pytest.mark.parametrize(
    ("markers", "expected"), [("braille", ["⠁ ⠈", "⡀  "]), ("blocks", ["▀ ▀", "▄  "])]
)
def test_canvas_maps_visible_points_to_dots(markers, expected):
    canvas = Canvas(3, 2, PlotStyle(markers))
    canvas.draw_points(np.array([[0, 0], [0, 1], [1, 1], [np.nan, 0], [2, 0]]), "")
    assert [line.plain for line in canvas.render_lines()] == expected


@pytest.mark.parametrize("distance", [10.0, 1e300])
def test_clip_segments_preserves_direction_of_distant_point(distance):
    starts, ends = clip_segments(np.array([[0.5 + distance, 0.5 + distance / 2], [0.5, 0.5]]))
    np.testing.assert_allclose([*starts, *ends], [[1, 0.75], [0.5, 0.5]], atol=1e-5)


@pytest.mark.parametrize(
    ("axis", "data", "max_count", "expected"),
    [
        (Axis(""), [0.003, 0.18], 5, ["0.00", "0.05", "0.10", "0.15"]),
        (Axis(""), [-1.2, 1.0], 3, ["-1", "0", "1"]),
        (Axis(""), [0, 3e8], 4, ["0", "1e8", "2e8", "3e8"]),
        (Axis(""), [1000.1, 1000.3], 3, ["1000.1", "1000.2", "1000.3"]),
        (Axis("", log=True), [0, -1, 0.01, 100], 5, ["0.01", "0.1", "1", "10", "100"]),
        (Axis("", log=True), [1e-10, 1], 3, ["1e-10", "1e-5", "1"]),
        (Axis("", log=True), [0.9, 30], 5, ["1", "2", "5", "10", "20"]),
        (Axis("", categories=("low", "high")), [], 5, ["low", "high"]),
    ],
)
def test_compute_ticks_returns_round_labels(axis, data, max_count, expected):
    ticks = fit_scale(axis, [np.array(data)]).compute_ticks(max_count)
    assert [label for _, label in ticks] == expected


@pytest.mark.parametrize("dark", [True, False])
def test_series_colors_stay_distinct_in_16_color_terminal(dark):
    style = PlotStyle(has_known_background=True, is_dark=dark)
    colors = [Color.parse(style.get_series_color(index)) for index in range(5)]
    ansi_numbers = {color.downgrade(ColorSystem.STANDARD).number for color in colors}
    assert len(ansi_numbers) == 5
    assert not ansi_numbers & {0, 7, 8, 15}  # black, white and the grays


def test_draw_plot_breaks_line_at_nan():
    y = np.where((X > 3) & (X < 7), np.nan, 1.0)
    [row] = [row for row in draw_canvas_rows(make_figure(Line("", X, y))) if row.strip()]
    assert len(row.split()) == 2


def test_draw_plot_uses_integer_ticks_for_integer_x():
    lines = draw_lines(make_figure(Line("", np.array([1, 2, 3]), np.ones(3))))
    assert lines[-2].split() == ["1", "2", "3"]


@pytest.mark.parametrize("height", range(8, 24))
@pytest.mark.parametrize("log", [False, True])
def test_draw_plot_aligns_point_with_ticks(height, log):
    y = np.array([2e-3, 1, 3e5]) if log else np.array([-7.0, 0, 12])
    layers = Line("", np.array([0, 5, 10]), y), Points("", np.array([5]), y[1:2], prominent=True)
    lines = draw_lines(make_figure(*layers, y=Axis("", log=log)), height=height)
    [point_line] = [line for line in lines if "●" in line]
    assert float(point_line.split("┤")[0]) == y[1]
    [x_labels] = [line for line in lines if " 10" in line and "┤" not in line]
    left, right = (re.search(rf"\b{tick}\b", x_labels).start() for tick in (4, 6))
    assert left < point_line.index("●") < right


def test_draw_plot_frames_short_panel_in_two_rows():
    lines = draw_lines(make_figure(Line("a", X, X * 1.0), title="T = 5"), 38, 8, show_legend=False)
    assert lines[0].split() == ["T", "=", "5", "↑", "error", "trees", "→"]
    assert all(BRAILLE.search(line) for line in lines[1:7])


def test_draw_plot_puts_all_labels_outside_canvas():
    layers = make_all_layers()
    lines = draw_lines(make_figure(*layers), 60, 17)
    frame_text = " ".join(line for line in lines if not re.match(r"[-\d. ]+[│┤]", line))
    for label in ["A title", "trees", "error", *(layer.label for layer in layers)]:
        assert label in frame_text


@pytest.mark.parametrize("markers", ["braille", "blocks"])
def test_draw_plot_distinguishes_lines_without_color(markers):
    figure = make_figure(*(Line(f"line{y}", X, np.full(11, float(y))) for y in range(6)))
    style = PlotStyle(markers, use_color=False)
    legend_handles = draw_legend(figure, 200, style).plain.split()[::2]
    row_characters = [
        set(row) - {" "} for row in draw_canvas_rows(figure, style=style) if row.strip()
    ]
    line_markers = [
        re.sub("[\u2800-\u28ff▀▄]", "", "".join(row)) for row in reversed(row_characters)
    ]
    assert len(set(line_markers)) == 6
    assert line_markers == [handle.strip("⠒▀") for handle in legend_handles]
    assert not any("color" in span.style for span in draw_plot(figure, 60, 16, style).spans)


def test_draw_plot_skips_dots_of_dashed_and_muted_lines():
    cell_counts, dot_counts = {}, {}
    for style in ("solid", "dashed", "muted"):
        rows = draw_canvas_rows(make_figure(Line("", X, X * 0.0, style=style)))
        cells = BRAILLE.findall("".join(rows))
        cell_counts[style] = len(cells)
        dot_counts[style] = sum((ord(cell) - 0x2800).bit_count() for cell in cells)
    assert cell_counts["dashed"] < cell_counts["solid"] == cell_counts["muted"]
    assert max(dot_counts["dashed"], dot_counts["muted"]) < 0.6 * dot_counts["solid"]


@pytest.mark.parametrize(
    "plot",
    [
        make_figure(*make_all_layers()),
        make_surface(*sample_rosenbrock()),
        make_convolution_pattern(6, 6, marked_row=2),
    ],
    ids=["figure", "surface", "pattern"],
)
def test_draw_plot_uses_no_braille_in_block_mode(plot):
    text = "".join(draw_lines(plot, style=PlotStyle("blocks")))
    assert not BRAILLE.search(text)
    assert set(text) & set("▀▄")


def test_draw_plot_draws_error_bars_on_unknown_background():
    rows = draw_canvas_rows(make_error_band_figure(1))
    assert [row.count("│") for row in rows] == [0] * 3 + [11, 11, 0, 11, 11, 11] + [0] * 3


@pytest.mark.parametrize(("half_width", "expected_row_count"), [(1, 6), (0.1, 0)])
def test_draw_plot_fills_wide_error_band_on_known_background(half_width, expected_row_count):
    figure, style = make_error_band_figure(half_width), PlotStyle(has_known_background=True)
    lines = draw_plot(figure, 60, 16, style, show_legend=False).split()
    fill = f"on {style.band_color}"
    assert (
        sum(any(fill in span.style for span in line.spans) for line in lines) == expected_row_count
    )
    assert "│" not in "".join(draw_canvas_rows(figure, style=style))


def test_draw_plot_gives_single_bar_unit_width():
    figure = make_figure(Bars("", np.array([1]), np.array([1.0])), x=Axis("", limits=(0.5, 10.5)))
    assert max(row.count("█") for row in draw_canvas_rows(figure)) == 4


def test_draw_plot_limits_bar_width_if_spacing_overflows():
    bars = Bars("", np.array([0, 1e300]), np.ones(2))
    figure = make_figure(bars, x=Axis("", limits=(-1e-100, 1e-100)))
    assert max(row.count("█") for row in draw_canvas_rows(figure)) == 12


def test_draw_plot_scales_bar_heights_to_values():
    bars = Bars("", np.arange(4), np.array([6, 0.1, 0, -3]))
    rows = draw_canvas_rows(make_figure(bars, y=Axis("", limits=(-4, 8))))
    columns = ["".join(column).strip() for column in zip(*rows, strict=True)]
    assert [column for column in dict.fromkeys(columns) if column] == ["█" * 6, "▁", "█" * 3]


def test_draw_plot_positions_contours_and_reference_lines():
    x = np.linspace(0, 10, 5)
    contours = Contours("", x, x, np.tile(x, (5, 1)), np.array([3.0]))  # the line x = 3
    matches = map(BRAILLE.search, draw_canvas_rows(make_figure(contours)))
    [contour_column] = {match.start() for match in matches if match}
    rows = draw_canvas_rows(make_figure(contours, ReferenceLine("", "x", 3)))
    assert {len(row) - len(row.lstrip()) for row in rows} == {contour_column}
    assert contour_column == int(0.3 * len(rows[0]))
    lines = draw_lines(make_figure(contours, ReferenceLine("", "y", 4)))
    assert any("┤──" in line and line.lstrip().startswith("4") for line in lines)


def test_draw_plot_keeps_every_point_of_long_line():
    y = np.random.default_rng(0).random(100_000)
    figure = make_figure(Line("", np.arange(len(y)), y), y=Axis("", limits=(0, 1)))
    assert set("".join(draw_canvas_rows(figure)[1:-1])) == {"⣿"}


def test_draw_plot_merges_cells_of_one_color_into_one_span():
    text = draw_plot(make_figure(Line("", X, X * 0.0, style="dashed")), 80, 16, PlotStyle())
    assert sum("color" in span.style for span in text.spans) == 1


def test_draw_plot_is_thread_safe():
    figures = [make_figure(Line("", X, np.sin(X * frequency))) for frequency in range(24)]
    with ThreadPoolExecutor(6) as executor:
        assert list(executor.map(draw_lines, figures)) == list(map(draw_lines, figures))


def test_draw_plot_rotates_surface_and_path():
    surface = make_surface(*sample_rosenbrock(), path=np.array([[1.5, 1.0, 156.5]]))

    def find_marker_column(azimuth):
        return max(
            line.find("●") for line in draw_lines(surface, azimuth=azimuth, show_legend=False)
        )

    assert find_marker_column(-90) > 35
    assert find_marker_column(90) < 25
    assert draw_lines(surface, azimuth=-60) == draw_lines(surface, azimuth=300)
    assert draw_lines(surface, elevation=10) != draw_lines(surface, elevation=60)


def test_draw_plot_removes_occluded_lines_of_surface():
    x = np.linspace(0, 1, 41)
    ridge = np.exp(-(((x[:, None] - 0.2) * 8) ** 2)) * np.ones(41)
    bump = 0.3 * np.exp(-((x[:, None] - 0.7) ** 2 + (x - 0.5) ** 2) * 200)

    def draw_wireframe(z, azimuth):
        return draw_lines(make_surface(x, x, z), azimuth=azimuth, elevation=5)[1:-1]

    assert draw_wireframe(ridge, -90) == draw_wireframe(ridge + bump, -90)
    assert draw_wireframe(ridge, 90) != draw_wireframe(ridge + bump, 90)


def test_draw_plot_shows_every_entry_and_gridline_of_small_pattern():
    rows = draw_canvas_rows(make_convolution_pattern(4, 4, marked_row=3))
    assert [BRAILLE.sub("x", row.rstrip()) for row in rows] == [
        "x x x   │x x x   │x x x   │",
        "  x x x │  x x x │  x x x │",
        "────────┼────────┼────────┼────────",
        "        │x x x   │x x x   │x x x",
        "        │  ● ● ● │  ● ● ● │  ● ● ●",
    ]


def test_draw_plot_downsamples_large_pattern_and_labels_marked_row():
    lines = draw_lines(
        make_convolution_pattern(512, 512, marked_row=130_000), 80, 17, show_legend=False
    )
    first_columns = [match.start() for match in map(BRAILLE.search, lines) if match]
    assert first_columns == sorted(first_columns)
    assert first_columns[-1] - first_columns[0] > 55
    assert [line.split("┤")[0] for line in lines if "●" in line] == ["130000"]
