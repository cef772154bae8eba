"""A study, in a terminal and in a folder."""

from collections import Counter
from pathlib import Path
from typing import Any

from mogp.core.files import write_atomically
from mogp.core.study_results import StudyResult
from mogp.report import explorer, wording
from mogp.report.balance_tables import sweep_table
from mogp.report.measures import short
from mogp.report.page import render_page
from mogp.report.study_figures import study_charts
from mogp.report.study_runs import ORIGINS, success_reward, variants
from mogp.report.study_tables import all_curves_table, study_tables
from mogp.report.terminal import print_table, print_text


def write_study(result: StudyResult, folder: Path) -> None:
    """Write the tables as CSV and Markdown, the figures as PNG and SVG, and `report.html`."""
    tables = study_tables(result)
    write_atomically(folder / "curves.csv", all_curves_table(result).csv())
    write_atomically(folder / "tables.md", "\n".join(t.markdown() for t in tables.values()))
    for name, table in tables.items():
        write_atomically(
            folder / f"{name}.csv", table.with_column("source", _source(result, name)).csv()
        )
    charts = study_charts(result)
    for name, chart in charts.items():
        chart.picture.save(folder, name)
    page = render_page("study.html", result=result, charts=charts, tables=tables, **_parts(result))
    write_atomically(folder / "report.html", page)


def _source(result: StudyResult, table: str) -> str:
    return "Ultes et al. (2017)" if table == "table1-paper" else result.source


def print_study(result: StudyResult) -> None:
    """Print the tables, the verdict on each of the paper's claims, and the finding."""
    *tables, claims = study_tables(result).values()
    for table in tables:
        print_table(table)
        print_text()
    print_text(claims.title, style="bold")
    for claim in result.claims:
        print_text(
            f"{claim.name}, {wording.hang_up_label(claim.hang_up)}: {claim.verdict}.", style="bold"
        )
        print_text(claim.evidence)
    print_text()
    print_text(f"{study_headline(result)}.", style="bold green")
    for note in result.notes:
        print_text(f"Note: {note}", style="yellow")


def study_headline(result: StudyResult) -> str:
    variant = variants(result)[0]
    rewards = [
        reward
        for _, run in variant.runs
        if run.choice.status == "chosen" and (reward := success_reward(run)) is not None
    ]
    if not rewards:
        return f"{variant.label.capitalize()}, no balance stands out in any domain"
    low, high = short(min(rewards)), short(max(rewards))
    span = low if low == high else f"{low} to {high}, by domain,"
    exceptions = len(variant.runs) - len(rewards)
    rest = f"; no balance stands out in {wording.count(exceptions, 'domain')}" * bool(exceptions)
    return (
        f"{variant.label.capitalize()}, use a success reward of {span} "
        f"for a turn penalty of -1{rest}"
    )


def _verdicts(result: StudyResult) -> list[str]:
    sentences = []
    for variant in variants(result):
        tally = Counter(
            claim.verdict for claim in result.claims if claim.hang_up == variant.hang_up
        )
        claims = wording.count(tally.total(), "claim")
        sentences.append(
            f"{variant.label.capitalize()}, of the paper's {claims}: "
            f"{tally['holds']} upheld, {tally['holds in part']} upheld in part, "
            f"{tally['does not hold']} not upheld."
        )
    return sentences


def _parts(result: StudyResult) -> dict[str, Any]:
    settings = {"source": ORIGINS[result.source], "learner": result.learner}
    return {
        "origin": ORIGINS[result.source],
        "headline": study_headline(result),
        "verdicts": _verdicts(result),
        "variants": variants(result),
        "runs": [
            {
                "name": f"{domain.name}, {variant.label}",
                "suffix": variant.suffix,
                "position": position,
                "headline": wording.headline(run),
                "explanation": [*wording.explanation(run), *run.notes],
                "slider": explorer.slider(run),
                "sweep": sweep_table(run),
                "samples": explorer.telling_samples(run),
            }
            for variant in variants(result)
            for position, (domain, run) in enumerate(variant.runs)
        ],
        "settings": wording.facts({**settings, **wording.run_settings(result.settings)}),
    }
