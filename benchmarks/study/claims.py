"""How often the study's findings are wrong, on synthetic successes whose truth is known.

python -m benchmarks.study.claims
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.common import markdown
from mogp.commands.study.claims import CLAIMS, Successes
from mogp.commands.study.published import DOMAINS

STUDIES, DIALOGUES = 100, 300
SEED_NOISE = 0.02  # the deviation of a trained policy's true success rate
FINDINGS = ("supported", "contradicted", "too noisy to tell")
PLATEAU, DEPENDENCE, AGREEMENT, GAIN = range(4)


@dataclass(frozen=True)
class Truth:
    """Success rates, the same in every domain. By default, every claim is plainly true."""

    curve: tuple[float, ...] = (0.1, 0.1, 0.3, 0.7, 0.8, 0.8, 0.8, 0.8, 0.8)
    single_gap: float = 0.0
    choice_step: float = 0.06  # from one domain's mean choice to the next's
    chosen: float = 0.85
    standard: float = 0.6
    control: float = 0.6
    noise: float = SEED_NOISE

    def draw(self, rng: np.random.Generator, seeds: int, domains: int) -> dict[str, Successes]:
        return {name: self._domain(rng, seeds, at) for at, name in enumerate(DOMAINS[:domains])}

    def _domain(self, rng: np.random.Generator, seeds: int, index: int) -> Successes:
        difficulty = rng.random((seeds, 1, DIALOGUES))  # each policy of a seed meets the same users

        def test(rates: object) -> np.ndarray:
            own = rng.normal(rates, self.noise, (seeds, np.size(rates)))[..., None]
            luck = rng.random((*own.shape[:2], DIALOGUES))
            return (np.where(rng.random(luck.shape) < 0.8, difficulty, luck) < own).astype(float)

        choices = rng.normal(0.5 + index * self.choice_step, 0.05, seeds).round(1)
        retrained = test([self.chosen, self.standard, self.control]).swapaxes(0, 1)
        single = test(np.subtract(self.curve, self.single_gap))
        return Successes(test(self.curve), single, choices, *retrained)


TRUE = Truth()
_HIGH = (0.3, 0.3, 0.4, 0.7, 0.8, 0.8, 0.8, 0.8, 0.8)
# The claim, whether it is true, and the world.
CASES = {
    "A step and a plateau": (PLATEAU, True, TRUE),
    "A flat curve": (PLATEAU, False, replace(TRUE, curve=(0.8,) * 9)),
    "A straight line": (PLATEAU, False, replace(TRUE, curve=(*np.linspace(0.6, 0.8, 9),))),
    "A hump": (PLATEAU, False, replace(TRUE, curve=(0.1, 0.2, 0.5, 0.8, 0.8, 0.8, 0.7, 0.6, 0.5))),
    "Choices from 0.5 to 0.8": (DEPENDENCE, True, TRUE),
    "The same choice everywhere": (DEPENDENCE, False, replace(TRUE, choice_step=0)),
    "The same curves": (AGREEMENT, True, TRUE),
    "Curves 9 points apart": (AGREEMENT, True, replace(TRUE, curve=_HIGH, single_gap=0.09)),
    "Curves 11 points apart": (AGREEMENT, False, replace(TRUE, curve=_HIGH, single_gap=0.11)),
    "Curves 20 points apart": (AGREEMENT, False, replace(TRUE, curve=_HIGH, single_gap=0.2)),
    "A gain of 25 points": (GAIN, True, TRUE),
    "A gain of 2 points": (GAIN, True, replace(TRUE, chosen=0.62)),
    "No gain": (GAIN, False, replace(TRUE, chosen=0.6)),
    "A gain that is all scale": (GAIN, False, replace(TRUE, control=0.85)),
}


def main() -> None:
    rows = []
    for name, (claim, is_true, truth) in CASES.items():
        rng, cells, judge = np.random.default_rng(1), [], list(CLAIMS.values())[claim]
        for seeds, domains in ((5, 6), (2, 2)):
            studies = (truth.draw(rng, seeds, domains) for _ in range(STUDIES))
            found = Counter(judge(study).finding for study in studies)
            cells.append(" / ".join(f"{100 * found[each] / STUDIES:g}" for each in FINDINGS))
        rows.append([name, "true" if is_true else "false", *cells])
    print(markdown(["Truth", "The claim is", "5 seeds, 6 domains", "2 seeds, 2 domains"], rows))


if __name__ == "__main__":
    main()
