"""`mogp tune`. Its flags are in `options.py`."""

import sys
from dataclasses import replace
from pathlib import Path

from mogp.commands.options import command, keywords
from mogp.commands.run_flags import default_folder
from mogp.commands.tune.options import TuneOptions


@command(TuneOptions)
def tune(options: TuneOptions) -> None:
    """Find reward weights for your own trainer, in a dozen trainings."""
    import mogp
    from mogp.commands.tune.report import tune_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    if options.train is not None:
        sys.path.insert(0, str(Path.cwd()))  # as `python` would
    out = Path(options.out or _default_folder(options))
    result = mogp.tune(**keywords(replace(options, out=out)))
    print_report(tune_report(result))
    print_text(f"\nThe report is {out / 'report.html'}")


def _default_folder(options: TuneOptions) -> Path:
    from mogp.commands.tune.space import make_space

    identity: dict[str, object] = {
        "trainer": options.train or options.run or options.table,
        "task": (options.task, options.eval_episodes),
        "seed": options.seed,
        "start": make_space(options.start, options.ranges, options.fixed).start,
    }
    return default_folder("tune", identity | options.trial_settings)
