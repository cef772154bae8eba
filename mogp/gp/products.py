"""Products for compiled loops, at sizes where a call to BLAS costs more than the work."""

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.compiled import inner_algebra


@inner_algebra
def dot(first: Floats, second: Floats) -> np.floating:
    """The dot product over the length of `first`, in its precision."""
    total = first.dtype.type(0)
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@inner_algebra
def combine_rows(matrix: Floats, x: Floats, out: Floats) -> None:
    """Set `out` to x'M. Taking four non-zero entries of x a pass saves loads and stores."""
    for at in range(len(out)):
        out[at] = 0
    i = _next_entry(x, 0)
    while i < len(x):
        j = _next_entry(x, i + 1)
        k = _next_entry(x, j + 1)
        n = _next_entry(x, k + 1)
        (a, row_a), (b, row_b) = _term(matrix, x, i), _term(matrix, x, j)
        (c, row_c), (d, row_d) = _term(matrix, x, k), _term(matrix, x, n)
        for at in range(len(out)):
            out[at] += a * row_a[at] + b * row_b[at] + c * row_c[at] + d * row_d[at]
        i = _next_entry(x, n + 1)


@inner_algebra
def _next_entry(x: Floats, at: int) -> int:
    while at < len(x) and x[at] == 0:
        at += 1
    return at


@inner_algebra
def _term(matrix: Floats, x: Floats, at: int) -> tuple[np.floating, Floats]:
    return (x[at], matrix[at]) if at < len(x) else (x.dtype.type(0), matrix[0])
