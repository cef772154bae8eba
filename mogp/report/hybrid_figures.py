"""The figures of a run of the hybrid learner."""

from functools import partial

import numpy as np

from mogp.report import wording
from mogp.report.chart import Chart, Frame, Key, Panel, draw_chart
from mogp.report.curve_panels import (
    draw_band,
    draw_star,
    first_weights,
    fit_weight_axes,
    means,
)
from mogp.report.hybrid_tables import as_task, heading
from mogp.report.labels import label_points
from mogp.report.measures import Measure, task_measures, weights_text
from mogp.report.style import PENS, STAR
from mogp.report.text import one_line
from mogp.sources.logs.hybrid.problem import TRUE_USER
from mogp.sources.logs.hybrid.results import CrossValidation, HybridResult, Trial

_PENS = {"UO": PENS[0], "U": PENS[1]}
_SUPERVISED, _TRUE = PENS[3], PENS[2]
_LABEL_SPACING = 22  # points


def hybrid_charts(result: HybridResult) -> dict[str, Chart]:
    """The paper's Figures 2 and 3, and `curves` after a sweep."""
    charts = [
        _departures_chart(result, run, "figure2" if run.folds == 2 else "figure3")
        for run in result.cross_validations
    ]
    if result.choice and len(result.objectives) == 2:
        charts.append(_curves_chart(result))
    return {chart.name: chart for chart in charts}


def corpus_label(result: HybridResult) -> str:
    return one_line(result.corpus, 60) + (" (synthetic)" if result.synthetic else "")


def _departures_chart(result: HybridResult, run: CrossValidation, name: str) -> Chart:
    kinds = {trial.kind: trial for trial in run.trials}
    judge, pure = next(iter(kinds["reinforcement"].scores.items()))
    keys = [Key(f"hybrid, by {kind}", pen) for kind, pen in _PENS.items() if kind in kinds]
    if TRUE_USER in kinds["UO"].scores:
        keys.append(Key("by UO, true user", _TRUE))
    bars = " Bars are 95% intervals of the gain over pure SL." if run.folds > 2 else ""
    return draw_chart(
        name,
        [partial(_departures_panel, run=run, score=heading(result.score))],
        title=f"{corpus_label(result)}: the influence of RL",
        caption=f"{result.settings.calls:,} simulated calls a point, with the {judge} user. Labels "
        f"give U or UO.{bars} Pure RL is not shown: it scores {pure:.3g}, and differs in "
        f"{kinds['reinforcement'].departures:.0%} of decisions.",
        keys=[*keys, Key("pure SL", _SUPERVISED)],
        panel=(5.2, 3.4),
    )


def _score(trial: Trial) -> float:
    return next(iter(trial.scores.values()))


def _departures_panel(frame: Frame, run: CrossValidation, score: str) -> Panel:
    title = f"{run.folds}-fold cross-validation"
    (axes,) = frame.stack(title, "decisions that differ from pure SL (%)", [score])
    supervised, labels = run.trials[0], []
    axes.axhline(_score(supervised), color=_SUPERVISED.color, linestyle=_SUPERVISED.linestyle)
    axes.plot(0, _score(supervised), **_SUPERVISED.line, zorder=4)
    for kind, pen in _PENS.items():
        trials = [trial for trial in run.trials if trial.kind == kind]
        xs, ys = [100 * trial.departures for trial in trials], list(map(_score, trials))
        low, high = np.reshape([t.gain.ci95 for t in trials], (-1, 2)).T + _score(supervised)
        axes.plot(xs, ys, **pen.line)
        if run.folds > 2:  # two folds give an interval too wide to draw
            axes.vlines(xs, low, high, color=pen.color, alpha=0.4, linewidth=0.8)
        if kind == "UO" and TRUE_USER in supervised.scores:
            axes.plot(xs, [trial.scores[TRUE_USER] for trial in trials], **_TRUE.line)
        labels += [(x, y, f"{t.value:z.3g}") for x, y, t in zip(xs, ys, trials, strict=True)]
    axes.margins(0.08)
    spots = frame.locate(axes, [x for x, _, _ in labels], [y for _, y, _ in labels])
    named: list[int] = []
    for at in np.argsort(-spots[:, 0]).tolist():
        if all(np.hypot(*(spots[at] - spots[other])) > _LABEL_SPACING for other in named):
            named.append(at)
    label_points(frame, axes, [labels[at] for at in named], avoid=[spot[:2] for spot in labels])
    return frame.panel(f"{title}: the {score} against the share of decisions that differ from SL.")


def _curves_chart(result: HybridResult) -> Chart:
    keys, choice = [Key("hybrid, model-based", PENS[0])], result.choice
    if TRUE_USER in result.curves:
        keys.append(Key("with the true user", _TRUE))
    if choice and choice.weights:
        verb = "chosen" if choice.status == "chosen" else "fallback"
        keys.append(Key(f"{verb}: {weights_text(choice.weights)}", STAR))
    return draw_chart(
        "curves",
        [
            partial(_weight_panel, result=result, measure=measure)
            for measure in task_measures(as_task(result), result.curves["hybrid"])
        ],
        title=f"{corpus_label(result)}: what each weight gives, model-based",
        caption=f"Means of {result.settings.calls:,} calls with a user learned from the logs, in "
        f"{result.settings.folds} folds. Bands are 95% intervals.",
        keys=keys,
    )


def _weight_panel(frame: Frame, result: HybridResult, measure: Measure) -> Panel:
    curve, weight = result.curves["hybrid"], wording.weight_label(as_task(result))
    (axes,) = frame.stack(measure.name, weight, [measure.label])
    if true := result.curves.get(TRUE_USER):
        draw_band(axes, first_weights(true), measure, true, _TRUE)
    draw_band(axes, first_weights(curve), measure, curve, PENS[0])
    if point := result.choice and result.choice.point:
        draw_star(axes, point.weights[0], means(measure, [point])[0])
    fit_weight_axes(axes, measure, first_weights(curve))
    return frame.panel(f"{measure.name} against the {weight}.")
