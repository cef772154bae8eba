"""The figures of a study."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from mogp.core.results import BalanceResult
from mogp.core.study_results import ErrorRateRun, StudyResult
from mogp.report import curve_panels, wording
from mogp.report.balance_figures import BREAK_EVEN
from mogp.report.chart import Chart, Frame, Key, Panel, draw_chart
from mogp.report.labels import label_points
from mogp.report.measures import Measure, short
from mogp.report.study_runs import ORIGINS, Variant, success_reward, variants
from mogp.report.study_tables import SUCCESS, TURNS
from mogp.report.style import MUTED, PENS, STAR, Pen

_BOTH = (SUCCESS, TURNS)
_STACKED = (3.7, 3.7)
_OURS = PENS[0]._replace(linestyle="none")
_PAPERS = Pen("#e69f00", "none", "s")
_STANDARD_REWARD = 20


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


def _title(name: str, run: BalanceResult) -> str:
    reward = success_reward(run)
    return name if reward is None else f"{name} (reward {short(reward)})"


def figure_1(study: StudyResult, variant: Variant) -> Chart:
    marked = any(run.choice.break_even is not None for _, run in variant.runs)
    return draw_chart(
        f"figure1{variant.suffix}",
        [
            partial(curve_panels.weight_panel, result=run, measures=_BOTH, title=domain.name)
            for domain, run in variant.runs
        ],
        title=f"Success and length against the success weight, {variant.label}",
        caption=f"Bands are 95% intervals. {BREAK_EVEN * marked}",
        origin=_variant_origin(study, variant),
        keys=_approach_keys(variant),
        panel=_STACKED,
    )


def _figure_2(study: StudyResult, variant: Variant) -> Chart | None:
    paint = partial(curve_panels.learning_panel, measures=_BOTH)
    painters = [
        partial(paint, result=run, retraining=run.retraining, title=_title(domain.name, run))
        for domain, run in variant.runs
        if run.retraining
    ]
    if not painters:
        return None
    return draw_chart(
        f"figure2{variant.suffix}",
        painters,
        title=f"Single-objective learning at the chosen and the standard balance, {variant.label}",
        caption="Bands are 95% intervals.",
        origin=_variant_origin(study, variant),
        keys=[
            Key("chosen success reward, as in each title", curve_panels.CHOSEN_PEN),
            Key(f"standard success reward, {_STANDARD_REWARD}", curve_panels.STANDARD_PEN),
        ],
        panel=_STACKED,
    )


def _fronts(study: StudyResult, variant: Variant) -> Chart:
    paint = partial(curve_panels.front_panel, upward=SUCCESS, across=TURNS)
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
    # A flat curve's fallback says nothing about its domain.
    runs = [
        run for run in variant.runs if run[1].choice.status != "flat" and success_reward(run[1])
    ]
    if not runs:
        return None
    reading = "The dotted line is the standard reward; the scale is logarithmic."
    if len(runs) < len(variant.runs):
        reading += " Domains where no balance stands out are left out."
    return draw_chart(
        f"domain-size{variant.suffix}",
        [
            partial(_size_panel, variant=Variant(variant.hang_up, runs), size=size)
            for size in ("constraints", "requests", "entities")
        ],
        title=f"The chosen success reward against the size of the domain, {variant.label}",
        caption=reading,
        origin=_variant_origin(study, variant),
        keys=[Key("chosen here", _OURS), Key("Ultes et al. (2017)", _PAPERS)],
        panel=(3.7, 3.3),
    )


def _size_panel(frame: Frame, variant: Variant, size: str) -> Panel:
    (axes,) = frame.stack(f"By {size}", size, ["success reward, at -1 a turn"])
    sizes = [getattr(domain.size, size) for domain, _ in variant.runs]
    ours = [success_reward(run) or 0.0 for _, run in variant.runs]
    theirs = [domain.paper.success_reward for domain, _ in variant.runs]
    axes.axhline(_STANDARD_REWARD, color=MUTED, linewidth=0.9, linestyle=":")
    axes.vlines(sizes, ours, theirs, color=MUTED, linewidth=0.6, alpha=0.5)
    axes.plot(sizes, theirs, **_PAPERS.line, markersize=9)
    axes.plot(sizes, ours, **_OURS.line, markersize=5.5)
    axes.set_yscale("log")
    axes.minorticks_off()
    low, high = min(*ours, *theirs) / 1.35, max(*ours, *theirs, _STANDARD_REWARD) * 1.35
    ticks = [tick for tick in (2, 5, 10, 15, 20, 30, 50, 100, 200, 500) if low < tick < high]
    axes.set_yticks(ticks, [str(tick) for tick in ticks])
    axes.set_ylim(low, high)
    axes.margins(x=0.14)
    axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10], integer=True)
    names = defaultdict(list)
    for (domain, _), x, y in zip(variant.runs, sizes, ours, strict=True):
        names[x, y].append(domain.name)
    labels = [(x, y, "\n".join(sharing)) for (x, y), sharing in names.items()]
    label_points(frame, axes, labels, avoid=list(zip(sizes, theirs, strict=True)), insist=True)
    said = "; ".join(
        f"{', '.join(sharing)}: {short(y)} at {x}" for (x, y), sharing in names.items()
    )
    return frame.panel(f"The chosen success reward by number of {size}. {said}.")


def _error_rates(study: StudyResult) -> Chart:
    runs, task = study.error_rates, study.error_rates[0].result.task
    pens = [PENS[at % len(PENS)] for at in range(len(runs))]
    paint = partial(_rate_curves_panel, runs=runs, pens=pens)
    setting = [part for part in wording.setting(task) if "error rate" not in part]
    return draw_chart(
        "error-rates",
        [
            partial(paint, measure=SUCCESS, title="Task success"),
            partial(paint, measure=TURNS, title="Dialogue length"),
            partial(_rate_choice_panel, runs=runs),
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


def _rate_curves_panel(
    frame: Frame, runs: Sequence[ErrorRateRun], pens: Sequence[Pen], measure: Measure, title: str
) -> Panel:
    (axes,) = frame.stack(title, "success weight", [measure.label])
    for run, pen in zip(runs, pens, strict=True):
        weights = curve_panels.first_weights(run.result.curve)
        curve_panels.draw_band(axes, weights, measure, run.result.curve, pen)
        if point := run.result.choice.point:
            curve_panels.draw_star(axes, point.weights[0], curve_panels.means(measure, [point])[0])
    curve_panels.fit_weight_axes(axes, measure, weights)
    return frame.panel(f"{title} against the success weight, one curve for each error rate.")


def _rate_choice_panel(frame: Frame, runs: Sequence[ErrorRateRun]) -> Panel:
    (axes,) = frame.stack("The balance", "error rate (%)", ["success weight"])
    rates = np.array([run.error_rate for run in runs]) * 100
    choices = [run.result.choice for run in runs]
    chosen = np.array([choice.weights[0] if choice.weights else np.nan for choice in choices])
    break_even = np.array([choice.break_even for choice in choices], dtype=float)
    axes.plot(rates, break_even, color=MUTED, linewidth=1, linestyle=(0, (3, 2)))
    axes.plot(rates, chosen, color=STAR.color, linewidth=1)
    axes.plot(rates, chosen, **STAR.line)
    axes.set(ylim=(0, 1.02), xticks=rates, xmargin=0.1)
    rewards = [success_reward(run.result) for run in runs]
    write = partial(axes.annotate, textcoords="offset points", size=8, ha="center")
    for rate, weight, reward in zip(rates, chosen, rewards, strict=True):
        if reward is not None:
            write(short(reward), (rate, weight), (0, 9))
    if not np.isnan(break_even[middle := len(runs) // 2]):
        write("break-even", (rates[middle], break_even[middle]), (0, -13), color=MUTED)
    return frame.panel("The chosen and the break-even success weight at each error rate.")
