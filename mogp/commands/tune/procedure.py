"""The loop of a search that runs its own trainings: ask, train, store and tell."""

from collections.abc import Callable
from typing import Any

from mogp.commands.tune import outage
from mogp.commands.tune.best import best_trial
from mogp.commands.tune.outcomes import Returned
from mogp.commands.tune.recheck import Recheck
from mogp.commands.tune.running import Runner
from mogp.commands.tune.search import Search
from mogp.commands.tune.store import discard, log_names, logs_of, record_name, store, store_policy
from mogp.commands.tune.trainers.process import last_lines
from mogp.commands.tune.trials import Trial
from mogp.core.errors import InputError
from mogp.runs.folder import RESULTS, RunFolder

_TRACEBACK = 15  # lines


def run_search(
    search: Search, folder: RunFolder, runner: Runner, jobs: int, on_end: Callable[[Trial], None]
) -> dict[int, Any]:
    """Train in rounds of `jobs`, so that the same options always give the same trials.

    Return the policy of the best training by its trial's number, if the trainer gave one.
    """
    policies: dict[int, Any] = {}

    def forget(trials: list[Trial]) -> None:
        discard(trials, folder)
        search.forget(trials)

    def finish(trial: Trial, returned: Returned) -> None:
        trial = store_policy(trial, returned.files, folder)
        store(trial, folder)
        search.tell(trial)
        on_end(trial)
        if change := recheck.tell(trial):
            forget(recheck.differing)  # so that undoing the change restores the search
            raise InputError(
                f"{folder.path} holds trials of a trainer that has changed since: {change}. Start "
                "afresh with --force or another --out, or undo the change"
            )
        if returned.policy is not None and best_trial(search) == trial:
            policies.clear()  # a policy may fill a GPU, so only one is kept
            policies[trial.number] = returned.policy

    forget(outage.last_failures(search.trials))
    recheck = Recheck(search, was_finished=(folder.path / RESULTS).exists())
    while trials := outage.probe(search) or recheck.ask() or search.ask(jobs):
        folder.claim(name for trial in trials for name in (record_name(trial), *log_names(trial)))
        runner(trials, folder, finish)
        forget(outage.passed_outage(search.trials))
        if reason := outage.reason_to_stop(search):
            first = outage.last_failures(search.trials)[0]
            output = last_lines(logs_of(first, folder.path).stderr, _TRACEBACK)
            raise InputError(f"{reason}. In the first, {first.failure}\n{output:.4000}".rstrip())
    return policies
