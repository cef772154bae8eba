"""Off-policy evaluation: estimates of a policy's totals, one for each held-out episode.

With the importance weight w = 1[a = pi(s)] / propensity, and Q the regression of
r + V(s'):

    stepwise   Q(s0, pi) + sum of w0 ... wt [r + Q(s', pi) - Q(s, a)]       (Jiang and Li 2016)
    marginal   direct + sum of ratio(s) w [r + V(s') - Q(s, a)]         (Kallus and Uehara 2020)
    direct     V(s0) + visits . [Q(s, pi) - V(s)] - stops . V(s)

The first two are doubly robust, and for single decisions the first is the usual such estimate.
Its product of weights dies out over a long episode. The second puts in its place the ratio of the
policy's visits to a state to the logs', and so needs the state to be Markov. The third uses
the model alone.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import DecisionLog
from mogp.learners.table.basis import States, predict
from mogp.learners.table.learner import FittedQ, Policies, taken


class Chunk(NamedTuple):
    """Whole held-out episodes."""

    log: DecisionLog
    episodes: Ints
    rows: Ints
    states: States
    propensities: Floats

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.log.lengths[self.episodes]) - self.log.lengths[self.episodes]

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts) if self.log.sequential else values


class Totals(NamedTuple):
    """For each episode. Totals are (episodes, policies, objectives)."""

    robust: Floats  # doubly robust
    sampled: Floats  # by importance sampling with the same weights, and no model of the outcomes
    weights: Floats  # (episodes, policies): how much the episode's own outcomes count


class Evaluated(NamedTuple):
    by_estimator: dict[str, Totals]
    direct: Floats  # (episodes, policies, objectives)
    weights: Floats  # (rows, policies): w


class OffPolicyEvaluator:
    """Evaluates several policies on episodes that `fit` did not learn from."""

    def __init__(self, fit: FittedQ, act: Policies, values: Floats) -> None:
        """`values` are the coefficients of V. Any V is valid, and the policy's own is best."""
        self.fit = fit
        self.act = act
        self.values = values
        self.q = fit.q_given(values)

    def __call__(self, chunk: Chunk) -> Evaluated:
        log, rows, states = chunk.log, chunk.rows, chunk.states
        features, index = states.features, states.positions
        q = self.q(states)
        actions = self.act(states)
        chosen, logged = taken(q, actions)[index], log.actions[rows]
        weights = (actions[index] == logged[:, None]) / chunk.propensities[:, None]
        rewards, starts = log.rewards[rows, None], chunk.starts
        # Wherever w is not 0 the logged action is the policy's, so `chosen` is Q(s, a) too.
        errors = rewards - chosen
        if not log.sequential:
            robust = chosen + weights[..., None] * errors
            sampled = log.mean_reward + weights[..., None] * (rewards - log.mean_reward)
            return Evaluated({"stepwise": Totals(robust, sampled, weights)}, chosen, weights)

        def totals(start: Floats, values: Floats, by: Floats, counted: Floats) -> Totals:
            """Add the Bellman errors under `values`, weighted `by`, to the estimate `start`."""
            following = np.roll(values, -1, axis=0) * ~log.last[rows, None, None]
            robust = start + chunk.totals(by[..., None] * (errors + following))
            return Totals(robust, chunk.totals(by[..., None] * rewards), counted)

        products = _running_products(weights, starts, log.lengths[chunk.episodes])
        values = predict(features, self.values)[index]
        (correction, ratios) = self._model
        direct = values[starts] + correction
        weighted = np.maximum(features @ ratios, 0)[index] * weights * log.complete[rows, None]
        both = {
            "stepwise": totals(chosen[starts], chosen, products, products[log.last[rows]]),
            "marginal": totals(direct, values, weighted, chunk.totals(weighted)),
        }
        return Evaluated(both, direct, weights)

    def bellman_errors(self, chunk: Chunk) -> Floats:
        """(rows, objectives): r + V(s') - Q(s, a) under the first V, and 0 where s' is unknown."""
        log, rows, states = chunk.log, chunk.rows, chunk.states
        features, index = states.features, states.positions
        following = np.roll(predict(features, self.values)[index, 0], -1, axis=0)
        targets = log.rewards[rows] + following * ~log.last[rows, None]
        expected = self.q(states)[index, log.actions[rows], 0]
        return (targets - expected) * log.complete[rows, None]

    def expected(self) -> Floats:
        """(policies, objectives): the model's own estimate, on the episodes that it learned."""
        basis, moments = self.fit.basis, self.fit.moments
        if basis.log.sequential:
            return np.tensordot(moments.first / moments.episodes, self.values, 1) + self._model[0]
        chosen = taken(self.q(basis.sampled_states), self.act(basis.sampled_states))
        return np.tensordot(basis.frequencies, chosen, 1)

    @cached_property
    def _model(self) -> tuple[Floats, Floats]:
        """The direct estimate less V(s0), and the coefficients of the ratio of visits."""
        basis = self.fit.basis
        actions = self.act(basis.sampled_states)
        values = predict(basis.sampled_states.features, self.values)
        visits, stops = self.fit.occupancy(actions)
        gains = taken(self.q(basis.sampled_states), actions) - values
        correction = (visits[..., None] * gains - stops[..., None] * values).sum(axis=0)
        return correction, basis.ratios(self.fit.moments, visits)


def _running_products(weights: Floats, starts: Ints, lengths: Ints) -> Floats:
    """Multiply each step's importance weight by those before it in its episode."""
    products = weights.copy()
    for step in range(1, lengths.max()):
        rows = starts[lengths > step] + step
        products[rows] = np.minimum(products[rows] * products[rows - 1], 1e12)
    return products
