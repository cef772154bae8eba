"""A run's folder: whose it is, which files mogp wrote there, and who may write now."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from filelock import FileLock, Timeout
from pydantic import StringConstraints

from mogp.core.errors import InputError
from mogp.core.files import check_format, write_atomically
from mogp.core.records import Record

MANIFEST, RESULTS = "run.json", "results.json"
CODE = "code"  # in a run's identity, the `code_digests` of its task
_MANIFEST_FORMAT = 1
_LOCK, _STAGING = ".mogp.lock", ".mogp.staging"
_ALWAYS_WRITTEN = (RESULTS, "report.html", "curves.csv")
_TRY = "Choose another --out, or replace it with --force"

# No part starts with a dot, so no name that is read from a manifest can leave the folder.
_Name: TypeAlias = Annotated[str, StringConstraints(pattern=r"^\w[\w.+-]*(/\w[\w.+-]*)*$")]


class _Manifest(Record):
    format: int = _MANIFEST_FORMAT
    run: dict[str, Any]  # all that decides the numbers
    jobs: tuple[_Name, ...] = ()  # each file is listed before it is written
    reports: tuple[_Name, ...] = ()


class RunFolder:
    """Made by `open_run`."""

    def __init__(self, path: Path, manifest: _Manifest, force: bool, code_is_new: bool) -> None:
        self.path, self._manifest, self._force = path, manifest, force
        self.resumed = bool(manifest.jobs)
        self._code_is_new = code_is_new

    @property
    def resuming_note(self) -> str:
        """What to tell the user of a run that is `resumed`."""
        note = f"Reusing the finished jobs in {self.path}."
        if self._code_is_new:
            note += " They have no record of your code: if you have changed it since, use --force."
        return note

    def claim(self, names: Iterable[str]) -> None:
        """Announce the files that jobs will write."""
        self._list("jobs", {*self._manifest.jobs, *names})

    def write(self, name: str, content: bytes | str) -> None:
        with _writing(self.path):
            write_atomically(self.path / name, content)

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Give an empty folder. The files that are put there then replace the last reports."""
        staging = self.path / _STAGING
        with _writing(self.path):
            try:
                yield staging
                files = (path for path in staging.rglob("*") if path.is_file())
                names = {path.relative_to(staging).as_posix() for path in files}
                self._list("reports", {*self._manifest.reports, *names})
                for name in sorted(names, key=lambda name: name == RESULTS):  # that one last
                    (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                    (staging / name).replace(self.path / name)
                _delete(self.path, set(self._manifest.reports) - names)
                self._list("reports", names)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def _list(self, kind: str, names: set[str]) -> None:
        listed = set(getattr(self._manifest, kind))
        if names == listed:
            return
        if not self._force:
            _require_absent(self.path, sorted(names - listed))
        with _writing(self.path):
            _delete(self.path, names - listed)  # or another run's job would pass for ours
        self._manifest = self._manifest.model_copy(update={kind: tuple(sorted(names))})
        self.write(MANIFEST, self._manifest.model_dump_json(indent=1))


@contextmanager
def open_run(path: Path, run: Mapping[str, Any], *, force: bool = False) -> Iterator[RunFolder]:
    """Lock the folder for this run: a new one, or one that holds some of its jobs already.

    `force` first deletes the files that an earlier run wrote there, and no others.
    """
    fresh = _Manifest(run=json.loads(json.dumps(run)))
    _stored_manifest(path, fresh, force)  # a refusal must not even leave a lock file
    lock = FileLock(path / _LOCK, blocking=False)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {path}: wait, or change --out") from None
    except OSError as error:
        raise InputError(f"cannot use the folder {path} ({error.strerror})") from error
    try:
        stored = _stored_manifest(path, fresh, force)
        with _writing(path):
            _clear_debris(path, stored or fresh)
            if stored and force:
                _delete(path, [*stored.reports, *stored.jobs])
            kept = fresh if force or not stored else stored
            manifest = kept.model_copy(update={"run": fresh.run})
            if force or manifest != stored:
                write_atomically(path / MANIFEST, manifest.model_dump_json(indent=1))
        code_is_new = CODE not in kept.run and bool(fresh.run.get(CODE))
        yield RunFolder(path, manifest, force, code_is_new)
    finally:
        lock.release()


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """A stored JSON object whose format this release knows."""
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} ({error})") from error
    check_format(data.get("format") if isinstance(data, dict) else None, newest_format, path)
    return data


def _stored_manifest(path: Path, wanted: _Manifest, force: bool) -> _Manifest | None:
    """The folder's manifest, if it has one. Refuses a folder that this run may not use."""
    if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises where this says no)
        raise InputError(f"{path} is a file, and the results need a folder")
    if not os.path.lexists(path / MANIFEST):
        if not force:
            _require_absent(path, _ALWAYS_WRITTEN)
        return None
    try:
        data = read_json(path / MANIFEST, _MANIFEST_FORMAT)
        stored = _Manifest.checked(data, str(path / MANIFEST))
    except InputError as error:
        if force:
            return None
        raise InputError(f"{error}. {_TRY}") from error
    if not force:
        _require_same_run(path, stored.run, wanted.run)
    return stored


def _require_same_run(path: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    if names := [name for name in _differing(stored, wanted) if name != CODE]:
        changes = [f"{name} was {stored.get(name)} and is now {wanted.get(name)}" for name in names]
        raise InputError(f"{path} holds a different run ({'; '.join(changes[:2])}). {_TRY}")
    # Folders of the first release have no digests, and take those of the run that resumes them.
    then, now = stored.get(CODE), wanted.get(CODE, {})
    if isinstance(then, dict) and (edited := _differing(then, now)):
        raise InputError(
            f"{path} holds a different run: your code has changed since ({', '.join(edited[:5])}), "
            f"so its finished jobs no longer apply. {_TRY}"
        )


def _differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    return [name for name in {**second, **first} if first.get(name) != second.get(name)]


def _require_absent(path: Path, names: Iterable[str]) -> None:
    for name in names:
        if os.path.lexists(path / name):
            raise InputError(f"{path / name} is not part of this run. {_TRY}")


def _delete(path: Path, names: Iterable[str]) -> None:
    for name in names:
        if (path / name).parent.resolve().is_relative_to(path.resolve()):  # not through a link
            (path / name).unlink(missing_ok=True)


def _clear_debris(path: Path, manifest: _Manifest) -> None:
    """Remove the half-written files of a run that was killed."""
    shutil.rmtree(path / _STAGING, ignore_errors=True)
    ours = {path / name for name in (MANIFEST, *manifest.jobs)}
    for folder in {file.parent for file in ours}:
        for partial in folder.glob(".*.*.partial"):
            if folder / partial.name[1:].rsplit(".", 2)[0] in ours:
                partial.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"cannot write to {path} ({error.strerror or error}). Finished jobs are kept: mend "
            "that, and the same command carries on"
        ) from error
