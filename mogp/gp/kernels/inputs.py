"""The layout of a kernel's input vectors: the belief, then the action one-hot, then the weights."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Floats, Ints

Input: TypeAlias = Literal["belief", "action", "weights"]


class InputColumns(NamedTuple):
    """How many columns each input takes."""

    belief: int
    action: int
    weights: int

    @property
    def width(self) -> int:
        return sum(self)

    def columns(self, name: Input) -> slice:
        index = self._fields.index(name)
        return slice(sum(self[:index]), sum(self[: index + 1]))

    def rows(self, beliefs: Floats, actions: Ints | int, weights: Floats) -> Floats:
        rows = np.zeros((len(beliefs), self.width))
        rows[:, self.columns("belief")] = beliefs
        rows[np.arange(len(rows)), self.belief + actions] = 1
        rows[:, self.columns("weights")] = weights
        return rows
