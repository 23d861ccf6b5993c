"""Detecting the dialect, and splitting lines into cells."""

import csv
import re
from _csv import Reader
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.parsing.containers import create_unsupported_format_error
from algos.tables.parsing.files import MAX_LINE_LENGTH, NOT_TEXT_MESSAGE
from algos.tables.parsing.numbers import is_number, parse_number_candidates
from algos.text import format_count

WHITESPACE = " "  # as a delimiter, any run of spaces and tabs
PADDING = " \t\n\0\x1a\xa0\u202f\u3000\ufeff"  # stripped from both ends of a cell
ALIGNED = "  "  # as a delimiter, any run of tabs or of 2 or more spaces
COMMENT_LINE = re.compile(r"(#|//)(\s|#|$)")
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"\\]++|\\"(?![,;|\t\n])|\\)*+"')
_ALIGNMENT = re.compile(r"[ \t]{2,}|\t")
_BACKSLASH_ESCAPE = re.compile(r'\\([\\"])')
_SEP_DIRECTIVE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)  # as Excel writes it
_BINARY_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_MAX_BINARY_FRACTION = 1 / 40
# Formats whose lines can split into equally many cells, although they are not delimited text.
_UNSUPPORTED_FORMATS = {
    "JSON": r"""[\[\s]*\{\s*"[^"]*"\s*:|\[\s*\[""",
    "HTML or XML": r"\s*<(!doctype|html|table|\?xml)",
}


# The limit is global, and its default is far below that on the length of a line.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


class Row(NamedTuple):
    line_number: int  # of the row's first line, from 1
    last_line_number: int  # greater than `line_number` if a quoted cell contains a newline
    cells: list[str]


@dataclass(frozen=True)
class RowShape:
    """The number of cells that every row must have."""

    width: int
    trimmed_width: int  # without the empty cells that trailing delimiters produce
    collapses_delimiters: bool = False  # whether a long row may have doubled delimiters

    def matches_row(self, cells: list[str]) -> bool:
        return (
            len(cells) == self.width
            or get_trimmed_width(cells) == self.trimmed_width
            or (self.collapses_delimiters and count_non_empty(cells) == self.trimmed_width)
        )

    def normalize_width(self, cells: list[str]) -> list[str]:
        """Add or remove empty cells, so that a matching row has `width` cells."""
        if len(cells) != self.width and get_trimmed_width(cells) > self.trimmed_width:
            cells = list(filter(None, cells))
        return (cells + [""] * (self.width - len(cells)))[: self.width]

    def validate_row(self, row: Row) -> list[str]:
        """Return the `width` cells of `row`, or raise `InputError` if it is ragged."""
        if not self.matches_row(row.cells):
            actual = format_count(len(row.cells), "cell")
            raise InputError(
                f"line {row.line_number:,} has {actual}, but other rows have {self.width:,}."
            )
        return self.normalize_width(row.cells)


def get_trimmed_width(cells: list[str]) -> int:
    """Return the number of cells up to and including the last non-empty one."""
    return next((j + 1 for j in reversed(range(len(cells))) if cells[j]), 0)


def count_non_empty(cells: list[str]) -> int:
    return len(cells) - cells.count("")


class _DelimiterScore(NamedTuple):
    """The result of splitting on one candidate delimiter. Greater is better."""

    numeric_length: int  # characters in the numeric cells of the last 10 consistent lines
    consistent_count: int  # lines of the modal width, or 0 if that width is 1


def get_modal_width(rows: Iterable[Sequence[str]]) -> int:
    """Return the row length that accounts for the most cells."""
    row_counts = Counter(map(len, rows))
    return max(row_counts, key=lambda width: width * row_counts[width], default=0)


def validate_delimited_text(head: str) -> None:
    """Reject a file whose first chunk, `head`, is binary data or an unsupported text format."""
    if len(_BINARY_CHARACTER.findall(head.rstrip("\0\n"))) > _MAX_BINARY_FRACTION * len(head):
        raise InputError(NOT_TEXT_MESSAGE)
    for name, pattern in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, head, re.IGNORECASE):
            raise create_unsupported_format_error(name)


def detect_delimiter(head: str) -> str:
    """Return the delimiter that gives `head` a consistent width and the most numeric content."""
    if directive := _SEP_DIRECTIVE.fullmatch(head.partition("\n")[0]):
        if directive[1].isalnum() or directive[1] in '".+-\0':
            raise InputError(f"line 1 declares an invalid delimiter, {directive[1]!r}.")
        return directive[1]
    unquoted = _QUOTED_CELL.sub("text", head)
    all_lines = [line for line in unquoted.split("\n") if line.strip(PADDING)]
    lines = ([line for line in all_lines if not COMMENT_LINE.match(line)] or all_lines)[:200]
    delimiter = _select_delimiter(lines)
    return (
        ALIGNED if delimiter in (WHITESPACE, "\t") and _is_aligned(lines, delimiter) else delimiter
    )


def _select_delimiter(lines: list[str]) -> str:
    scores = {delimiter: _score_delimiter(lines, delimiter) for delimiter in "\t,;|"}
    whitespace_score = _score_delimiter(lines, None)
    max_count = max(score.consistent_count for score in scores.values())
    candidates = [d for d, score in scores.items() if score.consistent_count >= 0.8 * max_count]
    best = max(candidates, key=scores.__getitem__)
    if scores[best].consistent_count < len(lines) / 2 and not scores[best].numeric_length:
        is_rare = sum(best in line for line in lines) <= len(lines) / 2
        is_aligned = whitespace_score.consistent_count >= len(lines) / 4
        return WHITESPACE if is_aligned and is_rare else best
    if (
        whitespace_score.consistent_count >= max_count
        and whitespace_score.numeric_length > 2 * scores[best].numeric_length
    ):
        return WHITESPACE
    # A single name above "1,5" and "2,25" is one column with decimal commas.
    if len(lines) > 1 and best not in lines[0] and all(map(is_number, lines[1:])):
        return "\t"
    return best


def _is_aligned(lines: list[str], delimiter: str) -> bool:
    """Return whether `ALIGNED` splits `lines` better than `delimiter`, a tab or `WHITESPACE`."""
    aligned_lines = convert_aligned_text("\n".join(lines)).split("\n")
    score = _score_delimiter(aligned_lines, "\t")
    other_score = _score_delimiter(lines, None if delimiter == WHITESPACE else delimiter)
    last_cells = [cell.split() for line in aligned_lines[-10:] for cell in line.split("\t")[:200]]
    if any(len(words) > 1 and all(map(is_number, words)) for words in last_cells):
        return False
    if score.consistent_count > max(other_score.consistent_count, len(lines) / 2):
        return True
    # Equal scores with fewer cells mean that single spaces occur only between words.
    has_phrases = any(len(words) > 1 for words in last_cells)
    return delimiter == WHITESPACE and score == other_score and has_phrases


def convert_aligned_text(text: str) -> str:
    """Return `text`, whose delimiter is `ALIGNED`, with one tab between cells."""
    return "\n".join(_ALIGNMENT.sub("\t", line.strip()) for line in text.split("\n"))


def convert_backslash_escapes(text: str, delimiter: str) -> str:
    """Return `text` with doubled quotes, if it is valid only with backslash escapes."""
    if "\\" not in text or '\\"' not in text or _is_valid_csv(text, delimiter):
        return text
    converted = _BACKSLASH_ESCAPE.sub(lambda match: match[1].replace('"', '""'), text)
    return converted if _is_valid_csv(converted, delimiter) else text


def _is_valid_csv(text: str, delimiter: str) -> bool:
    try:
        deque(_create_csv_reader(text.split("\n"), delimiter, strict=True), maxlen=0)
    except csv.Error:
        return False
    return True


def _score_delimiter(lines: list[str], delimiter: str | None) -> _DelimiterScore:
    raise_if_cancelled()
    rows = [line.split(delimiter) for line in lines]
    width = get_modal_width(rows)
    consistent_rows = [row for row in rows if len(row) == width > 1]
    cells = [cell.strip() for row in consistent_rows[-10:] for cell in row[:200]]
    numeric_length = sum(
        len(cell) for cell in cells if is_number(cell) or parse_number_candidates(cell).values
    )
    return _DelimiterScore(numeric_length, len(consistent_rows))


def iter_rows(lines: Iterable[str], delimiter: str, first_line_number: int = 1) -> Iterator[Row]:
    """Yield rows of stripped cells. A quoted cell may span several lines."""
    remaining_lines = iter(lines)
    line_number = first_line_number
    for line in remaining_lines:
        if not line:  # a sparse sheet may have a million of these
            yield Row(line_number, line_number, [])
            line_number += 1
            continue
        raise_if_cancelled()
        try:
            cells, line_count = next(_create_csv_reader([line], delimiter)), 1
            is_open = bool(cells) and cells[-1].endswith("\n")  # the line ends inside quotes
            if is_open and not COMMENT_LINE.match(line):
                # Without `strict`, an unmatched quote would merge all rows up to the next quote.
                reader = _create_csv_reader(chain([line], remaining_lines), delimiter, strict=True)
                cells, line_count = next(reader), reader.line_num
        except csv.Error as error:
            raise InputError(
                f"line {line_number:,} has an unclosed quote, or a cell that is too long to parse."
            ) from error
        yield Row(line_number, line_number + line_count - 1, [c.strip(PADDING) for c in cells])
        line_number += line_count


def _create_csv_reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Reader:
    if delimiter == WHITESPACE:
        lines = (" ".join(line.split()) for line in lines)
    terminated_lines = (line + "\n" for line in lines)
    return csv.reader(terminated_lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
