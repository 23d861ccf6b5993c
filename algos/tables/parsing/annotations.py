"""Recognising the lines that are not data: comments among the rows, and footnotes below them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.parsing.dates import is_datetime
from algos.tables.parsing.missing import VALUE_TOKENS
from algos.tables.parsing.numbers import infer_unit, is_number, is_quantity, is_text
from algos.tables.parsing.tokenizer import (
    COMMENT_LINE,
    PADDING,
    WHITESPACE,
    Row,
    RowShape,
    iter_rows,
)

MAX_FOOTER_LINES = 40
COMMENT_MARKERS = ("#", "//", "%")
_FOOTNOTE = re.compile(
    r"(data )?(sources?|notes?|footnotes?|quelle|fuente|legend|key|total)\s?:|(©|copyright\b)"
    r"|[*†‡]+ ?\w|\(?\d+ (rows?|records?)\b|[-=_*+`]{3,}[-=_*+ ]*$",
    re.IGNORECASE,
)

_PROSE = re.compile(r"[^\W\d_]{2}|=")

type ValueTest = Callable[[str], bool]


class CellCounts(NamedTuple):
    text_count: int
    value_count: int


def infer_value_test(cells: Sequence[str]) -> ValueTest | None:
    """Return a predicate for the numbers or dates among `cells`, or None if they are labels."""
    raise_if_cancelled()
    sample = [cell for cell in cells if cell not in VALUE_TOKENS][:30]
    if not sample:
        return None
    if all(map(is_number, sample)):
        return is_number
    tests: tuple[ValueTest, ...] = (partial(is_quantity, unit=infer_unit(sample)), is_datetime)
    return next((test for test in tests if sum(map(test, sample)) >= 0.6 * len(sample)), None)


def count_cells(cells: Sequence[str], value_tests: Sequence[ValueTest | None]) -> CellCounts:
    """Count the text and the values among those of `cells` that are in columns of values."""
    raise_if_cancelled()
    text_count = value_count = 0
    for cell, is_value in zip(cells, value_tests, strict=False):
        if is_value and is_value(cell):
            value_count += 1
        # "<5" is either a censored value or the name of a range.
        elif is_value and is_text(cell) and not is_quantity(cell, ""):
            text_count += 1
    return CellCounts(text_count, value_count)


@dataclass(frozen=True)
class AnnotationDetector:
    delimiter: str
    shape: RowShape
    value_tests: Sequence[ValueTest | None]  # by column
    first_cells: frozenset[str]  # of the sampled rows that have the right number of cells
    has_marked_labels: bool  # whether the first column has labels such as "#ff0000"

    def may_contain_comment(self, text: str) -> bool:
        """Return whether a line of `text` may be a comment, without splitting it into cells."""
        markers = ("# ",) if self.has_marked_labels else COMMENT_MARKERS
        return any(m[0] in text and (text.startswith(m) or f"\n{m}" in text) for m in markers)

    def is_comment(self, cells: list[str]) -> bool:
        if not cells[0].startswith(COMMENT_MARKERS) or not (is_text(cells[0]) or cells[0] == "#"):
            return False
        if self.has_marked_labels and not COMMENT_LINE.match(cells[0]):
            return False
        return (
            not self.shape.matches_row(cells)
            or bool(count_cells(cells, self.value_tests).text_count)
            or (len(cells) > 1 and not any(cells[1:]) and bool(COMMENT_LINE.match(cells[0])))
        )

    def is_annotation(self, cells: list[str]) -> bool:
        """Return whether `cells` are a comment, or would be a footnote at the end of the file."""
        return self._is_footnote(cells, follows_blank_row=False)

    def find_footer(self, text: str) -> tuple[int, list[Row]]:
        """Return the length of `text` without its footer, and the footer's rows.

        The line numbers of the rows count from 0 at the start of the footer.
        """
        end = text.find("\n", len(text.rstrip(f'{PADDING}{self.delimiter}"')))
        lines = text[: max(end, 0)].rsplit("\n", MAX_FOOTER_LINES)[-MAX_FOOTER_LINES:]
        rows: list[list[str]] = []
        for line in reversed(lines):
            try:
                cells = next(iter_rows([line], self.delimiter)).cells
            except InputError:
                break
            # An unmatched quote at the end of a cell closes a cell with newlines.
            if line.count('"') % 2 and any(cell.endswith('"') for cell in cells):
                break
            if any(cells) and not self._is_footnote(cells, follows_blank_row=True):
                break
            rows.insert(0, cells)
        while rows and any(rows[0]) and not all(map(self.is_annotation, takewhile(any, rows))):
            del rows[0]
        footer = [Row(i, i, cells) for i, cells in enumerate(rows) if any(cells)]
        if not footer:
            return len(text), []
        return end + 1 - sum(len(line) + 1 for line in lines[-len(rows) :]), footer

    def _is_footnote(self, cells: list[str], follows_blank_row: bool) -> bool:
        present_cells = list(filter(None, cells))
        has_marker = bool(_FOOTNOTE.match(" ".join(present_cells)))
        text_count, value_count = count_cells(cells, self.value_tests)
        is_single = len(present_cells) == 1 < self.shape.trimmed_width
        has_phrase = " " in present_cells[0] or (self.delimiter == WHITESPACE and len(cells) > 1)
        if self.is_comment(cells):
            return True
        if self.shape.matches_row(cells):
            if has_marker:
                return is_single or follows_blank_row or bool(text_count)
            if is_single:
                return bool(text_count)
            may_be_prose = follows_blank_row or (has_phrase and not value_count)
            return may_be_prose and text_count > max(value_count, 1)
        if has_marker:
            return True
        if not _PROSE.search(" ".join(cells)):
            return False
        # A truncated row begins as the other rows do.
        if not is_text(cells[0] or present_cells[0]) or cells[0] in self.first_cells:
            return False
        if self.value_tests[0]:
            return bool(count_cells(cells[:1], self.value_tests).text_count)
        return (follows_blank_row and (has_phrase or is_single)) or (has_phrase and not value_count)
