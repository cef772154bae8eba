"""What a table's columns are for, as the user names them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationInfo, field_validator, model_validator

from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.core.text import comma_list
from mogp.corpora.tables.frames import Frame, nearest

MAX_OBJECTIVES = 8


class Roles(Record):
    action: str
    objectives: tuple[str, ...]
    costs: tuple[str, ...] = ()
    state: tuple[str, ...] | None = None  # None: every other column
    ignore: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()  # numbers that are only codes
    episode: str | None = None
    step: str | None = None
    propensity: str | None = None
    randomized: bool = False
    user: str | None = None
    time: str | None = None
    fill: tuple[str, ...] = ()  # each as COLUMN=VALUE
    bins: int | tuple[float, ...] | None = None
    encoding: str | None = None

    @field_validator("objectives", "costs", "state", "ignore", "categories", mode="before")
    @classmethod
    def _split(cls, names: Any, field: ValidationInfo) -> list[str] | None:
        return None if names is None and field.field_name == "state" else comma_list(names)

    @field_validator("fill", mode="before")
    @classmethod
    def _pairs(cls, fill: Any) -> list[str]:
        if isinstance(fill, Mapping):
            return [f"{name}={value}" for name, value in fill.items()]
        pairs = comma_list(fill, split_items=True)
        if wrong := [pair for pair in pairs if "=" not in pair]:
            raise ValueError(f"give COLUMN=VALUE, such as sales=0, not {wrong[0]!r}")
        return pairs

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 1 <= len(set(self.objectives)) == len(self.objectives) <= MAX_OBJECTIVES:
            raise ValueError(
                f"name 1 to {MAX_OBJECTIVES} different objectives, "
                f"not {', '.join(self.objectives) or 'none'}"
            )
        if self.bins is not None and self.propensity:
            raise ValueError("a propensity is that of an amount, not of its bin: give only one")
        return self

    @property
    def named(self) -> list[str]:
        """The columns that have a role other than state."""
        others = (self.episode, self.step, self.propensity, self.user, self.time)
        return [self.action, *self.objectives, *filter(None, others)]

    def check_columns(self, frame: Frame) -> None:
        """Refuse a column that the table lacks, or that has two roles which exclude each other."""

        def spelt(*names: str) -> list[str]:
            return [frame.column(name).name for name in names]

        state, objectives = spelt(*self.state or ()), spelt(*self.objectives)
        # An amount may be both the action and a cost, and the step or the user may be state.
        for names in (objectives, spelt(self.action)):
            for name, count in Counter([*names, *state]).items():
                if count > 1:
                    why = ". The state cannot hold the action or an outcome, which come after it"
                    raise InputError(
                        f"{name} is named twice{why * (name in names and name in state)}"
                    )
        if both := set(spelt(*self.ignore)) & {*state, *objectives, *spelt(self.action)}:
            raise InputError(f"{min(both)} is named in --ignore, but is needed")
        for cost in self.costs:
            if frame.find(cost) not in objectives:
                raise InputError(f"the cost {cost!r} is no objective; {nearest(cost, objectives)}")
        if others := self.fills(frame).keys() - {*objectives, *spelt(self.action)}:
            raise InputError(f"--fill is for the action and the objectives, not for {min(others)}")

    def fills(self, frame: Frame) -> dict[str, str]:
        """The value for each column's empty cells, by the table's spelling of the column."""
        pairs = (pair.rpartition("=") for pair in self.fill)
        return {frame.column(name.strip()).name: value.strip() for name, _, value in pairs}

    def scales(self, frame: Frame) -> tuple[float, ...]:
        """-1 for each objective that is a cost, and 1 for the others."""
        costs = {frame.find(cost) for cost in self.costs}
        return tuple(-1.0 if frame.find(name) in costs else 1.0 for name in self.objectives)
