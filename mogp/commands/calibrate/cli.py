"""`mogp calibrate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.commands import flags


def calibrate(
    task: flags.TaskArgument,
    logs: Annotated[
        Path,
        Option(metavar="CORPUS", help="A .jsonl or .csv log of acts, or DSTC2 or ConvLab-3 data."),
    ],
    out: Annotated[Path, Option(metavar="FILE.toml", help="Where to write the setting.")],
    outcome: flags.Outcome = None,
    seed: flags.Seed = 0,
    force: Annotated[
        bool, Option("--force", help="Replace the file and its report if they exist.")
    ] = False,
    setting: Annotated[
        str | None,
        Option(help="Where to start: env1 to env6, or a .toml file. [default: env3]"),
    ] = None,
    constraints: flags.Constraints = None,
    name_column: flags.NameColumn = None,
) -> None:
    """Fit the dialogue simulator to logged calls."""
    import mogp
    from mogp.commands.calibrate.call import report_folder
    from mogp.commands.calibrate.report import calibration_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    reading = flags.task_options(setting, constraints=constraints, name_column=name_column)
    result = mogp.calibrate(task, logs, out=out, outcome=outcome, seed=seed, force=force, **reading)
    print_report(calibration_report(result))
    print_text(
        f"Wrote {out}, for --setting, and {report_folder(out) / 'report.html'}.", stderr=True
    )
