"""`mogp balance`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mogp.commands import flags, run_flags


def balance(
    task: flags.TaskArgument,
    out: run_flags.Out = None,
    learner: flags.Learner = None,
    episodes: Annotated[
        int | None, Option(help="Training episodes for each seed. [default: by learner]")
    ] = None,
    steps: flags.Steps = None,
    eval_episodes: run_flags.EvalEpisodes = None,
    seeds: run_flags.Seeds = 5,
    seed: flags.Seed = 0,
    weights: flags.Weights = None,
    lattice: flags.Lattice = None,
    compare: run_flags.Compare = None,
    rule: run_flags.Rule = None,
    require: run_flags.Require = None,
    minimize: run_flags.Minimize = None,
    maximize: run_flags.Maximize = None,
    min_weight: run_flags.MinWeight = None,
    confidence: run_flags.Confidence = None,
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
    jobs: run_flags.Jobs = None,
    scheduler: run_flags.Scheduler = None,
    force: run_flags.Force = False,
    gamma: flags.Gamma = None,
    setting: flags.Setting = None,
    error_rate: flags.ErrorRate = None,
    no_hang_up: flags.NoHangUp = False,
    constraints: flags.Constraints = None,
    name_column: flags.NameColumn = None,
    objectives: flags.Objectives = None,
    max_steps: flags.MaxSteps = None,
) -> None:
    """Train one policy, sweep the weights and recommend a balance."""
    import mogp
    from mogp.commands.balance.report import balance_report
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
        **flags.task_options(
            setting, error_rate, no_hang_up, constraints, name_column, objectives, max_steps
        ),
    }
    # Folders keep the names that they had when the number of test episodes was always stated.
    out = out or run_flags.default_folder(task, run | {"eval_episodes": eval_episodes or 300})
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
