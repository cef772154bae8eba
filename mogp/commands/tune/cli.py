"""`mogp tune`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mogp.commands import flags, run_flags


def tune(
    start: Annotated[
        list[str],
        Option(
            metavar="WEIGHTS",
            help="Your present weights, as speed=1,effort=0.01. The first keeps its value.",
        ),
    ],
    train: Annotated[
        str | None,
        Argument(
            metavar="[MODULE:FUNCTION]",
            help="A function of weights and a seed that returns named outcomes.",
        ),
    ] = None,
    run: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help='A command instead, as "python train.py --effort {effort} --seed {seed}". Its '
            "last line of output, or the file {out}, is JSON. No shell is used.",
        ),
    ] = None,
    table: Annotated[
        Path | None,
        Option(metavar="RUNS.csv", help="The runs so far. Alone, it prints what to run next."),
    ] = None,
    trials: Annotated[int, Option(help="Trainings to search with.")] = 12,
    confirm: Annotated[int, Option(help="Further trainings that test the answer.")] = 3,
    require: run_flags.Require = None,
    minimize: run_flags.Minimize = None,
    maximize: run_flags.Maximize = None,
    rule: run_flags.Rule = None,
    confidence: run_flags.Confidence = None,
    ranges: Annotated[
        list[str] | None,
        Option(
            "--range",
            metavar="TERM=LOW:HIGH",
            help="Where to look for a weight. [default: a factor of 1000 each way]",
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None, Option(metavar="TERMS", help="Terms that keep their weights.")
    ] = None,
    objectives: Annotated[
        list[str] | None, Option(metavar="NAMES", help="The outcomes to look at. [default: all]")
    ] = None,
    costs: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Outcomes of which less is better.")
    ] = None,
    task: Annotated[
        str | None,
        Option("--task", metavar="TASK", help="Test the policy that the function returns on this."),
    ] = None,
    eval_episodes: Annotated[
        int | None, Option(help="With --task: test episodes for each training. [default: 100]")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="End a training that takes longer.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(help="Trainings to run or suggest at once. [default: 1; on a cluster, 4]"),
    ] = None,
    scheduler: run_flags.Scheduler = None,
    out: run_flags.Out = None,
    seed: flags.Seed = 0,
    force: run_flags.Force = False,
) -> None:
    """Find reward weights for your own trainer, in a dozen trainings."""
    from mogp.commands.tune.call import tune
    from mogp.commands.tune.report import tune_report
    from mogp.commands.tune.space import make_space
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    if train is not None:
        sys.path.insert(0, str(Path.cwd()))  # as `python` would
    weights = make_space(start, ranges, fixed).start
    identity = {"trainer": train or run or table, "task": (task, eval_episodes), "seed": seed}
    out = out or run_flags.default_folder("tune", identity | {"start": weights})
    result = tune(
        train,
        start=weights,
        run=run,
        table=table,
        trials=trials,
        confirm=confirm,
        require=require,
        minimize=minimize,
        maximize=maximize,
        rule=rule,
        confidence=confidence,
        ranges=ranges,
        fixed=fixed,
        objectives=objectives,
        costs=costs,
        task=task,
        eval_episodes=eval_episodes,
        timeout=timeout,
        jobs=jobs,
        scheduler=scheduler,
        out=out,
        seed=seed,
        force=force,
    )
    print_report(tune_report(result))
    print_text(f"\nThe report is {out / 'report.html'}")
