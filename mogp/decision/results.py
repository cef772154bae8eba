"""The stored form of a curve and of the choice from it, which all commands' results share."""

from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from mogp.core.records import Record

Vector: TypeAlias = tuple[float, ...]  # one entry per objective
Interval: TypeAlias = tuple[float, float]
Relation: TypeAlias = Literal[">=", ">", "<=", "<"]
Status: TypeAlias = Literal["chosen", "flat", "no_plateau", "no_knee", "undecided", "unmet"]
Verdict: TypeAlias = Literal["supported", "uncertain", "unsupported"]


class Point(Record):
    """How a policy does when asked for these weights."""

    weights: Vector
    mean: dict[str, float]  # each objective's undiscounted sum, divided by its scale
    ci95: dict[str, Interval]
    utility: float  # the weights times the discounted raw rewards


Curve: TypeAlias = tuple[Point, ...]  # in ascending order of weights


class Event(Record):
    """A condition on one episode's outcome, such as being below -50."""

    relation: Relation
    bound: float


class Requirement(Record):
    """A bound on an objective's mean, on the share of episodes with an event, or on its tail."""

    objective: str
    relation: Relation
    bound: float
    event: Event | None = None
    worst: float | None = None  # the share of episodes whose mean is bounded

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.event is not None and not 0 <= self.bound <= 1:
            raise ValueError("a share is from 0 to 1, or from 0% to 100%")
        if self.worst is not None and not 0 < self.worst <= 1:
            raise ValueError("the worst episodes are a share above 0, such as 5% or 0.05")
        return self

    @property
    def is_floor(self) -> bool:
        return ">" in self.relation

    @property
    def subject(self) -> str:
        if self.event is not None:
            return f"share({self.objective}{self.event.relation}{self.event.bound:.12g})"
        if self.worst is not None:
            return f"worst({self.objective},{100 * self.worst:.10g}%)"
        return self.objective

    def __str__(self) -> str:
        bound = f"{self.bound:.12g}" if self.event is None else f"{100 * self.bound:.10g}%"
        return f"{self.subject}{self.relation}{bound}"


class Criteria(Record):
    """A rule, and the limits within which it chooses."""

    rule: str
    require: tuple[Requirement, ...] = ()
    minimize: str | None = None
    maximize: str | None = None
    min_weight: float | None = None  # of success, or else of the first objective
    confidence: float = Field(0.95, ge=0.5, lt=1)  # with which requirements are met

    def options(self) -> dict[str, Any]:
        """The arguments that ask for these criteria."""
        return {**dict(self), "require": [str(requirement) for requirement in self.require]}


class Win(Record):
    """The share of bootstrap resamples in which the rule picks these weights."""

    weights: Vector | None  # None: no weights met the requirements
    share: float


class Confirmation(Record):
    """The chosen weights on episodes that played no part in the choice."""

    point: Point
    episodes: int  # over all seeds
    holds: bool
    message: str


class Check(Record):
    """The result of one check on a choice."""

    name: str
    passed: bool | None  # None: the evidence was too little to run the check
    detail: str  # one plain sentence


class Range(Record):
    """With two objectives, the weights from `low` to `high` are as good as the choice."""

    low: Vector
    high: Vector


class Part(Record):
    """One weight vector of a mixture, and the share of episodes that use it."""

    weights: Vector
    share: float


class Mixture(Record):
    """Weights to draw from, once an episode, and how that did on fresh episodes."""

    parts: tuple[Part, ...]
    mean: dict[str, float]
    ci95: dict[str, Interval]


class Choice(Record):
    """The recommended balance. Any status but `chosen` comes with advice."""

    weights: Vector | None  # None only if the status is `unmet`
    # Weights times scales; for dialogue, over the turn cost, and None where that is 0.
    rewards: dict[str, float] | None
    rule: str
    status: Status
    message: str  # what was found, in whole sentences
    closest: str | None = None  # if no weights meet the requirements, which come closest
    advice: str | None = None  # what to try
    criteria: Criteria
    point: Point | None = None  # the chosen point of the sweep
    edge: Vector | None = None  # where the plateau starts
    break_even: float | None = None  # the success weight below which hanging up at once pays
    wins: tuple[Win, ...] = ()  # largest share first
    confirmation: Confirmation | None = None
    verdict: Verdict = "uncertain"
    checks: tuple[Check, ...] = ()  # the most severe first
    range: Range | None = None
    mixture: Mixture | None = None
    remedy: str | None = None  # the one command most likely to help


class Difference(Record):
    """Chosen minus standard, paired by seed and test episode."""

    mean: float
    ci95: Interval
    p_value: float  # two-sided
