"""The constraints rule: optimise one objective, subject to requirements on the others."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.task import Objectives
from mogp.decision import wording
from mogp.decision.evidence import Sweep
from mogp.decision.results import Criteria
from mogp.decision.rules.base import MIN_EFFECT, TIE, Explanation, Pick, Rule, spans, unit_range

_FAR = 5  # an extreme episode is this many deviations, and bounds, from the mean


class Constraints(Rule):
    """Without `minimize` or `maximize`, the goal is the objectives that have no requirement."""

    @classmethod
    def objection(cls, objectives: Objectives, criteria: Criteria) -> str | None:
        if criteria.require or criteria.minimize is not None or criteria.maximize is not None:
            return None
        return "the constraints rule needs --require, --minimize or --maximize"

    @cached_property
    def goal(self) -> Floats:
        """For each objective, 1 to raise it, -1 to lower it, or 0."""
        names, criteria = np.array(self.objectives.names), self.criteria
        goal = (names == criteria.maximize) * 1.0 - (names == criteria.minimize)
        if goal.any():
            return goal
        free = ~np.isin(names, [requirement.objective for requirement in criteria.require])
        return self.signs * free if free.any() else self.signs

    def merits(self, values: Floats) -> Floats:
        """The goal, as a share of its range over the curve. Objectives are the last axis."""
        scale = self.goal / spans(self.sweep.means) / np.abs(self.goal).sum()
        return values[..., : len(self.objectives)] @ scale

    def ignores_goal(self, rows: Ints | int) -> Bools:
        """Whether the policy was not even asked for the goal, and so meets it only by luck."""
        weights = self.sweep.grid[rows]
        if weights.shape[-1] != len(self.goal) or self.sweep.terms not in (
            (),
            self.objectives.names,
        ):
            return np.zeros(np.shape(rows), bool)  # the weights are not those of the outcomes
        return (weights[..., self.goal != 0] == 0).all(axis=-1)

    def choose(self, means: Floats, rows: Ints) -> Pick:
        means = means[:, : len(self.objectives)]
        merits = unit_range(means[rows] * self.goal).sum(axis=1)
        rows = rows[merits >= merits.max() - TIE]
        if not (ignored := self.ignores_goal(rows)).all():
            rows = rows[~ignored]
        otherwise = unit_range(means[rows] * self.signs).sum(axis=1)
        return Pick(self.most_central(rows, otherwise), "chosen")

    def shortfalls(self, means: Floats, pick: Pick) -> Floats:
        merits = self.merits(means)
        return (merits[pick.row] - merits) / MIN_EFFECT

    def recheck(self, pick: Pick, fresh: Sweep, row: int) -> tuple[bool, str]:
        if self.criteria.require:  # they are rechecked under every rule
            return True, "it meets every requirement"
        return super().recheck(pick, fresh, row)

    def describe(self, pick: Pick) -> Explanation:
        assert pick.row is not None
        lowest, highest = self.criteria.minimize, self.criteria.maximize
        goal = "does best on the rest"
        if lowest is not None:
            goal = f"has the lowest {lowest}"
        elif highest is not None:  # "the highest cost" would mislead where a cost is negative
            negative = self.sweep.means[pick.row, self.objectives.names.index(highest)] < 0
            goal = f"does best on {highest}" if negative else f"has the highest {highest}"
        among = f"the weights with {self.limits}" if self.limits else "all weights tried"
        weights = self.sweep.format_weights(pick.row)
        message = f"Of {among}, {weights} {goal} ({self.outcomes(pick.row)})."
        if lowest is not None and self.signs[self.objectives.names.index(lowest)] > 0:
            doubt = f"The policy counts {lowest} as a reward, so its lowest value is its worst."
            return Explanation(
                message, doubt, f"{doubt} For the smallest penalty, give --maximize."
            )
        return Explanation(" ".join([message, *self._hidden_tails(pick.row)]))

    def _hidden_tails(self, row: int) -> Iterator[str]:
        """Warn of rare episodes that are far worse than the mean which a requirement bounds."""
        bounded = {each.objective for each in self.criteria.require if each.event or each.worst}
        for requirement in self.criteria.require if self.sweep.design.observed else ():
            if (name := requirement.objective) in bounded or name in self.sweep.conventions.shares:
                continue
            values = self.sweep.values[:, row, :, self.objectives.names.index(name)]
            worst = values.min() if requirement.is_floor else values.max()
            if abs(worst - values.mean()) > _FAR * max(values.std(), abs(requirement.bound), TIE):
                event = f"{name}{'<' if requirement.is_floor else '>'}{wording.short(worst / 2)}"
                yield (
                    f"That bounds only the mean: the worst {self.sweep.conventions.episode} has "
                    f'{name} {wording.short(worst)}. To bound those too, require "share('
                    f'{event.replace(",", "")})<=1%".'
                )
