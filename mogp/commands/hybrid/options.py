"""The options of `hybrid`. Each field is a keyword of the call, and a flag."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Annotated

from typer import Argument, Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine
from mogp.commands.run_flags import FolderFlags, SweepChoiceFlags, WeightGrid
from mogp.core.errors import InputError
from mogp.core.text import comma_list


def _parse_reward(text: str) -> dict[str, float]:
    terms = (term.partition("=") for term in comma_list(text))
    try:
        return {name.strip().lower(): float(weight) for name, _, weight in terms}
    except ValueError as error:
        raise InputError(f"write each reward term as name=weight, not {text!r}") from error


@dataclass(frozen=True, kw_only=True)
class HybridOptions(SweepChoiceFlags, FolderFlags):
    corpus: Annotated[
        str | PathLike[str],
        Argument(
            metavar="CORPUS",
            help="A .jsonl or .csv log, DSTC2 or ConvLab-3 data (a folder or an archive), "
            "or flights, which is synthetic.",
        ),
        OnCommandLine(str),
    ] = field(kw_only=False)
    weights: WeightGrid = None
    reward: Annotated[
        Mapping[str, float] | None,
        Option(help="Other weights for the outcomes, as success=200,task_ease=0."),
        OnCommandLine(str, _parse_reward),
    ] = None
    score: Annotated[
        str | None, Option(help="How calls are scored: task or slots. [default: by corpus]")
    ] = None
    outcome: flags.Outcome = None
    folds: Annotated[int, Option(help="Cross-validation folds, split by user.")] = 5
    calls: Annotated[int, Option(help="Simulated calls for each policy.")] = 10_000
    trace_decay: Annotated[float, Option(help="The lambda of SARSA(lambda).")] = 0.9
    gamma: Annotated[float, Option(help="The discount, for logs from collect.")] = 1.0
    seed: flags.Seed = 0
