"""`hybrid`: a policy, and a balance, from logs alone."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PrivateAttr
from threadpoolctl import threadpool_limits

from mogp.api.hybrid_policy import Description, HybridPolicy
from mogp.core.arrays import Floats
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError
from mogp.core.files import write_atomically
from mogp.core.weights import Weights, weight_grid
from mogp.decision.results import Curve
from mogp.report.hybrid import hybrid_report
from mogp.report.terminal import print_text
from mogp.report.writer import notebook_html, write_report
from mogp.runs.folder import RESULTS, open_run
from mogp.runs.versions import mogp_version
from mogp.sources.logs.hybrid import flights
from mogp.sources.logs.hybrid.baseline import step_features
from mogp.sources.logs.hybrid.corpus_problem import CorpusProblem
from mogp.sources.logs.hybrid.problem import Problem, fit_models, reward_ranges
from mogp.sources.logs.hybrid.protocol import (
    SWEEP_OFFSETS,
    Round,
    Settings,
    cross_validate,
    hold_out,
    require_enough,
)
from mogp.sources.logs.hybrid.results import HybridResult
from mogp.sources.logs.hybrid.step_problem import StepProblem
from mogp.sources.logs.hybrid.summary import (
    best_rule,
    fallback_notes,
    fit_notes,
    model_based_choice,
    summarise,
)
from mogp.sources.logs.readers.acts import format_acts
from mogp.sources.logs.readers.corpus import Corpus, reward_weights
from mogp.sources.logs.readers.reading import read_logs
from mogp.sources.logs.readers.step_logs import StepLog

MAX_SWEPT_WEIGHTS = 130
_UNSWEPT_OFFSET = -20.0


class HybridRun(HybridResult):
    """The fields of `results.json`, and the policy."""

    _policy: HybridPolicy = PrivateAttr()

    @property
    def policy(self) -> HybridPolicy:
        return self._policy

    def _repr_html_(self) -> str:
        return notebook_html(hybrid_report(self))


def hybrid(
    corpus: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    weights: Weights | None = None,
    reward: Mapping[str, float] | None = None,
    score: str | None = None,
    folds: int = 5,
    calls: int = 10_000,
    trace_decay: float = 0.9,
    gamma: float = 1.0,
    seed: int = 0,
    force: bool = False,
    progress: bool = True,
) -> HybridRun:
    """Learn policies from logs (Henderson et al. 2008), and score them by cross-validation.

    `corpus` is a path, or "flights" for the synthetic corpus. `weights` adds a sweep on the learned
    user and a model-based balance. `reward` changes weights of the questionnaire reward, and
    `score` is "slots" or "task". `calls` are simulated for each policy. `out` is a folder for the
    results, the report and the policy; `force` replaces another run there.
    """
    given = {"folds": folds, "calls": calls, "trace_decay": trace_decay, "gamma": gamma}
    settings = Settings.checked({**given, "seed": seed}, "")
    logs = flights.flights_corpus() if corpus == flights.NAME else read_logs(Path(corpus))
    problem = _problem(logs, settings, reward, score)
    grid = None if weights is None else _checked_grid(weights, problem)
    swept = None if grid is None else grid.tolist()
    options = {"weights": swept, "reward": dict(reward or {}), "score": problem.score}
    identity = _identity(problem, settings.model_dump() | options)
    with nullcontext() if out is None else open_run(Path(out), identity, force=force) as folder:
        runs, policy = _learn(problem, logs, grid, settings, progress)
        result = _result(problem, logs, runs, grid, settings, reward)
        result._policy = policy
        if folder is not None:
            with folder.publishing() as staging:
                policy.save(staging / "policy.npz")
                write_report(hybrid_report(result), staging)
                write_atomically(staging / RESULTS, result.model_dump_json(indent=1))
    return result


def _problem(
    logs: Corpus | StepLog,
    settings: Settings,
    reward: Mapping[str, float] | None,
    score: str | None,
) -> Problem:
    if isinstance(logs, StepLog):
        if reward or score:
            raise InputError(f"{logs.name} carries its own rewards, so takes no reward or score")
        require_enough(logs.name, len(logs.episodes), len(logs.episodes), settings.folds)
        return StepProblem(logs, step_features(logs.spec), settings.gamma)
    if settings.gamma != 1:
        raise InputError("gamma is for logs from collect: a dialogue's reward is not discounted")
    require_enough(logs.name, len(logs.dialogues), len(set(logs.users)), settings.folds)
    if logs.synthetic:
        return CorpusProblem(logs, reward_weights(reward), score or "slots", true_callers=True)
    return CorpusProblem(logs, reward_weights(reward), score)


def _checked_grid(weights: Weights, problem: Problem) -> Floats:
    grid = weight_grid(weights, len(problem.objectives))
    if len(grid) > MAX_SWEPT_WEIGHTS:
        raise InputError(f"logs can be swept at {MAX_SWEPT_WEIGHTS} weights, not {len(grid):,}")
    return grid


def _identity(problem: Problem, options: dict[str, Any]) -> dict[str, Any]:
    """What tells this run's folder from another's."""
    data = (problem.decisions.actions, problem.decisions.lengths, *problem.logged.whole.values())
    digest = hashlib.sha256(b"".join(column.tobytes() for column in data)).hexdigest()[:12]
    return {"task": f"the logs {problem.name}", "data": digest, **options, "mogp": mogp_version()}


def _learn(
    problem: Problem,
    logs: Corpus | StepLog,
    grid: Floats | None,
    settings: Settings,
    progress: bool,
) -> tuple[list[list[Round]], HybridPolicy]:
    """A two-fold cross-validation, then the one reported, and then the policy to keep."""
    runs: list[list[Round]] = []
    with announce_compilation(), threadpool_limits(1):
        for count in sorted({2, settings.folds}):
            main, runs = count == settings.folds, [*runs, []]
            plan = settings.model_copy(update={"folds": count})
            for each in cross_validate(problem, plan, grid if main else None, checks=main):
                runs[-1].append(each)
                if progress:
                    news = f"{count}-fold cross-validation: fold {len(runs[-1])} is done"
                    print_text(news, style="dim", stderr=True)
        return runs, _final_policy(problem, logs, runs[-1], grid, settings)


def _result(
    problem: Problem,
    logs: Corpus | StepLog,
    runs: Sequence[Sequence[Round]],
    grid: Floats | None,
    settings: Settings,
    reward: Mapping[str, float] | None,
) -> HybridRun:
    fields, choice = summarise(problem, runs), None
    curves: dict[str, Curve] = {}
    if grid is not None:
        dialogue = isinstance(logs, Corpus) or logs.spec.source != "environment"
        curves, choice = model_based_choice(problem, runs[-1], grid, dialogue)
    return HybridRun(
        corpus=problem.name,
        synthetic=problem.synthetic,
        logging_policies=logs.policies if isinstance(logs, StepLog) else None,
        policy_rule=str(best_rule(runs[-1])),
        objectives=problem.objectives,
        curves=curves,
        choice=choice,
        reward=reward_weights(reward) if isinstance(logs, Corpus) else None,
        settings=settings,
        notes=(
            *problem.notes,
            *fallback_notes(fields["cross_validations"][-1]),
            *fit_notes(fields["fit"], problem),
        ),
        **fields,
    )


def _final_policy(
    problem: Problem,
    logs: Corpus | StepLog,
    rounds: Sequence[Round],
    grid: Floats | None,
    settings: Settings,
) -> HybridPolicy:
    """Trained on all the logs, less a fifth that stops the training."""
    rng = np.random.default_rng(settings.seed)
    models = fit_models(problem, *hold_out(problem, rng), rng, settings.trace_decay)
    reading: dict[str, Any]
    if isinstance(problem, CorpusProblem):
        models, annotated = problem.widened(models), problem.annotated
        reading = {
            "actions": [format_acts(annotated.tracker.moves[at].acts) for at in annotated.actions],
            "layout": annotated.tracker.layout,
            "holds_turn": annotated.holds_turn,
        }
    elif isinstance(logs, StepLog):
        reading = {"actions": logs.spec.actions, "task": logs.spec}
    offsets = [_UNSWEPT_OFFSET]
    if grid is not None:
        utilities = np.array([each.sweep_scores for each in rounds]).sum(axis=0)
        offsets = [SWEEP_OFFSETS[best] for best in utilities.argmax(axis=1)]
    swept = np.zeros((1, len(problem.objectives))) if grid is None else grid
    description = Description(
        corpus=problem.name,
        end_action=models.end_action,
        rule=best_rule(rounds),
        mix=problem.mix.tolist(),
        ranges=reward_ranges(problem).tolist(),
        grid=tuple(map(tuple, swept.tolist())),
        offsets=tuple(offsets),
        **reading,
    )
    return HybridPolicy(description, models)
