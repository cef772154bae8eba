"""Weigh an objective of your own, computed from each dialogue's transcript, against success."""

import mogp


def confirmations(transcript: mogp.Transcript) -> int:
    """Being asked "did you say ...?" is tiresome."""
    return sum(turn.system.startswith("confirm(") for turn in transcript.turns)


result = mogp.balance(
    "CamRestaurants",
    objectives=["success", "turns", mogp.Objective("confirmations", confirmations, scale=-10)],
    weights=[(0.8, 0.2, 0.0), (0.6, 0.2, 0.2), (0.4, 0.1, 0.5)],
    require="success>=0.85",
    minimize="confirmations",
    episodes=1000,
    seeds=2,
)
for point in result.curve:
    print(point.weights, {name: round(mean, 2) for name, mean in point.mean.items()})
print(result)
