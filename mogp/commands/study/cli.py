"""`mogp study`. Its flags are in `options.py`."""

from dataclasses import replace
from pathlib import Path

from mogp.commands.options import command, keywords
from mogp.commands.run_flags import ExecutionFlags, default_folder
from mogp.commands.study.options import StudyOptions

# These only add runs or leave some out, so the study keeps its folder and its finished jobs.
_SAME_FOLDER = ("paper_only", "hang_up", "compare")


@command(StudyOptions)
def study(options: StudyOptions) -> None:
    """Repeat the paper's study on its six domains."""
    import mogp
    from mogp.commands.study.report import study_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    given = keywords(options, but=ExecutionFlags)
    run = {name: value for name, value in given.items() if name not in _SAME_FOLDER}
    out = Path(options.out or default_folder("study", run))
    result = mogp.study(**keywords(replace(options, out=out)))
    print_report(study_report(result))
    print_text(f"\nThe report is {out / 'report.html'}")
