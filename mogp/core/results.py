"""What a sweep finds and what is chosen from it. `BalanceResult` is `results.json`."""

from typing import Literal, Self, TypeAlias

from mogp.core.records import Record
from mogp.core.task import Objectives, TaskSpec

RESULTS_FORMAT = 1

Vector: TypeAlias = tuple[float, ...]  # one entry per objective
Interval: TypeAlias = tuple[float, float]
Rule: TypeAlias = Literal["plateau", "knee", "constraints"]
Status: TypeAlias = Literal["chosen", "flat", "no_plateau", "no_knee", "unmet"]


class Point(Record):
    """How a policy does when asked for these weights."""

    weights: Vector
    mean: dict[str, float]  # each objective's undiscounted sum, divided by its scale
    ci95: dict[str, Interval]
    utility: float  # the weights times the discounted raw rewards


Curve: TypeAlias = tuple[Point, ...]  # in ascending order of weights


class Requirement(Record):
    """A bound on one objective's mean."""

    objective: str
    relation: Literal[">=", ">", "<=", "<"]
    bound: float

    def __str__(self) -> str:
        return f"{self.objective}{self.relation}{self.bound:.12g}"


class Criteria(Record):
    """A rule, and the limits within which it chooses."""

    rule: Rule
    require: tuple[Requirement, ...] = ()
    minimize: str | None = None
    maximize: str | None = None
    min_weight: float | None = None  # of success, or else of the first objective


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


class Choice(Record):
    """The recommended balance. Any status but `chosen` comes with advice."""

    weights: Vector | None  # None only if the status is `unmet`
    # Weights times scales; for dialogue, over the turn cost, and None where that is 0.
    rewards: dict[str, float] | None
    rule: Rule
    status: Status
    message: str  # what was found, in whole sentences
    advice: str | None = None  # what to try
    criteria: Criteria
    point: Point | None = None  # the chosen point of the sweep
    edge: Vector | None = None  # where the plateau starts
    break_even: float | None = None  # the success weight below which hanging up at once pays
    wins: tuple[Win, ...] = ()  # largest share first
    confirmation: Confirmation | None = None


class Metrics(Record):
    """A curve as a whole, from discounted raw rewards. Each is a mean over seeds."""

    expected_utility: float  # of the policy when asked for each weight
    set_expected_utility: float  # if each weight may take the best return found under any
    hypervolume: float | None  # None for more objectives than can be computed exactly
    reference_point: Vector
    # The rest need the task's true front.
    optimal_expected_utility: float | None = None
    maximum_utility_loss: float | None = None
    negative_losses: int = 0  # weights at which the policy beats that front; see the notes


class Approach(Record):
    """What lies behind one curve."""

    note: str  # one sentence
    training_episodes: int  # per seed, over all weights
    training_steps: int
    metrics: Metrics
    # For a baseline that depends on the weights:
    chosen_weights: Vector | None = None  # what the same rule picks from its curve
    mean_gap: dict[str, float] | None = None  # mean absolute distance from the learner's curve


class LearningCurve(Record):
    """A single-objective policy, tested after each batch of training."""

    weights: Vector
    rewards: dict[str, float] | None
    points: tuple[Point, ...]  # one for each of `Retraining.trained`


class Difference(Record):
    """Chosen minus standard, paired by seed and test episode."""

    mean: float
    ci95: Interval
    p_value: float  # two-sided


class Retraining(Record):
    """Single-objective policies at the chosen balance and at the standard one."""

    trained: tuple[int, ...]  # the training done before each test
    unit: Literal["episodes", "steps"]
    chosen: LearningCurve
    standard: LearningCurve
    differences: dict[str, Difference]  # for each objective, after the last batch
    message: str


class Sample(Record):
    """One dialogue of the first seed's policy. The user is the same at every weight."""

    weights: Vector
    lines: tuple[str, ...]


class TaskSummary(Record):
    """The part of a `TaskSpec` that a reader needs."""

    name: str
    source: Literal["synthetic", "file", "environment"]
    env_id: str | None
    objectives: Objectives
    details: dict[str, str | int | float | bool | None]

    @classmethod
    def of(cls, spec: TaskSpec) -> Self:
        return cls(**{name: getattr(spec, name) for name in cls.model_fields})

    @property
    def is_dialogue(self) -> bool:
        return self.source != "environment"


class RunSettings(Record):
    """The budgets and seeds of a run. Training has a budget of episodes or of steps."""

    episodes: int | None
    steps: int | None
    eval_episodes: int  # at each weight, for each seed
    seeds: int
    seed: int
    learner_settings: dict[str, str | int | float | bool | None]
    warm_start: str | None = None  # the name of the logs


class BalanceResult(Record):
    """All that `balance` found. It holds no time or folder, so equal runs give equal results."""

    format: int = RESULTS_FORMAT
    learner: str
    objectives: tuple[str, ...]
    curves: dict[str, Curve]  # the learner's first, which alone has the refined weights
    choice: Choice
    task: TaskSummary
    approaches: dict[str, Approach]  # with the keys of `curves`
    refined: tuple[Vector, ...] = ()  # the weights that refinement added
    retraining: Retraining | None = None
    samples: tuple[Sample, ...] = ()  # for dialogue, one at each of the learner's weights
    notes: tuple[str, ...] = ()  # cautions to show with the result
    policies: tuple[str, ...] = ()  # files, relative to the run's folder
    settings: RunSettings
    versions: dict[str, str]
    command: str | None  # repeats the run; None if it was given Python objects

    @property
    def curve(self) -> Curve:
        """The multi-objective policy's curve."""
        return self.curves[self.learner]
