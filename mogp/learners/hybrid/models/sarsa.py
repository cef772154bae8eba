"""Linear Q(s, a) = f(s) . w_a, trained by SARSA(lambda) on fixed dialogues (equation 2).

Each dialogue moves Q towards its lambda-returns. That is the forward view of eligibility traces
(Sutton and Barto 1998, chapter 7), and it touches only the features that are present.

Each w_a is the sum of weights that all actions share and weights of its own. That represents the
same functions, but a state's value is learned once, and not again from each action's few visits.
"""

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.compiled import jit, jit_helper
from mogp.learners.hybrid.models.decisions import Decisions, EarlyStopping, Rewards

_RATE = 0.05


def fit_q(
    decisions: Decisions,
    rewards: Rewards,
    train: Ints,
    validation: Ints,
    rng: np.random.Generator,
    trace_decay: float = 0.9,
) -> Floats:
    """Q's weights (objectives, features, actions), each objective stopped early on `validation`."""
    fits = []
    for objective in range(rewards.values.shape[1]):
        learner = _Sarsa(decisions, rewards, objective)
        average, stopping = learner.weights.copy(), EarlyStopping(learner.weights)
        passes = 0
        while stopping.running:
            passes += 1
            learner.sweep(learner.weights, rng.permutation(train), trace_decay, _RATE / passes**0.5)
            average += max(0.3, 1 / passes) * (learner.weights - average)
            stopping.record(average, learner.sweep(average, validation, 1.0, 0.0))
        fits.append((stopping.weights[:-1] + stopping.weights[-1]).T)
    return np.array(fits, np.float32)


class _Sarsa:
    """SARSA(lambda) for one objective. The weights have a row an action, then the shared row."""

    def __init__(self, decisions: Decisions, rewards: Rewards, objective: int) -> None:
        self.decisions, self.gamma = decisions, float(rewards.gamma)
        values = np.ascontiguousarray(rewards.values[:, objective], float)
        self.log = (decisions.actions, values, decisions.starts, decisions.lengths)
        self.terminated = rewards.terminated
        self.weights = np.zeros((decisions.masks.shape[1] + 1, decisions.features.shape[1]))

    def sweep(self, weights: Floats, dialogues: Ints, trace_decay: float, rate: float) -> float:
        """Update `weights` in one pass. Returns the mean squared error from the lambda-returns."""
        settings = (self.gamma, float(trace_decay), float(rate))
        return _sweep(
            self.decisions.sparse, self.log, self.terminated, dialogues, settings, weights
        )


@jit_helper
def _value(sparse: tuple, step: int, own: Floats, shared: Floats) -> tuple[float, float]:
    """Q of one logged step, and the squared norm of its features, which scales the update."""
    offsets, columns, values = sparse
    total, length = 0.0, 1e-9
    for entry in range(offsets[step], offsets[step + 1]):
        total += values[entry] * (own[columns[entry]] + shared[columns[entry]])
        length += values[entry] * values[entry]
    return total, length


@jit
def _sweep(
    sparse: tuple, log: tuple, terminated: Bools, dialogues: Ints, settings: tuple, weights: Floats
) -> float:
    offsets, columns, values = sparse
    actions, rewards, starts, lengths = log
    gamma, trace_decay, rate = settings
    shared, loss, count = weights[-1], 0.0, 0
    for dialogue in dialogues:
        last = starts[dialogue] + lengths[dialogue] - 1
        future = 0.0
        for step in range(last, starts[dialogue] - 1, -1):
            own = weights[actions[step]]
            value, length = _value(sparse, step, own, shared)
            if step == last and not terminated[dialogue]:
                future = value  # no next action was logged, so this step only serves as a target
                continue
            target = rewards[step] + gamma * future
            future = trace_decay * target + (1 - trace_decay) * value
            loss, count = loss + (target - value) ** 2, count + 1
            if rate > 0:
                change = rate * (target - value) / length
                for entry in range(offsets[step], offsets[step + 1]):
                    own[columns[entry]] += change * values[entry]
                    shared[columns[entry]] += change * values[entry]
    return loss / max(count, 1)
