"""`Tuner`: the search as ask and tell."""

from collections.abc import Mapping
from pathlib import Path

from mogp.commands.tune import running
from mogp.commands.tune.answer import conclude
from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.running import File
from mogp.commands.tune.search import Search
from mogp.commands.tune.space import Names, Ranges, Start, make_space, names
from mogp.commands.tune.table import earlier_runs
from mogp.commands.tune.trials import Trial
from mogp.commands.tune.tuning import Tuning, publish
from mogp.core.errors import InputError, require_at_least
from mogp.decision.criteria import RuleOptions
from mogp.runs.folder import open_run


class Tuner:
    """The search of `tune`, for trainings that you run yourself.

        while trials := tuner.ask(4):
            for trial in trials:
                tuner.tell(trial, train(trial.weights, trial.seed))
        result = tuner.result()

    With `out`, each trial is stored when it is told, and a new `Tuner` carries on from them.
    """

    def __init__(
        self,
        start: Start,
        *,
        table: File | None = None,
        trials: int = 12,
        confirm: int = 3,
        require: Names = None,
        minimize: str | None = None,
        maximize: str | None = None,
        rule: str | None = None,
        confidence: float | None = None,
        ranges: Ranges = None,
        fixed: Names = None,
        objectives: Names = None,
        costs: Names = None,
        out: File | None = None,
        seed: int = 0,
        force: bool = False,
    ) -> None:
        options = RuleOptions(
            require=require, minimize=minimize, maximize=maximize, rule=rule, confidence=confidence
        )
        space = make_space(start, ranges, fixed)
        config = SearchConfig(
            space, options, names(objectives), names(costs), trials, confirm, seed
        )
        self._out, (known, self._notes) = out, earlier_runs(table, config)
        if out is not None:
            with running.open_search(out, config, {}, force) as folder:
                known += running.stored_trials(folder.path)
        self._search = Search(config, known)

    def ask(self, count: int = 1) -> list[Trial]:
        """Up to `count` trials to run. There are none at the end, or until others are told."""
        require_at_least("count", count, 1)
        return [trial.model_copy(deep=True) for trial in self._search.ask(count)]

    def tell(
        self, trial: Trial | Mapping[str, float], outcomes: Mapping[str, float] | None
    ) -> None:
        """Give a trial's outcomes, or None if it failed. Your own weights will do as a trial."""
        search = self._search
        if not isinstance(trial, Trial):
            trial = search.add(search.config.space.checked(trial, "tell"))
        elif trial not in search.pending:
            raise InputError(f"trial {trial.number} is not one that is waiting for its outcomes")
        ended = trial.failed("it was told as failed")
        if outcomes is not None:
            ended = trial.finished(outcomes, search.config.wanted)
        if self._out is not None:
            with open_run(Path(self._out), search.config.identity) as folder:
                running.store(ended, folder)
        search.tell(ended)

    def result(self) -> Tuning:
        """The answer as it stands. With `out`, this also writes the report."""
        result = conclude(self._search, "ask and tell", notes=self._notes)
        if self._out is None:
            return publish(result, None)
        with open_run(Path(self._out), self._search.config.identity) as folder:
            return publish(result, folder)
