"""Cross-fitting (Chernozhukov et al. 2018): each fold's rows value what the others taught.

Estimates are kept as one score for each group of users. Groups are independent, so the mean of the
scores is the estimate, and their spread gives its standard error.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from mogp.commands.offline.estimators import Chunk, OffPolicyEvaluator
from mogp.commands.offline.weights import find_weights
from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.learners.hybrid.models.combination import Combination, choose_actions
from mogp.learners.table.basis import Basis, Matrix, membership, predict
from mogp.learners.table.behaviour import Behaviour
from mogp.learners.table.learner import FittedQ, Policies, greedy_policies

FOLDS = 5
_GROUPS = 1000  # users are pooled into this many groups, so that memory does not grow with them
_MIN_EFFECTIVE = 100  # effective episodes
_MIN_PROPENSITY = 1e-3  # of a propensity


class PolicyValues(NamedTuple):
    """The held-out scores of several policies."""

    robust: Floats  # (groups, policies, objectives), like the next two
    sampled: Floats  # by importance sampling alone
    direct: Floats  # by the model alone
    effective: Floats  # (policies,): the effective number of episodes
    overlap: Floats  # (groups, policies): the mean of w, which is 1 where the logs cover a policy


@dataclass(frozen=True)
class CrossFit:
    weights: Floats  # (weights, objectives)
    q: Floats  # the coefficients of the final policy, which is learned from all rows
    estimator: str  # the one that `scores` are from
    scores: Floats  # (groups, weights, objectives): of the final policy
    unverified: Floats  # as `scores`, centred: see `_final_scores`
    learned: PolicyValues  # of each fold's own policy
    baselines: Floats  # as `scores`: the hybrid at each weight, and then the supervised policy
    logged: Floats  # (groups, objectives)
    autocorrelation: (
        Floats | None
    )  # (groups, objectives): the correlation of successive Bellman errors


def cross_fit(
    basis: Basis, behaviour: Behaviour, weights: Floats | None, rng: np.random.Generator
) -> CrossFit:
    """Learn the final policy from all rows, and estimate its value at each weight vector."""
    log = basis.log
    groups = rng.permutation(log.users.max() + 1)[log.users] % _GROUPS
    folds = [np.flatnonzero(groups % FOLDS == fold) for fold in range(FOLDS)]
    moments = [basis.moments(episodes) for episodes in folds]
    whole = FittedQ(basis, behaviour, reduce(add, moments))
    weights = find_weights(whole) if weights is None else weights
    q = whole.solve(weights)[0]
    own, final, baselines, logs = (_GroupSums(groups, log.lengths) for _ in range(4))
    for fold, episodes in enumerate(folds):
        fit = FittedQ(basis, behaviour, reduce(add, moments[:fold] + moments[fold + 1 :]))
        own_q, values = fit.solve(weights)
        evaluators = {
            own: OffPolicyEvaluator(fit, greedy_policies(own_q, weights, behaviour), values),
            final: OffPolicyEvaluator(fit, greedy_policies(q, weights, behaviour), values),
            baselines: OffPolicyEvaluator(fit, _baseline_policies(fit, weights), fit.logged_values),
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
        logged=logs.means("totals"),
        autocorrelation=_autocorrelation(logs, log) if log.sequential else None,
    )


def _record_logs(sums: "_GroupSums", chunk: Chunk, evaluator: OffPolicyEvaluator) -> None:
    """Add up the logged rewards, and the products of successive Bellman errors."""
    log, rows = chunk.log, chunk.rows
    sums.add("totals", chunk.episodes, chunk.totals(log.rewards[rows]))
    if log.sequential:
        errors = evaluator.bellman_errors(chunk)
        lagged = errors * np.roll(errors, -1, axis=0) * ~log.last[rows, None]
        sums.add("lagged", chunk.episodes, chunk.totals(lagged))
        sums.add("squares", chunk.episodes, chunk.totals(errors**2))


def _autocorrelation(sums: "_GroupSums", log: DecisionLog) -> Floats:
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
    estimates = behaviour.probabilities(states.features)[states.positions, log.actions[rows]]
    return Chunk(log, episodes, rows, states, np.maximum(estimates, _MIN_PROPENSITY))


def _baseline_policies(fit: FittedQ, weights: Floats) -> Policies:
    """The hybrid of Henderson et al. (2008) at each weight, and then the logs' likeliest action."""
    behaviour = fit.behaviour

    def act(features: Matrix) -> Ints:
        logits, q = features @ behaviour.logits, predict(features, fit.logged_q)[:, :, 0]
        masks = behaviour.allowed(features).astype(np.int8)  # no other action could be valued
        hybrids = [
            choose_actions(Combination("UO"), logits, q @ each, masks, None).actions
            for each in weights
        ]
        return np.column_stack([*hybrids, logits.argmax(axis=1)])

    return act


class _GroupSums:
    """Values of episodes, added up within each group."""

    def __init__(self, groups: Ints, lengths: Ints) -> None:
        self._groups, self._episodes = groups, np.bincount(groups)
        self._rows = np.bincount(groups, lengths)
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(()))

    def add(self, name: str, episodes: Ints, values: Floats) -> None:
        members = membership(self._groups[episodes], len(self._episodes))
        self._sums[name] = self._sums[name] + predict(members, values)

    def record(self, chunk: Chunk, evaluator: OffPolicyEvaluator) -> None:
        evaluated = evaluator(chunk)
        self.add("direct", chunk.episodes, evaluated.direct)
        self.add("overlap", chunk.episodes, chunk.totals(evaluated.weights))
        for name, (robust, sampled, weights) in evaluated.by_estimator.items():
            self.add(name, chunk.episodes, robust)
            self.add(f"{name} sampled", chunk.episodes, sampled)
            self.add(f"{name} weights", chunk.episodes, weights)
            self.add(f"{name} squares", chunk.episodes, weights**2)

    def means(self, name: str, *, per_row: bool = False) -> Floats:
        """A value for each group, whose mean and standard error are those of the overall mean.

        Groups differ in size, so this is the linearisation of a ratio estimator.
        """
        sums, sizes = self._sums[name], self._rows if per_row else self._episodes
        mean = sums.sum(axis=0) / sizes.sum()
        return mean + (sums - np.multiply.outer(sizes, mean)) / sizes.mean()

    def policy_values(self, name: str) -> PolicyValues:
        """The scores under the estimator of this name."""
        total, squares = (
            self._sums[f"{name} {each}"].sum(axis=0) for each in ("weights", "squares")
        )
        return PolicyValues(
            robust=self.means(name),
            sampled=self.means(f"{name} sampled"),
            direct=self.means("direct"),
            effective=total**2 / np.maximum(squares, 1e-300),
            overlap=self.means("overlap", per_row=True),
        )
