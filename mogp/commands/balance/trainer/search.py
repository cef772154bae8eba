"""Choose the weights to sweep, where they are too many for a grid.

A survey plays single episodes at many random weights, and a GP regresses their outcomes on the
weights. It only says where to test: every figure that is reported comes from the tests themselves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.task import Objectives
from mogp.decision.evidence import Sweep
from mogp.decision.requirements import confidence_bound, scores
from mogp.decision.results import Requirement
from mogp.decision.rules.base import spans
from mogp.decision.rules.constraints import Constraints
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.gp.inducing import Hyperparameters, regress

_CANDIDATES, _NEARBY, _NEARBY_SPREAD = 2000, 1000, 0.2
_FRONT_CANDIDATES = 500
_FITTED_EPISODES, _INDUCING_POINTS = 250, 120
_MIN_NOISE = 0.05  # a sample that lacks a rare event shows no noise at all
_CENTRE_PENALTY = 0.005  # so that a weight with no effect stays in the middle of its range
_EXTRA_SLACK = 0.03  # of a requirement's bound, since a proposal just on it fails half the time

Predict = Callable[[Floats], Floats]  # from positions in the space of weights to mean outcomes


class Proposal(NamedTuple):
    """Weights to test next. Proposals compare by what they promise."""

    slack: float  # 0 if they should meet the requirements, and otherwise negative
    merit: float  # the predicted goal, as a share of its range
    weights: tuple[float, ...]


class Survey:
    """One policy's GPs from weights to outcomes. Weights here are sizes, without their signs."""

    def __init__(
        self,
        space: WeightSpace,
        objectives: Objectives,
        weights: Floats,
        totals: Floats,
        kernels: dict[object, Hyperparameters],
    ) -> None:
        """`weights` and the raw `totals` have a row for each episode.

        `kernels` holds the hyperparameters that have been fitted so far, which policies share.
        """
        self._space, self._positions, self._kernels = space, space.positions(weights), kernels
        # One row of a sweep, so that requirements can score its episodes.
        self._episodes = Sweep(objectives, weights[:1], totals[None, None], np.zeros(0))
        columns = zip(objectives.names, self._episodes.values[0, 0].T, strict=True)
        self._outcomes = {name: self._fit(name, values) for name, values in columns}
        # Some lie on the ends of the ranges, where the best weights often are.
        draws = np.random.default_rng(1).uniform(-1.2, 1.2, (_CANDIDATES, space.size))
        self._candidates = draws.clip(-1, 1)

    def spread_over_front(self, count: int) -> Floats:
        """Weights whose predicted outcomes cover the Pareto front, by farthest-point sampling."""
        signs = np.sign(self._episodes.objectives.scales)
        candidates = self._candidates[:_FRONT_CANDIDATES]
        gains = signs * np.column_stack(
            [gp.warped_means(candidates) for gp in self._outcomes.values()]
        )
        gains /= spans(gains)
        is_dominated = [
            ((gains >= row).all(axis=1) & (gains > row).any(axis=1)).any() for row in gains
        ]
        front = np.flatnonzero(np.logical_not(is_dominated))
        distances = np.linalg.norm(gains[front] - gains[front].mean(axis=0), axis=1)
        chosen: list[int] = []
        for _ in range(min(count, len(front))):
            latest = front[distances.argmax()]
            gaps = np.linalg.norm(gains[front] - gains[latest], axis=1)
            distances = np.minimum(distances, gaps) if chosen else gaps
            chosen.append(latest)
        return weights_to_test(self._space, candidates[chosen])

    def propose(self, rule: Constraints, merits: Predict) -> Proposal:
        """The weights at which this policy should do best within the requirements.

        `rule` holds its tests so far, which correct the GPs. `merits` scores rows of outcomes.
        """
        tested, row = self._space.positions(rule.sweep.grid), rule.pick.row
        centre = np.zeros(self._space.size) if row is None else tested[row]
        offsets = np.random.default_rng(len(tested)).normal(size=(_NEARBY, self._space.size))
        candidates = np.vstack([self._candidates, (centre + _NEARBY_SPREAD * offsets).clip(-1, 1)])
        means = [
            gp.corrected(tested, measured)(candidates)
            for gp, measured in zip(self._outcomes.values(), rule.sweep.means.T, strict=True)
        ]
        goals = merits(np.column_stack(means))
        goal_spread = np.subtract(*np.quantile(goals, [0.75, 0.25]))
        penalties = _CENTRE_PENALTY * goal_spread * (candidates**2).sum(axis=1)
        slack = np.zeros(len(candidates))
        for requirement in rule.criteria.require:
            own = self._slack(requirement, rule, tested, candidates)
            slack = np.minimum(slack, own - _EXTRA_SLACK)
        best = np.lexsort((goals - penalties, slack))[-1]
        (weights,) = weights_to_test(self._space, candidates[[best]])
        return Proposal(slack[best], goals[best], tuple(weights))

    def _slack(
        self, requirement: Requirement, rule: Constraints, tested: Floats, candidates: Floats
    ) -> Floats:
        """How far each candidate's confidence bound should be inside a requirement, as a share.

        The GP is corrected to the tested bounds, and so learns the margin that the rule asks for.
        """
        gp = self._outcomes[requirement.objective]
        if requirement.event is not None or requirement.worst is not None:
            gp = self._fit(requirement, scores(requirement, self._episodes).ravel())
        scored = scores(requirement, rule.sweep)
        bounds = confidence_bound(requirement, rule.sweep, scored, rule.criteria.confidence)
        bounds = np.where(np.isfinite(bounds), bounds, scored.mean(axis=(0, 2)))
        gaps = gp.corrected(tested, bounds)(candidates) - requirement.bound
        unit = min(abs(requirement.bound) or np.inf, np.ptp(gaps) or 1)
        return gaps / unit if requirement.is_floor else -gaps / unit

    def _fit(self, quantity: object, values: Floats) -> "_WarpedGP":
        """Fit a GP, with a length scale for each weight chosen by the marginal likelihood."""
        from mogp.gp.relevance import fit_hyperparameters  # imports torch

        unit = float(np.median(np.abs(values)) or np.abs(values).max() or 1)
        warped = np.arcsinh(values / unit)
        mean, deviation = warped.mean(), warped.std()
        if deviation < 1e-9:
            return _WarpedGP(lambda positions: np.full(len(positions), mean), unit)
        standardised, some = (warped - mean) / deviation, slice(_FITTED_EPISODES)
        if quantity not in self._kernels:
            start = Hyperparameters(np.full(self._space.size, 1.5), 1.0, 0.3)
            fitted = fit_hyperparameters(self._positions[some], standardised[some], start)
            self._kernels[quantity] = fitted._replace(noise=max(fitted.noise, _MIN_NOISE))
        gp = regress(self._positions, standardised, self._kernels[quantity], _INDUCING_POINTS)
        return _WarpedGP(lambda positions: mean + deviation * gp.means(positions), unit)


class _WarpedGP(NamedTuple):
    """A GP of asinh(outcome / unit), since outcomes may span orders of magnitude as weights do."""

    warped_means: Predict
    unit: float

    def __call__(self, positions: Floats) -> Floats:
        return self.unit * np.sinh(self.warped_means(positions))

    def corrected(self, tested: Floats, measured: Floats) -> "_WarpedGP":
        """Add a GP of its errors at the positions that have been tested."""
        errors = np.arcsinh(measured / self.unit) - self.warped_means(tested)
        size = tested.shape[1]
        kernel = Hyperparameters(np.full(size, 0.3 * np.sqrt(size)), 1.0, 0.05)
        # Far from any test it falls to the median error, which a few wild weights cannot move.
        usual = np.median(errors)
        gp = regress(tested, errors - usual, kernel, len(tested))
        return self._replace(warped_means=lambda at: self.warped_means(at) + usual + gp.means(at))


def weights_to_test(space: WeightSpace, positions: Floats) -> Floats:
    """The sizes of the weights at these positions, to two digits so that they can be typed."""
    sizes, ends = np.abs(space.weights_at(positions)), np.abs(space.ranges).T
    rounded = [[float(f"{size:.2g}") for size in row] for row in sizes]
    return np.unique(np.reshape(rounded, sizes.shape).clip(*ends), axis=0)
