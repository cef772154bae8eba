"""The figures of a study."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle

from mogp.decision.results import Curve
from mogp.report import curve_panels, wording
from mogp.report.balance_figures import BREAK_EVEN
from mogp.report.chart import Chart, Key, draw_chart
from mogp.report.measures import Measure, short
from mogp.report.study_panels import (
    STANDARD_REWARD,
    SizedDomain,
    rate_choice_panel,
    rate_curves_panel,
    size_panel,
)
from mogp.report.study_runs import ORIGINS, Variant, success_reward, variants
from mogp.report.study_tables import SUCCESS, TURNS
from mogp.report.style import PENS, STAR
from mogp.sources.study.results import DomainSize, StudyResult
from mogp.sources.sweep.results import BalanceResult

_STACKED = (3.7, 3.7)


def study_charts(study: StudyResult) -> dict[str, Chart]:
    """Every figure, by the name of its files."""
    charts = [
        draw(study, variant)
        for variant in variants(study)
        for draw in (figure_1, _figure_2, _fronts, _domain_size)
    ]
    if study.error_rates:
        charts.append(_error_rates(study))
    return {chart.name: chart for chart in charts if chart}


def _variant_origin(study: StudyResult, variant: Variant) -> str:
    return _origin(study, [ORIGINS[study.source], *wording.setting(variant.runs[0][1].task)])


def _origin(study: StudyResult, setting: Sequence[str]) -> str:
    testing = wording.testing(study.settings, "dialogue")
    return f"{wording.capital(', '.join(setting))}; {study.learner} learner; {testing}."


def _approach_keys(variant: Variant) -> list[Key]:
    return [*curve_panels.approach_keys(variant.runs[0][1]), Key("the rule's choice", STAR)]


def _with_reward(name: str, run: BalanceResult) -> str:
    reward = success_reward(run)
    return name if reward is None else f"{name} (reward {short(reward)})"


def _measures(curves: Iterable[Curve]) -> tuple[Measure, Measure]:
    """Success and turns, on the same axes in every panel so that panels can be compared."""
    longest = max(point.mean[TURNS.name] for curve in curves for point in curve)
    return replace(SUCCESS, limits=(-4, 104)), replace(TURNS, limits=(0, 1.25 * longest))


def _sweep_measures(variant: Variant) -> tuple[Measure, Measure]:
    return _measures(curve for _, run in variant.runs for curve in run.curves.values())


def _with_finding(name: str, run: BalanceResult) -> str:
    status = run.choice.status
    return name if status == "chosen" else f"{name} ({wording.FINDINGS[status]})"


def figure_1(study: StudyResult, variant: Variant) -> Chart:
    paint = partial(curve_panels.weight_panel, measures=_sweep_measures(variant))
    marked = any(run.choice.break_even is not None for _, run in variant.runs)
    return draw_chart(
        f"figure1{variant.suffix}",
        [
            partial(paint, result=run, title=_with_finding(domain.name, run))
            for domain, run in variant.runs
        ],
        title=f"Success and length against the success weight, {variant.label}",
        caption=f"Bands are 95% intervals. {BREAK_EVEN * marked}",
        origin=_variant_origin(study, variant),
        keys=_approach_keys(variant),
        panel=_STACKED,
    )


def _figure_2(study: StudyResult, variant: Variant) -> Chart | None:
    runs = [(domain, run, run.retraining) for domain, run in variant.runs if run.retraining]
    if not runs:
        return None
    measures = _measures(each.chosen.points + each.standard.points for *_, each in runs)
    paint = partial(curve_panels.learning_panel, measures=measures)
    painters = [
        partial(paint, result=run, retraining=retraining, title=_with_reward(domain.name, run))
        for domain, run, retraining in runs
    ]
    return draw_chart(
        f"figure2{variant.suffix}",
        painters,
        title=f"Single-objective learning at the chosen and the standard balance, {variant.label}",
        caption="Bands are 95% intervals.",
        origin=_variant_origin(study, variant),
        keys=[
            Key("chosen success reward, as in each title", curve_panels.CHOSEN_PEN),
            Key(f"standard success reward, {STANDARD_REWARD}", curve_panels.STANDARD_PEN),
        ],
        panel=_STACKED,
    )


def _fronts(study: StudyResult, variant: Variant) -> Chart:
    success, turns = _sweep_measures(variant)
    paint = partial(curve_panels.front_panel, upward=success, across=turns)
    return draw_chart(
        f"fronts{variant.suffix}",
        [partial(paint, result=run, title=domain.name) for domain, run in variant.runs],
        title=f"Success against length, {variant.label}",
        caption="Labels give the success weight; bars are 95% intervals.",
        origin=_variant_origin(study, variant),
        keys=_approach_keys(variant),
        panel=_STACKED,
    )


def _domain_size(study: StudyResult, variant: Variant) -> Chart | None:
    pens = (pen._replace(linestyle="none") for pen in cycle(PENS))
    domains = [
        SizedDomain(domain, reward, pen)
        for (domain, run), pen in zip(variant.runs, pens, strict=False)
        if run.choice.status != "flat" and (reward := success_reward(run))
    ]
    if not domains:
        return None
    caption = (
        "Filled: chosen here. Hollow: Ultes et al. (2017). The dotted line is the standard reward. "
        "The scale is logarithmic, and domains of equal size are set slightly apart."
    )
    if len(domains) < len(variant.runs):
        caption += " Domains where no balance stands out are left out."
    return draw_chart(
        f"domain-size{variant.suffix}",
        [partial(size_panel, domains=domains, size=size) for size in DomainSize.model_fields],
        title=f"The chosen success reward against the size of the domain, {variant.label}",
        caption=caption,
        origin=_variant_origin(study, variant),
        keys=[Key(each.study.name, each.pen) for each in domains],
        panel=(3.7, 3.1),
    )


def _error_rates(study: StudyResult) -> Chart:
    runs, task = study.error_rates, study.error_rates[0].result.task
    pens = [PENS[at % len(PENS)] for at in range(len(runs))]
    paint = partial(rate_curves_panel, runs=runs, pens=pens)
    success, turns = _measures(run.result.curve for run in runs)
    setting = [part for part in wording.setting(task) if "error rate" not in part]
    return draw_chart(
        "error-rates",
        [
            partial(paint, measure=success, title="Task success"),
            partial(paint, measure=turns, title="Dialogue length"),
            partial(rate_choice_panel, runs=runs),
        ],
        title=f"{task.name}: how the balance moves with the error rate",
        caption="Bands are 95% intervals. Numbers by the stars are success rewards, at -1 a turn.",
        origin=_origin(study, [wording.SOURCES[task.source], *setting]),
        keys=[
            *(
                Key(f"{run.error_rate:.0%} errors", pen)
                for run, pen in zip(runs, pens, strict=True)
            ),
            Key("the rule's choice", STAR),
        ],
        panel=(3.7, 3.1),
    )
