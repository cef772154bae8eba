"""`mogp calibrate`. Its other flags are in `options.py`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.commands.calibrate.options import CalibrateOptions
from mogp.commands.options import command, keywords


@command(CalibrateOptions)
def calibrate(
    options: CalibrateOptions,
    out: Annotated[Path, Option(metavar="FILE.toml", help="Where to write the setting.")],
) -> None:
    """Fit the dialogue simulator to logged calls, starting from --setting."""
    import mogp
    from mogp.commands.calibrate.call import report_folder
    from mogp.commands.calibrate.report import calibration_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    result = mogp.calibrate(**keywords(replace(options, out=out)))
    print_report(calibration_report(result))
    page = report_folder(out) / "report.html"
    what = "the fitted setting" if result.kept else "the starting setting, unchanged,"
    print_text(f"Wrote {what} to {out}, for --setting. The report is {page}.", stderr=True)
