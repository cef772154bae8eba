"""`tune`: a search with a function or a command, or the next step for a table of runs."""

import math
import shlex

from mogp.commands.options import keywords, library_call
from mogp.commands.run_flags import FolderFlags
from mogp.commands.tune.answer import build_result
from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.options import TuneOptions
from mogp.commands.tune.procedure import run_search
from mogp.commands.tune.progress import Progress
from mogp.commands.tune.running import open_runner
from mogp.commands.tune.search import Search
from mogp.commands.tune.store import open_search, stored_trials
from mogp.commands.tune.table import earlier_runs, read_runs
from mogp.commands.tune.trainers.base import Trainer
from mogp.commands.tune.trainers.command import make_command
from mogp.commands.tune.trainers.function import load_function, name_of
from mogp.commands.tune.trainers.policies import with_task_test
from mogp.commands.tune.tuning import Tuning, publish_search
from mogp.core.commands import command_line
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import absolute_path
from mogp.core.text import format_count
from mogp.report.terminal import print_text

_EVAL_EPISODES = 100
_JOBS_ON_A_CLUSTER = 4


@library_call(TuneOptions)
def tune(options: TuneOptions) -> Tuning:
    """Search for weights in `trials` trainings, and test the answer in `confirm` more.

    `train(weights, seed)` returns named outcomes or, given a `task`, a policy. `run` is a command
    instead. A `table` of earlier runs starts either; alone, it gives `suggestions` to run next.
    """
    _check_trainer_options(options)
    config = SearchConfig(options, _test_episodes(options))
    command = _repeat_command(options, config)
    if options.train is None and options.run is None:
        return _advise(options, config, command)
    return _search(options, config, command)


def _search(options: TuneOptions, config: SearchConfig, command: str | None) -> Tuning:
    out, table = (
        absolute_path(options.out),
        absolute_path(options.table),
    )  # before the user's code is imported
    config, trainer = _make_trainer(options, config)
    earlier, notes = earlier_runs(table, config)
    identity = config.identity | options.trial_settings
    identity["trainer"] = trainer.name
    identity["task"] = options.task and name_of(options.task)
    identity["eval_episodes"] = config.episodes

    def say(text: str) -> None:
        if options.progress:
            print_text(text, stderr=True)

    with (
        open_runner(trainer, config.wanted, options.scheduler) as runner,
        open_search(out, identity, table, options.force) as folder,
    ):
        if stored := stored_trials(folder.path):
            say(f"Reusing {format_count(len(stored), 'trial')} in {folder.path}.")
        last_stored = stored[-1].number if stored else 0
        search = Search(config, [*earlier, *stored], trainer.code, last_stored)
        progress = Progress(search)
        try:
            policies = run_search(
                search, folder, runner, _jobs(options), lambda trial: say(progress.line(trial))
            )
        except KeyboardInterrupt:
            if folder.is_kept:
                print_text(f"Stopped. The same command carries on in {folder.path}.", stderr=True)
            raise
        result = build_result(
            search, trainer.name, command, notes, seeded=trainer.seeded, policies=policies
        )
        return publish_search(result, folder)


def _advise(options: TuneOptions, config: SearchConfig, command: str | None) -> Tuning:
    """Suggest the next rows of a table. It is all the state, so the folder holds only a report."""
    assert options.table is not None
    table = absolute_path(options.table)
    count = _jobs(options)
    if config.tails:
        raise InputError(
            f"{config.tails[0]} needs single episodes, which a table does not hold. Give that "
            "share or tail a column of its own, and bound that"
        )
    runs, notes = read_runs(table, config)
    identity = config.identity | {"trainer": "a table"}
    with open_search(absolute_path(options.out), identity, table, options.force) as folder:
        search = Search(config, runs)
        search.recognise_confirmations()
        if search.is_confirming:
            count = max(count, search.confirmations.wanted)
        suggestions = search.ask(count)
        return publish_search(build_result(search, table.name, command, notes, suggestions), folder)


def _make_trainer(options: TuneOptions, config: SearchConfig) -> tuple[SearchConfig, Trainer]:
    """The trainer, and the configuration with what a task says of its outcomes."""
    if options.train is None:
        assert options.run is not None
        return config, make_command(options.run, config.space, options.timeout)
    function = load_function(options.train)
    if options.task is not None:
        config, function = with_task_test(options, function, config)
    apart = _jobs(options) > 1 or options.timeout is not None or options.scheduler is not None
    return config, function.isolated(options.timeout) if apart else function


def _repeat_command(options: TuneOptions, config: SearchConfig) -> str | None:
    flags = keywords(options, but=FolderFlags) | {"out": options.out}
    flags |= config.space.flags
    flags["range"] = flags.pop("ranges")
    if options.run is not None and not isinstance(options.run, str):
        flags["run"] = shlex.join(map(str, options.run))
    train = flags.pop("train")
    return command_line(["tune", *([] if train is None else [train])], flags)


def _check_trainer_options(options: TuneOptions) -> None:
    if options.train is not None and options.run is not None:
        raise InputError("give either a function or --run, not both")
    if options.train is None and options.run is None:
        if options.table is None:
            raise InputError('give a trainer: MODULE:FUNCTION, --run "COMMAND" or --table RUNS.csv')
        if options.timeout is not None or options.scheduler is not None:
            raise InputError("--timeout and --scheduler need a trainer to run, not only a table")
    if options.task is not None and options.train is None:
        raise InputError("--task goes with a function that returns a policy")
    if options.trial_settings and options.task is None:
        raise InputError("--max-steps and --env-option go with --task")
    if options.timeout is not None and not 0 < options.timeout < math.inf:
        raise InputError(f"the timeout must be a number of seconds above 0, not {options.timeout}")
    require_at_least("jobs", _jobs(options), 1)


def _jobs(options: TuneOptions) -> int:
    usual = _JOBS_ON_A_CLUSTER if options.scheduler else 1
    return usual if options.jobs is None else options.jobs


def _test_episodes(options: TuneOptions) -> int | None:
    if options.eval_episodes is None:
        return None if options.task is None else _EVAL_EPISODES
    if options.task is None:
        raise InputError("--eval-episodes goes with --task")
    require_at_least("eval_episodes", options.eval_episodes, 1)
    return options.eval_episodes
