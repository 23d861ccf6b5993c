"""Converting a spreadsheet to CSV text, so that both formats share one parser."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache, partial
from typing import BinaryIO

lazy import python_calamine as calamine

from algos.errors import InputError
from algos.limits import MAX_CELLS
from algos.runtime.cancellation import raise_if_cancelled, run_in_daemon_thread
from algos.tables.parsing.formats import ConvertedTable, write_csv
from algos.text import format_list, format_number, quote_text

_ROWS_PER_CANCELLATION_CHECK = 16
_DECIMAL_COMMA = re.compile(r"\d,\d")


def convert_workbook(file: BinaryIO) -> ConvertedTable:
    """Return the largest visible sheet, one line per row, and a note naming any other sheets."""
    file.seek(0)
    try:
        # calamine takes seconds on a large sheet and cannot be interrupted.
        sheets = run_in_daemon_thread(partial(_load_visible_sheets, io.BytesIO(file.read())))
    except (calamine.CalamineError, RuntimeError) as error:
        if "Cell limit exceeded" in str(error):
            raise InputError(f"a sheet exceeds the limit of {MAX_CELLS:,} cells.") from error
        raise InputError("the workbook is corrupt, truncated or encrypted.") from error
    if not sheets:
        return ConvertedTable(io.BytesIO())
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    content = write_csv(_iter_text_rows(largest))
    skipped = [quote_text(sheet.name) for sheet in sheets if sheet is not largest]
    note = f"Read the largest sheet, {quote_text(largest.name)}, and not {format_list(skipped)}."
    return ConvertedTable(content, (note,) if skipped else ())


def _load_visible_sheets(file: BinaryIO) -> list[calamine.CalamineSheet]:
    """Return the worksheets that are visible and not empty."""
    workbook = calamine.CalamineWorkbook.from_filelike(file)
    sheets = [
        _load_sheet(workbook, metadata.name)
        for metadata in workbook.sheets_metadata
        if metadata.typ == calamine.SheetTypeEnum.WorkSheet
        and metadata.visible == calamine.SheetVisibleEnum.Visible
    ]
    return [sheet for sheet in sheets if sheet.height]


def _load_sheet(workbook: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # in ODS
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _iter_rows(sheet: calamine.CalamineSheet) -> Iterator[list[object]]:
    """Yield every row from the first of the sheet, from the first column that has a value.

    An empty row has no cells.
    """
    row_number, empty_row = 1, [""] * sheet.width
    try:
        for row in sheet.iter_rows(preserve_errors=True):
            if row_number % _ROWS_PER_CANCELLATION_CHECK == 0:
                raise_if_cancelled()
            yield [] if row == empty_row else list(row)
            row_number += 1
    except (OverflowError, ValueError) as error:
        raise InputError(
            f"line {row_number:,} has a date or duration that is out of range. "
            "Correct the cell, or format it as a number."
        ) from error


def _iter_text_rows(sheet: calamine.CalamineSheet) -> Iterator[list[str]]:
    """Yield the cells of each row as text. The value of a merged range fills the range."""

    @cache
    def has_decimal_commas() -> bool:
        cells = (cell for row in _iter_rows(sheet) for cell in row)
        return any(isinstance(cell, str) and _DECIMAL_COMMA.search(cell) for cell in cells)

    ranges_by_row = _get_merged_ranges(sheet)
    fills: dict[int, tuple[int, str]] = {}  # by column index: the range's last row and its value
    for row_index, row in enumerate(_iter_rows(sheet)):
        if not (row or fills or row_index in ranges_by_row):
            yield []
            continue
        cells = [_format_cell(cell, has_decimal_commas) for cell in row] or [""] * sheet.width
        for last_row_index, columns in ranges_by_row.get(row_index, ()):
            fills |= dict.fromkeys(columns, (last_row_index, cells[columns[0]]))
        fills = {j: fill for j, fill in fills.items() if fill[0] >= row_index}
        for column_index, (_, value) in fills.items():
            cells[column_index] = value
        yield cells


def _get_merged_ranges(sheet: calamine.CalamineSheet) -> dict[int, list[tuple[int, range]]]:
    """Return the last row index and the column indices of each range, by its first row index."""
    ranges_by_row = defaultdict(list)
    try:
        merged_ranges = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        return {}
    _, offset = sheet.start or (0, 0)
    for (top, left), (bottom, right) in merged_ranges:
        columns = range(left - offset, min(right + 1 - offset, sheet.width))
        # A range across most of the sheet is a title or a footnote, and not a repeated value.
        is_banner = len(columns) > max(sheet.width / 2, 2) or len(columns) == sheet.width > 1
        if columns and left >= offset and not is_banner:
            ranges_by_row[top].append((bottom, columns))
    return ranges_by_row


def _format_cell(cell: object, has_decimal_commas: Callable[[], bool]) -> str:
    if isinstance(cell, float):
        text = format_number(cell)
        # Write 1.234 as 1.2340, so that its point cannot be parsed as a thousands separator.
        return text + "0" if text[-4:-3] == "." and has_decimal_commas() else text
    if isinstance(cell, timedelta) and cell.days > 0:
        hours, remainder = divmod(cell, timedelta(hours=1))
        return f"{hours}{str(remainder).removeprefix('0')}"
    # An error cell, such as #DIV/0!, has its text in `value`.
    return " ".join(str(getattr(cell, "value", cell)).splitlines())
