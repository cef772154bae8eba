"""Validate the options that say how to choose weights, and make `Criteria` of them."""

import math
from collections.abc import Sequence
from typing import TypedDict, Unpack

from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.decision.requirements import find_objective, read_requirements, tests_needed
from mogp.decision.results import Criteria
from mogp.decision.rules import RULES

CONFIDENCE = 0.95


class RuleOptions(TypedDict, total=False):
    """The keyword arguments of every command that makes a choice."""

    rule: str | None
    require: str | Sequence[str] | None
    minimize: str | None
    maximize: str | None
    min_weight: float | None
    confidence: float | None


def make_criteria(objectives: Objectives, **options: Unpack[RuleOptions]) -> Criteria:
    """Check a user's options, and fill in the rule that they imply."""
    minimize, maximize = options.get("minimize"), options.get("maximize")
    min_weight, confidence = options.get("min_weight"), options.get("confidence")
    if minimize is not None and maximize is not None:
        raise InputError("give either minimize or maximize, not both")
    if min_weight is not None and not 0 <= min_weight <= 1:
        raise InputError(f"the minimum weight must be from 0 to 1, not {min_weight}")
    if confidence is not None and not 0.5 <= confidence < 1:
        raise InputError(f"the confidence must be at least 0.5 and below 1, not {confidence}")
    criteria = Criteria(
        rule="",
        require=read_requirements(options.get("require"), objectives),
        minimize=None if minimize is None else find_objective(minimize, objectives),
        maximize=None if maximize is None else find_objective(maximize, objectives),
        min_weight=min_weight,
        confidence=confidence or CONFIDENCE,
    )
    return criteria.model_copy(
        update={"rule": _rule_name(options.get("rule"), objectives, criteria)}
    )


def _rule_name(name: str | None, objectives: Objectives, criteria: Criteria) -> str:
    """Check the rule that the user named, or else take the first that applies."""
    if name is None:
        name = next(
            name for name, rule in RULES.items() if not rule.objection(objectives, criteria)
        )
    if (name := name.strip().lower()) not in RULES:
        raise InputError(f"there is no rule {name!r}; the rules are {', '.join(RULES)}")
    if objection := RULES[name].objection(objectives, criteria):
        raise InputError(objection)
    return name


def require_enough_tests(criteria: Criteria, seeds: int, episodes: int) -> None:
    """Refuse a tail or rare-event requirement that needs more test episodes than the run has."""
    for requirement in criteria.require:
        if (needed := tests_needed(requirement, criteria.confidence)) > seeds * episodes:
            raise InputError(
                f"{requirement} needs at least {needed:,} test episodes at each weight, and this "
                f"run has {seeds * episodes:,}: give --eval-episodes {math.ceil(needed / seeds)}"
            )
