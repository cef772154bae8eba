"""The figures of one run."""

from functools import partial
from itertools import combinations

from mogp.report import curve_panels, many_panels, wording
from mogp.report.chart import PANEL, Chart, Key, draw_chart
from mogp.report.measures import Measure, run_measures, weights_text
from mogp.report.style import STAR
from mogp.report.text import one_line
from mogp.sources.sweep.results import BalanceResult, Retraining

BREAK_EVEN = "Left of break-even, hanging up at once earns more than helping the user."


def balance_charts(result: BalanceResult) -> dict[str, Chart]:
    """`curves`; `front` for two or three objectives; `learning` after retraining."""
    charts = [curves_chart(result)]
    if len(result.objectives) in (2, 3):
        charts.append(_front_chart(result))
    if result.retraining:
        charts.append(_learning_chart(result, result.retraining))
    return {chart.name: chart for chart in charts}


def curves_chart(result: BalanceResult) -> Chart:
    """Every objective against the weights, in the view that suits their number."""
    measures = run_measures(result)
    draw = partial(draw_chart, "curves", title=_title(result, "what each weight gives"))
    if len(measures) > 3:
        return draw(
            [partial(many_panels.parallel_panel, result=result, measures=measures)],
            caption="One line for each weight vector; up is better.",
            origin=_origin(result),
            keys=_keys(result),
            panel=many_panels.parallel_size(len(measures)),
        )
    if len(measures) == 3:
        return draw(
            [
                partial(many_panels.simplex_panel, result=result, key=key, measure=measure)
                for key in result.curves
                if key != "handcrafted"  # the same at every weight
                for measure in measures
            ],
            caption="One cell for each weight vector; lighter is better. "
            "At a corner, all the weight is on one objective.",
            origin=_origin(result),
            keys=_choice_keys(result),
            panel=many_panels.SIMPLEX_PANEL,
        )
    paint = partial(curve_panels.weight_panel, result=result)
    break_even = "" if result.choice.break_even is None else f" {BREAK_EVEN}"
    return draw(
        [partial(paint, measures=[each], title=_heading(result, each)) for each in measures],
        caption=f"Bands are 95% intervals.{break_even}",
        origin=_origin(result),
        keys=_keys(result),
    )


def _front_chart(result: BalanceResult) -> Chart:
    paint = partial(curve_panels.front_panel, result=result)
    pairs = list(combinations(run_measures(result), 2))
    reading = "One point for each weight vector."
    if len(pairs) == 1:
        reading = f"Labels give the {wording.weight_label(result.task)}; bars are 95% intervals."
    return draw_chart(
        "front",
        [
            partial(paint, upward=up, across=across, title=_against(result, up, across))
            for up, across in pairs
        ],
        title=_title(result, "the front"),
        panel=_panel_size(result),
        caption=reading,
        origin=_origin(result),
        keys=_keys(result),
    )


def _learning_chart(result: BalanceResult, retraining: Retraining) -> Chart:
    paint = partial(curve_panels.learning_panel, result=result, retraining=retraining)
    label = partial(wording.balance_label, result.task)
    return draw_chart(
        "learning",
        [
            partial(paint, measures=[measure], title=_heading(result, measure))
            for measure in run_measures(result)
        ],
        title=_title(result, "single-objective learning at two balances"),
        panel=_panel_size(result),
        caption="Bands are 95% intervals.",
        origin=_origin(result),
        keys=[
            Key(f"chosen: {label(retraining.chosen)}", curve_panels.CHOSEN_PEN),
            Key(f"standard: {label(retraining.standard)}", curve_panels.STANDARD_PEN),
        ],
    )


def _panel_size(result: BalanceResult) -> tuple[float, float]:
    """Three abreast, panels are narrower, so that the page shrinks their text less."""
    return PANEL if len(result.objectives) <= 2 else (3.5, 2.9)


def _title(result: BalanceResult, subject: str) -> str:
    return f"{one_line(result.task.name, 60)}: {subject}"


def _heading(result: BalanceResult, measure: Measure) -> str:
    known = {"success": "Task success", "turns": "Dialogue length", "repeats": "Repeats"}
    return known.get(measure.name, measure.name) if result.task.is_dialogue else measure.name


def _against(result: BalanceResult, upward: Measure, across: Measure) -> str:
    heading = f"{upward.name} against {across.name}"
    return wording.capital(heading) if result.task.is_dialogue else heading


def _origin(result: BalanceResult) -> str:
    source = wording.capital(wording.provenance(result.task))
    testing = wording.testing(result.settings, wording.episode_noun(result.task))
    return f"{source}; {result.learner} learner; {testing}."


def _keys(result: BalanceResult) -> list[Key]:
    return curve_panels.approach_keys(result) + _choice_keys(result)


def _choice_keys(result: BalanceResult) -> list[Key]:
    choice = result.choice
    if choice.weights is None:
        return []
    weights = one_line(weights_text(choice.weights), 40)
    label = f"{wording.standing(choice)}: {weights}"
    if result.task.is_dialogue and choice.rewards and "success" in choice.rewards:
        label += f", {wording.balance_label(result.task, choice)}"
    return [Key(label, STAR)]
