"""A domain coded as integers, and the search for entities that match some constraints."""

from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from mogp.core.arrays import Ints
from mogp.core.compiled import jit_helper
from mogp.dialogue import acts, domain
from mogp.dialogue.acts import DONTCARE, INFORM, NO_VALUE, CodedAct
from mogp.dialogue.structs import Struct, new

# Slots are numbered: constraints (alphabetically), the name, other informable slots, the rest.


class Schema(Struct):
    """The numbers of slots of each kind, and the sizes of their value lists."""

    constraints: int
    name: int  # the name's slot
    informable: int
    slots: int
    listed: Annotated[Ints, domain.MAX_SLOTS]  # how many values each slot lists
    first_value: Annotated[Ints, domain.MAX_SLOTS]  # where its values begin in `Database.starts`
    no_yes: Annotated[Ints, domain.MAX_SLOTS, 2]  # the values "0" and "1" of a yes/no slot


MANY = 5  # counting stops here, as no rule distinguishes larger numbers of matches


class Database(NamedTuple):
    """The entities, with an inverted index: the rows that hold each listed value, in order."""

    schema: Schema
    cells: Ints  # (rows, slots)
    postings: Ints
    starts: Ints  # where each value's rows begin in `postings`; the last span has all rows


class CodedDomain:
    """A domain, the numbering of its slots and values, and its `Database`."""

    def __init__(self, source: domain.Domain) -> None:
        self.domain = source
        self.constraints = tuple(sorted(source.constraints))
        searchable = (*self.constraints, domain.NAME)
        self.informable = (*searchable, *sorted(set(source.values) - set(searchable)))
        self.slots = (*self.informable, *(s for s in source.slots if s not in self.informable))
        by_slot = dict(zip(source.slots, zip(*source.rows, strict=True), strict=True))
        self._columns = [by_slot[slot] for slot in self.slots]
        self.values = [
            source.values.get(slot) or tuple(dict.fromkeys(column))
            for slot, column in zip(self.slots, self._columns, strict=True)
        ]
        self.codes = [{value: code for code, value in enumerate(values)} for values in self.values]

    @cached_property
    def database(self) -> Database:
        cells = np.column_stack(
            [
                [acts.MISSING if cell == domain.MISSING else codes[cell] for cell in column]
                for codes, column in zip(self.codes, self._columns, strict=True)
            ]
        )
        schema = self._schema()
        index, counts = [], []
        for slot, column in enumerate(cells.T[: schema.informable]):
            rows = np.flatnonzero(column >= 0)
            index.append(rows[column[rows].argsort(kind="stable")])
            counts.append(np.bincount(column[rows], minlength=schema.listed[slot]))
        starts = np.cumsum(np.concatenate([[0], *counts, [len(cells)]]))
        return Database(schema, cells, np.concatenate([*index, np.arange(len(cells))]), starts)

    def _schema(self) -> Schema:
        schema = new(Schema)
        schema.constraints = schema.name = len(self.constraints)
        schema.informable = len(self.informable)
        schema.slots = len(self.slots)
        schema.no_yes[:] = NO_VALUE
        for slot, codes in enumerate(self.codes[: len(self.informable)]):
            schema.first_value[slot] = schema.listed.sum()
            schema.listed[slot] = len(codes)
            if codes.keys() == {"0", "1"}:
                schema.no_yes[slot] = codes["0"], codes["1"]
        return schema


@jit_helper
def is_constraint(schema: Schema, slot: int) -> bool:
    return 0 <= slot < schema.constraints


@jit_helper
def is_informable(schema: Schema, slot: int) -> bool:
    return 0 <= slot < schema.informable


@jit_helper
def is_offer(schema: Schema, act: CodedAct) -> bool:
    return act.kind == INFORM and acts.value_of(act, schema.name) >= 0


@jit_helper
def rows_with(database: Database, slot: int, value: int) -> tuple[int, int]:
    """The span of `database.postings` that lists the rows with this value."""
    entry = database.schema.first_value[slot] + value
    return database.starts[entry], database.starts[entry + 1]


@jit_helper
def candidates(database: Database, constraints: CodedAct, count: int) -> tuple[int, int]:
    """The shortest span of `postings` that holds every match of the first `count` constraints."""
    first, stop = database.starts[-2], database.starts[-1]
    for at in range(count):
        constraint = constraints.items[at]
        if constraint.value >= 0:
            own_first, own_stop = rows_with(database, constraint.slot, constraint.value)
            if own_stop - own_first < stop - first:
                first, stop = own_first, own_stop
    return first, stop


@jit_helper
def matches(cells: Ints, row: int, constraints: CodedAct, count: int) -> bool:
    """Whether a row meets the first `count` constraints."""
    for at in range(count):
        constraint = constraints.items[at]
        if constraint.value != DONTCARE and cells[row, constraint.slot] != constraint.value:
            return False
    return True


@jit_helper
def named_match(database: Database, name: int, constraints: CodedAct) -> int:
    """The first matching row of this name, or -1. Names can repeat."""
    if name >= 0:
        first, stop = rows_with(database, database.schema.name, name)
        for at in range(first, stop):
            if matches(database.cells, database.postings[at], constraints, constraints.count):
                return database.postings[at]
    return -1


@jit_helper
def named_row(database: Database, name: int) -> int:
    """The first row of this name, or -1."""
    if name < 0:
        return -1
    first, stop = rows_with(database, database.schema.name, name)
    return database.postings[first] if stop > first else -1


@jit_helper
def count_matches(database: Database, constraints: CodedAct, count: int) -> tuple[int, bool]:
    """Count the rows that meet the first `count` constraints, up to `MANY`.

    Also return whether they are discriminable: whether asking for another slot could split them.
    """
    first, stop = candidates(database, constraints, count)
    found, first_row, discriminable = 0, 0, False
    for at in range(first, stop):
        row = database.postings[at]
        if matches(database.cells, row, constraints, count):
            if found == 0:
                first_row = row
            elif not discriminable:
                discriminable = _differ(database, first_row, row, constraints, count)
            found += 1
            if found >= MANY and discriminable:
                break
    return min(found, MANY), discriminable


@jit_helper
def discriminating_slots(database: Database, constraints: CodedAct) -> int:
    """A bit for each constraint on which the first few matches differ."""
    first, stop = candidates(database, constraints, constraints.count)
    found, first_row, bits = 0, 0, 0
    for at in range(first, stop):
        row = database.postings[at]
        if matches(database.cells, row, constraints, constraints.count):
            first_row = first_row if found else row
            for slot in range(database.schema.constraints):
                if database.cells[row, slot] != database.cells[first_row, slot]:
                    bits |= 1 << slot
            found += 1
            if found == 2 * MANY:
                break
    return bits


@jit_helper
def _differ(database: Database, row: int, other: int, constraints: CodedAct, count: int) -> bool:
    """Whether two matches differ on a constraint that the user has not said dontcare to."""
    for slot in range(database.schema.constraints):
        differs = database.cells[row, slot] != database.cells[other, slot]
        if differs and not 0 <= acts.find(constraints, slot) < count:
            return True
    return False
