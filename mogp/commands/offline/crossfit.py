"""Cross-fitting (Chernozhukov et al. 2018): each fold's rows value what the other folds taught."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from mogp.commands.offline.estimators import Chunk, OffPolicyEvaluator
from mogp.commands.offline.scores import GroupSums, PolicyValues, periods
from mogp.commands.offline.weights import find_weights
from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.learners.hybrid.models.combination import Combination, choose_actions
from mogp.learners.table import boosting
from mogp.learners.table.basis import Basis, Moments, States
from mogp.learners.table.behaviour import Behaviour
from mogp.learners.table.learner import FittedQ, Policies, Q, greedy_policies

FOLDS = 5
_GROUPS = 1000  # users are pooled into this many groups, so that memory does not grow with them
_MIN_EFFECTIVE = 100  # the effective episodes that the stepwise estimator needs
_MIN_PROPENSITY = 1e-3  # an estimate is raised to this
_MAX_VALIDATION = 20_000  # rows


@dataclass(frozen=True)
class CrossFit:
    weights: Floats  # (weights, objectives)
    q: Q  # of the final policy, which is learned from all rows
    estimator: str  # the one that the scores are from
    scores: Floats  # (groups, weights, objectives): of the final policy
    unverified: Floats  # as `scores`, centred: see `_final_scores`
    learned: PolicyValues  # of each fold's own policy
    baselines: Floats  # as `scores`: the hybrid at each weight, and then the likeliest action
    constants: PolicyValues  # of giving each action wherever it is allowed
    logged: Floats  # (groups, objectives)
    # As `scores`, for each period: the folds' policies less the logs, from that period on.
    gaps_since: list[Floats]
    autocorrelation: Floats | None  # (groups, objectives): of successive Bellman errors


def cross_fit(
    basis: Basis, behaviour: Behaviour, weights: Floats | None, rng: np.random.Generator
) -> CrossFit:
    """Learn the final policy from all rows, and estimate its value at each weight vector."""
    log = basis.log
    groups = rng.permutation(log.users.max() + 1)[log.users] % _GROUPS
    folds: list[Ints] = [np.flatnonzero(groups % FOLDS == fold) for fold in range(FOLDS)]
    moments = [basis.moments(episodes) for episodes in folds]
    blends = _fit_blends(basis, behaviour, folds, moments)
    whole = FittedQ(basis, behaviour, _without(moments), boosting.average(blends))
    weights = find_weights(whole) if weights is None else weights
    q = whole.solve(weights)[0]
    period = periods(log)
    own, final, baselines, constants, logs = (
        GroupSums(groups, period, log.lengths) for _ in range(5)
    )
    for fold, episodes in enumerate(folds):
        fit = FittedQ(basis, behaviour, _without(moments, fold), blends[fold])
        own_q, values = fit.solve(weights)
        evaluators = {
            own: OffPolicyEvaluator(fit, greedy_policies(own_q, weights, behaviour), values),
            final: OffPolicyEvaluator(fit, greedy_policies(q, weights, behaviour), values),
            baselines: OffPolicyEvaluator(fit, _baseline_policies(fit, weights), fit.logged_values),
            constants: OffPolicyEvaluator(fit, _constant_policies(behaviour), fit.logged_values),
        }
        for part, rows in log.chunks(episodes):
            chunk = _chunk(basis, behaviour, part, rows)
            for sums, evaluator in evaluators.items():
                sums.record(chunk, evaluator)
            _record_logs(logs, chunk, evaluators[baselines])
    # The stepwise estimator assumes least, so use it wherever its effective sample is large enough.
    enough = own.policy_values("stepwise").effective.min() >= max(_MIN_EFFECTIVE, len(groups) / 20)
    estimator = "marginal" if log.sequential and not enough else "stepwise"
    learned = own.policy_values(estimator)
    return CrossFit(
        *(weights, q, estimator, *_final_scores(learned, final.policy_values(estimator)), learned),
        baselines=baselines.means(estimator),
        constants=constants.policy_values(estimator),
        logged=logs.means("totals"),
        gaps_since=[
            own.means(estimator, since=first) - logs.means("totals", since=first)[:, None]
            for first in range(period.max() + 1)
        ],
        autocorrelation=_autocorrelation(logs, log) if log.sequential else None,
    )


def _without(moments: list[Moments], *left_out: int) -> Moments:
    """Add up the sufficient statistics of all folds but these."""
    return reduce(add, (each for fold, each in enumerate(moments) if fold not in left_out))


def _fit_blends(
    basis: Basis, behaviour: Behaviour, folds: list[Ints], moments: list[Moments]
) -> list[boosting.Blend]:
    """Fit each fold's boosted trees: the next fold validates them, and the other three train."""
    log = basis.log
    if log.sequential or not log.states.size or len(log.actions) < boosting.MIN_ROWS:
        return [boosting.Blend(np.ones(log.rewards.shape[1]), None)] * FOLDS
    blends = []
    for fold in range(FOLDS):
        left_out = (fold, (fold + 1) % FOLDS)
        train = np.concatenate([rows for at, rows in enumerate(folds) if at not in left_out])
        valid = folds[left_out[1]][:: len(folds[left_out[1]]) // _MAX_VALIDATION + 1]
        gp = FittedQ(basis, behaviour, _without(moments, *left_out)).logged_q(basis.encode(valid))
        predictions = gp[np.arange(len(valid)), log.actions[valid], 0]
        blends.append(boosting.fit_blend(log, train, valid, predictions))
    return blends


def _record_logs(sums: GroupSums, chunk: Chunk, evaluator: OffPolicyEvaluator) -> None:
    """Add up the logged rewards, and the products of successive Bellman errors."""
    log, rows = chunk.log, chunk.rows
    sums.add("totals", chunk.episodes, chunk.totals(log.rewards[rows]))
    if log.sequential:
        errors = evaluator.bellman_errors(chunk)
        lagged = errors * np.roll(errors, -1, axis=0) * ~log.last[rows, None]
        sums.add("lagged", chunk.episodes, chunk.totals(lagged))
        sums.add("squares", chunk.episodes, chunk.totals(errors**2))


def _autocorrelation(sums: GroupSums, log: DecisionLog) -> Floats:
    floor = 1e-4 * log.rewards.var(axis=0) * log.lengths.mean() + 1e-300  # ignores rounding error
    return sums.means("lagged") / (sums.means("squares").mean(axis=0) + floor)


def _final_scores(own: PolicyValues, final: PolicyValues) -> tuple[Floats, Floats]:
    """Turn the held-out scores of the folds' own policies into scores of the final policy.

    No outcome may value the final policy, since all of them helped to choose it. So where it
    differs from a fold's policy, that fold's model values the difference. That is cautious, since
    the fold's policy is the best under that model.

    Also returns the doubly robust correction that this difference went without, centred. Its
    variance measures how much of the estimate rests on the model alone.
    """
    shift = final.direct - own.direct
    unverified = final.robust - own.robust - shift
    return own.robust + shift, unverified - unverified.mean(axis=0)


def _chunk(basis: Basis, behaviour: Behaviour, episodes: Ints, rows: Ints) -> Chunk:
    log, states = basis.log, basis.encode(rows)
    if log.propensities is not None:
        return Chunk(log, episodes, rows, states, log.propensities[rows])
    estimates = behaviour.probabilities(states)[states.positions, log.actions[rows]]
    return Chunk(log, episodes, rows, states, np.maximum(estimates, _MIN_PROPENSITY))


def _baseline_policies(fit: FittedQ, weights: Floats) -> Policies:
    """The hybrid of Henderson et al. (2008) at each weight, and then the logs' likeliest action."""

    def act(states: States) -> Ints:
        logits = np.log(fit.behaviour.probabilities(states) + 1e-300)
        masks = fit.behaviour.allowed(states).astype(np.int8)  # no other action could be valued
        q = fit.logged_q(states)[:, :, 0]
        hybrids = [
            choose_actions(Combination("UO"), logits, q @ each, masks, None).actions
            for each in weights
        ]
        return np.column_stack([*hybrids, logits.argmax(axis=1)])

    return act


def _constant_policies(behaviour: Behaviour) -> Policies:
    """For each action: take it wherever it is allowed, and elsewhere the logs' likeliest."""

    def act(states: States) -> Ints:
        likeliest = behaviour.probabilities(states).argmax(axis=1, keepdims=True)
        allowed = behaviour.allowed(states)
        return np.where(allowed, np.arange(allowed.shape[1]), likeliest)

    return act
