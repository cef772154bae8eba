"""Reward weights for the user's own trainer: a function, a command, a table, or ask and tell."""

import hashlib
import math
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from mogp.api.tasks import TaskName, resolve_task
from mogp.api.tune_task import TrainAndTest
from mogp.core.commands import command_line
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import write_atomically
from mogp.decision import wording
from mogp.decision.criteria import RuleOptions, make_criteria
from mogp.decision.requirements import find_objective
from mogp.report import writer
from mogp.report.search import headline, trial_line, tune_report
from mogp.report.terminal import print_text
from mogp.runs.folder import RESULTS, RunFolder, open_run
from mogp.runs.source_code import code_digests
from mogp.sources.search import running
from mogp.sources.search.answer import conclude
from mogp.sources.search.brief import Brief
from mogp.sources.search.fit import CONVENTIONS
from mogp.sources.search.results import TuneResult
from mogp.sources.search.search import Search
from mogp.sources.search.space import make_space, names
from mogp.sources.search.table import read_runs
from mogp.sources.search.trainers.base import Trainer
from mogp.sources.search.trainers.command import make_command
from mogp.sources.search.trainers.function import InProcess, Isolated, Train, load_function
from mogp.sources.search.trials import Trial

Start: TypeAlias = str | Mapping[str, float]
Names: TypeAlias = str | Sequence[str] | None
Ranges: TypeAlias = Names | Mapping[str, Sequence[float]]
File: TypeAlias = str | PathLike[str]

_EVAL_EPISODES = 100
_ON_A_CLUSTER = 4  # trials at once


class Tuning(TuneResult):
    """The trials and the choice, with the fields of `results.json`. A notebook draws it."""

    def __repr__(self) -> str:
        return f"<Tuning of {self.name}: {headline(self)}>"

    def __str__(self) -> str:
        reasons = wording.explanation(self.choice, CONVENTIONS) if self.choice else []
        return " ".join([f"{headline(self)}.", *reasons])

    def _repr_html_(self) -> str:
        return writer.notebook_html(tune_report(self))


class _Source(NamedTuple):
    """The user's trainer, ready to run."""

    trainer: Trainer
    name: str
    code: str
    seeded: bool = True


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
    options = RuleOptions(
        require=require, minimize=minimize, maximize=maximize, rule=rule, confidence=confidence
    )
    _check_way_in(train, run, table, task, eval_episodes, timeout, scheduler)
    at_once = (_ON_A_CLUSTER if scheduler else 1) if jobs is None else jobs
    require_at_least("jobs", at_once, 1)
    episodes = None if task is None else _EVAL_EPISODES if eval_episodes is None else eval_episodes
    space, lists = make_space(start, ranges, fixed), (tuple(names(objectives)), tuple(names(costs)))
    brief = Brief(space, options, *lists, trials, confirm, seed, episodes)
    flags = {
        "run": run if run is None or isinstance(run, str) else shlex.join(map(str, run)),
        **{"table": table, "task": task, "eval_episodes": eval_episodes},
        **_flags(brief),
        **{"timeout": timeout, "jobs": jobs, "scheduler": scheduler, "out": out},
    }
    command = command_line(["tune", *([] if train is None else [train])], flags)
    if train is None and run is None:
        assert table is not None
        return _advise(brief, Path(table), at_once, command, out, force)
    if run is not None:
        program = make_command(run, space, timeout)
        source = _Source(program, shlex.join(program.arguments), program.code, program.seeded)
    else:
        assert train is not None
        apart = at_once > 1 or timeout is not None or scheduler is not None
        brief, source = _function(train, brief, task, timeout, apart)
    earlier, notes = _earlier(table, brief)
    identity = {"trainer": source.name, "task": _name(task), "eval_episodes": episodes}
    with (
        running.open_runner(source.trainer, brief.wanted, scheduler) as runner,
        _folder(out, brief, identity, force) as folder,
    ):
        stored = running.stored_trials(folder.path)
        search = Search(brief, [*earlier, *stored], source.code)
        if progress and stored:
            print_text(f"Reusing {wording.count(len(stored), 'trial')} in {out}.", stderr=True)

        def on_end(trial: Trial) -> None:
            if progress:
                print_text(trial_line(trial, search.problem_with(trial)), stderr=True)

        try:
            running.carry_on(search, folder, runner, at_once, on_end)
        except KeyboardInterrupt:
            if out is not None:
                print_text(f"Stopped. The same command carries on in {out}.", stderr=True)
            raise
        result = conclude(search, source.name, command, notes, seeded=source.seeded)
        return _publish(result, None if out is None else folder)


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
        lists = tuple(names(objectives)), tuple(names(costs))
        brief = Brief(make_space(start, ranges, fixed), options, *lists, trials, confirm, seed)
        self._out, (known, self._notes) = out, _earlier(table, brief)
        if out is not None:
            with _folder(out, brief, {}, force) as folder:
                known += running.stored_trials(folder.path)
        self._search = Search(brief, known)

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
            trial = search.add(search.brief.space.checked(trial, "tell"))
        elif trial not in search.pending:
            raise InputError(f"trial {trial.number} is not one that is waiting for its outcomes")
        ended = trial.failed("it was told as failed")
        if outcomes is not None:
            ended = trial.finished(outcomes, search.brief.wanted)
        if self._out is not None:
            with open_run(Path(self._out), _identity(search.brief, {})) as folder:
                running.store(ended, folder)
        search.tell(ended)

    def result(self) -> Tuning:
        """The answer as it stands. With `out`, this also writes the report."""
        result = conclude(self._search, "ask and tell", notes=self._notes)
        if self._out is None:
            return _publish(result, None)
        with open_run(Path(self._out), _identity(self._search.brief, {})) as folder:
            return _publish(result, folder)


def _check_way_in(
    train: Any, run: Any, table: Any, task: Any, episodes: Any, timeout: Any, scheduler: Any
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
    if episodes is not None:
        if task is None:
            raise InputError("--eval-episodes goes with --task")
        require_at_least("eval_episodes", episodes, 1)
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"the timeout must be a number of seconds above 0, not {timeout}")


def _flags(brief: Brief) -> dict[str, Any]:
    """The options that repeat a search."""
    space = brief.space
    usual = make_space(space.start, fixed=[t for t, w in space.start.items() if not w]).ranges
    fixed = [term for term, (low, high) in space.ranges.items() if low == high]
    ranges = {t: ends for t, ends in space.ranges.items() if ends != usual[t] and t not in fixed}
    return {
        "start": [f"{term}={weight!r}" for term, weight in space.start.items()],
        "range": [f"{term}={low!r}:{high!r}" for term, (low, high) in ranges.items()],
        "fixed": fixed,
        **brief.options,
        **{name: getattr(brief, name) for name in ("objectives", "costs", "trials", "confirm")},
        "seed": brief.seed,
    }


def _function(
    train: Train | str, brief: Brief, task: TaskName | None, timeout: float | None, apart: bool
) -> tuple[Brief, _Source]:
    function = load_function(train)
    code = hashlib.sha256(repr(code_digests(function)).encode()).hexdigest()[:12]
    if task is not None:
        assert brief.episodes is not None
        problem = resolve_task(
            task, **({"objectives": brief.objectives} if brief.objectives else {})
        )
        known = problem.spec.objectives
        make_criteria(known, **brief.options)
        costs = [name for name, scale in zip(known.names, known.scales, strict=True) if scale < 0]
        costs += [find_objective(name, known) for name in brief.costs]
        brief = replace(brief, costs=tuple(costs))
        function = TrainAndTest(function, problem, brief.episodes)
    trainer = Isolated(function, timeout, sys.path) if apart else InProcess(function)
    return brief, _Source(trainer, _name(train) or "", code)


def _name(given: object) -> str | None:
    if given is None or isinstance(given, str | PathLike):
        return None if given is None else fspath(given)
    return getattr(getattr(given, "func", given), "__name__", type(given).__name__)


def _earlier(table: File | None, brief: Brief) -> tuple[list[Trial], list[str]]:
    runs, notes = ([], []) if table is None else read_runs(Path(table), brief)
    return [run.model_copy(update={"stage": "earlier"}) for run in runs if not run.pending], notes


def _advise(
    brief: Brief, table: Path, count: int, command: str | None, out: File | None, force: bool
) -> Tuning:
    """The table is all the state there is, so the folder holds only the report."""
    runs, notes = read_runs(table, brief)
    search = Search(brief, runs)
    search.recognise_confirmations()
    confirming = search.searched >= brief.trials
    suggestions = search.ask(max(count, brief.confirm) if confirming else count)
    result = conclude(search, table.name, command, notes, suggestions)
    if out is None:
        return _publish(result, None)
    with _folder(out, brief, {"trainer": "a table"}, force) as folder:
        return _publish(result, folder)


def _identity(brief: Brief, trainer: Mapping[str, Any]) -> dict[str, Any]:
    """Trials stay good whatever is asked of them, so budgets, ranges and criteria may change."""
    start = list(brief.space.start.items())
    return {"command": "tune", **trainer, "start": start, "seed": brief.seed}


@contextmanager
def _folder(
    out: File | None, brief: Brief, trainer: Mapping[str, Any], force: bool
) -> Iterator[RunFolder]:
    with ExitStack() as stack:
        path = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        yield stack.enter_context(running.open_search(Path(path), _identity(brief, trainer), force))


def _publish(result: TuneResult, folder: RunFolder | None) -> Tuning:
    if folder is not None:
        with folder.publishing() as staging:
            writer.write_report(tune_report(result), staging)
            write_atomically(staging / RESULTS, result.model_dump_json(indent=1))
    return Tuning.model_construct(**dict(result))
