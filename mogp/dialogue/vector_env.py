"""The dialogue simulator as a natively vectorised Gymnasium environment."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mogp.core.arrays import Bools, Floats, Ints, Keys
from mogp.core.errors import InputError, require_at_least
from mogp.core.streams import derive_keys
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.scenario import SCALES, Scenario
from mogp.dialogue.simulator import COUNTS, HANDCRAFTED, advance, new_batch
from mogp.dialogue.system.observation import OBSERVATION_BOUNDS
from mogp.dialogue.transcript import Objective, Recorder, Transcript

RENDER_MODES = ("ansi",)
_NEXT_DIALOGUE = 99  # the label that derives a dialogue's key from the one before


class DialogueVectorEnv(VectorEnv):
    """Parallel dialogues. With autoreset disabled, one that has ended keeps its final state."""

    def __init__(
        self,
        scenario: Scenario,
        num_envs: int = 1,
        *,
        channel_seed: int = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        record: bool = False,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be 'ansi' or None, not {render_mode!r}")
        if (
            max_episode_steps is not None and max_episode_steps != -1
        ):  # to Gymnasium, -1 too means no limit
            require_at_least("max_episode_steps", max_episode_steps, 1)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            raise InputError("autoreset_mode must be NextStep or Disabled")
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": [*RENDER_MODES]}
        self.render_mode = render_mode
        self.num_envs, self.scenario, self._copy = num_envs, scenario, copy
        spec = scenario.spec
        self.action_names = spec.actions
        self.objective_names, self.objective_scales = spec.objectives.names, spec.objectives.scales
        self.reward_dim = len(spec.objectives)
        self.reward_space = spaces.Box(-np.inf, np.inf, (self.reward_dim,), np.float32)
        self.single_action_space = spaces.Discrete(len(spec.actions))
        self.single_observation_space = spaces.Box(*OBSERVATION_BOUNDS, (len(spec.observation),))
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

        self.simulator = scenario.build_simulator(channel_seed)
        self.batch = new_batch(num_envs, len(spec.observation), len(spec.actions))
        self._reward_matrix = np.array(
            [[SCALES[name] * (each == name) for each in scenario.objectives] for name in COUNTS]
        )
        self._custom = {
            column: each
            for column, each in enumerate(scenario.objectives)
            if isinstance(each, Objective)
        }
        self._records = record or bool(self._custom) or bool(render_mode)
        self._step_limit = None if max_episode_steps == -1 else max_episode_steps
        self._steps = np.zeros(num_envs, int)
        self._truncated = np.zeros(num_envs, bool)
        self._recorders: dict[int, Recorder] = {}
        self._keys = np.zeros(0, np.uint64)
        self._no_rows = np.zeros(num_envs, bool)
        self._all_rows = np.ones(num_envs, bool)
        self._known_actions = {HANDCRAFTED, *range(len(spec.actions))}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Floats, dict[str, Any]]:
        """Start dialogues, each determined by its own seed. One seed s stands for s, s + 1, ..."""
        restart = np.array((options or {}).get("reset_mask", self._all_rows), dtype=bool)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        seeds = [None] * self.num_envs if seed is None else list(seed)
        if not (len(seeds),) == restart.shape == (self.num_envs,):
            raise InputError(f"reset needs a seed and a mask entry for each of {self.num_envs}")
        if None in seeds:
            unseeded = self._next_keys().tolist()
            seeds = [unseeded[row] if each is None else each for row, each in enumerate(seeds)]
        keys = np.array([int(each) % 2**64 for each in seeds if each is not None], np.uint64)
        self._keys = np.where(restart, keys, self._keys) if len(self._keys) > 0 else keys
        self._advance(np.zeros(0, np.int64), restart)
        return self._output(self.batch.observations), self._info()

    def step(self, actions: Ints) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        """Take a turn. Action -1 is the handcrafted policy's; a masked action is carried out."""
        if len(self._keys) == 0:
            raise ResetNeeded("call reset before step")
        actions = np.asarray(actions)
        last = len(self.action_names) - 1
        shaped = actions.shape == (self.num_envs,) and actions.dtype.kind in "iu"
        if not (shaped and self._known_actions.issuperset(actions.tolist())):
            raise InputError(f"step needs {self.num_envs} actions from 0 to {last}, not {actions}")
        restart = self._no_rows
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            restart = self.batch.ended.copy()
            self._keys = np.where(restart, self._next_keys(), self._keys)
        rewards = self._advance(np.ascontiguousarray(actions, np.int64), restart)
        observations = self._output(self.batch.observations)
        ended = self._output(self.batch.ended)
        if self._step_limit is not None:
            ended = ended & ~self._truncated
        return observations, rewards, ended, self._output(self._truncated), self._info()

    def render(self) -> Any:
        """The text of each dialogue so far."""
        rows = range(self.num_envs)
        return (
            tuple("\n".join(self.transcript(row).lines()) for row in rows)
            if self.render_mode
            else None
        )

    def transcript(self, row: int) -> Transcript:
        """The dialogue so far in one environment."""
        if row not in self._recorders:
            raise InputError("a transcript needs an environment made with record=True, and reset")
        return self._recorders[row].transcript

    def _next_keys(self) -> Keys:
        if len(self._keys) > 0:
            return derive_keys(self._keys, _NEXT_DIALOGUE)
        return self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64)

    def _advance(self, actions: Ints, restart: Bools) -> Floats:
        batch = self.batch
        advance(self.simulator, batch, actions, restart, self._keys)
        rewards = batch.counts.dot(self._reward_matrix).astype(np.float32)
        if self._records:
            for row in np.flatnonzero(restart).tolist():
                self._recorders[row] = Recorder(self.scenario.coded, batch.dialogues[row])
            for row in np.flatnonzero(batch.counts[:, COUNTS.index("turns")]).tolist():
                self._recorders[row].note_step(bool(batch.counts[row, COUNTS.index("success")]))
                for column, objective in self._custom.items() if batch.ended[row] else ():
                    rewards[row, column] = _custom_reward(objective, self.transcript(row))
        if self._step_limit is not None:
            self._steps = np.where(restart, 0, self._steps + batch.counts[:, COUNTS.index("turns")])
            self._truncated &= ~restart
            self._truncated |= (self._steps >= self._step_limit) & ~batch.ended
            batch.ended[self._truncated] = True
        return rewards

    def _info(self) -> dict[str, Any]:
        return {
            "action_mask": self._output(self.batch.masks),
            "_action_mask": self._output(self._all_rows),
            "handcrafted_action": self._output(self.batch.handcrafted_actions),
            "_handcrafted_action": self._output(self._all_rows),
        }

    def _output(self, array: np.ndarray) -> np.ndarray:
        return array.copy() if self._copy else array


def _custom_reward(objective: Objective, transcript: Transcript) -> float:
    value = objective.measure(transcript)
    if not isinstance(value, int | float | np.number | np.bool_) or not np.isfinite(value):
        raise InputError(f"the objective {objective.name!r} gave {value!r}, not a finite number")
    return objective.scale * float(value)


def make_scenario(
    domain: str | Path = "CamRestaurants",
    constraints: Sequence[str] | None = None,
    name_column: str | None = None,
    **options: Any,
) -> Scenario:
    return Scenario(
        load_domain(domain, constraints=constraints, name_column=name_column), **options
    )


def make_vector_env(
    num_envs: int = 1,
    *,
    channel_seed: int = 0,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    record: bool = False,
    max_episode_steps: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> DialogueVectorEnv:
    """What `gymnasium.make_vec` calls."""
    return DialogueVectorEnv(
        make_scenario(**options),
        num_envs,
        channel_seed=channel_seed,
        autoreset_mode=autoreset_mode,
        record=record,
        max_episode_steps=max_episode_steps,
        render_mode=render_mode,
    )
