"""A result as a notebook shows it."""

from mogp.report import wording
from mogp.report.balance_figures import curves_chart
from mogp.report.balance_tables import sweep_table
from mogp.report.page import render_page
from mogp.report.study import study_headline
from mogp.report.study_figures import figure_1
from mogp.report.study_runs import variants
from mogp.report.study_tables import study_tables
from mogp.sources.study.results import StudyResult
from mogp.sources.sweep.results import BalanceResult


def notebook_html(result: BalanceResult | StudyResult) -> str:
    """The recommendation, a table and a figure, with no script and no style sheet."""
    if isinstance(result, StudyResult):
        variant = variants(result)[0]
        headline, paragraphs = study_headline(result), []
        table, chart = study_tables(result)[f"choices{variant.suffix}"], figure_1(result, variant)
    else:
        headline = wording.headline(result)
        paragraphs = [f"{wording.task_line(result.task)}.", *wording.explanation(result)]
        table, chart = sweep_table(result, brief=True), curves_chart(result)
    paragraphs += result.notes
    return render_page(
        "notebook.html", headline=headline, paragraphs=paragraphs, table=table, chart=chart
    )
