"""Tables, figures and pages. This layer reads results and computes none."""

from mogp.report.balance import print_balance, print_points, write_balance
from mogp.report.notebook import notebook_html
from mogp.report.study import print_study, write_study

__all__ = [
    "notebook_html",
    "print_balance",
    "print_points",
    "print_study",
    "write_balance",
    "write_study",
]
