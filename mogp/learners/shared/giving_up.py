"""Stop early training from converging on a policy that ends every episode at once.

An untrained policy fails, so giving up looks best, and then nothing more is ever learned. Training
therefore scales down the weights of costs until recent episodes' gains would cover them twice. If
even a tenth of the costs is too much, it masks the actions that give up. Q has a value for each
objective, so the trained policy still gives up at the weights where that is best.
"""

from mogp.core.arrays import Bools, Floats, Masks
from mogp.core.compiled import jit

_MARGIN = 2.0  # costs are scaled down until the weighted gains are this many times as large
_MIN_COST_FACTOR = 0.1
_HORIZON = 50  # the moving average spans about this many episodes


def recent_totals(before: Floats, totals: Floats) -> Floats:
    """A moving average of each objective's total, after a batch of episodes."""
    kept = (1 - 1 / _HORIZON) ** len(totals)
    return kept * before + (1 - kept) * totals.mean(axis=0)


def discourage_giving_up(
    masks: Masks, weights: Floats, totals: Floats, forbidden: Bools
) -> tuple[Masks, Floats]:
    """Return masks and weights to train with, given each objective's recent `totals`.

    `forbidden` marks the actions to mask in rows where scaling the costs is not enough.
    """
    masks = masks.copy()
    weights = weights.astype(float)
    _discourage(masks, weights, totals, forbidden)
    return masks, weights


@jit
def _discourage(masks: Masks, weights: Floats, totals: Floats, forbidden: Bools) -> None:
    for row in range(len(weights)):
        gains = costs = 0.0
        for at in range(len(totals)):
            if totals[at] > 0:
                gains += weights[row, at] * totals[at]
            else:
                costs -= weights[row, at] * totals[at]
        factor = gains / (_MARGIN * costs) if gains < _MARGIN * costs else 1.0
        if factor < _MIN_COST_FACTOR:
            factor, has_others = _MIN_COST_FACTOR, False
            for action in range(len(forbidden)):
                has_others |= masks[row, action] != 0 and not forbidden[action]
            for action in range(len(forbidden)):
                if has_others and forbidden[action]:
                    masks[row, action] = 0
        for at in range(len(totals)):
            if totals[at] < 0:
                weights[row, at] *= factor
