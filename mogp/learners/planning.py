"""Which learner suits a task, and how much it can train and be tested in the time allowed.

The same command must give the same result, so time is turned into steps by a table of costs and
the task's sizes. The clock decides only for a simulator that is several times slower than the
table allows, and then only to a power of four. A run stores its plan, and resumes with it.
"""

import math
import time
from contextlib import closing
from typing import Literal, NamedTuple

import numpy as np

from mogp.core.episodes import Episodes
from mogp.core.policy import random_actor
from mogp.core.records import Record
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Task, TaskSpec
from mogp.core.text import counted
from mogp.core.weights import default_grid
from mogp.learners.base import Learner
from mogp.learners.loop import play, train
from mogp.learners.model.coding import size_error
from mogp.learners.model.learner import ModelLearner, ModelSettings
from mogp.learners.registry import make_learner

# For one seed. Five seeds on two cores then take about 20 minutes, with all else that a run does.
_TRAINING_SECONDS, _TEST_SECONDS = 340, 70
_FIXED_SECONDS = 5  # for starting workers, deciding and writing the report
_TRAIN_UNTIL_FLAT, _FEWEST_STEPS = ("replay", "model", "deep"), 20_000
_FEWEST_TESTS = 4  # episodes at each weight
# Seconds of a learner's own work for each step: of training, and of a test.
_LEARNER_SECONDS = {
    "shared": (1e-5, 2e-6),
    "paper": (3e-5, 4e-6),
    "replay": (3e-5, 1e-5),
    "deep": (3e-5, 5e-6),
    "model": (2.5e-3, 5e-5),
}
_KERNEL_SECONDS = (1e-3, 1e-4)
_SLOW = 2.5  # a simulator is slow if a step of training takes this many times what the table says
_TIMED_EPISODES, _TIMED_STEPS, _TIMED_SECONDS = 8, 4000, 2

_FEWEST_DEEP_STEPS = 100_000
_SMALL_TABLE = 5000  # possible observations, which need no trial
_TABLE_TRIAL, _TABLE_ROUND = 8000, 1000  # steps
_MOST_NEW = 0.02  # the share of new observations in a round, up to which a table is nearly full
_MODEL_COLUMNS, _MODEL_TRIAL = 6, 600


class Pace(Record):
    """How long a task's steps and episodes take, without a learner."""

    episode_steps: float  # under random actions, on average
    measured_seconds: float  # of a step; it only serves to estimate the time left
    assumed_seconds: float  # of a step; budgets follow from it
    is_slow: bool  # whether the assumption had to follow the measurement


class LearnerPick(NamedTuple):
    name: str
    reason: str  # a clause that follows "because"


def usual_pace(spec: TaskSpec) -> Pace:
    """The pace to assume of a task that has not been timed."""
    seconds = _usual_step_seconds(spec)
    return Pace(episode_steps=10, measured_seconds=seconds, assumed_seconds=seconds, is_slow=False)


def are_few(steps: int | None) -> bool:
    """Whether a budget is too small for a neural network to learn much."""
    return steps is not None and steps < _FEWEST_DEEP_STEPS


def time_task(task: Task) -> Pace:
    """Play a few episodes of random actions. Medians keep a busy machine from counting."""
    spec, count = task.spec, min(_TIMED_EPISODES, task.max_copies)
    keys, weights = episode_keys(0, Phase.SHOW, 0, count), np.zeros((count, len(spec.objectives)))
    steps, seconds = 0, []
    with closing(task.make_envs(count, 0)) as envs:
        for _ in range(2):  # the first step of all compiles and imports
            next(play(envs, random_actor(spec), weights, keys))
        start = time.perf_counter()
        for step in play(envs, random_actor(spec), weights, keys, _TIMED_STEPS):
            seconds.append((time.perf_counter() - start) / len(step.rows))
            steps += len(step.rows)
            if len(seconds) >= 3 and steps * min(seconds) > _TIMED_SECONDS:
                break
            start = time.perf_counter()
    measured, usual = float(np.median(seconds)), _usual_step_seconds(spec)
    learning = _LEARNER_SECONDS["deep"][0]
    ratio = (measured + learning) / (usual + learning)
    factor = 4 ** math.ceil(math.log(ratio / _SLOW, 4)) if ratio > _SLOW else 1
    return Pace(
        episode_steps=steps / count,
        measured_seconds=measured,
        assumed_seconds=factor * (usual + learning) - learning,
        is_slow=factor > 1,
    )


def _usual_step_seconds(spec: TaskSpec) -> float:
    """Roughly what Gymnasium's own tasks take: physics costs more with each column and motor."""
    if spec.structure is not None:  # the dialogue simulator is compiled
        return 1e-5
    real = sum(column.kind == "real" for column in spec.observation)
    motors = 0 if spec.action_box is None else len(spec.action_box.low)
    return 4e-5 + 4e-6 * min(real, 30) + 2e-5 * min(motors, 20)


def pick_learner(task: Task, pace: Pace, steps: int | None = None) -> LearnerPick:
    """The learner that fits, from the task's spaces and short trials. `steps` is any budget.

    The trials have a seed of their own, so every run of a task picks the same learner.
    """
    spec = task.spec
    if spec.structure is not None:
        return LearnerPick("shared", "the task says which of its features bear on each action")
    affordable = round(_TRAINING_SECONDS / Costs(pace, "deep").training_step)
    steps = affordable if steps is None else steps
    few_steps = are_few(steps)
    real = sum(column.kind == "real" for column in spec.observation)
    if spec.action_box is None:
        if (size := _table_size(spec)) <= _SMALL_TABLE:
            return LearnerPick("replay", f"a table can hold its {size:,.0f} possible observations")
        if few_steps and not real:
            return LearnerPick("replay", "its observations are discrete, and steps are few")
        if _observations_recur(task, min(_TABLE_TRIAL, steps, affordable // 50)):
            return LearnerPick("replay", "in a short trial, nearly all its observations recurred")
    if size_error(spec) is not None:
        return LearnerPick("deep", "the task is too large for a table or a model of its dynamics")
    if few_steps:
        return LearnerPick("model", f"{steps:,} steps are too few for a neural network")
    if len(spec.observation) > _MODEL_COLUMNS:
        what = "observations seldom recur" if spec.action_box is None else "actions are continuous"
        return LearnerPick(
            "deep",
            f"its {what}, and {len(spec.observation)} observation columns are too many for a "
            "reliable model of its dynamics",
        )
    if _model_predicts(task):
        return LearnerPick("model", "in a short trial, a model predicted its dynamics")
    return LearnerPick("deep", "in a short trial, a model could not predict its dynamics")


def _table_size(spec: TaskSpec) -> float:
    """How many observations the bounds allow."""
    size = 1.0
    for column in spec.observation:
        if column.kind == "real" or column.low is None or column.high is None:
            return math.inf
        size *= column.high - column.low + 1
    return size


def _observations_recur(task: Task, steps: int) -> bool:
    """Whether the `replay` learner, which seeks out new observations, soon stops finding any."""
    learner, seen = make_learner(task.spec, "replay"), set[bytes]()
    size = max(min(_TABLE_ROUND, steps // 2), 1)

    def note(batch: Episodes) -> None:
        seen.update(row.tobytes() for row in batch.observations)

    for _ in range(steps // size):
        before = len(seen)
        train(task, learner, seed=0, steps=size, on_batch=note)
        if (new := (len(seen) - before) / size) <= _MOST_NEW:
            return True
        if new > 0.5 and before:  # they are continuous, or far too many
            break
    return False


def _model_predicts(task: Task) -> bool:
    """Fit the `model` learner's dynamics to a few steps, with little planning, and test them."""
    learner = ModelLearner(task.spec, ModelSettings.checked({"planning": 0.01}, ""))
    train(task, learner, seed=0, steps=_MODEL_TRIAL)
    inspection = learner.inspect(task, default_grid(len(task.spec.objectives))[:3], 0)
    return inspection.predicts


class Costs(NamedTuple):
    """What a learner costs on a task, in seconds, and the budgets that follow from that."""

    pace: Pace
    learner: str
    is_estimate: bool = False  # whether to go by the measured pace, which no budget may depend on

    @property
    def training_step(self) -> float:
        return self._task_step + _LEARNER_SECONDS.get(self.learner, _KERNEL_SECONDS)[0]

    @property
    def test_step(self) -> float:
        return self._task_step + _LEARNER_SECONDS.get(self.learner, _KERNEL_SECONDS)[1]

    @property
    def _task_step(self) -> float:
        return self.pace.measured_seconds if self.is_estimate else self.pace.assumed_seconds

    def episode_steps(self, spec: TaskSpec) -> float:
        """A guess at a trained policy's episodes, which may last far longer than random ones."""
        limit, random = spec.details.get("max_steps"), self.pace.episode_steps
        continuous = any(column.kind == "real" for column in spec.observation)
        may_last = continuous and isinstance(limit, int) and random > 1
        return (random + float(limit or 0)) / 2 if may_last else random

    def default_budget(self, learner: Learner) -> tuple[int | None, tuple[int | None, int | None]]:
        """The steps after which a seed may stop, if it may; and its most episodes or steps."""
        episodes, steps = learner.budget(None, None)
        if learner.spec.structure is not None or learner.name not in _TRAIN_UNTIL_FLAT:
            return None, (episodes, steps)  # the paper's budget
        most = _round_down(_TRAINING_SECONDS / self.training_step)
        least = steps or _round_down(max((episodes or 0) * self.pace.episode_steps, _FEWEST_STEPS))
        return min(least, most), (None, most)

    def eval_episodes(self, learner: Learner, weights: int) -> int:
        """The learner's usual test episodes at each weight, or as many as there is time for."""
        seconds = tested_weights(weights) * self.episode_steps(learner.spec) * self.test_step
        affordable = max(_round_down(_TEST_SECONDS / seconds), _FEWEST_TESTS)
        return min(learner.default_eval_episodes, affordable)


class RunEstimate(Record):
    """What a run of `balance` will do, and roughly how long that takes. It prints as sentences."""

    learner: str
    reason: str | None  # why this learner, unless the user named it
    seeds: int
    unit: Literal["episodes", "steps"]
    least: int  # each seed trains for this many, and up to `most` while it still improves
    most: int
    eval_episodes: int
    weights: int
    least_seconds: float  # on the clock
    most_seconds: float
    is_slow: bool

    def __str__(self) -> str:
        learner = f"The {self.learner} learner"
        learner += f" fits this task, because {self.reason}. It" if self.reason else ""
        budget, duration = f"{self.most:,} {self.unit}", f"about {minutes(self.most_seconds)}"
        if self.least < self.most:
            budget = f"{self.least:,} {self.unit}, and up to {self.most:,} while it still improves"
            duration = f"from about {minutes(self.least_seconds)} to {minutes(self.most_seconds)}"
        slow = " The simulator is slow, so the defaults follow its speed." if self.is_slow else ""
        return (
            f"{learner} trains {counted(self.seeds, 'seed')} for {budget}. Each is tested on "
            f"{counted(self.eval_episodes, 'episode')} at {counted(self.weights, 'weight')}. "
            f"That takes {duration}.{slow}"
        )


def estimate_run(
    costs: Costs,
    spec: TaskSpec,
    budget: tuple[int | None, int | None],
    *,
    least_steps: int | None = None,
    reason: str | None = None,
    eval_episodes: int,
    weights: int,
    seeds: int,
    processes: int,
) -> RunEstimate:
    """`budget` is each seed's episodes or steps. With `least_steps`, a seed may stop sooner."""
    costs, (episodes, steps) = costs._replace(is_estimate=True), budget
    length, most = costs.episode_steps(spec), episodes or steps or 0
    tests = tested_weights(weights) * eval_episodes * length * costs.test_step

    def seconds(amount: int) -> float:
        training = amount * (length if episodes else 1) * costs.training_step
        return _FIXED_SECONDS + (training + tests) * seeds / min(seeds, processes)

    return RunEstimate(
        learner=costs.learner,
        reason=reason,
        seeds=seeds,
        unit="episodes" if episodes else "steps",
        least=least_steps or most,
        most=most,
        eval_episodes=eval_episodes,
        weights=weights,
        least_seconds=seconds(least_steps or most),
        most_seconds=seconds(most),
        is_slow=costs.pace.is_slow,
    )


def estimate_default_run(task: Task, processes: int, seeds: int = 5) -> RunEstimate:
    """What `mogp balance TASK` would do with no flag. The trials take a few seconds."""
    pace, weights = time_task(task), len(default_grid(len(task.spec.objectives)))
    name, reason = pick_learner(task, pace)
    costs, learner = Costs(pace, name), make_learner(task.spec, name)
    least, budget = costs.default_budget(learner)
    sizes = {"eval_episodes": costs.eval_episodes(learner, weights), "weights": weights}
    sizes |= {"seeds": seeds, "processes": processes}
    return estimate_run(costs, task.spec, budget, least_steps=least, reason=reason, **sizes)


def minutes(seconds: float) -> str:
    """A duration, as roughly as an estimate deserves."""
    if seconds < 55:
        return f"{5 * math.ceil(max(seconds, 1) / 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def tested_weights(weights: int) -> float:
    """How often a seed plays its test episodes, for a grid of so many weights.

    Each weight is tested twice, and twice more briefly at earlier stages. Trivial policies and
    weights that are added later make up the rest.
    """
    return 3 * weights + 20


def _round_down(number: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(int(math.log10(max(number, 1))) - 1, 0)
    return max(int(number // unit * unit), 1)
