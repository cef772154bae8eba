"""How long training and testing take on a task, and the default budgets that follow from it.

The same command must give the same result, so seconds are turned into steps by a table of costs
and the task's sizes. The clock decides only for a simulator that is several times slower than the
table says, and then only to the nearest power of four. A run resumes with its stored `Pace`.
"""

import math
import time
from contextlib import closing
from typing import NamedTuple

import numpy as np

from mogp.core.errors import NotFiniteError
from mogp.core.policy import random_actor
from mogp.core.records import Record
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Task, TaskSpec
from mogp.learners.base import Learner
from mogp.learners.loop import play

# The CPU time for one seed. Five seeds on two cores then take about 20 minutes in all.
TRAINING_SECONDS = 340
_TEST_SECONDS = 70

# A learner's own seconds for each step, apart from the environment's: (training, testing).
_LEARNER_SECONDS = {
    "shared": (1e-5, 2e-6),
    "paper": (3e-5, 4e-6),
    "replay": (3e-5, 1e-5),
    "deep": (3e-5, 5e-6),
    "model": (2.5e-3, 5e-5),
}
_KERNEL_LEARNER_SECONDS = (1e-3, 1e-4)

_STOP_EARLY = ("replay", "model", "deep")  # the other learners keep the paper's fixed budget
_MIN_STEPS = 20_000
_MIN_EVAL_EPISODES = 4
_SLOW_RATIO = 2.5  # a simulator is slow if training on it takes this many times the table's cost
_TIMED_EPISODES, _MAX_TIMED_STEPS, _MAX_TIMED_SECONDS = 8, 4000, 2


class Pace(Record):
    """How long a task's episodes and steps are, without a learner."""

    episode_steps: float  # the mean length under random actions
    measured_seconds: float  # a step's time by the clock, used only to estimate the time left
    assumed_seconds: float  # a step's time for setting budgets
    is_slow: bool  # whether the assumed time had to be raised towards the measured one


class TrainingBudget(NamedTuple):
    """Each seed's training. One of `episodes` and `steps` is None."""

    episodes: int | None
    steps: int | None
    min_steps: int | None = None  # if set, training stops early after this, once it gains little


def usual_pace(spec: TaskSpec) -> Pace:
    """Return the pace to assume for a task that has not been timed."""
    seconds = _usual_step_seconds(spec)
    return Pace(episode_steps=10, measured_seconds=seconds, assumed_seconds=seconds, is_slow=False)


def time_task(task: Task) -> Pace:
    """Measure a task's pace on a few episodes of random actions."""
    if task.spec.source != "environment":  # the dialogue simulator's pace is known
        return usual_pace(task.spec)
    try:
        episode_steps, measured = _play_randomly(task)
    except NotFiniteError:  # it may be rare, and must then stop only the seeds that meet it
        return usual_pace(task.spec)
    learning = _LEARNER_SECONDS["deep"][0]
    usual = _usual_step_seconds(task.spec) + learning
    ratio = (measured + learning) / usual
    factor = 4 ** math.ceil(math.log(ratio / _SLOW_RATIO, 4)) if ratio > _SLOW_RATIO else 1
    return Pace(
        episode_steps=episode_steps,
        measured_seconds=measured,
        assumed_seconds=factor * usual - learning,
        is_slow=factor > 1,
    )


def _play_randomly(task: Task) -> tuple[float, float]:
    """Return an episode's mean length, and a step's seconds: a median, to ignore other load."""
    count = min(_TIMED_EPISODES, task.max_copies)
    keys = episode_keys(0, Phase.SHOW, 0, count)
    weights = np.zeros((count, len(task.spec.objectives)))
    actor = random_actor(task.spec)
    steps, seconds = 0, []
    with closing(task.make_envs(count, 0)) as envs:
        next(play(envs, actor, weights, keys))  # the first step of all may compile and import
        start = time.perf_counter()
        for step in play(envs, actor, weights, keys, _MAX_TIMED_STEPS):
            seconds.append((time.perf_counter() - start) / len(step.rows))
            steps += len(step.rows)
            if len(seconds) >= 3 and steps * min(seconds) > _MAX_TIMED_SECONDS:
                break
            start = time.perf_counter()
    return steps / count, float(np.median(seconds))


def _usual_step_seconds(spec: TaskSpec) -> float:
    """A rough fit to MO-Gymnasium's tasks, where physics costs more with each sensor and motor."""
    if spec.source != "environment":  # the dialogue simulator is compiled
        return 1e-5
    sensors = sum(column.kind == "real" for column in spec.observation)
    motors = 0 if spec.action_box is None else len(spec.action_box.low)
    return 4e-5 + 4e-6 * min(sensors, 30) + 2e-5 * min(motors, 20)


class Costs(NamedTuple):
    """What one learner costs on one task."""

    training_step: float  # seconds
    test_step: float  # seconds
    episode_steps: float  # a guess at the length of a trained policy's episodes

    @classmethod
    def of(cls, pace: Pace, spec: TaskSpec, learner: str, *, measured: bool = False) -> "Costs":
        """`measured` costs estimate the time left. Nothing that affects a result may use them."""
        environment = pace.measured_seconds if measured else pace.assumed_seconds
        training, testing = _LEARNER_SECONDS.get(learner, _KERNEL_LEARNER_SECONDS)
        length = pace.episode_steps
        time_limit = spec.details.get("max_steps")
        is_control = length > 1 and any(column.kind == "real" for column in spec.observation)
        if is_control and isinstance(time_limit, int):  # a trained policy may not fall over
            length = (length + time_limit) / 2
        return cls(environment + training, environment + testing, length)

    def training_seconds(self, episodes: int | None, steps: int | None) -> float:
        return (steps or (episodes or 0) * self.episode_steps) * self.training_step

    def test_seconds(self, episodes: float) -> float:
        return episodes * self.episode_steps * self.test_step


def default_budget(pace: Pace, learner: Learner) -> TrainingBudget:
    """Return the learner's usual training as a minimum, and all that time allows as the maximum."""
    episodes, steps = learner.budget(None, None)
    if learner.spec.structure is not None or learner.name not in _STOP_EARLY:
        return TrainingBudget(episodes, steps)
    costs = Costs.of(pace, learner.spec, learner.name)
    most = _round_down(TRAINING_SECONDS / costs.training_step)
    usual = steps or _round_down(max((episodes or 0) * pace.episode_steps, _MIN_STEPS))
    return TrainingBudget(None, most, usual if usual < most else max(most // 4, 1))


def default_eval_episodes(pace: Pace, learner: Learner, grid_size: int) -> int:
    """Return the learner's usual test episodes at each weight, or as many as time allows."""
    costs = Costs.of(pace, learner.spec, learner.name)
    affordable = _round_down(_TEST_SECONDS / costs.test_seconds(rounds_of_tests(grid_size)))
    return min(learner.default_eval_episodes, max(affordable, _MIN_EVAL_EPISODES))


def rounds_of_tests(grid_size: int) -> int:
    """Return roughly how many times a seed plays its set of test episodes.

    Each weight of the grid is tested twice, and more briefly at two earlier stages of training.
    Random and constant actions, and the weights that are added later, make up the rest.
    """
    return 3 * grid_size + 20


def _round_down(number: float) -> int:
    """Round down to two significant digits, and to no less than 1."""
    unit = 10 ** max(int(math.log10(max(number, 1))) - 1, 0)
    return max(int(number // unit * unit), 1)
