"""The options of `balance` and `choose`. Each field is a keyword of the call, and a flag."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mogp.commands import flags, run_flags
from mogp.commands.options import OnCommandLine
from mogp.commands.run_flags import ExecutionFlags, SweepChoiceFlags
from mogp.commands.task_flags import TaskFlags, WeightSpaceFlags

if TYPE_CHECKING:
    from mogp.learners.registry import LearnerChoice


@dataclass(frozen=True, kw_only=True)
class TrainerFlags(WeightSpaceFlags):
    """A trainer or policies of the user's own, in place of mogp's learners."""

    trainer: Annotated[
        Callable[..., Any] | str | None,
        Option(
            metavar="MODULE:FUNCTION",
            help="Your own trainer: a function of make_env and a seed that returns a policy.",
        ),
        OnCommandLine(str),
    ] = None
    policy: Annotated[
        Any,
        Option(
            metavar="MODULE:NAME",
            help="Your own policy, or a list of them, trained in mogp.RandomWeights.",
        ),
        OnCommandLine(str),
    ] = None

    @property
    def has_own_policy(self) -> bool:
        return self.trainer is not None or self.policy is not None


@dataclass(frozen=True, kw_only=True)
class BalanceOptions(TrainerFlags, SweepChoiceFlags, ExecutionFlags, TaskFlags):
    learner: Annotated[
        "LearnerChoice",
        Option(
            metavar="NAME",
            help="shared, replay, model, deep or paper; or the kernel product, rbf, matern or "
            "unbracketed. [default: the one that fits, by a short trial]",
        ),
        OnCommandLine(str),
    ] = None
    episodes: Annotated[
        int | None, Option(help="Training episodes for each seed. [default: by task]")
    ] = None
    steps: Annotated[
        int | None,
        Option(
            help="Training steps for each seed. A larger number carries a run on. [default: while "
            "the policy improves, for about 20 minutes in all]"
        ),
    ] = None
    eval_episodes: run_flags.EvalEpisodes = None
    seeds: Annotated[
        int | None,
        Option(
            help="Policies to train, each with its own seed. [default: 5; with --trainer 1, and up "
            "to 3 while the answer is unsupported]"
        ),
    ] = None
    seed: flags.Seed = 0
    weights: run_flags.WeightGrid = None
    lattice: flags.Lattice = None
    compare: Annotated[
        str | Sequence[str],
        Option(
            metavar="NAMES", help="Add curves: any of single,hybrid,handcrafted. May be repeated."
        ),
        OnCommandLine(list[str]),
    ] = ()
    refine: Annotated[bool, Option("--refine", help="Sweep finer weights around the choice.")] = (
        False
    )
    retrain: Annotated[
        bool, Option("--retrain", help="Train at the chosen and the standard balance, and compare.")
    ] = False
    warm_start: Annotated[
        str | PathLike[str] | None,
        Option(metavar="LOGS", help="Start from any logs that `mogp hybrid` reads."),
        OnCommandLine(Path),
    ] = None
    reference: Annotated[
        str | Sequence[float] | None,
        Option(metavar="POINT", help="The hypervolume's reference, in raw rewards, as 0,-50."),
        OnCommandLine(str),
    ] = None
    gamma: flags.Gamma = None
    learner_settings: Mapping[str, Any] | None = None

    @property
    def seed_count(self) -> int:
        """A trainer's answer is one tested policy, so its verdict needs no second seed."""
        if self.seeds is not None:
            return self.seeds
        return 1 if self.has_own_policy else 5


@dataclass(frozen=True, kw_only=True)
class ChooseOptions(SweepChoiceFlags):
    folder: Annotated[
        str | PathLike[str],
        Argument(metavar="DIR", help="A folder that `mogp balance` wrote."),
        OnCommandLine(Path),
    ] = field(kw_only=False)
