"""`mogp hybrid`. Its flags are in `options.py`."""

from dataclasses import replace
from pathlib import Path

from mogp.commands.hybrid.options import HybridOptions
from mogp.commands.options import command, keywords
from mogp.commands.run_flags import FolderFlags, default_folder


@command(HybridOptions)
def hybrid(options: HybridOptions) -> None:
    """Learn a policy, and a balance, from logs alone."""
    import mogp
    from mogp.commands.hybrid.report import hybrid_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    run = keywords(options, but=FolderFlags)
    out = Path(options.out or default_folder(str(options.corpus), run))
    print_report(hybrid_report(mogp.hybrid(**keywords(replace(options, out=out)))))
    print_text(f"Wrote {out / 'report.html'}, beside the tables and policy.npz.", stderr=True)
