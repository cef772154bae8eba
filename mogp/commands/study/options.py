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

PAPERS_SEEDS = 5
MANY_SEEDS = 28  # fixed from a pilot on other seeds: see docs/measurements/study.md


@dataclass(frozen=True, kw_only=True)
class StudyOptions(run_flags.ExecutionFlags):
    domain_dir: Annotated[
        str | PathLike[str] | None,
        Option(metavar="DIR", help="PyDial's domain files. [default: the synthetic domains]"),
        OnCommandLine(Path),
    ] = None
    as_published: Annotated[
        bool,
        Option(
            "--as-published",
            help="Follow the paper and its authors' code: their learner, state and test of "
            "success, and no hang-up.",
        ),
    ] = False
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
    seeds: Annotated[
        int | None,
        Option(help=f"Policies to train of each kind. [default: 5, or as published {MANY_SEEDS}]"),
    ] = None
    seed: flags.Seed = 0
