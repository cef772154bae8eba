"""The figures of a run of the hybrid learner."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mogp.commands.hybrid.report.tables import heading
from mogp.commands.hybrid.results import (
    TRUE_USER,
    CombinationScore,
    CrossValidation,
    HybridResult,
)
from mogp.report.figures.chart import Chart, Panel, stack
from mogp.report.figures.labels import label_points
from mogp.report.figures.style import PENS
from mogp.report.text import one_line

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_PENS = {"UO": PENS[0], "U": PENS[1]}
_SUPERVISED, TRUE_PEN = PENS[3], PENS[2]


def corpus_label(result: HybridResult) -> str:
    return one_line(result.corpus, 60) + (" (synthetic)" if result.synthetic else "")


def departures_chart(result: HybridResult, run: CrossValidation) -> Chart:
    """The paper's Figure 2, with two folds, or its Figure 3."""
    kinds = {trial.kind: trial for trial in run.trials}
    user, pure = next(iter(kinds["reinforcement"].scores.items()))
    keys = [(f"hybrid, by {kind}", pen) for kind, pen in _PENS.items() if kind in kinds]
    if TRUE_USER in kinds["UO"].scores:
        keys.append(("by UO, true user", TRUE_PEN))
    bars = " Bars are 95% intervals of the gain over pure SL." if run.folds > 2 else ""
    return Chart(
        "figure2" if run.folds == 2 else "figure3",
        f"{corpus_label(result)}: the influence of RL",
        [partial(_departures_panel, run=run, score=heading(result.score))],
        caption=f"{result.settings.calls:,} simulated calls a point, with the {user} user. Labels "
        f"give U or UO.{bars} Pure RL is not shown: it scores {pure:.3g}, and differs in "
        f"{kinds['reinforcement'].departures:.0%} of decisions.",
        keys=[*keys, ("pure SL", _SUPERVISED)],
        panel=(5.2, 3.4),
    )


def _score(trial: CombinationScore) -> float:
    return next(iter(trial.scores.values()))


def _departures_panel(cell: "SubFigure", run: CrossValidation, score: str) -> Panel:
    title = f"{run.folds}-fold cross-validation"
    (axes,) = stack(cell, title, "decisions that differ from pure SL (%)", [score])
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
            axes.plot(xs, [trial.scores[TRUE_USER] for trial in trials], **TRUE_PEN.line)
        labels += [(x, y, f"{t.value:z.3g}") for x, y, t in zip(xs, ys, trials, strict=True)]
    axes.margins(0.08)
    return Panel(
        f"{title}: the {score} against the share of decisions that differ from SL.",
        finish=partial(label_points, axes, sorted(labels, reverse=True), spacing=22),
    )
