"""`Tuner`: the search as ask and tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mogp.commands.tune.answer import build_result
from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.options import SearchOptions, Start
from mogp.commands.tune.outcomes import read_returned
from mogp.commands.tune.search import Search
from mogp.commands.tune.store import open_search, store, stored_trials
from mogp.commands.tune.table import earlier_runs
from mogp.commands.tune.trials import Trial
from mogp.commands.tune.tuning import Tuning, publish_search
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import File, absolute_path
from mogp.runs.folder import open_run


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuner(SearchOptions):
    """The search of `tune`, for trainings that you run yourself.

        while trials := tuner.ask(4):
            for trial in trials:
                tuner.tell(trial, train(trial.weights, trial.seed))
        result = tuner.result()

    With `out`, each trial is stored when it is told, and a new `Tuner` carries on from them.
    """

    start: Start = field(kw_only=False)
    out: File | None = None
    force: bool = False
    _search: Search = field(init=False, repr=False)
    _notes: list[str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        config = SearchConfig(self)
        out = absolute_path(self.out)
        table = absolute_path(self.table)
        known, notes = earlier_runs(table, config)
        with open_search(out, config.identity, table, self.force) as folder:
            search = Search(config, [*known, *stored_trials(folder.path)])
        vars(self).update(out=out, _search=search, _notes=notes)  # past the frozen __setattr__

    def ask(self, count: int = 1) -> list[Trial]:
        """Up to `count` trials to run. There are none at the end, or until others are told."""
        require_at_least("count", count, 1)
        return [trial.model_copy(deep=True) for trial in self._search.ask(count)]

    def tell(self, trial: Trial | Mapping[str, float], outcomes: Mapping[str, Any] | None) -> None:
        """Give a trial's outcomes, or None if it failed. Your own weights will do as a trial."""
        search = self._search
        if not isinstance(trial, Trial):
            trial = search.add(search.config.space.checked(trial, "tell"))
        elif trial not in search.pending:
            raise InputError(f"trial {trial.number} is not one that is waiting for its outcomes")
        ended = trial.failed("it was told as failed")
        if outcomes is not None:
            ended = trial.finished(read_returned(outcomes), search.config.wanted)
        if self.out is not None:
            with open_run(self.out, search.config.identity) as folder:
                store(ended, folder)
        search.tell(ended)

    def result(self) -> Tuning:
        """The answer as it stands. With `out`, this also writes the report."""
        with open_run(self.out, self._search.config.identity) as folder:
            return publish_search(
                build_result(self._search, "ask and tell", notes=self._notes), folder
            )
