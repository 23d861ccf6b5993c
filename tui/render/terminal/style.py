"""Colors and characters of terminal plots, and the legend entries that explain them.

Every series differs from the others by its characters too, so plots stay readable without color.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import count, cycle

from rich.text import Text

from algos.text import replace_control_characters
from tui.results import Bars, Contours, Figure, Layer, Line, Points, ReferenceLine

# Indices into the 256-color palette that stay distinct when a terminal downgrades to 16 colors.
DARK_BACKGROUND_PALETTE = (39, 214, 77, 213, 203, 51)
DEFAULT_PALETTE = (32, 202, 34, 164, 160, 30)  # for a light or unknown background
GRAY = 244
DARK_BAND_COLOR, LIGHT_BAND_COLOR = 235, 255  # close to the backgrounds of the app's RGB themes

MARKERS = "●×○+▲■◆*#@"
BAR_FILLS = "█▒░▓╬#"
REFERENCE_LINE_CHARACTERS = frozendict(x="│║¦", y="─═~")
# Layer type -> (legend handle in braille, legend handle in blocks).
LEGEND_HANDLES = frozendict(
    solid=("⠒⠒⠒", "▀▀▀"),
    dashed=("⠒ ⠒", "▀ ▀"),
    muted=("⠂⠂⠂", "···"),
    scatter=("⠡⠐⠌", "·:·"),
    contours=("⠔⠒⠢", "···"),
)


@dataclass(frozen=True)
class PlotStyle:
    """The terminal's capabilities. Colors are Rich style strings, empty if `colour` is false."""

    markers: str = "braille"  # or "blocks"
    use_color: bool = True
    has_known_background: bool = False  # the app sets the background color; otherwise it is unknown
    is_dark: bool = True  # the background is dark; ignored unless `has_known_background`

    @property
    def uses_braille(self) -> bool:
        return self.markers == "braille"

    @property
    def muted_color(self) -> str:
        """The style of secondary elements, such as contours and reference lines."""
        return (
            "" if not self.use_color else f"color({GRAY})" if self.has_known_background else "dim"
        )

    @property
    def band_color(self) -> str:
        """The fill color of error bands. Only meaningful if `has_known_background`."""
        return f"color({DARK_BAND_COLOR if self.is_dark else LIGHT_BAND_COLOR})"

    @property
    def dots_per_cell(self) -> tuple[int, int]:
        """The (horizontal, vertical) resolution of a cell. Either way, dots are roughly square."""
        return (2, 4) if self.uses_braille else (1, 2)

    def get_series_color(self, series_index: int) -> str:
        palette = (
            DARK_BACKGROUND_PALETTE
            if self.has_known_background and self.is_dark
            else DEFAULT_PALETTE
        )
        return f"color({palette[series_index % len(palette)]})" if self.use_color else ""

    def get_legend_handle(self, layer_type: str) -> str:
        """Return the legend handle of a layer drawn with dots, or "" for any other type."""
        braille_handle, block_handle = LEGEND_HANDLES.get(layer_type, ("", ""))
        return braille_handle if self.uses_braille else block_handle


@dataclass(frozen=True)
class SeriesStyle:
    """The appearance of one layer of a figure."""

    color: str
    character: str  # a marker, bar fill or reference-line character; empty for dots only
    legend_handle: str


def get_layer_type(layer: Layer) -> str:
    """Return the key that selects the layer's default appearance and z-order."""
    match layer:
        case Line():
            return layer.style
        case Points():
            return "prominent" if layer.prominent else "scatter"
        case ReferenceLine():
            return "vertical" if layer.axis == "x" else "horizontal"
        case Bars():
            return "bars"
        case Contours():
            return "contours"


def assign_series_styles(figure: Figure, style: PlotStyle) -> list[SeriesStyle]:
    """Return one style per layer. Layers with the same type and label share a style."""
    color_indices, markers = count(), cycle(MARKERS)
    series_counts: Counter[str] = Counter()
    layer_types = set(map(get_layer_type, figure.layers))
    series_styles: dict[tuple[str, str], SeriesStyle] = {}
    for layer in figure.layers:
        layer_type = get_layer_type(layer)
        if (layer_type, layer.label) in series_styles:
            continue
        index_in_type = series_counts[layer_type]
        if _is_muted(layer_type, index_in_type, layer_types):
            color = style.muted_color
        else:
            color = style.get_series_color(next(color_indices))
        character, handle = "", style.get_legend_handle(layer_type)
        if isinstance(layer, Bars | ReferenceLine):
            choices = (
                BAR_FILLS if isinstance(layer, Bars) else REFERENCE_LINE_CHARACTERS[layer.axis]
            )
            character = choices[index_in_type % len(choices)]
            handle = character * (1 if layer_type == "vertical" else 2)
        elif isinstance(layer, Points) and (layer.prominent or index_in_type):
            character = handle = next(markers)
        elif isinstance(layer, Line) and (layer.marked or index_in_type):
            character = next(markers)
            handle = handle[0] + character + handle[2]
        # Marked lines are not counted, so that the first unmarked line needs no marker.
        if not (isinstance(layer, Line) and layer.marked):
            series_counts[layer_type] += 1
        series_styles[layer_type, layer.label] = SeriesStyle(color, character, handle)
    return [series_styles[get_layer_type(layer), layer.label] for layer in figure.layers]


def _is_muted(layer_type: str, index_in_type: int, layer_types: set[str]) -> bool:
    """Return whether a series is secondary, given the `layer_types` present in its figure."""
    if layer_type == "scatter":
        return index_in_type == 0 and bool(layer_types & {"solid", "dashed", "muted"})
    if layer_type == "muted":  # it needs a color to be visible on top of a muted scatter
        return "scatter" not in layer_types
    return layer_type in ("contours", "vertical", "horizontal")


def make_legend_entries(figure: Figure, style: PlotStyle) -> list[Text]:
    """Return one entry per distinct labeled series, then one for error bands if there are any."""
    styled_layers = zip(assign_series_styles(figure, style), figure.layers, strict=True)
    entries = [(series.legend_handle, series.color, layer.label) for series, layer in styled_layers]
    if any(isinstance(layer, Line) and layer.error_band is not None for layer in figure.layers):
        handle = (
            ("   ", f"on {style.band_color}")
            if style.has_known_background
            else ("│", style.muted_color)
        )
        entries.append((*handle, "spread"))
    return [
        make_legend_entry(handle, color, label)
        for handle, color, label in dict.fromkeys(entries)
        if label
    ]


def make_legend_entry(handle: str, color: str, label: str) -> Text:
    return Text.assemble((handle, color), " ", replace_control_characters(label))
