"""Count a domain's values, and warn of data that will make dialogues go badly."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from mogp.core.records import Record
from mogp.dialogue.domain import MISSING, NAME, Domain

_EXAMPLES = 3
_FEW_ENTITIES = 5  # below this, that values differ says nothing
_PLACEHOLDERS = ("-", "--", "?", "na", "nan", "null", "unknown")
_SPELLING_DIFFERENCES = re.compile(r"(?<=\w)[ _-](?=\w)|\.0*$")  # sea-food, seafood; 4.0, 4
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0"}


class ConstraintSummary(Record):
    """One column that users search by."""

    name: str
    listed: int  # values that a user may state
    used: int  # values that some entity has
    missing: int  # empty cells
    commonest: dict[str, int]  # a few values, each with its number of entities


class DomainSummary(Record):
    """A domain's size and slots. `requests` are the slots that can only be asked about."""

    name: str
    source: Literal["synthetic", "file"]
    digest: str
    entity: str
    entities: int
    constraints: tuple[ConstraintSummary, ...]
    requests: tuple[str, ...]
    warnings: tuple[str, ...]


def summarise(domain: Domain) -> DomainSummary:
    constraints, warnings = [], []
    for slot in domain.constraints:
        counts = Counter(domain.column(slot))
        missing = counts.pop(MISSING, 0)
        constraints.append(
            ConstraintSummary(
                name=slot,
                listed=len(domain.values[slot]),
                used=len(counts),
                missing=missing,
                commonest=dict(counts.most_common(_EXAMPLES)),
            )
        )
        warnings += [*_count_warnings(slot, counts, missing), *_spelling_warnings(slot, counts)]
    return DomainSummary(
        name=domain.name,
        source=domain.source,
        digest=domain.digest,
        entity=domain.entity,
        entities=len(domain.rows),
        constraints=tuple(constraints),
        requests=tuple(s for s in domain.slots if s not in (NAME, *domain.constraints)),
        warnings=(*warnings, *_table_warnings(domain)),
    )


def _count_warnings(slot: str, counts: Counter[str], missing: int) -> Iterator[str]:
    filled = counts.total()
    if filled >= _FEW_ENTITIES and len(counts) >= 0.9 * filled:
        yield (
            f"{slot!r} has {len(counts):,} values for {filled:,} entities, so it is more a name "
            "than a way to search. Group its values into ranges, or drop it from the constraints."
        )
    if len(counts) == 1:
        yield f"{slot!r} has only one value, so asking for it wastes a turn."
    if missing > filled:
        yield (
            f"{slot!r} is empty for {missing:,} of {missing + filled:,} entities, "
            "and a user who asks for any value of it finds none of those."
        )


def _spelling_warnings(slot: str, counts: Counter[str]) -> Iterator[str]:
    for value in _PLACEHOLDERS:
        if value in counts:
            yield f"{slot!r} has the value {value!r}. If that means unknown, empty those cells."
    spellings: dict[str, list[str]] = {}
    for value in counts:
        spellings.setdefault(_normal_spelling(value, counts), []).append(value)
    if alike := next((values for values in spellings.values() if len(values) > 1), None):
        yield f"{slot!r} has both {alike[0]!r} and {alike[1]!r}, which count as different values."


def _normal_spelling(value: str, column: Counter[str]) -> str:
    if column.keys() <= _YES | _NO:
        return str(value in _YES)
    return _SPELLING_DIFFERENCES.sub("", value)


def _table_warnings(domain: Domain) -> Iterator[str]:
    names = domain.column(NAME)
    counts = Counter(domain.column(NAME))
    if repeated := [name for name, count in counts.items() if count > 1]:
        yield (
            f"Names on more than one row: {len(repeated):,}, such as {repeated[0]!r}. "
            "The system answers for the one that it offered, but offers each name only once."
        )
    wishes = list(zip(*map(domain.column, domain.constraints), strict=True))
    if blank := [name for name, row in zip(names, wishes, strict=True) if set(row) == {MISSING}]:
        yield (
            f"Entities with no value for any constraint: {len(blank):,}, such as {blank[0]!r}. "
            "If these rows are notes or totals, delete them."
        )
    if len(domain.constraints) < 3:
        yield "With under three constraints, dialogues are short and there is little to trade off."
    if len(domain.slots) == len(domain.constraints) + 1:
        yield "Every column is a constraint, so users have nothing to ask about an offer."
