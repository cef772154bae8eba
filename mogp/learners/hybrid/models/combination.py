"""The hybrid policy, argmax of S(s, a) x (Q(s, a) - u): sections 2.3 and 2.4 of Henderson et al.

S is the behaviour-cloned probability of an action, and Q is its action value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from mogp.core.arrays import Bools, Floats, Ints, Masks
from mogp.core.policy import best_allowed
from mogp.learners.hybrid.models.maxent import masked_softmax

Features: TypeAlias = Floats | csr_array


class Combination(NamedTuple):
    """How a policy uses S and Q. A hybrid needs u, the value of a state that the logs never reach.

    The paper's U is a fixed u. Its UO is an offset, added to the Q of ending the dialogue.
    """

    kind: Literal["supervised", "reinforcement", "U", "UO", "imitation"]
    value: float = 0.0

    def __str__(self) -> str:
        return f"{self.kind} = {self.value:.3g}" if self.kind in ("U", "UO") else self.kind


SUPERVISED, REINFORCEMENT = Combination("supervised"), Combination("reinforcement")
IMITATION = Combination("imitation")  # draws from S, and so behaves as the logged systems did


class Choices(NamedTuple):
    actions: Ints
    departed: Bools  # the supervised policy would have done something else
    fell_back: Bools  # u was above every Q, so the supervised policy's action was taken


@dataclass
class DecisionCounts:
    """Running totals of `Choices`."""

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
                noisy = logits + rng.gumbel(size=q.shape)  # its argmax is a draw from S
                return choose_actions(SUPERVISED, noisy, q, masks, None)
            return choose_actions(self.combination, logits, q, masks, models.end_action)

        return choose


def choose_actions(
    combination: Combination, logits: Floats, q: Floats, masks: Masks, end_action: int | None
) -> Choices:
    """Maximise S, Q, or S x (Q - u) (equation 7), over each row's allowed actions."""
    likeliest = actions = best_allowed(logits, masks)
    fell_back = np.zeros(len(q), bool)
    if combination.kind == "reinforcement":
        actions = best_allowed(q, masks)
    elif combination.kind != "supervised":
        s = masked_softmax(logits, masks)
        u = combination.value + (
            _stopping_value(s, q, masks, end_action) if combination.kind == "UO" else 0.0
        )
        product = s * (q - np.reshape(u, (-1, 1)))
        # With nothing above u, the largest product would belong to the least likely action.
        fell_back = product.max(axis=1) <= 0
        actions = np.where(fell_back, likeliest, product.argmax(axis=1))
    return Choices(actions, actions != likeliest, fell_back)


def _stopping_value(s: Floats, q: Floats, masks: Masks, end_action: int | None) -> Floats:
    """Q of ending the dialogue or, where the system cannot end it, V(s) = the sum of S x Q."""
    value = (s * q).sum(axis=1)
    if end_action is not None:
        value = np.where(masks[:, end_action], q[:, end_action], value)
    return value
