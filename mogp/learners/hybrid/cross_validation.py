"""Cross-validation of the hybrid learner (section 3.3 of Henderson et al. 2008).

Each fold fits the behaviour-cloned model S and the action values Q. It chooses u, the value
assumed for unseen states, with one simulated user, and scores the policies with another.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Ints
from mogp.core.episodes import Outcomes
from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.corpora.corpus import Corpus
from mogp.corpora.step_logs import StepLog
from mogp.learners.hybrid.dataset import TRUE_USER, Dataset, Rollouts, Simulator, scaled_offset
from mogp.learners.hybrid.models.combination import (
    IMITATION,
    REINFORCEMENT,
    SUPERVISED,
    Combination,
    LinearPolicy,
    Models,
)
from mogp.learners.hybrid.models.maxent import surprisals

MIN_DIALOGUES = 50
SWEEP_OFFSETS = (-300.0, -60.0, -20.0, -5.0, 0.0)
_SWEEP_CALLS = 500  # validation calls for each weight vector and offset


class HybridSettings(Record):
    folds: int = Field(5, ge=2, le=20)
    calls: int = Field(10_000, ge=100, le=200_000)  # for each policy, over all folds
    trace_decay: float = Field(0.9, ge=0, le=1)
    gamma: float = Field(1.0, ge=0, le=1)
    seed: int = Field(0, ge=0)


class Split(NamedTuple):
    train: Ints
    validation: Ints  # stops training early, and trains the simulated user on which u is chosen
    test: Ints  # trains the simulated user on which the reported scores are measured


class HeldOutFit(NamedTuple):
    """Means over the test fold's decisions, beside those of models that ignore the state."""

    decisions: int
    surprisal: float  # the negative log-likelihood of the logged action
    unigram_surprisal: float
    squared_error: float
    return_variance: float


@dataclass(frozen=True)
class Fold:
    """One fold's results. Policies get common random numbers, so their calls are paired."""

    fit: HeldOutFit
    tested: Ints  # the test fold's dialogues
    covariances: Floats  # (test dialogues, objectives): each one's sum of (Q - mean)(return - mean)
    user_surprisal: float | None
    validation_scores: dict[Combination, float]
    chosen: Combination  # the combination with the best validation score
    tests: dict[str, dict[Combination, Rollouts]]  # for each simulator, the main one first
    sweeps: dict[str, Outcomes]  # with the main simulator, then with the true user if there is one
    sweep_scores: Floats | None  # (weights, SWEEP_OFFSETS): validation utilities

    @property
    def main_tests(self) -> dict[Combination, Rollouts]:
        return next(iter(self.tests.values()))


def require_enough(logs: Corpus | StepLog, dialogues: int, users: int, folds: int) -> None:
    name, notes = logs.name, "".join(f" {note}" for note in logs.notes)
    parts = max(folds, 8)  # the two-fold run splits each half in four
    if dialogues < MIN_DIALOGUES:
        raise InputError(
            f"{name} is too small: it has {dialogues} dialogues, and cross-validation needs "
            f"at least {MIN_DIALOGUES}.{notes}"
        )
    if users < parts:
        raise InputError(
            f"{name} has too few users: folds are split by user, so it needs {parts}, not {users}. "
            f"Leave out the user field to treat each dialogue as another user's.{notes}"
        )


def split_by_user(
    dataset: Dataset, dialogues: Ints, folds: int, rng: np.random.Generator
) -> list[Ints]:
    """Split dialogues into folds by user, stratified by system, as the paper does."""
    users, first, user_index = np.unique(
        dataset.logged.users[dialogues], return_index=True, return_inverse=True
    )
    systems = np.array(dataset.logged.systems)[dialogues[first]]
    fold_of = np.empty(len(users), int)
    fold_of[np.lexsort((rng.random(len(users)), systems))] = np.arange(len(users)) % folds
    return [dialogues[fold_of[user_index] == fold] for fold in range(folds)]


def hold_out(dataset: Dataset, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Four fifths of the users' dialogues to train on, and the rest to validate on."""
    validation, *rest = split_by_user(dataset, np.arange(len(dataset.logged.users)), 5, rng)
    return np.concatenate(rest), validation


def split_folds(dataset: Dataset, folds: int, rng: np.random.Generator) -> Iterator[Split]:
    parts = split_by_user(dataset, np.arange(len(dataset.logged.users)), folds, rng)
    for fold, test in enumerate(parts):
        rest = parts[fold + 1 :] + parts[:fold]
        if folds == 2:  # the paper has no validation data here; we set a quarter aside
            rest = split_by_user(dataset, rest[0], 4, rng)
        yield Split(np.concatenate(rest[1:]), rest[0], test)


def cross_validate(
    dataset: Dataset, settings: HybridSettings, grid: Floats | None = None, checks: bool = True
) -> Iterator[Fold]:
    """Run each fold. `checks` adds the other simulators and the imitation; `grid` adds a sweep."""
    rng = np.random.default_rng([settings.seed, settings.folds])
    calls = math.ceil(settings.calls / settings.folds)
    for split in list(split_folds(dataset, settings.folds, rng)):
        models = dataset.fit(split.train, split.validation, rng, settings.trace_decay)
        validate = dataset.simulated_users(split.validation, split.train, rng).main
        users = dataset.simulated_users(split.test, split.validation, rng)
        validation_seed, test_seed = rng.integers(2**31, size=2).tolist()
        policy = partial(LinearPolicy, models, mix=dataset.mix)
        hybrids = dataset.combinations()
        runs = {each: validate(policy(each), calls // 2, validation_seed) for each in hybrids}
        scores = {each: float(run.measures[dataset.score].mean()) for each, run in runs.items()}
        chosen = max(scores, key=scores.__getitem__, default=SUPERVISED)
        pure = [SUPERVISED, *[REINFORCEMENT] * dataset.has_outcome, *[IMITATION] * checks]
        tests, sweeps, sweep_scores = {}, {}, None
        if grid is not None:
            sweep_scores = offset_utilities(dataset, models, validate, grid, validation_seed)
        for name, simulate in users.simulators.items():
            tests_every_hybrid = simulate is users.main or name == TRUE_USER
            if checks or simulate is users.main:
                tested = dict.fromkeys([*pure, *(hybrids if tests_every_hybrid else [chosen])])
                tests[name] = {each: simulate(policy(each), calls, test_seed) for each in tested}
            if tests_every_hybrid and grid is not None and sweep_scores is not None:
                offsets = np.array(SWEEP_OFFSETS)[sweep_scores.argmax(axis=1)]
                sweeps[name] = _sweep(dataset, models, simulate, grid, offsets, calls, test_seed)
        fit, covariances = _measure_fit(dataset, models, split)
        results = (scores, chosen, tests, sweeps, sweep_scores)
        yield Fold(fit, split.test, covariances, users.user_surprisal, *results)


def offset_utilities(
    dataset: Dataset, models: Models, simulate: Simulator, grid: Floats, seed: int
) -> Floats:
    """The mean utility at each weight vector (rows) with each of SWEEP_OFFSETS (columns)."""
    sweeps = [
        _sweep(dataset, models, simulate, grid, np.full(len(grid), offset), _SWEEP_CALLS, seed)
        for offset in SWEEP_OFFSETS
    ]
    return np.column_stack([(each.discounted.mean(axis=1) * grid).sum(axis=1) for each in sweeps])


def _sweep(
    dataset: Dataset,
    models: Models,
    simulate: Simulator,
    grid: Floats,
    offsets: Floats,
    calls: int,
    seed: int,
) -> Outcomes:
    mixes = [dataset.mix_for(weights) for weights in grid]
    rollouts = [
        simulate(LinearPolicy(models, scaled_offset(offset, dataset.ranges, mix), mix), calls, seed)
        for offset, mix in zip(offsets, mixes, strict=True)
    ]
    return Outcomes(*np.array([(each.totals, each.discounted) for each in rollouts]).swapaxes(0, 1))


def _measure_fit(dataset: Dataset, models: Models, split: Split) -> tuple[HeldOutFit, Floats]:
    decisions = dataset.decisions
    train_actions = decisions.actions[decisions.steps_of(split.train)]
    counts = np.bincount(train_actions, minlength=decisions.masks.shape[1]) + 0.5
    steps, lengths = decisions.steps_of(split.test), decisions.lengths[split.test]
    taken = decisions.actions[steps]
    returns = dataset.q_rewards.returns(decisions.lengths)[steps]
    features = decisions.features[steps]
    q = np.column_stack([(features @ each)[np.arange(len(steps)), taken] for each in models.values])
    products = (q - q.mean(axis=0)) * (returns - returns.mean(axis=0))
    fit = HeldOutFit(
        decisions=len(taken),
        surprisal=float(surprisals(models.behaviour, decisions, split.test).mean()),
        unigram_surprisal=float(-np.log(counts[taken] / counts.sum()).mean()),
        squared_error=float((((q - returns) @ dataset.mix) ** 2).mean()),
        return_variance=float((returns @ dataset.mix).var()),
    )
    return fit, np.add.reduceat(products, lengths.cumsum() - lengths)
