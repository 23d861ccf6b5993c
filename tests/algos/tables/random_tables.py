"""Random tables in random dialects, and random corruptions of them."""

import bz2
import csv
import gzip
import io
import lzma
from compression import zstd
from datetime import UTC, datetime, timedelta
from math import nan
from typing import NamedTuple

LABEL_SETS = [
    ["red", "green", "dark blue"],
    ["AA", "Aa", "aa"],
    ["Zürich", "Genève", "Smith, J."],
    ['5" nail', "a;b", "c|d"],
    ["0", "1", "3+"],
]
DATE_FORMATS = ["%Y-%m-%d", "%d.%m.%Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %I:%M %p"]
FRAGMENTS = [
    *[b",", b";", b"\t", b"  ", b"|", b'"', b'\\"', b"\n", b"\r", b"\n\n", b"\0", b"\xff", b"#"],
    *[b"-", b"<", b"%", b":", b"/", b".", b"e", b"NA", b"nan", b"inf", b"1e999", b"9" * 30, b" kg"],
    *[b"sep=", b"Total", b"Source:", b"id", b"year", b"\xc2\xb2", b"\xd9\xa3", b"\x1b[2J", b"\x0c"],
]


class RandomTable(NamedTuple):
    content: bytes
    names: list[str]
    columns: list[list]  # floats with NaN, or labels with None


def generate_column(rng, row_count, decimal_separator):
    """Return a column's values and its cells."""
    kind = rng.choice(["decimal", "integer", "unit", "label", "date"])
    if kind == "label":
        labels = rng.choice(LABEL_SETS)
        values = [labels[i % 3] for i in range(row_count)]
        rng.shuffle(values)
        return values, list(values)
    if kind == "date":
        date_format, start = rng.choice(DATE_FORMATS), datetime(1999, 1, 25, tzinfo=UTC)
        moments = [start + timedelta(days=rng.randrange(9000)) for _ in range(row_count - 1)]
        moments.append(start)  # its day determines the order of the fields
        return [m.timestamp() for m in moments], [m.strftime(date_format) for m in moments]
    decimal_count, unit = 0 if kind == "integer" else 2, " kg" if kind == "unit" else ""
    cells = [f"{rng.gauss(0, 300):.{decimal_count}f}" for _ in range(row_count)]
    return list(map(float, cells)), [c.replace(".", decimal_separator) + unit for c in cells]


def generate_table(rng):
    """Return a random table. `rng` is a `random.Random`."""
    row_count, delimiter = rng.choice([20, 60, 250]), rng.choice(",;\t|")
    decimal_separator, token = rng.choice(".,"), rng.choice(["", "NA", "?", "null"])
    pairs = [generate_column(rng, row_count, decimal_separator) for _ in range(rng.randint(2, 6))]
    for values, cells in pairs:
        for index in rng.sample(range(row_count - 1), rng.choice([0, 3])):
            values[index], cells[index] = None if isinstance(values[-1], str) else nan, token
    targets = [["yes", "no"][i % 2] for i in range(row_count)]
    pairs.append((targets, targets))
    names = [f"größe {chr(97 + j)}" for j in range(len(pairs))]
    buffer = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(buffer, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows([names, *zip(*(cells for _, cells in pairs), strict=True)])
    lines = buffer.getvalue().splitlines()
    for line in rng.sample(["", "# checked", delimiter * (len(names) - 1)], rng.randint(0, 2)):
        lines.insert(rng.randint(1, row_count), line)
    title = rng.choice([[], ["Survey results", ""], ["# exported"]])
    footer = rng.choice([[], ["", "Source: a survey, 2020"]])
    text = rng.choice(["\n", "\r\n", "\r"]).join([*title, *lines, *footer, *rng.choice([[], [""]])])
    encoding = rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
    compress = rng.choice([bytes] * 4 + [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
    return RandomTable(compress(text.encode(encoding)), names, [values for values, _ in pairs])


def corrupt_content(rng, content):
    content = bytearray(content)
    for _ in range(rng.choice([1, 2, 5, 20])):
        start = rng.randrange(rng.choice([min(40, len(content)), len(content)]) + 1)
        end = start + rng.choice([0, 0, 1, 1, 5, 200, len(content)])
        content[start:end] = rng.choice([b"", rng.randbytes(1), *rng.sample(FRAGMENTS, 4)])
    return bytes(content)
