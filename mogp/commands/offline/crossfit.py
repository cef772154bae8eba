"""Learn on all the rows, and value on rows that were held out."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from mogp.commands.offline.estimators import Chunk, Valuer
from mogp.commands.offline.weights import find_weights
from mogp.core.arrays import Floats, Ints
from mogp.learners.hybrid.models.combination import Combination, choose_actions
from mogp.learners.table.basis import Basis, Matrix, membership, predict
from mogp.learners.table.behaviour import Behaviour
from mogp.learners.table.learner import Fit, Policies, greedy_policies

FOLDS = 5
_GROUPS = 1000  # users are pooled into this many groups, so that memory does not grow with them
_SURVIVORS = 100  # effective episodes
_LEAST_ESTIMATE = 1e-3  # of a propensity


class Valuation(NamedTuple):
    """Some policies' held-out estimates, as means for groups of users."""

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
    learned: Valuation  # of each fold's own policy
    baselines: Floats  # as `scores`: the hybrid at each weight, and then the supervised policy
    logged: Floats  # (groups, objectives)
    memory: Floats | None  # (groups, objectives): the correlation of successive Bellman errors


def cross_fit(
    basis: Basis, behaviour: Behaviour, weights: Floats | None, rng: np.random.Generator
) -> CrossFit:
    log = basis.log
    groups = rng.permutation(log.users.max() + 1)[log.users] % _GROUPS
    folds = [np.flatnonzero(groups % FOLDS == fold) for fold in range(FOLDS)]
    moments = [basis.moments(episodes) for episodes in folds]
    whole = Fit(basis, behaviour, reduce(add, moments))
    weights = find_weights(whole) if weights is None else weights
    q = whole.solve(weights)[0]
    own, final, paper, logs = (_Sums(groups, log.lengths) for _ in range(4))
    for fold, episodes in enumerate(folds):
        fit = Fit(basis, behaviour, reduce(add, moments[:fold] + moments[fold + 1 :]))
        own_q, values = fit.solve(weights)
        valuers = {
            own: Valuer(fit, greedy_policies(own_q, weights, behaviour), values),
            final: Valuer(fit, greedy_policies(q, weights, behaviour), values),
            paper: Valuer(fit, _paper_policies(fit, weights, behaviour), fit.logged_values),
        }
        for part, rows in log.chunks(episodes):
            chunk = _chunk(basis, behaviour, part, rows)
            for sums, valuer in valuers.items():
                sums.record(chunk, valuer)
            logs.add("totals", part, chunk.totals(log.rewards[rows]))
            if log.sequential:
                errors = valuers[paper].errors(chunk)
                lagged = errors * np.roll(errors, -1, axis=0) * ~log.last[rows, None]
                logs.add("lagged", part, chunk.totals(lagged))
                logs.add("squares", part, chunk.totals(errors**2))
    # The stepwise estimator assumes least, so use it wherever enough episodes survive its weights.
    enough = own.valuation("stepwise").effective.min() >= max(_SURVIVORS, len(log.lengths) / 20)
    estimator = "marginal" if log.sequential and not enough else "stepwise"
    learned, memory = own.valuation(estimator), None
    if log.sequential:
        # Errors that are only rounding may correlate as they like.
        floor = 1e-4 * log.rewards.var(axis=0) * log.lengths.mean() + 1e-300
        memory = logs.means("lagged") / (logs.means("squares").mean(axis=0) + floor)
    scores, baselines = _final_scores(learned, final.valuation(estimator)), paper.means(estimator)
    return CrossFit(weights, q, estimator, scores, learned, baselines, logs.means("totals"), memory)


def _final_scores(own: Valuation, final: Valuation) -> Floats:
    """Carry the held-out estimates of the folds' policies over to the final policy.

    No outcome may value the final policy, which all of them helped to choose. So where it differs
    from a fold's policy, that fold's model says what the difference is worth. That is cautious,
    since the fold's policy is the best under that model.

    The more the policies differ, the more rests on the model, and the more the folds' estimates
    depend on one another. Each of these adds about the variance of the correction that the model
    went without. It enters as that correction, centred and moved to other groups.
    """
    shift = final.direct - own.direct
    unchecked = final.robust - own.robust - shift
    noise = np.roll(unchecked - unchecked.mean(axis=0), FOLDS, axis=0)
    return own.robust + shift + np.sqrt(2) * noise


def _chunk(basis: Basis, behaviour: Behaviour, episodes: Ints, rows: Ints) -> Chunk:
    log, states = basis.log, basis.encode(rows)
    if log.propensities is not None:
        return Chunk(log, episodes, rows, states, log.propensities[rows])
    estimates = behaviour.probabilities(states.features)[states.positions, log.actions[rows]]
    return Chunk(log, episodes, rows, states, np.maximum(estimates, _LEAST_ESTIMATE))


def _paper_policies(fit: Fit, weights: Floats, behaviour: Behaviour) -> Policies:
    """Henderson et al.'s hybrid at each weight, on our S and Q, and then S alone."""

    def act(features: Matrix) -> Ints:
        logits, q = features @ behaviour.logits, predict(features, fit.logged_q)[:, :, 0]
        masks = behaviour.allowed(features).astype(np.int8)  # no other action could be valued
        hybrids = [
            choose_actions(Combination("UO"), logits, q @ each, masks, None).actions
            for each in weights
        ]
        return np.column_stack([*hybrids, logits.argmax(axis=1)])

    return act


class _Sums:
    """Values of episodes, added up within each group."""

    def __init__(self, groups: Ints, lengths: Ints) -> None:
        self._groups, self._episodes = groups, np.bincount(groups)
        self._rows = np.bincount(groups, lengths)
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(()))

    def add(self, name: str, episodes: Ints, values: Floats) -> None:
        members = membership(self._groups[episodes], len(self._episodes))
        self._sums[name] = self._sums[name] + predict(members, values)

    def record(self, chunk: Chunk, valuer: Valuer) -> None:
        valued = valuer(chunk)
        self.add("direct", chunk.episodes, valued.direct)
        self.add("overlap", chunk.episodes, chunk.totals(valued.weights))
        for name, (robust, sampled, weights) in valued.by_estimator.items():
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

    def valuation(self, name: str) -> Valuation:
        """By the estimator of this name."""
        total, squares = (
            self._sums[f"{name} {each}"].sum(axis=0) for each in ("weights", "squares")
        )
        return Valuation(
            robust=self.means(name),
            sampled=self.means(f"{name} sampled"),
            direct=self.means("direct"),
            effective=total**2 / np.maximum(squares, 1e-300),
            overlap=self.means("overlap", per_row=True),
        )
