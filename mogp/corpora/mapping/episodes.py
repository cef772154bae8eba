"""Logged dialogues run through our tracker, so that the learners can take them as episodes."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mogp.core.acts import Act, format_acts
from mogp.core.arrays import Floats, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.corpora.corpus import Corpus, LoggedDialogue, LoggedTurn
from mogp.corpora.mapping.acts import UNMAPPED, ActMapper
from mogp.corpora.step_logs import StepLog
from mogp.dialogue.channel.errors import MAX_HYPOTHESES
from mogp.dialogue.scenario import Scenario
from mogp.dialogue.session import Session

_COUNTED = ("success", "turns", "repeats")  # the objectives that any log of acts can give
_MAX_LISTED = 5


class _Step(NamedTuple):
    observation: Floats
    mask: Masks
    action: int
    repeated: bool
    logged: tuple[Act, ...] | None  # None for the goodbye that only our simulator waits for


def map_corpus(corpus: Corpus, task: Scenario) -> StepLog:
    """A corpus as if `collect` had logged it on this task. Its notes say what was lost.

    A turn with no action of ours is left out, and its cost goes to the step before it. An action
    that our mask forbids is kept, and allowed in that step. With no outcome, nothing succeeds.
    """
    spec, mapper = task.spec, ActMapper(task.coded)
    if unknown := [name for name in spec.objectives.names if name not in _COUNTED]:
        raise InputError(f"{corpus.name} cannot give the objective {unknown[0]!r}")
    success = corpus.success()
    dialogues = [list(_replay(dialogue, task, mapper)) for dialogue in corpus.dialogues]
    notes = _describe_losses(corpus, task, mapper, [step for steps in dialogues for step in steps])
    steps, counts, lengths, systems = [], [], [], []
    for index, all_steps in enumerate(dialogues):
        if kept := [at for at, step in enumerate(all_steps) if step.action != UNMAPPED]:
            counted = np.add.reduceat([(0.0, 1, step.repeated) for step in all_steps], kept)
            counted[-1, 0] = 0 if success is None else success[index]
            steps += [all_steps[at] for at in kept]
            counts.append(counted)
            lengths.append(len(kept))
            systems.append(corpus.dialogues[index].system)
    observations = np.array([step.observation for step in steps])
    masks = np.array([s.mask for s in steps])
    actions = np.array([s.action for s in steps])
    masks[np.arange(len(steps)), actions] = 1
    columns = list(map(_COUNTED.index, spec.objectives.names))
    last = np.cumsum(lengths) - 1
    episodes = Episodes(
        observations=observations,
        masks=masks,
        actions=actions,
        rewards=np.ascontiguousarray(np.concatenate(counts)[:, columns] * spec.objectives.scales),
        lengths=np.array(lengths),
        weights=np.full((len(lengths), len(columns)), 1 / len(columns)),
        terminated=np.ones(len(lengths), bool),
        final_observations=observations[last],
        final_masks=masks[last],
    )
    return StepLog(corpus.name, spec, episodes, systems, f"The systems of {corpus.name}.", notes)


def _replay(dialogue: LoggedDialogue, task: Scenario, mapper: ActMapper) -> Iterator[_Step]:
    """A step for each reply of the system. Its greeting, before the user speaks, is not one."""
    session, seen = Session(task), None
    for speaker, turns in itertools.groupby(dialogue.turns, lambda turn: turn.speaker):
        if speaker == "user":
            for turn in turns:
                seen = session.listen(_n_best(turn, mapper))
            continue
        acts = tuple(act for turn in turns for act in turn.acts)
        decision, repeats = mapper.decision(acts), session.system.repeats
        action = mapper.action(decision, session.system.mode)
        if seen is not None or action != UNMAPPED:
            session.record_system_act(action, mapper.system_act(acts, decision))
        if seen is not None:
            yield _Step(*seen, action, session.system.repeats > repeats, acts)
        seen = None
    if seen is not None and session.user_has_left:
        yield _Step(*seen, mapper.actions.index("bye"), False, None)


def _n_best(turn: LoggedTurn, mapper: ActMapper) -> list[tuple[Act, float]]:
    scores: dict[Act, float] = {}
    for acts, score in turn.hypotheses:
        act = mapper.user_act(acts)
        scores[act] = scores.get(act, 0) + score
    total = max(sum(scores.values()), 1)
    ranked = sorted(scores.items(), key=lambda pair: -pair[1])[: MAX_HYPOTHESES - 1]
    return [(act, score / total) for act, score in ranked]


def _describe_losses(
    corpus: Corpus, task: Scenario, mapper: ActMapper, steps: Sequence[_Step]
) -> tuple[str, ...]:
    """Notes on the turns, slots and values that could not be mapped. Refuses over half of turns."""
    logged = [step for step in steps if step.logged is not None]
    lost = Counter(_outline(step.logged or ()) for step in logged if step.action == UNMAPPED)
    forbidden = sum(step.action != UNMAPPED and not step.mask[step.action] for step in logged)
    turns = max(len(logged), 1)
    sentences = [
        f"Of {len(logged):,} system turns in {corpus.name}, {lost.total() / turns:.1%} could not "
        f"be mapped onto an action of {task.spec.name}{_commonest(lost, ' (most often {})')}."
    ]
    if slots := _commonest(+mapper.unknown_slots, "{}"):
        sentences.append(f"The domain has no slot for {slots}.")
    if lost.total() > len(logged) / 2 or not logged:
        raise InputError(" ".join([*sentences, "Give logs of acts from this domain"]))
    if forbidden:
        sentences.append(f"In {forbidden / turns:.1%}, our mask would have forbidden the action.")
    if mapper.replaced_values:
        share = mapper.replaced_values / mapper.values
        sentences.append(f"{share:.1%} of values were missing or not the domain's, and replaced.")
    return (*corpus.notes, " ".join(sentences))


def _outline(acts: Sequence[Act]) -> str:
    return format_acts(dict.fromkeys(act.intent for act in acts)) or "no act"


def _commonest(counts: Counter[str], form: str) -> str:
    names = ", ".join(f"{name!r:.60}" for name, _ in counts.most_common(_MAX_LISTED))
    return form.format(names) if counts else ""
