"""The hybrid learner on a task's logged episodes: as a baseline, and as a model of behaviour."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.errors import InputError
from mogp.core.policy import Actor, best_allowed
from mogp.core.streams import uniforms
from mogp.core.task import Task
from mogp.core.weights import default_grid
from mogp.corpora.step_logs import StepLog
from mogp.learners.hybrid.collection import collect_episodes
from mogp.learners.hybrid.cross_validation import SWEEP_OFFSETS, hold_out, offset_utilities
from mogp.learners.hybrid.dataset import PAPER_RANGE
from mogp.learners.hybrid.models.combination import Combination, Models, choose_actions
from mogp.learners.hybrid.models.maxent import fit_maxent, masked_softmax
from mogp.learners.hybrid.steps import StepDataset

MIN_EPISODES = 10
_PILOT_EPISODES = 30


class Baseline(NamedTuple):
    actor: Actor
    episodes: int  # the size of the log
    steps: int
    note: str  # which policies made the log


def train_baseline(
    task: Task, *, seed: int, gamma: float, episodes: int | None, steps: int | None
) -> Baseline:
    """Collect a log of `episodes` episodes or about `steps` steps, and learn from it alone."""
    collect = partial(collect_episodes, task, seed=seed, gamma=gamma)
    if steps is not None:  # logs come in whole episodes, so a pilot says how many
        episodes = round(steps / collect(episodes=_PILOT_EPISODES).episodes.lengths.mean())
    log = collect(episodes=max(episodes or 0, MIN_EPISODES))
    actor = fit_actor(log, seed=seed, gamma=gamma)
    return Baseline(actor, len(log.episodes), len(log.episodes.actions), log.policies)


@dataclass(frozen=True)
class HybridActor:
    """The hybrid policy as an `Actor`. Q was fitted for each objective, so it takes any weights."""

    featurise: Callable[[Floats], Floats]
    models: Models
    ranges: Floats  # each objective's range of returns, which scales the offset
    offset: float

    def __call__(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        features = self.featurise(observations)
        q = np.einsum("ro,ora->ra", weights, features @ self.models.values)
        # Each row has its own weights, so Q is brought to the offset's scale, not the reverse.
        q *= PAPER_RANGE / np.maximum(weights @ self.ranges, 1e-12)[:, None]
        logits = features @ self.models.behaviour
        combination = Combination("UO", self.offset)
        return choose_actions(combination, logits, q, masks, self.models.end_action).actions


def fit_actor(log: StepLog, *, seed: int, gamma: float) -> HybridActor:
    """Fit the models on four fifths of the episodes, and choose the offset on the rest."""
    dataset, rng = StepDataset(log, gamma), np.random.default_rng(seed)
    train, validation = _split(dataset, rng)
    models = dataset.fit(train, validation, rng)
    replay = dataset.simulated_users(validation, train, rng).main
    grid = default_grid(len(dataset.objectives))
    some = grid[np.linspace(0, len(grid) - 1, 5).astype(int)]
    offset = SWEEP_OFFSETS[offset_utilities(dataset, models, replay, some, seed).mean(0).argmax()]
    return HybridActor(dataset.featurise, models, dataset.ranges, offset)


@dataclass(frozen=True)
class BehaviourPolicy:
    """Behaviour cloning: an `Actor` that draws its actions from S."""

    featurise: Callable[[Floats], Floats]
    weights: Floats

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return masked_softmax(self.featurise(observations) @ self.weights, masks)

    def __call__(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        noise = -np.log1p(-uniforms(keys, masks.shape[1]))  # argmax p / Exp(1) samples p
        return best_allowed(self.probabilities(observations, masks) / (noise + 1e-300), masks)


def imitate(log: StepLog) -> BehaviourPolicy:
    dataset, rng = StepDataset(log, 1.0), np.random.default_rng(0)
    return BehaviourPolicy(
        dataset.featurise, fit_maxent(dataset.decisions, *_split(dataset, rng), rng)
    )


def _split(dataset: StepDataset, rng: np.random.Generator) -> tuple[Ints, Ints]:
    if (count := len(dataset.decisions.lengths)) < MIN_EPISODES:
        raise InputError(f"the hybrid learner needs {MIN_EPISODES} logged episodes, not {count}")
    return hold_out(dataset, rng)
