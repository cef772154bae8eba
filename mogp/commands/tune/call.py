"""`tune`: a search with a function or a command, or the next step for a table of runs."""

import math
import shlex
from collections.abc import Sequence
from pathlib import Path

from mogp.commands.tune import running
from mogp.commands.tune.answer import conclude
from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.report import trial_line
from mogp.commands.tune.running import File
from mogp.commands.tune.search import Search
from mogp.commands.tune.space import Names, Ranges, Start, make_space, names
from mogp.commands.tune.table import earlier_runs, read_runs
from mogp.commands.tune.trainers.base import Trainer
from mogp.commands.tune.trainers.command import make_command
from mogp.commands.tune.trainers.function import Train, load_function, name_of
from mogp.commands.tune.trainers.policies import with_task_test
from mogp.commands.tune.trials import Trial
from mogp.commands.tune.tuning import Tuning, publish
from mogp.core.commands import command_line
from mogp.core.errors import InputError, require_at_least
from mogp.core.text import counted
from mogp.decision.criteria import RuleOptions
from mogp.report.terminal import print_text
from mogp.tasks import TaskName

_EVAL_EPISODES = 100
_ON_A_CLUSTER = 4  # trials at once


def tune(
    train: Train | str | None = None,
    *,
    start: Start,
    run: str | Sequence[str] | None = None,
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
    task: TaskName | None = None,
    eval_episodes: int | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: File | None = None,
    seed: int = 0,
    force: bool = False,
    progress: bool = True,
) -> Tuning:
    """Search for weights in `trials` trainings, and test the answer in `confirm` more.

    `train(weights, seed)` returns named outcomes or, given a `task`, a policy. `run` is a command
    instead. A `table` of earlier runs starts either; alone, it gives `suggestions` to run next.
    """
    _check_trainer_options(train, run, table, task, timeout, scheduler)
    at_once = (_ON_A_CLUSTER if scheduler else 1) if jobs is None else jobs
    require_at_least("jobs", at_once, 1)
    options = RuleOptions(
        require=require, minimize=minimize, maximize=maximize, rule=rule, confidence=confidence
    )
    space, episodes = make_space(start, ranges, fixed), _episodes(task, eval_episodes)
    config = SearchConfig(
        space, options, names(objectives), names(costs), trials, confirm, seed, episodes
    )
    flags = {
        "run": run if run is None or isinstance(run, str) else shlex.join(map(str, run)),
        **{"table": table, "task": task, "eval_episodes": eval_episodes, **config.flags},
        **{"timeout": timeout, "jobs": jobs, "scheduler": scheduler, "out": out},
    }
    command = command_line(["tune", *([] if train is None else [train])], flags)
    trainer: Trainer
    if run is not None:
        trainer = make_command(run, space, timeout)
    elif train is not None:
        function = load_function(train)
        if task is not None:
            config, function = with_task_test(task, function, config)
        apart = at_once > 1 or timeout is not None or scheduler is not None
        trainer = function.isolated(timeout) if apart else function
    else:
        assert table is not None
        return _advise(config, Path(table), at_once, command, out, force)

    earlier, notes = earlier_runs(table, config)
    identity = {"trainer": trainer.name, "task": task and name_of(task), "eval_episodes": episodes}
    with (
        running.open_runner(trainer, config.wanted, scheduler) as runner,
        running.open_search(out, config, identity, force) as folder,
    ):
        stored = running.stored_trials(folder.path)
        search = Search(config, [*earlier, *stored], trainer.code)
        if progress and stored:
            print_text(f"Reusing {counted(len(stored), 'trial')} in {out}.", stderr=True)

        def on_end(trial: Trial) -> None:
            if progress:
                print_text(trial_line(trial, search.problem_with(trial)), stderr=True)

        try:
            running.run_search(search, folder, runner, at_once, on_end)
        except KeyboardInterrupt:
            if out is not None:
                print_text(f"Stopped. The same command carries on in {out}.", stderr=True)
            raise
        result = conclude(search, trainer.name, command, notes, seeded=trainer.seeded)
        return publish(result, None if out is None else folder)


def _advise(
    config: SearchConfig,
    table: Path,
    count: int,
    command: str | None,
    out: File | None,
    force: bool,
) -> Tuning:
    """The table is all the state there is, so the folder holds only the report."""
    runs, notes = read_runs(table, config)
    search = Search(config, runs)
    search.recognise_confirmations()
    confirming = search.searched >= config.trials
    suggestions = search.ask(max(count, config.confirm) if confirming else count)
    result = conclude(search, table.name, command, notes, suggestions)
    with running.open_search(out, config, {"trainer": "a table"}, force) as folder:
        return publish(result, None if out is None else folder)


def _check_trainer_options(
    train: object,
    run: object,
    table: object,
    task: object,
    timeout: float | None,
    scheduler: object,
) -> None:
    if train is not None and run is not None:
        raise InputError("give either a function or --run, not both")
    if train is None and run is None:
        if table is None:
            raise InputError('give a trainer: MODULE:FUNCTION, --run "COMMAND" or --table RUNS.csv')
        if timeout is not None or scheduler is not None:
            raise InputError("--timeout and --scheduler need a trainer to run, not only a table")
    if task is not None and train is None:
        raise InputError("--task goes with a function that returns a policy")
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"the timeout must be a number of seconds above 0, not {timeout}")


def _episodes(task: object, given: int | None) -> int | None:
    if given is None:
        return None if task is None else _EVAL_EPISODES
    if task is None:
        raise InputError("--eval-episodes goes with --task")
    require_at_least("eval_episodes", given, 1)
    return given
