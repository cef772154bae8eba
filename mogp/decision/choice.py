"""The recommended balance: a rule's pick, how sure it is, and whether it holds afresh."""

from collections import Counter

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.task import Objectives
from mogp.decision import wording
from mogp.decision.criteria import leading_column, meets
from mogp.decision.evidence import SUCCESS, TURNS, Sweep, margin
from mogp.decision.results import Choice, Confirmation, Criteria, Win
from mogp.decision.rules import Judge, Verdict, make_judge

RESAMPLES = 500
CONFIRMATION_TOLERANCE = 0.03


def choose_weights(
    sweep: Sweep,
    criteria: Criteria,
    *,
    fresh: Sweep | None = None,
    dialogue: bool = True,
    hang_up: bool = False,
) -> Choice:
    """Apply the criteria. `fresh` is the same policies and grid on episodes not seen before."""
    judge = make_judge(sweep, criteria)
    verdict = judge(sweep.means)
    row = verdict.row
    message, advice = wording.explain(sweep, criteria, verdict, dialogue=dialogue, hang_up=hang_up)
    noun = "dialogues" if dialogue else "episodes"
    confirmation = None if fresh is None else _confirm(sweep, fresh, criteria, verdict, noun)
    if advice is None and confirmation is not None and not confirmation.holds:
        advice = wording.UNCONFIRMED
    even = break_even(sweep) if hang_up else None
    if advice is None and row is not None and even is not None:
        advice = wording.below_break_even(sweep.grid[row, leading_column(sweep.objectives)], even)
    return Choice(
        weights=None if row is None else sweep.grid[row].tolist(),
        rewards=None if row is None else rewards(sweep.objectives, sweep.grid[row], dialogue),
        rule=criteria.rule,
        status=verdict.status,
        message=message,
        advice=advice,
        criteria=criteria,
        point=None if row is None else sweep.point(row),
        edge=None if verdict.edge is None else sweep.grid[verdict.edge].tolist(),
        break_even=even,
        wins=bootstrap_wins(sweep, judge),
        confirmation=confirmation,
    )


def turn_cost(objectives: Objectives, weights: Floats, dialogue: bool) -> float:
    """What one turn costs under these weights; 1 for a task that has no turns."""
    if not dialogue or TURNS not in objectives.names:
        return 1.0
    column = objectives.names.index(TURNS)
    return float(abs(weights[column] * objectives.scales[column]))


def rewards(objectives: Objectives, weights: Floats, dialogue: bool) -> dict[str, float] | None:
    """The reward for one unit of each objective; for dialogue, at a turn penalty of -1."""
    if not (cost := turn_cost(objectives, weights, dialogue)):
        return None
    scaled = weights * objectives.scales / cost + 0.0
    return {
        name: float(f"{reward:.10g}") for name, reward in zip(objectives.names, scaled, strict=True)
    }


def break_even(sweep: Sweep) -> float | None:
    """The success weight at which the most successful policy ties with hanging up at once.

    With success p in T turns and the usual scales, that is (T - 1) / (20 p + T - 1).
    """
    names = sweep.objectives.names
    if set(names) != {SUCCESS, TURNS}:
        return None
    best = sweep.point(int(sweep.means[:, names.index(SUCCESS)].argmax())).mean
    scales = dict(zip(names, sweep.objectives.scales, strict=True))
    gain, cost = scales[SUCCESS] * best[SUCCESS], -scales[TURNS] * (best[TURNS] - 1)
    return cost / (gain + cost) if gain > 0 else None


def bootstrap_wins(sweep: Sweep, judge: Judge) -> tuple[Win, ...]:
    """Resample seeds, then episodes within each, and count what the rule picks."""
    seeds, _, episodes, _ = sweep.values.shape
    by_episode = sweep.values.swapaxes(1, 2).reshape(seeds * episodes, -1)
    random = np.random.default_rng(0)
    picks: Counter[int | None] = Counter()
    for _ in range(RESAMPLES):
        firsts = episodes * random.integers(seeds, size=(seeds, 1))
        drawn = firsts + random.integers(episodes, size=(seeds, episodes))
        means = np.bincount(drawn.ravel(), minlength=drawn.size) @ by_episode / drawn.size
        picks[judge(means.reshape(sweep.grid.shape)).row] += 1
    return tuple(
        Win(weights=None if row is None else sweep.grid[row].tolist(), share=count / RESAMPLES)
        for row, count in picks.most_common()
    )


def _confirm(
    sweep: Sweep, fresh: Sweep, criteria: Criteria, verdict: Verdict, noun: str
) -> Confirmation | None:
    if (row := verdict.row) is None:
        return None
    faults = [
        f"it misses {requirement}"
        for requirement in criteria.require
        if not meets(requirement, fresh.objectives, fresh.means[row])
    ]
    if criteria.rule == "plateau":
        success = fresh.means[:, leading_column(fresh.objectives)]
        shortfall = success.max() - success[row]
        finding = f"its success is {100 * shortfall:.1f} points below the best of any weight"
        if round(shortfall, 12) > CONFIRMATION_TOLERANCE:
            faults.append(finding)
        elif success.max() == 0:
            faults.append("it never succeeds")
        elif shortfall == 0:
            finding = "no weight has more success"
    elif criteria.require:
        finding = "it meets every requirement"
    else:
        finding = "it is no worse than in the sweep, beyond chance"
        faults += [f"{name} is worse than in the sweep" for name in _worse(sweep, fresh, row)]
    point, episodes = fresh.point(row), fresh.values[:, row, :, 0].size
    outcome = "Not confirmed" if faults else "Confirmed"
    return Confirmation(
        point=point,
        episodes=episodes,
        holds=not faults,
        message=f"{outcome} on {episodes:,} fresh {noun} ({wording.means(point)}): "
        f"{' and '.join(faults) or finding}.",
    )


def _worse(sweep: Sweep, fresh: Sweep, row: int) -> list[str]:
    """The objectives that fell by more than the 95% margin of two independent samples."""
    names = []
    for column, name in enumerate(sweep.objectives.names):
        before, after = sweep.totals[:, row, :, column], fresh.totals[:, row, :, column]
        if before.mean() - after.mean() > np.hypot(margin(before), margin(after)) + 1e-9:
            names.append(name)
    return names
