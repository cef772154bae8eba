"""What the fresh trainings at the chosen weights showed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mogp.commands.tune.effects import find_relaxations
from mogp.commands.tune.estimates import FreshEstimates
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.results import Relaxation
from mogp.commands.tune.space import Weights
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Bools, Floats
from mogp.decision import wording
from mogp.decision.results import Requirement

_FAR, _MUCH = 3.5, 0.25  # standard deviations, and a relative amount


@dataclass(frozen=True)
class ConfirmationResults:
    """The chosen weights, the model that chose them, and the trainings that tested them."""

    model: SearchModel
    weights: Weights
    fresh: Sequence[Trial]
    crashes: Sequence[str]  # why the other fresh trainings gave nothing
    seeded: bool  # whether each had a seed of its own
    last_stored: int  # the number of the last trial from an earlier run

    @cached_property
    def position(self) -> Floats:
        return self.model.space.position(self.weights)

    @cached_property
    def _errors(self) -> Floats:
        """Standardised prediction errors, scaled so that 1 is far: (used measures, trainings)."""
        surrogate = self.model.surrogate
        mean, deviation = surrogate.response.predict(self.position[None])
        allowed = (_FAR * np.hypot(deviation, self.model.noise[:, None])).clip(_MUCH)
        return ((surrogate.warp(self.model.measure(self.fresh)) - mean) / allowed)[surrogate.used]

    @property
    def far_worse(self) -> Bools:
        return self._errors < -1

    @property
    def far_better(self) -> str | None:
        """An outcome on which most fresh trainings did far better than predicted, if any."""
        rows = self.model.surrogate.used[np.median(self._errors, axis=1) > 1]
        return self.model.target.outcomes[rows[0]] if len(rows) else None

    @cached_property
    def estimates(self) -> FreshEstimates | None:
        return (
            FreshEstimates(self.model, self.weights, self.fresh, self.seeded)
            if self.fresh
            else None
        )

    @property
    def of_this_run(self) -> list[Trial]:
        return [trial for trial in self.fresh if trial.number > self.last_stored]

    @property
    def missed_today(self) -> list[Requirement]:
        """The requirements that the means of this run's own confirmations miss."""
        new = self.of_this_run
        return FreshEstimates(self.model, self.weights, new).missed if new else []

    @property
    def refutes_model(self) -> bool:
        """Whether at least half did far worse than predicted, which is more than a failed seed."""
        return bool(self.fresh and self.far_worse.any(axis=0).mean() >= 0.5)

    @cached_property
    def relaxations(self) -> tuple[Relaxation, ...]:
        """How to make infeasible requirements feasible, unless the model has been refuted."""
        if self.model.has_explored and not self.model.problem().is_met(self.position):
            return () if self.refutes_model else find_relaxations(self.model)
        return ()

    @property
    def relax_advice(self) -> str | None:
        ways = [f"{r.requirement} to about {wording.short(r.reachable)}" for r in self.relaxations]
        return f"By the model, it would do to relax {', or '.join(ways)}." if ways else None

    @property
    def is_infeasible(self) -> bool:
        """Whether the model found no weights within the bounds, and no training has tested that."""
        return self.model.recommendation.status == "unmet" and not (self.fresh or self.crashes)
