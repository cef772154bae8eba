"""`calibrate` on logs simulated with known settings, and on DSTC2.

python -m benchmarks.dialogue.calibration [recovery] [dstc2]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import mogp
from benchmarks.common import DATA, markdown, mean_and_error, real_path, real_task, scores
from mogp.commands.calibrate.procedure import calibrate
from mogp.corpora.reading import read_calls

KNOWN = (  # domain, error rate and patience
    ("CamRestaurants", 0.05, 2),
    ("CamRestaurants", 0.15, (4, 5)),
    ("CamRestaurants", 0.4, 8),
    ("SFRestaurants", 0.3, 6),
    ("Laptops11", 0.25, 12),
)
SEEDS, CALLS = range(1000, 1001), 1200
EQUAL = np.array([[0.5, 0.5]])


def recovery() -> None:
    rows = []
    for name, rate, patience in KNOWN:
        truth, found = mogp.Setting(channel={"error_rate": rate}, user={"patience": patience}), []
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as folder:
                log = Path(folder, "calls.jsonl")
                mogp.collect(real_path(name), out=log, episodes=CALLS, seed=seed, setting=truth)
                found.append(mogp.calibrate(real_path(name), log, seed=seed))
        rates = ", ".join(f"{100 * each.setting.channel.error_rate:.1f}" for each in found)
        patiences = ", ".join(f"{np.mean(each.setting.user.patience):g}" for each in found)
        passed = sum(check.passed is True for each in found for check in each.checks)
        rows.append([name, f"{100 * rate:g}", rates, np.mean(patience), patiences, passed])
        print(*rows[-1], file=sys.stderr)
    header = ["Error rate %", "Fitted", "Patience", "Fitted", f"Checks passed, of {3 * len(SEEDS)}"]
    print(markdown(["Domain", *header], rows))


def dstc2() -> None:
    """Each seed holds out other callers."""
    corpus, task = read_calls(DATA / "corpora" / "dstc2-train.tar.xz"), real_task("CamRestaurants")
    fits, rows = [calibrate(task, corpus, seed) for seed in range(1000, 1005)], []
    for seed, fit in enumerate(fits, 1000):
        named = {each.name: each for each in fit.statistics}
        shown = [*fit.statistics[:3], named["Last offers that meet the constraints"]]
        pairs = (np.array([s.logged, s.fitted]) * (100 if s.share else 1) for s in shown)
        rows.append([seed, *(f"{logged:.1f} / {fitted:.1f}" for logged, fitted in pairs)])
    print(markdown(["Seed", *(each.name for each in shown)], rows))
    print(fits[0].setting.user, fits[0].uninformed, *fits[0].notes, sep="\n")
    leniency(fits[0].setting)


def leniency(fitted: mogp.Setting) -> None:
    """What a policy makes of users who overlook a missed wish, and of training on other users."""
    strict, rows = fitted.changed(channel={}, user={"overlook": 0}), []
    tasks = [real_task("CamRestaurants", setting=each) for each in (fitted, strict)]
    trainings = {"Handcrafted": None, "env3": "env3", "Fitted": fitted, "Strict": strict}
    for name, setting in trainings.items():
        runs = []
        for seed in range(3):
            actor = tasks[0].handcrafted
            if setting is not None:
                actor = mogp.train(real_path("CamRestaurants"), setting=setting, seed=seed)._act
            lenient, met = (scores(task, actor, EQUAL, seed, 2000)[:, 0] for task in tasks)
            runs.append([*lenient, met[1]])
        rows.append([name, *(mean_and_error(column, ".1f") for column in np.transpose(runs))])
    print(markdown(["Policy", "Utility", "Success %", "Turns", "Goal met %"], rows))


if __name__ == "__main__":
    parts = {"recovery": recovery, "dstc2": dstc2}
    for part in sys.argv[1:] or parts:
        parts[part]()
