"""The user's parameters, by the method of simulated moments.

Each parameter has one statistic that it raises, and few others. So all can move at once, each by
the gap in its own statistic, and a dozen simulations are enough. Overall success and length are not
among those statistics: they are left to test the fit.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from mogp.commands.calibrate.calls import Calls
from mogp.commands.calibrate.statistics import Sample, samples
from mogp.core.arrays import Floats
from mogp.decision.statistics import Estimate
from mogp.dialogue.settings import MAX_COUNT, Range, UserSetting

LEAST_CASES = 30  # fewer inform nothing
_GAINS = (1, 1, 1, 1, 0.8, 0.8, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2)  # the later average out the noise
_LARGEST_STEP = 1.5
_RAREST = 0.001
_STRICT = 0.002  # each of some twenty statistics is tested in every round
_USUAL_MATCHES = (0.1, 0.9)  # quantiles


def fit_user(
    logged: Calls, start: UserSetting, simulate: Callable[[UserSetting], Calls]
) -> dict[str, Range]:
    """The parameters that the calls inform. One keeps its value until they plainly refute it.

    Otherwise a parameter that hardly moves its statistic would wander far, on noise alone.
    """
    informing = [s for s in samples(logged).values() if len(s.values) >= LEAST_CASES]
    refuted: set[str] = set()
    fitted = {name: getattr(start, name) for s in informing for name in s.parameters}
    means = {name: np.mean(ends) for name, ends in fitted.items()}
    fitted |= _matches(logged)
    limits = {"constraints": (1, len(logged.domain.constraints)), "requests": (0, MAX_COUNT)}
    for gain in _GAINS:
        simulated = samples(simulate(start.model_copy(update=fitted)))
        for sample in informing:
            if _differ(sample.values, simulated[sample.name].values):
                refuted.add(sample.name)
            if sample.name not in refuted:
                continue
            step = gain * _gap(sample, simulated[sample.name])
            for name in sample.parameters:
                if sample.share:
                    means[name] = expit(logit(np.clip(means[name], _RAREST, 1 - _RAREST)) + step)
                else:  # calls that end early show only a part of the goal
                    shown = np.clip(sample.values.mean() / max(means[name], 1), 0.25, 1)
                    means[name] = np.clip(means[name] + step / shown, *limits[name])
                fitted[name] = _centred(getattr(start, name), means[name], limits.get(name, (0, 1)))
    return fitted


def _differ(logged: Floats, simulated: Floats) -> bool:
    """The variance is pooled, since a few hundred calls with no such event have none."""
    if len(simulated) < 2:
        return False
    error = np.concatenate([logged, simulated]).std() * np.sqrt(
        1 / len(logged) + 1 / len(simulated)
    )
    return Estimate(logged.mean() - simulated.mean(), error, np.inf).p_value < _STRICT


def _gap(logged: Sample, simulated: Sample) -> float:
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
    return float(np.clip(target - found, -_LARGEST_STEP, _LARGEST_STEP))


def _centred(before: Range, mean: float, limits: Range) -> Range:
    """A range as wide as before, where it fits: the logs do not tell how users differ."""
    half = min((before[1] - before[0]) / 2, mean - limits[0], limits[1] - mean)
    return round(float(mean - half), 3), round(float(mean + half), 3)


def _matches(logged: Calls) -> dict[str, Range]:
    """From the calls that stated at least the usual number of wishes: others were cut short."""
    counts = (logged.first_wishes >= 0).sum(axis=1)
    found = logged.matches[(counts >= max(np.median(counts), 1)) & (logged.matches > 0)]
    if len(found) < LEAST_CASES:
        return {}
    low, high = np.quantile(found, _USUAL_MATCHES, method="nearest")
    return {"matches": (float(low), float(high))}
