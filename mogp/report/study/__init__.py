"""The report of `study`."""

from mogp.report.study.sections import study_report, write_study

__all__ = ["study_report", "write_study"]
