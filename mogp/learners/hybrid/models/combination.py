"""S and Q together, and the policies that they define (sections 2.3 and 2.4 of the paper)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from mogp.core.arrays import Bools, Floats, Ints, Masks
from mogp.core.policy import best_allowed
from mogp.learners.hybrid.models.maxent import softmax

Features: TypeAlias = Floats | csr_array


class Combination(NamedTuple):
    """How S and Q are combined. The hybrids set u, the worth of a state the logs never reach."""

    kind: Literal["supervised", "reinforcement", "U", "UO", "imitation"]
    value: float = 0.0

    def __str__(self) -> str:
        return f"{self.kind} = {self.value:.3g}" if self.kind in ("U", "UO") else self.kind


SUPERVISED, REINFORCEMENT = Combination("supervised"), Combination("reinforcement")
IMITATION = Combination("imitation")  # draws from S, and so behaves as the logged systems did


class Choices(NamedTuple):
    actions: Ints
    departed: Bools  # the supervised policy would have done something else
    fell_back: Bools  # u was above every Q


@dataclass
class DecisionCounts:
    """How many decisions were taken, and how many of them departed or fell back."""

    decisions: int = 0
    departures: int = 0
    fallbacks: int = 0

    def add(self, choices: Choices) -> None:
        self.decisions += len(choices.actions)
        self.departures += int(choices.departed.sum())
        self.fallbacks += int(choices.fell_back.sum())


Chooser: TypeAlias = Callable[[Features, Masks], Choices]


@dataclass(frozen=True)
class Models:
    behaviour: Floats  # (features, actions): the weights of S
    values: Floats  # (objectives, features, actions): the weights of Q
    end_action: int | None  # the action that ends a dialogue at once, if there is one


class LinearPolicy(NamedTuple):
    models: Models
    combination: Combination
    mix: Floats  # the weight of each of Q's objectives

    def chooser(self, seed: int = 0) -> Chooser:
        models, rng = self.models, np.random.default_rng([seed, 2])
        q_weights = np.tensordot(self.mix, models.values, 1)
        both = np.hstack([models.behaviour, q_weights], dtype=np.float32)

        def choose(features: Features, masks: Masks) -> Choices:
            logits, q = np.hsplit(features @ both, 2)
            if self.combination == IMITATION:
                return decide(SUPERVISED, logits + rng.gumbel(size=q.shape), q, masks, None)
            return decide(self.combination, logits, q, masks, models.end_action)

        return choose


def decide(
    combination: Combination, logits: Floats, q: Floats, masks: Masks, end_action: int | None
) -> Choices:
    """Maximise S, Q, or S x (Q - u) (equation 7), over each row's allowed actions."""
    likeliest = actions = best_allowed(logits, masks)
    fell_back = np.zeros(len(q), bool)
    if combination.kind == "reinforcement":
        actions = best_allowed(q, masks)
    elif combination.kind != "supervised":
        s = softmax(logits, masks)
        u = combination.value + (
            _worth_now(s, q, masks, end_action) if combination.kind == "UO" else 0.0
        )
        merit = s * (q - np.reshape(u, (-1, 1)))
        # With nothing above u, the largest product would belong to the least likely action.
        fell_back = merit.max(axis=1) <= 0
        actions = np.where(fell_back, likeliest, merit.argmax(axis=1))
    return Choices(actions, actions != likeliest, fell_back)


def _worth_now(s: Floats, q: Floats, masks: Masks, end_action: int | None) -> Floats:
    """Q of ending the dialogue. Where the system cannot, V(s): the sum of S x Q."""
    worth = (s * q).sum(axis=1)
    if end_action is not None:
        worth = np.where(masks[:, end_action], q[:, end_action], worth)
    return worth
