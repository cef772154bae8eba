"""The figures of a run of the hybrid learner."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mogp.commands.hybrid.report.tables import NAMES, heading, is_cut
from mogp.commands.hybrid.results import (
    TRUE_USER,
    CombinationScore,
    CrossValidation,
    HybridResult,
    ScoreRow,
)
from mogp.report.figures.chart import Chart, Panel, stack
from mogp.report.figures.labels import label_points
from mogp.report.figures.style import LINE_STYLES
from mogp.report.text import one_line

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_PENS = {"UO": LINE_STYLES[0], "U": LINE_STYLES[1]}
_SUPERVISED, TRUE_PEN = LINE_STYLES[3], LINE_STYLES[2]
_LEARNED, _LOGGED = LINE_STYLES[0], LINE_STYLES[3]._replace(linestyle="-")
_MAX_ROWS = 11


def corpus_label(result: HybridResult) -> str:
    return one_line(result.corpus, 60) + (" (synthetic)" if result.synthetic else "")


def scores_chart(result: HybridResult) -> Chart:
    """The learned policies beside the logged systems, on calls that end at the same point."""
    rows = result.until_offer if is_cut(result) else result.whole
    shown = [row for row in rows if not (row.learned and row.name == "reinforcement")]
    caption = "Lines are 95% intervals." + " Calls are cut at their first offer." * is_cut(result)
    if pure := result.scores.get("reinforcement"):
        caption += f" Pure RL is not shown: it scores {pure:.3g}."
    return Chart(
        "scores",
        f"{corpus_label(result)}: learned against logged",
        [partial(_scores_panel, rows=shown[:_MAX_ROWS], score=result.score)],
        caption=caption,
        keys=[("on the learned user", _LEARNED), ("logged calls", _LOGGED)],
        panel=(4.4, 1.0 + 0.22 * len(shown[:_MAX_ROWS])),
    )


def _scores_panel(cell: "SubFigure", rows: Sequence[ScoreRow], score: str) -> Panel:
    axes = cell.subplots()
    for at, row in enumerate(rows):
        pen = _LEARNED if row.learned else _LOGGED
        axes.hlines(at, *row.ci95, color=pen.color)
        axes.plot(row.means[score], at, marker=pen.marker, color=pen.color)
    names = [NAMES[row.name] if row.learned else one_line(row.name, 24) for row in rows]
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel=heading(score), ylim=(len(rows) - 0.5, -0.5))
    return Panel(f"The {heading(score)} of each learned policy and each logged system.")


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
        xs = [100 * trial.departures for trial in trials]
        ys = list(map(_score, trials))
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
