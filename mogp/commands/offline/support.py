"""What the final policy does on a sample of the logged rows: who gets which action, and where."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mogp.commands.offline.answer import percent
from mogp.commands.offline.evidence import Estimates
from mogp.commands.offline.results import Segment, Support
from mogp.commands.offline.scores import periods
from mogp.core.arrays import Floats, Ints
from mogp.corpora.tables.log import Doubt, Schema
from mogp.decision import wording
from mogp.learners.table.basis import Basis
from mogp.learners.table.behaviour import Behaviour
from mogp.learners.table.learner import greedy_policies, taken
from mogp.learners.table.regions import partition

_SAMPLE = 3000  # rows that describe the policy
_MIN_WINDOW = 100  # rows that a period needs for its shares to be compared
_TREE = {"max_leaf_nodes": 6, "min_samples_leaf": 0.01, "min_impurity_decrease": 0.005}
_NAMED_REGIONS = 3
_NOTICEABLE = 0.005  # a smaller share of changed rows is not mentioned


class SampledPolicy:
    """The final policy's actions, at each weight, on a random sample of the logged rows."""

    def __init__(
        self, basis: Basis, behaviour: Behaviour, estimates: Estimates, rng: np.random.Generator
    ) -> None:
        self._log, self._behaviour, self._estimates = basis.log, behaviour, estimates
        self._rows = rng.permutation(len(basis.log.actions))[:_SAMPLE]
        self._states = basis.encode(self._rows)
        self._actions = self._act(behaviour)

    @property
    def coverage(self) -> Floats:
        """(actions,): the share of rows in which the logs tried each often enough."""
        cautious = replace(self._behaviour, allow_untried=False)
        return cautious.allowed(self._states)[self._states.positions].mean(axis=0)

    @cached_property
    def shares_over_time(self) -> Floats:
        """(periods, weights, actions): each action's share of all rows, and of ever later ones."""
        period = np.repeat(periods(self._log), self._log.lengths)[self._rows]
        is_taken = self._actions[..., None] == np.arange(len(self._log.schema.actions))
        later = (is_taken[period >= first] for first in range(1, period.max() + 1))
        windows = [is_taken, *(rows for rows in later if len(rows) >= _MIN_WINDOW)]
        return np.array([rows.mean(axis=0) for rows in windows])

    def support(self) -> list[Support]:
        """For each weight, how well the logs cover its policy, and what that policy does."""
        log, estimates = self._log, self._estimates
        return [
            Support(
                effective_size=estimates.effective[at],
                overlap=estimates.fit.learned.overlap[:, at].mean(),
                rare=estimates.rare[at],
                departures=(actions != log.actions[self._rows]).mean(),
                shares=self.shares_over_time[0, at].tolist(),
                segments=describe_policy(log.schema, log.states[self._rows], actions),
            )
            for at, actions in enumerate(self._actions.T)
        ]

    def describe_untried(self, row: int | None) -> tuple[str, ...]:
        """Say where the logs did not try an action, and what the model expects to be lost there."""
        schema, states, found = self._log.schema, self._log.states, []
        regions = [(each.region.contains(states), each) for each in self._behaviour.untried]
        for inside, each in sorted(regions, key=lambda pair: -pair[0].sum())[:_NAMED_REGIONS]:
            count = (self._log.actions[inside] == each.action).sum()
            found.append(
                f"The logs set {schema.action} to {schema.actions[each.action]} in "
                f"{f'only {count:,}' if count else 'none'} of the {inside.sum():,} rows where "
                f"{each.region.describe(schema, states)}."
            )
        if found and not self._behaviour.allow_untried:
            found.append(f"The policy never does so there.{self._describe_forgone(row)}")
        rare = [
            str(name)
            for name, share in zip(schema.actions, self.coverage, strict=True)
            if not share
        ]
        if rare and not self._behaviour.allow_untried:
            found.append(
                f"The logs took {wording.listing(rare)} too seldom, so the policy never does."
            )
        return tuple(found)

    def untried_doubts(self, row: int | None) -> list[Doubt]:
        """With --allow-untried, doubt a choice that takes actions where the logs did not."""
        if row is None or not self._behaviour.allow_untried:
            return []
        if not (share := self._is_changed(row).mean()):
            return []
        detail = f"In {percent(share)} of rows the policy takes an action that was not tried there."
        return [Doubt("keeps to the logs", detail, "Leave out --allow-untried, or try it there.")]

    def _act(self, behaviour: Behaviour) -> Ints:
        """(rows, weights): the greedy actions among those that `behaviour` allows."""
        fit = self._estimates.fit
        return greedy_policies(fit.q, fit.weights, behaviour)(self._states)[self._states.positions]

    @cached_property
    def _other_actions(self) -> Ints:
        """The actions under the opposite setting of --allow-untried."""
        return self._act(replace(self._behaviour, allow_untried=not self._behaviour.allow_untried))

    def _is_changed(self, row: int) -> np.ndarray:
        """Mark the rows whose action, at this weight, depends on --allow-untried."""
        return self._other_actions[:, row] != self._actions[:, row]

    def _describe_forgone(self, row: int | None) -> str:
        if row is None or (share := self._is_changed(row).mean()) < _NOTICEABLE:
            return ""
        effect = ""
        if not self._log.sequential:
            q = self._estimates.fit.q(self._states)
            objectives = self._log.schema.objectives
            gaps = (taken(q, self._other_actions) - taken(q, self._actions))[:, row].mean(axis=0)
            parts = [
                f"{wording.change(name, gap, self._estimates.conventions)} in {name}"
                for name, gap in zip(objectives.names, gaps * objectives.scales, strict=True)
            ]
            effect = f", for {wording.listing(parts)} by a guess that no logged row can test"
        return f" With --allow-untried it would act otherwise in {percent(share)} of rows{effect}."


def describe_policy(schema: Schema, states: Floats, actions: Ints) -> tuple[Segment, ...]:
    """Groups that mostly share an action, the largest first. Every row is in exactly one."""
    segments = []
    for region, _ in partition(schema, states, actions, summary=True, **_TREE):
        counts = np.bincount(actions[region.contains(states)], minlength=1)
        segments.append(
            Segment(
                rows=region.describe(schema, states),
                share=counts.sum() / len(actions),
                action=schema.actions[counts.argmax()],
                agreement=counts.max() / max(counts.sum(), 1),
            )
        )
    return tuple(sorted(segments, key=lambda segment: -segment.share))
