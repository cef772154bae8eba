"""The options of `offline`. Each field is a keyword of the call, and a flag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from typer import Argument, Option

from mogp.commands import flags
from mogp.commands.options import OnCommandLine
from mogp.commands.run_flags import ChoiceFlags, FolderFlags, WeightGrid
from mogp.core.errors import InputError
from mogp.core.text import comma_list

Names = str | Sequence[str]
_TEXT = OnCommandLine(str)


def _column(text: str, metavar: str = "COL") -> Any:
    return Option(metavar=metavar, help=text)


def _parse_bins(text: str) -> int | list[float]:
    try:
        return int(text) if text.strip().isdigit() else list(map(float, comma_list(text)))
    except ValueError as error:
        raise InputError(f"--bins takes a count, or edges such as 0,0.5,2, not {text!r}") from error


@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    """What the table's columns are for. `Roles` checks them."""

    action: Annotated[str, _column("The action that was taken.")]
    objectives: Annotated[Names, _column("The outcomes: one, or several as a,b.", "COLS"), _TEXT]
    costs: Annotated[
        Names | None, _column("Objectives of which less is better.", "COLS"), _TEXT
    ] = None
    state: Annotated[
        Names | None,
        _column("What was known before the decision. [default: the rest]", "COLS"),
        _TEXT,
    ] = None
    ignore: Annotated[
        Names | None, _column("Columns to leave out of the state.", "COLS"), _TEXT
    ] = None
    categories: Annotated[Names | None, _column("Numbers that are only codes.", "COLS"), _TEXT] = (
        None
    )
    episode: Annotated[str | None, _column("Joins rows into episodes.")] = None
    step: Annotated[str | None, _column("Orders an episode. [default: the rows' order]")] = None
    propensity: Annotated[
        str | None, _column("The chance that the logged action had. [default: estimated]")
    ] = None
    randomized: Annotated[
        bool, Option("--randomized", help="The actions were drawn at random, as in an experiment.")
    ] = False
    user: Annotated[
        str | None, _column("Rows that share it are not independent. [default: an identifier]")
    ] = None
    time: Annotated[
        str | None, _column("When each decision was made. [default: the latest date column]")
    ] = None
    fill: Annotated[
        Names | Mapping[str, object] | None,
        _column("What an empty outcome or action means, as sales=0 or sales=drop.", "COL=VALUE"),
        OnCommandLine(list[str]),
    ] = None
    bins: Annotated[
        int | Sequence[float] | None,
        _column("Group a numeric action into N bins, or at upper edges such as 0,0.5,2.", "N"),
        OnCommandLine(str, _parse_bins),
    ] = None
    encoding: Annotated[
        str | None, _column("Of a text file, such as cp1252. [default: UTF-8]", "NAME")
    ] = None


@dataclass(frozen=True, kw_only=True)
class OfflineOptions(ColumnFlags, ChoiceFlags, FolderFlags):
    table: Annotated[
        Any,
        Argument(
            metavar="TABLE",
            help="A .csv, .tsv, .csv.gz, .xlsx or .parquet file, or a folder of Parquet files; a "
            "Minari data set, as its folder or minari:ID; or offers, which is synthetic.",
        ),
        _TEXT,
    ] = field(kw_only=False)
    weights: WeightGrid = None
    require: Annotated[
        Names | None,
        Option(metavar="EXPR", help='A bound on a mean, as "cost<=0.3". May be repeated.'),
        OnCommandLine(list[str]),
    ] = None
    allow_untried: Annotated[
        bool,
        Option("--allow-untried", help="Let the policy take an action where the logs never did."),
    ] = False
    seed: flags.Seed = 0
