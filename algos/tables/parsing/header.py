"""Classifying a file's first rows as titles, headers or data."""

import math
import re
from collections import Counter
from collections.abc import Container
from itertools import pairwise, takewhile

from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.parsing.annotations import CellCounts, count_cells, infer_value_test
from algos.tables.parsing.missing import VALUE_TOKENS
from algos.tables.parsing.numbers import is_number, is_text, parse_number_candidates
from algos.tables.parsing.tokenizer import (
    COMMENT_LINE,
    WHITESPACE,
    Row,
    RowShape,
    count_non_empty,
    get_modal_width,
    get_trimmed_width,
)
from algos.text import normalize_name

_YEARS = range(1800, 2200)
_RULE = re.compile(r"[-=_:+]*")  # a cell of the line under a header in Markdown or SQL output
_MAX_DATA_PROBABILITY = 0.01  # of a row of unique labels, for it to be a second header


def _parse_any_number(cell: str) -> float | None:
    values = parse_number_candidates(cell).values if is_number(cell) else {}
    return next(iter(values.values()), None)


class HeaderDetector:
    """Classifies each of a file's first rows by comparing it with the columns that they form."""

    def __init__(self, rows: list[Row], delimiter: str, categorical_names: Container[str]) -> None:
        self._rows = rows
        self._categorical_names = categorical_names
        uncommented = [row for row in rows if not COMMENT_LINE.match(row.cells[0])] or rows
        width = get_modal_width(row.cells for row in uncommented)
        self._column_rows = [row for row in uncommented if len(row.cells) == width]
        consistent_rows = [row.cells for row in self._column_rows]
        self.shape = RowShape(
            width, max(map(get_trimmed_width, consistent_rows)), delimiter == "\t"
        )
        self._columns = list(zip(*consistent_rows, strict=True))
        self._non_empty_column_count = sum(map(any, self._columns))
        # Use the second half of each column, which is below any header.
        self.value_tests = [infer_value_test(c[len(c) // 2 :]) for c in self._columns]
        self.preamble_length = self._count_preamble_rows() if delimiter == WHITESPACE else 0

    def find_header_rows(self, is_required: bool) -> list[Row]:
        """Return the header and any adjacent rows of group names or units."""
        rows = self._rows[self.preamble_length :]
        leading_rows = takewhile(lambda row: not self._is_data(row.cells), rows)
        candidates = [row for row in leading_rows if self._is_header(row.cells)]
        if is_required and not candidates:
            candidates = [row for row in rows if self.parse_names(row.cells)][:1]
        if not candidates:
            return []
        # Letters above digits in a categorical column are data, not a row of units.
        for row in candidates:
            for j, name in enumerate(self.parse_names(row.cells) or []):
                if normalize_name(name) in self._categorical_names:
                    self.value_tests[j] = None
        header_rows = candidates[:1]
        for row in rows[rows.index(candidates[0]) + 1 :]:
            if self._continues_header(row, header_rows):
                header_rows.append(row)
            elif row.line_number > candidates[-1].line_number or self._is_data(row.cells):
                break
        return header_rows

    def parse_names(self, cells: list[str]) -> list[str] | None:
        """Return a name for each column, or None if `cells` cannot be a header by their count."""
        if cells[0] == "#" and len(cells) > self.shape.width:  # as `np.savetxt` writes it
            cells = cells[1:]
        cells = [cells[0].removeprefix("# "), *cells[1:]]
        if count_non_empty(cells) < self._non_empty_column_count / 2:
            return None
        if self.shape.matches_row(cells):
            return self.shape.normalize_width(cells)
        if self.shape.matches_row(["", *cells]) and self._has_index_column():  # as R writes it
            return self.shape.normalize_width(["", *cells])
        return None

    def is_title(self, row: Row) -> bool:
        """Return whether `row`, above a table without a header, is a title or a comment."""
        cells = row.cells
        if self.shape.matches_row(cells):
            has_one_cell = count_non_empty(cells) == 1 < self._non_empty_column_count / 2
            return has_one_cell and self._count_in_value_columns(cells) == (1, 0)
        is_short = len(cells) == 1 or len(cells) < self.shape.width / 2
        if is_short and self._count_in_value_columns(cells).text_count:
            return True
        is_comment = cells[0].startswith("#")
        return is_text(cells[0]) and (is_short or is_comment) and cells[0] not in self._columns[0]

    def _count_preamble_rows(self) -> int:
        """Count the lines of leading prose, any of which may have as many words as a header."""
        prose_rows = takewhile(lambda row: self._is_prose(row.cells), self._rows)
        return max(
            (count for count, row in enumerate(prose_rows, 1) if not self.parse_names(row.cells)),
            default=0,
        )

    def _is_prose(self, cells: list[str]) -> bool:
        return sum(map(is_text, cells)) > max(len(cells) / 2, self.value_tests.count(None))

    def _has_index_column(self) -> bool:
        """Return whether the first column holds unique integers or labels."""
        cells = self._columns[0][1:]
        is_discrete = all(cell.isdigit() or is_text(cell) for cell in cells)
        return is_discrete and len(set(cells)) == len(cells)

    def _count_in_value_columns(self, cells: list[str]) -> CellCounts:
        return count_cells(cells, self.value_tests)

    def _is_data(self, cells: list[str]) -> bool:
        return (
            self.shape.matches_row(cells)
            and count_non_empty(cells) >= min(3, self._non_empty_column_count)
            and not self._count_in_value_columns(cells).text_count
            and not self._is_header(cells)
        )

    def _is_header(self, cells: list[str]) -> bool:
        names = self.parse_names(cells)
        if names is None:
            return False
        unseen_mask = self._get_unseen_label_mask(names)
        if not any(self.value_tests):
            if unseen_mask:
                return sum(unseen_mask) > len(unseen_mask) / 2
            return self._has_no_repeated_label(names)
        text_count, number_count = self._count_in_value_columns(names)
        if text_count > number_count:
            return True
        if all(unseen_mask) and text_count + len(unseen_mask) > number_count > 0:
            return True
        has_unnamed_index = not names[0] and self._has_index_column()
        has_text_name = bool(text_count) or any(unseen_mask) or has_unnamed_index
        return self._is_numeric_header(names, has_text_name)

    def _get_unseen_label_mask(self, names: list[str]) -> list[bool]:
        """For each low-cardinality text column, return whether no other row has its name."""
        return [
            is_text(name) and column.count(name) <= 1
            for name, column, test in zip(names, self._columns, self.value_tests, strict=True)
            if name and not test and len(set(column)) < len(column) / 2
        ]

    def _has_no_repeated_label(self, names: list[str]) -> bool:
        return all(
            self._columns[j].count(name) <= 1
            for j, name in enumerate(names)
            if name and not self.value_tests[j]
        )

    def _is_numeric_header(self, names: list[str], has_text_name: bool) -> bool:
        """Return whether `names` are like `0,1,2,3,4`, `1990,2000` or `400.5,410.5,class`.

        `has_text_name` is whether a non-numeric cell of the row already suggests a header.
        """
        values = {
            j: value
            for j, name in enumerate(names)
            if (value := _parse_any_number(name)) is not None
        }
        differences = {b - a for a, b in pairwise(values.values())}
        if not differences or len(set(values.values())) < len(values):
            return False
        is_consecutive = differences == {1} and all(names[j].isdecimal() for j in values)
        if is_consecutive and min(values.values()) <= 1 and len(values) == count_non_empty(names):
            atypical_count = sum(self._is_atypical(value, j) for j, value in values.items())
            if len(values) > 4 or atypical_count >= (1 if len(values) > 2 else 2):
                return True
        is_positions = is_consecutive and min(values.values()) <= 1 and len(values) > 4
        is_evenly_spaced = len({round(difference, 6) for difference in differences}) == 1
        if is_positions or (is_evenly_spaced and len(values) > 2 and has_text_name):
            return True
        is_monotonic = min(differences) > 0 or max(differences) < 0
        are_years = is_monotonic and all(value in _YEARS for value in values.values())
        is_plausible = (
            are_years
            or (has_text_name and (is_monotonic or len(values) > 2))
            or (is_evenly_spaced and len(values) > 3)
        )
        return is_plausible and all(self._is_outlier(value, j) for j, value in values.items())

    def _is_atypical(self, value: float, column_index: int) -> bool:
        """Return whether `value` is an outlier, or is rare in its column by its form or value."""
        cells = self._columns[column_index]
        counts = Counter(map(_parse_any_number, cells))
        is_rare_value = counts[value] == 1 and len(counts) <= len(cells) / 4
        is_rare_integer = sum(cell.isdecimal() for cell in cells) <= len(cells) / 5
        return is_rare_value or is_rare_integer or self._is_outlier(value, column_index)

    def _is_outlier(self, value: float, column_index: int) -> bool:
        """Return whether `value` is far outside the column's range, or is its only integer."""
        raise_if_cancelled()
        cells = self._columns[column_index]
        parsed = {*map(_parse_any_number, cells[len(cells) // 2 :])}
        others = [other for other in parsed if other is not None]
        if len(cells) < 6 or not others:
            return False
        tolerance = 3 * (max(others) - min(others))
        if not min(others) - tolerance <= value <= max(others) + tolerance:
            return True
        return value.is_integer() and not any(other.is_integer() for other in others)

    def _continues_header(self, row: Row, header_rows: list[Row]) -> bool:
        """Return whether `row`, below `header_rows`, holds names, units, types or questions."""
        if all(map(_RULE.fullmatch, row.cells)) and any(len(cell) > 2 for cell in row.cells):
            return True
        cells = self.parse_names(row.cells)
        if cells is None and self.shape.matches_row(row.cells):
            cells = self.shape.normalize_width(row.cells)
        if cells is None or (counts := self._count_in_value_columns(cells)).value_count:
            return False
        raise_if_cancelled()
        later_rows = [r.cells for r in self._column_rows if r.line_number > row.line_number]
        if not later_rows:
            return False
        # For each label of the row, the Good-Turing probability that a data row has a new label.
        probabilities = []
        for j, cell in enumerate(cells):
            if cell in VALUE_TOKENS or (self.value_tests[j] and counts.text_count > 1):
                continue
            label_counts = Counter(other[j] for other in later_rows if other != row.cells)
            if cell in label_counts:
                return False
            if not self.value_tests[j]:
                singleton_count = list(label_counts.values()).count(1)
                probabilities.append((singleton_count + 1) / (len(later_rows) + 1))
        if counts.text_count > 1:
            return True
        probability = math.prod(probabilities)
        if counts.text_count:  # it may instead be a data row with one invalid cell
            return self.shape.trimmed_width > 1 and (not probabilities or probability < 0.1)
        if len(header_rows) > 1 and len(probabilities) == 1:  # flags, as Orange writes them
            return probability < 0.1
        return len(probabilities) > 1 and probability < _MAX_DATA_PROBABILITY
