"""What a report shows of a model: how well it predicts new steps, and what its policy does."""

from contextlib import closing
from statistics import median_high
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import model_validator

from mogp.core.arrays import Actions, Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.policy import Actor, random_actor
from mogp.core.records import Record
from mogp.core.streams import Phase, derive_keys, episode_keys, uniforms
from mogp.core.task import Task
from mogp.learners.loop import record
from mogp.learners.model import relevance
from mogp.learners.model.dynamics import Dynamics
from mogp.learners.model.fitting import varies

if TYPE_CHECKING:
    from mogp.learners.model.learner import ModelLearner

_STEPS, _COLUMNS = 200, 4  # at most, in a trajectory
_HELD_OUT = 300  # steps, at least
# Of a change's variance. For a column that is drawn anew at each step, a half is the most there is.
MIN_EXPLAINED = 1 / 3
_MAX_FROM_HISTORY = 1 / 4
_DITHER = 0.3  # the share of random actions, in the episodes that look for hidden state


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
    # For each reward, and for the end: how well the model predicts the columns that it depends on.
    explained_inputs: dict[str, float]
    # For each quantity that the returns depend on: the share of it that earlier actions explain,
    # and the model does not.
    explained_by_history: dict[str, float] = {}  # noqa: RUF012 (pydantic copies it)

    @model_validator(mode="before")
    @classmethod
    def _from_older_formats(cls, data: Any) -> Any:
        """Those did not record what the rewards depend on, so every column counts the same."""
        if not isinstance(data, dict) or "explained_inputs" in data:
            return data
        rows = map(Accuracy.model_validate, data.get("accuracy", ()))
        shares = [row.explained for row in rows if row.name.startswith("change") and row.deviation]
        return data | {"explained_inputs": {"the task": median_high(shares)} if shares else {}}

    @property
    def unpredicted(self) -> str | None:
        """The reward whose inputs the model predicts worst, if it predicts too little of them."""
        name = min(self.explained_inputs, key=self.explained_inputs.__getitem__, default=None)
        return name if name and self.explained_inputs[name] < MIN_EXPLAINED else None

    @property
    def delayed(self) -> str | None:
        """The quantity that earlier actions explain most, if that shows hidden state."""
        shares = self.explained_by_history
        name = max(shares, key=shares.__getitem__, default=None)
        return name if name and shares[name] > _MAX_FROM_HISTORY else None

    @property
    def predicts(self) -> bool:
        """Whether the model predicts what the returns depend on."""
        return self.unpredicted is None and self.delayed is None

    def extended(self, other: "Inspection") -> "Inspection":
        """With the trajectories of more weight vectors."""
        return self.model_copy(update={"trajectories": self.trajectories + other.trajectories})


def inspect(task: Task, learner: "ModelLearner", grid: Floats, seed: int) -> Inspection:
    """Play one new episode at every weight vector, and then others to test the model on."""
    shown, size = [], min(len(grid), task.max_copies)
    parts, random = np.split(grid, range(size, len(grid), size)), random_actor(task.spec)

    def dithered(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        """Greedy actions follow from the state, so only random ones can show a delayed effect."""
        actions = learner.act(observations, masks, weights, keys)
        rows = uniforms(derive_keys(keys, 1), 1)[:, 0] < _DITHER
        actions[rows] = random(observations, masks, weights, keys)[rows]
        return actions

    with closing(task.make_envs(size, seed)) as envs:

        def play(actor: Actor) -> list[Episodes]:
            played: list[Episodes] = []
            while sum(len(each.rewards) for each in played) < _HELD_OUT:
                for weights in parts:
                    keys = episode_keys(seed, Phase.SHOW, 1 + size * len(played), len(weights))
                    played.append(record(envs, actor, weights, keys))
            return played

        for weights in parts:
            keys = episode_keys(seed, Phase.SHOW, 0, 1).repeat(len(weights))
            shown += _trajectories(record(envs, learner.act, weights, keys))
        judged = _judge(learner, play(learner.act), play(dithered))
    return Inspection(**judged, trajectories=tuple(shown))


def _judge(
    learner: "ModelLearner", greedy: list[Episodes], dithered: list[Episodes]
) -> dict[str, Any]:
    """The fields of an `Inspection` that say how well the model predicts these episodes."""
    model, names = learner.dynamics, _names(learner)
    _, _, errors, _, variances = _errors(model, greedy)
    sizes = np.sqrt([(errors**2).mean(axis=0), variances]).T
    accuracy = tuple(
        Accuracy(name=name, error=error, deviation=deviation)
        for name, (error, deviation) in zip(names, sizes, strict=True)
    )
    width = model.states.width
    explained = np.array([each.explained if each.deviation else np.nan for each in accuracy])
    shares = relevance.dependence(model, learner.transitions, explained[:width])
    inputs = {
        name: relevance.explained_inputs(explained[:width], importance)
        for name, importance in zip(names[width:], shares.T[width:], strict=True)
    }
    history = relevance.explained_by_history(*_errors(model, dithered))
    relevant = np.flatnonzero(relevance.relevant_quantities(shares) & (variances > 0))
    return {
        "steps": len(errors),
        "accuracy": accuracy,
        "explained_inputs": {name: share for name, share in inputs.items() if share is not None},
        "explained_by_history": {names[at]: history[at] for at in relevant},
    }


def _errors(model: Dynamics, played: list[Episodes]) -> tuple[Floats, Floats, Floats, Ints, Floats]:
    """Each step's inputs, control, prediction errors and time; and each quantity's variance."""
    columns = zip(*(_steps(model, episodes) for episodes in played), strict=True)
    states, controls, actual, times = map(np.concatenate, columns)
    errors = actual - relevance.predicted(model, states, controls)
    variances = np.where(varies(actual), actual.var(axis=0), 0)
    return model.inputs(states, controls), controls, errors, times, variances


def _steps(model: Dynamics, episodes: Episodes) -> tuple[Floats, Floats, Floats, Ints]:
    """Each step's state, its control, what followed (as `relevance.predicted`) and its time."""
    lasts = episodes.lengths.cumsum() - 1
    after, ends = np.roll(episodes.observations, -1, axis=0), np.zeros(len(episodes.rewards))
    after[lasts], ends[lasts] = episodes.final_observations, episodes.terminated
    states = model.states.encode(episodes.observations)
    actual = np.column_stack([model.states.encode(after) - states, episodes.rewards, ends])
    times = np.concatenate([np.arange(length) for length in episodes.lengths])
    return states, model.controls.encode(episodes.actions), actual, times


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
