"""How many seeds the study as published needs, from the variance of a pilot on other seeds.

python -m benchmarks.study.pilot [--out DIR] [--jobs N]

It prints no mean, so that the tests and the number of seeds can be fixed without seeing a result.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.common import TUNING_SEED, markdown, real_path
from benchmarks.study.ablation import successes
from mogp.commands.study.design import StudyDesign
from mogp.commands.study.options import StudyOptions

SEEDS, POWER = 3, 0.8
ALPHA = 0.05 / 6  # Holm's strictest level for six domains
# Each test's statistic by seed, and the distance from its bound that the study should detect. The
# first three are the tests' own tolerance. The last is the median gain in the paper's Table 1.
STATISTICS = {
    "Rise from the lowest weight to the highest": (lambda s: s.curve[:, -1] - s.curve[:, 0], 0.05),
    "Change over the last two steps": (lambda s: s.curve[:, -1] - s.curve[:, -3], 0.05),
    "Gap between the curves": (lambda s: (s.curve - s.single).mean(axis=1), 0.05),
    "Gain over the standard balance": (lambda s: s.gains["standard"], 0.04),
}


def seeds_needed(deviation: float, effect: float) -> int:
    """The fewest seeds with which a two-sided t test has the wanted power."""
    counts = np.arange(3, 1000)
    critical = stats.t.isf(ALPHA / 2, counts - 1)
    power = stats.nct.sf(critical, counts - 1, effect / deviation * np.sqrt(counts))
    return int(counts[np.argmax(power >= POWER)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="keep the pilot here, or carry on with it")
    parser.add_argument("--jobs", type=int)
    folder, start = real_path("TV").parent, time.process_time()
    options = StudyOptions(
        as_published=True,
        domain_dir=folder,
        seeds=SEEDS,
        seed=TUNING_SEED,
        **vars(parser.parse_args()),
    )
    domains, rows = successes(StudyDesign(options)).values(), []
    for name, (statistic, effect) in STATISTICS.items():
        variances = [statistic(each).mean(axis=1).var(ddof=1) for each in domains]
        # Where the choice is the standard balance, the gain is 0 by construction.
        pooled = float(np.sqrt(np.mean([each for each in variances if each > 0])))
        rows.append([name, f"{100 * pooled:.1f}", 100 * effect, seeds_needed(pooled, effect)])
    print(markdown(["Statistic", "Deviation between seeds", "To detect", "Seeds needed"], rows))
    print(f"{(time.process_time() - start) / SEEDS:.0f} CPU s a seed in this process")


if __name__ == "__main__":
    main()
