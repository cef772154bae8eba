"""Encode observations and actions as the inputs of the dynamics model."""

from collections.abc import Sequence

import numpy as np

from mogp.core.arrays import Actions, Floats, Masks
from mogp.core.errors import InputError
from mogp.core.task import Coordinate, TaskSpec

MAX_STATE_COLUMNS, MAX_ACTION_COLUMNS, MAX_ACTIONS = 32, 6, 32
_UNLIKELY = 0.02  # a predicted chance below this is the regression's error, not an outcome


class States:
    """Encodes observations as *states*: categories are one-hot, and the rest stay as they are."""

    def __init__(self, coordinates: Sequence[Coordinate]) -> None:
        self.spans: list[slice] = []  # of each observation column in a state
        self._categories: list[slice] = []
        columns: list[tuple[int, float, float, float]] = []
        for source, entry in enumerate(coordinates):
            low = -np.inf if entry.low is None else entry.low
            high = np.inf if entry.high is None else entry.high
            start = len(columns)
            if _encoded_width(entry) > 1:
                columns += [(source, value, 0, 1) for value in np.arange(low, high + 1)]
                self._categories.append(slice(start, len(columns)))
            else:
                columns.append((source, np.nan, low, high))
            self.spans.append(slice(start, len(columns)))
        table = map(np.array, zip(*columns, strict=True))
        self.sources, self.values, self.low, self.high = table
        self.indicators = ~np.isnan(self.values)
        self.width = len(columns)

    @property
    def names(self) -> list[str]:
        return [
            f"observation {source}" + ("" if np.isnan(value) else f" = {value:g}")
            for source, value in zip(self.sources, self.values, strict=True)
        ]

    def encode(self, observations: Floats) -> Floats:
        columns = observations[:, self.sources].astype(float)
        return np.where(self.indicators, columns == self.values, columns)

    def draw_categories(self, chances: Floats, out: Floats, rng: np.random.Generator) -> None:
        """Set each category of `out` to a value drawn by the predicted chances."""
        for span in self._categories:
            cumulative = np.maximum(chances[:, span] - _UNLIKELY, 1e-12).cumsum(axis=1)
            drawn = (cumulative < rng.random((len(out), 1)) * cumulative[:, -1:]).sum(axis=1)
            out[:, span] = drawn[:, None] == np.arange(span.stop - span.start)


def _encoded_width(entry: Coordinate) -> int:
    """How many state columns an observation column becomes. A binary one stays one."""
    if entry.kind != "category" or entry.low is None or entry.high is None:
        return 1
    values = round(entry.high - entry.low) + 1
    return values if values > 2 else 1


class DiscreteControls:
    """Encodes discrete actions as *controls*, the inputs of the model: one-hot."""

    def __init__(self, count: int) -> None:
        self.width = count
        self.axes = [slice(0, count)]  # the groups of columns that are searched together
        self.levels = np.eye(count)  # what each group is tried at

    def finer(self) -> "DiscreteControls":
        return self

    def encode(self, actions: Actions) -> Floats:
        return self.levels[actions.astype(int)]

    def decode(self, controls: Floats) -> Actions:
        return controls.argmax(axis=1)

    def best(self, utilities: Floats) -> Floats:
        """The best value of an axis in each row, from the utility of each level."""
        return self.levels[utilities.argmax(axis=1)]

    def random(self, draws: Floats, allowed: Masks | None) -> Floats:
        """A control for each row of uniform draws."""
        return self.encode((draws if allowed is None else draws + allowed).argmax(axis=1))


class BoxControls:
    """Encodes continuous actions as *controls*: each column scaled to [-1, 1]."""

    def __init__(self, low: Sequence[float], high: Sequence[float], levels: int = 5) -> None:
        self._low, self._high = np.array(low), np.array(high)
        self._middle, self._reach = (self._high + self._low) / 2, (self._high - self._low) / 2
        self.width = len(low)
        self.axes = [slice(column, column + 1) for column in range(self.width)]
        self.levels = np.linspace(-1, 1, levels)[:, None]

    def finer(self) -> "BoxControls":
        """The same with more levels, for acting. Planning takes far more steps, so uses fewer."""
        return BoxControls(self._low.tolist(), self._high.tolist(), 9)

    def encode(self, actions: Actions) -> Floats:
        return (actions - self._middle) / np.where(self._reach > 0, self._reach, 1)

    def decode(self, controls: Floats) -> Actions:
        return np.clip(self._middle + controls * self._reach, self._low, self._high)

    def best(self, utilities: Floats) -> Floats:
        """Each row's best level, moved to the top of the parabola through it and its neighbours."""
        levels, best = self.levels[:, 0], utilities.argmax(axis=1)
        middle, rows = best.clip(1, len(levels) - 2), np.arange(len(best))
        left, centre, right = (utilities[rows, middle + side] for side in (-1, 0, 1))
        curvature = 2 * centre - left - right
        shifts = (
            (levels[1] - levels[0]) * (right - left) / (2 * np.where(curvature > 0, curvature, 1))
        )
        return np.where(curvature > 0, (levels[middle] + shifts).clip(-1, 1), levels[best])[:, None]

    def random(self, draws: Floats, allowed: Masks | None) -> Floats:
        """A control for each row of uniform draws. The bounds themselves get a share."""
        return np.clip(2.5 * draws - 1.25, -1, 1)


Controls = DiscreteControls | BoxControls


def size_error(spec: TaskSpec) -> str | None:
    """Why a task is too large for the model learner; None if it is not."""
    box, columns = spec.action_box, sum(map(_encoded_width, spec.observation))
    for count, limit, what in (
        (columns, MAX_STATE_COLUMNS, "observation columns, counting each value of a category"),
        (0 if box is None else len(box.low), MAX_ACTION_COLUMNS, "action columns"),
        (len(spec.actions), MAX_ACTIONS, "actions"),
    ):
        if count > limit:
            return (
                f"{spec.name} has {count:,} {what}, and the model learner takes at most {limit}: "
                "use --learner deep, or a trainer of your own (--trainer, or `mogp tune`)"
            )
    return None


def codings(spec: TaskSpec) -> tuple[States, Controls]:
    if reason := size_error(spec):
        raise InputError(reason)
    if (box := spec.action_box) is None:
        return States(spec.observation), DiscreteControls(len(spec.actions))
    return States(spec.observation), BoxControls(box.low, box.high)
