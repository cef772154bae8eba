"""Fitted Q iteration (Ernst et al. 2005), with a GP regression for each objective.

A backup regresses r + V(s') on the logged (s, a). The new V is Q at the greedy action, computed at
a sample of the logged states and projected onto the features. For single decisions there is no
next state, so Q is one regression of the rewards.

Coefficients of Q are (features, actions, policies, objectives). Coefficients of V, and its values
at the sampled states, are (features or states, policies, objectives).
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.gp.actions import ActionPosterior
from mogp.learners.table.basis import Basis, Moments, States, predict
from mogp.learners.table.behaviour import Behaviour
from mogp.learners.table.boosting import Blend
from mogp.learners.table.trees import Trees

Policies: TypeAlias = Callable[[States], Ints]  # -> (rows, policies) actions

_MAX_BACKUPS = 300
_TOLERANCE = 0.02  # a share of the largest backup's change, or of the episodes still running


def greedy(q: Floats, weights: Floats, allowed: Bools) -> Ints:
    """(rows, weights): the allowed action of highest utility. One Q may serve all the weights."""
    utility = np.where(allowed, 0, -np.inf)
    for objective, column in zip(q.transpose(3, 2, 0, 1), weights.T, strict=True):
        utility = utility + objective * column[:, None, None]
    return utility.argmax(axis=2).T


class Q(NamedTuple):
    """Action values: a linear function of the features, plus any boosted trees."""

    coefficients: Floats
    trees: Trees | None = None

    def __call__(self, states: States) -> Floats:
        """(states, actions, policies, objectives): Q in these states."""
        values = predict(states.features, self.coefficients)
        if self.trees is None:
            return values
        if self.trees not in states.predictions:
            states.predictions[self.trees] = self.trees.predict(states.rows)
        return values + states.predictions[self.trees][:, :, None]


def greedy_policies(q: Q, weights: Floats, behaviour: Behaviour) -> Policies:
    return lambda states: greedy(q(states), weights, behaviour.allowed(states))


def taken(q: Floats, actions: Ints) -> Floats:
    """(rows, policies, objectives): Q at each policy's action."""
    policies = np.arange(actions.shape[1]) % q.shape[2]
    return q[np.arange(len(q))[:, None], actions, policies]


class _Continuation(NamedTuple):
    """A model of whether an episode continues after a step."""

    probability: Floats  # (features, actions): coefficients of the probability that it does
    one: Floats  # (features,): coefficients of the constant function 1
    next_features: Floats  # (features,): the mean features of the next state, where there is one
    reward_gap: Floats  # (objectives,): the mean reward of continuing less that of terminal steps


class FittedQ:
    """The GP posteriors given some episodes. They are factorised once, for all weights."""

    def __init__(
        self, basis: Basis, behaviour: Behaviour, moments: Moments, blend: Blend | None = None
    ) -> None:
        self._blend = blend
        self.basis, self.behaviour, self.moments, log = basis, behaviour, moments, basis.log
        self.allowed = behaviour.allowed(basis.sampled_states)
        self._objectives = objectives = log.rewards.shape[1]
        self._shape = (basis.features.size, len(log.schema.actions))
        self._reward_sums = moments.sums @ np.eye(moments.sums.shape[1], objectives)
        self._next_sums = moments.sums[:, objectives:]
        # A cut-off is a chance of stopping that no action changes, which is what a discount is.
        self._discount = 1 - log.cut_off.sum() / (log.cut_off.sum() + (~log.last).sum() or 1)
        self._dynamics = basis.posterior(moments)
        self._continuation = self._fit_continuation() if log.sequential else None
        # Evaluate the logged behaviour under the default prior, and then fit each objective's
        # prior to the Bellman targets that this gives.
        self._posteriors = [self._dynamics] * objectives
        chances = behaviour.probabilities(basis.sampled_states)[..., None, None]
        self.logged_values = self._iterate(lambda q: (q * chances).sum(axis=1), 1)
        targets = np.vstack([np.eye(objectives), self._split(self.logged_values)[0][:, 0]])
        self._posteriors = [self._tuned(target, basis.least_variance) for target in targets.T]

    @cached_property
    def logged_q(self) -> Q:
        """Q of the logged behaviour, which for single decisions is Q itself."""
        coefficients = self.backup(self.logged_values)
        if self._blend is None:
            return Q(coefficients)
        return Q(coefficients * self._blend.gp_shares, self._blend.trees)

    def q_given(self, values: Floats) -> Q:
        """Q, if the next state is worth the V with these coefficients."""
        return Q(self.backup(values)) if self.basis.log.sequential else self.logged_q

    def solve(self, weights: Floats) -> tuple[Q, Floats]:
        """Q, and the coefficients of V, for each weight vector's optimal policy."""
        if not self.basis.log.sequential:
            return self.logged_q, self.logged_values
        values = self._iterate(lambda q: taken(q, greedy(q, weights, self.allowed)), len(weights))
        return self.q_given(self._discount * values), values

    def backup(self, values: Floats) -> Floats:
        """One Bellman backup: regress r + V(s') on (s, a), given the coefficients of V."""
        remainder, constant = self._split(values)
        q = np.empty((self._objectives, values.shape[1], *self._shape))  # short axes first is quick
        for at, posterior in enumerate(self._posteriors):
            next_values = (self._next_sums @ remainder[..., at]).T
            sums = np.add(next_values, self._reward_sums[:, at], order="C")
            q[at] = posterior.mean(sums.T.reshape(*self._shape, -1)).transpose(2, 0, 1)
            if self._continuation is not None:
                q[at] += np.multiply.outer(constant[:, at], self._continuation.probability)
        return q.transpose(2, 3, 1, 0)

    def occupancy(self, actions: Ints) -> tuple[Floats, Floats]:
        """Roll policies forward through the learned dynamics, given their actions.

        Returns each sampled state's expected visits in an episode, and the probability that a
        cut-off comes just before it. All three arrays are (sampled states, policies).
        """
        uncensored = self.basis.log.uncensored
        here = self._distribution(np.outer(self.moments.first, np.ones(actions.shape[1])), 1)
        visits, stops = np.zeros((2, *actions.shape))
        for step in range(len(uncensored) - 1):
            visits += uncensored[step] * here
            before, here = here, self._advance(here, actions)
            stops += (uncensored[step] - uncensored[step + 1]) * here
            if here.sum(axis=0).max() < _TOLERANCE:
                break
            if np.abs(here - before).sum(axis=0).max() < 1e-5:  # stationary from here on
                visits += uncensored[step + 1 : -1].sum() * here
                stops += (uncensored[step + 1] - uncensored[-1]) * here
                break
        return visits, stops

    def _advance(self, here: Floats, actions: Ints) -> Floats:
        """The distribution over the sampled states one step later."""
        pairs = np.zeros((len(actions), self._shape[1], actions.shape[1]))
        np.put_along_axis(pairs, actions[:, None], here[:, None], axis=1)
        coefficients = self._dynamics.mean(predict(self.basis.sampled_states.features.T, pairs))
        next_features = self._next_sums.T @ coefficients.reshape(-1, actions.shape[1])
        return self._distribution(next_features, here.sum(axis=0))

    def _distribution(self, features: Floats, most: Floats | float) -> Floats:
        """Probabilities of the sampled states with these mean features, and a sum up to `most`."""
        signed = predict(self.basis.projector.T, features)
        masses = np.maximum(signed, 0)
        total = np.clip(signed.sum(axis=0), 0, most)
        return masses * total / np.maximum(masses.sum(axis=0), 1e-300)

    def _tuned(self, target: Floats, least: float = 0) -> ActionPosterior:
        """The posterior whose prior best fits a linear function of (rewards, next features)."""
        sums = self.moments.sums @ target
        squares = target @ self.moments.squares @ target
        return self._dynamics.with_fitted_prior(sums.reshape(self._shape), float(squares), least)

    def _fit_continuation(self) -> _Continuation | None:
        """Regress "the episode continues" on (s, a). None if it always does, or never."""
        objectives, moments = self._objectives, self.moments
        one = self.basis.projector @ np.ones(len(self.basis.frequencies))
        continues = np.append(np.zeros(objectives), one)  # next features are 0 at a terminal step
        sums = moments.squares @ continues  # of rewards and next features, over continuing steps
        continuing = sums @ continues
        if min(continuing, terminal := moments.rows - continuing) < 0.5:
            return None
        all_rewards = one @ self._reward_sums.reshape(*self._shape, objectives).sum(axis=1)
        reward_gap = sums[:objectives] / continuing - (all_rewards - sums[:objectives]) / terminal
        targets = (moments.sums @ continues).reshape(*self._shape, 1)
        probability = self._tuned(continues).mean(targets)[..., 0]
        return _Continuation(probability, one, sums[objectives:] / continuing, reward_gap)

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        """Split the value function into a remainder and a constant.

        The constant is the mean Bellman target of continuing steps less that of terminal steps.
        Where episodes end at random, losing it is noise that would hide the actions' effects. So
        `backup` multiplies it by the probability of continuing, which has its own posterior.
        """
        if (continuation := self._continuation) is None:
            return values, np.zeros(values.shape[1:])
        constant = np.tensordot(continuation.next_features, values, 1) + continuation.reward_gap
        return values - np.multiply.outer(continuation.one, constant), constant

    def _iterate(self, value_of: Callable[[Floats], Floats], policies: int) -> Floats:
        """Repeat the backup V = value_of(Q) until it converges, and return V's coefficients."""
        basis, log = self.basis, self.basis.log
        lowest = log.rewards.min(axis=0, initial=0)
        highest = log.rewards.max(axis=0, initial=0)
        values: Floats = np.zeros((self._next_sums.shape[1], policies, self._objectives))
        before: Floats = np.zeros((len(basis.frequencies), policies, self._objectives))
        changes = []
        for steps in range(1, min(len(log.uncensored) - 1, _MAX_BACKUPS + 1)):
            q = predict(basis.sampled_states.features, self.backup(self._discount * values))
            # No policy can collect more than the extreme reward at every step. Clipping to that
            # keeps the projection from making the values diverge.
            now = np.clip(value_of(q), steps * lowest, steps * highest)
            values = predict(basis.projector, now)
            change, before = now - before, now
            # If no episode ever ends, adding a constant to V changes no action.
            constant = change.mean(axis=0) * log.cut_off.all()
            changes.append(np.abs(change - constant).mean(axis=0).max(axis=0))
            if (changes[-1] <= _TOLERANCE * np.max(changes, axis=0)).all():
                break
        return values
