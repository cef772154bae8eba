"""The fixed policies on the real domains, beside the figures recorded on PyDial.

python -m benchmarks.dialogue.simulator_reference
"""

import json

import numpy as np

from benchmarks.common import DATA, markdown, real_task, scores
from mogp.core.policy import act_randomly

SEEDS, DIALOGUES = range(5), 2000


def main() -> None:
    real_task("TV")  # says why, if there is no data
    reference = json.loads((DATA / "pydial-reference.json").read_text())["fixed_policies"]
    rows, gaps = [], []
    for setting, policies in reference.items():
        for policy, domains in policies.items():
            for name, recorded in domains.items():
                task = real_task(name, setting=setting, hang_up=False)
                actor = act_randomly if policy == "random" else task.handcrafted
                runs = [scores(task, actor, np.ones((1, 2)), seed, DIALOGUES) for seed in SEEDS]
                _, success, turns = np.mean(runs, axis=(0, 2))
                theirs = recorded["success_pct"]["mean"], recorded["turns"]["mean"]
                gaps.append(np.abs(np.subtract((success, turns), theirs)))
                cells = (f"{pair[0]:.1f} / {pair[1]:.2f}" for pair in ((success, turns), theirs))
                rows.append([setting, policy, name, *cells])
    print(markdown(["Setting", "Policy", "Domain", "mogp", "PyDial, recorded"], rows))
    print(f"Gaps in success and turns: mean {np.mean(gaps, 0)}, largest {np.max(gaps, 0)}")


if __name__ == "__main__":
    main()
