"""`RandomWeights` for a batch of environments, whose rows are in NumPy arrays or torch tensors.

Tensors stay on their device. Only the weights of episodes that start are copied there.
"""

import sys
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from mogp.core.errors import InputError
from mogp.envs.contents import Contents
from mogp.envs.rewards import declared_columns, grouped_terms
from mogp.envs.wrappers.conditioning import KEY, Conditioning
from mogp.envs.wrappers.weight_source import WeightSource


class _Batched:
    """Gives each row new weights when its episode starts, under any of the autoreset modes."""

    env: Any

    def _set_up(self, env: Any, source: WeightSource) -> None:
        inner = getattr(env, "unwrapped", env)
        self.env, self._source, self.weight_space = env, source, source.space
        # Gymnasium's vector environments reset a step later by default; simulators on tensors
        # reset within the last step.
        usual = AutoresetMode.NEXT_STEP if isinstance(env, VectorEnv) else AutoresetMode.SAME_STEP
        self._mode = AutoresetMode(getattr(env, "metadata", {}).get("autoreset_mode", usual))
        self._count, self._ended = inner.num_envs, np.zeros(inner.num_envs, bool)
        self._unseen, self._columns = (
            set(source.space.terms),
            declared_columns(env, source.space.terms),
        )
        self.weights: Any = None  # (environments, terms), of the same kind as the observations
        self._positions: Any = None
        single = getattr(
            env if isinstance(env, VectorEnv) else inner, "single_observation_space", None
        )
        self._inner_space = (
            _one_row(env.observation_space, self._count) if single is None else single
        )
        self._condition = Conditioning(self._inner_space, source.space)
        self.single_observation_space = self.observation_space = self._condition.space
        if env.observation_space != self._inner_space:
            self.observation_space = batch_space(self._condition.space, self._count)

    def reset(self, **arguments: Any) -> Any:
        rows = (arguments.get("options") or {}).get("reset_mask", np.ones(self._count, bool))
        observations, info = self.env.reset(**arguments)
        self._source.seed(arguments.get("seed"))
        if self.weights is None:
            self.weights = _like(
                observations, np.zeros((self._count, len(self._source.space.terms)))
            )
            self._positions = _like(observations, np.zeros((self._count, self._source.space.size)))
        self._redraw(_to_numpy(rows))
        self._ended &= ~_to_numpy(rows)
        return self._observe(observations), info

    def step(self, actions: Any) -> Any:
        observations, reward, terminated, truncated, info = self.env.step(actions)
        ended, info = _to_numpy(terminated | truncated).reshape(-1), dict(info)
        terms = self._terms(reward, info)
        if isinstance(info.get("final_info"), Mapping):  # `info` is the reset's in these rows
            terms[ended] = self._terms(reward, info["final_info"])[ended]
        if ended.any() and self._unseen:
            self._check_names()
        reward, info["vector_reward"] = (self.weights * terms).sum(1), terms
        if "final_obs" in info:
            info["final_obs"] = self._observe_final(info["final_obs"])
        if self._mode != AutoresetMode.DISABLED:
            self._redraw(ended if self._mode == AutoresetMode.SAME_STEP else self._ended)
        self._ended = ended
        return self._observe(observations), reward, terminated, truncated, info

    def _redraw(self, rows: np.ndarray) -> None:
        if rows.any():
            drawn = self._source.draw(int(rows.sum()))
            self.weights[rows] = _like(self.weights, drawn)
            self._positions[rows] = _like(self.weights, self._source.space.positions(drawn))

    def _terms(self, reward: Any, info: Mapping[str, Any]) -> Any:
        """The reward's terms: (environments, terms). A key that a step lacks counts as 0."""
        names = self._source.space.terms
        if not isinstance(reward, Mapping) and tuple(reward.shape) != (self._count, len(names)):
            reward = info.get("vector_reward", {**grouped_terms(info), **info})
        if not isinstance(reward, Mapping):
            self._unseen.clear()
            return _like(self.weights, reward)[:, self._columns or list(range(len(names)))]
        self._unseen -= reward.keys()
        terms = self.weights * 0
        for column, name in enumerate(names):
            if name in reward:
                values = _like(self.weights, reward[name]).reshape(-1)
                if len(values) != self._count:
                    raise InputError(f"the term {name!r} needs a value for each environment")
                terms[:, column] = values
        return terms

    def _check_names(self) -> None:
        """A key that no step has had is only rare if the environment's code has it."""
        contents = Contents(getattr(self.env, "unwrapped", self.env))
        if misspelt := sorted(name for name in self._unseen if not contents.mentions(name)):
            raise InputError(
                f"its reward's terms have no key {misspelt[0]!r}. If the name is right, report "
                "that term as 0 where it does not apply"
            )
        self._unseen.clear()

    def _observe(self, observations: Any) -> Any:
        positions, space = self._positions, self._condition.space
        if not _is_tensor(positions):
            rows = iterate(batch_space(self._inner_space, self._count), observations)
            joined = list(map(self._condition, rows, positions))
            empty: Any = create_empty_array(space, self._count)
            return concatenate(space, joined, empty)
        if isinstance(space, spaces.Dict):
            is_dict = isinstance(self._inner_space, spaces.Dict)
            parts = observations if is_dict else {"observation": observations}
            return {**parts, KEY: positions.clone()}
        torch = sys.modules["torch"]
        if isinstance(self._inner_space, spaces.Discrete):
            values = observations.reshape(-1).long() - int(self._inner_space.start)
            observations = torch.nn.functional.one_hot(values, int(self._inner_space.n))
        return torch.cat([observations.reshape(self._count, -1), positions], dim=1)

    def _observe_final(self, final: Any) -> Any:
        """The last observations of the episodes that ended, with the weights that they had."""
        if not (isinstance(final, np.ndarray) and final.dtype == object):
            return self._observe(final)
        joined = final.copy()
        for row, observation in enumerate(final):
            if observation is not None:
                joined[row] = self._condition(observation, self._positions[row])
        return joined


class VectorRandomWeights(_Batched, VectorWrapper):
    """For a `gymnasium.vector.VectorEnv`."""


class BatchRandomWeights(_Batched, gymnasium.Wrapper):
    """For a `gymnasium.Env` with `num_envs` rows, as Isaac Lab and ManiSkill have."""

    @property
    def num_envs(self) -> int:
        return self._count

    @property
    def single_action_space(self) -> spaces.Space:
        return self.env.get_wrapper_attr("single_action_space")


def batched_random_weights(env: Any, source: WeightSource) -> _Batched:
    if not isinstance(env, VectorEnv | gymnasium.Env):
        raise InputError(
            f"{type(env).__name__} is neither a gymnasium.Env nor a Gymnasium VectorEnv: wrap each "
            "of its environments in RandomWeights, before they are put together"
        )
    wrapper = VectorRandomWeights(env) if isinstance(env, VectorEnv) else BatchRandomWeights(env)
    wrapper._set_up(env, source)
    return wrapper


def _one_row(space: spaces.Space, count: int) -> spaces.Space:
    """The space of one environment, from a space that may or may not have a row for each."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _one_row(part, count)) for key, part in space.items()])
    if isinstance(space, spaces.Box) and len(space.shape) > 1 and space.shape[0] == count:
        return spaces.Box(space.low[0], space.high[0], dtype=space.dtype.type)
    return space


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _like(example: Any, values: Any) -> Any:
    """`values` as floats of the same kind as `example`: a tensor on its device, or an array."""
    while isinstance(example, Mapping | tuple):
        example = next(iter(example.values() if isinstance(example, Mapping) else example))
    if not _is_tensor(example):
        return np.asarray(values, float)
    torch = sys.modules["torch"]
    return torch.as_tensor(values, dtype=torch.float32, device=example.device)


def _to_numpy(flags: Any) -> np.ndarray:
    return np.array(flags.cpu().numpy() if _is_tensor(flags) else flags, bool)
