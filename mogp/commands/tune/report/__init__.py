"""The report of `tune`."""

from mogp.commands.tune.report.sections import headline, tune_report

__all__ = ["headline", "tune_report"]
