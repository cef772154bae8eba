"""Bayesian optimisation of reward weights as ask and tell, behind both `tune` and `Tuner`."""

from collections.abc import Sequence
from itertools import takewhile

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
_INITIAL_SPREAD = (
    1.0  # decades around the start, for trials that are chosen before any has finished
)
_SAME = 0.02  # decades between weights that count as equal, however they were rounded


class Search:
    """First `config.trials` trainings look for the weights, and then `config.confirm` test them.

    All its state is its list of trials, so the same trials always lead to the same next one.
    """

    def __init__(
        self, config: SearchConfig, trials: Sequence[Trial] = (), code: str | None = None
    ) -> None:
        if len(trials) > MOST_TRIALS:
            raise InputError(f"there are {len(trials):,} runs, and the limit is {MOST_TRIALS}")
        self.config, self.trials, self.code = config, list(trials), code
        self._fitted: tuple[list[Trial], SearchModel] | None = None
        self._require_outcomes()

    @property
    def pending(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.pending]

    @property
    def searched(self) -> int:
        return sum(trial.stage == "search" for trial in self.trials)

    @property
    def confirmations(self) -> list[Trial]:
        """The last trials, if they test the weights that the present options lead to."""
        last = self.trials[-1].question if self.trials else None
        tail = list(takewhile(lambda trial: trial.question == last, reversed(self.trials)))[::-1]
        current = last == self._confirmation_key(len(self.trials) - len(tail))
        return tail if current and self.searched >= self.config.trials else []

    @property
    def model(self) -> SearchModel | None:
        """The model of all trials but the confirmations, which must stay independent of it."""
        return self._model_of(self.trials[: len(self.trials) - len(self.confirmations)])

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

    def _next(self) -> Trial | None:
        number = self._number()
        if len(self.trials) >= MOST_TRIALS:
            return None
        if self.searched < self.config.trials:
            pending, model = [trial.weights for trial in self.pending], self.model
            weights = model.suggest(pending, number) if model else self._initial_weights()
            return Trial(number=number, weights=weights, seed=self._seed(number), code=self.code)
        done = self.confirmations
        crashes = sum(self.problem_with(trial) is not None for trial in done if not trial.pending)
        if len(done) >= self.config.confirm + min(crashes, self.config.confirm):
            return None
        if not done and (
            self.pending or not self.model or self.model.recommendation.status == "unmet"
        ):
            return None
        assert self.model is not None
        return Trial(
            number=number,
            stage="confirm",
            weights=done[0].weights if done else self.model.recommendation.weights,
            seed=self._seed(number),
            code=self.code,
            question=self._confirmation_key(len(self.trials) - len(done)),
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
        goal = config.asked.minimize, config.asked.maximize, config.objectives, config.costs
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
