"""The rule through which a search gives its recommendation to the shared decision."""

import numpy as np

from mogp.commands.tune.confirmation import ConfirmationResults
from mogp.core.arrays import Floats, Ints
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.evidence import Evidence
from mogp.decision.rules import make_rule
from mogp.decision.rules.base import Explanation, Pick, Retest, Rule

_MOST_SPANS = 4


class SurrogateRule(Rule):
    """Picks the weights that were optimised on the surrogate, which are the first row.

    The other rows are the trials' weights or, with no goal, the front from which a rule picked.
    """

    def __init__(self, results: ConfirmationResults) -> None:
        model, chosen = results.model, results.weights
        others = (
            [trial.weights for trial in model.trials] if model.target.goal.any() else model.front
        )
        self._results, self._model = results, model
        self._rows = [chosen, *(weights for weights in others if weights != chosen)]
        super().__init__(Evidence(model.predictions(self._rows)), model.criteria)

    def pick_from(self, means: Floats) -> Pick:
        return self.choose(means, self.curve)

    def choose(self, means: Floats, rows: Ints) -> Pick:
        _, status, edge = self._model.recommendation
        if status == "unmet":  # but once weights have been tested, the tests decide
            return Pick(None, status) if self._results.is_infeasible else Pick(0, "chosen")
        return Pick(0, status, None if edge is None else self._rows.index(edge))

    def explain(self, pick: Pick) -> Explanation:
        if pick.row is None:
            where = f"{self.sweep.format_weights(0)} ({self.outcomes(0)})"
            closest = f"The model comes closest at {where}."
            return Explanation(closest, closest=closest)
        return self.describe(pick)

    def describe(self, pick: Pick) -> Explanation:
        trainings = format_count(len(self._model.trials), "training")
        target = self._model.target
        limits = [str(requirement) for requirement in self.criteria.require]
        within = f" with {wording.listing(limits)}" if limits else ""
        if target.goal.any():
            goals = [
                f"{'highest' if target.signs[row] > 0 else 'lowest'} {target.outcomes[row]}"
                for row in np.flatnonzero(target.goal)
            ]
            found = f"these weights should give the {wording.listing(goals)}"
            doubt = None
        else:
            verb = "is" if pick.status == "chosen" else "only stands in for"
            found = f"this {verb} the {self.criteria.rule} of the front"
            doubt = make_rule(self.evidence, self.criteria).explain(pick).doubt
        message = f"By a model of {trainings}, {found}{within}. It expects {self.outcomes(0)}."
        return Explanation(f"{message} {self._searched()}", doubt)

    def retest(self, pick: Pick) -> Retest | None:
        if (fresh := self._results.estimates) is None:
            return None
        faults = [f"it misses {requirement}" for requirement in fresh.missed]
        if self._results.far_worse.any():
            faults.append("some did much worse than the model expected")
        passed = "it meets every requirement" if self.criteria.require else "it is as predicted"
        episodes = self._model.episode_scores(self._model.surrogate.used[0], fresh.trials)
        return Retest(
            point=fresh.point(),
            tests=sum(map(len, episodes)) or len(fresh.trials),
            tested=format_count(len(fresh.trials), "fresh training"),
            holds=not faults,
            reason=" and ".join(faults) or passed,
        )

    def _searched(self) -> str:
        """The span of the trials, beyond which the search claims nothing."""
        space, tried = self._model.space, self._model.surrogate.positions
        least, most = (space.weights(end) for end in (tried.min(axis=0), tried.max(axis=0)))
        moved = [term for term in space.ranges if least[term] != most[term]]
        spans = [f"{term} from {least[term]:g} to {most[term]:g}" for term in moved]
        if not 0 < len(spans) <= _MOST_SPANS:
            return "Weights far from the trials were not searched, and may do better."
        return f"The trials had {wording.listing(spans)}; weights far from them may do better."
