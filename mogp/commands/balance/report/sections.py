"""The report of one run."""

from dataclasses import replace

from mogp.commands.balance.report.learning import retraining_section, stages_section
from mogp.commands.balance.report.model import accuracy_section, trajectory_blocks
from mogp.commands.balance.results import BalanceResult, RunSettings
from mogp.commands.balance.trainer import report as trainer
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.report.document import Block, Report, Section, Transcript, html_only
from mogp.report.figures.style import LINE_STYLES
from mogp.report.measures import decimals_for, number, weights_cell, weights_text
from mogp.report.sections.charts import curves_chart
from mogp.report.sections.decision import decision_blocks, repeat_section
from mogp.report.sections.explorer import evidence_section
from mogp.report.sections.tables import curves_export, points_table
from mogp.report.table import Cell, Table
from mogp.report.text import one_line
from mogp.report.tradeoff import Series, Tradeoff

_BASELINE_PENS = {"single": LINE_STYLES[1], "hybrid": LINE_STYLES[2], "handcrafted": LINE_STYLES[3]}


def balance_report(result: BalanceResult) -> Report:
    task, choice, tradeoff = result.task, result.choice, tradeoff_of(result)
    introduction = _introduction(result)
    whose = "Your" if result.trainer else f"The {result.learner} learner's"
    title = f"{whose} policy, asked for each weight"
    settings = {
        "task": task.name,
        "source": task.source,
        "environment": task.env_id,
        "objectives": ", ".join(task.objectives.names),
        "scales": ", ".join(f"{scale:g}" for scale in task.objectives.scales),
        **task.details,
        **(trainer.settings(result.trainer) if result.trainer else {"learner": result.learner}),
        **run_settings(result.settings),
        **choice.criteria.model_dump(),
        "require": ", ".join(map(str, choice.criteria.require)) or None,
    }
    return Report(
        title=f"Reward balance for {one_line(task.name, 80)}",
        origin=task.conventions.origin,
        headline=wording.headline(
            choice, task.objectives, task.conventions, trainer.recommendation(result)
        ),
        verdict=choice.verdict,
        lead=[*decision_blocks(tradeoff, result.notes), *trainer.lead_blocks(result)],
        sections=[
            trainer.policies_section(result, tradeoff),
            evidence_section(tradeoff, introduction, title, sample_cards(result, tradeoff)),
            stages_section(result, tradeoff),
            accuracy_section(result.inspection),
            None if result.trainer else _approaches_section(result, tradeoff),
            retraining_section(result, tradeoff),
            samples_section(result, tradeoff),
            repeat_section(result.command, settings, result.versions),
        ],
        preview=[points_table(tradeoff, title, brief=True), curves_chart(tradeoff)],
        exports={"curves": curves_export(tradeoff, task.source, list(result.curves))},
    )


def _introduction(result: BalanceResult) -> str:
    """How the policies came about."""
    text = "One policy was trained over random weights, then asked for each weight in turn."
    if result.learner_reason:
        text += f" It uses the {result.learner} learner, because {result.learner_reason}."
    if stopping := result.stopping:
        steps = " to ".join(f"{n:,}" for n in sorted({min(stopping.steps), max(stopping.steps)}))
        text += (
            f" Each seed trained until it stopped improving, or for at most {stopping.limit:,} "
            f"steps, which came to {steps} steps."
        )
    return text


def tradeoff_of(result: BalanceResult) -> Tradeoff:
    task = result.task
    series = [_series(result, key) for key in result.curves]
    basis = f"{result.learner} learner, {testing(result.settings, task.conventions.episode)}"
    if result.trainer:
        basis = f"{format_count(result.settings.eval_episodes, 'test episode')} for each policy"
    return Tradeoff(task.name, task.objectives, task.conventions, series, result.choice, basis)


def testing(settings: RunSettings, episode: str) -> str:
    """The tests behind each mean, as in "5 seeds of 300 test dialogues"."""
    tests = format_count(settings.eval_episodes, f"test {episode}")
    return f"{format_count(settings.seeds, 'seed')} of {tests}"


def run_settings(settings: RunSettings) -> dict[str, object]:
    return {**settings.learner_settings, **settings.model_dump(exclude={"learner_settings"})}


def sample_cards(result: BalanceResult, tradeoff: Tradeoff) -> list[Block]:
    """Return one example episode for each point of the curve, or nothing if the task has none."""
    episode = wording.capital(tradeoff.conventions.episode)
    shown = trajectory_blocks(result.inspection)
    shown |= {sample.weights: [Transcript(sample.lines)] for sample in result.samples}
    cards: dict[object, Block] = {
        at: Section(f"{episode} at {tradeoff.weight_label} {weights_text(at)}", blocks, "card")
        for at, blocks in shown.items()
    }
    return [cards.get(point.weights) for point in result.curve] if cards else []


def samples_section(result: BalanceResult, tradeoff: Tradeoff) -> Section | None:
    """The samples at the lowest, the chosen and the highest weight."""
    if not (cards := sample_cards(result, tradeoff)):
        return None
    labels = {0: "low", len(cards) - 1: "high", tradeoff.chosen_number: tradeoff.standing}
    shown = [
        replace(card, title=f"{card.title} ({labels[at]})")
        for at, card in enumerate(cards)
        if at in labels and isinstance(card, Section)
    ]
    episode = tradeoff.conventions.episode
    text = f"The first seed's policy, in the same test {episode} at each weight."
    return Section(f"Sample {episode}s", [text, Section("", shown, "columns")], only="page")


def _series(result: BalanceResult, key: str) -> Series:
    """An approach, with what its whole curve cost to train for one seed."""
    approach, kind = result.approaches[key], "logged" if key == "hybrid" else "training"
    cost = format_count(approach.training_episodes, f"{kind} {result.task.conventions.episode}")
    if result.settings.steps is not None:
        cost = format_count(approach.training_steps, f"{kind} step")
    name = {result.learner: "multi-objective", "single": "single-objective"}.get(key, key)
    name = "the best policy" if key == result.learner and result.trainer else name
    pen = LINE_STYLES[0] if key == result.learner else _BASELINE_PENS.get(key, LINE_STYLES[4])
    return Series(name, result.curves[key], pen, cost if approach.training_steps else "")


def _approaches_section(result: BalanceResult, tradeoff: Tradeoff) -> Section:
    """A table of each method's training cost, and of the quality of its whole front."""
    columns = [_approach_cells(result, tradeoff, key) for key in result.curves]
    rows = [
        [name, *(column[name] for column in columns)]
        for name in columns[0]
        if any(column[name] is not None for column in columns)
    ]
    reference = result.approaches[result.learner].metrics.reference_point
    point = ", ".join(f"{value:z.4g}" for value in reference)
    note = f"Utilities and the hypervolume use discounted raw rewards. Reference point: ({point})."
    names = [series.name for series in tradeoff.series]
    table = Table(["per seed", *names], rows, "Cost and quality of the whole curve", note)
    definitions = (
        "Expected utility averages the weighted reward over the weights. “Best of set” lets each "
        "weight take the best result found under any weight. The hypervolume is the volume "
        "between the front and the reference point."
    )
    approaches = zip(names, (result.approaches[key] for key in result.curves), strict=True)
    notes = [f"{wording.capital(name)}: {approach.note}" for name, approach in approaches]
    return Section("The whole curve", [table, html_only(definitions, *notes)])


def _approach_cells(result: BalanceResult, tradeoff: Tradeoff, key: str) -> dict[str, Cell]:
    approach = result.approaches[key]
    metrics, gaps, picked = approach.metrics, approach.mean_gap, approach.chosen_weights
    if key == result.learner and any(other.chosen_weights for other in result.approaches.values()):
        picked = result.choice.weights
    decimals = decimals_for(point.utility / 10 for point in result.curve)
    return {
        f"training {tradeoff.conventions.episode}s": None
        if result.trainer
        else approach.training_episodes,
        "training steps": approach.training_steps,
        "expected utility": number(metrics.expected_utility, decimals),
        "expected utility, best of set": number(metrics.set_expected_utility, decimals),
        "expected utility, optimum": number(metrics.optimal_expected_utility, decimals),
        "maximum utility loss": number(metrics.maximum_utility_loss, decimals),
        "hypervolume": number(metrics.hypervolume),
        "the rule's choice": weights_cell(picked),
        **{
            f"mean gap in {measure.name}": measure.gap(gaps[measure.name]) if gaps else None
            for measure in tradeoff.measures
        },
    }
