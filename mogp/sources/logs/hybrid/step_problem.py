"""Learning from logged observations, as `collect` writes them, with the logs as the simulator."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, vstack

from mogp.core.arrays import Floats, Ints
from mogp.core.episodes import Episodes
from mogp.sources.logs.hybrid.decisions import MIN_OCCURRENCES, Decisions, Rewards
from mogp.sources.logs.hybrid.models import Choices, Rule, Tally
from mogp.sources.logs.hybrid.problem import (
    OFFSETS,
    Logged,
    Measures,
    Policy,
    Rollouts,
    World,
    offset_rule,
    reward_ranges,
)
from mogp.sources.logs.readers.step_logs import StepLog

_NEIGHBOURS = 3
_MAX_REPLAYED_STEPS = 8000  # of a fold; finding neighbours costs the square of this
_CHUNK = 20_000


class StepProblem:
    """Q has one objective for each column of the reward. The tables weight them equally."""

    score, closes_at_offer = "utility", False

    def __init__(self, log: StepLog, featurise: Callable[[Floats], Floats], gamma: float) -> None:
        episodes, self.objectives = log.episodes, log.spec.objectives
        self.name, self.synthetic = log.name, log.spec.source != "environment"
        parts = np.split(episodes.observations, range(_CHUNK, len(episodes.actions), _CHUNK))
        features = vstack([csr_array(featurise(part).astype(np.float32)) for part in parts], "csr")
        self.decisions = Decisions(features, episodes.actions, episodes.masks, episodes.lengths)
        self.rewards = Rewards(episodes.rewards, episodes.terminated, gamma)
        self.mix = np.full(len(self.objectives), 1 / len(self.objectives))
        self.notes: list[str] = []
        self.end_action = _end_action(episodes)
        totals = np.add.reduceat(episodes.rewards, self.decisions.starts)
        returns = episodes.returns(gamma)[self.decisions.starts]
        self.logged = Logged(np.arange(len(episodes)), log.systems, self.measure(totals, returns))

    def mix_for(self, weights: Floats) -> Floats:
        return weights

    def rules(self) -> list[Rule]:
        return [offset_rule(offset, reward_ranges(self), self.mix) for offset in OFFSETS]

    def world(self, dialogues: Ints, held_out: Ints, rng: np.random.Generator) -> World:
        dialogues = rng.permutation(dialogues)
        fitting = np.searchsorted(self.decisions.lengths[dialogues].cumsum(), _MAX_REPLAYED_STEPS)
        return World({"replay": _Replay(self, dialogues[: fitting + 1]).simulate})

    def measure(self, totals: Floats, discounted: Floats) -> Measures:
        means = totals / self.objectives.scales
        named = {f"mean {name}": means[:, at] for at, name in enumerate(self.objectives.names)}
        return {self.score: discounted @ self.mix, **named}


def _end_action(episodes: Episodes) -> int | None:
    """The commonest action that ended its episode whenever it was taken."""
    count = episodes.masks.shape[1]
    taken = np.bincount(episodes.actions, minlength=count)
    last = episodes.actions[episodes.lengths.cumsum() - 1][episodes.terminated]
    ending = taken * (taken == np.bincount(last, minlength=count))
    return int(ending.argmax()) if ending.max() >= MIN_OCCURRENCES else None


class _Replay:
    """A simulator stitched from logged steps.

    An action has the result that it had in one of the most similar logged states. An action that
    these episodes never took ends the episode with the worst of their returns.
    """

    def __init__(self, problem: StepProblem, dialogues: Ints) -> None:
        self._problem, decisions = problem, problem.decisions
        steps, lengths = decisions.steps_of(dialogues), decisions.lengths[dialogues]
        self._features, self._masks = decisions.features[steps].toarray(), decisions.masks[steps]
        self._starts, self._horizon = lengths.cumsum() - lengths, int(decisions.lengths.max())
        rewards = problem.rewards.values[steps]
        self._rewards = np.vstack([rewards, np.add.reduceat(rewards, self._starts).min(axis=0)])
        self._is_last = np.zeros(len(steps) + 1, bool)
        self._is_last[[*(lengths.cumsum() - 1), -1]] = True
        self._similar = np.full((*self._masks.shape, _NEIGHBOURS), -1)
        actions = decisions.actions[steps]
        for action in np.unique(actions):
            rows = np.flatnonzero(self._masks[:, action])
            self._similar[rows, action] = self._nearest(rows, np.flatnonzero(actions == action))

    def _nearest(self, rows: Ints, pool: Ints) -> Ints:
        known = self._features[pool]
        distances = (known**2).sum(axis=1) / 2 - self._features[rows] @ known.T
        # Among equally near steps, as in a grid world, each state takes different ones.
        distances += 1e-4 * np.random.default_rng(0).random(distances.shape, np.float32)
        nearest = np.empty((len(rows), _NEIGHBOURS), int)
        for rank in range(_NEIGHBOURS):
            nearest[:, rank] = distances.argmin(axis=1)
            distances[np.arange(len(rows)), nearest[:, rank]] = np.inf
        return pool[nearest]

    def simulate(self, policy: Policy, count: int, seed: int) -> Rollouts:
        rng, tally = np.random.default_rng(seed), Tally()
        choices = policy.models.chooser(policy.rule, policy.mix)(self._features, self._masks)
        rows, states = np.arange(count), rng.choice(self._starts, count)
        totals, discounted = np.zeros((2, count, self._rewards.shape[1]))
        for time in range(self._horizon):
            tally.add(Choices(*(column[states] for column in choices)))
            draws = rng.integers(_NEIGHBOURS, size=count)[rows]
            steps = self._similar[states, choices.actions[states], draws]
            totals[rows] += self._rewards[steps]
            discounted[rows] += self._problem.rewards.gamma**time * self._rewards[steps]
            going = ~self._is_last[steps]
            if not going.any():
                break
            rows, states = rows[going], steps[going] + 1
        return Rollouts(self._problem.measure(totals, discounted), totals, discounted, tally)
