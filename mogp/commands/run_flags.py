"""Options that the commands which make a choice share. Importing this must stay cheap."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mogp.commands.options import OnCommandLine
from mogp.core.digests import short_digest
from mogp.core.weights import Weights

Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where to store the run. [default: a folder in runs/]"),
]
EvalEpisodes = Annotated[
    int | None, Option(help="Test episodes at each weight, for each seed. [default: by learner]")
]
WeightGrid = Annotated[
    Weights | None,
    Option(help="The first objective's weights, as 0.1,0.2,...,0.9; or vectors, as 0.2:0.3:0.5."),
    OnCommandLine(str),
]
Jobs = Annotated[int | None, Option(help="How many processes to use. [default: one a core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")
]
Force = Annotated[
    bool, Option("--force", help="Delete the run that is in the folder, and start afresh.")
]


@dataclass(frozen=True, kw_only=True)
class ChoiceFlags:
    """What the user asks of the choice. `make_criteria` takes these as keywords."""

    rule: Annotated[
        str | None,
        Option(
            metavar="NAME", help="plateau, knee or constraints. [default: by objectives and flags]"
        ),
    ] = None
    require: Annotated[
        str | Sequence[str] | None,
        Option(
            metavar="EXPR",
            help='A bound on a mean, a share of episodes or a tail: "success>=0.9", '
            '"share(loss<-50)<=1%" or "worst(loss,5%)>=-3". May be repeated.',
        ),
        OnCommandLine(list[str]),
    ] = None
    minimize: Annotated[
        str | None, Option(metavar="NAME", help="Choose the lowest mean of this objective.")
    ] = None
    maximize: Annotated[
        str | None, Option(metavar="NAME", help="Choose the highest mean of this objective.")
    ] = None
    confidence: Annotated[
        float | None,
        Option(
            help="How sure to be of each requirement; 0.5 judges the means alone. [default: 0.95]"
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SweepChoiceFlags(ChoiceFlags):
    """The same, for a choice among weights that sum to 1."""

    min_weight: Annotated[
        float | None,
        Option(help="The lowest weight to choose for success, or else for the first objective."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class FolderFlags:
    """Where the results go. None of it changes a number."""

    out: Annotated[
        str | PathLike[str] | None,
        Option(metavar="DIR", help="Where to store the run. [default: a folder in runs/]"),
        OnCommandLine(Path),
    ] = None
    force: Force = False
    progress: bool = True


@dataclass(frozen=True, kw_only=True)
class ExecutionFlags(FolderFlags):
    """Where the results go, and where the jobs run. None of it changes a number."""

    jobs: Jobs = None
    scheduler: Scheduler = None


def default_folder(name: str, run: dict[str, Any]) -> Path:
    """A folder that the same command finds again, and that a different run does not share."""
    stem = re.sub(r"[^\w-]", "_", Path(name).stem.removesuffix("-rules"))[:60]
    return Path("runs") / f"{stem}-{short_digest(repr((name, run)), length=6)}"
