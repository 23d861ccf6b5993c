"""Aliases of the array types that the algorithms exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Indices = NDArray[np.uint32]  # unsigned, so that Numba emits no check for negative indices
Records = NDArray[Any]  # an array with a structured dtype
Singles = NDArray[np.float32]
