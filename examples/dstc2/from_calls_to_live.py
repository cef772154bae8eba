"""From real calls to a deployed policy that keeps learning.

    python from_calls_to_live.py CamRestaurants-rules.json dstc2-train.tar.xz

It needs PyDial's CamRestaurants and the DSTC2 corpus: docs/calls.md says where they are.
"""

import shutil
import sys

import mogp

domain, calls = sys.argv[1:]

# Fit the simulator to the callers. Open callers-report/report.html to see how well it fits.
fit = mogp.calibrate(domain, calls, out="callers.toml", force=True)
print(fit)

# Choose a balance for these users, starting from what the logged system did.
run = mogp.balance(domain, setting="callers.toml", warm_start=calls, seeds=2, out="balance")
weights = run.choice.weights or 0.5  # none is recommended if the curve does not support one
print(f"balance: {weights}, {run.choice.verdict}")

# Deploy a copy of the policy. Each verdict updates the file, and the log grows for the next fit.
deployed = shutil.copy("balance/policies/seed-0.npz", "deployed.npz")
manager = mogp.DialogueManager(domain, deployed, learn=True, log="live.jsonl")
for heard in (
    [("inform(food=thai, area=centre)", 0.8), ("inform(area=centre)", 0.1)],
    "inform(pricerange=expensive)",
    "request(phone)",
    "bye()",
):
    print(f"User: {heard}\nSystem: {manager.respond(heard, weights).act}")
manager.finish(success=True)
print(f"deployed: {mogp.load_policy(deployed)}")
