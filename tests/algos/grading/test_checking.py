"""A quick sample of tests/benchmarks/grading.py, and code that fits no known variant."""

import pytest

from algos.grading.variants import ADVICE
from tests.support.submissions import write_submission


def edit_file(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    ("program", "function", "conventions"),
    [
        ("vectorized", "myABoost", ("strict-threshold", "no-header", "percentages")),
        ("loops", "myABoost", ("percentile-floor-rank",)),
        ("returned", "myABoost", ("percentile-lower", "no-header", "whitespace-delimited")),
        ("package", "myABoost", ("strict-threshold", "accuracy")),
        ("frames", "myABoost", ("percentile-midpoint",)),
        ("vectorized", "myRForest", ("no-header", "percentages")),
    ],
)
def test_correct_program_is_correct(check_path, tmp_path, program, function, conventions):
    result = check_path(write_submission(program, tmp_path), function)
    assert (result.verdict, result.conventions) == ("correct", conventions), result.evidence


@pytest.mark.parametrize(
    ("function", "mistakes"),
    [
        ("myABoost", {"gini", "unweighted-vote", "rows-never-tested"}),
        ("myABoost", {"global-thresholds", "test-rows-in-training"}),
        ("myABoost", {"unweighted-leaves", "unweighted-gain"}),
        ("myABoost", {"weight-update", "wrong-depth"}),
        ("myRForest", {"no-bootstrap", "features-per-tree"}),
    ],
)
def test_planted_mistakes_are_named_with_advice(check_path, tmp_path, function, mistakes):
    result = check_path(write_submission("vectorized", tmp_path, mistakes), function)
    assert (result.verdict, set(result.mistakes)) == ("mistake", mistakes), result.evidence
    for name, paragraph in zip(result.mistakes, result.evidence, strict=False):
        assert paragraph.startswith(f"{name}: {ADVICE[name]} On ")


def test_unknown_variant_is_unexplained_with_its_first_round(check_path, tmp_path):
    path = write_submission("vectorized", tmp_path) / "solution.py"
    edit_file(path, "np.exp(alpha * (h != y))", "np.exp(alpha * (h > y))")
    result = check_path(path)
    assert (result.verdict, result.mistakes) == ("unexplained", ())
    row_count = len(result.counterexample.splitlines())
    assert result.evidence[0].startswith(f"On {row_count} rows with B = 2 and k = {row_count}")


def test_wrong_cut_of_boston75_is_unexplained(check_path, tmp_path):
    path = write_submission("vectorized", tmp_path) / "solution.py"
    edit_file(path, "0.75", "0.25")
    assert check_path(path).verdict == "unexplained"


def test_estimator_evidence_names_the_first_different_round(check_path, tmp_path):
    result = check_path(write_submission("frames", tmp_path, ["unweighted-gain"]), "AdaBoost")
    assert result.mistakes == ("unweighted-gain",)
    # The second tree differs, but it cannot outvote the first, which has the larger α.
    assert result.evidence[-1].startswith("Round 3 is the first")
