"""`run.json`: which run a folder holds, and which of the folder's files mogp wrote."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, StringConstraints

from mogp.core.digests import short_digest
from mogp.core.records import Record
from mogp.core.secrets import redact

MANIFEST_FORMAT = 2  # format 1 had no digests
CODE = "code"  # the entry of a run's identity that holds the `code_digests` of its task

# No part starts with a dot, so no name that is read from a manifest can leave the folder.
_FileName: TypeAlias = Annotated[str, StringConstraints(pattern=r"^\w[\w.+-]*(/\w[\w.+-]*)*$")]


class Manifest(Record):
    """Each file is listed before it is written, so a run that is killed leaves none unlisted."""

    format: int = MANIFEST_FORMAT
    run: dict[str, Any]  # the run's identity: all that decides its numbers, secrets redacted
    run_digests: dict[str, str] = Field(default={})  # a digest of each entry that was redacted
    jobs: tuple[_FileName, ...] = ()
    reports: tuple[_FileName, ...] = ()
    report_digests: dict[str, str] = Field(default={})  # they reveal a user's edits

    @classmethod
    def of(cls, identity: Mapping[str, Any]) -> Self:
        """The manifest of a run that has written nothing yet."""
        given = json.loads(json.dumps(identity))
        redacted = redact(given) | ({CODE: given[CODE]} if CODE in given else {})
        digests = {name: _digest(value) for name, value in given.items() if value != redacted[name]}
        return cls(run=redacted, run_digests=digests)

    @property
    def files(self) -> set[str]:
        return {*self.jobs, *self.reports}

    def difference_from(self, earlier: Self) -> str | None:
        """How this run differs from an earlier one, in words. None if it is the same run."""
        names = [name for name in self.run | earlier.run if not self._agrees(earlier, name)]
        if not names:
            return None
        if names != [CODE]:
            changes = [self._describe_change(earlier, name) for name in names if name != CODE]
            return "; ".join(changes[:2])
        then, now = (dict(each.run.get(CODE) or {}) for each in (earlier, self))
        edited = [name for name in now | then if now.get(name) != then.get(name)]
        return f"your code, or a file that it names, has changed since: {', '.join(edited[:5])}"

    def _agrees(self, other: Self, name: str) -> bool:
        if name not in self.run_digests | other.run_digests:
            return bool(self.run.get(name) == other.run.get(name))
        ours, theirs = (
            each.run_digests.get(name) or _digest(each.run.get(name)) for each in (self, other)
        )
        return ours == theirs

    def _describe_change(self, earlier: Self, name: str) -> str:
        then, now = redact(earlier.run).get(name), self.run.get(name)  # format 1 kept secrets
        if then == now:
            return f"a key or password in {name} has changed"
        return f"{name} was {then} and is now {now}"


def _digest(value: object) -> str:
    return short_digest(json.dumps(value, sort_keys=True))
