import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from tests.tui.render.samples import (
    MARKUP_STRINGS,
    VIEW_FIELDS,
    make_all_layers,
    make_convolution_pattern,
    make_figure,
    make_grid,
    make_surface,
)
from tui.render.figures import render_plot
from tui.render.figures.layout import build_figure
from tui.render.figures.style import use_figure_style
from tui.results import Axis, Bars, Contours, Line, Pattern, Points, ReferenceLine

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

X = np.arange(4)
Y = np.array([1.0, 2.0, 3.0, 2.5])
EDGE_CASE_VALUES = {
    "extreme": np.array([1e300, -1.7e308, 1e199, 1e-320]),
    "non_finite": np.array([np.nan, np.inf, 1.0, -np.inf]),
    "all_nan": np.full(4, np.nan),
    "zero": np.zeros(4),
    "constant": np.full(4, 1e150),
}


def make_layers_from(values):
    """Return a layer of every type, with the four `values` as its data."""
    return (
        Line("line", X, values, error_band=np.abs(values) / 10),
        Line("path", values, values, style="dashed", marked=True),
        Points("scatter", values, values),
        Points("best", X[:1], values[:1], prominent=True),
        Bars("bars", X, values),
        Contours("contours", X * 1.0, X * 1.0, np.tile(values, (4, 1)), values),
        ReferenceLine("vertical", "x", values[-1]),
        ReferenceLine("horizontal", "y", values[0]),
    )


def make_surface_from(values):
    z, path = np.tile(values, (4, 1)), np.column_stack([X, values, values])
    return make_surface(X * 1.0, X * 1.0, z, path, labels=("w1", "w2", "loss"))


def make_power_grid(panel_count):
    x = np.linspace(0, 1, 30)
    exponents = range(1, panel_count + 1)
    return make_grid(*(make_figure(Line("model", x, x**t), title=f"T = {t}") for t in exponents))


def get_svg_texts(plot):
    root = ElementTree.fromstring(render_plot(plot, "svg"))
    return [element.text for element in root.iterfind(".//{*}text")]


def build_styled_figure(plot):
    with use_figure_style():
        return build_figure(plot, show_title=True)[0]


@pytest.mark.parametrize(
    ("plot", "expected"),
    [
        (
            make_figure(*make_layers_from(Y)),
            ["A title", "trees", "error", *(layer.label for layer in make_layers_from(Y))],
        ),
        (make_surface_from(Y), ["A surface", "w1", "w2", "loss", "steps"]),
        (
            make_convolution_pattern(5, 4, 1),
            ["A pattern", "vec(Z)", "vec(X)", "stored entry", "row 1"],
        ),
    ],
    ids=["figure", "surface", "pattern"],
)
def test_render_plot_includes_title_axis_labels_and_legend(plot, expected):
    assert set(expected) <= set(get_svg_texts(plot))


def test_render_plot_bins_large_pattern():
    indices = np.arange(100_000)
    pattern = Pattern(
        title="A pattern",
        labels=("outputs", "inputs"),
        shape=(100_000, 200_000),
        rows=indices,
        columns=2 * indices,
        block=(2, 4),
        marked_row=1,
        **VIEW_FIELDS,
    )
    assert "A pattern" in get_svg_texts(pattern)
    [squares] = build_styled_figure(pattern).axes[0].collections
    assert len(squares.get_paths()) == 300


def test_build_figure_shares_limits_and_legend_across_grid():
    figure = build_styled_figure(make_power_grid(10))
    assert [axes.get_title() for axes in figure.axes] == [f"T = {t}" for t in range(1, 11)]
    assert {axes.get_subplotspec().get_geometry()[:2] for axes in figure.axes} == {(5, 2)}
    assert len({axes.get_ylim() for axes in figure.axes}) == 1
    assert [text.get_text() for text in figure.legends[0].texts] == ["model"]


def test_build_figure_gives_label_same_color_in_every_panel():
    first, second = Line("first", X, Y), Line("second", X, Y)
    left, right = build_styled_figure(
        make_grid(make_figure(first, second), make_figure(second))
    ).axes
    assert left.lines[0].get_color() != left.lines[1].get_color() == right.lines[0].get_color()


def test_build_figure_distinguishes_lines_without_color():
    layers = [Line(str(index), X, Y, marked=index > 4) for index in range(9)]
    lines = build_styled_figure(make_figure(*layers)).axes[0].lines
    assert len({(str(line._unscaled_dash_pattern), line.get_marker()) for line in lines}) == 9


@pytest.mark.parametrize("case", list(EDGE_CASE_VALUES))
def test_render_plot_accepts_edge_case_values(case):
    values = EDGE_CASE_VALUES[case]
    for axis in (Axis("a"), Axis("a", log=True), Axis("a", limits=(-1, 1))):
        figure = make_figure(*make_layers_from(values), x=axis, y=axis)
        assert render_plot(figure, "png").startswith(b"\x89PNG")
    assert "A surface" in get_svg_texts(make_surface_from(values))


def test_render_plot_accepts_empty_layers():
    figure = make_figure(Line("line", X[:0], Y[:0]), Bars("bars", X[:0], Y[:0]))
    assert "A title" in get_svg_texts(figure)


def test_render_plot_labels_log_axis_with_powers_of_ten():
    figure = make_figure(Line("loss", X, np.array([1, 1e-2, 1e-6, 0])), y=Axis("y", log=True))
    assert {"10⁰", "10⁻⁶"} <= set(get_svg_texts(figure))


def test_render_plot_prints_user_text_literally():
    names = (*MARKUP_STRINGS, "价格")
    lines = [Line(name, X, Y) for name in names]
    x_axis, y_axis = Axis("$a$", categories=names), Axis("two\r\nlines")
    texts = get_svg_texts(make_figure(*lines, x=x_axis, y=y_axis, title="$b$ \x1b\udce9"))
    assert all(texts.count(name) == 2 for name in names)  # a tick label and a legend label
    assert {"$a$", "two lines", "$b$ \ufffd\ufffd"} <= set(texts)


def test_render_plot_fits_long_labels_without_clipping_or_overlap():
    label = "a very long column name " * 5
    axis = Axis(label, categories=(label,) * 4)
    layers = [Bars(f"{index}{label}", X, Y) for index in range(3)]
    plot = make_figure(*layers, x=axis, y=axis, title=label)
    pixels = imread(io.BytesIO(render_plot(plot, "png")))
    for border in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]):
        assert border.min() == 1
    figure = build_styled_figure(plot)
    assert not figure.legends[0].get_window_extent().overlaps(figure.axes[0].get_tightbbox())


def test_render_plot_is_deterministic_across_threads():
    plot = make_figure(*make_layers_from(Y))
    with ThreadPoolExecutor(3) as executor:
        assert len(set(executor.map(lambda _: render_plot(plot, "svg"), range(3)))) == 1


def test_render_plot_ignores_matplotlibrc_and_unwritable_home(tmp_path):
    rc_path = tmp_path / "matplotlibrc"
    rc_path.write_text("text.usetex: True\nsavefig.facecolor: red\nbackend: qtagg\nunknown: 1\n")
    environment = {key: value for key, value in os.environ.items() if key[:3] not in ("XDG", "MPL")}
    code = """
import sys
from tests.tui.render.samples import make_all_layers, make_figure, make_grid
from tui.render.figures import render_plot

assert "matplotlib" not in sys.modules
sys.stdout.buffer.write(render_plot(make_grid(make_figure(*make_all_layers())), "svg"))
assert "matplotlib.pyplot" not in sys.modules
"""
    process = subprocess.run(
        [sys.executable, "-c", code],
        env=environment | {"HOME": str(rc_path / "home"), "MATPLOTLIBRC": str(rc_path)},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        check=True,
    )
    expected = render_plot(make_grid(make_figure(*make_all_layers())), "svg")
    assert (process.stdout, process.stderr) == (expected, b"")
