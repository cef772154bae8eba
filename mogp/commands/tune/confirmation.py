"""What the fresh trainings at the chosen weights showed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mogp.commands.tune.effects import relaxations
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.results import Relaxation
from mogp.commands.tune.space import Weights
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Bools, Floats
from mogp.decision import wording

_FAR_WORSE, _MUCH_WORSE = 3.5, 0.25  # standard deviations, and a relative amount


@dataclass(frozen=True)
class ConfirmationResults:
    """The chosen weights, the model that chose them, and the trainings that tested them."""

    model: SearchModel
    weights: Weights
    fresh: Sequence[Trial]
    crashes: Sequence[str]  # why the other fresh trainings gave nothing
    seeded: bool  # whether each had a seed of its own

    @cached_property
    def position(self) -> Floats:
        return self.model.space.position(self.weights)

    @cached_property
    def far_worse(self) -> Bools:
        """Whether each fresh training fell far below the prediction: (used measures, trainings)."""
        surrogate = self.model.surrogate
        mean, deviation = surrogate.response.predict(self.position[None])
        allowed = _FAR_WORSE * np.hypot(deviation, self.model.noise[:, None])
        shortfalls = mean - surrogate.warp(self.model.measure(self.fresh))
        return (shortfalls > allowed.clip(_MUCH_WORSE))[surrogate.used]

    @property
    def collapsed(self) -> list[Trial]:
        """Failed seeds are counted, and not averaged over. If half fail, it is the weights."""
        bad = [trial for at, trial in enumerate(self.fresh) if self.far_worse[:, at].any()]
        return bad if 2 * len(bad) < len(self.fresh) else []

    @property
    def refutes_model(self) -> bool:
        return bool(self.fresh and self.far_worse.any() and not self.collapsed)

    @property
    def repeats_exactly(self) -> bool:
        first, *others = self.fresh
        return bool(others) and all(trial.outcomes == first.outcomes for trial in others)

    @property
    def deterministic(self) -> bool:
        """Whether all seeds gave equal outcomes that, unlike counts, cannot agree by chance."""
        exact = self.seeded and self.repeats_exactly and not self.fresh[0].episodes
        return exact and any(round(value, 2) != value for value in self.fresh[0].outcomes.values())

    @cached_property
    def relaxations(self) -> tuple[Relaxation, ...]:
        """How to make infeasible requirements feasible, unless the model has been refuted."""
        if self.model.has_explored and not self.model.problem().is_met(self.position):
            return () if self.refutes_model else relaxations(self.model)
        return ()

    @property
    def relax_advice(self) -> str | None:
        ways = [f"{r.requirement} to about {wording.short(r.reachable)}" for r in self.relaxations]
        return f"By the model, it would do to relax {', or '.join(ways)}." if ways else None

    @property
    def is_infeasible(self) -> bool:
        """Whether the model found no weights within the bounds, and no training has tested that."""
        return self.model.recommendation.status == "unmet" and not (self.fresh or self.crashes)
