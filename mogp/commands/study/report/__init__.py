"""The report of `study`."""

from mogp.commands.study.report.sections import REPORT_FILES, study_report

__all__ = ["REPORT_FILES", "study_report"]
