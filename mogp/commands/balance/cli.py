"""`mogp balance`. Its flags are in `options.py`."""

import sys
from dataclasses import replace
from itertools import chain, count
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

    if options.has_own_policy:
        sys.path.insert(0, str(Path.cwd()))  # as `python` would
    out = Path(options.out or _default_folder(options))
    result = mogp.balance(**keywords(replace(options, out=out)))
    print_report(balance_report(result))
    print_text(f"\nThe report is {out / 'report.html'}")


def _default_folder(options: BalanceOptions) -> Path:
    """Return the same run's folder, else that of a run that can grow into it, else a new one."""
    from mogp.commands.balance.stored_plan import StoredPlan

    ignored = {*_SAME_FOLDER, "episodes", "steps", *keywords(options, of=SweepChoiceFlags)}
    if options.has_own_policy:  # whose trainings are stored apart from their tests
        ignored |= {"seeds", "eval_episodes", "weights", "lattice"}
    run = {
        name: value
        for name, value in keywords(options, but=ExecutionFlags).items()
        if name not in ignored and value is not None
    }
    first, budget = default_folder(str(options.task), run), (options.episodes, options.steps)
    names = chain([first], (first.with_name(f"{first.name}-{number}") for number in count(2)))
    found = sorted(first.parent.glob(f"{first.name}*"))
    plans = {folder: plan for folder in found if (plan := StoredPlan.read(folder))}
    same = [folder for folder, plan in plans.items() if plan.asked_budget == budget]
    shorter = [
        folder
        for folder, plan in plans.items()
        if plan.can_grow_to(folder, *budget) and plan.pick_for(*budget) == plan.learner_pick
    ]
    free = (folder for folder in names if folder not in plans)
    return next(chain(same, [] if options.force else shorter, free))
