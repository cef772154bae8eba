"""`mogp check`"""

from typing import Annotated, Any

from typer import Exit, Option

from mogp.commands import flags


@flags.with_flags(flags.task_options)
def check(
    task: flags.TaskArgument,
    seed: flags.Seed = 0,
    json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
    **options: Any,
) -> None:
    """Say what mogp understands of a task, and what is wrong. Exits 1 on a fault."""
    from mogp.commands.check.call import check
    from mogp.commands.check.report import print_check

    found = check(task, seed=seed, **options)
    if json:
        print(found.model_dump_json(indent=2))
    else:
        print_check(found)
    raise Exit(1 if found.faults else 0)
