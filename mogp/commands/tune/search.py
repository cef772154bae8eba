"""The one search behind every way in: ask for trials, and tell it what came of them."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.commands.tune.acquisition import spread_out
from mogp.commands.tune.brief import MOST_TRIALS, Brief, is_tail
from mogp.commands.tune.fit import Fit
from mogp.commands.tune.space import Weights
from mogp.commands.tune.trials import Trial
from mogp.core.errors import InputError

_SEEDS_A_RUN = 1000
_OPENING = 1.0  # decades around the start, for trials that are chosen before any has finished
_SAME = 0.02  # decades between weights that count as equal, however they were rounded


class Search:
    """First `brief.trials` trainings look for the weights, and then `brief.confirm` test them.

    All its state is its list of trials, so the same trials always lead to the same next one.
    """

    def __init__(self, brief: Brief, trials: Sequence[Trial] = (), code: str | None = None) -> None:
        if len(trials) > MOST_TRIALS:
            raise InputError(f"there are {len(trials):,} runs, and the limit is {MOST_TRIALS}")
        self.brief, self.trials, self.code = brief, list(trials), code
        self._fitted: tuple[list[Trial], Fit] | None = None
        self._require_outcomes()

    @property
    def pending(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.pending]

    @property
    def searched(self) -> int:
        return sum(trial.stage == "search" for trial in self.trials)

    @property
    def confirmations(self) -> list[Trial]:
        """The last trials, if they test the answer to today's question. Older ones are data."""
        last = self.trials[-1].question if self.trials else None
        tail = list(takewhile(lambda trial: trial.question == last, reversed(self.trials)))[::-1]
        current = last == self._question(len(self.trials) - len(tail))
        return tail if current and self.searched >= self.brief.trials else []

    @property
    def fit(self) -> Fit | None:
        """The model of all but the confirmations, which it must never see."""
        return self._fit(self.trials[: len(self.trials) - len(self.confirmations)])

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
        """Why a trial that has ended tells the model nothing."""
        if trial.failure is None and (missing := self.brief.missing(trial)):
            return f"it gave no {missing[0]}"
        if trial.outcomes and not trial.episodes and any(map(is_tail, self.brief.asked.require)):
            return "it has no single episodes, which a tail needs"
        return trial.failure

    def recognise_confirmations(self) -> None:
        """A table has no stages, but its last rows may be at the weights that we recommend."""
        places = np.array([self.brief.space.position(trial.weights) for trial in self.trials])
        for first in range(self.brief.trials, len(self.trials)):
            basis, rest = self.trials[:first], self.trials[first:]
            if np.ptp(places[first:], axis=0).max() > _SAME or not (fit := self._fit(basis)):
                continue
            with threadpool_limits(1):
                weights, status, _ = fit.recommendation
            if status != "unmet" and abs(fit.positions([weights]) - places[first]).max() <= _SAME:
                marks = {"stage": "confirm", "question": self._question(first)}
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
        if self.searched < self.brief.trials:
            pending, fit = [trial.weights for trial in self.pending], self.fit
            weights = fit.suggest(pending, number) if fit else self._opening()
            return Trial(number=number, weights=weights, seed=self._seed(number), code=self.code)
        done = self.confirmations
        crashes = sum(self.problem_with(trial) is not None for trial in done if not trial.pending)
        if len(done) >= self.brief.confirm + min(crashes, self.brief.confirm):
            return None
        if not done and (self.pending or not self.fit or self.fit.recommendation.status == "unmet"):
            return None
        assert self.fit is not None
        return Trial(
            number=number,
            stage="confirm",
            weights=done[0].weights if done else self.fit.recommendation.weights,
            seed=self._seed(number),
            code=self.code,
            question=self._question(len(self.trials) - len(done)),
        )

    def _opening(self) -> Weights:
        space, tried = self.brief.space, len(self.trials)
        if not tried:
            return dict(space.start)
        low, high = (end.clip(-_OPENING, _OPENING) for end in space.box)
        return space.weights(
            spread_out(low, high, tried, np.random.default_rng(self.brief.seed))[-1]
        )

    def _seed(self, number: int) -> int:
        """Small enough for any library, and used by no other trial."""
        used = {trial.seed for trial in self.trials}
        seed = (self.brief.seed * _SEEDS_A_RUN + number) % 2**31
        while seed in used:
            seed = (seed + 1) % 2**31
        return seed

    def _question(self, basis: int) -> str:
        brief = self.brief
        asked = (
            [str(each) for each in brief.asked.require],
            brief.asked.confidence,
            brief.asked.rule,
        )
        goal = brief.asked.minimize, brief.asked.maximize, brief.objectives, brief.costs
        text = repr((asked, goal, brief.space.ranges, basis, self.code))
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def _fit(self, trials: Sequence[Trial]) -> Fit | None:
        ended = [trial for trial in trials if not trial.pending]
        usable = [trial for trial in ended if self.problem_with(trial) is None]
        if not usable:
            return None
        if self._fitted is None or self._fitted[0] != ended:
            crashed = [trial for trial in ended if trial.failure is not None]
            with threadpool_limits(1):
                self._fitted = ended, Fit(self.brief, usable, crashed)
        return self._fitted[1]

    def _require_outcomes(self) -> None:
        """An outcome that no training has given is a mistake, and not one training's bad luck."""
        ended = [trial for trial in self.trials if trial.outcomes]
        for trials in (
            [t for t in ended if t.stage == "earlier"],
            [t for t in ended if t.stage != "earlier"],
        ):
            if trials and all(map(self.brief.missing, trials)):
                raise InputError(
                    f"there is no outcome {self.brief.missing(trials[-1])[0]!r}; the outcomes are "
                    f"{', '.join(trials[-1].outcomes):.400}"
                )
