"""One run of the hybrid learner: from its options and logs to its results and its policy."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mogp.commands.hybrid.results import HybridResult
from mogp.commands.hybrid.summary import best_combination, summarise
from mogp.core.arrays import Floats
from mogp.core.commands import command_line
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.records import Record
from mogp.core.weights import Weights, weight_grid
from mogp.corpora.corpus import Corpus, reward_weights
from mogp.corpora.step_logs import StepLog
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

MAX_SWEPT_WEIGHTS = 130
_UNSWEPT_OFFSET = -20.0


class HybridOptions(Record):
    """How to read and score the logs."""

    reward: dict[str, float]
    score: Literal["slots", "task"] | None = None
    outcome: str | None = None


class HybridPlan:
    """Making one reads the logs and checks every option. `run` does the work."""

    def __init__(
        self,
        corpus: str | Path,
        options: HybridOptions,
        settings: HybridSettings,
        weights: Weights | None,
    ) -> None:
        self.corpus, self.options, self.settings, self.weights = corpus, options, settings, weights
        self.dataset = _dataset(load_logs(corpus, options.outcome), options, settings)
        self.grid = None if weights is None else _checked_grid(weights, self.dataset)

    @property
    def identity(self) -> dict[str, Any]:
        """What tells this run's folder from another's."""
        dataset, decisions = self.dataset, self.dataset.decisions
        data = (decisions.actions, decisions.lengths, *dataset.logged.whole.values())
        return {
            "task": f"the logs {dataset.name}",
            "data": short_digest(*data),
            **self.settings.model_dump(),
            "weights": None if self.grid is None else self.grid.tolist(),
            **self.options.model_dump(exclude_none=True),
            "score": dataset.score,
        }

    @property
    def command(self) -> str | None:
        corpus = str(self.corpus)
        if corpus.startswith("-") or (corpus == FLIGHTS and corpus != self.corpus):
            corpus = f"./{corpus}"
        options = {
            "weights": self.weights if isinstance(self.weights, str) else self.grid,
            **self.options.model_dump(),
            "reward": [f"{name}={weight:.15g}" for name, weight in self.options.reward.items()],
            **self.settings.model_dump(exclude_defaults=True),
        }
        return command_line(["hybrid", corpus], options)

    def run(self, announce: Callable[[str], None]) -> tuple[HybridResult, HybridPolicy]:
        """The paper's two-fold cross-validation, then the one reported, then the policy to keep."""
        runs: list[list[Fold]] = []
        reported = self.settings.folds
        for count in sorted({2, reported}) if self.dataset.has_outcome else [reported]:
            runs.append([])
            settings, main = self.settings.model_copy(update={"folds": count}), count == reported
            for fold in cross_validate(self.dataset, settings, self.grid if main else None, main):
                runs[-1].append(fold)
                announce(f"{count}-fold cross-validation: fold {len(runs[-1])} is done")
        result = summarise(self.dataset, runs, self.grid, self.settings)
        return result.model_copy(update={"command": self.command}), self._final_policy(runs[-1])

    def _final_policy(self, folds: Sequence[Fold]) -> HybridPolicy:
        """Trained on all the logs, less a fifth that stops the training."""
        dataset, rng = self.dataset, np.random.default_rng(self.settings.seed)
        models = dataset.fit(*hold_out(dataset, rng), rng, self.settings.trace_decay)
        grid, offsets = [[0.0] * len(dataset.objectives)], [_UNSWEPT_OFFSET]
        if self.grid is not None:
            utilities = np.array([fold.sweep_scores for fold in folds]).sum(axis=0)
            grid, offsets = self.grid.tolist(), [SWEEP_OFFSETS[b] for b in utilities.argmax(axis=1)]
        header = PolicyHeader(
            corpus=dataset.name,
            end_action=models.end_action,
            rule=best_combination(folds),
            mix=dataset.mix.tolist(),
            ranges=dataset.ranges.tolist(),
            grid=tuple(map(tuple, grid)),
            offsets=tuple(offsets),
            reads_values=True,
            **dataset.policy_fields(),
        )
        return HybridPolicy(header, dataset.on_all_features(models))


def _dataset(logs: Corpus | StepLog, options: HybridOptions, settings: HybridSettings) -> Dataset:
    if isinstance(logs, StepLog):
        if options.reward or options.score:
            raise InputError(f"{logs.name} carries its own rewards, so takes no reward or score")
        require_enough(logs, len(logs.episodes), len(logs.episodes), settings.folds)
        return StepDataset(logs, settings.gamma)
    if settings.gamma != 1:
        raise InputError("gamma is for logs from collect: a dialogue's reward is not discounted")
    require_enough(logs, len(logs.dialogues), len(set(logs.users)), settings.folds)
    score = options.score or ("slots" if logs.synthetic else None)
    return DialogueDataset(logs, reward_weights(options.reward), score, true_callers=logs.synthetic)


def _checked_grid(weights: Weights, dataset: Dataset) -> Floats:
    if not dataset.has_outcome:
        raise InputError(
            f"a balance needs an outcome, and no dialogue of {dataset.name} has one (success, or "
            "finished in ConvLab-3 data): name its field with --outcome, or leave out --weights"
        )
    grid = weight_grid(weights, len(dataset.objectives))
    if len(grid) > MAX_SWEPT_WEIGHTS:
        raise InputError(f"logs can be swept at {MAX_SWEPT_WEIGHTS} weights, not {len(grid):,}")
    return grid
