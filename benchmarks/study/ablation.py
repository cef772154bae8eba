"""Whether our deviations from the paper decide the findings: each is closed alone, and then all.

python -m benchmarks.study.ablation --out DIR [--seeds N] [--domains NAMES] [--rows NAMES]

Every row is without hang-up, on the same seeds and the same tests. It resumes from DIR.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common import markdown, mean_and_error, real_path
from mogp.commands.balance.running import carry_out
from mogp.commands.study.as_published.plan import CHANGES
from mogp.commands.study.claims import Successes, judge_claims
from mogp.commands.study.design import StudyDesign
from mogp.commands.study.options import StudyOptions
from mogp.commands.study.procedure import study_procedure
from mogp.core.text import comma_list

ROWS = {"none": (), **{change: (change,) for change in CHANGES}, "all": CHANGES}
# In shares of dialogues that succeed, by seed and dialogue.
MEASURES = {
    "Multi-objective success": lambda each: each.curve.mean(axis=1),
    "Rise": lambda each: each.curve[:, -1] - each.curve[:, 0],
    "Multi less single": lambda each: (each.curve - each.single).mean(axis=1),
    "Gain": lambda each: each.gains["standard"],
    "Gain over the control": lambda each: each.gains["control"],
}


def successes(design: StudyDesign) -> dict[str, Successes]:
    """Each domain's test dialogues. No report is written."""
    plans = [*design.plans().values()]
    with carry_out(plans, design.identity, design.options, study_procedure) as (runs, _):
        return {name: run.successes for name, run in zip(design.domains, runs, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rows", type=comma_list, default=[*ROWS], help=",".join(ROWS))
    parser.add_argument("--domains")
    for name in ("--seeds", "--jobs"):
        parser.add_argument(name, type=int)
    given = vars(parser.parse_args())
    out, names, rows = given.pop("out"), given.pop("rows"), []
    for name in names:
        folder, domains = out / name.replace(" ", "-"), real_path("TV").parent
        options = StudyOptions(as_published=True, domain_dir=domains, out=folder, **given)
        found = successes(StudyDesign(options, ROWS[name]))
        by_seed = (
            100 * np.mean([measure(each) for each in found.values()], axis=(0, 2))
            for measure in MEASURES.values()
        )
        claims = judge_claims(found, hang_up=False, as_published=True)
        cells = [mean_and_error(values, ".1f") for values in by_seed]
        rows.append([name, *cells, *(claim.finding for claim in claims)])
        print(*rows[-1], sep=" | ", flush=True)
    print(markdown(["Closed", *MEASURES, *(claim.name for claim in claims)], rows))


if __name__ == "__main__":
    main()
