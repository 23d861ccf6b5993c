import re

import numpy as np
import pytest

from algos.convolution import ConvolutionMatrix, convolve
from algos.errors import InputError
from tests.support.question_runs import (
    get_captions,
    get_failed_check_names,
    get_findings,
    run_question,
)
from tui.questions import BY_NAME, convolution
from tui.results import Pattern, Steps, Table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

OPERANDS = {"input": "1,2,3;4,5,6;7,8,9", "kernel": "1,0;0,-2"}


@pytest.mark.parametrize(
    ("flip", "Z"), [(False, [(0, -9, -10), (1, -12, -13)]), (True, [(0, 3, 2), (1, 0, -1)])]
)
def test_run_convolves_explicit_matrices(flip, Z):
    run = run_question("convolution", flip=flip, **OPERANDS)
    assert run.results[Table, "z"].rows == Z
    assert not get_failed_check_names(run)


def test_step_marks_the_window_the_cell_and_the_row_of_A():
    step = run_question("convolution", **OPERANDS).get_results(Steps)[0].step(1)
    assert step.caption.splitlines() == [
        "Z[1,0] = −12 = 1·4 + 0·7 + 0·5 − 2·8",
        "Row 1 + 0·2 = 1 of A has vec(K) in columns 1 2 4 5",
    ]
    X, _, Z, pattern = step.displays
    assert {X.rows[row][column] for row, column in X.marked} == {4, 5, 7, 8}
    assert [Z.rows[row][column] for row, column in Z.marked] == [-12]
    assert pattern.columns[pattern.rows == pattern.marked_row].tolist() == [1, 2, 4, 5]


@pytest.mark.parametrize(
    ("X", "K"),
    [
        ("5x4", "3x3"),
        ("1x1", "[2]"),
        ("1x9", "1x3"),
        ("14×14", "13x13"),
        ("4x4", "Sobel"),
        ("[[1, 2], [3, 4]]", "0 0; 0 0"),
        ("1e150,1e-300;0.1,-1e150", "1e150,-0.3"),
    ],
)
def test_checks_pass_and_captions_fit_for_edge_cases(X, K):
    run = run_question("convolution", input=X, kernel=K)
    assert not get_failed_check_names(run)
    assert len(get_captions(run)) == run.get_results(Pattern)[0].shape[0]


def test_size_finding_says_dense_only_if_the_kernel_covers_the_input():
    assert "dense" in get_findings(run_question("convolution", input="3x3"))["size"]
    assert (
        "99.5%" in get_findings(run_question("convolution", input="1x200", kernel="1x199"))["size"]
    )


def test_large_input_is_truncated_in_views_and_complete_in_vec_tables():
    run = run_question("convolution", input="512x512", kernel="identity")
    X, Z = (run.results[Table, name].rows for name in ("vec_x", "vec_z"))
    assert not get_failed_check_names(run)
    assert (len(X), len(Z)) == (512**2, 510**2)
    assert Z[-1] == (509, 509, X[510 + 510 * 512][2])
    window, _, _, pattern = run.get_results(Steps)[0].step(510**2 - 1).displays
    assert len(window.marked) == np.sum(pattern.rows == pattern.marked_row) == 9


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        ("kernel", "6x2", "must not exceed input shape 5×4"),
        ("kernel", "sobl", "one of box"),
        ("kernel", "3", "write 3x3"),
        ("input", "1,2;3", "rows differ in length"),
        ("input", "1,nan", "not a number"),
        ("input", "0x3", "outside the limits"),
        ("input", "99999x99999", "limit of 100,000,000"),
    ],
)
def test_run_rejects_invalid_operands(field, text, message):
    with pytest.raises(InputError, match=message) as raised:
        run_question("convolution", **{field: text})
    assert raised.value.parameter == field


def test_notes_code_matches_convolve():
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", BY_NAME["convolution"].read_notes(), re.S)[1], namespace)
    X, K = np.arange(20.0).reshape(5, 4) ** 2, np.arange(6.0).reshape(3, 2)
    assert np.array_equal(namespace["convolve"](X, K), convolve(X, K))


def test_checks_detect_a_transposed_kernel(monkeypatch):
    monkeypatch.setattr(convolution, "convolve", lambda X, K, flip: convolve(X, K.T))
    assert get_failed_check_names(run_question("convolution")) == {"loops", "product"}


def test_checks_detect_an_ignored_flip(monkeypatch):
    monkeypatch.setattr(convolution.checks, "convolve", lambda X, K, flip=False: convolve(X, K))
    assert get_failed_check_names(run_question("convolution")) == {"flipping"}


def test_checks_detect_permuted_entries(monkeypatch):
    get_entries = ConvolutionMatrix.get_entries

    def get_reversed_entries(self, rows=None):
        row, column, value = get_entries(self, rows)
        return row, column, value[::-1]

    monkeypatch.setattr(ConvolutionMatrix, "get_entries", get_reversed_entries)
    assert get_failed_check_names(run_question("convolution")) == {"product", "entries", "blocks"}
