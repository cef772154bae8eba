"""`mogp check`. Its flags are in `options.py`."""

from typing import Annotated

from typer import Exit, Option

from mogp.commands.check.options import CheckOptions
from mogp.commands.options import command, keywords


@command(CheckOptions)
def check(
    options: CheckOptions,
    json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
) -> None:
    """Say what mogp understands of a task, and what is wrong. Exits 1 on a fault."""
    import mogp
    from mogp.commands.check.report import print_check

    found = mogp.check(**keywords(options))
    if json:
        print(found.model_dump_json(indent=2))
    else:
        print_check(found)
    raise Exit(1 if found.faults else 0)
