"""The report of `hybrid`."""

from mogp.report.hybrid.sections import hybrid_report

__all__ = ["hybrid_report"]
