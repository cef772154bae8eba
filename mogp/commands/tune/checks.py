"""The checks behind the verdict of `tune`. Only fresh trainings can make it "supported"."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mogp.commands.tune.acquisition import best_next_trial, halton_points, optimum
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.space import Weights
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Bools, Floats
from mogp.core.text import counted
from mogp.decision import checks, wording
from mogp.decision.case import Case
from mogp.decision.checks import CheckFunction
from mogp.decision.findings import Finding, RemedyKind

_STRONG_EVIDENCE = 3.0  # a log Bayes factor (Kass and Raftery 1995)
_SETTLED = 0.05  # the expected relative gain of one more trial
_FAR_WORSE, _MUCH_WORSE = 3.5, 0.25  # standard deviations, and a relative amount
_PLACES, _HOPE = 2000, 1.0  # how many weights to look at, and how many standard deviations
_AT_EDGE, _BEYOND = 0.05, 0.5  # decades


@dataclass(frozen=True)
class ConfirmationResults:
    """The chosen weights, the model that chose them, and the trainings that tested them."""

    model: SearchModel
    weights: Weights
    fresh: Sequence[Trial]
    crashes: Sequence[str]  # why the other fresh trainings gave nothing
    seeded: bool  # whether each had a seed of its own

    @property
    def checks(self) -> tuple[CheckFunction, ...]:
        if self.model.recommendation.status == "unmet" and not (self.fresh or self.crashes):
            return self.within_reach, self.weights_matter
        return (
            *(self.weights_matter, self.clear, self.inside_range, self.settled),
            *(self.finish, self.seeds_differ, self.as_predicted, self.requirements),
        )

    @cached_property
    def position(self) -> Floats:
        return self.model.space.position(self.weights)

    @cached_property
    def _far_worse(self) -> Bools:
        """Whether each fresh training fell far below the prediction: (used measures, trainings)."""
        surrogate = self.model.surrogate
        mean, deviation = surrogate.response.predict(self.position[None])
        allowed = _FAR_WORSE * np.hypot(deviation, self.model.noise[:, None])
        shortfalls = mean - surrogate.warp(self.model.measure(self.fresh))
        return (shortfalls > allowed.clip(_MUCH_WORSE))[surrogate.used]

    @property
    def collapsed(self) -> list[Trial]:
        """Failed seeds are counted, and not averaged over. If half fail, it is the weights."""
        bad = [trial for at, trial in enumerate(self.fresh) if self._far_worse[:, at].any()]
        return bad if 2 * len(bad) < len(self.fresh) else []

    @property
    def refutes_model(self) -> bool:
        return bool(self.fresh and self._far_worse.any() and not self.collapsed)

    @property
    def repeats_exactly(self) -> bool:
        first, *others = self.fresh
        return bool(others) and all(trial.outcomes == first.outcomes for trial in others)

    @property
    def deterministic(self) -> bool:
        """Whether all seeds gave equal outcomes that, unlike counts, cannot agree by chance."""
        exact = self.seeded and self.repeats_exactly and not self.fresh[0].episodes
        return exact and any(round(value, 2) != value for value in self.fresh[0].outcomes.values())

    def within_reach(self, case: Case) -> Finding:
        model, limits = (
            self.model,
            [str(requirement) for requirement in self.model.criteria.require],
        )
        detail = f"No training out of {len(model.trials)} met {wording.listing(limits)}"
        positions = halton_points(*model.space.box, _PLACES, model.random())
        mean, deviation = model.surrogate.response.predict(positions)
        hopeful = model.surrogate.slack(mean) + _HOPE * deviation[model.surrogate.rows]
        if hopeful.min(axis=0).max() > 0 or not model.has_explored:
            detail += ", but weights that were not tried still might."
            return Finding("within reach", False, detail, RemedyKind.TRAINING, fatal=True)
        detail += (
            f", and {'they look impossible together' if limits[1:] else 'it looks out of reach'}."
        )
        return Finding("within reach", False, detail, fatal=True)

    def weights_matter(self, case: Case) -> Finding:
        surrogate, trainings = self.model.surrogate, counted(len(self.model.trials), "training")
        used = np.array(surrogate.used)
        varies = np.ptp(surrogate.values[used], axis=1) > 0
        moved = used[varies & (surrogate.response.log_bayes_factors()[used] > _STRONG_EVIDENCE)]
        if len(moved):
            names = wording.listing(
                list(dict.fromkeys(self.model.target.outcomes[row] for row in moved))
            )
            return Finding("weights matter", True, f"Over {trainings}, the weights move {names}.")
        detail = f"Over {trainings}, no effect of the weights shows above the noise between seeds."
        if not self.model.has_explored:
            return Finding("weights matter", False, detail, RemedyKind.TRAINING)
        advice = "See that your trainer uses them, and start from weights at which it learns."
        return Finding("weights matter", False, detail, None, advice)

    def clear(self, case: Case) -> Finding | None:
        if self.model.target.goal.any():
            return None
        finding = checks.clear(case)
        advice = "Say what you need with --require and --maximize."
        if self.model.guessed:
            advice += " Name any outcome of which less is better in --costs."
        return finding._replace(remedy=None, advice=advice)

    def inside_range(self, case: Case) -> Finding | None:
        """Fail if a weight is at the end of its range, and the goal is still rising there."""
        model, (low, high) = self.model, self.model.space.box
        if not model.target.goal.any():
            return None
        inward = (self.position < low + _AT_EDGE) * 1.0 - (self.position > high - _AT_EDGE)
        for axis in np.flatnonzero(inward):
            inside = self.position + _BEYOND * inward * (np.arange(len(low)) == axis)
            change, deviation = model.surrogate.response.change(self.position, inside[None])
            if (model.target.goal @ (change + deviation))[0] < -_SETTLED:
                term = model.space.terms[axis + 1]
                detail = f"The weight of {term} is at the end of its range, and going on may pay."
                advice = f"If that is allowed, widen it with --range {term}=LOW:HIGH."
                return Finding("inside the range", False, detail, None, advice)
        return Finding("inside the range", True, "No weight is held back by the end of its range.")

    def settled(self, case: Case) -> Finding:
        model = self.model
        if model.target.goal.any():
            problem = model.problem_with_margins
            doubt = best_next_trial(problem, model.random(), self.position)[1]
            if not problem.is_met(optimum(problem, model.random())):
                detail = "The model knows of no weights that meet every requirement."
                return Finding("settled", False, detail, RemedyKind.TRAINING)
            if (cost := model.cost_of_uncertainty(self.position)) > 2 * _SETTLED:
                detail = (
                    "The model is too unsure to go near weights that it expects to do "
                    f"{np.expm1(cost):.0%} better."
                )
                return Finding("settled", False, detail, RemedyKind.TRAINING)
            detail = f"The model expects one more trial to gain {_about(doubt)}."
            return Finding("settled", doubt < _SETTLED, detail, RemedyKind.TRAINING)
        front = model.positions(model.front)
        spans = np.ptp(model.surrogate.values, axis=1)[:, None] + 1e-300
        low, high = model.surrogate.band(front, 1)
        doubt = float(np.median((high - low) / 2 / spans, axis=1).max())
        detail = f"The model knows the front to {_about(doubt)} of each outcome's range."
        return Finding("settled", doubt < 2 * _SETTLED, detail, RemedyKind.TRAINING)

    def finish(self, case: Case) -> Finding | None:
        if not self.crashes:
            return None
        tried = counted(len(self.crashes) + len(self.fresh), "fresh training")
        detail = f"{len(self.crashes)} of {tried} at these weights failed: {self.crashes[0]}."
        advice = "Find out why trainings fail at these weights before you rely on them."
        return Finding("trainings finish", False, detail, None, advice, fatal=not self.fresh)

    def seeds_differ(self, case: Case) -> Finding | None:
        if self.seeded or not self.fresh or not self.repeats_exactly:
            return None
        detail = "The fresh trainings gave the very same outcomes, so they count as one."
        advice = (
            "Give each training its own seed: {seed} in a command, or a seed column in a table."
        )
        return Finding("seeds differ", False, detail, None, advice)

    def as_predicted(self, case: Case) -> Finding:
        name, surrogate = "holds afresh", self.model.surrogate
        if not self.fresh:
            detail = "No fresh training has tested these weights, so all this is the model's guess."
            return Finding(name, None, detail, RemedyKind.TESTS)
        tests, worse = counted(len(self.fresh), "fresh training"), self._far_worse
        if not worse.any():
            return Finding(name, True, f"Of {tests}, none did much worse than the model expected.")
        outcome = self.model.target.outcomes[surrogate.used[worse.sum(axis=1).argmax()]]
        count = worse.any(axis=0).sum()
        detail = f"{count} of {tests} did much worse on {outcome} than the model expected."
        return Finding(
            name, False, detail, RemedyKind.SEEDS if self.collapsed else RemedyKind.TRAINING
        )

    def requirements(self, case: Case) -> Finding | None:
        finding = checks.requirements(case) if self.fresh else None
        if finding and finding.passed and self.collapsed:
            return finding._replace(
                detail=f"{finding.detail[:-1]}, by the seeds that did not fail."
            )
        return (
            finding._replace(remedy=RemedyKind.TRAINING) if finding and finding.fatal else finding
        )


def _about(share: float) -> str:
    return "less than 1%" if share < 0.01 else f"about {share:.0%}"
