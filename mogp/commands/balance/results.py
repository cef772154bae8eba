"""What a sweep finds. `BalanceResult` is `results.json`."""

from typing import Any, Literal

from pydantic import model_validator

from mogp.commands.balance.trainer.results import TrainerResult
from mogp.core.records import Record
from mogp.core.task import TaskSummary
from mogp.decision.results import Choice, Curve, Difference, Point, Vector
from mogp.dialogue.conventions import stored_conventions
from mogp.learners.model.inspection import Inspection

RESULTS_FORMAT = 3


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
    """The method behind one curve, with its training cost and its metrics."""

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


class Retraining(Record):
    """Single-objective policies at the chosen balance and at the standard one."""

    trained: tuple[int, ...]  # the training done before each test
    unit: Literal["episodes", "steps"]
    chosen: LearningCurve
    standard: LearningCurve
    differences: dict[str, Difference]  # for each objective, after the last batch
    message: str


class Stage(Record):
    """The multi-objective policy after a part of its budget. All stages meet the same episodes."""

    episodes: int  # trained on so far, as a mean over seeds
    steps: int
    points: Curve
    chosen_weights: Vector | None  # what the same rule picks from these points


class Sample(Record):
    """One dialogue of the first seed's policy. The user is the same at every weight."""

    weights: Vector
    lines: tuple[str, ...]


class RunSettings(Record):
    """The budgets and seeds of a run. Training has a budget of episodes or of steps."""

    episodes: int | None
    steps: int | None
    eval_episodes: int  # at each weight, for each seed
    seeds: int
    seed: int
    learner_settings: dict[str, bool | str | int | float | None]
    warm_start: str | None = None  # the name of the logs


class Stopping(Record):
    """How long each seed trained, when the user gave no budget."""

    limit: int  # the most steps that there was time for
    steps: tuple[int, ...]
    # Over the second half of each training, as a share of the range of utility; None if unknown.
    last_gains: tuple[float | None, ...]


class BalanceResult(Record):
    """All that `balance` found. It holds no time or folder, so equal runs give equal results."""

    format: int = RESULTS_FORMAT
    learner: str
    learner_reason: str | None = None  # why mogp picked it, as a clause that follows "because"
    objectives: tuple[str, ...]
    curves: dict[str, Curve]  # the learner's first, which alone has the refined weights
    choice: Choice
    task: TaskSummary
    approaches: dict[str, Approach]  # with the keys of `curves`
    refined: tuple[Vector, ...] = ()  # the weights that refinement added
    stages: tuple[Stage, ...] = ()  # after a quarter, a half and all of the budget
    stopping: Stopping | None = None
    gaps: tuple[str, ...] = ()  # sentences on any seeds that failed or are not finished
    retraining: Retraining | None = None
    trainer: TrainerResult | None = None  # if the policies are the user's own
    samples: tuple[Sample, ...] = ()  # for dialogue, one at each of the learner's weights
    inspection: Inspection | None = None  # of the first seed's model, if the learner has one
    notes: tuple[str, ...] = ()  # cautions to show with the result
    policies: tuple[str, ...] = ()  # files, relative to the run's folder
    settings: RunSettings
    versions: dict[str, str]
    command: str | None  # repeats the run; None if it was given Python objects

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, data: Any) -> Any:
        """Format 1 left a task's conventions to the reader."""
        task = data.get("task") if isinstance(data, dict) else None
        if not isinstance(task, dict) or "conventions" in task:
            return data
        conventions = stored_conventions(TaskSummary.model_validate(task))
        return {**data, "task": {**task, "conventions": conventions}}

    @property
    def curve(self) -> Curve:
        """The multi-objective policy's curve."""
        return self.curves[self.learner]
