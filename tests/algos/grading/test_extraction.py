import numpy as np
import pytest

from algos.grading.extraction import Unit, create_locator, parse_observation


@pytest.mark.parametrize(
    ("format_output", "unit"),
    [
        (lambda e: f"Boston50 B=5 mean={e:.2f} std=0.5", Unit.FRACTION),
        (lambda e: f"\x1b[1m{e:.0%}\x1b[0m+/-50%", Unit.PERCENTAGE),
        (lambda e: repr({"test": np.float64(e)}), Unit.FRACTION),
        (lambda e: f"{1 - e:.3e}", Unit.ACCURACY),
        (lambda e: "round 0.5\n" * int(100 * e) + f"mean\n{e}", Unit.FRACTION),
        (lambda e: f"1 nan {e - 0.02:.3f}\n2 nan {e + 0.02:.3f}", Unit.FRACTION),
    ],
)
def test_locator_reads_the_mean_from_unknown_formats(format_output, unit):
    errors = [0.05, 0.09, 0.07]
    observations = [parse_observation(format_output(error), []) for error in errors]
    locator = create_locator(observations, errors, 0, 2, unit)
    rows = locator.read(parse_observation(format_output(0.31), []))
    assert rows[:, 0] == pytest.approx(0.31)
    assert locator.read(parse_observation("nothing", [])) is None


def test_locator_rejects_numbers_that_change_position():
    observations = [parse_observation(text, []) for text in ("0.05 0.8", "0.8 0.09")]
    assert create_locator(observations, [0.05, 0.09], 0, 2, Unit.FRACTION) is None
