"""Read weights in the user's own units, as in `--start speed=1,effort=0.01`, and their ranges."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from mogp.core.errors import InputError
from mogp.core.tables import column_key
from mogp.core.text import comma_list

NamedWeights: TypeAlias = str | Sequence[str] | Mapping[str, float]
Ranges: TypeAlias = str | Sequence[str] | Mapping[str, Sequence[float]] | None
_SMALLEST, _LARGEST = 1e-30, 1e30


def named_pairs(
    given: str | Sequence[str] | Mapping[str, Any], example: str
) -> list[tuple[str, Any]]:
    """The names and values of a mapping, or of text such as `example`. No name may repeat."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, Iterable) and all(isinstance(text, str) for text in given):
        entries = [entry.partition("=") for entry in comma_list(given, split_items=True)]
        pairs = [(name.strip() if equals else "", value) for name, equals, value in entries]
    else:
        pairs = [("", None)]
    if not all(isinstance(name, str) and column_key(name) for name, _ in pairs):
        raise InputError(f"cannot read {given!r}: write it as {example}, with decimal points")
    keys = [column_key(name) for name, _ in pairs]
    if repeated := [name for name, _ in pairs if keys.count(column_key(name)) > 1]:
        raise InputError(f"{repeated[0]} is given twice")
    return pairs


def find_term(name: str, terms: Iterable[str]) -> str:
    """The reward term that `name` means, whatever its letter case and separators."""
    for term in terms:
        if column_key(term) == column_key(name):
            return term
    raise InputError(f"there is no term {name!r}; the terms are {', '.join(terms)}")


def weight_number(value: Any, what: str) -> float:
    """Parse one weight: 0, or a number of either sign whose size has a safe logarithm."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if number and not _SMALLEST <= abs(number) <= _LARGEST:
        raise InputError(f"{what} must be a number of a size from 1e-30 to 1e30, not {value!r}")
    return number


def weight_range(term: str, given: Any, start: float) -> tuple[float, float]:
    """Parse "low:high" or a pair, which must hold `start`. The end nearer 0 comes first."""
    ends = given.split(":") if isinstance(given, str) else np.ravel(given).tolist()
    if len(ends) != 2:
        raise InputError(f"the range of {term} needs two ends, as in --range {term}=0.001:0.1")
    near, far = sorted((weight_number(end, f"an end of {term}'s range") for end in ends), key=abs)
    if not (start and 0 < near / start <= 1 <= far / start):
        raise InputError(
            f"the range of {term}, {near:g} to {far:g}, must hold its start, {start:g}, and not 0"
        )
    return near, far
