"""A vector environment made of ordinary Gymnasium environments, for the training loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mogp.core.actions import ActionArray
from mogp.core.arrays import Actions, Bools, Floats
from mogp.core.errors import InputError, users_code
from mogp.core.task import TaskSpec
from mogp.envs.actions import action_codec
from mogp.envs.contents import Contents, global_generators, reseed, restoring
from mogp.envs.layers import Hook, layers, require_gymnasium_api
from mogp.envs.masks import MaskReader, MaskSource
from mogp.envs.observations import PrecisionGuard, observation_row
from mogp.envs.rewards import RewardReader


@dataclass(frozen=True)
class AdapterOptions:
    """How `GymBatch` must run one kind of environment. The probe sets most of these."""

    features: Callable[[Any], Any] | None
    max_steps: int
    default_limit: bool  # True if mogp chose `max_steps`, because the environment states none
    inferred_names: bool = False  # whether the objectives were named after one step's reward
    mask: MaskSource | None = None
    unseeded: tuple[str, ...] = ()  # the generators that `reset(seed=)` does not reach
    # Under frame skipping: the layer that sees every frame, and which objectives to sum there.
    frames: tuple[int, tuple[bool, ...]] | None = None
    side_by_side: bool = True  # False if copies share state
    # For a user's own policy: the true bounds of its actions, where the spec's are only those that
    # baselines draw from; and whether `features` is only mogp's summary of what that policy sees.
    action_bounds: ActionArray | None = None
    summarised: bool = False


class GymBatch(VectorEnv):
    """See `Task.make_envs`. Unlike Gymnasium's own, it never steps an episode that has ended."""

    def __init__(
        self, make_env: Callable[[], Env], count: int, spec: TaskSpec, adapter: AdapterOptions
    ) -> None:
        columns, actions = len(spec.observation), len(spec.actions)
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED}
        self.num_envs = count
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (columns,))
        self.single_action_space = (
            spaces.Discrete(actions)
            if (box := spec.action_box) is None
            else spaces.Box(np.array(box.low), np.array(box.high), dtype=np.float64)
        )
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._adapter, self._wide = adapter, spec.wide_columns
        self._actions = action_codec(spec.actions, adapter.action_bounds or spec.action_array)
        with ExitStack() as stack, users_code():
            shared = global_generators()
            stack.enter_context(restoring(shared[n] for n in adapter.unseeded if n in shared))
            self.envs = [stack.enter_context(make_env()) for _ in range(count)]
            self.generators = [_generators(env, adapter.unseeded) for env in self.envs]
            self._cleanup = stack.pop_all()
        names = spec.objectives.names
        self.read_reward = RewardReader(self.envs[0], names, exhaustive=adapter.inferred_names)
        self._read_masks = [MaskReader(env, adapter.mask, self._actions) for env in self.envs]
        self._frames: list[Floats] = []  # the rewards within the step under way
        if adapter.frames:
            for env in self.envs:
                Hook(layers(env)[adapter.frames[0]], self._see_frame)
        self.guard = PrecisionGuard(self._wide)
        self.seen: list[Any] = [None] * count  # the observations before they are flattened
        self.originals = [None] * count if adapter.summarised else self.seen  # for own policies
        self.capped = 0  # episodes that the default time limit has cut off
        self._observations = np.zeros((count, columns), np.float32)
        self._masks = np.ones((count, actions), np.int8)
        self._rewards = np.zeros((count, len(names)))
        self._terminated, self._truncated = np.zeros(count, bool), np.zeros(count, bool)
        self._time = 0  # steps since the batch was made
        self._deadlines = [0] * count  # the time at which each episode is cut off

    @property
    def running(self) -> list[int]:
        """The rows whose episodes have not ended."""
        return np.flatnonzero(~(self._terminated | self._truncated)).tolist()

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        options = options or {}
        if "reset_mask" in options:
            rows = np.flatnonzero(options["reset_mask"]).tolist()
        else:
            rows = list(range(options.get("episodes", self.num_envs)))
            self._terminated[:], self._truncated[:] = False, True
        self._terminated[rows] = self._truncated[rows] = False
        with users_code():
            for row in rows:
                self._deadlines[row] = self._time + self._adapter.max_steps
                env, key = self.envs[row], seed[row]
                reseed(self.generators[row].values(), key)
                # 32 bits, because many environments hand the seed to generators that take no more.
                self._see(row, *require_gymnasium_api(env.reset(seed=key % 2**32), 2))
        self._check()
        return self._observations, {"action_mask": self._masks}

    def step(self, actions: Actions) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        self._time += 1
        self._rewards[:] = 0
        adapter, values = self._adapter, self._actions.values(actions)
        taken = values.tolist() if self._actions.are_numbers else values
        with users_code():
            for row in self.running:
                self._frames.clear()
                result = self.envs[row].step(taken[row])
                observation, reward, terminated, truncated, info = (
                    result if len(result) == 5 else require_gymnasium_api(result, 5)
                )
                if terminated or truncated or self._time >= self._deadlines[row]:
                    self._terminated[row], self._truncated[row] = terminated, not terminated
                    self.capped += adapter.default_limit and not (terminated or truncated)
                self._rewards[row] = self.read_reward(reward, info)
                if adapter.frames and len(self._frames) > 1:
                    self._rewards[row] += np.sum(self._frames[:-1], axis=0) * adapter.frames[1]
                self._see(row, observation, info)
        self._check()
        info = {"action_mask": self._masks}
        return self._observations, self._rewards, self._terminated, self._truncated, info

    def close_extras(self, **options: Any) -> None:
        self._cleanup.close()

    def _see_frame(self, action: Any, result: Any) -> None:
        if action is not None:
            self._frames.append(self.read_reward(result[1], result[4]).copy())

    def _see(self, row: int, observation: Any, info: Mapping[str, Any]) -> None:
        """Store one copy's mask and flattened observation."""
        allowed = self._read_masks[row](observation, info)
        self._masks[row] = 1 if allowed is None else allowed
        if self._adapter.features is not None:
            self.originals[row] = observation
            observation = self._adapter.features(observation)
        self.seen[row] = observation
        if self._wide or not isinstance(observation, np.ndarray) or observation.ndim != 1:
            observation = observation_row(observation, self._wide)
        if len(observation) != (columns := self._observations.shape[1]):
            raise InputError(
                f"an observation should hold {columns} numbers, but held {len(observation)}"
            )
        self._observations[row] = observation

    def _check(self) -> None:
        """Refuse NaN, observations that float32 cannot tell apart, and empty masks."""
        self.read_reward.require_finite(self._rewards)
        self.guard.check(self._observations, self.seen)
        if not self._masks.all():
            stuck = ~self._masks.any(axis=1)
            if (stuck & ~(self._terminated | self._truncated)).any():
                raise InputError("an action mask allowed no action, yet the episode had not ended")
            self._masks[stuck] = 1


def _generators(env: Env, names: Sequence[str]) -> dict[str, Any]:
    """The random generators with these names: the process's, or this copy's own."""
    found = global_generators()
    if own := set(names) - found.keys():
        env.reset(seed=0)  # whatever the first reset draws for good, such as a map, stays as it was
        found |= Contents(env, own).generators
    return {name: found[name] for name in names if name in found}
