"""`mogp choose`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mogp.cli import balance_options as flags


def choose(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `mogp balance` wrote.")],
    rule: flags.Rule = None,
    require: flags.Require = None,
    minimize: flags.Minimize = None,
    maximize: flags.Maximize = None,
    min_weight: flags.MinWeight = None,
    confidence: flags.Confidence = None,
    json: Annotated[
        bool, Option("--json", help="Print the results, with the new choice, as JSON.")
    ] = False,
) -> None:
    """Apply another rule to a stored run. The folder is left as it is."""
    import mogp
    from mogp.report.balance import balance_report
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
