"""Any Gymnasium environment with several objectives, as a `Task`."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec

from mogp.core.arrays import Floats
from mogp.core.errors import InputError, require_at_least, users_code
from mogp.core.task import Diagnosis, Task, TaskSpec
from mogp.envs.batch import AdapterOptions, GymBatch
from mogp.envs.contents import global_generators, restoring
from mogp.envs.description import describe, env_name
from mogp.envs.layers import declared, layers, reporting_old_api
from mogp.envs.making import env_factory, first_env, make_quietly, portable_spec
from mogp.envs.probe.procedure import examine
from mogp.envs.probe.rollouts import Probe
from mogp.envs.rewards import declared_columns
from mogp.envs.wrappers.bounded_actions import read_action_range, with_bounded_actions


@dataclasses.dataclass(frozen=True)
class GymTask(Task):
    """A Gymnasium environment, with what the probe found out about it. See `gym_task`."""

    spec: TaskSpec
    factory: Callable[[], Env]
    registration: EnvSpec | None  # what the factory may look up, for a worker that lacks it
    adapter: AdapterOptions
    diagnosis: Diagnosis
    rewards_unchanged: bool  # True if no wrapper was seen to change the rewards

    @property
    def max_copies(self) -> int:
        return super().max_copies if self.adapter.side_by_side else 1

    def diagnose(self) -> Diagnosis:
        return self.diagnosis

    def make_env(self) -> Env:
        """Make one environment, as its author wrote it."""
        if self.registration is not None:
            gymnasium.registry.setdefault(self.registration.id, self.registration)
        return make_quietly(self.factory)

    def make_envs(self, count: int, seed: int) -> GymBatch:
        if count > self.max_copies:
            raise InputError(f"copies of {self.spec.name} cannot run side by side, as this needs")
        return GymBatch(self.make_env, count, self.spec, self.adapter)

    def known_front(self, gamma: float) -> Floats | None:
        """The Pareto front that the environment declares, if any: (points, objectives)."""
        names = self.spec.objectives.names
        with self.make_env() as env:
            owners = [hasattr(layer, "pareto_front") for layer in layers(env)]
            if not any(owners) or not (self.rewards_unchanged or any(owners[:-1])):
                return None
            if any(isinstance(layer, gymnasium.RewardWrapper) for layer in layers(env)):
                return None
            front = np.array(declared(env, "pareto_front")(gamma), float)
            if (columns := declared_columns(env, names)) is not None:
                front = front[:, columns]
        # A wrapper may have added or dropped objectives, and then the front is another task's.
        return front if front.shape[1:] == (len(names),) else None


def gym_task(
    source: str | Callable[[], Env],
    *,
    objectives: Sequence[str] | None = None,
    features: Callable[[Any], Any] | None = None,
    max_steps: int | None = None,
    env_options: Mapping[str, Any] | None = None,
    action_range: Any = None,
    own_policy: bool = False,
) -> GymTask:
    """Describe and probe the environment that an id names, or that a function makes.

    `objectives` names the reward's columns, or the keys that hold its terms. `features` turns an
    observation into the numbers to learn from. Episodes are cut off at `max_steps`. `env_options`
    go to the constructor, and `action_range` bounds continuous actions. With `own_policy`, only a
    user's own policy will act, so any observations and unbounded actions will do.
    """
    if max_steps is not None:
        require_at_least("max_steps", max_steps, 1)
    if features is not None and not callable(features):
        raise InputError(f"features must be a function of an observation, not {features!r}")
    if not isinstance(env_options, Mapping | None):
        raise InputError("env_options must be a dict of the environment's arguments")
    bounds = None if action_range is None else read_action_range(action_range)
    with users_code(), restoring(global_generators().values()):
        factory = env_factory(source, max_steps, env_options or {})
        if bounds:
            factory = partial(with_bounded_actions, factory, *bounds)
        env = first_env(factory, source)
        try:
            with env, reporting_old_api(env):
                spec, adapter, found = describe(
                    env, objectives, features, max_steps, env_options or {}, own_policy=own_policy
                )
            make_env = partial(make_quietly, factory)
            probe = Probe(make_env, spec, adapter, doubts=[*found.doubts], notes=[*found.notes])
            diagnosis = examine(probe)
        except InputError as error:
            raise InputError(f"{env_name(env)}: {error}") from error
    registration = portable_spec(gymnasium.registry.get(spec.env_id or ""))
    return GymTask(
        probe.spec, factory, registration, probe.adapter, diagnosis, probe.rewards_unchanged
    )
