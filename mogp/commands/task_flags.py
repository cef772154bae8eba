"""The options that shape a task, for every command that takes one. Importing this is cheap."""

import ast
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine, keywords
from mogp.core.errors import InputError

if TYPE_CHECKING:
    from mogp.core.task import Task
    from mogp.dialogue.settings import Setting
    from mogp.dialogue.transcript import Objective
    from mogp.tasks import TaskName

_TEXT, _LIST = OnCommandLine(str), OnCommandLine(str, flags.split_list)


def _allow_local_module(task: str) -> str:
    """Let `module:Id` name a module in the current folder, as `python` would."""
    if ":" in task:
        sys.path.append(str(Path.cwd()))
    return task


def read_env_options(texts: Sequence[str]) -> dict[str, Any]:
    """Each KEY=VALUE. A value is a Python literal, true, false or null, or else plain text."""
    words = {"true": True, "false": False, "none": None, "null": None}
    options = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (equals and key.isidentifier()):  # the text is not quoted, as it may be a key
            raise InputError("write each --env-option as KEY=VALUE")
        if key in options:
            raise InputError(f"the environment's option {key} is given twice")
        try:
            options[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError):
            options[key] = words.get(value.lower(), value)
    return options


EnvOptions = Annotated[
    Mapping[str, Any] | None,
    Option(
        "--env-option",
        metavar="KEY=VALUE",
        help="Other environments: an argument of the constructor. May be repeated.",
    ),
    OnCommandLine(list[str], read_env_options),
]
ActionRange = Annotated[
    Any,
    Option(metavar="LOW:HIGH", help="Other environments: bound continuous actions to this range."),
    _TEXT,
]


@dataclass(frozen=True, kw_only=True)
class DialogueFlags:
    """For the commands that take only dialogue tasks. The others take `TaskFlags`."""

    task: Annotated[
        "TaskName",
        Argument(
            metavar="TASK",
            callback=_allow_local_module,
            help="A built-in domain, a PyDial *-rules.json, a domain .toml, entities in a .csv, "
            ".json or SQLite file, "
            "or a Gymnasium id (module:Id imports the module first).",
        ),
        _TEXT,
    ] = field(kw_only=False)
    objectives: Annotated[
        "Sequence[str | Objective] | None",
        Option(
            help="Dialogue: any of success,turns,repeats. Other environments: a name for each "
            "column of the reward, or the keys of info that hold the reward's terms."
        ),
        _LIST,
    ] = None
    setting: Annotated[
        "str | PathLike[str] | Setting | None",
        Option(help="Dialogue: env1 to env6, or a .toml as calibrate writes. [default: env3]"),
        _TEXT,
    ] = None
    error_rate: Annotated[
        float | None, Option(help="Dialogue: the share of turns that are misheard, from 0 to 1.")
    ] = None
    hang_up: Annotated[
        bool | None,
        Option("--no-hang-up", help="Dialogue: the system may not end a dialogue itself."),
        OnCommandLine(bool, lambda given: not given),
    ] = None
    constraints: Annotated[
        Sequence[str] | None,
        Option(help="A table of entities: the columns that users search by, as a,b,c."),
        _LIST,
    ] = None
    name_column: flags.NameColumn = None

    def resolve_task(self, **changes: Any) -> "Task":
        from mogp.tasks import resolve_task

        kind = TaskFlags if isinstance(self, TaskFlags) else DialogueFlags
        return resolve_task(**keywords(self, of=kind) | changes)

    def input_files(self) -> list[Path]:
        """The files that the task is read from, which no output may replace."""
        from mogp.tasks import task_files

        return task_files(self.task, self.setting)


@dataclass(frozen=True, kw_only=True)
class TaskFlags(DialogueFlags):
    """For the commands that take any task."""

    features: Callable[[Any], Any] | None = None
    max_steps: Annotated[
        int | None,
        Option(help="Other environments: cut episodes off here. [default: its own limit]"),
    ] = None
    env_options: EnvOptions = None
    action_range: ActionRange = None


@dataclass(frozen=True, kw_only=True)
class WeightSpaceFlags:
    """For a user's own policy: the weights of the `mogp.RandomWeights` that it is trained in."""

    start: Annotated[
        str | Sequence[str] | Mapping[str, float] | None,
        Option(
            metavar="WEIGHTS",
            help="Your own trainer or policy: your present weights, as speed=1,effort=0.01. The "
            "first keeps its value, and answers are in these units.",
        ),
        OnCommandLine(list[str]),
    ] = None
    ranges: Annotated[
        str | Sequence[str] | Mapping[str, Sequence[float]] | None,
        Option(
            "--range",
            metavar="TERM=LOW:HIGH",
            help="With --start: the range of a weight. [default: a factor of 10 each way]",
        ),
        OnCommandLine(list[str]),
    ] = None
