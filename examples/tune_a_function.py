"""Find reward weights for a trainer of your own. This one is synthetic, and takes no time."""

import random

import mogp


def train(weights: dict[str, float], seed: int) -> dict[str, float]:
    """Put your training here, and return what you measure on the policy."""
    luck = random.Random(seed)
    haste = min(weights["progress"] / (50 * weights["comfort"]), 9) ** 0.5
    return {"minutes": (10 + 20 / haste) * luck.gauss(1, 0.02), "jerk": haste * luck.gauss(1, 0.02)}


result = mogp.tune(
    train,
    start={"progress": 1, "comfort": 0.1},
    require="jerk<=1.5",
    minimize="minutes",
    trials=8,
)
print(result)
print(result.choice.rewards)
