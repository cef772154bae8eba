"""The input to every check: a rule's pick, its evidence, and statistics that checks share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mogp.core.arrays import Floats
from mogp.decision import wording
from mogp.decision.evidence import Evidence, Predictions, Sweep, leading_column
from mogp.decision.results import Confirmation, Point, Win
from mogp.decision.rules.base import RETEST_FACTOR, Pick, Retest, Rule

RESAMPLES = 500


@dataclass(frozen=True)
class Case:
    """A rule and its pick. If the rule picked nothing, `row` is the middle of the curve."""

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
        """The pick's fresh tests, pooled with the sweep's if those are observed outcomes too."""
        swept, fresh = self.sweep.rows([self.row]), self.evidence.fresh
        if fresh is None or (row := self.rule.fresh_row(self.pick)) is None:
            return swept
        held_out = fresh.rows([row])
        return swept.pooled(held_out) if swept.design.observed else held_out

    @cached_property
    def outcome_ranges(self) -> Floats:
        """The range of each raw objective's mean, over the curve and the best trivial policies.

        Times a weight vector, it is the range of utility, against which a gap in utility is judged.
        """
        means = self.sweep.totals.mean(axis=(0, 2))
        if (trivial := self.evidence.trivial) is not None:
            others = trivial.sweep.totals.mean(axis=(0, 2))
            means = np.concatenate([means, others[(self.sweep.grid @ others.T).argmax(axis=1)]])
        return np.ptp(means, axis=0) + 1e-6 * np.abs(means).max(axis=0) + 1e-12

    @cached_property
    def resampled(self) -> tuple[tuple[Win, ...], float]:
        """Bootstrap the rule's pick.

        Return how often each weight vector wins, and the share of resamples in which the original
        pick is as good as the resample's winner.
        """
        rule, picks, held = self.rule, Counter[int | None](), 0
        if self.sweep.tests == 1 and not self.sweep.design.deterministic:
            return (), 0.0
        eligible = np.flatnonzero(rule.allowed(rule.means)[rule.curve])
        for means in _resamples(rule.values, rule.errors):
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
    def retest(self) -> Retest | None:
        return self.rule.retest(self.pick)

    @cached_property
    def confirmation(self) -> Confirmation | None:
        if self.retest is None:
            return None
        point, tests, tested, holds, reason = self.retest
        return Confirmation(
            point=point,
            episodes=tests,
            holds=holds,
            message=f"{'Confirmed' if holds else 'Not confirmed'} on {tested} "
            f"({wording.means(point.mean, self.sweep.conventions)}): {reason}.",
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


def _resamples(values: Floats, errors: Floats) -> Iterator[Floats]:
    """Draw means by a two-level bootstrap: over replicates, and over the units within each.

    The error that the units do not show is drawn from its normal distribution.
    """
    seeds, rows, episodes, _ = values.shape
    by_episode = values.swapaxes(1, 2).reshape(seeds * episodes, -1)
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        firsts = episodes * random.integers(seeds, size=(seeds, 1))
        drawn = firsts + random.integers(episodes, size=(seeds, episodes))
        means = np.bincount(drawn.ravel(), minlength=drawn.size) @ by_episode / drawn.size
        shift = np.tensordot(random.standard_normal(len(errors)), errors, axes=1)
        yield (means.reshape(rows, -1) + shift).round(12)
