"""The probe's short rollouts, and its findings so far."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from gymnasium import Env

from mogp.core.task import TaskSpec
from mogp.envs.batch import AdapterOptions, GymBatch
from mogp.envs.contents import reseed, restoring, states
from mogp.envs.probe.traces import RecordedEnv, Trace

EPISODES, _STEPS, _EPISODE_STEPS = 6, 60, 30  # the most in one rollout


@dataclass
class Probe:
    """The probe's state. Each check adjusts `spec` and `adapter`, or adds a finding.

    A rollout reseeds the global generators, which the caller restores.
    """

    make_env: Callable[[], Env]
    spec: TaskSpec
    adapter: AdapterOptions
    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    layers: list[Env] = field(default_factory=list)  # of a closed copy
    drawn: set[str] = field(default_factory=set)  # the unseeded generators that it drew from
    own_rewards: bool = True  # whether the rewards are the innermost layer's

    def name(self, depth: int) -> str:
        return type(self.layers[depth]).__name__

    def adapt(self, **changes: Any) -> None:
        self.adapter = replace(self.adapter, **changes)

    def copy(self) -> closing[RecordedEnv]:
        """A new copy of the environment, which records every layer."""
        return closing(RecordedEnv(GymBatch(self.make_env, 1, self.spec, self.adapter), self.spec))

    def rollout(
        self,
        copy: RecordedEnv,
        seed: int,
        action_seed: int = 0,
        between_steps: Callable[[], Any] | None = None,
    ) -> Trace:
        """Record a few episodes from `seed` on, with random actions drawn by `action_seed`."""
        trace, generators, steps = Trace(), copy.batch.generators[0], 0
        for episode in range(EPISODES):
            reseed(generators.values(), seed + episode)
            before = states(generators)
            for time, _ in enumerate(copy.episode(seed + episode, action_seed + episode, trace)):
                if episode == time == 0:
                    trace.wrapper_state = copy.wrapper_state()
                if between_steps is not None:
                    with restoring(generators.values()):
                        between_steps()
                if time >= min(_EPISODE_STEPS, _STEPS - steps):
                    break
            self.drawn.update(
                name for name, now in states(generators).items() if now != before[name]
            )
            if (steps := steps + time) >= _STEPS:
                break
        return trace

    def fresh_rollout(self, seed: int, action_seed: int = 0) -> Trace:
        with self.copy() as copy:
            return self.rollout(copy, seed, action_seed)
