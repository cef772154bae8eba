"""Fitting a learner's kernel to the returns of collected episodes. Importing this imports torch."""

from dataclasses import replace

import numpy as np

from mogp.core.episodes import Episodes
from mogp.core.errors import InputError, require_at_least
from mogp.gp.marginal import KernelFit, maximise_likelihood
from mogp.learners.kernel.learner import KernelLearner

MAX_POINTS = 5000  # the exact likelihood takes cubic time


class KernelFitter:
    """Fits a kernel to a uniform random sample of `points` steps, however many it is shown.

    `pilot` is a learner on the unfitted kernel. Its Q values the episodes that were cut short.
    """

    def __init__(self, pilot: KernelLearner, points: int, seed: int) -> None:
        require_at_least("points", points, 2)
        if points > MAX_POINTS:
            raise InputError(f"fitting takes at most {MAX_POINTS:,} points, not {points:,}")
        self._pilot, self._points = pilot, points
        self._random = np.random.default_rng(seed)
        self._sample = np.empty((0, pilot.layout.width + 2))  # a row, its target and a random rank

    def add(self, episodes: Episodes) -> None:
        """Sample steps from episodes that the pilot has already learned from."""
        pilot = self._pilot
        beliefs = pilot.beliefs(episodes.observations)
        rows = pilot.layout.rows(beliefs, episodes.actions, episodes.step_weights)
        ranks = self._random.random(len(rows))
        ranked = np.column_stack([rows, pilot.utility_targets(episodes), ranks])
        sample = np.vstack([self._sample, ranked])
        self._sample = sample[sample[:, -1].argsort()[: self._points]]

    def add_logged(self, episodes: Episodes) -> None:
        """Sample steps from another policy's episodes, each under random weights."""
        weights = self._random.dirichlet(np.ones(self._pilot.layout.weights), len(episodes))
        episodes = replace(episodes, weights=weights)
        self._pilot.learn(episodes)
        self.add(episodes)

    def fit(self) -> KernelFit:
        """Maximise the marginal likelihood. This changes the pilot's kernel: discard the pilot."""
        rows, targets = self._sample[:, :-2], self._sample[:, -2]
        return maximise_likelihood(self._pilot.kernel, rows, targets, self._pilot.settings.noise)
