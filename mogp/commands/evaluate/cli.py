"""`mogp evaluate`"""

from typing import Annotated, Any

from typer import Option

from mogp.commands import flags


@flags.with_flags(flags.task_options)
def evaluate(
    task: flags.TaskArgument,
    policy: Annotated[str, Option(metavar="FILE", help="A policy file, handcrafted or random.")],
    episodes: Annotated[int, Option(help="Test episodes at each weight.")] = 300,
    weights: flags.Weights = None,
    lattice: flags.Lattice = None,
    seed: flags.Seed = 0,
    gamma: flags.Gamma = None,
    json: Annotated[bool, Option("--json", help="Print JSON in place of a table.")] = False,
    **options: Any,
) -> None:
    """Test a policy at each weight, on the same episodes."""
    import mogp
    from mogp.commands.evaluate.report import print_points
    from mogp.report.terminal import print_text

    result = mogp.evaluate(
        task,
        policy,
        weights=weights,
        lattice=lattice,
        episodes=episodes,
        seed=seed,
        gamma=gamma,
        **options,
    )
    if json:
        print(result.model_dump_json(indent=2))
    else:
        note = f"{policy}: means of {episodes:,} episodes at each weight, with 95% intervals."
        note += f" Utility has a discount of {result.gamma:g}."
        print_points(result.task, result.points, note=note)
    for caution in result.notes:
        print_text(f"Note: {caution}", style="yellow", stderr=True)
