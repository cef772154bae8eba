"""The report of `hybrid`."""

from mogp.commands.hybrid.report.sections import hybrid_report

__all__ = ["hybrid_report"]
