"""Choose the weights to sweep, where they are too many for a grid.

A survey plays single episodes at many random weights, and a GP regresses their outcomes on the
weights. It only says where to test: every figure that is reported comes from the tests themselves.
"""

from collections.abc import Callable

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.task import Objectives
from mogp.decision.evidence import Sweep
from mogp.decision.requirements import confidence_bound, scores
from mogp.decision.rules.base import spans
from mogp.decision.rules.constraints import Constraints
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.gp.inducing import Hyperparameters, regress

_CANDIDATES, _NEARBY, _NEARBY_SPREAD = 2000, 1000, 0.2
_FITTED_EPISODES, _INDUCING_POINTS = 250, 120
_MIN_GAIN = 0.005  # of the goal's range: less than this is not worth another test
_PULL = 0.01  # towards the middle of the ranges, so that a weight with no effect stays there
_EXTRA_MARGIN = 0.1  # of a requirement's bound, for the more cautious of two proposals

Predict = Callable[[Floats], Floats]


class Survey:
    """GPs from weights to outcomes. All weights here are sizes, without their signs."""

    def __init__(
        self, space: WeightSpace, objectives: Objectives, weights: Floats, totals: Floats
    ) -> None:
        """`weights` and the raw `totals` have a row for each episode."""
        order = np.random.default_rng(0).permutation(len(weights))
        self._space, self._positions = space, space.positions(weights[order])
        # One row of a sweep, so that requirements can score its episodes.
        self._episodes = Sweep(objectives, weights[:1], totals[None, None, order], np.zeros(0))
        self._outcomes = [_fit(self._positions, each) for each in self._episodes.values[0, 0].T]
        self._candidates = np.random.default_rng(1).uniform(-1, 1, (_CANDIDATES, space.size))

    def front(self, count: int) -> Floats:
        """Weights whose predicted outcomes are spread over the Pareto front, the furthest first."""
        signs = np.sign(self._episodes.objectives.scales)
        gains = signs * np.column_stack([each(self._candidates) for each in self._outcomes])
        gains /= spans(gains)
        tastes = np.random.default_rng(2).dirichlet(np.ones(len(signs)) / 2, 300)
        best = np.unique((tastes @ gains.T - _pull(self._candidates)).argmax(axis=1))
        distances = np.linalg.norm(gains[best] - gains[best].mean(axis=0), axis=1)
        chosen = []
        for _ in range(min(count, len(best))):
            chosen.append(best[distances.argmax()])
            gaps = np.linalg.norm(gains[best] - gains[chosen[-1]], axis=1)
            distances = np.minimum(distances, gaps) if chosen[1:] else gaps
        return weights_to_test(self._space, self._candidates[chosen])

    def proposals(self, rule: Constraints) -> Floats:
        """The weights that should do best within the requirements; none if they gain nothing.

        The GPs are first corrected by the sweep so far. For a requirement they are corrected to
        its confidence bound, so that they learn the margin that the rule will ask for.
        """
        sweep, row = rule.sweep, rule.pick.row
        tested = self._space.positions(sweep.grid)
        around = np.random.default_rng(len(tested)).normal(size=(_NEARBY, self._space.size))
        centre = np.zeros(self._space.size) if row is None else tested[row]
        candidates = np.vstack([self._candidates, (centre + _NEARBY_SPREAD * around).clip(-1, 1)])
        means = [
            _corrected(predict, tested, measured)(candidates)
            for predict, measured in zip(self._outcomes, sweep.means.T, strict=True)
        ]
        merits, slack = rule.merits(np.column_stack(means)), self._slack(rule, tested, candidates)
        chosen = []
        for margin in (0, _EXTRA_MARGIN):
            within = np.where(slack >= margin, merits - _pull(candidates), -np.inf)
            chosen.append(within.argmax() if (slack >= margin).any() else slack.argmax())
        is_sure = row is not None and rule.met(rule.means, surely=True)[row].all()
        least = rule.merits(sweep.means[row]) + _MIN_GAIN if is_sure else -np.inf
        return weights_to_test(self._space, candidates[[at for at in chosen if merits[at] > least]])

    def _slack(self, rule: Constraints, tested: Floats, candidates: Floats) -> Floats:
        """How far each candidate's bounds are inside the tightest requirement, as a share of it."""
        slack, names = np.full(len(candidates), np.inf), rule.objectives.names
        for each in rule.criteria.require:
            is_mean = each.event is None and each.worst is None
            predict = self._outcomes[names.index(each.objective)]
            if not is_mean:
                predict = _fit(self._positions, scores(each, self._episodes).ravel())
            scored = scores(each, rule.sweep)
            bounds = confidence_bound(each, rule.sweep, scored, rule.criteria.confidence)
            finite = np.where(np.isfinite(bounds), bounds, scored.mean(axis=(0, 2)))
            gaps = _corrected(predict, tested, finite)(candidates) - each.bound
            unit = min(abs(each.bound) or np.inf, np.ptp(gaps) or 1)
            slack = np.minimum(slack, gaps / unit * (1 if each.is_floor else -1))
        return slack


def weights_to_test(space: WeightSpace, positions: Floats) -> Floats:
    """The sizes of the weights at these positions, to two digits so that they can be typed."""
    sizes, ends = np.abs(space.weights_at(positions)), np.abs(space.ranges).T
    rounded = [[float(f"{size:.2g}") for size in row] for row in sizes]
    return np.unique(np.reshape(rounded, sizes.shape).clip(*ends), axis=0)


def _pull(positions: Floats) -> Floats:
    return _PULL * (positions**2).sum(axis=1)


def _fit(positions: Floats, values: Floats) -> Predict:
    """A GP's mean, with a length scale for each weight chosen by the marginal likelihood."""
    from mogp.gp.relevance import fit_hyperparameters  # imports torch

    mean, deviation = values.mean(), values.std()
    if deviation <= 1e-9 * abs(mean):
        return lambda at: np.full(len(at), mean)
    standard, some = (values - mean) / deviation, slice(_FITTED_EPISODES)
    start = Hyperparameters(np.full(positions.shape[1], 1.5), 1.0, 0.3)
    kernel = fit_hyperparameters(positions[some], standard[some], start)
    # The sample may lack a rare event, and then shows no noise at all.
    posterior = regress(
        positions, standard, kernel._replace(noise=max(kernel.noise, 0.05)), _INDUCING_POINTS
    )
    return lambda at: mean + deviation * posterior.means(at)


def _corrected(predict: Predict, tested: Floats, measured: Floats) -> Predict:
    """Add a GP of the errors at the weights that have been tested."""
    errors = measured - predict(tested)
    kernel = Hyperparameters(np.full(tested.shape[1], 0.3 * np.sqrt(tested.shape[1])), 1.0, 0.05)
    # Far from any test it falls to the median error, which a few wild weights cannot move.
    usual = np.median(errors)
    posterior = regress(tested, errors - usual, kernel, len(tested))
    return lambda at: predict(at) + usual + posterior.means(at)
