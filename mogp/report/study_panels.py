"""Panels that compare runs: by the size of the domain, and by the error rate."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mogp.report import curve_panels
from mogp.report.chart import Frame, Panel
from mogp.report.measures import Measure, short
from mogp.report.study_runs import success_reward
from mogp.report.style import MUTED, STAR, Pen
from mogp.sources.study.results import DomainStudy, ErrorRateRun

STANDARD_REWARD = 20


class SizedDomain(NamedTuple):
    study: DomainStudy
    reward: float  # the chosen one
    pen: Pen


def size_panel(frame: Frame, domains: Sequence[SizedDomain], size: str) -> Panel:
    """Our success reward and the paper's, against one measure of a domain's size."""
    (axes,) = frame.stack(f"By {size}", size, ["success reward, at -1 a turn"])
    sizes = np.array([getattr(each.study.size, size) for each in domains])
    pairs = [(each.reward, each.study.paper.success_reward) for each in domains]
    axes.axhline(STANDARD_REWARD, color=MUTED, linewidth=0.9, linestyle=":")
    for each, x, (ours, papers) in zip(domains, _set_apart(sizes), pairs, strict=True):
        axes.plot([x, x], [ours, papers], color=each.pen.color, linewidth=0.7, zorder=1.9)
        axes.plot(x, papers, **each.pen.line, markersize=10, markerfacecolor="white")
        axes.plot(x, ours, **each.pen.line, markersize=6, markeredgewidth=0, zorder=3)
    axes.set_yscale("log")
    axes.minorticks_off()
    low, high = np.min(pairs, initial=STANDARD_REWARD), np.max(pairs, initial=STANDARD_REWARD)
    ticks = (1, 2, 5, 10, 15, 20, 30, 50, 100, 200, 500)
    axes.set_yticks(ticks, [str(tick) for tick in ticks])
    axes.set(ylim=(low / 1.3, high * 1.3), xmargin=0.08)
    axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    said = (
        f"{each.study.name}, with {count}: {short(each.reward)}"
        for each, count in zip(domains, sizes, strict=True)
    )
    return frame.panel(f"The chosen success reward by number of {size}. {'; '.join(said)}.")


def _set_apart(sizes: np.ndarray) -> np.ndarray:
    """Spread equal sizes evenly around their place."""
    equal = sizes[:, None] == sizes
    ranks = np.tril(equal, -1).sum(axis=1)
    return sizes + (ranks - (equal.sum(axis=1) - 1) / 2) * 0.055 * (np.ptp(sizes) or 1)


def rate_curves_panel(
    frame: Frame, runs: Sequence[ErrorRateRun], pens: Sequence[Pen], measure: Measure, title: str
) -> Panel:
    (axes,) = frame.stack(title, "success weight", [measure.label])
    for run, pen in zip(runs, pens, strict=True):
        weights = curve_panels.first_weights(run.result.curve)
        curve_panels.draw_band(axes, weights, measure, run.result.curve, pen)
        if point := run.result.choice.point:
            curve_panels.draw_star(axes, point.weights[0], curve_panels.means(measure, [point])[0])
    axes.set_ylim(measure.limits)
    curve_panels.fit_weight_axes(axes, measure, weights)
    return frame.panel(f"{title} against the success weight, one curve for each error rate.")


def rate_choice_panel(frame: Frame, runs: Sequence[ErrorRateRun]) -> Panel:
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
        write("break-even", (rates[middle], break_even[middle]), (10, -14), color=MUTED)
    return frame.panel("The chosen and the break-even success weight at each error rate.")
