"""Converting ARFF, LIBSVM and Parquet to CSV, so that every format shares one parser."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import length_hint
from typing import Any, BinaryIO

import numpy as np
lazy import arff
lazy from sklearn.datasets import load_svmlight_file

from algos.errors import InputError
from algos.limits import MAX_CELLS
from algos.runtime.cancellation import raise_if_cancelled, run_in_daemon_thread
from algos.tables.parsing.containers import validate_uncompressed_size
from algos.tables.parsing.numbers import NumberFormat
from algos.tables.table import ColumnSpec, ColumnType
from algos.text import normalize_name

MAX_SPARSE_COLUMNS = 100_000
_NUMERIC_SPEC = ColumnSpec(ColumnType.NUMERIC, NumberFormat("."))
_ARFF_START = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
_ARFF_KEYWORD = re.compile(r"^\s*(@relation|@attribute)\s+", re.IGNORECASE)
_ARFF_INFERRED_TYPE = re.compile(
    r"""^(@attribute (?:'[^']*'|"[^"]*"|\S+))\s+(?:(date)\b.*|integer\s*)$""", re.IGNORECASE
)
_LIBSVM_LINE = re.compile(r"[-+.,\de]++(?:\s++(?:qid|\d++):[-+.\de]++)*+\s*+", re.IGNORECASE)
_NUMBER_AND_TIMES = re.compile(r"\S+(\s+[012]?\d:[0-5]\d)*\s*")
_PANDAS_INDEX_PREFIX = "__index_level_"
_CELLS_PER_BATCH = 2**16


@dataclass(frozen=True)
class ConvertedTable:
    content: BinaryIO  # CSV in UTF-8
    notes: tuple[str, ...] = ()
    # If the format declares its columns: their types, or None where a type is to be inferred.
    # The first line is then the header, and all others are data.
    declared_specs: tuple[ColumnSpec | None, ...] | None = None


def write_csv(rows: Iterable[Iterable[object]]) -> BinaryIO:
    buffer = io.BytesIO()
    stream = io.TextIOWrapper(buffer, "utf-8", "replace", newline="")
    writer = csv.writer(stream, lineterminator="\n")
    for row in rows:
        if row == []:  # a sparse sheet may have a million of these
            stream.write("\n")
            continue
        raise_if_cancelled()
        writer.writerow(row)
        validate_uncompressed_size(buffer.tell())
    stream.detach()
    return buffer


def validate_cell_count(row_count: int, column_count: int) -> None:
    """Reject a table whose columns, other than one for the target, exceed `MAX_CELLS`."""
    if row_count * max(column_count - 1, 1) > MAX_CELLS:
        raise InputError(f"the table exceeds the limit of {MAX_CELLS:,} cells.")


def is_arff(head: str) -> bool:
    return bool(_ARFF_START.match(head))


def convert_arff(lines: Sequence[str]) -> ConvertedTable:
    remaining_lines = iter(lines)
    try:
        document = arff.load(map(_normalize_arff_line, remaining_lines), return_type=arff.DENSE_GEN)
        names, types = zip(*document["attributes"], strict=True)
        validate_cell_count(len(lines) - len(names), len(names))
        content = write_csv(_prepend_header(names, document["data"]))
    except InputError:
        raise
    except (arff.ArffException, ValueError, IndexError, csv.Error) as error:
        # The library's own messages fail to format if the line contains a percent sign.
        line_number, cause = len(lines) - length_hint(remaining_lines), type(error).__name__
        raise InputError(f"the ARFF file is invalid at line {line_number:,} ({cause}).") from error
    return ConvertedTable(content, ("The format is ARFF.",), tuple(map(_get_arff_spec, types)))


def _normalize_arff_line(line: str) -> str:
    """Adapt a declaration to the library, which lacks dates and truncates "integer" values."""
    if not (match := _ARFF_KEYWORD.match(line)):
        return line
    declaration = f"{match[1]} {line[match.end() :]}"
    return _ARFF_INFERRED_TYPE.sub(lambda m: m[1] + (" string" if m[2] else " real"), declaration)


def _get_arff_spec(attribute_type: str | list[str | None]) -> ColumnSpec | None:
    if isinstance(attribute_type, list):
        return ColumnSpec(ColumnType.CATEGORICAL, categories=tuple(filter(None, attribute_type)))
    return None if attribute_type == "STRING" else _NUMERIC_SPEC


def _prepend_header(names: Iterable[str], rows: Iterable[Sequence[Any]]) -> Iterator[Iterable[Any]]:
    yield map(normalize_name, names)
    yield from rows


def is_libsvm(head: str) -> bool:
    lines = [text for line in head.split("\n", 50)[:50] if (text := line.partition("#")[0].strip())]
    return all(map(_LIBSVM_LINE.fullmatch, lines)) and not all(
        map(_NUMBER_AND_TIMES.fullmatch, lines)
    )


def convert_libsvm(text: str, required_names: Collection[str]) -> ConvertedTable:
    """Name feature j "xj", and the last column "label". Absent `required_names` are all 0."""
    load_file = partial(
        load_svmlight_file, io.BytesIO(text.encode(errors="replace")), zero_based=True
    )
    try:
        X, y = run_in_daemon_thread(load_file)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"the LIBSVM file is invalid: {normalize_name(str(error)[:100])}"
        ) from error
    required = [int(name[1:]) for name in required_names if re.fullmatch(r"x[0-9]{1,9}", name)]
    start = 0 if 0 in required or 0 in X.indices else 1
    end = max([X.shape[1] - 1, *required]) + 1
    validate_cell_count(len(y), end - start + 1)
    if end - start > MAX_SPARSE_COLUMNS:
        raise InputError(f"the LIBSVM file exceeds the limit of {MAX_SPARSE_COLUMNS:,} features.")

    def iter_dense_rows() -> Iterator[list[float]]:
        for label, first, last in zip(y, X.indptr, X.indptr[1:], strict=False):
            row = np.zeros(end + 1)
            row[X.indices[first:last]], row[end] = X.data[first:last], label
            yield [value or 0 for value in row[start:].tolist()]

    names = [*(f"x{j}" for j in range(start, end)), "label"]
    content = write_csv(_prepend_header(names, iter_dense_rows()))
    return ConvertedTable(content, ("The format is LIBSVM.",), (_NUMERIC_SPEC,) * len(names))


def convert_parquet(file: BinaryIO) -> ConvertedTable:
    try:
        import pyarrow
        import pyarrow.csv
        import pyarrow.parquet
    except ImportError as error:
        raise InputError(
            "the format is Parquet, which needs an extra: pip install '.[parquet]'."
        ) from error
    content = io.BytesIO()
    try:
        parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(file.read()))
        metadata = parquet.metadata
        validate_cell_count(metadata.num_rows, metadata.num_columns)
        validate_uncompressed_size(
            sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        )
        # pandas stores its index last, where it would be the default target.
        fields = sorted(
            parquet.schema_arrow, key=lambda f: not f.name.startswith(_PANDAS_INDEX_PREFIX)
        )
        if nested := [field.name for field in fields if pyarrow.types.is_nested(field.type)]:
            raise InputError(
                f"column {normalize_name(nested[0])} holds lists or records. Flatten it."
            )
        names = [field.name for field in fields]
        batch_size = max(min(_CELLS_PER_BATCH // max(len(names), 1), 1024), 1)
        for batch in parquet.iter_batches(batch_size, use_threads=False):
            raise_if_cancelled()
            options = pyarrow.csv.WriteOptions(include_header=not content.tell())
            pyarrow.csv.write_csv(batch.select(names), content, options)
            validate_uncompressed_size(content.tell())
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError) as error:
        cause = normalize_name(str(error)[:100])
        raise InputError(f"the Parquet file is corrupt or unsupported: {cause}") from error
    specs = [
        ColumnSpec(ColumnType.CATEGORICAL)
        if pyarrow.types.is_dictionary(field.type)
        else _NUMERIC_SPEC
        if pyarrow.types.is_floating(field.type)
        else None
        for field in fields
    ]
    return ConvertedTable(content, ("The format is Parquet.",), tuple(specs))
