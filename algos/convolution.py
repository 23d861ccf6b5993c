"""Two-dimensional convolution with stride 1 and no padding, directly and as a matrix product.

The input X is n×m, the kernel K is p×q, and the output Z is (n − p + 1)×(m − q + 1).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from algos.arrays import Floats, Ints
from algos.errors import InputError
from algos.limits import MAX_CELLS
from algos.runtime.cancellation import raise_if_cancelled
from algos.validation import validate_array, validate_choice, validate_counts

type MatrixShape = tuple[int, int]

# Bounds the memory of a matrix-vector product, which generates A's entries in batches.
ENTRIES_PER_BATCH = 250_000


def compute_output_shape(input_shape: MatrixShape, kernel_shape: MatrixShape) -> MatrixShape:
    """Return the shape of Z. Reject a kernel larger than the input, and sizes above MAX_CELLS."""
    (n, m), (p, q) = input_shape, kernel_shape
    if p > n or q > m:
        raise InputError(
            f"kernel shape {p}×{q} must not exceed input shape {n}×{m} in either dimension",
            "kernel",
        )
    output_size = (n - p + 1) * (m - q + 1)
    cell_count = n * m + output_size + output_size * p * q
    if cell_count > MAX_CELLS:
        raise InputError(
            f"input shape {n}×{m} and kernel shape {p}×{q} need {cell_count:,} cells for X, Z and "
            f"the entries of A, above the limit of {MAX_CELLS:,}",
            "input",
        )
    return n - p + 1, m - q + 1


def convolve(X: ArrayLike, K: ArrayLike, *, flip: bool = False) -> Floats:
    """Return Z[i, j] = Σ K[u, v]·X[i + u, j + v]. With `flip`, first rotate K by 180°."""
    X = validate_array("X", X, ndim=2, finite=False)
    K = validate_array("K", K, ndim=2, finite=False)
    if validate_choice("flip", flip, (False, True)):
        K = np.flip(K)
    p, q = K.shape
    row_count, column_count = compute_output_shape(X.shape, K.shape)
    Z = np.zeros((row_count, column_count))
    # The sum has four indices. Python loops over the shorter pair and NumPy over the longer.
    if K.size <= Z.size:
        for u, v in np.ndindex(p, q):
            raise_if_cancelled()
            Z += K[u, v] * X[u : u + row_count, v : v + column_count]
    else:
        for i, j in np.ndindex(row_count, column_count):
            raise_if_cancelled()
            Z[i, j] = np.sum(K * X[i : i + p, j : j + q])
    return Z


def vec(matrix: ArrayLike) -> Floats:
    """Return the columns of `matrix` stacked into one vector of the same dtype."""
    validate_array("matrix", matrix, ndim=2, finite=False)
    return np.ravel(matrix, order="F")


@dataclass(eq=False)
class ConvolutionMatrix:
    """The sparse matrix A with vec(Z) = A @ vec(X). Its entries are generated on demand."""

    K: Floats
    input_shape: MatrixShape

    def __post_init__(self) -> None:
        self.K = validate_array("K", self.K, ndim=2, finite=False)
        shape = validate_counts("input_shape", self.input_shape, MAX_CELLS)
        if len(shape) != 2:
            raise InputError(f"input_shape must have 2 dimensions; got {shape}", "input_shape")
        self.input_shape = shape
        self.output_shape = compute_output_shape(shape, self.K.shape)

    @property
    def shape(self) -> MatrixShape:
        (output_rows, output_columns), (n, m) = self.output_shape, self.input_shape
        return output_rows * output_columns, n * m

    def get_entries(self, rows: range | None = None) -> tuple[Ints, Ints, Floats]:
        """Return the entries of `rows` (default: all) in coordinate format: row, column, value."""
        rows = range(self.shape[0]) if rows is None else rows
        n, p = self.input_shape[0], len(self.K)
        row = np.arange(rows.start, rows.stop, rows.step)[:, None]
        j, i = np.divmod(row, n - p + 1)  # row = i + j(n − p + 1)
        v, u = np.divmod(np.arange(self.K.size), p)
        column = (i + u) + (j + v) * n
        return row.repeat(self.K.size), column.ravel(), np.tile(self.K[u, v], len(rows))

    def __matmul__(self, x: ArrayLike) -> Floats:
        row_count, column_count = self.shape
        x = validate_array("vec(X)", x, ndim=1, finite=False)
        if len(x) != column_count:
            raise InputError(f"vec(X) must have length {column_count:,}; got {len(x):,}")
        z = np.empty(row_count)
        batch_size = 1 + ENTRIES_PER_BATCH // self.K.size
        for start in range(0, row_count, batch_size):
            raise_if_cancelled()
            stop = min(start + batch_size, row_count)
            row, column, value = self.get_entries(range(start, stop))
            z[start:stop] = np.bincount(row - start, value * x[column])
        return z

    def toarray(self) -> Floats:
        """Return A as a dense array."""
        row_count, column_count = self.shape
        if row_count * column_count > MAX_CELLS:
            raise InputError(
                f"the dense A is {row_count:,}×{column_count:,}, "
                f"above the limit of {MAX_CELLS:,} cells"
            )
        A = np.zeros(self.shape)
        row, column, value = self.get_entries()
        A[row, column] = value
        return A
