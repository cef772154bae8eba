"""The `replay` learner: fitted Q-iteration on stored transitions, solved anew for any weights."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.policy import best_allowed
from mogp.core.streams import uniforms
from mogp.core.task import TaskSpec
from mogp.learners.base import Learner, LearnerSettings, Step, checked_array
from mogp.learners.model.coding import size_error
from mogp.learners.replay.memory import (
    Memory,
    empty_memory,
    episode_memory,
    joined,
    restored_memory,
    step_memory,
    thinned,
)
from mogp.learners.replay.planning import GreedyPlanner, OptimisticPlanner, counting_cells

_MAX_GAMMA = 0.999  # at 1, a loop that costs nothing ties with finishing, and values may diverge
_TRACE = 0.85  # the lambda of the lambda-returns, where observations do not repeat
_MAX_PAIRS = 2**16
_MAX_STORED_NUMBERS = 2**23


class ReplaySettings(LearnerSettings):
    gamma: float = Field(0.99, ge=0, le=1)
    batch: int = Field(8, ge=1, le=4096)
    exploration: float = Field(2.0, ge=0)
    memory: int = Field(50_000, ge=8)  # transitions kept
    cells: int = Field(8192, ge=1)  # in one tree
    trees: int = Field(8, ge=1, le=64)


class ReplayLearner(Learner[ReplaySettings]):
    """Off-policy: a transition informs every weight vector, whichever it was gathered under.

    Its whole state is its memory. Everything else is fitted from that when first needed.
    """

    name = "replay"
    settings_type = ReplaySettings
    _recent: list[Step]  # of the batch under way
    _unfitted: int  # of those steps, how many exploration has not seen
    _optimistic: OptimisticPlanner | None
    _greedy: GreedyPlanner | None

    def __init__(self, spec: TaskSpec, settings: ReplaySettings) -> None:
        super().__init__(spec, settings)
        self._gamma = min(settings.gamma, _MAX_GAMMA)
        self._capacity = min(settings.memory, _MAX_STORED_NUMBERS // len(spec.observation))
        # Fewer cells than rows, or inherited visits would make every observation seem to recur.
        self._limit = min(settings.cells, _MAX_PAIRS // len(spec.actions), self._capacity // 2)
        self._remember(empty_memory(spec))

    @property
    def notes(self) -> tuple[str, ...]:
        note = "These observations are continuous, where --learner model usually needs fewer steps."
        return (note,) if self.better_learner == "model" else ()

    @property
    def better_learner(self) -> str | None:
        if all(entry.kind != "real" for entry in self.spec.observation):
            return super().better_learner
        return super().better_learner or ("deep" if size_error(self.spec) else "model")

    def means(self, observations: Floats, weights: Floats) -> Floats:
        return self._fitted()(observations, weights)[0]

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        return self._fitted()(observations, weights)[1]

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        """Act on upper confidence bounds, with noise so that parallel episodes spread out."""
        optimism = self.settings.exploration
        if self._optimistic is None:
            memory = self._memory
            if self._recent:
                memory = joined([memory, step_memory(self._recent)], self._limit)
            self._optimistic = OptimisticPlanner(
                memory, gamma=self._gamma, limit=self._limit, optimism=optimism
            )
        values, deviations = self._optimistic(observations, weights)
        return best_allowed(values + optimism * deviations * uniforms(keys, masks.shape[1]), masks)

    def observe(self, step: Step) -> None:
        """Refit within episodes early in training, or they would repeat one mistake to the end."""
        self._recent.append(
            step._replace(
                next_observations=step.next_observations.take(step.rows, axis=0),
                next_masks=step.next_masks.take(step.rows, axis=0),
                terminated=step.terminated[step.rows],
            )
        )
        self._unfitted += len(step.rows)
        # Each term stops the cost of refits from growing faster than the number of steps.
        if self._unfitted >= max(self._memory.rows / 8, self.steps / 200, len(self._recent) / 2):
            self._optimistic, self._unfitted = None, 0

    def learn(self, episodes: Episodes) -> None:
        memory = joined([self._memory, episode_memory(episodes)], self._limit)
        if memory.rows > self._capacity:
            cells = counting_cells(memory, self._limit).locate(memory.observations)
            pairs = cells * len(self.spec.actions) + memory.actions
            memory = thinned(memory, pairs, self._capacity * 7 // 8)
        self._remember(memory)

    def sample_weights(self, keys: Keys) -> Floats:
        """One vector for the whole batch, so that one plan serves it; uniform in scaled rewards."""
        weights = super().sample_weights(keys[:1]) / self._memory.reward_scales()
        return np.repeat(weights / weights.sum(), len(keys), axis=0)

    def arrays(self) -> dict[str, np.ndarray]:
        """The transitions, oldest first, from which Q is refitted; and `trace`, its lambda.

        A row stands for `visits` steps, whose mean reward and mean square are `rewards` and
        `squares`. `terminated` is false at a time limit.
        """
        return {**self._memory._asdict(), "trace": np.array([self._trace])}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        # Files of format 1 have none, and act as they did until they are trained further.
        (trace,) = checked_array({"trace": np.zeros(1), **arrays}, "trace", (1,))
        if not 0 <= trace <= 1:
            raise InputError("its trace is not from 0 to 1")
        self._remember(restored_memory(self.spec, arrays), trace)

    def _remember(self, memory: Memory, trace: float = _TRACE) -> None:
        self._memory, self._trace = memory, trace
        self._recent, self._unfitted = [], 0
        self._optimistic = self._greedy = None

    def _fitted(self) -> GreedyPlanner:
        if self._greedy is None:
            self._greedy = GreedyPlanner(
                self._memory,
                gamma=self._gamma,
                limit=self._limit,
                trees=self.settings.trees,
                trace=self._trace,
            )
        return self._greedy
