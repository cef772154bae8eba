"""Convert the numbers that environments return to NumPy."""

from typing import Any

import numpy as np

UNBOUNDED = 1e9  # environments write "no bound" as the largest number of a type


def as_array(value: Any) -> np.ndarray:
    """Convert to an array. Tensors may need gradients or lie on another device."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, list | tuple):
        return np.array([part.tolist() if hasattr(part, "tolist") else part for part in value])
    return np.asarray(value.tolist() if hasattr(value, "tolist") else value)
