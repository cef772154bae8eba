"""Dot and matrix products for numba code, at sizes too small to repay a call to BLAS."""

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.compiled import jit_helper_fastmath


@jit_helper_fastmath
def dot(first: Floats, second: Floats) -> np.floating:
    """The dot product over the length of `first`, in its precision."""
    total = first.dtype.type(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@jit_helper_fastmath
def combine_rows(matrix: Floats, x: Floats, out: Floats) -> None:
    """Set `out` to x @ matrix. Each pass adds four rows, and skips those where x is 0."""
    for col in range(len(out)):
        out[col] = 0
    i = _next_nonzero(x, 0)
    while i < len(x):
        j = _next_nonzero(x, i + 1)
        k = _next_nonzero(x, j + 1)
        n = _next_nonzero(x, k + 1)
        (a, row_a), (b, row_b) = _entry_and_row(matrix, x, i), _entry_and_row(matrix, x, j)
        (c, row_c), (d, row_d) = _entry_and_row(matrix, x, k), _entry_and_row(matrix, x, n)
        for col in range(len(out)):
            out[col] += a * row_a[col] + b * row_b[col] + c * row_c[col] + d * row_d[col]
        i = _next_nonzero(x, n + 1)


@jit_helper_fastmath
def _next_nonzero(x: Floats, i: int) -> int:
    while i < len(x) and x[i] == 0:
        i += 1
    return i


@jit_helper_fastmath
def _entry_and_row(matrix: Floats, x: Floats, i: int) -> tuple[np.floating, Floats]:
    return (x[i], matrix[i]) if i < len(x) else (x.dtype.type(0), matrix[0])
