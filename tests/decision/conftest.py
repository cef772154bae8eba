import numpy as np
import pytest

from mogp.core.task import Objectives, TaskSummary
from mogp.core.weights import default_grid
from mogp.decision.evidence import Sweep
from mogp.decision.statistics import Design
from mogp.dialogue.conventions import dialogue_conventions

DIALOGUE = Objectives(names=("success", "turns"), scales=(40, -2))


def conventions(hang_up):
    details = {"hang_up": hang_up}
    task = TaskSummary(name="", source="file", env_id=None, objectives=DIALOGUE, details=details)
    return dialogue_conventions(task)


@pytest.fixture
def dialogue_sweep():
    """Make a sweep with these true success rates. Without a generator they are met exactly."""

    def make(
        success, turns=None, *, hang_up=True, random=None, seeds=5, episodes=300, seed_spread=0.0
    ):
        success = np.asarray(success, float)
        turns = 1 + 7 * success if turns is None else np.asarray(turns, float)
        shape = (seeds, len(success), episodes)
        if random is None:
            draws, rates = (np.arange(episodes) + 0.5) / episodes, success[:, None]
        else:  # half of the users behave alike at every weight, as paired users do
            alike = random.random((seeds, 1, episodes))
            draws = np.where(random.random(alike.shape) < 0.5, alike, random.random(shape))
            rates = success[:, None] + seed_spread * random.normal(size=(seeds, 1, 1))
            turns = turns[:, None] + random.normal(size=shape)
        values = np.empty((*shape, 2))
        values[..., 0] = draws < rates
        values[..., 1] = turns[:, None] if random is None else turns
        totals = values * DIALOGUE.scales
        grid = default_grid(2)[: len(success)]
        return Sweep(DIALOGUE, grid, totals, totals.mean(axis=2), conventions(hang_up))

    return make


@pytest.fixture
def exact_sweep():
    """Make a noiseless sweep of one seed, from a grid and each weight's return."""

    def make(grid, returns, scales=None):
        returns = np.asarray(returns, float)
        count = returns.shape[1]
        objectives = Objectives(names=tuple("abcdefghij"[:count]), scales=scales or (1,) * count)
        totals = np.tile(returns[None, :, None], (1, 1, 2, 1))
        return Sweep(
            objectives,
            np.asarray(grid, float),
            totals,
            returns[None],
            design=Design(deterministic=True),
        )

    return make
