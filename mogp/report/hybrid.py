"""A run of the hybrid learner, in a terminal, a folder and a notebook."""

from pathlib import Path

from mogp.core.files import write_atomically
from mogp.report import wording
from mogp.report.hybrid_figures import corpus_label, hybrid_charts
from mogp.report.hybrid_tables import as_task, decimals, heading, hybrid_tables, mirrors_paper
from mogp.report.measures import p_value_text
from mogp.report.page import render_page
from mogp.report.terminal import print_table, print_text
from mogp.sources.logs.hybrid.results import HybridResult


def write_hybrid(result: HybridResult, folder: Path) -> None:
    """Write each table as CSV, each figure as PNG and SVG, and `report.html`."""
    tables, charts = hybrid_tables(result), hybrid_charts(result)
    page = render_page(
        "hybrid.html",
        result=result,
        title=corpus_label(result),
        tables=tables,
        charts=charts,
        headline=_headline(result),
        findings=_findings(result),
        balance=_balance(result),
        models=_models(result),
        settings=wording.facts({**result.settings.model_dump(), **(result.reward or {})}),
    )
    for name, table in tables.items():
        write_atomically(folder / f"{name}.csv", table.csv())
    for name, chart in charts.items():
        chart.picture.save(folder, name)
    write_atomically(folder / "report.html", page)


def print_hybrid(result: HybridResult) -> None:
    print_text(corpus_label(result), style="bold")
    print_text(" ".join(_models(result)))
    for name, table in hybrid_tables(result).items():
        if name not in ("trials", "tests") and (name != "table4" or mirrors_paper(result)):
            print_text()
            print_table(table)
    print_text()
    print_text(f"{_headline(result)}.", style="bold")
    for paragraph in (*_findings(result), *_balance(result)):
        print_text(paragraph)
    for note in result.notes:
        print_text(f"Note: {note}", style="yellow")


def hybrid_notebook_html(result: HybridResult) -> str:
    *_, chart = hybrid_charts(result).values()
    paragraphs = [f"{corpus_label(result)}.", *_findings(result), *_balance(result), *result.notes]
    table = hybrid_tables(result)["table3"]
    return render_page(
        "notebook.html", headline=_headline(result), paragraphs=paragraphs, table=table, chart=chart
    )


def _headline(result: HybridResult) -> str:
    gain = result.comparisons[0].difference
    verb = "ties with" if gain.p_value >= 0.05 else "beats" if gain.mean > 0 else "trails"
    return f"The hybrid policy {verb} pure SL on the learned user"


def _findings(result: HybridResult) -> list[str]:
    scores = {name: f"{score:.{decimals(result)}f}" for name, score in result.scores.items()}
    p_value = p_value_text(result.comparisons[0].difference.p_value)
    findings = [
        f"Its {heading(result.score)} is {scores['hybrid']}, against {scores['supervised']} for "
        f"pure SL (p {p_value if '<' in p_value else '= ' + p_value}), {scores['reinforcement']} "
        f"for pure RL and {scores['logged']} for the logged calls. The saved policy uses "
        f"{result.policy_rule}."
    ]
    if mirrors_paper(result):
        average = next(row for row in result.until_offer if not row.learned).means[result.score]
        order = [result.scores["hybrid"], result.scores["supervised"], average]
        holds = order[0] > order[1] > order[2] > result.scores["reinforcement"]
        findings.append(
            "In the means, the paper's order (hybrid, pure SL, the average system, pure RL) "
            f"{'holds' if holds else 'does not hold'}."
        )
    if result.logging_policies:
        findings.append(f"All this depends on what made the logs. {result.logging_policies}")
    return findings


def _balance(result: HybridResult) -> list[str]:
    """The recommendation, its reasons and what to try."""
    if not (choice := result.choice):
        return []
    verb = "use" if choice.status == "chosen" else "no clear choice; the fallback is"
    label = wording.balance_label(as_task(result), choice)
    caution = "It rests on a user learned from the logs, so test it on real users."
    lines = (f"Model-based balance: {verb} {label}.", choice.message, choice.advice, caution)
    return [line for line in lines if line]


def _models(result: HybridResult) -> list[str]:
    fit = result.fit
    sentences = [
        f"{result.dialogues:,} dialogues from {result.users:,} users: {result.decisions:,} "
        f"decisions, {result.features:,} features and {result.actions:,} actions.",
        f"Held out, S has a perplexity of {result.perplexity:.2f} ({fit.unigram_perplexity:.1f} "
        f"without the state), and Q a root mean square error of {fit.q_error:.3g} "
        f"({fit.mean_error:.3g} for the mean).",
    ]
    if fit.user_perplexity is not None:
        sentences.append(f"The log-linear user has a perplexity of {fit.user_perplexity:.2f}.")
    if result.success_correlations:
        pairs = [f"{r:.2f} for the {heading(s)}" for s, r in result.success_correlations.items()]
        sentences.append(f"The correlation with logged success is {wording.listing(pairs)}.")
    return sentences
