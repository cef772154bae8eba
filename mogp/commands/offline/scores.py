"""Add up episodes' estimates into one score for each group of users.

Groups are independent, so the mean of the scores is the estimate, and their spread gives its
standard error.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mogp.commands.offline.estimators import Chunk, OffPolicyEvaluator
from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.learners.table.basis import membership, predict

LATEST = (0.35, 0.2, 0.1, 0.05)  # shares of the log, by time, that are also scored on their own


class PolicyValues(NamedTuple):
    """The held-out scores of several policies."""

    robust: Floats  # (groups, policies, objectives), like the next two
    sampled: Floats  # by importance sampling alone
    direct: Floats  # by the model alone
    effective: Floats  # (policies,): the effective number of episodes
    overlap: Floats  # (groups, policies): the mean importance weight, 1 where the logs cover it


def periods(log: DecisionLog) -> Ints:
    """For each episode, how many of the `LATEST` shares it is in. Equal times stay together."""
    if log.times is None:
        return np.zeros(len(log.lengths), int)
    starts = np.unique(np.quantile(log.times, np.subtract(1, LATEST), method="higher"))
    return starts[starts > log.times.min()].searchsorted(log.times, side="right")


class GroupSums:
    """Named values of episodes, added up within each period and group."""

    def __init__(self, groups: Ints, periods: Ints, lengths: Ints) -> None:
        self._shape = (periods.max() + 1, groups.max() + 1)
        self._cells = np.ravel_multi_index((periods, groups), self._shape)
        self._size = np.prod(self._shape)
        self._episodes = np.bincount(self._cells, minlength=self._size).reshape(self._shape)
        self._rows = np.bincount(self._cells, lengths, self._size).reshape(self._shape)
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(()))

    def add(self, name: str, episodes: Ints, values: Floats) -> None:
        sums = predict(membership(self._cells[episodes], int(self._size)), values)
        self._sums[name] = self._sums[name] + sums.reshape(*self._shape, *sums.shape[1:])

    def record(self, chunk: Chunk, evaluator: OffPolicyEvaluator) -> None:
        evaluated = evaluator(chunk)
        self.add("direct", chunk.episodes, evaluated.direct)
        self.add("overlap", chunk.episodes, chunk.totals(evaluated.weights))
        for name, (robust, sampled, weights) in evaluated.by_estimator.items():
            self.add(name, chunk.episodes, robust)
            self.add(f"{name} sampled", chunk.episodes, sampled)
            self.add(f"{name} weights", chunk.episodes, weights)
            self.add(f"{name} squares", chunk.episodes, weights**2)

    def means(self, name: str, *, per_row: bool = False, since: int = 0) -> Floats:
        """A score for each group, whose mean and standard error are those of the overall mean.

        Groups differ in size, so this is the linearisation of a ratio estimator. `since` is the
        first period to count.
        """
        sums = self._sums[name][since:].sum(axis=0)
        sizes = (self._rows if per_row else self._episodes)[since:].sum(axis=0)
        mean = sums.sum(axis=0) / sizes.sum()
        return mean + (sums - np.multiply.outer(sizes, mean)) / sizes.mean()

    def policy_values(self, name: str) -> PolicyValues:
        """The scores under the estimator of this name."""
        total, squares = (
            self._sums[f"{name} {each}"].sum((0, 1)) for each in ("weights", "squares")
        )
        return PolicyValues(
            robust=self.means(name),
            sampled=self.means(f"{name} sampled"),
            direct=self.means("direct"),
            effective=total**2 / np.maximum(squares, 1e-300),
            overlap=self.means("overlap", per_row=True),
        )
