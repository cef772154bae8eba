"""The named kernels side by side, and whether fitting one helps. Writes figures/kernels.png.

python -m benchmarks.kernels.comparison
"""

import functools
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mogp import kernels
from mogp.core.arrays import Floats
from mogp.core.files import write_atomically
from mogp.core.weights import default_grid
from mogp.decision.statistics import estimate
from mogp.learners.loop import evaluate, train
from mogp.learners.registry import make_learner
from mogp.report.figures.style import LINE_STYLES, MUTED, Picture, drawing
from mogp.tasks import resolve_task

DOMAIN, SEEDS, EPISODES, TESTS = "CamRestaurants", range(4), 3000, 300
GRID = default_grid(2)
FIGURE = Path(__file__).parents[2] / "figures" / "kernels.png"


class Variant(NamedTuple):
    kernel: str
    exact: bool = False
    fitted: bool = False
    exploration: float = 3.0

    def __str__(self) -> str:
        notes = ["exact solver"] * self.exact + ["fitted"] * self.fitted
        notes += [f"exploration {self.exploration:g}"] * (self.exploration != 3)
        return ", ".join([self.kernel, *notes])


class Run(NamedTuple):
    """One seed's results, or every seed's stacked."""

    success: Floats  # in percent, at each weight
    turns: Floats
    utility: Floats
    dictionary: int
    speed: float  # training dialogues per CPU second
    fit: Floats  # the fitted noise, and the log likelihood before and after


DRAWN = [Variant(name) for name in ("paper", "product", "rbf", "matern", "unbracketed")]
VARIANTS = [
    *DRAWN,
    Variant("paper", exact=True),
    Variant("paper", fitted=True),
    Variant("rbf", fitted=True),
    Variant("rbf", exploration=1),
    Variant("rbf", fitted=True, exploration=1),
]


@functools.cache
def fitted(name: str, seed: int) -> kernels.KernelFit:
    return kernels.fit(DOMAIN, getattr(kernels, name)(), seed=1000 + seed)


def run(variant: Variant, seed: int) -> Run:
    task = resolve_task(DOMAIN)
    kernel = variant.kernel if variant.exact else getattr(kernels, variant.kernel)()
    noise, before, after = 5.0, np.nan, np.nan
    if variant.fitted:
        kernel, noise, before, after = fitted(variant.kernel, seed)
    learner = make_learner(task.spec, kernel, noise=noise, exploration=variant.exploration)
    train(task, make_learner(task.spec, "paper"), seed=seed, episodes=1)  # loads compiled code
    start = time.process_time()
    train(task, learner, seed=seed, episodes=EPISODES)
    speed = EPISODES / (time.process_time() - start)
    totals = evaluate(task, learner.act, GRID, seed=seed, episodes=TESTS, gamma=1).totals.mean(1)
    success, turns = (totals / task.spec.objectives.scales).T
    size, fit = getattr(learner, "dictionary_size", 0), np.array([noise, before, after])
    return Run(100 * success, turns, (totals * GRID).sum(axis=1), size, speed, fit)


def print_table(results: dict[Variant, Run]) -> None:
    def interval(values: Floats, sign: str = "") -> str:
        return f"{values.mean():{sign}.1f} ± {estimate(values).margin():.1f}"

    print("| Kernel | Utility | Less `paper` | Success at 0.7 | Dictionary | Dialogues/s | Fit |")
    print("| --- |" + " ---: |" * 6)
    for variant, runs in results.items():
        utility, baseline = runs.utility.mean(axis=1), results[DRAWN[0]].utility.mean(axis=1)
        fit = "noise {:.1f}, {:.2f} to {:.2f}".format(*runs.fit.mean(axis=0)) * variant.fitted
        print(
            f"| {variant} | {interval(utility)} | {interval(utility - baseline, '+')} "
            f"| {runs.success[:, 6].mean():.0f}% | {np.mean(runs.dictionary):,.0f} "
            f"| {np.mean(runs.speed):,.0f} | {fit} |"
        )


def draw(results: dict[Variant, Run]) -> bytes:
    titles = ("Success (%)", "Turns", "Utility, less that of paper")
    baseline = results[DRAWN[0]].utility
    with drawing(10, 3.7, layout="constrained") as figure:
        panels = figure.subplots(1, 3)
        for index, (variant, pen) in enumerate(zip(DRAWN, LINE_STYLES, strict=False)):
            runs, x = results[variant], GRID[:, 0] + 0.008 * (index - 2)  # keeps the bars apart
            measures = (runs.success, runs.turns, runs.utility - baseline)
            for axes, values, top in zip(panels, measures, (100, np.inf, None), strict=True):
                mean, half = (
                    values.mean(axis=0),
                    np.array([estimate(seeds).margin() for seeds in values.T]),
                )
                ends = (mean - half, mean + half)
                ends = ends if top is None else np.clip(ends, 0, top)
                axes.vlines(x, *ends, color=pen.color, linewidth=0.8, alpha=0.55)
                axes.plot(x, mean, label=variant.kernel, **pen.line)
        for axes, title in zip(panels, titles, strict=True):
            axes.set(title=title, xlabel="Weight on success", xticks=GRID[::2, 0])
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
        figure.suptitle(
            f"Five kernels on {DOMAIN} (synthetic): {EPISODES:,} training dialogues, "
            f"{len(baseline)} seeds, 95% intervals",
            color=MUTED,
        )
        return Picture.of(figure).png


def main() -> None:
    with threadpool_limits(1):
        runs = {(variant, seed): run(variant, seed) for seed in SEEDS for variant in VARIANTS}
    results = {
        variant: Run(*map(np.array, zip(*(runs[variant, seed] for seed in SEEDS), strict=True)))
        for variant in VARIANTS
    }
    print_table(results)
    write_atomically(FIGURE, draw(results))


if __name__ == "__main__":
    main()
