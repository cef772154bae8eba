"""Find the policies that beat the logs in one objective, and are no worse in the others."""

import numpy as np

from mogp.commands.offline.evidence import Estimates
from mogp.commands.offline.results import LOGGED, Gain
from mogp.core.arrays import Bools
from mogp.decision import wording
from mogp.decision.results import Difference

# An objective is held if its estimate is no worse, and a loss of more than the larger of these is
# ruled out with 95% confidence.
_OF_RANGE, _OF_LOGGED = 0.1, 0.02
CANNOT_TELL = "The logs cannot tell whether any policy beats today's practice."
ONLY_TRADES = "The logs show no policy that gains on today's practice without giving something up."


def compare_with_logs(estimates: Estimates, usable: Bools) -> tuple[tuple[Gain, ...], str]:
    """Each objective's largest significant gain at no loss in the others, and a summary."""
    objectives, gaps = estimates.log.schema.objectives, estimates.gaps
    rows, each_alone = np.flatnonzero(usable).tolist(), np.eye(len(objectives))
    found = [[estimates.gain(row, mix) for mix in each_alone] for row in rows]
    logged = np.abs(estimates.fit.logged.mean(axis=0))
    slack = np.maximum(_OF_RANGE * np.ptp(gaps.mean(axis=0), axis=0), _OF_LOGGED * logged)
    held = [
        all(gap.mean >= max(0, gap.margin(0.9) - slack[at]) - 1e-12 for at, gap in enumerate(each))
        for each in found
    ]
    gains, any_sure = [], False
    for at in np.argsort(objectives.scales, kind="stable"):
        sure = [n for n, each in enumerate(found) if each[at].exceeds(tries=gaps[0].size)]
        any_sure = any_sure or bool(sure)
        if free := [n for n in sure if held[n]]:
            row = rows[max(free, key=lambda n: found[n][at].mean)]
            own_units = each_alone * objectives.scales
            differences = [estimates.gain(row, mix).difference() for mix in own_units]
            gains.append(
                Gain(
                    objective=objectives.names[at],
                    weights=estimates.fit.weights[row].tolist(),
                    differences=dict(zip(objectives.names, differences, strict=True)),
                )
            )
    if not gains:
        return (), ONLY_TRADES if any_sure else CANNOT_TELL
    return tuple(gains), _in_words(estimates, gains)


def _in_words(estimates: Estimates, gains: list[Gain]) -> str:
    conventions, logged = estimates.conventions, estimates.sweeps[LOGGED].point(0).mean

    def phrase(name: str, gap: Difference) -> str:
        low, high = gap.ci95
        if low == high == 0:
            return f"the same {name}"
        if low <= 0 <= high:
            ends = " to ".join(wording.change(name, end, conventions) for end in gap.ci95)
            return f"about the same {name} ({ends.replace(' points to', ' to')})"
        if gap.mean < 0 < logged[name]:
            return f"{max(1 + gap.mean / logged[name], 0):.0%} of the {name}"
        return f"{wording.change(name, gap.mean, conventions)} in {name}"

    options = [
        f"{wording.listing([phrase(*each) for each in differences.items()])}, "
        f"at the weights {wording.weights(weights)}"
        for weights, differences in {gain.weights: gain.differences for gain in gains}.items()
    ]
    today = f"Against today's practice ({wording.means(logged, conventions)})"
    return f"{today} you can have {'; or '.join(options)}."
