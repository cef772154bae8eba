"""The options of `export`. Each field is a keyword of the call, and a flag."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mogp.commands.options import OnCommandLine

if TYPE_CHECKING:
    from mogp.core.weights import Weight
    from mogp.policies.policy import Policy


@dataclass(frozen=True)
class ExportOptions:
    policy: Annotated[
        "Policy | str | PathLike[str]",
        Argument(metavar="POLICY", help="A policy file from `balance` or `train`."),
        OnCommandLine(Path),
    ]
    out: Annotated[
        str | PathLike[str],
        Option(metavar="FILE.onnx", help="Where to write the model."),
        OnCommandLine(Path),
    ]
    _: KW_ONLY
    weights: Annotated[
        "Weight | None",
        Option(metavar="W", help="Fix the weights, as 0.9 or 0.2:0.3:0.5. [default: an input]"),
        OnCommandLine(str),
    ] = None
    force: Annotated[bool, Option("--force", help="Replace the file at --out.")] = False
