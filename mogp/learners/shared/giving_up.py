"""Keeps training from giving up before it has learned what carrying on is worth.

An untrained policy fails, so ending an episode at once looks best, and then nothing more is ever
learned. Where that is possible, training discounts the costs until recent episodes would have paid
for them with room to spare. Q has a value for each objective, so the trained policy still gives up
at the weights where that is best.
"""

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.compiled import compiled

_MARGIN = 2.0  # gains over costs
_LEAST_DISCOUNT = 0.1
_HORIZON = 50  # episodes


def recent_totals(before: Floats, totals: Floats) -> Floats:
    """A moving average of each objective's total, after a batch of episodes."""
    kept = (1 - 1 / _HORIZON) ** len(totals)
    return kept * before + (1 - kept) * totals.mean(axis=0)


def worthwhile_weights(weights: Floats, totals: Floats) -> Floats:
    """The weights, with those of costs lowered as far as it takes for these totals to pay."""
    out = np.empty(weights.shape)
    _discount_costs(weights, totals, out)
    return out


@compiled
def _discount_costs(weights: Floats, totals: Floats, out: Floats) -> None:
    for row in range(len(weights)):
        gains = costs = 0.0
        for at in range(len(totals)):
            if totals[at] > 0:
                gains += weights[row, at] * totals[at]
            else:
                costs -= weights[row, at] * totals[at]
        discount = gains / (_MARGIN * costs) if gains < _MARGIN * costs else 1.0
        discount = discount if discount > _LEAST_DISCOUNT else _LEAST_DISCOUNT
        for at in range(len(totals)):
            out[row, at] = weights[row, at] * (discount if totals[at] < 0 else 1.0)
