"""`offline` against the truth: how good its policies are, and how far its claims can be trusted.

    python -m benchmarks.offline.truth [routing inventory sepsis] [--logs 100] [--seed 10000]

It needs MOGP_DATA for routing, and `pip install icu-sepsis`.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import mogp
from benchmarks.common import markdown, mean_and_error
from benchmarks.offline.tasks import Draw, Inventory, Routing, Sepsis
from mogp.commands.offline.call import OfflineRun

Runs = list[tuple[OfflineRun, np.ndarray]]  # each with its true curve
SEPSIS_WEIGHTS = [0.9, 0.97, 0.99]  # a default run finds about twenty, and takes four times as long
TENTHS = [tenth / 10 for tenth in range(1, 10)]


def run(draw: Draw, seed: int, **changes: Any) -> OfflineRun:
    return mogp.offline(draw.table, **draw.options | changes, seed=seed, progress=False)


def true_curve(draw: Draw, result: OfflineRun) -> np.ndarray:
    policies = (partial(result.policy.action, weights=point.weights) for point in result.curve)
    return np.array([draw.truth(policy) for policy in policies])


def shuffled(draw: Draw, rng: np.random.Generator, *, by_episode: bool) -> Draw:
    """Outcomes that no policy can change. Where actions change an episode's length, the episodes
    swap whole totals, since a shuffled cost of each step could still be saved by ending sooner."""
    table, names = draw.table, draw.options["objectives"]
    if not by_episode:
        return draw._replace(table=table.with_columns(table[rng.permutation(len(table)), names]))
    episode, step = draw.options["episode"], pl.col(draw.options["step"])
    totals = table.group_by(episode).agg(pl.col(names).sum()).sort(episode)[names]
    given = totals[rng.permutation(len(totals))][table[episode]]
    last = step == step.max().over(episode)
    return draw._replace(table=table.with_columns(given).with_columns(pl.col(names) * last))


def trust(task: Any, seeds: range, nulls: range, **changes: Any) -> tuple[list[str], Runs]:
    """A row of the table of trust, and the runs. The logs of `nulls` are also shuffled."""
    runs, covered, at_choice, claims = [], [], [], []
    for seed in seeds:
        draw = task.draw(rng := np.random.default_rng(seed))
        runs.append((result := run(draw, seed, **changes), truth := true_curve(draw, result)))
        ends = np.array([list(point.ci95.values()) for point in result.curve])
        inside = (ends[..., 0] - 1e-9 <= truth) & (truth <= ends[..., 1] + 1e-9)
        covered.append(inside.mean(axis=0))
        at_choice.append(inside[result.curve.index(result.choice.point)])
        if seed in nulls:
            null = run(shuffled(draw, rng, by_episode=isinstance(task, Sepsis)), seed, **changes)
            claims.append(null.choice.verdict == "supported" or bool(null.gains))
    shares = [
        " and ".join(f"{x:.0%}" for x in np.mean(each, axis=0)) for each in (covered, at_choice)
    ]
    supported = np.mean([result.choice.verdict == "supported" for result, _ in runs])
    gains = np.mean([bool(result.gains) for result, _ in runs])
    return [*shares, f"{supported:.0%}", f"{gains:.0%}", f"{sum(claims)} of {len(nulls)}"], runs


def gap_recovered(draw: Draw, curve: np.ndarray, calls: float) -> float:
    """Of the gap between the small and the large model, with this share of calls to the large."""
    small, large = (draw.truth(lambda rows, m=m: [m] * len(rows))[0] for m in ("small", "large"))
    correct, cost = curve[curve[:, 1].argsort()].T
    return (np.interp(calls, cost, correct) - small) / (large - small)


def routing(seeds: range) -> Iterator[list[str]]:
    task = Routing()
    for name, column, nulls in (("given", "p", seeds[::2]), ("estimated", None, seeds[1::2])):
        gaps, chances = [], {"propensity": column, "randomized": True}
        for seed in seeds[:20]:
            draw = task.draw(np.random.default_rng(seed), split=True)
            curve = true_curve(draw, run(draw, seed, **chances))
            gaps.append([gap_recovered(draw, curve, calls) for calls in (0.25, 0.5)])
        quarter, half = (mean_and_error(each, ".3f") for each in np.transpose(gaps))
        print(f"Routing, propensities {name}: {quarter} of the gap at 25% of calls, {half} at 50%")
        yield [f"Routing, propensities {name}", *trust(task, seeds, nulls, **chances)[0]]


def shortfalls(task: Inventory, runs: Runs) -> str:
    """How far the policies' true utility lies below value iteration's."""
    losses = []
    for result, truth in runs:
        weights = np.array([point.weights for point in result.curve])
        best = [task.optimum(-each) for each in weights]
        losses.append(-(weights * truth).sum(axis=1) / best - 1)
    every, worst = np.concatenate(losses), np.array(list(map(max, losses)))
    warned = np.array([bool(each.rare) for result, _ in runs for each in result.support])
    chosen = np.array([each == run.choice.point for run, _ in runs for each in run.curve])
    supported = np.repeat(
        [run.choice.verdict == "supported" for run, _ in runs], [*map(len, losses)]
    )
    missed = every > 0.05
    return (
        f"{every.mean():.1%} below on average, and at most {every.max():.1%}; within 5% at "
        f"{np.mean(~missed):.1%} of {len(every)} weights, and at every weight in "
        f"{np.sum(worst <= 0.05)} of {len(worst)} logs. The report warns of {warned[missed].sum()} "
        f"of the {missed.sum()} misses, and of {warned[~missed].sum()} other weights. "
        f"{np.sum(missed & chosen & supported)} of the misses were a supported choice"
    )


def inventory(seeds: range) -> Iterator[list[str]]:
    row, runs = trust(task := Inventory(), seeds, seeds)
    print(f"Inventory, at the weights that it finds: {shortfalls(task, runs)}")
    runs = []
    for seed in seeds:
        result = run(draw := task.draw(np.random.default_rng(seed)), seed, weights=TENTHS)
        runs.append((result, true_curve(draw, result)))
    print(f"Inventory, at 0.1 to 0.9: {shortfalls(task, runs)}")
    yield ["Inventory", *row]


def sepsis(seeds: range) -> Iterator[list[str]]:
    row, runs = trust(task := Sepsis(), seeds, seeds, weights=SEPSIS_WEIGHTS)
    truths, (survival, dose) = np.array([truth for _, truth in runs]), task.value(task.behaviour)
    print(f"Sepsis: the clinicians get {survival:.3f} at a dose of {dose:.2f}")
    for weight, each in zip(SEPSIS_WEIGHTS, truths.swapaxes(0, 1), strict=True):
        print(
            f"  At {weight}: {mean_and_error(each[:, 0], '.4f')} (least {each[:, 0].min():.3f}) "
            f"at a dose of {each[:, 1].mean():.2f} (most {each[:, 1].max():.2f}); 0.81 at no more "
            f"than their dose in {np.sum((each[:, 0] >= 0.81) & (each[:, 1] <= dose))} logs"
        )
    yield ["ICU-Sepsis", *row]


def main() -> None:
    tasks = {each.__name__: each for each in (routing, inventory, sepsis)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(tasks))
    parser.add_argument("--logs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=10_000, help="settings were chosen below it")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(options.seed, options.seed + options.logs)
    rows = [row for name in options.tasks for row in tasks[name](seeds)]
    header = ["Task", "Intervals cover", "At the choice", "Supported", "Claims a gain"]
    print(markdown([*header, "Claims, outcomes shuffled"], rows))


if __name__ == "__main__":
    main()
