"""What a run of `balance` will do and how long it will take, as `balance` and `check` print it."""

import math
from typing import Literal

from mogp.core.records import Record
from mogp.core.task import Task, TaskSpec
from mogp.core.text import format_count
from mogp.core.weights import default_grid
from mogp.learners.costs import (
    Costs,
    Pace,
    TrainingBudget,
    default_budget,
    default_eval_episodes,
    rounds_of_tests,
    time_task,
)
from mogp.learners.registry import make_learner
from mogp.learners.selection import pick_learner

_OVERHEAD_SECONDS = 5  # starting workers, deciding and writing the report


class RunEstimate(Record):
    """A run's plan and its duration on the clock. `str` gives it in sentences."""

    learner: str
    reason: str | None  # why mogp picked the learner; None if the user named it
    seeds: int
    unit: Literal["episodes", "steps"]
    least: int  # each seed trains for this many units, and up to `most` while it still improves
    most: int
    eval_episodes: int
    weights: int  # the size of the grid
    least_seconds: float
    most_seconds: float
    is_slow: bool  # see `Pace`

    def __str__(self) -> str:
        learner = f"The {self.learner} learner"
        if self.reason:
            learner += f" fits this task, because {self.reason}. It"
        budget = f"{self.most:,} {self.unit}"
        duration = f"about {format_duration(self.most_seconds)}"
        if self.least < self.most:
            budget = f"{self.least:,} {self.unit}, and up to {self.most:,} while it still improves"
            shortest, longest = map(format_duration, (self.least_seconds, self.most_seconds))
            duration = f"from about {shortest} to {longest}"
        slow = " The simulator is slow, so the defaults follow its speed." if self.is_slow else ""
        return (
            f"{learner} trains {format_count(self.seeds, 'seed')} for {budget}. Each is tested on "
            f"{format_count(self.eval_episodes, 'episode')} at "
            f"{format_count(self.weights, 'weight')}. "
            f"That takes {duration}.{slow}"
        )


def estimate_run(
    pace: Pace,
    spec: TaskSpec,
    learner: str,
    budget: TrainingBudget,
    *,
    reason: str | None,
    eval_episodes: int,
    grid_size: int,
    seeds: int,
    processes: int,
) -> RunEstimate:
    """Estimate the time to train and test every seed, shared among `processes`."""
    costs = Costs.of(pace, spec, learner, measured=True)
    test_seconds = costs.test_seconds(rounds_of_tests(grid_size) * eval_episodes)

    def seconds(steps: int | None) -> float:
        per_seed = costs.training_seconds(budget.episodes, steps) + test_seconds
        return _OVERHEAD_SECONDS + per_seed * seeds / min(seeds, processes)

    most = budget.episodes or budget.steps or 0
    return RunEstimate(
        learner=learner,
        reason=reason,
        seeds=seeds,
        unit="episodes" if budget.episodes else "steps",
        least=budget.min_steps or most,
        most=most,
        eval_episodes=eval_episodes,
        weights=grid_size,
        least_seconds=seconds(budget.min_steps or budget.steps),
        most_seconds=seconds(budget.steps),
        is_slow=pace.is_slow,
    )


def estimate_default_run(task: Task, processes: int, seeds: int = 5) -> RunEstimate:
    """Return what `mogp balance TASK` would do with no flag. The trials take a few seconds."""
    pace = time_task(task)
    name, reason, _ = pick_learner(task, pace)
    learner = make_learner(task.spec, name)
    grid_size = len(default_grid(len(task.spec.objectives)))
    return estimate_run(
        pace,
        task.spec,
        name,
        default_budget(pace, learner),
        reason=reason,
        eval_episodes=default_eval_episodes(pace, learner, grid_size),
        grid_size=grid_size,
        seeds=seeds,
        processes=processes,
    )


def format_duration(seconds: float) -> str:
    """Format a duration as roughly as an estimate deserves: "15 s", "4 min" or "2.5 h"."""
    if seconds < 55:
        return f"{5 * math.ceil(max(seconds, 1) / 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
