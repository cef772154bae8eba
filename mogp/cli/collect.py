"""`mogp collect`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.cli import options


def collect(
    task: options.TaskArgument,
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="Where to write the log.")],
    episodes: Annotated[int, Option(help="How many to log.")] = 3000,
    seed: options.Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    gamma: options.Gamma = None,
    setting: options.Setting = None,
    error_rate: options.ErrorRate = None,
    no_hang_up: options.NoHangUp = False,
    constraints: options.Constraints = None,
    name_column: options.NameColumn = None,
    objectives: options.Objectives = None,
) -> None:
    """Log episodes from a mix of imperfect policies."""
    import mogp
    from mogp.report.hybrid.tables import collection_table
    from mogp.report.terminal import print_table

    log = mogp.collect(
        task,
        out=out,
        episodes=episodes,
        seed=seed,
        gamma=gamma,
        force=force,
        **options.task_options(
            setting, error_rate, no_hang_up, constraints, name_column, objectives
        ),
    )
    title = f"Wrote {log.path}: {log.episodes:,} episodes, {log.steps:,} steps"
    print_table(collection_table(log.means, title, log.policies))
