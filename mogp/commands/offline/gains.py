"""Compare policies with today's practice: the recommended one, each action, and the others."""

import numpy as np

from mogp.commands.offline.evidence import Estimates
from mogp.commands.offline.results import LEARNER, Effect, Gain
from mogp.core.arrays import Bools, Floats
from mogp.decision.evidence import Sweep
from mogp.decision.results import Difference

# An objective is held if its estimate is no worse, and a loss of more than the larger of these is
# ruled out with 95% confidence.
_OF_RANGE, _OF_LOGGED = 0.1, 0.02
_MIN_EPISODES = 20  # an effect over episodes needs an effective sample this large


def differences(
    estimates: Estimates, row: int, sweep: Sweep | None = None
) -> dict[str, Difference]:
    """A policy less the logs, in each objective's own unit."""
    objectives = estimates.log.schema.objectives
    mixes = zip(objectives.names, np.diag(objectives.scales), strict=True)
    return {name: estimates.gain(row, mix, sweep).difference() for name, mix in mixes}


def effects(estimates: Estimates, coverage: Floats) -> tuple[Effect, ...]:
    """Each action given to everyone. `coverage` is the share of rows in which each is allowed.

    An action that is allowed nowhere is left out, as is one that few episodes kept to.
    """
    log, sweep, sizes = estimates.log, estimates.constants, estimates.fit.constants.effective
    return tuple(
        Effect(
            action=action,
            mean=point.mean,
            ci95=point.ci95,
            differences=differences(estimates, row, sweep),
            coverage=coverage[row],
            effective_size=sizes[row],
        )
        for row, (action, point) in enumerate(zip(log.schema.actions, sweep.points(), strict=True))
        if coverage[row] and (sizes[row] >= _MIN_EPISODES or not log.sequential)
    )


def free_gains(estimates: Estimates, usable: Bools) -> tuple[Gain, ...]:
    """Each objective's largest significant gain at no loss in the others, costs first."""
    objectives, means = estimates.log.schema.objectives, estimates.sweeps[LEARNER].means
    logged = np.abs(estimates.fit.logged.mean(axis=0))
    slack = np.maximum(_OF_RANGE * np.ptp(means, axis=0), _OF_LOGGED * logged)
    held = {}
    for row in np.flatnonzero(usable).tolist():
        gains = [estimates.gain(row, mix) for mix in np.eye(len(objectives))]
        least = np.maximum(0, np.array([gain.margin(0.9) for gain in gains]) - slack) - 1e-12
        if (least <= [gain.mean for gain in gains]).all():
            held[row] = gains
    found = []
    for at in np.argsort(objectives.scales, kind="stable"):
        if sure := [row for row, gains in held.items() if gains[at].exceeds(tries=means.size)]:
            row = max(sure, key=lambda row: held[row][at].mean)
            weights = estimates.fit.weights[row].tolist()
            gaps = differences(estimates, row)
            found.append(Gain(objective=objectives.names[at], weights=weights, differences=gaps))
    return tuple(found)
