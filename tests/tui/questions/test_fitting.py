import numpy as np
import pytest

from tests.support.question_runs import create_run, write_table
from tui.questions.shared.fitting import MAX_REDRAWS_PER_EXPERIMENT, select_displayed_rounds


@pytest.mark.parametrize(
    ("name", "overrides", "figure_name"),
    [
        ("adaboost", {"rounds": (1,)}, "curves50"),
        ("forest", {"features": (1,), "trees": 1}, "curves50"),
        ("combine", {"rounds": 1}, "rmse_by_round"),
        ("logistic", {"rounds": 1}, "error_by_round"),
    ],
)
def test_redraw_count_is_bounded_with_one_fold_per_row(name, overrides, figure_name, tmp_path):
    path = write_table(tmp_path, np.random.default_rng(0).normal(size=(150, 2)).tolist())
    results = create_run(name, path, folds=150, **overrides).run()
    figures = [result for result in results if result.name == figure_name]
    assert 10 < len(figures) <= 2 * MAX_REDRAWS_PER_EXPERIMENT + 1  # one for each step rule
    for figure in figures:  # unfinished folds are NaN, and must be excluded
        assert all(np.isfinite(getattr(layer, "y", 0)).all() for layer in figure.layers)


@pytest.mark.parametrize(
    ("round_count", "expected"),
    [(1, [1]), (3, [1, 2, 3]), (25, [3, 5, 8, 10, 13, 15, 18, 20, 23, 25])],
)
def test_displayed_rounds_are_evenly_spaced_and_include_the_last(round_count, expected):
    assert select_displayed_rounds(round_count) == expected
