"""A dialogue domain as plain data: slots, their values and a table of entities."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mogp.core.digests import short_digest
from mogp.core.errors import InputError

NAME = "name"
DONTCARE = "dontcare"
MISSING = "not available"

MAX_SLOTS = 64  # columns, with the name
MAX_ENTITIES = 100_000
MAX_VALUES = 100_000  # the most values that one slot may list
MAX_VALUE_LENGTH = 200  # characters; the error channel takes edit distances between values


class RowError(InputError):
    """A fault in one entity. A reader can turn `row`, its index, into a place in the file."""

    row = 0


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

    def __post_init__(self) -> None:
        self._check_slots()
        self._check_shape()
        for slot in self.values:
            self._check_cells(slot)
            self._check_values(slot)

    def __repr__(self) -> str:
        return f"<Domain {self.name!r} ({self.source}): {len(self.rows)} entities>"

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the content, whatever the domain is called and wherever it came from."""
        content = [self.slots, self.constraints, sorted(self.values.items()), self.rows]
        return short_digest(json.dumps(content), length=16)

    def column(self, slot: str) -> list[str]:
        """Each entity's cell for a slot."""
        position = self.slots.index(slot)
        return [row[position] for row in self.rows]

    def _check_slots(self) -> None:
        if len(self.slots) > MAX_SLOTS:
            raise InputError(f"there are {len(self.slots)} slots; the limit is {MAX_SLOTS}")
        for names in (self.slots, self.constraints):
            if len(set(names)) < len(names) or not all(names):
                raise InputError(f"slots need distinct names, not {list(names)}")
        if "type" in self.slots:
            raise InputError("no slot may be called 'type': acts use that for the kind of entity")
        if not self.constraints:
            raise InputError("a domain needs at least one constraint")
        if NAME in self.constraints:
            raise InputError("the name cannot be a constraint: it is what users are looking for")
        for slot in (NAME, *self.constraints, *self.values):
            if slot not in self.slots:
                raise InputError(f"{slot!r} is not among the slots {list(self.slots)}")
            if slot not in self.values:
                raise InputError(f"{slot!r} has no list of values")

    def _check_shape(self) -> None:
        if not self.rows:
            raise InputError("there are no entities")
        if len(self.rows) > MAX_ENTITIES:
            raise InputError(f"there are more entities than the limit of {MAX_ENTITIES:,}")
        if any(len(row) != len(self.slots) for row in self.rows):
            raise InputError("each entity needs one cell for each slot")

    def _check_cells(self, slot: str) -> None:
        column = self.column(slot)
        listed = set(self.values[slot])
        for cell in dict.fromkeys(column):
            if cell == MISSING:
                fault = "this entity has no name" if slot == NAME else None
            elif cell not in listed:
                fault = f"{cell!r:.60} is not in the list of values for {slot!r}"
            else:
                fault = _unusable(slot, cell)
            if fault:
                error = RowError(fault)
                error.row = column.index(cell)
                raise error

    def _check_values(self, slot: str) -> None:
        values = self.values[slot]
        if not values:
            raise InputError(f"{slot!r} is empty for every entity, so users cannot search by it")
        if len(values) > MAX_VALUES:
            raise InputError(f"{slot!r} lists more values than the limit of {MAX_VALUES:,}")
        if len(set(values)) < len(values):
            raise InputError(f"{slot!r} lists a value twice")
        for value in values:
            if fault := _unusable(slot, value):
                raise InputError(fault)


def _unusable(slot: str, value: str) -> str | None:
    """Why a user could not state this value, if there is a reason."""
    if value == DONTCARE:
        return f"{slot!r} cannot be {value!r}, which in an act means that any value will do"
    if (slot, value) == (NAME, "none"):
        return "no entity may be called 'none', which in an act means that nothing matches"
    if value in ("", MISSING):
        return f"{slot!r} lists {value!r}, which stands for an empty cell"
    if len(value) > MAX_VALUE_LENGTH:
        return f"a value of {slot!r} is over the limit of {MAX_VALUE_LENGTH} characters"
    return None
