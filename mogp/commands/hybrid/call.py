"""`hybrid`: a policy, and a balance, from logs alone."""

from collections.abc import Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

from pydantic import PrivateAttr
from threadpoolctl import threadpool_limits

from mogp.commands.hybrid.procedure import HybridOptions, HybridPlan
from mogp.commands.hybrid.report import hybrid_report
from mogp.commands.hybrid.results import HybridResult
from mogp.core.compiled import announce_compilation
from mogp.core.files import write_atomically
from mogp.core.weights import Weights
from mogp.learners.hybrid.cross_validation import HybridSettings
from mogp.policies.hybrid import HybridPolicy
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.report.terminal import print_text
from mogp.report.writer import write_report
from mogp.runs.folder import RESULTS, open_run
from mogp.runs.versions import mogp_version


class HybridRun(Reported, HybridResult):
    """The fields of `results.json`, and the policy."""

    _policy: HybridPolicy = PrivateAttr()

    @property
    def policy(self) -> HybridPolicy:
        return self._policy

    def _report(self) -> Report:
        return hybrid_report(self)


def hybrid(
    corpus: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    weights: Weights | None = None,
    reward: Mapping[str, float] | None = None,
    score: str | None = None,
    outcome: str | None = None,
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
    user and a model-based balance. `reward` changes weights of the questionnaire reward, `score` is
    "slots" or "task", and `outcome` names the field that says whether a dialogue succeeded. `calls`
    are simulated for each policy. `out` is a folder for the results, the report and the policy;
    `force` replaces another run there.
    """
    given = {"folds": folds, "calls": calls, "trace_decay": trace_decay, "gamma": gamma}
    plan = HybridPlan(
        corpus if isinstance(corpus, str) else Path(corpus),
        HybridOptions.checked({"reward": reward or {}, "score": score, "outcome": outcome}, ""),
        HybridSettings.checked({**given, "seed": seed}, ""),
        weights,
    )

    def announce(news: str) -> None:
        if progress:
            print_text(news, style="dim", stderr=True)

    identity = plan.identity | {"mogp": mogp_version()}
    with nullcontext() if out is None else open_run(Path(out), identity, force=force) as folder:
        with announce_compilation(), threadpool_limits(1):
            found, policy = plan.run(announce)
        result = HybridRun(**dict(found))
        result._policy = policy
        if folder is not None:
            with folder.publishing() as staging:
                policy.save(staging / "policy.npz")
                write_report(hybrid_report(result), staging)
                write_atomically(staging / RESULTS, result.model_dump_json(indent=1))
    return result
