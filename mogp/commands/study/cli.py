"""`mogp study`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mogp.commands import flags, run_flags


def study(
    domain_dir: Annotated[
        Path | None,
        Option(metavar="DIR", help="PyDial's domain files. [default: the synthetic domains]"),
    ] = None,
    learner: Annotated[str, Option(metavar="NAME", help="paper or shared.")] = "paper",
    out: run_flags.Out = None,
    domains: Annotated[
        str | None, Option(metavar="NAMES", help="Some of the six domains, as TV,Laptops.")
    ] = None,
    paper_only: Annotated[
        bool, Option("--paper-only", help="One setting; no hybrid baseline or error rates.")
    ] = False,
    no_hang_up: flags.NoHangUp = False,
    compare: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="Any of single,hybrid,handcrafted. May be repeated. [default: single,hybrid]",
        ),
    ] = None,
    episodes: Annotated[
        int, Option(help="The sweep's training episodes. Other budgets scale with it.")
    ] = 3000,
    eval_episodes: run_flags.EvalEpisodes = 300,
    seeds: run_flags.Seeds = 5,
    seed: flags.Seed = 0,
    jobs: run_flags.Jobs = None,
    scheduler: run_flags.Scheduler = None,
    force: run_flags.Force = False,
) -> None:
    """Repeat the paper's study on its six domains."""
    import mogp
    from mogp.commands.study.report import study_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    run: dict[str, Any] = {
        "domain_dir": domain_dir,
        "learner": learner,
        "episodes": episodes,
        "eval_episodes": eval_episodes,
        "seeds": seeds,
        "seed": seed,
        **({} if domains is None else {"domains": domains}),
    }
    out = out or run_flags.default_folder("study", run)
    result = mogp.study(
        out=out,
        paper_only=paper_only,
        hang_up=not no_hang_up,
        compare=compare,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
        **run,
    )
    print_report(study_report(result))
    print_text(f"\nThe report is {out / 'report.html'}")
