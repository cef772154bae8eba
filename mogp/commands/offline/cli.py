"""`mogp offline`. Its flags are in `options.py`."""

from dataclasses import replace
from pathlib import Path

from mogp.commands.offline.options import ColumnFlags, OfflineOptions
from mogp.commands.options import command, keywords
from mogp.commands.run_flags import default_folder


@command(OfflineOptions)
def offline(options: OfflineOptions) -> None:
    """Learn who should get which action, from a table of logged decisions."""
    import mogp
    from mogp.commands.offline.report import offline_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    learning = {name: getattr(options, name) for name in ("weights", "allow_untried", "seed")}
    run = keywords(options, of=ColumnFlags) | learning
    out = Path(options.out or default_folder(options.table, {"offline": run}))
    print_report(offline_report(mogp.offline(**keywords(replace(options, out=out)))))
    print_text(f"Wrote {out / 'report.html'}, beside the tables and policy.npz.", stderr=True)
