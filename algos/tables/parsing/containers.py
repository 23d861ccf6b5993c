"""Identifying a file's format by its content, and decompressing it."""

import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO, BinaryIO
lazy import bz2
lazy import gzip
lazy import lzma
lazy from compression import zstd

from algos.errors import InputError
from algos.runtime.cancellation import raise_if_cancelled
from algos.text import format_count, format_list, quote_text

MAX_UNCOMPRESSED_BYTES = 2**30
_MAX_NESTING_DEPTH = 2
_BLOCK_SIZE = 2**20
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\0-\x08\x15-\x1f]",
    # The remaining formats are unsupported.
    "7z": rb"7z\xbc\xaf",
    "Arrow or Feather": rb"ARROW1\0|FEA1\0",
    "Avro": rb"Obj\x01",
    "HDF5": rb"\x89HDF",
    "JPEG": rb"\xff\xd8\xff",
    "LZ4": rb"\x04\x22\x4d\x18",
    "MATLAB": rb"MATLAB \d\.\d MAT-file",
    "NumPy": rb"\x93NUMPY",
    "PDF": rb"%PDF-\d",
    "pickle": rb"\x80[\x02-\x05]",
    "PNG": rb"\x89PNG",
    "R data": rb"(RD[XAB]\d\n)?X\n\0\0\0",
    "RAR": rb"Rar!\x1a",
    "SAS": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "SPSS": rb"\$FL[23]@",
    "SQLite": rb"SQLite format 3\0",
    "Stata": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0",
    "tar": rb".{257}ustar(\0| {2}\0)",
}
_COMPRESSED_FORMATS = ("gzip", "bz2", "xz", "zstd", "zip")
_WORKBOOK_MEMBER = re.compile(r"xl/.*|content\.xml")
_AUXILIARY_MEMBER = re.compile(
    r"__MACOSX/.*|(.*/)?(\.|readme|licen[cs]e)[^/]*|.*(/|\.(names|md|pdf))", re.IGNORECASE
)


def unpack_file(file: BinaryIO) -> tuple[BinaryIO, str | None]:
    """Return the decompressed content, and its format: "workbook", "Parquet", or None for text."""
    for depth in range(_MAX_NESTING_DEPTH + 1):
        file.seek(0)
        head = file.read(512)
        file.seek(0)
        name = next(
            (n for n, pattern in _SIGNATURES.items() if re.match(pattern, head, re.S)), None
        )
        if name is None or name in ("workbook", "Parquet"):
            return file, name
        if name not in _COMPRESSED_FORMATS:
            raise create_unsupported_format_error(name)
        try:
            if name == "zip" and _is_workbook(file):
                return file, "workbook"
            if depth < _MAX_NESTING_DEPTH:
                with _open_decompressor(file, name) as stream:
                    file = _read_limited(stream)
        except InputError:
            raise
        except (
            OSError,
            EOFError,
            RuntimeError,
            ValueError,
            MemoryError,
            zlib.error,
            zipfile.BadZipFile,
            lzma.LZMAError,
            zstd.ZstdError,
        ) as error:
            subject = "zip archive or workbook" if name == "zip" else f"{name} file"
            raise InputError(f"the {subject} is corrupt, truncated or encrypted.") from error
    raise InputError(f"the file is compressed more than {_MAX_NESTING_DEPTH} times. Extract it.")


def create_unsupported_format_error(name: str) -> InputError:
    return InputError(f"the format is {name}, which is unsupported. Save the table as CSV.")


def validate_uncompressed_size(byte_count: int) -> None:
    if byte_count > MAX_UNCOMPRESSED_BYTES:
        raise InputError(
            f"the uncompressed content exceeds the limit of {MAX_UNCOMPRESSED_BYTES:,} bytes. "
            "Save the table as plain CSV."
        )


def _is_workbook(file: BinaryIO) -> bool:
    """Return whether the zip archive `file` is a workbook, after validating its declared size."""
    with zipfile.ZipFile(file) as archive:
        validate_uncompressed_size(sum(member.file_size for member in archive.infolist()))
        return any(map(_WORKBOOK_MEMBER.fullmatch, archive.namelist()))


def _open_decompressor(file: BinaryIO, name: str) -> IO[bytes] | io.BufferedIOBase:
    match name:
        case "gzip":
            return gzip.open(file)
        case "bz2":
            return bz2.open(file)
        case "xz":
            return lzma.open(file)
        case "zstd":
            return zstd.open(file)
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.namelist() if not _AUXILIARY_MEMBER.fullmatch(member)]
    if len(members) != 1:
        names = format_list([quote_text(PurePosixPath(member).name) for member in members], 5)
        raise InputError(
            f"a zip archive must hold 1 table; got {format_count(len(members), 'file')}"
            + (f": {names}. Extract the table." if members else ".")
        )
    return archive.open(members[0])


def _read_limited(stream: IO[bytes] | io.BufferedIOBase) -> BinaryIO:
    buffer = io.BytesIO()
    while buffer.write(stream.read(_BLOCK_SIZE)):
        raise_if_cancelled()
        validate_uncompressed_size(buffer.tell())
    return buffer
