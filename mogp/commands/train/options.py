"""The options of `train`. Each field is a keyword of the call, and a flag."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine
from mogp.commands.task_flags import TaskFlags

if TYPE_CHECKING:
    from mogp.core.weights import Weight
    from mogp.learners.registry import LearnerChoice
    from mogp.policies.policy import Policy


@dataclass(frozen=True, kw_only=True)
class TrainOptions(TaskFlags):
    out: Annotated[
        str | PathLike[str] | None,
        Option(metavar="FILE", help="Where to save the policy. [required]"),
        OnCommandLine(Path),
    ] = None
    weights: Annotated[
        "Weight | None",
        Option(metavar="W", help="Train for this one weight or vector alone."),
        OnCommandLine(str),
    ] = None
    learner: Annotated[
        "LearnerChoice",
        Option(metavar="NAME", help="A learner or a kernel, as for `balance`. [default: by task]"),
        OnCommandLine(str),
    ] = None
    policy: Annotated[
        "Policy | str | PathLike[str] | None",
        Option(metavar="FILE", help="Carry on training this policy."),
        OnCommandLine(Path),
    ] = None
    episodes: Annotated[int | None, Option(help="Training episodes. [default: by learner]")] = None
    steps: flags.Steps = None
    seed: flags.Seed = 0
    gamma: flags.Gamma = None
    learner_settings: Mapping[str, Any] | None = None
    force: Annotated[
        bool, Option("--force", help="Replace the file, and keep no copy of the policy in it.")
    ] = False
