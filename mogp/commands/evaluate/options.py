"""The options of `evaluate`. Each field is a keyword of the call, and a flag."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from typer import Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine
from mogp.commands.task_flags import TaskFlags, WeightSpaceFlags


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(WeightSpaceFlags, TaskFlags):
    policy: Annotated[
        Any,
        Option(
            metavar="FILE", help="A policy file, handcrafted, random, or your own as MODULE:NAME."
        ),
        OnCommandLine(str),
    ] = field(kw_only=False)
    episodes: Annotated[int, Option(help="Test episodes at each weight.")] = 300
    weights: Annotated[
        Any,
        Option(
            help="The first objective's weights, as 0.1,0.2,...,0.9; vectors, as 0.2:0.3:0.5; or "
            "with --start, by name, as effort=0.02,jerk=0.1;effort=0.05."
        ),
        OnCommandLine(str),
    ] = None
    lattice: flags.Lattice = None
    seed: flags.Seed = 0
    gamma: flags.Gamma = None
    # Whether your own policy sees the weights in its observation, as in `RandomWeights`. By
    # default a model's observation space tells, or else whether there is a start.
    conditioned: bool | None = None
