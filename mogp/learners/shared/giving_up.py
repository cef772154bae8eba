"""Keeps training from giving up before it has learned what carrying on is worth.

An untrained policy fails, so ending an episode at once looks best, and then nothing more is ever
learned. Where that is possible, training discounts the costs until recent episodes would have paid
for them with room to spare. While no discount is enough, it may not give up at all. Q has a value
for each objective, so the trained policy still gives up at the weights where that is best.
"""

from mogp.core.arrays import Bools, Floats, Masks
from mogp.core.compiled import compiled

_MARGIN = 2.0  # gains over costs
_LEAST_DISCOUNT = 0.1
_HORIZON = 50  # episodes


def recent_totals(before: Floats, totals: Floats) -> Floats:
    """A moving average of each objective's total, after a batch of episodes."""
    kept = (1 - 1 / _HORIZON) ** len(totals)
    return kept * before + (1 - kept) * totals.mean(axis=0)


def persevering(
    masks: Masks, weights: Floats, totals: Floats, forbidden: Bools
) -> tuple[Masks, Floats]:
    """The masks and weights to train with. `forbidden` actions are closed where nothing pays."""
    masks, weights = masks.copy(), weights.astype(float)
    _persevere(masks, weights, totals, forbidden)
    return masks, weights


@compiled
def _persevere(masks: Masks, weights: Floats, totals: Floats, forbidden: Bools) -> None:
    for row in range(len(weights)):
        gains = costs = 0.0
        for at in range(len(totals)):
            if totals[at] > 0:
                gains += weights[row, at] * totals[at]
            else:
                costs -= weights[row, at] * totals[at]
        discount = gains / (_MARGIN * costs) if gains < _MARGIN * costs else 1.0
        if discount < _LEAST_DISCOUNT:
            discount, has_others = _LEAST_DISCOUNT, False
            for action in range(len(forbidden)):
                has_others |= masks[row, action] != 0 and not forbidden[action]
            for action in range(len(forbidden)):
                if has_others and forbidden[action]:
                    masks[row, action] = 0
        for at in range(len(totals)):
            if totals[at] < 0:
                weights[row, at] *= discount
