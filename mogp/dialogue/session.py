"""The system's side of one dialogue with a real user: text acts in, text acts out."""

import math
from collections.abc import Sequence

import numpy as np

from mogp.core.acts import Act
from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.compiled import jit_branching
from mogp.core.errors import InputError
from mogp.dialogue import acts
from mogp.dialogue.channel.errors import MAX_HYPOTHESES, NBest
from mogp.dialogue.database import Database, Schema
from mogp.dialogue.notation import format_act, parse_act, value_text
from mogp.dialogue.scenario import Scenario
from mogp.dialogue.structs import Array, as_array, zeros
from mogp.dialogue.system.actions import name_in_focus, perform, send, write_mask
from mogp.dialogue.system.observation import StateLayout, write_observation
from mogp.dialogue.system.state import System, listen, open_dialogue
from mogp.dialogue.system.tracker import FINISHED

_ROUNDING = 1e-3  # scores may add up to this much over 1


class Session:
    """Runs the simulator's own belief tracker and summary actions on a real user's acts."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._coded = scenario, scenario.coded
        self._database = scenario.coded.database
        self._systems = zeros(System, 1)
        self.system = self._systems[0]
        open_dialogue(self.system, self._database.schema)

    def listen(self, hypotheses: Sequence[tuple[str | Act, float]]) -> tuple[Floats, Masks]:
        """Track scored acts, and return the observation and mask. Bad input changes nothing."""
        scenario = self._scenario
        heard = self._parse(hypotheses)
        observation = np.zeros(len(scenario.spec.observation), np.float32)
        mask = np.zeros(len(scenario.spec.actions), np.int8)
        database = self._database
        rules = (scenario.parameters.masks, bool(scenario.hang_up))
        schema = as_array(database.schema)
        layout = scenario.layout
        _observe(self._systems, schema, database[1:], heard, layout, rules, observation, mask)
        return observation, mask

    @property
    def user_has_left(self) -> bool:
        return self.system.mode == FINISHED

    def perform(self, action: int) -> str:
        about = name_in_focus(self.system, self._database.schema)
        perform(self.system, self._database, action, self.system.last_offer, about)
        return format_act(self._coded, self.system.act)

    def record_system_act(self, action: int, act: str | Act) -> None:
        """Record another system's act. `action` is its summary action, or negative for none."""
        parse_act(self._coded, act, self.system.draft)
        if action < 0:
            acts.copy(self.system.draft, self.system.act)
        else:
            send(self.system, self._database.schema, action, self.system.draft)

    def belief(self) -> dict[str, dict[str, float]]:
        """For each slot with any evidence, its values from the likeliest down."""
        return {
            name: {
                value_text(self._coded, slot, value): mass
                for value, mass in np.asarray(belief.entries)[: belief.count].tolist()
            }
            for slot, name in enumerate(self._coded.informable)
            if (belief := self.system.tracker.slots[slot]).count
        }

    def _parse(self, hypotheses: Sequence[tuple[str | Act, float]]) -> Array[NBest]:
        if not 1 <= len(hypotheses) < MAX_HYPOTHESES:
            raise InputError(f"give 1 to {MAX_HYPOTHESES - 1} acts, not {len(hypotheses)}")
        scores = [score for _, score in hypotheses]
        total = math.fsum(scores) if all(0 <= score <= 1 for score in scores) else math.inf
        if total > 1 + _ROUNDING:
            raise InputError(f"scores must be from 0 to 1 and add up to at most 1, not {scores}")
        lists = zeros(NBest, 1)
        heard = lists[0]
        for rank, (text, score) in enumerate([*hypotheses, (Act("null"), max(1 - total, 0))]):
            parse_act(self._coded, text, heard.acts[rank])
            heard.scores[rank] = score / max(total, 1)
            heard.count += 1
        return lists


@jit_branching
def _observe(
    systems: Array[System],
    schemas: Array[Schema],
    tables: tuple[Ints, Ints, Ints],
    heard: Array[NBest],
    layout: StateLayout,
    rules: tuple[bool, bool],
    observation: Floats,
    mask: Masks,
) -> None:
    """Track one turn, and write the observation and mask. `rules` is (masks, hang_up)."""
    database = Database(schemas[0], tables[0], tables[1], tables[2])
    listen(systems[0], database, heard[0])
    write_observation(systems[0], database, layout, observation)
    write_mask(systems[0], database.schema, rules[0], rules[1], mask)
