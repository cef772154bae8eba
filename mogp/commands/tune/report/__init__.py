"""The report of `tune`."""

from mogp.commands.tune.report.sections import headline, trial_line, tune_report

__all__ = ["headline", "trial_line", "tune_report"]
