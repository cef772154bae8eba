"""What every learner shares."""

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
    """One step of the episodes that were still running, which are `rows` of their batch."""

    rows: Ints
    observations: Floats
    masks: Masks
    actions: Actions
    rewards: Floats
    # The rest cover the whole batch, and are valid only until the next step.
    next_observations: Floats
    next_masks: Masks
    terminated: Bools


class LearnerSettings(Record):
    """A learner's hyperparameters. Each learner extends these and may change the defaults."""

    gamma: float = Field(1.0, ge=0, le=1)
    batch: int = Field(1, ge=1, le=4096)  # episodes run side by side between updates
    exploration: float = Field(3.0, ge=0)  # in posterior standard deviations


SettingsT = TypeVar("SettingsT", bound=LearnerSettings)


class Learner(ABC, Generic[SettingsT]):
    """A posterior over Q(observation, action, weights). `act` and `explore` are `Actor`s."""

    name: ClassVar[str]
    settings_type: ClassVar[type[LearnerSettings]]
    continuous_actions: ClassVar[bool] = False  # whether it takes a `TaskSpec.action_box`
    # Whether Q takes the weights as an input, so that an episode teaches more under new ones.
    weights_are_inputs: ClassVar[bool] = False
    # Whether one more episode costs little, so that it can learn from live users.
    incremental: ClassVar[bool] = False
    default_steps: ClassVar[int | None] = None  # its budget, if not the paper's 3,000 episodes
    default_eval_episodes: ClassVar[int] = 300  # at each weight

    def __init__(self, spec: TaskSpec, settings: SettingsT) -> None:
        if spec.action_box is not None and not self.continuous_actions:
            raise InputError(
                f"the actions of {spec.name} are continuous, and the {self.name} learner compares "
                "a finite list: use --learner model"
            )
        self.spec = spec
        self.settings = settings
        self.episodes = 0  # trained on so far; the training loop counts both
        self.steps = 0
        # The columns of the observation at which a copy of the mask has always begun, so that a
        # saved policy can read it there. None until a mask has forbidden an action.
        self.mask_columns: tuple[int, ...] | None = None

    @abstractmethod
    def means(self, observations: Floats, weights: Floats) -> Floats:
        """The posterior mean of each action's utility: (rows, actions)."""

    @abstractmethod
    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        """The posterior standard deviation of the same; masked actions may be left at 0."""

    @abstractmethod
    def learn(self, episodes: Episodes) -> None:
        """Update the posterior with a finished batch."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """All that has been learned: enough to act, and to carry on training."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take back what `arrays` gave. It comes from a file, so check it: `checked_array`."""

    def checked_arrays(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Stored arrays, for a learner whose own never change shape."""
        return {name: checked_array(arrays, name, own.shape) for name, own in self.arrays().items()}

    @property
    def batch_size(self) -> int:
        """How many episodes to run side by side before the next update."""
        return self.settings.batch

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should know of this learner on this task."""
        return ()

    @property
    def better_learner(self) -> str | None:
        """The name of one that usually does better on this task."""
        return "shared" if self.spec.structure is not None and self.name != "shared" else None

    def budget(self, episodes: int | None, steps: int | None) -> tuple[int | None, int | None]:
        """A user's budget of episodes or of steps, checked; with neither, the learner's own."""
        if episodes is not None and steps is not None:
            raise InputError("give either --episodes or --steps, not both")
        for name, budget in (("episodes", episodes), ("steps", steps)):
            if budget is not None:
                require_at_least(name, budget, 1)
                return episodes, steps
        return (3000, None) if self.default_steps is None else (None, self.default_steps)

    def begin(self, seed: int, weights: Floats | None) -> None:
        """Called as a spell of training starts. `weights` is its one vector, if it has one."""

    def finish(self) -> None:
        """Called when that spell has ended."""

    def observe(self, step: Step) -> None:
        """See each training step as it happens. Most learners wait for `learn`."""

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        """Act greedily."""
        return best_allowed(self.means(observations, weights), masks)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        """Act greedily on one draw from the widened posterior of each action."""
        spread = self.settings.exploration * self.deviations(observations, masks, weights)
        draws = self.means(observations, weights) + spread * normals(keys, masks.shape[1])
        return best_allowed(draws, masks)

    def sample_weights(self, keys: Keys) -> Floats:
        """The weights of the next training episodes: uniform on the simplex."""
        draws = -np.log1p(-uniforms(keys, len(self.spec.objectives)))
        return draws / draws.sum(axis=1, keepdims=True)

    def utility_targets(self, episodes: Episodes) -> Floats:
        """The utility from each step on. A truncated episode ends on its best action's mean."""
        tails, cut = np.zeros(episodes.weights.shape), ~episodes.terminated
        if cut.any():
            means = self.means(episodes.final_observations[cut], episodes.weights[cut])
            best = best_allowed(means, episodes.final_masks[cut])
            # Weights sum to 1, so giving every objective the utility adds it once.
            tails[cut] = np.take_along_axis(means, best[:, None], axis=1)
        return (episodes.returns(self.settings.gamma, tails) * episodes.step_weights).sum(axis=1)


def checked_array(
    arrays: Mapping[str, np.ndarray], name: str, shape: tuple[int | None, ...], dtype: Any = float
) -> np.ndarray:
    """A stored array that is finite and has this type and shape. None matches any length."""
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
