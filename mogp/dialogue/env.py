"""One dialogue at a time, as a Gymnasium environment."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode

from mogp.core.arrays import Floats
from mogp.dialogue.transcript import Transcript
from mogp.dialogue.vector_env import RENDER_MODES, make_vector_env


class DialogueEnv(Env):
    """The simulator with a vector reward. It takes the options of `make_vector_env`."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": [*RENDER_MODES], "render_fps": 1}  # type: ignore[misc]

    def __init__(
        self, *, render_mode: str | None = None, record: bool = False, **options: Any
    ) -> None:
        self.render_mode = render_mode
        self._envs = envs = make_vector_env(
            autoreset_mode=AutoresetMode.DISABLED, record=record, render_mode=render_mode, **options
        )
        self.observation_space = envs.single_observation_space
        self.action_space, self.action_names = envs.single_action_space, envs.action_names
        self.reward_space, self.reward_dim = envs.reward_space, envs.reward_dim
        self.objective_names, self.objective_scales = envs.objective_names, envs.objective_scales
        self.structure = envs.scenario.spec.structure

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        observations, info = self._envs.reset(seed=seed)
        return observations[0], _first(info)

    def step(self, action: int) -> tuple[Floats, Any, bool, bool, dict[str, Any]]:
        observations, rewards, ended, _, info = self._envs.step(np.array([action]))
        return observations[0], rewards[0], bool(ended[0]), False, _first(info)

    def transcript(self) -> Transcript:
        """The dialogue so far. This needs `record=True` or a render mode."""
        return self._envs.transcript(0)

    def render(self) -> Any:
        return self._envs.render()[0] if self.render_mode else None


def _first(info: dict[str, Any]) -> dict[str, Any]:
    return {key: values[0] for key, values in info.items() if not key.startswith("_")}
