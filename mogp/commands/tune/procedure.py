"""The loop of a search that runs its own trainings: ask, train, store and tell."""

from collections.abc import Callable

from mogp.commands.tune.recheck import Recheck
from mogp.commands.tune.running import Runner
from mogp.commands.tune.search import Search
from mogp.commands.tune.store import discard, log_names, logs_of, record_name, store
from mogp.commands.tune.trainers.process import last_lines
from mogp.commands.tune.trials import Trial
from mogp.core.errors import InputError
from mogp.runs.folder import RESULTS, RunFolder

_PATIENCE = 3  # trials that may fail before any has finished
_TRACEBACK = 15  # lines


def run_search(
    search: Search, folder: RunFolder, runner: Runner, jobs: int, on_end: Callable[[Trial], None]
) -> None:
    """Train in rounds of `jobs`, so that the same options always give the same trials."""
    recheck = Recheck(search, was_finished=(folder.path / RESULTS).exists())

    def finish(trial: Trial) -> None:
        store(trial, folder)
        search.tell(trial)
        on_end(trial)
        if change := recheck.tell(trial):
            discard(recheck.differing, folder)  # so that undoing the change restores the search
            raise InputError(
                f"{folder.path} holds trials of a trainer that has changed since: {change}. Start "
                "afresh with --force or another --out, or undo the change"
            )

    while trials := recheck.ask() or search.ask(jobs):
        folder.claim(name for trial in trials for name in (record_name(trial), *log_names(trial)))
        runner(trials, folder, finish)
        _require_a_success(search, folder)


def _require_a_success(search: Search, folder: RunFolder) -> None:
    ours = [trial for trial in search.trials if trial.stage != "earlier"]
    if len(ours) >= min(_PATIENCE, search.config.trials) and all(t.failure for t in ours):
        output = last_lines(logs_of(ours[0], folder.path).stderr, _TRACEBACK)
        raise InputError(
            f"every training so far has failed ({len(ours)} of them). In the first, "
            f"{ours[0].failure}" + (f"\n{output:.4000}" if output else "")
        )
