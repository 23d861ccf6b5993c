"""Rendering of plots as PNG and SVG with matplotlib."""

import io
import logging
import threading
import warnings
from typing import Literal

import numpy as np

from tui.results import Plot

# Both import matplotlib, which is slow.
lazy from tui.render.figures.layout import build_figure
lazy from tui.render.figures.style import use_figure_style

DPI = 200

_matplotlib_lock = threading.Lock()  # rcParams are global


def render_plot(plot: Plot, format: Literal["png", "svg"], *, show_title: bool = True) -> bytes:
    """Return the contents of an image file. Thread-safe, and identical for identical plots."""
    # Set before matplotlib's import, which warns about a read-only home or an invalid matplotlibrc.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    buffer = io.BytesIO()
    with _matplotlib_lock, use_figure_style(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        figure, bbox = build_figure(plot, show_title)
        figure.savefig(buffer, format=format, dpi=DPI, bbox_inches=bbox, metadata={"Date": None})
    return buffer.getvalue()
