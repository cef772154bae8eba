"""Tells an outage, such as a full disk or a lost GPU, from weights at which trainings fail."""

from collections.abc import Sequence
from itertools import takewhile

from mogp.commands.tune.search import Search
from mogp.commands.tune.trials import Trial

_SUSPICIOUS = 2  # failures in a row, after which weights that have worked are tried
_PROBES = 2  # failures of those weights that make it an outage
_PATIENCE = 3  # trials that may fail before any has finished


def last_failures(trials: Sequence[Trial]) -> list[Trial]:
    """The failures that no finished training has followed, so that they may be an outage's."""
    ours = [trial for trial in trials if trial.stage != "earlier"]
    return list(takewhile(lambda trial: trial.failure is not None, reversed(ours)))[::-1]


def probe(search: Search) -> list[Trial]:
    """After failures in a row, a training at the best weights that have worked."""
    if len(last_failures(search.trials)) < _SUSPICIOUS or (model := search.model) is None:
        return []
    return [search.repeat(model.trials[model.surrogate.incumbent].weights)]


def passed_outage(trials: Sequence[Trial]) -> list[Trial]:
    """The failures just before the last trial, if it finished and they include a failed probe."""
    failures = [] if trials[-1].failure else last_failures(trials[:-1])
    return failures if any(trial.stage == "repeat" for trial in failures) else []


def reason_to_stop(search: Search) -> str | None:
    """Why more trainings would be wasted, as the start of a message."""
    failures = last_failures(search.trials)
    if len(failures) == sum(trial.stage != "earlier" for trial in search.trials):
        enough = len(failures) >= min(_PATIENCE, search.config.options.trials)
        return f"every training so far has failed ({len(failures)} of them)" if enough else None
    if sum(trial.stage == "repeat" for trial in failures) >= _PROBES:
        return (
            f"{len(failures)} trainings in a row have failed, even at weights that worked before. "
            "Once that is mended, the same command tries them again"
        )
    return None
