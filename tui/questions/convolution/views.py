"""Tables of X, K and Z, the sparsity pattern of A, and the steps and findings about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from textwrap import wrap
from typing import Any

import numpy as np

from algos.arrays import Floats
from algos.convolution import ConvolutionMatrix
from tui.results import Cell, Display, Finding, Pattern, Step, Steps, Table

# A larger matrix is displayed as a submatrix, and listed in full in a table of its vec.
MAX_TABLE_CELLS = 500
# The maximum row and column count of the displayed submatrices of Z and K.
OUTPUT_BLOCK_SIZE = 3
KERNEL_BLOCK_SIZE = 7
# With more entries, the sparsity pattern is drawn from evenly spaced rows of A.
MAX_PATTERN_ENTRIES = 20_000
CAPTION_WIDTH = 78
MATRIX_ROLES = frozendict(X="Input", K="Kernel", Z="Output")

type Block = tuple[range, range]  # the row and column indices of a submatrix

EMPTY_BLOCK = range(0), range(0)


@dataclass(frozen=True, eq=False)
class ConvolutionExample:
    X: Floats
    A: ConvolutionMatrix
    Z: Floats
    is_flipped: bool  # whether `A.K` is the user's kernel rotated by 180°

    @property
    def matrices(self) -> dict[str, Floats]:
        return {"X": self.X, "K": self.A.K, "Z": self.Z}


@dataclass(frozen=True, eq=False)
class VecRows(Sequence[tuple[Cell, ...]]):
    """A lazy sequence of the (row, column, value) of each entry, in column-major order."""

    matrix: Floats

    def __len__(self) -> int:
        return self.matrix.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        j, i = divmod(range(len(self))[index], len(self.matrix))
        return i, j, _to_cell(self.matrix.item(i, j))


def build_overview(example: ConvolutionExample) -> Iterator[Display]:
    for symbol, matrix in example.matrices.items():
        block = range(len(matrix)), range(matrix.shape[1])
        if matrix.size > MAX_TABLE_CELLS:
            block = _select_blocks(example, 0, 0)[symbol]
        yield _build_matrix_table(example, symbol, "Matrices", block)
    yield _build_pattern(example.A, "Matrices")


def build_vec_tables(example: ConvolutionExample) -> Iterator[Table]:
    """Yield a table of all entries for each matrix that the overview truncates."""
    for symbol, matrix in example.matrices.items():
        if matrix.size > MAX_TABLE_CELLS:
            yield Table(
                name=f"vec_{symbol.lower()}",
                title=f"vec({symbol})",
                view=f"vec({symbol})",
                columns=("row", "column", symbol),
                rows=VecRows(matrix),
            )


def build_findings(example: ConvolutionExample) -> Iterator[Finding]:
    (row_count, column_count), K = example.A.shape, example.A.K
    (n, m), (p, q) = example.X.shape, K.shape
    density = (
        f"K fills {100 * K.size / column_count:.3g}% of it"
        if K.size < column_count
        else "dense: K covers all of X"
    )
    yield Finding("size", f"A is {row_count:,}×{column_count:,}, and {density}.")
    yield Finding(
        "sharing",
        f"The {p}×{q} kernel turns the {n}×{m} input into a {n - p + 1}×{m - q + 1} output. "
        f"Numbers to store: {row_count * column_count:,} for all of A, "
        f"{row_count * K.size:,} for its entries, {K.size:,} for K.",
    )
    if example.is_flipped and np.array_equal(K, np.flip(K)):
        yield Finding("flip", "This kernel is the same when turned, so flipping changes nothing.")


def build_steps(example: ConvolutionExample) -> Steps:
    return Steps(
        name="cells",
        title="Cell by cell through Z",
        view="Steps",
        count=example.Z.size,
        step=partial(_build_step, example),
    )


def _build_step(example: ConvolutionExample, row: int) -> Step:
    """Return the computation of Z[i, j], which is element `row` of vec(Z)."""
    X, A, Z = example.X, example.A, example.Z
    (p, q), (j, i) = A.K.shape, divmod(row, len(Z))
    _, columns, values = A.get_entries(range(row, row + 1))
    columns, values = columns[:CAPTION_WIDTH], values[:CAPTION_WIDTH]  # more terms never fit
    terms = " + ".join(
        f"{_format_value(value)}·{_format_factor(X.T.flat[column])}"
        for value, column in zip(values, columns, strict=True)
    ).replace("+ −", "− ")
    indices = " ".join(map(str, columns))
    caption = (
        *_wrap_caption(f"Z[{i},{j}] = {_format_value(Z[i, j])} = {terms}", 2),
        *_wrap_caption(f"Row {i} + {j}·{len(Z)} = {row} of A has vec(K) in columns {indices}", 1),
    )

    blocks = _select_blocks(example, i, j)
    window, output_cell = (range(i, i + p), range(j, j + q)), (range(i, i + 1), range(j, j + 1))
    input_table = _build_matrix_table(example, "X", "Steps", blocks["X"], window)
    displays = (
        replace(input_table, title="X, with the kernel's window"),
        _build_matrix_table(example, "K", "Steps", blocks["K"]),
        _build_matrix_table(example, "Z", "Steps", blocks["Z"], output_cell),
        _build_pattern(A, "Steps", row),
    )
    return Step("\n".join(caption), displays)


def _select_blocks(example: ConvolutionExample, i: int, j: int) -> dict[str, Block]:
    """Return a block of Z that contains (i, j), and the blocks of X and K that it depends on."""

    def select_ranges(index: int, output_size: int, kernel_size: int) -> tuple[range, range, range]:
        start = max(0, min(index - index % OUTPUT_BLOCK_SIZE, output_size - OUTPUT_BLOCK_SIZE))
        output_range = range(output_size)[start : start + OUTPUT_BLOCK_SIZE]
        kernel_range = range(kernel_size)[:KERNEL_BLOCK_SIZE]
        return range(start, output_range.stop + len(kernel_range) - 1), kernel_range, output_range

    row_ranges, column_ranges = map(
        select_ranges, (i, j), example.Z.shape, example.A.K.shape, strict=True
    )
    return dict(zip("XKZ", zip(row_ranges, column_ranges, strict=True), strict=True))


def _build_matrix_table(
    example: ConvolutionExample, symbol: str, view: str, block: Block, marked: Block = EMPTY_BLOCK
) -> Table:
    matrix, (rows, columns) = example.matrices[symbol], block
    is_partial = len(rows) * len(columns) < matrix.size
    label = "flip(K)" if symbol == "K" and example.is_flipped else symbol
    # K always starts at row 0, and fits beside Z only without a column of row indices.
    index_width = 0 if symbol == "K" else 1
    return Table(
        name=symbol.lower() + ("_part" if is_partial else ""),
        title=f"Part of {label}" if is_partial else f"{MATRIX_ROLES[symbol]} {label}",
        view=view,
        columns=(*["i\\j"] * index_width, *map(str, columns)),
        rows=[(*[i] * index_width, *(_to_cell(matrix[i, j]) for j in columns)) for i in rows],
        marked=frozenset(
            (rows.index(i), columns.index(j) + index_width)
            for i, j in product(rows, columns)
            if i in marked[0] and j in marked[1]
        ),
    )


def _build_pattern(A: ConvolutionMatrix, view: str, marked_row: int | None = None) -> Pattern:
    row_count, column_count = A.shape
    row_stride = -(-row_count * A.K.size // MAX_PATTERN_ENTRIES)  # rounded up
    first_row = (marked_row or 0) % row_stride
    rows, columns, _ = A.get_entries(range(first_row, row_count, row_stride))
    # If a single row exceeds the limit, subsample its entries too.
    entry_stride = 1 + len(rows) // MAX_PATTERN_ENTRIES if A.K.size > MAX_PATTERN_ENTRIES else 1
    suffix = f" (1 row in {row_stride:,})" if row_stride > 1 else ""
    return Pattern(
        name="pattern",
        title=f"A, {row_count:,}×{column_count:,}{suffix}",
        view=view,
        labels=("vec(Z)", "vec(X)"),
        shape=A.shape,
        rows=rows[::entry_stride],
        columns=columns[::entry_stride],
        block=(A.output_shape[0], A.input_shape[0]),
        marked_row=marked_row,
    )


def _to_cell(value: float) -> int | float:
    """Return an integral `value` as an int, so that it is displayed with all its digits."""
    return int(value) if value.is_integer() and abs(value) < 1e15 else float(value)


def _format_value(value: float) -> str:
    return ("−" if value < 0 else "") + f"{abs(value):.10g}"


def _format_factor(value: float) -> str:
    return f"({_format_value(value)})" if value < 0 else _format_value(value)


def _wrap_caption(text: str, max_lines: int) -> list[str]:
    return wrap(
        text, CAPTION_WIDTH, subsequent_indent="    ", max_lines=max_lines, placeholder=" …"
    )
