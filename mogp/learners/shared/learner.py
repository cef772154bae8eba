"""Q(lambda) with a linear GP that shares one model across a group of actions, such as all confirms.

The kernel is delta(group, group') f.f', where f holds the features of the state and of the action.
A hierarchical prior (`gp/pooled.py`) ties the state's coefficients across the groups that do not
end the episode. There is one Q for each objective, and the weights enter only when those are
summed, so every episode informs every weight. The targets are lambda-returns,

    G[t] = r[t] + gamma ((1 - lambda) Q(s[t+1], greedy action) + lambda G[t+1])

and those of recent steps are recomputed as Q improves.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from mogp.core.arrays import Bools, Floats, Ints, Keys, Masks
from mogp.core.compiled import jit
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.policy import best_allowed
from mogp.core.streams import derive_keys, normals, uniforms
from mogp.core.task import TaskSpec
from mogp.gp.pooled import PooledPosterior
from mogp.gp.structured import ActionFeatures
from mogp.learners.base import Learner, LearnerSettings
from mogp.learners.shared.giving_up import discourage_giving_up, recent_totals

_ACTION_INDICATOR = 0.5  # the value of the one-hot feature that tells a group's actions apart
_GROUP_DEVIATION = 0.25  # a group's prior deviation from the common mean, over `prior_scale`
# Early episodes change the policy most, so updates, exploration and replay all slow down later.
_BATCH_DOUBLES_AT = (300, 600, 1200, 2000)  # episodes
_EARLY_EPISODES, _MIN_ANNEALING = 130, 0.07
_NO_GIVING_UP_EPISODES = 1000  # the mask is lifted then, in case the task has nothing to gain


class SharedSettings(LearnerSettings):
    batch: int = Field(25, ge=1, le=4096)
    exploration: float = Field(0.5, ge=0)
    prior_scale: float = Field(0.4, ge=1e-3, le=1e3)  # the prior's deviation over the noise's
    trace: float = Field(0.7, ge=0, le=1)  # lambda; 1 regresses the plain returns
    revisions: int = Field(8, ge=0, le=1000)  # old targets revised for each new one, early on
    memory: int = Field(40_000, ge=0)  # the latest steps, whose targets are still revised
    focus: float = Field(0.7, ge=0, le=1)  # the share of weights taken from recent steps


@dataclass
class _Batch:
    """Stored episodes, with contexts for observations, and their current regression targets."""

    episodes: Episodes
    weights: Floats
    features: Floats
    groups: Ints
    targets: Floats


class SharedLearner(Learner[SharedSettings]):
    name = "shared"
    settings_type = SharedSettings
    incremental = True

    def __init__(self, spec: TaskSpec, settings: SharedSettings) -> None:
        super().__init__(spec, settings)
        self.features = features = ActionFeatures(spec, _ACTION_INDICATOR)
        shape = features.groups.max() + 1, len(spec.objectives), features.columns.shape[1]
        self.posterior = PooledPosterior(
            shape, settings.prior_scale, common=features.shared, deviation=_GROUP_DEVIATION
        )
        self._recent_totals: Floats = np.zeros(len(spec.objectives))
        # Which groups have ended an episode at its first step, and which actions count as giving
        # up. The latter is None until both such an action and another have been seen.
        self._ended_at_once: Bools = np.zeros(shape[0], bool)
        self._gives_up: Bools | None = None
        # Each objective's squared errors and their count. The prior is one error of its scale.
        self._errors = np.append(np.square(spec.objectives.scales), 1.0)
        self._memory: deque[_Batch] = deque()
        self._next_batch = 0  # the index in memory of the batch to replay next
        self._steps_to_revise = 0
        self._coefficients = self.features.blank_table(len(spec.objectives))

    @property
    def batch_size(self) -> int:
        return self.settings.batch * 2 ** sum(self.episodes >= at for at in _BATCH_DOUBLES_AT)

    def objective_means(self, contexts: Floats) -> Floats:
        """Each objective's Q, from `ActionFeatures.contexts`: (rows, objectives, actions)."""
        table = self._coefficients
        return (contexts @ table.reshape(len(table), -1)).reshape(-1, *table.shape[1:])

    def means(self, observations: Floats, weights: Floats) -> Floats:
        values = self.objective_means(self.features.contexts(observations))
        return (weights[:, None] @ values)[:, 0]

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        return _greedy(self.objective_means(self.features.contexts(observations)), masks, weights)

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        return self._deviations(self.features.contexts(observations), masks, weights)

    def _deviations(self, contexts: Floats, masks: Masks, weights: Floats) -> Floats:
        noise = np.square(weights) @ (self._errors[:-1] / self._errors[-1])
        variances = self.features.variances(self.posterior.covariance, contexts, masks)
        return np.sqrt(variances * noise[:, None])

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        """Thompson sampling on a falling share of steps, and the greedy action on the others."""
        contexts = self.features.contexts(observations)
        masks, weights = self._training_masks_and_weights(masks, weights)
        values = self.objective_means(contexts)
        actions = _greedy(values, masks, weights)
        explores = uniforms(derive_keys(keys, masks.shape[1]), 1)[:, 0] < self._annealing
        rows = np.flatnonzero(explores)
        if len(rows) > 0:
            contexts, masks, weights = contexts[rows], masks[rows], weights[rows]
            means = (weights[:, None] @ values[rows])[:, 0]
            spread = self.settings.exploration * self._deviations(contexts, masks, weights)
            draws = means + spread * normals(keys[rows], masks.shape[1])
            actions[rows] = best_allowed(draws, masks)
        return actions

    @property
    def _annealing(self) -> float:
        """The factor on exploration and replay: 1 at first, then falling as 1 / episodes."""
        return min(max(_EARLY_EPISODES / max(self.episodes, 1), _MIN_ANNEALING), 1.0)

    def _training_masks_and_weights(self, masks: Masks, weights: Floats) -> tuple[Masks, Floats]:
        if self._gives_up is None:
            return masks, weights
        forbidden = self._gives_up & (self.episodes < _NO_GIVING_UP_EPISODES)
        return discourage_giving_up(masks, weights, self._recent_totals, forbidden)

    def _find_giving_up(self) -> None:
        """Mark the actions that have ended an episode at its first step, and never led on."""
        gives_up = (self._ended_at_once & ~self.posterior.pooled)[self.features.groups]
        self._gives_up = gives_up if gives_up.any() and self.posterior.pooled.any() else None

    def sample_weights(self, keys: Keys) -> Floats:
        """Copy some weights from recent steps, which favours those that give long episodes."""
        weights = super().sample_weights(keys)
        if self._memory:
            recent = self._memory[-1].weights
            chance, place = uniforms(derive_keys(keys, 0), 2).T
            copied = chance < self.settings.focus
            weights[copied] = recent[(place[copied] * len(recent)).astype(int)]
        return weights

    def learn(self, episodes: Episodes) -> None:
        """Add the new steps to the posterior, update the noise estimate, and replay old steps."""
        batch = self._add_to_memory(episodes)
        predicted = self.objective_means(batch.episodes.observations)
        last_steps = episodes.lengths.cumsum() - 1
        continuing_groups = np.delete(batch.groups, last_steps)
        self.posterior.add_points(batch.features, batch.groups, pool=continuing_groups)
        only_steps = last_steps[(episodes.lengths == 1) & episodes.terminated]
        self._ended_at_once[batch.groups[only_steps]] = True
        self._find_giving_up()
        self._recent_totals = recent_totals(self._recent_totals, episodes.totals)
        self._update_targets(batch, predicted)
        errors = batch.targets - predicted[np.arange(len(predicted)), :, episodes.actions]
        self._errors += np.append(np.square(errors).sum(axis=0), len(errors))
        self._cache_coefficients()
        self._replay(round(self._annealing * self.settings.revisions * len(errors)))

    def _add_to_memory(self, episodes: Episodes) -> _Batch:
        contexts = self.features.contexts(episodes.observations)
        final = self.features.contexts(episodes.final_observations)
        batch = _Batch(
            replace(episodes, observations=contexts, final_observations=final),
            episodes.step_weights,
            self.features.of(contexts, episodes.actions),
            self.features.groups[episodes.actions],
            np.zeros(episodes.rewards.shape),
        )
        held = len(batch.targets) + sum(len(old.targets) for old in self._memory)
        while self._memory and held > self.settings.memory:
            held -= len(self._memory.popleft().targets)
            self._next_batch = max(self._next_batch - 1, 0)
        self._memory.append(batch)
        return batch

    def _replay(self, steps: int) -> None:
        """Recompute the targets of about `steps` stored steps, going round the memory in order."""
        self._steps_to_revise += steps
        while self._steps_to_revise > 0:
            batch = self._memory[self._next_batch]
            self._update_targets(batch, self.objective_means(batch.episodes.observations))
            self._steps_to_revise -= len(batch.targets)
            self._next_batch = (self._next_batch + 1) % len(self._memory)
            if self._next_batch == 0 or self._steps_to_revise <= 0:
                self._cache_coefficients()

    def _update_targets(self, batch: _Batch, predicted: Floats) -> None:
        """Compute a batch's lambda-returns from Q `predicted`, and replace its old targets."""
        episodes = batch.episodes
        truncated = ~episodes.terminated
        final_values = np.zeros(episodes.weights.shape)
        if truncated.any():
            final = self.objective_means(episodes.final_observations)
            greedy = self._greedy_values(final, episodes.final_masks, episodes.weights)
            final_values[truncated] = greedy[truncated]
        values = self._greedy_values(predicted, episodes.masks, batch.weights)
        # A lambda-return is a return discounted by gamma x lambda, of rewards with a value added.
        gamma = self.settings.gamma
        trace = self.settings.trace
        last = episodes.lengths.cumsum() - 1
        next_values = np.empty_like(values)
        next_values[:-1] = values[1:]
        next_values[last] = final_values
        rewards = episodes.rewards + gamma * (1 - trace) * next_values
        targets = replace(episodes, rewards=rewards).returns(gamma * trace, final_values)
        self.posterior.add_to_targets(batch.features, batch.groups, targets - batch.targets)
        batch.targets = targets

    def _greedy_values(self, values: Floats, masks: Masks, weights: Floats) -> Floats:
        best = _greedy(values, *self._training_masks_and_weights(masks, weights))
        return values[np.arange(len(values)), :, best].astype(float)

    def _cache_coefficients(self) -> None:
        self._coefficients = self.features.table(self.posterior.mean)

    def arrays(self) -> dict[str, np.ndarray]:
        """The posterior and running statistics. Replay memory is not stored.

        `precision` is (groups, features, features), and `evidence` (groups, objectives, features).
        `errors` holds each objective's summed squared error, and then their count. `pooled` and
        `ended_at_once` are 0 or 1 for each group, and `totals` is each objective's recent mean.
        """
        posterior = self.posterior
        return {
            "precision": posterior.precision,
            "evidence": posterior.information,
            "pooled": posterior.pooled.astype(float),
            "errors": self._errors,
            "totals": self._recent_totals,
            "ended_at_once": self._ended_at_once.astype(float),
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        # Files of format 1 come from a learner that pooled nothing and discounted no cost.
        added = ("pooled", "totals", "ended_at_once")
        absent = {name: np.zeros_like(self.arrays()[name]) for name in added}
        stored = self.checked_arrays({**absent, **arrays})
        if (stored["errors"] <= 0).any():
            raise InputError("its noise is not positive")
        try:
            self.posterior.set_state(stored["precision"], stored["evidence"], stored["pooled"] != 0)
        except np.linalg.LinAlgError as error:
            raise InputError("its precision is not positive definite") from error
        self._errors, self._recent_totals = stored["errors"], stored["totals"]
        self._ended_at_once = stored["ended_at_once"] != 0
        self._find_giving_up()
        self._cache_coefficients()


def _greedy(values: Floats, masks: Masks, weights: Floats) -> Ints:
    best = np.zeros(len(values), np.int64)
    _fill_greedy(values, masks, weights, best)
    return best


@jit
def _fill_greedy(values: Floats, masks: Masks, weights: Floats, best: Ints) -> None:
    for row in range(len(values)):
        highest = -np.inf
        for action in range(masks.shape[1]):
            if masks[row, action]:
                utility = 0.0
                for objective in range(weights.shape[1]):
                    utility += weights[row, objective] * values[row, objective, action]
                if utility > highest:
                    highest, best[row] = utility, action
