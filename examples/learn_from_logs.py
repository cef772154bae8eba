"""Learn a dialogue policy from logs alone, then load it and ask it what to do."""

import json
import random
from pathlib import Path

import mogp

rng = random.Random(0)


def logged_call() -> dict:
    """A synthetic call, in place of your logs. The old system confirms half the time."""
    confidence, confirms = rng.uniform(0.1, 1), rng.random() < 0.5
    turns = [
        {"speaker": "system", "acts": "request(area)"},
        {"speaker": "user", "acts": "inform(area)", "confidence": confidence},
    ]
    if confirms:
        turns += [
            {"speaker": "system", "acts": "confirm(area)"},
            {"speaker": "user", "acts": "yes"},
        ]
    turns += [{"speaker": "system", "acts": "offer"}, {"speaker": "user", "acts": "bye"}]
    return {"turns": turns, "success": confirms or rng.random() < confidence}


Path("calls.jsonl").write_text("\n".join(json.dumps(logged_call()) for _ in range(1000)))
run = mogp.hybrid("calls.jsonl", out="learned", score="slots", calls=1000)
print(run.scores)  # and open learned/report.html

policy = mogp.load_hybrid_policy("learned/policy.npz")
so_far = [
    {"speaker": "system", "acts": "request(area)"},
    {"speaker": "user", "acts": "inform(area=north)", "confidence": 0.3},
]
print("After a doubtful answer:", policy.action(so_far))
