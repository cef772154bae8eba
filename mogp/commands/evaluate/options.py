"""The options of `evaluate`. Each field is a keyword of the call, and a flag."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from typer import Option

from mogp.commands import flags, run_flags
from mogp.commands.options import OnCommandLine
from mogp.commands.task_flags import TaskFlags


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(TaskFlags):
    policy: Annotated[
        Any,
        Option(metavar="FILE", help="A policy file, handcrafted or random."),
        OnCommandLine(str),
    ] = field(kw_only=False)
    episodes: Annotated[int, Option(help="Test episodes at each weight.")] = 300
    weights: run_flags.WeightGrid = None
    lattice: flags.Lattice = None
    seed: flags.Seed = 0
    gamma: flags.Gamma = None
