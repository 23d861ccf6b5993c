"""Opening a file or a named pipe, in any supported format, as a seekable text stream."""

import codecs
import io
import os
import select
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import BinaryIO, TextIO

lazy from charset_normalizer import from_bytes

from algos.errors import InputError
from algos.runtime.cancellation import POLL_INTERVAL_SECONDS, raise_if_cancelled
from algos.tables.parsing.containers import unpack_file
from algos.tables.parsing.formats import (
    ConvertedTable,
    convert_arff,
    convert_libsvm,
    convert_parquet,
    is_arff,
    is_libsvm,
)
from algos.tables.parsing.workbook import convert_workbook
from algos.tables.table import ColumnSpec
from algos.text import normalize_name

# `np.loadtxt` holds the GIL for about 5 ms on a chunk of this many characters.
CHUNK_SIZE = 2**18
MAX_LINE_LENGTH = 2**24
MAX_PIPE_BYTES = 2**30
MAX_ENCODING_SAMPLE_OFFSET = 2**30
NOT_TEXT_MESSAGE = (
    "the file is not text in UTF-8, UTF-16 or Windows-1252, or another supported format. "
    "If it is text, name its encoding with `encoding`."
)
_ENCODING_NAMES = {"cp1252": "Windows-1252"}


@dataclass(frozen=True)
class TextFile:
    stream: TextIO
    byte_count: int
    delimiter: str | None = None  # set if the file format determines it
    notes: tuple[str, ...] = ()  # sentences for the dataset's description
    declared_specs: tuple[ColumnSpec | None, ...] | None = None  # as in `ConvertedTable`
    convert_chunk: Callable[[str], str] = str  # rewrites a dialect as standard CSV

    def iter_chunks(self) -> Iterator[str]:
        """Rewind the stream and yield its text in chunks that each end with a newline."""
        self.stream.seek(0)
        text = self.stream.read(CHUNK_SIZE).removeprefix("\ufeff")
        while text:
            raise_if_cancelled()
            line_remainder = self.stream.readline(MAX_LINE_LENGTH)
            if len(line_remainder) == MAX_LINE_LENGTH:
                raise InputError(f"a line exceeds the limit of {MAX_LINE_LENGTH:,} characters.")
            text += line_remainder
            yield self.convert_chunk(text if text.endswith("\n") else text + "\n")
            text = self.stream.read(CHUNK_SIZE)

    def iter_lines(self) -> Iterator[str]:
        for chunk in self.iter_chunks():
            yield from chunk.split("\n")[:-1]


@contextmanager
def open_text_file(
    path: Path, encoding: str | None, required_names: Collection[str]
) -> Iterator[TextFile]:
    """Open `path`, converting I/O and decoding errors within the block to `InputError`.

    `required_names` are columns that a sparse format must provide, even if they are all 0.
    """
    try:
        with _open_binary(path) as raw_file:
            file, format_name = unpack_file(raw_file)
            if format_name == "workbook":
                yield _open_converted(convert_workbook(file))
            elif format_name == "Parquet":
                yield _open_converted(convert_parquet(file))
            else:
                text_file = _open_text(file, encoding)
                with text_file.stream:
                    yield _convert_text_format(text_file, required_names)
    except OSError as error:
        raise InputError(f"{(error.strerror or 'cannot be read').lower()}.") from error
    except UnicodeError as error:
        message = f"the file is not text in {normalize_name(encoding or '')}. Correct `encoding`."
        raise InputError(message if encoding else NOT_TEXT_MESSAGE, "encoding") from error


def _open_text(file: BinaryIO, encoding: str | None) -> TextFile:
    byte_count = file.seek(0, os.SEEK_END)
    name = codecs.lookup(encoding or _detect_encoding(file)).name
    note = f"Decoded as {_ENCODING_NAMES.get(name, name.upper())}; `encoding` selects another."
    notes = () if name.startswith("utf-8") else (note,)
    return TextFile(io.TextIOWrapper(file, name), byte_count, notes=notes)


def _convert_text_format(file: TextFile, required_names: Collection[str]) -> TextFile:
    head = next(file.iter_chunks(), "")
    if is_arff(head):
        table = convert_arff(list(file.iter_lines()))
    elif is_libsvm(head):
        table = convert_libsvm("".join(file.iter_chunks()), required_names)
    else:
        return file
    return _open_converted(replace(table, notes=table.notes + file.notes))


def _open_converted(table: ConvertedTable) -> TextFile:
    byte_count = table.content.seek(0, os.SEEK_END)
    stream = io.TextIOWrapper(table.content, "utf-8")
    return TextFile(stream, byte_count, ",", table.notes, table.declared_specs)


def _open_binary(path: Path) -> BinaryIO:
    status = path.stat()
    if stat.S_ISFIFO(status.st_mode):
        return io.BytesIO(_read_pipe(path, status.st_ino))
    if not stat.S_ISREG(status.st_mode):
        file_type = "directory" if stat.S_ISDIR(status.st_mode) else "device"
        raise InputError(f"the path is a {file_type}, not a file.")
    return path.open("rb")


@cache
def _read_pipe(path: Path, inode: int) -> bytes:
    """Read a pipe to its end. It cannot be read twice, so cache the bytes by `path` and `inode`."""
    buffer = io.BytesIO()
    with io.FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        while buffer.tell() <= MAX_PIPE_BYTES:
            raise_if_cancelled()
            is_readable = select.select([pipe], [], [], POLL_INTERVAL_SECONDS)[0]
            if is_readable and not buffer.write(pipe.read(CHUNK_SIZE)):
                return buffer.getvalue()
    raise InputError(
        f"the pipe exceeds the limit of {MAX_PIPE_BYTES:,} bytes. Save the table as a file."
    )


def _detect_encoding(file: BinaryIO) -> str:
    file.seek(0)
    head = file.read(CHUNK_SIZE)
    # In UTF-16, the high byte of every digit and delimiter is NUL, so their offsets share a parity.
    odd_nul_excess = head[1::2].count(0) - head[::2].count(0)
    if abs(odd_nul_excess) > len(head) / 20:
        sample, candidates = head[:4], ["utf_16_le" if odd_nul_excess > 0 else "utf_16_be"]
    else:
        sample, candidates = _read_non_ascii_chunk(file), ["utf_8", "cp1252"]
    if not sample:  # ASCII, which does not need the library's slow import
        return "utf_8"
    # `chunk_size=0` disables the library's scoring, which is tuned for prose: it ranks cp1252
    # above valid UTF-8 for cells such as "−2.5", and rejects a cp1252 column of "£5". It selects
    # "utf_16" and "utf_32" only after a byte-order mark.
    match = from_bytes(
        sample,
        cp_isolation=[*candidates, "utf_16", "utf_32"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(NOT_TEXT_MESSAGE, "encoding")
    return match.encoding


def _read_non_ascii_chunk(file: BinaryIO) -> bytes:
    """Return the first chunk with a non-ASCII byte, or b"", without loading the entire file."""
    file.seek(0)
    while chunk := file.read(CHUNK_SIZE):
        raise_if_cancelled()
        if not chunk.isascii():
            chunk += file.readline(CHUNK_SIZE)  # completes the last character
            # In UTF-16LE, the byte b"\n" is only the first half of a code unit.
            return chunk.removesuffix(b"\n") if len(chunk) % 2 else chunk
        if file.tell() >= MAX_ENCODING_SAMPLE_OFFSET:
            break
    return b""
