"""A rule's pick with the evidence for it, and what several checks need to know of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.text import counted
from mogp.decision import wording
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.requirements import meets, scores
from mogp.decision.results import Confirmation, Win
from mogp.decision.rules.base import RETEST_FACTOR, Pick, Rule, leading_column

RESAMPLES = 500


@dataclass(frozen=True)
class Case:
    """What a check is given. Without a pick, `row` is the middle of the curve."""

    rule: Rule
    pick: Pick

    @property
    def evidence(self) -> Evidence:
        return self.rule.evidence

    @property
    def sweep(self) -> Sweep:
        return self.rule.sweep

    @property
    def row(self) -> int:
        return len(self.sweep.grid) // 2 if self.pick.row is None else self.pick.row

    @property
    def weights(self) -> Floats:
        return self.sweep.grid[self.row]

    @property
    def noun(self) -> str:
        return self.sweep.conventions.episode

    @cached_property
    def fresh_row(self) -> int | None:
        fresh = self.evidence.fresh
        return None if fresh is None or self.pick.row is None else fresh.row_of(self.weights)

    @cached_property
    def all_tests(self) -> Sweep:
        """The pick's own row: its fresh tests, with the sweep's if those are real outcomes too."""
        swept, fresh = self.sweep.rows([self.row]), self.evidence.fresh
        if fresh is None or self.fresh_row is None:
            return swept
        afresh = fresh.rows([self.fresh_row])
        return swept.pooled(afresh) if swept.design.observed else afresh

    @cached_property
    def stakes(self) -> Floats:
        """How far each raw objective moves, over the curve and the best trivial policies.

        Times a weight vector, it is the yardstick for a gap in utility.
        """
        means = self.sweep.totals.mean(axis=(0, 2))
        if (trivial := self.evidence.trivial) is not None:
            others = trivial.sweep.totals.mean(axis=(0, 2))
            means = np.concatenate([means, others[(self.sweep.grid @ others.T).argmax(axis=1)]])
        return np.ptp(means, axis=0) + 1e-6 * np.abs(means).max(axis=0) + 1e-12

    @cached_property
    def resampled(self) -> tuple[tuple[Win, ...], float]:
        """What the rule picks from each resample, and in what share the pick is as good as that."""
        rule, picks, held = self.rule, Counter[int | None](), 0
        if self.sweep.tests == 1 and not self.sweep.design.deterministic:
            return (), 0.0
        eligible = np.flatnonzero(rule.allowed(rule.means)[rule.curve])
        for means in _resamples(rule.values):
            pick = rule.pick_from(means)
            picks[pick.row] += 1
            # A weight that meets the requirements only in a lucky resample is no rival.
            if pick.row is not None and pick.row not in eligible and len(eligible):
                pick = rule.choose(means, eligible)
            if pick.row is not None and rule.met(means, surely=False)[self.row].all():
                held += (
                    pick.row == self.row or rule.shortfalls(means, pick)[self.row] <= RETEST_FACTOR
                )
        wins = tuple(
            Win(weights=None if row is None else self.sweep.grid[row].tolist(), share=n / RESAMPLES)
            for row, n in picks.most_common()
        )
        return wins, held / RESAMPLES

    @cached_property
    def confirmation(self) -> Confirmation | None:
        fresh, row = self.evidence.fresh, self.fresh_row
        if fresh is None or row is None:
            return None
        misses = [
            f"it misses {requirement}"
            for requirement in self.rule.criteria.require
            if not meets(requirement, scores(requirement, fresh)[:, row].mean())
        ]
        holds, clause = self.rule.recheck(self.pick, fresh, row)
        faults, point = misses if holds else [*misses, clause], fresh.point(row)
        return Confirmation(
            point=point,
            episodes=fresh.tests,
            holds=not faults,
            message=f"{'Not confirmed' if faults else 'Confirmed'} on "
            f"{counted(fresh.tests, f'fresh {self.noun}')} "
            f"({wording.means(point.mean, self.sweep.conventions)}): "
            f"{' and '.join(faults) or clause}.",
        )

    @cached_property
    def break_even(self) -> float | None:
        """The leading weight at which the most successful policy ties with giving up at once.

        For dialogue, with success p in T turns, that is (T - 1) / (20 p + T - 1).
        """
        objectives, giving_up = self.sweep.objectives, self.sweep.conventions.giving_up
        if giving_up is None or giving_up.keys() != set(objectives.names):
            return None
        column = leading_column(objectives)
        best = self.sweep.means[self.sweep.means[:, column].argmax()]
        gains = (best - [giving_up[name] for name in objectives.names]) * objectives.scales
        gain, cost = gains[column], gains[column] - gains.sum()
        return float(cost / (gain + cost)) if gain > 0 else None


def _resamples(values: Floats) -> Iterator[Floats]:
    """Means of the bootstrap: over replicates, and over the units within each."""
    seeds, rows, episodes, _ = values.shape
    by_episode = values.swapaxes(1, 2).reshape(seeds * episodes, -1)
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        firsts = episodes * random.integers(seeds, size=(seeds, 1))
        drawn = firsts + random.integers(episodes, size=(seeds, episodes))
        means = np.bincount(drawn.ravel(), minlength=drawn.size) @ by_episode / drawn.size
        yield means.reshape(rows, -1).round(12)
