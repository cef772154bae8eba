"""The line that is shown as each training ends."""

import time

from mogp.commands.tune.model import CONVENTIONS
from mogp.commands.tune.search import Search
from mogp.commands.tune.space import format_weights
from mogp.commands.tune.trials import PURPOSES, Trial
from mogp.decision import wording


class Progress:
    """The time left is at the pace of this run's own trainings."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._began = time.monotonic()
        self._ended = 0

    def line(self, trial: Trial) -> str:
        self._ended += 1
        search, left = self._search, self._search.remaining
        done = sum(each.stage != "earlier" and not each.pending for each in search.trials)
        problem = search.config.failure_of(trial)
        found = f"failed: {problem}" if problem else wording.means(trial.outcomes, CONVENTIONS)
        purpose = f", {PURPOSES[trial.stage]}" if trial.stage in PURPOSES else ""
        seconds = left * (time.monotonic() - self._began) / self._ended
        return (
            f"Training {done} of {done + left}{purpose} ({format_weights(trial.weights)}): "
            f"{found:.300}." + (f" About {_duration(seconds)} left." if left else "")
        )


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
