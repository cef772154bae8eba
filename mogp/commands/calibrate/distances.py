"""How far simulated calls are from real ones, in binned distributions, with intervals by caller.

The distance is total variation: the share of the calls, or turns, that would have to change bin.
Standard errors come from a bootstrap that resamples whole callers, and the simulated calls too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mogp.commands.calibrate.calls import TurnTable
from mogp.commands.calibrate.results import Distance, Distribution
from mogp.core.arrays import Bools, Floats, Ints
from mogp.decision.statistics import Design, Estimate, interval
from mogp.dialogue import acts

LENGTHS, USER_ACTS, ERRORS = "Call length", "Users' acts", "Errors by confidence"
_LENGTH_BINS = 8
_CONFIDENCE_EDGES = (0.5, 0.7, 0.9)
_RESAMPLES = 400


class _Binned(NamedTuple):
    """The bin of each call or turn that a distribution counts."""

    name: str
    labels: tuple[str, ...]
    bins: Ints
    rows: Bools  # which turns count


class Comparison:
    """Measures simulated calls against the calls of the held-out callers."""

    def __init__(self, real: TurnTable) -> None:
        self._real = real
        self._degrees = len(np.unique(real.caller)) - 1  # degrees of freedom
        levels = np.arange(1, _LENGTH_BINS) / _LENGTH_BINS
        quantiles = np.quantile(real.lengths, levels, method="lower")
        self._length_edges = np.unique(quantiles).astype(int)
        heard = ~real.heard.are(acts.NULL)
        self._has_confidence = np.isfinite(real.confidence[heard]).sum() > heard.sum() / 2
        self._real_shares = self._resample_shares(real, seed=0)

    def distances(self, unfitted: TurnTable, fitted: TurnTable) -> list[Distance]:
        """The overall distance, and then that of each distribution."""
        # One seed for both, since call i of each simulator was drawn from the same random numbers.
        before = self._resample_shares(unfitted, seed=1)
        after = self._resample_shares(fitted, seed=1)
        samples = {}  # each is (3, 1 + resamples), with rows for unfitted, fitted and noise
        for name, real in self._real_shares.items():
            errors = real - real[0] - (after[name] - after[name][0])
            gaps = np.array([before[name] - real, after[name] - real, errors])
            samples[name] = np.abs(gaps).sum(axis=2) / 2
        samples = {"Overall": np.mean([*samples.values()], axis=0), **samples}
        return [self._distance(name, *each) for name, each in samples.items()]

    def distributions(self, unfitted: TurnTable, fitted: TurnTable) -> Iterator[Distribution]:
        """Each distribution in the binned sets of calls, without the bins that all leave empty."""
        for binned in zip(*map(self._assign_bins, (self._real, unfitted, fitted)), strict=True):
            name, labels, bins, rows = binned[0]
            shares = np.array([_normalise(_count_bins(each).sum(axis=0)) for each in binned])
            used = np.flatnonzero(shares.any(axis=0))
            design = Design(clusters=self._real.caller[rows])
            yield Distribution(
                name=name,
                bins=tuple(labels[at] for at in used),
                logged=shares[0, used].tolist(),
                ci95=tuple(interval(1.0 * (bins[rows] == at), design, share=True) for at in used),
                unfitted=shares[1, used].tolist(),
                fitted=shares[2, used].tolist(),
            )

    def _distance(self, name: str, before: Floats, after: Floats, noise: Floats) -> Distance:
        gains, correction = before - after, np.sqrt(1 + 1 / self._degrees)
        gain = Estimate(gains[0], correction * gains[1:].std(), self._degrees).difference()
        return Distance(
            name=name, unfitted=before[0], fitted=after[0], gain=gain, noise=noise[1:].mean()
        )

    def _resample_shares(self, calls: TurnTable, seed: int) -> dict[str, Floats]:
        """Each distribution in the calls, and then in each resample: (1 + resamples, bins)."""
        _, callers = np.unique(calls.caller, return_inverse=True)
        count = callers.max() + 1
        draws = np.random.default_rng(seed).multinomial(count, np.ones(count) / count, _RESAMPLES)
        weights = np.vstack([np.ones(count), draws])
        return {
            each.name: _normalise(weights @ _count_bins(each, callers))
            for each in self._assign_bins(calls)
        }

    def _assign_bins(self, calls: TurnTable) -> Iterator[_Binned]:
        edges, every = self._length_edges, np.ones(len(calls.call), bool)
        turns = calls.running_total(every)
        yield _Binned(LENGTHS, _length_labels(edges), np.searchsorted(edges, turns), calls.last)
        kinds = ["no act" if kind == "null" else kind for kind in acts.KINDS[: acts.USER_KINDS]]
        known = calls.annotated if self._real.is_annotated else every
        yield _Binned(USER_ACTS, tuple(kinds), calls.said.kinds, known)
        if self._has_confidence or self._real.is_annotated:
            yield self._assign_error_bins(calls, known & ~calls.said.are(acts.BYE))

    def _assign_error_bins(self, calls: TurnTable, rows: Bools) -> _Binned:
        """Bin turns by whether they were heard rightly, and by confidence, where it is logged."""
        outcomes = ["right", "wrong"] if self._real.is_annotated else ["heard"]
        ranges = [""]
        level = np.zeros(len(rows), int)
        nothing = calls.heard.are(acts.NULL)
        if self._has_confidence:
            ranges = [" <0.5", " 0.5-0.7", " 0.7-0.9", " ≥0.9"]
            level = np.digitize(calls.confidence, _CONFIDENCE_EDGES)
            rows = rows & (nothing | np.isfinite(calls.confidence))
        labels = ("nothing heard", *(outcome + each for outcome in outcomes for each in ranges))
        wrong = calls.misheard & self._real.is_annotated
        return _Binned(ERRORS, labels, np.where(nothing, 0, 1 + wrong * len(ranges) + level), rows)


def _length_labels(edges: Ints) -> tuple[str, ...]:
    """Bin i holds the lengths above edges[i - 1], up to edges[i]."""
    spans = zip(edges[:-1] + 1, edges[1:], strict=True)
    inner = (f"{low} to {high}" if low < high else f"{low}" for low, high in spans)
    return f"≤{edges[0]}", *inner, f"≥{edges[-1] + 1}"


def _count_bins(binned: _Binned, callers: Ints | None = None) -> Floats:
    """How many calls or turns each caller has in each bin: (callers, bins)."""
    callers = np.zeros(len(binned.rows), int) if callers is None else callers
    counts = np.zeros((callers.max() + 1, len(binned.labels)))
    np.add.at(counts, (callers[binned.rows], binned.bins[binned.rows]), 1)
    return counts


def _normalise(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
