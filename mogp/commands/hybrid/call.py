"""`hybrid`: a policy, and a balance, from logs alone."""

from pydantic import PrivateAttr
from threadpoolctl import threadpool_limits

from mogp.commands.hybrid.options import HybridOptions
from mogp.commands.hybrid.procedure import HybridPlan
from mogp.commands.hybrid.report import hybrid_report
from mogp.commands.hybrid.results import HybridResult
from mogp.commands.options import library_call
from mogp.commands.publishing import publish
from mogp.core.compiled import announce_compilation
from mogp.policies.hybrid import HybridPolicy
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.report.terminal import print_text
from mogp.runs.folder import POLICY, figure_files, open_run

_TABLES = ("table3", "table4", "tests", "trials", "users", "paper", "curves", "curves-true")
_FIGURES = figure_files("scores", "figure2", "figure3", "curves", "front")
_OUTPUTS = (POLICY, *(f"{name}.csv" for name in _TABLES), *_FIGURES)


class HybridRun(Reported, HybridResult):
    """The fields of `results.json`, and the policy."""

    _policy: HybridPolicy = PrivateAttr()

    @property
    def policy(self) -> HybridPolicy:
        return self._policy

    def _report(self) -> Report:
        return hybrid_report(self)


@library_call(HybridOptions)
def hybrid(options: HybridOptions) -> HybridRun:
    """Learn policies from logs (Henderson et al. 2008), and score them by cross-validation.

    `corpus` is a path, or "flights" for the synthetic corpus. `weights`, or a rule option such as
    `require`, adds a sweep on the learned user and a model-based balance. The other arguments are
    the flags of `mogp hybrid`. With `out`, the results, report and policy are stored there.
    """

    def announce(news: str) -> None:
        if options.progress:
            print_text(news, style="dim", stderr=True)

    plan = HybridPlan(options)
    with open_run(
        options.out, plan.identity, outputs=_OUTPUTS, inputs=[options.corpus], force=options.force
    ) as folder:
        with announce_compilation(), threadpool_limits(1):
            found, policy = plan.run(announce)
        result = HybridRun(**dict(found))
        result._policy = policy
        publish(folder, result, result._report, policy=policy)
    return result
