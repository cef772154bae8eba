"""Find reward weights for a trainer of your own. This one is a stand-in that takes no time."""

import random

import mogp


def train(weights: dict[str, float], seed: int) -> dict[str, float]:
    """Put your training here, and return what you measure on the policy."""
    luck = random.Random(seed)
    pace = min(weights["forward"] / (20 * weights["torque"]), 4) ** 0.5
    care = min(weights["upright"] / weights["forward"], 30) ** 0.5
    return {
        "speed": pace / (1 + 0.1 * care) * luck.gauss(1, 0.02),
        "energy": pace**2 * luck.gauss(1, 0.02),
        "falls": 0.1 * pace / (1 + care) * luck.gauss(1, 0.05),
    }


result = mogp.tune(
    train,
    start={"forward": 1, "torque": 0.01, "upright": 0.1},
    require=["falls<=0.05", "energy<=2"],
    maximize="speed",
)
print(result)
print(result.choice.rewards)
