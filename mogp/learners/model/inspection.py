"""What a report shows of a model: how well it predicts new steps, and what its policy does."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import model_validator

from mogp.core.arrays import Floats, Keys
from mogp.core.episodes import Episodes
from mogp.core.records import Record
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Task
from mogp.learners.loop import record
from mogp.learners.model.fitting import varies

if TYPE_CHECKING:
    from mogp.learners.model.learner import ModelLearner

_STEPS, _COLUMNS = 200, 4  # at most, in a trajectory
_HELD_OUT = 300  # steps, at least


class Accuracy(Record):
    """One-step predictions of one quantity, on steps that the model was not fitted to."""

    name: str
    error: float  # the root of the mean squared error
    deviation: float  # the quantity's own standard deviation; 0 if it never varied

    @property
    def explained(self) -> float:
        """The share of the variance that the model explains, for a quantity that varied."""
        return max(1 - (self.error / self.deviation) ** 2, 0)


class Trajectory(Record):
    """The start of one episode. Each of the first columns is a series over its steps."""

    weights: tuple[float, ...]
    observations: tuple[tuple[float, ...], ...]
    actions: tuple[tuple[float, ...], ...]  # of a finite list, the index


class Inspection(Record):
    steps: int  # held out
    accuracy: tuple[Accuracy, ...]
    trajectories: tuple[Trajectory, ...]  # the same episode at each weight vector
    explained_changes: tuple[float, ...]  # `Accuracy.explained`, of each state column that varied

    @model_validator(mode="before")
    @classmethod
    def _from_older_formats(cls, data: Any) -> Any:
        """Those told the observation's columns from other quantities only by their names."""
        if not isinstance(data, dict) or "explained_changes" in data:
            return data
        rows = map(Accuracy.model_validate, data.get("accuracy", ()))
        shares = [row.explained for row in rows if row.name.startswith("change") and row.deviation]
        return data | {"explained_changes": shares}

    def extended(self, other: "Inspection") -> "Inspection":
        """With the trajectories of more weight vectors."""
        return self.model_copy(update={"trajectories": self.trajectories + other.trajectories})


def inspect(task: Task, learner: "ModelLearner", grid: Floats, seed: int) -> Inspection:
    """Play one new episode at every weight vector, and then others to test the model on."""
    held_out: list[Floats] = []
    shown, size = [], min(len(grid), task.max_copies)
    with closing(task.make_envs(size, seed)) as envs:

        def play(weights: Floats, keys: Keys) -> Episodes:
            return record(envs, learner.act, weights, keys[: len(weights)])

        parts = np.split(grid, range(size, len(grid), size))
        for weights in parts:
            shown += _trajectories(play(weights, episode_keys(seed, Phase.SHOW, 0, 1).repeat(size)))
        while sum(each.shape[1] for each in held_out) < _HELD_OUT:
            for weights in parts:
                keys = episode_keys(seed, Phase.SHOW, 1 + size * len(held_out), size)
                held_out.append(_compared(learner, play(weights, keys)))
    actual, predicted = np.concatenate(held_out, axis=1)
    errors = np.sqrt(((actual - predicted) ** 2).mean(axis=0))
    deviations = np.where(varies(actual), actual.std(axis=0), 0)
    accuracy = tuple(
        Accuracy(name=name, error=error, deviation=deviation)
        for name, error, deviation in zip(_names(learner), errors, deviations, strict=True)
    )
    changes = accuracy[: learner.dynamics.states.width]
    return Inspection(
        steps=len(actual),
        accuracy=accuracy,
        trajectories=tuple(shown),
        explained_changes=tuple(each.explained for each in changes if each.deviation),
    )


def _compared(learner: "ModelLearner", episodes: Episodes) -> Floats:
    """What happened and what was predicted: (2, steps, quantities)."""
    model, lasts = learner.dynamics, episodes.lengths.cumsum() - 1
    after, ends = np.roll(episodes.observations, -1, axis=0), np.zeros(len(episodes.rewards))
    after[lasts], ends[lasts] = episodes.final_observations, episodes.terminated
    states = model.states.encode(episodes.observations)
    step = model.predict(states, model.controls.encode(episodes.actions))
    actual = np.column_stack([model.states.encode(after) - states, episodes.rewards, ends])
    return np.array([actual, np.column_stack([step.afterstates - states, step.rewards, step.ends])])


def _names(learner: "ModelLearner") -> list[str]:
    changes = [f"change in {name}" for name in learner.dynamics.states.names]
    rewards = [f"reward: {name}" for name in learner.spec.objectives.names]
    return [*changes, *rewards, "end of the episode"]


def _trajectories(episodes: Episodes) -> list[Trajectory]:
    cuts = episodes.lengths.cumsum()[:-1]
    parts = (np.split(rows, cuts) for rows in (episodes.observations, episodes.actions))
    return [
        Trajectory(weights=weights, observations=_series(seen), actions=_series(done))
        for weights, seen, done in zip(episodes.weights.tolist(), *parts, strict=True)
    ]


def _series(rows: np.ndarray) -> tuple[tuple[float, ...], ...]:
    """Rounded, since a run's results hold one for every weight."""
    columns = rows.reshape(len(rows), -1)[:_STEPS, :_COLUMNS].T
    return tuple(tuple(float(f"{value:.4g}") for value in column) for column in columns)
