"""The `deep` learner: PPO (Schulman et al. 2017) with the weights as an input.

Each episode draws its own weights w. An actor gives the action for (observation, w), and a critic
the return of each objective. After every few thousand steps, `learn` estimates each objective's
advantage, weights them by w, and takes a few passes of clipped policy gradient.

Two additions find and keep rare rewards. The posterior standard deviation of the critic's GP is a
bonus for reaching new states, and the best episodes so far are imitated under all weights.

Schedules read the count of steps and never the budget, so more training simply carries on.
"""

import math
from collections.abc import Mapping

import numpy as np
from pydantic import Field, field_validator

from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError, NotFiniteError
from mogp.core.streams import derive_keys, uniforms
from mogp.core.task import TaskSpec
from mogp.learners.base import Learner, LearnerSettings, checked_array
from mogp.learners.deep.actor import ActorNetwork, Samples
from mogp.learners.deep.advantages import (
    at_next_steps,
    generalised_advantages,
    scalarise_advantages,
    standardised,
)
from mogp.learners.deep.critic import Critic
from mogp.learners.deep.distributions import Categorical, Gaussian
from mogp.learners.deep.imitation import Archive
from mogp.learners.deep.inputs import Inputs
from mogp.learners.network import Optimiser
from mogp.learners.stream import Rollout

_MINIBATCH = 512
_TRACE = 0.9  # the lambda of generalised advantage estimation
_HALF_LIFE = 300_000  # `_decay`, which drives every schedule, is 1/2 after so many steps
_STRETCH = 1.2  # weights come from a simplex this much too large, so that its corners occur
_RESCALED = 0.25  # the share of weights that are divided by the rewards' scales
_SPARSE = 0.9  # an objective is sparse if more of its rewards than this repeat the last step's
_IMITATION_STEPS = 400_000  # imitation favours luck, so it fades to nothing over these steps
_IMITATION_DRAWS, _IMITATED = 2048, 128  # imitated steps for each update, and in each minibatch
_ARCHIVE_WEIGHTS = 256  # the random weight vectors whose best episodes are kept
_CUT, _UNCUT = 2.0, 0.1  # most episodes are cut after about so many horizons; this share is not
_FEWEST_COPIES = 4


class DeepSettings(LearnerSettings):
    gamma: float = Field(0.99, ge=0, le=1)
    batch: int = Field(32, ge=1, le=4096)  # environments in parallel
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
        distribution = (
            Categorical(len(spec.actions), settings.exploration)
            if spec.action_box is None
            else Gaussian(spec.action_box, settings.exploration)
        )
        sizes = (self.inputs.width, settings.width, settings.width)
        self.actor = ActorNetwork(sizes, distribution)
        # The critic has an output for each objective, and a last one for the novelty bonus.
        self._critic = Critic((*sizes, len(spec.objectives) + 1), len(spec.actions))
        self._critic_optimiser = Optimiser(self._critic.network)
        # These three are arrays so that `restore` can fill them like the rest.
        self._updates = np.zeros((), np.int64)
        self._copies = np.array(settings.batch, np.int64)  # environments in parallel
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
        outputs = self.actor.average(self.inputs(observations, weights))
        return self.actor.distribution.mode(outputs, masks)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        outputs = self.actor.network(self.inputs(observations, weights))
        return self.actor.distribution.sample(outputs, masks, keys)

    def means(self, observations: Floats, weights: Floats) -> Floats:
        return self._action_values(observations, weights)[0]

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        return self._action_values(observations, weights)[1]

    def sample_weights(self, keys: Keys) -> Floats:
        """Draw from a stretched simplex, and divide some draws by the rewards' scales."""
        uniform = super().sample_weights(keys)
        weights = np.maximum(_STRETCH * uniform - (_STRETCH - 1) / uniform.shape[1], 0)
        weights[uniforms(derive_keys(keys, 0), 1)[:, 0] < _RESCALED] /= self.inputs.reward_scales
        return weights / weights.sum(axis=1, keepdims=True)

    def episode_limits(self, keys: Keys) -> Floats:
        """Cut most episodes short: steps far beyond the discount's horizon hardly count."""
        if self.settings.gamma == 1:  # every step counts
            return super().episode_limits(keys)
        chances, lengths = uniforms(keys, 2).T
        # A low discount does not shorten the cut: tests still play episodes to their ends.
        limits = _CUT * (0.5 + lengths) / min(1 - self.settings.gamma, 0.01)
        return np.where(chances < _UNCUT, np.inf, limits)

    def begin(self, seed: int, weights: Floats | None) -> None:
        self._seed, self._fixed_weights = seed % 2**64, weights

    def learn(self, episodes: Episodes) -> None:
        """Update on one rollout. Raises `NotFiniteError` if the networks diverge."""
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
        """The inputs' scaling, the averaged actor, and the critic with its GPs."""
        return {
            **self.inputs.arrays(),
            **_prefixed("actor", self.actor.average.arrays()),
            **_prefixed("critic", self._critic.arrays()),
            "updates": self._updates,
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        _fill(self.arrays(), arrays)
        _fill(self.actor.network.arrays(), self.actor.average.arrays())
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
            **_prefixed("newest_actor", self.actor.network.arrays()),
            **_prefixed("actor_optimiser", self.actor.optimiser.arrays()),
            **_prefixed("critic_optimiser", self._critic_optimiser.arrays()),
            "copies": self._copies,
            "one_start": self._one_start,
        }

    @property
    def _decay(self) -> float:
        """1 at first, and then falling as 1 / steps."""
        return 1 / (1 + self.steps / _HALF_LIFE)

    def _action_values(self, observations: Floats, weights: Floats) -> tuple[Floats, Floats]:
        without_novelty = np.pad(weights, ((0, 0), (0, 1)))
        return self._critic.action_values(self.inputs(observations, weights), without_novelty)

    def _update(self, episodes: Episodes, rng: np.random.Generator) -> None:
        """One round of PPO: estimate advantages, adapt the scaling, and train both networks."""
        inputs = self.inputs(episodes.observations, episodes.step_weights)
        old_log_probabilities = self.actor.log_probabilities(
            inputs, episodes.masks, episodes.actions
        )
        advantages, returns, covariance = self._estimate_advantages(episodes, inputs)

        is_first = bool(self._updates == 0)
        if is_first:  # their last layers stay 0, so this changes no output
            self.actor.network.randomise(rng)
            self._critic.network.randomise(rng)
        self.inputs.update(episodes)
        inputs = self.inputs(episodes.observations, episodes.step_weights)
        least_scales = 0.01 * np.append(self.inputs.reward_scales, 1)
        targets = self._critic.standardise(returns, least_scales, is_first)

        samples = Samples(inputs, episodes.masks, episodes.actions, advantages)
        imitated = self._steps_to_imitate(episodes, covariance, rng)
        self._descend(samples, old_log_probabilities, targets, imitated, rng)
        self._critic.condition(inputs, episodes.actions, targets)
        self.actor.update_average(int(self._updates) + 1)

    def _estimate_advantages(
        self, episodes: Episodes, inputs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the actor's advantages, (steps,), the critic's targets, (steps, objectives + 1),
        and the covariance of the objectives' advantages.
        """
        critic, weights = self._critic, episodes.step_weights
        features = critic.features(inputs)
        final_features = critic.features(self.inputs(episodes.final_observations, episodes.weights))
        # Dense rewards guide the search by themselves, and the bonus only slows their learning.
        repeats = episodes.rewards == np.roll(episodes.rewards, 1, axis=0)
        is_sparse = repeats.mean(axis=0) > _SPARSE
        novelty_weights = self.settings.novelty * self._decay * (weights @ is_sparse)
        novelty = np.zeros(len(inputs))
        if novelty_weights.any():
            next_features = at_next_steps(episodes, features, final_features)
            novelty = standardised(np.sqrt(critic.gp.variances(next_features))).clip(-3, 5)

        rewards = np.column_stack([episodes.rewards, novelty])
        values, final_values = critic.values(features), critic.values(final_features)
        advantages = generalised_advantages(
            episodes, rewards, values, final_values, self.settings.gamma, _TRACE
        )
        covariance = np.atleast_2d(np.cov(advantages[:, :-1].T, bias=True))
        scalar = standardised(scalarise_advantages(advantages[:, :-1], weights, covariance))
        scalar = standardised(scalar + novelty_weights * standardised(advantages[:, -1]))
        return scalar.astype(np.float32), advantages + values, covariance

    def _descend(
        self,
        samples: Samples,
        old_log_probabilities: Floats,
        targets: Floats,
        imitated: Samples | None,
        rng: np.random.Generator,
    ) -> None:
        """Train the actor and the critic for a few epochs of minibatches."""
        actor, count = self.actor, len(targets)
        # A short rollout, as at the end of a budget, must not move the policy as a full one does.
        fullness = min(1, count / min(_MINIBATCH, self.settings.rollout))
        rate = self.settings.learning_rate * math.sqrt(self._decay) * fullness
        for _ in range(self.settings.epochs):
            for rows in np.array_split(rng.permutation(count), math.ceil(count / _MINIBATCH)):
                batch = samples.take(rows)
                gradients = actor.ppo_gradients(batch, old_log_probabilities[rows], self._decay)
                if imitated is not None:
                    some = imitated.take(rng.integers(len(imitated.inputs), size=_IMITATED))
                    gradients = list(map(np.add, gradients, actor.imitation_gradients(some)))
                actor.optimiser.step(gradients, rate)
                self._critic_optimiser.step(
                    self._critic.gradients(batch.inputs, targets[rows]), rate
                )

    def _steps_to_imitate(
        self, episodes: Episodes, covariance: Floats, rng: np.random.Generator
    ) -> Samples | None:
        """Draw steps of the best episodes under new weights, with their lead over the critic."""
        strength = self.settings.imitation * (1 - self.steps / _IMITATION_STEPS)
        if strength <= 0 or not self._one_start or not self.spec.actions:
            self._archive = None
            return None
        weights = self.sample_weights(rng.integers(2**64, size=_IMITATION_DRAWS, dtype=np.uint64))
        if self._fixed_weights is not None:
            weights[:] = self._fixed_weights
        if isinstance(episodes, Rollout) and episodes.completed is not None:
            self._add_to_archive(episodes.completed, weights[:_ARCHIVE_WEIGHTS])
        if (archive := self._archive) is None:
            return None
        steps = archive.sample(weights, rng)
        inputs = self.inputs(archive.observations[steps], weights)
        values = self._critic.values(self._critic.features(inputs))[:, :-1]
        advantages = scalarise_advantages(archive.returns[steps] - values, weights, covariance)
        advantages = (strength * advantages.clip(0, 3)).astype(np.float32)
        return Samples(inputs, archive.masks[steps], archive.actions[steps], advantages)

    def _add_to_archive(self, completed: Episodes, weights: Floats) -> None:
        """Keep the best episodes for these weights, or give up for good if their starts differ."""
        archive = Archive.of(completed, self.settings.gamma)
        if self._archive is not None:
            archive = self._archive.joined(archive)
        self._one_start[...] = archive.has_one_start
        self._archive = archive.pruned(weights) if self._one_start else None


def _prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def _fill(own: Mapping[str, np.ndarray], stored: Mapping[str, np.ndarray]) -> None:
    """Overwrite each of a learner's own arrays with the stored one of its name."""
    for name, array in own.items():
        array[...] = checked_array(stored, name, array.shape, array.dtype).reshape(array.shape)
