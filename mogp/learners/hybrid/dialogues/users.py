"""User simulations learned from logged dialogues (section 3.1 of the paper)."""

from collections import defaultdict
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import softmax

from mogp.core.arrays import Floats, Ints
from mogp.learners.hybrid.dialogues.annotation import AnnotatedCorpus, Replies
from mogp.learners.hybrid.models.decisions import MIN_OCCURRENCES
from mogp.learners.hybrid.models.maxent import fit_maxent, surprisals


class Prompt(NamedTuple):
    """What a simulated user replies to, in each call in which it speaks next."""

    rows: Ints
    vectors: Floats  # their information states
    said: Ints  # (calls, moves): recent moves except release_turn, latest first; -1 for none
    draws: Floats  # (calls, 2) from [0, 1): common random numbers, the same for every policy


class User(Protocol):
    def reply(self, prompt: Prompt) -> Replies: ...


class LogLinearUser:
    """Draws an action from a maximum-entropy model of the state, fitted just as S is.

    Its confidence score and text are those of a logged reply with that action.
    """

    def __init__(
        self, corpus: AnnotatedCorpus, dialogues: Ints, held_out: Ints, rng: np.random.Generator
    ) -> None:
        fitted = fit_maxent(corpus.user, dialogues, held_out, rng)
        self.surprisal = float(surprisals(fitted, corpus.user, held_out).mean())
        steps = corpus.user.steps_of(dialogues)
        steps = steps[corpus.user.actions[steps].argsort(kind="stable")]
        seen, self._first, self._count = np.unique(
            corpus.user.actions[steps], return_index=True, return_counts=True
        )
        self._examples = corpus.replies.take(steps)
        self._weights = np.zeros((corpus.tracker.width, len(seen)), np.float32)
        self._weights[corpus.kept] = fitted[:, seen]

    def reply(self, prompt: Prompt) -> Replies:
        cumulative = softmax(prompt.vectors @ self._weights, axis=1).cumsum(axis=1)[:, :-1]
        actions = (cumulative < prompt.draws[:, :1]).sum(axis=1)
        offsets = (prompt.draws[:, 1] * self._count[actions]).astype(int)
        return self._examples.take(self._first[actions] + offsets)


class NgramUser:
    """Repeats a logged reply to the same last three moves, backing off to fewer when rare."""

    def __init__(self, corpus: AnnotatedCorpus, dialogues: Ints) -> None:
        self._replies = corpus.replies
        steps = corpus.user.steps_of(dialogues)
        following = defaultdict(list)
        for step, context in zip(steps.tolist(), corpus.contexts[steps].tolist(), strict=True):
            for length in range(len(context) + 1):
                following[tuple(context[:length])].append(step)
        self._following = {
            context: found
            for context, found in following.items()
            if len(found) >= MIN_OCCURRENCES or not context
        }

    def reply(self, prompt: Prompt) -> Replies:
        steps = []
        for context, draw in zip(prompt.said[:, :3].tolist(), prompt.draws[:, 0], strict=True):
            while tuple(context) not in self._following:
                context.pop()
            found = self._following[tuple(context)]
            steps.append(found[int(draw * len(found))])
        return self._replies.take(np.array(steps))
