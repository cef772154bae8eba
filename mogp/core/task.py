"""What the learners know of a task, and how they get its environments."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, Self, TypeAlias

from gymnasium.vector import VectorEnv
from pydantic import AfterValidator, NonNegativeInt, model_validator

from mogp.core.actions import ActionArray
from mogp.core.arrays import Floats
from mogp.core.conventions import Conventions
from mogp.core.policy import Actor
from mogp.core.records import Record
from mogp.core.secrets import redact

DEFAULT_MAX_STEPS = 1000  # where an environment states no time limit, and shows no longer episodes


class Objectives(Record):
    """The columns of a vector reward. Reports show reward / scale: turns, not -2 x turns."""

    names: tuple[str, ...]
    scales: tuple[float, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.names or len(set(self.names)) != len(self.names):
            raise ValueError(f"objectives need distinct names, not {list(self.names)}")
        if len(self.scales) != len(self.names) or not all(self.scales):
            raise ValueError("each objective needs one scale, and no scale may be 0")
        return self

    def __len__(self) -> int:
        return len(self.names)


class Coordinate(Record):
    """One entry of a flattened observation. A bound of None is no bound."""

    kind: Literal["real", "integer", "category"]
    low: float | None
    high: float | None


class Structure(Record):
    """What an environment may say about its observation, so that kernels can use it.

    Every number is a column of the observation, except in `action_groups`.
    """

    state: tuple[int, int]  # start and stop of the columns that suit a linear kernel as they are
    shared: tuple[int, int]  # start and stop of the features that bear on every action
    action_groups: tuple[int, ...]  # for each action; actions in one group share a model
    action_features: tuple[tuple[int, ...], ...]  # for each action; equally many within a group


def _mask_arguments(details: dict[str, Any]) -> dict[str, Any]:
    """Files of the first releases hold an environment's arguments as given, keys included."""
    arguments = details.get("arguments")
    return details | {"arguments": redact(arguments)} if arguments else details


# Whatever else tells a task from another: options, sizes, a digest of its data.
# bool comes first, or older pydantic writes it as a float.
Details: TypeAlias = Annotated[
    dict[str, bool | str | int | float | None], AfterValidator(_mask_arguments)
]


class TaskSpec(Record):
    """A task's description, stored with every policy and result."""

    name: str
    source: Literal["synthetic", "file", "environment"]
    env_id: str | None  # the versioned Gymnasium id, if it has one
    objectives: Objectives
    actions: tuple[str, ...]  # empty if they are continuous
    observation: tuple[Coordinate, ...]
    structure: Structure | None = None
    details: Details = {}  # noqa: RUF012 (pydantic copies it)
    action_array: ActionArray | None = None
    # Columns too fine for float32. Their rounding errors are appended to the observation.
    wide_columns: tuple[NonNegativeInt, ...] = ()

    @property
    def action_box(self) -> ActionArray | None:
        """The bounds of continuous actions; None if there is a finite list."""
        array = self.action_array
        return array if array is not None and array.kind == "box" else None

    @model_validator(mode="after")
    def _check_structure(self) -> Self:
        if (structure := self.structure) is None:
            return self
        columns, actions = len(self.observation), len(self.actions)
        own = [(column, column + 1) for each in structure.action_features for column in each]
        spans = (structure.state, structure.shared, *own)
        if not all(0 <= start <= stop <= columns for start, stop in spans):
            raise ValueError(f"its structure names columns beyond the observation's {columns}")
        if not len(structure.action_groups) == len(structure.action_features) == actions:
            raise ValueError("its structure needs a group and a list of features for each action")
        return self


class TaskSummary(Record):
    """The part of a `TaskSpec` that a reader needs."""

    name: str
    source: Literal["synthetic", "file", "environment"]
    env_id: str | None
    objectives: Objectives
    details: Details
    conventions: Conventions = Conventions()

    @classmethod
    def of(cls, task: "Task") -> Self:
        described = {name: value for name, value in task.spec if name in cls.model_fields}
        return cls(**described, conventions=task.conventions)


class Diagnosis(Record):
    """The problems that a task finds in itself before a run, each in whole sentences."""

    # "none" only where the task is shown to be deterministic: a few equal episodes do not show it.
    randomness: Literal["none", "seen", "unseen"] = "seen"
    faults: tuple[str, ...] = ()  # what makes the numbers wrong, with its remedy
    doubts: tuple[str, ...] = ()  # what may make them wrong
    notes: tuple[str, ...] = ()  # what is worth knowing

    def with_capped(self, episodes: int) -> Self:
        """Add a doubt if mogp's own time limit cut off any test episodes."""
        return self.model_copy(update={"doubts": self.doubts + capped_notes(episodes)})


def capped_notes(capped: int) -> tuple[str, ...]:
    """The warning for a run in which mogp's own time limit cut off `capped` episodes."""
    note = (
        f"The environment states no time limit, and mogp cut off {capped:,} of its episodes, so "
        "their totals are incomplete. Say how long an episode lasts with --max-steps (max_steps= "
        "in Python)."
    )
    return (note,) if capped else ()


class Task(Protocol):
    """A source of environments. It holds its own data, so it can be sent to any worker.

    A subclass supplies `spec` and `make_envs`, and overrides the rest where it has more to offer.
    """

    if TYPE_CHECKING:  # a real property would stop a dataclass from having this field

        @property
        def spec(self) -> TaskSpec: ...

    def make_envs(self, count: int, seed: int) -> VectorEnv:
        """Make `count` environments with autoreset disabled.

        `reset(seed=[...])` starts one episode in each, which depends on its own seed alone.
        Observations are float32 rows, rewards have one column per objective, and both calls put
        `action_mask` in their info. Every episode ends, and later steps leave it as it ended,
        with zero reward. `seed` fixes whatever a run draws only once. The returned arrays may be
        overwritten by the next call. `step` takes what an `Actor` gives; where that is continuous,
        masks have no columns. With `options={"episodes": n}` only the first n are wanted, and the
        actions of the rest mean nothing. With Gymnasium's `options={"reset_mask": mask}` only the
        marked environments restart, and the others carry on.
        """

    @property
    def max_copies(self) -> int:
        """The largest `count` for `make_envs`: 1 where copies would disturb one another."""
        return sys.maxsize

    @property
    def conventions(self) -> Conventions:
        return Conventions()

    @property
    def handcrafted(self) -> Actor | None:
        """A rule-based policy to compare with, if the task has one."""
        return None

    def diagnose(self) -> Diagnosis:
        return Diagnosis()

    def known_front(self, gamma: float) -> Floats | None:
        """The Pareto front of discounted returns, if it is known: (points, objectives)."""
        return None

    def samples(self, actor: Actor, weights: Floats, seed: int) -> list[list[str]]:
        """For each weight vector, the lines of one episode that a person can read."""
        return []


@dataclass
class TaskWrapper(Task):
    """A task whose `make_envs` wraps another task's environments."""

    task: Task

    @property
    def spec(self) -> TaskSpec:
        return self.task.spec

    @property
    def max_copies(self) -> int:
        return self.task.max_copies
