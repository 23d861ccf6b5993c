import numpy as np
import pytest

from algos.comparison.inspection import create_inspector, find_leaking_columns
from tests.support.comparisons import make_mixed_columns, run_comparison, write_columns


@pytest.fixture
def columns():
    return make_mixed_columns(1000, labels=())


def test_importance_is_measured_on_held_out_rows(tmp_path, columns):
    comparison, _ = run_comparison(write_columns(tmp_path / "t.csv", **columns), ["forest"])
    (size, color, noise), deviations = create_inspector(comparison, 0).compute_importances()
    # On its training rows, a fully grown forest depends on the noise too.
    assert size > color > 0.3 and abs(noise) < 0.1 and (deviations > 0).all()


def test_dependence_and_learning_curve_recover_known_values(tmp_path, columns):
    path = write_columns(tmp_path / "t.csv", **columns)
    comparison, _ = run_comparison(path, ["baseline", "gradient-boosting"])
    inspector = create_inspector(comparison, 1)
    sizes, means = inspector.compute_dependence(0, is_categorical=False)
    assert np.polyfit(sizes, means[:, 0], 1)[0] == pytest.approx(2, abs=0.15)
    blue, green, red = inspector.compute_dependence(1, is_categorical=True)[1][:, 0]
    assert [green - blue, red - blue] == pytest.approx([0, 2], abs=0.3)
    curve = inspector.compute_learning_curve(1)
    assert curve.test_losses[[0, -1]] == pytest.approx(comparison.scores[:, :, 0].mean(axis=1))
    assert curve.train_losses[-1] < curve.test_losses[-1]


@pytest.mark.parametrize("kind", ["label", "number", "missing", "regression", "strong", "rare"])
def test_leak_is_found_only_in_an_almost_perfect_column(tmp_path, kind):
    rng = np.random.default_rng(0)
    y, noise = (rng.random(500) < (0.01 if kind == "rare" else 0.3)).astype(int), rng.random(500)
    y = rng.normal(size=500) if kind == "regression" else y
    suspect = {
        "label": np.where((y == 1) ^ (noise < 0.005), "paid", "open"),
        "number": y + noise,
        "missing": np.where(y, "", noise.astype(str)),
        "regression": np.exp(y),
        "strong": y + 0.3 * rng.normal(size=500),
        "rare": noise,
    }[kind]
    path = write_columns(tmp_path / "t.csv", other=rng.random(500), suspect=suspect, y=y)
    leaks = find_leaking_columns(run_comparison(path, ["baseline"])[0])
    assert [leak.column_index for leak in leaks] == ([] if kind in ("strong", "rare") else [1])
