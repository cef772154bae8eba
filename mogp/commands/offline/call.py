"""`offline`: the trade-off from a table of logged decisions."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np
from pydantic import PrivateAttr

from mogp.commands.offline.procedure import analyse
from mogp.commands.offline.report import offline_report
from mogp.commands.offline.results import OfflineResult
from mogp.commands.publishing import publish
from mogp.core.commands import command_line
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import settled
from mogp.core.task import Objectives
from mogp.core.weights import Weights, weight_grid
from mogp.corpora.tables.log import DecisionLog
from mogp.corpora.tables.table import Roles, read_log
from mogp.decision.criteria import RuleOptions, make_criteria
from mogp.decision.results import Criteria
from mogp.policies.table import TablePolicy
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.report.terminal import print_text
from mogp.runs.folder import POLICY, figure_files, open_run
from mogp.runs.versions import mogp_version, package_versions

MAX_WEIGHTS = 130
_SLOW_ROWS = 50_000


class OfflineRun(Reported, OfflineResult):
    """The fields of `results.json`, and the policy."""

    _policy: TablePolicy = PrivateAttr()

    @property
    def policy(self) -> TablePolicy:
        return self._policy

    def _report(self) -> Report:
        return offline_report(self)


def offline(
    table: Any,
    *,
    action: str,
    objectives: str | Sequence[str],
    costs: str | Sequence[str] | None = None,
    state: str | Sequence[str] | None = None,
    categories: str | Sequence[str] | None = None,
    episode: str | None = None,
    step: str | None = None,
    propensity: str | None = None,
    user: str | None = None,
    bins: int | Sequence[float] | None = None,
    weights: Weights | None = None,
    rule: str | None = None,
    require: str | Sequence[str] | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    confidence: float | None = None,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    force: bool = False,
    progress: bool = True,
) -> OfflineRun:
    """Learn one policy for every weight from logged decisions, and value it on held-out rows.

    `table` is a CSV, TSV or Parquet file, a pandas or Polars frame, or a Minari data set. The
    arguments up to `user` name its columns. `costs` are the objectives of which less is better.
    `state` is what was known before each decision: by default, all the other columns. `categories`
    are state columns whose numbers are only codes. `bins` groups a numeric action: give how many,
    or their upper edges. Without `weights`, the run finds those at which the policy changes.
    """
    out = settled(out)
    require_at_least("seed", seed, 0)
    lists = {"objectives": objectives, "costs": costs, "state": state, "categories": categories}
    columns = {"episode": episode, "step": step, "propensity": propensity, "user": user}
    given = {name: _names(each) for name, each in lists.items() if each is not None}
    roles = Roles.checked({"action": action, **given, **columns, "bins": bins}, "")
    grid = None if weights is None else weight_grid(weights, len(roles.objectives))
    if grid is not None and len(grid) > MAX_WEIGHTS:
        raise InputError(f"offline takes at most {MAX_WEIGHTS} weights, not {len(grid):,}")
    asked = RuleOptions(
        rule=rule, require=require, minimize=minimize, maximize=maximize, confidence=confidence
    )
    read = read_log(table, roles)
    criteria = _criteria(read.log.schema.objectives, asked)
    run = {"weights": None if grid is None else grid.tolist(), "seed": int(seed)}
    flags = {**roles.model_dump(), **run, "weights": weights, **asked}
    command = command_line(["offline", table], flags) if isinstance(table, str | PathLike) else None
    identity = {"data": _digest(read.log), **roles.model_dump(), **run, "mogp": mogp_version()}
    outputs = [POLICY, "curves.csv", "support.csv", *figure_files("curves", "front")]
    with open_run(out, identity, outputs=outputs, inputs=[table], force=force) as folder:
        if progress and len(read.log.actions) >= _SLOW_ROWS:
            print_text(f"Learning from {len(read.log.actions):,} rows.", stderr=True)
        found, policy = analyse(read, grid, criteria, np.random.default_rng(seed))
        versions = package_versions() | {name: version(name) for name in ("polars", "scikit-learn")}
        result = OfflineRun(**found, seed=seed, versions=versions, command=command)
        result._policy = policy
        publish(folder, result, lambda: offline_report(result), policy=policy)
    return result


def _names(names: str | Sequence[str]) -> list[str]:
    listed = names.split(",") if isinstance(names, str) else map(str, names)
    return [name.strip() for name in listed if name.strip()]


def _criteria(objectives: Objectives, asked: RuleOptions) -> Criteria:
    criteria = make_criteria(objectives, **asked)
    for requirement in criteria.require:
        if requirement.subject != requirement.objective:
            raise InputError(
                f"logs give estimates of means, and {requirement} is about a tail. Add a column "
                "that is 1 where the event happens, make it an objective, and bound its mean"
            )
    if criteria.rule == "plateau" and asked["rule"] is None:  # a name says nothing about a table
        return criteria.model_copy(update={"rule": "knee"})
    return criteria


def _digest(log: DecisionLog) -> str:
    digest = hashlib.sha256()
    for array in (log.states, log.actions, log.rewards, log.lengths, log.propensities):
        digest.update(b"" if array is None else np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:12]
