"""Convolution as a matrix product."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import algos.convolution
from algos.convolution import ConvolutionMatrix, convolve
from tui.kinds import Boolean, Integer, Text
from tui.parameters import parameter
from tui.question import Context, Question
from tui.questions.convolution import checks, views
from tui.questions.convolution.operands import KERNELS, make_operands
from tui.results import Result


@dataclass(frozen=True)
class Parameters:
    input: str = parameter(
        "5x4",
        Text("MATRIX", ("4x4", "5x4", "5x7", "8x8", "28x28", "512x512")),
        "X: a size such as 5x7 for random digits, or rows such as '1,2,3;4,5,6'.",
        short="-X",
    )
    kernel: str = parameter(
        "3x3",
        Text("MATRIX", ("2x2", "3x3", *KERNELS)),
        f"K: a size, rows, or one of {', '.join(KERNELS)}.",
        short="-K",
    )
    flip: bool = parameter(False, Boolean(), "Turn K half round first, as signal processing does.")
    seed: int = parameter(0, Integer(), "Seed of the random entries.")


def run(parameters: Parameters, context: Context) -> Iterator[Result]:
    X, K = make_operands(parameters.input, parameters.kernel, parameters.seed)
    Z = convolve(X, K, flip=parameters.flip)
    A = ConvolutionMatrix(np.flip(K) if parameters.flip else K, X.shape)
    example = views.ConvolutionExample(X, A, Z, parameters.flip)

    yield from views.build_overview(example)
    yield views.build_steps(example)
    yield from views.build_vec_tables(example)
    yield from views.build_findings(example)
    yield checks.check_direct_sum(X, A.K, Z)
    yield checks.check_polynomial_product(X, K)
    yield checks.check_matrix_product(A, X, Z)
    yield checks.check_impulse_responses(A)
    yield checks.check_block_toeplitz(A)


QUESTION = Question(Parameters, run, (algos.convolution,))
