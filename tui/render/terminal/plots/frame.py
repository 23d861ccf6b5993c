"""Layout of the title, legend, axes and labels around a canvas, in as few rows as possible."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from algos.text import replace_control_characters

ITEM_SEPARATOR = "  "
MIN_FOOTER_HEIGHT = 12  # in a shorter plot, the axis labels move to the title row if they fit

type TickLabels = dict[int, str]  # by row index or column index


@dataclass(frozen=True)
class PlotFrame:
    """The full-width lines above and below the axes, and the height that remains between them."""

    header: list[Text]
    footer: list[Text]
    body_height: int

    def surround_body(self, body: list[Text]) -> list[Text]:
        return [*self.header, *body, *self.footer]


def layout_frame(
    title: str,
    axis_labels: tuple[str, str],
    legend_entries: Sequence[Text],
    width: int,
    height: int,
) -> PlotFrame:
    """Arrange the title and legend, with `axis_labels` in the bottom left and right corners."""
    heading = Text.assemble((replace_control_characters(title), "bold"))
    left_label, right_label = (Text(replace_control_characters(label)) for label in axis_labels)
    legend = Text(ITEM_SEPARATOR).join(legend_entries)
    both_labels = Text(ITEM_SEPARATOR).join([left_label, right_label])
    header, footer = [heading], [_justify_items([left_label, right_label], width)]
    if height < MIN_FOOTER_HEIGHT and _fits_width([heading, legend, both_labels], width):
        header, footer = [_justify_items([heading, legend, both_labels], width)], []
    elif _fits_width([heading, legend], width):
        header = [_justify_items([heading, legend], width)]
    elif _fits_width([left_label, legend, right_label], width):
        footer = [_justify_items([left_label, legend, right_label], width)]
    else:
        header = min(
            [heading, *wrap_items(legend_entries, width)],
            wrap_items([heading, *legend_entries], width),
            key=len,
        )
    # The body gets at least half the height, and at least 3 rows. The title has priority next.
    max_frame_height = max(0, height - max(3, height // 2))
    footer = footer if max_frame_height > 1 else []
    header = header[: max_frame_height - len(footer)]
    return PlotFrame(header, footer, height - len(header) - len(footer))


def fit_line(text: Text, width: int) -> Text:
    """Return a copy of the single line `text`, padded or truncated to exactly `width` cells."""
    line = text.copy()
    line.truncate(max(width, 0), overflow="ellipsis" if width > 1 else "crop", pad=True)
    return line


def wrap_items(items: Sequence[Text], width: int) -> list[Text]:
    """Pack `items` greedily into lines of `width` cells, without splitting any item."""
    lines: list[Text] = []
    for item in items:
        if lines and _fits_width([lines[-1], item], width):
            lines[-1] = Text.assemble(lines[-1], ITEM_SEPARATOR, item)
        else:
            lines.append(item)
    return lines


def _fits_width(items: Sequence[Text], width: int) -> bool:
    separator_width = len(ITEM_SEPARATOR)
    return sum(item.cell_len + separator_width for item in items if item) - separator_width <= width


def _justify_items(items: Sequence[Text], width: int) -> Text:
    """Return one line with the first item flush left, the last flush right, and equal gaps."""
    items = [items[0], *filter(None, items[1:])]
    if not _fits_width(items, width) and len(items) == 2:  # truncate the longer item, or both
        left, right = items
        available_width = width - len(ITEM_SEPARATOR)
        left_width = min(left.cell_len, max(available_width // 2, available_width - right.cell_len))
        items = [fit_line(left, left_width), fit_line(right, available_width - left_width)]
    free_width = width - sum(item.cell_len for item in items)
    return Text(" " * (free_width // max(1, len(items) - 1))).join(items)


def compute_gutter_width(tick_labels: Sequence[str], width: int) -> int:
    """Return the width of the y axis and its `tick_labels`, which get at most `width` / 3."""
    return 1 + min(max(map(cell_len, tick_labels), default=0), width // 3)


def add_axes(
    canvas_lines: list[Text],
    y_labels: TickLabels,
    x_labels: TickLabels,
    gutter_width: int,
    width: int,
    *,
    inline_x_labels: bool,
) -> list[Text]:
    """Add the y axis and the x axis, which takes one row with `inline_x_labels` and else two."""
    lines = []
    label_width = gutter_width - 1
    for row_index, line in enumerate(canvas_lines):
        label = y_labels.get(row_index, "")
        label = set_cell_size(" " * (label_width - cell_len(label)) + label, label_width)
        lines.append(Text.assemble(label, "┤" if row_index in y_labels else "│", line))
    corner, axis_length = " " * label_width + "└", canvas_lines[0].cell_len
    if inline_x_labels:
        padded_labels = {column: f" {label} " for column, label in x_labels.items()}
        axis = _format_label_row(padded_labels, width - gutter_width, "─", axis_length)
        return [*lines, Text(corner + axis)]
    axis = "".join("┬" if column in x_labels else "─" for column in range(axis_length))
    shifted_labels = {gutter_width + column: label for column, label in x_labels.items()}
    return [*lines, Text(corner + axis), Text(_format_label_row(shifted_labels, width, " ", width))]


def _format_label_row(labels: TickLabels, max_width: int, fill: str, min_width: int) -> str:
    """Center each label on its column, skipping any that would touch the previous label."""
    row = ""
    for column, label in sorted(labels.items()):
        if column < cell_len(label) // 2:
            label = label.lstrip()
        if column + cell_len(label) // 2 >= max_width:
            label = label.rstrip()
        start = max(0, min(column - (cell_len(label) - 1) // 2, max_width - cell_len(label)))
        min_gap = 1 if row and not row.endswith(" ") else 0
        if start >= cell_len(row) + min_gap:
            row += fill * (start - cell_len(row)) + label
    return row + fill * (min_width - cell_len(row))
