"""`mogp offline`, and `mogp act` for the policy that it saves."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mogp.cli import balance_options as flags
from mogp.cli import options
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
    weights: options.Weights = None,
    rule: flags.Rule = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help='A bound on a mean, as "cost<=0.3". May be repeated.'),
    ] = None,
    minimize: flags.Minimize = None,
    maximize: flags.Maximize = None,
    confidence: flags.Confidence = None,
    out: flags.Out = None,
    seed: options.Seed = 0,
    force: flags.Force = False,
) -> None:
    """Find the trade-off, and a policy, in a table of logged decisions."""
    import mogp
    from mogp.report.offline import offline_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    run: dict[str, Any] = {
        **{"action": action, "objectives": objectives, "costs": costs, "state": state},
        **{"categories": categories, "episode": episode, "step": step, "user": user},
        **{"propensity": propensity, "bins": _bins(bins), "weights": weights, "seed": seed},
    }
    out = out or flags.default_folder(table, {"offline": run})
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


def act(
    policy: Annotated[Path, Argument(metavar="POLICY", help="A policy.npz from `mogp offline`.")],
    rows: Annotated[
        list[str], Argument(metavar="TABLE | COL=VALUE...", help="A table, or one row's cells.")
    ],
    weights: Annotated[
        str | None, Option(help="One weight vector, as 0.9 or 0.2:0.3:0.5. [default: the choice]")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table here, rather than print it.")
    ] = None,
) -> None:
    """Apply a policy from `mogp offline` to one row, or to each row of a table."""
    from mogp.core.files import write_atomically
    from mogp.core.tables import csv_text
    from mogp.sources.logs.tables.policy import load_table_policy, with_actions

    loaded = load_table_policy(policy)
    if all("=" in cell for cell in rows) and not Path(rows[0]).exists():
        text = csv_text([loaded.action(dict(cell.split("=", 1) for cell in rows), weights)], [])
    elif len(rows) == 1:
        table = with_actions(loaded, rows[0], weights)
        text = csv_text(table.columns, table.iter_rows())
    else:
        raise InputError("give one table, or each cell of a row as COL=VALUE")
    if out is None:
        print(text, end="")
    elif out.exists():
        raise InputError(f"{out} exists: choose another --out, or delete it")
    else:
        write_atomically(out, text)


def _bins(text: str | None) -> int | list[float] | None:
    try:
        if text is None or text.strip().isdigit():
            return None if text is None else int(text)
        return [float(edge) for edge in options.split_list(text) or ()]
    except ValueError as error:
        raise InputError(f"--bins takes a count, or edges such as 0,0.5,2, not {text!r}") from error
