"""What a search adds to the shared sections: its trials, and what each weight does."""

import json
from collections.abc import Sequence

from mogp.commands.tune.model import CONVENTIONS
from mogp.commands.tune.report.figures import (
    answer_chart,
    asked_first,
    effects_charts,
    trials_chart,
)
from mogp.commands.tune.results import BestTraining, Effect, TuneResult
from mogp.commands.tune.space import format_weights
from mogp.commands.tune.table_columns import weight_heading
from mogp.commands.tune.trials import PURPOSES
from mogp.core.tables import csv_text
from mogp.core.task import Objectives
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.results import Choice, Criteria, Point
from mogp.report.document import Block, Caution, Code, Report, Section, Tiles, html_only
from mogp.report.measures import Measure, measures_of
from mogp.report.sections.decision import decision_blocks, repeat_section
from mogp.report.table import Cell, NumberCell, Table
from mogp.report.tradeoff import Tradeoff

_IN_HEADLINE, _MOST_TILES = 4, 6  # outcomes


def headline(result: TuneResult) -> str:
    """A table's search may not be over, and then what to do next comes first."""
    if result.suggestions:
        purpose = "confirm the answer" if result.suggestions[0].stage == "confirm" else "search"
        return f"Run {format_count(len(result.suggestions), 'more training')}, to {purpose}"
    if waiting := sum(trial.pending for trial in result.trials):
        return f"Waiting for the outcomes of {format_count(waiting, 'training')}"
    if result.choice is None or result.outcomes is None:
        return "No training has given outcomes yet"
    setting = format_weights(result.choice.rewards or {})
    verdict = wording.headline(result.choice, result.outcomes, CONVENTIONS, setting)
    if result.choice.confirmation is None or not result.fresh:
        return verdict
    if result.choice.verdict == "unsupported" and result.choice.checks[0].name == "requirements":
        return verdict  # which says what was measured
    return (
        f"{verdict}. {_measured(result, result.choice.confirmation.point, result.choice.criteria)}"
    )


def _measured(result: TuneResult, point: Point, criteria: Criteria) -> str:
    asked = {criteria.minimize, criteria.maximize, *(each.objective for each in criteria.require)}
    names = [name for name in point.mean if name in asked] or list(point.mean)
    means = wording.means({name: point.mean[name] for name in names[:_IN_HEADLINE]}, CONVENTIONS)
    broke = f", and {result.broke or 'none'} of them broke a bound" if criteria.require else ""
    return f"On average, {format_count(result.fresh, 'fresh training')} gave {means}{broke}"


def tune_report(result: TuneResult) -> Report:
    choice, outcomes = result.choice, result.outcomes
    measures = measures_of(outcomes, (), result.curve) if outcomes else []
    is_open = bool(result.suggestions) or any(trial.pending for trial in result.trials)
    table = _trials_table(result, measures)
    charts = [trials_chart(result, measures)] if choice else []
    lead = _answer(result, choice, measures) if choice and not is_open else _next_steps(result)
    settings = {"trainer": result.name, **result.settings.model_dump(exclude={"start", "ranges"})}
    settings["start"] = format_weights(result.settings.start)
    for term, (low, high) in result.settings.ranges.items():
        settings[f"range of {term}"] = f"{low:g} to {high:g}"
    sections: list[Block] = [
        Section("The trials", [*charts, table]) if result.trials else None,
        _effects_section(result, measures) if choice else None,
    ]
    return Report(
        title=f"Weights for {result.name}",
        origin=format_count(sum(not trial.pending for trial in result.trials), "training"),
        headline=headline(result),
        verdict=choice.verdict if choice and not is_open else None,
        lead=lead,
        sections=[
            *([html_only(*sections)] if is_open else sections),
            repeat_section(result.command, settings, result.versions),
        ],
        preview=[table, *charts],
        figure=answer_chart(result, measures) if choice else None,
        exports={"trials": _export(result, measures)},
    )


def _answer(result: TuneResult, choice: Choice, measures: Sequence[Measure]) -> list[Block]:
    terms = Objectives(names=result.terms, scales=(1,) * len(result.terms))
    tradeoff = Tradeoff(result.name, terms, CONVENTIONS, (), choice)
    blocks = decision_blocks(tradeoff, result.notes, tiles=False)
    blocks.append(_best_text(result.best))
    if choice.point is None or choice.verdict == "unsupported":
        return blocks
    basis = choice.confirmation and f"of {format_count(result.fresh, 'fresh training')}"
    tiles = [
        [
            *(each.name, each.mean(choice.point).text, f"95%: {each.interval(choice.point)}"),
            f"mean {basis}" if basis else "only a prediction",
        ]
        for each in asked_first(measures, choice.criteria)[:_MOST_TILES]
    ]
    weights = Code("The weights", json.dumps(choice.rewards, ensure_ascii=False))
    return [Tiles(tiles), html_only(weights), *blocks]


def _next_steps(result: TuneResult) -> list[Block]:
    rows = [[*trial.weights.values(), trial.seed] for trial in result.suggestions]
    text = csv_text([*map(weight_heading, result.terms), "seed"], rows).strip()
    label = "Train with these, add the rows and their outcomes to the table, and run this again"
    waiting = [str(trial.number) for trial in result.trials if trial.pending]
    guess = result.choice and result.choice.rewards
    return [
        Code(label, text) if rows else None,
        f"Still without outcomes: trial {wording.listing(waiting)}. For one that failed, write "
        '"failed" in place of an outcome.'
        if waiting
        else None,
        f"The model's best guess so far, which is not confirmed, is {format_weights(guess)}."
        if guess
        else None,
        *map(Caution, result.notes),
    ]


def _trials_table(result: TuneResult, measures: Sequence[Measure]) -> Table:
    terms = [t for t in result.terms if len({trial.weights[t] for trial in result.trials}) > 1]
    rows: list[list[Cell]] = []
    for at, trial in enumerate(result.trials):
        remarks = [
            PURPOSES.get(trial.stage),
            "outlier" if at in result.discounted else None,
            "waiting" if trial.pending else trial.failure and f"failed: {trial.failure}",
        ]
        values = [(each, trial.outcome(each.name)) for each in measures]
        rows.append(
            [
                trial.number,
                *(trial.weights[term] for term in terms),
                *(None if x is None else NumberCell(x, each.text(x)) for each, x in values),
                "; ".join(filter(None, remarks)),
            ]
        )
    header = ["trial", *(f"{term} weight" for term in terms), *(m.name for m in measures), "remark"]
    note = "Each row is one training."
    if result.discounted:
        note += (
            " An outlier gets little weight in choosing where to look, but counts in the verdict."
        )
    return Table(header, rows, "", note)


def _export(result: TuneResult, measures: Sequence[Measure]) -> Table:
    """In the form that `--table` reads."""
    names = [measure.name for measure in measures]
    rows: list[list[Cell]] = [
        [
            *(trial.number, trial.stage, *trial.weights.values(), trial.seed),
            *(trial.outcome(name) for name in names),
            trial.failure,
        ]
        for trial in result.trials
    ]
    weights = map(weight_heading, result.terms)
    return Table(["trial", "stage", *weights, "seed", *names, "failure"], rows)


def _effects_section(result: TuneResult, measures: Sequence[Measure]) -> Section:
    rows: list[list[Cell]] = [
        [effect.term, " to ".join(f"{end:.3g}" for end in effect.tried), _effect_text(effect)]
        for effect in result.effects
    ]
    note = "By the model, with the other weights as chosen, and only within what was tried."
    table = Table(["term", "tried", "as its weight grows in size"], rows, "", note)
    return Section("What each weight does", [table, *effects_charts(result, measures)])


def _effect_text(effect: Effect) -> str:
    if effect.matters is False:
        return "it does not matter: little changes within what was tried"
    moves = effect.phrases()
    unclear = [name for name in effect.bands if name not in effect.moves]
    if moves and unclear:
        moves.append(
            f"no clear change in {wording.listing(unclear) if len(unclear) < 4 else 'the rest'}"
        )
    return "; ".join(moves) or "no change shows above the noise, whatever the line's slope"


def _best_text(best: BestTraining | None) -> str | None:
    if best is None:
        return None
    seed = "" if best.seed is None else f", seed {best.seed}"
    saved = f" Its policy is in {best.folder}." if best.folder else ""
    return (
        f"The best single training was trial {best.number} ({format_weights(best.weights)}{seed}), "
        f"with {wording.means(best.outcomes, CONVENTIONS):.200}.{saved} The best of many is partly "
        "lucky in its tests, so test it again before you ship it."
    )
