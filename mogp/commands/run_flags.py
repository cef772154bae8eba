"""Flags that `balance`, `choose` and `study` share. Importing this must stay cheap."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where to store the run. [default: a folder in runs/]"),
]
EvalEpisodes = Annotated[
    int | None, Option(help="Test episodes at each weight, for each seed. [default: by learner]")
]
Seeds = Annotated[int, Option(help="How many policies to train, each with its own seed.")]
Compare = Annotated[
    list[str] | None,
    Option(metavar="NAMES", help="Add curves: any of single,hybrid,handcrafted. May be repeated."),
]
Rule = Annotated[
    str | None,
    Option(metavar="NAME", help="plateau, knee or constraints. [default: by objectives and flags]"),
]
Require = Annotated[
    list[str] | None,
    Option(
        metavar="EXPR",
        help='A bound on a mean, a share of episodes or a tail: "success>=0.9", '
        '"share(loss<-50)<=1%" or "worst(loss,5%)>=-3". May be repeated.',
    ),
]
Confidence = Annotated[
    float | None,
    Option(help="How sure to be of each requirement; 0.5 judges the means alone. [default: 0.95]"),
]
Minimize = Annotated[
    str | None, Option(metavar="NAME", help="Choose the lowest mean of this objective.")
]
Maximize = Annotated[
    str | None, Option(metavar="NAME", help="Choose the highest mean of this objective.")
]
MinWeight = Annotated[
    float | None,
    Option(help="The lowest weight to choose for success, or else for the first objective."),
]
Jobs = Annotated[int | None, Option(help="How many processes to use. [default: one a core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")
]
Force = Annotated[
    bool, Option("--force", help="Delete the run that is in the folder, and start afresh.")
]


def default_folder(name: str, run: dict[str, Any]) -> Path:
    """A folder that the same command finds again, and that a different run does not share."""
    stem = re.sub(r"[^\w-]", "_", Path(name).stem.removesuffix("-rules"))[:60]
    return Path("runs") / f"{stem}-{hashlib.sha256(repr((name, run)).encode()).hexdigest()[:6]}"
