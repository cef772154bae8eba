"""The input to every check: a rule's pick, its evidence, and statistics that checks share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Floats, Ints
from mogp.decision import wording
from mogp.decision.evidence import Evidence, Predictions, Sweep, leading_column
from mogp.decision.results import Confirmation, Point, Win
from mogp.decision.rules.base import RETEST_FACTOR, Pick, Retest, Rule

RESAMPLES = 500


class Bootstrap(NamedTuple):
    wins: tuple[Win, ...]  # how often the rule picks each weight vector
    still_good: float  # the fraction of resamples in which the original pick is as good as theirs


@dataclass(frozen=True)
class Case:
    """What a check is given: the rule, its pick, and statistics that are computed only once."""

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
        """The index of the picked weights or, if the rule picked none, of the middle ones."""
        return len(self.sweep.grid) // 2 if self.pick.row is None else self.pick.row

    @property
    def weights(self) -> Floats:
        return self.sweep.grid[self.row]

    @property
    def point(self) -> Point:
        """The outcomes to report. Measured ones, if there are any, replace a prediction."""
        if isinstance(self.sweep, Predictions) and self.confirmation is not None:
            return self.confirmation.point
        return self.sweep.point(self.row)

    @property
    def noun(self) -> str:
        """What one test is called, such as "dialogue"."""
        return self.sweep.conventions.episode

    @cached_property
    def all_tests(self) -> Sweep:
        """All test episodes at the pick: the fresh ones, and the sweep's unless it is estimated."""
        swept, fresh = self.sweep.rows([self.row]), self.evidence.fresh
        if fresh is None or (row := self.rule.fresh_row(self.pick)) is None:
            return swept
        held_out = fresh.rows([row])
        return swept.pooled(held_out) if swept.design.observed else held_out

    @cached_property
    def outcome_ranges(self) -> Floats:
        """The range of each raw objective's mean, over the curve and the best trivial policies.

        Its dot product with the weights is the scale for a gap in utility. It is never zero.
        """
        means = self.sweep.totals.mean(axis=(0, 2))
        if (trivial := self.evidence.trivial) is not None:
            others = trivial.sweep.totals.mean(axis=(0, 2))
            means = np.concatenate([means, others[(self.sweep.grid @ others.T).argmax(axis=1)]])
        return np.ptp(means, axis=0) + 1e-6 * np.abs(means).max(axis=0) + 1e-12

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """Let the rule pick again from each bootstrap resample of the seeds and episodes."""
        if self.sweep.tests == 1 and not self.sweep.design.deterministic:
            return Bootstrap((), 0.0)
        rule = self.rule
        eligible = np.flatnonzero(rule.allowed(rule.means)[rule.curve])
        picks = Counter[int | None]()
        still_good = 0
        for means in _resample_means(rule.values, rule.errors):
            winner = rule.pick_from(means)
            picks[winner.row] += 1
            still_good += self._is_as_good(means, winner, eligible)
        wins = tuple(
            Win(weights=None if row is None else self.sweep.grid[row].tolist(), share=n / RESAMPLES)
            for row, n in picks.most_common()
        )
        return Bootstrap(wins, still_good / RESAMPLES)

    def _is_as_good(self, means: Floats, winner: Pick, eligible: Ints) -> bool:
        """Whether the original pick meets the requirements in a resample, and matches its winner.

        It is compared only with `eligible` weights, which meet them on the original data.
        """
        if winner.row is None or not self.rule.met(means, surely=False)[self.row].all():
            return False
        if len(eligible) and winner.row not in eligible:
            winner = self.rule.choose(means, eligible)
        return (
            winner.row == self.row or self.rule.shortfalls(means, winner)[self.row] <= RETEST_FACTOR
        )

    @cached_property
    def retest(self) -> Retest | None:
        return self.rule.retest(self.pick)

    @cached_property
    def confirmation(self) -> Confirmation | None:
        """`retest`, as results store it."""
        if self.retest is None:
            return None
        point, episodes, sample_text, holds, reason = self.retest
        return Confirmation(
            point=point,
            episodes=episodes,
            holds=holds,
            message=f"{'Confirmed' if holds else 'Not confirmed'} on {sample_text} "
            f"({wording.means(point.mean, self.sweep.conventions)}): {reason}.",
        )

    @cached_property
    def break_even(self) -> float | None:
        """The success weight at which the most successful policy ties with giving up at once.

        For dialogue, with success p in T turns, that is (T - 1) / (20 p + T - 1), since a success
        is worth 20 turns and giving up takes one.
        """
        objectives, giving_up = self.sweep.objectives, self.sweep.conventions.giving_up
        if giving_up is None or giving_up.keys() != set(objectives.names):
            return None
        column = leading_column(objectives)
        best = self.sweep.means[self.sweep.means[:, column].argmax()]
        gains = (best - [giving_up[name] for name in objectives.names]) * objectives.scales
        gain = gains[column]
        cost = -np.delete(gains, column).sum()
        return float(cost / (gain + cost)) if gain > 0 else None


def _resample_means(values: Floats, errors: Floats) -> Iterator[Floats]:
    """Draw means by a two-level bootstrap: over replicates, and over the units within each.

    Any model error (`Sweep.errors`) is added as Gaussian noise.
    """
    seeds, rows, episodes, _ = values.shape
    by_episode = values.swapaxes(1, 2).reshape(seeds * episodes, -1)
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        seed_offsets = episodes * random.integers(seeds, size=(seeds, 1))
        drawn = seed_offsets + random.integers(episodes, size=(seeds, episodes))
        means = np.bincount(drawn.ravel(), minlength=drawn.size) @ by_episode / drawn.size
        shift = np.tensordot(random.standard_normal(len(errors)), errors, axes=1)
        yield (means.reshape(rows, -1) + shift).round(12)
