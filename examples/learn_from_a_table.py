"""Choose whom to phone, from a synthetic log of calls and sales."""

import numpy as np
import polars as pl

import mogp

rng = np.random.default_rng(0)
age, phoned = rng.integers(20, 80, 5000), rng.random(5000) < 0.5
bought = rng.random(5000) < 0.1 + 0.3 * phoned * (age > 60)  # a call works only on the old
log = pl.DataFrame({"age": age, "phoned": phoned, "bought": bought, "minutes": 6 * phoned})

result = mogp.offline(log, action="phoned", objectives=["bought", "minutes"], costs=["minutes"])
print(result.choice.verdict, result.choice.weights)
print(result.comparison)
print(result.policy.action({"age": [30, 70]}))  # at the chosen weights
