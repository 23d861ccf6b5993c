"""Tables as aligned text. A wide table is compacted or split, and no cell is ever truncated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from algos.text import replace_control_characters
from tui.results import Table

MAX_ROWS = 500  # the middle rows of a longer table are omitted
EDGE_ROW_COUNT = 20  # rows printed from each end of such a table
LEADING_ZERO = re.compile(r"^(-?)0(?=\.\d)")


class TableDensity(NamedTuple):
    column_gap: int
    strip_zeros: bool  # 0.25 is written as .25


# Densities in order of preference. Printed numbers are often copied, so printing keeps the leading
# zeros as long as possible; on screen, wide gaps matter more.
PRINT_DENSITIES = (
    TableDensity(column_gap=2, strip_zeros=False),
    TableDensity(column_gap=1, strip_zeros=False),
    TableDensity(column_gap=2, strip_zeros=True),
    TableDensity(column_gap=1, strip_zeros=True),
)
SCREEN_DENSITIES = (
    TableDensity(column_gap=2, strip_zeros=False),
    TableDensity(column_gap=2, strip_zeros=True),
    TableDensity(column_gap=1, strip_zeros=True),
)


def align_cells(
    table: Table, width: int, densities: Sequence[TableDensity] = PRINT_DENSITIES
) -> tuple[list[str], list[list[str]]]:
    """Return the header cells and each row's cells, padded so that joining them aligns columns.

    Numeric columns are right-aligned and text columns left-aligned. The first of `densities` that
    fits `width` is used. If none fits, the first is used and the rows exceed `width`.
    """
    column_indices = range(len(table.columns))
    full_columns = [_format_column(table, index) for index in column_indices]
    stripped_columns = [_strip_zeros(table, index, full_columns[index]) for index in column_indices]
    # Both are keyed by `strip_zeros`.
    columns = {False: full_columns, True: stripped_columns}
    widths = {key: [max(map(cell_len, texts)) for texts in columns[key]] for key in columns}

    def fits_width(density: TableDensity) -> bool:
        gap_count = len(table.columns) - 1
        return sum(widths[density.strip_zeros]) + density.column_gap * gap_count <= width

    column_gap, strip_zeros = next(filter(fits_width, densities), densities[0])
    padded_columns = []
    for index, texts in enumerate(columns[strip_zeros]):
        gap, column_width = " " * (column_gap if index else 0), widths[strip_zeros][index]
        align_left = is_text_column(table, index)
        cells = ((text, " " * (column_width - cell_len(text))) for text in texts)
        padded_columns.append(
            [gap + (text + padding if align_left else padding + text) for text, padding in cells]
        )
    header, *rows = [list(row) for row in zip(*padded_columns, strict=True)] or [[]]
    return header, rows


def is_text_column(table: Table, column_index: int) -> bool:
    return all(isinstance(row[column_index], str | None) for row in table.rows)


def _format_column(table: Table, column_index: int) -> list[str]:
    """Return the column's header followed by its formatted cells."""
    cells = (table.format_cell(row[column_index], column_index) for row in table.rows)
    return [replace_control_characters(text) for text in (table.columns[column_index], *cells)]


def _strip_zeros(table: Table, column_index: int, texts: list[str]) -> list[str]:
    """Remove the leading zero of each float in `texts`, the result of `_format_column`."""
    cells = (None, *(row[column_index] for row in table.rows))
    return [
        LEADING_ZERO.sub(r"\1", text) if isinstance(cell, float) else text
        for cell, text in zip(cells, texts, strict=True)
    ]


def render_table_lines(table: Table, width: int, truncate: bool = True) -> Iterator[Text]:
    """Yield the table's lines. A table wider than `width` is split into stacked column groups.

    With `truncate`, the middle rows of a table longer than its preview or `MAX_ROWS` are omitted.
    """
    row_count = len(table.rows)
    row_indices = list(range(row_count))
    edge_count = table.preview_rows // 2 if table.preview_rows else EDGE_ROW_COUNT
    if truncate and row_count > (table.preview_rows or MAX_ROWS):
        del row_indices[edge_count:-edge_count]
    omitted_count = row_count - len(row_indices)
    header, rows = align_cells(replace(table, rows=[table.rows[i] for i in row_indices]), width)
    for group_index, column_indices in enumerate(_group_columns(table, header, width)):
        header_line = "".join(header[index] for index in column_indices)
        separator = Text("─" * cell_len(header_line), "dim")
        if group_index:
            yield Text()
        yield from (Text(header_line, "bold"), separator)
        for row_index, cells in zip(row_indices, rows, strict=True):
            if omitted_count and row_index == edge_count + omitted_count:
                yield Text("…")
            if row_index and row_index == row_count - table.summary_rows:
                yield separator
            line = Text()
            for column_index in column_indices:
                line.append(cells[column_index])
                if (row_index, column_index) in table.marked:
                    line.stylize("bold underline", len(line) - len(cells[column_index].lstrip()))
            yield line
    if omitted_count:
        yield Text(f"{omitted_count:,} rows are left out: --table {table.name} prints them all.")


def _group_columns(table: Table, header: list[str], width: int) -> list[list[int]]:
    """Split the column indices into groups that fit `width`, each starting with the key columns.

    The key columns are the first column and any text columns after it, up to half of `width`.
    """
    widths = [cell_len(cell) for cell in header]
    key_count = 1
    while (
        key_count < len(widths) - 1
        and is_text_column(table, key_count)
        and sum(widths[: key_count + 1]) < width / 2
    ):
        key_count += 1
    groups = [list(range(min(key_count, len(widths))))]
    for column_index in range(key_count, len(widths)):
        group_width = sum(widths[index] for index in (*groups[-1], column_index))
        if len(groups[-1]) > key_count and group_width > width:
            groups.append(list(range(key_count)))
        groups[-1].append(column_index)
    return groups
