"""Parsing of the input X and the kernel K from a shape, a list of entries or a kernel name."""

import re

import numpy as np

from algos.arrays import Floats
from algos.convolution import MatrixShape, compute_output_shape
from algos.errors import InputError
from algos.limits import MAX_CELLS
from tui.kinds import Integer, Number

KERNELS = {
    "box": "1,1,1;1,1,1;1,1,1",
    "gaussian": "1,2,1;2,4,2;1,2,1",
    "identity": "0,0,0;0,1,0;0,0,0",
    "laplacian": "0,1,0;1,-4,1;0,1,0",
    "sharpen": "0,-1,0;-1,5,-1;0,-1,0",
    "sobel": "-1,0,1;-2,0,2;-1,0,1",
}
RANDOM_INPUT_VALUES = np.arange(10.0)
# Excludes 0, so that every entry in the sparsity pattern of A is non-zero.
RANDOM_KERNEL_VALUES = np.array([-3.0, -2.0, -1.0, 1.0, 2.0, 3.0])
SYNTAX_HINT = "write a size such as 5x7, or rows such as 1,2,3;4,5,6"


def make_operands(input_text: str, kernel_text: str, seed: int) -> tuple[Floats, Floats]:
    """Return X and K. An operand given as a shape is filled with random entries."""
    X = _parse_operand(input_text, "input")
    K = _parse_operand(KERNELS.get(kernel_text.lower(), kernel_text), "kernel")
    compute_output_shape(_get_shape(X), _get_shape(K))  # validates the shapes before allocation
    input_rng, kernel_rng = np.random.default_rng(seed).spawn(2)
    return (
        input_rng.choice(RANDOM_INPUT_VALUES, X) if isinstance(X, tuple) else X,
        kernel_rng.choice(RANDOM_KERNEL_VALUES, K) if isinstance(K, tuple) else K,
    )


def _get_shape(operand: MatrixShape | Floats) -> MatrixShape:
    return operand if isinstance(operand, tuple) else (len(operand), operand.shape[1])


def _parse_operand(text: str, parameter: str) -> MatrixShape | Floats:
    try:
        if match := re.fullmatch(r"(-?\d+)\s*[x×]\s*(-?\d+)", text.lower()):
            dimension = Integer(1, MAX_CELLS)
            return dimension.parse(match[1]), dimension.parse(match[2])
        if text.isdecimal():
            raise InputError(f"write {text}x{text} for a size, or [{text}] for a 1×1 matrix")
        if not re.search(r"[\d,;]", text):
            names = f", or one of {', '.join(KERNELS)}" if parameter == "kernel" else ""
            raise InputError(f"{text!r} is not a matrix: {SYNTAX_HINT}{names}")
        return _parse_entries(text)
    except InputError as error:
        raise InputError(str(error), parameter) from None


def _parse_entries(text: str) -> Floats:
    """Parse rows delimited by semicolons, newlines or brackets, and entries by commas or spaces."""
    lines = re.split(r";|\n|\]\s*,?\s*\[", text.strip("[]; \n"))
    rows = [re.split(r"\s*,\s*|\s+", line.strip()) for line in lines]
    for row_number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"the rows differ in length: row 1 has {len(rows[0])} and row {row_number} has "
                f"{len(row)} entries"
            )
    try:
        return np.array([[Number().parse(cell) for cell in row] for row in rows])
    except InputError as error:
        raise InputError(f"{error}: {SYNTAX_HINT}") from None
