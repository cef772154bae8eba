"""One run of the hybrid learner: from its options and logs to its results and its policy."""

from collections.abc import Callable, Sequence
from os import fspath
from typing import Any

import numpy as np

from mogp.commands.hybrid.options import HybridOptions
from mogp.commands.hybrid.results import AgainstLogs, HybridResult
from mogp.commands.hybrid.summary import best_combination, summarise
from mogp.commands.options import keywords
from mogp.commands.run_flags import FolderFlags, SweepChoiceFlags
from mogp.core.arrays import Floats
from mogp.core.commands import command_line
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.weights import Weights, weight_grid
from mogp.corpora.corpus import reward_weights
from mogp.corpora.step_logs import StepLog
from mogp.decision.criteria import make_criteria
from mogp.decision.requirements import tests_needed
from mogp.learners.hybrid.cross_validation import (
    SWEEP_OFFSETS,
    Fold,
    HybridSettings,
    cross_validate,
    hold_out,
    require_enough,
)
from mogp.learners.hybrid.dataset import Dataset
from mogp.learners.hybrid.dialogues.dataset import DialogueDataset
from mogp.learners.hybrid.flights.corpus import FLIGHTS
from mogp.learners.hybrid.logs import load_logs
from mogp.learners.hybrid.steps import StepDataset
from mogp.policies.hybrid import HybridPolicy, PolicyHeader
from mogp.runs.versions import mogp_version

MAX_SWEPT_WEIGHTS = 130
_UNSWEPT_OFFSET = -20.0  # the offset for a caller's weights, when no sweep chose one


class HybridPlan:
    """A run whose logs have been read and whose options have been checked."""

    def __init__(self, options: HybridOptions) -> None:
        self.options = options
        given = {name: getattr(options, name) for name in HybridSettings.model_fields}
        self.settings = HybridSettings.checked(given, "")
        self.dataset = _load_dataset(options)
        rule_options = keywords(options, of=SweepChoiceFlags)
        self.criteria = make_criteria(self.dataset.objectives, **rule_options)
        self.grid = None
        if options.weights is not None or any(
            each not in (None, [], ()) for each in rule_options.values()
        ):
            self.grid = _make_grid(options.weights, self.dataset)
        for requirement in self.criteria.require:
            if (needed := tests_needed(requirement, self.criteria.confidence)) > options.calls:
                raise InputError(f"{requirement} needs more simulated calls: give --calls {needed}")

    @property
    def identity(self) -> dict[str, Any]:
        """The data and settings that identify this run, so that no other reuses its folder."""
        dataset, decisions = self.dataset, self.dataset.decisions
        data = (decisions.actions, decisions.lengths, *dataset.logged.whole.values())
        return {
            "task": f"the logs {dataset.name}",
            "data": short_digest(*data),
            **self.settings.model_dump(),
            "weights": None if self.grid is None else self.grid.tolist(),
            "reward": {name: float(value) for name, value in (self.options.reward or {}).items()},
            "outcome": self.options.outcome,
            "score": dataset.score,
            "mogp": mogp_version(),
        }

    @property
    def command(self) -> str | None:
        """The command that repeats the run."""
        flags = keywords(self.options, but=FolderFlags)
        corpus = fspath(given := flags.pop("corpus"))
        if corpus.startswith("-") or (corpus == FLIGHTS and corpus != given):
            corpus = f"./{corpus}"
        if not isinstance(flags["weights"], str | None):
            flags["weights"] = self.grid
        flags["reward"] = [
            f"{name}={value:.15g}" for name, value in (flags["reward"] or {}).items()
        ]
        flags |= dict.fromkeys(HybridSettings.model_fields)  # their defaults are left out
        return command_line(
            ["hybrid", corpus], flags | self.settings.model_dump(exclude_defaults=True)
        )

    def run(self, announce: Callable[[str], None]) -> tuple[HybridResult, HybridPolicy]:
        """The paper's two-fold cross-validation, then the one reported, then the policy to keep."""
        runs: list[list[Fold]] = []
        reported = self.settings.folds
        for count in sorted({2, reported}) if self.dataset.has_outcome else [reported]:
            runs.append([])
            settings = self.settings.model_copy(update={"folds": count})
            main = count == reported
            for fold in cross_validate(self.dataset, settings, self.grid if main else None, main):
                runs[-1].append(fold)
                announce(f"{count}-fold cross-validation: fold {len(runs[-1])} is done")
        result = summarise(self.dataset, runs, self.grid, self.settings, self.criteria)
        policy = self._fit_final_policy(runs[-1], result.against_logged)
        return result.model_copy(update={"command": self.command}), policy

    def _fit_final_policy(self, folds: Sequence[Fold], against: AgainstLogs | None) -> HybridPolicy:
        """Fit S and Q on all the logs, except a fifth that is held out for early stopping."""
        dataset, rng = self.dataset, np.random.default_rng(self.settings.seed)
        models = dataset.fit(*hold_out(dataset, rng), rng, self.settings.trace_decay)
        grid, offsets = [[0.0] * len(dataset.objectives)], [_UNSWEPT_OFFSET]
        if self.grid is not None:
            utilities = np.array([fold.sweep_scores for fold in folds]).sum(axis=0)
            grid = self.grid.tolist()
            offsets = [SWEEP_OFFSETS[b] for b in utilities.argmax(axis=1)]
        header = PolicyHeader(
            corpus=dataset.name,
            end_action=models.end_action,
            rule=best_combination(folds),
            mix=dataset.mix.tolist(),
            ranges=dataset.ranges.tolist(),
            grid=tuple(map(tuple, grid)),
            offsets=tuple(offsets),
            reads_values=True,
            against_logged=against.verdict if against else None,
            **dataset.policy_fields(),
        )
        return HybridPolicy(header, dataset.on_all_features(models))


def _load_dataset(options: HybridOptions) -> Dataset:
    if options.score not in (None, "slots", "task"):
        raise InputError(f"the score is 'slots' or 'task', not {options.score!r}")
    logs = load_logs(options.corpus, options.outcome)
    if isinstance(logs, StepLog):
        if options.reward or options.score:
            raise InputError(f"{logs.name} carries its own rewards, so takes no reward or score")
        require_enough(logs, len(logs.episodes), len(logs.episodes), options.folds)
        return StepDataset(logs, options.gamma)
    if options.gamma != 1:
        raise InputError("gamma is for logs from collect: a dialogue's reward is not discounted")
    require_enough(logs, len(logs.dialogues), len(set(logs.users)), options.folds)
    score = options.score or ("slots" if logs.synthetic else None)
    return DialogueDataset(logs, reward_weights(options.reward), score, true_callers=logs.synthetic)


def _make_grid(weights: Weights | None, dataset: Dataset) -> Floats:
    if not dataset.has_outcome:
        raise InputError(
            f"a balance needs an outcome, and no dialogue of {dataset.name} has one (success, or "
            "finished in ConvLab-3 data): name its field with --outcome, or ask for no balance"
        )
    grid = weight_grid(weights, len(dataset.objectives))
    if len(grid) > MAX_SWEPT_WEIGHTS:
        raise InputError(f"logs can be swept at {MAX_SWEPT_WEIGHTS} weights, not {len(grid):,}")
    return grid
