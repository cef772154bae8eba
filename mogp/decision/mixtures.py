"""Mixtures: drawing weights at random for each episode reaches points between those of a front."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linprog

from mogp.core.arrays import Floats
from mogp.decision.evidence import Sweep
from mogp.decision.requirements import confidence_bound, meets, score_errors, scores
from mogp.decision.results import Mixture, Part
from mogp.decision.rules.base import MIN_EFFECT, Pick, Rule
from mogp.decision.rules.constraints import Constraints
from mogp.decision.statistics import estimate

# The shares are fitted to the sweep, so they keep a wider margin than a single weight does.
_MARGIN_FACTOR, _LEAST_CONFIDENCE = 2, 0.8


def find_mixture(rule: Rule, pick: Pick) -> Mixture | None:
    """Find a mixture that meets the requirements and clearly beats the pick, on fresh tests too."""
    sweep, fresh = rule.sweep, rule.evidence.fresh
    if not (isinstance(rule, Constraints) and rule.criteria.require):
        return None
    if fresh is None and not sweep.design.observed:
        fresh = sweep  # cross-fitted estimates are held out already
    if fresh is None or not np.array_equal(fresh.grid, sweep.grid):
        return None
    tail_from = pick.row or 0
    shares = _cheapest_shares(rule, tail_from)
    if shares is None or np.count_nonzero(shares) < 2:
        return None
    merits = rule.merits(fresh.values)
    if pick.row is not None:
        errors = rule.merits(fresh.value_errors)
        gains = _blend(merits, shares)[:, 0] - merits[:, pick.row]
        gain = estimate(gains, fresh.design, errors @ shares - errors[:, pick.row])
        if not gain.exceeds(MIN_EFFECT):
            return None
    both = sweep if fresh is sweep else sweep.pooled(fresh)
    for requirement in rule.criteria.require:
        held_out = _blend(scores(requirement, fresh, tail_from), shares).mean()
        overall = _blend(scores(requirement, both, tail_from), shares)
        errors = _blend(score_errors(requirement, both), shares)
        worst = confidence_bound(requirement, both, overall, rule.criteria.confidence, errors)
        if not (meets(requirement, held_out) and meets(requirement, worst).all()):
            return None
    return _mixture(fresh, shares)


def _cheapest_shares(rule: Constraints, tail_from: int) -> Floats | None:
    """Solve a linear programme for each weight's share of the episodes.

    It adds the margins of the parts, which is cautious: a mixture's own margin is no larger.
    """
    sweep, confidence = rule.sweep, max(rule.criteria.confidence, _LEAST_CONFIDENCE)
    excesses = []
    for requirement in rule.criteria.require:
        scored = scores(requirement, sweep, tail_from)
        means = scored.mean(axis=(0, 2))
        worst = means + _MARGIN_FACTOR * (
            confidence_bound(requirement, sweep, scored, confidence) - means
        )
        excess = (requirement.bound - worst) * (1 if requirement.is_floor else -1)
        excesses.append(excess / (np.abs(excess).max() or 1))
    solved = linprog(
        -rule.merits(sweep.means),
        A_ub=excesses,
        b_ub=np.full(len(excesses), -1e-3),  # room for rounding the shares
        A_eq=np.ones((1, len(sweep.grid))),
        b_eq=[1],
        bounds=[(0, int(allowed)) for allowed in rule.above_min_weight[rule.curve]],
    )
    if not solved.success:
        return None
    shares = solved.x.round(3)
    shares[shares.argmax()] += 1 - shares.sum()
    return shares.round(3)


def _blend(values: Floats, shares: Floats) -> Floats:
    """Average over the weights axis with these shares, leaving one row."""
    return np.einsum("sw...,w->s...", values, shares)[:, None]


def _mixture(fresh: Sweep, shares: Floats) -> Mixture:
    blended = replace(
        fresh,
        grid=fresh.grid[:1],
        totals=_blend(fresh.totals, shares),
        returns=_blend(fresh.returns, shares),
        errors=None if fresh.errors is None else _blend(fresh.errors, shares),
        declared=fresh.conventions,
    ).point(0)
    rows = sorted(np.flatnonzero(shares), key=lambda row: -shares[row])
    parts = tuple(Part(weights=fresh.grid[row].tolist(), share=shares[row]) for row in rows)
    return Mixture(parts=parts, mean=blended.mean, ci95=blended.ci95)
