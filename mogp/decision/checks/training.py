"""Checks on the training: that the policies learned, converged, and respond to their weights.

These concern the very policies that were trained, so the test episodes are the sample. A gap counts
only if it is both significant and a material share of the range of utility (`Case.outcome_ranges`).
"""

import numpy as np

from mogp.core.arrays import Floats
from mogp.decision.case import Case
from mogp.decision.evidence import Sweep
from mogp.decision.findings import Finding, RemedyKind
from mogp.decision.rules.base import MIN_EFFECT
from mogp.decision.statistics import Estimate, pooled_estimate

_STRICT = 0.01  # the significance level for finding learning, or a collapsed seed
_LEAST_GAIN = 0.02  # of the range: less than this over a constant action is no learning
_COLLAPSE = 0.25  # of the range: a seed this far behind the best has found another policy


def learned(case: Case) -> Finding:
    """Check that the policy beats random actions and the best constant action."""
    name, trivial, sweep = "learned", case.evidence.trivial, case.sweep
    if trivial is None:
        return Finding(
            name, None, "The run has no trivial policies to compare with.", RemedyKind.RERUN
        )
    others, tries = trivial.sweep, len(sweep.grid)
    best = 1 + (sweep.grid @ others.totals[:, 1:].mean(axis=(0, 2)).T).argmax(axis=1)
    spread, remedy = (
        sweep.grid @ case.outcome_ranges,
        RemedyKind.TRAINING if _improving(case) else RemedyKind.LEARNER,
    )
    over_random = [_gain(sweep, row, others, 0) for row in range(tries)]
    over_constant = [_gain(sweep, row, others, best[row]) for row in range(tries)]

    def behind(gains: list[Estimate], other: int) -> bool:
        lost = gains[case.row]._replace(mean=-gains[case.row].mean)
        least = MIN_EFFECT * spread[case.row]
        return lost.exceeds(least) and _discounted(case, others, other) > 0

    if not any(gain.exceeds(tries=tries, alpha=_STRICT) for gain in over_random):
        detail = "The policy does no better than random actions at any weight, beyond chance."
        if not any(
            _gain(sweep, row, others, 0, best[row]).exceeds(tries=tries) for row in range(tries)
        ):
            remedy = remedy if trivial.actions_change_state else RemedyKind.TASK
        return Finding(name, False, detail, remedy, fatal=True)
    if behind(over_random, 0):
        detail = "At the weights that the rule picks, the policy does worse than random actions."
        return Finding(name, False, detail, remedy, fatal=case.pick.row is not None)
    pairs = zip(over_constant, _LEAST_GAIN * spread, strict=True)
    beats = any(gain.exceeds(least, tries=tries, alpha=_STRICT) for gain, least in pairs)
    if not beats and trivial.actions_change_state:
        # Matching a different constant action at each weight is some learning, and may be all.
        matched = all(
            g.mean >= -_LEAST_GAIN * s for g, s in zip(over_constant, spread, strict=True)
        )
        detail = "The policy does no better than repeating one action, at any weight."
        return Finding(name, False, detail, remedy, fatal=not (matched and len(set(best)) > 1))
    if behind(over_constant, best[case.row]):
        detail = "At the weights that the rule picks, repeating one action does clearly better."
        return Finding(name, False, detail, remedy)
    how = "and the best constant action" if beats else "and matches the best constant action"
    return Finding(name, True, f"The policy beats random actions {how}, beyond chance.")


def settled(case: Case) -> Finding:
    """Check for convergence: that utility changed little in the second half of training."""
    name = "settled"
    if not case.evidence.stages:
        return Finding(
            name, None, "The run has no tests from earlier in training.", RemedyKind.RERUN
        )
    front, chosen = _progress(case)
    for gain, where in ((chosen, "near the choice"), (front, "over the whole front")):
        if gain._replace(mean=abs(gain.mean)).exceeds(MIN_EFFECT):
            detail = (
                f"In the second half of training, utility {where} "
                f"{'rose' if gain.mean > 0 else 'fell'} by {abs(gain.mean):.0%} of its range."
            )
            return Finding(
                name, False, detail, RemedyKind.TRAINING if gain.mean > 0 else RemedyKind.LEARNER
            )
    if max(abs(front.mean), abs(chosen.mean)) > MIN_EFFECT:
        return Finding(
            name, True, "In the second half of training, utility moved only within chance."
        )
    little = f"under {MIN_EFFECT:.0%} of its range"
    return Finding(name, True, f"In the second half of training, utility moved by {little}.")


def seeds_agree(case: Case) -> Finding | None:
    """Check that no seed is far behind the best one at the chosen weights."""
    name, trivial = "seeds agree", case.evidence.trivial
    if case.pick.row is None:
        return None
    utilities = case.all_tests.totals[:, 0] @ case.weights
    if len(utilities) == 1:
        return Finding(
            name, None, "One seed cannot show how much trainings differ.", RemedyKind.SEEDS
        )
    seeds = [pooled_estimate(each, case.sweep.design) for each in utilities]
    best, spread = max(seeds), float(case.weights @ case.outcome_ranges)
    least = _COLLAPSE * spread
    if trivial is not None:  # losing half of all that was learned is a collapse too
        floor = (trivial.sweep.totals.mean(axis=(0, 2)) @ case.weights).max()
        least = np.clip((best.mean - floor) / 2, 2 * MIN_EFFECT * spread, least)
    fallen = sum(best.minus(seed).exceeds(least, tries=len(seeds), alpha=_STRICT) for seed in seeds)
    detail = f"{fallen or 'None'} of the {len(seeds)} seeds collapsed at the choice."
    return Finding(name, not fallen, detail, RemedyKind.TRAINING)


def answers_its_weight(case: Case) -> Finding | None:
    """Check that the policy does not score higher at the chosen weights when asked for others.

    The sweep finds the strongest other weights, and the fresh episodes test them.
    """
    name, fresh = "answers its weight", case.evidence.fresh
    if case.pick.row is None or fresh is None:
        return None
    rival = int((case.sweep.returns.mean(axis=0) @ case.weights).argmax())
    gain = pooled_estimate((fresh.totals[:, rival] - fresh.totals[:, case.row]) @ case.weights)
    spread = float(case.weights @ case.outcome_ranges)
    # The policy was trained for discounted rewards, so the rival must be better at those too.
    discounted = case.weights @ np.ptp(fresh.returns.mean(axis=0), axis=0)
    if (
        gain.exceeds(MIN_EFFECT * spread)
        and _discounted(case, fresh, rival) > MIN_EFFECT * discounted
    ):
        detail = (
            f"Asked for {fresh.format_weights(rival)}, the policy does better by the "
            f"chosen weights than when asked for those, by {gain.mean / spread:.0%} of the "
            "range of utility."
        )
        return Finding(name, False, detail, RemedyKind.TRAINING)
    return Finding(name, True, "No other weight's policy is clearly better at the chosen weights.")


def _gain(
    sweep: Sweep, row: int, others: Sweep, other: int, instead: int | None = None
) -> Estimate:
    """Estimate how much more utility the policy has than trivial policy `other`, at one weight.

    With `instead`, that trivial policy takes the place of the trained one.
    """
    ours = sweep.totals[:, row] if instead is None else others.totals[:, instead]
    first, second = ours @ sweep.grid[row], others.totals[:, other] @ sweep.grid[row]
    if first.shape == second.shape:
        return pooled_estimate(first - second)
    return pooled_estimate(first, sweep.design).minus(pooled_estimate(second))


def _discounted(case: Case, others: Sweep, other: int) -> float:
    """How much more discounted utility another policy has at the chosen weights."""
    gap = others.returns[:, other].mean(axis=0) - case.sweep.returns[:, case.row].mean(axis=0)
    return float(gap @ case.weights)


def _progress(case: Case) -> tuple[Estimate, Estimate]:
    """Estimate the gain in the second half of training, over the front and near the pick."""
    *_, half, whole = case.evidence.stages
    shares: Floats = whole.grid / (whole.grid @ case.outcome_ranges)[:, None]
    gains = np.einsum("sweo,wo->swe", whole.totals - half.totals, shares)
    nearest = np.linalg.norm(whole.grid - case.weights, axis=1).argmin()
    design = case.sweep.design
    return pooled_estimate(gains.mean(axis=1), design), pooled_estimate(gains[:, nearest], design)


def _improving(case: Case) -> bool:
    return bool(case.evidence.stages) and _progress(case)[0].exceeds(MIN_EFFECT)
