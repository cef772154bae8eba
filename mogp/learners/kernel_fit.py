"""Fitting a kernel to the episodes of a pilot run. Importing this imports torch."""

import numpy as np

from mogp.core.episodes import Episodes
from mogp.core.errors import InputError, require_at_least
from mogp.core.task import Task
from mogp.gp.marginal import KernelFit, maximise_likelihood
from mogp.learners.kernel import KernelLearner
from mogp.learners.loop import train

MAX_POINTS = 5000  # the exact likelihood takes cubic time


def fit_kernel(
    task: Task, pilot: KernelLearner, *, episodes: int, points: int, seed: int
) -> KernelFit:
    """Train a pilot, then fit its kernel, in place, to a uniform sample of its steps."""
    require_at_least("episodes", episodes, 1)
    require_at_least("points", points, 2)
    require_at_least("seed", seed, 0)
    if points > MAX_POINTS:
        raise InputError(f"fitting takes at most {MAX_POINTS:,} points, not {points:,}")
    random = np.random.default_rng(seed)
    sample = np.empty((0, pilot.layout.width + 2))  # a row, its target and a random rank

    def keep_lowest_ranks(batch: Episodes) -> None:
        nonlocal sample
        beliefs = pilot.beliefs(batch.observations)
        rows = pilot.layout.rows(beliefs, batch.actions, batch.step_weights)
        ranked = np.column_stack([rows, pilot.utility_targets(batch), random.random(len(rows))])
        sample = np.vstack([sample, ranked])
        sample = sample[sample[:, -1].argsort()[:points]]

    train(task, pilot, seed=seed, episodes=episodes, on_batch=keep_lowest_ranks)
    return maximise_likelihood(pilot.kernel, sample[:, :-2], sample[:, -2], pilot.settings.noise)
