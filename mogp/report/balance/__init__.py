"""The report of `balance`."""

from mogp.report.balance.sections import balance_report, print_points

__all__ = ["balance_report", "print_points"]
