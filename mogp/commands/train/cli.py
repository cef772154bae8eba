"""`mogp train`"""

import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mogp.commands import flags


@flags.with_flags(flags.task_options)
def train(
    task: flags.TaskArgument,
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the policy.")],
    weights: Annotated[
        str | None, Option(metavar="W", help="Train for this one weight or vector alone.")
    ] = None,
    learner: flags.Learner = None,
    policy: Annotated[
        Path | None, Option(metavar="FILE", help="Carry on training this policy.")
    ] = None,
    episodes: Annotated[int | None, Option(help="Training episodes. [default: by learner]")] = None,
    steps: flags.Steps = None,
    seed: flags.Seed = 0,
    gamma: flags.Gamma = None,
    force: Annotated[
        bool, Option("--force", help="Replace the file, and keep no copy of the policy in it.")
    ] = False,
    **options: Any,
) -> None:
    """Train one policy and save it."""
    import mogp
    from mogp.commands.train.call import TrainingWarning
    from mogp.report.terminal import print_text

    warnings.simplefilter("ignore", TrainingWarning)  # each is among the notes
    trained = mogp.train(
        task,
        out=out,
        weights=weights,  # type: ignore[arg-type]
        learner=learner,
        policy=policy,
        episodes=episodes,
        steps=steps,
        seed=seed,
        gamma=gamma,
        force=force,
        **options,
    )
    print_text(f"Saved {out}: {trained}")
    for note in trained.notes:
        print_text(f"Note: {note}", style="yellow", stderr=True)
