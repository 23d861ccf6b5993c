"""Running the parsing stages on one file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from algos.errors import InputError
from algos.limits import MAX_CELLS
from algos.runtime.cancellation import raise_if_cancelled
from algos.tables.parsing.converters import (
    Converter,
    ConverterOptions,
    TextConverter,
    create_converters,
)
from algos.tables.parsing.dates import DateFormat
from algos.tables.parsing.files import TextFile, open_text_file
from algos.tables.parsing.formats import validate_cell_count
from algos.tables.parsing.inference import InferredType, infer_type
from algos.tables.parsing.layout import Layout, create_declared_layout, detect_layout, format_rows
from algos.tables.parsing.missing import MissingTokens, create_missing_tokens
from algos.tables.parsing.numbers import is_text
from algos.tables.parsing.scanner import Scanner
from algos.tables.parsing.text_columns import ColumnContext, build_label_column
from algos.tables.parsing.tokenizer import (
    ALIGNED,
    COMMENT_LINE,
    Row,
    convert_aligned_text,
    convert_backslash_escapes,
    detect_delimiter,
    iter_rows,
    validate_delimited_text,
)
from algos.tables.parsing.totals import validate_no_totals_row
from algos.tables.table import Column, ColumnSpec, ColumnType, ParsedTable
from algos.text import format_count, format_list, normalize_name

# The layout and the initial types are inferred from `_MIN_SAMPLE_ROWS` rows plus about
# `_SAMPLE_CELL_COUNT` cells, up to `_MAX_SAMPLE_ROWS` rows.
_MIN_SAMPLE_ROWS = 12
_MAX_SAMPLE_ROWS = 200
_SAMPLE_CELL_COUNT = 20_000
_MAX_SAMPLE_COMMENTS = 2000  # in addition to those rows


def read_table(
    path: Path,
    header: bool | None = None,
    *,
    infer_semantics: bool = False,
    specs: Mapping[str, ColumnSpec] = frozendict(),
    missing: Sequence[str] | None = None,
    encoding: str | None = None,
) -> ParsedTable:
    """Parse the file at `path`, which may have a single column. The result is not cached.

    Args:
        header: Whether the file has a header; None detects it.
        infer_semantics: Read a training table: recognise dates and numeric codes, merge spellings
            such as "Yes" and "yes", and store at most `MAX_LABELS` labels per column.
        specs: Types by column name, like `dtype` in `pandas.read_csv`. Other types are inferred.
            With `specs`, a row of totals is read like any other.
        missing: Replaces the default missing-value tokens.
        encoding: None detects it.
    """
    tokens = create_missing_tokens(missing)
    open_file = partial(_open_file, path, encoding, tuple(specs))
    with open_file() as file:
        delimiter, convert_chunk = _detect_dialect(file)
        file = replace(file, convert_chunk=convert_chunk)
        layout, sample = _sample_file(file, delimiter, header, specs, tokens)
        _check_cell_limit(file, layout, sample)
        names, _ = _assign_names(layout, range(layout.shape.width))
        # Semicolons delimit CSV in the locales where "1.234" is an integer.
        options = ConverterOptions(tokens, infer_semantics, "" if layout.delimiter == ";" else ".")
        declared_specs = file.declared_specs or [None] * len(names)
        column_specs = [specs.get(n, spec) for n, spec in zip(names, declared_specs, strict=True)]
        factory = partial(create_converters, specs=column_specs, options=options)
        types = [
            infer_type(Counter(cell for cell in cells if cell not in tokens.among_values))
            for cells in zip(*sample, strict=True)
        ]
        scanner, types = _scan_file(file, layout, types, factory)
        # Removing columns would renumber the unnamed ones, which `specs` may refer to.
        indices = _get_column_indices(scanner, trim_left=not specs)
        text_reader = _TextReader(open_file, convert_chunk, layout, partial(factory, types), tokens)
        table = _build_table(scanner, indices, normalize_name(path.name), file.notes, text_reader)
        if not specs:
            validate_no_totals_row(table.columns)
        return table


@contextmanager
def _open_file(path: Path, encoding: str | None, names: Collection[str]) -> Iterator[TextFile]:
    """Open `path`, and prefix it to the message of any `InputError` within the block."""
    try:
        with open_text_file(path, encoding, names) as file:
            yield file
    except InputError as error:
        raise InputError(f"{normalize_name(str(path))}: {error}", error.parameter) from error


@dataclass(frozen=True)
class _TextReader:
    """Implements `TextReader` by scanning the file again with the same layout."""

    open_file: Callable[[], AbstractContextManager[TextFile]]
    convert_chunk: Callable[[str], str]
    layout: Layout
    create_converters: Callable[[], list[Converter]]
    tokens: MissingTokens

    def read_cells(self, column: Column) -> list[str]:
        ((coded_column, cells),) = self._scan_columns([column])
        return [cells[code] for code in coded_column.values.astype(np.intp).tolist()]

    def read_labels(self, columns: Collection[Column]) -> dict[Column, Column]:
        if not columns:
            return {}
        replacements = {}
        for column, (coded_column, cells) in zip(columns, self._scan_columns(columns), strict=True):
            tokens = self.tokens.among_labels - {column.ambiguous_token}
            replacements[column] = build_label_column(coded_column, cells, False, tokens)
        return replacements

    def _scan_columns(self, columns: Collection[Column]) -> list[tuple[Column, list[str]]]:
        """Return, for each of `columns`, a column of indices and the cells that they index."""
        options = ConverterOptions(MissingTokens(among_labels=frozenset()))
        text_converters = {column.file_index: TextConverter(options) for column in columns}
        converters = [text_converters.get(j, c) for j, c in enumerate(self.create_converters())]
        with self.open_file() as file:
            matrix = Scanner(
                replace(file, convert_chunk=self.convert_chunk), self.layout, converters
            ).matrix
            if any(len(column.values) != len(matrix) for column in columns):
                raise InputError("the file changed while it was being read.")
        return [
            (
                Column(c.name, c.has_name, j, matrix[:, j].copy(), 0, is_verbatim=True),
                text_converters[j].cells,
            )
            for c, j in zip(columns, text_converters, strict=True)
        ]


def _detect_dialect(file: TextFile) -> tuple[str, Callable[[str], str]]:
    """Return the delimiter, and a function that rewrites the text as standard CSV with it."""
    if file.delimiter:
        return file.delimiter, str
    head = next(file.iter_chunks(), "")
    validate_delimited_text(head)
    delimiter = detect_delimiter(head)
    if delimiter == ALIGNED:
        return "\t", convert_aligned_text
    return delimiter, partial(convert_backslash_escapes, delimiter=delimiter)


def _sample_file(
    file: TextFile,
    delimiter: str,
    header: bool | None,
    specs: Mapping[str, ColumnSpec],
    tokens: MissingTokens,
) -> tuple[Layout, list[list[str]]]:
    """Return the layout of `file` and the cells of its first data rows."""
    rows: list[Row] = []
    comment_count = 0
    for row in iter_rows(file.iter_lines(), delimiter):
        if not any(row.cells):
            continue
        rows.append(row)
        is_comment = bool(COMMENT_LINE.match(row.cells[0]))
        comment_count += is_comment and comment_count < _MAX_SAMPLE_COMMENTS
        sample_size = _MIN_SAMPLE_ROWS + _SAMPLE_CELL_COUNT / (len(row.cells) + 1)
        if len(rows) - comment_count >= min(sample_size, _MAX_SAMPLE_ROWS):
            break
    if file.declared_specs:
        layout = create_declared_layout(rows)
    else:
        # Layout detection knows only the default tokens.
        substitutions = dict.fromkeys(filter(is_text, tokens.among_values), "NA")
        masked_rows = [r._replace(cells=[substitutions.get(c, c) for c in r.cells]) for r in rows]
        categorical_names = {name for name in specs if specs[name].type is ColumnType.CATEGORICAL}
        layout = detect_layout(masked_rows, delimiter, header, categorical_names)
    data_rows = [row for row in rows if row.line_number >= layout.data_line_number]
    # The scanner reports or skips the rows that are omitted here.
    sample = [
        layout.shape.normalize_width(row.cells)
        for row in data_rows
        if layout.shape.matches_row(row.cells)
        and not layout.is_repeated_header(row.cells)
        and not (layout.annotations and layout.annotations.is_annotation(row.cells))
    ]
    return layout, sample or [[""] * layout.shape.width]


def _check_cell_limit(file: TextFile, layout: Layout, sample: list[list[str]]) -> None:
    """Count the lines before parsing any, if the file's size suggests too many cells."""
    cell_count = len(sample) * layout.shape.width
    bytes_per_cell = 1 + sum(map(len, chain.from_iterable(sample))) / cell_count
    if file.byte_count / bytes_per_cell > MAX_CELLS / 2:
        row_count = 1 - layout.data_line_number
        for chunk in file.iter_chunks():
            row_count += chunk.count("\n") - chunk.count("\n\n")
            validate_cell_count(row_count, layout.shape.trimmed_width)


def _scan_file(
    file: TextFile,
    layout: Layout,
    types: list[InferredType],
    converter_factory: Callable[[list[InferredType]], list[Converter]],
) -> tuple[Scanner, list[InferredType]]:
    """Scan with the `types` of the sample, and rescan if the full columns differ.

    Return the last scanner, and the types from which its converters were created.
    """
    scanner = Scanner(file, layout, converter_factory(types))
    # The first rescan corrects the types, and the second the number formats.
    for remaining_count in (2, 1, 0):
        new_types = [c.infer_type(scanner.matrix[:, j]) for j, c in enumerate(scanner.converters)]
        if new_types == types or not remaining_count:
            break
        converters = converter_factory(new_types)
        if [c.configuration for c in converters] == [c.configuration for c in scanner.converters]:
            break
        del scanner  # frees its matrix before the next one is allocated
        scanner, types = Scanner(file, layout, converters), new_types
    return scanner, types


def _get_column_indices(scanner: Scanner, trim_left: bool) -> range:
    """Return the range of columns without the outer ones that have neither a name nor a value."""
    layout = scanner.layout
    used_indices = [
        index
        for index, missing_count in enumerate(scanner.missing_counts)
        if missing_count < len(scanner.matrix) or _get_header_name(layout, index)
    ]
    if not used_indices:
        raise InputError("every cell is missing.")
    start = used_indices[0] if trim_left else 0
    return range(start, max(used_indices[-1] + 1, layout.shape.trimmed_width))


def _get_header_name(layout: Layout, index: int) -> str:
    return normalize_name(layout.header_cells[index]) if layout.header_cells else ""


def _assign_names(layout: Layout, indices: range) -> tuple[list[str], list[str]]:
    """Return a unique name for each of `indices`, and those names that got a numeric suffix."""
    names = [
        _get_header_name(layout, index) or f"column {position}"
        for position, index in enumerate(indices, 1)
    ]
    reserved_names, counts = set(names), Counter[str]()
    suffixed_names = []
    for index, name in enumerate(names):
        counts[name] += 1
        if counts[name] > 1:
            while (suffixed_name := f"{name} ({counts[name]})") in reserved_names:
                counts[name] += 1
            names[index] = suffixed_name
            suffixed_names.append(suffixed_name)
    return names, suffixed_names


def _build_table(
    scanner: Scanner,
    indices: range,
    file_name: str,
    file_notes: tuple[str, ...],
    text_reader: _TextReader,
) -> ParsedTable:
    layout = scanner.layout
    names, suffixed_names = _assign_names(layout, indices)
    text_converters = [c for c in scanner.converters if isinstance(c, TextConverter)]
    date_formats = {f[0] for c in text_converters if len(f := c.date_formats) == 1} - {
        DateFormat.TIME
    }
    context = ColumnContext(file_name, date_formats.pop() if len(date_formats) == 1 else None)
    columns: list[Column] = []
    for index, name in zip(indices, names, strict=True):
        raise_if_cancelled()
        has_name = bool(_get_header_name(layout, index))
        values, missing_count = scanner.matrix[:, index], int(scanner.missing_counts[index])
        column = Column(name, has_name, index, values, missing_count)
        columns.append(scanner.converters[index].build_column(column, context))

    notes = [*file_notes, *layout.notes]
    if scanner.annotations:
        rows = format_rows(scanner.annotations, scanner.annotation_count)
        notes.append(f"Skipped as comments or footnotes: {rows}.")
    if any(c.number_format and c.number_format.decimal_separator == "," for c in columns):
        notes.append("Numbers have decimal commas.")
    if scanner.blank_row_count:
        notes.append(f"Skipped {format_count(scanner.blank_row_count, 'blank row')}.")
    if scanner.repeated_header_count:
        notes.append(f"Skipped {format_count(scanner.repeated_header_count, 'repeated header')}.")
    if suffixed_names:
        notes.append(f"Repeated names are numbered: {format_list(suffixed_names)}.")
    return ParsedTable(
        file_name,
        tuple(columns),
        layout.header_cells is not None,
        tuple(notes),
        text_reader,
        scanner.matrix,
    )
