"""A study, in a terminal and in a folder."""

from pathlib import Path
from typing import Any

from mogp.core.files import write_atomically
from mogp.report import explorer, wording
from mogp.report.balance_tables import sweep_table
from mogp.report.measures import short
from mogp.report.page import render_page
from mogp.report.study_figures import study_charts
from mogp.report.study_runs import ORIGINS, success_reward, variants
from mogp.report.study_tables import all_curves_table, study_tables
from mogp.report.terminal import print_table, print_text
from mogp.sources.study.results import Claim, StudyResult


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
    for name, judgements in _by_claim(result).items():
        print_text(f"\n{name}", style="bold")
        for claim in judgements:
            setting = wording.capital(wording.hang_up_label(claim.hang_up))
            print_text(f"{setting}: {claim.verdict}. {claim.evidence}")
    print_text(f"\n{study_headline(result)}.", style="bold green")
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
    span = low if low == high else f"{low} to {high}, depending on the domain"
    exceptions = len(variant.runs) - len(rewards)
    rest = f"; no balance stands out in {wording.count(exceptions, 'domain')}" if exceptions else ""
    return f"{variant.label.capitalize()}, at -1 a turn, use a success reward of {span}{rest}"


def _by_claim(result: StudyResult) -> dict[str, list[Claim]]:
    names = dict.fromkeys(claim.name for claim in result.claims)
    return {name: [claim for claim in result.claims if claim.name == name] for name in names}


def _verdicts(result: StudyResult) -> list[str]:
    sentences = []
    for variant in variants(result):
        verdicts = [claim.verdict for claim in result.claims if claim.hang_up == variant.hang_up]
        partly = verdicts.count("holds in part")
        sentences.append(
            f"{variant.label.capitalize()}, the results support {verdicts.count('holds')} of the "
            f"paper's {wording.count(len(verdicts), 'claim')}"
            + (f", and {partly} more in part." if partly else ".")
        )
    return sentences


def _parts(result: StudyResult) -> dict[str, Any]:
    settings = {"source": ORIGINS[result.source], "learner": result.learner}
    return {
        "origin": ORIGINS[result.source],
        "headline": study_headline(result),
        "verdicts": _verdicts(result),
        "claims": _by_claim(result),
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
