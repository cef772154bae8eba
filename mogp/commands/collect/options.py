"""The options of `collect`. Each field is a keyword of the call, and a flag."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine
from mogp.commands.task_flags import TaskFlags


@dataclass(frozen=True, kw_only=True)
class CollectOptions(TaskFlags):
    out: Annotated[
        str | PathLike[str],
        Option(metavar="FILE.jsonl", help="Where to write the log."),
        OnCommandLine(Path),
    ]
    episodes: Annotated[int, Option(help="How many to log.")] = 3000
    seed: flags.Seed = 0
    gamma: flags.Gamma = None
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False
