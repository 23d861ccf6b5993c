"""Independent checks of the claims in the notes on convolution.

The slow reference computations use a sample of Z, or leading submatrices of X and K.
"""

import numpy as np

from algos.arrays import Floats
from algos.convolution import ConvolutionMatrix, convolve, vec
from algos.runtime.cancellation import raise_if_cancelled
from algos.text import format_count
from tui.results import Check

# Relative to max|X|·Σ|K|, an upper bound on the entries of Z.
RELATIVE_TOLERANCE = 1e-12
# The limit for the pure-Python sum, which always computes at least one cell of Z.
MAX_MULTIPLICATIONS = 100_000
# The maximum row and column count of the leading submatrices.
MAX_INPUT_SIZE = 12
MAX_KERNEL_SIZE = 8


def check_direct_sum(X: Floats, K: Floats, Z: Floats) -> Check:
    sample_size = min(Z.size, 1 + MAX_MULTIPLICATIONS // K.size)
    flat_indices = np.linspace(0, Z.size - 1, sample_size).round().astype(int)
    max_error = 0.0
    for i, j in zip(*np.unravel_index(flat_indices, Z.shape), strict=True):
        total = 0.0
        for u, v in np.ndindex(K.shape):
            raise_if_cancelled()
            total += K[u, v] * X[i + u, j + v]
        max_error = max(max_error, abs(total - Z[i, j]))
    claim = "(a) The code computes the sum of the pseudo-code"
    return _check_error("loops", claim, _describe_sample(sample_size, Z), max_error, X, K)


def check_polynomial_product(X: Floats, K: Floats) -> Check:
    X, K = _crop_operands(X, K)
    (n, m), (p, q) = X.shape, K.shape
    # X[i, j] is the coefficient of z^(i + jn). The slice removes terms that wrap between columns.
    coefficients = np.convolve(vec(X), vec(np.pad(K, ((0, n - p), (0, 0)))))
    expected = coefficients[: n * m].reshape((n, m), order="F")[p - 1 :, q - 1 :]
    max_error = abs(expected - convolve(X, K, flip=True)).max()
    claim = "(a) With K flipped, Z's entries are coefficients of a product of polynomials"
    scope = f"the coefficients for {n}×{m} of X and {p}×{q} of K"
    return _check_error("flipping", claim, scope, max_error, X, K)


def check_matrix_product(A: ConvolutionMatrix, X: Floats, Z: Floats) -> Check:
    max_error = abs(A @ vec(X) - vec(Z)).max()
    claim = "(b) A·vec(X) is vec(Z) as the direct loop gives it"
    return _check_error("product", claim, _describe_sample(Z.size, Z), max_error, X, A.K)


def check_impulse_responses(A: ConvolutionMatrix) -> Check:
    A = _crop_matrix(A)
    impulses = (e.reshape(A.input_shape, order="F") for e in np.eye(A.shape[1]))
    expected = np.column_stack([vec(convolve(X, A.K)) for X in impulses])
    claim = "(b) The index formula gives every entry of A, found by convolving unit inputs"
    return _check_entries("entries", claim, A, expected)


def check_block_toeplitz(A: ConvolutionMatrix) -> Check:
    A = _crop_matrix(A)
    (n, m), (output_rows, output_columns) = A.input_shape, A.output_shape
    expected = np.zeros(A.shape)
    for u, v in np.ndindex(A.K.shape):
        expected += A.K[u, v] * np.kron(np.eye(output_columns, m, v), np.eye(output_rows, n, u))
    claim = "(b) A is block Toeplitz with Toeplitz blocks, as built from its diagonals"
    return _check_entries("blocks", claim, A, expected)


def _check_error(name: str, claim: str, scope: str, error: float, X: Floats, K: Floats) -> Check:
    """Pass if `error` is within the rounding error of convolving `X` with `K`."""
    tolerance = RELATIVE_TOLERANCE * abs(X).max() * abs(K).sum() + np.finfo(float).tiny
    evidence = f"the largest gap over {scope} is {error:.2g}"
    return Check(name, claim, bool(error <= tolerance), evidence)


def _check_entries(name: str, claim: str, A: ConvolutionMatrix, expected: Floats) -> Check:
    """Pass if `A` equals the dense matrix `expected` exactly."""
    (n, m), (p, q) = A.input_shape, A.K.shape
    mismatch_count = np.count_nonzero(A.toarray() != expected)
    evidence = (
        f"for {n}×{m} of X and {p}×{q} of K, {mismatch_count:,} of {expected.size:,} places "
        "differ from the index formula"
    )
    return Check(name, claim, not mismatch_count, evidence)


def _describe_sample(sample_size: int, Z: Floats) -> str:
    return f"{sample_size:,} of Z's {format_count(Z.size, 'cell')}"


def _crop_operands(X: Floats, K: Floats) -> tuple[Floats, Floats]:
    return X[:MAX_INPUT_SIZE, :MAX_INPUT_SIZE], K[:MAX_KERNEL_SIZE, :MAX_KERNEL_SIZE]


def _crop_matrix(A: ConvolutionMatrix) -> ConvolutionMatrix:
    """Return the convolution matrix of the cropped operands."""
    X, K = _crop_operands(np.broadcast_to(0.0, A.input_shape), A.K)
    return ConvolutionMatrix(K, X.shape)
