"""Fuzzes `draw_plot` with seeds 0 to N - 1: `python -m tests.tui.render.terminal.plot_fuzzer N`.

It runs in its own process, which plotext can abort. Each seed is printed before it is used.
"""

import sys
import warnings

import numpy as np

from tests.tui.render.samples import make_convolution_pattern, make_figure, make_surface
from tui.render.terminal.plots import PlotStyle, draw_plot
from tui.results import Axis, Bars, Contours, Line, Points, ReferenceLine

EDGE_VALUES = [np.nan, np.inf, -np.inf, 0.0, -1.0, 1.0, 1e300, -1e300, 1.7e308, -1.7e308, 5e-324]
LABELS = ["", "error", "[red]$x$[/]", "价格 " * 9, "a\nb\t\x1b[2J", "long " * 40]


class PlotGenerator:
    """Generates random plots with edge-case values, labels and lengths."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def choose_from(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def generate_values(self, shape):
        rng = self.rng
        magnitude = 10.0 ** rng.integers(-320, 307)
        values = self.choose_from(
            rng.normal(size=shape),
            rng.normal(size=shape) * magnitude,
            magnitude * (1 + 10.0 ** -rng.integers(1, 17) * rng.random(shape)),  # nearly constant
            10.0 ** rng.uniform(-320, 308, shape),
            np.full(shape, self.choose_from(*EDGE_VALUES)),
            rng.integers(0, 9, shape).astype(float),
        )
        edge_mask = rng.random(shape) < self.choose_from(0, 0, 0.2)
        return np.where(edge_mask, rng.choice(EDGE_VALUES, shape), values)

    def generate_axis(self):
        limits = self.choose_from(None, None, (0.0, 1.0), tuple(self.generate_values(2)))
        category_count = self.choose_from(0, 0, 0, 0, 1, 3, 200)
        categories = tuple(self.choose_from(*LABELS) for _ in range(category_count))
        return Axis(self.choose_from(*LABELS), bool(self.rng.random() < 0.3), limits, categories)

    def generate_mesh(self):
        row_count, column_count = self.rng.integers(0, 7, 2)
        x, y = self.generate_values(column_count), self.generate_values(row_count)
        return np.sort(x), np.sort(y), self.generate_values((row_count, column_count))

    def generate_layer(self):
        label, point_count = self.choose_from(*LABELS), self.choose_from(0, 1, 2, 5, 60)
        x = self.choose_from(self.generate_values(point_count), np.arange(point_count))
        y = self.generate_values(point_count)
        error_band = self.choose_from(None, self.generate_values(point_count))
        line_style = self.choose_from("solid", "dashed", "muted")
        return self.choose_from(
            Line(label, x, y, error_band, line_style, marked=self.rng.random() < 0.3),
            Points(label, x, y, prominent=self.rng.random() < 0.5),
            Bars(label, x, y),
            Contours(label, *self.generate_mesh(), self.generate_values(3)),
            ReferenceLine(label, self.choose_from("x", "y"), self.generate_values(1)[0]),
        )

    def generate_plot(self):
        type_sample = self.rng.random()
        if type_sample < 0.1:
            mesh = self.generate_mesh()
            path = self.choose_from(None, self.generate_values((self.rng.integers(5), 3)))
            return make_surface(*mesh, path)
        if type_sample < 0.2:
            input_shape = self.rng.integers(2, 40, 2).tolist()
            return make_convolution_pattern(*input_shape, self.choose_from(None, 0, 7, 10**6))
        layers = [self.generate_layer() for _ in range(self.rng.integers(5))]
        x_axis, y_axis = self.generate_axis(), self.generate_axis()
        return make_figure(*layers, x=x_axis, y=y_axis, title=self.choose_from(*LABELS))


def check_random_plot(seed):
    """Assert that a random plot has exactly the requested size and no escape character."""
    generator = PlotGenerator(seed)
    rng = generator.rng
    width, height = rng.integers(0, generator.choose_from((16, 7), (90, 22), (90, 22))).tolist()
    style = PlotStyle(generator.choose_from("braille", "blocks"), rng.random() < 0.5)
    azimuth, elevation = (15 * rng.integers(-24, 25, 2)).tolist()
    plot = generator.generate_plot()
    text = draw_plot(plot, width, height, style, azimuth=azimuth, elevation=elevation)
    line_widths = [line.cell_len for line in text.split(allow_blank=True)] if height else []
    assert line_widths == [width] * height
    assert height or not text
    assert "\x1b" not in text.plain


if __name__ == "__main__":
    warnings.simplefilter("error")  # in the app, a warning would corrupt the screen
    for seed in range(*map(int, sys.argv[1:])):
        print(seed, flush=True)
        check_random_plot(seed)
