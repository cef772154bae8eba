"""`offline`: a policy and its trade-off, from a table of logged decisions."""

from importlib.metadata import version
from os import PathLike

import numpy as np
from pydantic import PrivateAttr

from mogp.commands.offline.options import ColumnFlags, OfflineOptions
from mogp.commands.offline.procedure import analyse
from mogp.commands.offline.report import offline_report
from mogp.commands.offline.results import OfflineResult
from mogp.commands.options import keywords, library_call
from mogp.commands.publishing import publish
from mogp.commands.run_flags import ChoiceFlags, FolderFlags
from mogp.core.commands import command_line
from mogp.core.digests import short_digest
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import absolute_path
from mogp.core.task import Objectives
from mogp.core.weights import weight_grid
from mogp.corpora.tables.log import DecisionLog
from mogp.corpora.tables.roles import Roles
from mogp.corpora.tables.table import read_log
from mogp.decision.criteria import make_criteria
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


@library_call(OfflineOptions)
def offline(options: OfflineOptions) -> OfflineRun:
    """Learn one policy for every weight from logged decisions, and value it on held-out rows.

    `table` is a CSV, TSV, Excel or Parquet file, a pandas or Polars frame, or a Minari data set.
    `action` and `objectives` name its columns, and `costs` the objectives of which less is better.
    `state` is what was known before each decision: by default, the other columns but identifiers.
    An answer can be supported only with a `propensity` column, or if the actions were `randomized`.
    `fill` says what empty outcomes mean, as {"sales": 0}. Without `weights`, the run finds those at
    which the policy changes. `mogp offline --help` describes the rest.
    """
    out, table, seed = absolute_path(options.out), options.table, options.seed
    require_at_least("seed", seed, 0)
    roles = Roles.checked(keywords(options, of=ColumnFlags), "")
    grid = None if options.weights is None else weight_grid(options.weights, len(roles.objectives))
    if grid is not None and len(grid) > MAX_WEIGHTS:
        raise InputError(f"offline takes at most {MAX_WEIGHTS} weights, not {len(grid):,}")
    read = read_log(table, roles)
    criteria = _criteria(read.log.schema.objectives, options)
    run = {
        **roles.model_dump(),
        "weights": None if grid is None else grid.tolist(),
        "seed": int(seed),
    }
    run |= {"allow_untried": options.allow_untried}
    identity = {"data": _digest(read.log), **run, "mogp": mogp_version()}
    outputs = [
        POLICY,
        "curves.csv",
        "support.csv",
        "effects.csv",
        *figure_files("curves", "front", "effects"),
    ]
    with open_run(out, identity, outputs=outputs, inputs=[table], force=options.force) as folder:
        if options.progress and len(read.log.actions) >= _SLOW_ROWS:
            print_text(f"Learning from {len(read.log.actions):,} rows.", stderr=True)
        found, policy = analyse(
            read, grid, criteria, np.random.default_rng(seed), allow_untried=options.allow_untried
        )
        versions = package_versions() | {name: version(name) for name in ("polars", "scikit-learn")}
        result = OfflineRun(**found, seed=seed, versions=versions, command=_command(options, roles))
        result._policy = policy
        publish(folder, result, lambda: offline_report(result), policy=policy)
    return result


def _command(options: OfflineOptions, roles: Roles) -> str | None:
    """The command that repeats the run, unless the table is in memory."""
    flags = keywords(options, but=FolderFlags) | roles.model_dump()
    table = flags.pop("table")
    return command_line(["offline", table], flags) if isinstance(table, str | PathLike) else None


def _criteria(objectives: Objectives, options: OfflineOptions) -> Criteria:
    criteria = make_criteria(objectives, **keywords(options, of=ChoiceFlags))
    for requirement in criteria.require:
        if requirement.subject != requirement.objective:
            raise InputError(
                f"logs give estimates of means, and {requirement} is about a tail. Add a column "
                "that is 1 where the event happens, make it an objective, and bound its mean"
            )
    if criteria.rule == "plateau" and options.rule is None:  # a name says nothing about a table
        return criteria.model_copy(update={"rule": "knee"})
    return criteria


def _digest(log: DecisionLog) -> str:
    arrays = (
        log.states,
        log.actions,
        log.rewards,
        log.lengths,
        log.users,
        log.propensities,
        log.times,
    )
    return short_digest(*(array for array in arrays if array is not None))
