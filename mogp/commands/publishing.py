"""The one way in which a command puts its results in a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from mogp.core.files import write_atomically
from mogp.core.records import Record
from mogp.report.document import Report
from mogp.report.writer import write_report
from mogp.runs.folder import POLICY, RESULTS, RunFolder


class _Policy(Protocol):
    def save(self, path: Path, /) -> None: ...


def publish(
    folder: RunFolder,
    result: Record,
    report: Callable[[], Report],
    *,
    policy: _Policy | None = None,
    write_more: Callable[[Path], None] | None = None,
) -> None:
    """Write `results.json`, the report's files and `policy.npz`, unless the folder is temporary.

    `write_more` adds a command's other files to the folder that it is given. The earlier results
    stay until every new file is whole.
    """
    if not folder.is_kept:
        return
    with folder.publishing() as staging:
        write_atomically(staging / RESULTS, result.model_dump_json(indent=1) + "\n")
        write_report(report(), staging)
        if policy is not None:
            policy.save(staging / POLICY)
        if write_more is not None:
            write_more(staging)
