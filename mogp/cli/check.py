"""`mogp check`"""

from typing import Annotated

from typer import Exit, Option

from mogp.cli import options


def check(
    task: options.TaskArgument,
    seed: options.Seed = 0,
    json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
    setting: options.Setting = None,
    error_rate: options.ErrorRate = None,
    no_hang_up: options.NoHangUp = False,
    constraints: options.Constraints = None,
    name_column: options.NameColumn = None,
    objectives: options.Objectives = None,
    max_steps: options.MaxSteps = None,
) -> None:
    """Say what mogp understands of a task, and what is wrong. Exits 1 on a fault."""
    from mogp.api.check import check
    from mogp.report.check import print_check

    found = check(
        task,
        seed=seed,
        **options.task_options(
            setting, error_rate, no_hang_up, constraints, name_column, objectives, max_steps
        ),
    )
    if json:
        print(found.model_dump_json(indent=2))
    else:
        print_check(found)
    raise Exit(1 if found.faults else 0)
