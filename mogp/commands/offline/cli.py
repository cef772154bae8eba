"""`mogp offline`"""

from typing import Annotated, Any

from typer import Argument, Option

from mogp.commands import flags, run_flags
from mogp.core.errors import InputError


def _column(text: str, metavar: str = "COL") -> Any:
    return Option(metavar=metavar, help=text)


def offline(
    table: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="A .csv, .tsv or .parquet file; a Minari data set, as its folder or minari:ID; "
            "or offers, which is synthetic.",
        ),
    ],
    action: Annotated[str, _column("The action that was taken.")],
    objectives: Annotated[str, _column("The outcomes to trade off, as a,b.", "COLS")],
    costs: Annotated[str | None, _column("The objectives of which less is better.", "COLS")] = None,
    state: Annotated[
        str | None, _column("What was known before the decision. [default: the rest]", "COLS")
    ] = None,
    categories: Annotated[str | None, _column("Numbers that are only codes.", "COLS")] = None,
    episode: Annotated[str | None, _column("Joins rows into episodes.")] = None,
    step: Annotated[str | None, _column("Orders an episode. [default: the rows' order]")] = None,
    propensity: Annotated[
        str | None, _column("The chance that the logged action had. [default: estimated]")
    ] = None,
    user: Annotated[str | None, _column("Rows that share it are not independent.")] = None,
    bins: Annotated[
        str | None,
        _column("Group a numeric action into N bins, or at upper edges such as 0,0.5,2.", "N"),
    ] = None,
    weights: flags.Weights = None,
    rule: run_flags.Rule = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help='A bound on a mean, as "cost<=0.3". May be repeated.'),
    ] = None,
    minimize: run_flags.Minimize = None,
    maximize: run_flags.Maximize = None,
    confidence: run_flags.Confidence = None,
    out: run_flags.Out = None,
    seed: flags.Seed = 0,
    force: run_flags.Force = False,
) -> None:
    """Find the trade-off, and a policy, in a table of logged decisions."""
    import mogp
    from mogp.commands.offline.report import offline_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    run: dict[str, Any] = {
        **{"action": action, "objectives": objectives, "costs": costs, "state": state},
        **{"categories": categories, "episode": episode, "step": step, "user": user},
        **{"propensity": propensity, "bins": _bins(bins), "weights": weights, "seed": seed},
    }
    out = out or run_flags.default_folder(table, {"offline": run})
    result = mogp.offline(
        table,
        **run,
        rule=rule,
        require=require,
        minimize=minimize,
        maximize=maximize,
        confidence=confidence,
        out=out,
        force=force,
    )
    print_report(offline_report(result))
    print_text(f"Wrote {out / 'report.html'}, beside the tables and policy.npz.", stderr=True)


def _bins(text: str | None) -> int | list[float] | None:
    try:
        if text is None or text.strip().isdigit():
            return None if text is None else int(text)
        return [float(edge) for edge in flags.split_list(text) or ()]
    except ValueError as error:
        raise InputError(f"--bins takes a count, or edges such as 0,0.5,2, not {text!r}") from error
