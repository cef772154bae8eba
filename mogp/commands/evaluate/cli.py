"""`mogp evaluate`. Its flags are in `options.py`."""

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

    result = mogp.evaluate(**keywords(options))
    if json:
        print(result.model_dump_json(indent=2))
    else:
        note = (
            f"{options.policy}: means of {options.episodes:,} episodes at each weight, with 95% "
            f"intervals. Utility has a discount of {result.gamma:g}."
        )
        print_points(result.task, result.points, note=note)
    for caution in result.notes:
        print_text(f"Note: {caution}", style="yellow", stderr=True)
