"""Fit the user's parameters by the method of simulated moments.

Each parameter raises one statistic and affects few others, so all are updated at once, by
stochastic approximation: each moves by the gap between its logged and its simulated statistic.
One more number, the user's pace, is then fitted to the mean length of a call.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from mogp.commands.calibrate.calls import TurnTable
from mogp.commands.calibrate.statistics import Sample, samples
from mogp.core.arrays import Floats
from mogp.decision.statistics import Estimate
from mogp.dialogue.settings import MAX_COUNT, Range, UserSetting

MIN_CASES = 30  # a statistic with fewer cases is not fitted
_STEP_SIZES = (1, 1, 1, 1, 0.8, 0.8, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2)  # shrinking averages out noise
_MAX_STEP = 1.5
_MIN_PROBABILITY = 0.001
_SIGNIFICANCE = 0.002  # each of some twenty statistics is tested in every round
_MATCH_QUANTILES = (0.1, 0.9)
_PACE = ("volunteer", "ask_more")  # the chances of saying one more thing in the same turn
_MAX_PACE_SHIFT = 2.0  # in log-odds


def fit_user(
    logged: TurnTable, start: UserSetting, simulate: Callable[[UserSetting], TurnTable]
) -> dict[str, Range]:
    """Fit the parameters that the logs have enough cases for.

    A parameter moves only once a test rejects its starting value, or noise alone would move it.
    """
    informative = [s for s in samples(logged).values() if len(s.values) >= MIN_CASES]
    rejected: set[str] = set()
    fitted = {name: getattr(start, name) for s in informative for name in s.parameters}
    means = {name: np.mean(ends) for name, ends in fitted.items()}
    fitted |= _fit_matches(logged)
    limits = {"constraints": (1, len(logged.domain.constraints)), "requests": (0, MAX_COUNT)}
    for step_size in _STEP_SIZES:
        simulated = samples(simulate(start.model_copy(update=fitted)))
        for sample in informative:
            if _means_differ(sample.values, simulated[sample.name].values):
                rejected.add(sample.name)
            if sample.name not in rejected:
                continue
            step = step_size * _measure_gap(sample, simulated[sample.name])
            for name in sample.parameters:
                if sample.share:
                    means[name] = expit(
                        logit(np.clip(means[name], _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)) + step
                    )
                else:  # calls that end early show only a part of the goal
                    shown = np.clip(sample.values.mean() / max(means[name], 1), 0.25, 1)
                    means[name] = np.clip(means[name] + step / shown, *limits[name])
                fitted[name] = _centre_range(
                    getattr(start, name), means[name], limits.get(name, (0, 1))
                )
    return fitted


def match_length(
    logged: TurnTable,
    start: UserSetting,
    fitted: dict[str, Range],
    simulate: Callable[[UserSetting], TurnTable],
) -> dict[str, Range]:
    """Adjust how much the user says in a turn, until simulated calls are as long as logged ones.

    Matching each habit does not match length. A real recogniser's wrong hypotheses often keep a
    part of what was said, and the channel's seldom do, so its calls run long. One shift of the
    log-odds of the habits in `_PACE` makes up for that, and leaves the users' goals as they are.
    """

    def at_pace(shift: float) -> dict[str, Range]:
        return {
            name: _centre_range(ends, expit(logit(np.mean(ends)) + shift), (0, 1))
            for name, ends in fitted.items()
            if name in _PACE
        }

    @functools.cache
    def extra_turns(shift: float) -> float:
        user = start.model_copy(update=fitted | at_pace(shift))
        return float(simulate(user).lengths.mean()) - logged.mean_length.mean

    if abs(extra_turns(0.0)) <= logged.mean_length.error:
        return {}
    limit = math.copysign(_MAX_PACE_SHIFT, extra_turns(0.0))
    if (remaining := extra_turns(limit) / extra_turns(0.0)) > 0:  # no shift closes the gap
        return at_pace(limit) if remaining < 0.5 else {}
    return at_pace(brentq(extra_turns, 0.0, limit, xtol=0.05))


def _means_differ(logged: Floats, simulated: Floats) -> bool:
    """A two-sample z-test. The variance is pooled, as a sample with no rare event has none."""
    if len(simulated) < 2:
        return False
    error = np.concatenate([logged, simulated]).std() * np.sqrt(
        1 / len(logged) + 1 / len(simulated)
    )
    return Estimate(logged.mean() - simulated.mean(), error, np.inf).p_value < _SIGNIFICANCE


def _measure_gap(logged: Sample, simulated: Sample) -> float:
    if not len(simulated.values):
        return 0
    if logged.share:
        # The same smoothing for both, so that two shares of 0 are no gap.
        least = 0.5 / min(len(logged.values), len(simulated.values))
        target, found = (
            logit(np.clip(s.values.mean(), least, 1 - least)) for s in (logged, simulated)
        )
    else:
        target, found = logged.values.mean(), simulated.values.mean()
    return float(np.clip(target - found, -_MAX_STEP, _MAX_STEP))


def _centre_range(before: Range, mean: float, limits: Range) -> Range:
    """A range around `mean`, as wide as before if the limits allow: logs give only the mean."""
    half = min((before[1] - before[0]) / 2, mean - limits[0], limits[1] - mean)
    return round(float(mean - half), 3), round(float(mean + half), 3)


def _fit_matches(logged: TurnTable) -> dict[str, Range]:
    """How many entities match a goal, from the calls that stated a median goal or a longer one."""
    counts = (logged.first_constraints >= 0).sum(axis=1)
    found = logged.matches[(counts >= max(np.median(counts), 1)) & (logged.matches > 0)]
    if len(found) < MIN_CASES:
        return {}
    low, high = np.quantile(found, _MATCH_QUANTILES, method="nearest")
    return {"matches": (float(low), float(high))}
