"""`mogp.train`: train or resume one policy, save it, and warn if it learned nothing."""

import itertools
import shutil
import warnings
from os import PathLike
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.commands.options import library_call
from mogp.commands.train.options import TrainOptions
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import (
    absolute_path,
    lock_file,
    require_not_input,
    require_writable,
    stored_kind,
    write_atomically,
)
from mogp.core.task import Task, capped_notes
from mogp.core.weights import weight_vector
from mogp.decision.case import Case
from mogp.decision.checks.training import learned
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Evidence, Sweep, Trivial
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import Pick
from mogp.learners import loop
from mogp.learners.costs import time_task
from mogp.learners.registry import make_learner
from mogp.learners.scaled_task import scaled_task
from mogp.learners.selection import pick_learner
from mogp.learners.storage import require_fit, unpack_policy
from mogp.learners.trivial import try_trivial_policies
from mogp.policies.policy import Policy
from mogp.report.terminal import print_text

_LONG_TRAINING = 1000  # episodes, after which a test of the policy adds little time
_MIN_TESTS = 20  # test episodes at each weight


class TrainingWarning(UserWarning):
    """One of `Policy.notes` that should not go unread."""


@library_call(TrainOptions)
def train(options: TrainOptions) -> Policy:
    """Train a policy over random weights, or for one vector of `weights`, and save it as `out`.

    Without `learner`, it is picked as `balance` does. The budget is the learner's usual one, unless
    `episodes` or `steps` says otherwise. Given a `policy`, training carries on from it, with its
    learner and settings, on episodes it has not seen. Another policy in `out` is first copied to a
    file beside it, unless `force` is set.

    A policy that is saved, or trained at length, is tested, and it is a warning if it does no
    better than random or constant actions.
    """
    require_at_least("seed", options.seed, 0)
    out = absolute_path(options.out)
    if out is not None:
        require_not_input(out, options.input_files())
        _require_policy_or_free(out, options.force)
    given, resumed_bytes = options.policy, None
    if isinstance(given, str | PathLike):
        given, resumed_bytes = _read_policy(absolute_path(given))
    task = options.resolve_task()
    with announce_compilation(), threadpool_limits(1):
        policy = _starting_policy(task, given, options)
        episodes, steps = policy._learner.budget(options.episodes, options.steps)
        episodes_before = policy.episodes
        n_truncated = loop.train(
            scaled_task(task, policy._reward_factor),
            policy._learner,
            seed=options.seed,
            episodes=episodes,
            steps=steps,
            weights=policy._weights,
        )
        if out is not None:
            _save(policy, out, resumed_bytes, options.force)
        diagnosis = task.diagnose()
        cautions = [*diagnosis.faults, *diagnosis.doubts, *capped_notes(n_truncated)]
        if out is not None or policy.episodes - episodes_before >= _LONG_TRAINING:
            n_tests = int(np.clip(policy.episodes // 30, _MIN_TESTS, 100))
            # Most policies pass a short test, and then need no long one.
            if n_tests == _MIN_TESTS or _warning_if_trivial(task, policy, options.seed, _MIN_TESTS):
                cautions += _warning_if_trivial(task, policy, options.seed, n_tests)
    policy.notes = (*cautions, *diagnosis.notes, *policy._learner.notes)
    for caution in cautions:
        warnings.warn(caution, TrainingWarning, stacklevel=3)
    return policy


def _starting_policy(task: Task, given: Policy | None, options: TrainOptions) -> Policy:
    """The policy that was given, if it fits the task, or else an untrained one."""
    weights, learner, settings = options.weights, options.learner, options.learner_settings
    if given is None:
        fixed = None if weights is None else weight_vector(weights, len(task.spec.objectives))
        settings = {"gamma": options.gamma, **(settings or {})}
        if learner is None:
            learner = pick_learner(task, time_task(task), options.steps, options.episodes).name
        return Policy(make_learner(task.spec, learner, **settings), fixed)
    if any(each is not None for each in (weights, learner, options.gamma, settings)):
        raise InputError("a policy trains on with its own weights, learner and settings")
    require_fit(given._learner.spec, task.spec)
    return given


def _warning_if_trivial(task: Task, policy: Policy, seed: int, episodes: int) -> list[str]:
    """Compare the policy with random and constant actions, and give a warning if it is no better.

    It is tested at its own weights, or else at equal weights and near each corner of the simplex.
    """
    objectives = task.spec.objectives
    gamma = policy._learner.settings.gamma
    equal = np.full((1, len(objectives)), 1 / len(objectives))
    grid = np.vstack([0.8 * np.eye(len(objectives)) + 0.2 * equal, equal])
    grid = np.unique(grid, axis=0) if policy._weights is None else policy._weights[None]
    outcomes = loop.evaluate(task, policy._act, grid, seed=seed, episodes=episodes, gamma=gamma)
    results, actions_change_state = try_trivial_policies(task, grid, [seed], episodes, gamma)
    baselines = Sweep.of(objectives, np.zeros((len(results[0].totals), len(objectives))), results)
    sweep = Sweep.of(objectives, grid, [outcomes], task.conventions)
    evidence = Evidence(sweep, trivial=Trivial(baselines, actions_change_state))
    finding = learned(Case(make_rule(evidence, make_criteria(objectives)), Pick(None, "flat")))
    if not finding.fatal:
        return []
    return [
        f"This policy is no better than a trivial one, in {episodes} test episodes at each weight "
        f"tried. {finding.detail} Train for longer, or try another --seed or --learner."
    ]


def _require_policy_or_free(path: Path, force: bool) -> None:
    require_writable(path)
    if path.is_file() and stored_kind(path) != "policy" and not force:
        raise InputError(
            f"{path} exists and is no policy that `train` wrote: choose another --out, or replace "
            "it with --force"
        )


def _read_policy(path: Path) -> tuple[Policy, bytes]:
    """The policy in a file, and the file's bytes, by which `_save` recognises it."""
    content = path.read_bytes() if path.is_file() else b""
    return Policy(*unpack_policy(path)), content


def _save(policy: Policy, out: Path, resumed_bytes: bytes | None, force: bool) -> None:
    """Save the policy, and keep a copy of the one that it replaces, unless it was resumed from it.

    The old one may have learned from live users, which no training can repeat.
    """
    content = policy._to_bytes()
    with lock_file(out):
        if not force and out.is_file() and out.read_bytes() not in (content, resumed_bytes):
            copies = (out.with_stem(f"{out.stem}.old-{number}") for number in itertools.count(1))
            copy = shutil.copy2(out, next(path for path in copies if not path.exists()))
            print_text(f"The policy that was in {out.name} is now {copy}.", stderr=True)
        write_atomically(out, content)
