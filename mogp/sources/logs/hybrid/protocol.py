"""Cross-validation (section 3.3 of the paper), with u chosen on validation data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Ints
from mogp.core.episodes import Outcomes
from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.sources.logs.hybrid.maxent import surprisals
from mogp.sources.logs.hybrid.models import REINFORCEMENT, SUPERVISED, Models, Rule
from mogp.sources.logs.hybrid.problem import (
    TRUE_USER,
    Policy,
    Problem,
    Rollouts,
    Simulator,
    World,
    fit_models,
    offset_rule,
    reward_ranges,
)

MIN_DIALOGUES = 50
SWEEP_OFFSETS = (-300.0, -60.0, -20.0, -5.0, 0.0)
_SWEEP_VALIDATION_CALLS = 500


class Settings(Record):
    folds: int = Field(5, ge=2, le=20)
    calls: int = Field(10_000, ge=100, le=200_000)  # for each policy, over all folds
    trace_decay: float = Field(0.9, ge=0, le=1)
    gamma: float = Field(1.0, ge=0, le=1)
    seed: int = Field(0, ge=0)


class Split(NamedTuple):
    train: Ints
    validation: Ints  # stops training, and teaches the user on which u is chosen
    test: Ints  # teaches the user that the reported calls are held with


class Fit(NamedTuple):
    """Means over the test fold's decisions, beside those of models that ignore the state."""

    decisions: int
    surprisal: float
    unigram_surprisal: float
    squared_error: float
    return_variance: float


@dataclass(frozen=True)
class Round:
    """All that one fold gave. Policies meet the same random numbers, so calls are paired."""

    fit: Fit
    user_surprisal: float | None
    validation_scores: dict[Rule, float]
    chosen: Rule  # the best of those
    tests: dict[str, dict[Rule, Rollouts]]  # for each simulator, the judge first
    sweeps: dict[str, Outcomes]  # with the judge, and then with the true user if there is one
    sweep_scores: Floats | None  # (weights, SWEEP_OFFSETS): validation utilities

    @property
    def judged(self) -> dict[Rule, Rollouts]:
        return next(iter(self.tests.values()))


def require_enough(name: str, dialogues: int, users: int, folds: int) -> None:
    parts = max(folds, 8)  # the two-fold run splits each half in four
    if dialogues < MIN_DIALOGUES:
        raise InputError(
            f"{name} is too small: it has {dialogues} dialogues, and cross-validation needs "
            f"at least {MIN_DIALOGUES}"
        )
    if users < parts:
        raise InputError(
            f"{name} has too few users: folds are split by user, so it needs {parts}, not {users}. "
            "Leave out the user field to treat each dialogue as another user's"
        )


def deal_folds(
    problem: Problem, dialogues: Ints, folds: int, rng: np.random.Generator
) -> list[Ints]:
    """Split by user, dealing out the users of each system in turn, as the paper does."""
    users, first, of_dialogue = np.unique(
        problem.logged.users[dialogues], return_index=True, return_inverse=True
    )
    systems = np.array(problem.logged.systems)[dialogues[first]]
    fold_of = np.empty(len(users), int)
    fold_of[np.lexsort((rng.random(len(users)), systems))] = np.arange(len(users)) % folds
    return [dialogues[fold_of[of_dialogue] == fold] for fold in range(folds)]


def hold_out(problem: Problem, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Four fifths of the users' dialogues to train on, and the rest to validate on."""
    validation, *rest = deal_folds(problem, np.arange(len(problem.logged.users)), 5, rng)
    return np.concatenate(rest), validation


def splits(problem: Problem, folds: int, rng: np.random.Generator) -> Iterator[Split]:
    parts = deal_folds(problem, np.arange(len(problem.logged.users)), folds, rng)
    for fold, test in enumerate(parts):
        rest = parts[fold + 1 :] + parts[:fold]
        if folds == 2:  # the paper has no validation data here; we set a quarter aside
            rest = deal_folds(problem, rest[0], 4, rng)
        yield Split(np.concatenate(rest[1:]), rest[0], test)


def cross_validate(
    problem: Problem, settings: Settings, grid: Floats | None = None, checks: bool = True
) -> Iterator[Round]:
    """With `checks`, the simulators that do not judge run too. A `grid` adds a sweep."""
    rng = np.random.default_rng([settings.seed, settings.folds])
    calls = -(-settings.calls // settings.folds)
    for split in list(splits(problem, settings.folds, rng)):
        models = fit_models(problem, split.train, split.validation, rng, settings.trace_decay)
        chooser = problem.world(split.validation, split.train, rng).judge
        world = problem.world(split.test, split.validation, rng)
        first, second = rng.integers(2**31, size=2).tolist()
        trials = {
            rule: chooser(Policy(models, rule, problem.mix), calls // 2, first)
            for rule in problem.rules()
        }
        scores = {rule: float(each.measures[problem.score].mean()) for rule, each in trials.items()}
        chosen = max(scores, key=scores.__getitem__)
        sweeps, sweep_scores = {}, None
        if grid is not None:
            sweep_scores = offset_utilities(problem, models, chooser, grid, first)
            offsets = np.array(SWEEP_OFFSETS)[sweep_scores.argmax(axis=1)]
            sweeps = {
                name: _sweep(problem, models, simulate, grid, offsets, (calls, second))
                for name, simulate in world.simulators.items()
                if simulate is world.judge or name == TRUE_USER
            }
        tests = _test(problem, models, world, chosen if checks else None, (calls, second))
        fit = _fit(problem, models, split)
        yield Round(fit, world.user_surprisal, scores, chosen, tests, sweeps, sweep_scores)


def offset_utilities(
    problem: Problem, models: Models, simulate: Simulator, grid: Floats, seed: int
) -> Floats:
    """The mean utility at each weight vector (rows) with each of SWEEP_OFFSETS (columns)."""
    run = (_SWEEP_VALIDATION_CALLS, seed)
    sweeps = [
        _sweep(problem, models, simulate, grid, np.full(len(grid), offset), run)
        for offset in SWEEP_OFFSETS
    ]
    return np.column_stack([(each.discounted.mean(axis=1) * grid).sum(axis=1) for each in sweeps])


def _sweep(
    problem: Problem,
    models: Models,
    simulate: Simulator,
    grid: Floats,
    offsets: Floats,
    run: tuple[int, int],
) -> Outcomes:
    ranges, mixes = reward_ranges(problem), [problem.mix_for(weights) for weights in grid]
    rollouts = [
        simulate(Policy(models, offset_rule(offset, ranges, mix), mix), *run)
        for offset, mix in zip(offsets, mixes, strict=True)
    ]
    return Outcomes(*np.array([(each.totals, each.discounted) for each in rollouts]).swapaxes(0, 1))


def _test(
    problem: Problem, models: Models, world: World, chosen: Rule | None, run: tuple[int, int]
) -> dict[str, dict[Rule, Rollouts]]:
    """The judge meets every policy. Given the `chosen` hybrid, the other simulators check it."""
    tests = {}
    for name, simulate in world.simulators.items():
        if simulate is world.judge or chosen is not None:
            hybrids = problem.rules() if simulate is world.judge or name == TRUE_USER else [chosen]
            rules = [rule for rule in (SUPERVISED, REINFORCEMENT, *hybrids) if rule]
            tests[name] = {r: simulate(Policy(models, r, problem.mix), *run) for r in rules}
    return tests


def _fit(problem: Problem, models: Models, split: Split) -> Fit:
    decisions = problem.decisions
    seen, met = (decisions.actions[decisions.steps_of(part)] for part in (split.train, split.test))
    counts = np.bincount(seen, minlength=decisions.masks.shape[1]) + 0.5
    steps, q = decisions.steps_of(split.test), np.tensordot(problem.mix, models.values, 1)
    returns = problem.rewards.returns(decisions.lengths)[steps] @ problem.mix
    errors = (decisions.features[steps] @ q)[np.arange(len(steps)), met] - returns
    return Fit(
        decisions=len(met),
        surprisal=float(surprisals(models.behaviour, decisions, split.test).mean()),
        unigram_surprisal=float(-np.log(counts[met] / counts.sum()).mean()),
        squared_error=float((errors**2).mean()),
        return_variance=float(returns.var()),
    )
