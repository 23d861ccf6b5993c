"""Locating the header and the first data row among a file's first rows."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from algos.errors import InputError
from algos.tables.parsing.annotations import COMMENT_MARKERS, AnnotationDetector
from algos.tables.parsing.header import HeaderDetector
from algos.tables.parsing.numbers import is_text
from algos.tables.parsing.tokenizer import COMMENT_LINE, Row, RowShape
from algos.text import format_list, quote_text

MAX_LISTED_ROWS = 5


@dataclass(frozen=True)
class Layout:
    delimiter: str
    shape: RowShape
    header_cells: list[str] | None
    data_line_number: int  # of the first data row, from 1
    notes: tuple[str, ...]  # sentences for the dataset's description
    annotations: AnnotationDetector | None = None  # None if the format has no comments or footer

    def is_repeated_header(self, cells: list[str]) -> bool:
        """Return whether `cells` repeat the header, as they do in concatenated files."""
        return cells == self.header_cells and any(map(is_text, cells))


def detect_layout(
    rows: list[Row], delimiter: str, header: bool | None, categorical_names: Container[str]
) -> Layout:
    """Infer the layout from the first non-blank `rows`. `header=None` detects the header.

    `categorical_names` are the columns that are known to be categorical, whatever they contain.
    """
    if not rows:
        raise InputError("the file is empty.")
    detector = HeaderDetector(rows, delimiter, categorical_names)
    header_rows = [] if header is False else detector.find_header_rows(is_required=bool(header))
    if header_rows:
        header_row = _select_header_row(header_rows, rows)
        header_cells = detector.parse_names(header_row.cells)
        notes = [f"Line {header_row.line_number} is the header."]
        leading_rows = [row for row in rows if row.line_number <= header_rows[-1].line_number]
    else:
        header_row, header_cells, notes = None, None, ["There is no header."]
        start = detector.preamble_length
        leading_rows = [*rows[:start], *takewhile(detector.is_title, rows[start:])]
    if len(leading_rows) == len(rows):
        raise InputError("the file has no data rows.")
    if skipped := [row for row in leading_rows if row is not header_row]:
        notes.append(f"Skipped above the data: {format_rows(skipped)}.")
    data_rows = rows[len(leading_rows) :]
    first_cells = frozenset(r.cells[0] for r in data_rows if detector.shape.matches_row(r.cells))
    has_marked_labels = not detector.value_tests[0] and any(
        cell.startswith(COMMENT_MARKERS) and not COMMENT_LINE.match(cell) for cell in first_cells
    )
    annotations = AnnotationDetector(
        delimiter, detector.shape, detector.value_tests, first_cells, has_marked_labels
    )
    return Layout(
        delimiter, detector.shape, header_cells, data_rows[0].line_number, tuple(notes), annotations
    )


def create_declared_layout(rows: list[Row]) -> Layout:
    """Return the layout of converted CSV in which the header is followed only by data."""
    if len(rows) < 2:
        raise InputError("the file has no data rows.")
    width = len(rows[0].cells)
    return Layout(",", RowShape(width, width), rows[0].cells, rows[1].line_number, ())


def format_rows(rows: Sequence[Row], row_count: int | None = None) -> str:
    """List the first of `row_count` skipped rows, which by default are all in `rows`."""
    items = [
        f"line {row.line_number:,} ({quote_text(' '.join(row.cells).strip())})"
        for row in rows[:MAX_LISTED_ROWS]
    ]
    return format_list(items + [""] * ((row_count or len(rows)) - len(items)), MAX_LISTED_ROWS)


def _select_header_row(candidates: list[Row], rows: list[Row]) -> Row:
    """Return the candidate with the most unique cells: group names and units contain repeats."""
    after_blank_line = {
        row.line_number
        for previous, row in pairwise(rows)
        if row.line_number > previous.line_number + 1
    }
    uncommented = [row for row in candidates if not row.cells[0].startswith("# ")]
    return max(
        uncommented or candidates,
        key=lambda row: (len({*row.cells} - {""}), row.line_number in after_blank_line),
    )
