"""`calibrate` on logs simulated with known settings, and on DSTC2.

python -m benchmarks.dialogue.calibration [recovery] [nulls] [dstc2]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import mogp
from benchmarks.common import DATA, markdown, mean_and_error, real_path, real_task, scores
from mogp.commands.calibrate.procedure import calibrate
from mogp.commands.calibrate.results import CalibrationResult
from mogp.commands.calibrate.split import split_callers
from mogp.corpora.reading import read_calls

KNOWN = (  # domain, error rate and patience
    ("CamRestaurants", 0.05, 2),
    ("CamRestaurants", 0.15, (4, 5)),
    ("CamRestaurants", 0.4, 8),
    ("SFRestaurants", 0.3, 6),
    ("Laptops11", 0.25, 12),
)
SPLITS, NULL_SEEDS = range(2000, 2005), range(2000, 2010)
EQUAL = np.array([[0.5, 0.5]])


def fit_to_simulated(domain: str, truth: mogp.Setting, calls: int, seed: int) -> CalibrationResult:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "calls.jsonl")
        mogp.collect(real_path(domain), out=log, episodes=calls, seed=seed, setting=truth)
        return mogp.calibrate(real_path(domain), log, seed=seed)


def recovery() -> None:
    rows = []
    for name, rate, patience in KNOWN:
        truth = mogp.Setting(channel={"error_rate": rate}, user={"patience": patience})
        fit = fit_to_simulated(name, truth, 1200, 1000)
        rates = (f"{100 * each.channel.error_rate:.1f}" for each in (truth, fit.setting))
        patiences = (f"{np.mean(each.user.patience):g}" for each in (truth, fit.setting))
        rows.append([name, *rates, *patiences, ", ".join(fit.kept) or "nothing"])
    print(markdown(["Domain", "Error rate %", "Fitted", "Patience", "Fitted", "Kept"], rows))


def nulls() -> None:
    """Logs from the very setting that the fit starts from, so that there is nothing to gain."""
    fits = [fit_to_simulated("CamRestaurants", mogp.Setting(), 600, seed) for seed in NULL_SEEDS]
    print(f"A fit was kept in {sum(bool(fit.kept) for fit in fits)} of {len(fits)} runs.")


def dstc2() -> None:
    """Each seed holds out another random third of the callers."""
    corpus, task = read_calls(DATA / "corpora" / "dstc2-train.tar.xz"), real_task("CamRestaurants")
    fits = [calibrate(task, *split_callers(corpus, None, seed), seed) for seed in SPLITS]
    names = [each.name for each in (*fits[0].distances, fits[0].overall)]
    header = ["Seed", *names, "Gain", "Turns", "Error rate %", "Success %", "Kept"]
    print(markdown(header, [[seed, *row(fit)] for seed, fit in zip(SPLITS, fits, strict=True)]))
    print(fits[0].setting.user, fits[0].uninformed, *fits[0].notes, sep="\n")
    # A second fit, to the few callers whom the first held out, should not undo the first.
    _, few = split_callers(corpus, None, SPLITS[0])
    fitted_task = real_task("CamRestaurants", setting=fits[0].setting)
    print("Refit:", *row(calibrate(fitted_task, *split_callers(few, None, 0), 0)), sep=" | ")
    policies(fits[0].setting)


def row(fit: CalibrationResult) -> list[str]:
    """Distances as unfitted / fitted, and statistics as real / unfitted / fitted."""

    def joined(*values: float, scale: int = 100) -> str:
        return " / ".join(f"{scale * value:.1f}" for value in values)

    errors, success, turns = ((s.logged, s.unfitted, s.fitted) for s in fit.statistics[:3])
    return [
        *(joined(each.unfitted, each.fitted) for each in (*fit.distances, fit.overall)),
        joined(*fit.overall.gain.ci95).replace("/", "to"),
        *(joined(*turns, scale=1), joined(*errors), joined(*success)),
        ", ".join(fit.kept) or "nothing",
    ]


def policies(fitted: mogp.Setting) -> None:
    """How policies that were trained in env3 and in the fitted simulator do in the fitted one."""
    task, rows = real_task("CamRestaurants", setting=fitted), []
    for name, setting in {"Handcrafted": None, "env3": "env3", "Fitted": fitted}.items():
        runs = []
        for seed in range(3):
            actor = task.handcrafted
            if setting is not None:
                actor = mogp.train(real_path("CamRestaurants"), setting=setting, seed=seed)._act
            runs.append(scores(task, actor, EQUAL, seed, 2000)[:, 0])
        rows.append([name, *(mean_and_error(column, ".1f") for column in np.transpose(runs))])
    print(markdown(["Policy", "Utility", "Success %", "Turns"], rows))


if __name__ == "__main__":
    parts = {"recovery": recovery, "nulls": nulls, "dstc2": dstc2}
    for part in sys.argv[1:] or parts:
        parts[part]()
