"""`mogp check`"""

from typing import Annotated

from typer import Exit, Option

from mogp.commands import flags


def check(
    task: flags.TaskArgument,
    seed: flags.Seed = 0,
    json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
    setting: flags.Setting = None,
    error_rate: flags.ErrorRate = None,
    no_hang_up: flags.NoHangUp = False,
    constraints: flags.Constraints = None,
    name_column: flags.NameColumn = None,
    objectives: flags.Objectives = None,
    max_steps: flags.MaxSteps = None,
) -> None:
    """Say what mogp understands of a task, and what is wrong. Exits 1 on a fault."""
    from mogp.commands.check.call import check
    from mogp.commands.check.report import print_check

    found = check(
        task,
        seed=seed,
        **flags.task_options(
            setting, error_rate, no_hang_up, constraints, name_column, objectives, max_steps
        ),
    )
    if json:
        print(found.model_dump_json(indent=2))
    else:
        print_check(found)
    raise Exit(1 if found.faults else 0)
