"""Converting a column's cells to numbers, or to codes that become labels or dates."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from algos.arrays import Floats
from algos.limits import MAX_MAGNITUDE
from algos.tables.parsing.dates import DateFormat, is_datetime, parse_datetimes, select_date_formats
from algos.tables.parsing.inference import (
    MAX_SAMPLE_SIZE,
    MIN_VALID_FRACTION,
    InferredType,
    find_code_columns,
    infer_type,
    is_discrete,
)
from algos.tables.parsing.missing import DASHES, MissingTokens, find_ambiguous_token
from algos.tables.parsing.numbers import (
    NumberFormat,
    infer_number_formats,
    is_number,
    is_text,
    parse_number_candidates,
)
from algos.tables.parsing.text_columns import (
    ColumnContext,
    build_datetime_column,
    build_label_column,
)
from algos.tables.parsing.totals import SUMMARY_LABELS
from algos.tables.table import Column, ColumnSpec, ColumnType
from algos.text import format_number, quote_text

MAX_LABELS = 2_000_000
_MAX_INFERENCE_CELLS = 10_000  # distinct cells from which the type of a whole column is inferred


class NumericConverter:
    """Parses cells in `number_format`. An invalid cell is recorded and becomes infinity."""

    def __init__(
        self,
        sample: list[str],
        number_format: NumberFormat,
        missing_tokens: frozenset[str],
        required_separator: str = "",
    ) -> None:
        """A cell that lacks `required_separator` refutes `number_format`, so it is invalid."""
        self.sample = sample
        self.number_format = number_format
        self.missing_tokens = missing_tokens
        self.required_separator = required_separator
        self._accepts_float_syntax = (
            number_format.decimal_separator == "." and number_format.unit != "%"
        )
        self._invalid_counts = Counter[str]()
        self._first_invalid_cell: tuple[int, str] | None = None  # with its line number
        self._censored_cell = self._dash = ""

    @property
    def configuration(self) -> tuple[NumberFormat, str]:
        """A value that is equal for two converters of a column if they give the same output."""
        return self.number_format, self.required_separator

    def convert(self, cell: str, line_number: int) -> float:
        if cell in self.missing_tokens:
            if cell in DASHES:
                self._dash = cell
            return math.nan
        value = self._parse_cell(cell) if self.required_separator in cell else math.inf
        if value == math.inf:
            self._first_invalid_cell = self._first_invalid_cell or (line_number, cell)
            is_full = len(self._invalid_counts) == _MAX_INFERENCE_CELLS
            self._invalid_counts[self._first_invalid_cell[1] if is_full else cell] += 1
        return value

    def _parse_cell(self, cell: str) -> float:
        if self._accepts_float_syntax and "_" not in cell:
            try:
                if abs(value := float(cell)) <= MAX_MAGNITUDE:
                    return value
            except ValueError:
                pass
        if cell[0] in "<>≤≥" or cell[-1] == "+":
            self._censored_cell = self._censored_cell or cell
        return self.number_format.parse(cell)

    def infer_type(self, values: Floats) -> InferredType:
        """Infer the type again, from the `values` of the entire column."""
        top_coded_cells = [self._censored_cell] if self._censored_cell.endswith("+") else []
        if not self._invalid_counts and not top_coded_cells:
            return InferredType(True, self.sample)
        numbers = values[np.isfinite(values)]
        # The cells of the sample determine the unit, and `numbers` already counts the valid ones.
        counts = dict.fromkeys(self.sample + top_coded_cells, 0) | self._invalid_counts
        sampled_count = len(counts) - len(self._invalid_counts)
        unique_count = max(len(np.unique(numbers)) - sampled_count, 0)
        is_numeric = infer_type(counts, len(numbers), unique_count).is_numeric
        return InferredType(is_numeric, list(counts)[: len(self.sample) + MAX_SAMPLE_SIZE])

    def build_column(self, column: Column, context: ColumnContext) -> Column:
        parse_error = None
        if self._first_invalid_cell:
            line_number, cell = self._first_invalid_cell
            cause = self.number_format.describe_parse_error(cell)
            parse_error = context.format_cell_error(column, line_number, cell, cause)
        # A token such as -999 also matches -999.0, and the fast path does not compare tokens.
        sentinels = [self.number_format.parse(t) for t in self.missing_tokens if is_number(t)]
        if sentinels := list(filter(math.isfinite, sentinels)):
            column.values[np.isin(column.values, sentinels)] = np.nan
            column = replace(column, missing_count=int(np.isnan(column.values).sum()))
        return replace(
            column,
            number_format=self.number_format,
            sample=tuple(self.sample),
            ambiguous_token=self._dash if self._dash and self.missing_tokens >= DASHES else None,
            parse_error=parse_error,
            note=None if parse_error else self._format_note(column.name),
        )

    def _format_note(self, name: str) -> str | None:
        readings = []
        if cell := next(filter(self._needs_note, self.sample), ""):
            readings.append(f"{quote_text(cell)} is read as {self._format_value(cell)}")
        if cell := self._censored_cell:
            relation = {"<": "just below ", ">": "just above "}.get(
                parse_number_candidates(cell).comparison, ""
            )
            readings.append(f"{quote_text(cell)} is read as {relation}{self._format_value(cell)}")
        if self._dash:
            readings.append(f"{quote_text(self._dash)} is read as missing")
        return f"In {name}, {', and '.join(readings)}." if readings else None

    def _format_value(self, cell: str) -> str:
        return format_number(self.number_format.parse(cell.lstrip("<>≤≥= ")))

    def _needs_note(self, cell: str) -> bool:
        """Return whether `cell` has a second plausible reading, as "12%" and "1,234" do."""
        thousands_separator = "." if self.number_format.decimal_separator == "," else ","
        if (
            "%" not in cell
            and "/" not in cell
            and cell[-1].isdecimal()
            and not cell[0].isalpha()
            and thousands_separator not in cell
        ):
            return bool(self.required_separator)
        candidates = parse_number_candidates(cell)
        return not candidates.comparison and (
            "%" in cell or candidates.has_measurement_unit or candidates.is_ambiguous
        )


class TextConverter:
    """Assigns codes in order of first appearance. Cells past the label limit become infinity."""

    configuration = None

    def __init__(self, options: ConverterOptions, spec: ColumnSpec | None = None) -> None:
        self.cells: list[str] = []  # indexed by code
        self._options = options
        self._spec = spec
        self._missing_tokens = options.missing.among_labels - set(spec.categories if spec else ())
        self._is_limited = options.infer_semantics and spec is None
        self._codes: dict[str, float] = {}
        self._line_numbers: list[int] = []  # of each code's first cell
        self._exceeds_label_limit = False
        self._counts: dict[str, int] = {}  # of the first cells that are not missing among values

    def convert(self, cell: str, line_number: int) -> float:
        code = self._codes.get(cell)
        if code is not None:
            return code
        if cell in self._missing_tokens:
            self._codes[cell] = math.nan
            return math.nan
        if len(self.cells) == MAX_LABELS and self._is_limited and not self._starts_with_datetime:
            self._exceeds_label_limit = True
            return math.inf
        self._codes[cell] = code = float(len(self.cells))
        self.cells.append(cell)
        self._line_numbers.append(line_number)
        return code

    def infer_type(self, values: Floats) -> InferredType:
        """Infer the type again, from the `values` of the entire column."""
        counts = np.bincount(values[np.isfinite(values)].astype(np.intp))[:_MAX_INFERENCE_CELLS]
        self._counts = {
            cell: count
            for cell, count in zip(self.cells, counts.tolist(), strict=False)
            if cell not in self._options.missing.among_values
        }
        return infer_type(self._counts)

    @cached_property
    def _starts_with_datetime(self) -> bool:
        return is_datetime(self.cells[0])

    @cached_property
    def datetimes(self) -> dict[DateFormat, Floats] | None:
        """The value of each of `cells` in each format, or None if the column is categorical."""
        if self._spec:
            return parse_datetimes(self.cells) if self._spec.type is ColumnType.DATETIME else None
        sample = dict(list(self._counts.items())[:MAX_SAMPLE_SIZE])
        words = [cell for cell in sample if not is_datetime(cell)]
        total, date_count = sum(sample.values()), len(sample) - len(words)
        if not self._options.infer_semantics or not date_count or self._exceeds_label_limit:
            return None
        is_mostly_valid = total - sum(map(sample.__getitem__, words)) >= MIN_VALID_FRACTION * total
        has_placeholder = len(words) == 1 and date_count > 10
        if words and (
            is_discrete(date_count, len(words), total) or not (is_mostly_valid or has_placeholder)
        ):
            return None
        return parse_datetimes(self.cells)

    @property
    def date_formats(self) -> list[DateFormat]:
        return select_date_formats(self.datetimes) if self.datetimes else []

    def build_column(self, column: Column, context: ColumnContext) -> Column:
        if self.datetimes:
            tokens = _get_value_tokens(self._options, self._spec)
            stored_format = self._spec.date_format if self._spec else None
            return build_datetime_column(
                column,
                context,
                self.cells,
                self._line_numbers,
                self.datetimes,
                tokens,
                stored_format,
            )
        infers_labels = self._options.infer_semantics and self._spec is None
        column = build_label_column(column, self.cells, merge_spellings=infers_labels)
        column = replace(column, exceeds_label_limit=self._exceeds_label_limit)
        if self._spec:
            return column
        if self._options.missing.is_default:
            token = find_ambiguous_token(self._codes, column.labels or ())
            column = replace(column, ambiguous_token=token)
        return self._report_numbers(column, context)

    def _report_numbers(self, column: Column, context: ColumnContext) -> Column:
        """Explain why a column that consists mostly of numbers is categorical."""
        words = list(filter(is_text, self._counts))
        word_count = sum(map(self._counts.__getitem__, words))
        if not self._counts or word_count > sum(self._counts.values()) / 2:
            return column
        if word_count == 1 and words[0] == self.cells[0] and self._line_numbers[0] == 1:
            cause = "is not a number. Correct or clear the cell"  # it may be a column name
            return replace(
                column, parse_error=context.format_cell_error(column, 1, words[0], cause)
            )
        example = quote_text(words[0] if words else max(self._counts, key=len))
        note = f"{column.name} is read as labels, since it has cells such as {example}."
        return replace(column, note=f"{note} {column.note}" if column.note else note)


type Converter = NumericConverter | TextConverter


@dataclass(frozen=True)
class ConverterOptions:
    missing: MissingTokens
    infer_semantics: bool = False  # as in `read_table`
    default_separator: str = "."  # the decimal separator, if the cells do not determine it


def _get_value_tokens(options: ConverterOptions, spec: ColumnSpec | None) -> frozenset[str]:
    """Return the missing-value tokens. In a column of known type, "Total" is one of them."""
    return options.missing.among_values | (SUMMARY_LABELS if spec else frozenset())


def create_converters(
    inferred_types: Sequence[InferredType],
    specs: Sequence[ColumnSpec | None],
    options: ConverterOptions,
) -> list[Converter]:
    """Return a converter for each column. An entry in `specs` overrides the inferred type."""
    samples = {
        index: inferred.sample
        for index, (inferred, spec) in enumerate(zip(inferred_types, specs, strict=True))
        if (spec.type is ColumnType.NUMERIC if spec else inferred.is_numeric)
    }
    if options.infer_semantics:
        for index in find_code_columns(samples):
            if not specs[index]:
                del samples[index]
    stored_formats = [spec.number_format if (spec := specs[index]) else None for index in samples]
    formats = infer_number_formats(
        list(samples.values()), stored_formats, options.default_separator
    )
    converters: dict[int, Converter] = {}
    for (index, sample), number_format in zip(samples.items(), formats, strict=True):
        separator = number_format.decimal_separator
        is_assumed = not (
            options.default_separator or number_format.groups_thousands or specs[index]
        ) and all(parse_number_candidates(cell).is_ambiguous for cell in sample)
        tokens = _get_value_tokens(options, specs[index])
        converters[index] = NumericConverter(
            sample, number_format, tokens, separator if is_assumed else ""
        )
    return [converters.get(j) or TextConverter(options, spec) for j, spec in enumerate(specs)]
