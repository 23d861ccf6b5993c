"""One pass over a file's data rows, in chunks.

The fast path parses a chunk with `np.loadtxt`. If that cannot handle the chunk, the slow path
converts each cell in Python; it gives the same values, and the line number of any error.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algos.arrays import Floats
from algos.errors import InputError
from algos.limits import MAX_CELLS, MAX_MAGNITUDE
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.parsing.converters import Converter, NumericConverter
from algos.tables.parsing.files import CHUNK_SIZE, TextFile
from algos.tables.parsing.formats import validate_cell_count
from algos.tables.parsing.layout import MAX_LISTED_ROWS, Layout
from algos.tables.parsing.tokenizer import PADDING, WHITESPACE, Row, iter_rows

_MAX_FOOTER_LENGTH = 2**13
_CAPACITY_MARGIN = 1.05  # over the row count that is extrapolated from one chunk
# By decimal separator.
_NON_NUMERIC_CHARACTERS = {s: re.compile(rf"[^\d{s}eE+-]") for s in (".", ",", "")}
# Tokens that `np.loadtxt` rejects, and that `str.replace` can rewrite without altering a number.
_REPLACEABLE_TOKENS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "\\N"}
)


class Scanner:
    """Reads all data rows on construction. `matrix[:, j]` is the output of `converters[j]`."""

    def __init__(self, file: TextFile, layout: Layout, converters: list[Converter]) -> None:
        self.layout = layout
        self.converters = converters
        self.blank_row_count = 0
        self.repeated_header_count = 0
        self.annotation_count = 0  # comments and footnotes
        self.annotations: list[Row] = []  # the first few
        self._footer: list[Row] = []
        self.missing_counts = np.zeros(len(converters), np.intp)
        self._missing_tokens: set[str] = set()  # those that the slow path has encountered
        self._decimal_separator, self._fast_columns = _select_fast_columns(
            converters, layout.delimiter
        )
        # The tokens that are missing in all of the fast columns.
        self._fast_tokens = frozenset.intersection(
            _REPLACEABLE_TOKENS | {"nan"},
            *(c.missing_tokens for c in converters if isinstance(c, NumericConverter)),
        )
        self._slow_columns = sorted(set(range(len(converters))) - set(self._fast_columns))
        self._chunks = self._iter_data_chunks(file)
        self._line_number = layout.data_line_number  # of the current chunk's first line
        self.matrix = self._read_matrix(file.byte_count)
        for row in self._footer:
            self._skip_annotation(row._replace(line_number=row.line_number + self._line_number))
        if not len(self.matrix):
            raise InputError("the file has no data rows.")

    def _iter_data_chunks(self, file: TextFile) -> Iterator[str]:
        """Yield the text from the first data row to the footer, which is stored in `_footer`."""
        skip_count = self.layout.data_line_number - 1
        pending, pending_length = deque[str](), 0  # the last chunks, which may contain the footer
        for chunk in file.iter_chunks():
            *skipped_lines, text = chunk.split("\n", skip_count)
            skip_count -= len(skipped_lines)
            pending.append(text)
            pending_length += len(text)
            while pending_length - len(pending[0]) >= _MAX_FOOTER_LENGTH:
                pending_length -= len(pending[0])
                yield pending.popleft()
        if self.layout.annotations:
            pending_length, self._footer = self.layout.annotations.find_footer("".join(pending))
        for text in pending:
            yield text[: max(pending_length, 0)]
            pending_length -= len(text)

    def _skip_annotation(self, row: Row) -> None:
        self.annotation_count += 1
        if len(self.annotations) < MAX_LISTED_ROWS:
            self.annotations.append(row)

    def _read_matrix(self, byte_count: int) -> Floats:
        width = len(self.converters)
        matrix, row_count = np.empty((0, width)), 0
        for block in self._iter_blocks():
            end = row_count + len(block)
            validate_cell_count(end, self.layout.shape.trimmed_width)
            if end > len(matrix):
                estimate = int(_CAPACITY_MARGIN * len(block) * byte_count / CHUNK_SIZE)
                capacity = max(min(estimate, MAX_CELLS // width), end + row_count // 2)
                previous, matrix = matrix[:row_count], np.empty((capacity, width), order="F")
                matrix[:row_count] = previous
                del previous
            matrix[row_count:end], row_count = block, end
            if (missing_mask := np.isnan(block)).any():
                self.missing_counts += missing_mask.sum(axis=0)
        return _truncate_rows(matrix, row_count)

    def _iter_blocks(self) -> Iterator[Floats]:
        """Yield each chunk's values, of shape (rows in the chunk, columns)."""
        for text in self._chunks:
            lines = text.split("\n")
            lines.pop()  # the text ends with a newline
            if lines:
                block = self._parse_chunk_fast(text, lines)
                yield self._parse_chunk_slow(lines) if block is None else block
                self._line_number += len(lines)

    def _parse_chunk_slow(self, lines: list[str]) -> Floats:
        values = []
        for row in iter_rows(self._iter_lines(lines), self.layout.delimiter, self._line_number):
            if not any(row.cells):
                self.blank_row_count += 1
            elif self.layout.is_repeated_header(row.cells):
                self.repeated_header_count += 1
            elif self.layout.annotations and self.layout.annotations.is_comment(row.cells):
                self._skip_annotation(row)
            else:
                pairs = zip(self.converters, self.layout.shape.validate_row(row), strict=True)
                values.append([c.convert(cell, row.line_number) for c, cell in pairs])
                self._missing_tokens |= self._fast_tokens.intersection(row.cells)
            if row.last_line_number == self._line_number + len(lines) - 1:
                break
        return np.array(values).reshape(-1, len(self.converters))

    def _iter_lines(self, lines: list[str]) -> Iterator[str]:
        """Yield `lines`, extending the list with the next chunk if a quoted cell continues."""
        for index in count():
            if index == len(lines):
                lines += next(self._chunks, "").split("\n")[:-1]
            if index == len(lines):
                return
            yield lines[index]

    def _parse_chunk_fast(self, text: str, lines: list[str]) -> Floats | None:
        """Return the values of `lines`, or None if the chunk needs the slow path."""
        line_numbers: Sequence[int] = range(self._line_number, self._line_number + len(lines))
        if empty_line_count := lines.count(""):
            line_numbers, lines = list(compress(line_numbers, lines)), list(filter(None, lines))
        if not lines:
            self.blank_row_count += empty_line_count
            return np.empty((0, len(self.converters)))
        if not self._fast_columns or not lines[0].strip():
            return None
        if '"' in text and (lines[-1].count('"') % 2 or self._has_space_before_quote(text)):
            return None
        if self.layout.annotations and self.layout.annotations.may_contain_comment(text):
            return None
        try:
            # `bool` accepts any cell. These placeholder values are overwritten below.
            placeholders = dict.fromkeys(self._slow_columns, bool)
            block = self._call_loadtxt(
                self._normalize_lines(lines), converters=placeholders or None
            )
        except ValueError:
            return None
        if block.shape != (len(lines), len(self.converters)):
            return None
        # The comparisons are false if there is a NaN, so a clean block skips the slower checks.
        if not (block.min() >= -MAX_MAGNITUDE and block.max() <= MAX_MAGNITUDE) and (
            (np.abs(block) > MAX_MAGNITUDE).any()
            or self._has_blank_row(block, lines)
            or ("nan" not in self._fast_tokens and "nan" in text.lower())
        ):
            return None
        if self._slow_columns:
            columns = self._call_loadtxt(lines, dtype=object, usecols=self._slow_columns).T
            for j, cells in zip(self._slow_columns, columns, strict=True):
                stripped_cells = (cell.strip(PADDING) for cell in cells)
                convert = self.converters[j].convert
                block[:, j] = list(map(convert, stripped_cells, line_numbers, strict=True))
        self.blank_row_count += empty_line_count
        return block

    def _has_space_before_quote(self, text: str) -> bool:
        """Detect a quote after a space, which `np.loadtxt` treats as data, unlike `iter_rows`."""
        delimiter = self.layout.delimiter
        has_space = f'{delimiter} "' in text or '  "' in text or '\n "' in "\n" + text
        return has_space and delimiter != WHITESPACE

    def _has_blank_row(self, block: Floats, lines: list[str]) -> bool:
        candidate_indices = np.flatnonzero(np.isnan(block[:, self._fast_columns[0]]))
        blank_characters = f'{PADDING}{self.layout.delimiter}"'
        return not all(lines[index].strip(blank_characters) for index in candidate_indices)

    def _normalize_lines(self, lines: list[str]) -> list[str]:
        """Rewrite decimal commas as points and missing tokens as "nan", for the fast columns."""
        if self._decimal_separator == "." and not self._missing_tokens:
            return lines
        text, delimiter = "\n".join(["", *lines, ""]), self.layout.delimiter
        if self._decimal_separator != ".":
            text = text.replace(".", "x")  # makes `np.loadtxt` reject a number with a point
        if self._decimal_separator == ",":
            text = text.replace(",", ".")
        for token in sorted(self._missing_tokens - {""}, key=len, reverse=True):
            text = text.replace(token, "nan")
        if "" in self._missing_tokens and delimiter != WHITESPACE:
            escaped = re.escape(delimiter)
            text = re.sub(rf"{escaped}(?=[{escaped}\n])", f"{delimiter}nan", text)
            text = text.replace(f"\n{delimiter}", f"\nnan{delimiter}").replace('""', "nan")
        return text.split("\n")[1:-1]

    def _call_loadtxt(self, lines: list[str], **options: Any) -> NDArray[Any]:
        delimiter = None if self.layout.delimiter == WHITESPACE else self.layout.delimiter
        return np.loadtxt(
            lines, delimiter=delimiter, quotechar='"', comments=None, ndmin=2, **options
        )


def _truncate_rows(matrix: Floats, row_count: int) -> Floats:
    """Return the first rows of the column-major `matrix`, made contiguous within its buffer."""
    buffer, width = matrix.ravel("F"), matrix.shape[1]
    for j in range(1, width):
        raise_if_cancelled()
        buffer[j * row_count : (j + 1) * row_count] = matrix[:row_count, j]
    return buffer[: width * row_count].reshape((row_count, width), order="F")


def _select_fast_columns(converters: list[Converter], delimiter: str) -> tuple[str, list[int]]:
    """Return the modal decimal separator, and the columns that use it without units or grouping."""
    separators = {
        index: separator
        for index, converter in enumerate(converters)
        if isinstance(converter, NumericConverter)
        and (separator := converter.number_format.decimal_separator) != delimiter
        and not converter.number_format.unit
        and not converter.required_separator
        and not _NON_NUMERIC_CHARACTERS[separator].search("".join(converter.sample))
    }
    counts = Counter(separators.values())
    modal_separator = max(counts, key=counts.__getitem__, default=".")
    return modal_separator, [j for j in separators if separators[j] == modal_separator]
