"""`mogp choose`. Its flags are in `options.py`."""

from typing import Annotated

from typer import Option

from mogp.commands.balance.options import ChooseOptions
from mogp.commands.options import command, keywords


@command(ChooseOptions)
def choose(
    options: ChooseOptions,
    json: Annotated[
        bool, Option("--json", help="Print the results, with the new choice, as JSON.")
    ] = False,
) -> None:
    """Apply another rule to a stored run. The folder is left as it is."""
    import mogp
    from mogp.commands.balance.report import balance_report
    from mogp.report.writer import print_report

    result = mogp.choose(**keywords(options))
    if json:
        print(result.model_dump_json(indent=1))
    else:
        print_report(balance_report(result))
