"""Where `RandomWeights` gets each episode's weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.named_weights import NamedWeights, Ranges
from mogp.core.text import comma_list
from mogp.envs.rewards import declared_objectives
from mogp.envs.wrappers.weight_space import WeightSpace, start_terms


class WeightSource:
    """Draws weights from a generator of its own, so the environment's episodes stay the same."""

    def __init__(
        self,
        env: Any,
        objectives: Sequence[str] | str | None = None,
        *,
        start: NamedWeights | None = None,
        ranges: Ranges = None,
        weights: Any = None,
    ) -> None:
        known = declared_objectives(env, comma_list(objectives) or start_terms(start))
        if known is None:
            raise InputError("pass objectives= or start=, to name the reward's terms")
        self.space = WeightSpace.of(known.names, start, ranges)
        self._fixed = None if weights is None else self.space.vector(weights)
        # Made at the first reset, so that copies of one wrapper do not repeat the same draws.
        self._random: np.random.Generator | None = None

    def seed(self, seed: Any) -> None:
        """Follow the seed of a `reset`, on another stream than the environment's own."""
        if seeds := [int(each) for each in np.ravel(seed) if each is not None]:
            self._random = np.random.default_rng(np.random.SeedSequence(seeds, spawn_key=(2017,)))

    def draw(self, count: int) -> Floats:
        """Weights for so many episodes: (episodes, terms)."""
        if self._fixed is not None:
            return np.tile(self._fixed, (count, 1))
        self._random = self._random or np.random.default_rng()
        return self.space.draw(self._random, count)
