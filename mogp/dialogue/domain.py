"""A dialogue domain as plain data: slots, their values and a table of entities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

NAME = "name"
DONTCARE = "dontcare"
MISSING = "not available"

MAX_SLOTS = 64  # columns, with the name
MAX_ENTITIES = 100_000


@dataclass(frozen=True)
class Domain:
    """What a user can look for. Slot names and values are trimmed and in lower case.

    `slots` are all that a user may ask about, and the columns of `rows`. `values` lists the values
    of each slot that a user may state: `name`, every constraint and perhaps others. A cell of such
    a slot is a listed value or `MISSING`. Rows are in the order in which the system offers them.
    """

    name: str
    source: Literal["synthetic", "file"]
    entity: str  # one word, such as "restaurant"
    slots: tuple[str, ...]
    constraints: tuple[str, ...]
    values: Mapping[str, tuple[str, ...]]
    rows: tuple[tuple[str, ...], ...]
