"""The checks of whether the logs' comparisons are causal, and still hold today."""

import numpy as np

from mogp.commands.offline.evidence import SCORES, Estimates
from mogp.commands.offline.imbalance import Imbalance
from mogp.commands.offline.scores import periods
from mogp.core.arrays import Floats
from mogp.corpora.tables.log import Doubt
from mogp.corpora.tables.roles import Roles
from mogp.decision.case import Case
from mogp.decision.findings import Finding
from mogp.decision.statistics import estimate
from mogp.decision.wording import listing

_HIDDEN_CAUSE = "no hidden cause"
_LEAK, _LATEST = "no leak", "holds on the latest rows"
_DRIFT_SIGNIFICANCE = 0.02  # two-sided, for each period; only a fall counts
_MAX_SHIFT = 0.2  # the share of rows whose action may change between the whole log and its end


def report_doubt(doubt: Doubt, case: Case) -> Finding:
    return Finding(doubt.check, False, doubt.detail, advice=doubt.advice)


def judge_imbalance(found: Imbalance, roles: Roles) -> tuple[list[str], Doubt | None]:
    """The columns to leave out of the state, and the doubt that remains.

    Leaving a column out is right if it came after the decision, and wrong if it drove the decision.
    The logs cannot show which, so the answer is in doubt until the user says.
    """
    # The user vouches for a named state. Only given propensities can then be shown to be wrong.
    if roles.state is not None and not (roles.propensity and found.moved):
        return [], None
    if not (names := found.moved or found.suspects or list(found.pair)):
        return [], None
    left_out = found.moved if roles.state is None else []
    if left_out:
        detail = f"The action moves {listing(names)}, so the policy does not use "
        detail += "them." if len(names) > 1 else "it."
    elif found.moved or found.suspects:
        detail = f"The action seems to move {listing(names)}."
    else:
        detail = f"The action seems to change how {names[0]} goes with {names[1]}."
    otherwise = "name it in --state"
    if roles.propensity and found.moved:
        otherwise = "the propensities are wrong"
    advice = (
        f"If {'a column' if len(names) > 1 else names[0]} was known only after the decision, name "
        f"it in --ignore. If it was known before, {otherwise}."
    )
    return left_out, Doubt(_LEAK, detail, advice)


def check_leaks(estimates: Estimates, roles: Roles, case: Case) -> Finding | None:
    """Fail if a column reveals what came later, unless the user vouched for it in --state."""
    if roles.state is not None or not estimates.audit.leaks:
        return None
    leak = estimates.audit.leaks[0]
    detail = f"{leak.finding}, and so may date from after the decision."
    return Finding(_LEAK, False, detail, advice=f"{leak.advice} If not, name it in --state.")


def check_hidden_cause(estimates: Estimates, roles: Roles, case: Case) -> Finding:
    """Fail unless actions were drawn at random, since unmeasured confounding has no test."""
    if roles.propensity or roles.randomized:
        how = "with known propensities" if roles.propensity else "as --randomized says"
        return Finding(_HIDDEN_CAUSE, True, f"The actions were drawn at random, {how}.")
    detail = "Something that is not in the table may have driven both the actions and the outcomes."
    if case.pick.row is not None:
        detail += _sensitivity(estimates, case)
    advice = "If this was an experiment, give --randomized or --propensity. If not, run one."
    return Finding(_HIDDEN_CAUSE, False, detail, advice=advice)


def _sensitivity(estimates: Estimates, case: Case) -> str:
    """Say how strong a hidden cause would have to be to erase the least certain of the gains."""
    names, size = case.sweep.objectives.names, len(estimates.log.lengths)
    mixes = {"utility": case.weights} | dict(zip(names, np.eye(len(names)), strict=True))
    gains = {name: estimates.gain(case.row, mix) for name, mix in mixes.items()}
    if not gains["utility"].exceeds():
        return " Even a weak such cause could overturn the answer."
    sure = {name: gain for name, gain in reversed(gains.items()) if gain.exceeds()}
    name, gain = max(sure.items(), key=lambda pair: pair[1].error / pair[1].mean)
    # The bias is the spread of the episodes' scores, error x sqrt(size), times a factor that grows
    # with the cause's strength (Chernozhukov et al. 2022). So a regression's formula carries over.
    to_zero, to_chance = (
        robustness_value(mean / max(gain.error, 1e-3 * gain.mean / size), size)
        for mean in (gain.mean, gain.mean - gain.margin())
    )
    return (
        f" One that explained {to_zero:.1%} of the remaining variance of both would erase the gain "
        f"in {name}, and {to_chance:.1%} would put it within chance."
    )


def robustness_value(t: float, size: int) -> float:
    """The partial R^2 with both action and outcome that explains away an estimate with this t
    statistic (Cinelli and Hazlett 2020)."""
    f_squared = t**2 / size
    return float((np.sqrt(f_squared**2 + 4 * f_squared) - f_squared) / 2)


def check_latest_rows(
    estimates: Estimates, roles: Roles, shares: Floats, case: Case
) -> Finding | None:
    """Check that the policy gains, and acts, at the end of the log as it does over all of it.

    `shares` is (periods, weights, actions): how often the policy takes each action in all rows,
    and then in ever later ones.
    """
    whole, *latest = (gaps[:, case.row] @ case.weights for gaps in estimates.fit.gaps_since)
    if not latest or case.pick.row is None:
        return None
    advice = (
        "Run it again on recent rows alone. If the column is not the time of the decision, name "
        "it in --state or --ignore."
    )
    period = periods(estimates.log)
    for first, late in enumerate(latest, 1):
        has_fallen = estimate(whole - late, SCORES).exceeds(
            whole.mean() / 2, alpha=_DRIFT_SIGNIFICANCE
        )
        if whole.mean() > 0 and (has_fallen or (first == 1 and late.mean() <= 0)):
            change = "loses to the logs" if late.mean() < 0 else "gains less than half as much"
            rows = f"{np.mean(period >= first):.0%} of rows by {roles.time}"
            detail = f"On the latest {rows}, the policy {change}."
            return Finding(_LATEST, False, detail, advice=advice)
    if np.abs(shares[:, case.row] - shares[0, case.row]).sum(axis=1).max() / 2 > _MAX_SHIFT:
        detail = (
            f"The policy acts differently on the latest rows by {roles.time}, so its figures, "
            "which are for the whole log, are not today's."
        )
        return Finding(_LATEST, False, detail, advice=advice)
    return Finding(_LATEST, True, f"The gain does not fall on the latest rows by {roles.time}.")
