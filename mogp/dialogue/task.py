"""A dialogue scenario as a task for the learners."""

import numpy as np
from gymnasium.vector import AutoresetMode

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.conventions import Conventions
from mogp.core.policy import Actor
from mogp.core.streams import Phase, derive_keys, episode_keys
from mogp.core.task import Diagnosis, Task
from mogp.dialogue.conventions import dialogue_conventions
from mogp.dialogue.domain_summary import summarise
from mogp.dialogue.scenario import Scenario
from mogp.dialogue.simulator import HANDCRAFTED
from mogp.dialogue.transcript import Transcript
from mogp.dialogue.vector_env import DialogueVectorEnv


class DialogueTask(Scenario, Task):
    """A `Scenario` as a `Task`. Its environments also put `handcrafted_action` in their info."""

    def make_envs(self, count: int, seed: int, *, record: bool = False) -> DialogueVectorEnv:
        mode = AutoresetMode.DISABLED
        return DialogueVectorEnv(
            self, count, channel_seed=seed, autoreset_mode=mode, copy=False, record=record
        )

    @property
    def conventions(self) -> Conventions:
        return dialogue_conventions(self.spec)

    @property
    def handcrafted(self) -> Actor:
        return _handcrafted

    def diagnose(self) -> Diagnosis:
        """Repeat the warnings of `mogp domains show`, for a domain that the user wrote."""
        own = self.domain.source == "file"
        return Diagnosis(notes=summarise(self.domain).warnings if own else ())

    def samples(self, actor: Actor, weights: Floats, seed: int) -> list[list[str]]:
        return [str(each).split("\n") for each in self.transcripts(actor, weights, seed=seed)]

    def transcripts(
        self, actor: Actor, weights: Floats, *, seed: int, index: int = 0
    ) -> list[Transcript]:
        """The same user's dialogue at each weight vector. `index` picks another user."""
        envs = self.make_envs(len(weights), seed, record=True)
        keys = np.repeat(episode_keys(seed, Phase.SHOW, index, 1), len(weights))
        observations, info = envs.reset(seed=keys.tolist())
        while not envs.batch.ended.all():
            keys = derive_keys(keys, 0)
            actions = actor(observations, info["action_mask"], weights, keys)
            observations, *_, info = envs.step(actions)
        return [envs.transcript(row) for row in range(len(weights))]


def _handcrafted(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
    """Ask the simulator to run the handcrafted policy, which needs the whole tracker."""
    return np.full(len(masks), HANDCRAFTED)
