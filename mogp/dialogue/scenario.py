"""A domain with its setting and objectives: all that defines a dialogue environment."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from typing import Any

from mogp.core.errors import InputError
from mogp.core.task import Coordinate, Objectives, TaskSpec
from mogp.dialogue.channel.confusions import build_confusions
from mogp.dialogue.channel.errors import build_channel
from mogp.dialogue.database import CodedDomain
from mogp.dialogue.domain import Domain
from mogp.dialogue.settings import SETTINGS, Setting
from mogp.dialogue.simulator import Simulator
from mogp.dialogue.structs import as_array
from mogp.dialogue.system.actions import action_names
from mogp.dialogue.system.observation import (
    OBSERVATION_BOUNDS,
    TOP_VALUES,
    StateLayout,
    describe_observation,
)
from mogp.dialogue.transcript import Objective
from mogp.dialogue.user.population import build_population

ENV_ID = "mogp/Dialogue-v0"
# At equal weights these give the usual 20 for success and -1 for a turn.
SCALES = {"success": 40.0, "turns": -2.0, "repeats": -2.0}
_RARE = ("top_values", "unscaled_state", "last_named")  # a task's details have them only if changed


@dataclass(frozen=True)
class Scenario:
    domain: Domain
    setting: str | PathLike[str] | Setting = "env3"
    error_rate: float | None = None  # None keeps the setting's own
    hang_up: bool = True
    objectives: Sequence[str | Objective] = ("success", "turns")
    # The rest are for `study --as-published`.
    top_values: int = TOP_VALUES
    unscaled_state: bool = False
    last_named: bool = False  # judge success by the last entity that the system named

    def __post_init__(self) -> None:
        # A file is read once, so that workers get its content.
        object.__setattr__(self, "setting", Setting.load(self.setting))
        if self.error_rate is not None and not 0 <= self.error_rate <= 1:
            raise InputError(f"the error rate must be from 0 to 1, not {self.error_rate}")
        for objective in self.objectives:
            if not isinstance(objective, Objective) and objective not in SCALES:
                raise InputError(f"a dialogue's objectives are {list(SCALES)}, not {objective!r}")
        self.spec  # noqa: B018 (building it checks the objectives)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields. Workers rebuild the cached tables, which must be writable."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def parameters(self) -> Setting:
        return Setting.load(self.setting)

    @property
    def layout(self) -> StateLayout:
        return StateLayout(self.top_values, self.unscaled_state)

    @cached_property
    def coded(self) -> CodedDomain:
        return CodedDomain(self.domain)

    @cached_property
    def spec(self) -> TaskSpec:
        size, structure = describe_observation(self.coded.database, self.layout)
        named = [
            (each.name, each.scale) if isinstance(each, Objective) else (each, SCALES[each])
            for each in self.objectives
        ]
        objectives = {"names": [name for name, _ in named], "scales": [scale for _, scale in named]}
        low, high = OBSERVATION_BOUNDS
        return TaskSpec(
            name=self.domain.name,
            source=self.domain.source,
            env_id=ENV_ID,
            objectives=Objectives.checked(objectives, "objectives"),
            actions=action_names(self.coded.constraints),
            observation=(Coordinate(kind="real", low=low, high=high),) * size,
            structure=structure,
            details={
                "setting": self.parameters.name,
                "error_rate": self._error_rate,
                "hang_up": self.hang_up,
                "constraints": len(self.domain.constraints),
                "requests": len(self.domain.slots),
                "entities": len(self.domain.rows),
                "digest": self.domain.digest,
                **({} if self.parameters.name in SETTINGS else {"masks": self.parameters.masks}),
                **{n: getattr(self, n) for n in _RARE if getattr(self, n) != getattr(Scenario, n)},
            },
        )

    def build_simulator(self, seed: int) -> Simulator:
        """Code the scenario for `advance`. `seed` breaks ties between equally near confusions."""
        setting = self.parameters
        return Simulator(
            schema=as_array(self.coded.database.schema),
            tables=self.coded.database[1:],
            channel=as_array(build_channel(setting.channel, self._error_rate)),
            confusions=build_confusions(self.coded, seed),
            population=as_array(build_population(setting.user)),
            masks=setting.masks,
            hang_up=bool(self.hang_up),
            layout=self.layout,
            last_named=self.last_named,
        )

    @property
    def _error_rate(self) -> float:
        own = self.parameters.channel.error_rate
        return own if self.error_rate is None else float(self.error_rate)
