"""The report of `balance`."""

from mogp.commands.balance.report.sections import balance_report

__all__ = ["balance_report"]
