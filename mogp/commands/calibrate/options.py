"""The options of `calibrate`. Each field is a keyword of the call, and a flag."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine
from mogp.commands.task_flags import DialogueFlags


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(DialogueFlags):
    task: Annotated[
        str | PathLike[str],
        Argument(metavar="DOMAIN", help="A built-in domain, or a domain's file or table."),
        OnCommandLine(str),
    ] = field(kw_only=False)
    logs: Annotated[
        str | PathLike[str],
        Option(metavar="CORPUS", help="A .jsonl or .csv log of acts, or DSTC2 or ConvLab-3 data."),
        OnCommandLine(Path),
    ] = field(kw_only=False)
    test_logs: Annotated[
        str | PathLike[str] | None,
        Option(
            metavar="CORPUS",
            help="Other callers' calls, to test the fit on. [default: a third of the callers]",
        ),
        OnCommandLine(Path),
    ] = None
    out: str | PathLike[str] | None = None  # the command requires it
    outcome: flags.Outcome = None
    seed: flags.Seed = 0
    force: Annotated[bool, Option("--force", help="Replace the file and its report.")] = False
    # These change nothing in a fit, so the command has no flags for them.
    objectives: Any = None
    hang_up: bool | None = None
