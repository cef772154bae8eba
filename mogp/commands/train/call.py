"""Train one policy."""

import itertools
import shutil
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import exclusive, require_writable, settled, stored_kind, write_atomically
from mogp.core.task import Task, capped_notes
from mogp.core.weights import Weight, weight_vector
from mogp.decision.case import Case
from mogp.decision.checks.training import learned
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Evidence, Sweep, Trivial
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import Pick
from mogp.learners import loop
from mogp.learners.registry import LearnerChoice, make_learner
from mogp.learners.scaled_task import scaled_task
from mogp.learners.storage import require_fit, unpack_policy
from mogp.learners.trivial import try_trivial_policies
from mogp.policies.policy import Policy
from mogp.report.terminal import print_text
from mogp.tasks import TaskName, TaskOptions, resolve_task

_LONG_TRAINING = 1000  # episodes, beside which a test of the policy costs little
_FEW_TESTS = 20  # episodes at each weight


class TrainingWarning(UserWarning):
    """One of `Policy.notes` that should not go unread."""


def train(
    task: TaskName,
    *,
    out: str | PathLike[str] | None = None,
    weights: Weight | None = None,
    learner: LearnerChoice = None,
    policy: Policy | str | PathLike[str] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    learner_settings: Mapping[str, Any] | None = None,
    force: bool = False,
    **options: Unpack[TaskOptions],
) -> Policy:
    """Train a policy over random weights, or for one vector of `weights`, and save it as `out`.

    The budget is the learner's, unless `episodes` or `steps` says otherwise. Given a `policy`,
    training carries on from it, with its learner and settings, on episodes it has not seen.
    Another policy in `out` is first copied to a file beside it, unless `force` is set.

    A policy that is saved, or trained at length, is tested, and it is a warning if it does no
    better than random or constant actions.
    """
    require_at_least("seed", seed, 0)
    out = settled(out)
    if out is not None:
        _require_policy_or_free(out, force)
    continued = None  # the bytes of the file that this training carries on from
    if isinstance(policy, str | PathLike):
        policy, continued = _read_policy(settled(policy))
    problem = resolve_task(task, **options)
    if policy is None:
        fixed = None if weights is None else weight_vector(weights, len(problem.spec.objectives))
        settings = {"gamma": gamma, **(learner_settings or {})}
        policy = Policy(make_learner(problem.spec, learner, **settings), fixed)
    elif any(given is not None for given in (weights, learner, gamma, learner_settings)):
        raise InputError("a policy trains on with its own weights, learner and settings")
    require_fit(policy._learner.spec, problem.spec)
    episodes, steps = policy._learner.budget(episodes, steps)
    before = policy.episodes
    with announce_compilation(), threadpool_limits(1):
        capped = loop.train(
            scaled_task(problem, policy._reward_factor),
            policy._learner,
            seed=seed,
            episodes=episodes,
            steps=steps,
            weights=policy._weights,
        )
        if out is not None:
            _save(policy, out, continued, force)
        diagnosis = problem.diagnose()
        cautions = [*diagnosis.faults, *diagnosis.doubts, *capped_notes(capped)]
        if out is not None or policy.episodes - before >= _LONG_TRAINING:
            tests = int(np.clip(policy.episodes // 30, _FEW_TESTS, 100))
            # Most policies pass a short test, and then need no long one.
            if tests == _FEW_TESTS or _if_trivial(problem, policy, seed, _FEW_TESTS):
                cautions += _if_trivial(problem, policy, seed, tests)
    policy.notes = (*cautions, *diagnosis.notes, *policy._learner.notes)
    for caution in cautions:
        warnings.warn(caution, TrainingWarning, stacklevel=2)
    return policy


def _if_trivial(task: Task, policy: Policy, seed: int, episodes: int) -> list[str]:
    """Judge it as `balance` would: at its own weights, or else at even and at lopsided ones."""
    objectives, gamma = task.spec.objectives, policy._learner.settings.gamma
    even = np.full((1, len(objectives)), 1 / len(objectives))
    grid = np.vstack([0.8 * np.eye(len(objectives)) + 0.2 * even, even])
    grid = np.unique(grid, axis=0) if policy._weights is None else policy._weights[None]
    own = loop.evaluate(task, policy._act, grid, seed=seed, episodes=episodes, gamma=gamma)
    tests, actions_change_state = try_trivial_policies(task, grid, [seed], episodes, gamma)
    others = Sweep.of(objectives, np.zeros((len(tests[0].totals), len(objectives))), tests)
    sweep = Sweep.of(objectives, grid, [own], task.conventions)
    evidence = Evidence(sweep, trivial=Trivial(others, actions_change_state))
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
    content = path.read_bytes() if path.is_file() else b""
    return Policy(*unpack_policy(path)), content


def _save(policy: Policy, out: Path, continued: bytes | None, force: bool) -> None:
    """Save the policy, and keep a copy of the one that it replaces, unless it carries on from that.

    The old one may have learned from live users, which no training can repeat.
    """
    content = policy._packed()
    with exclusive(out):
        if not force and out.is_file() and out.read_bytes() not in (content, continued):
            copies = (out.with_stem(f"{out.stem}.old-{number}") for number in itertools.count(1))
            copy = shutil.copy2(out, next(path for path in copies if not path.exists()))
            print_text(f"The policy that was in {out.name} is now {copy}.", stderr=True)
        write_atomically(out, content)
