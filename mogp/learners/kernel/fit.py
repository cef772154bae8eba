"""Fitting a learner's kernel to the returns of collected episodes. Importing this imports torch."""

from dataclasses import replace

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError, require_at_least
from mogp.gp.marginal import KernelFit, maximise_likelihood
from mogp.learners.kernel.learner import KernelLearner

MAX_POINTS = 5000  # the exact likelihood takes cubic time


class KernelFitter:
    """Keeps `points` random steps by reservoir sampling, and fits a kernel to their returns.

    `pilot` is a learner on the unfitted kernel. Truncated episodes bootstrap from its Q-function.
    """

    def __init__(self, pilot: KernelLearner, points: int, seed: int) -> None:
        require_at_least("points", points, 2)
        if points > MAX_POINTS:
            raise InputError(f"fitting takes at most {MAX_POINTS:,} points, not {points:,}")
        self._pilot, self._sample_size = pilot, points
        self._rng = np.random.default_rng(seed)
        self._inputs = np.empty((0, pilot.layout.width))
        self._returns: Floats = np.empty(0)
        self._priorities = np.empty(0)

    def add(self, episodes: Episodes) -> None:
        """Sample steps from episodes that the pilot has already learned from."""
        pilot = self._pilot
        beliefs = pilot.belief_features(episodes.observations)
        inputs = pilot.layout.rows(beliefs, episodes.actions, episodes.step_weights)
        priorities = np.append(self._priorities, self._rng.random(len(inputs)))
        kept = priorities.argsort()[: self._sample_size]
        self._priorities = priorities[kept]
        self._inputs = np.vstack([self._inputs, inputs])[kept]
        self._returns = np.append(self._returns, pilot.utility_targets(episodes))[kept]

    def add_logged(self, episodes: Episodes) -> None:
        """Train the pilot on logged episodes, each under random weights, and sample their steps."""
        weights = self._rng.dirichlet(np.ones(self._pilot.layout.weights), len(episodes))
        episodes = replace(episodes, weights=weights)
        self._pilot.learn(episodes)
        self.add(episodes)

    def fit(self) -> KernelFit:
        """Maximise the marginal likelihood. This changes the pilot's kernel: discard the pilot."""
        pilot = self._pilot
        return maximise_likelihood(pilot.kernel, self._inputs, self._returns, pilot.settings.noise)
