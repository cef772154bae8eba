"""The report of `study`."""

from mogp.commands.study.report.sections import study_report, write_study

__all__ = ["study_report", "write_study"]
