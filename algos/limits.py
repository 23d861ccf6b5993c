"""Limits on input. This module imports nothing, so that `--help` can use it without NumPy."""

MAX_CELLS = 100_000_000
MAX_CLASSES = 100
MAX_DEPTH = 12
MAX_TREES = 10_000
MAX_QUERIES = 1_000_000
MAX_FORMULA_LENGTH = 500
MAX_SEED = 2**32 - 1
# The sum over a table of the squares of larger values overflows float64.
MAX_MAGNITUDE = 1e150
