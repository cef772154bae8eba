"""The options of `study`. Each field is a keyword of the call, and a flag."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mogp.commands import flags, run_flags
from mogp.commands.options import OnCommandLine

if TYPE_CHECKING:
    from mogp.learners.registry import LearnerChoice


@dataclass(frozen=True, kw_only=True)
class StudyOptions(run_flags.ExecutionFlags):
    domain_dir: Annotated[
        str | PathLike[str] | None,
        Option(metavar="DIR", help="PyDial's domain files. [default: the synthetic domains]"),
        OnCommandLine(Path),
    ] = None
    learner: Annotated[
        "LearnerChoice",
        Option(metavar="NAME", help="paper or shared. [default: paper]"),
        OnCommandLine(str),
    ] = "paper"
    paper_only: Annotated[
        bool, Option("--paper-only", help="One setting; no hybrid baseline or error rates.")
    ] = False
    domains: Annotated[
        str | Sequence[str] | None,
        Option(metavar="NAMES", help="Some of the six domains, as TV,Laptops."),
        OnCommandLine(str),
    ] = None
    hang_up: Annotated[
        bool,
        Option("--no-hang-up", help="Leave out the setting in which the system may hang up."),
        OnCommandLine(bool, lambda given: not given),
    ] = True
    compare: Annotated[
        str | Sequence[str] | None,
        Option(
            metavar="NAMES",
            help="Any of single,hybrid,handcrafted. May be repeated. [default: single,hybrid]",
        ),
        OnCommandLine(list[str]),
    ] = None
    episodes: Annotated[
        int, Option(help="The sweep's training dialogues. Other budgets scale with it.")
    ] = 3000
    eval_episodes: Annotated[int, Option(help="Test dialogues for each weight and seed.")] = 300
    seeds: run_flags.Seeds = 5
    seed: flags.Seed = 0
