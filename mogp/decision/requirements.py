"""Bounds on a mean, on a share of episodes or on a tail: reading them, and judging them."""

import math
import operator
import re
from collections.abc import Sequence

import numpy as np

from mogp.core.arrays import Bools, Floats
from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.decision.evidence import Sweep
from mogp.decision.results import Requirement
from mogp.decision.statistics import interval, trials_to_rule_out

_RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_COMPARISON = re.compile(r"(.+?)([<>]=?)([^<>()]+)", re.DOTALL)
_CALL = re.compile(r"(share|worst)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_OUTER_COMMA = re.compile(r",(?![^()]*\))")
_LEAST_IN_TAIL = 10  # episodes


def read_requirements(
    texts: str | Sequence[str] | None, objectives: Objectives
) -> tuple[Requirement, ...]:
    given = [texts] if isinstance(texts, str) else texts or ()
    return tuple(_read(part, objectives) for text in given for part in _OUTER_COMMA.split(text))


def find_objective(name: str, objectives: Objectives) -> str:
    known = {known.casefold(): known for known in objectives.names}
    if (name := name.strip()) in objectives.names:
        return name
    if name.casefold() not in known:
        raise InputError(
            f"there is no objective {name!r}; the objectives are {', '.join(objectives.names)}"
        )
    return known[name.casefold()]


def tests_needed(requirement: Requirement, confidence: float) -> int:
    """The fewest episodes that could show that a tail is within its bound."""
    if requirement.worst is not None:
        return math.ceil(round(_LEAST_IN_TAIL / requirement.worst, 6))
    rarity = 1 - requirement.bound if requirement.is_floor else requirement.bound
    if requirement.event is None or rarity == 1:
        return 1
    if rarity == 0:
        if confidence == 0.5:
            return 1
        raise InputError(
            f"no number of episodes can show {requirement}: allow a small share, such as 1%, or "
            "judge only what was seen, with --confidence 0.5"
        )
    return max(trials_to_rule_out(rarity, confidence), math.ceil(round(1 / rarity, 6)))


def meets(requirement: Requirement, amounts: Floats | float) -> Bools:
    return _RELATIONS[requirement.relation](np.round(amounts, 12), requirement.bound)


def scores(requirement: Requirement, sweep: Sweep, tail_from: int | None = None) -> Floats:
    """Score each test, (replicates, weights, units). The requirement bounds the mean score.

    The mean of a tail (its CVaR) is its quantile plus the mean excess over that, divided by the
    tail's share (Rockafellar and Uryasev 2000). Using the quantile of another row, `tail_from`,
    errs on the safe side, and lets rows be mixed.
    """
    column = sweep.objectives.names.index(requirement.objective)
    values = sweep.values[..., column]
    if (event := requirement.event) is not None:
        return _RELATIONS[event.relation](values.round(12), event.bound).astype(float)
    if (tail := requirement.worst) is None:
        return values
    sign = np.sign(sweep.objectives.scales[column])  # the worst of a cost is its highest
    gains = sign * values
    source = gains if tail_from is None else gains[:, [tail_from]]
    quantile = np.quantile(source, tail, axis=(0, 2), keepdims=True, method="inverted_cdf")
    return sign * (quantile + np.minimum(gains - quantile, 0) / tail)


def score_errors(requirement: Requirement, sweep: Sweep) -> Floats:
    """(sources, weights): `Sweep.errors` for the mean of `scores`. Only plain means have any."""
    errors = sweep.value_errors[..., sweep.objectives.names.index(requirement.objective)]
    return errors * (requirement.event is None and requirement.worst is None)


def confidence_bound(
    requirement: Requirement,
    sweep: Sweep,
    scored: Floats,
    confidence: float,
    errors: Floats | None = None,
) -> Floats:
    """Bound the mean of each row of `scored` on the side that could break the requirement.

    `errors` replaces `score_errors`, where the rows of `scored` are not the sweep's first rows.
    """
    share = requirement.event is not None or requirement.objective in sweep.conventions.shares
    seen = np.array(sweep.observed_range[sweep.objectives.names.index(requirement.objective)])
    errors = score_errors(requirement, sweep) if errors is None else errors
    ends = []
    for row, values in enumerate(scored.swapaxes(0, 1)):
        # An episode that has not been seen yet would count in full within a tail.
        low, high = values.mean() + (seen - values.mean()) / (requirement.worst or 1)
        if low == high and requirement.worst:
            low, high = low + np.array([-1, 1]) * (abs(low) or 1) / requirement.worst
        ends.append(
            interval(
                values,
                sweep.design,
                share=share and requirement.worst is None,
                observed_range=(low, high),
                errors=errors[:, row],
                level=2 * confidence - 1,
            )
        )
    return np.array(ends)[:, 0 if requirement.is_floor else 1]


def _read(text: str, objectives: Objectives) -> Requirement:
    first = objectives.names[0]
    try:
        subject, relation, bound = _comparison(text.replace("≥", ">=").replace("≤", "<="))
        call = None if subject in objectives.names else _CALL.fullmatch(subject)
        fields: dict[str, object] = {"relation": relation, "bound": bound}
        if call and call[1].lower() == "share":
            subject, relation, bound = _comparison(call[2])
            fields["event"] = {"relation": relation, "bound": bound}
        elif call:
            subject, tail = call[2].rsplit(",", 1)
            fields["worst"] = _number(tail)
    except ValueError:
        raise InputError(
            f'cannot read the requirement {text!r}: write it as "{first}>=0.9", '
            f'"share({first}<0)<=1%" or "worst({first},5%)>=0", in quotes, with one of >=, >, <= '
            "or <, and a decimal point"
        ) from None
    fields["objective"] = find_objective(subject, objectives)
    return Requirement.checked(fields, f"the requirement {text!r}")


def _comparison(text: str) -> tuple[str, str, float]:
    if (found := _COMPARISON.fullmatch(text.strip())) is None:
        raise ValueError(text)
    return found[1].strip(), found[2], _number(found[3])


def _number(text: str) -> float:
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if not math.isfinite(number := float(text.removesuffix("%"))):
        raise ValueError(text)
    return round(number / 100, 12) if text.endswith("%") else number
