"""The best episodes so far, for self-imitation learning (Oh et al. 2018) across weights."""

from typing import NamedTuple, Self

import numpy as np

from mogp.core.arrays import Actions, Floats, Ints, Masks
from mogp.core.episodes import Episodes

_KEPT = 4  # episodes for each weight vector


class Archive(NamedTuple):
    """Whole episodes from one start, laid end to end.

    An episode's vector return does not depend on the weights that it was run for, so a rare find
    under some weights can be imitated under all those for which it is the best yet.
    """

    observations: Floats  # (steps, columns)
    masks: Masks
    actions: Actions
    returns: Floats  # (steps, objectives), discounted, from each step on
    lengths: Ints  # (episodes,)

    @classmethod
    def of(cls, episodes: Episodes, gamma: float) -> Self:
        steps = episodes.observations, episodes.masks, episodes.actions, episodes.returns(gamma)
        return cls(*steps, episodes.lengths)

    @property
    def has_one_start(self) -> bool:
        """Whether all episodes began alike. If not, the best are only those that began well."""
        return bool((self.observations[self._starts] == self.observations[:1]).all())

    def joined(self, other: "Archive") -> "Archive":
        return Archive._make(np.concatenate(pair) for pair in zip(self, other, strict=True))

    def pruned(self, weights: Floats) -> "Archive":
        """Keep only the episodes that are among the best for some row of `weights`."""
        kept = np.isin(np.arange(len(self.lengths)), self._best(weights))
        steps = np.repeat(kept, self.lengths)
        return Archive._make([*(array[steps] for array in self[:-1]), self.lengths[kept]])

    def sample(self, weights: Floats, rng: np.random.Generator) -> Ints:
        """For each row of `weights`, the index of a random step of one of its best episodes."""
        best = self._best(weights)
        chosen = best[np.arange(len(best)), rng.integers(best.shape[1], size=len(best))]
        return self._starts[chosen] + rng.integers(self.lengths[chosen])

    @property
    def _starts(self) -> Ints:
        return self.lengths.cumsum() - self.lengths

    def _best(self, weights: Floats) -> Ints:
        utilities = weights @ self.returns[self._starts].T
        return np.argsort(-utilities, axis=1, kind="stable")[:, :_KEPT]
