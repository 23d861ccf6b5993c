import numpy as np
import pytest
from scipy.signal import convolve2d, correlate2d

from algos import convolution
from algos.convolution import ConvolutionMatrix, compute_output_shape, convolve, vec
from algos.errors import InputError


@pytest.mark.parametrize("seed", range(25))
def test_convolve_and_matrix_product_match_scipy(seed, monkeypatch):
    monkeypatch.setattr(convolution, "ENTRIES_PER_BATCH", 20)  # forces several batches
    rng = np.random.default_rng(seed)
    X = rng.normal(size=rng.integers(1, 9, 2))
    K = rng.normal(size=rng.integers(1, np.add(X.shape, 1)))
    Z, A = correlate2d(X, K, "valid"), ConvolutionMatrix(K, X.shape)
    assert convolve(X, K) == pytest.approx(Z)
    assert convolve(X, K, flip=True) == pytest.approx(convolve2d(X, K, "valid"))
    assert A @ vec(X) == pytest.approx(vec(Z))
    assert A.toarray() @ vec(X) == pytest.approx(vec(Z))


def test_convolution_matrix_matches_the_index_formula():
    n, m, K = 6, 5, np.arange(1.0, 10).reshape(3, 3)
    A = np.zeros(((n - 2) * (m - 2), n * m))
    for i, j, u, v in np.ndindex(n - 2, m - 2, 3, 3):
        A[i + j * (n - 2), (i + u) + (j + v) * n] = K[u, v]
    assert np.array_equal(ConvolutionMatrix(K, (n, m)).toarray(), A)


def test_vec_stacks_columns():
    assert vec(np.array([[1, 2], [3, 4]])).tolist() == [1, 3, 2, 4]


@pytest.mark.parametrize(
    ("shape", "kernel", "message"),
    [
        ((3, 5), (4, 2), "kernel shape 4×2 must not exceed input shape 3×5"),
        ((5, 3), (2, 4), "kernel shape 2×4 must not exceed input shape 5×3"),
        ((10**5, 10**5), (3, 3), "limit of 100,000,000"),
    ],
)
def test_output_shape_rejects_oversized_operands(shape, kernel, message):
    with pytest.raises(InputError, match=message):
        compute_output_shape(shape, kernel)


def test_large_convolution_matrix_stays_sparse():
    A = ConvolutionMatrix(np.ones((3, 3)), (512, 512))
    assert (A @ np.ones(512 * 512) == 9).all()
    with pytest.raises(InputError, match="above the limit"):
        A.toarray()


def test_convolution_accepts_nested_lists_and_propagates_nan():
    X, K = [[1, 2, np.nan]], [[1, 1]]
    np.testing.assert_array_equal(convolve(X, K), [[3, np.nan]])
    np.testing.assert_array_equal(ConvolutionMatrix(K, [1, 3]) @ vec(X), [3, np.nan])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: convolve(np.ones(4), np.eye(2)), "X must be a non-empty 2-D array"),
        (lambda: convolve(np.eye(2), "sobel"), "K must be a rectangular array"),
        (lambda: convolve(np.eye(2), np.eye(2), flip="no"), "flip must be one of"),
        (lambda: vec(3), "matrix must be a non-empty 2-D array"),
        (lambda: ConvolutionMatrix(np.eye(2), 5), "input_shape must have 2 dimensions"),
        (lambda: ConvolutionMatrix(np.eye(2), (5, 2.5)), "input_shape must be an integer"),
        (lambda: ConvolutionMatrix(np.eye(2), (3, 3)) @ np.eye(3), "must be a non-empty 1-D array"),
        (lambda: ConvolutionMatrix(np.eye(2), (3, 3)) @ np.ones(8), "must have length 9; got 8"),
    ],
)
def test_convolution_rejects_invalid_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
