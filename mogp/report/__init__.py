"""Reports: a source builds a `document.Report`, and `writer` shows it. Nothing is computed here."""

from pathlib import Path

from mogp.report import writer
from mogp.report.balance import balance_report
from mogp.report.study import study_report, write_study
from mogp.sources.study.results import StudyResult
from mogp.sources.sweep.results import BalanceResult

__all__ = ["notebook_html", "print_balance", "print_study", "write_balance", "write_study"]


def write_balance(result: BalanceResult, folder: Path) -> None:
    writer.write_report(balance_report(result), folder)


def print_balance(result: BalanceResult) -> None:
    writer.print_report(balance_report(result))


def print_study(result: StudyResult) -> None:
    writer.print_report(study_report(result))


def notebook_html(result: BalanceResult | StudyResult) -> str:
    report = study_report(result) if isinstance(result, StudyResult) else balance_report(result)
    return writer.notebook_html(report)
