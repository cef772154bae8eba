"""Learning from logged observations, as `collect` writes them, with the logs as the simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from mogp.core.arrays import Floats, Ints
from mogp.core.episodes import Episodes
from mogp.core.task import TaskSpec
from mogp.corpora.step_logs import StepLog, without_arguments
from mogp.dialogue.conventions import stored_conventions
from mogp.dialogue.scenario import ENV_ID
from mogp.gp.features import feature_map
from mogp.learners.hybrid.dataset import (
    OFFSETS,
    Dataset,
    LoggedScores,
    Measures,
    Rollouts,
    SimulatedUsers,
    scaled_offset,
)
from mogp.learners.hybrid.models.combination import (
    Choices,
    Combination,
    DecisionCounts,
    LinearPolicy,
)
from mogp.learners.hybrid.models.decisions import MIN_OCCURRENCES, Decisions, Rewards

_NEIGHBOURS = 3
_MAX_REPLAYED_STEPS = 8000  # per fold, since finding neighbours costs the square of this
_CHUNK = 20_000


def step_features(spec: TaskSpec) -> Callable[[Floats], Floats]:
    """The features of observations. A dialogue's observation only needs a constant added."""
    return feature_map(spec) if spec.structure is None else _with_constant


def _with_constant(observations: Floats) -> Floats:
    return np.hstack([np.ones((len(observations), 1), np.float32), observations])


class StepDataset(Dataset):
    """Q has one objective for each column of the reward. The tables weight them equally."""

    score = "utility"

    def __init__(self, log: StepLog, gamma: float) -> None:
        self.log = log
        episodes = log.episodes
        self.name, self.notes, self.logging_policies = log.name, log.notes, log.policies
        self.objectives = log.spec.objectives
        self.conventions = stored_conventions(log.spec)
        self.synthetic = log.spec.env_id == ENV_ID  # our own simulator made them
        self.featurise = step_features(log.spec)
        parts = np.split(episodes.observations, range(_CHUNK, len(episodes.actions), _CHUNK))
        features = vstack([csr_array(self.featurise(p).astype(np.float32)) for p in parts], "csr")
        self.decisions = Decisions(features, episodes.actions, episodes.masks, episodes.lengths)
        self.rewards = Rewards(episodes.rewards, episodes.terminated, gamma)
        self.mix = np.full(len(self.objectives), 1 / len(self.objectives))
        self.end_action = _find_end_action(episodes)
        measures = self.measure(episodes.totals, episodes.returns(gamma)[self.decisions.starts])
        self.logged = LoggedScores(np.arange(len(episodes)), log.systems, measures)

    def combinations(self) -> list[Combination]:
        return [scaled_offset(offset, self.ranges, self.mix) for offset in OFFSETS]

    def simulated_users(
        self, dialogues: Ints, held_out: Ints, rng: np.random.Generator
    ) -> SimulatedUsers:
        dialogues = rng.permutation(dialogues)
        last_kept = np.searchsorted(self.decisions.lengths[dialogues].cumsum(), _MAX_REPLAYED_STEPS)
        return SimulatedUsers({"replay": Replay(self, dialogues[: last_kept + 1]).simulate})

    def policy_fields(self) -> dict[str, Any]:
        spec = without_arguments(self.log.spec)
        needs_mask = not self.decisions.masks.all()
        return {"actions": spec.actions, "task": spec, "needs_mask": needs_mask}

    def measure(self, totals: Floats, discounted: Floats) -> Measures:
        means = totals / self.objectives.scales
        named = {f"mean {name}": means[:, at] for at, name in enumerate(self.objectives.names)}
        return {self.score: discounted @ self.mix, **named}


def _find_end_action(episodes: Episodes) -> int | None:
    """The commonest action that ended its episode whenever it was taken."""
    count = episodes.masks.shape[1]
    taken = np.bincount(episodes.actions, minlength=count)
    last = episodes.actions[episodes.lengths.cumsum() - 1][episodes.terminated]
    ending = taken * (taken == np.bincount(last, minlength=count))
    return int(ending.argmax()) if ending.max() >= MIN_OCCURRENCES else None


class Replay:
    """A nearest-neighbour simulator, made of logged transitions.

    An action has the reward and next state that it had in one of the nearest logged states. One
    that was never logged ends the episode with the worst logged return. A logged truncation is no
    end: simulated episodes run on, up to the length of the longest logged one.
    """

    def __init__(self, dataset: StepDataset, chosen: Ints) -> None:
        self._dataset = dataset
        decisions, episodes = dataset.decisions, dataset.log.episodes
        steps, lengths = decisions.steps_of(chosen), decisions.lengths[chosen]
        terminated = episodes.terminated[chosen]
        last = lengths.cumsum() - 1
        truncated = chosen[~terminated]
        # The states are the logged steps', followed by the final states of truncated episodes.
        finals = dataset.featurise(episodes.final_observations[truncated])
        self._features = np.vstack([decisions.features[steps].toarray(), finals], dtype=np.float32)
        self._masks = np.vstack([decisions.masks[steps], episodes.final_masks[truncated]])
        self._starts = last + 1 - lengths
        self._horizon = int(decisions.lengths.max())
        # The transitions are the steps, and then the one for an action that was never taken.
        rewards = dataset.rewards.values[steps]
        self._rewards = np.vstack([rewards, np.add.reduceat(rewards, self._starts).min(axis=0)])
        self._next = np.append(np.arange(len(steps)) + 1, -1)  # -1 is the terminal state
        self._next[last[terminated]] = -1
        self._next[last[~terminated]] = len(steps) + np.arange(len(truncated))
        self._neighbours = np.full((*self._masks.shape, _NEIGHBOURS), -1)
        actions = decisions.actions[steps]
        for action in np.unique(actions):
            rows = np.flatnonzero(self._masks[:, action])
            self._neighbours[rows, action] = self._nearest(rows, np.flatnonzero(actions == action))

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

    def simulate(self, policy: LinearPolicy, count: int, seed: int) -> Rollouts:
        rng, counts = np.random.default_rng(seed), DecisionCounts()
        choices = policy.chooser(seed)(self._features, self._masks)
        rows, states = np.arange(count), rng.choice(self._starts, count)
        totals, discounted = np.zeros((2, count, self._rewards.shape[1]))
        for time in range(self._horizon):
            counts.add(Choices(*(column[states] for column in choices)))
            draws = rng.integers(_NEIGHBOURS, size=count)[rows]
            steps = self._neighbours[states, choices.actions[states], draws]
            totals[rows] += self._rewards[steps]
            discounted[rows] += self._dataset.rewards.gamma**time * self._rewards[steps]
            running = self._next[steps] >= 0
            if not running.any():
                break
            rows, states = rows[running], self._next[steps[running]]
        return Rollouts(self._dataset.measure(totals, discounted), totals, discounted, counts)
