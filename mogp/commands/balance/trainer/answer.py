"""Choose one policy and its weights.

Policies from different seeds respond differently to the same weights, and the user will run only
one of them. So the rule and the checks see that policy's tests alone. A bound that had to hold
over seeds would add a margin for trainings that nobody is going to make.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mogp.commands.balance.results import BalanceResult
from mogp.commands.balance.trainer.checks import trainer_checks, trainer_remedies
from mogp.commands.balance.trainer.results import (
    ALL_POLICIES,
    LEARNER,
    PolicyOutcome,
    TrainerResult,
)
from mogp.core.arrays import Bools
from mogp.decision.checks import CheckFunction
from mogp.decision.choice import decide
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.requirements import confidence_bound, meets, scores
from mogp.decision.results import Choice, Criteria, Curve
from mogp.decision.rules.base import spans
from mogp.decision.rules.constraints import Constraints


class Answer(NamedTuple):
    """The fields of a `BalanceResult` that depend on the criteria."""

    choice: Choice
    curves: dict[str, Curve]
    trainer: TrainerResult


def find_answer(
    evidence: Evidence,
    criteria: Criteria,
    trainer: TrainerResult,
    checks: Sequence[CheckFunction],
    remedies: Mapping[RemedyKind, Remedy],
) -> Answer:
    """Pick the best policy, and decide on its tests. `evidence` has a replicate for each policy."""
    best = best_policy(evidence, criteria)
    own = evidence_of_policy(evidence, best)
    choice = decide(own, criteria, checks, remedies)
    curves = {LEARNER: own.sweep.points()}
    if len(evidence.sweep.totals) > 1:
        curves[ALL_POLICIES] = evidence.sweep.points()
    row = None if choice.weights is None else own.sweep.row_of(choice.weights)
    policies = () if row is None else _each_policy_at(evidence, row, criteria)
    return Answer(choice, curves, trainer.model_copy(update={"best": best, "policies": policies}))


def choose_again(
    result: BalanceResult, evidence: Evidence, criteria: Criteria, changed_files: tuple[str, ...]
) -> BalanceResult:
    """A stored result under these criteria. A retraining holds only for the old ones."""
    trainer, command = result.trainer, result.command
    assert trainer is not None
    checks = trainer_checks(criteria, result.gaps, changed_files)
    remedies = trainer_remedies(command, result.settings, criteria, evidence.sweep, trainer.name)
    if criteria != result.choice.criteria:
        trainer = trainer.model_copy(update={"carry_over": None})
        command = None
    answer = find_answer(evidence, criteria, trainer, checks, remedies)
    return result.model_copy(update={**answer._asdict(), "command": command})


def best_policy(evidence: Evidence, criteria: Criteria) -> int:
    """The index of the policy that does best under the requirements, or else over all weights."""
    sweep = evidence.sweep
    means = sweep.totals.mean(axis=2)  # (policies, weights, objectives)
    utility_ranges = sweep.grid @ spans(means.reshape(-1, means.shape[2]))
    utilities = ((means * sweep.grid).sum(axis=2) / utility_ranges).mean(axis=1)
    if criteria.rule != "constraints":
        return int(utilities.argmax())
    over_all = Constraints(evidence, criteria)

    def rank(index: int) -> tuple[bool, bool, float]:
        rule = Constraints(evidence_of_policy(evidence, index), criteria)
        if (row := rule.pick.row) is None:
            return False, False, -_smallest_miss(rule, over_all)
        is_sure = bool(rule.met(rule.means, surely=True)[row].all())
        return True, is_sure, float(over_all.merits(rule.sweep.means[row]))

    return max(range(len(means)), key=rank)


def evidence_of_policy(evidence: Evidence, index: int) -> Evidence:
    """The tests of one policy, with the baselines on its episodes."""

    def only(sweep: Sweep | None) -> Any:
        return sweep and _only_policy(sweep, index)

    trivial = evidence.trivial and replace(evidence.trivial, sweep=only(evidence.trivial.sweep))
    parts = {name: only(getattr(evidence, name)) for name in ("sweep", "fresh", "reference")}
    return replace(evidence, trivial=trivial, **parts)


def requirements_met(sweep: Sweep, criteria: Criteria, *, with_confidence: bool) -> Bools:
    """Whether the sweep's first row meets each requirement: by its mean, or by its bound."""
    met = []
    for each in criteria.require:
        scored = scores(each, sweep)[:, :1]
        (bound,) = confidence_bound(each, sweep, scored, criteria.confidence)
        met.append(meets(each, bound if with_confidence else scored.mean()))
    return np.array(met, bool)


def _only_policy(sweep: Sweep, index: int) -> Sweep:
    totals, returns = sweep.totals[[index]], sweep.returns[[index]]
    return replace(sweep, totals=totals, returns=returns, declared=sweep.conventions)


def _smallest_miss(rule: Constraints, over_all: Constraints) -> float:
    """How near a policy's best weights come to the requirements, in ranges of what they bound."""
    columns = slice(len(rule.objectives), None)
    bounds = [each.bound for each in rule.criteria.require]
    gaps = np.abs(rule.means[:, columns] - bounds) / spans(over_all.means[:, columns])
    return float((gaps * ~rule.met(rule.means, surely=False)).sum(axis=1).min())


def _each_policy_at(evidence: Evidence, row: int, criteria: Criteria) -> tuple[PolicyOutcome, ...]:
    assert evidence.fresh is not None
    # The other weights stay in, after the chosen ones, to show how far an outcome can stray.
    both = evidence.sweep.pooled(evidence.fresh).rows([row, *range(len(evidence.sweep.grid))])
    policies = [_only_policy(both, index) for index in range(len(both.totals))]
    return tuple(
        PolicyOutcome(
            point=each.point(0), meets=all(requirements_met(each, criteria, with_confidence=True))
        )
        for each in policies
    )
