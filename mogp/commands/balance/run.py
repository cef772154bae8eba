"""A finished run, and how `mogp choose` decides again from its evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mogp.commands.balance.remedies import remedies
from mogp.commands.balance.results import BalanceResult
from mogp.commands.balance.run_checks import run_checks
from mogp.commands.balance.summaries import pick_weights
from mogp.commands.balance.trainer.answer import choose_again
from mogp.decision.choice import decide
from mogp.decision.evidence import Evidence, Sweep
from mogp.decision.results import Choice, Criteria
from mogp.decision.rules.base import Pick


@dataclass(frozen=True)
class Run:
    """A run's result, with the test episodes from which another rule can choose."""

    result: BalanceResult
    evidence: Evidence
    better_learner: str | None = None  # a learner to suggest in the advice, if any
    baselines: Mapping[str, Sweep] = field(default_factory=dict)  # empty if loaded from disk
    changed_files: tuple[str, ...] = ()  # the task's data files that changed after the run
    policy: Any = None  # the chosen one of the user's own policies; None if loaded from disk

    def with_criteria(self, criteria: Criteria) -> BalanceResult:
        """Choose again. This drops the baselines' picks, and any retraining at other weights."""
        old = self.result
        if criteria == old.choice.criteria and self._has_valid_checks:
            return old
        if old.trainer is not None:
            return choose_again(old, self.evidence, criteria, self.changed_files)
        choice = self._decide(criteria)
        changes: dict[str, Any] = {"choice": choice, "command": None}
        changes["approaches"] = {
            name: approach.model_copy(update={"chosen_weights": None})
            for name, approach in old.approaches.items()
        }
        changes["stages"] = tuple(
            stage.model_copy(update={"chosen_weights": pick_weights(sweep, criteria)})
            for stage, sweep in zip(old.stages, self.evidence.stages, strict=False)
        )
        if choice.weights != old.choice.weights:
            changes["retraining"] = None
        return old.model_copy(update=changes)

    def with_checks(self) -> BalanceResult:
        """Return the stored result. Check its pick anew if it has no checks or data has changed."""
        if self._has_valid_checks:
            return self.result
        old = self.result.choice
        if self.result.trainer is not None:
            return self.with_criteria(old.criteria)
        new = self._decide(old.criteria, self._stored_pick())
        changes: dict[str, Any] = {"verdict": new.verdict, "checks": new.checks, "range": new.range}
        changes |= {"remedy": new.remedy, "advice": new.advice if old.checks else old.advice}
        return self.result.model_copy(update={"choice": old.model_copy(update=changes)})

    @property
    def _has_valid_checks(self) -> bool:
        return bool(self.result.choice.checks) and not self.changed_files

    def _stored_pick(self) -> Pick:
        choice, sweep = self.result.choice, self.evidence.sweep
        row = None if choice.weights is None else sweep.row_of(choice.weights)
        edge = None if choice.edge is None else sweep.row_of(choice.edge)
        return Pick(row, choice.status, edge)

    def _decide(self, criteria: Criteria, pick: Pick | None = None) -> Choice:
        old, sweep = self.result, self.evidence.sweep
        advice = remedies(old.command, old.settings, criteria, sweep, self.better_learner)
        checks = run_checks(old.inspection, old.stopping, old.gaps, self.changed_files, old.learner)
        return decide(self.evidence, criteria, checks, advice, pick=pick)
