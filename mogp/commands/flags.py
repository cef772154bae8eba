"""Arguments and flags that several commands take. Importing this must stay cheap."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mogp.core.text import comma_list


def _look_here_too(task: str) -> str:
    """Let `module:Id` name a module in the current folder, as `python` would."""
    if ":" in task:
        sys.path.append(str(Path.cwd()))
    return task


TaskArgument = Annotated[
    str,
    Argument(
        metavar="TASK",
        callback=_look_here_too,
        help="A built-in domain, a PyDial *-rules.json, a domain .toml, entities in a .csv, "
        ".json or SQLite file, "
        "or a Gymnasium id (module:Id imports the module first).",
    ),
]
Weights = Annotated[
    str | None,
    Option(help="The first objective's weights, as 0.1,0.2,...,0.9; or vectors, as 0.2:0.3:0.5."),
]
Lattice = Annotated[
    int | None, Option(metavar="H", help="Sweep all weight vectors in steps of 1/H.")
]
Learner = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="shared (the default for dialogue), model (for continuous actions), replay (for the "
        "rest), paper; or the kernel product, rbf, matern or unbracketed.",
    ),
]
Seed = Annotated[int, Option(help="The random seed.")]
Steps = Annotated[int | None, Option(help="Train for this many environment steps instead.")]
MaxSteps = Annotated[
    int | None,
    Option(help="Other environments: cut episodes off here. [default: its TimeLimit, or 1000]"),
]
Gamma = Annotated[float | None, Option(help="The discount. [default: by learner]")]

Setting = Annotated[
    str | None,
    Option(help="Dialogue: env1 to env6, or a .toml as calibrate writes. [default: env3]"),
]
ErrorRate = Annotated[
    float | None, Option(help="Dialogue: the share of turns that are misheard, from 0 to 1.")
]
Outcome = Annotated[
    str | None,
    Option(metavar="FIELD", help="The field or column that says whether a dialogue succeeded."),
]
NoHangUp = Annotated[
    bool, Option("--no-hang-up", help="Dialogue: the system may not end a dialogue itself.")
]
Constraints = Annotated[
    str | None, Option(help="A table of entities: the columns that users search by, as a,b,c.")
]
NameColumn = Annotated[
    str | None,
    Option(help="A table of entities: the column that names each entity. [default: name]"),
]
Objectives = Annotated[
    str | None,
    Option(
        help="Dialogue: any of success,turns,repeats. Other environments: a name for each "
        "column of the reward, or the keys of info that hold the reward's terms."
    ),
]


def split_list(text: str | None) -> list[str] | None:
    """The entries of a comma-separated flag."""
    return None if text is None else comma_list(text)


def task_options(
    setting: Setting = None,
    error_rate: ErrorRate = None,
    no_hang_up: NoHangUp = False,
    constraints: Constraints = None,
    name_column: NameColumn = None,
    objectives: Objectives = None,
    max_steps: MaxSteps = None,
) -> dict[str, Any]:
    """The flags that shape a task. Returns those that were given, as the library's keywords."""
    options = {
        "setting": setting,
        "error_rate": error_rate,
        "hang_up": False if no_hang_up else None,
        "constraints": split_list(constraints),
        "name_column": name_column,
        "objectives": split_list(objectives),
        "max_steps": max_steps,
    }
    return {name: value for name, value in options.items() if value is not None}
