"""The interface between a learner and the training loop, and the defaults that learners share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from mogp.core.arrays import Actions, Bools, Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError, require_at_least
from mogp.core.policy import best_allowed
from mogp.core.records import Record
from mogp.core.streams import normals, uniforms
from mogp.core.task import TaskSpec


class Step(NamedTuple):
    """One transition of each episode that was still running."""

    rows: Ints  # which environments of the batch those are
    observations: Floats  # (rows, columns)
    masks: Masks  # (rows, actions): 1 where an action is allowed
    actions: Actions
    rewards: Floats  # (rows, objectives)
    # The rest have a row for every environment of the batch, and the next step overwrites them.
    next_observations: Floats
    next_masks: Masks
    terminated: Bools


class LearnerSettings(Record):
    """A learner's hyperparameters. Each learner extends these and may change the defaults."""

    gamma: float = Field(1.0, ge=0, le=1)
    batch: int = Field(1, ge=1, le=4096)  # environments that run in parallel
    exploration: float = Field(3.0, ge=0)  # in posterior standard deviations


SettingsT = TypeVar("SettingsT", bound=LearnerSettings)


class Learner(ABC, Generic[SettingsT]):
    """Learns one policy for all weights w, from rewards that are vectors.

    Most learners hold a GP posterior over Q(observation, action, w), the expected return of the
    weighted reward w.r, which is called the utility. `act` and `explore` are `Actor`s.
    """

    name: ClassVar[str]
    settings_type: ClassVar[type[LearnerSettings]]
    continuous_actions: ClassVar[bool] = False  # whether it takes a `TaskSpec.action_box`
    # Whether the weights are an input. If so, a warm start replays each episode under several.
    weights_are_inputs: ClassVar[bool] = False
    # Whether an update with one episode is cheap, as learning from live users needs.
    incremental: ClassVar[bool] = False
    # None for a learner that updates between batches of whole episodes. Otherwise environments
    # restart one by one, and all together each time that the steps reach a multiple of this.
    restart_interval: ClassVar[int | None] = None
    default_steps: ClassVar[int | None] = None  # None: train for the paper's 3,000 episodes
    default_eval_episodes: ClassVar[int] = 300  # at each weight

    def __init__(self, spec: TaskSpec, settings: SettingsT) -> None:
        if spec.action_box is not None and not self.continuous_actions:
            raise InputError(
                f"the actions of {spec.name} are continuous, and the {self.name} learner compares "
                "a finite list: use --learner model or --learner deep"
            )
        self.spec = spec
        self.settings = settings
        self.episodes = 0  # `loop.train` updates `episodes` and `steps`
        self.steps = 0
        # The offsets i at which observation[i : i + actions] has equalled the action mask at every
        # step. A saved policy reads the mask there. None until a mask has forbidden an action.
        self.mask_columns: tuple[int, ...] | None = None

    @abstractmethod
    def means(self, observations: Floats, weights: Floats) -> Floats:
        """The posterior mean of each action's utility: (rows, actions)."""

    @abstractmethod
    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        """The posterior standard deviation of each action's utility; 0 will do if it is masked."""

    @abstractmethod
    def learn(self, episodes: Episodes) -> None:
        """Update the posterior with a finished batch."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """What a policy file holds: enough to act, and to train further."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Load what `arrays` returned. It comes from a file, so read it with `checked_array`."""

    def training_arrays(self) -> dict[str, np.ndarray]:
        """What a checkpoint holds besides `arrays`, such as the state of an optimiser."""
        return {}

    def restore_training(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Load what `training_arrays` returned, after `restore`."""

    def checked_arrays(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Validate loaded arrays against the shapes of the current ones."""
        return {name: checked_array(arrays, name, own.shape) for name, own in self.arrays().items()}

    @property
    def batch_size(self) -> int:
        """How many environments to run in parallel."""
        return self.settings.batch

    @property
    def rollout_steps(self) -> int:
        """With a `restart_interval`, how many steps to take before the next update."""
        return self.restart_interval or 1

    @property
    def at_boundary(self) -> bool:
        """Whether no episode is under way, so that stopping here does not alter the training."""
        return self.steps % (self.restart_interval or 1) == 0

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences for the user, on how this learner suits this task."""
        return ()

    @property
    def better_learner(self) -> str | None:
        """The name of a learner that usually does better on this task, if there is one."""
        return "shared" if self.spec.structure is not None and self.name != "shared" else None

    def budget(self, episodes: int | None, steps: int | None) -> tuple[int | None, int | None]:
        """Check the user's budget of (episodes, steps). If both are None, return the default."""
        if episodes is not None and steps is not None:
            raise InputError("give either --episodes or --steps, not both")
        for name, budget in (("episodes", episodes), ("steps", steps)):
            if budget is not None:
                require_at_least(name, budget, 1)
                return episodes, steps
        return (3000, None) if self.default_steps is None else (None, self.default_steps)

    def begin(self, seed: int, weights: Floats | None) -> None:
        """Called when `train` starts. `weights` is None unless it trains for that vector alone."""

    def finish(self) -> None:
        """Called when `train` ends."""

    def observe(self, step: Step) -> None:
        """See each training step as it happens. Most learners wait for `learn`."""

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        """Act greedily."""
        return best_allowed(self.means(observations, weights), masks)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        """Thompson sampling, with each posterior standard deviation times `exploration`."""
        spread = self.settings.exploration * self.deviations(observations, masks, weights)
        draws = self.means(observations, weights) + spread * normals(keys, masks.shape[1])
        return best_allowed(draws, masks)

    def sample_weights(self, keys: Keys) -> Floats:
        """Draw each training episode's weights uniformly from the simplex: Dirichlet(1)."""
        draws = -np.log1p(-uniforms(keys, len(self.spec.objectives)))
        return draws / draws.sum(axis=1, keepdims=True)

    def episode_limits(self, keys: Keys) -> Floats:
        """With a `restart_interval`, the steps after which to truncate each training episode."""
        return np.full(len(keys), np.inf)

    def utility_targets(self, episodes: Episodes) -> Floats:
        """The scalarised discounted return from each step on: (steps,).

        Truncated episodes bootstrap from the highest mean Q of an allowed action.
        """
        truncated = ~episodes.terminated
        final_values = np.zeros(episodes.weights.shape)
        if truncated.any():
            means = self.means(episodes.final_observations[truncated], episodes.weights[truncated])
            best = best_allowed(means, episodes.final_masks[truncated])
            # Copy the value to every objective. The weights sum to 1, so scalarising recovers it.
            final_values[truncated] = np.take_along_axis(means, best[:, None], axis=1)
        returns = episodes.returns(self.settings.gamma, final_values)
        return (returns * episodes.step_weights).sum(axis=1)


def checked_array(
    arrays: Mapping[str, np.ndarray], name: str, shape: tuple[int | None, ...], dtype: Any = float
) -> np.ndarray:
    """Read a stored array, which must be finite and of this type and shape (None: any length)."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
        or not np.isfinite(array).all()
    ):
        raise InputError(f"its array {name!r} is missing, or has the wrong shape or values")
    return np.ascontiguousarray(array)
