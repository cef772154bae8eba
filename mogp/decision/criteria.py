"""What the user asks of a choice, checked against the task's objectives."""

import math
import operator
import re
from collections.abc import Sequence
from typing import cast, get_args

import numpy as np

from mogp.core.arrays import Bools, Floats
from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.decision.evidence import SUCCESS
from mogp.decision.results import Criteria, Requirement, Rule

RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_REQUIREMENT = re.compile(r"([^<>]+)([<>]=?)([^<>%]+)(%?)")


def make_criteria(
    objectives: Objectives,
    *,
    rule: str | None = None,
    require: str | Sequence[str] | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    min_weight: float | None = None,
) -> Criteria:
    """Check a user's options, and fill in the rule that they imply."""
    texts = [require] if isinstance(require, str) else require or ()
    requirements = [_requirement(part, objectives) for text in texts for part in text.split(",")]
    has_goal = minimize is not None or maximize is not None
    if minimize is not None and maximize is not None:
        raise InputError("give either minimize or maximize, not both")
    if min_weight is not None and not 0 <= min_weight <= 1:
        raise InputError(f"the minimum weight must be from 0 to 1, not {min_weight}")
    if rule is None:
        default = "plateau" if has_plateau(objectives) else "knee"
        rule = "constraints" if requirements or has_goal else default
    rule = rule.strip().lower()
    _check_rule(rule, objectives, bool(requirements), has_goal)
    return Criteria(
        rule=cast(Rule, rule),
        require=tuple(requirements),
        minimize=None if minimize is None else _objective(minimize, objectives),
        maximize=None if maximize is None else _objective(maximize, objectives),
        min_weight=min_weight,
    )


def has_plateau(objectives: Objectives) -> bool:
    """The plateau rule reads success against one other objective."""
    return len(objectives) == 2 and SUCCESS in objectives.names


def leading_column(objectives: Objectives) -> int:
    """The objective whose weight stands for the whole vector: success, or else the first."""
    return objectives.names.index(SUCCESS) if SUCCESS in objectives.names else 0


def heavy_enough(criteria: Criteria, objectives: Objectives, grid: Floats) -> Bools:
    """The weights that respect the minimum. There must be some."""
    leading = grid[:, leading_column(objectives)]
    if leading.max() < (lowest := criteria.min_weight or 0):
        raise InputError(
            f"the minimum weight {lowest:g} is above the highest one swept, {leading.max():g}"
        )
    return leading >= lowest


def meets(requirement: Requirement, objectives: Objectives, means: Floats) -> Bools:
    """For each row of means, whether it meets the requirement."""
    column = means[..., objectives.names.index(requirement.objective)]
    return RELATIONS[requirement.relation](np.round(column, 12), requirement.bound)


def _check_rule(rule: str, objectives: Objectives, has_bounds: bool, has_goal: bool) -> None:
    if rule not in get_args(Rule):
        raise InputError(f"there is no rule {rule!r}; the rules are {', '.join(get_args(Rule))}")
    if rule == "plateau" and not has_plateau(objectives):
        raise InputError(
            f"the plateau rule needs two objectives, one named {SUCCESS}, but this task has "
            f"{', '.join(objectives.names)}: use the knee rule or --require"
        )
    if rule == "constraints" and not (has_bounds or has_goal):
        raise InputError("the constraints rule needs --require, --minimize or --maximize")
    if rule != "constraints" and has_goal:
        raise InputError(f"--minimize and --maximize go with the constraints rule, not {rule}")


def _requirement(text: str, objectives: Objectives) -> Requirement:
    fault = InputError(
        f'cannot read the requirement {text!r}: write it as "{objectives.names[0]}>=0.9", in '
        "quotes, with one of >=, >, <= or <, and a decimal point"
    )
    found = _REQUIREMENT.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
    if found is None:
        raise fault
    name, relation, number, percent = found.groups()
    try:
        bound = float(number)
    except ValueError:
        raise fault from None
    if not math.isfinite(bound):
        raise fault
    if percent:
        bound = round(bound / 100, 12)
    fields = {"objective": _objective(name, objectives), "relation": relation, "bound": bound}
    return Requirement.model_validate(fields)


def _objective(name: str, objectives: Objectives) -> str:
    known = {known.casefold(): known for known in objectives.names}
    if (name := name.strip()) in objectives.names:
        return name
    if name.casefold() not in known:
        raise InputError(
            f"there is no objective {name!r}; the objectives are {', '.join(objectives.names)}"
        )
    return known[name.casefold()]
