"""The probe: short random rollouts that check an environment before any training.

This module holds the rollouts and the problems found so far. `procedure.py` lists the checks.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from gymnasium import Env

from mogp.core.task import TaskSpec
from mogp.envs.batch import AdapterOptions, GymBatch
from mogp.envs.contents import reseed, restoring, states
from mogp.envs.probe.traces import RecordedEnv, Trace

MAX_EPISODES = 6  # in one rollout
_MAX_ROLLOUT_STEPS = 60
_MAX_EPISODE_STEPS = 30


@dataclass
class Probe:
    """An environment under examination. Each check adjusts `spec` or `adapter`, or adds a message.

    A rollout reseeds the global random number generators (RNGs), which the caller restores.
    """

    make_env: Callable[[], Env]
    spec: TaskSpec
    adapter: AdapterOptions
    faults: list[str] = field(default_factory=list)  # problems that make results wrong
    doubts: list[str] = field(default_factory=list)  # problems that may make them wrong
    notes: list[str] = field(default_factory=list)
    # The wrappers and the environment of one instance. It is closed, and only to be looked at.
    layers: list[Env] = field(default_factory=list)
    # The names of the RNGs that the environment used, and that `reset(seed=)` does not seed.
    used_unseeded_rngs: set[str] = field(default_factory=set)
    rewards_unchanged: bool = True  # False if a wrapper changes the environment's rewards

    def layer_name(self, depth: int) -> str:
        return type(self.layers[depth]).__name__

    def update_adapter(self, **changes: Any) -> None:
        self.adapter = replace(self.adapter, **changes)

    def new_recorded_env(self) -> closing[RecordedEnv]:
        """Make a new instance of the environment, which records every layer."""
        return closing(RecordedEnv(GymBatch(self.make_env, 1, self.spec, self.adapter), self.spec))

    def rollout(
        self,
        env: RecordedEnv,
        seed: int,
        action_seed: int = 0,
        between_steps: Callable[[], Any] | None = None,
    ) -> Trace:
        """Record a few short episodes from `seed` on, with random actions from `action_seed`."""
        trace = Trace()
        steps_left = _MAX_ROLLOUT_STEPS
        for episode in range(MAX_EPISODES):
            seeds = (seed + episode, action_seed + episode)
            max_steps = min(_MAX_EPISODE_STEPS, steps_left)
            steps_left -= self._record_episode(env, trace, seeds, max_steps, between_steps)
            if steps_left <= 0:
                break
        return trace

    def rollout_in_new_env(self, seed: int, action_seed: int = 0) -> Trace:
        with self.new_recorded_env() as env:
            return self.rollout(env, seed, action_seed)

    def _record_episode(
        self,
        env: RecordedEnv,
        trace: Trace,
        seeds: tuple[int, int],
        max_steps: int,
        between_steps: Callable[[], Any] | None,
    ) -> int:
        """Add an episode to the trace, note the unseeded RNGs it uses, and return its steps."""
        rngs = env.batch.generators[0]
        reseed(rngs.values(), seeds[0])
        states_before = states(rngs)
        steps = -1  # the first pause comes after the reset
        for _ in islice(env.episode(*seeds, trace), max_steps + 1):
            steps += 1
            if len(trace.calls) == 1:
                trace.wrapper_state = env.wrapper_state()
            if between_steps is not None:
                with restoring(rngs.values()):
                    between_steps()
        used = (name for name, state in states(rngs).items() if state != states_before[name])
        self.used_unseeded_rngs.update(used)
        return steps
