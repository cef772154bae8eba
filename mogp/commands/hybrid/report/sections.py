"""The report of a run of the hybrid learner."""

from dataclasses import replace

from mogp.commands.hybrid.report.figures import (
    TRUE_PEN,
    corpus_label,
    departures_chart,
    scores_chart,
)
from mogp.commands.hybrid.report.tables import (
    NAMES,
    TERMS,
    heading,
    hybrid_tables,
    is_cut,
    mirrors_paper,
    score_measure,
)
from mogp.commands.hybrid.results import TRUE_USER, HybridResult
from mogp.core.conventions import Conventions
from mogp.decision import wording
from mogp.decision.results import Verdict
from mogp.report.document import Block, Caution, Report, Section, Tiles, html_only
from mogp.report.figures.style import LINE_STYLES
from mogp.report.measures import p_value_cell, weights_text
from mogp.report.sections.charts import curves_chart
from mogp.report.sections.decision import decision_blocks, repeat_section
from mogp.report.sections.explorer import evidence_section
from mogp.report.sections.tables import points_table
from mogp.report.table import Table
from mogp.report.tradeoff import Series, Tradeoff

_TONES: dict[str, Verdict] = {
    "better": "supported",
    "cannot tell": "uncertain",
    "worse": "unsupported",
}


def hybrid_report(result: HybridResult) -> Report:
    tables = hybrid_tables(result)
    tradeoff = _tradeoff(result)
    against = result.against_logged
    charts = [departures_chart(result, run) for run in reversed(result.cross_validations)]
    # The table that compares like with like comes first.
    first, second = ("table4", "table3") if is_cut(result) else ("table3", "table4")
    terms = [TERMS[score] for score in result.whole[0].means if score in TERMS]
    figure = scores_chart(result)
    scores: list[Block] = [
        figure,
        replace(tables[first], note=" ".join([tables[first].note, *terms])),
        tables.get(second) if mirrors_paper(result) else html_only(tables.get(second)),
        tables.get("paper"),
        html_only(tables["tests"]),
    ]
    influence: list[Block] = [TERMS["UO"], Section("", charts, "columns"), tables.get("trials")]
    settings = {**result.settings.model_dump(), **(result.reward or {})}
    exports = {
        name: _with_margins(table) if name in (first, second) else table
        for name, table in tables.items()
    }
    for at, name in enumerate(("curves", "curves-true")):
        if tradeoff and at < len(tradeoff.series):
            exports[name] = points_table(tradeoff, series=at)
    return Report(
        title=f"Learning from the logs of {corpus_label(result)}",
        origin="",
        headline=against.headline if against else "Run again to compare with the logged system",
        verdict=_TONES[against.verdict] if against else None,
        lead=[
            _tiles(result, tradeoff),
            against.detail if against else None,
            f"The model-based balance: {_balance_headline(tradeoff)}" if tradeoff else None,
            *_findings(result),
            *map(Caution, result.notes),
        ],
        sections=[
            Section("Learned policies and logged systems", scores),
            *(_balance(tradeoff) if tradeoff else ()),
            Section("How much RL helps", influence, only="page") if charts else None,
            Section("How far to trust the models", [_models(result), tables.get("users")]),
            repeat_section(result.command, settings, {}),
        ],
        preview=[tables[first], *([curves_chart(tradeoff)] if tradeoff else charts[:1])],
        exports=exports,
        figure=figure,
    )


def _tiles(result: HybridResult, tradeoff: Tradeoff | None) -> Tiles | None:
    if (against := result.against_logged) is None:
        return None
    measure, name = score_measure(result), heading(result.score)
    gap = f"difference: {measure.span(against.difference.ci95)}"
    tiles = [
        [f"{NAMES[against.policy]}: {name}", measure.text(against.score), "on the learned user"],
        [f"logged calls: {name}", measure.text(against.logged), gap],
    ]
    if tradeoff and (choice := tradeoff.choice) and choice.verdict != "unsupported":
        assert choice.weights is not None
        tiles.append([tradeoff.weight_label, weights_text(choice.weights), choice.verdict])
    return Tiles(tiles)


def _balance_headline(tradeoff: Tradeoff) -> str:
    assert tradeoff.choice
    headline = wording.headline(tradeoff.choice, tradeoff.objectives, tradeoff.conventions)
    return f"{headline}."


def _with_margins(table: Table) -> Table:
    """In a file, an interval is half its width."""
    return replace(
        table, header=[name.replace("95% interval", "95% margin") for name in table.header]
    )


def _findings(result: HybridResult) -> list[str]:
    findings = []
    if "hybrid" in result.scores:
        scores = {name: score_measure(result).text(score) for name, score in result.scores.items()}
        gain = result.comparisons[0].difference
        verb = "beats" if gain.mean > 0 else "trails"
        verb = verb if gain.p_value < 0.05 else "cannot be told from"
        p_value = p_value_cell(gain.p_value).text
        findings.append(
            f"On the learned user, the hybrid {verb} "
            f"pure SL: {scores['hybrid']} against {scores['supervised']} "
            f"(p {p_value if '<' in p_value else '= ' + p_value}). Pure RL scores "
            f"{scores['reinforcement']}. The saved policy uses {result.policy_rule}."
        )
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
    terms = ["SL", result.score, *["UO"] * result.policy_rule.startswith("U")]
    return [*findings, " ".join(TERMS[term] for term in terms if term in TERMS)]


def _tradeoff(result: HybridResult) -> Tradeoff | None:
    if not result.choice:
        return None
    series = [Series("learned user", result.curves["hybrid"], LINE_STYLES[0])]
    if TRUE_USER in result.curves:
        series.append(Series("true user", result.curves[TRUE_USER], TRUE_PEN))
    basis = f"{result.settings.calls:,} simulated calls, in {result.settings.folds} folds"
    conventions = (result.conventions or Conventions()).model_copy(update={"origin": "model-based"})
    name = corpus_label(result)
    return Tradeoff(name, result.objectives, conventions, series, result.choice, basis)


def _balance(tradeoff: Tradeoff) -> list[Block]:
    introduction = "The hybrid policy, with a user learned from the logs. No real user met it."
    return [
        evidence_section(tradeoff, introduction, "The hybrid policy at each weight (model-based)"),
        Section(
            "The model-based balance", [_balance_headline(tradeoff), *decision_blocks(tradeoff)]
        ),
    ]


def _models(result: HybridResult) -> str:
    fit = result.fit
    sentences = [
        f"{result.dialogues:,} dialogues from {result.users:,} users: {result.decisions:,} "
        f"decisions, {result.features:,} features and {result.actions:,} actions.",
        f"Held out, S (the model of what the logged systems do) has a perplexity of "
        f"{result.perplexity:.2f}, against {fit.unigram_perplexity:.1f} without the state. "
        "Perplexity is the number of actions that a model is, in effect, torn between.",
    ]
    if fit.q_error is not None:
        sentences.append(
            "Q (the model of the reward to come) has a root mean square error of "
            f"{fit.q_error:.3g}, against {fit.mean_error:.3g} for the mean."
        )
    if fit.user_perplexity is not None:
        sentences.append(f"The log-linear user has a perplexity of {fit.user_perplexity:.2f}.")
    if result.success_correlations:
        pairs = [f"{r:.2f} for the {heading(s)}" for s, r in result.success_correlations.items()]
        sentences.append(f"The correlation with logged success is {wording.listing(pairs)}.")
    return " ".join(sentences)
