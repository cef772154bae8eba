"""The probe's plays, and what it has found so far."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from gymnasium import Env

from mogp.core.task import TaskSpec
from mogp.envs.batch import GymBatch, Handling
from mogp.envs.contents import reseed, restoring, states
from mogp.envs.probe.traces import Trace, Watched

EPISODES, _STEPS, _EPISODE_STEPS = 6, 60, 30  # the most in one play


@dataclass
class Probe:
    """Checks bring `spec` and `handling` to what a run should have, and report the rest.

    Playing reseeds the process's generators, which the caller restores.
    """

    make_env: Callable[[], Env]
    spec: TaskSpec
    handling: Handling
    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    layers: list[Env] = field(default_factory=list)  # of a closed copy
    drawn: set[str] = field(default_factory=set)  # the unseeded generators that it drew from
    own_rewards: bool = True  # whether the rewards are the innermost layer's

    def name(self, depth: int) -> str:
        return type(self.layers[depth]).__name__

    def handle(self, **changes: Any) -> None:
        self.handling = replace(self.handling, **changes)

    def copy(self) -> closing[Watched]:
        return closing(Watched(GymBatch(self.make_env, 1, self.spec, self.handling), self.spec))

    def play(
        self, copy: Watched, seed: int, choices: int = 0, between: Callable[[], Any] | None = None
    ) -> Trace:
        """Episodes from this seed on, with random actions that depend on `choices` alone."""
        trace, generators, steps = Trace(), copy.batch.generators[0], 0
        for episode in range(EPISODES):
            reseed(generators.values(), seed + episode)
            before = states(generators)
            for time, _ in enumerate(copy.episode(seed + episode, choices + episode, trace)):
                if episode == time == 0:
                    trace.held = copy.held()
                if between is not None:
                    with restoring(generators.values()):
                        between()
                if time >= min(_EPISODE_STEPS, _STEPS - steps):
                    break
            self.drawn.update(
                name for name, now in states(generators).items() if now != before[name]
            )
            if (steps := steps + time) >= _STEPS:
                break
        return trace

    def fresh_play(self, seed: int, choices: int = 0) -> Trace:
        with self.copy() as copy:
            return self.play(copy, seed, choices)
