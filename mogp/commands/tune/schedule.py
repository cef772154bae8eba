"""Keeps count of a search's confirmations: the fresh trainings that test its answer."""

from collections.abc import Sequence

from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.trials import Trial


class Confirmations:
    """The confirmations that have been started, and how many more are due.

    Args:
        started: Those for the present options. If the first weights lost to an earlier answer,
            they include both sets of weights.
        spare: The trials of the search's budget that go to confirming instead.
        last_stored: The number of the last trial from an earlier run.
    """

    def __init__(
        self, config: SearchConfig, started: Sequence[Trial], spare: int, last_stored: int
    ) -> None:
        self._config, self.spare = config, spare
        self.of_answer = [
            t for t in started if config.space.are_same(t.weights, started[-1].weights)
        ]
        self.weights = self.of_answer[0].weights if started else None
        self.counted = self.of_answer  # those that count towards `wanted`
        self.wanted = config.options.confirm + spare
        stored = [trial for trial in self.of_answer if trial.number <= last_stored]
        if sum(config.failure_of(trial) is None for trial in stored) >= self.wanted:
            # The trainer may have changed since that set was finished, so a new one is due.
            self.counted = self.of_answer[len(stored) :]
            self.wanted = config.options.confirm

    @property
    def failures(self) -> list[str]:
        reasons = [self._config.failure_of(trial) for trial in self.counted]
        return [reason for reason in reasons if reason]

    @property
    def still_due(self) -> int:
        """The number still to be started. A failed one is replaced, up to `wanted` times."""
        return max(0, self.wanted + min(len(self.failures), self.wanted) - len(self.counted))

    def finished_among(self, trials: Sequence[Trial]) -> list[Trial]:
        """Select every finished training at the answer, by today's code, that was not a search."""
        if not self.of_answer:
            return []
        first = self.of_answer[0]
        return [
            trial
            for trial in trials
            if trial.stage in ("confirm", "repeat")
            and trial.outcomes
            and trial.code == first.code
            and self._config.failure_of(trial) is None
            and self._config.space.are_same(trial.weights, first.weights)
        ]
