"""Finding out how an environment behaves, by playing a few short episodes in several ways.

The same episodes are played twice in one copy, with other seeds, and in a new copy that takes
turns with a second. Where two plays that should agree do not, the innermost layer at which they
differ is the cause. What can be made good goes into the `Handling`; the rest is reported.
"""

import itertools
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, Env

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.task import Diagnosis, TaskSpec
from mogp.envs.batch import GymBatch, Handling
from mogp.envs.contents import Contents, global_generators, reseed, restoring, states
from mogp.envs.layers import layers
from mogp.envs.masks import MaskSource, unmapped_mask
from mogp.envs.observations import merged_columns, widened
from mogp.envs.traces import Trace, Watched, close_to

_EPISODES, _STEPS, _EPISODE_STEPS = 6, 60, 30  # the most in one play
_SEARCH_STEPS = 3000  # for a key of the reward that may be misspelt


class Probe:
    """After construction, `spec` and `handling` are as a run should have them.

    It reseeds the process's generators, which the caller restores.
    """

    def __init__(self, make_env: Callable[[], Env], spec: TaskSpec, handling: Handling) -> None:
        self._make_env, self.spec, self.handling = make_env, spec, handling
        self._faults: list[str] = []
        self._doubts: list[str] = []
        self._notes: list[str] = []
        self._drawn: set[str] = set()  # the unseeded generators that the environment drew from
        self.own_rewards = True  # whether the rewards are the innermost layer's
        self._run()

    @property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(
            randomness="seen" if self._varies else "unseen" if self._may_vary else "none",
            faults=tuple(self._faults),
            doubts=tuple(self._doubts),
            notes=tuple(self._notes),
        )

    def _run(self) -> None:
        pinned = self._find_generators()
        with closing(self._copy()) as copy:
            first, again, reseeded = (self._play(copy, seed) for seed in (0, 0, _EPISODES))
            self._find_terms(copy)
        self._varies = not first.agrees(reseeded)
        self._may_vary |= bool(self._drawn)
        shares = not self._independent(first)
        repeats = not (shares or not first.agrees(again)) or first.agrees(self._fresh_play(0))
        if not repeats:
            self._varies = True
            self._notes.append(
                "Two copies differ even with the same seed and actions, so runs will not repeat, "
                "and weights are not compared on the same episodes. Draw from self.np_random."
            )
        elif shares and self.handling.side_by_side:
            self._one_at_a_time()
        self._report_state(first, again, repeats)
        self._report_generators(pinned)
        self._check_actions(first)
        self._check_frames([first, reseeded])
        self._check_observations(np.array(first.observations + reseeded.observations))

    # Playing

    def _copy(self) -> Watched:
        return Watched(GymBatch(self._make_env, 1, self.spec, self.handling), self.spec)

    def _play(self, copy: Watched, seed: int, between: Callable[[], Any] | None = None) -> Trace:
        """Episodes from this seed on, with random choices that do not depend on the seed."""
        trace, generators, steps = Trace(), copy.batch.generators[0], 0
        for episode in range(_EPISODES):
            reseed(generators.values(), seed + episode)
            before = states(generators)
            for time, _ in enumerate(copy.episode(seed + episode, episode, trace)):
                if between is not None:
                    with restoring(generators.values()):
                        between()
                if time >= min(_EPISODE_STEPS, _STEPS - steps):
                    break
            self._drawn.update(
                name for name, now in states(generators).items() if now != before[name]
            )
            if (steps := steps + time) >= _STEPS:
                break
        return trace

    def _fresh_play(self, seed: int) -> Trace:
        with closing(self._copy()) as copy:
            return self._play(copy, seed)

    def _independent(self, alone: Trace) -> bool:
        """Whether a copy plays as it does alone while another takes turns with it."""
        with ExitStack() as stack:
            copy = stack.enter_context(closing(self._copy()))
            try:
                other = stack.enter_context(closing(self._copy()))
            except Exception:  # one copy could be made, so this one wants what the first holds
                self._one_at_a_time()
                return False
            if other.env.unwrapped is copy.env.unwrapped:
                raise InputError("the function must make a new environment each time it is called")
            return alone.agrees(self._play(copy, 0, partial(next, other.forever())))

    # Randomness and state

    def _find_generators(self) -> list[str]:
        """Note those that `reset` leaves alone. Returns those that it seeds with a constant."""
        reseed(global_generators().values(), 1)
        untouched = states(global_generators())
        with self._make_env() as env:
            self._names = [type(layer).__name__ for layer in layers(env)]
            self._normaliser = next(
                (
                    type(each).__name__
                    for each in layers(env)
                    if getattr(each, "update_running_mean", 0)
                ),
                None,
            )
            self._plain_wrappers = [
                at for at, each in enumerate(layers(env)) if not isinstance(each, ActionWrapper)
            ]
            now = states(global_generators())
            self._seeded_when_made = {name for name in untouched if now[name] != untouched[name]}
            env.reset(seed=0)
            contents = Contents(env)
            self._texts, self._may_vary = contents.texts, contents.may_draw
            after, found = [], contents.generators | global_generators()
            for disturbance, seed in ((1, 0), (2, 0), (3, 1)):
                reseed(found.values(), disturbance)
                env.reset(seed=seed)
                found = Contents(env).generators | global_generators()
                after.append(states(found))
        unseeded = [name for name in found if after[0].get(name) != after[1].get(name)]
        # The process's generators are shared however they are seeded.
        self.handling = replace(
            self.handling, unseeded=tuple(dict.fromkeys([*unseeded, *untouched]))
        )
        self._seeded_by_reset = found.keys() - unseeded
        return [
            name for name in found if after[0].get(name) == after[1].get(name) == after[2][name]
        ]

    def _report_generators(self, pinned: Sequence[str]) -> None:
        # Any other might yet be drawn from, in some corner that the probe did not reach.
        of_spaces = [name for name in self.handling.unseeded if name.endswith("space._np_random")]
        idle = {*global_generators(), *of_spaces} - self._drawn - self._seeded_when_made
        unseeded = tuple(name for name in self.handling.unseeded if name not in idle)
        self.handling = replace(self.handling, unseeded=unseeded)
        if drawn := sorted(self._drawn - self._seeded_by_reset):
            self._notes.append(
                f"The environment draws from a generator that reset(seed=) does not seed "
                f"({', '.join(drawn)}), so copies could all repeat one draw. mogp seeds it for "
                "each episode; elsewhere, draw from self.np_random."
            )
        if pinned and self._may_vary:
            (self._doubts if self._varies else self._faults).append(
                f"reset seeds a generator ({pinned[0]}) the same way whatever seed it is given, so "
                "every test episode repeats one draw from it, and intervals are too narrow. Seed "
                "it from reset's own seed, as super().reset(seed=seed) does."
            )

    def _one_at_a_time(self) -> None:
        self.handling = replace(self.handling, side_by_side=False)
        self._notes.append(
            "Copies of the environment are not independent: they share a simulator or other "
            "state. Episodes therefore run one at a time, which is slower. If that state lies "
            "outside the process, also give --jobs 1."
        )

    def _report_state(self, first: Trace, again: Trace, repeats: bool) -> None:
        """Every test copy starts afresh, so what outlives a reset differs from training's."""
        culprit, carries = self._normaliser, repeats and not first.agrees(again)
        if carries:
            for depth, name in enumerate(self._names):
                if not all(map(close_to, first.layer(depth), again.layer(depth))):
                    culprit = name if depth < len(self._names) - 1 else self._normaliser
        if culprit is not None:
            self._faults.append(
                f"The wrapper {culprit} keeps state from one episode to the next, as a running "
                "normaliser does. That state restarts in each test copy, so the totals are on no "
                "fixed scale. Remove the wrapper or freeze it: mogp needs no normalising."
            )
        elif carries and self._ignores_seeds(first, again):
            self.handling = replace(self.handling, side_by_side=False)
            self._faults.append(
                "An episode depends on how many came before it, and not on its seed, as with a "
                "generator seeded in the constructor or a running normaliser. Episodes run one at "
                "a time, but every test still repeats the same ones. Make reset start afresh, and "
                "draw from self.np_random."
            )
        elif carries:
            self._doubts.append(
                "The same seed and actions gave another episode the second time, so some state, "
                "such as a running normaliser's, outlives reset. It restarts in each test copy, "
                "so tests may not be like training. Make reset start afresh."
            )
        if culprit or carries:
            self.own_rewards, self._may_vary = False, True

    def _ignores_seeds(self, first: Trace, again: Trace) -> bool:
        """Whether what changed the second time is the same in a new copy with other seeds."""
        other = self._fresh_play(_EPISODES)
        return first.agrees(other) or (first.pays_as(other) and not first.pays_as(again))

    # Rewards, actions and observations

    def _find_terms(self, copy: Watched) -> None:
        """A key that no step has had is rare if the environment's code has it, or else misspelt."""
        reader, turns = copy.batch.read_reward, copy.forever()
        for step in itertools.count():
            if not (unknown := [name for name in reader.unseen if name not in self._texts]):
                break
            if step > _SEARCH_STEPS + self.handling.max_steps * (not copy.finished):
                raise reader.misspelt(unknown[0])
            next(turns)
        self._notes += [
            f"No step of a short trial reported {name!r}. It counts as 0 wherever it is absent."
            for name in reader.unseen
        ]

    def _check_actions(self, trace: Trace) -> None:
        """Refuse a wrapper that is seen to change actions on their way to the mask's layer."""
        depth, _, converters = (trace.masked and self.handling.mask) or MaskSource()
        if converters:
            self._notes.append(
                f"The action mask is for the actions inside {self._names[converters[0]]}, so mogp "
                "converts it. A saved policy cannot: give it a mask of the wrapper's own actions."
            )
        for call, at in itertools.product(trace.calls, range(depth)):
            outer, inner = call[at][:1], call[at + 1][:1]
            if (
                at in self._plain_wrappers
                and outer
                and inner
                and not close_to(outer[0].action, inner[0].action)
            ):
                raise InputError(unmapped_mask(self._names[at]))

    def _check_frames(self, traces: Sequence[Trace]) -> None:
        steps = [call for trace in traces for call in trace.calls if len(call[0][0].action)]
        self.own_rewards &= all(
            len(call[-1]) == 1 and close_to(call[0][0].reward, call[-1][0].reward) for call in steps
        )
        counts = np.array([[len(frames) for frames in call] for call in steps])
        if not len(skipping := np.flatnonzero((np.diff(counts) > 0).any(axis=0))):
            return
        depth, name = int(skipping[-1]) + 1, self._names[skipping[-1]]
        steps = [call for call in steps if call[depth]]
        if not all(len(frame.reward) for call in steps for frame in call[depth]):
            return  # the objectives are made further out
        reported = np.array([call[0][0].reward for call in steps])
        last = np.array([call[depth][-1].reward for call in steps])
        lost = np.isclose(reported, last).all(axis=0)
        if steps[0][0][0].scalar and lost.any():
            self.handling = replace(self.handling, frames=(depth, tuple(lost.tolist())))
            self._notes.append(
                f"{name} skips frames, and info holds the reward terms of the last one only. mogp "
                "adds up those of every frame."
            )
        totals = np.array([np.sum([frame.reward for frame in call[depth]], 0) for call in steps])
        wrong = ~np.isclose(reported, totals).all(axis=0) & last.any(axis=0)
        if (wrong & ~(lost & steps[0][0][0].scalar)).any():
            self._doubts.append(
                f"{name} skips frames, and a step's objectives are not the sums over its frames. "
                "Unless that is meant, add them up in the wrapper."
            )

    def _check_observations(self, seen: Floats) -> None:
        bounds = np.array([(entry.low, entry.high) for entry in self.spec.observation], float)
        low, high = bounds.T  # NaN where there is none
        slack = np.nan_to_num(1e-6 * (high - low))
        if (outside := ((seen < low - slack) | (seen > high + slack)).any(axis=0)).any():
            self._notes.append(
                f"Column {outside.argmax()} of the observation leaves the bounds of its space. The "
                "paper and kernel learners cannot tell such values apart, so correct the bounds."
            )
        if wide := merged_columns(seen):
            self.spec = widened(self.spec, wide)
            self._notes.append(
                f"Column {wide[0]} of the observation needs more than single precision, so its "
                "remainder goes into further columns. Smaller numbers would be learned better."
            )
