"""Make the synthetic domains from the counts in domain_profiles.toml.

    python -m scripts.make_domains [FOLDER]

Each column is dealt with exactly the profile's counts. Cells are then swapped within columns until
the columns depend on each other as much as the profile says.
"""

import re
import sys
import tomllib
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from mogp.core.files import write_atomically
from mogp.core.tables import csv_text
from mogp.dialogue.domain_files.native import Description
from mogp.dialogue.domain_files.writing import toml_text

SWAPS_PER_CELL = 60
FIRST_THRESHOLD = 0.02  # how much worse a swap may make the table; this falls to 0
TOGETHER_WEIGHT = 0.3  # these counts are small, so each step in one is a large relative error
Profile = dict[str, Any]
T = TypeVar("T")


class Dice:
    """Draws built on `Random.random` alone, the one method that Python promises not to change."""

    def __init__(self, seed: str, words: dict[str, list[str]]) -> None:
        self.uniform, self._words = Random(seed).random, words

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.uniform() * len(options))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self.uniform())

    def spell(self, pattern: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda gap: self.spell(self.pick(self._words[gap[1]])), pattern)

    def labels(self, column: Profile) -> list[str]:
        """A column's distinct values."""
        labels = dict.fromkeys(column.get("labels", ()))
        while len(labels) < column.get("listed", 0):
            labels[self.spell(column["pattern"])] = None
        return list(labels)


class Dependence:
    """How far a table is from its profile's dependence between columns, kept up as cells change."""

    def __init__(self, rows: list[list[str]], profile: Profile) -> None:
        self.rows, self._combinations = rows, profile["combinations"]
        self._wanted = {
            (earlier, later): counts
            for later, column in enumerate(profile["constraints"].values())
            for earlier, counts in enumerate(
                zip(column["agreeing"], column["together"], strict=True)
            )
        }
        self._pairs = [[pair for pair in self._wanted if c in pair] for c in range(len(rows[0]))]
        self._whole = Counter(map(tuple, rows))
        self._joint = {(a, b): Counter((row[a], row[b]) for row in rows) for a, b in self._wanted}
        self._agreeing = {
            pair: sum(n * (n - 1) // 2 for n in joint.values())
            for pair, joint in self._joint.items()
        }

    def error(self, column: int) -> float:
        """The sum of the relative errors that this column has a part in."""
        error = abs(len(self._whole) / self._combinations - 1)
        for pair in self._pairs[column]:
            agreeing, together = self._wanted[pair]
            error += abs(self._agreeing[pair] / agreeing - 1)
            error += TOGETHER_WEIGHT * abs(len(self._joint[pair]) / together - 1)
        return error

    def swap(self, column: int, first: range, second: range) -> None:
        for a, b in zip(first, second, strict=True):
            value_a, value_b = self.rows[a][column], self.rows[b][column]
            self._set(self.rows[a], column, value_b)
            self._set(self.rows[b], column, value_a)

    def _set(self, row: list[str], column: int, value: str) -> None:
        old = tuple(row)
        row[column] = value
        _move(self._whole, old, tuple(row))
        for pair in self._pairs[column]:
            joint, (a, b) = self._joint[pair], pair
            self._agreeing[pair] += _move(joint, (old[a], old[b]), (row[a], row[b]))


def _move(counts: Counter[T], old: T, new: T) -> int:
    """Move one row between two tallies, and return the change in the pairs that share a tally."""
    counts[old] -= 1
    change = counts[new] - counts[old]
    counts[new] += 1
    if not counts[old]:
        del counts[old]
    return change


def deal(
    column: Profile, labels: list[str], places: list[range], differ: bool, dice: Dice
) -> list[str]:
    """A column's cells. The rows of one place all have the same value, or else all `differ`."""
    deck = Counter(dict(zip(labels, column["rows"], strict=False)))
    deck[""] = column.get("missing", 0)
    cells: list[str] = []
    for place in places:
        for _ in place:
            siblings = cells[place.start :]
            if differ:
                options = [value for value in deck.elements() if value not in siblings]
            else:
                options = siblings or [v for v in deck.elements() if deck[v] >= len(place)]
            cells.append(dice.pick(options))
            deck[cells[-1]] -= 1
    return cells


def correlate(columns: list[list[str]], places: list[range], profile: Profile, dice: Dice) -> None:
    """Swap cells by threshold accepting (Dueck and Scheuer 1990), which keeps every count."""
    table = Dependence([list(row) for row in zip(*columns, strict=True)], profile)
    peers = {size: [p for p in places if len(p) == size] for size in set(map(len, places))}
    swaps = SWAPS_PER_CELL * len(columns) * len(table.rows)
    for left in range(swaps, 0, -1):
        column, first = dice.pick(range(len(columns))), dice.pick(places)
        second = dice.pick(peers[len(first)])
        if table.rows[first.start][column] == table.rows[second.start][column]:
            continue
        before = table.error(column)
        table.swap(column, first, second)
        if table.error(column) > before + FIRST_THRESHOLD * left / swaps:
            table.swap(column, first, second)
    columns[:] = map(list, zip(*table.rows, strict=True))


def describe_places(column: Profile, places: list[range], dice: Dice) -> list[str]:
    """A column of free text."""
    texts = [dice.spell(column["pattern"]) for _ in places[column.get("missing", 0) :]]
    return spread(dice.shuffled(texts + [""] * column.get("missing", 0)), places)


def spread(values: list[str], places: list[range]) -> list[str]:
    return [value for value, place in zip(values, places, strict=False) for _ in place]


def make_domain(name: str, profile: Profile, dice: Dice) -> dict[str, str]:
    """The text of a domain's two files, by file name."""
    branches = profile.get("branches", [])
    sizes = branches + [1] * (profile["entities"] - sum(branches))
    places = [range(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
    constraints, tracked = profile["constraints"], profile.get("tracked", {})
    stated = {"name": profile["name"], **constraints, **tracked}
    labels = {slot: dice.labels(column) for slot, column in stated.items()}
    dealt = [
        deal(column, labels[slot], places, slot == profile.get("branches_differ_in"), dice)
        for slot, column in constraints.items()
    ]
    correlate(dealt, places, profile, dice)
    columns = {"name": spread(labels["name"], places), **dict(zip(constraints, dealt, strict=True))}
    for slot, column in tracked.items():
        columns[slot] = deal(column, labels[slot], places, False, dice)
    for slot, column in profile["requests"].items():
        columns[slot] = describe_places(column, places, dice)
    if len(labels["name"]) == len(places):
        del labels["name"]  # the table has them all
    description = Description(
        synthetic=True,
        entity=profile["entity"],
        entities=f"{name}.csv",
        constraints=list(constraints),
        values={slot: sorted(listed) for slot, listed in labels.items()},
    )
    rows = dice.shuffled(list(zip(*columns.values(), strict=True)))
    return {f"{name}.toml": toml_text(description), f"{name}.csv": csv_text(list(columns), rows)}


def make_domains(folder: Path) -> None:
    profiles = tomllib.loads(Path(__file__).with_name("domain_profiles.toml").read_text("utf-8"))
    for name, profile in profiles["domains"].items():
        dice = Dice(f"{name} {profile.get('seed', 0)}", profiles["words"])
        for file_name, text in make_domain(name, profile, dice).items():
            write_atomically(folder / file_name, text)


if __name__ == "__main__":
    make_domains(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "domains")
