"""How often "supported" is wrong, on tasks whose truth is known.

python -m benchmarks.calibration [--runs 200] [--first-seed 0] [--jobs N] [CASE ...]
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.calibration import tune
from benchmarks.calibration.cases import CASES, Case
from benchmarks.calibration.scoring import REGRET, Audit
from benchmarks.calibration.tabular import Tabular
from benchmarks.common import markdown, run_all
from mogp.commands.balance.plan import Budget, Plan
from mogp.commands.balance.procedure import balance_procedure
from mogp.commands.balance.running import carry_out
from mogp.commands.run_flags import ExecutionFlags
from mogp.core.arrays import Actions, Floats, Ints, Keys, Masks
from mogp.core.weights import simplex_lattice
from mogp.decision.criteria import make_criteria
from mogp.decision.requirements import meets
from mogp.decision.results import Requirement
from mogp.learners.deep.learner import DeepLearner
from mogp.learners.storage import unpack_learner

_SMALL_UPDATES = {"rollout": 512}  # these tasks are so small that the default's would be too few


def audit(name: str, seed: int) -> Audit:
    """One run with the default seeds and test episodes, against its own policies' true outcomes."""
    case, act = CASES[name], DeepLearner.act

    def act_as_for_equal_weights(
        learner: DeepLearner, observations: Floats, masks: Masks, weights: Floats, keys: Keys
    ) -> Actions:
        return act(learner, observations, masks, np.full_like(weights, 0.5), keys)

    with patch.object(
        DeepLearner, "act", act_as_for_equal_weights if case.ignores_weights else act
    ):
        return _audit(case, seed)


def _audit(case: Case, seed: int) -> Audit:
    task = case.task()
    settings = {"batch": 50} if task.horizon == 1 else {}  # which only saves time
    if case.learner == "deep":
        settings = _SMALL_UPDATES
    budget = Budget(steps=case.steps, seed=seed)
    plan = Plan.of(task, budget, case.learner, settings)
    plan = replace(plan, criteria=make_criteria(task.spec.objectives, **case.asked))
    with tempfile.TemporaryDirectory() as out:
        execution = ExecutionFlags(out=out, jobs=1, progress=False)
        with carry_out([plan], {}, execution, balance_procedure) as ((run,), _):
            result, choice = run.result, run.result.choice
        learners = [unpack_learner(Path(out, policy)) for policy in result.policies]
    actions = {
        point.weights: [task.actions_of(each.act, np.array(point.weights)) for each in learners]
        for point in result.curve
    }
    truth = {at: np.mean([task.true_means(a) for a in seeds], 0) for at, seeds in actions.items()}
    covered = [
        low - 1e-6 <= mean <= high + 1e-6
        for point in result.curve
        for mean, (low, high) in zip(truth[point.weights], point.ci95.values(), strict=True)
    ]
    wrong = case.kind == "null" or choice.weights is None
    if not wrong:
        seeds, means = actions[choice.weights], truth[choice.weights]
        missed = [not _meets(task, each, seeds, means) for each in choice.criteria.require]
        wrong = any(missed) or _regret(task, np.array(choice.weights), means) > REGRET
    failed = [check.name for check in choice.checks if not check.passed]
    return Audit(choice.verdict, wrong, float(np.mean(covered)), failed)


def _meets(task: Tabular, requirement: Requirement, seeds: list[Ints], means: Floats) -> bool:
    column = task.names.index(requirement.objective)
    if requirement.event is None:
        return bool(meets(requirement, means[column]))
    outcomes = np.concatenate([task.first_rewards(actions) for actions in seeds])[:, column]
    event = Requirement(objective="", **dict(requirement.event))
    return bool(meets(requirement, meets(event, outcomes).mean()))


def _regret(task: Tabular, weights: Floats, means: Floats) -> float:
    front = [task.true_means(task.best_actions(each)) for each in simplex_lattice(2, 10)[1:-1]]
    best = task.true_means(task.best_actions(weights))
    return float(weights @ (best - means) / (weights @ np.ptp([*front, best], axis=0) + 1e-9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, *tune.CASES])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    header = ["Task", "Kind", "Wrong", "Supported", "Supported and wrong", "Coverage"]
    print(markdown([*header, "Commonest doubt"], []), end="")
    for name in given.cases:
        seeds = range(given.first_seed, given.first_seed + given.runs)
        case, check = (CASES[name], audit) if name in CASES else (tune.CASES[name], tune.audit)
        audits = run_all(check, [(name, seed) for seed in seeds], given.jobs)
        supported = np.array([each.verdict == "supported" for each in audits])
        wrong = np.array([each.wrong for each in audits])
        shares = (wrong, supported, supported & wrong, [each.covered for each in audits])
        doubts = Counter(failed for each in audits for failed in each.failed).most_common(2)
        row = [name, case.kind, *(f"{np.mean(share):.1%}" for share in shares)]
        row.append(", ".join(f"{doubt} ({count})" for doubt, count in doubts))
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
