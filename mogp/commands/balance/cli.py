"""`mogp balance`. Its flags are in `options.py`."""

from dataclasses import replace
from pathlib import Path

from mogp.commands.balance.options import BalanceOptions
from mogp.commands.options import command, keywords
from mogp.commands.run_flags import ExecutionFlags, SweepChoiceFlags, default_folder

# These only add to a run or choose from it, so the run keeps its folder and its finished jobs.
_SAME_FOLDER = ("compare", "refine", "retrain", "reference")


@command(BalanceOptions)
def balance(options: BalanceOptions) -> None:
    """Train one policy, sweep the weights and recommend a balance."""
    import mogp
    from mogp.commands.balance.report import balance_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    out = Path(options.out or _default_folder(options))
    result = mogp.balance(**keywords(replace(options, out=out)))
    print_report(balance_report(result))
    print_text(f"\nThe report is {out / 'report.html'}")


def _default_folder(options: BalanceOptions) -> Path:
    ignored = {*_SAME_FOLDER, *keywords(options, of=SweepChoiceFlags)}
    run = {
        name: value
        for name, value in keywords(options, but=ExecutionFlags).items()
        if name not in ignored and value is not None
    }
    return default_folder(str(options.task), run)
