"""Bayesian optimisation of reward weights as ask and tell, behind both `tune` and `Tuner`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.commands.tune.acquisition import halton_points
from mogp.commands.tune.config import MOST_TRIALS, SearchConfig, is_tail
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.space import Weights
from mogp.commands.tune.trials import Trial
from mogp.core.digests import short_digest
from mogp.core.errors import InputError

_SEEDS_A_RUN = 1000
_INITIAL_SPREAD = 1.0  # decades, for the trials that are chosen before any has finished
_SAME = 0.02  # decades between weights that count as equal, however they were rounded


class Search:
    """First `config.trials` trainings look for the weights, and then `config.confirm` test them.

    All its state is its list of trials, so the same trials always lead to the same next one. Those
    numbered up to `last_stored` are from an earlier run, since when the trainer may have changed.
    """

    def __init__(
        self,
        config: SearchConfig,
        trials: Sequence[Trial] = (),
        code: str | None = None,
        last_stored: int = 0,
    ) -> None:
        if len(trials) > MOST_TRIALS:
            raise InputError(f"there are {len(trials):,} runs, and the limit is {MOST_TRIALS}")
        self.config, self.trials, self.code = config, list(trials), code
        self.last_stored = last_stored
        self._fitted: tuple[list[Trial], SearchModel] | None = None
        self._require_outcomes()

    @property
    def pending(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.pending]

    @property
    def searched(self) -> int:
        return sum(trial.stage == "search" for trial in self.trials)

    @property
    def usable(self) -> list[Trial]:
        """The trials that have given every named outcome."""
        return [trial for trial in self.trials if trial.outcomes and not self.problem_with(trial)]

    @property
    def confirmations(self) -> list[Trial]:
        """The trials that test the weights to which the present options lead."""
        basis = self._basis()
        key = self._confirmation_key(basis)
        return [trial for trial in self.trials[basis:] if trial.question == key]

    @property
    def model(self) -> SearchModel | None:
        """The model of the trials before the confirmations, which must stay independent of it."""
        return self._model_of(self.trials[: self._basis()])

    def ask(self, count: int = 1) -> list[Trial]:
        """Up to `count` new trials. None if the search is over, or must wait for those pending."""
        asked: list[Trial] = []
        with threadpool_limits(1):
            while len(asked) < count and (trial := self._next()):
                asked.append(trial)
                self.trials.append(trial)
        return asked

    def tell(self, trial: Trial) -> None:
        """Replace the pending trial of this number."""
        at = next(
            at
            for at, known in enumerate(self.trials)
            if known.pending and known.number == trial.number and known.stage == trial.stage
        )
        self.trials[at] = trial
        self._require_outcomes()

    def add(self, weights: Weights) -> Trial:
        """A pending trial at weights of the user's own choice."""
        self.trials.append(Trial(number=self._number(), weights=weights))
        return self.trials[-1]

    def repeat(self, weights: Weights) -> Trial:
        """A pending trial, outside the budget, that checks the trainer at weights that worked."""
        self.trials.append(self._new(weights, stage="repeat"))
        return self.trials[-1]

    def problem_with(self, trial: Trial) -> str | None:
        """Why the model cannot use a trial that has ended, or None if it can."""
        if trial.failure is None and (missing := self.config.missing(trial)):
            return f"it gave no {missing[0]}"
        if trial.outcomes and not trial.episodes and any(map(is_tail, self.config.asked.require)):
            return "it has no single episodes, which a tail needs"
        return trial.failure

    def recognise_confirmations(self) -> None:
        """Mark the last rows of a table as confirmations, if they have the recommended weights."""
        places = np.array([self.config.space.position(trial.weights) for trial in self.trials])
        for first in range(self.config.trials, len(self.trials)):
            basis, rest = self.trials[:first], self.trials[first:]
            if np.ptp(places[first:], axis=0).max() > _SAME or not (model := self._model_of(basis)):
                continue
            with threadpool_limits(1):
                weights, status, _ = model.recommendation
            if status != "unmet" and abs(model.positions([weights]) - places[first]).max() <= _SAME:
                marks = {"stage": "confirm", "question": self._confirmation_key(first)}
                self.trials = basis + [trial.model_copy(update=marks) for trial in rest]
                return

    def _number(self) -> int:
        return 1 + max(
            (trial.number for trial in self.trials if trial.stage != "earlier"), default=0
        )

    def _basis(self) -> int:
        """How many trials come before the present confirmations."""
        if self.searched >= self.config.trials:
            last = max(at for at, trial in enumerate(self.trials) if trial.stage == "search")
            for at, trial in enumerate(self.trials[last:], last):
                if trial.question and trial.question == self._confirmation_key(at):
                    return at
        return len(self.trials)

    def _next(self) -> Trial | None:
        if len(self.trials) >= MOST_TRIALS:
            return None
        if self.searched >= self.config.trials:
            return self._next_confirmation()
        pending, model = [trial.weights for trial in self.pending], self.model
        return self._new(
            model.suggest(pending, self._number()) if model else self._initial_weights()
        )

    def _next_confirmation(self) -> Trial | None:
        started, model, wanted = self.confirmations, self.model, self.config.confirm
        # A finished confirmation from an earlier run says nothing of today's trainer.
        stored = [trial for trial in started if trial.number <= self.last_stored]
        is_repeat = sum(self.problem_with(trial) is None for trial in stored) >= wanted
        counted = started[len(stored) :] if is_repeat else started
        crashes = sum(bool(self.problem_with(trial)) for trial in counted if not trial.pending)
        if model is None or len(counted) >= wanted + min(crashes, wanted):
            return None
        if not started and (self.pending or model.recommendation.status == "unmet"):
            return None
        weights = started[0].weights if started else model.recommendation.weights
        return self._new(weights, stage="confirm", question=self._confirmation_key(self._basis()))

    def _new(self, weights: Weights, **fields: Any) -> Trial:
        number = self._number()
        return Trial(
            number=number, weights=weights, seed=self._seed(number), code=self.code, **fields
        )

    def _initial_weights(self) -> Weights:
        space, tried = self.config.space, len(self.trials)
        if not tried:
            return dict(space.start)
        low, high = (end.clip(-_INITIAL_SPREAD, _INITIAL_SPREAD) for end in space.box)
        return space.weights(
            halton_points(low, high, tried, np.random.default_rng(self.config.seed))[-1]
        )

    def _seed(self, number: int) -> int:
        """A seed that is small enough for any library, and that no other trial has."""
        used = {trial.seed for trial in self.trials}
        seed = (self.config.seed * _SEEDS_A_RUN + number) % 2**31
        while seed in used:
            seed = (seed + 1) % 2**31
        return seed

    def _confirmation_key(self, basis: int) -> str:
        """A digest of all that decides the recommendation from the first `basis` trials."""
        config = self.config
        asked = (
            [str(each) for each in config.asked.require],
            config.asked.confidence,
            config.asked.rule,
        )
        goal: tuple = config.asked.minimize, config.asked.maximize, config.objectives, config.costs
        goal += (config.gains,) if config.gains else ()
        text = repr((asked, goal, config.space.ranges, basis, self.code))
        return short_digest(text)

    def _model_of(self, trials: Sequence[Trial]) -> SearchModel | None:
        ended = [trial for trial in trials if not trial.pending]
        usable = [trial for trial in ended if self.problem_with(trial) is None]
        if not usable:
            return None
        if self._fitted is None or self._fitted[0] != ended:
            crashed = [trial for trial in ended if trial.failure is not None]
            with threadpool_limits(1):
                self._fitted = ended, SearchModel(self.config, usable, crashed)
        return self._fitted[1]

    def _require_outcomes(self) -> None:
        """Refuse a named outcome that no training has given, since its name must be a mistake."""
        ended = [trial for trial in self.trials if trial.outcomes]
        for trials in (
            [t for t in ended if t.stage == "earlier"],
            [t for t in ended if t.stage != "earlier"],
        ):
            if trials and all(map(self.config.missing, trials)):
                raise InputError(
                    f"there is no outcome {self.config.missing(trials[-1])[0]!r}; the outcomes are "
                    f"{', '.join(trials[-1].outcomes):.400}"
                )
