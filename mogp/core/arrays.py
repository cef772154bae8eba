"""Array aliases for annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Masks: TypeAlias = NDArray[np.int8]  # 1 where an action is allowed, as in Gymnasium
Actions: TypeAlias = np.ndarray  # (rows,) indices into a finite list, or (rows, columns) floats
Keys: TypeAlias = NDArray[np.uint64]  # see `mogp.core.streams`
