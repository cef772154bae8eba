"""`mogp calibrate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.cli import options


def calibrate(
    task: options.TaskArgument,
    logs: Annotated[
        Path,
        Option(metavar="CORPUS", help="A .jsonl or .csv log of acts, or DSTC2 or ConvLab-3 data."),
    ],
    out: Annotated[Path, Option(metavar="FILE.toml", help="Where to write the setting.")],
    outcome: options.Outcome = None,
    seed: options.Seed = 0,
    force: Annotated[
        bool, Option("--force", help="Replace the file and its report if they exist.")
    ] = False,
    setting: Annotated[
        str | None,
        Option(help="Where to start: env1 to env6, or a .toml file. [default: env3]"),
    ] = None,
    constraints: options.Constraints = None,
    name_column: options.NameColumn = None,
) -> None:
    """Fit the dialogue simulator to logged calls."""
    import mogp
    from mogp.api.calibrate import report_folder
    from mogp.report.calibration import calibration_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    reading = options.task_options(setting, constraints=constraints, name_column=name_column)
    result = mogp.calibrate(task, logs, out=out, outcome=outcome, seed=seed, force=force, **reading)
    print_report(calibration_report(result))
    print_text(
        f"Wrote {out}, for --setting, and {report_folder(out) / 'report.html'}.", stderr=True
    )
