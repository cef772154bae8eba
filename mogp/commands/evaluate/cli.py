"""`mogp evaluate`. Its flags are in `options.py`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.commands.evaluate.options import EvaluateOptions
from mogp.commands.options import command, keywords


@command(EvaluateOptions)
def evaluate(
    options: EvaluateOptions,
    json: Annotated[bool, Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Test a policy at each weight, on the same episodes."""
    import mogp
    from mogp.commands.evaluate.report import print_points
    from mogp.report.terminal import print_text

    sys.path.append(str(Path.cwd()))  # for a policy in a module here
    result = mogp.evaluate(**keywords(options))
    if json:
        print(result.model_dump_json(indent=2))
    else:
        print_points(result.task, result.points, note=f"{options.policy}: {result.basis}")
    for caution in result.notes:
        print_text(f"Note: {caution}", style="yellow", stderr=True)
