"""The Doppler function, whose frequency increases towards x = 0, and a noisy sample of it."""

import numpy as np

from algos.arrays import Floats

SAMPLE_SIZE = 160
NOISE_STD = 0.2


def compute_phase(x: Floats) -> Floats:
    return 2.1 * np.pi / (x + 0.05)


def compute_doppler(x: Floats) -> Floats:
    values: Floats = np.sqrt(x * (1 - x)) * np.sin(compute_phase(x))
    return values


def doppler_sample() -> tuple[Floats, Floats]:
    """Return the course sheet's x and y, which it draws from NumPy's legacy generator."""
    rng = np.random.RandomState(123)
    x = rng.uniform(size=SAMPLE_SIZE)
    return x, compute_doppler(x) + NOISE_STD * rng.standard_normal(SAMPLE_SIZE)
