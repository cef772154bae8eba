"""The hybrid learner on a task's logged episodes: as a baseline, and as a warm start."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.core.weights import default_grid
from mogp.gp.features import feature_map
from mogp.learners.warm_start import WarmStart
from mogp.sources.logs.hybrid.maxent import fit_maxent, softmax
from mogp.sources.logs.hybrid.models import Models, Rule, decide
from mogp.sources.logs.hybrid.problem import PAPER_RANGE, fit_models, reward_ranges
from mogp.sources.logs.hybrid.protocol import SWEEP_OFFSETS, hold_out, offset_utilities
from mogp.sources.logs.hybrid.step_problem import StepProblem
from mogp.sources.logs.readers.step_logs import StepLog

MIN_EPISODES = 10


def step_features(spec: TaskSpec) -> Callable[[Floats], Floats]:
    """A dialogue's observation is made of features already; any other gets the learners' own."""
    return feature_map(spec) if spec.structure is None else _with_constant


def _with_constant(observations: Floats) -> Floats:
    return np.hstack([np.ones((len(observations), 1), np.float32), observations])


@dataclass(frozen=True)
class HybridActor:
    """An `Actor`. Q was fitted once for each objective, so it serves any weights."""

    featurise: Callable[[Floats], Floats]
    models: Models
    ranges: Floats  # of each objective's returns, which scale the offset
    offset: float

    def __call__(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        features = self.featurise(observations)
        q = np.einsum("ro,ora->ra", weights, features @ self.models.values)
        # Each row has its own weights, so Q is brought to the offset's scale, not the reverse.
        q *= PAPER_RANGE / np.maximum(weights @ self.ranges, 1e-12)[:, None]
        logits = features @ self.models.behaviour
        return decide(Rule("UO", self.offset), logits, q, masks, self.models.end_action).actions


def fit_actor(log: StepLog, *, seed: int, gamma: float) -> HybridActor:
    """A fifth of the episodes stops training early, and is replayed to choose the offset."""
    problem, rng = StepProblem(log, step_features(log.spec), gamma), np.random.default_rng(seed)
    train, validation = _split(problem, rng)
    models = fit_models(problem, train, validation, rng)
    replay = problem.world(validation, train, rng).judge
    grid = default_grid(len(problem.objectives))
    some = grid[np.linspace(0, len(grid) - 1, 5).astype(int)]
    utilities = offset_utilities(problem, models, replay, some, seed)
    offset = SWEEP_OFFSETS[utilities.mean(axis=0).argmax()]
    return HybridActor(step_features(log.spec), models, reward_ranges(problem), offset)


def fit_warm_start(log: StepLog) -> WarmStart:
    """The logged episodes, with the behaviour model S that they give."""
    featurise, rng = step_features(log.spec), np.random.default_rng(0)
    problem = StepProblem(log, featurise, 1.0)
    behaviour = fit_maxent(problem.decisions, *_split(problem, rng), rng)
    return WarmStart(log.episodes, partial(_probabilities, featurise, behaviour))


def _probabilities(
    featurise: Callable[[Floats], Floats], behaviour: Floats, observations: Floats, masks: Masks
) -> Floats:
    return softmax(featurise(observations) @ behaviour, masks)


def _split(problem: StepProblem, rng: np.random.Generator) -> tuple[Ints, Ints]:
    if (count := len(problem.decisions.lengths)) < MIN_EPISODES:
        raise InputError(f"the hybrid learner needs {MIN_EPISODES} logged episodes, not {count}")
    return hold_out(problem, rng)
