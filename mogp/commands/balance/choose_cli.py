"""`mogp choose`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mogp.commands import run_flags


def choose(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `mogp balance` wrote.")],
    rule: run_flags.Rule = None,
    require: run_flags.Require = None,
    minimize: run_flags.Minimize = None,
    maximize: run_flags.Maximize = None,
    min_weight: run_flags.MinWeight = None,
    confidence: run_flags.Confidence = None,
    json: Annotated[
        bool, Option("--json", help="Print the results, with the new choice, as JSON.")
    ] = False,
) -> None:
    """Apply another rule to a stored run. The folder is left as it is."""
    import mogp
    from mogp.commands.balance.report import balance_report
    from mogp.report.writer import print_report

    result = mogp.choose(
        folder,
        rule=rule,
        require=require,
        minimize=minimize,
        maximize=maximize,
        min_weight=min_weight,
        confidence=confidence,
    )
    if json:
        print(result.model_dump_json(indent=1))
    else:
        print_report(balance_report(result))
