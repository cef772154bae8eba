"""The default learner's lead over the handcrafted policy, early and late, in one or two releases.

    python -m benchmarks.dialogue.quick_start [CHECKOUT]

CHECKOUT is a folder with an earlier release, whose policies meet the same users.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import REAL_DOMAINS, markdown, mean_and_error, real_path

BUDGETS = (300, 3000)
# Only public calls, so that any release can run it. The lead is the mean over three weights.
LEADS = f"""
import json, sys, warnings, numpy, mogp
warnings.simplefilter("ignore")
def utility(policy, seed):
    test = mogp.evaluate(sys.argv[1], policy, weights=[0.5, 0.7, 0.9], episodes=1000, seed=seed)
    return numpy.mean([point.utility for point in test.points])
for seed in range(1000, 1020):
    policies = [mogp.train(sys.argv[1], episodes=budget, seed=seed) for budget in {BUDGETS}]
    rule = utility("handcrafted", seed)
    print(json.dumps([utility(policy, seed) - rule for policy in policies]))
"""


def leads(checkout: Path, name: str) -> np.ndarray:
    """(budgets, seeds)"""
    command, env = [sys.executable, "-c", LEADS, real_path(name)], {"PYTHONPATH": str(checkout)}
    with tempfile.TemporaryDirectory() as folder:
        lines = subprocess.check_output(command, cwd=folder, env=os.environ | env).splitlines()
    return np.array([json.loads(line) for line in lines]).T


def main() -> None:
    checkouts, rows = [Path(__file__).parents[2], *(Path(p).resolve() for p in sys.argv[1:2])], []
    for name in REAL_DOMAINS:
        found = np.array([leads(checkout, name) for checkout in checkouts])
        rows.append([name, *(mean_and_error(e, "+.2f") for e in np.vstack(found.swapaxes(0, 1)))])
        print(*rows[-1], file=sys.stderr)
    releases = ("now", "earlier")[: len(checkouts)]
    print(markdown(["Domain", *(f"{n:,}, {when}" for n in BUDGETS for when in releases)], rows))


if __name__ == "__main__":
    main()
