"""`mogp balance`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mogp.cli import balance_options as flags
from mogp.cli import options


def balance(
    task: options.TaskArgument,
    out: flags.Out = None,
    learner: options.Learner = None,
    episodes: Annotated[
        int | None, Option(help="Training episodes for each seed. [default: by learner]")
    ] = None,
    steps: options.Steps = None,
    eval_episodes: flags.EvalEpisodes = None,
    seeds: flags.Seeds = 5,
    seed: options.Seed = 0,
    weights: options.Weights = None,
    lattice: options.Lattice = None,
    compare: flags.Compare = None,
    rule: flags.Rule = None,
    require: flags.Require = None,
    minimize: flags.Minimize = None,
    maximize: flags.Maximize = None,
    min_weight: flags.MinWeight = None,
    confidence: flags.Confidence = None,
    refine: Annotated[
        bool, Option("--refine", help="Sweep finer weights around the choice.")
    ] = False,
    retrain: Annotated[
        bool, Option("--retrain", help="Train at the chosen and the standard balance, and compare.")
    ] = False,
    warm_start: Annotated[
        Path | None, Option(metavar="LOGS", help="Start from logs that `mogp collect` wrote.")
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="POINT", help="The hypervolume's reference, in raw rewards, as 0,-50."),
    ] = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    force: flags.Force = False,
    gamma: options.Gamma = None,
    setting: options.Setting = None,
    error_rate: options.ErrorRate = None,
    no_hang_up: options.NoHangUp = False,
    constraints: options.Constraints = None,
    name_column: options.NameColumn = None,
    objectives: options.Objectives = None,
    max_steps: options.MaxSteps = None,
) -> None:
    """Train one policy, sweep the weights and recommend a balance."""
    import mogp
    from mogp.report.balance import balance_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    run: dict[str, Any] = {
        "learner": learner,
        "episodes": episodes,
        "steps": steps,
        "eval_episodes": eval_episodes,
        "seeds": seeds,
        "seed": seed,
        "weights": weights,
        "lattice": lattice,
        "warm_start": warm_start,
        "gamma": gamma,
        **options.task_options(
            setting, error_rate, no_hang_up, constraints, name_column, objectives, max_steps
        ),
    }
    # Folders keep the names that they had when the number of test episodes was always stated.
    out = out or flags.default_folder(task, run | {"eval_episodes": eval_episodes or 300})
    result = mogp.balance(
        task,
        out=out,
        compare=compare or (),
        rule=rule,
        require=require,
        minimize=minimize,
        maximize=maximize,
        min_weight=min_weight,
        confidence=confidence,
        refine=refine,
        retrain=retrain,
        reference=reference,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
        **run,
    )
    print_report(balance_report(result))
    print_text(f"\nThe report is {out / 'report.html'}")
