"""`mogp collect`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.commands import flags


def collect(
    task: flags.TaskArgument,
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="Where to write the log.")],
    episodes: Annotated[int, Option(help="How many to log.")] = 3000,
    seed: flags.Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    gamma: flags.Gamma = None,
    setting: flags.Setting = None,
    error_rate: flags.ErrorRate = None,
    no_hang_up: flags.NoHangUp = False,
    constraints: flags.Constraints = None,
    name_column: flags.NameColumn = None,
    objectives: flags.Objectives = None,
) -> None:
    """Log episodes from a mix of imperfect policies."""
    import mogp
    from mogp.commands.collect.report import collection_table
    from mogp.report.terminal import print_table

    log = mogp.collect(
        task,
        out=out,
        episodes=episodes,
        seed=seed,
        gamma=gamma,
        force=force,
        **flags.task_options(setting, error_rate, no_hang_up, constraints, name_column, objectives),
    )
    title = f"Wrote {log.path}: {log.episodes:,} episodes, {log.steps:,} steps"
    print_table(collection_table(log.means, title, log.policies))
