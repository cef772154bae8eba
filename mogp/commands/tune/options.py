"""The options of `tune` and `Tuner`. Each field is a keyword of the call, and a flag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TypeAlias

from typer import Argument, Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine, keywords
from mogp.commands.run_flags import ChoiceFlags, ExecutionFlags
from mogp.commands.task_flags import EnvOptions

if TYPE_CHECKING:
    from mogp.commands.tune.trainers.function import Train
    from mogp.tasks import TaskName


class HasChoice(Protocol):
    """A result, such as that of `balance`, whose recommended weights can start a search."""

    @property
    def choice(self) -> Any: ...


# Text is as on the command line: `a=1,b=0.1`, `a,b` and `b=0.01:1`.
Start: TypeAlias = str | Sequence[str] | Mapping[str, float] | PathLike[str] | HasChoice
Names: TypeAlias = str | Sequence[str] | None
Ranges: TypeAlias = Names | Mapping[str, Sequence[float]]
_REPEATED = OnCommandLine(list[str])


@dataclass(frozen=True, kw_only=True)
class SearchOptions(ChoiceFlags):
    """What to search for, whoever runs the trainings."""

    start: Annotated[
        Start,
        Option(
            metavar="WEIGHTS",
            help="Your present weights, as speed=1,effort=0.01, or the folder of a `balance` run. "
            "The first keeps its value.",
        ),
        _REPEATED,
    ]
    table: Annotated[
        str | PathLike[str] | None,
        Option(metavar="RUNS.csv", help="The runs so far. Alone, it prints what to run next."),
        OnCommandLine(Path),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of the table, such as cp1252. [default: UTF-8]")
    ] = None
    trials: Annotated[int, Option(help="Trainings to search with.")] = 12
    confirm: Annotated[int, Option(help="Further trainings that test the answer.")] = 3
    ranges: Annotated[
        Ranges,
        Option(
            "--range",
            metavar="TERM=LOW:HIGH",
            help="Where to look for a weight. [default: a factor of 1000 each way]",
        ),
        _REPEATED,
    ] = None
    fixed: Annotated[
        Names, Option(metavar="TERMS", help="Terms that keep their weights."), _REPEATED
    ] = None
    objectives: Annotated[
        Names, Option(metavar="NAMES", help="The outcomes to look at. [default: all]"), _REPEATED
    ] = None
    costs: Annotated[
        Names, Option(metavar="NAMES", help="Outcomes of which less is better."), _REPEATED
    ] = None
    gains: Annotated[
        Names, Option(metavar="NAMES", help="Outcomes of which more is better."), _REPEATED
    ] = None
    seed: flags.Seed = 0


@dataclass(frozen=True, kw_only=True)
class TrialOptions:
    """Options of the test on `--task`. A stored search resumes only if they are the same."""

    max_steps: Annotated[
        int | None,
        Option(help="With --task: cut test episodes off here. [default: its TimeLimit, or 1000]"),
    ] = None
    env_options: EnvOptions = None

    @property
    def trial_settings(self) -> dict[str, str]:
        """Those of these options that were given, as text for a run's identity."""
        given = keywords(self, of=TrialOptions)
        return {name: repr(value) for name, value in given.items() if value}


@dataclass(frozen=True, kw_only=True)
class TuneOptions(SearchOptions, TrialOptions, ExecutionFlags):
    """A search, and how to run its trainings."""

    train: Annotated[
        "Train | str | None",
        Argument(
            metavar="[MODULE:FUNCTION]",
            help="A function of weights and a seed that returns named outcomes.",
        ),
        OnCommandLine(str),
    ] = field(default=None, kw_only=False)
    run: Annotated[
        str | Sequence[str] | None,
        Option(
            metavar="COMMAND",
            help='A command instead, as "python train.py --effort {effort} --seed {seed}". Its '
            "last line of output, or the file {out}, is JSON. No shell is used.",
        ),
        OnCommandLine(str),
    ] = None
    task: Annotated[
        "TaskName | None",
        Option("--task", metavar="TASK", help="Test the policy that the function returns on this."),
        OnCommandLine(str),
    ] = None
    eval_episodes: Annotated[
        int | None, Option(help="With --task: test episodes for each training. [default: 100]")
    ] = None
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="End a training that takes longer.")
    ] = None
    jobs: Annotated[
        int | None,
        Option(help="Trainings to run or suggest at once. [default: 1; on a cluster, 4]"),
    ] = None
