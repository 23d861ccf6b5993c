"""Property cycles and rcParams. Series always differ by more than color, for grayscale printing."""

import textwrap
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
from matplotlib.font_manager import fontManager

from algos.text import replace_control_characters

COLORS = ("#14467d", "#e07b00", "#1b8a6b", "#b02a37", "#7a5cb8", "#4aa3d8", "#6b4a2b")
SCATTER_COLORS = ("#d9a05b", "#4aa3d8", "#7a5cb8")  # light, so that lines stay visible on top
MUTED_COLOR = "#b3b3b3"  # lighter in grayscale than any of COLORS
GRAY = "#8c8c8c"
MARKERS = tuple("os^DvPX")
HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "++")
# `Line.style` -> a cycle of matplotlib linestyles.
LINESTYLES: frozendict[str, tuple[Any, ...]] = frozendict(
    solid=("-", (0, (7, 1.3, 1.3, 1.3)), (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)), (0, (11, 2))),
    dashed=((0, (4, 2)), (0, (2, 2.5)), (0, (8, 4))),
    muted=("-", (0, (4, 2)), (0, (1, 1.5))),
)
REFERENCE_LINESTYLES: tuple[Any, ...] = ("-", (0, (16, 5)), (0, (2, 6)))

# matplotlib bundles the first two. The others, if installed, add Chinese, Japanese and Korean.
FONT_FAMILIES = (
    "DejaVu Sans",
    "STIXGeneral",
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
    "Arial Unicode MS",
)
INSTALLED_FONTS = frozenset(fontManager.get_font_names())

RC_PARAMS: dict[Any, Any] = {
    "font.family": [*(font for font in FONT_FAMILIES if font in INSTALLED_FONTS), "sans-serif"],
    "font.size": 8,
    "text.parse_math": False,  # a column name may contain dollar signs
    "text.hinting": "no_hinting",  # text extents are then independent of the resolution
    "axes.titlesize": 8,
    "axes.titlepad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.xmargin": 0.025,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.6,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "svg.fonttype": "none",  # write <text> elements rather than glyph outlines
    "svg.hashsalt": "stumpwork",  # deterministic element ids
}


def use_figure_style() -> AbstractContextManager[None]:
    """Apply `RC_PARAMS` over matplotlib's defaults, overriding the user's matplotlibrc."""
    return matplotlib.style.context(["default", RC_PARAMS])


def wrap_label(text: str, width: int, max_lines: int = 3) -> str:
    """Sanitize `text` and wrap it to `width` characters, with an ellipsis after `max_lines`."""
    line = " ".join(text.expandtabs(4).splitlines())
    line = replace_control_characters(line, "\N{REPLACEMENT CHARACTER}")
    return textwrap.fill(line, width, max_lines=max_lines, placeholder="…")
