"""The `deep` learner: PPO (Schulman et al. 2017) with the weights as an input.

Each episode draws its own weights w. An actor gives the action for (observation, w), and a critic
the return of each objective. After every few thousand steps, `learn` estimates each objective's
advantage, weights them by w, and takes a few passes of clipped policy gradient.

Two additions find and keep rare rewards. The posterior standard deviation of the critic's GP is a
bonus for reaching new states, and the best episodes so far are imitated under all weights.

Schedules read the count of steps and never the budget, so more training simply carries on. The
policy that is tested and stored is a running average of the actor, which takes the place of a
learning rate that falls to zero.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field, field_validator

from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError, NotFiniteError
from mogp.core.streams import derive_keys, uniforms
from mogp.core.task import TaskSpec
from mogp.learners.base import Learner, LearnerSettings, checked_array
from mogp.learners.deep.advantages import (
    following,
    generalised_advantages,
    standardised,
    weighted_in_deviations,
)
from mogp.learners.deep.critic import Critic
from mogp.learners.deep.distributions import Categorical, Gaussian
from mogp.learners.deep.imitation import Archive
from mogp.learners.deep.inputs import Inputs
from mogp.learners.network import Network, Optimiser
from mogp.learners.stream import Rollout

_MINIBATCH = 512
_CLIP = 0.2  # how far PPO lets an action's probability move in one update
_TRACE = 0.9  # the lambda of generalised advantage estimation
_AVERAGING = 0.1  # the newest actor's share of the running average
_HALF_LIFE = 300_000  # `_decay`, which drives every schedule, is 1/2 after so many steps
_STRETCH = 1.2  # weights come from a simplex this much too large, so that its corners occur
_RESCALED = 0.25  # the share of weights that are divided by the rewards' scales
_SPARSE = 0.9  # an objective is sparse if more of its rewards than this repeat the last step's
_IMITATION_STEPS = 400_000  # imitation favours luck, so it fades to nothing over these steps
_IMITATED_UP_TO = 1 / 3  # the probability beyond which an action is not imitated
_IMITATED = 128  # steps in each minibatch
_CUT, _UNCUT = 2.0, 0.1  # most episodes are cut after about so many horizons; this share is not
_FEWEST_COPIES = 4


class DeepSettings(LearnerSettings):
    gamma: float = Field(0.99, ge=0, le=1)
    batch: int = Field(32, ge=1, le=4096)  # environments side by side
    exploration: float = Field(1.0, ge=0)  # multiplies the entropy bonus, or the action noise
    novelty: float = Field(0.5, ge=0)  # the weight of the GP's deviation as a bonus
    imitation: float = Field(0.3, ge=0)  # the weight of self-imitation
    width: int = Field(64, ge=1, le=1024)  # of each of the two hidden layers
    learning_rate: float = Field(2e-3, gt=0)
    epochs: int = Field(4, ge=1, le=100)  # passes over each rollout
    rollout: int = Field(4096, ge=1)  # steps between updates

    @field_validator("batch")
    @classmethod
    def _divides_restart_interval(cls, batch: int) -> int:
        if batch.bit_count() != 1:
            raise ValueError(f"it must be a power of two, not {batch}")
        return batch


class _Samples(NamedTuple):
    """Steps for the actor to learn from, a row for each."""

    inputs: Floats
    masks: Masks
    actions: Actions
    advantages: Floats

    def take(self, rows: np.ndarray) -> "_Samples":
        return _Samples._make(array.take(rows, axis=0) for array in self)


class DeepLearner(Learner[DeepSettings]):
    """On-policy, so it needs many steps, but it assumes nothing about the dynamics."""

    name = "deep"
    settings_type = DeepSettings
    continuous_actions = True
    weights_are_inputs = True
    restart_interval = 2**15
    default_steps = 2**19
    default_eval_episodes = 20

    def __init__(self, spec: TaskSpec, settings: DeepSettings) -> None:
        super().__init__(spec, settings)
        self.inputs = Inputs(spec)
        box, actions = spec.action_box, len(spec.actions)
        self.distribution = (
            Categorical(actions, settings.exploration)
            if box is None
            else Gaussian(box, settings.exploration)
        )
        hidden = (self.inputs.width, settings.width, settings.width)
        self._actor = Network((*hidden, self.distribution.width))
        self.averaged_actor = Network((*hidden, self.distribution.width))
        # The critic's last output is the return of the novelty bonus.
        self._critic = Critic((*hidden, len(spec.objectives) + 1), actions)
        self._actor_optimiser = Optimiser(self._actor)
        self._critic_optimiser = Optimiser(self._critic.network)
        self._updates = np.zeros((), np.int64)
        self._copies = np.array(settings.batch, np.int64)
        self._one_start = np.ones((), bool)  # whether every episode has begun alike
        self._archive: Archive | None = None
        self._seed = 0
        self._fixed_weights: Floats | None = None

    @property
    def batch_size(self) -> int:
        return int(self._copies)

    @property
    def rollout_steps(self) -> int:
        return self.settings.rollout

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        outputs = self.averaged_actor(self.inputs(observations, weights))
        return self.distribution.mode(outputs, masks)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        outputs = self._actor(self.inputs(observations, weights))
        return self.distribution.sample(outputs, masks, keys)

    def means(self, observations: Floats, weights: Floats) -> Floats:
        return self._action_values(observations, weights)[0]

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        return self._action_values(observations, weights)[1]

    def sample_weights(self, keys: Keys) -> Floats:
        uniform = super().sample_weights(keys)
        weights = np.maximum(_STRETCH * uniform - (_STRETCH - 1) / uniform.shape[1], 0)
        weights[uniforms(derive_keys(keys, 0), 1)[:, 0] < _RESCALED] /= self.inputs.reward_scales
        return weights / weights.sum(axis=1, keepdims=True)

    def episode_limits(self, keys: Keys) -> Floats:
        """Cut most episodes short: steps far beyond the discount's horizon hardly count."""
        if self.settings.gamma == 1:
            return super().episode_limits(keys)
        whether, when = uniforms(keys, 2).T
        limits = _CUT * (0.5 + when) / min(1 - self.settings.gamma, 0.01)
        return np.where(whether < _UNCUT, np.inf, limits)

    def begin(self, seed: int, weights: Floats | None) -> None:
        self._seed, self._fixed_weights = seed % 2**64, weights

    def learn(self, episodes: Episodes) -> None:
        rng = np.random.default_rng([self._seed, int(self._updates)])
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                self._update(episodes, rng)
            finite = all(np.isfinite(array).all() for array in self.arrays().values())
        except (FloatingPointError, np.linalg.LinAlgError):
            finite = False
        if not finite:
            raise NotFiniteError(
                f"the deep learner's networks diverged after {self.steps:,} steps. Look for huge "
                "rewards or observations, or lower its learning_rate"
            )
        self._updates += 1
        longest = episodes.longest if isinstance(episodes, Rollout) else 0
        if self._copies > _FEWEST_COPIES and longest * self._copies == self.restart_interval:
            self._copies //= 2  # an episode filled the time between restarts; fewer run for longer

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            **self.inputs.arrays(),
            **_prefixed("actor", self.averaged_actor.arrays()),
            **_prefixed("critic", self._critic.arrays()),
            "updates": self._updates,
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        _fill(self.arrays(), arrays)
        _fill(self._actor.arrays(), self.averaged_actor.arrays())
        variances = np.append(self.inputs.observations.variance, self.inputs.rewards.variance)
        if self._updates < 0 or variances.min() < 0 or self._critic.scales.min() <= 0:
            raise InputError("its counts or scales are impossible")

    def training_arrays(self) -> dict[str, np.ndarray]:
        archive = {} if self._archive is None else self._archive._asdict()
        return self._training_state() | _prefixed("archive", archive)

    def restore_training(self, arrays: Mapping[str, np.ndarray]) -> None:
        _fill(self._training_state(), arrays)
        if "archive_lengths" in arrays:
            self._archive = Archive._make(arrays[f"archive_{name}"] for name in Archive._fields)

    def _training_state(self) -> dict[str, np.ndarray]:
        return {
            **_prefixed("newest_actor", self._actor.arrays()),
            **_prefixed("actor_optimiser", self._actor_optimiser.arrays()),
            **_prefixed("critic_optimiser", self._critic_optimiser.arrays()),
            "copies": self._copies,
            "one_start": self._one_start,
        }

    @property
    def _decay(self) -> float:
        return 1 / (1 + self.steps / _HALF_LIFE)

    def _action_values(self, observations: Floats, weights: Floats) -> tuple[Floats, Floats]:
        without_novelty = np.pad(weights, ((0, 0), (0, 1)))
        return self._critic.action_values(self.inputs(observations, weights), without_novelty)

    def _update(self, episodes: Episodes, rng: np.random.Generator) -> None:
        """One round of PPO."""
        weights, first = episodes.step_weights, self._updates == 0
        inputs = self.inputs(episodes.observations, weights)
        acted = self.distribution.score(self._actor(inputs), episodes.masks, episodes.actions)
        advantages, returns, novelty_weights = self._advantages(episodes, inputs)
        covariance = np.atleast_2d(np.cov(advantages[:, :-1].T, bias=True))
        gains = standardised(weighted_in_deviations(advantages[:, :-1], weights, covariance))
        gains = standardised(gains + novelty_weights * standardised(advantages[:, -1]))

        self.inputs.update(episodes)
        if first:  # their last layers are 0, so this changes no output
            self._actor.randomise(rng)
            self._critic.network.randomise(rng)
        floors = 0.01 * np.append(self.inputs.reward_scales, 1)
        targets = self._critic.standardise(returns, floors, first)
        inputs = self.inputs(episodes.observations, weights)
        samples = _Samples(inputs, episodes.masks, episodes.actions, gains.astype(np.float32))
        imitated = self._steps_to_imitate(episodes, covariance, rng)

        # A short rollout, as at the end of a budget, must not move the policy as a full one does.
        fullness = min(1, len(inputs) / min(_MINIBATCH, self.settings.rollout))
        rate = self.settings.learning_rate * math.sqrt(self._decay) * fullness
        for _ in range(self.settings.epochs):
            order = rng.permutation(len(inputs))
            for rows in np.array_split(order, math.ceil(len(order) / _MINIBATCH)):
                batch = samples.take(rows)
                gradients = self._ppo_gradients(batch, acted.log_probabilities[rows])
                if imitated is not None:
                    some = imitated.take(rng.integers(len(imitated.inputs), size=_IMITATED))
                    gradients = list(map(np.add, gradients, self._imitation_gradients(some)))
                self._actor_optimiser.step(gradients, rate)
                gradients = self._critic.gradients(batch.inputs, targets[rows])
                self._critic_optimiser.step(gradients, rate)
        self._critic.condition(inputs, episodes.actions, targets)
        share = max(_AVERAGING, 1 / (1 + int(self._updates)))
        for average, layer in zip(self.averaged_actor.layers, self._actor.layers, strict=True):
            average += share * (layer - average)

    def _advantages(self, episodes: Episodes, inputs: Floats) -> tuple[Floats, Floats, Floats]:
        """Advantages and returns, (steps, objectives + 1), and the weight of their last column.

        That column's reward is novelty: the GP's standard deviation at the next observation. It
        counts as far as the weights rest on sparse objectives, as dense ones guide the search.
        """
        critic = self._critic
        features = critic.features(inputs)
        finals = critic.features(self.inputs(episodes.final_observations, episodes.weights))
        sparse = (episodes.rewards == np.roll(episodes.rewards, 1, axis=0)).mean(axis=0) > _SPARSE
        strength = self.settings.novelty * self._decay * (episodes.step_weights @ sparse)
        novelty = np.zeros(len(inputs))
        if strength.any():
            deviations = np.sqrt(critic.gp.variances(following(episodes, features, finals)))
            novelty = standardised(deviations).clip(-3, 5)
        rewards, values = np.column_stack([episodes.rewards, novelty]), critic.values(features)
        advantages = generalised_advantages(
            episodes, rewards, values, critic.values(finals), self.settings.gamma, _TRACE
        )
        return advantages, advantages + values, strength

    def _ppo_gradients(self, batch: _Samples, old_log_probabilities: Floats) -> list[Floats]:
        """The gradient of PPO's clipped loss, for each layer of the actor."""
        activations = self._actor.activations(batch.inputs)
        score = self.distribution.score(activations[-1], batch.masks, batch.actions, self._decay)
        ratios = np.exp((score.log_probabilities - old_log_probabilities).clip(-20, 2))
        clipped = np.where(batch.advantages > 0, ratios > 1 + _CLIP, ratios < 1 - _CLIP)
        ascent = (~clipped * ratios * batch.advantages)[:, None] * score.gradients
        return self._actor.gradients(activations, (ascent + score.regulariser) / -len(ratios))

    def _imitation_gradients(self, batch: _Samples) -> list[Floats]:
        """The gradient of the negative log-probability, weighted by the advantages.

        The best episodes may only be lucky. So imitation stops short of making an action the
        likeliest, and leaves that to the policy gradient, which follows expected returns.
        """
        activations = self._actor.activations(batch.inputs)
        score = self.distribution.score(activations[-1], batch.masks, batch.actions)
        unlikely = score.log_probabilities < math.log(_IMITATED_UP_TO)
        ascent = (unlikely * batch.advantages)[:, None] * score.gradients
        return self._actor.gradients(activations, ascent / -len(ascent))

    def _steps_to_imitate(
        self, episodes: Episodes, covariance: Floats, rng: np.random.Generator
    ) -> _Samples | None:
        """Steps of the best episodes under new weights, and how far they beat the critic there."""
        strength = self.settings.imitation * (1 - self.steps / _IMITATION_STEPS)
        if strength <= 0 or not self._one_start or not self.spec.actions:
            self._archive = None
            return None
        weights = self.sample_weights(rng.integers(2**64, size=2048, dtype=np.uint64))
        if self._fixed_weights is not None:
            weights[:] = self._fixed_weights
        if isinstance(episodes, Rollout) and episodes.completed is not None:
            archive = Archive.of(episodes.completed, self.settings.gamma)
            archive = archive if self._archive is None else self._archive.joined(archive)
            self._one_start[...] = archive.has_one_start
            self._archive = archive.pruned(weights[:256]) if self._one_start else None
        if (kept := self._archive) is None:
            return None
        steps = kept.sample(weights, rng)
        inputs = self.inputs(kept.observations[steps], weights)
        expected = self._critic.values(self._critic.features(inputs))[:, :-1]
        gains = weighted_in_deviations(kept.returns[steps] - expected, weights, covariance)
        gains = (strength * gains.clip(0, 3)).astype(np.float32)
        return _Samples(inputs, kept.masks[steps], kept.actions[steps], gains)


def _prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def _fill(own: Mapping[str, np.ndarray], stored: Mapping[str, np.ndarray]) -> None:
    """Overwrite each of a learner's own arrays with the stored one of its name."""
    for name, array in own.items():
        array[...] = checked_array(stored, name, array.shape, array.dtype).reshape(array.shape)
