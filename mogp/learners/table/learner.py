"""One GP Q for each objective, and fitted Q iteration on them.

Arrays of coefficients are (features, actions, policies, objectives), and arrays of values at the
probes are (probes, policies, objectives).
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.gp.actions import ActionPosterior
from mogp.learners.table.basis import Basis, Matrix, Moments, predict
from mogp.learners.table.behaviour import Behaviour

Policies: TypeAlias = Callable[[Matrix], Ints]  # features -> (rows, policies) actions

_BACKUPS = 300
_SETTLED = 0.02  # of the first backup's change, or of the episodes that are still going


def greedy(q: Floats, weights: Floats, allowed: Bools) -> Ints:
    """(rows, weights): the allowed action of highest utility. One Q may serve all the weights."""
    utility = np.where(allowed, 0, -np.inf)
    for objective, column in zip(q.transpose(3, 2, 0, 1), weights.T, strict=True):
        utility = utility + objective * column[:, None, None]
    return utility.argmax(axis=2).T


def greedy_policies(q: Floats, weights: Floats, behaviour: Behaviour) -> Policies:
    return lambda features: greedy(predict(features, q), weights, behaviour.allowed(features))


def taken(q: Floats, actions: Ints) -> Floats:
    """(rows, policies, objectives): Q at each policy's action."""
    policies = np.arange(actions.shape[1]) % q.shape[2]
    return q[np.arange(len(q))[:, None], actions, policies]


class _GoingOn(NamedTuple):
    chances: Floats  # (features, actions): coefficients of the chance that an episode goes on
    one: Floats  # (features,): the coefficients of the constant 1
    next_features: Floats  # their mean
    rewards: Floats  # (objectives,): the mean reward where it goes on, less that where it ends


class Fit:
    """What some of the episodes teach. The factorisations serve every weight and every backup."""

    def __init__(self, basis: Basis, behaviour: Behaviour, moments: Moments) -> None:
        self.basis, self.behaviour, self.moments, log = basis, behaviour, moments, basis.log
        self.allowed = behaviour.allowed(basis.probes)
        self._objectives = objectives = log.rewards.shape[1]
        self._shape = (basis.features.size, len(log.schema.actions))
        self._rewards = moments.sums @ np.eye(moments.sums.shape[1], objectives)
        self._following, self._spreader = moments.sums[:, objectives:], basis.projector.T
        # A cut-off is a chance of stopping that no action changes, which is what a discount is.
        self._discount = 1 - log.cut_off.sum() / (log.cut_off.sum() + (~log.last).sum() or 1)
        steps = np.arange(len(log.watched) - 1)[:, None, None]
        # No policy can collect more than the extreme reward at every step. Clipping values to
        # that keeps the projection from making them diverge.
        self._bounds = [
            (steps + 1) * extreme(log.rewards, axis=0, initial=0) for extreme in (np.min, np.max)
        ]
        self._dynamics = basis.posterior(moments)
        self._posteriors = [self._dynamics] * objectives
        self._going = self._model_going_on() if log.sequential else None
        chances = behaviour.probabilities(basis.probes)[..., None, None]
        self.logged_values = self._iterate(lambda q: (q * chances).sum(axis=1), 1)
        targets = np.vstack([np.eye(objectives), self._split(self.logged_values)[0][:, 0]])
        self._posteriors = [self._tuned(target, basis.least_variance) for target in targets.T]

    @cached_property
    def logged_q(self) -> Floats:
        """Q of the logged behaviour, which for single decisions is Q itself."""
        return self.backup(self.logged_values)

    def solve(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each weight's best policy: the coefficients of its Q, and those of its V."""
        if not self.basis.log.sequential:
            return self.logged_q, self.logged_values
        values = self._iterate(lambda q: taken(q, greedy(q, weights, self.allowed)), len(weights))
        return self.backup(self._discount * values), values

    def backup(self, values: Floats) -> Floats:
        """Regress reward + V(next state), where V has these coefficients."""
        rest, level = self._split(values)
        q = np.empty((self._objectives, values.shape[1], *self._shape))  # short axes first is quick
        for at, posterior in enumerate(self._posteriors):
            sums = np.add((self._following @ rest[..., at]).T, self._rewards[:, at], order="C")
            q[at] = posterior.mean(sums.T.reshape(*self._shape, -1)).transpose(2, 0, 1)
            if self._going is not None:
                q[at] += np.multiply.outer(level[:, at], self._going.chances)
        return q.transpose(2, 3, 1, 0)

    def occupancy(self, actions: Ints) -> tuple[Floats, Floats]:
        """For policies that act so at the probes: each probe's visits in an episode, and the
        chance that a cut-off comes just before it. Both are (probes, policies)."""
        basis, watched = self.basis, self.basis.log.watched
        here = self._masses(np.outer(self.moments.first, np.ones(actions.shape[1])), 1)
        visits, stops = np.zeros((2, *actions.shape))
        probes, following = basis.probes.T, self._following.T
        for step in range(len(watched) - 1):
            visits += watched[step] * here
            pairs = np.zeros((len(actions), self._shape[1], actions.shape[1]))
            np.put_along_axis(pairs, actions[:, None], here[:, None], axis=1)
            rows = self._dynamics.mean(predict(probes, pairs))
            arrivals = following @ rows.reshape(-1, actions.shape[1])
            before, here = here, self._masses(arrivals, here.sum(axis=0))
            stops += (watched[step] - watched[step + 1]) * here
            if here.sum(axis=0).max() < _SETTLED:
                break
            if np.abs(here - before).sum(axis=0).max() < 1e-5:  # the rest of the steps are alike
                visits += watched[step + 1 : -1].sum() * here
                stops += (watched[step + 1] - watched[-1]) * here
                break
        return visits, stops

    def _tuned(self, target: Floats, least: float = 0) -> ActionPosterior:
        """For a target that is this linear function of a row's rewards and next features."""
        sums, squares = self.moments.sums @ target, target @ self.moments.squares @ target
        return self._dynamics.tuned(sums.reshape(self._shape), float(squares), least)

    def _model_going_on(self) -> _GoingOn | None:
        """None unless some steps end their episode and some do not."""
        objectives = self._objectives
        one = self.basis.projector @ np.ones(self.basis.probes.shape[0])
        goes = np.append(np.zeros(objectives), one)
        where_going = self.moments.squares @ goes
        going = where_going @ goes
        if min(going, ending := self.moments.rows - going) < 0.5:
            return None
        everywhere = one @ self._rewards.reshape(*self._shape, objectives).sum(axis=1)
        rewards = (
            where_going[:objectives] / going - (everywhere - where_going[:objectives]) / ending
        )
        chances = self._tuned(goes).mean((self.moments.sums @ goes).reshape(*self._shape, 1))
        return _GoingOn(chances[..., 0], one, where_going[objectives:] / going, rewards)

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        """V as the rest and a level: how much higher a target is on average if the episode goes on.

        Where episodes end by chance, the level that is then lost would drown what actions do. So
        it is multiplied by the chance of going on, which has a posterior of its own.
        """
        if (going := self._going) is None:
            return values, np.zeros(values.shape[1:])
        level = np.tensordot(going.next_features, values, 1) + going.rewards
        return values - np.multiply.outer(going.one, level), level

    def _masses(self, features: Floats, most: Floats | float) -> Floats:
        """Masses at the probes that have these summed features, and add up to at most `most`."""
        signed = predict(self._spreader, features)
        masses = np.maximum(signed, 0)
        total = np.clip(signed.sum(axis=0), 0, most)
        return masses * total / np.maximum(masses.sum(axis=0), 1e-300)

    def _iterate(self, worth: Callable[[Floats], Floats], policies: int) -> Floats:
        """Back up V = worth(Q) until only its level moves, and return its coefficients."""
        basis, (lows, highs) = self.basis, self._bounds
        values: Floats = np.zeros((self._following.shape[1], policies, self._objectives))
        before: Floats = np.zeros((basis.probes.shape[0], policies, self._objectives))
        changes = []
        for step in range(min(len(lows) - 1, _BACKUPS)):
            q = predict(basis.probes, self.backup(self._discount * values))
            now = np.clip(worth(q), lows[step], highs[step])
            values = predict(basis.projector, now)
            change, before = now - before, now
            # Where nothing ends, a common level changes no choice. Where episodes end, it does.
            level = change.mean(axis=0) * basis.log.cut_off.all()
            changes.append(np.abs(change - level).mean(axis=0).max(axis=0))
            if (changes[-1] <= _SETTLED * np.max(changes, axis=0)).all():
                break
        return values
