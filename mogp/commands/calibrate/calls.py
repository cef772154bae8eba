"""Logged and simulated calls as one kind of table, so that the same code measures both."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mogp.core.acts import Act
from mogp.core.arrays import Bools, Floats, Ints, Keys, Masks
from mogp.core.policy import Actor
from mogp.core.streams import Phase, episode_keys
from mogp.corpora.corpus import Corpus, LoggedDialogue, LoggedTurn
from mogp.corpora.mapping.acts import ActMapper
from mogp.decision.statistics import Design, Estimate, estimate
from mogp.dialogue import acts
from mogp.dialogue.acts import DONTCARE, NO_VALUE, CodedAct
from mogp.dialogue.database import CodedDomain
from mogp.dialogue.notation import parse_act
from mogp.dialogue.structs import zeros
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import play

_MAX_ITEMS = 8  # an act's later items are left out
_NO_ITEM = -9  # pads the rows of shorter acts
_STATING = (acts.INFORM, acts.HELLO, acts.AFFIRM, acts.NEGATE, acts.DENY, acts.REQALTS)
_BATCH = 500


class Acts(NamedTuple):
    """One act a row, in the codes of `dialogue.acts`."""

    kinds: Ints
    slots: Ints  # (rows, items)
    values: Ints

    @classmethod
    def of(cls, records: np.ndarray) -> Self:
        items = records["items"][:, :_MAX_ITEMS]
        present = np.arange(_MAX_ITEMS) < records["count"][:, None]
        columns = (np.where(present, items[part], _NO_ITEM) for part in ("slot", "value"))
        return cls(records["kind"].copy(), *columns)

    @classmethod
    def coded(cls, written: Sequence[Act], coded: CodedDomain) -> Self:
        numbers = {act: number for number, act in enumerate(dict.fromkeys(written))}
        records = zeros(CodedAct, len(numbers))
        for act, number in numbers.items():
            parse_act(coded, act, records[number])
        return cls(
            *(part[[numbers[act] for act in written]] for part in cls.of(np.asarray(records)))
        )

    def are(self, *kinds: int) -> Bools:
        return np.isin(self.kinds, kinds)

    def have(self, slot: int) -> Bools:
        return (self.slots == slot).any(axis=1)

    @property
    def sizes(self) -> Ints:
        return (self.slots != _NO_ITEM).sum(axis=1)

    def by_slot(self, count: int) -> Ints:
        """The last value given to each of the first slots, or NO_VALUE: (rows, count)."""
        table = np.full((len(self.kinds), count), NO_VALUE)
        rows, places = np.nonzero((self.slots >= 0) & (self.slots < count))
        table[rows, self.slots[rows, places]] = self.values[rows, places]
        return table

    def differ_from(self, other: "Acts") -> Bools:
        same = (self.slots[:, :, None] == other.slots[:, None]) & (
            self.values[:, :, None] == other.values[:, None]
        )
        covered = same.any(axis=2) | (self.slots == _NO_ITEM)
        covering = same.any(axis=1) | (other.slots == _NO_ITEM)
        return (self.kinds != other.kinds) | ~(covered & covering).all(axis=1)


@dataclass(frozen=True)
class TurnTable:
    """A row for each turn of a caller, call after call."""

    domain: CodedDomain
    call: Ints
    caller: Ints
    success: Floats  # the call's outcome, as logged or as a user would report it; NaN if unknown
    prompt: Acts  # the system's act before this turn
    repeated: Bools  # whether the prompt repeats the previous one
    said: Acts  # the true act or, where nobody annotated it, what was heard
    annotated: Bools  # whether the true act is known
    heard: Acts  # the first hypothesis
    confidence: Floats  # the first hypothesis's score; NaN if unknown

    @cached_property
    def first(self) -> Bools:
        return np.diff(self.call, prepend=-1) != 0

    @cached_property
    def last(self) -> Bools:
        return np.roll(self.first, -1)

    @cached_property
    def lengths(self) -> Ints:
        """The number of the caller's turns in each call."""
        return np.bincount(self.call)

    @cached_property
    def mean_length(self) -> Estimate:
        return estimate(self.lengths.astype(float), Design(clusters=self.caller[self.last]))

    @cached_property
    def is_annotated(self) -> bool:
        """Whether most turns have their true acts."""
        return bool(self.annotated.mean() > 0.5)

    def running_total(self, counts: np.ndarray) -> Ints:
        """Cumulative sums that restart at each call."""
        totals, starts = counts.cumsum(axis=0), np.flatnonzero(self.first)
        return totals - (totals - counts)[starts][self.first.cumsum() - 1]

    @cached_property
    def misheard(self) -> Bools:
        return self.said.differ_from(self.heard)

    def latest_before(self, values: Ints) -> Ints:
        """For each turn and column, the latest value other than NO_VALUE earlier in the call."""
        shifted = np.where(self.first[:, None], NO_VALUE, np.roll(values, 1, axis=0))
        fresh = (shifted != NO_VALUE) | self.first[:, None]
        latest = np.maximum.accumulate(fresh * np.arange(len(values))[:, None])
        return np.take_along_axis(shifted, latest, axis=0)

    @cached_property
    def offer(self) -> Ints:
        """The name that the prompt speaks of, or NO_VALUE: (rows, 1)."""
        names = self.prompt.by_slot(len(self.domain.constraints) + 1)[:, -1:]
        return np.where(self.prompt.are(acts.INFORM)[:, None] & (names >= 0), names, NO_VALUE)

    @cached_property
    def offered(self) -> Bools:
        return self.offer[:, 0] >= 0

    @cached_property
    def stated(self) -> Ints:
        """The value that this turn gives each constraint, or NO_VALUE."""
        values = self.said.by_slot(len(self.domain.constraints))
        return np.where(self.said.are(*_STATING)[:, None] & (values >= DONTCARE), values, NO_VALUE)

    @cached_property
    def constraints(self) -> Ints:
        """The latest value that the caller gave each constraint before this turn."""
        return self.latest_before(self.stated)

    @cached_property
    def first_constraints(self) -> Ints:
        """The first value that each call gave each constraint, or NO_VALUE: (calls, slots)."""
        opening = (self.stated >= 0) & (self.running_total(self.stated != NO_VALUE) == 1)
        return np.maximum.reduceat(
            np.where(opening, self.stated, NO_VALUE), np.flatnonzero(self.first)
        )

    @cached_property
    def matches(self) -> Ints:
        """How many entities meet each call's first constraints."""
        cells = self.domain.database.cells[:, : len(self.domain.constraints)]
        rows, counts = np.unique(cells, axis=0, return_counts=True)
        constraints, calls = np.unique(self.first_constraints, axis=0, return_inverse=True)
        found = [
            counts[(rows[:, each >= 0] == each[each >= 0]).all(1)].sum() for each in constraints
        ]
        return np.array(found)[calls.ravel()]


def logged_calls(corpus: Corpus, mapper: ActMapper) -> TurnTable:
    """Tabulate a corpus. A call's success is the logged one, or else its caller's rating."""
    outcomes, callers = (each.outcome for each in corpus.dialogues), corpus.users
    success = np.array([o.get("success", o.get("perceived_success")) for o in outcomes], float)
    rows = [(call, *each) for call, d in enumerate(corpus.dialogues) for each in _pair_turns(d)]
    call, prompts, repeated, turns = zip(*rows, strict=True)
    said = [mapper.user_act(turn.acts if turn.said is None else turn.said) for turn in turns]
    return TurnTable(
        domain=mapper.coded,
        call=np.array(call),
        caller=callers[[*call]],
        success=success[[*call]],
        prompt=Acts.coded(
            [mapper.system_act(p, mapper.decision(p)) for p in prompts], mapper.coded
        ),
        repeated=np.array(repeated),
        said=Acts.coded(said, mapper.coded),
        annotated=np.array([turn.said is not None for turn in turns]),
        heard=Acts.coded([mapper.user_act(turn.acts) for turn in turns], mapper.coded),
        confidence=np.array([turn.confidence for turn in turns], float),
    )


def _pair_turns(dialogue: LoggedDialogue) -> Iterator[tuple[tuple[Act, ...], bool, LoggedTurn]]:
    """Each turn of the caller, after the system's acts and whether they were a repeat."""
    prompt: tuple[Act, ...] = ()
    before: set[object] = set()
    for speaker, turns in itertools.groupby(dialogue.turns, lambda turn: turn.speaker):
        if speaker == "system":
            prompt = tuple(act for turn in turns for act in turn.acts)
            continue
        content: set[object] = {(act.intent, frozenset(act.items)) for act in prompt}
        for turn in turns:
            yield prompt, bool(content) and content == before, turn
            prompt, before, content = (), content, set()


def simulated_calls(
    task: DialogueTask, system: Actor, count: int, seed: int, *, phase: Phase, annotated: bool
) -> TurnTable:
    """Simulate `count` calls. Unless `annotated`, the top hypothesis replaces the true act."""
    steps: list[tuple[np.ndarray, ...]] = []
    success = np.zeros(count)

    def record_and_act(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        rows = np.flatnonzero(~envs.batch.ended)
        dialogues = np.asarray(envs.batch.dialogues)
        system_state, heard = dialogues["system"], dialogues["heard"]
        records = system_state["act"], dialogues["said"], heard["acts"][:, 0]
        parts = (part for each in records for part in Acts.of(each[rows]))
        steps.append(
            (start + rows, system_state["repeats"][rows], heard["scores"][rows, 0], *parts)
        )
        return system(observations, masks, weights, keys)

    for start in range(0, count, _BATCH):
        keys = episode_keys(seed, phase, start, min(_BATCH, count - start))
        # Each batch draws its own confusions, which would otherwise move success by two points.
        envs = task.make_envs(len(keys), int(keys[0]))
        for step in play(envs, record_and_act, np.zeros((len(keys), 1)), keys):
            success[start + step.rows] = step.rewards[:, 0] > 0
        success[start : start + len(keys)] += _is_satisfied(np.asarray(envs.batch.dialogues))
    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    call, repeats, confidence, *parts = (c[columns[0].argsort(kind="stable")] for c in columns)
    prompt, said, heard = (Acts(*parts[at : at + 3]) for at in (0, 3, 6))
    return TurnTable(
        domain=task.coded,
        call=call,
        caller=call,
        success=success[call].clip(max=1),
        prompt=prompt,
        repeated=np.diff(repeats, prepend=0) > 0,
        said=said if annotated else heard,
        annotated=np.full(len(call), annotated),
        heard=heard,
        confidence=confidence,
    )


def _is_satisfied(dialogues: np.ndarray) -> Bools:
    """Whether each user would report success whatever the entity, as it has its answers."""
    goal = dialogues["user"]["goal"]
    return goal["lenient"] & (Acts.of(goal["requests"]).values != NO_VALUE).all(axis=1)
