"""Bayesian optimisation of reward weights as ask and tell, behind both `tune` and `Tuner`."""

from collections.abc import Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from mogp.commands.tune.config import MOST_TRIALS, SearchConfig
from mogp.commands.tune.model import SearchModel
from mogp.commands.tune.next_trial import initial_weights, suggest_weights
from mogp.commands.tune.schedule import Confirmations
from mogp.commands.tune.selection import fall_back, first_to_confirm
from mogp.commands.tune.space import Weights
from mogp.commands.tune.trials import Trial
from mogp.core.digests import short_digest
from mogp.core.errors import InputError

_SEEDS_A_RUN = 1000
_LEAST_SEARCH = 9  # trials, before which the noise is too uncertain to end the search early


class Search:
    """First `trials` trainings look for the weights, and then `confirm` trainings test them.

    Where seeds differ much, up to a quarter of the first kind become the second. All the state is
    the list of trials, so the same trials always lead to the same next one.

    Args:
        code: A digest of the trainer's source.
        last_stored: The number of the last trial from an earlier run, since when the trainer may
            have changed.
    """

    def __init__(
        self,
        config: SearchConfig,
        trials: Sequence[Trial] = (),
        code: str | None = None,
        last_stored: int = 0,
    ) -> None:
        if sum(trial.stage != "repeat" for trial in trials) > MOST_TRIALS:
            raise InputError(f"there are {len(trials):,} runs, and the limit is {MOST_TRIALS}")
        self.config = config
        self.trials = list(trials)
        self.code = code
        self.last_stored = last_stored
        self._budget = budget = config.options.trials
        most_spare = min(config.options.confirm, budget // 4, max(0, budget - _LEAST_SEARCH))
        self._least_searched = budget - most_spare
        self._cached_model: tuple[object, SearchModel] | None = None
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
        return [t for t in self.trials if t.outcomes and not self.config.failure_of(t)]

    @property
    def model(self) -> SearchModel | None:
        """The model of the trials before the confirmations, which must stay independent of it."""
        return self._fit_model(self._first_confirmation())

    @property
    def is_confirming(self) -> bool:
        return self._is_over_after(self._first_confirmation())

    @property
    def confirmations(self) -> Confirmations:
        first = self._first_confirmation()
        key = self._confirmation_key(first)
        started = [trial for trial in self.trials[first:] if trial.question == key]
        spare = max(0, self._budget - self.searched) if self._is_over_after(first) else 0
        return Confirmations(self.config, started, spare, self.last_stored)

    @property
    def fresh(self) -> list[Trial]:
        """The finished trainings that test the answer."""
        return self.confirmations.finished_among(self.trials)

    @property
    def remaining(self) -> int:
        """The number of trainings that are still to end, if none fails."""
        to_search = 0 if self.is_confirming else self._budget - self.searched
        return to_search + self.confirmations.still_due + len(self.pending)

    def ask(self, count: int = 1) -> list[Trial]:
        """Start up to `count` trials: none if the search is over, or must wait for pending ones."""
        asked: list[Trial] = []
        with threadpool_limits(1):
            while len(asked) < count and len(self.trials) < MOST_TRIALS:
                trial = self._next_confirmation() if self.is_confirming else self._next_search()
                if trial is None:
                    break
                asked.append(trial)
                self.trials.append(trial)
        return asked

    def tell(self, trial: Trial) -> None:
        """Replace the pending trial of this number."""
        index = next(
            index
            for index, known in enumerate(self.trials)
            if known.pending and known.number == trial.number and known.stage == trial.stage
        )
        self.trials[index] = trial
        self._require_outcomes()

    def add(self, weights: Weights) -> Trial:
        """Start a trial at weights of the user's own choice."""
        self.trials.append(Trial(number=self._last_number() + 1, weights=weights))
        return self.trials[-1]

    def repeat(self, weights: Weights) -> Trial:
        """Start a trial, outside the budget, that checks the trainer at weights that worked."""
        self.trials.append(self._make_trial(weights, stage="repeat"))
        return self.trials[-1]

    def forget(self, trials: Sequence[Trial]) -> None:
        """Drop trials that say nothing of their weights, so that others take their place."""
        self.trials = [trial for trial in self.trials if trial not in trials]
        self.last_stored = min(self.last_stored, self._last_number())

    def recognise_confirmations(self) -> None:
        """Mark the last rows of a table as confirmations, if they have the recommended weights."""
        are_same = self.config.space.are_same
        for first in range(self._least_searched, len(self.trials)):
            rows = self.trials[first:]
            if not all(are_same(row.weights, rows[0].weights) for row in rows):
                continue
            if self._is_over_after(first) and (model := self._fit_model(first)):
                with threadpool_limits(1):
                    weights = first_to_confirm(model)
                if weights is not None and are_same(weights, rows[0].weights):
                    marks = {"stage": "confirm", "question": self._confirmation_key(first)}
                    self.trials[first:] = [row.model_copy(update=marks) for row in rows]
                    return

    def _next_search(self) -> Trial:
        if (model := self.model) is None:
            return self._make_trial(initial_weights(self.config, len(self.trials)))
        pending = [trial.weights for trial in self.pending]
        return self._make_trial(suggest_weights(model, pending, self._last_number() + 1))

    def _next_confirmation(self) -> Trial | None:
        model, confirmations = self.model, self.confirmations
        if model is None or not self.config.options.confirm:
            return None
        weights = confirmations.weights
        if weights is None or not confirmations.still_due:
            if self.pending:
                return None
            weights = fall_back(model, weights, self.fresh) if weights else first_to_confirm(model)
        if weights is None:
            return None
        key = self._confirmation_key(self._first_confirmation())
        return self._make_trial(weights, stage="confirm", question=key)

    def _is_over_after(self, count: int) -> bool:
        """Whether the first `count` trials are all that the search needs, before it confirms."""
        searched = sum(trial.stage == "search" for trial in self.trials[:count])
        if not self._least_searched <= searched < self._budget:
            return searched >= self._budget
        with threadpool_limits(1):
            return (model := self._fit_model(count)) is not None and model.is_ready_to_confirm

    def _first_confirmation(self) -> int:
        """The index of the first confirmation for the present options, or else the next index."""
        for index in reversed(range(len(self.trials))):
            trial = self.trials[index]
            if trial.stage == "search":
                break
            if trial.question == self._confirmation_key(index) and self._is_over_after(index):
                return index
        return len(self.trials)

    def _confirmation_key(self, count: int) -> str:
        """A digest of all that decides the recommendation from the first `count` trials."""
        config, asked = self.config, self.config.asked
        limits = [str(each) for each in asked.require], asked.confidence, asked.rule
        goal: tuple = asked.minimize, asked.maximize, config.objectives, config.costs
        goal += (config.gains,) if config.gains else ()
        return short_digest(repr((limits, goal, config.space.ranges, count, self.code)))

    def _fit_model(self, count: int) -> SearchModel | None:
        """Fit the model to the first `count` trials, or reuse it if it was fitted last."""
        ended = [trial for trial in self.trials[:count] if not trial.pending]
        usable = [trial for trial in ended if self.config.failure_of(trial) is None]
        if not usable:
            return None
        names = self.config.outcomes_of(self.usable)
        if self._cached_model is None or self._cached_model[0] != (ended, names):
            crashed = [trial for trial in ended if trial.failure is not None]
            with threadpool_limits(1):
                self._cached_model = (
                    (ended, names),
                    SearchModel(self.config, names, usable, crashed),
                )
        return self._cached_model[1]

    def _make_trial(self, weights: Weights, **fields: Any) -> Trial:
        """Give weights the next number, and a seed that is small and that no other trial has."""
        number = self._last_number() + 1
        used = {trial.seed for trial in self.trials}
        seed = (self.config.options.seed * _SEEDS_A_RUN + number) % 2**31
        while seed in used:
            seed = (seed + 1) % 2**31
        return Trial(number=number, weights=weights, seed=seed, code=self.code, **fields)

    def _last_number(self) -> int:
        """A table's rows are numbered apart from the search's own trials."""
        return max((t.number for t in self.trials if t.stage != "earlier"), default=0)

    def _require_outcomes(self) -> None:
        from_table = [trial for trial in self.trials if trial.stage == "earlier"]
        self.config.require_outcomes(from_table, with_episodes=False)
        own = [trial for trial in self.trials if trial.stage != "earlier"]
        self.config.require_outcomes(own, with_episodes=True)
